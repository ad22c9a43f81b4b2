//! Results by their ids, and the registers that carry them from one IR block to another.
//!
//! An op can write its result straight into a register, but any other write is a copy. So a value that is in a register
//! already stays there, and one that costs nothing to make again is kept as the way to make it.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavecheck_ir::{Block, Builtin, Op, Refusal, Reg, Shape, Space, Terminator, Ty, Value};

use super::Lifter;
use super::body::{Moment, Source};
use crate::error::{Error, Result, malformed};
use crate::module::Definition;
use crate::parse::Id;
use crate::pure::{Leaves, Operand};
use crate::types::{Kind, Scalar};

/// The most ops that are done again to get a value back.
const MAX_RECIPE: u32 = 4;

#[derive(Default)]
pub struct Values {
    /// The position of the block that defines each id, and where its leaves are kept.
    defined: FxHashMap<Id, (usize, SmallVec<[Homes; 1]>)>,
    unsupported: FxHashMap<Id, Refusal>,
    /// The values that the current IR block has.
    at_hand: FxHashMap<Id, Leaves>,
    /// Those of them that are kept nowhere else.
    unsaved: Vec<Id>,
    /// The per-lane values of the current IR block that a register holds too.
    pub held: FxHashMap<Value, Reg>,
    /// The registers that may get another value while the function still needs the present one, and when.
    pub expires: FxHashMap<Reg, Moment>,
    recipes: Vec<Recipe>,
    /// Whether the IR block in which the function started has ended.
    pub has_moved_on: bool,
}

/// Where a value outlives its IR block.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Home {
    Constant(Value),
    Register(Reg),
    Builtin(Builtin),
    /// An index into [`Values::recipes`].
    Recipe(usize),
}

/// A value's home for the rest of its round of any loop, and its home for lanes that passed it in different rounds.
pub type Homes = [Home; 2];

