//! The meaning of every matrix instruction, as one routine over the registers of a whole wave.

#[cfg(target_arch = "x86_64")]
mod halves;
mod layout;
mod sum;
mod transpose;

use std::cell::Cell;

use wavecheck_amdgpu_isa::{Feature, Field, Inst, Matrix, Number};
use wavecheck_ir::{Plane, WaveRoutine};

use crate::meanings::minifloat::{BF6, BF16, E5M3, EightBit, F16, FP4, FP6, Minifloat, power_of_two};
use layout::{Layout, Slot, lane_of_pattern};
pub use sum::Sum;
use sum::{COLUMNS, Row, by_rows};
pub use transpose::Transposition;

/// The fields that change what a matrix instruction computes.
pub const MODIFIERS: [Field; 10] = [
    Field::Cbsz,
    Field::Abid,
    Field::Blgp,
    Field::Neg,
    Field::NegHi,
    Field::OpSel,
    Field::OpSelHi,
    Field::Clamp,
    Field::ScaleSelect,
    Field::ScaleFormats,
];

/// The routine's operands are the registers of `A`, `B` and `C`, and then the indices of a sparse `A` or the two
/// scales. Its results are the registers of `D`. With `flushes`, single-precision subnormal factors count as zero.
pub fn routine(inst: &Inst, matrix: Matrix, eight_bit: EightBit, flushes: bool) -> WaveRoutine {
    let product = Product::new(inst, matrix, eight_bit, flushes);
    #[cfg(target_arch = "x86_64")]
    if let Some(widest) = halves::ways().last() {
        let for_halves = product.is_of_plain_halves().then_some(widest);
        // SAFETY: the host has the features of the way, and those of any way include AVX2, FMA and F16C.
        #[allow(unsafe_code)]
        return WaveRoutine::new(inst.mnemonic(), move |operands, results| unsafe {
            if !for_halves.is_some_and(|way| way(&product, operands, results.as_flattened_mut())) {
                product.run_with_avx2(operands, results);
            }
        });
    }
    WaveRoutine::new(inst.mnemonic(), move |operands, results| product.run(operands, results))
}

thread_local! {
    /// Room for the elements of `A`, `B` and `C`, which would take as long to allocate as to multiply.
    static ROOM: Cell<[Vec<f64>; 3]> = Cell::default();
}

/// Where an element is among the words of some registers.
#[derive(Clone, Copy)]
struct Position {
    word: u16,
    shift: u8,
}

impl Position {
    fn new(first_register: u32, lane: u32, bit: u32) -> Self {
        Self { word: ((first_register + bit / 32) * 64 + lane) as u16, shift: (bit % 32) as u8 }
    }

    /// Its word, and those of the lanes after it.
    #[inline(always)]
    fn onward<'a>(self, planes: &[&'a Plane]) -> &'a [u32] {
        &planes[usize::from(self.word / 64)][usize::from(self.word % 64)..]
    }

    #[inline(always)]
    fn narrow(self, planes: &[&Plane]) -> u32 {
        self.onward(planes)[0] >> self.shift
    }

    /// For an element that may go on into the next register.
    #[inline(always)]
    fn wide(self, planes: &[&Plane]) -> u64 {
        let next = planes.get(usize::from(self.word / 64) + 1).map_or(0, |plane| plane[usize::from(self.word % 64)]);
        (u64::from(next) << 32 | u64::from(self.onward(planes)[0])) >> self.shift
    }
}

/// How the bits of an element become a number.
enum Format {
    Double,
    /// The bits are moved up by `shift`, and only those of `kept` count.
    Single {
        shift: u32,
        kept: u32,
    },
    Half,
    Signed32,
    /// For each value of the element's bits.
    Listed(Vec<f64>),
}

/// With no table and no branch, so that it becomes vector instructions.
#[inline(always)]
fn from_half(bits: u32) -> f32 {
    let magnitude = bits & 0x7fff;
    let rebiased = (magnitude << 13).wrapping_add(if magnitude < 0x7c00 { 112 << 23 } else { 224 << 23 });
    let subnormal = (magnitude as i32 as f32 / (1 << 24) as f32).to_bits();
    f32::from_bits(if magnitude < 0x400 { subnormal } else { rebiased } | (bits & 0x8000) << 16)
}

/// Whether each [`COLUMNS`] of them are alike but for being in one lane after another, as nearly all are.
fn are_in_runs(positions: &[Position]) -> bool {
    let is_run = |run: &[Position]| {
        (run[0].word..)
            .zip(run)
            .all(|(word, at)| (at.word, at.shift) == (word, run[0].shift) && word / 64 == run[0].word / 64)
    };
    positions.len().is_multiple_of(COLUMNS) && positions.chunks(COLUMNS).all(is_run)
}

