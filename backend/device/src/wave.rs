//! The state of one wave between its turns.

use wavecheck_ir::Ty;
use wavecheck_jit::{Plane, Resume, Slot};

use crate::abi::{Call, Snapshots};
use crate::job::Job;
use crate::library::Compiled;
use crate::{GarbageSource, limits};

pub(crate) struct Wave<'a> {
    pub registers: Vec<Plane>,
    /// The registers that have been given garbage or a value, one bit for each. Only a kernel that calls keeps it.
    started: Vec<u64>,
    /// Those of the first 64 functions whose registers are all among them.
    entered: u64,
    garbage_key: usize,
    /// The function that is running, and those that wait for it.
    pub frame: Frame<'a>,
    callers: Vec<Frame<'a>>,
    /// The local registers of all frames.
    pub locals: Vec<Plane>,
    pub private: Vec<u32>,
    pub snapshots: Snapshots<'a>,
    pub steps: i64,
}

#[derive(Clone, Copy)]
pub(crate) struct Frame<'a> {
    pub function: &'a Compiled,
    pub resume: Resume,
    /// Where its local registers start.
    pub locals: usize,
    /// `None` in the kernel's own frame.
    pub call: Option<Call>,
}

impl<'a> Wave<'a> {
    pub fn new(job: &Job, kernel: &'a Compiled) -> Wave<'a> {
        let layout = job.library.layout();
        Wave {
            registers: vec![Plane::ZERO; layout.planes],
            started: vec![0; layout.slots.len().div_ceil(64)],
            entered: 0,
            garbage_key: 0,
            frame: Frame { function: kernel, resume: Resume::default(), locals: 0, call: None },
            callers: Vec::new(),
            locals: Vec::new(),
            private: Vec::new(),
            snapshots: Snapshots::default(),
            steps: 0,
        }
    }

    /// Makes this a new wave, at the start of a kernel. `number` picks its garbage.
    #[inline(always)]
    pub fn start(&mut self, job: &Job, kernel: &'a Compiled, number: u64) {
        self.steps = 0;
        self.private.clear();
        if kernel.calls {
            self.callers.clear();
            self.snapshots.clear();
            self.started.copy_from_slice(&kernel.exposure.mentioned);
            self.entered = 0;
        }
        self.renumber(job, kernel, number);
        self.set_frame(kernel, 0, None);
    }

    /// The same for a wave that has ended without leaving its code once.
    #[inline(always)]
    pub fn renumber(&mut self, job: &Job, kernel: &'a Compiled, number: u64) {
        self.garbage_key = (number as usize).wrapping_mul(131);
        if !kernel.exposure.exposed.is_empty() {
            self.give_garbage(job, kernel, false);
        }
    }

    /// How many frames it has.
    pub fn depth(&self) -> usize {
        self.callers.len() + 1
    }

    /// Pushes a frame, unless the stack is too deep.
    #[inline(always)]
    pub fn call(&mut self, job: &Job, function: &'a Compiled, call: Call) -> bool {
        let locals = self.frame.locals + self.frame.function.code.frame_planes();
        let depth = (job.options.stack_bytes / limits::LEAST_FRAME_BYTES).max(64) as usize;
        if self.depth() > depth || locals * size_of::<Plane>() > limits::FRAME_BYTES {
            return false;
        }
        self.callers.push(self.frame);
        self.enter(job, function, locals, Some(call));
        true
    }

    /// Goes on in another function, which takes the frame over.
    pub fn jump(&mut self, job: &Job, function: &'a Compiled) {
        self.enter(job, function, self.frame.locals, self.frame.call);
    }

    /// False if it was the kernel's own frame.
    #[inline(always)]
    pub fn pop(&mut self) -> bool {
        self.callers.pop().map(|caller| self.frame = caller).is_some()
    }

    #[inline(always)]
    fn enter(&mut self, job: &Job, function: &'a Compiled, locals: usize, call: Option<Call>) {
        let bit = if function.number < 64 { 1 << function.number } else { 0 };
        if self.entered & bit == 0 {
            self.give_garbage(job, function, true);
            self.started.iter_mut().zip(&function.exposure.mentioned).for_each(|(started, more)| *started |= more);
            self.entered |= bit;
        }
        self.set_frame(function, locals, call);
    }

    #[inline(always)]
    fn set_frame(&mut self, function: &'a Compiled, locals: usize, call: Option<Call>) {
        let end = locals + function.code.frame_planes();
        if self.locals.len() < end {
            self.locals.resize(end, Plane::ZERO);
        }
        self.frame = Frame { function, resume: Resume::default(), locals, call };
    }

    /// Gives garbage to the registers that this wave is about to see for the first time. Doing it for all of them at
    /// the wave's start would cost more than a short kernel does.
    #[inline(never)]
    fn give_garbage(&mut self, job: &Job, function: &Compiled, has_run: bool) {
        let words: &mut [u32] = bytemuck::cast_slice_mut(&mut self.registers);
        let is_new =
            |(index, _): &&(u32, Slot)| !has_run || self.started[*index as usize / 64] >> (index % 64) & 1 == 0;
        for &(index, slot) in function.exposure.exposed.iter().filter(is_new) {
            let garbage =
                |plane| job.garbage.plane(GarbageSource::Registers, self.garbage_key + index as usize + plane * 7);
            let words = &mut words[slot.words()];
            if slot.planes == 0 {
                words[..2].copy_from_slice(&garbage(0)[..2]);
            }
            for (plane, lanes) in words.as_chunks_mut().0.iter_mut().enumerate() {
                *lanes = *garbage(plane);
                if slot.ty < Ty::I32 {
                    lanes.iter_mut().for_each(|word| *word &= slot.ty.ones() as u32);
                }
            }
        }
    }
}
