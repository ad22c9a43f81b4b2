//! Results by their ids, with their types checked. The lowering decides where they are kept.

use wavecheck_ir::{Block, Refusal, Reg, Shape, Space, Terminator, Value};
use wavecheck_simt::{Home, Source, WorkItemCode};

use super::Lifter;
use crate::error::{Error, Result, malformed};
use crate::module::Definition;
use crate::parse::Id;
use crate::pure::{Leaves, Operand};
use crate::types::{Kind, Scalar};

impl<'p> Lifter<'p, '_> {
    pub(super) fn operands(&mut self, ids: &[Id]) -> Result<Vec<Operand<'p>>> {
        ids.iter().map(|&id| self.operand(id)).collect()
    }

    pub(super) fn operand(&mut self, id: Id) -> Result<Operand<'p>> {
        let ty = self.module.type_of(id)?;
        ty.supported()?;
        self.attempt.work = self.attempt.work.saturating_add(ty.leaf_count);
        Ok(Operand { ty, leaves: self.leaves(id)? })
    }

    /// What a leaf of a variable holds.
    pub(super) fn source(&mut self, source: Source, scalar: Scalar) -> Result<Value> {
        self.attempt.work += 1;
        match source.leaf(0) {
            Some((id, leaf)) => Ok(self.leaves(id)?[leaf]),
            None => Ok(scalar.garbage(self.b)),
        }
    }

    fn leaves(&mut self, id: Id) -> Result<Leaves> {
        if let Some(what) = self.unsupported.get(&id) {
            return Err(Error::Unsupported(what.clone()));
        }
        if let Some(pointer) = self.resource(id) {
            return Ok(smallvec::smallvec![pointer]);
        }
        match self.lower().leaves(id) {
            Some(leaves) => Ok(leaves),
            None if matches!(self.module.definition(id)?, Definition::Local(_)) => Err(malformed!(NotDominated(id))),
            None => self.attempt.constants.leaves(self.b, id),
        }
    }

    pub(super) fn define(&mut self, id: Id, leaves: Leaves) -> Result<()> {
        let ty = self.module.type_of(id)?;
        ty.check(self.b, &leaves)?;
        self.attempt.work += leaves.len() as u64;
        if matches!(ty.kind, Kind::Pointer(..)) {
            self.lower().mark_pointer(id);
        }
        self.lower().define(id, leaves);
        Ok(())
    }

    pub(super) fn define_unsupported(&mut self, id: Id, what: Refusal) {
        self.unsupported.insert(id, what);
    }

    pub(super) fn keep(&mut self, value: Value) -> Home {
        self.lower().keep(value)
    }

    pub(super) fn fetch(&mut self, home: Home) -> Value {
        self.lower().fetch(home)
    }

    pub(super) fn write(&mut self, reg: Reg, shape: Shape, value: Value) {
        self.lower().write(reg, shape, value);
    }

    pub(super) fn split(&mut self, terminator: impl FnOnce(Block) -> Terminator) {
        self.lower().split(terminator);
    }

    pub(super) fn window_pointer(&mut self, space: Space, offset: Value) -> Value {
        self.lower().window_pointer(space, offset)
    }

    pub(super) fn window_offset(&mut self, space: Space, pointer: Value) -> Value {
        self.lower().window_offset(space, pointer)
    }
}
