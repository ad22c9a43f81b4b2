//! The `hazards` check: two instructions that are closer together than the hardware can keep in order.
//!
//! `rules` and `matrix` are the tables. [`Plan::new`] follows every path of a function, with the least that can have
//! passed since each first instruction. Correct code has no pair that is too close, and runs as it is. Otherwise the
//! first instructions in question get a counter each, so that only a path that is really taken gives a finding.

mod matrix;
mod op;
mod rules;

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavecheck_amdgpu_isa::Target;
use wavecheck_ir::{Fault, FaultKind, Op as IrOp, Reg, Shape, Ty};

use crate::expr::Ir;
use crate::lift::{Flow, banks_after, branch_target};
use crate::rows::{Action, Condition, Control};
pub use op::{Op, Set, Unit};
use rules::{ALL, Remedy, Rule, Source};

/// A rule, by its place among those of the target, and the address of its first instruction.
type Cause = (usize, u64);
/// The least that can have passed since each cause that may still matter.
type Pending = SmallVec<[(Cause, u32); 8]>;

/// What an instruction means for a cause.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    /// It is the second instruction, and needs so much to have passed.
    Meets {
        needs: u32,
    },
    Passes(u32),
    Starts,
    /// It starts if this other cause is still there.
    Primed(Cause),
}

/// The code to add to a function that has a hazard on some path.
#[derive(Default)]
pub struct Plan {
    rules: Vec<&'static Rule>,
    events: FxHashMap<u64, BTreeSet<(Event, Cause)>>,
    counters: BTreeMap<Cause, Reg>,
}

struct Analysis<'a, 'f> {
    flow: &'a mut Flow<'f>,
    rules: Vec<&'static Rule>,
    ops: FxHashMap<u64, Op>,
    /// The banks of the VGPRs at the start of each block. Compilers leave them alike on every way in.
    banks: FxHashMap<u64, u8>,
    /// What may be pending at the start of each block.
    starts: FxHashMap<u64, Pending>,
}

impl Plan {
    /// `end` is where a shader's code stops. Declares the counters in the entry block of `ir`.
    pub fn new(ir: Ir, flow: &mut Flow, target: Target, start: u64, end: Option<u64>) -> Self {
        let rules: Vec<_> = rules::RULES.iter().chain(matrix::RULES).filter(|rule| target.has(rule.feature)).collect();
        if rules.is_empty() {
            return Self::default();
        }
        flow.explore(start);
        let mut analysis = Analysis {
            flow,
            rules,
            ops: FxHashMap::default(),
            banks: FxHashMap::default(),
            starts: FxHashMap::default(),
        };
        let mut suspects = BTreeSet::new();
        analysis.settle(start, end, &mut |_, event, cause| {
            suspects.extend(matches!(event, Event::Meets { .. }).then_some(cause));
        });
        if suspects.is_empty() {
            return Self::default();
        }
        let mut all = Vec::new();
        for block in analysis.starts.keys().copied().collect::<Vec<_>>() {
            analysis.walk(block, end, &mut |address, event, cause| all.push((address, event, cause)));
        }
        let primers = all.iter().filter_map(|(_, event, cause)| match event {
            Event::Primed(primer) if suspects.contains(cause) => Some(*primer),
            _ => None,
        });
        suspects.extend(primers.collect::<Vec<_>>());
        let mut plan = Self { rules: analysis.rules, ..Self::default() };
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

    /// Adds the code for the instruction at `address`.
    pub fn instrument(&self, ir: Ir, address: u64) {
        let Some(events) = self.events.get(&address) else { return };
        let before = |cause| ir.read(self.counters[cause]);
        // Every event sees the counters as they were before the instruction.
        let mut writes = Vec::new();
        for (event, cause @ (rule, first)) in events {
            let after = match event {
                &Event::Meets { needs } => {
                    let fault = Fault::new(FaultKind::Hazard, message(self.rules[*rule], needs));
                    let (first, is_close) = (ir.i64(*first), before(cause).below(u64::from(needs)));
                    ir.builder().report_with(fault, first.value, is_close.value);
                    continue;
                }
                &Event::Passes(count) => (before(cause) + u64::from(count)).binary(IrOp::UMin, u64::from(ALL)),
                Event::Starts => ir.i32(0),
                Event::Primed(primer) => {
                    let otherwise =
                        writes.iter().rev().find(|(it, _)| *it == cause).map_or(before(cause), |it: &(_, _)| it.1);
                    before(primer).eq(0).select(ir.i32(0), otherwise)
                }
            };
            writes.push((cause, after));
        }
        writes.into_iter().for_each(|(cause, value)| ir.write(self.counters[cause], value));
    }
}

fn message(rule: &Rule, needs: u32) -> String {
    let remedy = match rule.remedy {
        Remedy::Wait(text, _) => text.to_owned(),
        _ => format!("{needs} wait state{}", if needs == 1 { "" } else { "s" }),
    };
    let source = match rule.source {
        Source::Guide => "AMD's guide",
        Source::Llvm => "LLVM's hazard recogniser",
        Source::Card => "LLVM after version 22",
    };
    format!("{}: they need {remedy} between them ({source})", rule.name)
}

type Observer<'o> = &'o mut dyn FnMut(u64, Event, Cause);

impl Analysis<'_, '_> {
    /// Walks the blocks until what is pending at their starts no longer changes.
    fn settle(&mut self, start: u64, end: Option<u64>, observe: Observer) {
        self.starts.insert(start, Pending::new());
        let mut changed = BTreeSet::from([start]);
        while let Some(block) = changed.pop_first() {
            let (pending, successors) = self.walk(block, end, observe);
            for next in successors {
                let is_new = !self.starts.contains_key(&next);
                if merge(self.starts.entry(next).or_default(), &pending) || is_new {
                    changed.insert(next);
                }
            }
        }
    }

