//! gfx1250's named barriers, whose operands are as in LLVM's AMDGPUExecutionSynchronization.

use wavecheck_amdgpu_isa::{Feature, Field, Inst, Place, scalar};
use wavecheck_ir::{Rendezvous, Terminator};

use super::{Lifter, Step, unsupported};
use crate::rows::Control;

/// The bits of M0 that name a barrier, and those that say how many waves it expects.
const NAME: u64 = 0x1f;
const COUNT: u64 = 0x7f << 16;
const LAST_NAME: u32 = 16;

impl Lifter<'_> {
    pub(super) fn named_barrier(&mut self, inst: &Inst, row: Control) -> Step {
        let (ir, source) = (self.ir, inst.operand(Field::Src0).map(|it| it.place));
        let rendezvous = match row {
            _ if !self.target.has(Feature::Clusters) => None,
            Control::InitBarrier => Some(Rendezvous::InitNamed),
            Control::JoinBarrier => Some(Rendezvous::JoinNamed),
            Control::LeaveBarrier => Some(Rendezvous::LeaveNamed),
            Control::Signal => Some(Rendezvous::ArriveNamed),
            Control::WaitForSignals => Some(Rendezvous::WaitNamed),
            _ => None,
        };
        let operand = match source {
            Some(Place::Scalar(scalar::M0)) => Some(self.scalar(scalar::M0) & (NAME | COUNT)),
            Some(Place::Int(name)) if (0..=LAST_NAME).contains(&(name as u32)) => {
                let count = if row == Control::InitBarrier { self.scalar(scalar::M0) & COUNT } else { ir.i32(0) };
                Some(count | name as u64)
            }
            _ if row == Control::LeaveBarrier => Some(ir.i32(0)),
            _ => Some(inst.get(Field::Imm))
                .filter(|&name| row == Control::WaitForSignals && name <= LAST_NAME)
                .map(|name| ir.i32(name)),
        };
        let Some((rendezvous, operand)) = rendezvous.zip(operand) else {
            return Err(unsupported(inst, "for another barrier than the work-group's"));
        };
        let next = self.edge_to(self.next);
        ir.builder().terminate(Terminator::Barrier { rendezvous, lanes: Some(operand.value), next });
        Ok(())
    }
}
