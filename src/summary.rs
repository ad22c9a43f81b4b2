//! The verdicts of `validate` on many functions, summed up as text, JSON and JUnit.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use wavecheck_session::{Class, Error, Failure, Finding, Kind, Report};
use wavecheck_suite::legal_in_xml;
use wavecheck_validate::{Row, Verdict};

use crate::render::count;
use crate::usage::Usage;

/// With more functions than this, only findings get a line each.
const MOST_LISTED: usize = 40;

/// A row, as it is in JSON. It may come from this run, from a log or from a baseline.
#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub file: String,
    pub name: String,
    pub line: u32,
    pub build: String,
    pub verdict: Verdict,
    /// Whether it is a finding that the baseline has.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    known: bool,
    #[serde(flatten)]
    rest: Map<String, Value>,
    #[serde(skip)]
    finding: Option<Finding>,
}

impl From<Row> for Entry {
    fn from(row: Row) -> Entry {
        let mut rest = if let Ok(Value::Object(members)) = serde_json::to_value(&row) { members } else { Map::new() };
        rest.retain(|member, _| !["file", "name", "line", "build", "verdict"].contains(&member.as_str()));
        let Row { file, name, line, build, verdict, finding, .. } = row;
        Entry { file, name, line, build, verdict, known: false, rest, finding }
    }
}

impl Entry {
    /// The rows in a file that `--json` wrote.
    pub fn read_all(path: &Path) -> Result<Vec<Entry>, Error> {
        #[derive(Deserialize)]
        struct Saved {
            functions: Vec<Entry>,
        }
        let text = std::fs::read_to_string(path).map_err(Usage::file("read", path))?;
        let saved: Saved = serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|cause| Usage::NotAReport { path: path.into(), cause })?;
        Ok(saved.functions)
    }

    pub fn text(&self, member: &str) -> Option<&str> {
        self.rest.get(member)?.as_str()
    }

    fn number(&self, member: &str) -> u64 {
        self.rest.get(member).and_then(Value::as_u64).unwrap_or(0)
    }

    fn notes(&self) -> impl Iterator<Item = &str> {
        self.rest.get("notes").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str)
    }

    /// One that was read back has only its kind and its message.
    fn finding(&self) -> Option<Finding> {
        let of_json = || {
            let text = |member| self.rest.get("finding")?.get(member)?.as_str();
            let (kernel, statement) = (Some(self.name.clone()), Some(format!("{}:{}", self.file, self.line)));
            Some(Finding {
                kind: Kind::named(text("kind")?)?,
                message: text("message")?.into(),
                variants: vec![self.build.clone()],
                kernel,
                statement,
                ..Finding::default()
            })
        };
        let mut finding = self.finding.clone().or_else(of_json)?;
        finding.is_of_function = true;
        finding.notes.extend(
            self.notes().map(String::from).chain(self.text("call").map(|call| format!("to keep it, paste: ; {call}"))),
        );
        Some(finding)
    }

    fn line_of_text(&self) -> String {
        let blocks = |member| self.rest.get("blocks").and_then(|blocks| blocks.get(member)?.as_u64()).unwrap_or(0);
        let (word, detail) = match self.verdict {
            Verdict::Pass => {
                let (calls, values) =
                    (count(self.number("calls"), "call", "s"), count(self.number("values"), "value", "s"));
                // Those of machine IR are not followed.
                let reached = format!(", {} of {}", blocks("reached"), count(blocks("total"), "block", "s"));
                ("pass", format!("{calls}, {values}{}", if blocks("total") > 0 { &reached } else { "" }))
            }
            Verdict::Finding => (
                if self.known { "known" } else { "FINDING" },
                self.finding().map(|it| format!("{}: {}", it.kind.name(), it.message)).unwrap_or_default(),
            ),
            Verdict::Undecided => ("undecided", self.text("reason").unwrap_or_default().into()),
            Verdict::Unsupported => ("unsupported", self.text("reason").unwrap_or_default().into()),
        };
        format!("{word:11} @{} on {}: {detail}\n", self.name, self.build)
    }
}

#[derive(Default)]
pub struct Summary {
    pub entries: Vec<Entry>,
    /// Files with no function, or whose `llc` lines all make no binary that we run.
    pub skipped: Vec<PathBuf>,
    /// What kept other files from being judged.
    pub errors: Vec<Error>,
}

#[derive(Debug, thiserror::Error)]
enum NoVerdict {
    #[error("no function could be judged, for the reasons given")]
    AllLacking,
    #[error(
        "there was nothing to judge: no function is defined, or every llc line expects an error, stops early or is for another back end; name a --target to build it anyway"
    )]
    Nothing,
}

impl Failure for NoVerdict {
    fn class(&self) -> Class {
        Class::Unsupported
    }
}

