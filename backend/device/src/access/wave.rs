//! Loads and stores of a whole wave at once, with one bounds check.

use wavecheck_ir::{Access, Kind};
use wavecheck_jit::{Context, Handler, Indexing, InstructionSet, Site, lanes_of};

use super::{Place, any_instruction, parts};
use crate::machine::Machine;

/// A handler for this site's size, if it is a load or a store.
pub(super) fn handler(site: &Site, set: InstructionSet) -> Option<Handler> {
    fn sized<const STORES: bool, const N: usize>(access: &Access, set: InstructionSet) -> Handler {
        match access.bytes {
            1 => instance::<STORES, N, 1>(set),
            2 => instance::<STORES, N, 2>(set),
            4 => instance::<STORES, N, 4>(set),
            8 => instance::<STORES, N, 8>(set),
            16 => instance::<STORES, N, 16>(set),
            _ => instance::<STORES, N, 0>(set),
        }
    }
    Some(match (&site.kind, site.wave_size > 32) {
        (Kind::Load(_), _) if site.has_uniform_results() => uniform_load,
        (Kind::Load(access), false) => sized::<false, 32>(access, set),
        (Kind::Load(access), true) => sized::<false, 64>(access, set),
        (Kind::Store(access), false) => sized::<true, 32>(access, set),
        (Kind::Store(access), true) => sized::<true, 64>(access, set),
        _ => return None,
    })
}

unsafe extern "C" fn uniform_load(raw: *mut Context, site: &Site, mask: u64) {
    // SAFETY: this is a handler.
    let (context, machine) = unsafe { parts(raw) };
    if let Kind::Load(access @ Access { bytes: 4.., .. }) = &site.kind
        && !machine.careful
        && let Some(host) = machine.host(machine.place(access, context.operand_words(0)[0]), access.bytes.into(), false)
    {
        for index in 0..access.words() {
            // SAFETY: `host` has checked these bytes.
            *context.result_word(index) = unsafe { host.cast::<u32>().add(index).read_unaligned() }.into();
        }
        return;
    }
    // SAFETY: this is a handler too.
    unsafe { any_instruction(raw, site, mask) }
}

