//! The generic opcodes, each as the LLVM IR that means the same.

use wavecheck_llvm_ir::{
    self as llvm, BinaryOp, Brackets, CastOp, Flags, FloatPredicate, IntPredicate, Op, Type, Value,
};

use super::{Lifter, bits, float_type, intrinsic, splat};
use crate::Instruction;

/// Opcodes, after `G_`, that are intrinsics on integers of one type.
const ON_INTEGERS: &str = "SMIN smin, SMAX smax, UMIN umin, UMAX umax, BSWAP bswap, BITREVERSE bitreverse, \
    UADDSAT uadd.sat, SADDSAT sadd.sat, USUBSAT usub.sat, SSUBSAT ssub.sat";

/// And on floats.
const ON_FLOATS: &str = "FMA fma, FABS fabs, FSQRT sqrt, FCEIL ceil, FFLOOR floor, FRINT rint, FNEARBYINT nearbyint, \
    INTRINSIC_TRUNC trunc, INTRINSIC_ROUND round, INTRINSIC_ROUNDEVEN roundeven, FCANONICALIZE canonicalize, \
    FCOPYSIGN copysign, FMINNUM minnum, FMAXNUM maxnum, FMINNUM_IEEE minnum, FMAXNUM_IEEE maxnum, FMINIMUM minimum, \
    FMAXIMUM maximum, FMINIMUMNUM minimumnum, FMAXIMUMNUM maximumnum, FPOW pow, AMDGPU_FMED3 amdgcn.fmed3";

const WITH_OVERFLOW: &str = "UADDO uadd, SADDO sadd, USUBO usub, SSUBO ssub, UMULO umul, SMULO smul";

/// AMDGPU's intrinsics on words that see only their own lane.
const ON_WORDS: [&str; 11] =
    ["sbfe", "ubfe", "perm", "alignbyte", "lerp", "sffbh", "mul.i24", "mul.u24", "mulhi.i24", "mulhi.u24", "sad.u8"];

/// And SPIR-V's, with those that say which work-item this is, by how their names start.
const OF_SPIRV: [&str; 4] = ["spv.thread.id", "spv.group.id", "spv.firstbit", "spv.dot4add"];

