//! Functions, blocks and terminators.

use cranelift_entity::PrimaryMap;
use smallvec::{SmallVec, smallvec};

use crate::{Block, Fault, Inst, Origin, Reg, RegData, Registers, Shape, Ty, Value};

/// The program of one wave, from one entry point.
#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub wave_size: u32,
    pub values: PrimaryMap<Value, ValueData>,
    pub blocks: PrimaryMap<Block, BlockData>,
    /// The blocks in the order in which they were filled. The first is the entry.
    pub layout: Vec<Block>,
    /// Indexed as [`Reg::Local`] is.
    pub locals: Vec<RegData>,
    /// Wave registers that the `abi` check wants unchanged, in every lane, when a call to this function returns.
    /// Each costs a copy and a comparison at every call.
    pub preserved: Vec<Reg>,
}

#[derive(Clone, Copy, Debug)]
pub struct ValueData {
    pub ty: Ty,
    pub shape: Shape,
    /// The bits, if it is a constant. Constants are uniform.
    pub constant: Option<u64>,
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    pub insts: Vec<Inst>,
    /// `None` only while the block is being built, or if nothing leads to it.
    pub terminator: Option<Terminator>,
    /// The terminator's origin.
    pub origin: Origin,
    /// How many guest instructions the block holds.
    pub steps: u32,
}

#[derive(Clone, Debug)]
pub enum Terminator {
    Jump(Block),
    /// On a uniform `I1`.
    Branch {
        condition: Value,
        then: Block,
        otherwise: Block,
    },
    /// On a uniform `I32`.
    Switch {
        index: Value,
        targets: Vec<Block>,
        default: Block,
    },
    /// Runs the function at the uniform `I64` `target` in a new frame, then goes on at `next`. Arguments and results
    /// travel in wave registers. `context` is a uniform `I32` for [`Entry::context`](crate::Entry). `lanes` is the mask
    /// of the callers, for findings. A [`Terminator::Leave`] to `return_address` ends the call, as a `Return` does.
    Call {
        target: Value,
        context: Value,
        lanes: Value,
        return_address: u64,
        next: Block,
    },
    /// Ends this function, and goes to a guest address: back to the caller if it is the call's return address, and
    /// otherwise on to the code there, which serves tail calls and long branches.
    Leave {
        target: Value,
        context: Value,
        lanes: Value,
    },
    /// Goes back to the caller. From the kernel's own frame, it ends the wave.
    Return,
    /// Meets the other waves of the work-group; those that have ended count as arrived. With a mask of `lanes`, every
    /// work-item of the group must arrive at this same barrier, or the launch ends with `barrier-divergence`.
    Barrier {
        rendezvous: Rendezvous,
        lanes: Option<Value>,
        next: Block,
    },
    /// Ends the wave, from any depth.
    Exit,
    /// Ends the launch. The finding names the first of `lanes`.
    Fault {
        fault: Fault,
        lanes: Value,
    },
}

/// Which halves of a barrier a wave performs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rendezvous {
    ArriveAndWait,
    Arrive,
    Wait,
    /// The rest are for the barriers that some of a group's waves share. In place of lanes they have a uniform word:
    /// the barrier's number, and from bit 16 on how many arrivals it is to expect, or zero to leave that as it is.
    InitNamed,
    JoinNamed,
    LeaveNamed,
    ArriveNamed,
    WaitNamed,
    /// The barrier of a [cluster](crate::Program::cluster_size), which expects one arrival from each work-group.
    ArriveInCluster,
    WaitInCluster,
}

impl Rendezvous {
    pub const NAMED: [Self; 5] =
        [Self::InitNamed, Self::JoinNamed, Self::LeaveNamed, Self::ArriveNamed, Self::WaitNamed];
}

impl Terminator {
    pub fn operands(&self) -> SmallVec<[Value; 3]> {
        match *self {
            Terminator::Jump(_) | Terminator::Return | Terminator::Exit => smallvec![],
            Terminator::Branch { condition: value, .. }
            | Terminator::Switch { index: value, .. }
            | Terminator::Fault { lanes: value, .. } => smallvec![value],
            Terminator::Call { target, context, lanes, .. } | Terminator::Leave { target, context, lanes } => {
                smallvec![target, context, lanes]
            }
            Terminator::Barrier { lanes, .. } => lanes.into_iter().collect(),
        }
    }

    pub(crate) fn operands_mut(&mut self) -> SmallVec<[&mut Value; 3]> {
        match self {
            Terminator::Jump(_) | Terminator::Return | Terminator::Exit => smallvec![],
            Terminator::Branch { condition: value, .. }
            | Terminator::Switch { index: value, .. }
            | Terminator::Fault { lanes: value, .. } => smallvec![value],
            Terminator::Call { target, context, lanes, .. } | Terminator::Leave { target, context, lanes } => {
                smallvec![target, context, lanes]
            }
            Terminator::Barrier { lanes, .. } => lanes.iter_mut().collect(),
        }
    }

    pub fn successors(&self) -> SmallVec<[Block; 2]> {
        match self {
            Terminator::Jump(next) | Terminator::Call { next, .. } | Terminator::Barrier { next, .. } => {
                smallvec![*next]
            }
            Terminator::Branch { then, otherwise, .. } => smallvec![*then, *otherwise],
            Terminator::Switch { targets, default, .. } => targets.iter().chain([default]).copied().collect(),
            Terminator::Leave { .. } | Terminator::Return | Terminator::Exit | Terminator::Fault { .. } => smallvec![],
        }
    }
}

impl Function {
    /// The declaration of `reg`, if there is one.
    pub fn register<'a>(&'a self, registers: &'a Registers, reg: Reg) -> Option<&'a RegData> {
        match reg {
            Reg::Wave(index) => registers.all().get(index as usize),
            Reg::Local(index) => self.locals.get(index as usize),
        }
    }

    /// Every instruction, in layout order.
    pub fn insts(&self) -> impl Iterator<Item = &Inst> {
        self.layout.iter().flat_map(|&block| &self.blocks[block].insts)
    }

    /// The mask of all of a wave's lanes.
    pub fn all_lanes(&self) -> u64 {
        u64::MAX >> (64 - self.wave_size)
    }
}
