//! Running one test, and judging it.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use wavecheck_toolchain::process::{Deadline, quote};
use wavecheck_toolchain::scratch::Scratch;

use crate::discover::Test;
use crate::machine::Machine;
use crate::script::{Script, Skip};
use crate::shell::{Exit, Shell, State};
use crate::{BLESS_LOG_VARIABLE, BLESS_VARIABLE, Options, PLAN_LOG_VARIABLE, Record, Status};

/// The exit status with which `wavecheck` reports a finding.
const FINDING: Exit = Exit::Status(1);
const UNSUPPORTED: Exit = Exit::Status(3);
/// How long after its time limit a test is given up, if killing its processes has not ended it.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Case {
    pub test: Test,
    pub options: Arc<Options>,
    pub machine: Arc<Machine>,
    /// Whether to run it even if it would be ignored.
    pub is_forced: bool,
}

impl Case {
    pub fn is_ignored(&self) -> bool {
        self.script(Path::new("/")).is_ok_and(|script| self.reason_to_ignore(&script).is_some())
    }

    pub fn run(&self) -> Record {
        let started = Instant::now();
        let mut attempts = 0;
        let mut record = loop {
            attempts += 1;
            match self.watched_attempt(attempts) {
                Attempt::Final(record) => break record,
                Attempt::Retry => {}
            }
        };
        if record.status.is_failure() {
            record.message += &format!("to repeat it: {}", self.repeat_command());
        } else if attempts > 1 && record.status == Status::Passed {
            record.notes += &format!("{}: warning: it passed only at attempt {attempts}\n", self.test.path.display());
        }
        Record { time: started.elapsed(), ..record }
    }

    /// A built-in command cannot be killed, so an attempt runs on a thread that can be left behind.
    fn watched_attempt(&self, number: u32) -> Attempt {
        let (case, (finished, finish)) = (self.clone(), mpsc::channel());
        std::thread::spawn(move || {
            let attempt = case.attempt(number);
            finished.send(attempt.unwrap_or_else(|why| Attempt::Final(case.record(Status::Broken, why + "\n"))))
        });
        finish.recv_timeout(self.time_limit() + PATIENCE).unwrap_or_else(|error| {
            let (status, what) = match error {
                RecvTimeoutError::Timeout => (Status::TimedOut, self.timed_out()),
                RecvTimeoutError::Disconnected => (Status::Broken, "the runner panicked, which is a bug in it".into()),
            };
            Attempt::Final(self.record(status, format!("{}: {what}\n", self.test.path.display())))
        })
    }

    fn attempt(&self, number: u32) -> Result<Attempt, String> {
        let mut scratch = Scratch::new("wavecheck-test-").map_err(|fault| fault.to_string())?;
        let script = self.script(scratch.path())?;
        if let Some(reason) = self.reason_to_ignore(&script).filter(|_| !self.is_forced) {
            return Ok(Attempt::Final(self.record(Status::Ignored, reason.into())));
        } else if let Some(Skip::MissingTool(reason)) = &script.skip {
            return Err(format!("{}: it {reason}", self.test.path.display()));
        }
        let mut state = State::new(scratch.path().into(), self.machine.environment.clone());
        state.environment.insert("TMPDIR".into(), scratch.path().into());
        state.environment.extend(self.test.config.environment.iter().map(|(name, value)| (name.into(), value.into())));
        let bless_log = (self.options.bless && script.xfail.is_none()).then(|| scratch.path().join(".blessed"));
        if let Some(log) = &bless_log {
            state.environment.extend([(BLESS_VARIABLE.into(), "1".into()), (BLESS_LOG_VARIABLE.into(), log.into())]);
        }
        let plan_log = scratch.path().join(".plans");
        state.environment.remove(std::ffi::OsStr::new(PLAN_LOG_VARIABLE));
        state.environment.extend(script.first_expect.map(|_| (PLAN_LOG_VARIABLE.into(), plan_log.clone().into())));
        let (deadline, wavecheck) = (&Deadline::after(self.time_limit()), &*self.options.wavecheck);
        let mut shell = Shell {
            state,
            wavecheck,
            deadline,
            transcript: String::new(),
            warnings: Vec::new(),
            lacks_a_verdict: false,
            met_internal_error: false,
        };
        let (mut status, mut message) = self.judge(&script, &mut shell);
        if let Some(line) = script.first_expect.filter(|_| !self.was_plan_read(&plan_log) && status == Status::Passed) {
            status = Status::Broken;
            message = format!(
                "{}:{line}: no RUN line reads this EXPECT or CALL, so it checks nothing; add `RUN: wavecheck cross %s`, or give \
                 `--plan %s` to `wavecheck run`\n",
                self.test.path.display()
            );
        }
        if status == Status::ExpectedFailure && shell.lacks_a_verdict {
            let why = "it fails as expected, but because wavecheck met bad input or something unsupported";
            shell.warnings.push(format!("{}: warning: {why}\n", self.test.path.display()));
        }
        if matches!(status, Status::Failed | Status::ExpectedFailure) && number <= script.retries {
            return Ok(Attempt::Retry);
        }

        let mut record = self.record(status, message);
        let mut warnings = [script.warnings, shell.warnings].concat();
        warnings.sort();
        warnings.dedup();
        if self.options.strict && !warnings.is_empty() && !status.is_failure() {
            record.status = Status::Broken;
            record.message = format!("{}: with --strict, a warning is a failure\n", self.test.path.display());
        }
        *if record.status.is_failure() { &mut record.message } else { &mut record.notes } += &warnings.concat();
        record.notes.extend(bless_log.and_then(|log| std::fs::read_to_string(log).ok()));
        if status.is_failure() && std::fs::read_dir(scratch.path()).is_ok_and(|mut files| files.next().is_some()) {
            scratch.keep();
            record.message += &format!("its files are kept in {}\n", scratch.path().display());
        }
        Ok(Attempt::Final(record))
    }