/// `N` lanes hold the wave. `BYTES` is the access's size, or zero for any multiple of four.
fn instance<const STORES: bool, const N: usize, const BYTES: usize>(set: InstructionSet) -> Handler {
    macro_rules! entry_point {
        ($(#[$attribute:meta])* $name:ident) => {
            $(#[$attribute])*
            unsafe extern "C" fn $name<const STORES: bool, const N: usize, const BYTES: usize>(
                context: *mut Context,
                site: &Site,
                mask: u64,
            ) {
                // SAFETY: this is the handler of a site that fits the parameters.
                unsafe {
                    if mask != 0 && transfer::<STORES, N, BYTES>(context, site, mask).is_none() {
                        any_instruction(context, site, mask);
                    }
                }
            }
        };
    }
    entry_point!(baseline);
    #[cfg(target_arch = "x86_64")]
    if set.has_avx2() {
        entry_point!(
            #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
            avx2
        );
        return avx2::<STORES, N, BYTES>;
    }
    baseline::<STORES, N, BYTES>
}

/// The addresses of a wave's active lanes: lane `l` has `lowest + ((indices[l] - least) << shift)`.
struct Spread<const N: usize> {
    lowest: u64,
    /// From the lowest address to the highest.
    reach: u64,
    indices: [u32; N],
    least: u32,
    shift: u32,
    /// All `N` lanes are active, and each follows the one before it.
    is_run: bool,
}

/// Does nothing unless it can do everything.
#[inline(always)]
unsafe fn transfer<const STORES: bool, const N: usize, const BYTES: usize>(
    context: *mut Context,
    site: &Site,
    mask: u64,
) -> Option<()> {
    // SAFETY: the caller is a handler.
    let (context, machine): (_, &mut Machine) = unsafe { parts(context) };
    let (Kind::Load(access) | Kind::Store(access)) = &site.kind else { return None };
    if machine.careful {
        return None;
    }
    let bytes = if BYTES == 0 { access.bytes as usize } else { BYTES };
    let is_full = mask == u64::MAX >> (64 - N);
    // SAFETY: the caller is this site's handler.
    let spread = unsafe { spread::<N>(context, site, mask, is_full, bytes as u32)? };
    let place = machine.place(access, spread.lowest);
    let span = spread.reach + bytes as u64;
    // In 32 bits, or in an aperture, the place of the highest address must follow from that of the lowest.
    if access.space != wavecheck_ir::Space::Global
        && machine.place(access, spread.lowest.wrapping_add(spread.reach)) != place.after(spread.reach)
    {
        return None;
    }
    let mut planes = [std::ptr::null_mut(); 16];
    for (word, plane) in planes.iter_mut().enumerate().take(bytes.div_ceil(4)) {
        *plane = if STORES { context.operand_words(2 + word)[0] } else { *context.result_word(word) } as *mut u32;
    }
    let data = Data::<STORES, N, BYTES> { planes, words: bytes.div_ceil(4), mask, is_full };
    let distance = |lane: usize| (spread.indices[lane % N].wrapping_sub(spread.least) as usize) << spread.shift;
    // SAFETY: each arm moves only bytes between the lowest address and the end of the highest, which it has had checked.
    unsafe {
        if let Place::Private(lowest) = place {
            let (memory, lanes) = (machine.private_up_to(lowest.checked_add(span)?)?, site.wave_size as usize);
            let (lowest, misfit) = (lowest as usize, bytes.min(4) - 1);
            let host = |at: usize, lane: usize| memory.add((at / 4 * lanes + lane) * 4 + at % 4);
            if spread.reach == 0 && lowest & misfit == 0 {
                data.in_rows(host(lowest, 0), 4, 4 * lanes);
            } else if lanes_of(mask).all(|lane| (lowest + distance(lane)) & misfit == 0) {
                data.scattered(|lane| host(lowest + distance(lane), lane), 4 * lanes);
            } else {
                return None;
            }
        } else {
            let host = machine.host(place, span, STORES)?;
            if spread.is_run {
                data.in_rows(host, bytes, 4);
            } else if spread.reach == 0 && !STORES {
                data.in_rows(host, 0, 4);
            } else {
                data.scattered(|lane| host.add(distance(lane)), 4);
            }
        }
    }
    Some(())
}

/// `None` if the lanes' 64-bit indices are too far apart.
#[inline(always)]
unsafe fn spread<const N: usize>(
    context: &Context,
    site: &Site,
    mask: u64,
    is_full: bool,
    bytes: u32,
) -> Option<Spread<N>> {
    let (base, [low, high], shift) = (context.operand_words(0)[0], context.operand_words(1), site.addressing.shift);
    if site.addressing.indexing == Indexing::None {
        return Some(Spread { lowest: base, reach: 0, indices: [0; N], least: 0, shift, is_run: false });
    }
    // SAFETY: an index is passed in one plane, or in two if it is wide.
    let (low, high) = unsafe { (&*(low as *const [u32; N]), || &*(high as *const [u32; N])) };
    let first = mask.trailing_zeros() as usize % N;
    // Every index is taken as an unsigned 32-bit distance from this one.
    let pivot = match site.addressing.indexing {
        Indexing::Wide => (u64::from(high()[first]) << 32 | u64::from(low[first])).wrapping_sub(1 << 31),
        Indexing::Signed => i32::MIN as u64,
        _ => 0,
    };
    let mut indices = [0; N];
    for lane in 0..N {
        indices[lane] = low[lane].wrapping_sub(pivot as u32);
    }
    if site.addressing.indexing == Indexing::Wide {
        let (high, mut strays) = (high(), 0);
        let stray = |lane: usize| high[lane].wrapping_sub(u32::from(low[lane] < pivot as u32)) ^ (pivot >> 32) as u32;
        if is_full {
            (0..N).for_each(|lane| strays |= stray(lane));
        } else {
            (0..N).for_each(|lane| strays |= stray(lane) & lane_mask(mask, lane));
        }
        if strays != 0 {
            return None;
        }
    }
    let (start, step) = (indices[first], bytes >> shift);
    let mut misses = 1;
    if is_full && step << shift == bytes && start < u32::MAX - 64 * Access::MAX_BYTES {
        misses = 0;
        (0..N).for_each(|lane| misses |= indices[lane] ^ start.wrapping_add(lane as u32 * step));
    }
    let (mut least, mut greatest) = (start, start.wrapping_add((N as u32 - 1) * step));
    if misses != 0 {
        if !is_full {
            (0..N).for_each(|lane| indices[lane] = start ^ (start ^ indices[lane]) & lane_mask(mask, lane));
        }
        greatest = start;
        for index in indices {
            (least, greatest) = (least.min(index), greatest.max(index));
        }
    }
    let lowest = base.wrapping_add(pivot.wrapping_add(least.into()) << shift);
    Some(Spread { lowest, reach: u64::from(greatest - least) << shift, indices, least, shift, is_run: misses == 0 })
}

/// All ones if the lane is in the mask, in a form that vectorises.
#[inline(always)]
fn lane_mask(mask: u64, lane: usize) -> u32 {
    if (mask >> (lane & 32)) as u32 & 1 << (lane & 31) != 0 { u32::MAX } else { 0 }
}

/// The planes that an access loads or stores, one for each word.
struct Data<const STORES: bool, const N: usize, const BYTES: usize> {
    planes: [*mut u32; 16],
    words: usize,
    mask: u64,
    is_full: bool,
}

/// # Safety
///
/// For each active lane, the words that the caller describes must be guest memory that the access may touch.
impl<const STORES: bool, const N: usize, const BYTES: usize> Data<STORES, N, BYTES> {
    /// Word `w` of lane `l` is at `start + l * lane_stride + w * word_stride`.
    #[inline(always)]
    unsafe fn in_rows(&self, start: *mut u8, lane_stride: usize, word_stride: usize) {
        // SAFETY: the caller's promise, and a plane has at least `N` lanes.
        unsafe {
            if !self.is_full {
                return self.scattered(|lane| start.add(lane * lane_stride), word_stride);
            }
            for word in 0..self.words {
                // Going through a local array tells the compiler that the plane and guest memory do not overlap.
                let (plane, row) = (self.planes[word % 16].cast::<[u32; N]>(), start.add(word * word_stride));
                let mut values = if STORES { *plane } else { [0; N] };
                for (lane, value) in values.iter_mut().enumerate() {
                    Self::move_word(row.add(lane * lane_stride), value);
                }
                if !STORES {
                    *plane = values;
                }
            }
        }
    }

    /// Word `w` of lane `l` is at `host(l) + w * word_stride`.
    #[inline(always)]
    unsafe fn scattered(&self, host: impl Fn(usize) -> *mut u8, word_stride: usize) {
        let one = |lane: usize| {
            let host = host(lane);
            for word in 0..self.words {
                // SAFETY: the caller's promise, and a plane has at least `N` lanes.
                unsafe { Self::move_word(host.add(word * word_stride), self.planes[word % 16].add(lane)) }
            }
        };
        if self.is_full { (0..N).for_each(one) } else { lanes_of(self.mask).for_each(one) }
    }

    #[inline(always)]
    unsafe fn move_word(host: *mut u8, value: *mut u32) {
        // SAFETY: the caller's promise.
        unsafe {
            match (STORES, BYTES) {
                (true, 1) => host.write(*value as u8),
                (true, 2) => host.cast::<u16>().write_unaligned(*value as u16),
                (true, _) => host.cast::<u32>().write_unaligned(*value),
                (false, 1) => *value = host.read().into(),
                (false, 2) => *value = host.cast::<u16>().read_unaligned().into(),
                (false, _) => *value = host.cast::<u32>().read_unaligned(),
            }
        }
    }
}
