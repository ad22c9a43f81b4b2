//! Binaries, run on wavecheck's own device.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use wavecheck_device::{self as device, Device, FindingKind, Garbage, GarbageSource, TraceFocus};
use wavecheck_ir::{Kernel, Lean, LoadOptions, Program, RemarkKind};
use wavecheck_plan::{Expect, Launch, Plan};

use crate::compare::{self, View};
use crate::{
    Binary, Error, Executable, Executor, Finding, Kind, Outcome, Place, Pointers, Reached, Settings, Step, Value,
    Variant, binary, bind, trace,
};

impl Variant {
    /// Links binaries into a variant that is named after them.
    pub fn load(binaries: Vec<Binary>, settings: &Settings) -> Result<Variant, Error> {
        let name = name_of(&binaries);
        Ok(Variant::new(name, Box::new(Emulated::new(binaries, settings)?)))
    }
}

pub(crate) fn name_of(binaries: &[Binary]) -> String {
    binaries.iter().map(|binary| binary.name.as_str()).collect::<Vec<_>>().join(" + ")
}

pub(crate) struct Emulated {
    pub program: Arc<dyn Program>,
    binaries: Arc<[Binary]>,
    options: LoadOptions,
}

impl Emulated {
    pub fn new(binaries: Vec<Binary>, settings: &Settings) -> Result<Emulated, Error> {
        Emulated::load(binaries.into(), settings.load_options())
    }

    pub fn load(binaries: Arc<[Binary]>, options: LoadOptions) -> Result<Emulated, Error> {
        Ok(Emulated { program: binary::load(&binaries, &options)?.into(), binaries, options })
    }
}

impl Executable for Emulated {
    fn kernels(&self) -> &[Kernel] {
        &self.program.info().kernels
    }

    fn digest(&self) -> Option<u64> {
        let mut hasher = DefaultHasher::new();
        self.binaries.iter().for_each(|binary| binary.modules.hash(&mut hasher));
        self.kernels().iter().for_each(|kernel| kernel.wave_size.hash(&mut hasher));
        Some(hasher.finish())
    }

    fn warnings(&self) -> &[String] {
        &self.program.info().warnings
    }

    fn with_wave_size(&self, size: u32) -> Option<Box<dyn Executable>> {
        let sized = |size| {
            Emulated::load(self.binaries.clone(), LoadOptions { subgroup_size: Some(size), ..self.options.clone() })
        };
        // No binary fixes a size of one, so one that takes it leaves the size free.
        let is_free =
            self.options.subgroup_size.is_none() && sized(1).ok()?.kernels().iter().any(|kernel| kernel.wave_size == 1);
        Some(Box::new(is_free.then(|| sized(size))?.ok()?))
    }

    fn start<'a>(&'a self, plan: &'a Plan, settings: &Settings) -> Result<Box<dyn Executor + 'a>, Error> {
        let options = device_options(settings);
        let quiet = device::Options {
            check_abi: false,
            check_races: false,
            check_order: false,
            trace: None,
            ..options.clone()
        };
        let machine = Machine::new(&self.program, plan, options)?;
        let mut run = Run {
            of: self,
            program: &self.program,
            plan,
            machine,
            twins: Vec::new(),
            leaning: Vec::new(),
            quiet,
            done: 0,
            skipped: vec![OnceCell::new(); plan.buffers.len()],
        };
        if settings.checks.undefined {
            for change in GARBAGE_CHANGES {
                let garbage = GarbageSource::ALL.into_iter().fold(run.quiet.garbage, change);
                run.twins.push((
                    change,
                    Machine::new(&self.program, plan, device::Options { garbage, ..run.quiet.clone() })?,
                ));
            }
        }
        for lean in [Lean::TowardZero, Lean::AwayFromZero].into_iter().filter(|_| settings.checks.approximations) {
            let program = binary::load(&self.binaries, &LoadOptions { lean: Some(lean), ..self.options.clone() })?;
            run.leaning.push((lean, Machine::new(&program.into(), plan, run.quiet.clone())?));
        }
        Ok(Box::new(run))
    }
}

