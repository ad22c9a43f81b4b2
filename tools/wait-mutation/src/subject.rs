//! A compiled code object: its listing, the paths that its waves take, and its mutants.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use object::LittleEndian;
use object::elf::FileHeader64;
use object::read::elf::{FileHeader, SectionHeader};
use wavecheck_amdgpu::Amdgpu;
use wavecheck_device::{Argument, Device, FindingKind, Launch, Options, Outcome, TraceFocus};
use wavecheck_ir::{Frontend, Input, LoadOptions, Program};
use wavecheck_toolchain::{Build, Job, Source};

use crate::replay::Line;

const GROUP_SIZE: u32 = 128;
const WORDS: u32 = 4096;
const S_NOP: u32 = 0xbf80_0000;

pub struct Subject {
    bytes: Vec<u8>,
    /// What to take from an instruction's address to get its place in the file.
    text_bias: u64,
    lines: BTreeMap<u64, Line>,
    /// An instruction that leaves a step in a trace, as a wait does not, and that no kernel notices.
    marker: u32,
    pub is_gfx9: bool,
    pub kernels: Vec<String>,
}

impl Subject {
    pub fn new(source: &Source, build: &Build) -> Result<Self> {
        let bytes = Job::new(build)?.compile(source)?.bytes;
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, &bytes)?;
        let listing = Command::new(build.llvm.tool("llvm-objdump")?).arg("-d").arg(file.path()).output()?;
        ensure!(listing.status.success(), "llvm-objdump failed: {}", String::from_utf8_lossy(&listing.stderr));
        let lines =
            String::from_utf8(listing.stdout)?.lines().filter_map(Line::parse).map(|it| (it.address, it)).collect();

        let sections = FileHeader64::<LittleEndian>::parse(&bytes[..])?.sections(LittleEndian, &bytes[..])?;
        let (_, text) = sections.section_by_name(LittleEndian, b".text").context("there is no .text")?;
        let text_bias = text.sh_addr(LittleEndian) - text.sh_offset(LittleEndian);
        let program = load(&bytes)?;
        let kernels = program.info().kernels.iter().map(|kernel| kernel.name.clone()).collect();
        let is_gfx9 = program.info().target.starts_with("gfx9");
        // `s_mul_i32 ttmp15, ttmp15, ttmp15`.
        let opcode = if is_gfx9 {
            0x24
        } else if program.info().target.starts_with("gfx10") {
            0x26
        } else {
            0x2c
        };
        Ok(Self { bytes, text_bias, lines, marker: 0x807b_7b7b | opcode << 23, is_gfx9, kernels })
    }

    fn with(&self, addresses: impl IntoIterator<Item = u64>, word: u32) -> Result<Arc<dyn Program>> {
        let mut bytes = self.bytes.clone();
        for address in addresses {
            bytes[(address - self.text_bias) as usize..][..4].copy_from_slice(&word.to_le_bytes());
        }
        load(&bytes)
    }

    /// Whether the check finds a missing wait, once the one at `deleted` is gone.
    pub fn is_reported(&self, kernel: usize, deleted: Option<u64>) -> Result<bool> {
        let outcome = run(self.with(deleted, S_NOP)?, kernel, None)?;
        Ok(outcome.findings.iter().any(|finding| finding.kind == FindingKind::MissingWait))
    }

    /// For each wave, the instructions that compute something, with the waits and barriers between them.
    pub fn paths(&self, kernel: usize) -> Result<Vec<Vec<&Line>>> {
        let waits = self.lines.values().filter(|line| line.is_wait()).map(|line| line.address);
        let program = self.with(waits, self.marker)?;
        let path = |wave| {
            let trace =
                run(program.clone(), kernel, Some(TraceFocus { wave, lane: Some(0), ..TraceFocus::default() }))?.trace;
            ensure!(trace.first().is_some_and(|step| step.number == 0), "the trace is too long");
            let address = |origin| u64::from_str_radix(program.describe(origin).address.trim_start_matches("0x"), 16);
            let origins: BTreeSet<_> = trace.iter().map(|step| step.origin).collect();
            let addresses: BTreeMap<_, _> =
                origins.into_iter().map(|it| Ok((it, address(it)?))).collect::<Result<_>>()?;
            Ok(self.filled_in(trace.iter().map(|step| addresses[&step.origin]).collect()))
        };
        (0..GROUP_SIZE / program.info().kernels[kernel].wave_size).map(path).collect()
    }

    /// The steps of a trace, with the barriers and fences that run on from each or lead straight to the next.
    fn filled_in(&self, mut steps: Vec<u64>) -> Vec<&Line> {
        steps.dedup();
        let stepping: BTreeSet<_> = steps.iter().copied().collect();
        let is_silent = |line: &&Line| !stepping.contains(&line.address) && !line.is_branch();
        let mut path = Vec::new();
        for (index, &address) in steps.iter().enumerate() {
            let lead_in: Vec<_> = self.lines.range(..address).rev().map(|it| it.1).take_while(is_silent).collect();
            let has_jumped = index != 0
                && self
                    .lines
                    .range(steps[index - 1] + 1..)
                    .map(|it| it.1)
                    .find(|it| !is_silent(it))
                    .is_none_or(|it| it.address != address);
            path.extend(lead_in.into_iter().rev().filter(|line| has_jumped && line.is_barrier()));
            path.push(&self.lines[&address]);
            path.extend(self.lines.range(address + 1..).map(|it| it.1).take_while(is_silent));
        }
        path
    }
}

fn load(bytes: &[u8]) -> Result<Arc<dyn Program>> {
    let options = LoadOptions { check_waits: true, ..LoadOptions::default() };
    Ok(Amdgpu.load(&[Input { name: "kernels", bytes }], &options)?.into())
}

fn run(program: Arc<dyn Program>, kernel: usize, trace: Option<TraceFocus>) -> Result<Outcome> {
    let mut device = Device::new(program, Options { trace, ..Options::default() })?;
    let words = || {
        (1..=WORDS).flat_map(|index| {
            (index.wrapping_mul(0x9e37_79b9).rotate_left(13).wrapping_mul(0x85eb_ca6b) >> 3).to_le_bytes()
        })
    };
    let buffers = [device.allocate("in", words().collect())?, device.allocate("out", words().collect())?];
    let outcome = device.launch(&Launch {
        kernel,
        grid: [1; 3],
        group: [GROUP_SIZE, 1, 1],
        offset: [0; 3],
        dimensions: 1,
        dynamic_shared_bytes: 0,
        cluster: None,
        arguments: buffers.map(Argument::Buffer).into(),
    })?;
    ensure!(
        outcome.completed,
        "kernel {kernel} did not finish: {:?} {:?}",
        outcome.findings.last(),
        outcome.unsupported
    );
    Ok(outcome)
}
