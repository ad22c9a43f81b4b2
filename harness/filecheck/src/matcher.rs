//! Matching the directives against the input.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::directives::{CheckFile, Directive, Kind};
use crate::options::Options;
use crate::posix::Haystack;
use crate::text::Text;
use crate::variables::Values;

/// How many lines past the start of a failed search may hold its nearest match.
const NEAR_LINES: usize = 2000;
/// After so many failed label blocks, more would not help.
const MOST_FAILURES: usize = 20;

/// What there is to say about a check.
#[derive(Default)]
pub struct Findings {
    pub failures: usize,
    pub messages: String,
    /// The lines of the input that the messages point to.
    pub lines: Vec<usize>,
}

/// A directive has failed, and its message has been recorded.
struct Failed;

pub fn check(checks: &CheckFile, file: &Text, input: &Text, options: &Options, values: Values) -> Findings {
    let lowered = options.ignore_case.then(|| input.bytes.to_ascii_lowercase());
    let folded = lowered.as_ref().unwrap_or(&input.bytes);
    let mut matcher = Matcher { checks, file, input, folded, options, values, findings: Findings::default() };
    let _ = matcher.blocks();
    matcher.findings
}

struct Matcher<'a> {
    checks: &'a CheckFile,
    file: &'a Text,
    input: &'a Text,
    folded: &'a [u8],
    options: &'a Options,
    values: Values,
    findings: Findings,
}

fn is_unordered(directive: &Directive) -> bool {
    matches!(directive.kind, Kind::Not | Kind::Dag)
}

impl<'a> Matcher<'a> {
    /// Labels cut the input into blocks first, so a failure in one block leaves the others to be checked.
    fn blocks(&mut self) -> Result<(), Failed> {
        let (directives, end) = (&self.checks.directives[..], self.input.bytes.len());
        let labelled =
            directives.iter().rposition(|directive| directive.kind == Kind::Label).map_or(0, |last| last + 1);
        let mut start = 0;
        let blocks = directives[..labelled]
            .split_inclusive(|directive| directive.kind == Kind::Label)
            .map(|block| (block, block.last()));
        for (index, (block, label)) in blocks.chain([(&directives[labelled..], None)]).enumerate() {
            let region =
                start..label.map_or(Ok(end), |label| self.require(label, start..end).map(|found| found.end))?;
            start = region.end;
            if index > 0 && self.options.enable_var_scope {
                self.values.forget_locals();
            }
            if self.block(block, region, label.is_none()).is_err() && self.findings.failures >= MOST_FAILURES {
                break;
            }
        }
        Ok(())
    }

    fn block(&mut self, directives: &'a [Directive], mut region: Range<usize>, is_last: bool) -> Result<(), Failed> {
        let ordered = directives.iter().rposition(|directive| !is_unordered(directive)).map_or(0, |last| last + 1);
        for step in directives[..ordered].split_inclusive(|directive| !is_unordered(directive)) {
            let (directive, before) = (&step[step.len() - 1], &step[..step.len() - 1]);
            let nots = self.unordered(before, &mut region)?;
            let first = self.require(directive, region.clone())?;
            let skipped = region.start..first.start;
            region.start = first.end;
            if let Kind::Count(count) = directive.kind {
                for _ in 1..count {
                    let next = self.require(directive, region.clone())?.end;
                    // An empty match would only repeat itself.
                    if std::mem::replace(&mut region.start, next) == next {
                        break;
                    }
                }
            }
            self.check_line(directive, skipped.clone())?;
            self.forbid(&nots, skipped)?;
        }
        if is_last {
            let nots = self.unordered(&directives[ordered..], &mut region)?;
            self.forbid(&nots, region)?;
        }
        Ok(())
    }

