//! Looking for the first of `llc`'s passes on IR after which the module is wrong. That needs no pass to be skipped, and
//! shows that the pass itself has changed the meaning.

use wavecheck_session::{Finding, Kind};
use wavecheck_toolchain::{Build, Job, Opt, Target};

use crate::culprit::Culprit;
use crate::lab::{self, Oracle, Outcome, values};
use crate::subject::Subject;
use crate::{passes, survey};

pub enum Walk {
    Caught(Culprit),
    /// The last pass after which the IR could be run.
    RightUpTo(Option<String>),
    /// No pass on IR changes its meaning.
    AllRight,
}

/// Whether IR keeps the meaning that the subject had, and who says so. The host stands in where the reference cannot
/// run it, but knows only values.
pub fn meaning(subject: &Subject, oracle: &Oracle, ir: &str) -> (Target, Outcome) {
    match oracle.interpret(ir, &subject.build) {
        Outcome::Other(_) if matches!(oracle.symptom.kind, Kind::Mismatch | Kind::Trap) => {
            (Target::Host, oracle.judge_ir(ir, &lab::for_target(&subject.build, Target::Host)))
        }
        outcome => (Target::Reference, outcome),
    }
}

pub fn caught(judge: &Target, finding: &Finding) -> String {
    let after = match finding.kind {
        Kind::UndefinedValue => format!("In the IR from after it, it finds {}.", finding.message),
        _ => "It runs the IR from after it wrongly.".into(),
    };
    format!("The {judge} runs the IR from before it rightly. {after}")
}

pub fn through_ir_passes(subject: &Subject, oracle: &Oracle) -> Walk {
    let Subject { ir, build } = subject;
    if !meaning(subject, oracle, ir).1.is_right() {
        return Walk::RightUpTo(None);
    }
    let is_other = |ir: &str| Some(meaning(subject, oracle, ir)).filter(|(_, outcome)| !outcome.is_right());
    let (last_right, first_other) = first_change(subject, is_other);
    let (pass, listings, judge, finding) = match first_other {
        Some((pass, listings, (judge, Outcome::Wrong(finding)))) => (pass, Some(listings), judge, finding),
        Some((pass, listings, _)) if listings.each_ref().map(|ir| is_valid(build, ir)) == [true, false] => {
            let evidence = "The IR that goes into it passes LLVM's verifier, and the IR that comes out does not.";
            return Walk::Caught(Culprit { listings: Some(listings), ..Culprit::caught(&pass, evidence.into()) });
        }
        _ if let Some(culprit) = loosening(subject, oracle) => return Walk::Caught(culprit),
        None if last_right.is_some() => return Walk::AllRight,
        _ => return Walk::RightUpTo(last_right),
    };
    let culprit = Culprit { listings, ..Culprit::caught(&pass, caught(&judge, &finding)) };
    if judge == Target::Reference {
        return Walk::Caught(culprit);
    }
    let proven = matches!(oracle.judge_ir(ir, build), Outcome::Wrong(it) if values(&it) == values(&finding));
    let differently = "The host's wrong values are not this build's. That happens when a pass brings in undefined \
        behaviour, but also when it writes IR that only its own target understands.";
    Walk::Caught(Culprit { proven, ..culprit }.adding(if proven {
        "It gets the very values that this build does."
    } else {
        differently
    }))
}

fn is_valid(build: &Build, ir: &str) -> bool {
    let verify = |job: Job| job.step(job.tool("opt")?.arg("-passes=verify").arg(job.write("ll", ir)?), "bc");
    let complaint = Job::new(build).and_then(verify).err();
    !complaint.is_some_and(|it| it.stderr().contains("module is broken"))
}

/// A pass may bring in an operation with several results, such as a reciprocal, so that the IR allows the right values
/// and the wrong ones too. The reference's sets can be wider than the truth, so both selectors must bear that out.
fn loosening(subject: &Subject, oracle: &Oracle) -> Option<Culprit> {
    let Subject { ir, build } = subject;
    let other = survey::other_selector(build).filter(|_| oracle.symptom.kind == Kind::Mismatch)?;
    let wrong = lab::run(lab::compile_ir(ir, build).ok()?, &oracle.plan, &oracle.settings).ok()?;
    let allows = |ir: &str| oracle.allows(ir, build, &wrong);
    (allows(ir) == Some(false)).then_some(())?;
    let (pass, [before, after], is_allowed) =
        first_change(subject, |ir| Some(allows(ir)).filter(|it| *it != Some(false))).1?;
    let wrong_values = |ir: &str, build| match oracle.judge_ir(ir, build) {
        Outcome::Wrong(finding) => Some(values(&finding)),
        _ => None,
    };
    let usual = wrong_values(ir, build).filter(|_| is_allowed == Some(true))?;
    // With no optimisation, the other selector shares the least with this one.
    let other = Build { opt: Opt::O0, ..other };
    let evidence = "The reference rules out the binary's values for the IR from before it, and allows them for the IR from \
        after it. The other selector, at `O0`, gets those very values from that IR.";
    (wrong_values(&after, &other)? == usual)
        .then(|| Culprit { listings: Some([before, after]), ..Culprit::caught(&pass, evidence.into()) })
}

/// A pass, the IR before it and after it, and what was seen in that.
type Change<T> = (String, [String; 2], T);

/// The last pass after which `look` sees nothing in the IR, and the first after which it does.
fn first_change<T>(
    Subject { ir, build }: &Subject,
    look: impl Fn(&str) -> Option<T>,
) -> (Option<String>, Option<Change<T>>) {
    let mut stops = passes::ir_stops(build).unwrap_or_default();
    let (mut low, mut high) = (0, stops.len());
    let (mut before, mut first) = (ir.clone(), None);
    while low < high {
        let middle = low.midpoint(high);
        let Some(after) = stops[middle].ir(ir, build) else {
            stops.remove(middle);
            high -= 1;
            continue;
        };
        match if after == before { None } else { look(&after) } {
            None => (low, before) = (middle + 1, after),
            Some(seen) => (high, first) = (middle, Some((after, seen))),
        }
    }
    let last = low.checked_sub(1).map(|last| stops[last].pass.clone());
    (last, first.map(|(after, seen)| (stops[high].pass.clone(), [before, after], seen)))
}
