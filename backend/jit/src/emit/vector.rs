//! Ops on four lanes at a time, as the host's vector instructions. `chains` says which ops have such a form.

use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::condcodes::IntCC::{self, Equal, UnsignedGreaterThan, UnsignedLessThan};
use cranelift_codegen::ir::types::{F32X4, F64X2, I8X16, I32X4};
use cranelift_codegen::ir::{self as clif, Endianness, InstBuilder, MemFlagsData};
use wavecheck_ir::{Op, Round};

use super::scalar::condition;

/// The lanes of one vector.
pub(super) const WIDTH: u32 = 4;

/// A value in four lanes. A mask is a word of all ones or none.
#[derive(Clone, Copy)]
pub(super) enum Quad {
    Words(clif::Value),
    /// The low and the high words of an `I64`.
    Halves([clif::Value; 2]),
    /// The same as floats, two lanes in each.
    Doubles([clif::Value; 2]),
}

/// Whether an op gives a float that may be a NaN. Which NaN that is takes more instructions, so see [`Vectors::is_exact`].
pub(super) fn may_give_nan(op: Op) -> bool {
    use Op::*;
    matches!(op, FAdd | FSub | FMul | FDiv | Fma | Sqrt | FMin | FMax | FRound(_)) || passes_nan(op)
}

/// Whether an op's result is the same for every NaN in its operands, or else is a NaN too.
pub(super) fn takes_any_nan(op: Op) -> bool {
    may_give_nan(op) || matches!(op, Op::FCmp(_) | Op::FloatToSInt(_))
}

fn passes_nan(op: Op) -> bool {
    matches!(op, Op::FAddPassing | Op::FSubPassing | Op::FMulPassing | Op::FmaPassing)
}

pub(super) struct Vectors<'c, 'f> {
    pub cursor: &'c mut FuncCursor<'f>,
    /// Whether a NaN must be the one that the op's meaning gives, and not the host's.
    pub is_exact: bool,
}

impl Vectors<'_, '_> {
    pub fn constant(&mut self, words: [u32; 4]) -> clif::Value {
        let constant = self.cursor.func.dfg.constants.insert(words.map(u32::to_le_bytes).as_flattened().into());
        self.cursor.ins().vconst(I32X4, constant)
    }

    fn cast(&mut self, ty: clif::Type, value: clif::Value) -> clif::Value {
        if self.cursor.func.dfg.value_type(value) == ty {
            return value;
        }
        self.cursor.ins().bitcast(ty, MemFlagsData::new().with_endianness(Endianness::Little), value)
    }

    /// Picks four of the eight words of two vectors.
    fn shuffle(&mut self, pair: [clif::Value; 2], words: [u8; 4], ty: clif::Type) -> clif::Value {
        let bytes = words.map(|word| [0, 1, 2, 3].map(|byte| 4 * word + byte));
        let order = self.cursor.func.dfg.immediates.push(bytes.as_flattened().into());
        let [a, b] = pair.map(|vector| self.cast(I8X16, vector));
        let shuffled = self.cursor.ins().shuffle(a, b, order);
        self.cast(ty, shuffled)
    }

    /// The low (0) or high (1) words.
    pub fn plane(&mut self, quad: Quad, half: usize) -> clif::Value {
        match quad {
            Quad::Words(words) => self.cast(I32X4, words),
            Quad::Halves(halves) => halves[half],
            Quad::Doubles(pair) => self.shuffle(pair, [0, 2, 4, 6].map(|word| word + half as u8), I32X4),
        }
    }

    fn floats(&mut self, quad: Quad, part: usize) -> clif::Value {
        match quad {
            Quad::Words(words) => self.cast(F32X4, words),
            Quad::Halves(halves) => self.shuffle(halves, [0, 4, 1, 5].map(|word| word + 2 * part as u8), F64X2),
            Quad::Doubles(pair) => pair[part],
        }
    }

    /// As [`Quad::Doubles`], if it is an `I64`, so that each float op does not convert it anew.
    pub fn as_floats(&mut self, quad: Quad) -> Quad {
        if let Quad::Halves(_) = quad { Quad::Doubles([0, 1].map(|part| self.floats(quad, part))) } else { quad }
    }

    /// Has ones in the lanes that hold a NaN, in any order.
    pub fn nans(&mut self, quad: Quad) -> clif::Value {
        let [a, b] = [0, 1].map(|part| self.floats(quad, part));
        let nans = self.cursor.ins().fcmp(FloatCC::Unordered, a, b);
        self.cast(I32X4, nans)
    }

