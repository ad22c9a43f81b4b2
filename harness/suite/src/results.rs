//! How the tests went, and how that differs from an earlier run.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::BadSave;

const SCHEMA: u32 = 1;

pub struct Results {
    /// The toolchain, as `--llvm` names it.
    pub llvm: Option<String>,
    /// In the order of their names.
    pub records: Vec<Record>,
}

pub struct Record {
    pub name: String,
    pub status: Status,
    /// Why it failed or was ignored.
    pub message: String,
    /// Warnings, and the diffs of `--bless`.
    pub notes: String,
    pub time: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Passed,
    Failed,
    Ignored,
    ExpectedFailure,
    UnexpectedPass,
    TimedOut,
    /// The test itself is wrong, so XFAIL does not excuse it.
    Broken,
}

impl Status {
    /// Whether it fails the run.
    pub fn is_failure(self) -> bool {
        !matches!(self, Status::Passed | Status::Ignored | Status::ExpectedFailure)
    }

    /// Whether the test's commands succeeded, whatever XFAIL says. It is `None` if they did not run.
    fn worked(self) -> Option<bool> {
        (self != Status::Ignored).then_some(matches!(self, Status::Passed | Status::UnexpectedPass))
    }

    pub fn name(self) -> &'static str {
        match self {
            Status::Passed => "passed",
            Status::Failed => "failed",
            Status::Ignored => "ignored",
            Status::ExpectedFailure => "expected failure",
            Status::UnexpectedPass => "unexpected pass",
            Status::TimedOut => "timed out",
            Status::Broken => "broken",
        }
    }
}

/// Results as `--save` writes them.
#[derive(Serialize, Deserialize)]
pub struct Saved {
    schema: u32,
    pub llvm: Option<String>,
    tests: BTreeMap<String, Status>,
}

impl Saved {
    pub fn parse(text: &str) -> Result<Saved, BadSave> {
        let saved: Saved = serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
        if saved.schema == SCHEMA { Ok(saved) } else { Err(BadSave::Schema { found: saved.schema, known: SCHEMA }) }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("its keys are strings") + "\n"
    }
}

/// A test's name, its saved status if it has one, and its status now.
pub type Change<'a> = (&'a str, Option<Status>, Status);

#[derive(Default)]
pub struct Changes<'a> {
    pub newly_failing: Vec<Change<'a>>,
    pub newly_passing: Vec<Change<'a>>,
    /// Tests that ran on one side only.
    pub not_compared: Vec<Change<'a>>,
    /// How many saved tests were not part of this run.
    pub absent: usize,
}

impl Results {
    pub fn has_failure(&self) -> bool {
        self.records.iter().any(|record| record.status.is_failure())
    }

    pub fn saved(&self) -> Saved {
        let tests = self.records.iter().map(|record| (record.name.clone(), record.status)).collect();
        Saved { schema: SCHEMA, llvm: self.llvm.clone(), tests }
    }

    pub fn changes_since(&self, saved: &Saved) -> Changes<'_> {
        let mut changes = Changes { absent: saved.tests.len(), ..Changes::default() };
        for Record { name, status, .. } in &self.records {
            let before = saved.tests.get(name).copied();
            changes.absent -= usize::from(before.is_some());
            let list = match (before.and_then(Status::worked), status.worked()) {
                (then, now) if then == now => continue,
                (Some(true), Some(false)) => &mut changes.newly_failing,
                (Some(false), Some(true)) => &mut changes.newly_passing,
                _ => &mut changes.not_compared,
            };
            list.push((name, before, *status));
        }
        changes
    }
}
