//! How a matrix unit adds up products. The models of CDNA are those of Microsoft's MMA-Sim, which was fitted to cards
//! bit for bit.
//!
//! Everything here works on sixteen columns at once, in loops that become vector instructions.

use std::array::from_fn;

use wavecheck_amdgpu_isa::{Feature, Matrix, Number, Target};

pub const COLUMNS: usize = 16;
pub type Row<T = f64> = [T; COLUMNS];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sum {
    /// A chain of fused multiply-adds in double precision, which is exact for integers.
    Double,
    /// The same, rounded once at the end, in place of a way that nobody has published.
    Unknown,
    Single,
    /// Each `group` of products is summed as a tree, and added to the total. Every step is rounded.
    Pairwise {
        group: usize,
        flushes: bool,
    },
    /// Each `group` of products is aligned to the largest, cut to 24 bits of fraction and summed, and then added to
    /// the total with one rounding. Eight-bit floats have `halves`: the even and the odd are summed apart at first.
    Fused {
        group: usize,
        halves: bool,
    },
}

impl Sum {
    pub fn of(matrix: Matrix, target: Target) -> Sum {
        let (factor, k) = (matrix.factors[0], matrix.k as usize);
        match factor {
            Number::F64 | Number::I8 | Number::I4 => Sum::Double,
            Number::F32 => Sum::Single,
            _ if !matrix.is_mfma || matrix.is_sparse || target.has(Feature::WiderMatrices) => Sum::Unknown,
            _ if target.has(Feature::FasterMatrices) => {
                Sum::Fused { group: k.min(128 / factor.bits() as usize), halves: factor.bits() == 8 }
            }
            _ => Sum::Pairwise {
                group: 2 * matrix.factor_dwords(0, target) as usize,
                flushes: target.has(Feature::FlushingMatrices),
            },
        }
    }

    /// Adds to each of `totals` the product of its row of `a` with `b`. `least` is the exponent of each factor's
    /// smallest normal number.
    #[inline(always)]
    pub fn apply(self, a: &[f64], b: &[Row], totals: &mut [Row], least: [i32; 2]) {
        match self {
            Sum::Double | Sum::Unknown => chain(a, b, totals, f64::mul_add),
            Sum::Single => chain(a, b, totals, |x, y, sum| (x as f32).mul_add(y as f32, sum as f32).into()),
            Sum::Pairwise { group, flushes } => {
                let small = least.map(|least| if flushes { power(least) } else { 0.0 });
                for (a, total) in a.chunks_exact(b.len()).zip(totals) {
                    *total = pairwise(a, b, *total, group, small);
                }
            }
            Sum::Fused { group, halves } => {
                let mut parts = Vec::with_capacity(b.len());
                for row in b {
                    let row: Row<Parts> = from_fn(|j| Parts::of(row[j], least[1]));
                    parts.push((from_fn(|j| row[j].significand), from_fn(|j| row[j].exponent)));
                }
                let is_large = |any, value: &f64| any | value.is_nan() | (value.abs() >= power(64));
                let may_overflow = a.iter().fold(false, is_large) | b.as_flattened().iter().fold(false, is_large);
                let a_parts: Vec<Parts> = a.iter().map(|&value| Parts::of(value, least[0])).collect();
                for first in (0..b.len()).step_by(group) {
                    for (row, total) in totals.iter_mut().enumerate() {
                        let (at, before) = (row * b.len() + first, *total);
                        *total = fused(&a_parts[at..][..group], &parts[first..][..group], before, halves);
                        if may_overflow {
                            overflow(&a[at..][..group], &b[first..], before, total);
                        }
                    }
                }
            }
        }
    }
}

/// Takes two rows at a time, which gives the host enough sums that do not wait for one another.
#[inline(always)]
fn chain(a: &[f64], b: &[Row], totals: &mut [Row], step: impl Fn(f64, f64, f64) -> f64) {
    for (a, totals) in a.chunks(2 * b.len()).zip(totals.chunks_mut(2)) {
        let last = totals.len() - 1;
        let (mut upper, mut lower) = (totals[0], totals[last]);
        for ((&x, &below), y) in a.iter().zip(&a[last * b.len()..]).zip(b) {
            for j in 0..COLUMNS {
                (upper[j], lower[j]) = (step(x, y[j], upper[j]), step(below, y[j], lower[j]));
            }
        }
        (totals[0], totals[last]) = (upper, lower);
    }
}

