//! Takes a wave from one function to another.

use wavecheck_ir::{Entry, EntryKind, LiftError, Origin};

use super::{Next, Worker};
use crate::abi::Call;
use crate::library::Compiled;
use crate::machine::Stop;
use crate::wave::Wave;
use crate::{BadInput, Finding, FindingKind};

impl<'a> Worker<'a> {
    /// Takes the wave to the function that its code has named. With no `call`, it jumps there.
    #[inline(always)]
    pub(super) fn call(&mut self, wave: &mut Wave<'a>, call: Option<Call>, origin: Origin) -> Next {
        let ([address, context, _], job) = (self.context.exit, self.job);
        let kind = if call.is_some() { EntryKind::Call } else { EntryKind::Jump };
        let entry = Entry { kind, address, context: context as u32, wave_size: job.kernel.wave_size };
        let slot = (address.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 60) as usize;
        let known = self.recent[slot].filter(|(known, _)| *known == entry).map(|(_, function)| function);
        let Some(function) = known.or_else(|| self.fetch(entry, slot, origin)) else { return Next::Pause };
        match call {
            None => wave.jump(job, function),
            Some(call) if wave.call(job, function, call) => {}
            Some(_) => {
                let message = format!("calls are nested {} deep; --stack-size allows more", wave.depth());
                self.refuse_call(FindingKind::StackOverflow, message, origin);
                return Next::Pause;
            }
        }
        if !function.preserved.is_empty() && job.options.check_abi {
            wave.snapshots.take(job, function, &wave.registers, wave.depth());
        }
        Next::Run
    }

    /// A function that is to go in this `slot` of the recent ones. Without one, the launch has ended.
    #[inline(never)]
    fn fetch(&mut self, entry: Entry, slot: usize, origin: Origin) -> Option<&'a Compiled> {
        let known = self.functions.get(&entry).copied();
        match known.map_or_else(|| self.job.library.function(entry, self.tier), Ok) {
            Ok(function) => {
                function.code.prepare(&mut self.context);
                self.functions.insert(entry, function);
                self.recent[slot] = Some((entry, function));
                return Some(function);
            }
            Err(LiftError::NotCode(what)) => {
                let verb = if entry.kind == EntryKind::Call { "calls" } else { "jumps to" };
                self.refuse_call(FindingKind::BadIndirectCall, format!("{verb} {:#x}: {what}", entry.address), origin);
            }
            Err(LiftError::Malformed(refusal)) => self.machine.stop(Stop::Error(BadInput::Binary(refusal).into())),
            Err(LiftError::Internal(error)) => self.machine.stop(Stop::Error(error.into())),
            Err(LiftError::Unsupported(what)) => {
                self.machine.unsupported(what.to_string(), self.context.exit[2], origin)
            }
        }
        None
    }

    #[cold]
    fn refuse_call(&mut self, kind: FindingKind, message: String, origin: Origin) {
        let [address, _, lanes] = self.context.exit;
        let finding = Finding { address: Some(address), ..self.machine.finding(kind, message, lanes, origin) };
        self.machine.stop(Stop::Finding(finding));
    }
}
