//! A function's own variables, and its part of the stack.

use smallvec::smallvec;
use spirv::StorageClass;
use wavecheck_ir::{Builtin, Fault, FaultKind, IntCmp, Op, Space, Ty, Value};

use super::Lifter;
use crate::error::{Result, malformed, unsupported};
use crate::frame::{STACK_ALIGN, contents};
use crate::parse::Inst;
use crate::pure::{Leaves, Operand};
use crate::types::{Kind, Scalar, Type};

impl<'p> Lifter<'p, '_> {
    /// Gives the variables their first contents, with the frame starting at the private address `base`.
    pub(super) fn open_frame(&mut self, base: Value) -> Result<()> {
        let (module, frame) = (self.module, self.frame);
        for &(id, offset) in &frame.slots {
            let offset = self.b.op_imm(Op::Add, base, offset.into());
            let pointer = self.window_pointer(Space::Private, offset);
            self.wave.windows.insert(id, Space::Private);
            self.define(id, smallvec![pointer])?;
            if let Some(builtin) = module.builtin(id) {
                if let Scalar::Pointer(StorageClass::CrossWorkgroup, _) = module.type_of(id)?.scalar()? {
                    return Err(unsupported!("the address of a built-in in global memory"));
                }
                let ty = contents(module, id)?;
                let leaves = self.builtin_variable(builtin, ty)?;
                self.store_to(id, &Operand { ty, leaves })?;
            }
        }
        Ok(())
    }

    pub(super) fn variable(&mut self, inst: &Inst) -> Result<()> {
        let Some(&initialiser) = inst.operands.get(1) else { return Ok(()) };
        if self.wave.now.0 > 0 {
            return Err(malformed!("it does not stand in its function's first block"));
        }
        if self.frame.pointers.contains_key(&inst.id) {
            return Ok(());
        }
        let value = self.operand(initialiser)?;
        self.store_to(inst.id, &value)
    }

    /// A load from a variable that is not in memory, if `inst` is one.
    pub(super) fn load_variable(&mut self, inst: &Inst, ty: &Type) -> Result<Option<Leaves>> {
        let Some(&(id, offset)) = self.frame.pointers.get(&inst.operands[0]) else { return Ok(None) };
        if let Some(builtin) = self.module.builtin(id) {
            let whole = self.builtin_variable(builtin, contents(self.module, id)?)?;
            let leaves = self.frame.promoted[&id].select(offset, ty).unwrap_or_default();
            return Ok(Some(leaves.into_iter().map(|index| whole[index]).collect()));
        }
        let sources = &self.body.promotion.loads[&inst.id];
        if let ([source], Kind::Pointer(..)) = (&sources[..], &ty.kind) {
            self.wave.windows.extend(source.id().and_then(|id| self.window_of(id)).map(|space| (inst.id, space)));
        }
        let leaves = sources.iter().zip(ty.leaves()?).map(|(&source, leaf)| self.source(source, leaf.scalar));
        leaves.collect::<Result<_>>().map(Some)
    }

    /// Takes `bytes`, an `I64` that is a multiple of the stack's alignment, and gives their private address.
    pub(super) fn allocate(&mut self, bytes: Value, align: u32) -> Value {
        let (top, shape) = self.program.convention.stack;
        let mut base = self.b.read(top);
        if align > STACK_ALIGN {
            let raised = self.b.op_imm(Op::Add, base, (align - 1).into());
            base = self.b.op_imm(Op::And, raised, !u64::from(align - 1));
        }
        let (start, limit) = (self.b.resize(base, Ty::I64), self.b.builtin(Builtin::PrivateBytes));
        let (end, limit) = (self.b.op(Op::UAddSat, &[start, bytes]), self.b.resize(limit, Ty::I64));
        let overflows = self.b.cmp(IntCmp::UGt, end, limit);
        let lanes = self.b.and(self.mask, overflows);
        self.b.report(Fault::new(FaultKind::StackOverflow, "the variables do not fit on the stack"), lanes);
        let end = self.b.low(end);
        self.write(top, shape, end);
        base
    }

    pub(super) fn grow_stack(&mut self, inst: &Inst) -> Result<Leaves> {
        let (element, count) = (contents(self.module, inst.id)?, self.operand(inst.word(0)?)?.integer()?);
        let align = element.align.max(self.module.decorations(inst.id).alignment.unwrap_or(1));
        let count = self.b.resize(count, Ty::I64);
        let count = self.b.op_imm(Op::UMin, count, 1 << 31);
        let bytes = self.b.op_imm(Op::Mul, count, element.size.min(1 << 32));
        let raised = self.b.op_imm(Op::Add, bytes, (STACK_ALIGN - 1).into());
        let bytes = self.b.op_imm(Op::And, raised, !u64::from(STACK_ALIGN - 1));
        let base = self.allocate(bytes, align as u32);
        self.wave.windows.insert(inst.id, Space::Private);
        Ok(smallvec![self.window_pointer(Space::Private, base)])
    }

    pub(super) fn save_stack(&mut self) -> Leaves {
        let top = self.b.read(self.program.convention.stack.0);
        smallvec![self.window_pointer(Space::Private, top)]
    }

    pub(super) fn restore_stack(&mut self, inst: &Inst) -> Result<()> {
        let (pointer, (top, shape)) = (self.operand(inst.word(0)?)?.single()?, self.program.convention.stack);
        let offset = self.window_offset(Space::Private, pointer);
        self.write(top, shape, offset);
        Ok(())
    }
}
