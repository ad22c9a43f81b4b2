//! The registers and the LDS that a kernel's descriptor gives it. On a card, what lies past them belongs to other waves.

use wavecheck_amdgpu_isa::{Place, scalar};
use wavecheck_ir::{Builtin, EntryKind, Fault, FaultKind};

use super::Lifter;
use crate::object::Descriptor;
use crate::program::Linked;
use crate::registers::{COUNTS, Register};

const FILES: [&str; 3] = ["SGPRs", "VGPRs", "AGPRs"];

/// How many registers of each file the code that is being lifted has.
#[derive(Clone, Copy)]
pub enum Counts {
    Unchecked,
    Exactly([u16; 3]),
    /// A function has those of whichever kernel reaches it, which are in [`COUNTS`].
    AtLeast([u16; 3]),
}

impl Counts {
    pub fn of(program: &Linked, kind: EntryKind) -> Self {
        let kernels = &program.image.kernels;
        let counts = match kind {
            EntryKind::Kernel(index) => kernels[index].descriptor.registers.map(Self::Exactly),
            // A compiler can only guess what a function in another object needs.
            _ if program.image.objects > 1 => None,
            _ => (kernels.iter().filter_map(|kernel| kernel.descriptor.registers))
                .reduce(|a, b| [0, 1, 2].map(|file| a[file].min(b[file])))
                .map(Self::AtLeast),
        };
        counts.unwrap_or(Self::Unchecked)
    }
}

impl Lifter<'_> {
    /// Keeps the kernel's counts for the functions that it calls, and checks its LDS.
    pub(super) fn start_counts(&mut self, descriptor: &Descriptor) {
        let (ir, most) = (self.ir, self.target.set.lds_bytes());
        for (count, file) in descriptor.registers.unwrap_or([u16::MAX; 3]).into_iter().zip(0..) {
            ir.write(COUNTS.after(file), ir.i32(count.into()));
        }
        // Where the object is vague about its LDS, the launch has more than the kernel asked for.
        if descriptor.registers.is_some() && self.program.image.header.system == crate::object::System::Hsa {
            let message = format!("the work-group has more LDS than the {most} bytes of {}", self.program.info.target);
            ir.report(
                Fault::new(FaultKind::AbiViolation, message),
                ir.i32(most).below(ir.builtin(Builtin::SharedBytes)),
            );
        }
    }

    pub(super) fn check_count(&mut self, register: Register) {
        let (file, number): (usize, u16) = match register.place() {
            Place::Scalar(number @ ..scalar::FLAT_SCRATCH) => (0, number.into()),
            Place::Vector(number) => (1, number),
            Place::Acc(number) => (2, number),
            _ => return,
        };
        let (Counts::Exactly(least) | Counts::AtLeast(least)) = self.counts else { return };
        if number < least[file].max(self.known.counted[file]) {
            return;
        }
        // Counts are multiples of four, so one test covers the rest of those four, and all below them.
        self.known.counted[file] = (number + 1).next_multiple_of(4);
        let (name, kind) = (register.name(self.target.set), FILES[file]);
        let (count, given) = match self.counts {
            Counts::Exactly(_) => (self.ir.i32(least[file].into()), format!("the {} {kind}", least[file])),
            _ => (self.ir.read(COUNTS.after(file as u32)), format!("the {kind}")),
        };
        let message = format!("{name} is past {given} that the kernel's descriptor asks for");
        self.ir.report(Fault::new(FaultKind::AbiViolation, message), count.below(u64::from(number) + 1));
    }
}
