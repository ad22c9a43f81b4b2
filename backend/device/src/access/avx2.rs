//! The commonest accesses, in as few instructions as AVX2 allows. Each handler moves all or nothing, and leaves
//! whatever it does not see at a glance to the one in [`wave`](super::wave).

use std::arch::x86_64::*;
use std::array::from_fn;

use wavecheck_ir::{Access, Kind, Space};
use wavecheck_jit::vectors::{CHUNK, prefetch, rises};
use wavecheck_jit::{Context, Handler, Indexing, LANES, Site};

use super::data::Data;
use super::parts;
use super::wave::{LOOK_AHEAD, with_avx2};
use crate::machine::{Care, Machine};

/// The host must have AVX2.
pub(super) fn handler(site: &Site) -> Option<Handler> {
    fn of<const STORES: bool, const N: usize>(site: &Site, access: &Access) -> Option<Handler> {
        Some(match (access.space, access.bytes, site.addressing.indexing, site.addressing.shift) {
            (_, _, Indexing::None, _) => return None,
            (Space::Shared, 2, ..) => shared::<STORES, N, 2>,
            (Space::Shared, 4, ..) => shared::<STORES, N, 4>,
            (Space::Shared, 8, ..) => shared::<STORES, N, 8>,
            (Space::Shared, 16, ..) => shared::<STORES, N, 16>,
            (Space::Global, 4, Indexing::Wide, 0) => global::<STORES, N, 0, true>,
            (Space::Global, 4, Indexing::Wide, 2) => global::<STORES, N, 2, true>,
            (Space::Global, 4, _, 0) => global::<STORES, N, 0, false>,
            (Space::Global, 4, _, 2) => global::<STORES, N, 2, false>,
            _ => return None,
        })
    }
    match (&site.kind, site.wave_size > 32) {
        (Kind::Load(access), false) => of::<false, 32>(site, access),
        (Kind::Load(access), true) => of::<false, 64>(site, access),
        (Kind::Store(access), false) => of::<true, 32>(site, access),
        (Kind::Store(access), true) => of::<true, 64>(site, access),
        _ => None,
    }
}

/// The site's base, with the offset of its access.
#[inline(always)]
fn base(context: &Context, site: &Site) -> Option<u64> {
    let (Kind::Load(access) | Kind::Store(access)) = &site.kind else { return None };
    Some(context.operand_words(0)[0].wrapping_add(access.offset as u64))
}

/// A run of words in a buffer, with every lane active.
#[target_feature(enable = "avx2,bmi1,bmi2")]
unsafe extern "C" fn global<const STORES: bool, const N: usize, const SHIFT: u32, const WIDE: bool>(
    raw: *mut Context,
    site: &Site,
    mask: u64,
) {
    // SAFETY: this is the handler of a site that fits the parameters, so its index and its data are in planes. The
    // machine has checked the bytes at `host`.
    unsafe {
        let (context, machine): (_, &mut Machine) = parts(raw);
        let [low, high] = context.operand_words(1).map(|plane| plane as *const [u32; N]);
        // Below this, an index means the same with a sign or without, and the run does not wrap.
        let is_small = (*low)[0] | u32::from(WIDE) << 31 <= (u32::MAX >> u32::from(!WIDE)) - 4 * N as u32;
        let index = u64::from((*low)[0]) | if WIDE { u64::from((*high)[0]) << 32 } else { 0 };
        if mask == u64::MAX >> (64 - N)
            && is_small
            && rises::<true>(&*low, 4 >> SHIFT)
            && (!WIDE || rises::<true>(&*high, 0))
            && let Some(base) = base(context, site)
            && let Some(host) = machine.unwatched_run::<STORES>(base.wrapping_add(index << SHIFT), N / 16)
        {
            (0..N / 16).for_each(|line| prefetch(host.wrapping_add(LOOK_AHEAD + 64 * line)));
            let plane = Data::<STORES, N, 4>::new(context, 4, mask).plane(0).cast::<[u32; N]>();
            let (from, to) = if STORES { (plane, host.cast()) } else { (host.cast(), plane) };
            return to.write_unaligned(from.read_unaligned());
        }
        with_avx2::<STORES, N, 4>(raw, site, mask)
    }
}

