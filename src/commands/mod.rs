//! One module for each subcommand.

pub mod amber;
pub mod check;
pub mod compile;
pub mod cross;
pub mod diff;
pub mod fuzz;
pub mod inspect;
pub mod llc;
pub mod offloader;
pub mod run;
pub mod test;
pub mod triage;
pub mod validate;
