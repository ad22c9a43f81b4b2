//! One work-item, which runs until it needs others.

use std::rc::Rc;

use smallvec::{SmallVec, smallvec};

use super::context::{Context, Surroundings, VARIADIC_ALIGN};
use crate::code::program::Program;
use crate::code::{Action, CallSite, Code, Edge, Scope, Step};
use crate::memory::Port;
use crate::stop::{Cause, Flaw, Lack, Misdeed, Result, stop};
use crate::values::scalar::{Row, Scalar};
use crate::{MAX_CALL_DEPTH, Region};

/// The most elements in all the frames of one work-item.
const MAX_SLOTS: usize = 1 << 23;

#[derive(Clone)]
pub struct Item<'m> {
    pub frames: Vec<Frame<'m>>,
    pub slots: Vec<Scalar>,
    pub(super) stack: Vec<u32>,
    pub state: State,
    pub steps: u64,
}

#[derive(Clone)]
pub struct Frame<'m> {
    pub code: Rc<Code<'m>>,
    pub next: usize,
    /// Where its slots start, and how many `alloca`s its callers have.
    pub base: usize,
    depth: usize,
    /// Which round each loop around the current block is in, outermost first.
    pub(super) rounds: SmallVec<[u32; 4]>,
    is_called_in_loop: bool,
    pub(super) variadic: Scalar,
}

#[derive(Clone, Debug, PartialEq)]
pub enum State {
    Ready,
    Waiting(Scope),
    /// It waits for a flag.
    Blocked,
    Returned(Row),
    /// It takes no part, or has stopped.
    Absent,
}

/// All that a work-item shares with others while it runs.
pub struct World<'a, 'm> {
    pub program: &'a Program<'m>,
    pub port: Port<'a>,
    pub group: &'a Surroundings,
    pub reached: &'a mut [Option<u32>],
    pub saw_waves: &'a mut bool,
}

/// Runs an action that needs no other work-item and does not leave its block.
pub fn evaluate(action: &Action, context: &mut Context, operands: &[&[Scalar]], result: &mut [Scalar]) -> Result<()> {
    let row = match action {
        Action::Each(meaning) => {
            for (nth, element) in result.iter_mut().enumerate() {
                let elements: SmallVec<[&Scalar; 6]> =
                    operands.iter().map(|row| &row[nth.min(row.len() - 1)]).collect();
                *element = meaning(&elements)?;
            }
            return Ok(());
        }
        Action::Whole(meaning) => meaning(operands)?,
        Action::Effect(meaning) => meaning(context, operands)?,
        _ => Row::new(),
    };
    assign(result, row)
}

pub fn assign(result: &mut [Scalar], row: Row) -> Result<()> {
    if row.len() != result.len() {
        return stop(Flaw::WrongType("the result".into()));
    }
    result.iter_mut().zip(row).for_each(|(slot, value)| *slot = value);
    Ok(())
}

impl<'m> Item<'m> {
    pub fn new(code: Rc<Code<'m>>, arguments: Option<Vec<Scalar>>) -> Item<'m> {
        let state = if arguments.is_some() { State::Ready } else { State::Absent };
        let mut item =
            Item { frames: Vec::new(), slots: arguments.unwrap_or_default(), stack: Vec::new(), state, steps: 0 };
        item.enter(code, 0, 0, Scalar::Poison);
        item
    }

    fn enter(&mut self, code: Rc<Code<'m>>, base: usize, depth: usize, variadic: Scalar) {
        self.slots.resize(base + code.slots, Scalar::Poison);
        let rounds = smallvec![0; code.places[0].len() - 1];
        let is_called_in_loop = self.frames.last().is_some_and(Frame::is_in_loop);
        self.frames.push(Frame { code, next: 0, base, depth, rounds, is_called_in_loop, variadic });
    }

    /// The step that it is at.
    pub fn step(&self) -> Option<(&Frame<'m>, &Step<'m>)> {
        self.frames.last().map(|frame| (frame, &frame.code.steps[frame.next]))
    }

    /// Work-items are at the same instance of a step if these are equal, and the one with the least has furthest to go.
    pub fn position(&self) -> impl Iterator<Item = u32> + '_ {
        self.frames.iter().flat_map(|frame| {
            let places = &frame.code.places[frame.code.steps[frame.next].block as usize];
            let rounds = frame.rounds.iter().copied().chain([frame.next as u32]);
            std::iter::zip(places.iter().copied(), rounds).flat_map(|(place, round)| [place, round])
        })
    }