impl Summary {
    /// Marks the findings that a baseline has too.
    pub fn excuse(&mut self, baseline: &[Entry]) {
        let key = |entry: &Entry| {
            (
                entry.file.trim_start_matches("./").to_owned(),
                entry.name.clone(),
                entry.build.clone(),
                entry.finding().map(|it| it.kind.name()),
            )
        };
        let known: HashSet<_> = baseline.iter().filter(|entry| entry.verdict == Verdict::Finding).map(key).collect();
        self.entries
            .iter_mut()
            .for_each(|entry| entry.known = entry.verdict == Verdict::Finding && known.contains(&key(entry)));
    }

    fn count(&self, verdict: Verdict) -> usize {
        self.entries.iter().filter(|entry| entry.verdict == verdict).count()
    }

    pub fn into_report(self, is_json: bool) -> Report {
        let mut report = Report {
            findings: self.entries.iter().filter(|entry| !entry.known).filter_map(Entry::finding).collect(),
            ..Report::default()
        };
        if self.count(Verdict::Pass) + self.count(Verdict::Finding) == 0 {
            report.stop(if self.entries.is_empty() { NoVerdict::Nothing } else { NoVerdict::AllLacking }.into());
        }
        // A file that is not valid IR costs no other its verdict. A fault of ours or of the machine must not go by.
        for error in &self.errors {
            if error.is_internal() { report.stop(error.clone()) } else { report.warn(error.to_string()) }
        }
        if is_json {
            report.extra.insert("functions".into(), serde_json::json!(self.entries));
            report.extra.insert("skipped".into(), self.skipped.iter().map(|path| path.to_string_lossy()).collect());
        } else {
            report.output = self.text();
        }
        report
    }

    fn text(&self) -> String {
        let is_short = self.entries.len() <= MOST_LISTED;
        let (mut text, mut file) = (
            String::new(),
            self.entries
                .first()
                .map(|entry| &entry.file)
                .filter(|first| self.entries.iter().all(|it| it.file == **first)),
        );
        for entry in self.entries.iter().filter(|entry| is_short || entry.verdict == Verdict::Finding) {
            text.extend((file.replace(&entry.file) != Some(&entry.file)).then(|| format!("{}:\n", entry.file)));
            text += &entry.line_of_text();
        }
        let mut reasons: BTreeMap<&str, (u64, &Entry)> = BTreeMap::new();
        for (category, entry) in
            self.entries.iter().filter(|_| !is_short).filter_map(|entry| Some((entry.text("category")?, entry)))
        {
            reasons.entry(category).or_insert((0, entry)).0 += 1;
        }
        let mut reasons = Vec::from_iter(reasons);
        reasons.sort_by_key(|(_, (number, _))| std::cmp::Reverse(*number));
        text.extend(reasons.iter().map(|(category, (number, first))| {
            format!("{number:7}  {category}, such as @{} ({}:{})\n", first.name, first.file, first.line)
        }));
        let mut notes: BTreeMap<&str, u64> = BTreeMap::new();
        self.entries.iter().flat_map(Entry::notes).for_each(|note| *notes.entry(note).or_default() += 1);
        let mut notes = Vec::from_iter(notes);
        notes.sort_by_key(|(_, number)| std::cmp::Reverse(*number));
        text.extend(
            notes.iter().take(8).map(|(note, number)| format!("note: {note} ({})\n", count(*number, "verdict", "s"))),
        );
        let [passed, found, undecided, unsupported] =
            [Verdict::Pass, Verdict::Finding, Verdict::Undecided, Verdict::Unsupported].map(|it| self.count(it));
        let known = self.entries.iter().filter(|entry| entry.known).count();
        text += &format!("{passed} pass, {}", count(found as u64, "finding", "s"));
        text.extend((known > 0).then(|| format!(" ({known} known)")));
        text += &format!(", {undecided} undecided, {unsupported} unsupported");
        text.extend(
            (!self.skipped.is_empty())
                .then(|| format!("; {} with nothing to judge", count(self.skipped.len() as u64, "file", "s"))),
        );
        text + "\n"
    }

    pub fn junit(&self) -> String {
        let mut suite = TestSuite::new("wavecheck validate");
        for entry in &self.entries {
            let mut status = match entry.verdict {
                Verdict::Pass => TestCaseStatus::success(),
                Verdict::Finding if !entry.known => TestCaseStatus::non_success(NonSuccessKind::Failure),
                _ => TestCaseStatus::skipped(),
            };
            status.set_message(legal_in_xml(entry.line_of_text().trim_end()));
            entry
                .finding()
                .into_iter()
                .for_each(|finding| _ = status.set_description(legal_in_xml(&crate::render::finding(&finding))));
            let mut case = TestCase::new(legal_in_xml(&format!("{} on {}", entry.name, entry.build)), status);
            case.set_classname(legal_in_xml(&entry.file));
            suite.add_test_case(case);
        }
        let mut report = quick_junit::Report::new("wavecheck");
        report.add_test_suite(suite);
        report.to_string().expect("writing to a string does not fail")
    }
}
