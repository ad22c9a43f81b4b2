//! The child process, and the two files that pass between it and us.
//!
//! Both are made of native 64-bit words and raw bytes. The script has the buffers (address, size, contents) and then
//! the launches, each list after its length. For each launch that ended, the results have the index and contents of
//! each buffer that changed, and then the count of buffers.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Output};
use std::time::Duration;

use wavecheck_toolchain::Error;
use wavecheck_toolchain::process::Deadline;

use crate::{Program, scratch_error};

/// The room for a launch's dynamic shared memory and `local` arguments, as in the runtime.
pub(crate) const SHARED_BYTES: u64 = 1 << 20;

pub struct Buffer {
    /// Where the kernel finds it. No two buffers may be within 64 KiB of each other.
    pub address: u64,
    pub contents: Vec<u8>,
}

pub struct Launch {
    /// An index into [`Program::kernels`].
    pub kernel: usize,
    pub dimensions: u8,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub offset: [u64; 3],
    pub shared_bytes: u32,
    pub arguments: Vec<Argument>,
}

pub enum Argument {
    /// All the bytes of the parameter.
    Bytes(Vec<u8>),
    /// So many bytes of work-group memory.
    Shared(u32),
}

/// Launches that have all run, replayed one at a time.
pub struct Run {
    buffers: Vec<Buffer>,
    results: BufReader<File>,
    /// Why the results end, if they end early.
    stop: Stop,
}

/// Why a launch has no results.
#[derive(Clone, Debug)]
pub enum Stop {
    Trap,
    /// The host has no checks, so it cannot tell a kernel's fault from a limit of its own.
    CannotRun(String),
}

impl Program {
    /// Runs launches in order, each for at most `time_limit`.
    pub fn run(&self, buffers: Vec<Buffer>, launches: &[Launch], time_limit: Duration) -> Result<Run, Error> {
        let seconds = time_limit.as_secs_f64().ceil().min(1e6) as u64;
        let run = || {
            let file = || tempfile::NamedTempFile::new_in(self.folder.path());
            let (script, results) = (file()?, file()?);
            write_script(BufWriter::new(&script), &buffers, launches, seconds)?;
            // The child times each launch itself. This deadline is for a kernel that has wrecked it.
            let deadline = Deadline::after(Duration::from_secs((seconds + 10) * (launches.len() as u64 + 1)));
            let output = deadline.output(Command::new(self.executable()).arg(script.path()).arg(results.path()))?;
            Ok((results.into_file(), output))
        };
        let (results, output) = run().map_err(scratch_error)?;
        Ok(Run { buffers, results: BufReader::new(results), stop: stop(&output, seconds) })
    }
}

fn write_script(mut script: impl Write, buffers: &[Buffer], launches: &[Launch], seconds: u64) -> io::Result<()> {
    let mut put = |words: &[u64], bytes: &[u8]| {
        words.iter().try_for_each(|word| script.write_all(&word.to_ne_bytes()))?;
        script.write_all(bytes)
    };
    put(&[buffers.len() as u64], &[])?;
    for Buffer { address, contents } in buffers {
        put(&[*address, contents.len() as u64], contents)?;
    }
    put(&[launches.len() as u64], &[])?;
    for launch in launches {
        put(&[launch.kernel as u64, seconds, launch.dimensions.into()], &[])?;
        put(&[launch.grid.map(u64::from), launch.block.map(u64::from), launch.offset].concat(), &[])?;
        put(&[launch.shared_bytes.into(), launch.arguments.len() as u64], &[])?;
        let mut used = u64::from(launch.shared_bytes);
        for argument in &launch.arguments {
            match argument {
                Argument::Bytes(bytes) => put(&[0, bytes.len() as u64], bytes)?,
                Argument::Shared(bytes) => {
                    let start = used.next_multiple_of(128);
                    used = start + u64::from(*bytes);
                    put(&[1, 8, start], &[])?;
                }
            }
        }
        if used > SHARED_BYTES {
            return Err(io::Error::other(format!("a launch has over {SHARED_BYTES} bytes of shared memory")));
        }
    }
    script.flush()
}

fn stop(output: &Output, seconds: u64) -> Stop {
    const TRAPPED: i32 = 10;
    const CANNOT_RUN: i32 = 11;
    const ALARM: i32 = 14;
    Stop::CannotRun(match (output.status.code(), output.status.signal()) {
        (Some(TRAPPED), _) => return Stop::Trap,
        (Some(CANNOT_RUN), _) => String::from_utf8_lossy(&output.stderr).into(),
        (_, Some(ALARM)) => {
            format!("the kernel did not end in {seconds} s on the host, where work-items take turns only at barriers")
        }
        _ => format!("the kernel died on the host ({}); it may have undefined behaviour", output.status),
    })
}

impl Run {
    /// Brings the buffers to their state after the next launch.
    pub fn advance(&mut self) -> Result<(), Stop> {
        let mut read = || -> io::Result<()> {
            loop {
                let mut index = [0; 8];
                self.results.read_exact(&mut index)?;
                match self.buffers.get_mut(u64::from_ne_bytes(index) as usize) {
                    Some(buffer) => self.results.read_exact(&mut buffer.contents)?,
                    None => return Ok(()),
                }
            }
        };
        read().map_err(|_| self.stop.clone())
    }

    pub fn buffer(&self, index: usize) -> &[u8] {
        &self.buffers[index].contents
    }
}