pub fn device_options(settings: &Settings) -> device::Options {
    let defaults = device::Options::default();
    device::Options {
        garbage: Garbage::new(settings.seed),
        // Runs that are compared by a check must differ in nothing else.
        threads: if settings.checks.undefined || settings.checks.approximations { Some(1) } else { settings.threads }
            .and_then(std::num::NonZero::new),
        stack_bytes: settings.stack_size.unwrap_or(defaults.stack_bytes),
        max_steps: settings.max_steps,
        timeout: settings.timeout,
        cancel: settings.cancel.clone(),
        check_abi: settings.checks.abi,
        check_races: settings.checks.races,
        check_order: settings.checks.memory_order,
        trace: settings.trace,
        ..defaults
    }
}

/// A launch of a plan whose buffers have these handles and addresses.
pub(crate) fn bound(
    program: &dyn Program,
    plan: &Plan,
    launch: &Launch,
    buffers: &[device::Buffer],
    addresses: &[u64],
) -> Result<device::Launch, Error> {
    let pointers = Pointers { bytes: program.info().map.pointer_bytes as usize, buffers: addresses };
    let bound = bind(plan, launch, &program.info().kernels, &pointers)?;
    let argument = |value| match value {
        Value::Buffer(index) => device::Argument::Buffer(buffers[index]),
        Value::Null => device::Argument::Null,
        Value::Shared(bytes) => device::Argument::Shared(bytes.into()),
        Value::Bytes(bytes) => device::Argument::Bytes(bytes),
    };
    Ok(device::Launch {
        kernel: bound.kernel,
        grid: launch.grid,
        group: launch.block,
        offset: launch.offset,
        dimensions: launch.dimensions.into(),
        dynamic_shared_bytes: launch.shared_bytes.into(),
        cluster: launch.cluster,
        arguments: bound.values.into_iter().map(argument).collect(),
    })
}

/// A device that holds a plan's buffers, and the plan's launches bound for it.
struct Machine {
    device: Device,
    buffers: Vec<device::Buffer>,
    launches: Vec<device::Launch>,
}

impl Machine {
    fn new(program: &Arc<dyn Program>, plan: &Plan, options: device::Options) -> Result<Machine, Error> {
        let mut device = Device::new(program.clone(), options)?;
        let allocate = |buffer: &wavecheck_plan::Buffer| {
            device
                .allocate(&buffer.name, buffer.initial_bytes())
                .map_err(|error| Error::from(error).within(&buffer.place))
        };
        let buffers: Vec<device::Buffer> = plan.buffers.iter().map(allocate).collect::<Result<_, _>>()?;
        let addresses: Vec<u64> = buffers.iter().map(|&buffer| device.address(buffer)).collect();
        let launches = plan.launches().map(|launch| bound(&**program, plan, launch, &buffers, &addresses));
        Ok(Machine { launches: launches.collect::<Result<_, Error>>()?, device, buffers })
    }

    fn launch(&mut self, number: usize) -> Result<device::Outcome, Error> {
        Ok(self.device.launch(&self.launches[number])?)
    }

    fn buffer(&self, index: usize) -> &[u8] {
        self.device.contents(self.buffers[index])
    }
}

type GarbageChange = fn(Garbage, GarbageSource) -> Garbage;
const GARBAGE_CHANGES: [GarbageChange; 3] = [Garbage::reseeded, Garbage::inverted, Garbage::zeroed];

struct Run<'a> {
    of: &'a Emulated,
    program: &'a Arc<dyn Program>,
    plan: &'a Plan,
    machine: Machine,
    /// For the `undefined` check: the same run with other garbage.
    twins: Vec<(GarbageChange, Machine)>,
    /// For the `approximations` check: the same run with what hardware approximates rounded another way.
    leaning: Vec<(Lean, Machine)>,
    /// The options for twins and replays, which report nothing themselves.
    quiet: device::Options,
    /// How many launches have run.
    done: usize,
    /// For each buffer, the elements that the plan skips with `_` and never expects, such as the padding of a `float3`.
    skipped: Vec<OnceCell<BTreeSet<usize>>>,
}

