//! Internal to wavecheck, with no stable API: guest memory, launches and the dynamic checks.
//!
//! A [`Device`] holds one [`Program`] and the buffers of one plan. A fault in the guest is part of a launch's
//! [`Outcome`]; a launch that cannot be made is an [`Error`].

mod access;
mod barrier;
mod error;
mod exposure;
mod garbage;
mod launch;
mod library;
pub mod limits;
mod machine;
mod memory;
mod options;
mod outcome;
mod schedule;
mod watch;
mod wave;
mod worker;

use std::sync::Arc;

pub use error::{ArgumentError, ArgumentProblem, BadInput, Error};
pub use garbage::{Garbage, GarbageSource};
pub use launch::{Argument, Launch};
pub use memory::Buffer;
pub use options::{Options, TraceFocus};
pub use outcome::{Actor, BufferPlace, Finding, FindingKind, Outcome, Unsupported};
pub use watch::trace::{TraceStep, TraceValue};
use wavecheck_ir::Program;
pub use wavecheck_jit::InstructionSet;

use crate::library::Library;
use crate::memory::Memory;

pub struct Device {
    options: Options,
    library: Library,
    memory: Memory,
    garbage: garbage::Pools,
}

impl Device {
    pub fn new(program: Arc<dyn Program>, options: Options) -> Result<Device, Error> {
        let memory = Memory::new(program.info())?;
        let garbage = garbage::Pools::new(&options.garbage);
        Ok(Device { library: Library::new(program, &options), memory, garbage, options })
    }

    /// Gives the guest a buffer. Its address depends only on the pointer width, and on the sizes of the buffers so far.
    pub fn allocate(&mut self, name: &str, contents: Vec<u8>) -> Result<Buffer, Error> {
        self.memory.allocate(name, contents)
    }

    pub fn address(&self, buffer: Buffer) -> u64 {
        self.memory.buffer(buffer).address
    }

    pub fn contents(&self, buffer: Buffer) -> &[u8] {
        self.memory.buffer(buffer).bytes()
    }

    pub fn contents_mut(&mut self, buffer: Buffer) -> &mut [u8] {
        self.memory.buffer_mut(buffer).bytes_mut()
    }

    /// Runs a kernel to its end, or to its first fault. After a fault, the buffers' contents mean nothing.
    pub fn launch(&mut self, launch: &Launch) -> Result<Outcome, Error> {
        let program = self.library.program();
        let (kernel, geometry) = launch::prepare(program, launch, &self.options, &self.garbage, &mut self.memory)?;
        let memory = self.memory.view();
        schedule::run(&schedule::Job::new(&self.library, &self.options, &self.garbage, memory, kernel, geometry))
    }
}
