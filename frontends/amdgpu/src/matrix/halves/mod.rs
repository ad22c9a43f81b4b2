//! The products of halves that make singles, which most kernels spend their time in, with AVX2's own instructions.
//! Each gives the bits that [`Sum::apply`] does, and leaves to that whatever is unusual.

use std::arch::x86_64::*;
use std::cell::RefCell;

use bytemuck::{Zeroable, cast, cast_slice};
use wavecheck_amdgpu_isa::Number;
use wavecheck_ir::Plane;

use super::sum::{COLUMNS, Sum};
use super::{Elements, Position, Product};

/// The most runs of [`COLUMNS`] elements in either factor.
const RUNS: usize = 32;

/// The bits of a run of halves. Word `j` has elements `j` and `j + 8`.
type Run = __m256i;

/// One factor, in the forms that the sums want.
struct Factor {
    singles: [[__m256; 2]; RUNS],
    doubles: [[__m256d; 4]; RUNS],
    /// Those of `A` are each in both halves of a word, and those of `B` are as in a [`Run`], in the first vector.
    exponents: [[__m256i; 2]; RUNS],
}

/// What [`Rows::fuse`] keeps of each row between its steps.
struct Steps {
    totals: [[__m256; 2]; RUNS],
    tops: [[__m256i; 2]; RUNS],
    sums: [[__m256i; 2]; RUNS],
}

thread_local! {
    static ROOM: RefCell<Box<([Factor; 2], Steps)>> = {
        let factor = || Factor { singles: Zeroable::zeroed(), doubles: Zeroable::zeroed(), exponents: Zeroable::zeroed() };
        let steps = Steps { totals: Zeroable::zeroed(), tops: Zeroable::zeroed(), sums: Zeroable::zeroed() };
        RefCell::new(Box::new(([factor(), factor()], steps)))
    };
}

impl Product {
    pub(super) fn is_of_plain_halves(&self) -> bool {
        let is_plain = |it: &Elements| it.is_in_runs && it.signs.is_empty() && it.scales.is_empty() && !it.absolute;
        (self.matrix.factors, self.matrix.addend, self.matrix.result) == ([Number::F16; 2], Number::F32, Number::F32)
            && !self.matrix.is_sparse
            && matches!(self.matrix.m, 16 | 32)
            && self.is_d_in_runs
            && [&self.a, &self.b, &self.c].into_iter().all(is_plain)
            && self.a.positions.len().max(self.b.positions.len()) <= RUNS * COLUMNS
            && matches!(self.sum, Sum::Unknown | Sum::Pairwise { group: 4, .. } | Sum::Fused { group: 8, .. })
    }

    /// False if the operands have values that it leaves to the general way.
    #[target_feature(enable = "avx2,fma,f16c")]
    pub(super) fn run_on_halves(&self, planes: &[&Plane], results: &mut [u32]) -> bool {
        ROOM.with_borrow_mut(|room| {
            let ([a, b], steps) = &mut **room;
            if !(self.read_factor(&self.a, planes, a, true) & self.read_factor(&self.b, planes, b, false)) {
                return false;
            }
            let (m, k) = (self.matrix.m as usize, self.matrix.k as usize);
            let across = (self.matrix.n as usize).div_ceil(COLUMNS);
            let tiles = self.c.positions.chunks_exact(m * COLUMNS).zip(self.d.chunks_exact(m * COLUMNS));
            for (tile, (c, d)) in tiles.enumerate() {
                let (of_a, of_b) = (tile / across * m * k..(tile / across + 1) * m * k, tile * k..(tile + 1) * k);
                let mut rows = Rows { planes, results, c, d, m, is_usual: true };
                match self.sum {
                    Sum::Fused { .. } => {
                        let a = (&cast_slice(&a.singles)[of_a.clone()], &cast_slice(&a.exponents)[of_a]);
                        let b = (&b.singles[of_b.clone()], &b.exponents[of_b]);
                        if m == 16 { rows.fuse::<16>(a, b, steps) } else { rows.fuse::<32>(a, b, steps) }
                    }
                    Sum::Pairwise { flushes, .. } => {
                        rows.pair(&cast_slice(&a.singles)[of_a], &b.singles[of_b], flushes)
                    }
                    _ => rows.chain(&cast_slice(&a.doubles)[of_a], &b.doubles[of_b]),
                }
                if !rows.is_usual {
                    return false;
                }
            }
            true
        })
    }

