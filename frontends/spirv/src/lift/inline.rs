//! Lifts a callee in the place of a call. That saves the copies of a call, and keeps what is known of the arguments.

use smallvec::SmallVec;
use spirv::Op;
use wavecheck_ir::{Reg, Shape};

use wavecheck_simt::WorkItemCode;

use super::Lifter;
use crate::error::{Result, unsupported};
use crate::link::Symbol;
use crate::parse::Inst;
use crate::pure::{Leaves, Operand};

/// In instructions: the largest callee that is worth lifting again for a call outside any loop, and for one inside.
const SMALL: usize = 40;
const SMALL_IN_A_LOOP: usize = 400;
/// The most instructions that one function gains by that. The only call to a function is free of this limit.
const BUDGET: usize = 4000;
const MAX_DEPTH: usize = 16;

/// Where a function's result goes.
pub enum Returning {
    /// Into the wave's registers, for a real call.
    ToCaller,
    /// Into these registers, from any of several blocks.
    Into(Vec<Reg>),
    /// Nowhere, since the one block that returns is the last. It has these values, once it is lifted.
    AtHand(Option<Leaves>),
}

impl<'p> Lifter<'p, '_> {
    /// The result of a call, unless it had better be a real one.
    pub(super) fn inline(&mut self, inst: &Inst, callee: Symbol, arguments: &[Operand]) -> Result<Option<Leaves>> {
        let (program, callers) = (self.program, &self.attempt.callers);
        if callee.module != self.symbol.module || callers.contains(&callee) || callers.len() > MAX_DEPTH {
            return Ok(None);
        }
        let Ok(body) = program.body(callee) else { return Ok(None) };
        let in_loop = self.in_loop || self.body.graph.schedule.nodes[self.wave.now.0].inner_loop.is_some();
        let is_only_call = !self.is_copy && program.kernels.is_called_once(callee);
        if !is_only_call {
            let size = body.size();
            if size > if in_loop { SMALL_IN_A_LOOP } else { SMALL } || self.attempt.copied + size > BUDGET {
                return Ok(None);
            }
            self.attempt.copied += size;
        }

        self.lower().save_all();
        let windows: Vec<_> = inst.rest(1).iter().map(|&id| self.window_of(id)).collect();
        let result = self.module.ty(inst.ty)?.leaves()?;
        let mut inner = Lifter::new(self.b, self.attempt, self.attempts, program, callee, self.entry)?;
        (inner.mask, inner.in_loop, inner.is_copy) = (self.mask, in_loop, !is_only_call);
        self.wave.lend(&mut inner.wave);
        let parameters = inner.function.parameters.iter().filter(|inst| !inner.module.needs_copy(inst.id));
        let window = |inst: &Inst| {
            let index = inner.function.parameters.partition_point(|other| other.offset < inst.offset);
            Some((inst.id, windows[index]?))
        };
        inner.wave.windows = parameters.filter_map(window).collect();
        inner.returning = match body.graph.returns_once {
            true => Returning::AtHand(None),
            false => Returning::Into(
                result
                    .iter()
                    .map(|leaf| inner.b.local(format!("%{}", inst.id), leaf.scalar.ty(), Shape::Lanes))
                    .collect(),
            ),
        };
        let lifted = inner.run(|_| Ok(arguments.iter().map(|argument| Ok(argument.leaves.clone())).collect()));
        let (returning, has_moved_on) = (std::mem::replace(&mut inner.returning, Returning::ToCaller), inner.finish());
        if has_moved_on {
            self.lower().come_back();
        }
        self.b.resume(self.wave.origin);
        lifted?;
        match returning {
            Returning::Into(registers) => Ok(Some(registers.into_iter().map(|reg| self.b.read(reg)).collect())),
            Returning::AtHand(Some(leaves)) => Ok(Some(leaves)),
            _ if result.is_empty() => Ok(Some(SmallVec::new())),
            _ => Err(unsupported!("the result of Op{:?}", Op::FunctionCall)),
        }
    }
}
