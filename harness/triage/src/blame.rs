//! Finding the pass at fault.

use std::path::Path;

use wavecheck_session::Kind;
use wavecheck_toolchain::{Build, Error, Job};

use crate::culprit::{Culprit, Pass, Stage};
use crate::lab::{self, Oracle, Outcome, values};
use crate::passes::{self, Optional, stderr_of};
use crate::step::{DAG_COMBINE, Dial};
use crate::subject::{Subject, without_names};
use crate::trail::{self, BASIC_ALLOCATOR, Trail};
use crate::walk::{self, Walk};
use crate::{contracts, survey};

pub fn blame(subject: &Subject, oracle: &Oracle) -> Result<Culprit, Error> {
    let search = Search { subject, oracle };
    let culprit = match &subject.build.options.passes {
        Some(passes) => search.middle_end(passes)?,
        None => search.back_end()?,
    };
    let Some(pass) = oracle.symptom.crashing_pass() else { return Ok(culprit) };
    let crashed = "The stack dump of the crash names this pass.";
    // llc's stack dump describes a pass that its list of optional ones names.
    let has_no_output = culprit.listings.as_ref().is_some_and(|[_, after]| after.is_empty());
    Ok(match culprit.skippable {
        true if culprit.pass.name() == Some(pass) || has_no_output => {
            Culprit { proven: true, evidence: crashed.into(), ..culprit }
        }
        true => {
            let evidence = format!("{crashed} Its input may be at fault: bisection points to `{}`.", culprit.pass);
            Culprit { pass: Pass::Named(pass.into()), evidence, ..culprit }
        }
        false => {
            let evidence = format!("{crashed} It crashes with every optional pass skipped too.");
            Culprit { proven: true, ..Culprit::unskippable(pass, culprit.stage, evidence) }
        }
    })
}

struct Search<'a> {
    subject: &'a Subject,
    oracle: &'a Oracle,
}

const MAY_EXPOSE: &str = "It may only expose a bug in a later pass.";

const PRINT_COUNTERS: &str = "-print-debug-counter";

fn limit(count: usize) -> String {
    format!("-opt-bisect-limit={count}")
}

/// A count of optional passes that gives the finding when one fewer does not. It is `None` if none at all give it.
fn bisect(total: usize, is_wrong: impl Fn(usize) -> bool) -> Option<usize> {
    let (mut good, mut bad) = (0, total);
    if total == 0 || is_wrong(0) {
        return None;
    }
    while bad - good > 1 {
        let middle = good.midpoint(bad);
        *if is_wrong(middle) { &mut bad } else { &mut good } = middle;
    }
    Some(bad)
}