impl Executor for Run<'_> {
    fn launch(&mut self, launch: &Launch) -> Result<Outcome, Error> {
        let _span = tracing::info_span!("launch", kernel = launch.kernel).entered();
        let number = self.done;
        self.done += 1;
        self.machine.buffers.iter().for_each(|&buffer| self.machine.device.forget_writes(buffer));
        let ran = self.machine.launch(number).map_err(|error| error.within(&launch.place))?;
        let mut outcome = Outcome {
            findings: ran.findings.iter().map(|found| finding(self.plan, found)).collect(),
            stopped: !ran.completed,
            unsupported: ran.unsupported.map(|device::Unsupported { what, actor }| {
                Reached::new(what, launch, actor.map(|actor| actor.location.into()))
            }),
            output: String::from_utf8_lossy(&ran.output).into(),
            trace: ran.trace.iter().map(|step| trace::step(&**self.program, step)).collect(),
            wave_size: Some(self.program.info().kernels[self.machine.launches[number].kernel].wave_size),
            ..Outcome::default()
        };
        for remark in ran.remarks {
            match remark.kind {
                RemarkKind::Approximated => outcome.approximated.push(remark.subject),
                RemarkKind::MayVary => outcome.latitude.inexact = Some(format!("`{}`", remark.subject)),
                RemarkKind::SeesWaveSize => outcome.latitude.sees_wave_size = true,
            }
        }
        if ran.completed {
            outcome.findings.extend(self.undefined_value(number)?);
            outcome.findings.extend(self.approximation(number, &outcome.approximated)?);
        }
        Ok(outcome)
    }

    fn buffer(&self, index: usize) -> &[u8] {
        self.machine.buffer(index)
    }

    fn wrote(&self, index: usize, bytes: std::ops::Range<usize>) -> bool {
        self.machine.device.written(self.machine.buffers[index]).any(bytes)
    }

    fn strayed(&self, index: usize) -> Option<Vec<Vec<u8>>> {
        const PATTERNS: u64 = 8;
        let sample = |pattern| {
            let options = LoadOptions { stray: Some(pattern), ..self.of.options.clone() };
            let program = binary::load(&self.of.binaries, &options).ok()?.into();
            let mut machine = Machine::new(&program, self.plan, self.quiet.clone()).ok()?;
            let is_whole = (0..self.done).all(|number| machine.launch(number).is_ok_and(|ran| ran.completed));
            is_whole.then(|| machine.buffer(index).into())
        };
        (self.program.info().target == "vulkan").then(|| (0..PATTERNS).map(sample).collect())?
    }

    fn last_store(&self, buffer: usize, index: usize) -> Option<Place> {
        self.find_store(buffer, index).map(|(_, actor)| (&actor).into())
    }

    fn history(&self, buffer: usize, index: usize) -> Vec<Step> {
        let traced = || {
            let (number, actor) = self.find_store(buffer, index)?;
            let trace = Some(TraceFocus { group: actor.group, wave: actor.wave, lane: Some(actor.lane) });
            let (_, outcomes) = self.replay(device::Options { trace, ..self.quiet.clone() }).ok()?;
            Some(trace::feeding(&**self.program, &outcomes.get(number)?.trace, self.address(buffer, index)))
        };
        traced().unwrap_or_default()
    }
}

