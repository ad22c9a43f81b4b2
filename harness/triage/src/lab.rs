//! Building, running and judging: the experiment that every other step repeats.

use wavecheck_plan::{Expect, Expected, Place, Plan, Slice, Step};
use wavecheck_session::{Built, Error, Finding, Kind, Reference, Script, Settings, Unanswered, Values, verify};
use wavecheck_toolchain::{Build, Crash, Job, Language, Latitude, Options, Source, Target};

/// What messages call the IR under test.
pub const IR_NAME: &str = "reduced.ll";

pub type Compiled = Result<Built, Error>;

pub fn ir_source(ir: &str) -> Source {
    Source { path: IR_NAME.into(), language: Language::LlvmText, text: ir.into() }
}

/// Thousands of these are made, and the loader takes an object as it is.
pub fn compile_ir(ir: &str, build: &Build) -> Compiled {
    match build.target {
        Target::Host | Target::Reference => Built::compile(&ir_source(ir), build),
        _ => Ok(Built::Binary(Job::new(build)?.compile_unlinked(&ir_source(ir))?)),
    }
}

/// The reference, for a source as this build sees it.
pub fn reference(source: &Source, build: &Build) -> Compiled {
    Ok(Built::Reference(Reference::of(source, build)?.asked(true)))
}

/// The undefined behaviour that stopped the reference, if that is what the error is.
pub fn undefined(error: &Error) -> Option<&Unanswered> {
    error.cause::<Unanswered>().filter(|why| why.is_undefined())
}

pub fn with_llc_args(build: &Build, args: &[&str]) -> Build {
    let llc_args = build.options.llc_args.iter().cloned().chain(args.iter().map(|arg| arg.to_string())).collect();
    Build { options: Options { llc_args, ..build.options.clone() }, ..build.clone() }
}

pub fn with_passes(build: &Build, passes: Option<String>) -> Build {
    Build { options: Options { passes, ..build.options.clone() }, ..build.clone() }
}

/// The same toolchain and source flags for another target, which may not understand this one's flags for `llc`.
pub fn for_target(build: &Build, target: Target) -> Build {
    Build { target, options: Options { llc_args: Vec::new(), ..build.options.clone() }, ..build.clone() }
}

/// A build with whatever sets it apart from its neighbours.
pub fn name(build: &Build) -> String {
    if !build.target.has_binary() {
        return build.target.to_string();
    }
    let passes = build.options.passes.iter().map(|passes| format!("-passes={passes}"));
    std::iter::once(build.to_string()).chain(passes).chain(build.options.llc_args.clone()).collect::<Vec<_>>().join(" ")
}

/// What makes two findings the same bug, as far as can be told from outside.
#[derive(Clone, Debug, PartialEq)]
pub struct Symptom {
    pub kind: Kind,
    /// For a crash, its pass and the words of its reason.
    signature: Option<(Option<String>, String)>,
}

impl Symptom {
    pub fn of(finding: &Finding) -> Symptom {
        Symptom { kind: finding.kind, signature: None }
    }

    pub fn of_crash(crash: &Crash) -> Symptom {
        // Addresses, register numbers and the instruction at fault all change as the IR shrinks.
        let is_plain = |word: &&str| !word.contains(|c: char| c.is_ascii_digit() || "%@$".contains(c));
        let words: Vec<&str> = crash.reason.split(' ').take_while(is_plain).collect();
        // The two pass managers name a pass differently, and clang and opt add its parameters or not.
        let pass = crash.pass.as_ref().and_then(|pass| pass.split('<').next()).map(String::from);
        let reason = if words.join(" ").contains("signal") { String::new() } else { words.join(" ") };
        Symptom { kind: Kind::CompilerCrash, signature: Some((pass, reason)) }
    }

    pub fn crashing_pass(&self) -> Option<&str> {
        self.signature.as_ref()?.0.as_deref()
    }

    pub fn is_crash(&self) -> bool {
        self.kind == Kind::CompilerCrash
    }
}

/// Tells a good build from a bad one, with no second build beside it.
#[derive(Clone)]
pub struct Oracle {
    pub symptom: Symptom,
    /// For a mismatch, its expectations hold the right values. A crash needs none.
    pub plan: Plan,
    pub settings: Settings,
}

#[derive(Clone, Debug)]
pub enum Outcome {
    Right,
    /// It has the symptom.
    Wrong(Box<Finding>),
    /// Something else happened, which says nothing about this bug.
    Other(String),
}

impl Outcome {
    pub fn is_right(&self) -> bool {
        matches!(self, Outcome::Right)
    }

    pub fn is_wrong(&self) -> bool {
        matches!(self, Outcome::Wrong(_))
    }
}

impl Oracle {
    pub fn judge(&self, build: &Build, compiled: Compiled) -> Outcome {
        let built = match compiled {
            Err(error) => {
                return match error.crash().filter(|crash| Symptom::of_crash(crash) == self.symptom) {
                    Some(crash) => Outcome::Wrong(Finding::crash(name(build), crash).into()),
                    None => Outcome::Other(gist(&error.to_string())),
                };
            }
            Ok(_) if self.symptom.is_crash() => return Outcome::Right,
            Ok(built) => built,
        };
        let report = match built.load(name(build), &self.settings) {
            Ok(variant) => verify(vec![variant], Script::Plan(&self.plan), &Latitude::default(), &self.settings),
            Err(error) => error.into(),
        };
        match (report.findings.iter().find(|finding| finding.kind == self.symptom.kind), report.findings.first()) {
            (Some(same), _) => Outcome::Wrong(same.clone().into()),
            (None, Some(other)) => Outcome::Other(format!("{}: {}", other.kind.name(), gist(&other.message))),
            (None, None) => report.error.map_or(Outcome::Right, |error| Outcome::Other(gist(&error.to_string()))),
        }
    }

