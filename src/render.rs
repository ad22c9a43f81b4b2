//! Reports as text.

use std::collections::HashMap;

use wavecheck_session::{Class, Coverage, Difference, Error, Finding, Kind, Report, Verdict};

/// How many findings are shown in full. `--json` has them all.
const MOST_FINDINGS: usize = 20;

/// What goes to standard output.
pub fn report(report: &Report) -> String {
    let mut text = String::new();
    if let Some(plan) = &report.made_up_plan {
        text += &format!("# There was no plan, so this one was made up. Keep it, and give it with --plan.\n{plan}\n");
    }
    for trace in &report.traces {
        text += &format!("trace of {} ({}):\n", trace.variant, trace.statement);
        text.extend(trace.steps.iter().map(|step| format!("  {step}\n")));
    }
    text += &report.output;
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    text.extend(report.findings.iter().take(MOST_FINDINGS).map(finding));
    if report.findings.len() > MOST_FINDINGS {
        text += &format!("... and {}\n", count((report.findings.len() - MOST_FINDINGS) as u64, "more finding", "s"));
    }
    match (report.verdict(), &report.coverage) {
        (Verdict::Pass, Some(covered)) => text + &format!("pass: {}\n", coverage(covered)),
        (Verdict::Finding, _) => text + &format!("FAIL: {}\n", count(report.findings.len() as u64, "finding", "s")),
        (Verdict::Unsupported, Some(covered)) if covered.values_compared + covered.values_expected > 0 => {
            text + &format!("no finding as far as it ran: {}\n", coverage(covered))
        }
        _ => text,
    }
}

pub fn error(error: &Error) -> String {
    match error.class() {
        Class::BadInput | Class::Compiler | Class::Machine => format!("error: {error}"),
        Class::Unsupported => format!("unsupported: {error}"),
        Class::Internal => format!(
            "internal error: {error}\n  This is a bug in wavecheck {}, and says nothing about your code or compiler. A bug \
             report needs this message, the command, the files that it names, and the output of `llc --version`.",
            env!("CARGO_PKG_VERSION")
        ),
    }
}

/// Warnings that differ only in their numbers fold into the first. `--json` has them all.
pub fn warnings(warnings: &[String]) -> Vec<String> {
    let mut firsts: Vec<(&String, u64)> = Vec::new();
    let mut places: HashMap<String, usize> = HashMap::new();
    for warning in warnings {
        let is_number = |word: &&str| word.starts_with("0x") || word.starts_with('%');
        let shape = warning.split(' ').filter(|word| !is_number(word)).collect();
        let place = *places.entry(shape).or_insert(firsts.len());
        match firsts.get_mut(place) {
            Some((_, more)) => *more += 1,
            None => firsts.push((warning, 0)),
        }
    }
    let line = |(warning, more): (&String, u64)| {
        // A compiler's warning already says that it is one.
        let label = if warning.contains("warning: ") { "" } else { "warning: " };
        format!("{label}{warning}{}", if more > 0 { format!(" (and {more} more like it)") } else { String::new() })
    };
    firsts.into_iter().map(line).collect()
}

pub fn count(number: u64, noun: &str, plural: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { plural })
}

fn coverage(coverage: &Coverage) -> String {
    let mut parts = vec![format!("{} on {}", count(coverage.launches, "launch", "es"), coverage.variants.join(", "))];
    if coverage.values_compared > 0 {
        parts.push(
            count(coverage.values_compared, "value", "s")
                + if coverage.by_reference { " compared with the reference" } else { " compared" },
        );
    }
    if coverage.values_expected > 0 {
        parts.push(count(coverage.values_expected, "value", "s") + " as expected");
    }
    if parts.len() == 1 {
        parts.push("no value checked".into());
    }
    if coverage.values_free > 0 {
        parts.push(count(coverage.values_free, "value", "s") + " not compared, since the source allows any");
    }
    if !coverage.left_out.is_empty() {
        parts.push(format!("compared with nothing: {}", Vec::from_iter(coverage.left_out.iter().cloned()).join(", ")));
    }
    parts.push(format!(
        "checks: {}",
        if coverage.checks.is_empty() { "none".into() } else { coverage.checks.join(", ") }
    ));
    if !coverage.approximated.is_empty() {
        parts.push(format!("approximated: {}", Vec::from_iter(coverage.approximated.iter().cloned()).join(", ")));
    }
    parts.join("; ")
}