fn minifloat(number: Number, eight_bit: EightBit) -> Option<Minifloat> {
    match number {
        Number::F16 => Some(F16),
        Number::Fp8 => Some(eight_bit.fp8),
        Number::Bf8 => Some(eight_bit.bf8),
        Number::Fp6 => Some(FP6),
        Number::Bf6 => Some(BF6),
        Number::Fp4 => Some(FP4),
        _ => None,
    }
}

impl Format {
    fn of(number: Number, eight_bit: EightBit, is_signed: bool) -> Self {
        let count = 1u64 << number.bits().min(8);
        let integer = |bits: u64| bits as f64 - if is_signed && bits >= count / 2 { count as f64 } else { 0.0 };
        match (number, minifloat(number, eight_bit)) {
            (Number::F64, _) => Self::Double,
            (Number::F32, _) => Self::Single { shift: 0, kept: !0 },
            (Number::Xf32, _) => Self::Single { shift: 0, kept: !0x1fff },
            (Number::Bf16, _) => Self::Single { shift: 16, kept: !0 },
            (Number::F16, _) => Self::Half,
            (Number::I32, _) => Self::Signed32,
            (_, Some(format)) => Self::Listed((0..count).map(|bits| format.decode(bits)).collect()),
            (_, None) => Self::Listed((0..count).map(integer).collect()),
        }
    }
}

/// The elements of one operand, in the order in which they are wanted.
struct Elements {
    format: Format,
    positions: Vec<Position>,
    is_in_runs: bool,
    /// The scale of each, where the instruction has them.
    scales: Vec<Position>,
    /// The format of those, if they are not powers of two.
    scale_format: Option<Minifloat>,
    absolute: bool,
    /// The factor of each, where any is negated.
    signs: Vec<f64>,
}

impl Elements {
    #[inline(always)]
    fn convert(&self, planes: &[&Plane], values: &mut [f64], value_of: impl Fn(u32) -> f64) {
        if !self.is_in_runs {
            return values.iter_mut().zip(&self.positions).for_each(|(value, at)| *value = value_of(at.narrow(planes)));
        }
        for (row, [first, ..]) in
            values.as_chunks_mut::<COLUMNS>().0.iter_mut().zip(self.positions.as_chunks::<COLUMNS>().0)
        {
            by_rows();
            // A copy is known not to overlap the row.
            let (mut run, shift) = ([0; COLUMNS], first.shift);
            run.copy_from_slice(&first.onward(planes)[..COLUMNS]);
            for j in 0..COLUMNS {
                row[j] = value_of(run[j] >> shift);
            }
        }
    }

    #[inline(always)]
    fn read<'v>(&self, planes: &[&Plane], room: &'v mut Vec<f64>) -> &'v mut [f64] {
        room.resize(room.len().max(self.positions.len()), 0.0);
        let values = &mut room[..self.positions.len()];
        let each = values.iter_mut().zip(&self.positions);
        match self.format {
            Format::Double => each.for_each(|(value, at)| *value = f64::from_bits(at.wide(planes))),
            Format::Single { shift, kept } => {
                self.convert(planes, values, |bits| f32::from_bits(bits << shift & kept).into())
            }
            Format::Half => self.convert(planes, values, |bits| from_half(bits).into()),
            Format::Signed32 => self.convert(planes, values, |bits| (bits as i32).into()),
            Format::Listed(ref all) => {
                each.for_each(|(value, at)| *value = all[at.wide(planes) as usize & (all.len() - 1)])
            }
        }
        if self.absolute {
            values.iter_mut().for_each(|value| *value = value.abs());
        }
        values.iter_mut().zip(&self.signs).for_each(|(value, sign)| *value *= sign);
        for (value, at) in values.iter_mut().zip(&self.scales) {
            let biased = at.narrow(planes) as u8;
            *value *= match self.scale_format {
                Some(format) => format.decode(biased.into()),
                None if biased == u8::MAX => f64::NAN,
                None => power_of_two(i32::from(biased) - 127),
            };
        }
        values
    }
}

/// An instruction with its layout worked out. `B`, `C` and `D` are cut into tiles of [`COLUMNS`] columns, and a
/// narrower matrix repeats its columns to fill one.
struct Product {
    matrix: Matrix,
    sum: Sum,
    /// By block, `k` and row, since the rows lie in one lane after another.
    a: Elements,
    /// By row and `k`, where a sparse `A` says which of four places each of its elements has.
    indices: Vec<Position>,
    /// By tile, `k` and column.
    b: Elements,
    /// By tile, row and column.
    c: Elements,
    d: Vec<Position>,
    is_d_in_runs: bool,
    /// The exponent of each factor's smallest normal number.
    least: [i32; 2],
    flushes: bool,
    saturates: bool,
}

