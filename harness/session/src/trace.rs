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
    pub values: Vec<Written>,
}

/// What a step put in a register or in memory. It prints as `NAME = BITS`, or as `NAME = [LANE: BITS, ...]` when
/// several lanes are traced.
#[derive(Clone, Debug)]
pub struct Written(pub TraceValue);

impl fmt::Display for Written {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let TraceValue { name, lanes, .. } = &self.0;
        if let [(_, bits)] = lanes[..] {
            return write!(f, "{name} = {bits:#x}");
        }
        let each: Vec<String> = lanes.iter().map(|(lane, bits)| format!("{}: {bits:#x}", lane.unwrap_or(0))).collect();
        write!(f, "{name} = [{}]", each.join(", "))
    }
}

impl Serialize for Written {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mask = self.mask.iter().map(|mask| format!("lanes {mask}"));
        let effects: Vec<String> = self.values.iter().map(Written::to_string).chain(mask).collect();
        write!(f, "{:<64} ; {}", self.site.to_string(), effects.join(", "))
    }
}

pub fn step(program: &dyn Program, step: &TraceStep) -> Step {
    let mask = step.mask.map(|mask| format!("{mask:#x}"));
    // A frontend's own bookkeeping has names that start with a dot.
    let values = step.values.iter().filter(|value| !value.name.starts_with('.')).cloned().map(Written).collect();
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
    let (mut chain, mut read_from_launch) = (Vec::new(), BTreeSet::new());
    for feeder in trace.iter().rev().filter(feeds).take(MOST_FEEDERS) {
        let mut step = step(program, feeder);
        if feeder.number == 0 && feeder.stored.is_empty() {
            // A launch sets dozens of registers, some of them twice.
            step.values.reverse();
            step.values.retain(|value| read_from_launch.remove(&value.0.name));
            step.values.reverse();
        }
        read_from_launch.extend(&feeder.preloaded);
        chain.extend(Some(step).filter(|step| feeder.number != 0 || !step.values.is_empty()));
    }
    chain.reverse();
    chain
}
