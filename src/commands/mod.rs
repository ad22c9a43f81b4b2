//! One module for each subcommand.

pub mod compile;
pub mod cross;
pub mod diff;
pub mod inspect;
pub mod run;