    /// `count` is the second operand, if that is uniform.
    pub fn op(&mut self, op: Op, args: &[Quad], count: Option<clif::Value>) -> Quad {
        let is_wide = !matches!(args[op.controlling_operand()], Quad::Words(_));
        if may_give_nan(op) || matches!(op, Op::FCmp(_)) {
            let mut part = |part| {
                let floats: Vec<_> = args.iter().map(|&arg| self.floats(arg, part)).collect();
                self.float_op(op, &floats)
            };
            return match (is_wide, op) {
                (false, _) => Quad::Words(part(0)),
                (true, Op::FCmp(_)) => {
                    let pair = [part(0), part(1)];
                    Quad::Words(self.plane(Quad::Doubles(pair), 0))
                }
                (true, _) => Quad::Doubles([part(0), part(1)]),
            };
        }
        let mut planes = |half| Vec::from_iter(args.iter().map(|&arg| self.plane(arg, half)));
        let (lows, highs) = (planes(0), if is_wide { planes(1) } else { Vec::new() });
        match op {
            Op::SignExtend(wavecheck_ir::Ty::I64) => Quad::Halves([lows[0], self.cursor.ins().sshr_imm_u(lows[0], 31)]),
            Op::Add if is_wide => {
                let low = self.cursor.ins().iadd(lows[0], lows[1]);
                let carry = self.cursor.ins().icmp(UnsignedLessThan, low, lows[0]);
                Quad::Halves([low, self.word_op(Op::AddWithCarry, &[highs[0], highs[1], carry], None)])
            }
            _ if is_wide => Quad::Halves([lows, highs].map(|words| self.word_op(op, &words, count))),
            _ => Quad::Words(self.word_op(op, &lows, count)),
        }
    }

    fn word_op(&mut self, op: Op, args: &[clif::Value], count: Option<clif::Value>) -> clif::Value {
        let [a, b, c] = [0, 1, 2].map(|nth| *args.get(nth).unwrap_or(&args[0]));
        let (ins, count) = (self.cursor.ins(), count.unwrap_or(a));
        match op {
            Op::Add => ins.iadd(a, b),
            Op::Sub => ins.isub(a, b),
            Op::Mul => ins.imul(a, b),
            Op::And => ins.band(a, b),
            Op::Or => ins.bor(a, b),
            Op::Xor => ins.bxor(a, b),
            Op::AndNot => ins.band_not(a, b),
            Op::Not => ins.bnot(a),
            Op::Select => ins.bitselect(a, b, c),
            Op::Shl => ins.ishl(a, count),
            Op::LShr => ins.ushr(a, count),
            Op::AShr => ins.sshr(a, count),
            Op::UMin => ins.umin(a, b),
            Op::UMax => ins.umax(a, b),
            Op::SMin => ins.smin(a, b),
            Op::SMax => ins.smax(a, b),
            Op::Abs => ins.iabs(a),
            Op::Cmp(holds) => ins.icmp(condition(holds), a, b),
            Op::ZeroExtend(_) => ins.ushr_imm_u(a, 31),
            Op::SignExtend(_) => a,
            Op::SIntToFloat(..) => ins.fcvt_from_sint(F32X4, a),
            Op::UIntToFloat(..) => ins.fcvt_from_uint(F32X4, a),
            Op::FloatToSInt(_) => {
                let floats = self.cast(F32X4, a);
                self.cursor.ins().fcvt_to_sint_sat(I32X4, floats)
            }
            Op::MulAdd => {
                let product = ins.imul(a, b);
                self.cursor.ins().iadd(product, c)
            }
            Op::RotateLeft => {
                let back = ins.ineg(count);
                let (high, low) = (self.cursor.ins().ishl(a, count), self.cursor.ins().ushr(a, back));
                self.cursor.ins().bor(high, low)
            }
            // A carry that is set is -1.
            Op::AddWithCarry => {
                let sum = ins.iadd(a, b);
                self.cursor.ins().isub(sum, c)
            }
            Op::SubWithBorrow => {
                let difference = ins.isub(a, b);
                self.cursor.ins().iadd(difference, c)
            }
            Op::CarryOut => {
                let room = ins.bnot(b);
                self.passes(UnsignedGreaterThan, [a, room, c])
            }
            Op::BorrowOut => self.passes(UnsignedLessThan, [a, b, c]),
            Op::FlushSubnormal => {
                let [exponent, zero] = [0x7f80_0000, 0].map(|word| self.constant([word; 4]));
                let exponent = self.cursor.ins().band(a, exponent);
                let is_tiny = self.cursor.ins().icmp(Equal, exponent, zero);
                let dropped = self.cursor.ins().ushr_imm_u(is_tiny, 1);
                self.cursor.ins().band_not(a, dropped)
            }
            _ => unreachable!("{op:?} is in no chain"),
        }
    }