    /// Whether the log names the test, or a file that the test made and that may be a copy of it. The log is removed.
    fn was_plan_read(&self, log: &Path) -> bool {
        let entries = std::fs::read(log).unwrap_or_default();
        let _ = std::fs::remove_file(log);
        let [own, scratch] =
            [&self.test.path, &log.with_file_name(".")].map(|it| it.canonicalize().unwrap_or_default());
        let paths = entries.split(|&byte| byte == 0).map(|entry| Path::new(std::ffi::OsStr::from_bytes(entry)));
        paths.into_iter().any(|path| path == own || path.starts_with(&scratch) || path.starts_with("/dev"))
    }

    /// Runs the lines up to the first that fails.
    fn judge(&self, script: &Script, shell: &mut Shell) -> (Status, String) {
        let path = self.test.path.display();
        for (line, list) in &script.lines {
            let outcome = shell.run(list);
            let (status, what) = match &outcome {
                _ if shell.deadline.has_passed() => (Status::TimedOut, self.timed_out()),
                // Neither `not` nor XFAIL can have meant that.
                _ if shell.met_internal_error => (Status::Broken, "wavecheck or the machine failed".into()),
                Ok(Exit::SUCCESS) => continue,
                Ok(UNSUPPORTED) if script.is_amber => {
                    let reason = shell.transcript.lines().find(|line| line.contains("unsupported: "));
                    return (Status::Ignored, reason.unwrap_or("unsupported").trim().into());
                }
                // A plan that could not run says nothing about the compiler.
                Ok(exit) if script.is_plan_only && *exit != FINDING => (Status::Broken, "the plan did not run".into()),
                Ok(_) if script.xfail.is_some() => (Status::ExpectedFailure, "it failed, as expected".into()),
                Ok(_) if script.is_plan_only => (Status::Failed, "the plan failed".into()),
                Ok(_) => (Status::Failed, "this RUN line failed".into()),
                Err(why) if script.xfail.is_some() => (Status::ExpectedFailure, why.clone()),
                Err(why) => (Status::Failed, why.clone()),
            };
            return (status, format!("{}{path}:{line}: {what}\n", shell.transcript));
        }
        match &script.xfail {
            Some(condition) => (Status::UnexpectedPass, format!("{path}: it passed, in spite of `{condition}`\n")),
            None => (Status::Passed, String::new()),
        }
    }

    fn script(&self, scratch: &Path) -> Result<Script, String> {
        Script::read(&self.test, scratch, &self.options, &self.machine)
    }

    fn reason_to_ignore<'a>(&self, script: &'a Script) -> Option<&'a str> {
        match script.skip.as_ref()? {
            Skip::MissingTool(_) if self.options.strict => None,
            Skip::MissingTool(reason) | Skip::Condition(reason) => Some(reason),
        }
    }

    fn record(&self, status: Status, message: String) -> Record {
        Record { name: self.test.name.clone(), status, message, notes: String::new(), time: Duration::ZERO }
    }

    fn time_limit(&self) -> Duration {
        self.options.time_limit.unwrap_or(self.test.config.time_limit())
    }

    fn timed_out(&self) -> String {
        format!("it was stopped at the time limit of {} s", self.time_limit().as_secs_f64())
    }

    fn repeat_command(&self) -> String {
        if let Some(harness) = &self.options.harness {
            return format!("{} --exact {}", quote(&harness.to_string_lossy()), quote(&self.test.name));
        }
        let Options { wavecheck, features, time_limit, strict, .. } = &*self.options;
        let mut words = vec![wavecheck.display().to_string(), "test".into(), self.test.path.display().to_string()];
        words.extend(self.machine.llvm.iter().map(|llvm| format!("--llvm={llvm}")));
        words.extend(features.iter().map(|feature| format!("--feature={feature}")));
        words.extend(time_limit.map(|limit| format!("--timeout={}", limit.as_secs_f64())));
        words.extend(strict.then(|| "--strict".into()));
        words.extend(self.is_forced.then(|| ["--".into(), "--include-ignored".into()]).into_iter().flatten());
        words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ")
    }
}

enum Attempt {
    Final(Record),
    Retry,
}
