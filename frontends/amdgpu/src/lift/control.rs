//! Branches, calls, barriers and traps.

use wavecheck_amdgpu_isa::{Feature, Field, Inst, Place};
use wavecheck_ir::{Builtin, Fault, FaultKind, Rendezvous, Terminator};

use super::context::LOADS_AT;
use super::flow::{self, branch_target};
use super::operands::{operand, words};
use super::{Lifter, Step, unsupported};
use crate::expr::V;
use crate::registers::{RETURN_CONTEXT, Register};
use crate::rows::{Action, Condition, Control};
use crate::waits::{self, Counter};

/// The number of the work-group's own barrier, among gfx12's.
const GROUP_BARRIER: i8 = -1;
const CLUSTER_BARRIER: i8 = -3;
/// `llvm.debugtrap`, which does nothing without a debugger.
const DEBUG_TRAP: u32 = 3;
const MESSAGE_INTERRUPT: u32 = 1;
const MESSAGE_DEALLOC_VGPRS: u32 = 3;
const MESSAGE_GET_REALTIME: u32 = 0x83;

impl<'a> Lifter<'a> {
    pub(super) fn control(&mut self, inst: &Inst, row: Control) -> Step {
        let (ir, imm) = (self.ir, inst.get(Field::Imm));
        match row {
            Control::Nothing | Control::Branch(Condition::Never) => {}
            Control::Wait(wait) => {
                waits::counts(inst, wait).for_each(|(counter, count)| self.waits.wait(counter, count))
            }
            Control::End => match self.shader.filter(|shader| !shader.has_result) {
                Some(shader) => self.return_or_jump(ir.i64(shader.returns_to), ir.i32(self.context.bits())),
                None => ir.builder().terminate(Terminator::Exit),
            },
            Control::Branch(_) if inst.sources().any(|bytes| Register::at(bytes.place).is_some()) => {
                return Err(unsupported(inst, "with a register"));
            }
            Control::Branch(Condition::Always) => self.go_to(branch_target(inst, self.next)),
            Control::Branch(Condition::Scc(wanted)) => self.branch(inst, self.scc(), wanted),
            Control::Branch(Condition::Any(mask, wanted)) => {
                let any = self.mask_bits(mask).ne(0);
                self.branch(inst, any, wanted);
            }
            Control::GetPc => self.set_result(inst, ir.i64(self.next))?,
            Control::Jump => self.jump(inst)?,
            Control::Call => self.call(inst)?,
            Control::Barrier => self.barrier(Rendezvous::ArriveAndWait),
            Control::Signal | Control::SignalAndAsk
                if operand(inst, Field::Src0)?.place == Place::Int(GROUP_BARRIER) =>
            {
                if row == Control::SignalAndAsk {
                    self.set_scc(ir.builtin(Builtin::BarrierArrivals).eq(0));
                }
                self.barrier(Rendezvous::Arrive);
            }
            Control::WaitForSignals if imm as i16 == i16::from(GROUP_BARRIER) => self.barrier(Rendezvous::Wait),
            Control::Signal | Control::WaitForSignals
                if self.target.has(Feature::Clusters)
                    && inst.sources().any(|it| {
                        [Place::Int(CLUSTER_BARRIER), Place::Imm(CLUSTER_BARRIER as u16 as u32)].contains(&it.place)
                    }) =>
            {
                let next = self.edge_to(self.next);
                let rendezvous =
                    if row == Control::Signal { Rendezvous::ArriveInCluster } else { Rendezvous::WaitInCluster };
                ir.builder().terminate(Terminator::Barrier { rendezvous, lanes: None, next });
            }
            Control::Signal
            | Control::SignalAndAsk
            | Control::WaitForSignals
            | Control::InitBarrier
            | Control::JoinBarrier
            | Control::LeaveBarrier => self.named_barrier(inst, row)?,
            Control::Trap if imm & 0xff == DEBUG_TRAP => {}
            Control::Trap => {
                let (fault, lanes) = (Fault::new(FaultKind::Trap, "the kernel traps"), self.exec().value);
                ir.builder().terminate(Terminator::Fault { fault, lanes });
            }
            Control::Halt if imm & 1 == 0 => {}
            Control::Halt => return Err(Fault::new(FaultKind::Trap, "the wave halts, and waits for a debugger")),
            Control::Illegal => return Err(Fault::new(FaultKind::Trap, "the wave has reached an illegal instruction")),
            Control::Fence => {}
            Control::CountedFence => self.counted(&[(Counter::Vector, ir.bool(true))], |_| Ok(()))?,
            Control::SendMessage if imm == MESSAGE_DEALLOC_VGPRS && self.target.has(Feature::DeallocatesVgprs) => {}
            // The host looks for calls unprompted.
            Control::SendMessage if imm == MESSAGE_INTERRUPT && self.program.has_hostcalls => {}
            Control::AskMessage if inst.get(Field::Src0) == MESSAGE_GET_REALTIME => {
                self.answer(inst, Builtin::Clock)?
            }
            Control::SendMessage | Control::AskMessage => {
                return Err(unsupported(inst, "with a message for the host or for graphics"));
            }
            Control::Clock => self.answer(inst, Builtin::Clock)?,
            Control::WaveIndex => self.answer(inst, Builtin::WaveIndex)?,
            Control::GetHardwareRegister => self.get_hardware_register(inst)?,
            Control::SetHardwareRegister => self.set_hardware_register(inst)?,
            Control::SetMode(at) => self.set_mode(inst, at.into(), 4, ir.i32(imm))?,
            Control::SetBanks => self.change_context(self.context.with_banks(imm as u8)),
            Control::Cycles => self.set_result(inst, ir.builtin(Builtin::Clock))?,
            Control::IndexOn => {
                self.set_indexing(Some(operand(inst, Field::Src0)?), Some(inst.get(Field::Src1)), true)?
            }
            Control::SetIndex => self.set_indexing(Some(operand(inst, Field::Src0)?), None, false)?,
            Control::SetIndexedOperands => self.set_indexing(None, Some(imm), self.context.is_indexing(self.target))?,
            Control::IndexOff => self.change_context(self.context.with_indexed(0)),
        }
        Ok(())
    }

