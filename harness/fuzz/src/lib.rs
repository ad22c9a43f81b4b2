//! Internal to wavecheck, with no stable API: the differential fuzzer.
//!
//! A seed gives a kernel as a tree (`generate`), which is written out as LLVM IR (`emit`). Kernels are compiled in packs
//! and compared with the reference (`trial`). For each that fails, `explain` looks for the causes, with the help of
//! `reduce`. A [`Campaign`] spreads that over threads, keeps the tally in a [`Record`], and goes back to the seeds that
//! gave new `opcodes`. It can also change the user's own tests (`mutate`), and have `validate` judge them.

mod campaign;
mod cause;
mod emit;
mod error;
mod explain;
mod flags;
mod generate;
mod graphics;
mod intrinsics;
mod message;
mod mutate;
mod opcodes;
mod record;
mod reduce;
mod tree;
mod trial;
mod types;

pub use campaign::{Campaign, Progress, Stop, Subject};
pub use generate::NEWEST as NEWEST_GENERATOR;
pub use message::every_kind as messages;
pub use mutate::Test;
pub use record::{Bug, Group, Record, Seeds, Tally, merge};

/// The kernel of a seed, with its plan in its comments.
pub fn source(generator: u32, seed: u64) -> String {
    trial::Case::new(generate::kernel(generator, seed), "kernel".into(), emit::Dialect::Kernel).source()
}
