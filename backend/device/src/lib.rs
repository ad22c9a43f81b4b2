//! Internal to wavecheck, with no stable API: guest memory, launches and the dynamic checks.
//!
//! A [`Device`] holds one [`Program`] and the buffers of one plan. A fault in the guest is part of a launch's
//! [`Outcome`]; a launch that cannot be made is an [`Error`].
//!
//! Each module uses only those before it: `limits`, `garbage`, `options`, `error`, `outcome`, `event`, `loan`, `memory`,
//! `claims`, `launch`, `exposure`, `library`, `watch`, `job`, `machine`, `access`, `abi`, `wave`, `barrier`,
//! `named_barriers`, `cluster`, `worker`, `schedule`, `unused`.

mod abi;
mod access;
mod barrier;
mod claims;
mod cluster;
mod error;
mod event;
mod exposure;
mod garbage;
mod job;
mod launch;
mod library;
pub mod limits;
mod loan;
mod machine;
mod memory;
mod named_barriers;
mod options;
mod outcome;
mod schedule;
mod unused;
mod watch;
mod wave;
mod worker;

use std::sync::Arc;

pub use error::{ArgumentError, ArgumentProblem, BadInput, Error};
pub use garbage::{Garbage, GarbageSource};
pub use launch::{Argument, Launch};
pub use loan::{Loan, LoanMemory};
pub use memory::{Buffer, Written};
pub use options::{Options, TraceFocus};
pub use outcome::{Actor, BufferPlace, Finding, FindingKind, Images, Outcome, TraceStep, TraceValue, Unsupported};
use wavecheck_ir::Program;
pub use wavecheck_jit::InstructionSet;

use crate::job::Job;
use crate::library::Library;
use crate::machine::{Record, Stop};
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
        Ok(Device {
            library: Library::new(program, &options, options.trace.is_some(), access::handler),
            memory,
            garbage,
            options,
        })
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

    /// Which of a buffer's bytes the launches so far have stored to, or updated atomically.
    pub fn written(&self, buffer: Buffer) -> Written<'_> {
        self.memory.buffer(buffer).written()
    }

    /// Starts [`Device::written`] afresh.
    pub fn forget_writes(&mut self, buffer: Buffer) {
        self.memory.buffer_mut(buffer).forget_writes();
    }

    /// Starts [`Outcome::new_blocks`] afresh.
    pub fn forget_blocks(&mut self) {
        self.library.epoch += 1;
    }

    /// What the program's own variables hold now, at an address that [`Program::variable`] gives.
    pub fn image(&self, address: u64, bytes: usize) -> Option<&[u8]> {
        self.memory.image(address, bytes)
    }

    /// Gives those variables their first contents again.
    pub fn reset_image(&mut self) {
        self.memory.reset_image(self.library.program().info());
    }

    pub fn contents_mut(&mut self, buffer: Buffer) -> &mut [u8] {
        self.memory.buffer_mut(buffer).bytes_mut()
    }

    /// Lets `work` launch kernels on the caller's own memory, as further buffers.
    #[allow(unsafe_code)]
    pub fn with_loans<T>(&mut self, loans: &mut [Loan], work: impl FnOnce(&mut Lending) -> T) -> Result<T, Error> {
        let mut lending = Lending { device: self, buffers: Vec::new() };
        // SAFETY: dropping `lending` ends the loans, and `work` can neither keep it nor get the device out of it.
        lending.buffers = unsafe { lending.device.memory.lend(loans) }?;
        Ok(work(&mut lending))
    }

    /// Runs a kernel to its end, or to its first fault. After a fault, the buffers' contents mean nothing.
    pub fn launch(&mut self, launch: &Launch) -> Result<Outcome, Error> {
        self.launch_with(launch, &Images::default())
    }

    /// As [`Device::launch`], for one work-group whose shared and private memory grow to hold `images`, and start with
    /// them. The caller must know where the kernel keeps nothing of its own.
    pub fn launch_with(&mut self, launch: &Launch, images: &Images) -> Result<Outcome, Error> {
        let _span = tracing::info_span!("launch", kernel = launch.kernel).entered();
        let Device { options, library, memory, garbage } = self;
        let prepared = launch::prepare(library.program(), launch, images, options, garbage, memory)?;
        let mut may_trust = true;
        let (steps, mut records) = loop {
            let job = Job::new(library, options, garbage, memory.view(), prepared, images);
            let job = Job { trusts_inputs: std::mem::take(&mut may_trust) && job.may_trust_inputs(), ..job };
            let (records, steps) = (schedule::run(&job)?, job.steps.into_inner());
            records.iter().for_each(|record| memory.mark(&record.has_written));
            match &records[..] {
                [Record { stop: Some((_, stop)), originals, .. }] if matches!(**stop, Stop::Mistrust) => {
                    tracing::debug!("running again, since an input is written");
                    memory.restore(originals);
                }
                _ => break (steps, records),
            }
        };
        if let [record] = &mut records[..]
            && unused::may_drop_races(record)
        {
            unused::drop_harmless_races(self, prepared, images, record);
        }
        schedule::gather(steps, records)
    }
}

/// A device, while it has some loans.
pub struct Lending<'a> {
    device: &'a mut Device,
    buffers: Vec<Buffer>,
}

impl Lending<'_> {
    /// For each loan, its handle and its address.
    pub fn buffers(&self) -> Vec<(Buffer, u64)> {
        self.buffers.iter().map(|&buffer| (buffer, self.device.address(buffer))).collect()
    }

    pub fn launch(&mut self, launch: &Launch) -> Result<Outcome, Error> {
        self.device.launch(launch)
    }
}

impl Drop for Lending<'_> {
    fn drop(&mut self) {
        self.device.memory.end_loans();
    }
}
