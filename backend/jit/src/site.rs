//! How compiled code hands an instruction to Rust code.

use smallvec::SmallVec;
use wavecheck_ir::{Block, Kind, Origin, Shape, Ty};

use crate::{Context, LaneFunction};

/// Performs the instruction at a site for the lanes of a mask, which may be empty. Operands and results are reached
/// through the [`Site`]. A result may be the same plane as an operand, so read a lane before writing it.
pub type Handler = unsafe extern "C" fn(*mut Context, &Site, u64);

/// One instruction that a handler performs.
pub struct Site {
    pub kind: Kind,
    pub origin: Origin,
    pub wave_size: u32,
    /// For a memory access, operands 0 and 1 are the parts of the address, and the instruction's others follow.
    pub addressing: Addressing,
    /// What a routine, a costly op, a scan or an atomic update applies.
    pub function: Option<LaneFunction>,
    /// Set if the handler is only being shown what the instruction did.
    pub observed: Option<Observed>,
    pub(crate) operands: SmallVec<[Passing; 4]>,
    pub(crate) results: SmallVec<[Passing; 4]>,
}

/// An instruction that has just run. The site's operands are its own, then its results.
#[derive(Clone, Copy, Debug)]
pub struct Observed {
    pub block: Block,
    pub index: usize,
}

/// An address is `base + (index << shift)`, wrapping at its width. The base is uniform, and sign-extended to 64 bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Addressing {
    pub indexing: Indexing,
    pub shift: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Indexing {
    /// All lanes have the same address.
    #[default]
    None,
    /// A per-lane `I32`.
    Unsigned,
    Signed,
    /// A per-lane `I64`.
    Wide,
}

/// What an operand's or a result's two words in the context hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Passing {
    Scalar,
    Mask,
    Plane,
    TwoPlanes,
}

impl Passing {
    pub fn of(ty: Ty, shape: Shape) -> Passing {
        match (shape, ty) {
            (Shape::Uniform, _) => Passing::Scalar,
            (Shape::Lanes, Ty::I1) => Passing::Mask,
            (Shape::Lanes, Ty::I64) => Passing::TwoPlanes,
            (Shape::Lanes, _) => Passing::Plane,
        }
    }
}

/// # Safety
///
/// The unsafe methods are for a handler, with the context that it was called with. A lane is below 64.
#[allow(clippy::missing_safety_doc)]
impl Site {
    pub fn operand_count(&self) -> usize {
        self.operands.len()
    }

    pub fn has_uniform_results(&self) -> bool {
        self.results.first() == Some(&Passing::Scalar)
    }

    /// One lane of an operand, zero-extended.
    #[inline]
    pub unsafe fn operand(&self, context: &Context, index: usize, lane: usize) -> u64 {
        let [word, high] = context.operands[index];
        // SAFETY: where this is called, compiled code has passed the address of a plane.
        let read = |plane: u64| u64::from(unsafe { *(plane as *const u32).add(lane) });
        match self.operands[index] {
            Passing::Scalar => word,
            Passing::Mask => word >> lane & 1,
            Passing::Plane => read(word),
            Passing::TwoPlanes => read(word) | read(high) << 32,
        }
    }

    /// Sets one lane of a result, or all of a uniform one. `value` must fit the result's type.
    #[inline]
    pub unsafe fn set_result(&self, context: &mut Context, index: usize, lane: usize, value: u64) {
        let [word, high] = &mut context.results[index];
        // SAFETY: where this is called, compiled code has passed the address of a plane.
        let write = |plane: u64, half: u64| unsafe { *(plane as *mut u32).add(lane) = half as u32 };
        match self.results[index] {
            Passing::Scalar => *word = value,
            Passing::Mask => *word = *word & !(1 << lane) | value << lane,
            Passing::Plane => write(*word, value),
            Passing::TwoPlanes => {
                write(*word, value);
                write(*high, value >> 32);
            }
        }
    }

    /// One lane's address, without the access's own offset, and not yet wrapped to its width.
    #[inline]
    pub unsafe fn address(&self, context: &Context, lane: usize) -> u64 {
        // SAFETY: the caller's promise is the same.
        let (base, index) = unsafe { (self.operand(context, 0, lane), self.operand(context, 1, lane)) };
        let index = if self.addressing.indexing == Indexing::Signed { index as i32 as u64 } else { index };
        base.wrapping_add(index << self.addressing.shift)
    }
}

/// The raw words of operands and results, for handlers that take a whole wave at once. The data of a store, an update
/// or a whole wave's routine is always in planes.
impl Context {
    #[inline(always)]
    pub fn operand_words(&self, index: usize) -> [u64; 2] {
        self.operands[index]
    }

    #[inline(always)]
    pub fn result_words(&self, index: usize) -> [u64; 2] {
        self.results[index]
    }

    #[inline(always)]
    pub fn result_word(&mut self, index: usize) -> &mut u64 {
        &mut self.results[index][0]
    }
}

/// The lanes of a mask, lowest first.
#[inline(always)]
pub fn lanes_of(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}
