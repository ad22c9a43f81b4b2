//! A source's IR, interpreted, to say what its builds may compute.

use std::rc::Rc;
use std::sync::Arc;

use wavecheck_ir::layout::AddressMap;
use wavecheck_ir::{Kernel, Param, ParamKind};
use wavecheck_llvm_ir::{Attribute, Flags, Function, Layout, Linkage, Module, Type};
use wavecheck_plan::{Launch, Plan};
use wavecheck_reference::{
    self as reference, Argument, Cause, Chip, Contents, Machine, ObjectId, Options, Program, Region,
};
use wavecheck_toolchain::{
    Build, Descriptor, Job, Language, Latitude, Source, Target, portable_triple, retarget, shaders_as_kernels,
};

use crate::{Class, Error, Executable, Executor, Failure, Finding, Kind, Outcome, Pointers, Settings, Value, bind};

/// How many instructions one launch may take, unless `--max-steps` says. One that nobody asked for gives up sooner.
const MAX_STEPS: u64 = 2_000_000_000;
const MAX_UNASKED_STEPS: u64 = 50_000_000;

#[derive(Clone)]
pub struct Reference {
    module: Arc<Module>,
    /// What messages call the source, and whether the module's lines are its own.
    file: String,
    is_as_written: bool,
    options: Options,
    kernels: Arc<[Kernel]>,
    pub latitude: Latitude,
    /// If not, whatever keeps it from an answer is only a warning, and it is not listed among the variants.
    pub is_asked: bool,
    /// Whether no build is held to it, so that one run which the source allows can confirm an `EXPECT`.
    is_alone: bool,
}

impl Reference {
    /// The source as a build sees it: with that target's macros, pointers and waves. No pass has run on it.
    pub fn of(source: &Source, build: &Build) -> Result<Reference, Error> {
        let is_clang = matches!(source.language, Language::Hip | Language::OpenCl);
        let mut build = build.clone();
        let is_asked = build.target == Target::Reference;
        if !build.target.has_binary() {
            build.target =
                if source.language == Language::OpenCl { Target::Spirv64 } else { Target::defaults().remove(1) };
        }
        build.options.line_tables = is_clang;
        let written = (source.language == Language::LlvmText).then(|| Module::read(&source.text).ok()).flatten();
        let is_as_written = written.is_some();
        let mut module = written.map_or_else(|| Job::new(&build)?.module(source), Ok)?;
        let mut triple = portable_triple(&mut module, if is_asked { &Target::Reference } else { &build.target });
        // Only SPIR's dialect has narrow pointers to global memory.
        if build.target.triple().starts_with("spirv32") && retarget(&mut module, &build).is_ok() {
            triple = build.target.triple();
        }
        let gpu = build.gpu();
        let gpu = gpu.as_ref();
        let mut options = Options::new(&triple, gpu.map_or(32, |gpu| gpu.wave_size()));
        (options.generation, options.may_keep_denormals) =
            (gpu.map_or(0, |gpu| gpu.generation()), gpu.is_none() && !is_asked);
        options.chip = gpu.map_or(Chip::Usual, |gpu| Chip::of(&gpu.processor));
        options.is_optimised = build.options.passes.is_some();
        assume_flags(&mut options, &build.options.llc_args);
        shaders_as_kernels(&mut module);
        Ok(Reference { is_asked, is_as_written, ..Reference::new(module, source.path.display().to_string(), options) })
    }

    pub fn new(module: Module, file: String, options: Options) -> Reference {
        let layout = Layout::for_triple(&options.triple, &module);
        let kernels = module.functions().filter_map(|function| kernel(function, &layout, options.wave_size)).collect();
        Reference {
            latitude: Latitude::of(&module),
            module: module.into(),
            file,
            is_as_written: true,
            options,
            kernels,
            is_asked: true,
            is_alone: false,
        }
    }

    /// A module in AMDGPU's dialect that asks nothing of its processor.
    pub fn for_amdgpu(module: Module, file: String) -> Reference {
        Reference::new(module, file, Options::new("amdgcn-amd-amdhsa", 64))
    }

    pub fn asked(self, is_asked: bool) -> Reference {
        Reference { is_asked, ..self }
    }

