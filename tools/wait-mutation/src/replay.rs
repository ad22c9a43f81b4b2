//! A scoreboard over the text of the instructions that a wave ran. It shares nothing with the check that it judges,
//! and it errs towards calling a wait needed: it knows no lanes and no addresses.

use std::collections::{BTreeSet, VecDeque};
use std::fmt;

/// A line of `llvm-objdump`'s listing.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Line {
    pub address: u64,
    text: String,
    /// The halves of registers that each operand names.
    operands: Vec<Vec<Half>>,
}

/// A register file's letter, a number in it, and whether the high half is meant.
type Half = (char, u32, bool);

/// What a wait is there for, the gravest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    /// A register would be used while a load to it is in flight.
    Register,
    /// An LDS store would be in flight at a barrier.
    Barrier,
    /// Some other access would be in flight at a barrier, a fence, an atomic or a return.
    Ordering,
    Nothing,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hazard<'a> {
    pub need: Need,
    pub user: &'a Line,
    pub issuer: &'a Line,
}

#[derive(Clone, Copy, PartialEq)]
enum Queue {
    Loads,
    Stores,
    Lds,
    Scalar,
}

/// All that goes wrong along `path`, if the wait at `deleted` does nothing. From gfx10 on, stores have a queue of
/// their own.
pub fn hazards<'a>(path: &[&'a Line], deleted: Option<u64>, has_store_queue: bool) -> BTreeSet<Hazard<'a>> {
    let (mut queues, mut hazards) = (<[VecDeque<&Line>; 4]>::default(), BTreeSet::new());
    for &line in path.iter().filter(|line| Some(line.address) != deleted) {
        for (queue, count) in line.counts().into_iter().filter(|&(queue, count)| queue != Queue::Scalar || count == 0) {
            let queue = &mut queues[queue as usize];
            queue.drain(..queue.len().saturating_sub(count));
        }
        let own = line.queues(has_store_queue);
        for (index, queue) in queues.iter().enumerate() {
            // A load may follow another of its queue into the same register, if that queue keeps its order.
            let is_ordered = own.iter().any(|&it| it as usize == index && it != Queue::Scalar);
            let used = || line.operands.iter().skip(usize::from(is_ordered && !line.loaded().is_empty())).flatten();
            for &issuer in queue {
                let need = if used().any(|half| issuer.loaded().contains(half)) {
                    Need::Register
                } else if line.is_barrier() && index == Queue::Lds as usize && issuer.writes_memory() {
                    Need::Barrier
                } else if line.has(&["s_barrier", "_inv", "_wb", "_atomic_", "s_setpc", "s_endpgm", "s_sendmsg"]) {
                    Need::Ordering
                } else {
                    continue;
                };
                hazards.insert(Hazard { need, user: line, issuer });
            }
        }
        own.into_iter().for_each(|queue| queues[queue as usize].push_back(line));
    }
    hazards
}

impl Line {
    pub fn parse(line: &str) -> Option<Self> {
        let (text, comment) = line.split_once("//")?;
        let (address, text) = (u64::from_str_radix(comment.split_once(':')?.0.trim(), 16).ok()?, text.trim());
        let operands = text.split_once(' ').map_or("", |it| it.1).split(", ");
        let mut line = Self { address, text: text.into(), operands: operands.map(halves).collect() };
        if line.has(&["_d16"]) && line.has(&["load", "read"]) {
            let is_high = line.has(&["_hi"]);
            line.operands[0].retain(|half| half.2 == is_high);
        }
        Some(line)
    }

    /// Whether the mnemonic contains any of `marks`.
    fn has(&self, marks: &[&str]) -> bool {
        let mnemonic = self.text.split(' ').next().unwrap_or_default();
        marks.iter().any(|mark| mnemonic.contains(mark))
    }

    /// Whether it waits for memory. The waits for the ALU's own hazards are another matter.
    pub fn is_wait(&self) -> bool {
        self.has(&["s_wait"]) && !self.has(&["_alu", "_depctr"])
    }

    pub fn is_barrier(&self) -> bool {
        self.has(&["s_barrier"]) && !self.has(&["_wait"])
    }

    pub fn is_branch(&self) -> bool {
        self.has(&["branch", "pc_b64", "s_endpgm"]) && !self.has(&["getpc"])
    }

    fn writes_memory(&self) -> bool {
        !self.has(&["load", "read", "permute", "swizzle"])
    }

    /// The registers that it writes late.
    fn loaded(&self) -> &[Half] {
        let returns =
            [" glc", " sc0", "_RETURN"].iter().any(|mark| self.text.contains(mark)) && self.has(&["_atomic_"]);
        if returns || self.has(&["_rtn"]) || !self.writes_memory() { &self.operands[0] } else { &[] }
    }

    fn queues(&self, has_store_queue: bool) -> Vec<Queue> {
        let vector = if has_store_queue && self.loaded().is_empty() { Queue::Stores } else { Queue::Loads };
        match self.text.split('_').next() {
            _ if !self.has(&["load", "store", "atomic", "ds_"]) || self.is_wait() => vec![],
            Some("s") => vec![Queue::Scalar],
            Some("ds") => vec![Queue::Lds],
            Some("flat") => vec![Queue::Lds, vector],
            _ => vec![vector],
        }
    }

    /// The queues that it waits for, each with how many may stay in it.
    fn counts(&self) -> Vec<(Queue, usize)> {
        use Queue::*;
        let named = |name: &str| self.text.split_once(name).and_then(|it| it.1.split(')').next()?.parse().ok());
        let number = self.text.rsplit_once("0x").and_then(|it| usize::from_str_radix(it.1, 16).ok());
        let (high, low) = (number.map(|it| it >> 8), number.map(|it| it & 63));
        let counts = match self.text.split(' ').next().unwrap_or_default() {
            "s_waitcnt" => vec![(Loads, named("vmcnt(")), (Lds, named("lgkmcnt(")), (Scalar, named("lgkmcnt("))],
            "s_wait_loadcnt" => vec![(Loads, low)],
            "s_wait_storecnt" | "s_waitcnt_vscnt" => vec![(Stores, low)],
            "s_wait_dscnt" => vec![(Lds, low)],
            "s_wait_kmcnt" => vec![(Scalar, low)],
            "s_wait_loadcnt_dscnt" => vec![(Loads, high), (Lds, low)],
            "s_wait_storecnt_dscnt" => vec![(Stores, high), (Lds, low)],
            _ => vec![],
        };
        counts.into_iter().filter_map(|(queue, count)| Some((queue, count?))).collect()
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "`{}` at {:#x}", self.text, self.address)
    }
}

/// The halves that an operand such as `-|v3|`, `v1.h` or `s[4:7]` names. A dual instruction has two in one operand.
fn halves(operand: &str) -> Vec<Half> {
    let word = |word: &str| {
        let word = word.trim_start_matches("sext(").trim_matches(['-', '|', ')']);
        let (numbers, half) = word.get(1..)?.split_once('.').unwrap_or((&word[1..], "lh"));
        let numbers = numbers.trim_matches(['[', ']']);
        let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
        let (file, range) = (word.chars().next()?, first.parse().ok()?..=last.parse().ok()?);
        Some(range.flat_map(|number| half.chars().map(move |half| (file, number, half == 'h'))).collect::<Vec<_>>())
    };
    operand.split(' ').filter(|it| it.starts_with(['v', 's', 'a', '-', '|'])).filter_map(word).flatten().collect()
}
