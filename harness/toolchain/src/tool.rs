//! Running one tool, and telling whose fault its failure is.

use std::io::{self, ErrorKind};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Output};

use rustix::process::{Resource, getrlimit};
use signal_hook::consts::{SIGHUP, SIGINT, SIGKILL, SIGTERM, SIGXCPU, SIGXFSZ};

use crate::process::{Deadline, shell_line};
use crate::{BadInput, Crash, Error, MachineFault, Options, Outside, scratch};

/// What a tool says when the fault is its own. GlobalISel gives up on valid IR with a plain exit.
const CRASH_MARKS: [&str; 4] =
    ["\nStack dump:", "failed due to signal", "LLVM ERROR: unable to ", "LLVM ERROR: cannot select"];

/// What marks the line that says why a tool crashed.
const REASON_MARKS: [&str; 5] = ["Assertion", "LLVM ERROR", "UNREACHABLE", "Bad machine code", "error in backend"];

/// How the C library words the errors that no input can cause, and clang the signals that its children got.
const SHORTAGES: [&str; 8] = [
    "No space left on device",
    "Disk quota exceeded",
    "File too large",
    "File size limit exceeded",
    "Too many open files",
    "Cannot allocate memory",
    "Resource temporarily unavailable",
    "failed to map segment from shared object",
];

/// A compiler that cannot do with this much memory is more likely to have run away than to have been starved.
const AMPLE_MEMORY: u64 = 4 << 30;

/// What a tool that succeeded printed.
pub struct Printed {
    pub stdout: String,
    pub stderr: String,
}

/// Runs a tool under the time limit.
pub fn run(command: &mut Command, options: &Options) -> Result<Printed, Error> {
    let line = shell_line(command);
    if let Some(log) = &options.log {
        log(&line);
    }
    let program = PathBuf::from(command.get_program());
    let tool = program.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let _span = tracing::debug_span!("tool", name = tool).entered();
    let deadline = Deadline::after(options.time_limit);
    // Symbolising a crash takes seconds, and reduction meets hundreds.
    let Output { status, stdout, stderr } = deadline
        .output(command.env("LLVM_DISABLE_SYMBOLIZATION", "1"))
        .map_err(|cause| not_started(&program, cause))?;
    let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    let reason = if status.success() {
        return Ok(Printed { stdout, stderr });
    } else if deadline.has_passed() {
        format!("it did not finish in {} s", options.time_limit.as_secs_f64())
    } else {
        blame_the_machine(&tool, status, &stderr)?;
        let Some(reason) = crash_reason(status, &stderr) else {
            // glslang complains on its standard output.
            let stderr = if stderr.is_empty() { stdout } else { stderr };
            return Err(BadInput::Rejected { tool, stderr }.into());
        };
        reason
    };
    let pass = stderr.rsplit_once("Running pass ").and_then(|(_, rest)| Some(rest.split(['\'', '"']).nth(1)?.into()));
    Err(Error::Crash(Crash { tool, reason, pass, command: line, stderr }.into()))
}

/// Why a program could not be started, or its output collected.
pub fn not_started(program: &Path, cause: io::Error) -> Error {
    if let Err(fault) = scratch::probe() {
        return fault.into();
    }
    let is_no_program = matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied)
        || rustix::io::Errno::from_io_error(&cause) == Some(rustix::io::Errno::NOEXEC);
    let (program, cause) = (program.into(), cause.into());
    if is_no_program {
        BadInput::NotRunnable { program, cause }.into()
    } else {
        MachineFault::Spawn { program, cause }.into()
    }
}

/// Fails if it was the machine that made a tool fail.
pub fn blame_the_machine(tool: &str, status: ExitStatus, stderr: &str) -> Result<(), MachineFault> {
    let cause = match status.signal() {
        Some(SIGXFSZ) => Some(Outside::FileSizeLimit),
        Some(SIGXCPU) => Some(Outside::CpuLimit),
        Some(SIGKILL) => Some(Outside::Kill),
        Some(signal @ (SIGHUP | SIGINT | SIGTERM)) => Some(Outside::Signal(signal)),
        _ => None,
    };
    if let Some(cause) = cause {
        return Err(MachineFault::Stopped { tool: tool.into(), cause });
    }
    let is_capped = |resource| getrlimit(resource).current.is_some_and(|bytes| bytes < AMPLE_MEMORY);
    let is_shortage = |line: &&str| {
        // A diagnostic may quote the source, which can hold any words, but not at the very end of a line of this form.
        let last = line.trim_end_matches(" (core dumped)").rsplit_once(": ").map_or("", |(_, last)| last);
        SHORTAGES.contains(&last)
            || matches!(last, "out of memory" | "Out of memory" | "std::bad_alloc" | " std::bad_alloc")
                && (is_capped(Resource::As) || is_capped(Resource::Data))
    };
    if let Some(line) = stderr.lines().find(is_shortage) {
        return Err(MachineFault::Starved { tool: tool.into(), complaint: line.into() });
    }
    // On a full disk a tool cannot even leave its complaint.
    scratch::probe()
}

/// Why a tool crashed, unless it only refused its input.
fn crash_reason(status: ExitStatus, stderr: &str) -> Option<String> {
    if let Some(report) = sanitizer_report(stderr) {
        return Some(report.into());
    }
    let has_crashed = status.signal().is_some() || CRASH_MARKS.iter().any(|mark| stderr.contains(mark));
    let reason = stderr.lines().find(|line| REASON_MARKS.iter().any(|mark| line.contains(mark)));
    has_crashed.then(|| reason.map_or_else(|| status.to_string(), str::to_owned))
}

/// The gist of a report by a sanitizer that the tool was built with. They all end with a plain exit.
fn sanitizer_report(stderr: &str) -> Option<&str> {
    let is_named = |text: &&str| text.split_once(':').is_some_and(|(name, _)| name.ends_with("Sanitizer"));
    let summary = stderr.lines().filter_map(|line| line.strip_prefix("SUMMARY: ")).find(is_named);
    let heading = || {
        let headings = stderr.lines().filter_map(|line| line.strip_prefix("==")?.split_once("==")?.1.split_once(": "));
        headings.map(|(_, rest)| rest).find(is_named)
    };
    let undefined = || stderr.lines().find(|line| line.contains(": runtime error: ") && !line.starts_with(' '));
    summary.or_else(heading).or_else(undefined)
}