    pub(crate) fn alone(self, is_alone: bool) -> Reference {
        Reference { is_alone, ..self }
    }

    pub fn module(&self) -> &Module {
        &self.module
    }

    pub fn options(&self) -> &Options {
        &self.options
    }

    /// Whether the two have the same code and data, whatever processor their attributes name.
    pub fn has_code_of(&self, other: &Reference) -> bool {
        let (a, b) = (&self.module, &other.module);
        self.options.triple == other.options.triple && a.functions().eq(b.functions()) && a.globals().eq(b.globals())
    }

    /// Whether one run can stand for both, at the same wave size.
    pub fn is_like(&self, other: &Reference) -> bool {
        let is_amdgpu = |name: &wavecheck_llvm_ir::Name| {
            name.intrinsic().is_some_and(|name| name.contains("permute") || name.contains("buffer"))
        };
        let sees_processor = || self.module.calls().filter_map(|call| call.name()).any(is_amdgpu);
        let flushes = || {
            self.module.functions().any(|it| {
                self.module.expanded(&it.attributes).denormals(wavecheck_llvm_ir::FloatKind::Float)
                    != Default::default()
            })
        };
        let (a, b) = (&self.options, &other.options);
        self.has_code_of(other)
            && ((a.generation, a.chip) == (b.generation, b.chip) || !sees_processor())
            && (a.may_keep_denormals == b.may_keep_denormals || !flushes())
    }
}

/// Gives every function what `llc`'s own flags give it.
pub fn assume_flags(options: &mut Options, llc_args: &[String]) {
    for flag in llc_args {
        let (name, value) =
            flag.trim_start_matches('-').split_once('=').unwrap_or((flag.trim_start_matches('-'), "true"));
        let (key, value) = match (name.strip_prefix("enable-"), value) {
            _ if name == "fp-contract" && value == "fast" => {
                options.flags = options.flags | Flags::CONTRACT;
                continue;
            }
            (Some(key), "true" | "1") if key.ends_with("-fp-math") => (key, "true"),
            _ if name.starts_with("denormal-fp-math") => (name, value),
            _ => continue,
        };
        options.attributes.0.push(Attribute::String(key.into(), Some(value.into())));
    }
}

/// A kernel, or an exported function that returns nothing.
fn kernel(function: &Function, layout: &Layout, wave_size: u32) -> Option<Kernel> {
    let is_exported =
        !function.linkage.is_some_and(Linkage::is_local) && function.result == Type::Void && !function.is_variadic;
    let param = |param: &wavecheck_llvm_ir::Param| {
        let copied = param.attributes.ty("byval").or(param.attributes.ty("byref"));
        let descriptor = Descriptor::of(param);
        let kind = match (&param.ty, copied) {
            _ if let Some(Descriptor { set, binding, element }) = descriptor => {
                ParamKind::Descriptor { set, binding, element }
            }
            (Type::Pointer(3), None) => ParamKind::Shared { align: 1, base: 0, null: 0 },
            (Type::Pointer(_), None) => ParamKind::Pointer,
            (Type::Int(_), _) => ParamKind::Integer,
            (Type::Float(_), _) => ParamKind::Float,
            (Type::Other(_), _) => ParamKind::Unsupported,
            _ => ParamKind::Bytes,
        };
        // A resource's name has its binding after it.
        let own = |name: &str| name.rsplit_once('@').filter(|_| descriptor.is_some()).map_or(name, |it| it.0).into();
        let name = param.name.number().is_none().then(|| own(&param.name.text()));
        let bytes = layout.size(copied.unwrap_or(&param.ty)).and_then(|size| size.try_into().ok()).unwrap_or(u32::MAX);
        let type_name = matches!(param.ty.scalar(), Type::Int(_) | Type::Float(_)).then(|| param.ty.to_string());
        Param { name, type_name, kind, offset: 0, bytes }
    };
    (function.is_defined() && (function.is_kernel() || is_exported)).then(|| Kernel {
        wave_size,
        ..crate::native::kernel_of_source(
            function.name.text().into(),
            function.is_kernel(),
            function.params.iter().map(param).collect(),
        )
    })
}

