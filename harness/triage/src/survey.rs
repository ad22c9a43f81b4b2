//! The first step: which build is bad, and which others are good.

use std::path::Path;

use wavecheck_plan::{Plan, Step, Syntax};
use wavecheck_session::{Built, Error, Finding, Kind, References, Report, Script, Settings, Side, Variant, verify};
use wavecheck_toolchain::process::in_parallel;
use wavecheck_toolchain::{self as toolchain, Build, Language, Latitude, Llvm, Opt, Options, Target};

use crate::Request;
use crate::error::Refusal;
use crate::lab::{self, Oracle, Outcome, Symptom};

/// The most elements that are compared once the first wrong one is known.
const WINDOW: usize = 1 << 16;
const GLOBAL_ISEL: &str = "-global-isel";
pub const NO_OPTIONAL_PASSES: &str = "-opt-bisect-limit=0";

/// A build with a finding.
pub struct Suspect {
    pub build: Build,
    pub finding: Finding,
    pub oracle: Oracle,
    /// Whether only builds with its wave size can be compared with it.
    pub sees_wave_size: bool,
    pub caveats: Vec<String>,
}

/// Compares the builds, with more beside them if they cannot settle the matter among themselves.
pub fn find_suspect(request: &Request) -> Result<(Report, Option<Suspect>), Error> {
    let mut builds: Vec<Build> = request.builds.iter().filter(|it| it.target.has_binary()).cloned().collect();
    builds.first().ok_or(Refusal::NoTarget)?;
    (request.progress)(&format!("checking {}", builds.iter().map(lab::name).collect::<Vec<_>>().join(", ")));
    let references = References::of(request.source, &builds, false);
    let mut panel = Panel { request, members: Vec::new(), suspects: 0, references };
    let mut refusals = Vec::new();
    for (build, compiled) in std::iter::zip(&builds, in_parallel(&builds, |it| Built::compile(request.source, it))) {
        match compiled {
            Ok(built) => panel.members.push((build.clone(), built)),
            Err(error) => {
                let Some(crash) = error.crash() else {
                    refusals.push(error.within(build));
                    continue;
                };
                let finding = Finding::crash(lab::name(build), crash);
                let (symptom, settings) = (Symptom::of_crash(crash), request.settings.clone());
                let oracle = Oracle { symptom, plan: Plan::default(), settings };
                let (build, report) = (build.clone(), finding.clone().into());
                return Ok((report, Some(Suspect { build, finding, oracle, sees_wave_size: false, caveats: vec![] })));
            }
        }
    }
    // A target that cannot build the source costs the others nothing.
    if let Some(error) = refusals.iter().find(|error| error.is_internal() || panel.members.is_empty()) {
        return Err(error.clone());
    }
    refusals.iter().for_each(|error| (request.progress)(&format!("left out: {error}")));
    (builds, panel.suspects) = (panel.members.iter().map(|(build, _)| build.clone()).collect(), panel.members.len());
    let first = builds[0].clone();
    let mut report = panel.compare(request.plan)?;
    let made_up = report.made_up_plan.clone();
    let parsed = made_up.as_ref().map(|text| Plan::parse(text, Path::new("<made-up plan>"), Syntax::Bare));
    let parsed = parsed.transpose()?.flatten();
    let Some(plan) = request.plan.or(parsed.as_ref()) else { return Ok((report, None)) };
    let mut blamed = report.findings.iter().filter(|finding| !finding.variants.is_empty());
    if let Some(suspect) = blamed.find_map(|finding| panel.suspect(finding, plan)) {
        return Ok((report, Some(suspect)));
    }
    let is_confirmed = report.coverage.as_ref().is_some_and(|it| it.by_reference && it.values_free == 0);
    if !report.findings.is_empty() || report.error.is_none() && !is_confirmed {
        let has_host = panel.enlist(&[lab::for_target(&first, Target::Host)], plan);
        let is_unchecked = builds.len() == 1 && plan.expects().next().is_none();
        let baselines: Vec<Build> = builds.iter().filter_map(Build::without_passes).collect();
        let has_baseline = !has_host && panel.enlist(&baselines, plan);
        if has_baseline {
            report = Report { made_up_plan: made_up.clone(), ..panel.compare(Some(plan))? };
        }
        let is_unchecked = is_unchecked && !has_baseline;
        let is_middle_end = has_baseline && report.findings.iter().any(|it| panel.baseline_side(it).is_some());
        if !has_host && !is_middle_end && (is_unchecked || !report.findings.is_empty()) {
            builds = alternatives(&first, request.source.language);
            builds.retain(|build| build.target != Target::Host);
            panel.enlist(&builds, plan);
        }
        if panel.members.len() > panel.suspects {
            report = Report { made_up_plan: made_up, ..panel.compare(Some(plan))? };
        }
    }
    let suspect = report.findings.iter().find_map(|finding| panel.suspect(finding, plan));
    // But a pass would not be one of all that was asked for.
    refusals.into_iter().filter(|_| suspect.is_none()).for_each(|error| report.stop(error));
    Ok((report, suspect))
}

