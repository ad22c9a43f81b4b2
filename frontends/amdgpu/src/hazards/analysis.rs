//! Which first instructions of a hazard may be how close, at each point of a function.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavecheck_amdgpu_isa::{Field, Target};

use super::rules::{ALL, Remedy, Rule};
use super::{Cause, Event, Modes, Op};
use crate::lift::{Flow, branch_target};
use crate::program::Linked;
use crate::registers::Register;
use crate::rows::{Condition, Control};

/// The least that can have passed since each cause that may still matter.
type Pending = SmallVec<[(Cause, u32); 8]>;
type Observer<'o> = &'o mut dyn FnMut(u64, Event, Cause);

pub struct Analysis<'a, 'f> {
    program: &'a Linked,
    flow: &'a mut Flow<'f>,
    target: Target,
    rules: &'a [&'static Rule],
    end: Option<u64>,
    ops: FxHashMap<u64, Op>,
    /// What may be pending at the start of each block. Compilers leave the modes alike on every way in.
    starts: FxHashMap<u64, (Pending, Modes)>,
}

impl<'a, 'f> Analysis<'a, 'f> {
    pub fn new(
        program: &'a Linked,
        flow: &'a mut Flow<'f>,
        target: Target,
        rules: &'a [&'static Rule],
        end: Option<u64>,
    ) -> Self {
        Self { program, flow, target, rules, end, ops: FxHashMap::default(), starts: FxHashMap::default() }
    }

    /// Walks the blocks until what is pending at their starts no longer changes.
    pub fn settle(&mut self, start: u64, observe: Observer) {
        self.flow.explore(start);
        self.starts.insert(start, (Pending::new(), Modes::at_start(&self.program.image)));
        let mut changed = BTreeSet::from([start]);
        while let Some(block) = changed.pop_first() {
            let (pending, modes, successors) = self.walk(block, observe);
            for next in successors {
                let is_new = !self.starts.contains_key(&next);
                if merge(&mut self.starts.entry(next).or_insert((Pending::new(), modes)).0, &pending) || is_new {
                    changed.insert(next);
                }
            }
        }
    }

    /// Every event, with its address, once all has settled.
    pub fn events(mut self) -> Vec<(u64, Event, Cause)> {
        let mut all = Vec::new();
        for block in self.starts.keys().copied().collect::<Vec<_>>() {
            self.walk(block, &mut |address, event, cause| all.push((address, event, cause)));
        }
        all
    }

    /// Returns how a block ends, and where it leads.
    fn walk(&mut self, mut address: u64, observe: Observer) -> (Pending, Modes, SmallVec<[u64; 2]>) {
        let (mut pending, mut modes) = self.starts[&address].clone();
        while let (true, Ok((decoded, actions))) = (Some(address) != self.end, self.flow.fetch(address)) {
            let op = self.ops.entry(address).or_insert_with(|| Op::new(&decoded.in_banks(modes.banks), actions, modes));
            let (next, control) = (address + u64::from(decoded.bytes), op.control);
            let target = branch_target(&op.inst, next);
            modes = modes.after(&op.inst);
            self.step(address, &mut pending, observe);
            match control {
                Control::Branch(Condition::Always) => return (pending, modes, [target].as_slice().into()),
                Control::Branch(_) => return (pending, modes, [target, next].into()),
                Control::End | Control::Jump | Control::Illegal => break,
                _ if self.flow.is_leader(next) => return (pending, modes, [next].as_slice().into()),
                _ => address = next,
            }
        }
        (pending, modes, SmallVec::new())
    }

    fn step(&self, address: u64, pending: &mut Pending, observe: Observer) {
        let (op, mut started) = (&self.ops[&address], Pending::new());
        pending.retain(|&mut (cause @ (index, first), ref mut passed)| {
            let (rule, first) = (self.rules[index], &self.ops[&first]);
            let (needs, primes) = ((rule.needs)(first, op), matches!(rule.remedy, Remedy::Primes(_)));
            if *passed < needs && primes {
                observe(address, Event::Primed(cause), (index + 1, address));
                started.push(((index + 1, address), 0));
            } else if *passed < needs {
                observe(address, Event::Meets { needs }, cause);
            }
            let mut progress = rule.progress(first, op);
            if matches!(op.control, Control::Call | Control::Jump) {
                if !primes {
                    self.follow_jump(address, cause, *passed, observe);
                }
                // What a callee does after its first branch is not followed, so it is taken to end everything.
                progress = Event::Passes(ALL);
            }
            if progress != Event::Passes(0) {
                observe(address, progress, cause);
            }
            *passed = progress.applied_to(*passed);
            *passed < rule.window
        });
        for (index, _) in self.rules.iter().enumerate().filter(|(_, rule)| (rule.starts)(op)) {
            observe(address, Event::Starts, (index, address));
            started.push(((index, address), 0));
        }
        merge(pending, &started);
    }

    /// Looks for the second instruction wherever the call or the return at `address` may land.
    fn follow_jump(&self, address: u64, cause @ (index, first): Cause, passed: u32, observe: Observer) {
        let (rule, first, jump) = (self.rules[index], &self.ops[&first], &self.ops[&address]);
        let Some(through) = jump.inst.operand(Field::Src0).and_then(|it| Register::at(it.place)) else { return };
        let own = rule.progress(first, jump).applied_to(0);
        if passed + own >= rule.window {
            return;
        }
        for landing in self.program.landings(self.target).reachable(&self.program.image, address, jump.control) {
            let mut more = own;
            for (second, op) in &landing.ops {
                let needs = (rule.needs)(first, op);
                if passed + more < needs {
                    let (landing, second) = (landing.ops[0].0, *second);
                    observe(address, Event::LeadsTo { through, landing, second, more, needs }, cause);
                }
                // Whether a wait with a count covers the first instruction depends on the path, so it is taken to.
                more += if let Event::Passes(count) = rule.progress(first, op) { count } else { ALL };
                if passed + more >= rule.window {
                    break;
                }
            }
        }
    }
}

impl Event {
    /// How much has passed after this event.
    fn applied_to(self, passed: u32) -> u32 {
        match self {
            Event::Passes(count) => passed + count,
            Event::Leaves(count) if passed >= count => ALL,
            _ => passed,
        }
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
