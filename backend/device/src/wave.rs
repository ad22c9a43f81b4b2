//! The state of one wave between its turns.

use wavecheck_ir::Ty;
use wavecheck_jit::{LANES, Plane, Resume, Slot};

use crate::abi::{Call, Snapshots};
use crate::job::Job;
use crate::library::Compiled;
use crate::{GarbageSource, limits};

pub(crate) struct Wave<'a> {
    pub registers: Vec<Plane>,
    /// The registers that have been given garbage or a value, one bit for each. Only a kernel that calls keeps it.
    started: Vec<u64>,
    garbage_key: usize,
    /// Whether every lane has a work-item.
    is_full: bool,
    pub frames: Vec<Frame<'a>>,
    /// The local registers of all frames.
    pub locals: Vec<Plane>,
    pub private: Vec<u32>,
    pub snapshots: Snapshots<'a>,
    pub steps: i64,
}

pub(crate) struct Frame<'a> {
    pub function: &'a Compiled,
    pub resume: Resume,
    /// Where its local registers start.
    pub locals: usize,
    /// `None` in the kernel's own frame.
    pub call: Option<Call>,
}

impl<'a> Wave<'a> {
    pub fn new(job: &Job) -> Wave<'a> {
        let layout = job.library.layout();
        Wave {
            registers: vec![Plane::ZERO; layout.planes],
            started: vec![0; layout.slots.len().div_ceil(64)],
            garbage_key: 0,
            is_full: false,
            frames: Vec::new(),
            locals: Vec::new(),
            private: Vec::new(),
            snapshots: Snapshots::default(),
            steps: 0,
        }
    }

    /// Makes this a new wave, at the start of a kernel. `number` picks its garbage.
    #[inline(always)]
    pub fn start(&mut self, job: &Job, kernel: &'a Compiled, number: u64, is_full: bool) {
        (self.is_full, self.garbage_key, self.steps) = (is_full, (number as usize).wrapping_mul(131), 0);
        self.frames.clear();
        self.private.clear();
        self.snapshots.clear();
        if kernel.calls {
            self.started.copy_from_slice(&kernel.exposure.mentioned);
        }
        self.give_garbage(job, kernel, false);
        self.push(kernel, 0, None);
    }

    /// Pushes a frame, unless the stack is too deep.
    #[inline(always)]
    pub fn enter(&mut self, job: &Job, function: &'a Compiled, call: Option<Call>) -> bool {
        let locals = self.frames.last().map_or(0, |frame| frame.locals + frame.function.code.frame_planes());
        let depth = (job.options.stack_bytes / limits::LEAST_FRAME_BYTES).max(64) as usize;
        if self.frames.len() > depth || locals * size_of::<Plane>() > limits::FRAME_BYTES {
            return false;
        }
        let mentioned = &function.exposure.mentioned;
        if self.started.iter().zip(mentioned).fold(0, |new, (started, mentioned)| new | mentioned & !started) != 0 {
            self.give_garbage(job, function, true);
            self.started.iter_mut().zip(mentioned).for_each(|(started, mentioned)| *started |= mentioned);
        }
        self.push(function, locals, call);
        true
    }

    #[inline(always)]
    fn push(&mut self, function: &'a Compiled, locals: usize, call: Option<Call>) {
        let end = locals + function.code.frame_planes();
        if self.locals.len() < end {
            self.locals.resize(end, Plane::ZERO);
        }
        self.frames.push(Frame { function, resume: Resume::default(), locals, call });
    }

    /// Gives garbage to the registers that this wave is about to see for the first time. Doing it for all of them at
    /// the wave's start would cost more than a short kernel does.
    #[inline(always)]
    fn give_garbage(&mut self, job: &Job, function: &Compiled, has_run: bool) {
        let words: &mut [u32] = bytemuck::cast_slice_mut(&mut self.registers);
        let is_new =
            |(index, _): &&(u32, Slot)| !has_run || self.started[*index as usize / 64] >> (index % 64) & 1 == 0;
        for &(index, slot) in function.exposure.exposed[usize::from(self.is_full)].iter().filter(is_new) {
            let garbage =
                |plane| job.garbage.plane(GarbageSource::Registers, self.garbage_key + index as usize + plane * 7);
            let words = &mut words[slot.words()];
            if slot.planes == 0 {
                words[..2].copy_from_slice(&garbage(0)[..2]);
            }
            for (plane, lanes) in words.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
                *lanes = *garbage(plane);
                if slot.ty < Ty::I32 {
                    lanes.iter_mut().for_each(|word| *word &= slot.ty.ones() as u32);
                }
            }
        }
    }
}
