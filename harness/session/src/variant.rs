//! One build of the code under test, and the seam between the judge and whatever runs it.

use wavecheck_ir::Kernel;
use wavecheck_plan::{Launch, Plan};
use wavecheck_toolchain::Latitude;

use crate::{Class, Error, Failure, Finding, Place, Reference, Settings, Site, Step};

pub struct Variant {
    /// What reports call it.
    pub name: String,
    pub executable: Box<dyn Executable>,
    /// A reference judges the variants with its own number. Those of one source differ where their IR does.
    pub source: usize,
}

impl Variant {
    pub fn new(name: String, executable: Box<dyn Executable>) -> Variant {
        Variant { name, executable, source: 0 }
    }

    /// Whether it is a reference that the user did not name.
    pub fn is_unasked(&self) -> bool {
        self.executable.as_reference().is_some_and(|reference| !reference.is_asked)
    }

    /// Whether the two are the same bytes, run in the same way.
    pub fn is_same_code(&self, other: &Variant) -> bool {
        self.executable.digest().is_some_and(|digest| other.executable.digest() == Some(digest))
    }
}

/// Code that can run plans.
pub trait Executable {
    fn kernels(&self) -> &[Kernel];

    /// Whether it is the one to believe when variants disagree.
    fn is_reference(&self) -> bool {
        false
    }

    fn as_reference(&self) -> Option<&Reference> {
        None
    }

    /// A hash of its code, if that is a binary. Comparing two variants that have the same one proves nothing.
    fn digest(&self) -> Option<u64> {
        None
    }

    /// Rules that the code breaks, though its meaning is plain.
    fn warnings(&self) -> &[String] {
        &[]
    }

    /// The same code with waves of another size, unless its binary or the user has fixed the size.
    fn with_wave_size(&self, _size: u32) -> Option<Box<dyn Executable>> {
        None
    }

    /// Checks every launch of the plan against its kernel, and fills the buffers.
    fn start<'a>(&'a self, plan: &'a Plan, settings: &Settings) -> Result<Box<dyn Executor + 'a>, Error>;
}

/// One run of a plan.
pub trait Executor {
    /// Runs the plan's next launch.
    fn launch(&mut self, launch: &Launch) -> Result<Outcome, Error>;

    /// What a buffer of the plan holds now.
    fn buffer(&self, index: usize) -> &[u8];

    /// For the reference, what a buffer may hold now. [`Executor::buffer`] then has only the elements that are exact.
    fn allowed(&self, _index: usize) -> Option<wavecheck_reference::Contents<'_>> {
        None
    }

    /// Whether the last launch is known to have stored to any of these bytes of a buffer.
    fn wrote(&self, _index: usize, _bytes: std::ops::Range<usize>) -> bool {
        false
    }

    /// For a shader, what a buffer holds now in runs whose inexact results stray as far as Vulkan lets them.
    fn strayed(&self, _index: usize) -> Option<Vec<Vec<u8>>> {
        None
    }

    /// The instruction that last wrote an element of a buffer. Finding it may take another run.
    fn last_store(&self, _buffer: usize, _index: usize) -> Option<Place> {
        None
    }

    /// That store, after the instructions that fed it.
    fn history(&self, _buffer: usize, _index: usize) -> Vec<Step> {
        Vec::new()
    }
}

/// How a launch went.
#[derive(Debug, Default)]
pub struct Outcome {
    /// The judge adds the variant, the kernel and the statement.
    pub findings: Vec<Finding>,
    /// Whether the buffers can no longer be believed, as after a fault.
    pub stopped: bool,
    /// What the launch stopped at, if wavecheck cannot run that.
    pub unsupported: Option<Reached>,
    pub trace: Vec<Step>,
    /// What the kernel printed.
    pub output: String,
    /// Instructions that ran, and that hardware only approximates.
    pub approximated: Vec<String>,
    /// The wave size that it ran with, if it has waves.
    pub wave_size: Option<u32>,
    /// Whether the reference found that the order of work-items matters.
    pub has_races: bool,
    /// Why the reference could follow only one of the orders that work-items may run in, if so.
    pub one_order: Option<crate::Unanswered>,
    /// For the reference, whether it reached each block of the kernel.
    pub reached: Vec<bool>,
    /// What the code that ran leaves to the target.
    pub latitude: Latitude,
}

/// Something that a launch came to, and that cannot be run.
#[derive(Clone, Debug, thiserror::Error)]
#[error(
    "{what}\n  in kernel {kernel} ({statement}){}",
    site.as_ref().map(|site| format!("\n  at {site}")).unwrap_or_default()
)]
pub struct Reached {
    /// The instruction, mode or function, as whatever runs the variant names it.
    pub what: String,
    pub kernel: String,
    pub statement: wavecheck_plan::Place,
    pub site: Option<Site>,
}

impl Reached {
    pub fn new(what: impl ToString, launch: &Launch, site: Option<Site>) -> Reached {
        Reached { what: what.to_string(), kernel: launch.kernel.clone(), statement: launch.place.clone(), site }
    }
}

impl Failure for Reached {
    fn class(&self) -> Class {
        Class::Unsupported
    }
}
