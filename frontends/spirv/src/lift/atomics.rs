//! Atomics. Each runs as if it were sequentially consistent at the widest scope, which is all that any semantics asks.

use smallvec::smallvec;
use spirv::Op as Spv;
use wavecheck_ir::{IntCmp, Op, Routine, Ty, Update};

use super::Lifter;
use super::memory::Address;
use crate::error::{Result, malformed, unsupported};
use crate::float::Format;
use crate::parse::{Id, Inst};
use crate::pure::Leaves;
use crate::types::{Leaf, Scalar};

const FLAG: Leaf = Leaf { scalar: Scalar::Int(32), offset: 0 };

impl Lifter<'_, '_> {
    pub(super) fn atomic_instruction(&mut self, inst: &Inst) -> Result<Leaves> {
        let (pointer, values) = (inst.word(0)?, inst.rest(3));
        let op = match inst.op {
            Spv::AtomicLoad => {
                let address = self.atomic_address(pointer)?;
                return self.load(address, self.module.ty(inst.ty)?);
            }
            Spv::AtomicStore => {
                let (address, value) = (self.atomic_address(pointer)?, self.operand(inst.word(3)?)?);
                return self.store(address, &value).map(|()| smallvec![]);
            }
            Spv::AtomicFlagClear => {
                let (address, zero) = (self.atomic_address(pointer)?, self.b.i32(0));
                self.store_leaves(address, &[FLAG], &[zero]);
                return Ok(smallvec![]);
            }
            Spv::AtomicFlagTestAndSet => {
                let (address, one) = (self.atomic_address(pointer)?, self.b.i32(1));
                let old =
                    self.b.atomic(address.access(0, 4), Update::Op(Op::Replace), address.value, &[one], self.mask);
                return Ok(smallvec![self.b.op_imm(Op::Cmp(IntCmp::Ne), old, 0)]);
            }
            Spv::AtomicCompareExchange | Spv::AtomicCompareExchangeWeak => {
                return self.atomic_update(inst, Op::ReplaceIfEqual, pointer, inst.rest(4));
            }
            Spv::AtomicExchange => Op::Replace,
            Spv::AtomicIAdd | Spv::AtomicIIncrement => Op::Add,
            Spv::AtomicISub | Spv::AtomicIDecrement => Op::Sub,
            Spv::AtomicSMin => Op::SMin,
            Spv::AtomicUMin => Op::UMin,
            Spv::AtomicSMax => Op::SMax,
            Spv::AtomicUMax => Op::UMax,
            Spv::AtomicAnd => Op::And,
            Spv::AtomicOr => Op::Or,
            Spv::AtomicXor => Op::Xor,
            Spv::AtomicFAddEXT => Op::FAdd,
            Spv::AtomicFMinEXT => Op::FMin,
            Spv::AtomicFMaxEXT => Op::FMax,
            op => return Err(unsupported!(Opcode(op))),
        };
        self.atomic_update(inst, op, pointer, values)
    }

    fn atomic_address(&mut self, pointer: Id) -> Result<Address> {
        Ok(Address { atomic: true, ..self.address(pointer)? })
    }

    /// Replaces each component at `pointer` by `op` of it and `values`, or of it and 1 if there are none.
    pub(super) fn atomic_update(&mut self, inst: &Inst, op: Op, pointer: Id, values: &[Id]) -> Result<Leaves> {
        let (ty, address, values) = (self.module.ty(inst.ty)?, self.atomic_address(pointer)?, self.operands(values)?);
        let scalar = ty.scalar()?;
        values.iter().try_for_each(|value| ty.check(self.b, &value.leaves))?;
        if values.len().max(1) != 1 + usize::from(op == Op::ReplaceIfEqual) {
            return Err(malformed!("it has the wrong number of operands"));
        }
        if scalar == Scalar::Bool || scalar.spare_bits() != 0 {
            return Err(unsupported!("an atomic of {} bits", scalar.bits()));
        }
        let update = match (op, scalar) {
            (Op::FAdd | Op::FMin | Op::FMax, Scalar::Float(Format::BF16)) => {
                Update::Routine(Routine::new(inst.name(), Ty::I16, move |[old, value, ..]| {
                    let single = op.evaluate(Ty::I32, [old << 16, value << 16, 0]).unwrap_or_default();
                    Format::BF16.encode(Format::F32.decode(single))
                }))
            }
            (Op::FAdd | Op::FMin | Op::FMax, Scalar::Int(_)) => return Err(malformed!("it takes floats")),
            _ => Update::Op(op),
        };
        if op == Op::FAdd {
            self.b.remark(wavecheck_ir::RemarkKind::MayVary, inst.name());
        }
        let one = [self.b.constant(scalar.ty(), 1)];
        let component = |(index, leaf): (usize, Leaf)| {
            let given: Leaves = values.iter().map(|value| value.leaves[index]).collect();
            let (access, operands) =
                (address.access(leaf.offset, scalar.bytes()), if values.is_empty() { &one } else { &given[..] });
            self.b.atomic(access, update.clone(), address.value, operands, self.mask)
        };
        Ok(ty.leaves()?.into_iter().enumerate().map(component).collect())
    }
}