    /// False if the sum needs finite elements, and one is not.
    #[target_feature(enable = "avx2,fma,f16c")]
    #[inline]
    fn read_factor(&self, elements: &Elements, planes: &[&Plane], factor: &mut Factor, is_a: bool) -> bool {
        let (half, mut largest) = (|bits: i16| _mm256_set1_epi16(bits), _mm256_setzero_si256());
        for (nth, [first, ..]) in elements.positions.as_chunks::<COLUMNS>().0.iter().enumerate().take(RUNS) {
            let shift = _mm256_set1_epi32(first.shift.into());
            let [low, high] = row(planes, *first).map(|it| _mm256_srlv_epi32(_mm256_castps_si256(it), shift));
            let mut run: Run = _mm256_blend_epi16::<0xaa>(low, _mm256_slli_epi32::<16>(high));
            let field = _mm256_and_si256(run, half(0x7c00));
            if matches!(self.sum, Sum::Pairwise { flushes: true, .. }) {
                run = _mm256_andnot_si256(_mm256_cmpeq_epi16(field, half(0)), run);
            }
            let apart = _mm256_setr_epi8(
                0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15, 0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14,
                15,
            );
            let [low, high]: [__m128i; 2] = cast(_mm256_permute4x64_epi64::<0xd8>(_mm256_shuffle_epi8(run, apart)));
            let singles = [_mm256_cvtph_ps(low), _mm256_cvtph_ps(high)];
            if self.sum == Sum::Unknown {
                factor.doubles[nth] = widened(singles);
                continue;
            }
            factor.singles[nth] = singles;
            if let Sum::Fused { .. } = self.sum {
                largest = _mm256_max_epi16(largest, field);
                let own = _mm256_sub_epi16(_mm256_max_epi16(_mm256_srli_epi16::<10>(field), half(1)), half(15));
                let is_zero = _mm256_cmpeq_epi16(_mm256_and_si256(run, half(0x7fff)), half(0));
                let own = _mm256_blendv_epi8(own, half(-126), is_zero);
                let (lower, upper) = (_mm256_slli_epi32::<16>(own), _mm256_srli_epi32::<16>(own));
                factor.exponents[nth] = match is_a {
                    true => [_mm256_blend_epi16::<0xaa>(own, lower), _mm256_blend_epi16::<0xaa>(upper, own)],
                    false => [own; 2],
                };
            }
        }
        _mm256_movemask_epi8(_mm256_cmpeq_epi16(largest, half(0x7c00))) == 0
    }
}

#[inline(always)]
fn row(planes: &[&Plane], first: Position) -> [__m256; 2] {
    bytemuck::pod_read_unaligned(cast_slice(&first.onward(planes)[..COLUMNS]))
}

#[target_feature(enable = "avx2")]
#[inline]
fn widened(singles: [__m256; 2]) -> [__m256d; 4] {
    let [a, b, c, d] = cast(singles);
    [_mm256_cvtps_pd(a), _mm256_cvtps_pd(b), _mm256_cvtps_pd(c), _mm256_cvtps_pd(d)]
}

/// The `m` rows of one tile of `C` and `D`. Each sum takes `A` by `k` and row, and the tile of `B` by `k`.
struct Rows<'a> {
    planes: &'a [&'a Plane],
    results: &'a mut [u32],
    c: &'a [Position],
    d: &'a [Position],
    m: usize,
    is_usual: bool,
}

