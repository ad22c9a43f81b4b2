//! Running the commands of one pipeline side by side.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Child;
use std::thread::{Scope, ScopedJoinHandle};

use wavecheck_toolchain::process::quote;

use super::capture::capture;
use super::syntax::{Redirection, Simple};
use super::utilities::{self, Call};
use super::{Exit, Shell, State};
use crate::BLESS_VARIABLE;

/// A command with its `env`, `not` and `!` taken off.
pub struct Invocation {
    pub args: Vec<OsString>,
    state: State,
    /// Outermost first.
    pub inversions: Vec<Inversion>,
}

#[derive(Clone, Copy)]
pub enum Inversion {
    /// `not`, for which a crash is still a failure.
    Failure,
    /// `not --crash`.
    Crash,
    /// `!`.
    Any,
}

impl Invocation {
    pub fn new(words: Vec<OsString>, mut state: State) -> Result<Invocation, String> {
        let (mut rest, mut inversions) = (&words[..], Vec::new());
        loop {
            let inversion;
            (inversion, rest) = match rest {
                [] => return Err("`not` lacks its command".into()),
                [env, args @ ..] if env == "env" => match state.apply_env(args) {
                    // With no command, `env` prints the environment.
                    [] => return Ok(Invocation { args: vec![env.clone()], state, inversions }),
                    command => (None, command),
                },
                [not, flag, command @ ..] if not == "not" && flag == "--crash" => {
                    let quick = ["LLVM_DISABLE_CRASH_REPORT", "LLVM_DISABLE_SYMBOLIZATION"];
                    state.environment.extend(quick.map(|name| (name.into(), "1".into())));
                    (Some(Inversion::Crash), command)
                }
                [not, command @ ..] if not == "not" => (Some(Inversion::Failure), command),
                [not, command @ ..] if not == "!" => (Some(Inversion::Any), command),
                _ => break,
            };
            inversions.extend(inversion);
        }
        if !inversions.is_empty() {
            // An expectation that is meant to fail must stay wrong.
            state.environment.remove(&OsString::from(BLESS_VARIABLE));
        }
        Ok(Invocation { args: rest.into(), state, inversions })
    }

    fn invert(&self, exit: Exit) -> Exit {
        self.inversions.iter().rev().fold(exit, |exit, inversion| {
            let has_passed = match inversion {
                Inversion::Failure => matches!(exit, Exit::Status(1..)),
                Inversion::Crash => matches!(exit, Exit::Signal(_)),
                Inversion::Any => exit != Exit::SUCCESS,
            };
            Exit::Status((!has_passed).into())
        })
    }
}

/// A command whose words have been expanded.
struct Stage {
    invocation: Invocation,
    redirections: Vec<(Redirection, OsString)>,
    /// As it could be typed.
    text: String,
}

enum Running<'scope> {
    Process(Child),
    Utility(ScopedJoinHandle<'scope, (Exit, Vec<String>)>),
}

