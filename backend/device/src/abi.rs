//! The `abi` check: a function must return with the registers that it promises to preserve as it found them.

use wavecheck_ir::{Origin, Shape, Ty};
use wavecheck_jit::{LANES, Plane, Slot};

use crate::job::Job;
use crate::library::Compiled;
use crate::machine::Machine;
use crate::{Finding, FindingKind};

#[derive(Clone, Copy)]
pub(crate) struct Call {
    pub return_address: u64,
    pub origin: Origin,
}

/// What a wave's calls found on entry.
#[derive(Default)]
pub(crate) struct Snapshots<'a> {
    taken: Vec<Snapshot<'a>>,
    words: Vec<u32>,
}

struct Snapshot<'a> {
    function: &'a Compiled,
    depth: usize,
    start: usize,
}

impl<'a> Snapshots<'a> {
    pub fn clear(&mut self) {
        self.taken.clear();
        self.words.clear();
    }

    /// A frame has one snapshot for the function that was called, and one for each other that it reaches by tail calls.
    #[inline(never)]
    pub fn take(&mut self, job: &Job, function: &'a Compiled, registers: &[Plane], depth: usize) {
        let mut own = self.taken.iter().rev().take_while(|snapshot| snapshot.depth == depth);
        if own.any(|snapshot| std::ptr::eq(snapshot.function, function)) {
            return;
        }
        self.taken.push(Snapshot { function, depth, start: self.words.len() });
        let registers: &[u32] = bytemuck::cast_slice(registers);
        for &index in &function.preserved {
            self.words.extend_from_slice(&registers[job.library.layout().slots[index as usize].words()]);
        }
    }

    #[inline(always)]
    pub fn has_any(&self, depth: usize) -> bool {
        self.taken.last().is_some_and(|snapshot| snapshot.depth == depth)
    }

    /// Checks and drops the snapshots of the frame that is returning.
    pub fn compare(
        &mut self,
        machine: &mut Machine,
        registers: &[Plane],
        depth: usize,
        origin: Origin,
        call: Option<Call>,
    ) {
        let (job, registers): (_, &[u32]) = (machine.job, bytemuck::cast_slice(registers));
        while let Some(snapshot) = self.taken.pop_if(|snapshot| snapshot.depth == depth) {
            let mut saved = &self.words[snapshot.start..];
            for &index in &snapshot.function.preserved {
                let slot = job.library.layout().slots[index as usize];
                let (now, before) =
                    (&registers[slot.words()], saved.split_off(..slot.words().len()).unwrap_or_default());
                let Some((lane, old, new)) = difference(slot, job.kernel.wave_size, before, now) else { continue };
                // One finding for each register that a return changes.
                machine.note((FindingKind::AbiViolation, origin, Origin(index.into())), |machine| {
                    let (function, name) =
                        (&snapshot.function.name, &job.library.program().info().registers.all()[index as usize].name);
                    let message = format!(
                        "`{function}` must preserve {name}, but returns with it changed from {old:#x} to {new:#x}"
                    );
                    let other = call.map(|call| job.actor(machine.who(1 << lane), call.origin));
                    Finding { other, ..machine.finding(FindingKind::AbiViolation, message, 1 << lane, origin) }
                });
            }
            self.words.truncate(snapshot.start);
        }
    }
}

/// The first lane that differs, with its value before and after.
fn difference(slot: Slot, wave_size: u32, before: &[u32], now: &[u32]) -> Option<(usize, u64, u64)> {
    if before == now {
        return None;
    }
    let value = |words: &[u32], lane: usize| match (slot.planes, slot.shape, slot.ty) {
        (0, Shape::Lanes, Ty::I1) => (u64::from(words[1]) << 32 | u64::from(words[0])) & u64::MAX >> (64 - wave_size),
        (0, ..) => (u64::from(words[1]) << 32 | u64::from(words[0])) & slot.ty.ones(),
        _ => u64::from(words.get(LANES + lane).copied().unwrap_or(0)) << 32 | u64::from(words[lane]),
    };
    (0..wave_size as usize).map(|lane| (lane, value(before, lane), value(now, lane))).find(|(_, old, new)| old != new)
}