impl Rows<'_> {
    #[inline(always)]
    fn read(&self, i: usize) -> [__m256; 2] {
        row(self.planes, self.c[i * COLUMNS])
    }

    #[target_feature(enable = "avx2")]
    #[inline]
    fn write(&mut self, i: usize, mut totals: [__m256; 2]) {
        for total in &mut totals {
            *total =
                _mm256_blendv_ps(*total, cast([0x7fc0_0000_u32; 8]), _mm256_cmp_ps::<_CMP_UNORD_Q>(*total, *total));
        }
        self.results[self.d[i * COLUMNS].word.into()..][..COLUMNS].copy_from_slice(cast_slice(&totals));
    }

    /// Two rows at a time, which gives the host enough sums that do not wait for one another.
    #[target_feature(enable = "avx2,fma")]
    fn chain(&mut self, a: &[f64], b: &[[__m256d; 4]]) {
        for i in (0..self.m).step_by(2) {
            let mut sums = [widened(self.read(i)), widened(self.read(i + 1))];
            let mut at = i;
            for y in b {
                for (sums, &x) in sums.iter_mut().zip(&a[at..at + 2]) {
                    (0..4).for_each(|j| sums[j] = _mm256_fmadd_pd(_mm256_set1_pd(x), y[j], sums[j]));
                }
                at += self.m;
            }
            for (i, [p, q, r, s]) in (i..).zip(sums) {
                self.write(i, cast([_mm256_cvtpd_ps(p), _mm256_cvtpd_ps(q), _mm256_cvtpd_ps(r), _mm256_cvtpd_ps(s)]));
            }
        }
    }

    /// A single holds any product of halves exactly, and no sum of those is subnormal.
    #[target_feature(enable = "avx2,fma")]
    fn pair(&mut self, a: &[f32], b: &[[__m256; 2]], flushes: bool) {
        let (m, zero) = (self.m, _mm256_setzero_ps());
        let least = _mm256_set1_ps(if flushes { f32::MIN_POSITIVE } else { 0.0 });
        for i in 0..m {
            let mut totals = self.read(i);
            for total in &mut totals {
                let size = _mm256_andnot_ps(_mm256_set1_ps(-0.0), *total);
                *total = _mm256_andnot_ps(_mm256_cmp_ps::<_CMP_LT_OQ>(size, least), *total);
            }
            for (group, y) in b.as_chunks::<4>().0.iter().enumerate() {
                let x = |k: usize| _mm256_set1_ps(a[(4 * group + k) * m + i]);
                for (j, total) in totals.iter_mut().enumerate() {
                    let pair = |k: usize| _mm256_fmadd_ps(x(k + 1), y[k + 1][j], _mm256_fmadd_ps(x(k), y[k][j], zero));
                    *total = _mm256_add_ps(*total, _mm256_add_ps(pair(0), pair(2)));
                }
            }
            self.write(i, totals);
        }
    }

    /// Each step goes over all the rows, since one row's steps wait for one another. The host's own conversion to an
    /// integer cuts a product that has been scaled.
    #[target_feature(enable = "avx2,fma")]
    #[inline(never)]
    fn fuse<const M: usize>(
        &mut self,
        (a, of_a): (&[f32], &[i32]),
        (b, of_b): (&[[__m256; 2]], &[[__m256i; 2]]),
        room: &mut Steps,
    ) {
        let (word, Steps { totals, tops, sums }) = (|bits: i32| _mm256_set1_epi32(bits), room);
        // Any total that is not zero must be from 2^-90 to 2^100, so that no step leaves the normal singles.
        let (mut least, mut most) = (word(-1), word(0));
        for (i, totals) in totals[..M].iter_mut().enumerate() {
            *totals = self.read(i);
            for total in *totals {
                let size = _mm256_and_si256(cast(total), word(i32::MAX));
                (least, most) =
                    (_mm256_min_epu32(least, _mm256_add_epi32(size, word(-1))), _mm256_max_epu32(most, size));
            }
        }
        let bounds = [(_mm256_min_epu32(least, word(37 << 23)), 37), (_mm256_max_epu32(most, word(227 << 23)), 227)];
        self.is_usual = bounds.into_iter().all(|(found, biased)| cast::<_, [i32; 8]>(found) == [biased << 23; 8]);

        let rows = a.as_chunks::<M>().0.as_chunks::<8>().0.iter().zip(of_a.as_chunks::<M>().0.as_chunks::<8>().0);
        for ((x, of_x), (y, of_y)) in rows.zip(b.as_chunks::<8>().0.iter().zip(of_b.as_chunks::<8>().0)) {
            for i in 0..M {
                let exponent = |k: usize| _mm256_add_epi16(word(of_x[k][i]), of_y[k][0]);
                let top = (1..8).fold(exponent(0), |top, k| _mm256_max_epi16(top, exponent(k)));
                tops[i] = [_mm256_srai_epi32::<16>(_mm256_slli_epi32::<16>(top)), _mm256_srai_epi32::<16>(top)];
            }
            for j in 0..2 {
                let y = y.map(|row| row[j]);
                for i in 0..M {
                    // Below twice the least exponent of a half, all the products are zero.
                    let scale = power(_mm256_sub_epi32(word(24), _mm256_max_epi32(tops[i][j], word(-28))));
                    let cut = |k: usize| {
                        _mm256_cvttps_epi32(_mm256_mul_ps(_mm256_mul_ps(_mm256_set1_ps(x[k][i]), y[k]), scale))
                    };
                    sums[i][j] = (1..8).fold(cut(0), |sum, k| _mm256_add_epi32(sum, cut(k)));
                }
            }
            for i in 0..M {
                totals[i] = [0, 1].map(|j| add_aligned(totals[i][j], sums[i][j], tops[i][j]));
            }
        }
        for (totals, [first, ..]) in totals[..M].iter().zip(self.d.as_chunks::<COLUMNS>().0) {
            self.results[first.word.into()..][..COLUMNS].copy_from_slice(cast_slice(totals));
        }
    }
}

