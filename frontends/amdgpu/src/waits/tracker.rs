//! Records a function's events when it is first lifted, and emits the tracking when it is lifted with a plan.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavecheck_amdgpu_isa::{Feature, Target, scalar};
use wavecheck_ir::{Access, Block, Fault, FaultKind, Reg, Shape, Ty};

use super::analysis::{DEPTH, Event, InFlight, Plan};
use super::{Counter, Each, Load, Part, Shared, Written};
use crate::expr::{Ir, V};
use crate::registers::{HANDOVER, HANDOVER_LOADS, Register, TICKETS};

/// The first ticket of each queue that stores to LDS. Its top two bits name the queue to the device, and in any
/// but LDS's own even the wave's own reads may overtake the store.
const FIRST_TICKETS: [(Counter, u32); 4] = [
    (Counter::Lds, DEPTH),
    (Counter::Async, 1 << 30 | DEPTH),
    (Counter::Vector, 2 << 30 | DEPTH),
    (Counter::Tensor, 3 << 30 | DEPTH),
];

pub struct Tracker<'a> {
    ir: Ir<'a>,
    target: Target,
    /// `None` when the check is off.
    shared: Option<&'a Shared>,
    loads: Vec<Load>,
    indices: FxHashMap<Load, usize>,
    /// What may be in flight here; in the first lifting, only at the start.
    in_flight: InFlight,
    block: Option<Block>,
    record: FxHashMap<Option<Block>, Vec<Event>>,
    plan: Option<&'a Plan>,
    followed: BTreeMap<usize, Followed>,
    /// For each counter, whether any of those is an LDS store.
    follows_stores: Each<bool>,
    /// While an instruction is issued: the queues that order it, and the registers that it writes.
    issuing: Option<(Each<bool>, Written)>,
    /// The address of the instruction that was issued last.
    issued: u64,
    /// The lanes that the present instruction touches, if they are not those of EXEC.
    pub lanes: Option<V<'a>>,
}

/// The run-time state of one load.
#[derive(Clone, Copy)]
struct Followed {
    /// The lanes for which it is in flight, if any.
    lanes: Reg,
    age: Reg,
}

impl<'a> Tracker<'a> {
    /// `inherited` numbers the set of loads that are in flight at the start.
    pub fn new(ir: Ir<'a>, target: Target, shared: Option<&'a Shared>, inherited: u32, plan: Option<&'a Plan>) -> Self {
        let (loads, indices, in_flight, record, followed) = Default::default();
        let mut tracker = Self {
            ir,
            target,
            shared,
            loads,
            indices,
            in_flight,
            block: None,
            record,
            plan,
            followed,
            follows_stores: Counter::ALL.map(|counter| {
                plan.is_some_and(|plan| plan.suspects.iter().any(|&index| plan.loads[index].is_store_under(counter)))
            }),
            issuing: None,
            issued: 0,
            lanes: None,
        };
        for (load, age) in shared.map(|shared| shared.set(inherited)).unwrap_or_default() {
            let index = tracker.index(load);
            tracker.in_flight.0.insert(index, age);
        }
        let inherits_store = Counter::ALL.map(|counter| tracker.loads.iter().any(|load| load.is_store_under(counter)));
        for &index in plan.iter().flat_map(|plan| &plan.suspects) {
            let [lanes, age] = [("lanes", Ty::I64), ("age", Ty::I32)].map(|(name, ty)| {
                let reg = ir.builder().local(format!("load{index}_{name}"), ty, Shape::Uniform);
                let handed = HANDOVER.after(2 * index as u32 + u32::from(ty == Ty::I32));
                tracker
                    .set(reg, if index < tracker.in_flight.0.len() { tracker.get(handed) } else { ir.constant(ty, 0) });
                reg
            });
            tracker.followed.insert(index, Followed { lanes, age });
        }
        if let Some(plan) = plan {
            tracker.loads.clone_from(&plan.loads);
            tracker.indices = plan.loads.iter().cloned().zip(0..).collect();
        }
        for (counter, first) in FIRST_TICKETS.into_iter().filter(|it| !inherits_store[it.0 as usize]) {
            tracker.tickets(counter).into_iter().for_each(|tickets| tracker.set(tickets, ir.i32(first)));
        }
        tracker
    }

    /// The plan for a second lifting, if one is needed.
    pub fn into_plan(self) -> Option<Plan> {
        self.shared.filter(|_| self.plan.is_none()).and_then(|_| Plan::new(&self.record, self.loads, self.in_flight))
    }

    /// Whether it follows any load at run time.
    pub fn is_following(&self) -> bool {
        self.plan.is_some()
    }

    pub fn enter(&mut self, block: Block) {
        self.block = Some(block);
        if let Some(plan) = self.plan {
            self.in_flight = plan.starts.get(&block).cloned().unwrap_or_default();
        }
    }

    pub fn edge(&mut self, block: Block) {
        self.note(Event::Edge(block));
    }

    pub fn read(&mut self, register: Register, part: Part) {
        self.touch(register, part, Each::default(), "read", None);
    }

    pub fn write(&mut self, register: Register, part: Part) {
        let after = self.issuing.as_mut().map_or(Each::default(), |(after, registers)| {
            registers.push((register, part));
            *after
        });
        self.touch(register, part, after, "overwritten", None);
    }

    /// The instruction touches the one of `count` registers that `index` picks.
    pub fn touch_indexed(&mut self, first: Register, count: u16, index: V<'a>, verb: &str) {
        (0..count).for_each(|at| self.touch(first.after(at), Part::Whole, Each::default(), verb, Some((index, at))));
    }

