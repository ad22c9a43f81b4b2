//! Memory accesses of a whole wave at once, with one bounds check.

use wavecheck_ir::{Access, Kind, Op, Space, Update};
use wavecheck_jit::vectors::{CHUNK, copy_chunk, prefetch, rises};
use wavecheck_jit::{Context, Handler, Indexing, InstructionSet, LANES, Site, lanes_of};

use super::data::Data;
use super::spread::{self, Spread};
use super::{any_instruction, parts};
use crate::event::{Action, Event, Place, Sweep};
use crate::machine::{Care, Machine};

/// A handler for this site's size, if it is an access.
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
        (Kind::Atomic(Access { bytes: 4, .. }, update), is_wide) if site.operand_count() == 3 => {
            match (is_wide, matches!(update, Update::Op(Op::Add))) {
                (false, false) => update_words::<32, false>,
                (false, true) => update_words::<32, true>,
                (true, false) => update_words::<64, false>,
                (true, true) => update_words::<64, true>,
            }
        }
        _ => return None,
    })
}

unsafe extern "C" fn uniform_load(raw: *mut Context, site: &Site, mask: u64) {
    // SAFETY: this is a handler.
    let (context, machine) = unsafe { parts(raw) };
    let address = context.operand_words(0)[0];
    if let Kind::Load(access @ Access { bytes: 4.., .. }) = &site.kind
        && machine.care == Care::None
        && let Some(host) = (machine.recent(access, address, access.bytes.into(), false))
            .or_else(|| machine.host(machine.place(access, address), access.bytes.into(), false))
    {
        for index in 0..access.words() {
            // SAFETY: these bytes have been checked.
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
        ($(#[$attribute:meta])* $name:ident, $avx2:literal) => {
            $(#[$attribute])*
            unsafe extern "C" fn $name<const STORES: bool, const N: usize, const BYTES: usize>(
                context: *mut Context,
                site: &Site,
                mask: u64,
            ) {
                // Apart, it costs a run none of its stack frame.
                $(#[$attribute])*
                #[inline(never)]
                unsafe fn otherwise<const STORES: bool, const N: usize, const BYTES: usize>(
                    context: *mut Context,
                    site: &Site,
                    mask: u64,
                ) {
                    // SAFETY: as for the handler that calls it.
                    unsafe {
                        if mask != 0 && transfer::<STORES, N, BYTES, $avx2>(context, site, mask).is_none() {
                            any_instruction(context, site, mask);
                        }
                    }
                }
                // SAFETY: this is the handler of a site that fits the parameters, on a host with these instructions.
                unsafe {
                    if transfer_run::<STORES, N, BYTES, $avx2>(context, site, mask).is_none() {
                        otherwise::<STORES, N, BYTES>(context, site, mask);
                    }
                }
            }
        };
    }
    entry_point!(baseline, false);
    #[cfg(target_arch = "x86_64")]
    if set.has_avx2() {
        entry_point!(
            #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
            avx2,
            true
        );
        return avx2::<STORES, N, BYTES>;
    }
    baseline::<STORES, N, BYTES>
}

/// How far ahead of a run in global memory to prefetch. Too much happens between runs for the host to do it.
const LOOK_AHEAD: usize = 1024;

/// The usual access, in which all lanes are active and each follows the one before it. It does all or nothing.
#[inline(always)]
unsafe fn transfer_run<const STORES: bool, const N: usize, const BYTES: usize, const AVX2: bool>(
    context: *mut Context,
    site: &Site,
    mask: u64,
) -> Option<()> {
    // SAFETY: the caller is a handler.
    let (context, machine): (_, &mut Machine) = unsafe { parts(context) };
    let (Kind::Load(access) | Kind::Store(access)) = &site.kind else { return None };
    let data = Data::<STORES, N, BYTES>::new(context, access, mask);
    let step = data.bytes as u32 >> site.addressing.shift;
    let is_watched = machine.care != Care::None;
    if is_watched && (machine.care == Care::Lanes || BYTES == 0)
        || !data.is_full
        || step << site.addressing.shift != data.bytes as u32
    {
        return None;
    }
    if !STORES
        && BYTES >= 4
        && !is_watched
        && access.space == Space::Shared
        && site.addressing.indexing == Indexing::Signed
    {
        // SAFETY: the caller's promise is the same.
        let loaded = unsafe {
            load_tile::<N, BYTES, AVX2>(context, site, access, &machine.shared, machine.job.geometry.shared_bytes)
        };
        if loaded.is_some() || BYTES == 4 {
            return loaded;
        }
    }
    // SAFETY: the caller is this site's handler, and has the instructions that it says.
    let start = unsafe { spread::start_of_run::<N, AVX2>(context, site, step)? };
    let host = if let Some(host) = machine.recent(access, start, (N * data.bytes) as u64, STORES) {
        (0..N * BYTES / 64).for_each(|line| prefetch(host.wrapping_add(LOOK_AHEAD + 64 * line)));
        host
    } else {
        let (place, length) = machine.span(access, start, ((N - 1) * data.bytes) as u64, data.bytes)?;
        machine.host(place, length, STORES)?
    };
    let mut changes = 0;
    // SAFETY: `host` has checked these bytes.
    unsafe {
        match STORES && is_watched {
            true => changes = data.exchanged(|lane| host.add(lane * data.bytes)),
            false => data.in_rows(host, data.bytes, 4),
        }
    }
    if is_watched {
        watch_run(machine, site, access, start, mask, changes);
    }
    Some(())
}

#[inline(never)]
fn watch_run(machine: &mut Machine, site: &Site, access: &Access, start: u64, lanes: u64, changes: u64) {
    let action = if matches!(site.kind, Kind::Store(_)) { Action::Store { changes: true } } else { Action::Load };
    let (place, bytes) = (machine.place(access, start), access.bytes);
    let model = Event { action, atomic: access.atomic, place, bytes, lane: 0, origin: site.origin };
    let (indices, shift) = (&LANE_IDS, bytes.ilog2());
    machine.watch_wave(&Sweep { model, lanes, changes, follows: lanes, repeats: 0, indices, shift });
}

static LANE_IDS: [u32; LANES] = {
    let (mut ids, mut lane) = ([0; LANES], 0);
    while lane < LANES {
        ids[lane] = lane as u32;
        lane += 1;
    }
    ids
};

/// A full wave's load from the first `bytes` of shared memory, if each chunk of lanes takes the same, or a run of words.
#[inline(always)]
unsafe fn load_tile<const N: usize, const BYTES: usize, const AVX2: bool>(
    context: &Context,
    site: &Site,
    access: &Access,
    shared: &[u32],
    bytes: u32,
) -> Option<()> {
    let base = context.operand_words(0)[0].wrapping_add(access.offset as u64) as u32;
    let (shift, mut sources) = (site.addressing.shift, [(0, false); LANES / CHUNK]);
    // SAFETY: the caller is the site's handler, and has the instructions that it says. The site's index and its results
    // are each in a plane. Shared memory has at least `bytes` bytes, and each source ends within them.
    unsafe {
        let indices = &*(context.operand_words(1)[0] as *const [u32; N]);
        for (source, chunk) in sources.iter_mut().zip(indices.as_chunks::<CHUNK>().0) {
            let (start, is_one) = (base.wrapping_add(chunk[0] << shift) as usize, rises::<AVX2>(chunk, 0));
            let is_whole = is_one || BYTES == 4 && rises::<AVX2>(chunk, 4 >> shift);
            *source = (is_whole && start + if is_one { BYTES } else { 4 * CHUNK } <= bytes as usize)
                .then_some((start, is_one))?;
        }
        for (nth, &(start, is_one)) in sources[..N / CHUNK].iter().enumerate() {
            for word in 0..BYTES / 4 {
                let result = (context.result_words(word)[0] as *mut u32).add(CHUNK * nth);
                copy_chunk::<AVX2>(shared.as_ptr().byte_add(start + 4 * word), result, is_one);
            }
        }
    }
    Some(())
}

/// Any other access that can be seen to be in bounds. It does all or nothing.
#[inline(always)]
unsafe fn transfer<const STORES: bool, const N: usize, const BYTES: usize, const AVX2: bool>(
    context: *mut Context,
    site: &Site,
    mask: u64,
) -> Option<()> {
    // SAFETY: the caller is a handler.
    let (context, machine): (_, &mut Machine) = unsafe { parts(context) };
    let (Kind::Load(access) | Kind::Store(access)) = &site.kind else { return None };
    if machine.care == Care::Lanes {
        return None;
    }
    // SAFETY: the caller is this site's handler.
    let spread = unsafe { Spread::<N>::of(context, site, mask)? };
    let data = Data::<STORES, N, BYTES>::new(context, access, mask);
    let (place, span) = machine.span(access, spread.lowest, spread.reach, data.bytes)?;
    // SAFETY: each arm moves only bytes between the lowest address and the end of the highest, which it has had checked.
    unsafe {
        if let Place::Private(lowest) = place {
            let (memory, lanes) = (machine.private_up_to(lowest.checked_add(span)?)?, site.wave_size as usize);
            let (lowest, misfit) = (lowest as usize, data.bytes.min(4) - 1);
            let host = |at: usize, lane: usize| memory.add((at / 4 * lanes + lane) * 4 + at % 4);
            if spread.reach == 0 && lowest & misfit == 0 {
                data.in_rows(host(lowest, 0), 4, 4 * lanes);
            } else if lanes_of(mask).all(|lane| (lowest + spread.distance(lane)) & misfit == 0) {
                data.scattered(|lane| host(lowest + spread.distance(lane), lane), 4 * lanes);
            } else {
                return None;
            }
        } else {
            // With one address for all, the first lane stands for them.
            let distances = lanes_of(if spread.reach == 0 { 1 } else { mask }).map(|lane| spread.distance(lane));
            let host = machine.host_of_lanes((place, span), distances, data.bytes as u64, STORES)?;
            let mut changes = 0;
            if STORES && machine.care == Care::Waves {
                changes = data.exchanged(|lane| host.add(spread.distance(lane)));
            } else if spread.reach == 0 && !STORES {
                data.in_rows(host, 0, 4);
            } else if BYTES == 4 && spread.shift <= 2 {
                data.in_chunks::<AVX2>(&spread.indices, 4 >> spread.shift, |lane| host.add(spread.distance(lane)));
            } else {
                data.scattered(|lane| host.add(spread.distance(lane)), 4);
            }
            if machine.care == Care::Waves {
                let action = if STORES { Action::Store { changes: true } } else { Action::Load };
                machine.watch_wave(&Sweep { changes, ..spread.sweep(site, access, action, place, mask) });
            }
        }
    }
    Some(())
}

/// Atomic updates of aligned words. Most are additions, which need no call for each lane.
unsafe extern "C" fn update_words<const N: usize, const ADDS: bool>(raw: *mut Context, site: &Site, mask: u64) {
    // SAFETY: this is a handler.
    let (context, machine) = unsafe { parts(raw) };
    let mut update = || {
        let (Kind::Atomic(access, _), Some(function), 1..) = (&site.kind, &site.function, mask) else { return None };
        // SAFETY: this is the site's handler.
        let spread = unsafe { Spread::<N>::of(context, site, mask)? };
        let (place, span) = machine.span(access, spread.lowest, spread.reach, 4)?;
        let low_bits = (0..N).fold(place.offset() as usize, |bits, lane| bits | spread.distance(lane));
        if machine.care == Care::Lanes || low_bits % 4 != 0 {
            return None;
        }
        let host = machine.host_of_lanes((place, span), lanes_of(mask).map(|lane| spread.distance(lane)), 4, true)?;
        for lane in lanes_of(mask) {
            // SAFETY: `host` has checked the bytes, and these are the site's operands and lanes.
            unsafe {
                let word = host.add(spread.distance(lane)).cast::<u32>();
                let (old, operand) = (word.read_unaligned().into(), site.operand(context, 2, lane));
                word.write_unaligned(
                    if ADDS { operand.wrapping_add(old) } else { function([old, operand, 0, 0]) } as u32
                );
                site.set_result(context, 0, lane, old);
            }
        }
        if machine.care == Care::Waves {
            machine.watch_wave(&spread.sweep(site, access, Action::Update, place, mask));
        }
        Some(())
    };
    if update().is_none() {
        // SAFETY: this is a handler too.
        unsafe { any_instruction(raw, site, mask) }
    }
}
