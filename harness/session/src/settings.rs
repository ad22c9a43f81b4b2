//! How plans are run.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use wavecheck_device::TraceFocus;
use wavecheck_ir::LoadOptions;

/// Whatever is `None` has the device's default.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub checks: Checks,
    pub threads: Option<usize>,
    pub subgroup_size: Option<u32>,
    pub stack_size: Option<u32>,
    /// Decides the garbage in undefined state, and the inputs of a made-up plan.
    pub seed: u64,
    pub max_steps: Option<u64>,
    pub timeout: Option<Duration>,
    /// While this is set, a launch of a binary ends at once, as if it had timed out.
    pub cancel: Option<Arc<AtomicBool>>,
    pub trace: Option<TraceFocus>,
    /// Whether a mismatch comes with the instructions that led to it.
    pub histories: bool,
    /// Whether Vulkan shaders have robust access.
    pub robust: bool,
    /// Whether those that do not say flush subnormal singles.
    pub flush_singles: bool,
    /// By set and binding, the lengths of a shader's arrays of descriptors that leave them open.
    pub descriptor_counts: BTreeMap<(u32, u32), u32>,
    /// Values for SPIR-V's specialisation constants, by id.
    pub specialisations: BTreeMap<u32, String>,
}

impl Settings {
    pub fn load_options(&self) -> LoadOptions {
        LoadOptions {
            subgroup_size: self.subgroup_size,
            check_waits: self.checks.waits,
            check_hazards: self.checks.hazards || self.checks.waits,
            check_order: self.checks.memory_order,
            specialisations: self.specialisations.clone(),
            robust: self.robust,
            flush_singles: self.flush_singles,
            descriptor_counts: self.descriptor_counts.clone(),
            ..LoadOptions::default()
        }
    }
}

/// The optional checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Checks {
    pub waits: bool,
    pub abi: bool,
    /// Whether a hazard is a finding. Otherwise it is a warning, if `waits` is on.
    pub hazards: bool,
    pub races: bool,
    pub memory_order: bool,
    pub undefined: bool,
    pub approximations: bool,
    /// Whether SPIR-V that `spirv-val` rejects is a finding, and not just a warning.
    pub valid: bool,
}

impl Checks {
    pub const NONE: Checks = Checks {
        waits: false,
        abi: false,
        hazards: false,
        races: false,
        memory_order: false,
        undefined: false,
        approximations: false,
        valid: false,
    };

    fn switches(&mut self) -> [(&'static str, &mut bool); 8] {
        [
            ("waits", &mut self.waits),
            ("abi", &mut self.abi),
            ("hazards", &mut self.hazards),
            ("races", &mut self.races),
            ("memory-order", &mut self.memory_order),
            ("undefined", &mut self.undefined),
            ("approximations", &mut self.approximations),
            ("valid", &mut self.valid),
        ]
    }

    /// The names of those that are on.
    pub fn names(mut self) -> Vec<&'static str> {
        self.switches().into_iter().filter(|(_, on)| **on).map(|(name, _)| name).collect()
    }
}

impl Default for Checks {
    fn default() -> Checks {
        Checks { waits: true, abi: true, ..Checks::NONE }
    }
}

impl FromStr for Checks {
    type Err = String;

    /// Reads `NAME[,NAME]`, `all` or `none`. `all` is those that watch a run: `valid` needs another tool, and
    /// `approximations` reports what is no fault in code that means to be inexact.
    fn from_str(list: &str) -> Result<Checks, String> {
        let mut checks = Checks::NONE;
        for word in list.split(',').map(str::trim).filter(|word| *word != "none") {
            let named = checks
                .switches()
                .into_iter()
                .filter(|(name, _)| word == *name || word == "all" && !matches!(*name, "approximations" | "valid"));
            if named.map(|(_, on)| *on = true).count() == 0 {
                return Err(format!(
                    "`{word}` is not waits, abi, hazards, races, memory-order, undefined, approximations, valid, all or none"
                ));
            }
        }
        Ok(checks)
    }
}