#[target_feature(enable = "avx2")]
#[inline]
fn power(exponent: __m256i) -> __m256 {
    cast(_mm256_slli_epi32::<23>(_mm256_add_epi32(exponent, _mm256_set1_epi32(127))))
}

/// Adds sums that have 24 bits of fraction. The exact total has 38 bits, so it is made of two singles that each hold
/// their part exactly, and their sum rounds once.
#[target_feature(enable = "avx2,fma")]
#[inline]
fn add_aligned(total: __m256, sum: __m256i, exponent: __m256i) -> __m256 {
    let word = |bits: i32| _mm256_set1_epi32(bits);
    let own = _mm256_sub_epi32(_mm256_srli_epi32::<24>(_mm256_slli_epi32::<1>(cast(total))), word(127));
    let top = _mm256_max_epi32(_mm256_max_epi32(exponent, word(-90)), own);
    let behind = _mm256_sub_epi32(top, exponent);
    let earlier = _mm256_floor_ps(_mm256_mul_ps(total, power(_mm256_sub_epi32(word(24), top))));
    let whole = _mm256_add_epi32(_mm256_srav_epi32(sum, behind), _mm256_cvttps_epi32(earlier));
    // The products keep seven bits more than the total does.
    let beyond = _mm256_max_epi32(behind, word(7));
    let kept = _mm256_srav_epi32(sum, _mm256_sub_epi32(beyond, word(7)));
    let fraction = _mm256_and_si256(_mm256_sllv_epi32(kept, _mm256_sub_epi32(beyond, behind)), word(127));
    let low = _mm256_or_si256(_mm256_slli_epi32::<7>(_mm256_and_si256(whole, word(255))), fraction);
    let high = _mm256_cvtepi32_ps(_mm256_srai_epi32::<8>(whole));
    let rounded = _mm256_fmadd_ps(high, _mm256_set1_ps(32768.0), _mm256_cvtepi32_ps(low));
    _mm256_mul_ps(rounded, power(_mm256_sub_epi32(top, word(31))))
}

