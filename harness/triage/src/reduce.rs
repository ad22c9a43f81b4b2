//! Running `llvm-reduce`, with a test that is a function of ours.
//!
//! `llvm-reduce` starts a program for each candidate. That program only passes the file's name down a named pipe and
//! waits for the answer, so the verdicts can be remembered and the best so far kept.

use std::collections::HashMap;
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use rustix::fs::{CWD, Mode, mkfifoat};
use wavecheck_session::Error;
use wavecheck_toolchain::process::{Deadline, is_interrupted, shell_line};
use wavecheck_toolchain::{Job, MachineFault, tool};

use crate::error::Refusal;
use crate::subject::{Subject, without_names};

const MESSENGER: &str =
    r#"printf '%s\n' "${1##*/}" > "$TMPDIR/questions"; read status < "$TMPDIR/answers"; exit "$status""#;

/// These change a kernel's signature or its contract with other work-items, or only bring in undefined values.
const UNWANTED: [&str; 9] = [
    "arguments",
    "operands-to-args",
    "arguments-to-return",
    "instructions-to-return",
    "function-data",
    "operands-poison",
    "operands-nan",
    "atomic-ordering",
    "syncscopes",
];

/// Offers candidates to `accept` until there are no more or the time is up. It gives false if the time ran out.
pub fn reduce(
    subject: &Subject,
    may_change_signatures: bool,
    limit: Duration,
    mut accept: impl FnMut(&str) -> bool,
) -> Result<bool, Error> {
    let job = Job::new(&subject.build)?;
    let mut command = job.tool("llvm-reduce")?;
    command.current_dir(job.folder()).env("TMPDIR", job.folder()).env("LLVM_DISABLE_SYMBOLIZATION", "1");
    if subject.build.llvm.major() <= 15 {
        command.arg("-opaque-pointers");
    }
    if !may_change_signatures {
        let known = tool::run(Command::new(command.get_program()).arg("--print-delta-passes"), &subject.build.options)?;
        let known = known.stdout + &known.stderr;
        let for_ir = known.lines().take_while(|line| line.trim() != "MIR:").filter_map(|line| line.strip_prefix("  "));
        let wanted: Vec<&str> = for_ir.filter(|pass| !UNWANTED.contains(pass)).collect();
        command.arg(format!("--delta-passes={}", wanted.join(",")));
    }
    command.arg("--test=/bin/sh").arg(format!("--test-arg={}", job.write("sh", MESSENGER)?.display()));
    command.args(["-o", "out.ll"]).arg(job.write("ll", &subject.ir)?);
    subject.build.options.log.iter().for_each(|log| log(&shell_line(&command)));

    let pipe = |name| pipe(&job.folder().join(name)).map_err(MachineFault::scratch(job.folder()));
    let (questions, mut answers) = (pipe("questions")?, pipe("answers")?);
    let (deadline, hasher, mut verdicts) = (Deadline::after(limit), RandomState::new(), HashMap::new());
    let output = std::thread::scope(|scope| {
        let reducer = scope.spawn(|| {
            let output = deadline.output(&mut command);
            // An empty question ends the loop below.
            (&questions).write_all(b"\n").and(output)
        });
        for name in BufReader::new(&questions).lines().map_while(Result::ok).take_while(|name| !name.is_empty()) {
            let ir = without_names(&std::fs::read_to_string(job.folder().join(name)).unwrap_or_default());
            let is_accepted = *verdicts.entry(hasher.hash_one(&ir)).or_insert_with(|| accept(&ir));
            let _ = writeln!(answers, "{}", u8::from(!is_accepted));
        }
        reducer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    });
    match output.map_err(|cause| tool::not_started(command.get_program().as_ref(), cause))? {
        _ if deadline.has_passed() || is_interrupted() => Ok(false),
        output if output.status.success() => Ok(true),
        output => {
            let stderr = String::from_utf8_lossy(&output.stderr);
            tool::blame_the_machine("llvm-reduce", output.status, &stderr)?;
            let said = stderr.lines().rfind(|line| line.contains("rror") || line.contains("isn't")).unwrap_or_default();
            Err(Refusal::Reducer { status: output.status, complaint: said.into() }.into())
        }
    }
}

/// With both ends open here, neither opening it nor the end of a messenger ever blocks or closes it.
fn pipe(path: &Path) -> io::Result<File> {
    mkfifoat(CWD, path, Mode::RUSR | Mode::WUSR)?;
    File::options().read(true).write(true).open(path)
}
