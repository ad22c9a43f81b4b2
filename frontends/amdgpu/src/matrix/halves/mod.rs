//! The products of halves that make singles, which most kernels spend their time in, with the host's own vector
//! instructions. Each gives the bits that [`Sum::apply`] does, and leaves to that whatever is unusual.

#[macro_use]
mod sums;
mod avx2;
mod avx512;

use std::arch::x86_64::{__m256i, __m512};
use std::cell::RefCell;

use bytemuck::Zeroable;
use wavecheck_amdgpu_isa::Number;
use wavecheck_ir::Plane;

use super::sum::{COLUMNS, Sum};
use super::{Elements, Product};

/// The most runs of [`COLUMNS`] elements in either factor.
const RUNS: usize = 32;

/// Room for a word in each column.
type Row = __m512;

/// One factor, in the forms that the sums want.
struct Factor {
    singles: [Row; RUNS],
    doubles: [[Row; 2]; RUNS],
    /// Of 16 bits each, for `B`.
    exponents: [__m256i; RUNS],
    /// For `A`, each in both halves of a word.
    paired_exponents: [Row; RUNS],
}

/// What a fused sum keeps of each row between its steps.
struct Steps {
    totals: [Row; RUNS],
    tops: [Row; RUNS],
    sums: [Row; RUNS],
}

thread_local! {
    static ROOM: RefCell<Box<([Factor; 2], Steps)>> = {
        let rows = Zeroable::zeroed();
        let factor =
            || Factor { singles: rows, doubles: Zeroable::zeroed(), exponents: Zeroable::zeroed(), paired_exponents: rows };
        RefCell::new(Box::new(([factor(), factor()], Steps { totals: rows, tops: rows, sums: rows })))
    };
}

/// Fills the results, or gives false if the operands have values that it leaves to the general way.
pub(super) type Way = unsafe fn(&Product, &[&Plane], &mut [u32]) -> bool;

/// The ways that this host may call, from the slowest to the fastest.
pub(super) fn ways() -> impl Iterator<Item = Way> {
    use std::arch::is_x86_feature_detected as has;
    let narrow = has!("avx2") && has!("fma") && has!("f16c");
    let ways: [(Way, bool); 2] = [(avx2::multiply, narrow), (avx512::multiply, narrow && has!("avx512f"))];
    ways.into_iter().filter_map(|(way, has)| has.then_some(way))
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
}

#[cfg(test)]
mod tests {
    use bytemuck::cast_slice;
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
                for (nth, way) in ways().enumerate() {
                    fast.fill([0; 64]);
                    // SAFETY: the host has the features.
                    #[allow(unsafe_code)]
                    if unsafe { way(&product, &planes, fast.as_flattened_mut()) } {
                        assert!(fast == slow, "{mnemonic} on {processor}, in round {round} of way {nth}");
                        taken += 1;
                    }
                }
            }
            assert!(taken >= 150 * ways().count(), "{mnemonic} on {processor} was taken {taken} times");
        }
    }
}
