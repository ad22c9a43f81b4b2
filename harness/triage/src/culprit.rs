//! The pass at fault, and how sure that is.

use std::collections::BTreeSet;

use serde::Serialize;
use wavecheck_llvm_mir::{Function, is_bookkeeping};

use crate::passes::Optional;
use crate::step::{DAG_COMBINE, Dial, Step};

#[derive(Clone, Debug, Serialize)]
pub struct Culprit {
    pub pass: Pass,
    pub stage: Stage,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub function: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<Step>,
    /// Whether `-opt-bisect-limit` can skip it.
    pub skippable: bool,
    /// Whether it was caught in the act. If not, it may only expose a bug that lies elsewhere.
    pub proven: bool,
    /// How it was found, and how far that can be trusted.
    pub evidence: String,
    /// The code before it and after it, or its step. A pass that crashes leaves nothing after it.
    #[serde(skip)]
    pub listings: Option<[String; 2]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    FrontEnd,
    MiddleEnd,
    BackEnd,
}

impl std::fmt::Display for Stage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(["front end", "middle end", "back end"][*self as usize])
    }
}

/// A pass, or as near to one as the search came.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Pass {
    /// As LLVM names it.
    #[error("{0}")]
    Named(String),
    #[error("a pass of {tool} that cannot be skipped")]
    Unskippable { tool: &'static str },
    #[error("wait insertion")]
    WaitInsertion,
    #[error("instruction selection ({0})")]
    Selector(&'static str),
}

impl Pass {
    pub fn name(&self) -> Option<&str> {
        if let Pass::Named(name) = self { Some(name) } else { None }
    }
}

impl Serialize for Pass {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl Culprit {
    /// Whether its pass has a rewrite for every operation, so that its name says little of the bug.
    pub fn is_lowering(&self) -> bool {
        let marks = ["isel", "select", "legalizer", "irtranslator"];
        self.pass.name().is_some_and(|name| marks.iter().any(|mark| name.to_lowercase().contains(mark)))
    }

    /// Whether the two may be the same pass, since one of them names a whole selector.
    pub(crate) fn agrees_with(&self, other: &Culprit) -> bool {
        let covers = |whole: &Culprit, part: &Culprit| matches!(whole.pass, Pass::Selector(_)) && part.is_lowering();
        self.pass == other.pass || covers(self, other) || covers(other, self)
    }

    /// Its step, in words that stay the same from one function to the next. A counter's number does not.
    pub fn rewrite(&self) -> Option<String> {
        let step = self.step.as_ref()?;
        if let Dial::Rules(_) = step.dial {
            return Some(format!("rule {}", step.number));
        }
        let [before, after] =
            self.listings.as_ref().filter(|_| step.dial.is_counter(DAG_COMBINE))?.each_ref().map(|text| {
                let opcodes =
                    Function::read(text).instructions.into_iter().map(|it| it.opcode).filter(|it| !is_bookkeeping(it));
                // What follows is the encoding.
                BTreeSet::from_iter(opcodes.map(|it| {
                    it.split(char::is_lowercase).take(1).collect::<String>().trim_end_matches('_').to_owned()
                }))
            });
        let gained = Vec::from_iter(after.difference(&before).map(String::as_str));
        (!gained.is_empty()).then(|| format!("a combine that brings in {}", gained.join(" and ")))
    }

    pub(crate) fn unnamed(tool: &'static str, stage: Stage) -> Culprit {
        let evidence = "The finding stays when every optional pass is skipped, so the bug is in a pass that cannot be.";
        Culprit { pass: Pass::Unskippable { tool }, ..Culprit::unskippable("", stage, evidence.into()) }
    }

    pub(crate) fn unskippable(pass: &str, stage: Stage, evidence: String) -> Culprit {
        Culprit {
            pass: Pass::Named(pass.into()),
            stage,
            function: None,
            step: None,
            skippable: false,
            proven: false,
            evidence,
            listings: None,
        }
    }

    pub(crate) fn caught(pass: &str, evidence: String) -> Culprit {
        Culprit { proven: true, ..Culprit::unskippable(pass, Stage::BackEnd, evidence) }
    }

    pub(crate) fn bisected(run: &Optional, number: usize, total: usize, stage: Stage) -> Culprit {
        let tool = if stage == Stage::MiddleEnd { "opt" } else { "llc" };
        let evidence = format!(
            "The finding appears with `{tool} -opt-bisect-limit={number}` and not with {}, out of {total} optional \
             passes.",
            number - 1
        );
        Culprit { function: run.function.clone(), skippable: true, ..Culprit::unskippable(&run.pass, stage, evidence) }
    }

    pub(crate) fn at(self, step: Step) -> Culprit {
        let culprit = self.adding(&step.evidence());
        Culprit { step: Some(step), ..culprit }
    }

    pub(crate) fn adding(self, sentence: &str) -> Culprit {
        Culprit { evidence: format!("{} {sentence}", self.evidence), ..self }
    }
}