/// Factors below `small` count as zero, and if that is not zero, so does any subnormal step.
#[inline(always)]
fn pairwise(a: &[f64], b: &[Row], total: Row, group: usize, small: [f64; 2]) -> Row {
    let tiny = if small[0] == 0.0 { 0.0 } else { f32::MIN_POSITIVE };
    let input = |value: f64, small: f64| if value.abs() < small { 0.0 } else { value as f32 };
    let step = |value: f32| if value.abs() < tiny { 0f32.copysign(value) } else { value };
    let mut total: Row<f32> = from_fn(|j| input(total[j], tiny.into()));
    for (a, b) in a.chunks_exact(group).zip(b.chunks_exact(group)) {
        let mut pairs = [[0.0; COLUMNS]; 2];
        for ((pair, a), b) in pairs.iter_mut().zip(a.as_chunks::<2>().0).zip(b.as_chunks::<2>().0) {
            let a = [input(a[0], small[0]), input(a[1], small[0])];
            for (j, pair) in pair.iter_mut().enumerate() {
                let product = |k: usize| step(a[k].mul_add(input(b[k][j], small[1]), 0.0));
                *pair = step(product(0) + product(1));
            }
        }
        for (j, total) in total.iter_mut().enumerate() {
            *total = step(*total + if group == 2 { pairs[0][j] } else { step(pairs[0][j] + pairs[1][j]) });
        }
    }
    from_fn(|j| total[j].into())
}

/// A factor whose significand has twelve bits of fraction.
#[derive(Clone, Copy)]
struct Parts {
    significand: i32,
    exponent: i32,
}

impl Parts {
    #[inline(always)]
    fn of(value: f64, least: i32) -> Parts {
        let high = (value.to_bits() >> 32) as i32;
        let own = (high >> 20 & 0x7ff) - 1023;
        let magnitude = (high >> 8 & 0xfff | 0x1000) >> (least - own).clamp(0, 31);
        Parts {
            significand: if high < 0 { -magnitude } else { magnitude },
            exponent: if magnitude == 0 { -126 } else { own.max(least).min(128) },
        }
    }
}

#[inline(always)]
fn power(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// The sums of every `step`th product, with 24 bits of fraction, and their exponents.
#[inline(always)]
fn aligned(a: &[Parts], b: &[(Row<i32>, Row<i32>)], step: usize) -> (Row<i32>, Row<i32>) {
    let (mut sum, mut top) = ([0; COLUMNS], [i32::MIN; COLUMNS]);
    for (x, (_, exponents)) in a.iter().zip(b).step_by(step) {
        for j in 0..COLUMNS {
            top[j] = top[j].max(x.exponent.wrapping_add(exponents[j]));
        }
    }
    for (x, (significands, exponents)) in a.iter().zip(b).step_by(step) {
        for j in 0..COLUMNS {
            let product = x.significand.wrapping_mul(significands[j]);
            let behind = top[j].wrapping_sub(x.exponent).wrapping_sub(exponents[j]) as u32;
            let kept = product.unsigned_abs().checked_shr(behind).unwrap_or(0) as i32;
            sum[j] = if product < 0 { i32::wrapping_sub(sum[j], kept) } else { i32::wrapping_add(sum[j], kept) };
        }
    }
    (sum, top)
}

#[inline(always)]
fn fused(a: &[Parts], b: &[(Row<i32>, Row<i32>)], mut total: Row, halves: bool) -> Row {
    let (mut sum, mut exponent) = if halves { aligned(a, b, 2) } else { aligned(a, b, 1) };
    if halves {
        let (odd, its_exponent) = aligned(&a[1..], &b[1..], 2);
        for j in 0..COLUMNS {
            let top = exponent[j].max(its_exponent[j]);
            sum[j] = (sum[j] >> (top - exponent[j]).min(31)) + (odd[j] >> (top - its_exponent[j]).min(31));
            exponent[j] = top;
        }
    }
    for j in 0..COLUMNS {
        let own = ((total[j].to_bits() >> 52 & 0x7ff) as i32 - 1023).clamp(-126, 128);
        let top = exponent[j].max(own);
        let products = (f64::from(sum[j]) * power(7 + exponent[j] - top)).floor();
        let earlier = if halves && own < top - 25 { 0.0 } else { (total[j] * power(24 - top)).floor() };
        total[j] = f64::from(((products + earlier * 128.0) * power(top - 31)) as f32);
    }
    total
}

/// Replaces the totals that an infinity, a NaN or a product beyond single precision decides.
#[cold]
fn overflow(a: &[f64], b: &[Row], before: Row, total: &mut Row) {
    for j in 0..COLUMNS {
        let products = || a.iter().zip(b).map(|(x, y)| x * y[j]);
        let exact = products().sum::<f64>() + before[j];
        let beyond: f64 = products().filter(|it| it.abs() >= power(128)).map(|it| it * f64::INFINITY).sum();
        if let Some(decided) = [exact, beyond].into_iter().find(|it| !it.is_finite()) {
            total[j] = decided;
        }
    }
}
