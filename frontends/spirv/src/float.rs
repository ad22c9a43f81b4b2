//! The float formats, and arithmetic on bfloat16, which the IR lacks.

use rustc_apfloat::{Float, ieee};
use spirv::FPRoundingMode;
use wavecheck_ir::{Builder, FloatCmp, Op, Round, Ty, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    F16,
    BF16,
    F32,
    F64,
}

/// What a kernel's execution modes ask of its 16-, 32- and 64-bit floats.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Modes([Mode; 3]);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Mode {
    pub flushes: bool,
    pub rounding: Option<Round>,
}

impl Modes {
    pub fn of(self, format: Option<Format>) -> Mode {
        match format {
            Some(Format::F16) => self.0[0],
            Some(Format::F32) => self.0[1],
            Some(Format::F64) => self.0[2],
            Some(Format::BF16) | None => Mode::default(),
        }
    }

    pub fn of_width(&mut self, bits: u32) -> Option<&mut Mode> {
        self.0.get_mut([16, 32, 64].iter().position(|&width| width == bits)?)
    }
}

impl Format {
    pub fn ty(self) -> Ty {
        match self {
            Format::F16 | Format::BF16 => Ty::I16,
            Format::F32 => Ty::I32,
            Format::F64 => Ty::I64,
        }
    }

    pub fn decode(self, bits: u64) -> f64 {
        match self {
            Format::F16 => f64::from_bits(evaluate(Op::FloatToFloat(Ty::I64, Round::NearestEven), Ty::I16, bits)),
            Format::BF16 => Format::F32.decode(bits << 16),
            Format::F32 => f32::from_bits(bits as u32).into(),
            Format::F64 => f64::from_bits(bits),
        }
    }

    /// Rounds to nearest even. A NaN becomes the same one on every host.
    pub fn encode(self, value: f64) -> u64 {
        let bits = if value.is_nan() { 0x7ff8 << 48 } else { value.to_bits() };
        match self {
            Format::F16 => evaluate(Op::FloatToFloat(Ty::I16, Round::NearestEven), Ty::I64, bits),
            Format::BF16 => evaluate(Op::FloatToBf16(Round::NearestEven), Ty::I64, bits),
            Format::F32 if value.is_nan() => 0x7fc0_0000,
            Format::F32 => (value as f32).to_bits().into(),
            Format::F64 => bits,
        }
    }

    pub fn constant(self, b: &mut Builder, value: f64) -> Value {
        b.constant(self.ty(), self.encode(value))
    }

    pub fn convert(self, b: &mut Builder, value: Value, to: Format, round: Round) -> Value {
        match (self, to) {
            _ if self == to => value,
            (Format::BF16, _) => {
                let wide = b.resize(value, Ty::I32);
                let single = b.op_imm(Op::Shl, wide, 16);
                Format::F32.convert(b, single, to, round)
            }
            (Format::F16, Format::BF16) => {
                let single = self.convert(b, value, Format::F32, round);
                b.op(Op::FloatToBf16(round), &[single])
            }
            (_, Format::BF16) => b.op(Op::FloatToBf16(round), &[value]),
            _ => b.op(Op::FloatToFloat(to.ty(), round), &[value]),
        }
    }

    /// A float op on values of this format.
    pub fn op(self, b: &mut Builder, op: Op, args: &[Value]) -> Value {
        if self != Format::BF16 {
            return b.op(op, args);
        }
        let mut wide = args.to_vec();
        let floats = if matches!(op, Op::FClass | Op::Ldexp) { 1 } else { args.len() };
        for arg in &mut wide[..floats] {
            *arg = self.convert(b, *arg, Format::F32, Round::NearestEven);
        }
        // Single precision has over twice the digits, so only a fused operation suffers from being rounded twice.
        let (single, round) = match op {
            Op::FClass | Op::FCmp(_) => return b.op(op, &wide),
            Op::Fma => (rounded_to_odd(b, Op::FmaRounded, &wide), Round::NearestEven),
            Op::FAddRounded(round) | Op::FMulRounded(round) | Op::FmaRounded(round) => (b.op(op, &wide), round),
            _ => (b.op(op, &wide), Round::NearestEven),
        };
        b.op(Op::FloatToBf16(round), &[single])
    }
}

/// The bits of a quotient, rounded as `round` says.
pub fn quotient(format: Format, [x, y]: [u64; 2], round: Round) -> u64 {
    fn divide<F: Float>(x: u64, y: u64, round: Round) -> Option<u64> {
        let quotient = F::from_bits(x.into()).div_r(F::from_bits(y.into()), round.into()).value;
        (!quotient.is_nan()).then(|| quotient.to_bits() as u64)
    }
    let bits = match format {
        Format::F16 => divide::<ieee::Half>(x, y, round),
        Format::BF16 => divide::<ieee::BFloat>(x, y, round),
        Format::F32 => divide::<ieee::Single>(x, y, round),
        Format::F64 => divide::<ieee::Double>(x, y, round),
    };
    bits.unwrap_or_else(|| format.encode(f64::NAN))
}

/// A single-precision result whose last bit is set if it is inexact, so that it can be rounded again without harm.
pub fn rounded_to_odd(b: &mut Builder, op: impl Fn(Round) -> Op, args: &[Value]) -> Value {
    let [chopped, up, down] = [Round::TowardZero, Round::Up, Round::Down].map(|round| b.op(op(round), args));
    let inexact = b.fcmp(FloatCmp::GREATER, up, down);
    let sticky = b.resize(inexact, Ty::I32);
    b.or(chopped, sticky)
}

pub fn rounding(mode: FPRoundingMode) -> Round {
    match mode {
        FPRoundingMode::RTE => Round::NearestEven,
        FPRoundingMode::RTZ => Round::TowardZero,
        FPRoundingMode::RTP => Round::Up,
        FPRoundingMode::RTN => Round::Down,
    }
}

fn evaluate(op: Op, ty: Ty, bits: u64) -> u64 {
    op.evaluate(ty, [bits, 0, 0]).expect("the IR converts between these formats")
}