#[cfg(test)]
mod tests {
    use wavecheck_amdgpu_isa::{Decoded, Matrix, Processor, Target, decode};

    use super::*;
    use crate::meanings::minifloat::EightBit;

    /// One for each way to sum and each shape, as `llvm-mc` encodes it.
    const PRODUCTS: [(&str, &str, [u32; 2]); 7] = [
        ("gfx908", "v_mfma_f32_32x32x4f16", [0xd3c8_0000, 0x0482_1100]),
        ("gfx90a", "v_mfma_f32_16x16x16f16", [0xd3cd_0030, 0x0442_1100]),
        ("gfx942", "v_mfma_f32_32x32x8_f16", [0xd3cc_0030, 0x0442_1100]),
        ("gfx942", "v_mfma_f32_16x16x16_f16", [0xd3cd_0030, 0x0442_1100]),
        ("gfx950", "v_mfma_f32_32x32x16_f16", [0xd3d5_0030, 0x0442_1100]),
        ("gfx1100", "v_wmma_f32_16x16x16_f16", [0xcc40_4030, 0x1c42_1100]),
        ("gfx1250", "v_wmma_f32_16x16x32_f16", [0xcc60_0030, 0x1c42_1100]),
    ];

    #[test]
    fn halves_give_the_bits_of_the_general_way() {
        if !(is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") && is_x86_feature_detected!("f16c")) {
            return;
        }
        let mut state = 1u64;
        let mut random = move || {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            (state >> 32) as u32
        };
        for (processor, mnemonic, words) in PRODUCTS {
            let set = Processor::from_name(processor).unwrap().set;
            let target = Target { set, wave64: processor.starts_with("gfx9") };
            let Decoded { first: inst, .. } = decode(target, cast_slice(&words)).unwrap();
            let matrix = Matrix::of(&inst).unwrap();
            let product = Product::new(&inst, matrix, EightBit::OCP, false);
            assert!(inst.mnemonic() == mnemonic && product.is_of_plain_halves(), "{}", inst.mnemonic());
            let (factors, count) =
                (2 * matrix.factor_dwords(0, target) as usize, matrix.addend_dwords(target) as usize);
            let mut taken = 0;
            for round in 0..240 {
                // Exponents from narrow and wide ranges, with many zeros in some rounds and any bits in others.
                let (lowest, spread, zeros) = ([0, 12, 26][round % 3], [1, 5, 31][round / 3 % 3], round / 9 % 3);
                let mut number = |fraction_bits: u32, exponent_bits: u32, lowest: u32, spread: u32| {
                    let exponent = (lowest + random() % spread).min((1 << exponent_bits) - 2);
                    let (sign, fraction) = (random() & 1, random() >> (32 - fraction_bits));
                    let size = if random() % 3 < zeros as u32 { 0 } else { exponent << fraction_bits | fraction };
                    if round % 20 == 19 {
                        random() >> (31 - fraction_bits - exponent_bits)
                    } else {
                        sign << (fraction_bits + exponent_bits) | size
                    }
                };
                let planes: Vec<Plane> = (0..factors + count)
                    .map(|nth| {
                        [(); 64].map(|()| match nth < factors {
                            true => number(10, 5, lowest, spread) << 16 | number(10, 5, lowest, spread),
                            false => number(23, 8, [0, 40, 97, 120, 150][round % 5], 2 * spread),
                        })
                    })
                    .collect();
                let (planes, mut slow, mut fast) =
                    (Vec::from_iter(&planes), vec![[0; 64]; count], vec![[0; 64]; count]);
                product.run(&planes, &mut slow);
                // SAFETY: the host has the features.
                #[allow(unsafe_code)]
                if unsafe { product.run_on_halves(&planes, fast.as_flattened_mut()) } {
                    assert!(fast == slow, "{mnemonic} on {processor}, in round {round}");
                    taken += 1;
                }
            }
            assert!(taken > 150, "{mnemonic} on {processor} was taken {taken} times");
        }
    }
}