/// Any access to shared memory that is in bounds.
#[target_feature(enable = "avx2,bmi1,bmi2")]
unsafe extern "C" fn shared<const STORES: bool, const N: usize, const BYTES: usize>(
    raw: *mut Context,
    site: &Site,
    mask: u64,
) {
    // SAFETY: this is the handler of a site that fits the parameters.
    unsafe {
        let (context, machine): (_, &mut Machine) = parts(raw);
        let done = match mask == u64::MAX >> (64 - N) {
            true => in_shared::<STORES, N, BYTES>(context, machine, site, u64::MAX >> (64 - N)),
            false => in_shared::<STORES, N, BYTES>(context, machine, site, mask),
        };
        if done.is_none() {
            with_avx2::<STORES, N, BYTES>(raw, site, mask);
        }
    }
}

/// All ones in the lanes of the nth chunk that are in the mask.
#[inline(always)]
unsafe fn lanes_in(mask: u64, chunk: usize) -> __m256i {
    // SAFETY: the caller has AVX2.
    unsafe {
        let bits = _mm256_setr_epi32(1, 2, 4, 8, 16, 32, 64, 128);
        _mm256_cmpeq_epi32(_mm256_and_si256(_mm256_set1_epi32((mask >> (CHUNK * chunk)) as i32), bits), bits)
    }
}

#[inline(always)]
unsafe fn in_shared<const STORES: bool, const N: usize, const BYTES: usize>(
    context: &Context,
    machine: &mut Machine,
    site: &Site,
    mask: u64,
) -> Option<()> {
    let last = machine.shared_bytes.checked_sub(BYTES as u32).filter(|_| machine.care == Care::None)?;
    let (data, memory) =
        (Data::<STORES, N, BYTES>::new(context, BYTES, mask), machine.shared.as_mut_ptr().cast::<u8>());
    // SAFETY: the caller is the site's handler, and has AVX2. No offset is past `last`, and shared memory has a chunk of
    // words to spare after its end.
    unsafe {
        let (base, shift) =
            (_mm256_set1_epi32(base(context, site)? as i32), _mm256_set1_epi32(site.addressing.shift as i32));
        let (indices, zero) = (context.operand_words(1)[0] as *const __m256i, _mm256_setzero_si256());
        // A store is whole if each chunk is a run. A load is if each takes words from among eight.
        let (ramp, free) = match STORES {
            true => (_mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28), zero),
            false => (zero, _mm256_set1_epi32(28)),
        };
        let (mut offsets, mut steps) = ([zero; LANES / CHUNK], [zero; LANES / CHUNK]);
        let (mut highest, mut strays) = (_mm256_set1_epi32(last as i32), zero);
        for chunk in 0..N / CHUNK {
            let own = _mm256_add_epi32(_mm256_sllv_epi32(_mm256_loadu_si256(indices.add(chunk)), shift), base);
            offsets[chunk] = _mm256_and_si256(own, lanes_in(mask, chunk));
            steps[chunk] = _mm256_sub_epi32(own, _mm256_broadcastd_epi32(_mm256_castsi256_si128(offsets[chunk])));
            highest = _mm256_max_epu32(highest, offsets[chunk]);
            strays =
                _mm256_or_si256(strays, _mm256_and_si256(_mm256_xor_si256(steps[chunk], ramp), lanes_in(mask, chunk)));
        }
        let beyond = _mm256_xor_si256(highest, _mm256_set1_epi32(last as i32));
        if _mm256_testz_si256(beyond, beyond) == 0 {
            return None;
        } else if BYTES < 4 || STORES && BYTES > 4 || _mm256_testc_si256(free, strays) == 0 {
            let offsets: &[u32; N] = &*offsets.as_ptr().cast();
            match data.is_full {
                true => scatter::<STORES, N, BYTES>(context, memory, offsets),
                false => data.scattered(|lane| memory.add(offsets[lane % N] as usize), 4),
            }
            return Some(());
        }
        let planes: [*mut __m256i; 4] = from_fn(|word| data.plane(word.min(BYTES.div_ceil(4) - 1)).cast());
        for chunk in (0..N / CHUNK).filter(|chunk| (mask >> (CHUNK * chunk)) as u8 != 0) {
            let start = memory.add(_mm256_cvtsi256_si32(offsets[chunk]) as u32 as usize);
            for (word, plane) in planes.iter().enumerate().take(BYTES / 4) {
                let (row, values) = (start.add(4 * word).cast::<__m256i>(), plane.add(chunk));
                let (to, new) = match STORES {
                    true => (row, _mm256_loadu_si256(values)),
                    false => {
                        let picks = _mm256_srli_epi32::<2>(steps[chunk]);
                        (values, _mm256_permutevar8x32_epi32(_mm256_loadu_si256(row), picks))
                    }
                };
                _mm256_storeu_si256(to, _mm256_blendv_epi8(_mm256_loadu_si256(to), new, lanes_in(mask, chunk)));
            }
        }
    }
    Some(())
}