    /// Matches a run of -DAG and -NOT directives, and moves the start of the region past it. Gives the -NOTs that
    /// reach up to whatever comes next.
    fn unordered(
        &mut self,
        directives: &'a [Directive],
        region: &mut Range<usize>,
    ) -> Result<Vec<&'a Directive>, Failed> {
        let mut nots: Vec<&Directive> = self.checks.implicit_nots.iter().collect();
        for group in directives.chunk_by(|a, b| a.kind == b.kind) {
            if group[0].kind == Kind::Not {
                nots.extend(group);
                continue;
            }
            // Each match as its end and its start.
            let mut taken: BTreeSet<(usize, usize)> = BTreeSet::new();
            for directive in group {
                let mut found = self.require(directive, region.clone())?;
                while let Some(&(end, _)) = taken
                    .range((found.start + 1, 0)..)
                    .next()
                    .filter(|(_, start)| *start < found.end && !self.options.allow_dag_overlap)
                {
                    found = self.require(directive, end..region.end)?;
                }
                taken.insert((found.end, found.start));
            }
            let first = taken.iter().map(|(_, start)| *start).min().unwrap_or(region.start);
            self.forbid(&std::mem::take(&mut nots), region.start..first)?;
            region.start = taken.last().map_or(region.start, |(end, _)| *end);
        }
        Ok(nots)
    }

    fn search(&mut self, directive: &Directive, range: Range<usize>) -> Result<Option<Range<usize>>, Failed> {
        let haystack = Haystack { exact: &self.input.bytes[range.clone()], folded: &self.folded[range.clone()] };
        match directive.pattern.find(haystack, &mut self.values) {
            Ok(found) => Ok(found.map(|found| {
                range.start + found.start + usize::from(directive.kind == Kind::Empty)..range.start + found.end
            })),
            Err(why) => Err(self.fail(directive, &why, &[(range.start, "scanning from here")])),
        }
    }

    fn require(&mut self, directive: &Directive, range: Range<usize>) -> Result<Range<usize>, Failed> {
        let Some(found) = self.search(directive, range.clone())? else {
            let mut notes = vec![(range.start, "scanning from here")];
            notes.extend(self.nearest(directive, range).map(|at| (at, "possible intended match here")));
            return Err(self.fail(directive, "expected string not found in input", &notes));
        };
        if self.options.verbose {
            self.say(directive, "remark", "expected string found in input");
            self.findings.messages += &self.input.diagnostic(found.start, "note", "found here");
        }
        Ok(found)
    }

    fn forbid(&mut self, nots: &[&Directive], range: Range<usize>) -> Result<(), Failed> {
        nots.iter().try_for_each(|directive| match self.search(directive, range.clone())? {
            Some(found) => Err(self.fail(directive, "excluded string found in input", &[(found.start, "found here")])),
            None => Ok(()),
        })
    }

    fn check_line(&mut self, directive: &Directive, skipped: Range<usize>) -> Result<(), Failed> {
        let wanted = match directive.kind {
            Kind::Next | Kind::Empty => 1,
            Kind::Same => 0,
            _ => return Ok(()),
        };
        let why = match (wanted, line_breaks(&self.input.bytes[skipped.clone()])) {
            (0, 0) | (1, 1) => return Ok(()),
            (0, _) => "is not on the same line as the previous match",
            (_, 0) => "is on the same line as the previous match",
            _ => "is not on the line after the previous match",
        };
        Err(self.fail(
            directive,
            why,
            &[(skipped.end, "the match was here"), (skipped.start, "the previous match ended here")],
        ))
    }

    /// The start of the line in `range` that looks most like the pattern.
    fn nearest(&self, directive: &Directive, range: Range<usize>) -> Option<usize> {
        let wanted = String::from_utf8_lossy(&directive.pattern.likeness(&self.values)).into_owned();
        let mut start = range.start;
        let scored = self.input.bytes[range].split(|&byte| byte == b'\n').take(NEAR_LINES).map(|line| {
            let at = start + line.len() - line.trim_ascii_start().len();
            start += line.len() + 1;
            (strsim::sorensen_dice(&wanted, &String::from_utf8_lossy(&line[..line.len().min(1000)])), at)
        });
        scored.filter(|(score, _)| *score > 0.25).min_by(|a, b| b.0.total_cmp(&a.0)).map(|(_, at)| at)
    }

    fn say(&mut self, directive: &Directive, level: &str, what: &str) {
        let message = format!("{}: {what}", directive.name);
        self.findings.messages += &match directive.offset {
            Some(offset) => self.file.diagnostic(offset, level, &message),
            None => format!("{level}: {message}\n"),
        };
    }

    fn fail(&mut self, directive: &Directive, why: &str, notes: &[(usize, &str)]) -> Failed {
        self.findings.failures += 1;
        self.say(directive, "error", why);
        for &(offset, note) in notes {
            self.findings.messages += &self.input.diagnostic(offset, "note", note);
            self.findings.lines.push(self.input.line_of(offset));
        }
        self.findings
            .messages
            .extend(directive.pattern.substitutions(&self.values).iter().map(|value| format!("note: {value}\n")));
        Failed
    }
}

/// A carriage return is a break too, and one next to a newline is the same break.
fn line_breaks(mut text: &[u8]) -> usize {
    let mut count = 0;
    while let Some(at) = memchr::memchr2(b'\n', b'\r', text) {
        count += 1;
        text = &text[at + 1 + usize::from(matches!(text[at..], [b'\n', b'\r', ..] | [b'\r', b'\n', ..]))..];
    }
    count
}
