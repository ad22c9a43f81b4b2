//! Runs AMDGPU code objects and SPIR-V modules on the CPU, to test the compilers that made them.
//!
//! Load a [`Program`], and launch its kernels on your own slices:
//!
//! ```
//! use wavecheck::{Buffer, Launch, Options, Program};
//!
//! let mut program = Program::open("corpus/prebuilt/table.gfx906.co", &Options::new())?;
//! // Operation 3 of this kernel divides by three.
//! let (operations, numbers, mut thirds) = ([3u32; 2], [9u32, 30], [0u32; 2]);
//! let launch = Launch::new("apply", 1, 2)
//!     .arg(Buffer::read_only("operations", &operations))
//!     .arg(Buffer::read_only("numbers", &numbers))
//!     .arg(Buffer::new("thirds", &mut thirds));
//! program.launch(launch)?.assert_passed();
//! assert_eq!(thirds, [3, 10]);
//! # Ok::<(), wavecheck::Error>(())
//! ```
//!
//! What is wrong with the code under test is a [`Finding`] in a [`Report`]. An [`Error`] means that there is no verdict.
//! [`compare`] runs one [`Plan`] on several programs, [`cross`] builds them from a source first, and [`Corpus`] puts a
//! folder of test files under `cargo test`.
#![warn(missing_docs)]

mod api;
mod bless;
#[doc(hidden)]
pub mod cli;
mod commands;
mod flags;
mod guard;
mod logging;
mod output;
mod render;
mod summary;
mod unplanned;
mod usage;

pub use api::build::{Build, cross};
pub use api::corpus::Corpus;
pub use api::launch::{Argument, Buffer, Element, Launch, Shape};
pub use api::options::Options;
pub use api::program::{Kernel, Plan, Program, compare};
pub use api::report::{Error, ErrorKind, Finding, Place, Report};
pub use wavecheck_session::Kind as FindingKind;
