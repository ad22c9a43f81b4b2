//! The work-items of one group, which take turns.

use std::ops::Range;

use super::context::{Context, Surroundings};
use super::item::{Item, State, World, assign, evaluate};
use super::meeting::Meeting;
use super::waits::ANY_ROUND;
use crate::code::program::Program;
use crate::code::{Action, Code, Scope, Step};
use crate::memory::order::Actor;
use crate::memory::races::Races;
use crate::memory::strength::Strength;
use crate::memory::{Memory, Port};
use crate::stop::{Cause, Misdeed, Result, stop};
use crate::values::scalar::{Row, Scalar, ones};
use crate::{Launch, Outcome, Stop};

pub struct Group<'a, 'm> {
    pub program: &'a Program<'m>,
    pub launch: &'a Launch<'a>,
    pub memory: &'a mut Memory,
    pub races: Option<&'a mut Races>,
    pub surroundings: &'a Surroundings,
    /// Its place among the launch's groups.
    pub number: u32,
    pub items: Vec<Item<'m>>,
    pub outcome: &'a mut Outcome,
}

impl<'m> Group<'_, 'm> {
    /// Runs every work-item to its end, unless one stops.
    pub fn run(&mut self) {
        let count = self.items.len();
        self.races.iter_mut().for_each(|races| races.order.start_group(count));
        loop {
            self.run_waves();
            let waiting: Vec<usize> =
                (0..count).filter(|&item| self.items[item].state == State::Waiting(Scope::Group)).collect();
            if waiting.is_empty() || !self.goes_on() {
                break;
            }
            let fences: Vec<_> = waiting
                .iter()
                .map(|&item| (self.actor(item), self.barrier(item).unwrap_or(Strength::RELAXED)))
                .collect();
            self.races.iter_mut().for_each(|races| races.order.meet_group(&fences));
            self.meet(0..count, &waiting);
        }
        self.items.iter_mut().for_each(|item| item.release(&mut Port::unwatched(self.memory), 0));
    }

    fn goes_on(&self) -> bool {
        self.outcome.stops.is_empty() || self.launch.keeps_going
    }

    fn actor(&self, item: usize) -> Actor {
        Actor { group: self.number, wave: (item / self.surroundings.wave_size as usize) as u8, item: item as u16 }
    }

    /// The fence of the barrier that a work-item is at.
    fn barrier(&self, item: usize) -> Option<Strength> {
        if let Action::Barrier(_, fence) = self.items[item].step()?.1.action { Some(fence) } else { None }
    }

    /// Lets the waves take turns until none waits for a flag. No later group can raise one, since it may never start.
    fn run_waves(&mut self) {
        let (count, width) = (self.items.len(), self.surroundings.wave_size as usize);
        let mut blocked = Vec::new();
        loop {
            let before = self.outcome.steps;
            (0..count).step_by(width).for_each(|start| self.run_wave(start..count.min(start + width)));
            // One that only looks at its flag again takes one step.
            let is_stuck = self.outcome.steps - before == blocked.len() as u64;
            let earlier = std::mem::take(&mut blocked);
            blocked.extend((0..count).filter(|&item| self.items[item].state == State::Blocked));
            if blocked.is_empty() || !self.goes_on() {
                return;
            } else if is_stuck && blocked == earlier {
                blocked.drain(..).for_each(|item| self.stop(item, Cause::Undecided("the end of a wait")));
            }
            blocked.iter().for_each(|&item| self.items[item].state = State::Ready);
        }
    }

    /// Runs a wave until all its work-items have ended or wait for the whole group, or until one waits for a flag.
    fn run_wave(&mut self, wave: Range<usize>) {
        loop {
            for item in wave.clone() {
                if self.items[item].state == State::Ready && self.goes_on() {
                    self.run_item(item).unwrap_or_else(|cause| self.stop(item, *cause));
                }
            }
            let waiting = wave.clone().filter(|&item| self.items[item].state == State::Waiting(Scope::Wave));
            let position = |item: usize| self.items[item].position();
            let may_meet =
                |_: &usize| self.goes_on() && wave.clone().all(|item| self.items[item].state != State::Blocked);
            let Some(first) = waiting.clone().min_by(|&a, &b| position(a).cmp(position(b))).filter(may_meet) else {
                return;
            };
            let together: Vec<usize> = waiting.filter(|&item| position(item).eq(position(first))).collect();
            let is_whole = wave
                .clone()
                .all(|item| together.contains(&item) || !matches!(self.items[item].state, State::Waiting(_)));
            if is_whole && self.barrier(first).is_some() {
                let wave = self.actor(first).wave;
                self.races.iter_mut().for_each(|races| races.order.meet_lanes(wave));
            }
            self.outcome.saw_waves = true;
            self.meet(wave.start..wave.start + self.surroundings.wave_size as usize, &together);
        }
    }

    fn run_item(&mut self, index: usize) -> Result<()> {
        let actor = self.actor(index);
        for (object, id, shape) in &self.program.inputs {
            let value = |axis| Scalar::Known(self.surroundings.id(*id, axis, actor.item.into()) & ones(shape.bits()));
            self.memory.initialise(*object, 0, shape, &(0..shape.count as u64).map(value).collect::<Row>());
            self.outcome.saw_waves |= *id >= super::context::Id::Lane;
        }
        let (item, outcome) = (&mut self.items[index], &mut *self.outcome);
        let port = Port { memory: self.memory, races: self.races.as_deref_mut(), actor, is_probe: false };
        let mut world = World {
            program: self.program,
            port,
            group: self.surroundings,
            reached: &mut outcome.reached,
            saw_waves: &mut outcome.saw_waves,
        };
        let (before, most) = (item.steps, self.launch.max_steps);
        let limit = if self.launch.keeps_going { most } else { before + most.saturating_sub(outcome.steps) };
        let result = item.run(&mut world, limit);
        outcome.steps += item.steps - before;
        result.map_err(|cause| if let Cause::TooLong(_) = *cause { Cause::TooLong(most).into() } else { cause })
    }

    fn stop(&mut self, index: usize, cause: Cause) {
        let item = &mut self.items[index];
        item.state = State::Absent;
        let Some((frame, step)) = item.step() else { return };
        // The nearest caller with debug information stands for a function that has none.
        let mut calls = item.frames.iter().rev().filter_map(|frame| frame.code.steps[frame.next].source);
        self.outcome.stops.push(Stop {
            cause,
            function: frame.code.function.name.text().into(),
            instruction: step.source.map(|source| source.op.to_string()).unwrap_or_default(),
            line: step.source.map_or(frame.code.function.line, |source| source.line),
            source: calls.find_map(|source| self.program.module.source_line(source)),
            work_group: self.surroundings.id,
            work_item: index as u32,
        });
    }

    /// Lets work-items go on from where they wait. `scope` is the wave or the group that they are among.
    fn meet(&mut self, scope: Range<usize>, together: &[usize]) {
        match self.results(scope, together) {
            Ok(rows) => std::iter::zip(together, rows)
                .for_each(|(&item, row)| self.items[item].resume(row).unwrap_or_else(|cause| self.stop(item, *cause))),
            Err(cause) => together.iter().for_each(|&item| self.stop(item, (*cause).clone())),
        }
    }

    fn results(&mut self, scope: Range<usize>, together: &[usize]) -> Result<Vec<Row>> {
        let Some((frame, step)) = self.items[together[0]].step() else { return Ok(Vec::new()) };
        let (code, width) = (&*frame.code, self.surroundings.wave_size as usize);
        let is_here = |item: usize| self.items[item].step().is_some_and(|(_, other)| std::ptr::eq(other, step));
        // AMDGPU's waves may wait at different barriers, but the lanes of one may not.
        let is_barrier = |item: usize| self.barrier(item).is_some();
        let is_with = |a: usize, b: usize| {
            self.items[a].position().eq(self.items[b].position())
                || a / width != b / width && is_barrier(a) && is_barrier(b)
        };
        let has_waited = |&item: &usize| self.items[item].position().any(|round| round & ANY_ROUND != 0);
        if together.iter().any(has_waited) {
            return stop(Cause::Undecided("who meets inside a loop that waits"));
        } else if !together.windows(2).all(|pair| is_with(pair[0], pair[1])) {
            return stop(Misdeed::DivergentBarrier);
        }
        let slots = |item: usize| {
            let frame = together
                .binary_search(&item)
                .ok()
                .and_then(|_| self.items[item].frames.last())
                .filter(|_| is_here(item))?;
            Some(&self.items[item].slots[frame.base..])
        };
        let lanes = together.iter().map(|item| item - scope.start);
        match &step.action {
            // The hardware may run it with every lane active or not, by how its result is used.
            Action::Meet(..) if code.has_whole_wave => {
                Ok(lanes.map(|_| Row::from_elem(Scalar::Unknown, step.result.count as usize)).collect())
            }
            Action::Meet(..) => Ok(meeting(code, step, &scope.clone().map(slots).collect::<Vec<_>>(), None, lanes)),
            Action::WholeWave(steps) => {
                let callers = lanes.clone().fold(0, |mask, lane| mask | 1 << lane);
                let mut frames: Vec<Vec<Scalar>> = scope
                    .clone()
                    .map(|item| slots(item).map_or_else(|| vec![Scalar::Unknown; code.slots], Vec::from))
                    .collect();
                for step in steps.iter().map(|&index| &code.steps[index]) {
                    let mut rows = meeting(
                        code,
                        step,
                        &frames.iter().map(|frame| Some(&frame[..])).collect::<Vec<_>>(),
                        Some(callers),
                        0..width,
                    )
                    .into_iter();
                    for frame in &mut frames {
                        let mut row = Row::from_elem(Scalar::Unknown, step.result.count as usize);
                        let operands: Vec<&[Scalar]> =
                            step.operands.iter().map(|operand| operand.of(frame, &code.constants)).collect();
                        match rows.next() {
                            Some(met) => row = met,
                            None => Context::outside_any_launch(self.memory, |context| {
                                evaluate(&step.action, context, &operands, &mut row)
                            })?,
                        }
                        assign(&mut frame[step.result.range()], row)?;
                    }
                }
                Ok(lanes.map(|lane| step.operands[0].of(&frames[lane], &code.constants).into()).collect())
            }
            _ => Ok(lanes.map(|_| Row::new()).collect()),
        }
    }
}

/// What a step gives to some lanes, if it is a meeting.
fn meeting(
    code: &Code,
    step: &Step,
    frames: &[Option<&[Scalar]>],
    callers: Option<u64>,
    lanes: impl Iterator<Item = usize>,
) -> Vec<Row> {
    let Action::Meet(_, meaning) = &step.action else { return Vec::new() };
    let operands = frames.iter().map(|frame| {
        frame.map(|frame| step.operands.iter().map(|operand| operand.of(frame, &code.constants)).collect())
    });
    let meeting = Meeting { operands: &operands.collect::<Vec<_>>(), callers };
    lanes.map(|lane| meaning(&meeting, lane)).collect()
}