pub fn finding(finding: &Finding) -> String {
    let mut lines = vec![format!("{}: {}", finding.kind.name(), finding.message)];
    let variants = (!finding.variants.is_empty() && (finding.kind != Kind::Mismatch || finding.is_of_function))
        .then(|| finding.variants.join(", "));
    let sigil = if finding.is_of_function { "@" } else { "kernel " };
    let context: Vec<String> =
        variants.into_iter().chain(finding.kernel.iter().map(|kernel| format!("{sigil}{kernel}"))).collect();
    let statement = finding.statement.as_ref().map(|statement| format!(" ({statement})")).unwrap_or_default();
    lines.extend((!context.is_empty()).then(|| format!("in {}{statement}", context.join(", "))));
    if let Some(difference) = &finding.difference {
        lines.extend(table(finding.buffer.as_deref().unwrap_or(""), difference));
    }
    let verb = if finding.difference.is_some() { "the first was stored at" } else { "at" };
    for (verb, place) in [(verb, &finding.place), ("and at", &finding.other)] {
        lines.extend(place.iter().flat_map(|place| [format!("{verb} {}", place.site), format!("  by {place}")]));
    }
    lines.extend(finding.notes.iter().map(|note| format!("note: {note}")));
    lines.join("\n  ") + "\n"
}

/// The differing elements, with a column for each side.
fn table(buffer: &str, difference: &Difference) -> Vec<String> {
    let headings: Vec<Vec<String>> = difference.sides.iter().map(|side| heading(&side.names)).collect();
    let height = headings.iter().map(Vec::len).max().unwrap_or(1);
    let column = |heading: &[String], cells: Vec<String>| {
        [&vec![String::new(); height - heading.len()][..], heading, &cells].concat()
    };
    let mut columns = vec![column(&[], difference.indices.iter().map(|index| format!("{buffer}[{index}]")).collect())];
    for (side, heading) in std::iter::zip(&difference.sides, &headings) {
        let width = side.values.iter().map(String::len).max().unwrap_or(0);
        let cells = std::iter::zip(&side.values, &side.bits).map(|(value, bits)| format!("{value:>width$} ({bits})"));
        columns.push(column(heading, cells.collect()));
    }
    let padded = |column: &Vec<String>, row: usize| {
        format!("{:1$}", column[row], column.iter().map(|cell| cell.chars().count()).max().unwrap_or(0))
    };
    let row =
        |row| columns.iter().map(|column| padded(column, row)).collect::<Vec<_>>().join("   ").trim_end().to_owned();
    let mut lines: Vec<String> = (0..height + difference.indices.len()).map(row).collect();
    let rest = difference.count - difference.indices.len();
    lines.extend((rest > 0).then(|| format!("... and {rest} more")));
    lines.extend(difference.tolerance.iter().map(|tolerance| format!("compared {tolerance}")));
    lines
}

/// The names of a side, on as many lines as it takes to keep a table narrow.
fn heading(names: &[String]) -> Vec<String> {
    const WIDTH: usize = 48;
    let mut lines: Vec<String> = Vec::new();
    for name in names {
        match lines.last_mut() {
            Some(last) if last.len() + name.len() < WIDTH => *last += &format!(", {name}"),
            Some(last) => {
                last.push(',');
                lines.push(name.clone());
            }
            None => lines.push(name.clone()),
        }
    }
    lines
}