impl Shell<'_> {
    /// As with `pipefail`, the last command to fail decides.
    pub(super) fn pipeline(&mut self, commands: &[Simple]) -> Result<Exit, String> {
        let stages: Vec<Stage> = commands.iter().map(|simple| self.stage(simple)).collect::<Result<_, _>>()?;
        let texts: Vec<&str> = stages.iter().map(|stage| &*stage.text).collect();
        self.transcript += &format!("$ {}\n", texts.join(" | "));
        if let Some(Stage { invocation, .. }) = stages.iter().find(|it| State::is_changed_by(&it.invocation.args[0])) {
            let name = invocation.args[0].to_string_lossy();
            if stages.len() > 1 {
                return Err(format!("`{name}` cannot be part of a pipeline"));
            }
            return self.state.change(&name, &invocation.args[1..]).map(|()| invocation.invert(Exit::SUCCESS));
        }
        let mut outcome = Exit::SUCCESS;
        self.lacks_a_verdict = false;
        for (Stage { invocation, .. }, exit) in std::iter::zip(&stages, self.run_stages(&stages)?) {
            let is_internal_error = invocation.args[0] == "wavecheck" && exit == Exit::Status(4);
            self.met_internal_error |= is_internal_error;
            if invocation.invert(exit) != Exit::SUCCESS {
                outcome = invocation.invert(exit);
                self.lacks_a_verdict |= invocation.args[0] == "wavecheck" && matches!(exit, Exit::Status(2 | 3));
                let unwanted = if invocation.inversions.is_empty() { "" } else { ", which `not` does not accept" };
                self.transcript += &format!("[{} ended with {exit}{unwanted}]\n", invocation.args[0].display());
            }
        }
        Ok(outcome)
    }

    fn stage(&self, simple: &Simple) -> Result<Stage, String> {
        let mut words = Vec::new();
        for word in &simple.words {
            words.extend(word.expand(&self.state.directory)?);
        }
        let mut shown: Vec<String> = words.iter().map(|word| quote(&word.to_string_lossy())).collect();
        let mut redirections = Vec::new();
        for (redirection, word) in &simple.redirections {
            let [file] = <[OsString; 1]>::try_from(word.expand(&self.state.directory)?)
                .map_err(|files| format!("the glob of a redirection matches {} files", files.len()))?;
            shown.push(format!("{redirection}{}", quote(&file.to_string_lossy())));
            redirections.push((*redirection, file));
        }
        Ok(Stage { invocation: Invocation::new(words, self.state.clone())?, redirections, text: shown.join(" ") })
    }

    fn run_stages(&mut self, stages: &[Stage]) -> Result<Vec<Exit>, String> {
        let (printed, output) = pipe()?;
        std::thread::scope(|scope| {
            let printed = scope.spawn(|| capture(printed));
            let mut running = Vec::new();
            // Whatever did start must be waited for, even if the rest cannot.
            let started = self.start_all(stages, output, scope, &mut running);
            let exits: Vec<Result<Exit, String>> = running.into_iter().map(|running| self.wait(running)).collect();
            self.transcript += &printed.join().unwrap_or_default();
            if !self.transcript.ends_with('\n') {
                self.transcript.push('\n');
            }
            started.and(exits.into_iter().collect())
        })
    }

    fn start_all<'scope>(
        &self,
        stages: &'scope [Stage],
        output: File,
        scope: &'scope Scope<'scope, '_>,
        running: &mut Vec<Running<'scope>>,
    ) -> Result<(), String> {
        let mut input = File::open("/dev/null").map_err(plumbing)?;
        for (index, stage) in stages.iter().enumerate() {
            let (next_input, stdout) =
                if index + 1 < stages.len() { pipe()? } else { (duplicate(&input)?, duplicate(&output)?) };
            let mut streams = [std::mem::replace(&mut input, next_input), stdout, duplicate(&output)?];
            for (redirection, file) in &stage.redirections {
                redirect(&mut streams, *redirection, file, &self.state.directory)?;
            }
            running.push(self.start(&stage.invocation, streams, scope)?);
        }
        Ok(())
    }

    fn start<'scope>(
        &self,
        Invocation { args, state, .. }: &'scope Invocation,
        [stdin, stdout, stderr]: [File; 3],
        scope: &'scope Scope<'scope, '_>,
    ) -> Result<Running<'scope>, String> {
        if let Some((utility, args)) = utilities::find(args) {
            let call = Call { args, state, stdin, stdout, stderr, warnings: Vec::new() };
            return Ok(Running::Utility(scope.spawn(move || call.run(utility))));
        }
        let name = &args[0];
        let program = match name == "wavecheck" {
            true => Some(self.wavecheck.into()),
            false if state.variable("PATH").is_some() => state.find_program(name),
            false => self.state.find_program(name),
        };
        let program = program.ok_or_else(|| format!("{}: command not found", name.display()))?;
        let mut command = state.command(&program);
        let child = self.deadline.spawn(command.args(&args[1..]).stdin(stdin).stdout(stdout).stderr(stderr));
        child.map(Running::Process).map_err(|error| format!("cannot run {}: {error}", program.display()))
    }

    fn wait(&mut self, running: Running) -> Result<Exit, String> {
        match running {
            Running::Process(child) => {
                let status = self.deadline.wait(child).map_err(plumbing)?;
                Ok(status.code().map_or(Exit::Signal(status.signal().unwrap_or(0)), Exit::Status))
            }
            Running::Utility(thread) => {
                let (exit, warnings) = thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
                self.warnings.extend(warnings);
                Ok(exit)
            }
        }
    }
}

fn redirect(streams: &mut [File; 3], redirection: Redirection, word: &OsString, folder: &Path) -> Result<(), String> {
    let path = folder.join(word);
    let unopened = |error| format!("cannot open {}: {error}", path.display());
    let write = |appends: bool| File::options().create(true).write(true).append(appends).truncate(!appends).open(&path);
    match redirection {
        Redirection::Read => streams[0] = File::open(&path).map_err(unopened)?,
        Redirection::Write { stream, appends } => streams[stream] = write(appends).map_err(unopened)?,
        Redirection::WriteBoth => {
            streams[1] = write(false).map_err(unopened)?;
            streams[2] = duplicate(&streams[1])?;
        }
        Redirection::Duplicate { stream } => streams[stream] = duplicate(&streams[if word == "1" { 1 } else { 2 }])?,
    }
    Ok(())
}

fn pipe() -> Result<(File, File), String> {
    let (reader, writer) = io::pipe().map_err(plumbing)?;
    Ok((OwnedFd::from(reader).into(), OwnedFd::from(writer).into()))
}

fn duplicate(file: &File) -> Result<File, String> {
    file.try_clone().map_err(plumbing)
}

fn plumbing(error: io::Error) -> String {
    format!("cannot run the pipeline: {error}")
}
