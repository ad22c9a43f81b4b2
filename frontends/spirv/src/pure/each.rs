//! Applies a scalar meaning to each component of its operands.

use wavecheck_ir::{Builder, FloatCmp, IntCmp, Op, RemarkKind, Round, Routine, Ty, Value};

use super::{Call, Leaves};
use crate::error::{Result, malformed, unsupported};
use crate::float::{Format, quotient, rounding};
use crate::types::Scalar;

/// One component of a call.
pub struct Each<'a, 'r> {
    pub b: &'a mut Builder<'r>,
    /// Those that the call lacks repeat the first.
    pub args: [Value; 4],
    pub types: [Scalar; 4],
    pub result: Scalar,
    /// The decorations that the meaning has not yet taken account of.
    pub rounding: Option<Round>,
    pub saturated: bool,
    pub call: &'a Call<'a>,
}

/// `signature` has a letter for the result, a colon, and a letter for each operand: `b` Boolean, `i` integer, `f` float,
/// `a` anything. All that share one of these letters have one width, while `I` and `F` are free. A scalar operand serves
/// every component. A Boolean or a pointer may stand for an integer, as it does in LLVM.
pub fn apply(b: &mut Builder, call: &Call, signature: &str, meaning: fn(&mut Each) -> Value) -> Result<Leaves> {
    let (result_letter, letters) = (signature.as_bytes()[0], &signature.as_bytes()[2..]);
    if call.operands.len() != letters.len() {
        return Err(malformed!("it has {} operands, and takes {}", call.operands.len(), letters.len()));
    }
    let mut seen = Vec::new();
    let declared = call.result.scalar()?;
    let result = check(result_letter, declared, &mut seen).ok_or_else(|| malformed!("it has the wrong result type"))?;
    let mut types = [result; 4];
    for (index, (operand, &letter)) in call.operands.iter().zip(letters).enumerate() {
        let counted = [1, call.result.leaf_count].contains(&operand.ty.leaf_count);
        let checked = check(letter, operand.ty.scalar()?, &mut seen).filter(|_| counted);
        types[index] = checked.ok_or_else(|| malformed!("operand {} has the wrong type", index + 1))?;
    }

    let flush = |b: &mut Builder, value, ty: Scalar| match call.modes.of(ty.format()).flushes {
        true => b.op(Op::FlushSubnormal, &[value]),
        false => value,
    };
    let component = |component| {
        let args = std::array::from_fn(|index| {
            let index = if index < letters.len() { index } else { 0 };
            let leaves = &call.operands[index].leaves;
            let arg = b.resize(*leaves.get(component).unwrap_or(&leaves[0]), types[index].ty());
            flush(b, arg, types[index])
        });
        let decorated = call.decorations.rounding.map(rounding);
        let rounding = decorated.or(call.modes.of(result.format()).rounding);
        let mut each = Each { b, args, types, result, rounding, saturated: call.decorations.saturated, call };
        let value = meaning(&mut each);
        let ignores_rounding = each.rounding.is_some_and(|round| round != Round::NearestEven);
        if each.saturated || ignores_rounding && decorated.is_some() {
            return Err(unsupported!("{} with a rounding mode or saturation", call.name));
        } else if ignores_rounding {
            each.may_vary();
        }
        let value = flush(b, value, result);
        let value = b.resize(value, declared.ty());
        Ok(wrap(b, value, declared.bits()))
    };
    (0..call.result.leaves()?.len()).map(component).collect()
}

/// The type that a meaning sees, if `scalar` suits `letter` and the others that have been `seen` with it.
fn check(letter: u8, scalar: Scalar, seen: &mut Vec<(u8, Scalar)>) -> Option<Scalar> {
    let scalar = match (letter, scalar) {
        (b'b', Scalar::Bool) | (b'f' | b'F', Scalar::Float(_)) => scalar,
        (b'a', _) => Scalar::Int(scalar.bits()),
        (b'i' | b'I', Scalar::Bool | Scalar::Int(_) | Scalar::Pointer(..)) => Scalar::Int(scalar.bits()),
        _ => return None,
    };
    seen.push((letter, scalar));
    (letter.is_ascii_uppercase() || seen.iter().all(|&(other, ty)| other != letter || ty == scalar)).then_some(scalar)
}

/// Clears the bits above `bits`.
pub fn wrap(b: &mut Builder, value: Value, bits: u32) -> Value {
    if bits >= b.ty(value).bits() { value } else { b.op_imm(Op::And, value, (1 << bits) - 1) }
}

/// Fills the bits above `bits` with the sign.
pub fn sign_extend(b: &mut Builder, value: Value, bits: u32) -> Value {
    let spare = b.ty(value).bits().saturating_sub(bits).into();
    if spare == 0 {
        return value;
    }
    let high = b.op_imm(Op::Shl, value, spare);
    b.op_imm(Op::AShr, high, spare)
}

/// `value` where it is `defined`, and garbage elsewhere.
pub fn or_garbage(b: &mut Builder, defined: Value, value: Value) -> Value {
    if b.as_constant(defined) == Some(1) {
        return value;
    }
    let garbage = b.garbage(b.ty(value), b.shape(value).max(b.shape(defined)));
    b.select(defined, value, garbage)
}

