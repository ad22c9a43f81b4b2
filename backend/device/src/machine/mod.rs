//! What one host thread keeps for the work-group that it is running, and what it has found so far.

mod checks;
mod images;
pub(crate) mod inputs;
mod locate;

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::{FxHashMap, FxHashSet};
use wavecheck_ir::{Fault, FaultKind, Origin, Remark};
use wavecheck_jit::vectors::CHUNK;

use self::checks::Watchers;
use crate::claims::{Claimant, Conflict, Undo};
use crate::event::Who;
use crate::job::Job;
use crate::memory::Window;
use crate::watch::races::RacingLoads;
use crate::{Actor, Error, Finding, FindingKind, Images, TraceStep, Unsupported, limits};

pub(crate) struct Machine<'a> {
    pub job: &'a Job<'a>,
    pub care: Care,
    pub sharing: Sharing<'a>,
    pub group: u64,
    pub wave: u32,
    /// With a chunk of words to spare after its `shared_bytes`.
    pub shared: Vec<u32>,
    pub shared_bytes: u32,
    /// The running wave's private memory, as far as it has been touched.
    pub private: Vec<u32>,
    /// Allocations that were used lately, by a hash of their addresses.
    pub windows: [Window; 256],
    pub watchers: Watchers<'a>,
    pub record: Record,
    noted: FxHashSet<NoteKey>,
    /// For each allocation, whether the checks have been spared a load from it.
    was_trusted: Vec<bool>,
}

/// How memory accesses must be made.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Care {
    None,
    /// A check is shown those of each wave.
    Waves,
    /// Lane by lane: something follows them, memory has a lock, or the launch has stopped.
    Lanes,
}

