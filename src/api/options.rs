//! How programs are loaded and run.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use wavecheck_session::Settings;

use crate::Error;
use crate::usage::Usage;

/// How programs are loaded and run. Each method does what the command line's flag of that name does.
///
/// ```
/// let options = wavecheck::Options::new().checks("waits,races")?.max_steps(1_000_000);
/// # Ok::<(), wavecheck::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Options {
    pub(crate) settings: Settings,
    pub(crate) target: Option<String>,
}

impl Options {
    /// The command line's defaults.
    pub fn new() -> Options {
        Options::default()
    }

    /// The optional checks, as names between commas, or `all` or `none`.
    pub fn checks(mut self, names: &str) -> Result<Options, Error> {
        self.settings.checks = names.parse().map_err(|why| Error::new(Usage::Value { what: "checks", why }))?;
        Ok(self)
    }

    /// The target to take from a bundle or a host object that has several.
    pub fn target(self, target: &str) -> Options {
        Options { target: Some(target.into()), ..self }
    }

    /// Seeds the garbage in undefined state.
    pub fn seed(mut self, seed: u64) -> Options {
        self.settings.seed = seed;
        self
    }

    /// Ends a launch with the finding `timeout` after so many instructions.
    pub fn max_steps(mut self, steps: u64) -> Options {
        self.settings.max_steps = Some(steps);
        self
    }

    /// Ends a launch with the finding `timeout` after so long.
    pub fn timeout(mut self, limit: Duration) -> Options {
        self.settings.timeout = Some(limit);
        self
    }

    /// The stack of each work-item, for kernels whose stack has no static bound.
    pub fn stack_size(mut self, bytes: u32) -> Options {
        self.settings.stack_size = Some(bytes);
        self
    }

    /// The size of SPIR-V's subgroups: a power of two up to 64.
    pub fn subgroup_size(mut self, lanes: u32) -> Options {
        self.settings.subgroup_size = Some(lanes);
        self
    }

    /// Ends launches with [`ErrorKind::Cancelled`](crate::ErrorKind::Cancelled) while another thread has this flag set.
    pub fn cancel_on(mut self, flag: Arc<AtomicBool>) -> Options {
        self.settings.cancel = Some(flag);
        self
    }

    pub(crate) fn of(settings: Settings) -> Options {
        Options { settings, target: None }
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.settings.cancel.as_ref().is_some_and(|flag| flag.load(Ordering::Relaxed))
    }
}
