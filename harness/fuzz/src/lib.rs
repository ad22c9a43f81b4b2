//! Internal to wavecheck, with no stable API: the differential fuzzer.
//!
//! A seed gives a kernel as a tree (`generate`), which is written out as LLVM IR (`emit`). Kernels are compiled in packs
//! and compared with the reference (`trial`). For each that fails, `explain` looks for the causes, with the help of
//! `reduce`. A [`Campaign`] spreads that over threads, and keeps the tally in a [`Record`].

mod campaign;
mod cause;
mod emit;
mod error;
mod explain;
mod generate;
mod record;
mod reduce;
mod tree;
mod trial;
mod types;

pub use campaign::{Campaign, Progress, Stop};
pub use record::{Group, Record, Seeds, Tally, merge};

/// The kernel of a seed, with its plan in its comments.
pub fn source(seed: u64) -> String {
    trial::Case::new(generate::kernel(seed), "kernel".into()).source()
}
