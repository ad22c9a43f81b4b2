//! How a matrix unit adds up products. The models of CDNA are those of Microsoft's MMA-Sim, which was fitted to cards
//! bit for bit.
//!
//! Everything here works on sixteen columns at once, in loops that become vector instructions.

use std::array::from_fn;

use wavecheck_amdgpu_isa::{Feature, Matrix, Number, Target};

pub const COLUMNS: usize = 16;
pub type Row<T = f64> = [T; COLUMNS];

/// The most rows of any matrix, and the most products in a group of [`Sum::Pairwise`] and of [`Sum::Fused`].
const MOST_ROWS: usize = 32;
const MOST_PAIRED: usize = 4;
const MOST_FUSED: usize = 16;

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

    /// Adds the product of `a` and `b` to `totals`. `a` lies by columns, and `least` has the exponent of each factor's
    /// smallest normal number.
    #[inline(always)]
    pub fn apply(self, a: &[f64], b: &[Row], totals: &mut [Row], least: [i32; 2]) {
        match self {
            Sum::Double | Sum::Unknown => chain(a, b, totals, f64::mul_add),
            Sum::Single => chain(a, b, totals, |x, y, sum| (x as f32).mul_add(y as f32, sum as f32).into()),
            Sum::Pairwise { group, flushes } => {
                let small = least.map(|least| if flushes { power(least) } else { 0.0 });
                pairwise(a, b, totals, group, small, if flushes { f32::MIN_POSITIVE } else { 0.0 });
            }
            Sum::Fused { group, halves } => {
                let is_large = |any, value: &f64| any | value.is_nan() | (value.abs() >= power(64));
                let may_overflow = a.iter().fold(false, is_large) | b.as_flattened().iter().fold(false, is_large);
                for (a, b) in a.chunks_exact(group * totals.len()).zip(b.chunks_exact(group)) {
                    fuse(a, b, totals, least, halves, may_overflow);
                }
            }
        }
    }
}

/// Keeps the compiler from making vectors across the rounds of a loop, and so from gathering each element of them.
#[inline(always)]
pub fn by_rows() {
    std::hint::black_box(());
}

/// Takes two rows at a time, which gives the host enough sums that do not wait for one another.
#[inline(always)]
fn chain(a: &[f64], b: &[Row], totals: &mut [Row], step: impl Fn(f64, f64, f64) -> f64) {
    let rows = totals.len();
    for (first, totals) in (0..).step_by(2).zip(totals.chunks_mut(2)) {
        let last = totals.len() - 1;
        let (mut upper, mut lower) = (totals[0], totals[last]);
        for (k, y) in b.iter().enumerate() {
            let (x, below) = (a[k * rows + first], a[k * rows + first + last]);
            for j in 0..COLUMNS {
                (upper[j], lower[j]) = (step(x, y[j], upper[j]), step(below, y[j], lower[j]));
            }
        }
        (totals[0], totals[last]) = (upper, lower);
    }
}

/// An element of `a` or `b` counts as zero below its bound in `small`, and a total or a step of a sum below `tiny`.
#[inline(always)]
fn pairwise(a: &[f64], b: &[Row], totals: &mut [Row], group: usize, small: [f64; 2], tiny: f32) {
    let step = |value: f32| if value.abs() < tiny { 0f32.copysign(value) } else { value };
    let pair = |x: [f32; 2], y: [f32; 2]| step(step(x[0].mul_add(y[0], 0.0)) + step(x[1].mul_add(y[1], 0.0)));
    let narrow = |singles: &mut [f32], values: &[f64], small: f64| {
        singles
            .iter_mut()
            .zip(values)
            .for_each(|(to, &value)| *to = if value.abs() < small { 0.0 } else { value as f32 });
    };
    let (rows, mut sums) = (totals.len(), [[0.0; COLUMNS]; MOST_ROWS]);
    let (mut x, mut y) = ([0.0; MOST_PAIRED * MOST_ROWS], [[0.0; COLUMNS]; MOST_PAIRED]);
    narrow(sums.as_flattened_mut(), totals.as_flattened(), tiny.into());
    for (a, b) in a.chunks_exact(group * rows).zip(b.chunks_exact(group)) {
        narrow(&mut x, a, small[0]);
        narrow(y.as_flattened_mut(), b.as_flattened(), small[1]);
        for (i, sum) in sums[..rows].iter_mut().enumerate() {
            by_rows();
            let (front, back) = ([x[i], x[rows + i]], [x[2 * rows + i], x[3 * rows + i]]);
            for j in 0..COLUMNS {
                let first = pair(front, [y[0][j], y[1][j]]);
                let tree = if group == MOST_PAIRED { step(first + pair(back, [y[2][j], y[3][j]])) } else { first };
                sum[j] = step(sum[j] + tree);
            }
        }
    }
    totals.as_flattened_mut().iter_mut().zip(sums.as_flattened()).for_each(|(total, &sum)| *total = sum.into());
}

/// One group of [`Sum::Fused`].
#[inline(always)]
fn fuse(a: &[f64], b: &[Row], totals: &mut [Row], least: [i32; 2], halves: bool, may_overflow: bool) {
    let (rows, mut y) = (totals.len(), [([0; COLUMNS], [0; COLUMNS]); MOST_FUSED]);
    for (parts, row) in y.iter_mut().zip(b) {
        let row: Row<Parts> = from_fn(|j| Parts::of(row[j], least[1]));
        *parts = (from_fn(|j| row[j].significand), from_fn(|j| row[j].exponent));
    }
    let mut x = [Parts::of(0.0, 0); MOST_FUSED];
    for (i, total) in totals.iter_mut().enumerate() {
        let (row, before) = (a[i..].iter().step_by(rows), *total);
        x.iter_mut().zip(row.clone()).for_each(|(parts, &value)| *parts = Parts::of(value, least[0]));
        let (x, y) = (&x[..b.len()], &y[..b.len()]);
        let (mut sum, mut exponent) = if halves { aligned(x, y, 2) } else { aligned(x, y, 1) };
        if halves {
            let (odd, its_exponent) = aligned(&x[1..], &y[1..], 2);
            for j in 0..COLUMNS {
                let top = exponent[j].max(its_exponent[j]);
                sum[j] = (sum[j] >> (top - exponent[j]).min(31)) + (odd[j] >> (top - its_exponent[j]).min(31));
                exponent[j] = top;
            }
        }
        add_aligned(total, sum, exponent, halves);
        if may_overflow {
            overflow(&Vec::from_iter(row.copied()), b, before, total);
        }
    }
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

/// Adds sums that have 24 bits of fraction.
#[inline(always)]
fn add_aligned(total: &mut Row, sum: Row<i32>, exponent: Row<i32>, halves: bool) {
    for j in 0..COLUMNS {
        let own = ((total[j].to_bits() >> 52 & 0x7ff) as i32 - 1023).clamp(-126, 128);
        let top = exponent[j].max(own);
        let products = (f64::from(sum[j]) * power(7 + exponent[j] - top)).floor();
        let earlier = if halves && own < top - 25 { 0.0 } else { (total[j] * power(24 - top)).floor() };
        total[j] = f64::from(((products + earlier * 128.0) * power(top - 31)) as f32);
    }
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
