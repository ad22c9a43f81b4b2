//! The `waits` check: a register that is used while a load to it is in flight, an LDS store that is in flight at a
//! barrier, and LDS that is read while a load to it is in flight.
//!
//! The lifter tells a [`Tracker`] what each instruction reads, writes, issues and waits for. From that record,
//! `analysis` finds the loads that some path could meet. Correct code has none, and runs as it is. Otherwise the
//! function is lifted again, and the tracker follows just those loads at run time, so that only a path that is really
//! taken gives a finding.

mod analysis;
mod tracker;
mod translation;

use std::sync::{Mutex, OnceLock, PoisonError};

use smallvec::SmallVec;
use wavecheck_amdgpu_isa::{Field, Inst, Waitcnt};

pub use analysis::Plan;
pub use tracker::Tracker;
pub use translation::Translations;

use crate::registers::Register;
use crate::rows::Wait;

/// A queue of instructions that a wait can name. Before gfx12, one wait names both `Lds` and `Scalar`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Counter {
    Vector,
    Lds,
    /// Copies between global memory and LDS that pass no register.
    Async,
    Tensor,
    /// The one whose instructions finish in any order.
    Scalar,
}

impl Counter {
    pub const ALL: [Self; 5] = [Self::Vector, Self::Lds, Self::Async, Self::Tensor, Self::Scalar];
    /// Those whose instructions may write a register. A function from LLVM starts by waiting for these alone.
    pub const OF_REGISTERS: [Self; 3] = [Self::Vector, Self::Lds, Self::Scalar];
}

/// How much of a register an access concerns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    Low,
    High,
    Whole,
}

impl Part {
    pub fn half(is_high: bool) -> Self {
        if is_high { Self::High } else { Self::Low }
    }

    fn overlaps(self, other: Self) -> bool {
        self == other || self == Self::Whole || other == Self::Whole
    }
}

/// Something for each counter.
type Each<T> = [T; Counter::ALL.len()];
type Written = SmallVec<[(Register, Part); 4]>;

/// An instruction that is in flight under one counter. A flat one is two of these.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Load {
    address: u64,
    counter: Counter,
    /// What it writes. An LDS store writes none, and a load that goes straight to LDS is one under the vector counter.
    registers: Written,
}

impl Load {
    fn is_store_under(&self, counter: Counter) -> bool {
        self.counter == counter && self.registers.is_empty()
    }
}

/// The counters that a wait names, each with the number of instructions that it lets stay in flight.
pub fn counts(inst: &Inst, wait: Wait) -> impl Iterator<Item = (Counter, u32)> {
    let imm = inst.get(Field::Imm);
    let (low, high) = (Some(imm & 63), Some(imm >> 8 & 63));
    let counts = match wait {
        Wait::Legacy => {
            let Waitcnt { vm, lgkm, .. } = Waitcnt::unpack(inst.target.generation(), imm);
            [vm, lgkm, lgkm]
        }
        Wait::Loads => [low, None, None],
        Wait::LdsAndScalar => [None, low, low],
        Wait::Lds | Wait::StoresAndLds => [None, low, None],
        Wait::Scalar => [None, None, low],
        Wait::LoadsAndLds => [high, low, None],
        Wait::Async | Wait::Tensors => [None; 3],
        Wait::Idle => [Some(0); 3],
    };
    let copies = [(Counter::Async, Wait::Async), (Counter::Tensor, Wait::Tensors)]
        .map(|(counter, own)| (counter, if wait == Wait::Idle { Some(0) } else { low.filter(|_| wait == own) }));
    Counter::OF_REGISTERS.into_iter().zip(counts).chain(copies).filter_map(|(counter, count)| Some((counter, count?)))
}

/// What the functions of one program share.
#[derive(Default)]
pub struct Shared {
    /// Each set of loads that has been in flight at a call or a return, with their least ages. Set `n` is at `n - 1`.
    handed_over: Mutex<Vec<Vec<(Load, u32)>>>,
    callees_wait: OnceLock<bool>,
}

impl Shared {
    /// Each set costs a copy of the code that takes it over.
    pub const MAX_SETS: usize = 511;

    /// Whether a call is as good as a wait for everything.
    pub fn callees_wait(&self, find_out: impl FnOnce() -> bool) -> bool {
        *self.callees_wait.get_or_init(find_out)
    }

    /// The number of a set of loads. Zero is the empty set, and stands for any past the limit.
    fn number(&self, loads: Vec<(Load, u32)>) -> u32 {
        let mut sets = self.handed_over.lock().unwrap_or_else(PoisonError::into_inner);
        if !loads.is_empty() && !sets.contains(&loads) && sets.len() < Self::MAX_SETS {
            sets.push(loads.clone());
        }
        sets.iter().position(|set| *set == loads).map_or(0, |index| index as u32 + 1)
    }

    fn set(&self, number: u32) -> Vec<(Load, u32)> {
        let sets = self.handed_over.lock().unwrap_or_else(PoisonError::into_inner);
        sets.get((number as usize).wrapping_sub(1)).cloned().unwrap_or_default()
    }
}
