//! Uniform values and masks, which live in host registers.
//!
//! A uniform `I1` is a byte that holds 0 or 1. A mask is 64 bits, of which those above the wave's size are zero.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I16, I32, I64};
use cranelift_codegen::ir::{self as clif, InstBuilder};
use wavecheck_ir::{IntCmp, Op, Shape, Ty, Value};

use super::Emitter;

pub(super) fn host_type(ty: Ty) -> clif::Type {
    match ty {
        Ty::I1 | Ty::I8 => I8,
        Ty::I16 => I16,
        Ty::I32 => I32,
        Ty::I64 => I64,
    }
}

impl Emitter<'_> {
    /// A uniform value or a mask, as it is kept.
    pub(super) fn scalar(&mut self, value: Value) -> clif::Value {
        match self.function.values[value].constant {
            Some(bits) => self.cursor.ins().iconst(host_type(self.function.values[value].ty), bits as i64),
            None => self.scalars[value].expect("verified IR defines a value before it uses it"),
        }
    }

    /// The same, zero-extended to 64 bits.
    pub(super) fn word(&mut self, value: Value) -> clif::Value {
        if let Some(bits) = self.function.values[value].constant {
            return self.number(bits);
        }
        let scalar = self.scalar(value);
        self.resize(scalar, I64)
    }

    /// An `I1` of either shape, as a mask.
    pub(super) fn mask(&mut self, value: Value) -> clif::Value {
        let data = self.function.values[value];
        match (data.shape, data.constant) {
            (Shape::Lanes, _) => self.scalar(value),
            (_, Some(holds)) => self.number(holds * self.function.all_lanes()),
            (_, None) => {
                let (holds, all, none) = (self.scalar(value), self.all_lanes(), self.number(0));
                self.cursor.ins().select(holds, all, none)
            }
        }
    }

    pub(super) fn all_lanes(&mut self) -> clif::Value {
        self.number(self.function.all_lanes())
    }

    pub(super) fn number(&mut self, bits: u64) -> clif::Value {
        self.cursor.ins().iconst(I64, bits as i64)
    }

    pub(super) fn resize(&mut self, value: clif::Value, to: clif::Type) -> clif::Value {
        match to.bits().cmp(&self.cursor.func.dfg.value_type(value).bits()) {
            std::cmp::Ordering::Less => self.cursor.ins().ireduce(to, value),
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater => self.cursor.ins().uextend(to, value),
        }
    }

    /// Defines `value` as the low bits of any host integer.
    pub(super) fn define_from_bits(&mut self, value: Value, bits: clif::Value) {
        let data = self.function.values[value];
        let scalar = match (data.ty, data.shape) {
            (Ty::I1, Shape::Lanes) if self.function.wave_size == 64 => self.resize(bits, I64),
            (Ty::I1, Shape::Lanes) => {
                let (bits, all) = (self.resize(bits, I64), self.all_lanes());
                self.cursor.ins().band(bits, all)
            }
            (Ty::I1, Shape::Uniform) => {
                let byte = self.resize(bits, I8);
                self.cursor.ins().band_imm_u(byte, 1)
            }
            (ty, _) => self.resize(bits, host_type(ty)),
        };
        self.scalars[value] = Some(scalar);
    }

    /// Defines a uniform value or a mask from memory, in which its unused bits may hold anything.
    pub(super) fn define_from_memory(&mut self, value: Value, base: clif::Value, offset: usize) {
        let data = self.function.values[value];
        let bits = self.load(if data.shape == Shape::Lanes { I64 } else { host_type(data.ty) }, base, offset);
        self.define_from_bits(value, bits);
    }

    /// An op whose operands and result are all `I1`s, on all lanes at once.
    pub(super) fn mask_op(&mut self, op: Op, args: &[Value]) -> Option<clif::Value> {
        if args.iter().any(|&arg| self.ty(arg) != Ty::I1) || matches!(op, Op::ZeroExtend(_) | Op::SignExtend(_)) {
            return None;
        }
        let masks: Vec<_> = args.iter().map(|&arg| self.mask(arg)).collect();
        let all = self.all_lanes();
        Some(match (op, &masks[..]) {
            (Op::And, &[a, b]) => self.cursor.ins().band(a, b),
            (Op::Or, &[a, b]) => self.cursor.ins().bor(a, b),
            (Op::Xor | Op::Cmp(IntCmp::Ne), &[a, b]) => self.cursor.ins().bxor(a, b),
            (Op::AndNot, &[a, b]) => self.cursor.ins().band_not(a, b),
            (Op::Not, &[a]) => self.cursor.ins().bxor(a, all),
            (Op::Cmp(IntCmp::Eq), &[a, b]) => {
                let differs = self.cursor.ins().bxor(a, b);
                self.cursor.ins().bxor(differs, all)
            }
            (Op::Select, &[a, b, c]) => {
                let (then, otherwise) = (self.cursor.ins().band(b, a), self.cursor.ins().band_not(c, a));
                self.cursor.ins().bor(then, otherwise)
            }
            _ => return None,
        })
    }

    /// An op on uniform values, if the host has instructions for it.
    pub(super) fn uniform_op(&mut self, op: Op, args: &[Value]) -> Option<clif::Value> {
        let ty = self.ty(args[0]);
        let operands: Vec<_> = args.iter().map(|&arg| self.scalar(arg)).collect();
        let ins = self.cursor.ins();
        Some(match (op, &operands[..]) {
            (Op::Add, &[a, b]) => ins.iadd(a, b),
            (Op::Sub, &[a, b]) => ins.isub(a, b),
            (Op::Mul, &[a, b]) => ins.imul(a, b),
            (Op::UMulHi, &[a, b]) => ins.umulhi(a, b),
            (Op::SMulHi, &[a, b]) => ins.smulhi(a, b),
            (Op::And, &[a, b]) => ins.band(a, b),
            (Op::Or, &[a, b]) => ins.bor(a, b),
            (Op::Xor, &[a, b]) => ins.bxor(a, b),
            (Op::AndNot, &[a, b]) => ins.band_not(a, b),
            (Op::Not, &[a]) if ty == Ty::I1 => ins.bxor_imm_u(a, 1),
            (Op::Not, &[a]) => ins.bnot(a),
            (Op::Shl, &[a, b]) => ins.ishl(a, b),
            (Op::LShr, &[a, b]) => ins.ushr(a, b),
            (Op::AShr, &[a, b]) => ins.sshr(a, b),
            (Op::RotateLeft, &[a, b]) => ins.rotl(a, b),
            (Op::UMin, &[a, b]) => ins.umin(a, b),
            (Op::UMax, &[a, b]) => ins.umax(a, b),
            (Op::SMin, &[a, b]) => ins.smin(a, b),
            (Op::SMax, &[a, b]) => ins.smax(a, b),
            (Op::LeadingZeros, &[a]) => ins.clz(a),
            (Op::TrailingZeros, &[a]) => ins.ctz(a),
            (Op::CountOnes, &[a]) => ins.popcnt(a),
            (Op::Cmp(holds), &[a, b]) => ins.icmp(condition(holds), a, b),
            (Op::Select, &[a, b, c]) => ins.select(a, b, c),
            (Op::SignExtend(to), &[a]) if ty != Ty::I1 => ins.sextend(host_type(to), a),
            (Op::ZeroExtend(to) | Op::Truncate(to), &[a]) if to != Ty::I1 => self.resize(a, host_type(to)),
            (Op::High, &[a]) => {
                let shifted = ins.ushr_imm_u(a, 32);
                self.resize(shifted, I32)
            }
            (Op::Pack, &[low, high]) => {
                let (low, high) = (self.resize(low, I64), self.resize(high, I64));
                let shifted = self.cursor.ins().ishl_imm_u(high, 32);
                self.cursor.ins().bor(low, shifted)
            }
            (Op::MulAdd, &[a, b, c]) => {
                let product = ins.imul(a, b);
                self.cursor.ins().iadd(product, c)
            }
            (Op::UMulAddWide | Op::SMulAddWide, &[a, b, c]) => {
                let widen = |word| {
                    if op == Op::UMulAddWide { self.resize(word, I64) } else { self.cursor.ins().sextend(I64, word) }
                };
                let [a, b] = [a, b].map(widen);
                let product = self.cursor.ins().imul(a, b);
                self.cursor.ins().iadd(product, c)
            }
            (Op::AddWithCarry | Op::SubWithBorrow | Op::CarryOut | Op::BorrowOut, &[a, b, c]) if ty == Ty::I32 => {
                let [a, b, c] = [a, b, c].map(|operand| self.resize(operand, I64));
                let addend = self.cursor.ins().iadd(b, c);
                let ins = self.cursor.ins();
                let exact = if matches!(op, Op::AddWithCarry | Op::CarryOut) {
                    ins.iadd(a, addend)
                } else {
                    ins.isub(a, addend)
                };
                if matches!(op, Op::AddWithCarry | Op::SubWithBorrow) {
                    self.resize(exact, I32)
                } else {
                    self.cursor.ins().icmp_imm_u(IntCC::UnsignedGreaterThan, exact, i64::from(u32::MAX))
                }
            }
            _ => return None,
        })
    }
}

pub(super) fn condition(holds: IntCmp) -> IntCC {
    match holds {
        IntCmp::Eq => IntCC::Equal,
        IntCmp::Ne => IntCC::NotEqual,
        IntCmp::ULt => IntCC::UnsignedLessThan,
        IntCmp::ULe => IntCC::UnsignedLessThanOrEqual,
        IntCmp::UGt => IntCC::UnsignedGreaterThan,
        IntCmp::UGe => IntCC::UnsignedGreaterThanOrEqual,
        IntCmp::SLt => IntCC::SignedLessThan,
        IntCmp::SLe => IntCC::SignedLessThanOrEqual,
        IntCmp::SGt => IntCC::SignedGreaterThan,
        IntCmp::SGe => IntCC::SignedGreaterThanOrEqual,
    }
}
