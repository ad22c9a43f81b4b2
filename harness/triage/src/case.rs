//! One finding, from the survey to the report.

use std::time::{Duration, Instant};

use wavecheck_plan::Plan;
use wavecheck_session::{Built, Error, Finding, Kind, Settings};
use wavecheck_toolchain::process::{is_interrupted, survive_interrupt};
use wavecheck_toolchain::{Build, Language, Target, scratch};

use crate::blame::blame;
use crate::bypass::bypass;
use crate::contracts::has_assembly;
use crate::culprit::{Culprit, Stage};
use crate::folder::Folder;
use crate::lab::{self, Oracle, Outcome};
use crate::origin::Origin;
use crate::parameters::without_unused_parameters;
use crate::predicate::{Obstacle, Predicate};
use crate::reduce::reduce;
use crate::reproducer::{self, File, LLVM_INPUT, Native, REGRESSION_TEST};
use crate::shrink::{shrink_buffers, shrink_launches};
use crate::subject::{NotIsolated, Subject, count_instructions};
use crate::survey::Suspect;
use crate::{Request, Triaged, report};

/// How often a long reduction says how far it is, and saves.
const HEARTBEAT: Duration = Duration::from_secs(10);

/// What is known so far.
pub struct Case<'a> {
    pub request: &'a Request<'a>,
    pub suspect: Suspect,
    pub survey: Vec<(Build, Outcome)>,
    pub culprit: Option<Culprit>,
    pub reproducer: Option<Reproducer>,
    pub caveats: Vec<String>,
    pub is_finished: bool,
    folder: Folder,
}

pub struct Reproducer {
    pub subject: Subject,
    pub plan: Plan,
    pub settings: Settings,
    pub instructions_at_first: usize,
    /// Its own finding, with the history of the first wrong value.
    pub finding: Option<Finding>,
    pub origin: Option<Origin>,
    pub bad: Option<Native>,
    /// A build that gets it right, by name.
    pub good: Option<(String, Native)>,
}

/// Why the work ends early.
enum Stop {
    Interrupted,
    /// There is nothing more to be done, for this reason.
    Because(String),
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Stop {
        Stop::Failed(error)
    }
}

/// Whatever ran since an interrupt was killed, and whatever ran on a full disk failed, so its result must not be used.
fn unless_interrupted<T>(value: T) -> Result<T, Stop> {
    scratch::probe().map_err(Error::from)?;
    if is_interrupted() { Err(Stop::Interrupted) } else { Ok(value) }
}