    /// Gives back its private memory.
    pub fn release(&mut self, port: &mut Port, depth: usize) {
        self.stack.drain(depth.min(self.stack.len())..).for_each(|object| port.memory.free(object));
    }

    /// Runs until it returns or waits, or has made `limit` steps in all.
    pub fn run(&mut self, world: &mut World<'_, 'm>, limit: u64) -> Result<()> {
        while self.state == State::Ready {
            let is_outermost = self.frames.len() == 1;
            let Some(frame) = self.frames.last_mut() else { break };
            let (code, slots) = (frame.code.clone(), &mut self.slots[frame.base..]);
            let (variadic, mut row) = (frame.variadic.clone(), Row::new());
            let mut context = Context {
                port: world.port.again(),
                group: world.group,
                stack: &mut self.stack,
                variadic: &variadic,
                saw_waves: world.saw_waves,
            };
            // Within one function.
            let step = loop {
                let step = &code.steps[frame.next];
                let operand = |nth: usize| step.operands[nth].of(slots, &code.constants);
                self.steps += 1;
                let edge = match &step.action {
                    // Nearly every step is one of these two.
                    Action::Each(meaning) if step.result.count == 1 && matches!(step.operands.len(), 1 | 2) => {
                        let (a, b) = (&operand(0)[0], &operand(step.operands.len() - 1)[0]);
                        slots[step.result.start as usize] = meaning(&[a, b][..step.operands.len()])?;
                        None
                    }
                    action @ (Action::Each(_) | Action::Whole(_) | Action::Effect(_)) => {
                        row.resize(step.result.count as usize, Scalar::Poison);
                        let operands: SmallVec<[&[Scalar]; 6]> = (0..step.operands.len()).map(operand).collect();
                        evaluate(action, &mut context, &operands, &mut row)?;
                        drop(operands);
                        slots[step.result.range()].swap_with_slice(&mut row);
                        None
                    }
                    Action::Jump(edge) => Some(edge),
                    Action::Switch(values, edges) => Some(choose(&operand(0)[0], values, edges)?),
                    _ => break step,
                };
                let Some(edge) = edge else {
                    frame.next += 1;
                    continue;
                };
                if self.steps > limit {
                    return stop(Cause::TooLong(limit));
                }
                frame.follow(edge, slots, &mut row);
                if is_outermost {
                    world.reached[edge.block as usize].get_or_insert(context.port.actor.item.into());
                }
            };
            match &step.action {
                Action::Call(_) if self.steps > limit => return stop(Cause::TooLong(limit)),
                Action::Call(site) => self.call(world, &code, step, site)?,
                Action::Return => {
                    let row = step.operands.first().map_or(&[][..], |value| value.of(slots, &code.constants)).into();
                    self.leave(&mut world.port, row)?;
                }
                Action::Stop(cause) => return Err(cause.clone()),
                Action::Poll(poll) => self.poll(world, &code, step, poll)?,
                Action::Meet(scope, _) | Action::Barrier(scope, _) => self.state = State::Waiting(*scope),
                _ => self.state = State::Waiting(Scope::Wave),
            }
        }
        Ok(())
    }