/// Builds that are compared with one another. Those under suspicion come first.
struct Panel<'a> {
    request: &'a Request<'a>,
    members: Vec<(Build, Built)>,
    suspects: usize,
    references: References,
}

impl Panel<'_> {
    /// Adds those of the builds that run the plan with no fault, and says whether there were any.
    fn enlist(&mut self, builds: &[Build], plan: &Plan) -> bool {
        let Request { source, settings, .. } = *self.request;
        let before = self.members.len();
        let runs = |built: &Built| lab::run(built.clone(), plan, settings).is_ok_and(|run| run.findings.is_empty());
        let compiled =
            in_parallel(builds, |build| Some((build.clone(), Built::compile(source, build).ok().filter(runs)?)));
        for (build, built) in compiled.into_iter().flatten() {
            if self.members.iter().all(|(other, _)| lab::name(other) != lab::name(&build)) {
                self.members.push((build, built));
            }
        }
        self.members.len() > before
    }

    fn latitude(&self) -> Latitude {
        self.members.iter().fold(Latitude::default(), |all, (_, built)| all.union(built.latitude()))
    }

    fn compare(&self, plan: Option<&Plan>) -> Result<Report, Error> {
        let Request { source, settings, .. } = *self.request;
        let builds =
            self.members.iter().map(|(build, it)| (it.clone(), lab::name(build), self.references.number_of(build)));
        let references = self.references.all.iter().enumerate();
        let references =
            references.filter_map(|(at, it)| Some((Built::Reference(it.clone().ok()?), "reference".into(), at)));
        let variants =
            builds.chain(references).map(|(it, name, source)| Ok(Variant { source, ..it.load(name, settings)? }));
        let script = plan.map_or(Script::MadeUp { source: source.declarations() }, Script::Plan);
        Ok(verify(variants.collect::<Result<_, Error>>()?, script, &self.latitude(), settings))
    }

    /// The member that a variant was made from, and the wave size that it was given if it has none of its own.
    fn member(&self, variant: &str) -> Option<(usize, Option<u32>)> {
        self.members.iter().enumerate().find_map(|(index, (build, _))| {
            match variant.strip_prefix(&lab::name(build))? {
                "" => Some((index, None)),
                rest => Some((index, Some(rest.strip_prefix(" wave")?.parse().ok()?))),
            }
        })
    }

    /// The side of a mismatch on which every build without `--passes` stands, if no build with them does.
    fn baseline_side<'f>(&self, finding: &'f Finding) -> Option<&'f Side> {
        let has_passes =
            |name: &String| self.member(name).is_some_and(|(at, _)| self.members[at].0.options.passes.is_some());
        let sides = &finding.difference.as_ref()?.sides;
        let mut with_baselines = sides.iter().filter(|side| !side.names.iter().all(has_passes));
        with_baselines.next().filter(|_| with_baselines.next().is_none() && sides.len() > 1)
    }

    fn suspect(&self, finding: &Finding, plan: &Plan) -> Option<Suspect> {
        let sides = finding.difference.as_ref().map_or(&[][..], |difference| &difference.sides);
        let is_from_expect = sides.first().is_some_and(|side| side.names == ["expected"]);
        let mut caveats = Vec::new();
        // Where the reference has no one value, the side to believe is the host's,
        // or else the one that `--passes` has not touched, or else the largest.
        let baseline = self.baseline_side(finding);
        let needs_values = finding.kind == Kind::Mismatch && !is_from_expect;
        let is_innocent = |name: &String| self.member(name).is_some() && !finding.variants.contains(name);
        let believed = sides.iter().filter(|side| needs_values && side.names.iter().any(is_innocent));
        let is_host =
            |name: &String| self.member(name).is_some_and(|(at, _)| self.members[at].0.target == Target::Host);
        let believed =
            believed.max_by_key(|&side| (side.names.iter().any(is_host), baseline == Some(side), side.names.len()));
        let mut blamed = finding.variants.clone();
        if let Some(majority) = believed.filter(|_| blamed.is_empty()) {
            blamed = sides.iter().filter(|side| *side != majority).flat_map(|side| side.names.clone()).collect();
            let whom = match baseline {
                Some(_) => "The builds without the passes were believed.".into(),
                None => format!(
                    "The {} builds that agree with one another were believed, and they may share a bug.",
                    majority.names.len()
                ),
            };
            caveats.push(format!(
                "No EXPECT covers the wrong values, and neither the reference nor the host has them. {whom}"
            ));
        }
        let members = blamed.iter().filter_map(|name| self.member(name));
        let (index, wave_size) = members.filter(|(index, _)| *index < self.suspects).min()?;
        let (build, sees_wave_size) = (self.members[index].0.clone(), self.latitude().sees_wave_size);
        let wave_size = build.gpu().map(|gpu| gpu.wave_size()).or(wave_size);
        let given = self.request.settings;
        let subgroup_size = given.subgroup_size.or(wave_size.filter(|_| sees_wave_size));
        let settings = Settings { subgroup_size, trace: None, ..given.clone() };

        let mut plan = up_to(plan, finding);
        if needs_values {
            let buffer = plan.buffers.iter().position(|buffer| Some(&buffer.name) == finding.buffer.as_ref())?;
            let index = usize::try_from(finding.index?).ok()?;
            let reference = finding.is_by_reference.then(|| lab::reference(self.request.source, &build).ok()).flatten();
            let peer = believed.and_then(|side| self.member(side.names.iter().find(|name| is_innocent(name))?));
            let witnesses = reference.into_iter().chain(peer.map(|(at, _)| self.members[at].1.clone()));
            let mut runs = witnesses.filter_map(|built| lab::run(built, &plan, &settings).ok());
            let right = runs.find(|run| run.buffers[buffer].exact(index).is_some())?;
            let start = index / WINDOW * WINDOW;
            let window = start..plan.buffers[buffer].count.min(start + WINDOW);
            plan = lab::expecting(&plan, buffer, window, &right.buffers[buffer]);
        }
        let oracle = Oracle { symptom: Symptom::of(finding), plan, settings };
        Some(Suspect { build, finding: finding.clone(), oracle, sees_wave_size, caveats })
    }
}

