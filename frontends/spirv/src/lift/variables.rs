//! A function's own variables, and its part of the stack.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use smallvec::smallvec;
use wavecheck_ir::{Builtin, Fault, FaultKind, IntCmp, Op, Shape, Space, Ty, Value};

use super::Lifter;
use super::values::Home;
use crate::error::{Result, malformed};
use crate::frame::{STACK_ALIGN, contents};
use crate::parse::{Id, Inst};
use crate::pure::{Leaves, Operand};
use crate::types::Type;

/// The leaves of the variables that live in registers.
#[derive(Default)]
pub struct Variables {
    homes: FxHashMap<(Id, usize), Home>,
    /// What the current IR block has stored, and not yet written to its home.
    stored: BTreeMap<(Id, usize), Value>,
}

impl<'p> Lifter<'p, '_> {
    /// Gives the variables their first contents, with the frame starting at the private address `base`.
    pub(super) fn open_frame(&mut self, base: Value) -> Result<()> {
        let (module, frame) = (self.module, self.frame);
        for (&id, promoted) in frame.promoted.iter().filter(|&(&id, _)| module.builtin(id).is_none()) {
            for (index, leaf) in promoted.leaves.iter().enumerate() {
                self.variables.stored.insert((id, index), leaf.scalar.garbage(&mut self.b));
            }
        }
        for &(id, offset) in &frame.slots {
            let offset = self.b.op_imm(Op::Add, base, offset.into());
            let pointer = self.window_pointer(Space::Private, offset);
            self.windows.insert(id, Space::Private);
            self.define(id, smallvec![pointer])?;
            if let Some(builtin) = module.builtin(id) {
                let ty = contents(module, id)?;
                let leaves = self.builtin_variable(builtin, ty)?;
                self.store_to(id, &Operand { ty, leaves })?;
            }
        }
        Ok(())
    }

    pub(super) fn variable(&mut self, inst: &Inst) -> Result<()> {
        let Some(&initialiser) = inst.operands.get(1) else { return Ok(()) };
        if self.now.0 > 0 {
            return Err(malformed!("it does not stand in its function's first block"));
        }
        let value = self.operand(initialiser)?;
        self.store_to(inst.id, &value)
    }

    /// The leaves that an access of a `ty` through `pointer` touches, if that leads into a variable in registers.
    fn promoted_leaves(&self, pointer: Id, ty: &Type) -> Result<Option<(Id, Vec<usize>)>> {
        let Some(&(id, offset)) = self.frame.pointers.get(&pointer) else { return Ok(None) };
        let leaves = self.frame.promoted[&id].select(offset, ty);
        Ok(Some((id, leaves.ok_or_else(|| malformed!("the value does not fit the variable %{id}"))?)))
    }

    pub(super) fn load_from(&mut self, pointer: Id, ty: &Type) -> Result<Leaves> {
        let Some((id, leaves)) = self.promoted_leaves(pointer, ty)? else {
            let address = self.address(pointer)?;
            return self.load(address, ty);
        };
        if let Some(builtin) = self.module.builtin(id) {
            let whole = self.builtin_variable(builtin, contents(self.module, id)?)?;
            return Ok(leaves.into_iter().map(|index| whole[index]).collect());
        }
        let read = |index| match self.variables.stored.get(&(id, index)) {
            Some(&value) => value,
            None => self.fetch(self.variables.homes[&(id, index)]),
        };
        Ok(leaves.into_iter().map(read).collect())
    }

    pub(super) fn store_to(&mut self, pointer: Id, value: &Operand) -> Result<()> {
        let Some((id, leaves)) = self.promoted_leaves(pointer, value.ty)? else {
            let address = self.address(pointer)?;
            return self.store(address, value);
        };
        self.variables.stored.extend(leaves.into_iter().map(|index| (id, index)).zip(value.leaves.iter().copied()));
        Ok(())
    }

    /// A variable that only the first block stores to, such as a parameter's, stays as uniform as its value.
    pub(super) fn write_back_variables(&mut self) {
        for (leaf @ (id, _), value) in std::mem::take(&mut self.variables.stored) {
            let name = || format!("*%{id}");
            if !self.frame.promoted[&id].changes_later {
                let home = self.keep_as(name(), value, Shape::Uniform);
                self.variables.homes.insert(leaf, home);
                continue;
            }
            let declare = || Home::Register(self.b.local(name(), self.b.ty(value), Shape::Lanes));
            if let Home::Register(reg) = *self.variables.homes.entry(leaf).or_insert_with(declare) {
                self.write(reg, Shape::Lanes, value);
            }
        }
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
        self.windows.insert(inst.id, Space::Private);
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