#[derive(Clone, Copy)]
enum Recipe {
    Op(Op, Home, Option<Home>),
    /// The pointer to an offset in shared or private memory.
    Window(Space, Home),
}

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
        if let Some(leaves) = self.values.at_hand.get(&id) {
            return Ok(leaves.clone());
        }
        if let Some(what) = self.values.unsupported.get(&id) {
            return Err(Error::Unsupported(what.clone()));
        }
        match self.values.defined.get(&id) {
            Some(&(position, ref homes)) if self.body.schedule.dominates(position, self.now.0) => {
                let far = position != self.now.0 && self.divergence.spans_rounds(position, self.now.0);
                Ok(homes.clone().into_iter().map(|homes| self.fetch(homes[usize::from(far)])).collect())
            }
            _ if matches!(self.module.definition(id)?, Definition::Local(_)) => Err(malformed!(NotDominated(id))),
            _ => self.attempt.constants.leaves(self.b, id),
        }
    }

    pub(super) fn define(&mut self, id: Id, leaves: Leaves) -> Result<()> {
        self.module.type_of(id)?.check(self.b, &leaves)?;
        self.attempt.work += leaves.len() as u64;
        let inherits = |(index, &leaf): (usize, &Value)| self.inheritance((id, index), self.b.ty(leaf)).map(|_| leaf);
        let is_heir = leaves.iter().enumerate().filter_map(inherits).any(|leaf| self.b.shape(leaf) == Shape::Lanes);
        match self.body.last_use.get(&id) {
            Some(&last_use) if last_use.0 > self.now.0 || is_heir => self.save(id, &leaves, last_use, is_heir),
            _ => self.values.unsaved.push(id),
        }
        self.values.at_hand.insert(id, leaves);
        Ok(())
    }

    /// Defines an id whose leaves are kept already.
    pub(super) fn define_kept(&mut self, id: Id, homes: SmallVec<[Homes; 1]>) {
        self.values.defined.insert(id, (self.now.0, homes));
    }

    pub(super) fn define_unsupported(&mut self, id: Id, what: Refusal) {
        self.values.unsupported.insert(id, what);
    }

    /// Where each running lane's value of a leaf is kept, if it is.
    pub(super) fn home_of(&self, (id, leaf): (Id, usize)) -> Option<Home> {
        Some(self.values.defined.get(&id)?.1.get(leaf)?[1])
    }

    /// What traces call the register of a value.
    pub(super) fn name(&self, id: Id) -> String {
        self.body.promotion.phi(id).map_or_else(|| format!("%{id}"), |(_, variable)| format!("*%{variable}"))
    }

    fn save(&mut self, id: Id, leaves: &[Value], last_use: Moment, is_heir: bool) {
        let mut homes = SmallVec::new();
        for (index, &leaf) in leaves.iter().enumerate() {
            homes.push(match self.inheritance((id, index), self.b.ty(leaf)) {
                Some(reg) if is_heir && self.b.shape(leaf) == Shape::Lanes => {
                    self.write(reg, Shape::Lanes, leaf);
                    [Home::Register(reg); 2]
                }
                _ => self.lodge(id, leaf, last_use),
            });
        }
        self.define_kept(id, homes);
    }

    /// Finds homes for a leaf of `id`.
    pub(super) fn lodge(&mut self, id: Id, leaf: Value, last_use: Moment) -> Homes {
        let spans_rounds = last_use.0 > self.now.0 && self.divergence.spans_rounds(self.now.0, last_use.0);
        if self.b.shape(leaf) == Shape::Uniform {
            let near = self.keep_as(self.name(id), leaf, Shape::Uniform);
            return [near, if spans_rounds { self.keep_as(self.name(id), leaf, Shape::Lanes) } else { near }];
        }
        let home = match self.windows.get(&id) {
            _ if spans_rounds => self.lodge_lanes(id, leaf, last_use, 0),
            Some(&space) => {
                let offset = self.window_offset(space, leaf);
                let offset = self.lodge_lanes(id, offset, last_use, MAX_RECIPE);
                self.recipe(Recipe::Window(space, offset))
            }
            None => {
                let is_pointer = self.module.type_of(id).is_ok_and(|ty| matches!(ty.kind, Kind::Pointer(..)));
                let ops = if is_pointer || self.is_index(leaf, MAX_RECIPE) { MAX_RECIPE } else { 0 };
                self.lodge_lanes(id, leaf, last_use, ops)
            }
        };
        [home; 2]
    }

    /// The per-lane operand of the op that made `value`, if that is an op that a memory access does for nothing.
    fn addressing_step(&self, value: Value) -> Option<(Op, Value, Option<Value>)> {
        let (op, [a, b, _]) = self.b.made_by(value)?;
        match (op, self.b.shape(a), self.b.shape(b)) {
            (Op::ZeroExtend(Ty::I64) | Op::SignExtend(Ty::I64), ..) if self.b.ty(a) == Ty::I32 => Some((op, a, None)),
            (Op::Add | Op::Shl, Shape::Lanes, Shape::Uniform) => Some((op, a, Some(b))),
            (Op::Add, Shape::Uniform, Shape::Lanes) => Some((op, b, Some(a))),
            _ => None,
        }
    }

    /// Whether `value` is an `I64` that is a few such steps from an `I32`.
    fn is_index(&self, value: Value, ops: u32) -> bool {
        let step = self.addressing_step(value).filter(|_| ops > 0 && self.b.ty(value) == Ty::I64);
        step.is_some_and(|(_, inner, other)| other.is_none() || self.is_index(inner, ops - 1))
    }

    /// A home for a per-lane value, from which getting it back may take up to `ops` addressing steps.
    fn lodge_lanes(&mut self, id: Id, value: Value, last_use: Moment, ops: u32) -> Home {
        let lasts = |reg: &&Reg| self.values.expires.get(reg).is_none_or(|&expiry| last_use <= expiry);
        if let Some(&reg) = self.values.held.get(&value).filter(lasts) {
            return Home::Register(reg);
        }
        if let Some(builtin) = self.b.builtin_behind(value) {
            return Home::Builtin(builtin);
        }
        if let Some((op, inner, other)) = self.addressing_step(value).filter(|_| ops > 0) {
            let inner = self.lodge_lanes(id, inner, last_use, if other.is_some() { ops - 1 } else { 0 });
            let other = other.map(|other| self.keep(other));
            return self.recipe(Recipe::Op(op, inner, other));
        }
        let home = self.keep_as(self.name(id), value, Shape::Lanes);
        self.note_holder(value, home);
        home
    }

    fn recipe(&mut self, recipe: Recipe) -> Home {
        self.values.recipes.push(recipe);
        Home::Recipe(self.values.recipes.len() - 1)
    }

    fn note_holder(&mut self, value: Value, home: Home) {
        if let (Home::Register(reg), Shape::Lanes, true) = (home, self.b.shape(value), self.b.ty(value) != Ty::I1) {
            self.values.held.insert(value, reg);
        }
    }

    /// Keeps a value for the IR blocks that one instruction is lifted to.
    pub(super) fn keep(&mut self, value: Value) -> Home {
        self.keep_as(".kept".into(), value, Shape::Uniform)
    }

    fn keep_as(&mut self, name: String, value: Value, least: Shape) -> Home {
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
        let value = match home {
            Home::Constant(value) => value,
            Home::Register(reg) => self.b.read(reg),
            Home::Builtin(builtin) => self.b.builtin(builtin),
            Home::Recipe(index) => match self.values.recipes[index] {
                Recipe::Op(op, first, second) => {
                    let args: Leaves = [first].into_iter().chain(second).map(|home| self.fetch(home)).collect();
                    self.b.op(op, &args)
                }
                Recipe::Window(space, offset) => {
                    let offset = self.fetch(offset);
                    self.window_pointer(space, offset)
                }
            },
        };
        self.note_holder(value, home);
        value
    }

    /// Keeps all that later instructions need, in case the current IR block ends.
    pub(super) fn save_all(&mut self) {
        for id in std::mem::take(&mut self.values.unsaved) {
            if let Some(&last_use) = self.body.last_use.get(&id).filter(|&&last| last > self.now) {
                self.save(id, &self.values.at_hand[&id].clone(), last_use, false);
            }
        }
    }

    /// Gets ready for the end of the current IR block.
    pub(super) fn put_away(&mut self) {
        self.save_all();
        (self.values.at_hand, self.values.held) = Default::default();
        self.values.has_moved_on = true;
    }

    /// Starts an IR block that belongs to the current SPIR-V block.
    pub(super) fn enter(&mut self, block: Block) {
        self.b.switch_to(block);
        self.mask = self.b.read(self.flow.waiting[self.now.0]);
    }

    /// Ends the current IR block with a call or a barrier, and goes on in the next.
    pub(super) fn split(&mut self, terminator: impl FnOnce(Block) -> Terminator) {
        let next = self.b.new_block();
        self.put_away();
        self.b.terminate(terminator(next));
        self.enter(next);
    }

    /// Runs `round` for as long as `lanes` gives any, with those as the running lanes. Both get the number of the
    /// round, as a uniform `I64`. Of the values so far, they can use only those that were kept.
    pub(super) fn repeat(
        &mut self,
        lanes: impl Fn(&mut Self, Value) -> Value,
        round: impl FnOnce(&mut Self, Value) -> Result<()>,
    ) -> Result<()> {
        let (counter, active) =
            (self.b.local(".round", Ty::I64, Shape::Uniform), self.b.local(".lanes", Ty::I1, Shape::Lanes));
        let [test, body, done] = [(); 3].map(|()| self.b.new_block());
        let zero = self.b.i64(0);
        self.b.write(counter, zero);
        self.put_away();
        self.b.jump(test);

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
        self.put_away();
        self.b.jump(test);
        self.enter(done);
        lifted
    }
}
