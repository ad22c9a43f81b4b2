//! The `hazards` check: two instructions that are closer together than the hardware can keep in order.
//!
//! `rules`, `matrix` and `coexecution` are the tables. `analysis` follows every path of a function, with the least that
//! can have passed since each first instruction. Correct code has no pair that is too close, and runs as it is.
//! Otherwise the first instructions in question get a counter each, so that only a path that is really taken gives a
//! finding.

mod analysis;
mod coexecution;
mod landings;
mod matrix;
mod op;
mod rules;

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use wavecheck_amdgpu_isa::Target;
use wavecheck_ir::{Fault, FaultKind, Op as IrOp, Origin, Reg, Shape, Ty};

use crate::expr::{Ir, V};
use crate::lift::Flow;
use crate::program::Linked;
use crate::registers::{PAIRS_READ, Register};
use analysis::Analysis;
pub use landings::Landings;
pub use op::{Modes, Op, Set, Unit};
use rules::{ALL, Remedy, Rule, Source};

/// What is analysed: all that can be reached from `start`, without calls.
#[derive(Clone, Copy)]
pub struct Code {
    pub target: Target,
    pub start: u64,
    /// The banks of the VGPRs there.
    pub banks: u8,
    /// Where a shader's code stops.
    pub end: Option<u64>,
    /// Whether the wave has run nothing before.
    pub is_kernel: bool,
}

/// A rule, by its place among those of the target, and its first instruction.
type Cause = (usize, Site);

/// The address of an instruction, and of its [leader](Op::leader).
type Site = (u64, Option<u64>);

/// What an instruction means for a cause.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    /// It is the second instruction, and needs so much to have passed.
    Meets {
        needs: u32,
    },
    /// It jumps through the pair of registers at `through`. If it lands at `landing`, then `second` follows when so
    /// much `more` has passed.
    LeadsTo {
        through: Register,
        landing: u64,
        second: u64,
        more: u32,
        needs: u32,
    },
    Passes(u32),
    /// It waits until no more than so many of those that pass are outstanding.
    Leaves(u32),
    Starts,
    /// It starts if a vector instruction has read one of these pairs of SGPRs.
    StartsOnPairs(u64),
    /// It starts if less than `needs` has passed for another cause, and may go on from that one's count.
    Primed {
        by: Cause,
        needs: u32,
        goes_on: bool,
    },
}

/// The code to add to a function that has a hazard on some path.
#[derive(Default)]
pub struct Plan {
    rules: Vec<&'static Rule>,
    events: FxHashMap<u64, BTreeSet<(Event, Cause)>>,
    counters: BTreeMap<Cause, Reg>,
    /// What an instruction adds to [`PAIRS_READ`], or `None` if it empties that.
    pairs: FxHashMap<u64, Option<u64>>,
}

impl Plan {
    /// Declares the counters in the entry block of `ir`.
    pub fn new(ir: Ir, program: &Linked, flow: &mut Flow, code: Code) -> Self {
        let tables = [rules::RULES, matrix::RULES, coexecution::RULES];
        let rules: Vec<_> = tables.into_iter().flatten().filter(|rule| code.target.has(rule.feature)).collect();
        if rules.is_empty() {
            return Self::default();
        }
        let mut analysis = Analysis::new(program, flow, code, &rules);
        let mut suspects = BTreeSet::new();
        analysis.settle(&mut |_, event, cause| {
            suspects.extend(matches!(event, Event::Meets { .. } | Event::LeadsTo { .. }).then_some(cause));
        });
        let follows_pairs = rules.iter().any(|rule| rule.is_of_cached_pairs);
        let pairs = if follows_pairs { analysis.pairs(!suspects.is_empty()) } else { FxHashMap::default() };
        if suspects.is_empty() {
            return Self { pairs, ..Self::default() };
        }
        let mut all = analysis.events();
        // A row is primed only by the one before it.
        all.sort_by_key(|&(.., cause)| std::cmp::Reverse(cause));
        for (_, event, cause) in &all {
            if let (Event::Primed { by, .. }, true) = (event, suspects.contains(cause)) {
                suspects.insert(*by);
            }
        }
        let mut plan = Self { rules, pairs, ..Self::default() };
        for (address, event, cause) in all.into_iter().filter(|it| suspects.contains(&it.2)) {
            plan.events.entry(address).or_default().insert((event, cause));
        }
        for (index, cause) in suspects.into_iter().enumerate() {
            let counter = ir.builder().local(format!("hazard{index}"), Ty::I32, Shape::Uniform);
            ir.write(counter, ir.i32(ALL));
            plan.counters.insert(cause, counter);
        }
        plan
    }

