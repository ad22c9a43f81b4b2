//! Running a suite under libtest's command line, which cargo and nextest expect.

use std::sync::{Arc, Mutex, PoisonError};

use libtest_mimic::{Arguments, Completion, Trial};

use crate::case::Case;
use crate::discover::discover;
use crate::machine::Machine;
use crate::{Error, Options, Results, Status};

/// libtest's flags. It takes any number of filters, where libtest-mimic takes one.
#[derive(clap::Parser)]
#[command(name = "wavecheck test PATH... --", no_binary_name = true, about = None, long_about = None)]
pub struct LibtestFlags {
    #[command(flatten)]
    arguments: Arguments,
    #[arg(hide = true)]
    more_filters: Vec<String>,
    #[arg(long, hide = true)]
    no_capture: bool,
}

impl LibtestFlags {
    /// Whether the tests are only to be named, and not run.
    pub fn lists(&self) -> bool {
        self.arguments.list
    }

    fn selects(&self, trial: &Trial) -> bool {
        let with = |filter: &String| Arguments { filter: Some(filter.clone()), ..self.arguments.clone() };
        !self.arguments.is_filtered_out(trial) || self.more_filters.iter().any(|it| !with(it).is_filtered_out(trial))
    }
}

/// Finds the tests and runs them. Their progress and failures are printed on the way, as libtest prints them.
pub fn run(options: Options, flags: &LibtestFlags) -> Result<Results, Error> {
    let mut arguments = flags.arguments.clone();
    if arguments.test_threads.is_some_and(|threads| !(1..=1024).contains(&threads)) {
        return Err(Error::Threads);
    }
    if let Some(path) = &arguments.logfile {
        std::fs::File::create(path).map_err(|cause| Error::File { action: "write", path: path.into(), cause })?;
    }
    if !arguments.list {
        wavecheck_toolchain::scratch::probe().map_err(wavecheck_toolchain::Error::from)?;
    }
    let mut tests = discover(&options.paths)?;
    for test in tests.iter_mut().filter(|_| !options.substitutions.is_empty()) {
        Arc::make_mut(&mut test.config).substitutions.extend(options.substitutions.clone());
    }
    let (machine, options) = (Arc::new(Machine::new(&options)?), Arc::new(options));
    let records = Arc::new(Mutex::new(Vec::new()));
    let is_forced = arguments.ignored || arguments.include_ignored;
    let trial = |test| {
        let (case, records) =
            (Case { test, options: options.clone(), machine: machine.clone(), is_forced }, records.clone());
        // libtest-mimic gives a reason only for a test that is ignored once it runs. So the flag is set only for
        // `--ignored`, which is also how nextest learns what to skip.
        let is_ignored = arguments.ignored && case.is_ignored();
        let trial = Trial::ignorable_test(case.test.name.clone(), move || {
            let record = case.run();
            let outcome = match record.status {
                Status::Ignored => Ok(Completion::ignored_with(&record.message)),
                status if status.is_failure() => Err(record.message.as_str().into()),
                _ => Ok(Completion::Completed),
            };
            records.lock().unwrap_or_else(PoisonError::into_inner).push(record);
            outcome
        });
        trial.with_ignored_flag(is_ignored)
    };
    let trials: Vec<Trial> = tests.into_iter().map(trial).collect();
    if !flags.more_filters.is_empty() {
        let skip = trials.iter().filter(|trial| !flags.selects(trial)).map(|trial| trial.name().into()).collect();
        arguments = Arguments { filter: None, exact: true, skip, ..arguments };
    }
    // The counts in its conclusion follow from the records.
    let _ = libtest_mimic::run(&arguments, trials);
    let mut records = std::mem::take(&mut *records.lock().unwrap_or_else(PoisonError::into_inner));
    records.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(Results { llvm: machine.llvm.as_ref().map(ToString::to_string), records })
}
