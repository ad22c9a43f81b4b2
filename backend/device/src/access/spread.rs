//! How the addresses of a wave's lanes lie.

use wavecheck_ir::Access;
use wavecheck_jit::vectors::{expand, rises};
use wavecheck_jit::{Context, Indexing, Site};

use crate::event::{Action, Event, Place, Sweep};

/// The addresses of a wave's active lanes: lane `l` has `lowest + distance(l)`.
pub(super) struct Spread<const N: usize> {
    pub lowest: u64,
    /// From the lowest address to the highest.
    pub reach: u64,
    /// An inactive lane has an active one's.
    pub indices: [u32; N],
    pub shift: u32,
}

/// The access of a wave's first lane, if it were at `place`.
#[inline(always)]
pub(super) fn model(site: &Site, access: &Access, action: Action, place: Place) -> Event {
    let atomic = access.atomic || action == Action::Update;
    Event { action, atomic, place, bytes: access.bytes, lane: 0, origin: site.origin }
}

/// The low and high planes of a site's per-lane index.
///
/// # Safety
///
/// The caller is that site's handler, and the site has such an index.
#[inline(always)]
unsafe fn planes<'a, const N: usize>(context: &Context, site: &Site) -> (&'a [u32; N], Option<&'a [u32; N]>) {
    let [low, high] = context.operand_words(1).map(|word| word as *const [u32; N]);
    // SAFETY: an index is passed in one plane, or in two if it is wide.
    unsafe { (&*low, (site.addressing.indexing == Indexing::Wide).then(|| &*high)) }
}

/// The first lane's address, if each index is `step` more than the one before.
///
/// # Safety
///
/// The caller is the site's handler, and with `AVX2` the host has that.
#[inline(always)]
pub(super) unsafe fn start_of_run<const N: usize, const AVX2: bool>(
    context: &Context,
    site: &Site,
    step: u32,
) -> Option<u64> {
    if site.addressing.indexing == Indexing::None {
        return None;
    }
    // SAFETY: the caller's promise.
    unsafe {
        let (low, high) = planes::<N>(context, site);
        let may_wrap = low[0] | 1 << 31 > u32::MAX - 64 * Access::MAX_BYTES;
        let mut is_run = !may_wrap && rises::<AVX2>(low, step);
        // In a closure that is not inlined, this would lose the caller's instruction set.
        if let Some(high) = high {
            is_run &= rises::<AVX2>(high, 0);
        }
        let index = match (site.addressing.indexing, high) {
            (_, Some(high)) => u64::from(high[0]) << 32 | u64::from(low[0]),
            (Indexing::Signed, _) => low[0] as i32 as u64,
            _ => low[0].into(),
        };
        is_run.then(|| context.operand_words(0)[0].wrapping_add(index << site.addressing.shift))
    }
}

impl<const N: usize> Spread<N> {
    /// `None` if the lanes' 64-bit indices are too far apart.
    ///
    /// # Safety
    ///
    /// The caller is the site's handler, and the mask has a lane.
    #[inline(always)]
    pub unsafe fn of(context: &Context, site: &Site, mask: u64) -> Option<Spread<N>> {
        let (base, shift) = (context.operand_words(0)[0], site.addressing.shift);
        if site.addressing.indexing == Indexing::None {
            return Some(Spread { lowest: base, reach: 0, indices: [0; N], shift });
        }
        // SAFETY: the caller's promise.
        let (low, high) = unsafe { planes::<N>(context, site) };
        let (first, is_active) = (mask.trailing_zeros() as usize % N, expand::<N>(mask));
        // Every index is taken as an unsigned 32-bit distance from this one.
        let pivot = match (site.addressing.indexing, high) {
            (_, Some(high)) => (u64::from(high[first]) << 32 | u64::from(low[first])).wrapping_sub(1 << 31),
            (Indexing::Signed, _) => i32::MIN as u64,
            _ => 0,
        };
        if let Some(high) = high {
            let mut strays = 0;
            for lane in 0..N {
                let upper = high[lane].wrapping_sub(u32::from(low[lane] < pivot as u32));
                strays |= (upper ^ (pivot >> 32) as u32) & is_active[lane];
            }
            if strays != 0 {
                return None;
            }
        }
        let (mut indices, mut least, mut greatest, stand_in) = ([0; N], u32::MAX, 0, low[first]);
        for lane in 0..N {
            indices[lane] = (stand_in ^ (stand_in ^ low[lane]) & is_active[lane]).wrapping_sub(pivot as u32);
            (least, greatest) = (least.min(indices[lane]), greatest.max(indices[lane]));
        }
        for index in &mut indices {
            *index = index.wrapping_sub(least);
        }
        let lowest = base.wrapping_add(pivot.wrapping_add(least.into()) << shift);
        Some(Spread { lowest, reach: u64::from(greatest - least) << shift, indices, shift })
    }

    /// The accesses of `lanes` at a site, of which the lowest is at `place`.
    #[inline(always)]
    pub fn sweep(&self, site: &Site, access: &Access, action: Action, place: Place, lanes: u64) -> Sweep<'_> {
        let step = access.bytes >> self.shift;
        let follows = if step << self.shift == access.bytes { self.lanes_after(step) } else { 0 };
        Sweep {
            model: model(site, access, action, place),
            lanes,
            changes: 0,
            follows,
            repeats: self.lanes_after(0),
            indices: &self.indices,
            shift: self.shift,
        }
    }

    /// The lanes whose index is `step` more than that of the lane before.
    #[inline(always)]
    fn lanes_after(&self, step: u32) -> u64 {
        let mut halves = [0u32; 2];
        for (half, bits) in halves.iter_mut().enumerate().take(N / 32) {
            for bit in usize::from(half == 0)..32 {
                let (before, own) = (self.indices[32 * half + bit - 1], self.indices[32 * half + bit]);
                *bits |= u32::from(own.wrapping_sub(before) == step && own >= before).wrapping_neg() & 1 << bit;
            }
        }
        u64::from(halves[1]) << 32 | u64::from(halves[0])
    }

    #[inline(always)]
    pub fn distance(&self, lane: usize) -> usize {
        (self.indices[lane % N] as usize) << self.shift
    }
}
