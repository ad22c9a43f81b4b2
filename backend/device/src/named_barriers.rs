//! The barriers that some of a work-group's waves share, by LLVM's AMDGPUExecutionSynchronization.

use wavecheck_ir::{Origin, Rendezvous};

/// They are numbered from 1. Barrier 0 does nothing.
const COUNT: usize = 16;

#[derive(Default)]
pub(crate) struct NamedBarriers {
    barriers: [Counts; COUNT],
    /// Empty until the group uses one.
    waves: Vec<Member>,
}

#[derive(Clone, Copy, Default)]
struct Counts {
    expected: Option<u32>,
    arrived: u32,
}

#[derive(Clone, Copy, Default)]
struct Member {
    joined: Option<usize>,
    /// That barrier has completed, and the wave has not yet waited for that.
    may_pass: bool,
    waits_at: Option<Origin>,
}

/// What the model leaves undefined.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Misuse {
    #[error("named barrier {0}, of {COUNT}")]
    NoSuchBarrier(usize),
    #[error("a use of named barrier {0}, which expects no more arrivals")]
    Unexpected(usize),
    #[error("a wave that waits at a named barrier, or leaves one, and has joined none")]
    NotJoined,
}

impl NamedBarriers {
    pub fn reset(&mut self) {
        if !self.waves.is_empty() {
            self.barriers = Default::default();
            self.waves.clear();
        }
    }

    pub fn can_run(&self, wave: usize) -> bool {
        self.waves.get(wave).is_none_or(|member| member.waits_at.is_none())
    }

    pub fn first_waiting(&self) -> Option<(usize, Origin)> {
        self.waves.iter().enumerate().find_map(|(index, wave)| Some((index, wave.waits_at?)))
    }

    /// A step by a `wave` of so many `waves`. Says whether a barrier has completed.
    pub fn step(
        &mut self,
        [wave, waves]: [usize; 2],
        step: Rendezvous,
        operand: u32,
        origin: Origin,
    ) -> Result<bool, Misuse> {
        self.waves.resize(waves, Member::default());
        let (mut number, count, is_alone) = (operand as u16 as usize, operand >> 16, waves == 1);
        let member = &mut self.waves[wave];
        match step {
            _ if number > COUNT => return Err(Misuse::NoSuchBarrier(number)),
            Rendezvous::JoinNamed => *member = Member { joined: Some(number), ..Member::default() },
            Rendezvous::LeaveNamed => number = member.joined.take().ok_or(Misuse::NotJoined)?,
            // It waits for the one that it has joined, whichever it names.
            Rendezvous::WaitNamed if number != 0 && member.joined.ok_or(Misuse::NotJoined)? != 0 => {
                member.waits_at = (!std::mem::take(&mut member.may_pass) && !is_alone).then_some(origin);
            }
            _ => {}
        }
        let Some(counts) = number.checked_sub(1).map(|index| &mut self.barriers[index]) else { return Ok(false) };
        let expected = if count == 0 { counts.expected } else { Some(count) };
        let room = expected.filter(|&expected| expected > counts.arrived).ok_or(Misuse::Unexpected(number));
        *counts = match step {
            Rendezvous::InitNamed => Counts { expected: Some(count), arrived: 0 },
            Rendezvous::ArriveNamed => Counts { expected: Some(room?), arrived: counts.arrived + 1 },
            Rendezvous::LeaveNamed => Counts { expected: Some(room? - 1), ..*counts },
            _ => return Ok(false),
        };
        let completes = counts.arrived != 0 && Some(counts.arrived) == counts.expected;
        if completes {
            counts.arrived = 0;
            for member in self.waves.iter_mut().filter(|member| member.joined == Some(number)) {
                member.may_pass = member.waits_at.take().is_none();
            }
        }
        Ok(completes)
    }
}
