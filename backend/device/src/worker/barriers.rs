//! Takes a wave through barriers, and reports those that cannot open.

use wavecheck_ir::{Origin, Rendezvous};

use super::Worker;
use crate::event::Who;
use crate::machine::Stop;
use crate::{Finding, FindingKind};

impl Worker<'_> {
    /// Takes the running wave through a barrier. False if it must wait there.
    #[inline(always)]
    pub(super) fn meet(&mut self, rendezvous: Rendezvous, lanes: Option<u64>, origin: Origin) -> bool {
        let index = self.machine.wave as usize;
        if !matches!(rendezvous, Rendezvous::ArriveAndWait | Rendezvous::Arrive | Rendezvous::Wait) {
            return self.meet_elsewhere(rendezvous, lanes.unwrap_or(0) as u32, origin);
        }
        if let Some(lanes) = lanes {
            let missing = self.context.builtins.live_lanes & !lanes;
            let (first_wave, first_origin) = match self.barrier.strict {
                _ if lanes == 0 => return true,
                Some(first) => first,
                None => *self.barrier.strict.insert((self.machine.wave, origin)),
            };
            if missing != 0 {
                let message = format!("lane {} of the same wave does not reach this barrier", missing.trailing_zeros());
                self.diverge(&message, lanes, origin, None);
            } else if first_origin != origin {
                self.diverge("waves wait at different barriers", lanes, origin, Some((first_wave, first_origin)));
            } else if let Some(wave) = self.barrier.first_ended() {
                self.diverge(&format!("wave {wave} has ended without reaching this barrier"), lanes, origin, None);
            }
        }
        if rendezvous != Rendezvous::Wait {
            self.barrier.arrive(index);
            if self.machine.watches_barriers() {
                self.machine.arrive_at_barrier();
            }
            self.try_open_barrier();
        }
        if rendezvous != Rendezvous::Arrive {
            self.barrier.wait(index, origin);
        }
        self.barrier.can_run(index) && !self.machine.has_stopped()
    }

    /// The same for a named barrier, or the cluster's.
    #[inline(never)]
    fn meet_elsewhere(&mut self, rendezvous: Rendezvous, operand: u32, origin: Origin) -> bool {
        let index = self.machine.wave as usize;
        match rendezvous {
            Rendezvous::ArriveInCluster => self.cluster.arrivals += 1,
            Rendezvous::WaitInCluster => self.cluster.wait(index, origin),
            _ => match self.named_barriers.step([index, self.waves.len()], rendezvous, operand, origin) {
                Ok(true) => self.machine.open_named_barrier(),
                Ok(false) => {}
                Err(misuse) => self.machine.unsupported(misuse.to_string(), 1, origin),
            },
        }
        self.named_barriers.can_run(index) && self.cluster.can_run(index) && !self.machine.has_stopped()
    }

    #[cold]
    pub(super) fn report_deadlock(&mut self) {
        let in_cluster = match self.job.runs_clusters() {
            true => "a wait at the cluster's barrier that nothing completes",
            false => {
                "a wait at the cluster's barrier, in a launch that prints, is traced, or has a check of races or order"
            }
        };
        // Sources differ on whether a wave that ends leaves one of these.
        let unknown = [
            self.cluster.first_waiting().zip(Some(in_cluster)),
            self.named_barriers.first_waiting().zip(Some("a wait at a named barrier that nothing completes")),
        ];
        if let Some(((wave, origin), what)) = unknown.into_iter().flatten().next() {
            self.machine.wave = wave as u32;
            self.machine.unsupported(what.into(), 1, origin);
        } else if let Some((wave, origin)) = self.barrier.first_waiting() {
            self.machine.wave = wave as u32;
            self.diverge("deadlock: every wave waits at a barrier that can never open", 1, origin, None);
        }
    }

    #[inline(always)]
    pub(super) fn end_wave(&mut self, index: usize, origin: Origin) {
        if let Some(waiting) = self.barrier.strict {
            self.diverge("the wave ends without reaching a barrier at which others wait", 1, origin, Some(waiting));
        }
        self.machine.end_wave();
        self.barrier.end(index);
        self.try_open_barrier();
    }

    #[inline(always)]
    fn try_open_barrier(&mut self) {
        if self.barrier.try_open() && self.machine.watches_barriers() {
            self.machine.open_barrier();
        }
    }

    #[cold]
    fn diverge(&mut self, message: &str, lanes: u64, origin: Origin, other: Option<(u32, Origin)>) {
        let other = other.map(|(wave, origin)| self.job.actor(Who { wave, ..self.machine.who(1) }, origin));
        let finding = self.machine.finding(FindingKind::BarrierDivergence, message.into(), lanes, origin);
        self.machine.stop(Stop::Finding(Finding { other, ..finding }));
    }
}
