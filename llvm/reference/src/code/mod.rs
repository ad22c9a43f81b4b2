//! A function, decoded for running. Every value has a row of slots, and every instruction has its meaning attached.

mod constant;
mod decode;
mod guard;
pub mod instruction;
mod liveness;
mod order;
pub mod program;
mod variables;

use smallvec::SmallVec;
use wavecheck_llvm_ir::{Function, Instruction};

use crate::memory::strength::Strength;
use crate::memory::{Place, Port};
use crate::run::context::Context;
use crate::run::meeting::Meeting;
use crate::shape::Shape;
use crate::stop::{Cause, Result};
use crate::values::float::Modes;
use crate::values::scalar::{Row, Scalar};

pub struct Code<'m> {
    pub function: &'m Function,
    pub steps: Vec<Step<'m>>,
    pub constants: Vec<Scalar>,
    /// How many slots a frame has. The parameters have the first ones.
    pub slots: usize,
    pub params: Vec<Shape>,
    pub result: Shape,
    /// The denormal modes that it runs in.
    pub modes: Modes,
    /// Whether any step is an [`Action::WholeWave`].
    pub has_whole_wave: bool,
    /// For each block, the places of the headers of the loops around it, outermost first, and then its own place.
    pub places: Vec<SmallVec<[u32; 4]>>,
}

pub struct Step<'m> {
    pub action: Action,
    pub operands: SmallVec<[Slots; 3]>,
    pub result: Slots,
    pub block: u32,
    /// `None` for the checks on entry.
    pub source: Option<&'m Instruction>,
}

/// Where a value is: in the frame, or among the constants.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Slots {
    pub start: u32,
    pub count: u32,
    pub is_constant: bool,
}

impl Slots {
    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..(self.start + self.count) as usize
    }

    pub fn of<'a>(self, frame: &'a [Scalar], constants: &'a [Scalar]) -> &'a [Scalar] {
        &(if self.is_constant { constants } else { frame })[self.range()]
    }
}

type OfElements = dyn Fn(&[&Scalar]) -> Result<Scalar>;
type OfRows = dyn Fn(&[&[Scalar]]) -> Result<Row>;
type WithContext = dyn Fn(&mut Context, &[&[Scalar]]) -> Result<Row>;
type Locator = dyn Fn(&Port, &[&[Scalar]]) -> Result<Option<Place>>;
type OfMeeting = dyn Fn(&Meeting, usize) -> Row;

pub enum Action {
    /// Gives each element from the same element of each operand. A scalar operand stands for all.
    Each(Box<OfElements>),
    Whole(Box<OfRows>),
    /// Needs memory, or the work-item's place in the launch.
    Effect(Box<WithContext>),
    /// Waits for others, and then gives the result of each from the operands of all.
    Meet(Scope, Box<OfMeeting>),
    /// Waits for others, between the two halves of a fence.
    Barrier(Scope, Strength),
    /// An atomic that gives what was there, and so may be what a loop waits on.
    Poll(Box<Poll>),
    /// Runs these earlier steps again with every lane of the wave active, and gives its operand.
    WholeWave(Vec<usize>),
    /// It is decoded as two steps, of which the second works on the result of the first.
    Both(Box<[Action; 2]>),
    /// The last operand is the callee.
    Call(Box<CallSite>),
    Return,
    Jump(Edge),
    /// Takes the edge whose value the operand has, or else the last one, which has none.
    Switch(Vec<Scalar>, Vec<Edge>),
    Stop(Box<Cause>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Wave,
    Group,
}

pub struct Poll {
    /// Where it reads, if these operands leave that as it is.
    pub reads: Box<Locator>,
    pub strength: Strength,
    pub run: Box<WithContext>,
}

pub struct CallSite {
    pub arguments: Vec<Shape>,
    pub result: Shape,
    pub convention: Option<String>,
}

#[derive(Default)]
pub struct Edge {
    pub block: u32,
    /// How many loops hold both ends.
    pub kept_loops: usize,
    /// What the phis get, and from where.
    pub moves: Vec<(Slots, Slots)>,
    /// The first step of the block.
    pub step: usize,
}
