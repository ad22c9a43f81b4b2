//! Memory accesses of a whole wave at once, with one bounds check.

use wavecheck_ir::{Access, Kind, Op, Update};
use wavecheck_jit::vectors::{prefetch, rises};
use wavecheck_jit::{Context, Handler, InstructionSet, LANE_IDS, Site, lanes_of};

use super::data::Data;
use super::spread::{self, Spread, model};
use super::{any_instruction, parts};
use crate::event::{Action, Place, Sweep};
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
                (false, false) => updater::<32, false>(set),
                (false, true) => updater::<32, true>(set),
                (true, false) => updater::<64, false>(set),
                (true, true) => updater::<64, true>(set),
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
        && !machine.is_watched(machine.place(access, address), false)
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

macro_rules! entry_point {
    ($(#[$attribute:meta])* $name:ident, $avx2:literal) => {
        /// `N` lanes hold the wave. `BYTES` is the access's size, or zero for any multiple of four.
        $(#[$attribute])*
        #[inline(never)]
        pub(super) unsafe extern "C" fn $name<const STORES: bool, const N: usize, const BYTES: usize>(
            context: *mut Context,
            site: &Site,
            mask: u64,
        ) {
            // SAFETY: this is the handler of a site that fits the parameters, on a host with these instructions.
            unsafe {
                if mask != 0
                    && transfer_run::<STORES, N, BYTES, $avx2>(context, site, mask).is_none()
                    && transfer::<STORES, N, BYTES, $avx2>(context, site, mask).is_none()
                {
                    any_instruction(context, site, mask);
                }
            }
        }
    };
}

entry_point!(baseline, false);
entry_point!(
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
    with_avx2,
    true
);

fn instance<const STORES: bool, const N: usize, const BYTES: usize>(set: InstructionSet) -> Handler {
    #[cfg(target_arch = "x86_64")]
    if set.has_avx2() {
        return with_avx2::<STORES, N, BYTES>;
    }
    baseline::<STORES, N, BYTES>
}

/// How far ahead of a run in global memory to prefetch. Too much happens between runs for the host to do it.
pub(super) const LOOK_AHEAD: usize = 1024;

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
    let data = Data::<STORES, N, BYTES>::new(context, access.bytes as usize, mask);
    let step = data.bytes as u32 >> site.addressing.shift;
    let is_watched = machine.care != Care::None;
    if is_watched && (machine.care == Care::Lanes || BYTES == 0)
        || !data.is_full
        || step << site.addressing.shift != data.bytes as u32
    {
        return None;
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
            false if AVX2 && BYTES >= 8 => data.by_lanes::<AVX2>(host, 0, |lane| lane * BYTES),
            false => data.in_rows(host, data.bytes, 4),
        }
    }
    if is_watched && machine.is_watched(machine.place(access, start), STORES) {
        watch_run(machine, site, access, start, mask, changes);
    }
    Some(())
}

#[inline(never)]
fn watch_run(machine: &mut Machine, site: &Site, access: &Access, start: u64, lanes: u64, changes: u64) {
    let action = if matches!(site.kind, Kind::Store(_)) { Action::Store { changes: true } } else { Action::Load };
    let model = model(site, access, action, machine.place(access, start));
    let (indices, shift) = (&LANE_IDS.0, access.bytes.ilog2());
    machine.watch_wave(&Sweep { model, lanes, changes, follows: lanes, repeats: 0, indices, shift });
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
    let data = Data::<STORES, N, BYTES>::new(context, access.bytes as usize, mask);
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
                data.by_lanes::<AVX2>(host, span, |lane| spread.distance(lane));
            }
            if machine.care == Care::Waves && machine.is_watched(place, STORES) {
                let action = if STORES { Action::Store { changes: true } } else { Action::Load };
                machine.watch_wave(&Sweep { changes, ..spread.sweep(site, access, action, place, mask) });
            }
        }
    }
    Some(())
}

fn updater<const N: usize, const ADDS: bool>(set: InstructionSet) -> Handler {
    macro_rules! entry_point {
        ($(#[$attribute:meta])* $name:ident, $avx2:literal) => {
            $(#[$attribute])*
            unsafe extern "C" fn $name<const N: usize, const ADDS: bool>(context: *mut Context, site: &Site, mask: u64) {
                // SAFETY: this is the handler of a site that fits the parameters, on a host with these instructions.
                unsafe {
                    if mask != 0 && update_words::<N, ADDS, $avx2>(context, site, mask).is_none() {
                        any_instruction(context, site, mask);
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
        return avx2::<N, ADDS>;
    }
    baseline::<N, ADDS>
}

/// Atomic updates of aligned words. Most are additions, which need no call for each lane.
#[inline(always)]
unsafe fn update_words<const N: usize, const ADDS: bool, const AVX2: bool>(
    context: *mut Context,
    site: &Site,
    mask: u64,
) -> Option<()> {
    // SAFETY: the caller is a handler.
    let (context, machine): (_, &mut Machine) = unsafe { parts(context) };
    let (Kind::Atomic(access, _), Some(function)) = (&site.kind, &site.function) else { return None };
    let change = |old: u32, operand: u32| match ADDS {
        true => old.wrapping_add(operand),
        false => function([old.into(), operand.into(), 0, 0]) as u32,
    };
    // SAFETY: the caller is this site's handler, so the operand and the result are each in a plane. The machine checks
    // the bytes at `host`.
    unsafe {
        let spread = Spread::<N>::of(context, site, mask)?;
        let (place, span) = machine.span(access, spread.lowest, spread.reach, 4)?;
        let low_bits = spread.indices.iter().fold(0, |bits, index| bits | index) << spread.shift;
        if machine.care == Care::Lanes || !(low_bits | place.offset() as u32).is_multiple_of(4) {
            return None;
        }
        let (operands, results) =
            (*(context.operand_words(2)[0] as *const [u32; N]), context.result_words(0)[0] as *mut [u32; N]);
        let (is_full, mut olds) = (mask == u64::MAX >> (64 - N), *results);
        if is_full && span == 4 * N as u64 && rises::<AVX2>(&spread.indices, 4 >> spread.shift) {
            let words = machine.host(place, span, true)?.cast::<[u32; N]>();
            olds = words.read_unaligned();
            words.write_unaligned(std::array::from_fn(|lane| change(olds[lane], operands[lane])));
        } else {
            let distances = lanes_of(if spread.reach == 0 { 1 } else { mask }).map(|lane| spread.distance(lane));
            let host = machine.host_of_lanes((place, span), distances, 4, true)?;
            let mut update = |lane: usize, distance: usize| {
                let word = host.add(distance).cast::<u32>();
                olds[lane % N] = word.read_unaligned();
                word.write_unaligned(change(olds[lane % N], operands[lane % N]));
            };
            match is_full && ADDS {
                // A host that lets no load pass a store to an unknown place gets four places at a time.
                true => (0..N).step_by(4).for_each(|first| {
                    let distances = [0, 1, 2, 3].map(|nth| (&raw const spread.indices[first + nth]).read_volatile());
                    (first..).zip(distances).for_each(|(lane, index)| update(lane, (index as usize) << spread.shift));
                }),
                false => lanes_of(mask).for_each(|lane| update(lane, spread.distance(lane))),
            }
        }
        *results = olds;
        if machine.care == Care::Waves {
            machine.watch_wave(&spread.sweep(site, access, Action::Update, place, mask));
        }
    }
    Some(())
}