    /// Returns what is pending at the end of a block, and where it leads.
    fn walk(&mut self, mut address: u64, end: Option<u64>, observe: Observer) -> (Pending, SmallVec<[u64; 2]>) {
        let (mut pending, mut banks) = (self.starts[&address].clone(), self.banks.get(&address).copied().unwrap_or(0));
        let mut successors = SmallVec::new();
        while let (true, Ok((decoded, actions))) = (Some(address) != end, self.flow.fetch(address)) {
            self.ops.entry(address).or_insert_with(|| Op::new(&decoded.in_banks(banks), actions));
            banks = banks_after(&decoded.first).unwrap_or(banks);
            let next = address + u64::from(decoded.bytes);
            let control = if let Action::Control(control) = actions[0] { control } else { Control::Nothing };
            let target = branch_target(&decoded.first, next);
            self.step(address, control == Control::Call, &mut pending, observe);
            match control {
                Control::Branch(Condition::Always) => successors.push(target),
                Control::Branch(_) => successors.extend([target, next]),
                Control::End | Control::Jump | Control::Illegal => {}
                _ if self.flow.is_leader(next) => successors.push(next),
                _ => {
                    address = next;
                    continue;
                }
            }
            break;
        }
        successors.iter().for_each(|&next| _ = self.banks.entry(next).or_insert(banks));
        (pending, successors)
    }

    fn step(&self, address: u64, is_call: bool, pending: &mut Pending, observe: Observer) {
        let (op, mut started) = (&self.ops[&address], Pending::new());
        pending.retain(|&mut (cause @ (index, first), ref mut passed)| {
            let rule = self.rules[index];
            let needs = (rule.needs)(&self.ops[&first], op);
            if *passed < needs && matches!(rule.remedy, Remedy::Primes(_)) {
                observe(address, Event::Primed(cause), (index + 1, address));
                started.push(((index + 1, address), 0));
            } else if *passed < needs {
                observe(address, Event::Meets { needs }, cause);
            }
            let count = match rule.remedy {
                // What a callee does is not followed, so it is taken to end everything.
                _ if is_call => ALL,
                Remedy::WaitStates => op.wait_states(),
                Remedy::Wait(_, counts) | Remedy::Primes(counts) => counts(&self.ops[&first], op),
            };
            if count != 0 {
                observe(address, Event::Passes(count), cause);
            }
            *passed += count;
            *passed < rule.window
        });
        for (index, _) in self.rules.iter().enumerate().filter(|(_, rule)| (rule.starts)(op)) {
            observe(address, Event::Starts, (index, address));
            started.push(((index, address), 0));
        }
        merge(pending, &started);
    }
}

/// Adds what may be pending on another path. Returns whether that changed anything.
fn merge(pending: &mut Pending, other: &Pending) -> bool {
    other.iter().fold(false, |changed, &(cause, passed)| match pending.iter_mut().find(|it| it.0 == cause) {
        Some((_, least)) => changed | (std::mem::replace(least, passed.min(*least)) > passed),
        None => {
            pending.push((cause, passed));
            true
        }
    })
}