impl Executable for Reference {
    fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }

    fn is_reference(&self) -> bool {
        true
    }

    fn as_reference(&self) -> Option<&Reference> {
        Some(self)
    }

    fn with_wave_size(&self, wave_size: u32) -> Option<Box<dyn Executable>> {
        Some(Box::new(Reference { options: Options { wave_size, ..self.options.clone() }, ..self.clone() }))
    }

    fn start<'a>(&'a self, plan: &'a Plan, settings: &Settings) -> Result<Box<dyn Executor + 'a>, Error> {
        let program = Rc::new(Program::new(&self.module, self.options.clone()));
        let pointer_bytes = program.layout().pointer_bits(1) as usize / 8;
        let map = if pointer_bytes == 4 { AddressMap::NARROW } else { AddressMap::WIDE };
        let (mut machine, mut addresses, mut buffers, mut end) = (Machine::new(program), Vec::new(), Vec::new(), None);
        if plan.buffers.iter().map(|buffer| buffer.size() as u64).sum::<u64>() > reference::MAX_MEMORY_BYTES {
            return Err(self
                .unanswered(reference::Lack::Limit("bytes of memory", reference::MAX_MEMORY_BYTES).into())
                .into());
        }
        // With the device's addresses, a kernel that stores a pointer stores the same bits.
        for buffer in &plan.buffers {
            let address = map.place_buffer(addresses.len(), end, buffer.size() as u64);
            let placed =
                machine.place(&format!("`{}`", buffer.name), Region::Global, address, None, buffer.initial_bytes());
            buffers.push(placed.map_err(|cause| self.unanswered(cause))?);
            addresses.push(address);
            end = Some(address + buffer.size() as u64);
        }
        let bound = plan.launches().map(|launch| {
            let bound = bind(plan, launch, &self.kernels, &Pointers { bytes: pointer_bytes, buffers: &addresses })?;
            let argument = |value| match value {
                Value::Buffer(index) => Argument::Bytes(u64::to_le_bytes(addresses[index]).into()),
                Value::Null => Argument::Bytes(vec![0; 8]),
                Value::Shared(bytes) => Argument::Shared(bytes.into()),
                Value::Bytes(bytes) => Argument::Bytes(bytes),
            };
            Ok((bound.kernel, bound.values.into_iter().map(argument).collect()))
        });
        let launches = bound.collect::<Result<Vec<_>, Error>>()?.into_iter();
        let max_steps = if self.is_asked { settings.max_steps.unwrap_or(MAX_STEPS) } else { MAX_UNASKED_STEPS };
        Ok(Box::new(Run { reference: self, machine, buffers, launches, max_steps }))
    }
}

struct Run<'a> {
    reference: &'a Reference,
    machine: Machine<'a>,
    buffers: Vec<ObjectId>,
    launches: std::vec::IntoIter<(usize, Vec<Argument>)>,
    max_steps: u64,
}

