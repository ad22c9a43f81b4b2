//! The checks that watch a run. Each keeps its own state and sees only events, and costs nothing while it is off.

pub(crate) mod in_flight;
mod precedence;
pub(crate) mod races;
mod shadow;
pub(crate) mod staleness;
pub(crate) mod trace;
pub(crate) mod uses;
mod writers;
