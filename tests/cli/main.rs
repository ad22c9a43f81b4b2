//! The command line, from outside. Nothing here needs LLVM: the binaries are those in `corpus/prebuilt`.

mod bless;
mod check;
mod desk;
mod runner;
mod verdicts;
