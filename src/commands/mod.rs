//! One module for each subcommand.

pub mod check;
pub mod compile;
pub mod cross;
pub mod diff;
pub mod fuzz;
pub mod inspect;
pub mod run;
pub mod test;
pub mod triage;
