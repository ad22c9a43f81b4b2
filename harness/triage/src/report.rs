//! `report.md`.

use std::time::Duration;

use similar::TextDiff;
use wavecheck_session::Finding;
use wavecheck_toolchain::Build;

use crate::case::Case;
use crate::lab::{self, IR_NAME, Outcome};
use crate::reproducer::{File, LLVM_INPUT, REGRESSION_TEST};
use crate::{Culprit, Pass};

/// The most lines of one listing in the report. The files beside it have them all.
const MOST_LINES: usize = 120;

pub fn markdown(case: &Case, files: &[File]) -> String {
    let sections =
        [summary(case), reproducer(case, files), first_wrong_value(case), origin(case), culprit(case), builds(case)];
    sections.into_iter().flatten().chain(for_llvm(case)).collect::<Vec<_>>().join("\n\n") + "\n"
}

fn summary(case: &Case) -> Vec<String> {
    let (bad, finding) = (&case.suspect.build, &case.suspect.finding);
    let by = case.culprit.as_ref().map_or(String::new(), |culprit| match (&culprit.pass, culprit.proven) {
        (Pass::Unskippable { .. }, _) => format!(" from the {}", culprit.stage),
        (_, false) => format!(", perhaps from {}", pass(culprit)),
        (_, true) => format!(" from {}", pass(culprit)),
    });
    let version = version(bad);
    let name = case.request.source.path.file_name().unwrap_or_default().to_string_lossy();
    let mut paragraphs = vec![
        format!("# {}: {}{by}", bad.target, finding.kind.name()),
        format!(
            "{version} built {} as {}. wavecheck {} found this on the CPU; no GPU was used.",
            code(&name),
            code(&lab::name(bad)),
            env!("CARGO_PKG_VERSION")
        ),
        fenced("", &(case.request.describe)(finding)),
    ];
    paragraphs.extend(case.caveats.iter().map(|caveat| format!("**Note.** {}", caveat.replace('\n', " "))));
    paragraphs.extend((!case.is_finished).then(|| "**Note.** Triage had not finished when it wrote this.".into()));
    paragraphs
}

fn reproducer(case: &Case, files: &[File]) -> Vec<String> {
    let (Some(it), Some((_, text))) = (&case.reproducer, files.iter().find(|(name, _)| name == IR_NAME)) else {
        return vec!["## Reproducer".into(), "`repro.sh` builds and runs the source where it lies.".into()];
    };
    let size = match (it.subject.instructions(), it.instructions_at_first) {
        (now, at_first) if now < at_first => format!("{now} of the {at_first} instructions"),
        (now, _) => format!("{now} instructions"),
    };
    let mut paragraphs = vec![
        "## Reproducer".into(),
        format!("`{IR_NAME}` has {size}. It is a test that fails until the bug is fixed, and `repro.sh` runs it."),
        fenced("llvm", &String::from_utf8_lossy(text)),
    ];
    if let Some(bad) = &it.bad {
        let gives = if bad.assembly.is_some() { "gives the wrong code, `bad.s`" } else { "crashes" };
        paragraphs.push(format!("`{LLVM_INPUT}` is the same IR as the tools get it. With LLVM alone, this {gives}:"));
        paragraphs.push(fenced("sh", &bad.command));
        paragraphs.extend(bad.stack_dump.iter().filter(|dump| !dump.is_empty()).map(|dump| fenced("", dump)));
    }
    paragraphs.extend(it.good.iter().map(|(name, _)| format!("`good.s` is the right code, from {}.", code(name))));
    paragraphs
}

fn first_wrong_value(case: &Case) -> Vec<String> {
    let reduced = case.reproducer.as_ref().and_then(|it| it.finding.as_ref());
    let history = |finding: &Finding| {
        let steps: String = finding.history.iter().map(|step| format!("{step}\n")).collect();
        let lane = finding.place.as_ref().map_or(0, |place| place.lane);
        let lead = format!(
            "The store, after the instructions that fed it. Each has the values that it wrote in lane {lane}, and the \
             lanes that took part (EXEC)."
        );
        if steps.is_empty() { Vec::new() } else { vec![lead, fenced("", &steps)] }
    };
    let (title, body) = match reduced {
        Some(finding) => {
            let described = fenced("", &(case.request.describe)(finding));
            ("## What the reproducer does", [vec![described], history(finding)].concat())
        }
        None => ("## The first wrong value", history(&case.suspect.finding)),
    };
    if body.is_empty() { body } else { [vec![title.into()], body].concat() }
}

fn origin(case: &Case) -> Vec<String> {
    let Some(origin) = case.reproducer.as_ref().and_then(|it| it.origin.as_ref()) else { return Vec::new() };
    let operands: String = origin.operands.iter().map(|(name, bits)| format!("  {name} = {bits}\n")).collect();
    let values = format!("{}\n{operands}  right: {}\n  found: {}", origin.instruction, origin.right, origin.found);
    let steps: String = origin.history.iter().map(|step| format!("{step}\n")).collect();
    let lead = "Stored in place of the wrong value, this one is wrong too, and none of its operands was found to be.";
    let mut paragraphs = vec!["## The first wrong instruction".into(), lead.into(), fenced("", &values)];
    paragraphs.extend((!steps.is_empty()).then(|| format!("The build computes it with:\n\n{}", fenced("", &steps))));
    paragraphs
}

fn culprit(case: &Case) -> Vec<String> {
    let Some(culprit) = &case.culprit else { return Vec::new() };
    let function = culprit.function.iter().map(|name| format!(", on {}", code(name))).collect::<String>();
    let verdict = if culprit.proven { "It is" } else { "The suspect is" };
    let step = culprit.step.iter().map(|step| format!(", at {}", code(&step.to_string()))).collect::<String>();
    let lead = format!("{verdict} {}, in the {}{function}{step}. {}", pass(culprit), culprit.stage, culprit.evidence);
    let mut paragraphs = vec!["## The pass".into(), lead];
    paragraphs.extend(culprit.listings.iter().filter_map(|listings| Some(fenced("diff", &compared(listings).1?))));
    paragraphs
}

