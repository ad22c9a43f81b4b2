//! The shapes of the matrix instructions, which their mnemonics spell out and the tables leave out.

use crate::{Feature, Field, Inst, Target};

/// `D = A * B + C`, for each of `blocks` sets of matrices. `A` is `m` by `k`, and `B` is `k` by `n`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Matrix {
    pub m: u32,
    pub n: u32,
    pub k: u32,
    pub blocks: u32,
    /// The elements of `A` and of `B`.
    pub factors: [Number; 2],
    /// The elements of `C`, and of `D`.
    pub addend: Number,
    pub result: Number,
    /// Only two of each four elements along a row of `A` are stored. The third source says which, and `C` is in the
    /// destination.
    pub is_sparse: bool,
    /// MFMA, and not WMMA.
    pub is_mfma: bool,
    /// Whether its modifiers choose the factors' formats.
    pub chooses_formats: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    F64,
    F32,
    /// A single-precision float of which only ten bits of fraction count.
    Xf32,
    F16,
    Bf16,
    Fp8,
    Bf8,
    Fp6,
    Bf6,
    Fp4,
    I32,
    /// In WMMA, signed only where the source's `neg` bit is set.
    I8,
    I4,
}

use Number::*;

impl Number {
    pub fn bits(self) -> u32 {
        match self {
            F64 => 64,
            F32 | Xf32 | I32 => 32,
            F16 | Bf16 => 16,
            Fp8 | Bf8 | I8 => 8,
            Fp6 | Bf6 => 6,
            Fp4 | I4 => 4,
        }
    }

    fn from_name(name: &str) -> Option<Self> {
        let names =
            [("f64", F64), ("f32", F32), ("xf32", Xf32), ("f16", F16), ("bf16", Bf16), ("fp8", Fp8), ("bf8", Bf8)];
        let others = [("f8f6f4", Fp8), ("f4", Fp4), ("i32", I32), ("i8", I8), ("iu8", I8), ("iu4", I4)];
        names.into_iter().chain(others).find(|it| it.0 == name).map(|it| it.1)
    }
}

impl Matrix {
    /// Reads `v_mfma_f32_4x4x4_16b_f16` or `v_swmmac_f32_16x16x32_fp8_bf8`, or the older `v_mfma_f32_4x4x4bf16_1k`.
    pub fn from_mnemonic(mnemonic: &str) -> Option<Self> {
        let mut words = mnemonic.strip_prefix("v_")?.split('_').peekable();
        let unit = words.next().filter(|unit| ["mfma", "smfmac", "wmma", "swmmac"].contains(unit))?;
        let (addend, result) = match words.next()? {
            "bf16f32" => (F32, Bf16),
            name => Number::from_name(name).map(|number| (number, number))?,
        };
        let mut sizes = words.next()?.splitn(3, 'x');
        let (m, n, last): (u32, u32, _) = (sizes.next()?.parse().ok()?, sizes.next()?.parse().ok()?, sizes.next()?);
        let (k, joined) = last.split_at(last.find(|c: char| !c.is_ascii_digit()).unwrap_or(last.len()));
        let k: u32 = k.parse().ok()?;
        let (blocks, factors) = if let Some(factor) = Number::from_name(joined) {
            // The older names leave the blocks to follow from how many elements a lane has.
            let each = match factor {
                F64 | F32 => 1,
                Bf16 if words.next().is_none() => 2,
                _ => 4,
            };
            (64 * each / (m * k), [factor; 2])
        } else {
            let blocks =
                words.next_if(|word| word.ends_with('b')).map_or(Some(1), |it| it[..it.len() - 1].parse().ok())?;
            let first = Number::from_name(words.next()?)?;
            (blocks, [first, words.next().map_or(Some(first), Number::from_name)?])
        };
        let (is_sparse, is_mfma) = (unit.starts_with('s'), unit.contains("mfma"));
        Some(Self {
            m,
            n,
            k,
            blocks,
            factors,
            addend,
            result,
            is_sparse,
            is_mfma,
            chooses_formats: mnemonic.ends_with("f8f6f4"),
        })
    }

    /// The shape of an instruction, with the formats that it has chosen.
    pub fn of(inst: &Inst) -> Option<Self> {
        let mut matrix = Self::from_mnemonic(inst.mnemonic())?;
        if matrix.chooses_formats {
            let format = |field| [Fp8, Bf8, Fp6, Bf6, Fp4].get(inst.get(field) as usize).copied();
            let [a, b] = matrix.format_fields().map(format);
            matrix.factors = [a?, b?];
        }
        Some(matrix)
    }

    /// The modifiers that choose the formats of `A` and `B`, if any do.
    pub fn format_fields(self) -> [Field; 2] {
        if self.is_mfma { [Field::Cbsz, Field::Blgp] } else { [Field::OpSel, Field::OpSelHi] }
    }

    /// Whether a prefix can give it a scale for each run of elements along `k`.
    pub fn may_be_scaled(self) -> bool {
        self.chooses_formats || self.factors == [Fp4; 2]
    }

    /// How many registers hold `A` (0) or `B` (1).
    pub fn factor_dwords(self, which: usize, target: Target) -> u32 {
        let lanes = if target.has(Feature::RepeatedFactors) { 16 } else { target.lanes() };
        let elements = if which == 0 { (self.m * self.k) >> u32::from(self.is_sparse) } else { self.k * self.n };
        (elements * self.blocks * self.factors[which].bits()).div_ceil(32 * lanes)
    }

    /// How many registers say where the elements of a sparse `A` are.
    pub fn index_dwords(self, target: Target) -> u32 {
        if target.has(Feature::DeepWmma) { self.k / 64 } else { 1 }
    }

    pub fn addend_dwords(self, target: Target) -> u32 {
        Self { result: self.addend, ..self }.result_dwords(target)
    }

    pub fn result_dwords(self, target: Target) -> u32 {
        let bits = if target.has(Feature::RepeatedFactors) { 32 } else { self.result.bits() };
        self.m * self.n * self.blocks * bits / (32 * target.lanes())
    }
}