    pub fn judge_ir(&self, ir: &str, build: &Build) -> Outcome {
        self.judge(build, compile_ir(ir, build))
    }

    /// Whether IR still means what the plan expects, by the reference. Undefined behaviour and poison count as wrong.
    pub fn interpret(&self, ir: &str, build: &Build) -> Outcome {
        let wrong =
            |message| Outcome::Wrong(Finding { kind: Kind::UndefinedValue, message, ..Finding::default() }.into());
        if self.symptom.is_crash() {
            return Outcome::Other(String::new());
        }
        let built = reference(&ir_source(ir), build);
        let run = match built.clone().and_then(|built| run(built, &self.plan, &self.settings)) {
            Ok(run) => run,
            Err(error) => {
                return undefined(&error).map_or(Outcome::Other(gist(&error.to_string())), |it| wrong(it.brief()));
            }
        };
        let is_expected = |buffer, index| {
            let covers = |it: &Expect| it.slice.buffer == buffer && it.elements().any(|(at, _)| at == index);
            self.symptom.kind == Kind::UndefinedValue || self.plan.expects().any(covers)
        };
        let buffers = || run.buffers.iter().enumerate();
        match buffers().find(|(at, values)| values.undefined().any(|it| is_expected(*at, it))) {
            Some((at, _)) => wrong(format!("an undefined value in `{}`", self.plan.buffers[at].name)),
            None if buffers().any(|(at, values)| values.unbounded().any(|it| is_expected(at, it))) => {
                Outcome::Other("the reference cannot bound the values".into())
            }
            None => self.judge(build, built),
        }
    }

    /// Whether IR allows all that a `wrong` run left in its buffers. It is `None` if the reference cannot tell.
    pub fn allows(&self, ir: &str, build: &Build, wrong: &Run) -> Option<bool> {
        let run = run(reference(&ir_source(ir), build).ok()?, &self.plan, &self.settings).ok()?;
        let is_allowed = |at: usize| run.buffers[at].first_forbidden(&wrong.buffers[at], None).is_none();
        (run.findings.is_empty() && !run.has_races).then(|| (0..self.plan.buffers.len()).all(is_allowed))
    }

    /// The finding, with the instructions that led to its first wrong value.
    pub fn explain(&self, build: &Build, compiled: Compiled) -> Option<Finding> {
        let oracle = Oracle { settings: Settings { histories: true, ..self.settings.clone() }, ..self.clone() };
        if let Outcome::Wrong(finding) = oracle.judge(build, compiled) { Some(*finding) } else { None }
    }
}

/// The wrong elements of a mismatch, and what they hold.
pub fn values(finding: &Finding) -> impl PartialEq + use<> {
    finding.difference.as_ref().map(|it| (it.indices.clone(), it.sides.last().map(|side| side.bits.clone())))
}

/// One line of a message that may have many.
pub fn gist(message: &str) -> String {
    let line = message.lines().find(|line| line.contains("error: ")).or(message.lines().next()).unwrap_or_default();
    line.rsplit("error: ").next().unwrap_or_default().chars().take(160).collect()
}

/// All that a run of a plan's launches leaves behind.
pub struct Run {
    pub findings: Vec<Finding>,
    pub buffers: Vec<Values>,
    /// Whether the reference found that the order of work-items matters.
    pub has_races: bool,
    /// Whether its floats may rightly differ from another build's.
    pub is_inexact: bool,
}

/// Runs the launches, and no other step.
pub fn run(built: Built, plan: &Plan, settings: &Settings) -> Result<Run, Error> {
    let mut is_inexact = built.latitude().inexact.is_some();
    let variant = built.load(String::new(), settings)?;
    let mut executor = variant.executable.start(plan, settings)?;
    let (mut findings, mut has_races) = (Vec::new(), false);
    for launch in plan.launches() {
        let outcome = executor.launch(launch)?;
        outcome.unsupported.map_or(Ok(()), Err)?;
        findings.extend(outcome.findings);
        is_inexact |= outcome.latitude.inexact.is_some();
        has_races |= outcome.has_races;
        if outcome.stopped {
            break;
        }
    }
    Ok(Run { findings, buffers: Values::of(&*executor, plan), has_races, is_inexact })
}

/// The plan's launches, followed by an EXPECT that some elements of a buffer hold the `right` values.
pub fn expecting(plan: &Plan, buffer: usize, range: std::ops::Range<usize>, right: &Values) -> Plan {
    let wavecheck_plan::Buffer { name, count, tolerance, .. } = &plan.buffers[buffer];
    let label = if range.len() == *count { name.clone() } else { format!("{name}[{}..{}]", range.start, range.end) };
    let values = Expected::Each(range.clone().map(|index| right.exact(index)).collect());
    let place = plan.launches().last().map_or(Place::new("", 0), |launch| launch.place.clone());
    let slice = Slice { buffer, range, label };
    let mut plan = launches_only(plan, usize::MAX);
    plan.steps.push(Step::Expect(Expect { place, slice, values, tolerance: *tolerance, spans: Vec::new() }));
    plan
}

/// The plan's first `count` launches.
pub fn launches_only(plan: &Plan, count: usize) -> Plan {
    Plan { buffers: plan.buffers.clone(), steps: plan.launches().take(count).cloned().map(Step::Launch).collect() }
}
