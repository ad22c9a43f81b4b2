//! Executed instructions, with the values that they wrote.

use std::collections::BTreeSet;
use std::fmt;

use serde::Serialize;
use wavecheck_device::{TraceStep, TraceValue};
use wavecheck_ir::Program;

use crate::Site;

/// The most instructions in the history of a value.
const MOST_FEEDERS: usize = 40;

/// One run of one instruction.
#[derive(Clone, Debug, Serialize)]
pub struct Step {
    #[serde(flatten)]
    pub site: Site,
    /// The lanes that took part, in hexadecimal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mask: Option<String>,
    /// Each as `NAME = BITS`, or as `NAME = [LANE: BITS, ...]` when several lanes are traced.
    pub values: Vec<String>,
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mask = self.mask.iter().map(|mask| format!("lanes {mask}"));
        let effects: Vec<String> = self.values.iter().cloned().chain(mask).collect();
        write!(f, "{:<64} ; {}", self.site.to_string(), effects.join(", "))
    }
}

pub fn step(program: &dyn Program, step: &TraceStep) -> Step {
    let value = |TraceValue { name, lanes, .. }: &TraceValue| match lanes[..] {
        [(_, bits)] => format!("{name} = {bits:#x}"),
        _ => {
            let each: Vec<String> =
                lanes.iter().map(|(lane, bits)| format!("{}: {bits:#x}", lane.unwrap_or(0))).collect();
            format!("{name} = [{}]", each.join(", "))
        }
    };
    let mask = step.mask.map(|mask| format!("{mask:#x}"));
    // A frontend's own bookkeeping has names that start with a dot.
    let values = step.values.iter().filter(|value| !value.name.starts_with('.')).map(value).collect();
    let mut site = Site::from(program.describe(step.origin));
    if step.number == 0 {
        // What the launch sets up has no instruction of its own, so it shares the first one's step.
        site.instruction += " (and the launch's set-up)";
    }
    Step { site, mask, values }
}

/// The last store to `address`, after the latest of the steps that fed it.
pub fn feeding(program: &dyn Program, trace: &[TraceStep], address: u64) -> Vec<Step> {
    let store = trace.iter().rfind(|step| step.stored.iter().any(|range| range.contains(&address)));
    let mut wanted: BTreeSet<u64> = store.map(|store| store.number).into_iter().collect();
    let feeds = |step: &&TraceStep| {
        let is_wanted = wanted.remove(&step.number);
        wanted.extend(step.inputs.iter().filter(|_| is_wanted));
        is_wanted
    };
    let mut chain: Vec<Step> = Vec::new();
    for feeder in trace.iter().rev().filter(feeds).take(MOST_FEEDERS) {
        let mut step = step(program, feeder);
        if feeder.number == 0 && feeder.stored.is_empty() {
            keep_named_values(&mut step, &chain);
        }
        chain.extend(Some(step).filter(|step| feeder.number != 0 || !step.values.is_empty()));
    }
    chain.reverse();
    chain
}

/// A launch sets dozens of registers. This keeps the last value of each one that the `later` steps, which come
/// last first, name before they write it.
fn keep_named_values(first: &mut Step, later: &[Step]) {
    let mut named = BTreeSet::new();
    for step in later {
        let mut words: Vec<&str> = step.site.instruction.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
        for (written, _) in step.values.iter().filter_map(|value| value.split_once(" = ")) {
            named.remove(written);
            words.iter().position(|word| *word == written).map(|at| words.remove(at));
        }
        named.extend(words);
    }
    first.values.reverse();
    first.values.retain(|value| value.split_once(" = ").is_some_and(|(name, _)| named.remove(name)));
    first.values.reverse();
}