    /// Writes as much of `value` as the scalar destination holds.
    pub(super) fn set_result(&mut self, inst: &Inst, value: V<'a>) -> Step {
        let destination = operand(inst, Field::Dst).or_else(|_| operand(inst, Field::Data))?;
        let words: Vec<_> = words(value).into_iter().take(destination.dwords.into()).collect();
        self.write_words(destination.place, &words, value)
    }

    /// A result that comes back as that of a scalar load does.
    fn answer(&mut self, inst: &Inst, builtin: Builtin) -> Step {
        let value = self.ir.builtin(builtin);
        self.counted(&[(Counter::Scalar, self.ir.bool(true))], |lifter| lifter.set_result(inst, value))
    }

    fn branch(&mut self, inst: &Inst, condition: V<'a>, wanted: bool) {
        let [taken, next] = [branch_target(inst, self.next), self.next].map(|address| self.edge_to(address));
        let (then, otherwise) = if wanted { (taken, next) } else { (next, taken) };
        self.ir.builder().branch(condition.value, then, otherwise);
    }

    fn barrier(&mut self, rendezvous: Rendezvous) {
        if rendezvous != Rendezvous::Wait {
            self.waits.barrier();
        }
        let next = self.edge_to(self.next);
        self.ir.builder().terminate(Terminator::Barrier { rendezvous, lanes: None, next });
    }

    /// The target, if it is a known address inside the present function.
    fn local_target(&self, target: V) -> Option<u64> {
        let around = |address| self.program.image.function_around(address).map(|function| function.address);
        let own = around(self.address)?;
        target
            .as_constant()
            .filter(|&address| address != own && address.is_multiple_of(4) && around(address) == Some(own))
    }

