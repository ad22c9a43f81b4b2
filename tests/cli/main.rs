//! The command line, from outside. Nothing here needs LLVM: the binaries are those in `corpus/prebuilt`, and a
//! script stands in for `llc`.

mod bless;
mod check;
mod desk;
mod machine;
mod runner;
mod stored;
mod verdicts;
