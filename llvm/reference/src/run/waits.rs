//! Loops that wait for a [flag](crate::memory::flags).
//!
//! Nothing looks for the shape of such a loop, which no pass has tidied. A copy of the work-item is given a value, and
//! runs on. If it comes back to the same load in the same state, and has touched nothing that others can, then that
//! value only makes it wait.

use smallvec::{SmallVec, smallvec};

use super::context::Context;
use super::item::{Frame, Item, State, World};
use crate::code::{Code, Poll, Step};
use crate::memory::Port;
use crate::memory::races::Access;
use crate::stop::Result;
use crate::values::scalar::Scalar;

/// The longest round of a loop that waits, and the most slots that its work-item may have.
const MOST_STEPS: u64 = 1000;
const MOST_SLOTS: usize = 1 << 16;

/// Marks the round of a loop as one that the source does not fix.
pub const ANY_ROUND: u32 = 1 << 31;

impl<'m> Item<'m> {
    /// Runs an atomic that may only be reading, or blocks until what it reads has changed.
    pub(super) fn poll(&mut self, world: &mut World<'_, 'm>, code: &Code, step: &Step, poll: &Poll) -> Result<()> {
        let Some(frame) = self.frames.last() else { return Ok(()) };
        if world.port.is_probe {
            self.state = State::Blocked;
            return Ok(());
        }
        let operands: SmallVec<[&[Scalar]; 6]> =
            step.operands.iter().map(|operand| operand.of(&self.slots[frame.base..], &code.constants)).collect();
        let place = if frame.is_in_loop() { (poll.reads)(&world.port, &operands)? } else { None };
        let access = place.and_then(|place| world.port.access(place.object, place.range));
        let turn = access.map_or(Turn::Reads, |access| self.turn(world, &access, poll));
        let row = match &turn {
            Turn::Reads => {
                let (port, stack, variadic) = (world.port.again(), &mut self.stack, &frame.variadic);
                (poll.run)(
                    &mut Context { port, group: world.group, stack, variadic, saw_waves: world.saw_waves },
                    &operands,
                )?
            }
            Turn::Waits(_) => SmallVec::new(),
            Turn::Ends(value, _) => smallvec![value.clone()],
        };
        drop(operands);
        if let Turn::Waits((frame, depth)) | Turn::Ends(_, (frame, depth)) = turn {
            self.frames[frame].rounds[depth] |= ANY_ROUND;
        }
        if let Turn::Waits(_) = turn {
            self.state = State::Blocked;
            return Ok(());
        }
        self.resume(row)
    }

    fn turn(&self, world: &mut World<'_, 'm>, access: &Access, poll: &Poll) -> Turn {
        let older = world.port.races.as_mut().and_then(|races| races.older_values(access, poll.strength.scope));
        let Some(older) = older else { return Turn::Reads };
        let rounds: Option<Vec<Loop>> = older.into_iter().map(|value| self.idles_on(world, value)).collect();
        let Some(rounds) = rounds else { return Turn::Reads };
        let value = world.port.memory.object(access.object).read(access.range.clone());
        if let Some(round) = self.idles_on(world, value.clone()) {
            return Turn::Waits(round);
        }
        let Some((round, races)) = rounds.into_iter().min().zip(world.port.races.as_mut()) else { return Turn::Reads };
        // Whether the sender is in another wave depends on their size.
        *world.saw_waves |= world.group.items() > 1;
        if races.end_wait(access, &poll.strength) { Turn::Ends(value, round) } else { Turn::Reads }
    }

    /// The loop that goes round and changes nothing if the present step gives `value`.
    fn idles_on(&self, world: &World<'_, 'm>, value: Scalar) -> Option<Loop> {
        if self.slots.len() > MOST_SLOTS {
            return None;
        }
        let (mut copy, mut memory) = (self.clone(), world.port.memory.clone());
        let port = Port { memory: &mut memory, races: None, actor: world.port.actor, is_probe: true };
        let reached = &mut world.reached.to_vec();
        let mut probe = World { program: world.program, port, group: world.group, reached, saw_waves: &mut false };
        copy.resume(smallvec![value]).and_then(|()| copy.run(&mut probe, self.steps + MOST_STEPS)).ok()?;
        let is_back = copy.state == State::Blocked
            && (copy.stack == self.stack && copy.frames.len() == self.frames.len())
            && world.port.memory.has_same_objects(&memory)
            && std::iter::zip(&self.frames, &copy.frames).all(|(old, new)| {
                let slots = old.base..old.base + old.code.slots;
                let is_kept =
                    |slot| self.slots[slot] == copy.slots[slot] || !old.code.is_live(slot - old.base, old.next);
                std::ptr::eq(&*old.code, &*new.code) && old.next == new.next && slots.into_iter().all(is_kept)
            });
        let changed = |(nth, (old, new)): (usize, (&Frame, &Frame))| {
            Some((nth, std::iter::zip(&old.rounds, &new.rounds).position(|(old, new)| old != new)?))
        };
        std::iter::zip(&self.frames, &copy.frames).enumerate().find_map(changed).filter(|_| is_back)
    }
}

/// A frame, and the depth of a loop in it.
type Loop = (usize, usize);

enum Turn {
    /// It is no wait, or none whose end is certain.
    Reads,
    Waits(Loop),
    Ends(Scalar, Loop),
}
