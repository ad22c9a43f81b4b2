//! Launches the first kernel of a module, whose arguments are all buffers.

use std::collections::BTreeMap;

use wavecheck_device::{Argument, Device, Error, Garbage, GarbageSource, Launch, Options, Outcome};
use wavecheck_ir::{Frontend, Input, LoadOptions};

#[derive(Clone, Default)]
pub struct Setup {
    pub grid: [u32; 3],
    pub group: [u32; 3],
    pub offset: [u64; 3],
    pub subgroup_size: Option<u32>,
    pub specialisations: BTreeMap<u32, String>,
    pub check_races: bool,
    /// Flips every bit of whatever is undefined.
    pub other_garbage: bool,
}

pub struct Ran {
    pub outcome: Outcome,
    pub buffers: Vec<Vec<u8>>,
    pub warnings: Vec<String>,
}

/// No test comes near this, unless it never ends.
const MAX_STEPS: u64 = 20_000_000;

impl Setup {
    pub fn line(groups: u32, group_size: u32) -> Setup {
        Setup { grid: [groups, 1, 1], group: [group_size, 1, 1], ..Setup::default() }
    }
}

pub fn run(module: &[u8], setup: &Setup, buffers: &[Vec<u8>]) -> Result<Ran, Error> {
    let (subgroup_size, specialisations) = (setup.subgroup_size, setup.specialisations.clone());
    let options = LoadOptions { subgroup_size, specialisations, ..LoadOptions::default() };
    let program = wavecheck_spirv::Spirv.load(&[Input { name: "test.spv", bytes: module }], &options)?;
    let warnings = program.info().warnings.clone();
    let flipped = GarbageSource::ALL.into_iter().filter(|_| setup.other_garbage);
    let options = Options {
        garbage: flipped.fold(Garbage::new(0), Garbage::inverted),
        max_steps: Some(MAX_STEPS),
        check_races: setup.check_races,
        ..Options::default()
    };
    let mut device = Device::new(program.into(), options)?;
    let allocated =
        buffers.iter().map(|bytes| device.allocate("data", bytes.clone())).collect::<Result<Vec<_>, _>>()?;
    let outcome = device.launch(&Launch {
        kernel: 0,
        grid: setup.grid,
        group: setup.group,
        offset: setup.offset,
        dimensions: if setup.grid[1..] == [1, 1] && setup.group[1..] == [1, 1] { 1 } else { 3 },
        dynamic_shared_bytes: 256,
        cluster: None,
        arguments: allocated.iter().map(|&buffer| Argument::Buffer(buffer)).collect(),
    })?;
    Ok(Ran { outcome, buffers: allocated.iter().map(|&buffer| device.contents(buffer).to_vec()).collect(), warnings })
}
