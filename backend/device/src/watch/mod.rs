//! The checks that watch a run. Each keeps its own state and sees only events, and costs nothing while it is off.

pub(crate) mod in_flight;
pub(crate) mod races;
mod shadow;
pub(crate) mod trace;
pub(crate) mod uses;