impl Product {
    fn new(inst: &Inst, matrix: Matrix, eight_bit: EightBit, flushes: bool) -> Self {
        let (Matrix { m, n, k, blocks, .. }, target) = (matrix, inst.target);
        let layout = Layout { matrix, target };
        let (cbsz, abid, blgp) = (inst.get(Field::Cbsz), inst.get(Field::Abid), inst.get(Field::Blgp));
        let blgp_negates = matrix.result == Number::F64 && target.has(Feature::FasterMatrices);
        let broadcasts = !matrix.is_sparse && !matrix.chooses_formats && matrix.result != Number::F64;
        let is_float = matrix.result != Number::I32;
        // WMMA has a bit for the low half of each register and one for the high half.
        let sign = |which: usize, at: &Position| {
            let field = if at.shift < 16 || which == 2 { Field::Neg } else { Field::NegHi };
            if is_float && inst.bit(field, which) || blgp_negates && blgp >> which & 1 != 0 { -1.0 } else { 1.0 }
        };
        let elements = |which: usize, number, positions: Vec<Position>, scales| {
            let mut signs: Vec<f64> = positions.iter().map(|at| sign(which, at)).collect();
            if !signs.contains(&-1.0) {
                signs.clear();
            }
            let format = Format::of(number, eight_bit, matrix.is_mfma || inst.bit(Field::Neg, which));
            let scale_format = [None, Some(E5M3), Some(eight_bit.fp8), None]
                [inst.get(Field::ScaleFormats) as usize >> (2 * which) & 3];
            Elements {
                format,
                is_in_runs: are_in_runs(&positions),
                positions,
                scales,
                scale_format,
                signs,
                absolute: which == 2 && is_float && inst.bit(Field::NegHi, 2),
            }
        };

        let first_of_b = matrix.factor_dwords(0, target);
        let first_of_c = first_of_b + matrix.factor_dwords(1, target);
        let after_c = first_of_c + matrix.addend_dwords(target);
        let in_rows = |length: u32| (0..blocks * m * length).map(move |x| (x / length / m, x / length % m, x % length));
        let in_tiles = |height: u32| {
            let (width, across) = (COLUMNS as u32, n.div_ceil(COLUMNS as u32));
            (0..blocks * across * height * width).map(move |x| {
                let tile = x / width / height;
                (tile / across, (tile % across * width + x % width) % n, x / width % height)
            })
        };
        let slot_of_a = |(block, row, k)| {
            let block = if broadcasts && cbsz != 0 { ((block >> cbsz << cbsz) + abid) % blocks } else { block };
            layout.factor(0, block, row, k)
        };
        let slot_of_b = |(block, column, k)| {
            let slot = layout.factor(1, block, column, k);
            Slot { lane: if broadcasts { lane_of_pattern(blgp, slot.lane) } else { slot.lane }, ..slot }
        };
        let factor = |which: usize, slot: Slot| {
            Position::new([0, first_of_b][which], slot.lane, slot.nth * matrix.factors[which].bits())
        };
        // Each 32 elements along `k` share a scale, or each 16 if the scales have two registers.
        let scale_dwords = inst.operand(Field::Data).map(|scales| u32::from(scales.dwords));
        let scale = |which: usize, (_, line, k): (u32, u32, u32)| {
            let (dwords, select) = (scale_dwords?, inst.get(Field::ScaleSelect) >> (2 * which) & 3);
            let (first, run) = (after_c + which as u32 * dwords, k * dwords / 32);
            Some(match [m, n][which] {
                _ if matrix.is_mfma => Position::new(first, run * m + line, 8 * select),
                32 => Position::new(first, line, 8 * run),
                _ => Position::new(first, 16 * select + line, 8 * run),
            })
        };
        let index = |(_, row, k)| {
            let set = if matrix.is_mfma { abid * u32::from(cbsz == 0) } else { inst.get(Field::OpSel) & 3 };
            matrix.is_sparse.then(|| {
                let Slot { lane, nth } = layout.index(row, k);
                Position::new(
                    after_c,
                    lane,
                    2 * (set * layout.stored_by_a_lane() + nth) % (32 * matrix.index_dwords(target)),
                )
            })
        };
        let is_unpacked = target.has(Feature::RepeatedFactors);
        let result = |first, offset: u32, number: Number, (block, column, row)| {
            let Slot { lane, nth } = layout.result(block, row, column);
            Position::new(first, lane, nth * if is_unpacked { 32 } else { number.bits() } + offset)
        };
        let half = if is_unpacked && matrix.result.bits() == 16 && inst.bit(Field::OpSel, 2) { 16 } else { 0 };

        let stored = k >> u32::from(matrix.is_sparse);
        let of_a = || (0..blocks * stored * m).map(move |x| (x / m / stored, x % m, x / m % stored));
        let d: Vec<Position> = in_tiles(m).map(|it| result(0, 0, matrix.result, it)).collect();
        let a = of_a().map(|it| factor(0, slot_of_a(it))).collect();
        let b = in_tiles(k).map(|it| factor(1, slot_of_b(it))).collect();
        Self {
            matrix,
            sum: Sum::of(matrix, target),
            a: elements(0, matrix.factors[0], a, of_a().filter_map(|it| scale(0, it)).collect()),
            indices: in_rows(stored).filter_map(index).collect(),
            b: elements(1, matrix.factors[1], b, in_tiles(k).filter_map(|it| scale(1, it)).collect()),
            c: elements(
                2,
                matrix.addend,
                in_tiles(m).map(|it| result(first_of_c, half, matrix.addend, it)).collect(),
                Vec::new(),
            ),
            is_d_in_runs: are_in_runs(&d),
            d,
            least: matrix.factors.map(|it| minifloat(it, eight_bit).map_or(-126, Minifloat::least_exponent)),
            flushes: flushes && matrix.factors[0] == Number::F32,
            saturates: inst.is_set(Field::Clamp),
        }
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,fma")]
    fn run_with_avx2(&self, operands: &[&Plane], results: &mut [Plane]) {
        self.run(operands, results);
    }

    #[inline(always)]
    fn run(&self, planes: &[&Plane], results: &mut [Plane]) {
        let (m, k) = (self.matrix.m as usize, self.matrix.k as usize);
        let mut room = ROOM.take();
        let [a, b, totals] = &mut room;
        let (a, b, totals) = (self.a.read(planes, a), self.b.read(planes, b), self.c.read(planes, totals));
        if self.flushes {
            let small = f64::from(f32::MIN_POSITIVE);
            a.iter_mut().chain(&mut *b).filter(|value| value.abs() < small).for_each(|value| *value *= 0.0);
        }
        let (b, rows): (&[Row], &mut [Row]) = (b.as_chunks().0, totals.as_chunks_mut().0);
        let across = (self.matrix.n as usize).div_ceil(COLUMNS);
        for (tile, (b, rows)) in b.chunks_exact(k).zip(rows.chunks_exact_mut(m)).enumerate() {
            if !self.matrix.is_sparse {
                self.sum.apply(&a[tile / across * m * k..][..m * k], b, rows, self.least);
                continue;
            }
            // The rows of `B` that no index picks take no part, even if they are not finite.
            for (i, (indices, row)) in self.indices.chunks(k / 2).zip(rows.chunks_mut(1)).enumerate() {
                let pick = |(nth, index): (usize, &Position)| b[nth / 2 * 4 + index.narrow(planes) as usize % 4];
                let (a, b) = (Vec::from_iter(a[i..].iter().step_by(m).copied()), indices.iter().enumerate().map(pick));
                self.sum.apply(&a, &Vec::from_iter(b), row, self.least);
            }
        }
        self.write(totals, results.as_flattened_mut());
        ROOM.set(room);
    }

    /// A NaN is always the default one, which the host's arithmetic does not promise.
    #[inline(always)]
    fn write(&self, totals: &[f64], words: &mut [u32]) {
        let single = |total: f64| if total.is_nan() { 0x7fc0_0000 } else { (total as f32).to_bits() };
        if self.is_d_in_runs && self.matrix.result == Number::F32 {
            for (row, [first, ..]) in totals.as_chunks::<COLUMNS>().0.iter().zip(self.d.as_chunks::<COLUMNS>().0) {
                by_rows();
                let mut run = [0; COLUMNS];
                for j in 0..COLUMNS {
                    run[j] = single(row[j]);
                }
                words[first.word.into()..][..COLUMNS].copy_from_slice(&run);
            }
            return;
        }
        words.fill(0);
        for (&total, at) in totals.iter().zip(&self.d) {
            let word = usize::from(at.word);
            match self.matrix.result {
                Number::F64 => {
                    let bits = if total.is_nan() { 0x7ff8 << 48 } else { total.to_bits() };
                    (words[word], words[word + 64]) = (bits as u32, (bits >> 32) as u32);
                }
                Number::F16 => words[word] |= (F16.encode(total) as u32) << at.shift,
                Number::Bf16 => words[word] |= (BF16.encode(total) as u32) << at.shift,
                Number::I32 if self.saturates => words[word] = total as i32 as u32,
                Number::I32 => words[word] = total as i64 as u32,
                _ => words[word] = single(total),
            }
        }
    }
}