/// The launches up to the statement of a finding, and that statement.
fn up_to(plan: &Plan, finding: &Finding) -> Plan {
    let mut steps = Vec::new();
    for step in &plan.steps {
        let (place, is_launch) = match step {
            Step::Launch(launch) => (&launch.place, true),
            Step::Expect(expect) => (&expect.place, false),
            Step::Print(_) => continue,
        };
        let is_last = finding.statement.as_ref() == Some(&place.to_string());
        steps.extend((is_launch || is_last).then(|| step.clone()));
        if is_last {
            break;
        }
    }
    Plan { buffers: plan.buffers.clone(), steps }
}

/// Other ways to build a source, nearest first.
pub fn alternatives(bad: &Build, language: Language) -> Vec<Build> {
    let mut builds = vec![lab::with_llc_args(bad, &[NO_OPTIONAL_PASSES])];
    builds.extend(bad.options.passes.is_some().then(|| lab::with_passes(bad, None)));
    builds.extend(other_selector(bad));
    // For SPIR-V the level is clang's alone.
    if !bad.target.is_spirv() || matches!(language, Language::Hip | Language::OpenCl) {
        let levels = [Opt::O0, Opt::O1, Opt::O2, Opt::O3].into_iter().filter(|opt| *opt != bad.opt);
        builds.extend(levels.map(|opt| Build { opt, ..bad.clone() }));
    }
    let targets = Target::defaults().into_iter().rev().chain("gfx900".parse().ok());
    let targets = targets.filter(|target| *target != bad.target && bad.llvm.supports(target));
    builds.extend(targets.map(|target| lab::for_target(bad, target)));
    let others = Llvm::installed().into_iter().filter(|llvm| llvm.bin() != bad.llvm.bin() && llvm.knows(&bad.target));
    builds.extend(others.map(|llvm| Build { llvm, ..bad.clone() }));
    builds.push(lab::for_target(bad, Target::Host));
    builds
}

pub fn uses_global_isel(build: &Build) -> bool {
    build.target.is_spirv() || build.options.llc_args.iter().any(|arg| asks_for_global_isel(arg))
}

fn asks_for_global_isel(arg: &str) -> bool {
    matches!(arg.trim_start_matches('-'), "global-isel" | "global-isel=1" | "global-isel=true")
}

/// The same build with GlobalISel for SelectionDAG, or the other way round. SPIR-V has only GlobalISel.
pub fn other_selector(build: &Build) -> Option<Build> {
    let rest = build.options.llc_args.iter().filter(|arg| !arg.contains(GLOBAL_ISEL)).cloned();
    let llc_args = rest.chain((!uses_global_isel(build)).then(|| GLOBAL_ISEL.into())).collect();
    let options = Options { llc_args, ..build.options.clone() };
    matches!(build.target, Target::Amdgpu(_)).then(|| Build { options, ..build.clone() })
}

impl Suspect {
    /// The alternatives to a build that ought to compute what the suspect does.
    pub fn comparable(&self, bad: &Build, language: Language) -> Vec<Build> {
        let has_same_waves = |build: &Build| match &build.target {
            Target::Amdgpu(gpu) if self.sees_wave_size => self.oracle.settings.subgroup_size == Some(gpu.wave_size()),
            Target::Host => !self.sees_wave_size && !self.oracle.symptom.is_crash(),
            _ => true,
        };
        alternatives(bad, language).into_iter().filter(has_same_waves).collect()
    }

    pub fn survey(&self, source: &toolchain::Source) -> Vec<(Build, Outcome)> {
        let builds = self.comparable(&self.build, source.language);
        let mut rows = in_parallel(&builds, |it| (it.clone(), self.oracle.judge(it, Built::compile(source, it))));
        // The reference has none of the other findings, so it would be good whatever the source did.
        if matches!(self.oracle.symptom.kind, Kind::Mismatch | Kind::Trap) {
            let outcome = self.oracle.judge(&self.build, lab::reference(source, &self.build));
            rows.push((lab::for_target(&self.build, Target::Reference), outcome));
        }
        rows
    }
}