    fn jump(&mut self, inst: &Inst) -> Step {
        let target = self.integer(operand(inst, Field::Src0)?)?;
        match self.local_target(target) {
            Some(address) => self.go_to(address),
            None => {
                let context = self.with_loads(self.ir.i32(self.context.bits()));
                self.return_or_jump(target, context);
            }
        }
        Ok(())
    }

    fn call(&mut self, inst: &Inst) -> Step {
        let ir = self.ir;
        let target = match inst.operand(Field::Src0) {
            Some(source) => self.integer(source)?,
            None => ir.i64(branch_target(inst, self.next)),
        };
        self.set_result(inst, ir.i64(self.next))?;
        self.enter(target);
        Ok(())
    }

    /// Calls `target`, which comes back at the next address.
    pub(super) fn enter(&mut self, target: V<'a>) {
        let ir = self.ir;
        self.makes_calls = true;
        let is_subroutine = self.local_target(target).is_some();
        if !is_subroutine && self.program.waits.as_ref().is_some_and(|it| it.callees_wait(|| self.all_functions_wait()))
        {
            Counter::OF_REGISTERS.into_iter().for_each(|counter| self.waits.wait(counter, 0));
        }
        let entered = if is_subroutine { self.context.for_subroutine() } else { self.context };
        let (context, lanes) = (self.with_loads(ir.i32(entered.bits())).value, self.exec().value);
        let (next, elsewhere) = (ir.new_block(), ir.new_block());
        ir.builder().terminate(Terminator::Call {
            target: target.value,
            context,
            lanes,
            return_address: self.next,
            next,
        });

        // The callee may have changed the mode, or left loads in flight.
        self.switch_to(next);
        let is_same = ir.read(RETURN_CONTEXT).eq(u64::from(self.context.bits()));
        let onward = self.edge_to(self.next);
        ir.builder().branch(is_same.value, onward, elsewhere);
        self.switch_to(elsewhere);
        self.go_on_elsewhere(self.next, ir.read(RETURN_CONTEXT));
    }

    /// Whether each function starts by waiting for every load, as those from LLVM do.
    fn all_functions_wait(&self) -> bool {
        self.program.callable().all(|function| {
            let (mut address, mut missing) = (function.address, Counter::OF_REGISTERS.to_vec());
            while let Ok((decoded, actions)) = flow::fetch(&self.program.image, self.target, address) {
                match actions[0] {
                    Action::Control(Control::Nothing) => {}
                    Action::Control(Control::Wait(wait)) => {
                        missing
                            .retain(|&counter| waits::counts(&decoded.first, wait).all(|count| count != (counter, 0)));
                    }
                    _ => break,
                }
                address += u64::from(decoded.bytes);
            }
            missing.is_empty()
        })
    }

    /// `context` with the loads in flight, which the code that it leads to takes over.
    fn with_loads(&mut self, context: V<'a>) -> V<'a> {
        context | (u64::from(self.waits.hand_over()) << LOADS_AT)
    }

    /// Goes on at `address` in a function of its own, which is lifted for `context`.
    pub(super) fn resume(&mut self, address: u64, context: V<'a>) {
        let context = self.with_loads(context);
        self.go_on_elsewhere(address, context);
    }

    fn go_on_elsewhere(&mut self, address: u64, context: V<'a>) {
        match self.shader.filter(|shader| shader.end == address) {
            Some(shader) => self.return_or_jump(self.ir.i64(shader.returns_to), context),
            None => self.leave(self.ir.i64(address | 1), context),
        }
    }

    pub(super) fn leave(&mut self, target: V<'a>, context: V<'a>) {
        let lanes = self.exec().value;
        self.ir.builder().terminate(Terminator::Leave { target: target.value, context: context.value, lanes });
    }
}
