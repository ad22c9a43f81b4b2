//! Scopes and memory semantics, as the fences that the `races` check follows.

use spirv::{MemorySemantics as Semantics, Scope};
use wavecheck_ir::{Fence, Order};

use super::Lifter;
use crate::constant::Evaluator;
use crate::error::Result;
use crate::parse::Inst;

const GLOBAL_CLASSES: Semantics =
    Semantics::UNIFORM_MEMORY.union(Semantics::CROSS_WORKGROUP_MEMORY).union(Semantics::IMAGE_MEMORY);

impl Lifter<'_, '_> {
    /// The fence of an instruction whose operands from `at` on are a memory scope and semantics. What is no constant
    /// is taken to be as strong as can be.
    pub(super) fn fence_of(&self, inst: &Inst, at: usize) -> Result<Fence> {
        let [scope, semantics] = [inst.word(at)?, inst.word(at + 1)?].map(|id| Evaluator::number(self.module, id).ok());
        let narrow = [Scope::Workgroup, Scope::Subgroup, Scope::Invocation].map(|scope| Some(scope as u64));
        let is_wide = !narrow.contains(&scope);
        let Some(semantics) = semantics.map(|bits| Semantics::from_bits_retain(bits as u32)) else {
            return Ok(Fence { is_wide, ..Fence::FULL });
        };
        let has = |order| semantics.intersects(order | Semantics::ACQUIRE_RELEASE | Semantics::SEQUENTIALLY_CONSISTENT);
        let (global, shared) = (semantics.intersects(GLOBAL_CLASSES), semantics.contains(Semantics::WORKGROUP_MEMORY));
        // LLVM's back end names no storage class for a fence or an atomic, and OpenCL's drivers then order them all.
        let is_unnamed = !self.module.is_shader && !global && !shared;
        Ok(Fence {
            releases: has(Semantics::RELEASE),
            acquires: has(Semantics::ACQUIRE),
            global: global || is_unnamed,
            shared: shared || is_unnamed,
            is_wide,
        })
    }

    pub(super) fn fence(&mut self, fence: Fence) {
        if (fence.releases || fence.acquires) && (fence.global || fence.shared) {
            self.b.order(Order::Fence(fence));
        }
    }

    /// Lifts an atomic or a barrier between the two halves of its fence.
    pub(super) fn fenced<T>(&mut self, fence: Fence, lift: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.fence(Fence { acquires: false, ..fence });
        let lifted = lift(self)?;
        self.fence(Fence { releases: false, ..fence });
        Ok(lifted)
    }
}
