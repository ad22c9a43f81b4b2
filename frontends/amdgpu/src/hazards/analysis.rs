//! Which first instructions of a hazard may be how close, at each point of a function.

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavecheck_amdgpu_isa::Field;

use super::rules::{ALL, Link, Remedy, Rule};
use super::{Cause, Code, Event, Modes, Op};
use crate::lift::{Flow, branch_target};
use crate::program::Linked;
use crate::registers::Register;
use crate::rows::{Condition, Control};

/// Each cause that may still matter, with the least that can have passed since, and its first instruction.
type Pending = SmallVec<[(Cause, u32, Rc<Op>); 8]>;
type Observer<'o> = &'o mut dyn FnMut(u64, Event, Cause);

pub struct Analysis<'a, 'f> {
    program: &'a Linked,
    flow: &'a mut Flow<'f>,
    code: Code,
    rules: &'a [&'static Rule],
    /// The pairs of SGPRs that each instruction reads into the cache, if any, or `None` if it empties that.
    cached: FxHashMap<u64, Option<u64>>,
    /// At the start of each block.
    starts: FxHashMap<u64, State>,
    /// For each call and return, the pairs of SGPRs that have been read on every path to it.
    handed_on: FxHashMap<u64, u64>,
}

#[derive(Clone)]
struct State {
    pending: Pending,
    /// Compilers leave them alike on every way in.
    modes: Modes,
    /// The pairs of SGPRs that vector instructions have read on some path, in any function, and on every path in this.
    maybe_read: u64,
    surely_read: u64,
}

impl State {
    /// Adds another path. Returns whether that changed anything.
    fn merge(&mut self, other: &State) -> bool {
        let before = (self.maybe_read, self.surely_read);
        (self.maybe_read, self.surely_read) = (before.0 | other.maybe_read, before.1 & other.surely_read);
        merge(&mut self.pending, &other.pending) || before != (self.maybe_read, self.surely_read)
    }
}