    fn touch(&mut self, register: Register, part: Part, after: Each<bool>, verb: &str, when: Option<(V<'a>, u16)>) {
        let event = Event::Touch { register, part, after };
        for index in self.in_flight.met_by(&self.loads, event).filter(|_| self.plan.is_some()) {
            let exec = [0, 1].map(|half| self.get(Register::scalar(scalar::EXEC + half).reg()));
            let mut active = match self.lanes {
                _ if register.is_scalar() => self.ir.i64(u64::MAX),
                Some(lanes) => lanes,
                None => exec[0].join(exec[1]),
            };
            if let Some((index, at)) = when {
                active = index.eq(u64::from(at)).select(active, 0);
            }
            let lanes = (self.get(self.followed[&index].lanes) & active).to_mask();
            let message = format!("{} is {verb} while a load to it is in flight", register.name(self.target.set));
            let load = self.ir.i64(self.loads[index].address);
            self.ir.builder().report_with(Fault::new(FaultKind::MissingWait, message), load.value, lanes.value);
        }
        self.note(event);
    }

    /// The writes from here to [`Tracker::end_issue`] are those of an instruction under `counters`.
    pub fn begin_issue(&mut self, counters: &[(Counter, V)]) {
        let orders = |counter| counter != Counter::Scalar && counters.iter().any(|it| it.0 == counter);
        self.issuing = Some((Counter::ALL.map(orders), SmallVec::new()));
    }

    pub fn end_issue(&mut self, address: u64, counters: &[(Counter, V<'a>)]) {
        let (_, registers) = self.issuing.take().unwrap_or_default();
        self.issued = address;
        let may_overtake = counters.len() > 1 && self.target.has(Feature::FlatOvertakes);
        for &(counter, lanes) in counters {
            let ages = self.followed_under(counter).map(|it| it.age).chain(self.tickets(counter));
            for age in ages.filter(|_| counter != Counter::Scalar) {
                let step = if may_overtake { lanes.to_bits().ne(0).to(Ty::I32) } else { self.ir.i32(1) };
                self.set(age, self.get(age) + step);
            }
            if counter != Counter::Scalar {
                self.retire(counter, DEPTH);
            }
            if !may_overtake {
                self.note(Event::Issue(counter));
            }
            if !registers.is_empty() {
                self.start(Load { address, counter, registers: registers.clone() }, lanes);
            }
        }
    }

    /// The instruction that was issued last may store to LDS, and has done so when it leaves the queue of `counter`.
    pub fn store(&mut self, counter: Counter, access: Access, address: V<'a>, lanes: V<'a>) {
        if self.start(Load { address: self.issued, counter, registers: SmallVec::new() }, lanes) {
            let ticket = self.get(TICKETS.after(counter as u32));
            self.ir.builder().store_in_flight(access, address.value, ticket.value, lanes.value);
        }
    }

    pub fn read_lds(&mut self) {
        self.note(Event::ReadLds);
    }

    /// Returns whether the load is followed.
    fn start(&mut self, load: Load, lanes: V<'a>) -> bool {
        let index = self.index(load);
        self.note(Event::Start(index));
        let Some(followed) = self.followed.get(&index) else { return false };
        self.set(followed.lanes, self.get(followed.lanes) | lanes.to_bits());
        self.set(followed.age, self.ir.i32(0));
        true
    }

    pub fn wait(&mut self, counter: Counter, count: u32) {
        if let Some(age) = counter.covered_from(count) {
            self.retire(counter, age);
        }
        self.note(Event::Wait(counter, count));
    }

    fn retire(&self, counter: Counter, from_age: u32) {
        for Followed { lanes, age } in self.followed_under(counter) {
            self.set(lanes, self.get(age).below(u64::from(from_age)).select(self.get(lanes), 0));
        }
        if let Some(tickets) = self.tickets(counter) {
            let ticket = self.get(tickets) - u64::from(from_age);
            self.ir.builder().stores_landed(ticket.value);
        }
    }

    pub fn barrier(&mut self) {
        self.note(Event::Barrier);
    }

    /// Leaves the state of the loads in flight for the code that runs next, and returns the number of their set.
    pub fn hand_over(&mut self) -> u32 {
        let mut set = Vec::new();
        for ((&index, &least_age), slot) in self.in_flight.0.iter().filter(|_| self.plan.is_some()).zip(0..) {
            let Followed { lanes, age } = self.followed[&index];
            if set.len() < HANDOVER_LOADS {
                self.set(HANDOVER.after(2 * slot), self.get(lanes));
                self.set(HANDOVER.after(2 * slot + 1), self.get(age));
                set.push((self.loads[index].clone(), least_age));
            }
            self.set(lanes, self.ir.i64(0));
        }
        self.note(Event::HandOver);
        self.shared.map_or(0, |shared| shared.number(set))
    }

    fn note(&mut self, event: Event) {
        match self.plan {
            Some(_) => self.in_flight.apply(&self.loads, event),
            None if self.shared.is_some() => self.record.entry(self.block).or_default().push(event),
            None => {}
        }
    }

    fn index(&mut self, load: Load) -> usize {
        *self.indices.entry(load).or_insert_with_key(|load| {
            self.loads.push(load.clone());
            self.loads.len() - 1
        })
    }

    fn followed_under(&self, counter: Counter) -> impl Iterator<Item = Followed> {
        let indices = self.in_flight.0.keys().filter(move |&&index| self.loads[index].counter == counter);
        indices.filter_map(|index| self.followed.get(index).copied())
    }

    /// The register that counts the instructions of a queue, if any of its stores is followed.
    fn tickets(&self, counter: Counter) -> Option<Reg> {
        self.follows_stores[counter as usize].then(|| TICKETS.after(counter as u32))
    }

    fn get(&self, reg: Reg) -> V<'a> {
        self.ir.read(reg)
    }

    fn set(&self, reg: Reg, value: V) {
        self.ir.write(reg, value);
    }
}
