//! Which loads may be in flight where, over all paths of a function.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use wavecheck_ir::Block;

use super::{Counter, Each, Load, Part};
use crate::registers::Register;

/// No counter holds this many, so an instruction with as many after it has finished.
pub const DEPTH: u32 = 64;

#[derive(Clone, Copy)]
pub enum Event {
    /// A read, or a write. A write by a load may follow those that the counters in `after` order before it.
    Touch {
        register: Register,
        part: Part,
        after: Each<bool>,
    },
    /// An instruction joins the queue of a counter.
    Issue(Counter),
    /// The newest instruction in its queue is this load.
    Start(usize),
    Wait(Counter, u32),
    Barrier,
    /// An instruction that may read LDS.
    ReadLds,
    /// Other code takes over.
    HandOver,
    Edge(Block),
}

/// The loads that may be in flight, each with its age: the fewest instructions that can follow it in its queue.
#[derive(Clone, Default)]
pub struct InFlight(pub BTreeMap<usize, u32>);

impl Counter {
    /// The age from which a wait for `count` covers an instruction, if it covers any.
    pub(super) fn covered_from(self, count: u32) -> Option<u32> {
        (self != Counter::Scalar || count == 0).then_some(count)
    }
}

impl InFlight {
    /// The loads that `event` must not meet.
    pub fn met_by(&self, loads: &[Load], event: Event) -> impl Iterator<Item = usize> {
        self.0.keys().copied().filter(move |&index| {
            let Load { counter, registers, .. } = &loads[index];
            match event {
                Event::Touch { register, part, after } => {
                    !after[*counter as usize] && registers.iter().any(|it| it.0 == register && it.1.overlaps(part))
                }
                Event::Barrier => registers.is_empty(),
                Event::ReadLds => registers.is_empty() && *counter != Counter::Lds,
                Event::HandOver => true,
                _ => false,
            }
        })
    }

    pub fn apply(&mut self, loads: &[Load], event: Event) {
        match event {
            Event::Issue(counter) if counter != Counter::Scalar => self.0.retain(|&index, age| {
                *age += u32::from(loads[index].counter == counter);
                *age < DEPTH
            }),
            Event::Start(index) => drop(self.0.insert(index, 0)),
            Event::Wait(counter, count) => {
                let from = counter.covered_from(count).unwrap_or(DEPTH);
                self.0.retain(|&index, age| loads[index].counter != counter || *age < from);
            }
            Event::HandOver => self.0.clear(),
            _ => {}
        }
    }

    /// Adds what may be in flight on another path. Returns whether that changed anything.
    fn merge(&mut self, other: &Self) -> bool {
        other.0.iter().fold(false, |changed, (&index, &age)| {
            let least = self.0.entry(index).or_insert(DEPTH);
            let is_younger = age < *least;
            *least = age.min(*least);
            changed | is_younger
        })
    }
}

/// How to lift a function that might lack a wait.
pub struct Plan {
    /// What may be in flight at the start of each block. Blocks are named as in the first lifting.
    pub(super) starts: FxHashMap<Block, InFlight>,
    /// The loads to follow at run time.
    pub(super) suspects: BTreeSet<usize>,
    pub(super) loads: Vec<Load>,
}

impl Plan {
    /// `record` has the events of each block, and under `None` those before the first.
    pub(super) fn new(
        record: &FxHashMap<Option<Block>, Vec<Event>>,
        loads: Vec<Load>,
        inherited: InFlight,
    ) -> Option<Self> {
        let mut plan = Self { starts: FxHashMap::default(), suspects: inherited.0.keys().copied().collect(), loads };
        let mut changed = BTreeSet::from([None]);
        while let Some(block) = changed.pop_first() {
            let mut state = block.map_or(&inherited, |block| &plan.starts[&block]).clone();
            for &event in record.get(&block).into_iter().flatten() {
                plan.suspects.extend(state.met_by(&plan.loads, event));
                state.apply(&plan.loads, event);
                if let Event::Edge(next) = event {
                    let is_new = !plan.starts.contains_key(&next);
                    if plan.starts.entry(next).or_default().merge(&state) || is_new {
                        changed.insert(Some(next));
                    }
                }
            }
        }
        (!plan.suspects.is_empty()).then_some(plan)
    }
}
