//! Results by their ids, and the registers that carry them from one IR block to another.
//!
//! An op can write its result straight into a register, but any other write is a copy. So a value that is in a register
//! already stays there, and one that costs nothing to make again is kept as the way to make it.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use wavecheck_ir::{Block, Builtin, Op, Reg, Shape, Space, Terminator, Ty, Value};

use crate::{Id, Leaves, Lowering, Moment};

/// The most ops that are done again to get a value back.
const MAX_RECIPE: u32 = 4;

#[derive(Default)]
pub(crate) struct Values {
    /// The position of the block that defines each id, and where its leaves are kept.
    defined: FxHashMap<Id, (usize, SmallVec<[Homes; 1]>)>,
    pointers: FxHashSet<Id>,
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
pub(crate) type Homes = [Home; 2];

#[derive(Clone, Copy)]
enum Recipe {
    Op(Op, Home, Option<Home>),
    /// The pointer to an offset in shared or private memory.
    Window(Space, Home),
}

impl Lowering<'_, '_> {
    /// The leaves of a value, if it has been defined where the current block can use it.
    pub fn leaves(&mut self, id: Id) -> Option<Leaves> {
        if let Some(leaves) = self.wave.values.at_hand.get(&id) {
            return Some(leaves.clone());
        }
        let (position, homes) = self
            .wave
            .values
            .defined
            .get(&id)
            .filter(|it| self.wave.graph.schedule.dominates(it.0, self.wave.now.0))?
            .clone();
        let far = position != self.wave.now.0 && self.wave.divergence.spans_rounds(position, self.wave.now.0);
        Some(homes.into_iter().map(|homes| self.fetch(homes[usize::from(far)])).collect())
    }

    /// Says that `id` is a pointer, so that it is worth keeping as the arithmetic that an access does for nothing.
    pub fn mark_pointer(&mut self, id: Id) {
        self.wave.values.pointers.insert(id);
    }

    pub fn define(&mut self, id: Id, leaves: Leaves) {
        let inherits = |(index, &leaf): (usize, &Value)| self.inheritance((id, index), self.b.ty(leaf)).map(|_| leaf);
        let is_heir = leaves.iter().enumerate().filter_map(inherits).any(|leaf| self.b.shape(leaf) == Shape::Lanes);
        match self.wave.graph.last_use.get(&id) {
            Some(&last_use) if last_use.0 > self.wave.now.0 || is_heir => self.save(id, &leaves, last_use, is_heir),
            _ => self.wave.values.unsaved.push(id),
        }
        self.wave.values.at_hand.insert(id, leaves);
    }

    /// Defines an id whose leaves are kept already.
    pub(crate) fn define_kept(&mut self, id: Id, homes: SmallVec<[Homes; 1]>) {
        self.wave.values.defined.insert(id, (self.wave.now.0, homes));
    }

    /// Where each running lane's value of a leaf is kept, if it is.
    pub(crate) fn home_of(&self, (id, leaf): (Id, usize)) -> Option<Home> {
        Some(self.wave.values.defined.get(&id)?.1.get(leaf)?[1])
    }

    /// What traces call the register of a value.
    pub(crate) fn name(&self, id: Id) -> String {
        self.wave.graph.variables.get(&id).map_or_else(|| format!("%{id}"), |variable| format!("*%{variable}"))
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
    pub(crate) fn lodge(&mut self, id: Id, leaf: Value, last_use: Moment) -> Homes {
        let spans_rounds =
            last_use.0 > self.wave.now.0 && self.wave.divergence.spans_rounds(self.wave.now.0, last_use.0);
        if self.b.shape(leaf) == Shape::Uniform {
            let near = self.keep_as(self.name(id), leaf, Shape::Uniform);
            return [near, if spans_rounds { self.keep_as(self.name(id), leaf, Shape::Lanes) } else { near }];
        }
        let home = match self.wave.windows.get(&id) {
            _ if spans_rounds => self.lodge_lanes(id, leaf, last_use, 0),
            Some(&space) => {
                let offset = self.window_offset(space, leaf);
                let offset = self.lodge_lanes(id, offset, last_use, MAX_RECIPE);
                self.recipe(Recipe::Window(space, offset))
            }
            None => {
                let is_pointer = self.wave.values.pointers.contains(&id);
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
        let lasts = |reg: &&Reg| self.wave.values.expires.get(reg).is_none_or(|&expiry| last_use <= expiry);
        if let Some(&reg) = self.wave.values.held.get(&value).filter(lasts) {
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
        self.wave.values.recipes.push(recipe);
        Home::Recipe(self.wave.values.recipes.len() - 1)
    }

    fn note_holder(&mut self, value: Value, home: Home) {
        if let (Home::Register(reg), Shape::Lanes, true) = (home, self.b.shape(value), self.b.ty(value) != Ty::I1) {
            self.wave.values.held.insert(value, reg);
        }
    }

    /// Keeps a value for the IR blocks that one instruction is lifted to.
    pub fn keep(&mut self, value: Value) -> Home {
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
    pub fn write(&mut self, reg: Reg, shape: Shape, value: Value) {
        match shape {
            Shape::Uniform => self.b.write(reg, value),
            Shape::Lanes => self.b.write_masked(reg, value, *self.mask),
        }
    }

    pub fn fetch(&mut self, home: Home) -> Value {
        let value = match home {
            Home::Constant(value) => value,
            Home::Register(reg) => self.b.read(reg),
            Home::Builtin(builtin) => self.b.builtin(builtin),
            Home::Recipe(index) => match self.wave.values.recipes[index] {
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
    pub fn save_all(&mut self) {
        for id in std::mem::take(&mut self.wave.values.unsaved) {
            if let Some(&last_use) = self.wave.graph.last_use.get(&id).filter(|&&last| last > self.wave.now) {
                self.save(id, &self.wave.values.at_hand[&id].clone(), last_use, false);
            }
        }
    }

    /// Gets ready for the end of the current IR block.
    pub(crate) fn put_away(&mut self) {
        self.save_all();
        (self.wave.values.at_hand, self.wave.values.held) = Default::default();
        self.wave.values.has_moved_on = true;
    }

    /// Starts an IR block that belongs to the current block of the guest.
    pub(crate) fn enter(&mut self, block: Block) {
        self.b.switch_to(block);
        *self.mask = self.b.read(self.wave.flow.waiting[self.wave.now.0]);
    }

    /// Ends the current IR block with a call or a barrier, and goes on in the next.
    pub fn split(&mut self, terminator: impl FnOnce(Block) -> Terminator) {
        let next = self.b.new_block();
        self.put_away();
        self.b.terminate(terminator(next));
        self.enter(next);
    }

    pub fn aperture(&self, space: Space) -> u64 {
        if space == Space::Shared { self.wave.map.shared_aperture } else { self.wave.map.private_aperture }
    }

    /// The pointer to an `I32` offset in shared or private memory. An offset below zero points below the aperture.
    pub fn window_pointer(&mut self, space: Space, offset: Value) -> Value {
        let aperture = self.aperture(space);
        if self.wave.map.pointer_bytes == 4 {
            return self.b.op_imm(Op::Add, offset, aperture);
        }
        let borrow = self.b.op_imm(Op::AShr, offset, 31);
        let high = self.b.op_imm(Op::Add, borrow, aperture >> 32);
        self.b.pack(offset, high)
    }

    pub fn window_offset(&mut self, space: Space, pointer: Value) -> Value {
        let low = self.b.low(pointer);
        self.b.op_imm(Op::Sub, low, self.aperture(space))
    }
}