/// Moves up to four words for every lane, each at an offset of its own, and turns them in registers.
#[target_feature(enable = "avx2,bmi1,bmi2")]
#[inline(never)]
pub(super) unsafe fn scatter<const STORES: bool, const N: usize, const BYTES: usize>(
    context: &Context,
    memory: *mut u8,
    offsets: &[u32; N],
) {
    let data = Data::<STORES, N, BYTES>::new(context, BYTES, 0);
    // SAFETY: the caller is the site's handler, and has checked the bytes at each offset.
    unsafe {
        let planes: [*mut __m256i; 4] = from_fn(|word| data.plane(word.min(BYTES.div_ceil(4) - 1)).cast());
        for (chunk, offsets) in offsets.as_chunks::<CHUNK>().0.iter().enumerate() {
            let hosts = offsets.map(|offset| memory.add(offset as usize));
            let mut rows = [_mm256_setzero_si256(); 4];
            if STORES {
                rows = turned(planes.map(|plane| _mm256_loadu_si256(plane.add(chunk))));
                for (lane, host) in hosts.into_iter().enumerate() {
                    let halves: [[u8; 16]; 2] = std::mem::transmute(rows[lane % 4]);
                    std::ptr::copy_nonoverlapping(halves[lane / 4].as_ptr(), host, BYTES);
                }
                continue;
            }
            let fetch = |host: *mut u8| match BYTES {
                2 => _mm_cvtsi32_si128(host.cast::<u16>().read_unaligned().into()),
                4 => _mm_loadu_si32(host),
                8 => _mm_loadu_si64(host),
                _ => _mm_loadu_si128(host.cast()),
            };
            for (lane, row) in rows.iter_mut().enumerate() {
                *row = _mm256_set_m128i(fetch(hosts[lane + 4]), fetch(hosts[lane]));
            }
            for (plane, words) in planes.into_iter().zip(turned(rows)).take(BYTES.div_ceil(4)) {
                _mm256_storeu_si256(plane.add(chunk), words);
            }
        }
    }
}

/// Transposes the four by four words in each half of the vectors.
#[target_feature(enable = "avx2")]
#[inline]
fn turned([a, b, c, d]: [__m256i; 4]) -> [__m256i; 4] {
    let (low, high) = (_mm256_unpacklo_epi32, _mm256_unpackhi_epi32);
    let [p, q, r, s] = [low(a, b), low(c, d), high(a, b), high(c, d)];
    [_mm256_unpacklo_epi64(p, q), _mm256_unpackhi_epi64(p, q), _mm256_unpacklo_epi64(r, s), _mm256_unpackhi_epi64(r, s)]
}