    /// Whether `a` is beyond `b`, or is at it with a carry.
    fn passes(&mut self, beyond: IntCC, [a, b, carry]: [clif::Value; 3]) -> clif::Value {
        let [is_beyond, is_at] = [beyond, Equal].map(|test| self.cursor.ins().icmp(test, a, b));
        let is_carried = self.cursor.ins().band(is_at, carry);
        self.cursor.ins().bor(is_beyond, is_carried)
    }

    fn float_op(&mut self, op: Op, args: &[clif::Value]) -> clif::Value {
        let [a, b, c] = [0, 1, 2].map(|nth| *args.get(nth).unwrap_or(&args[0]));
        let ins = self.cursor.ins();
        let result = match op {
            Op::FCmp(holds) => return self.compare(holds.0, a, b),
            Op::FAdd | Op::FAddPassing => ins.fadd(a, b),
            Op::FSub | Op::FSubPassing => ins.fsub(a, b),
            Op::FMul | Op::FMulPassing => ins.fmul(a, b),
            Op::Fma | Op::FmaPassing => ins.fma(a, b, c),
            Op::FDiv => ins.fdiv(a, b),
            Op::Sqrt => ins.sqrt(a),
            Op::FRound(Round::TowardZero) => ins.trunc(a),
            Op::FRound(Round::Up) => ins.ceil(a),
            Op::FRound(Round::Down) => ins.floor(a),
            Op::FRound(_) => ins.nearest(a),
            _ => {
                let is_least = op == Op::FMin;
                let zeros = if is_least { ins.bor(a, b) } else { ins.band(a, b) };
                let beats = if is_least { FloatCC::LessThan } else { FloatCC::GreaterThan };
                let chosen = self.choose(beats, [a, b], a, b);
                let chosen = self.choose(FloatCC::Equal, [a, b], zeros, chosen);
                self.choose(FloatCC::Unordered, [b, b], a, chosen)
            }
        };
        if !self.is_exact {
            return result;
        }
        let ty = self.cursor.func.dfg.value_type(result);
        let [quiet, sign] = [if ty == F32X4 { 0x7fc0_0000 } else { 0x7ff8_0000 }, 1 << 31].map(|top| {
            let bits = self.constant(if ty == F32X4 { [top; 4] } else { [0, top, 0, top] });
            self.cast(ty, bits)
        });
        let mut nan = quiet;
        if passes_nan(op) {
            let first =
                args.iter().rev().fold(sign, |later, &arg| self.choose(FloatCC::Unordered, [arg, arg], arg, later));
            nan = self.cursor.ins().bor(first, quiet);
        }
        self.choose(FloatCC::Unordered, [result, result], nan, result)
    }

    fn choose(
        &mut self,
        test: FloatCC,
        [a, b]: [clif::Value; 2],
        then: clif::Value,
        otherwise: clif::Value,
    ) -> clif::Value {
        let holds = self.cursor.ins().fcmp(test, a, b);
        let holds = self.cast(self.cursor.func.dfg.value_type(then), holds);
        self.cursor.ins().bitselect(holds, then, otherwise)
    }

    /// `outcomes` has the bits of a [`FloatCmp`](wavecheck_ir::FloatCmp). Only ordered tests are asked of the host.
    fn compare(&mut self, outcomes: u8, a: clif::Value, b: clif::Value) -> clif::Value {
        use FloatCC::*;
        let test = match outcomes {
            0 => return self.constant([0; 4]),
            5 => {
                let [less, greater] = [1, 4].map(|outcome| self.compare(outcome, a, b));
                return self.cursor.ins().bor(less, greater);
            }
            8.. => {
                let opposite = self.compare(!outcomes & 7, a, b);
                return self.cursor.ins().bnot(opposite);
            }
            _ => [LessThan, Equal, LessThanOrEqual, GreaterThan, Ordered, GreaterThanOrEqual, Ordered]
                [usize::from(outcomes) - 1],
        };
        self.cursor.ins().fcmp(test, a, b)
    }
}