/// A pass's name is code, and a description in plain words is not.
fn pass(Culprit { pass, .. }: &Culprit) -> String {
    pass.name().map_or_else(|| pass.to_string(), code)
}

fn builds(case: &Case) -> Vec<String> {
    let row = |name: String, outcome: String| format!("| {} | {outcome} |", code(&name).replace('|', r"\|"));
    let rows = case.survey.iter().map(|(build, outcome)| {
        let outcome = match outcome {
            Outcome::Right => "good".into(),
            Outcome::Wrong(_) => "bad".into(),
            Outcome::Other(why) => format!("neither: {}", code(why).replace('|', r"\|")),
        };
        row(lab::name(build), outcome)
    });
    let head = ["| build | result |".into(), "|---|---|".into(), row(lab::name(&case.suspect.build), "**bad**".into())];
    vec!["## Builds of the source".into(), head.into_iter().chain(rows).collect::<Vec<_>>().join("\n")]
}

/// What goes into LLVM's own tree and tracker.
fn for_llvm(case: &Case) -> Vec<String> {
    let (Some(it), Some(test)) = (&case.reproducer, regression_test(case)) else { return Vec::new() };
    let (build, finding) = (&it.subject.build, it.finding.as_ref().unwrap_or(&case.suspect.finding));
    let (folder, script) = match (&build.options.passes, build.target.is_spirv()) {
        (Some(_), _) => ("Transforms", "update_test_checks.py"),
        (None, true) => ("CodeGen/SPIRV", "update_llc_test_checks.py"),
        (None, false) => ("CodeGen/AMDGPU", "update_llc_test_checks.py"),
    };
    let label = if build.target.is_spirv() { "SPIR-V" } else { "AMDGPU" };
    let what = if case.suspect.oracle.symptom.is_crash() { "Crash" } else { "Wrong code" };
    let place = case.culprit.iter().map(|it| format!(" {} {}", if it.proven { "from" } else { "with" }, it.pass));
    let title = format!("[{label}] {what} on {}{}", build.target, place.collect::<String>());
    let issue = [
        title,
        format!("With {}, on the attached {LLVM_INPUT}:", version(build)),
        it.bad.iter().map(|bad| format!("    {}", bad.command)).collect(),
        (case.request.describe)(finding)
            .trim_end()
            .lines()
            .map(|line| format!("    {line}"))
            .collect::<Vec<_>>()
            .join("\n"),
        case.culprit.iter().map(|culprit| culprit.evidence.as_str()).collect(),
        case.caveats.join(" "),
        format!("wavecheck {} found this on the CPU. It has not been run on a GPU.", env!("CARGO_PKG_VERSION")),
    ];
    vec![
        "## For LLVM".into(),
        format!(
            "`{REGRESSION_TEST}` is a test for `llvm/test/{folder}`. Once the bug is fixed, `llvm/utils/{script}` writes \
             its checks."
        ),
        fenced("llvm", &test),
        "Text for an issue, whose first line is the title:".into(),
        fenced("", &issue.into_iter().filter(|it| !it.is_empty()).collect::<Vec<_>>().join("\n\n")),
    ]
}

pub fn regression_test(case: &Case) -> Option<String> {
    let bad = case.reproducer.as_ref()?.bad.as_ref()?;
    let label = |name: String| format!("; CHECK-LABEL: {name}\n");
    let module = crate::subject::model(&bad.input);
    let labels: String =
        module.functions().filter(|it| !it.blocks.is_empty()).take(1).map(|it| label(it.name.to_string())).collect();
    Some(format!("; RUN: {} < %s | FileCheck %s\n{labels}\n{}", bad.guilty_tool.replace('%', "%%"), bad.input))
}

fn version(build: &Build) -> &str {
    build.llvm.banner().lines().find(|line| line.contains("LLVM version")).unwrap_or("LLVM").trim()
}

/// The names for the listings from before a pass and after it, and their diff.
pub fn compared([before, after]: &[String; 2]) -> ([String; 2], Option<String>) {
    let extension = |listing| if crate::passes::is_machine_ir(listing) { "mir" } else { "ll" };
    let names = [("before", before), ("after", after)].map(|(name, listing)| format!("{name}.{}", extension(listing)));
    let diff = TextDiff::configure().timeout(Duration::from_secs(5)).diff_lines(before, after);
    let text = diff.unified_diff().header(&names[0], &names[1]).to_string();
    (names, Some(text).filter(|_| !after.is_empty()))
}

/// More backticks than any run of them in the text, so that it stays text.
fn fence(text: &str, least: usize) -> String {
    "`".repeat(text.split(|c| c != '`').map(|run| run.len() + 1).fold(least, usize::max))
}

fn code(text: &str) -> String {
    let (fence, space) = (fence(text, 1), if text.contains('`') { " " } else { "" });
    format!("{fence}{space}{}{space}{fence}", text.replace(['\n', '\r'], " "))
}

fn fenced(language: &str, text: &str) -> String {
    let (fence, lines) = (fence(text, 3), text.trim_end().lines());
    let rest = lines.clone().count().checked_sub(MOST_LINES).filter(|rest| *rest > 0);
    let shown = lines.take(MOST_LINES).map(String::from).chain(rest.map(|rest| format!("... and {rest} more lines")));
    format!("{fence}{language}\n{}\n{fence}", shown.collect::<Vec<_>>().join("\n"))
}
