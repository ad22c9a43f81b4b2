//! Results by their ids, and the registers that carry them from one IR block to another.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavecheck_ir::{Block, Reg, Shape, Terminator, Value};

use super::Lifter;
use crate::error::{Result, malformed, unsupported};
use crate::module::Definition;
use crate::parse::Id;
use crate::pure::{Leaves, Operand};

#[derive(Default)]
pub struct Values {
    /// The position of the block that defines each id, and where its leaves are kept.
    defined: FxHashMap<Id, (usize, SmallVec<[Home; 1]>)>,
    unsupported: FxHashMap<Id, String>,
    /// The values that the current IR block has.
    at_hand: FxHashMap<Id, Leaves>,
    /// Those of them that are kept nowhere else.
    unsaved: Vec<Id>,
}

/// Where a value outlives its IR block.
#[derive(Clone, Copy)]
pub enum Home {
    Constant(Value),
    Register(Reg),
}

impl<'p> Lifter<'p, '_> {
    pub(super) fn operands(&mut self, ids: &[Id]) -> Result<Vec<Operand<'p>>> {
        ids.iter().map(|&id| self.operand(id)).collect()
    }

    pub(super) fn operand(&mut self, id: Id) -> Result<Operand<'p>> {
        let ty = self.module.type_of(id)?;
        ty.supported()?;
        self.work = self.work.saturating_add(ty.leaf_count);
        if let Some(leaves) = self.values.at_hand.get(&id) {
            return Ok(Operand { ty, leaves: leaves.clone() });
        }
        if let Some(what) = self.values.unsupported.get(&id) {
            return Err(unsupported!("{what}"));
        }
        let leaves = match self.values.defined.get(&id) {
            Some((position, homes)) if self.body.schedule.dominates(*position, self.now.0) => {
                homes.clone().into_iter().map(|home| self.fetch(home)).collect()
            }
            _ if matches!(self.module.definition(id)?, Definition::Local(_)) => {
                return Err(malformed!("the definition of %{id} does not dominate this use"));
            }
            _ => self.constants.leaves(&mut self.b, id)?,
        };
        Ok(Operand { ty, leaves })
    }

    pub(super) fn define(&mut self, id: Id, leaves: Leaves) -> Result<()> {
        self.module.type_of(id)?.check(&self.b, &leaves)?;
        self.work += leaves.len() as u64;
        match self.body.last_use.get(&id) {
            Some(&(position, _)) if position > self.now.0 => {
                let shape =
                    if self.divergence.spans_rounds(self.now.0, position) { Shape::Lanes } else { Shape::Uniform };
                self.save(id, &leaves, shape);
            }
            _ => self.values.unsaved.push(id),
        }
        self.values.at_hand.insert(id, leaves);
        Ok(())
    }

    /// Defines an id whose leaves are kept already.
    pub(super) fn define_kept(&mut self, id: Id, homes: SmallVec<[Home; 1]>) {
        self.values.defined.insert(id, (self.now.0, homes));
    }

    pub(super) fn define_unsupported(&mut self, id: Id, what: String) {
        self.values.unsupported.insert(id, what);
    }

    fn save(&mut self, id: Id, leaves: &[Value], least: Shape) {
        let homes = leaves.iter().map(|&leaf| self.keep_as(format!("%{id}"), leaf, least)).collect();
        self.define_kept(id, homes);
    }

    /// Keeps a value for the IR blocks that one instruction is lifted to.
    pub(super) fn keep(&mut self, value: Value) -> Home {
        self.keep_as("kept".into(), value, Shape::Uniform)
    }

    pub(super) fn keep_as(&mut self, name: String, value: Value, least: Shape) -> Home {
        if self.b.as_constant(value).is_some() {
            return Home::Constant(value);
        }
        let shape = self.b.shape(value).max(least);
        let reg = self.b.local(name, self.b.ty(value), shape);
        self.write(reg, shape, value);
        Home::Register(reg)
    }

    /// Writes a register of the given shape for the lanes that are running.
    pub(super) fn write(&mut self, reg: Reg, shape: Shape, value: Value) {
        match shape {
            Shape::Uniform => self.b.write(reg, value),
            Shape::Lanes => self.b.write_masked(reg, value, self.mask),
        }
    }

    pub(super) fn fetch(&mut self, home: Home) -> Value {
        match home {
            Home::Constant(value) => value,
            Home::Register(reg) => self.b.read(reg),
        }
    }

    /// Ends the current IR block, having kept all that later instructions need.
    pub(super) fn leave(&mut self, terminator: Terminator) {
        for id in std::mem::take(&mut self.values.unsaved) {
            if self.body.last_use.get(&id).is_some_and(|&last| last > self.now) {
                self.save(id, &self.values.at_hand[&id].clone(), Shape::Uniform);
            }
        }
        self.write_back_variables();
        self.values.at_hand = FxHashMap::default();
        self.b.terminate(terminator);
    }

    /// Starts an IR block that belongs to the current SPIR-V block.
    pub(super) fn enter(&mut self, block: Block) {
        self.b.switch_to(block);
        self.mask = self.b.read(self.waiting[self.now.0]);
    }

    /// Ends the current IR block with a call or a barrier, and goes on in the next.
    pub(super) fn split(&mut self, terminator: impl FnOnce(Block) -> Terminator) {
        let next = self.b.new_block();
        self.leave(terminator(next));
        self.enter(next);
    }

    /// Runs `round` for as long as `lanes` gives any, with those as the running lanes. Both get the number of the
    /// round, as a uniform `I64`. Of the values so far, they can use only those that were kept.
    pub(super) fn repeat(
        &mut self,
        lanes: impl Fn(&mut Self, Value) -> Value,
        round: impl FnOnce(&mut Self, Value) -> Result<()>,
    ) -> Result<()> {
        use wavecheck_ir::{Op, Ty};
        let (counter, active) =
            (self.b.local("round", Ty::I64, Shape::Uniform), self.b.local("lanes", Ty::I1, Shape::Lanes));
        let [test, body, done] = [(); 3].map(|()| self.b.new_block());
        let zero = self.b.i64(0);
        self.b.write(counter, zero);
        self.leave(Terminator::Jump(test));

        self.enter(test);
        let number = self.b.read(counter);
        let wanted = lanes(self, number);
        let wanted = self.b.and(wanted, self.mask);
        self.b.write(active, wanted);
        let any = self.b.any(wanted);
        self.b.branch(any, body, done);

        self.b.switch_to(body);
        self.b.begin(self.origin);
        self.mask = self.b.read(active);
        let number = self.b.read(counter);
        let next = self.b.op_imm(Op::Add, number, 1);
        self.b.write(counter, next);
        let lifted = round(self, number);
        self.leave(Terminator::Jump(test));
        self.enter(done);
        lifted
    }
}