impl<'a> Case<'a> {
    pub fn new(request: &'a Request<'a>, folder: Folder, mut suspect: Suspect) -> Case<'a> {
        let caveats = std::mem::take(&mut suspect.caveats);
        let (survey, culprit, reproducer) = (Vec::new(), None, None);
        Case { request, suspect, survey, culprit, reproducer, caveats, is_finished: false, folder }
    }

    pub fn work(mut self) -> Result<Triaged, Error> {
        survive_interrupt();
        match self.investigate() {
            Ok(()) => {}
            Err(Stop::Interrupted) => self.caveats.push("Triage was interrupted. This is what it had by then.".into()),
            Err(Stop::Because(why)) => self.caveats.push(why),
            Err(Stop::Failed(error)) => return Err(error),
        }
        self.is_finished = true;
        self.save()?;
        Ok(Triaged {
            bad: lab::name(&self.suspect.build),
            good: self.good_builds().map(lab::name).collect(),
            instructions: self.reproducer.as_ref().map(|it| [it.instructions_at_first, it.subject.instructions()]),
            origin: self.reproducer.and_then(|it| Some(it.origin?.instruction)),
            files: self.folder.files(),
            culprit: self.culprit,
            caveats: self.caveats,
        })
    }

    fn say(&self, text: &str) {
        (self.request.progress)(text);
    }

    fn good_builds(&self) -> impl Iterator<Item = &Build> {
        self.survey.iter().filter(|(_, outcome)| outcome.is_right()).map(|(build, _)| build)
    }

    fn investigate(&mut self) -> Result<(), Stop> {
        let (source, Suspect { build, oracle, .. }) = (self.request.source, &self.suspect);
        self.say(&format!("{} has the finding {}; trying other builds", lab::name(build), oracle.symptom.kind.name()));
        let explained = oracle.explain(build, Built::compile(source, build));
        self.suspect.finding = explained.unwrap_or(self.suspect.finding.clone());
        self.save()?;
        self.survey = unless_interrupted(self.suspect.survey(source))?;
        self.say(&format!("{} of {} other builds are good", self.good_builds().count(), self.survey.len()));
        // No source can ask for a crash, and only assembly for a hazard.
        let symptom = &self.suspect.oracle.symptom;
        let is_compilers = symptom.is_crash() || symptom.kind == Kind::Hazard && !has_assembly(&source.text);
        if self.good_builds().next().is_none() && !is_compilers {
            let is_wrong = |target| self.survey.iter().any(|(build, it)| build.target == target && it.is_wrong());
            let judge = [Target::Reference, Target::Host].into_iter().find(|target| is_wrong(target.clone()));
            return Err(Stop::Because(format!(
                "No build is good{}, so the source or its plan is more likely wrong than the compiler.",
                judge.map_or(String::new(), |judge| format!(", not even the {judge}"))
            )));
        }
        self.save()?;

        let subject = unless_interrupted(Subject::isolate(source, &self.suspect))?.map_err(|why| {
            let front_end = Culprit { proven: true, ..Culprit::unskippable("clang", Stage::FrontEnd, why.to_string()) };
            self.culprit = matches!(why, NotIsolated::FrontEndCrash).then_some(front_end);
            Stop::Because(format!("{why} So there is nothing to bisect or to reduce."))
        })?;
        let Oracle { plan, settings, .. } = self.suspect.oracle.clone();
        let instructions_at_first = subject.instructions();
        let (finding, origin, bad, good) = (None, None, None, None);
        self.reproducer = Some(Reproducer {
            subject: subject.clone(),
            plan,
            settings,
            instructions_at_first,
            finding,
            origin,
            bad,
            good,
        });
        self.say(&format!("bisecting {}", if subject.build.options.passes.is_some() { "opt" } else { "llc" }));
        let culprit = self.blame(&subject, &self.suspect.oracle)?;
        self.say(&format!("the first suspect is {}", culprit.pass));
        let subject = self.narrowed(subject, &culprit);
        // The passes before the culprit may have made the IR longer, and that is what the reduction starts from.
        self.reproducer
            .iter_mut()
            .for_each(|it| it.instructions_at_first = instructions_at_first.max(subject.instructions()));
        self.culprit = Some(culprit);
        self.save()?;

        let witness = match unless_interrupted(Predicate::new(&subject, &self.suspect))? {
            Ok((predicate, plan)) => self.reduce(subject, plan, predicate)?,
            Err(Obstacle::Unsound(what)) => {
                let caveat = format!("The compiler may be innocent. The IR {what}.");
                self.caveats.insert(0, caveat + " So it was not reduced.");
                self.culprit.iter_mut().for_each(|culprit| culprit.proven = false);
                None
            }
            Err(Obstacle::Other(why)) => {
                self.caveats.push(format!("The IR was not reduced, since {why}."));
                None
            }
        };
        self.illustrate(witness.as_ref())
    }

    fn blame(&self, subject: &Subject, oracle: &Oracle) -> Result<Culprit, Stop> {
        let _span = tracing::info_span!("blame").entered();
        unless_interrupted(blame(subject, oracle))?.map_err(|error| match Error::from(error) {
            error if error.is_internal() => Stop::Failed(error),
            error => Stop::Because(format!("Bisection failed: {error}")),
        })
    }

    /// One pass on the IR from just before it makes a better reproducer than a whole pipeline.
    fn narrowed(&self, subject: Subject, culprit: &Culprit) -> Subject {
        let alone = culprit.listings.as_ref().filter(|_| culprit.stage == Stage::MiddleEnd).map(|[before, _]| {
            Subject { ir: before.clone(), build: lab::with_passes(&subject.build, Some(culprit.pass.to_string())) }
        });
        alone.filter(|it| self.suspect.oracle.judge_ir(&it.ir, &it.build).is_wrong()).unwrap_or(subject)
    }

    /// Gives the build that vouched for the result.
    fn reduce(&mut self, mut subject: Subject, mut plan: Plan, predicate: Predicate) -> Result<Option<Build>, Stop> {
        let _span = tracing::info_span!("reduce").entered();
        self.caveats.extend(predicate.caveats.clone());
        let (started, limit) = (Instant::now(), self.request.reduce_limit);
        let is_crash = self.suspect.oracle.symptom.is_crash();
        let may_go_on = || started.elapsed() < limit && !is_interrupted();
        let test = |ir: &str, plan: &Plan| {
            may_go_on().then(|| predicate.test(ir, plan).ok()).flatten().filter(|_| !is_interrupted())
        };
        if !is_crash {
            self.say("shrinking the launch");
            plan = shrink_launches(plan, |plan| test(&subject.ir, plan));
        }
        self.keep(&subject, &plan, predicate.settings())?;

        self.say(&format!("reducing {} instructions", subject.instructions()));
        let (start, mut candidates, mut last_beat) = (subject.clone(), 0, Instant::now());
        let mut accept = |ir: &str| {
            candidates += 1;
            // Some of llvm-reduce's steps add instructions, in the hope of removing more later.
            let is_smallest = count_instructions(ir) <= subject.instructions();
            let accepted = test(ir, &plan);
            let is_accepted = accepted.is_some();
            if let Some(accepted) = accepted.filter(|_| is_smallest) {
                (subject.ir, plan) = (ir.into(), accepted);
            }
            if last_beat.elapsed() > HEARTBEAT {
                last_beat = Instant::now();
                self.say(&format!("  {} instructions are left after {candidates} candidates", subject.instructions()));
                // If the folder cannot be written, the next save says so.
                let _ = self.keep(&subject, &plan, predicate.settings());
            }
            is_accepted
        };
        let start = bypass(start, may_go_on, &mut accept);
        let outcome = reduce(&start, is_crash, limit.saturating_sub(started.elapsed()), &mut accept);
        // When time is up every candidate is refused, and llvm-reduce takes that badly if it is the first.
        let outcome = outcome.or_else(|error| if may_go_on() { Err(error) } else { Ok(false) });
        let trimmed = without_unused_parameters(&subject, &plan);
        if let Some(smaller) = trimmed.and_then(|(ir, plan)| test(&ir, &plan).map(|plan| (ir, plan))) {
            (subject.ir, plan) = smaller;
        }
        let test = |plan: &Plan| test(&subject.ir, plan);
        let plan = if is_crash { plan } else { shrink_buffers(shrink_launches(plan, test), test) };
        self.keep(&subject, &plan, predicate.settings())?;
        match unless_interrupted(outcome)? {
            Ok(true) => {}
            Ok(false) => self.caveats.push(format!(
                "The reduction was stopped after {} s. Triage reduced.ll to go on, or raise --reduce-timeout.",
                limit.as_secs_f64()
            )),
            Err(error) if error.is_internal() => return Err(error.into()),
            Err(error) => self.caveats.push(format!("The reduction is not complete: {error}")),
        }
        self.say(&format!("{} instructions are left after {candidates} candidates", subject.instructions()));

        let oracle = Oracle { plan, settings: predicate.settings().clone(), ..self.suspect.oracle.clone() };
        let again = self.blame(&subject, &oracle)?;
        match self.culprit.take() {
            Some(first) if !first.agrees_with(&again) => {
                self.caveats.push(format!(
                    "In the reproducer the search points to `{}`, and in the source to `{}`. Make sure that they show \
                     the same bug.",
                    again.pass, first.pass
                ));
                self.culprit = Some(if again.proven && !first.proven { again } else { first });
            }
            Some(first) if first.pass != again.pass && first.proven => self.culprit = Some(first),
            _ => self.culprit = Some(again),
        }
        Ok(predicate.witness().cloned())
    }

    fn keep(&mut self, subject: &Subject, plan: &Plan, settings: &Settings) -> Result<(), Error> {
        if let Some(kept) = &mut self.reproducer {
            (kept.subject, kept.plan, kept.settings) = (subject.clone(), plan.clone(), settings.clone());
        }
        self.save()
    }

    /// Adds the reproducer's own finding, and the code of a bad and a good build.
    fn illustrate(&mut self, witness: Option<&Build>) -> Result<(), Stop> {
        let Some(it) = &mut self.reproducer else { return Ok(()) };
        let Subject { ir, build } = &it.subject;
        let files = reproducer::of_ir(&it.subject, &it.plan, &it.settings, self.suspect.oracle.symptom.kind);
        let plan = reproducer::placed(it.plan.clone(), &files);
        let oracle = Oracle { plan, settings: it.settings.clone(), ..self.suspect.oracle.clone() };
        let finding = oracle.explain(build, Built::compile(&lab::ir_source(ir), build));
        // Code for the same processor can be compared line by line, even if another version made it.
        let is_alike = |other: &Build| other.target == build.target && oracle.judge_ir(ir, other).is_right();
        let alike = witness.and_then(|_| self.suspect.comparable(build, Language::LlvmText).into_iter().find(is_alike));
        let witness = alike.as_ref().or(witness).filter(|witness| witness.target.has_binary());
        let good = witness.and_then(|witness| Some((lab::name(witness), Native::new(ir, witness)?)));
        let origin = Origin::find(&it.subject, &oracle);
        (it.finding, it.origin, it.bad, it.good) = unless_interrupted((finding, origin, Native::new(ir, build), good))?;
        Ok(())
    }

    /// Brings the folder up to date.
    fn save(&mut self) -> Result<(), Error> {
        let Oracle { symptom, plan, settings } = &self.suspect.oracle;
        let mut files: Vec<File> = match &self.reproducer {
            Some(it) => reproducer::of_ir(&it.subject, &it.plan, &it.settings, symptom.kind),
            None => reproducer::of_source(self.request.source, &self.suspect.build, plan, settings, symptom.kind),
        };
        let mut add = |name: &str, text: &str| files.push((name.into(), text.into()));
        if let Some(listings) = self.culprit.as_ref().and_then(|culprit| culprit.listings.as_ref()) {
            let (names, diff) = report::compared(listings);
            let texts = std::iter::zip(&names, listings).map(|(name, text)| (name.as_str(), text));
            texts
                .chain(diff.iter().map(|diff| ("pass.diff", diff)))
                .filter(|(_, text)| !text.is_empty())
                .for_each(|(name, text)| add(name, text));
        }
        if let Some(Reproducer { bad: Some(bad), good, .. }) = &self.reproducer {
            add(LLVM_INPUT, &bad.input);
            report::regression_test(self).iter().for_each(|text| add(REGRESSION_TEST, text));
            bad.assembly.iter().for_each(|text| add("bad.s", text));
            good.iter().flat_map(|(_, good)| &good.assembly).for_each(|text| add("good.s", text));
        }
        files.push(("report.md".into(), report::markdown(self, &files).into()));
        self.folder.retain(|name| files.iter().any(|(wanted, _)| wanted == name));
        files.iter().try_for_each(|(name, contents)| self.folder.write(name, contents))
    }
}