    /// Whether no path has a hazard.
    pub fn is_clean(&self) -> bool {
        self.counters.is_empty()
    }

    /// Adds the code for the instruction at `address`.
    pub fn instrument(&self, ir: Ir, address: u64) {
        if let Some(pairs) = self.pairs.get(&address) {
            ir.write(PAIRS_READ, pairs.map_or(ir.i64(0), |pairs| ir.read(PAIRS_READ) | pairs));
        }
        let Some(events) = self.events.get(&address) else { return };
        let before = |cause| ir.read(self.counters[cause]);
        // Every event sees the counters as they were before the instruction.
        let mut writes = Vec::new();
        for (event, cause @ (rule, (first, leader))) in events {
            let first = leader.filter(|_| self.rules[*rule].names_leader).unwrap_or(*first);
            let report = |second, needs, is_close: V| {
                let (fault, first) = (Fault::new(FaultKind::Hazard, message(self.rules[*rule], needs)), ir.i64(first));
                let mut builder = ir.builder();
                builder.resume(Origin(second));
                builder.report_with(fault, first.value, is_close.value);
                builder.resume(Origin(address));
            };
            let otherwise =
                || writes.iter().rev().find(|(it, _)| *it == cause).map_or(before(cause), |it: &(_, _)| it.1);
            let after = match *event {
                Event::Meets { needs } => {
                    report(address, needs, before(cause).below(u64::from(needs)));
                    continue;
                }
                Event::LeadsTo { through, landing, second, more, needs } => {
                    let lands = ir.read(through.reg()).join(ir.read(through.after(1).reg())).eq(landing);
                    report(second, needs, lands & before(cause).below(u64::from(needs - more)));
                    continue;
                }
                Event::Passes(count) => (before(cause) + u64::from(count)).binary(IrOp::UMin, u64::from(ALL)),
                Event::Leaves(count) => before(cause).below(u64::from(count)).select(before(cause), u64::from(ALL)),
                Event::Starts => ir.i32(0),
                Event::StartsOnPairs(pairs) => (ir.read(PAIRS_READ) & pairs).eq(0).select(otherwise(), ir.i32(0)),
                Event::Primed { by, needs, goes_on } => {
                    let passed = ir.read(self.counters[&by]);
                    passed.below(u64::from(needs)).select(if goes_on { passed } else { ir.i32(0) }, otherwise())
                }
            };
            writes.push((cause, after));
        }
        writes.into_iter().for_each(|(cause, value)| ir.write(self.counters[cause], value));
    }
}

fn message(rule: &Rule, needs: u32) -> String {
    let plural = if needs == 1 { "" } else { "s" };
    let remedy = match rule.remedy {
        Remedy::Wait(text, _) | Remedy::Counter(text, ..) => text.to_owned(),
        Remedy::VectorSlots => format!("{needs} v_nop or other vector instruction{plural}"),
        _ => format!("{needs} wait state{plural}"),
    };
    let source = match rule.source {
        Source::Guide => "AMD's guide",
        Source::Llvm => "LLVM's hazard recogniser",
        Source::Card => "LLVM after version 22",
    };
    format!("{}: they need {remedy} between them ({source})", rule.name)
}