/// The most that an unsigned value can be, as far as the ops that made it show.
fn upper_bound(b: &Builder, value: Value) -> u64 {
    let bound = match b.made_by(value).map(|(op, [x, y, _])| (op, x, b.as_constant(y))) {
        Some((Op::And | Op::UMin, _, Some(most))) => most,
        Some((Op::URem, _, Some(divisor @ 1..))) => divisor - 1,
        Some((Op::LShr, x, Some(count))) => b.ty(x).ones() >> (count % u64::from(b.ty(x).bits())),
        Some((Op::ZeroExtend(_), x, _)) => upper_bound(b, x),
        _ => u64::MAX,
    };
    bound.min(b.ty(value).ones())
}

/// A routine, worked out at once if its operands are constants.
pub fn routine(b: &mut Builder, routine: Routine, args: &[Value]) -> Value {
    let mut known = [0; 4];
    for (slot, &arg) in known.iter_mut().zip(args) {
        let Some(bits) = b.as_constant(arg) else { return b.routine(routine, args) };
        *slot = bits;
    }
    b.constant(routine.result, (routine.function)(known))
}

impl Each<'_, '_> {
    fn count(&self) -> usize {
        self.call.operands.len()
    }

    /// The width of the first operand.
    pub fn bits(&self) -> u32 {
        self.types[0].bits()
    }

    /// The format of the first operand.
    pub fn format(&self) -> Format {
        self.types[0].format().unwrap_or(Format::F32)
    }

    /// An integer op on all the operands.
    pub fn op(&mut self, op: Op) -> Value {
        self.b.op(op, &self.args[..self.call.operands.len()])
    }

    /// Reads the operands as signed.
    pub fn signed(&mut self) -> &mut Self {
        for index in 0..self.count() {
            self.args[index] = sign_extend(self.b, self.args[index], self.types[index].bits());
        }
        self
    }

    pub fn compare(&mut self, holds: IntCmp) -> Value {
        self.op(Op::Cmp(holds))
    }

    /// A float op on all the operands.
    pub fn float(&mut self, op: Op) -> Value {
        let rounded = match (op, self.rounding.filter(|&round| round != Round::NearestEven)) {
            (Op::FAdd | Op::FSub, Some(round)) => Op::FAddRounded(round),
            (Op::FMul, Some(round)) => Op::FMulRounded(round),
            (Op::Fma, Some(round)) => Op::FmaRounded(round),
            (Op::FDiv, Some(round)) => {
                let format = self.format();
                self.rounding = None;
                return self.on_bits(format.ty(), move |[x, y, ..]| quotient(format, [x, y], round));
            }
            _ => return self.format().op(self.b, op, &self.args[..self.call.operands.len()]),
        };
        if op == Op::FSub {
            self.args[1] = self.b.fneg(self.args[1]);
        }
        self.rounding = None;
        self.float(rounded)
    }

    pub fn float_compare(&mut self, holds: FloatCmp) -> Value {
        self.float(Op::FCmp(holds))
    }

    /// Whether the operand is in one of the `classes` that [`Op::FClass`] numbers.
    pub fn class(&mut self, classes: u32) -> Value {
        let classes = self.b.i32(classes);
        self.format().op(self.b, Op::FClass, &[self.args[0], classes])
    }

    /// Notes that implementations may give other results.
    pub fn may_vary(&mut self) -> &mut Self {
        self.b.remark(RemarkKind::MayVary, self.call.name);
        self
    }

    /// Whether operand `index` is below `limit`, as unsigned.
    pub fn below(&mut self, index: usize, limit: u64) -> Value {
        match limit > upper_bound(self.b, self.args[index]) {
            true => self.b.bool(true),
            false => self.b.op_imm(Op::Cmp(IntCmp::ULt), self.args[index], limit),
        }
    }

    /// A function of the operands' bits.
    pub fn on_bits(&mut self, result: Ty, function: impl Fn([u64; 4]) -> u64 + Send + Sync + 'static) -> Value {
        routine(self.b, Routine::new(self.call.name, result, function), &self.args[..self.call.operands.len()])
    }

    /// A function of unsigned integers and their width, in arithmetic that is wide enough not to wrap.
    pub fn on_unsigned(&mut self, function: fn([u128; 4], u32) -> u128) -> Value {
        let bits = self.bits();
        self.on_bits(self.result.ty(), move |args| function(args.map(u128::from), bits) as u64)
    }

    /// As [`Each::on_unsigned`], for signed integers.
    pub fn on_signed(&mut self, function: fn([i128; 4], u32) -> i128) -> Value {
        let (types, bits) = (self.types, self.bits());
        let extend = move |args: [u64; 4]| std::array::from_fn(|index| types[index].signed(args[index]).into());
        self.on_bits(self.result.ty(), move |args| function(extend(args), bits) as u64)
    }

    /// A function of floats and signed integers in double precision, rounded to the result's type.
    pub fn on_reals(&mut self, function: impl Fn([f64; 4]) -> f64 + Send + Sync + 'static) -> Value {
        let (types, result) = (self.types, self.result);
        let real = move |ty: Scalar, bits| ty.format().map_or(ty.signed(bits) as f64, |format| format.decode(bits));
        self.on_bits(result.ty(), move |args| {
            let answer = function(std::array::from_fn(|index| real(types[index], args[index])));
            result.format().map_or(answer as i64 as u64, |format| format.encode(answer))
        })
    }
}
