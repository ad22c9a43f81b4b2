//! A source, run natively as the reference.

use std::sync::Arc;
use std::time::Duration;

use wavecheck_host::{self as host, Program, Stop};
use wavecheck_ir::layout::AddressMap;
use wavecheck_ir::{Kernel, Param, ParamKind};
use wavecheck_plan::{Buffer, Launch, Plan};

use crate::{Error, Executable, Executor, Finding, Kind, Outcome, Pointers, Reached, Settings, Value, Variant, bind};

/// How long a launch may take, unless `--timeout` says.
const TIME_LIMIT: Duration = Duration::from_secs(30);

impl Variant {
    /// The variant that others are judged by.
    pub fn native(name: String, program: Arc<Program>) -> Variant {
        let kernels = program.kernels.iter().map(kernel).collect();
        Variant::new(name, Box::new(Native { program, kernels }))
    }
}

struct Native {
    program: Arc<Program>,
    kernels: Vec<Kernel>,
}

fn kernel(kernel: &host::Kernel) -> Kernel {
    let param = |param: &host::Param| Param {
        name: param.name.clone(),
        type_name: None,
        kind: match param.kind {
            host::ParamKind::Pointer => ParamKind::Pointer,
            host::ParamKind::Shared => ParamKind::Shared { align: 1, base: 0, null: 0 },
            host::ParamKind::Integer => ParamKind::Integer,
            host::ParamKind::Float => ParamKind::Float,
            host::ParamKind::Aggregate => ParamKind::Bytes,
            host::ParamKind::Opaque => ParamKind::Unsupported,
        },
        offset: 0,
        bytes: param.bytes,
    };
    kernel_of_source(kernel.name.clone(), kernel.is_entry_point, kernel.params.iter().map(param).collect())
}

/// A kernel that no back end has laid out.
pub fn kernel_of_source(name: String, is_entry_point: bool, params: Vec<Param>) -> Kernel {
    Kernel {
        name,
        is_entry_point,
        params,
        argument_bytes: 0,
        wave_size: 1,
        shared_bytes: 0,
        private_bytes: 0,
        dynamic_stack: true,
        max_group_size: None,
        required_group_size: None,
        details: Vec::new(),
    }
}

impl Executable for Native {
    fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }

    fn is_reference(&self) -> bool {
        true
    }

    fn start<'a>(&'a self, plan: &'a Plan, settings: &Settings) -> Result<Box<dyn Executor + 'a>, Error> {
        // With the device's addresses, a kernel that stores a pointer stores the same bits.
        let place =
            |(earlier, buffer): (usize, &Buffer)| AddressMap::WIDE.place_buffer(earlier, None, buffer.size() as u64);
        let addresses: Vec<u64> = plan.buffers.iter().enumerate().map(place).collect();
        let launch = |launch: &Launch| {
            let bound = bind(plan, launch, &self.kernels, &Pointers { bytes: 8, buffers: &addresses })?;
            let argument = |value| match value {
                Value::Buffer(index) => host::Argument::Bytes(u64::to_ne_bytes(addresses[index]).into()),
                Value::Null => host::Argument::Bytes(vec![0; 8]),
                Value::Shared(bytes) => host::Argument::Shared(bytes),
                Value::Bytes(bytes) => host::Argument::Bytes(bytes),
            };
            let Launch { dimensions, grid, block, offset, shared_bytes, .. } = *launch;
            let arguments = bound.values.into_iter().map(argument).collect();
            Ok(host::Launch { kernel: bound.kernel, dimensions, grid, block, offset, shared_bytes, arguments })
        };
        let launches: Vec<host::Launch> = plan.launches().map(launch).collect::<Result<_, Error>>()?;
        let buffers = std::iter::zip(&addresses, &plan.buffers)
            .map(|(&address, buffer)| host::Buffer { address, contents: buffer.initial_bytes() });
        Ok(Box::new(self.program.run(buffers.collect(), &launches, settings.timeout.unwrap_or(TIME_LIMIT))?))
    }
}

impl Executor for host::Run {
    fn launch(&mut self, launch: &Launch) -> Result<Outcome, Error> {
        let stopped = Outcome { stopped: true, ..Outcome::default() };
        Ok(match self.advance() {
            Ok(()) => Outcome::default(),
            Err(Stop::Trap) => {
                let trap = Finding { kind: Kind::Trap, message: "the kernel trapped".into(), ..Finding::default() };
                Outcome { findings: vec![trap], ..stopped }
            }
            Err(stop) => Outcome { unsupported: Some(Reached::new(stop, launch, None)), ..stopped },
        })
    }

    fn buffer(&self, index: usize) -> &[u8] {
        host::Run::buffer(self, index)
    }
}
