//! How a device runs its launches.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use crate::{Garbage, InstructionSet, limits};

#[derive(Clone, Debug)]
pub struct Options {
    pub garbage: Garbage,
    /// With `None`, a launch uses every core if it is big enough to pay for that, has no global atomics and no limit
    /// on steps, and the result is that of running its groups in order. The `races` check, a trace and a watched address always use one thread.
    pub threads: Option<NonZeroUsize>,
    /// For each lane of a kernel with a dynamic stack.
    pub stack_bytes: u32,
    /// Guest instructions for one launch, counted once for each wave that runs them.
    pub max_steps: Option<u64>,
    /// For one launch, by the clock. With neither limit, each work-group gets [`limits::DEFAULT_GROUP_TIME`].
    pub timeout: Option<Duration>,
    /// While this is set, a launch ends at once, as if it had timed out.
    pub cancel: Option<Arc<AtomicBool>>,
    pub check_abi: bool,
    pub check_races: bool,
    /// It needs a program that was loaded for it.
    pub check_order: bool,
    /// Fills [`Outcome::trace`](crate::Outcome::trace).
    pub trace: Option<TraceFocus>,
    /// Fills [`Outcome::last_store`](crate::Outcome::last_store), for the byte at this global address.
    pub watched_address: Option<u64>,
    /// Fills [`Outcome::new_blocks`](crate::Outcome::new_blocks), on one thread.
    pub counts_blocks: bool,
    pub instruction_set: InstructionSet,
    /// A program is compiled with care once it has taken this many steps for each of its instructions.
    pub warm_up_steps: u64,
}

/// The wave to trace, and one lane of it or all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TraceFocus {
    pub group: [u32; 3],
    pub wave: u32,
    pub lane: Option<u32>,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            garbage: Garbage::new(0),
            threads: None,
            stack_bytes: limits::DEFAULT_STACK_BYTES,
            max_steps: None,
            timeout: None,
            cancel: None,
            check_abi: true,
            check_races: false,
            check_order: false,
            trace: None,
            watched_address: None,
            counts_blocks: false,
            instruction_set: InstructionSet::best(),
            warm_up_steps: 4000,
        }
    }
}
