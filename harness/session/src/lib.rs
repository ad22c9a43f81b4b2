//! Running plans on binaries, and judging the results.
//!
//! A [`Variant`] is one build of the code under test. [`verify`] runs a plan on any number of them, and [`cross`]
//! builds them from a source first. Both give a [`Report`], and print nothing.

pub mod allowed;
mod arguments;
mod binary;
mod built;
mod compare;
mod container;
mod cross;
mod emulated;
mod error;
mod inspect;
mod judge;
mod made_up;
mod names;
mod native;
mod reference;
mod references;
mod report;
mod resident;
mod settings;
mod trace;
mod values;
mod variant;
mod verify;

pub use arguments::{Bound, Pointers, Value, bind};
pub use binary::Binary;
pub use built::Built;
pub use cross::{cross, examine, name_among};
pub use emulated::{device_options, finding};
pub use error::{Class, Error, Failure, class_of_io};
pub use inspect::{Inspection, KernelFacts, inspect};
pub use judge::Undecidable;
pub use names::readable;
pub use reference::{Reference, Unanswered, assume_flags};
pub use references::References;
pub use report::{Correction, Coverage, Difference, Excuse, Finding, Kind, Place, Report, Side, Site, Trace, Verdict};
pub use resident::Resident;
pub use settings::{Checks, Settings};
pub use trace::{Step, Written};
pub use values::Values;
pub use variant::{Executable, Executor, Outcome, Reached, Variant};
pub use verify::{Script, verify};
pub use wavecheck_device::{Loan, LoanMemory as Memory, TraceFocus};