    fn call(&mut self, world: &mut World<'_, 'm>, caller: &Code, step: &Step, site: &CallSite) -> Result<()> {
        let (base, depth) = (self.frames.last().map_or(0, |frame| frame.base), self.stack.len());
        let mut values: Vec<Scalar> =
            step.operands.iter().flat_map(|it| it.of(&self.slots[base..], &caller.constants)).cloned().collect();
        let index = match values.pop().unwrap_or(Scalar::Poison) {
            Scalar::Pointer(pointer) => world.program.function_at(&pointer),
            other => other.decided("a callee").map(|_| None)?,
        };
        let Some(index) = index else { return stop(Misdeed::BadCall) };
        let code = world.program.code(index, Some(caller.modes))?;
        let (fixed, extra) = site.arguments.split_at(code.params.len().min(site.arguments.len()));
        // SPIR-V has one convention, whatever the module calls it.
        let matters = world.program.dialect().is_amdgpu || world.program.options().is_optimised;
        let convention = |name: &Option<String>| name.clone().filter(|name| name != "ccc" && matters);
        let is_alike = fixed == code.params
            && site.result == code.result
            && convention(&site.convention) == convention(&code.function.convention);
        if !is_alike || !extra.is_empty() && !code.function.is_variadic {
            return stop(Misdeed::BadCall);
        } else if self.frames.len() as u64 >= MAX_CALL_DEPTH || self.slots.len() + code.slots > MAX_SLOTS {
            return stop(Lack::Limit("nested calls", self.frames.len() as u64));
        }
        let mut rest = values.split_off(fixed.iter().map(|shape| shape.count).sum());
        let mut variadic = Scalar::Poison;
        if code.function.is_variadic {
            let room = |shape: &crate::shape::Shape| shape.bytes.next_multiple_of(VARIADIC_ALIGN);
            let memory = &mut *world.port.memory;
            let pointer =
                memory.allocate(&"the variadic arguments".into(), Region::Private, extra.iter().map(room).sum(), 16)?;
            self.stack.push(pointer.object);
            extra.iter().fold(0, |offset, shape| {
                memory.initialise(pointer.object, offset as usize, shape, rest.drain(..shape.count).as_slice());
                offset + room(shape)
            });
            variadic = Scalar::Pointer(pointer);
        }
        let base = self.slots.len();
        self.slots.extend(values);
        self.enter(code, base, depth, variadic);
        Ok(())
    }

    fn leave(&mut self, port: &mut Port, row: Row) -> Result<()> {
        if let Some(frame) = self.frames.pop() {
            self.release(port, frame.depth);
            self.slots.truncate(frame.base);
        }
        if self.frames.is_empty() {
            self.state = State::Returned(row);
            return Ok(());
        }
        self.resume(row)
    }

    /// Goes on after the current step, which has given `row`.
    pub fn resume(&mut self, row: Row) -> Result<()> {
        if let Some(frame) = self.frames.last_mut() {
            assign(&mut self.slots[frame.base..][frame.code.steps[frame.next].result.range()], row)?;
            (frame.next, self.state) = (frame.next + 1, State::Ready);
        }
        Ok(())
    }
}

fn choose<'a>(value: &Scalar, values: &[Scalar], edges: &'a [Edge]) -> Result<&'a Edge> {
    let edge = |known: &Scalar| &edges[values.iter().position(|case| case == known).unwrap_or(values.len())];
    if let Scalar::Known(_) = value {
        return Ok(edge(value));
    }
    let members = value.members().unwrap_or_default();
    let chosen =
        members.first().map(edge).filter(|first| members.iter().all(|member| edge(member).block == first.block));
    chosen.map_or_else(|| value.undecided("the condition of a branch"), Ok)
}

impl Frame<'_> {
    pub(super) fn is_in_loop(&self) -> bool {
        self.is_called_in_loop || !self.rounds.is_empty()
    }

    /// Takes an edge. All its phis read before any writes.
    fn follow(&mut self, edge: &Edge, slots: &mut [Scalar], spare: &mut Row) {
        spare.clear();
        edge.moves.iter().for_each(|(_, from)| spare.extend(from.of(slots, &self.code.constants).iter().cloned()));
        edge.moves
            .iter()
            .flat_map(|(to, _)| to.range())
            .zip(spare.drain(..))
            .for_each(|(slot, value)| slots[slot] = value);
        let places = &self.code.places[edge.block as usize];
        self.rounds.truncate(edge.kept_loops);
        if let Some(round) = self.rounds.last_mut().filter(|_| places.get(edge.kept_loops - 1) == places.last()) {
            *round = round.wrapping_add(1);
        }
        self.rounds.resize(places.len() - 1, 0);
        self.next = edge.step;
    }
}