pub fn finding(plan: &Plan, found: &device::Finding) -> Finding {
    let kind = match found.kind {
        FindingKind::OutOfBounds => Kind::OutOfBounds,
        FindingKind::BadIndirectCall => Kind::BadIndirectCall,
        FindingKind::Trap => Kind::Trap,
        FindingKind::StackOverflow => Kind::StackOverflow,
        FindingKind::Timeout => Kind::Timeout,
        FindingKind::BarrierDivergence => Kind::BarrierDivergence,
        FindingKind::DataRace => Kind::DataRace,
        FindingKind::MemoryOrder => Kind::MemoryOrder,
        FindingKind::MissingWait => Kind::MissingWait,
        FindingKind::Hazard => Kind::Hazard,
        FindingKind::AbiViolation => Kind::AbiViolation,
    };
    let element = found.buffer.as_ref().and_then(|place| {
        let buffer = plan.buffers.iter().find(|buffer| buffer.name == place.name)?;
        Some((place.name.clone(), place.offset.div_euclid(buffer.ty.size() as i64)))
    });
    let (buffer, index) = element.unzip();
    Finding {
        kind,
        message: found.message.clone(),
        buffer,
        index,
        memory_address: found.address.map(|address| format!("{address:#x}")),
        place: Some((&found.actor).into()),
        other: found.other.as_ref().map(Place::from),
        ..Finding::default()
    }
}

