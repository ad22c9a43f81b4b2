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

use wavecheck_toolchain::process::Deadline;
use wavecheck_toolchain::{MachineFault, tool};

use crate::{Error, Program, Stop};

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

impl Launch {
    /// Where each `local` argument starts, and then where the last one ends.
    fn shared_offsets(&self) -> (Vec<u64>, u64) {
        let (mut starts, mut used) = (Vec::new(), u64::from(self.shared_bytes));
        for argument in &self.arguments {
            if let Argument::Shared(bytes) = argument {
                starts.push(used.next_multiple_of(128));
                used = used.next_multiple_of(128) + u64::from(*bytes);
            }
        }
        (starts, used)
    }
}

impl Program {
    /// Runs launches in order, each for at most `time_limit`.
    pub fn run(&self, buffers: Vec<Buffer>, launches: &[Launch], time_limit: Duration) -> Result<Run, Error> {
        let seconds = time_limit.as_secs_f64().ceil().min(1e6) as u64;
        if let Some(bytes) = launches.iter().map(|it| it.shared_offsets().1).find(|bytes| *bytes > SHARED_BYTES) {
            return Err(Error::TooMuchSharedMemory { bytes });
        }
        let _span = tracing::info_span!("host", launches = launches.len()).entered();
        let run = || {
            let file = || tempfile::NamedTempFile::new_in(self.folder.path());
            let (script, results) = (file()?, file()?);
            write_script(BufWriter::new(&script), &buffers, launches, seconds)?;
            // The child times each launch itself. This deadline is for a kernel that has wrecked it.
            let deadline = Deadline::after(Duration::from_secs((seconds + 10) * (launches.len() as u64 + 1)));
            let output = deadline.output(Command::new(self.executable()).arg(script.path()).arg(results.path()))?;
            Ok((results.into_file(), output, deadline.has_passed()))
        };
        let (results, output, is_overdue) = run().map_err(MachineFault::scratch(self.folder.path()))?;
        if !output.status.success() && !is_overdue {
            tool::blame_the_machine("the host's executable", output.status, "")?;
        }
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
        let mut starts = launch.shared_offsets().0.into_iter();
        for argument in &launch.arguments {
            match argument {
                Argument::Bytes(bytes) => put(&[0, bytes.len() as u64], bytes)?,
                Argument::Shared(_) => put(&[1, 8, starts.next().unwrap_or_default()], &[])?,
            }
        }
    }
    script.flush()
}

fn stop(output: &Output, seconds: u64) -> Stop {
    const TRAPPED: i32 = 10;
    const CANNOT_RUN: i32 = 11;
    const ALARM: i32 = 14;
    match (output.status.code(), output.status.signal()) {
        (Some(TRAPPED), _) => Stop::Trap,
        (Some(CANNOT_RUN), _) => Stop::Lacks(String::from_utf8_lossy(&output.stderr).into()),
        (_, Some(ALARM)) => Stop::Timeout { seconds },
        _ => Stop::Died(output.status),
    }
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
