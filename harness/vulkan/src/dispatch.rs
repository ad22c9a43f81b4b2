//! One dispatch of a shader, on buffers that outlive it.

use std::collections::BTreeMap;

use wavecheck_ir::{Descriptor, Param, ParamKind};
use wavecheck_plan::{Argument, Buffer, Fill, Launch, MAX_BUFFER_BYTES, Place, Plan, Step, Type};
use wavecheck_session::{Binary, Coverage, Error, Finding, Report, Settings, Variant};

use crate::Problem;

/// The buffers of a script.
#[derive(Clone, Debug, Default)]
pub struct Memory(pub Vec<(String, Vec<u8>)>);

impl Memory {
    /// Adds a buffer of zeros, and gives its index.
    pub fn allocate(&mut self, name: &str, bytes: usize) -> Result<usize, Problem> {
        self.0.push((name.into(), Vec::new()));
        self.grow(self.0.len() - 1, bytes).map(|()| self.0.len() - 1)
    }

    pub fn grow(&mut self, buffer: usize, bytes: usize) -> Result<(), Problem> {
        let more = bytes.saturating_sub(self.0[buffer].1.len());
        if more > 0
            && self.0.iter().fold(more, |sum, (_, bytes)| sum.saturating_add(bytes.len())) as u64 > MAX_BUFFER_BYTES
        {
            return Err(Problem::PastLimit { what: "bytes in all buffers", most: MAX_BUFFER_BYTES });
        }
        self.0[buffer].1.extend(std::iter::repeat_n(0, more));
        Ok(())
    }
}

/// What one descriptor stands for. Its size is what the buffer has after the offset, unless it has one of its own.
#[derive(Clone, Copy, Debug, Default)]
pub struct Resource {
    pub buffer: usize,
    pub offset: u32,
    pub descriptor: Descriptor,
}

#[derive(Clone, Debug, Default)]
pub struct Pipeline {
    pub entry: String,
    pub specialisations: BTreeMap<u32, String>,
    pub subgroup_size: Option<u32>,
    /// By set and binding.
    pub resources: BTreeMap<(u32, u32), Vec<Resource>>,
}

pub struct Dispatch<'a> {
    pub place: &'a Place,
    pub module: &'a Binary,
    pub pipeline: &'a Pipeline,
    pub push_constants: &'a [u8],
    pub groups: [u32; 3],
}

impl Dispatch<'_> {
    /// Runs it, and says whether the buffers can still be believed.
    pub fn run(&self, memory: &mut Memory, settings: &Settings, report: &mut Report) -> Result<bool, Error> {
        let (pipeline, mut settings) = (self.pipeline, settings.clone());
        settings.subgroup_size = pipeline.subgroup_size.or(settings.subgroup_size);
        settings.descriptor_counts = pipeline.resources.iter().map(|(&key, all)| (key, all.len() as u32)).collect();
        // Vulkan lets a pipeline give a value to a constant that the shader lacks.
        let declared = specialisation_ids(&self.module.modules[0]);
        settings.specialisations.extend(pipeline.specialisations.clone());
        settings.specialisations.retain(|id, _| declared.contains(id));
        let variant = Variant::load(vec![self.module.clone()], &settings)?;
        variant.executable.warnings().iter().for_each(|warning| report.warn(warning.clone()));
        let kernel = variant.executable.kernels().iter().find(|kernel| kernel.name == pipeline.entry);
        let kernel = kernel
            .ok_or_else(|| Problem::Unknown { kind: "entry point", name: pipeline.entry.clone() }.at(self.place))?;
        if self.groups.contains(&0) {
            return Ok(true);
        }

        let launch = Launch {
            place: self.place.clone(),
            kernel: kernel.name.clone(),
            dimensions: 3,
            grid: self.groups,
            block: kernel.required_group_size.unwrap_or([1; 3]),
            offset: [0; 3],
            shared_bytes: 0,
            cluster: None,
            arguments: kernel.params.iter().map(|param| self.argument(param, memory)).collect(),
        };
        let buffer = |(name, bytes): &(String, Vec<u8>)| Buffer {
            place: self.place.clone(),
            name: name.clone(),
            ty: Type::U8,
            count: bytes.len(),
            fill: Fill::File { path: name.into(), bytes: bytes[..].into() },
            tolerance: None,
        };
        let plan = Plan { buffers: memory.0.iter().map(buffer).collect(), steps: vec![Step::Launch(launch.clone())] };
        let mut run = variant.executable.start(&plan, &settings)?;
        let outcome = run.launch(&launch)?;
        memory.0.iter_mut().enumerate().for_each(|(index, (_, bytes))| bytes.copy_from_slice(run.buffer(index)));

        let coverage = report.coverage.get_or_insert_with(|| Coverage {
            checks: settings.checks.names(),
            variants: vec!["vulkan".into()],
            ..Coverage::default()
        });
        coverage.launches += 1;
        let (statement, kernel) = (Some(self.place.to_string()), Some(kernel.name.clone()));
        let located = |finding| Finding { statement: statement.clone(), kernel: kernel.clone(), ..finding };
        report.findings.extend(outcome.findings.into_iter().map(located));
        outcome.unsupported.map_or(Ok(!outcome.stopped), |reached| Err(reached.into()))
    }

    /// What is not bound is null, so only a use of it is a finding.
    fn argument(&self, param: &Param, memory: &Memory) -> Argument {
        let ParamKind::Descriptor { set, binding, element } = param.kind else {
            let bytes = self.push_constants.iter().chain(std::iter::repeat(&0)).take(param.bytes as usize);
            return Argument::Fields(bytes.map(|&byte| Argument::Typed(Type::U8, byte.into())).collect());
        };
        let resource = self.pipeline.resources.get(&(set, binding)).and_then(|all| all.get(element as usize));
        let Some(&Resource { buffer, offset, mut descriptor }) = resource else { return Argument::Null };
        if descriptor.bytes == 0 {
            descriptor.bytes = (memory.0[buffer].1.len() as u32).saturating_sub(offset);
        }
        let words = descriptor.words().map(|word| Argument::Typed(Type::U32, word.into()));
        Argument::Fields([Argument::Inside { buffer, bytes: offset as _ }].into_iter().chain(words).collect())
    }
}

/// Each `SpecId` of a module. A damaged one may give any, since the loader refuses it.
fn specialisation_ids(module: &[u8]) -> Vec<u32> {
    let words: Vec<u32> = module.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    let mut rest = words.get(5..).unwrap_or_default();
    let insts = std::iter::from_fn(|| rest.split_off(..(*rest.first()? as usize >> 16).max(1)));
    let is_it =
        |inst: &&[u32]| inst[0] == 4 << 16 | spirv::Op::Decorate as u32 && inst[2] == spirv::Decoration::SpecId as u32;
    insts.filter(is_it).map(|inst| inst[3]).collect()
}