impl Run<'_> {
    /// Runs the launches so far again on a new device, up to the first that does not complete.
    fn replay(&self, options: device::Options) -> Result<(Machine, Vec<device::Outcome>), Error> {
        let mut machine = Machine::new(self.program, self.plan, options)?;
        let mut outcomes: Vec<device::Outcome> = Vec::new();
        while outcomes.len() < self.done && outcomes.last().is_none_or(|last| last.completed) {
            outcomes.push(machine.launch(outcomes.len())?);
        }
        Ok((machine, outcomes))
    }

    fn address(&self, buffer: usize, index: usize) -> u64 {
        self.machine.device.address(self.machine.buffers[buffer]) + (index * self.plan.buffers[buffer].ty.size()) as u64
    }

    /// The launch and the instruction that last wrote an element.
    fn find_store(&self, buffer: usize, index: usize) -> Option<(usize, device::Actor)> {
        let watched_address = Some(self.address(buffer, index));
        let (_, outcomes) = self.replay(device::Options { watched_address, ..self.quiet.clone() }).ok()?;
        let is_whole = outcomes.iter().all(|outcome| outcome.completed);
        outcomes
            .into_iter()
            .enumerate()
            .rev()
            .find_map(|(number, outcome)| Some((number, outcome.last_store?)))
            .filter(|_| is_whole)
    }

    /// The first buffer in which another machine has come to differ from ours.
    fn first_difference(&self, other: &Machine) -> Option<usize> {
        let is_same = |index| self.machine.buffer(index) == other.buffer(index);
        (0..self.plan.buffers.len()).find(|&index| !is_same(index) && self.differing(index, other).next().is_some())
    }

    /// Leaves out the elements that are skipped.
    fn differing(&self, index: usize, other: &Machine) -> impl Iterator<Item = usize> {
        let expects = || self.plan.expects().filter(|expect| expect.slice.buffer == index);
        let skipped = self.skipped[index].get_or_init(|| {
            let mut skipped = BTreeSet::from_iter(expects().flat_map(Expect::skipped));
            expects().flat_map(Expect::elements).for_each(|(element, _)| _ = skipped.remove(&element));
            skipped
        });
        let (buffer, ours, theirs) = (&self.plan.buffers[index], self.machine.buffer(index), other.buffer(index));
        (0..buffer.count).filter(move |&nth| !compare::agree_at(buffer, ours, theirs, nth) && !skipped.contains(&nth))
    }

    /// Runs a launch on the twins. It reports only the first dependence on garbage, since later ones may follow from it.
    fn undefined_value(&mut self, number: usize) -> Result<Option<Finding>, Error> {
        for _ in 0..self.twins.len() {
            let (change, mut twin) = self.twins.remove(0);
            let outcome = twin.launch(number)?;
            let finding = match (outcome.findings.last().filter(|_| !outcome.completed), self.first_difference(&twin)) {
                (Some(fault), _) => {
                    let message = format!("with other garbage in {}, {}", self.guilty_garbage(change), fault.message);
                    Finding { message, ..finding(self.plan, fault) }
                }
                (None, Some(index)) if outcome.completed => {
                    self.dependence(index, ("with other garbage", &twin), &self.guilty_garbage(change))
                }
                _ => {
                    self.twins.extend(outcome.completed.then_some((change, twin)));
                    continue;
                }
            };
            self.twins.clear();
            return Ok(Some(Finding { kind: Kind::UndefinedValue, ..finding }));
        }
        Ok(None)
    }

    /// Runs a launch with other roundings of the `approximated` instructions, and reports the first result that changes.
    fn approximation(&mut self, number: usize, approximated: &[String]) -> Result<Option<Finding>, Error> {
        for _ in 0..self.leaning.len() {
            let (lean, mut other) = self.leaning.remove(0);
            let outcome = other.launch(number)?;
            let source = format!("the last bit of {}, which hardware only approximates", approximated.join(" or "));
            let name = if lean == Lean::TowardZero { "rounded toward zero" } else { "rounded away from zero" };
            let finding = match (outcome.findings.last().filter(|_| !outcome.completed), self.first_difference(&other))
            {
                (Some(fault), _) => Finding {
                    message: format!("depending on {source}, it {}", fault.message),
                    ..finding(self.plan, fault)
                },
                (None, Some(index)) if outcome.completed => self.dependence(index, (name, &other), &source),
                _ => {
                    self.leaning.extend(outcome.completed.then_some((lean, other)));
                    continue;
                }
            };
            self.leaning.clear();
            return Ok(Some(Finding { kind: Kind::Approximation, ..finding }));
        }
        Ok(None)
    }

    fn dependence(&self, index: usize, twin: (&str, &Machine), source: &str) -> Finding {
        let buffer = &self.plan.buffers[index];
        let views = [("one run", &self.machine), twin].map(|(name, machine)| View {
            name,
            is_reference: false,
            bytes: machine.buffer(index),
        });
        let difference =
            compare::difference(buffer, self.differing(index, twin.1), &views.map(|view| vec![view]), buffer.tolerance);
        let first = difference.indices[0];
        Finding {
            message: format!("`{}[{first}]` depends on {source}", buffer.name),
            buffer: Some(buffer.name.clone()),
            index: Some(first as i64),
            place: self.last_store(index, first),
            difference: Some(difference),
            ..Finding::default()
        }
    }

    /// Changes one source of garbage at a time, and names those that matter.
    fn guilty_garbage(&self, change: GarbageChange) -> String {
        let matters = |&source: &GarbageSource| {
            let replayed =
                self.replay(device::Options { garbage: change(self.quiet.garbage, source), ..self.quiet.clone() });
            replayed.is_ok_and(|(machine, outcomes)| {
                outcomes.iter().any(|outcome| !outcome.completed) || self.first_difference(&machine).is_some()
            })
        };
        let name = |source| match source {
            GarbageSource::Registers => "a register that nothing wrote",
            GarbageSource::SharedMemory => "shared memory that nothing wrote",
            GarbageSource::PrivateMemory => "private memory that nothing wrote",
            GarbageSource::UndefinedResults => "a result that the specification leaves undefined",
            GarbageSource::Padding => "padding, or bytes past the end of an allocation",
        };
        let guilty: Vec<&str> = GarbageSource::ALL.into_iter().filter(matters).map(name).collect();
        if guilty.is_empty() { "several kinds of undefined state together".into() } else { guilty.join(" and ") }
    }
}

impl From<&device::Actor> for Place {
    fn from(actor: &device::Actor) -> Place {
        let site = actor.location.clone().into();
        Place { work_group: actor.group, work_item: actor.work_item, wave: actor.wave, lane: actor.lane, site }
    }
}