/// What a thread must do before it accesses global memory.
pub(crate) enum Sharing<'a> {
    Alone,
    Claiming(Claimant<'a>),
    /// Hold this lock. Its handlers see to that, and count as alone meanwhile.
    Locked(&'a Mutex<()>),
}

#[derive(Default)]
pub(crate) struct Record {
    pub notes: Vec<Note>,
    /// With the group that it happened in, as the output is.
    pub stop: Option<(u64, Box<Stop>)>,
    pub output: Vec<(u64, Vec<u8>)>,
    pub remarks: Vec<Remark>,
    pub new_blocks: u64,
    pub trace: Vec<TraceStep>,
    pub last_store: Option<Actor>,
    pub images: Images,
    /// For each allocation, whether the thread has written to it.
    pub has_written: Vec<bool>,
    /// What those held before, if the launch may have to run again.
    pub originals: Vec<(usize, Box<[u8]>)>,
    pub undo: Undo,
    /// For each pair of instructions that race, the one that loads, or `None` if both write.
    pub race_loads: FxHashMap<(Origin, Origin), FxHashSet<Option<Origin>>>,
    pub racing_loads: RacingLoads,
}

/// A finding after which the launch goes on.
pub(crate) struct Note {
    pub group: u64,
    pub key: NoteKey,
    pub finding: Finding,
}

/// Findings of one kind between the same two instructions fold into one.
pub(crate) type NoteKey = (FindingKind, Origin, Origin);

/// Why a launch ends early.
pub(crate) enum Stop {
    Finding(Finding),
    Unsupported(Unsupported),
    Error(Error),
    /// An earlier group has ended it.
    Abandoned,
    /// It was run to see whether a racing load is used, and it is.
    Answered,
    /// It has written to what was taken for one of its [`inputs`], and must run again.
    Mistrust,
    /// It does not end, but the round of threads must be undone.
    Conflict(Conflict),
}

impl<'a> Machine<'a> {
    pub fn new(job: &'a Job<'a>, sharing: Sharing<'a>) -> Machine<'a> {
        Machine {
            job,
            care: Care::Lanes,
            sharing,
            group: 0,
            wave: 0,
            shared: vec![0; job.geometry.shared_bytes.div_ceil(4) as usize + CHUNK],
            shared_bytes: job.geometry.shared_bytes,
            private: Vec::new(),
            windows: [Window::EMPTY; _],
            watchers: Watchers::new(job),
            record: Record { has_written: vec![false; job.memory.regions().len()], ..Record::default() },
            noted: FxHashSet::default(),
            was_trusted: vec![false; job.memory.regions().len()],
        }
    }

    pub fn has_stopped(&self) -> bool {
        self.record.stop.is_some()
    }

    /// Ends the launch. Compiled code runs on to its next exit, but nothing that it does has an effect.
    #[cold]
    pub fn stop(&mut self, stop: Stop) {
        self.care = Care::Lanes;
        self.record.stop.get_or_insert((self.group, Box::new(stop)));
    }

    /// The first of `lanes` in the running wave.
    pub fn who(&self, lanes: u64) -> Who {
        Who { group: self.group, wave: self.wave, lane: lanes.trailing_zeros() % 64 }
    }

    /// A finding by the first of `lanes`.
    #[cold]
    pub fn finding(&self, kind: FindingKind, message: String, lanes: u64, origin: Origin) -> Finding {
        Finding {
            kind,
            message,
            actor: self.job.actor(self.who(lanes), origin),
            other: None,
            address: None,
            buffer: None,
        }
    }

    #[cold]
    pub fn unsupported(&mut self, what: String, lanes: u64, origin: Origin) {
        let actor = Some(self.job.actor(self.who(lanes), origin));
        self.stop(Stop::Unsupported(Unsupported { what, actor }));
    }

    /// Adds to what the launch has printed.
    pub fn print(&mut self, mut text: Vec<u8>, lanes: u64, origin: Origin) {
        if self.job.printed.fetch_add(text.len(), Relaxed) + text.len() > limits::OUTPUT_BYTES {
            let what = format!("printing over {} bytes in one launch", limits::OUTPUT_BYTES);
            return self.unsupported(what, lanes, origin);
        }
        match self.record.output.last_mut() {
            Some((group, earlier)) if *group == self.group => earlier.append(&mut text),
            _ => self.record.output.push((self.group, text)),
        }
    }

    /// Records a finding and goes on, unless it repeats an earlier one.
    pub fn note(&mut self, key: NoteKey, finding: impl FnOnce(&Self) -> Finding) {
        if self.noted.len() < limits::NOTES && self.noted.insert(key) {
            let finding = finding(self);
            self.record.notes.push(Note { group: self.group, key, finding });
        }
    }

    /// Acts on a fault that guest code has reached.
    #[cold]
    pub fn fault(&mut self, fault: &Fault, lanes: u64, origin: Origin, other: Option<Origin>) {
        let kind = match fault.kind {
            FaultKind::Unsupported => return self.unsupported(fault.message.clone(), lanes, origin),
            FaultKind::Trap => FindingKind::Trap,
            FaultKind::OutOfBounds => FindingKind::OutOfBounds,
            FaultKind::BadIndirectCall => FindingKind::BadIndirectCall,
            FaultKind::StackOverflow => FindingKind::StackOverflow,
            FaultKind::BarrierDivergence => FindingKind::BarrierDivergence,
            FaultKind::AbiViolation if !self.job.options.check_abi => return,
            FaultKind::AbiViolation => FindingKind::AbiViolation,
            FaultKind::MissingWait => FindingKind::MissingWait,
            FaultKind::Hazard => FindingKind::Hazard,
        };
        let finding = |machine: &Self| Finding {
            other: other.map(|other| machine.job.actor(machine.who(lanes), other)),
            ..machine.finding(kind, fault.message.clone(), lanes, origin)
        };
        match kind {
            FindingKind::MissingWait | FindingKind::Hazard => {
                self.note((kind, origin, other.unwrap_or_default()), finding)
            }
            _ => self.stop(Stop::Finding(finding(self))),
        }
    }
}