impl<'a, 'f> Analysis<'a, 'f> {
    pub fn new(program: &'a Linked, flow: &'a mut Flow<'f>, code: Code, rules: &'a [&'static Rule]) -> Self {
        let (cached, starts, handed_on) = Default::default();
        Self { program, flow, code, rules, cached, starts, handed_on }
    }

    /// Walks the blocks until what is pending at their starts no longer changes.
    pub fn settle(&mut self, observe: Observer) {
        let Code { start, banks, is_kernel, .. } = self.code;
        self.flow.explore(start);
        let (modes, maybe_read) =
            (Modes { banks, ..Modes::at_start(&self.program.image) }, if is_kernel { 0 } else { u64::MAX });
        self.starts.insert(start, State { pending: Pending::new(), modes, maybe_read, surely_read: 0 });
        let mut changed = BTreeSet::from([start]);
        while let Some(block) = changed.pop_first() {
            let (state, successors) = self.walk(block, observe);
            for next in successors {
                let is_new = !self.starts.contains_key(&next);
                if self.starts.entry(next).or_insert_with(|| state.clone()).merge(&state) || is_new {
                    changed.insert(next);
                }
            }
        }
    }

    /// Where to note which pairs of SGPRs have been read. A function with no use for that only tells the next.
    pub fn pairs(&self, is_exact: bool) -> FxHashMap<u64, Option<u64>> {
        let mut notes: FxHashMap<_, _> =
            self.cached.clone().into_iter().filter(|it| is_exact || it.1.is_none()).collect();
        let handed_on = self.handed_on.iter().filter(|(_, pairs)| !is_exact && **pairs != 0);
        notes.extend(handed_on.map(|(&address, &pairs)| (address, Some(pairs))));
        notes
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
    fn walk(&mut self, mut address: u64, observe: Observer) -> (State, SmallVec<[u64; 2]>) {
        let (mut state, follows_pairs) =
            (self.starts[&address].clone(), self.rules.iter().any(|it| it.is_of_cached_pairs));
        while let (true, Ok((decoded, actions))) = (Some(address) != self.code.end, self.flow.fetch(address)) {
            let modes = state.modes;
            let op = Rc::new(Op::new(&decoded.in_banks(modes.banks), actions, modes));
            let (next, control) = (address + u64::from(decoded.bytes), op.control);
            let target = branch_target(&op.inst, next);
            state.modes = modes.after(&op.inst);
            if follows_pairs {
                let (kept, read) = (if empties_cache(&op) { 0 } else { u64::MAX }, op.cached_pairs());
                self.cached.extend((kept == 0 || read != 0).then_some((address, Some(read).filter(|_| kept != 0))));
                (state.maybe_read, state.surely_read) =
                    (state.maybe_read & kept | read, state.surely_read & kept | read);
            }
            self.step(address, &op, &mut state, observe);
            if matches!(control, Control::Call | Control::Jump) {
                self.handed_on.insert(address, std::mem::take(&mut state.surely_read));
                state.maybe_read = u64::MAX;
            }
            match control {
                Control::Branch(Condition::Always) => return (state, [target].as_slice().into()),
                Control::Branch(_) => return (state, [target, next].into()),
                Control::End | Control::Jump | Control::Illegal => break,
                _ if self.flow.is_leader(next) => return (state, [next].as_slice().into()),
                _ => address = next,
            }
        }
        (state, SmallVec::new())
    }

    fn step(&self, address: u64, op: &Rc<Op>, state: &mut State, observe: Observer) {
        let (here, mut started) = ((address, None), Pending::new());
        state.pending.retain(|&mut (cause @ (index, site), ref mut passed, ref first)| {
            let rule = self.rules[index];
            let (needs, link) =
                ((rule.needs)(first, op), if let Remedy::Primes(link, _) = rule.remedy { Some(link) } else { None });
            match link {
                _ if *passed >= needs => {}
                None => observe(address, Event::Meets { needs }, cause),
                Some(link) => {
                    let (next, count, next_first) = match link {
                        Link::Second => (here, 0, op.clone()),
                        Link::Both => ((address, Some(site.0)), 0, Rc::new(op.led_by(first))),
                        Link::First => (site, *passed, first.clone()),
                    };
                    observe(
                        address,
                        Event::Primed { by: cause, needs, goes_on: link == Link::First },
                        (index + 1, next),
                    );
                    started.push(((index + 1, next), count, next_first));
                }
            }
            let mut progress = rule.progress(first, op);
            if matches!(op.control, Control::Call | Control::Jump) {
                if link.is_none() {
                    self.follow_jump(address, [first, op], cause, *passed, observe);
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
        for (index, rule) in self.rules.iter().enumerate().filter(|(_, rule)| (rule.starts)(op)) {
            let pairs = rule.is_of_cached_pairs.then(|| op.writes.pairs());
            if pairs.is_none_or(|pairs| pairs & state.maybe_read != 0) {
                observe(address, pairs.map_or(Event::Starts, Event::StartsOnPairs), (index, here));
                started.push(((index, here), 0, op.clone()));
            }
        }
        merge(&mut state.pending, &started);
    }

    /// Looks for the second instruction wherever the call or the return at `address` may land.
    fn follow_jump(&self, address: u64, [first, jump]: [&Op; 2], cause: Cause, passed: u32, observe: Observer) {
        let rule = self.rules[cause.0];
        let Some(through) = jump.inst.operand(Field::Src0).and_then(|it| Register::at(it.place)) else { return };
        let own = rule.progress(first, jump).applied_to(0);
        if passed + own >= rule.window {
            return;
        }
        for landing in self.program.landings(self.code.target).reachable(&self.program.image, address, jump) {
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

/// LLVM takes several of these to do so, and to take the first for that can only hide a hazard.
fn empties_cache(op: &Op) -> bool {
    op.is("ds_nop")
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
    other.iter().fold(false, |changed, new @ &(cause, passed, _)| match pending.iter_mut().find(|it| it.0 == cause) {
        Some((_, least, _)) => changed | (std::mem::replace(least, passed.min(*least)) > passed),
        None => {
            pending.push(new.clone());
            true
        }
    })
}