fn look_up(table: &'static str, opcode: &str) -> Option<&'static str> {
    table.split(", ").filter_map(|row| row.split_once(' ')).find(|(name, _)| *name == opcode).map(|(_, it)| it)
}

impl Lifter<'_> {
    pub(super) fn intrinsic(&mut self, instruction: &Instruction, types: &[Type]) -> Option<Vec<llvm::Operand>> {
        let (name, values) = (intrinsic(instruction)?, self.operands(instruction)?);
        let is_id = name.starts_with("amdgcn.workitem.id.") || name.starts_with("amdgcn.workgroup.id.");
        let is_on_words = name.strip_prefix("amdgcn.").is_some_and(|name| ON_WORDS.contains(&name));
        let result = match (name, types, &values[..]) {
            ("spv.store", [], [_, _]) => return self.store(instruction).map(|()| Vec::new()),
            ("spv.gep", _, [_, _]) => {
                self.element_of_parameter(instruction.operands.get(2)?, instruction.operands.get(3)?)?
            }
            ("spv.bitcast", [ty], [value]) => self.reinterpret(value, ty)?,
            ("spv.extractelt", _, [vector, index]) => self.extract(vector, index),
            ("spv.insertelt", _, [vector, element, index]) => self.insert(vector, element, index),
            (_, [ty], _) if OF_SPIRV.iter().any(|start| name.starts_with(start)) => {
                self.body.call(&format!("llvm.{name}.{}", values.first()?.ty.suffix()), ty, &values)
            }
            ("amdgcn.kernarg.segment.ptr", _, []) => self.arguments()?,
            (_, [ty], _) if is_id || is_on_words => self.body.call(&format!("llvm.{name}"), ty, &values),
            _ => return None,
        };
        Some(vec![result])
    }

    pub(super) fn operation(&mut self, instruction: &Instruction, types: &[Type]) -> Option<Vec<llvm::Operand>> {
        let opcode = if instruction.opcode == "COPY" { "BITCAST" } else { instruction.opcode.strip_prefix("G_")? };
        let values = self.operands(instruction)?;
        match (opcode, types, &values[..]) {
            ("UNMERGE_VALUES", [ty, ..], [whole]) => {
                let (size, whole) = (bits(ty)?, self.reinterpret(whole, &Type::Int(bits(&whole.ty)?))?);
                (0..types.len() as u32).map(|nth| self.field(&whole, nth * size, ty)).collect()
            }
            (_, [ty, flag], [_, _]) if let Some(name) = look_up(WITH_OVERFLOW, opcode) => {
                let name = format!("llvm.{name}.with.overflow.{}", ty.suffix());
                let both = self.body.call(&name, &Type::structure([ty.clone(), ty.with_scalar(Type::Int(1))]), &values);
                let [value, overflows] =
                    [0, 1].map(|nth| self.body.emit(Op::ExtractValue { aggregate: both.clone(), path: vec![nth] }));
                Some(vec![value, self.body.cast(CastOp::ZExt, &overflows, flag)])
            }
            ("UADDE" | "USUBE", [ty, flag], [a, b, carry]) => {
                let (op, wide) =
                    (if opcode == "UADDE" { BinaryOp::Add } else { BinaryOp::Sub }, Type::Int(ty.int_bits()? + 1));
                let carry = self.condition(carry);
                let [a, b, carry] = [a, b, &carry].map(|value| self.body.cast(CastOp::ZExt, value, &wide));
                let sum = self.body.binary(op, &a, &b);
                let sum = self.body.binary(op, &sum, &carry);
                let out = self.field(&sum, ty.int_bits()?, &Type::Int(1))?;
                Some(vec![self.field(&sum, 0, ty)?, self.body.cast(CastOp::ZExt, &out, flag)])
            }
            ("AMDGPU_MAD_U64_U32" | "AMDGPU_MAD_I64_I32", [ty, flag], [a, b, addend]) => {
                let (extend, wide) = (if opcode.ends_with("U32") { CastOp::ZExt } else { CastOp::SExt }, Type::Int(65));
                let [a, b, addend] = [a, b, addend].map(|value| self.body.cast(extend, value, &wide));
                let product = self.body.binary(BinaryOp::Mul, &a, &b);
                let sum = self.body.binary(BinaryOp::Add, &product, &addend);
                let out = self.field(&sum, 64, &Type::Int(1))?;
                Some(vec![self.field(&sum, 0, ty)?, self.body.cast(CastOp::ZExt, &out, flag)])
            }
            (_, [ty], _) => {
                let made =
                    self.on_bits(instruction, opcode, ty, &values).or_else(|| self.on_integers(opcode, ty, &values));
                Some(vec![made.or_else(|| self.on_floats(instruction, opcode, ty, &values))?])
            }
            _ => None,
        }
    }

    /// Constants, and what only moves bits about or chooses among them.
    fn on_bits(
        &mut self,
        instruction: &Instruction,
        opcode: &str,
        ty: &Type,
        values: &[llvm::Operand],
    ) -> Option<llvm::Operand> {
        let (first, last) = (instruction.operands.first(), instruction.operands.last());
        Some(match (opcode, values) {
            ("CONSTANT" | "FCONSTANT", []) => {
                let constant = first?.text()?.parse().ok()?;
                self.plain(&constant)?
            }
            ("IMPLICIT_DEF", []) => self.garbage(ty)?,
            ("FREEZE", [value]) => self.body.emit(Op::Freeze(value.clone())),
            ("BITCAST" | "INTTOPTR" | "PTRTOINT", [value]) => self.reinterpret(value, ty)?,
            // A hint is a promise, and the code may be wrong by breaking it. So it must hold.
            ("ASSERT_ZEXT", [value]) => {
                let narrow = ty.with_scalar(Type::Int(last?.number()?.try_into().ok()?));
                let cut =
                    self.body.emit(Op::Cast { op: CastOp::Trunc, flags: Flags::NUW, value: value.clone(), to: narrow });
                self.body.cast(CastOp::ZExt, &cut, ty)
            }
            ("ANYEXT", [value]) => self.extend_anyhow(value, ty)?,
            ("TRUNC" | "ZEXT" | "SEXT", [value]) => self.body.cast(CastOp::named(&opcode.to_lowercase())?, value, ty),
            ("SEXT_INREG", [value]) => {
                let width = last?.number()?.try_into().ok().filter(|width| (1..=1024).contains(width))?;
                let narrow = self.body.cast(CastOp::Trunc, value, &ty.with_scalar(Type::Int(width)));
                self.body.cast(CastOp::SExt, &narrow, ty)
            }
            ("EXTRACT", [whole]) => {
                let whole = self.reinterpret(whole, &Type::Int(bits(&whole.ty)?))?;
                self.field(&whole, last?.number()?.try_into().ok()?, ty)?
            }
            ("MERGE_VALUES" | "BUILD_VECTOR" | "BUILD_VECTOR_TRUNC" | "CONCAT_VECTORS", [_, ..]) => {
                let size = bits(ty)? / values.len() as u32;
                let mut whole = llvm::Operand::new(Type::vector(values.len() as u32, Type::Int(size)), Value::Zero);
                for (nth, value) in values.iter().enumerate() {
                    let value = self.reinterpret(value, &Type::Int(bits(&value.ty)?))?;
                    let part = self.field(&value, 0, &Type::Int(size))?;
                    whole = self.insert(&whole, &part, &llvm::Operand::int(32, nth));
                }
                self.reinterpret(&whole, ty)?
            }
            ("EXTRACT_VECTOR_ELT", [vector, index]) => self.extract(vector, index),
            ("INSERT_VECTOR_ELT", [vector, element, index]) => self.insert(vector, element, index),
            ("SHUFFLE_VECTOR", [a, b]) => {
                let lane = |text: &str| Some(llvm::Operand::int(32, text.trim().parse::<u8>().ok()?));
                let lanes = last?.within("shufflemask")?.split(',').map(lane).collect::<Option<_>>()?;
                let mask = llvm::Operand::new(ty.with_scalar(Type::Int(32)), Value::Aggregate(Brackets::Vector, lanes));
                self.body.emit(Op::ShuffleVector { a: a.clone(), b: b.clone(), mask })
            }
            ("SELECT", [condition, a, b]) => {
                let condition = self.condition(condition);
                // Its flags speak of floats.
                if instruction.flags.is_empty() {
                    return Some(self.body.select(&condition, a, b));
                }
                let (a, b) = (self.float(a)?, self.float(b)?);
                let chosen = self.body.select(&condition, &a, &b);
                self.plain(&chosen)?
            }
            ("ICMP", [a, b]) => {
                let holds = self.body.icmp(IntPredicate::named(first?.within("intpred")?)?, a, b);
                self.body.cast(CastOp::ZExt, &holds, ty)
            }
            _ => return None,
        })
    }

    fn on_integers(&mut self, opcode: &str, ty: &Type, values: &[llvm::Operand]) -> Option<llvm::Operand> {
        let width = ty.scalar().int_bits()?;
        Some(match (opcode, values) {
            ("PTR_ADD", [a, b]) => self.body.binary(BinaryOp::Add, a, b),
            ("ADD" | "SUB" | "MUL" | "AND" | "OR" | "XOR" | "UDIV" | "SDIV" | "UREM" | "SREM", [a, b]) => {
                self.body.binary(BinaryOp::named(&opcode.to_lowercase())?, a, b)
            }
            ("SHL" | "LSHR" | "ASHR", [a, count]) => {
                let count = self.count(count, ty)?;
                self.body.binary(BinaryOp::named(&opcode.to_lowercase())?, a, &count)
            }
            ("USHLSAT" | "SSHLSAT", [a, count]) => {
                let count = self.count(count, ty)?;
                self.body.intrinsic(if opcode == "USHLSAT" { "ushl.sat" } else { "sshl.sat" }, &[a.clone(), count])
            }
            ("FSHL" | "FSHR", [_, _, count]) if count.ty == *ty => self.body.intrinsic(&opcode.to_lowercase(), values),
            ("ROTL" | "ROTR", [a, count]) if count.ty == *ty => self
                .body
                .intrinsic(if opcode == "ROTL" { "fshl" } else { "fshr" }, &[a.clone(), a.clone(), count.clone()]),
            ("UMULH" | "SMULH", [a, b]) => {
                let (extend, wide) =
                    (if opcode == "UMULH" { CastOp::ZExt } else { CastOp::SExt }, ty.with_scalar(Type::Int(2 * width)));
                let [a, b] = [a, b].map(|value| self.body.cast(extend, value, &wide));
                let product = self.body.binary(BinaryOp::Mul, &a, &b);
                let high = self.body.binary(BinaryOp::LShr, &product, &splat(&wide, width));
                self.body.cast(CastOp::Trunc, &high, ty)
            }
            // A field that reaches past the end has no meaning, so it is poison here.
            ("UBFX" | "SBFX", [value, start, size]) => {
                let (start, size) = (self.count(start, ty)?, self.count(size, ty)?);
                let spare = self.body.binary(BinaryOp::Sub, &splat(ty, width), &size);
                let above = self.body.binary(BinaryOp::Sub, &spare, &start);
                let top = self.body.binary(BinaryOp::Shl, value, &above);
                self.body.binary(if opcode == "UBFX" { BinaryOp::LShr } else { BinaryOp::AShr }, &top, &spare)
            }
            ("ABS", [a]) => self.body.intrinsic("abs", &[a.clone(), llvm::Operand::int(1, 0)]),
            ("CTPOP", [_]) => {
                let count = self.body.intrinsic("ctpop", values);
                self.count(&count, ty)?
            }
            ("CTLZ" | "CTTZ" | "CTLZ_ZERO_UNDEF" | "CTTZ_ZERO_UNDEF", [a]) => {
                let is_partial = llvm::Operand::int(1, u8::from(opcode.ends_with("UNDEF")));
                let count = self.body.intrinsic(&opcode[..4].to_lowercase(), &[a.clone(), is_partial]);
                self.count(&count, ty)?
            }
            _ => {
                let name = look_up(ON_INTEGERS, opcode).filter(|_| !values.is_empty())?;
                self.body.intrinsic(name, values)
            }
        })
    }

    fn on_floats(
        &mut self,
        instruction: &Instruction,
        opcode: &str,
        ty: &Type,
        values: &[llvm::Operand],
    ) -> Option<llvm::Operand> {
        let lower = opcode.to_lowercase();
        if let ("SITOFP" | "UITOFP", [value]) = (opcode, values) {
            let converted = self.body.cast(CastOp::named(&lower)?, value, &float_type(ty)?);
            return self.plain(&converted);
        }
        let floats: Vec<llvm::Operand> = values.iter().map(|value| self.float(value)).collect::<Option<_>>()?;
        let result = match (opcode, &floats[..]) {
            ("FADD" | "FSUB" | "FMUL" | "FDIV" | "FREM", [a, b]) => self.body.binary(BinaryOp::named(&lower)?, a, b),
            ("FNEG", [a]) => self.body.emit(Op::FNeg { flags: Flags::NONE, value: a.clone() }),
            ("FPEXT" | "FPTRUNC", [a]) => self.body.cast(CastOp::named(&lower)?, a, &float_type(ty)?),
            ("FPTOSI" | "FPTOUI", [a]) => self.body.cast(CastOp::named(&lower)?, a, ty),
            ("FCMP", [a, b]) => {
                let predicate = FloatPredicate::named(instruction.operands.first()?.within("floatpred")?)?;
                let holds = self.body.fcmp(predicate, a, b);
                self.body.cast(CastOp::ZExt, &holds, ty)
            }
            (_, [first, ..]) if floats.iter().all(|it| it.ty == first.ty) => {
                self.body.intrinsic(look_up(ON_FLOATS, opcode)?, &floats)
            }
            _ => return None,
        };
        self.plain(&result)
    }

    /// A Boolean may have been widened, and is then zero or one.
    fn condition(&mut self, value: &llvm::Operand) -> llvm::Operand {
        let (to, value) = (value.ty.with_scalar(Type::Int(1)), value.clone());
        if value.ty == to {
            value
        } else {
            self.body.emit(Op::Cast { op: CastOp::Trunc, flags: Flags::NUW, value, to })
        }
    }

    /// A count in another type. It is poison if it does not fit.
    fn count(&mut self, value: &llvm::Operand, ty: &Type) -> Option<llvm::Operand> {
        let is_cut = value.ty.scalar().int_bits()? > ty.scalar().int_bits()?;
        (value.ty.length() == ty.length()).then(|| match is_cut {
            true => {
                self.body.emit(Op::Cast { op: CastOp::Trunc, flags: Flags::NUW, value: value.clone(), to: ty.clone() })
            }
            false => self.body.cast(CastOp::ZExt, value, ty),
        })
    }

    /// Some bits of an integer.
    fn field(&mut self, whole: &llvm::Operand, start: u32, ty: &Type) -> Option<llvm::Operand> {
        let size =
            bits(ty).filter(|size| size.checked_add(start).is_some_and(|end| Some(end) <= whole.ty.int_bits()))?;
        let low = self.body.binary(BinaryOp::LShr, whole, &whole.constant(start));
        let cut = self.body.cast(CastOp::Trunc, &low, &Type::Int(size));
        self.reinterpret(&cut, ty)
    }

    fn extract(&mut self, vector: &llvm::Operand, index: &llvm::Operand) -> llvm::Operand {
        self.body.emit(Op::ExtractElement { vector: vector.clone(), index: index.clone() })
    }

    fn insert(&mut self, vector: &llvm::Operand, element: &llvm::Operand, index: &llvm::Operand) -> llvm::Operand {
        self.body.emit(Op::InsertElement { vector: vector.clone(), element: element.clone(), index: index.clone() })
    }
}
