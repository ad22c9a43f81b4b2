//! Records each guest instruction that one wave runs, with the values that it wrote and the steps that fed it.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use wavecheck_ir::{Function, Kind, Origin, Reg, Registers, Shape, Ty, Value};
use wavecheck_jit::{Site, lanes_of};

use crate::event::{Action, Event, Place};
use crate::library::Compiled;
use crate::{TraceFocus, TraceStep, TraceValue, limits};

pub(crate) struct Tracer<'a> {
    pub focus: TraceFocus,
    registers: &'a Registers,
    function: Option<&'a Function>,
    depth: usize,
    steps: VecDeque<TraceStep>,
    /// The place of the last IR instruction in its block. One that is not after it starts a new step.
    last: Option<(wavecheck_ir::Block, usize)>,
    /// The step that gave each of these its contents. A local register is known by the depth of its frame too.
    producers: FxHashMap<Holder, u64>,
    /// What the accesses of a load or an atomic, which is shown to us after they happen, have found.
    pending: TraceStep,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    Value(Value),
    Register(Reg, usize),
    Word(Place, usize),
}

impl<'a> Tracer<'a> {
    pub fn new(focus: TraceFocus, registers: &'a Registers) -> Tracer<'a> {
        let (steps, producers, pending) = Default::default();
        Tracer { focus, registers, function: None, depth: 0, steps, last: None, producers, pending }
    }

    pub fn enter(&mut self, function: &'a Compiled, depth: usize) {
        (self.function, self.depth) = (function.ir.as_ref(), depth);
    }

    pub fn finish(self) -> Vec<TraceStep> {
        self.steps.into()
    }

    pub fn observe(&mut self, site: &Site, mask: u64, operand: impl Fn(usize, usize) -> u64) {
        let (Some(function), Some(observed)) = (self.function, site.observed) else { return };
        let inst = &function.blocks[observed.block].insts[observed.index];
        let follows = self.last.replace((observed.block, observed.index))
            == Some((observed.block, observed.index.wrapping_sub(1)));
        let number = match self.steps.back() {
            Some(step) if follows && step.origin == inst.origin => step.number,
            last => self.start_step(last.map_or(0, |step| step.number + 1), inst.origin),
        };
        let traced = self.focus.lane.map_or(mask, |lane| mask & 1u64.checked_shl(lane).unwrap_or(0));
        let show = |name: &str, index: usize, value: Value| {
            let data = function.values[value];
            let lanes = match (data.shape, data.ty) {
                (Shape::Uniform, _) => vec![(None, operand(index, 0))],
                (Shape::Lanes, Ty::I1) => vec![(None, (0..64).map(|lane| operand(index, lane) << lane).sum())],
                _ => lanes_of(traced).map(|lane| (Some(lane as u32), operand(index, lane))).collect(),
            };
            TraceValue { name: name.into(), ty: data.ty, lanes }
        };

        let mut step = std::mem::take(&mut self.pending);
        for (index, &arg) in inst.args.iter().enumerate() {
            let Some(&producer) =
                self.producers.get(&Holder::Value(arg)).filter(|_| function.values[arg].constant.is_none())
            else {
                continue;
            };
            step.inputs.push(producer);
            // A result that never goes to a register is shown when something uses it.
            if let Some(earlier) = self.step(producer).filter(|earlier| producer != number && earlier.values.is_empty())
            {
                earlier.values.push(show("result", index, arg));
            }
        }
        let holder = |reg| Holder::Register(reg, if matches!(reg, Reg::Local(_)) { self.depth } else { 0 });
        let mut producer = Some(number);
        let mut written = |reg: Reg, step: &mut TraceStep| {
            if traced != 0 {
                let name = function.register(self.registers, reg).map_or("", |data| &data.name);
                step.values.push(show(name, 0, inst.args[0]));
                self.producers.insert(holder(reg), number);
            }
        };
        let indexed = |first: Reg, count: u32, index| first.after((operand(index, 0) as u32).min(count - 1));
        match inst.kind {
            Kind::Write(reg) => written(reg, &mut step),
            Kind::WriteIndexed { first, count } => written(indexed(first, count, 1), &mut step),
            Kind::Read(reg) => {
                producer = self.producers.get(&holder(reg)).copied();
                let preloaded = function.register(self.registers, reg).filter(|_| producer == Some(0) && number != 0);
                step.preloaded.extend(preloaded.map(|data| data.name.clone()));
            }
            Kind::ReadIndexed { first, count } => {
                step.inputs.extend(self.producers.get(&holder(indexed(first, count, 0))))
            }
            Kind::Store(_) if traced != 0 => {
                step.values.extend((1..inst.args.len()).map(|index| show("stored", index, inst.args[index])))
            }
            _ => {}
        }
        for &result in &inst.results {
            match producer {
                Some(producer) => self.producers.insert(Holder::Value(result), producer),
                None => self.producers.remove(&Holder::Value(result)),
            };
        }
        let Some(current) = self.steps.back_mut() else { return };
        current.mask = inst.mask.map(|_| mask).or(current.mask);
        current.values.append(&mut step.values);
        current.preloaded.append(&mut step.preloaded);
        current.stored.append(&mut step.stored);
        current.inputs.extend(step.inputs.into_iter().filter(|&input| input != number));
        current.inputs.sort_unstable();
        current.inputs.dedup();
    }

    /// A store has been shown to us before its accesses happen.
    pub fn access(&mut self, event: &Event) {
        let is_traced = self.focus.lane.is_none_or(|lane| lane as usize == event.lane);
        let lane = if matches!(event.place, Place::Private(_)) { event.lane } else { 0 };
        let first = event.place.after((event.place.offset() % 4).wrapping_neg());
        let words = (0..event.bytes.div_ceil(4)).map(|word| Holder::Word(first.after((4 * word).into()), lane));
        let step = match (event.action, self.steps.back_mut()) {
            (Action::Store { .. }, Some(current)) => {
                self.producers.extend(words.map(|word| (word, current.number)));
                current
            }
            _ => {
                self.pending.inputs.extend(words.filter(|_| is_traced).filter_map(|word| self.producers.get(&word)));
                &mut self.pending
            }
        };
        if let (Place::Global(address), true) = (event.place, is_traced && event.action != Action::Load) {
            step.stored.push(address..address + u64::from(event.bytes));
        }
    }

    fn start_step(&mut self, number: u64, origin: Origin) -> u64 {
        if self.steps.len() == limits::TRACE_STEPS {
            self.steps.pop_front();
        }
        self.steps.push_back(TraceStep { number, origin, ..TraceStep::default() });
        number
    }

    fn step(&mut self, number: u64) -> Option<&mut TraceStep> {
        let index = number.checked_sub(self.steps.front()?.number)?;
        self.steps.get_mut(index as usize)
    }
}