impl Search<'_> {
    fn middle_end(&self, passes: &str) -> Result<Culprit, Error> {
        let ((job, input), back_end) = (self.subject.start()?, lab::with_passes(&self.subject.build, None));
        let runs = passes::optional_runs(&stderr_of(job.middle_end(&input, passes, &["-opt-bisect-limit=-1"]))?);
        let after = |flags: &[&str]| Ok::<_, Error>(without_names(&job.middle_end(&input, passes, flags)?.text()?));
        let judge = |flags: &[&str]| {
            let compiled = after(flags).map_err(Into::into).and_then(|ir: String| lab::compile_ir(&ir, &back_end));
            self.oracle.judge(&back_end, compiled)
        };
        let Some(number) = bisect(runs.len(), |count| judge(&[&limit(count)]).is_wrong()) else {
            let flags = [&limit(0), "-print-changed=quiet", "-print-module-scope"];
            return Ok(self.required_pass(&stderr_of(job.middle_end(&input, passes, &flags))?, &back_end));
        };
        let mut culprit = Culprit::bisected(&runs[number - 1], number, runs.len(), Stage::MiddleEnd);
        let mut listings = [after(&[&limit(number - 1)])?, after(&[&limit(number)]).unwrap_or_default()];
        let last = limit(number);
        let counted = |count| stderr_of(job.middle_end(&input, passes, &[&limit(count), PRINT_COUNTERS]));
        let dials = Dial::counters(&counted(number - 1)?, &counted(number)?);
        if let Some(step) = dials.into_iter().find_map(|dial| dial.search(|flag| judge(&[&last, flag]))) {
            let [before, after] = step.flags().map(|flag| after(&[&last, &flag]));
            (listings, culprit) = ([before?, after?], culprit.at(step));
        }
        let verdicts = listings.each_ref().map(|ir| walk::meaning(self.subject, self.oracle, ir));
        culprit.listings = Some(listings);
        Ok(match verdicts {
            [(_, Outcome::Right), (judge, Outcome::Wrong(finding))] => {
                Culprit { proven: true, ..culprit }.adding(&walk::caught(&judge, &finding))
            }
            [_, (judge, Outcome::Right)] => {
                culprit.adding(&format!("The {judge} still runs its output rightly.")).adding(MAY_EXPOSE)
            }
            _ => culprit.adding(MAY_EXPOSE),
        })
    }

    /// Of the passes that `opt` runs whatever the limit, the first after which the back end shows the finding.
    fn required_pass(&self, stderr: &str, back_end: &Build) -> Culprit {
        let mut culprit = Culprit::unnamed("opt", Stage::MiddleEnd);
        let mut before = self.subject.ir.clone();
        for (pass, after) in passes::changes(stderr) {
            if self.oracle.judge_ir(&after, back_end).is_wrong() {
                culprit = Culprit { pass: Pass::Named(pass), listings: Some([before, after]), ..culprit }
                    .adding("It starts with this one.");
                break;
            }
            before = after;
        }
        culprit.adding(MAY_EXPOSE)
    }

    fn back_end(&self) -> Result<Culprit, Error> {
        // Whatever else brings two instructions together is within its rights.
        if let Some(culprit) = contracts::hazard(self.subject, self.oracle) {
            return Ok(culprit);
        }
        let (job, input) = self.subject.start()?;
        let runs = passes::optional_runs(&stderr_of(job.codegen(&input, &["-opt-bisect-limit=-1"]))?);
        let number = bisect(runs.len(), |count| self.judge(&[&limit(count)]).is_wrong());
        let walk = walk::through_ir_passes(self.subject, self.oracle);
        let is_past_ir = matches!(walk, Walk::AllRight);
        let last_right = match walk {
            Walk::Caught(culprit) => {
                let skippable = runs.iter().any(|run| culprit.pass.name() == Some(&run.pass));
                let culprit = Culprit { skippable, ..culprit };
                return Ok(if skippable { culprit } else { culprit.adding("`-opt-bisect-limit` cannot skip it.") });
            }
            Walk::RightUpTo(pass) => pass.map(|pass| format!("The IR still runs rightly after `{pass}`.")),
            Walk::AllRight => Some("The IR still runs rightly where instruction selection starts.".into()),
        };
        let culprit = match number {
            Some(number) => self.optional(&job, &input, &runs, number)?,
            None => self.in_selection(self.unskippable(is_past_ir), &job, &input)?,
        };
        let culprit = last_right.iter().fold(culprit, |culprit, sentence| culprit.adding(sentence));
        // With a pass on IR skipped, the selector may make a mistake that in this build is that pass's.
        let culprit =
            if culprit.proven || !is_past_ir { culprit } else { self.on_the_trail(culprit, number.unwrap_or(0)) };
        Ok(if culprit.proven {
            culprit
        } else {
            contracts::broken(self.subject, self.oracle, &culprit).unwrap_or(culprit)
        })
    }

    /// Tries to prove a suspect, or another pass in its place. Only the first `count` optional passes run.
    fn on_the_trail(&self, suspect: Culprit, count: usize) -> Culprit {
        let trail = match self.oracle.symptom.kind {
            // Any other finding may come from the waits and the registers, which are not followed.
            Kind::Mismatch | Kind::OutOfBounds | Kind::UndefinedValue => self.follow(count),
            _ => None,
        };
        let (pass, evidence, listings) = match trail {
            Some(Trail::Caught { pass, evidence, listings }) => (pass, evidence, Some(listings)),
            Some(Trail::Among(passes)) => {
                let passes = passes.join("`, `");
                return suspect
                    .adding(&format!("From where the code is last seen to be right, these change it: `{passes}`."));
            }
            None => return suspect,
        };
        let caught = Culprit { listings, ..Culprit::caught(&pass, evidence) };
        match (suspect.pass.name(), suspect.step) {
            // Only its own steps can be the selector's.
            (name, Some(step)) if name == Some(&pass) || step.dial.is_counter(DAG_COMBINE) && pass == "amdgpu-isel" => {
                let (function, skippable, listings) = (suspect.function, suspect.skippable, suspect.listings);
                Culprit { function, skippable, listings, ..caught }.at(step)
            }
            (Some(name), _) if name == pass => {
                Culprit { function: suspect.function, skippable: suspect.skippable, ..caught }
            }
            (Some(name), _) => caught.adding(&format!("Bisection points to `{name}`, which only exposes the bug.")),
            (None, _) => caught.adding("`-opt-bisect-limit` cannot skip it."),
        }
    }

    /// A trail runs through one function. So calls are inlined first, if that leaves the same wrong values.
    fn follow(&self, count: usize) -> Option<Trail> {
        let Some(inlined) = self.subject.inlined() else {
            return trail::follow(self.subject, self.oracle, &[&limit(count)]);
        };
        let wrong_values = |subject: &Subject, flags: &[&str]| {
            let outcome = self.oracle.judge_ir(&subject.ir, &lab::with_llc_args(&subject.build, flags));
            if let Outcome::Wrong(finding) = outcome { Some(values(&finding)) } else { None }
        };
        let usual = wrong_values(self.subject, &[]).filter(|_| self.oracle.symptom.kind == Kind::Mismatch)?;
        let is_wrong = |count| wrong_values(&inlined, &[&limit(count)]).as_ref() == Some(&usual);
        let count = is_wrong(count).then(|| bisect(count, is_wrong).unwrap_or(0))?;
        trail::follow(&inlined, self.oracle, &[&limit(count)]).map(Trail::after_inlining)
    }

    /// Run `number` of `llc`'s optional passes, which brings the finding in.
    fn optional(&self, job: &Job, input: &Path, runs: &[Optional], number: usize) -> Result<Culprit, Error> {
        let (run, limits) = (&runs[number - 1], [number - 1, number].map(limit));
        let listing = |flags: &[&str]| self.listing(job, input, run, number, flags);
        let listings = listing(&[&limits[0]]).map(|before| [before, listing(&[&limits[1]]).unwrap_or_default()]);
        let culprit = Culprit { listings, ..Culprit::bisected(run, number, runs.len(), Stage::BackEnd) };
        let is_selector = run.pass.contains("isel") || run.pass.contains("Instruction Selection");
        if is_selector || run.pass.to_lowercase().contains("legalizer") || run.pass.contains("regbank") {
            let culprit = self.in_selection(culprit, job, input)?;
            let selects = "Skipped, it still selects instructions but does not optimise, and that is the `before`.";
            return Ok(if is_selector && culprit.step.is_none() { culprit.adding(selects) } else { culprit }
                .adding(MAY_EXPOSE));
        }

        let counted = |limit: &str| stderr_of(job.codegen(input, &[limit, PRINT_COUNTERS]));
        let mut dials = Dial::counters(&counted(&limits[0])?, &counted(&limits[1])?);
        // Selection runs whatever the limit, and counts differently on other code.
        dials.retain(|dial| !dial.is_counter(DAG_COMBINE));
        let culprit = match dials.into_iter().find_map(|dial| dial.search(|flag| self.judge(&[&limits[1], flag]))) {
            Some(step) => {
                let [before, after] = step.flags().map(|flag| listing(&[&limits[1], &flag]));
                Culprit { listings: before.zip(after).map(Into::into).or(culprit.listings.clone()), ..culprit }.at(step)
            }
            None => culprit,
        };
        let is_on_machine_ir = culprit.listings.as_ref().is_some_and(|[before, _]| passes::is_machine_ir(before));
        Ok(match is_on_machine_ir && self.is_wrong_however_finished(&limits) {
            true => Culprit { proven: true, ..culprit }.adding(
                "Finished by the required passes alone, its input is right and its output wrong, in the same way with \
                 either of two register allocators.",
            ),
            false if is_on_machine_ir && contracts::spoils_code(job, input, &run.pass, &limits) => {
                Culprit { proven: true, ..culprit }.adding(
                    "The code that goes into it passes `-verify-machineinstrs`, and the code that comes out does not.",
                )
            }
            false => culprit.adding(MAY_EXPOSE),
        })
    }

    /// Machine IR runs only once it is finished. Of the passes that do that, the register allocator has the most freedom.
    fn is_wrong_however_finished(&self, [before, after]: &[String; 2]) -> bool {
        let wrong_values = |flags: &[&str]| {
            let judge = |limit: &str| self.judge(&[flags, &[limit]].concat());
            let Outcome::Wrong(finding) = judge(after) else { return None };
            judge(before).is_right().then(|| values(&finding))
        };
        let usual = wrong_values(&[]);
        usual.is_some() && usual == wrong_values(&BASIC_ALLOCATOR)
    }

    /// Looks for a step among the combines of instruction selection.
    fn in_selection(&self, culprit: Culprit, job: &Job, input: &Path) -> Result<Culprit, Error> {
        let build = &self.subject.build;
        if self.oracle.symptom.is_crash() || culprit.pass == Pass::WaitInsertion {
            return Ok(culprit);
        }
        let mut dials = Dial::counters("", &stderr_of(job.codegen(input, &[PRINT_COUNTERS]))?);
        dials.retain(|dial| dial.is_counter(DAG_COMBINE));
        dials.extend(Dial::combiners(&build.target).into_iter().filter(|_| survey::uses_global_isel(build)));
        // The combiner that bisection has named goes first.
        dials.sort_by_key(|dial| !matches!(dial, Dial::Rules(pass) if culprit.pass.name() == Some(pass)));
        let Some(step) = dials.into_iter().find_map(|dial| dial.search(|flag| self.judge(&[flag]))) else {
            return Ok(culprit);
        };
        let pass = if let Dial::Rules(pass) = step.dial { pass } else { "finalize-isel" };
        let printed = |flags: &[&str]| stderr_of(job.codegen(input, flags)).ok();
        let [before, after] = step.flags().map(|flag| printed(&[&flag, &format!("-print-after={pass}")]));
        let debug = printed(&[&step.flags()[1], "-debug-only=dagcombine", "-print-debug-counter-queries"]);
        let node = debug.and_then(|stderr| step.node(&stderr));
        let pass = if let Dial::Rules(pass) = step.dial { Pass::Named(pass.into()) } else { culprit.pass };
        let culprit = Culprit { pass, listings: before.zip(after).map(Into::into), ..culprit }.at(step);
        Ok(node.iter().fold(culprit, |culprit, sentence| culprit.adding(sentence)))
    }

    /// The subject with more flags for `llc`.
    fn judge(&self, flags: &[&str]) -> Outcome {
        self.oracle.judge_ir(&self.subject.ir, &lab::with_llc_args(&self.subject.build, flags))
    }

    /// The function after run `number` of `llc`'s optional passes.
    fn listing(&self, job: &Job, input: &Path, run: &Optional, number: usize, flags: &[&str]) -> Option<String> {
        // Older versions list a pass by its description, which no flag takes.
        let print =
            if run.pass.contains(' ') { "-print-after-all".into() } else { format!("-print-after={}", run.pass) };
        let filter = run.function.iter().map(|function| format!("-filter-print-funcs={function}"));
        let flags: Vec<String> = flags.iter().map(|&flag| flag.into()).chain([print]).chain(filter).collect();
        let stderr = stderr_of(job.codegen(input, &flags.iter().map(String::as_str).collect::<Vec<_>>())).ok()?;
        passes::dump_after(&stderr, number)
    }

    /// Narrows the passes that always run down as far as the symptom and the other builds allow.
    fn unskippable(&self, is_past_ir: bool) -> Culprit {
        let Subject { ir, build } = self.subject;
        let culprit = Culprit::unnamed("llc", Stage::BackEnd);
        if self.oracle.symptom.kind == Kind::MissingWait {
            return Culprit { pass: Pass::WaitInsertion, ..culprit }.adding(
                "`si-memory-legalizer` turns fences into waits, and `si-insert-waitcnts` adds waits and drops those \
                 that it takes for needless. The kind of finding points to them; neither was caught in the act.",
            );
        }
        if build.target.is_spirv() && is_past_ir {
            return Culprit { pass: Pass::Selector("GlobalISel"), ..culprit }
                .adding("SPIR-V has no scheduler or register allocator, which leaves selection (from `emit-intrinsics` on) and emission.");
        }
        let [ours, other] = match survey::uses_global_isel(build) {
            true => ["GlobalISel", "SelectionDAG"],
            false => ["SelectionDAG", "GlobalISel"],
        };
        if !survey::other_selector(build).is_some_and(|build| self.oracle.judge_ir(ir, &build).is_right()) {
            return culprit;
        }
        Culprit { pass: Pass::Selector(ours), ..culprit }
            .adding(&format!("{other} gets it right, which points to the selector."))
            .adding(MAY_EXPOSE)
    }
}