impl Executor for Run<'_> {
    fn launch(&mut self, launch: &Launch) -> Result<Outcome, Error> {
        let _span = tracing::info_span!("reference", kernel = launch.kernel).entered();
        let Some((kernel, arguments)) = self.launches.next() else { return Ok(Outcome::default()) };
        let (reference, name) = (self.reference, self.reference.kernels[kernel].name.as_str());
        let function =
            reference.module.functions().find(|it| it.name == *name).map_or(name.into(), |it| it.name.clone());
        let Launch { grid, block: group, offset, dimensions, shared_bytes: dynamic_shared_bytes, .. } = *launch;
        let geometry = reference::Geometry { grid, group, offset, dimensions: dimensions.into(), dynamic_shared_bytes };
        self.buffers.iter().for_each(|&buffer| self.machine.forget_writes(buffer));
        let arguments = &[Some(arguments)];
        let call = reference::Launch {
            function: &function,
            geometry,
            arguments,
            max_steps: self.max_steps,
            keeps_going: false,
        };
        let before = reference.is_alone.then(|| self.machine.clone());
        let mut ran = self.machine.run(&call);
        let mut undecided =
            ran.stops.first().filter(|it| ran.saw_races && matches!(it.cause, Cause::Undecided(_))).cloned();
        if let (Some(mut machine), Some(_)) = (before, &undecided) {
            // In that order a work-item may wait for ever for a later one, so it gives up soon.
            let max_steps = MAX_UNASKED_STEPS.min(call.max_steps);
            let again = machine.run_in_one_order(&reference::Launch { max_steps, ..call });
            if again.stops.is_empty() {
                (self.machine, ran) = (machine, again);
            }
        }
        undecided.take_if(|_| !ran.stops.is_empty());
        let latitude = Latitude { sees_wave_size: ran.saw_waves, ..Latitude::default() };
        let outcome = Outcome {
            wave_size: Some(reference.options.wave_size),
            latitude,
            has_races: ran.saw_races,
            one_order: undecided.map(|stop| reference.stopped(stop)),
            reached: ran.reached.iter().map(Option::is_some).collect(),
            ..Outcome::default()
        };
        match ran.stops.into_iter().next() {
            None => Ok(outcome),
            Some(stop) if stop.cause == Cause::Trap && reference.is_asked => {
                let trap =
                    Finding { kind: Kind::Trap, message: reference.stopped(stop).to_string(), ..Finding::default() };
                Ok(Outcome { findings: vec![trap], stopped: true, ..outcome })
            }
            Some(stop) => {
                Err(Unanswered { statement: Some(launch.place.to_string()), ..reference.stopped(stop) }.into())
            }
        }
    }

    fn buffer(&self, index: usize) -> &[u8] {
        self.machine.contents(self.buffers[index]).bytes()
    }

    fn allowed(&self, index: usize) -> Option<Contents<'_>> {
        Some(self.machine.contents(self.buffers[index]))
    }

    fn wrote(&self, index: usize, bytes: std::ops::Range<usize>) -> bool {
        self.machine.contents(self.buffers[index]).is_written(bytes)
    }
}

impl Reference {
    fn unanswered(&self, cause: Cause) -> Unanswered {
        Unanswered { cause, place: self.file.clone(), stop: None, statement: None }
    }

    /// A stop, at its place in the user's file.
    pub fn stopped(&self, stop: reference::Stop) -> Unanswered {
        let place = match &stop.source {
            _ if self.is_as_written && stop.line > 0 => format!("{}:{}", self.file, stop.line),
            Some((file, line @ 1..)) => format!("{file}:{line}"),
            _ => self.file.clone(),
        };
        Unanswered {
            place,
            cause: stop.cause.clone(),
            stop: Some(stop).filter(|stop| !stop.instruction.is_empty()),
            statement: None,
        }
    }
}

/// Why the reference has no answer.
#[derive(Clone, Debug)]
pub struct Unanswered {
    pub cause: Cause,
    /// `FILE:LINE`, or just the file.
    pub place: String,
    stop: Option<reference::Stop>,
    statement: Option<String>,
}

impl Unanswered {
    pub fn is_undefined(&self) -> bool {
        matches!(self.cause, Cause::Undefined(_))
    }

    /// The cause and its instruction, on one line.
    pub fn brief(&self) -> String {
        let at = self.stop.iter().map(|stop| format!(", at `{}`", stop.instruction));
        std::iter::once(self.cause.to_string()).chain(at).collect()
    }
}

impl std::fmt::Display for Unanswered {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}: {}", self.place, self.cause)?;
        if let Some(reference::Stop { instruction, function, work_group: [x, y, z], work_item, .. }) = &self.stop {
            write!(f, "\n  at `{instruction}` in {}", crate::readable(function))?;
            write!(f, "\n  by work-group ({x}, {y}, {z}), work-item {work_item}")?;
        }
        self.statement.iter().try_for_each(|statement| write!(f, " ({statement})"))?;
        match self.cause {
            Cause::Undefined(_) => {
                f.write_str("\n  A compiler may do anything here. Mend the source, or give it other inputs.")
            }
            _ => Ok(()),
        }
    }
}

impl std::error::Error for Unanswered {}

impl Failure for Unanswered {
    fn class(&self) -> Class {
        match self.cause {
            Cause::Undefined(_) | Cause::Invalid(_) => Class::BadInput,
            _ => Class::Unsupported,
        }
    }
}
