//! A pattern as an automaton, run over all its paths at once so that time is linear in the text.

use std::ops::Range;

use super::Part;
use super::syntax::{Assertion, ByteSet, Node};

/// Unless it says otherwise, a state leads to the next one.
enum State {
    Byte(ByteSet),
    Assert(Assertion),
    /// Leads to the next state, and to this one too.
    Fork(usize),
    Jump(usize),
}

pub struct Nfa {
    states: Vec<State>,
    /// The first state of each part, and then the end.
    boundaries: Vec<usize>,
    /// The round in which each state was last entered.
    entered: Vec<u64>,
    round: u64,
}

/// A state that waits for a byte, and where the match that led there began.
type Thread = (usize, usize);

impl Nfa {
    pub fn new(parts: &[Part]) -> Nfa {
        let mut nfa = Nfa { states: Vec::new(), boundaries: vec![0], entered: Vec::new(), round: 0 };
        for part in parts {
            match part {
                Part::Repeat(original) => nfa.add_part(&parts[*original], false),
                _ => nfa.add_part(part, true),
            }
            nfa.boundaries.push(nfa.states.len());
        }
        nfa.entered = vec![0; nfa.states.len() + 1];
        nfa
    }

    fn add_part(&mut self, part: &Part, with_assertions: bool) {
        match part {
            Part::Literal(bytes) => self.states.extend(bytes.iter().map(|&byte| State::Byte(ByteSet::of([byte])))),
            Part::Regex(node) => self.add(node, with_assertions),
            Part::Repeat(_) => {}
        }
    }

    /// Adds a state whose target is set later.
    fn reserve(&mut self) -> usize {
        self.states.push(State::Jump(0));
        self.states.len() - 1
    }

    fn add(&mut self, node: &Node, with_assertions: bool) {
        match node {
            Node::Byte(set) => self.states.push(State::Byte(*set)),
            Node::Assert(assertion) => self.states.extend(with_assertions.then_some(State::Assert(*assertion))),
            Node::BackReference(_) => {}
            Node::Sequence(nodes) => nodes.iter().for_each(|node| self.add(node, with_assertions)),
            Node::Choice(branches) => {
                let mut exits = Vec::new();
                for branch in &branches[1..] {
                    let fork = self.reserve();
                    self.add(branch, with_assertions);
                    exits.push(self.reserve());
                    self.states[fork] = State::Fork(self.states.len());
                }
                self.add(&branches[0], with_assertions);
                exits.into_iter().for_each(|exit| self.states[exit] = State::Jump(self.states.len()));
            }
            Node::Repeat { node, least, most } => {
                let mut skips = Vec::new();
                for copy in 0..most.unwrap_or((*least).max(1)) {
                    skips.extend((copy >= *least).then(|| self.reserve()));
                    let start = self.states.len();
                    self.add(node, with_assertions);
                    self.states.extend((most.is_none() && copy + 1 >= *least).then_some(State::Fork(start)));
                }
                skips.into_iter().for_each(|skip| self.states[skip] = State::Fork(self.states.len()));
            }
        }
    }

    pub fn crosses_lines(&self) -> bool {
        self.states.iter().any(|state| matches!(state, State::Byte(set) if set.contains(b'\n')))
    }

    /// The first and longest match of the whole pattern inside `range`.
    pub fn leftmost_longest(&mut self, text: &[u8], range: Range<usize>) -> Option<Range<usize>> {
        let mut best: Option<Range<usize>> = None;
        self.run(0..self.states.len(), text, range, true, |found| {
            if best.as_ref().is_none_or(|best| found.start <= best.start) {
                best = Some(found);
            }
        });
        best
    }

    /// In rising order, each place at which `parts` can end if they start where `range` does.
    pub fn ends(&mut self, parts: Range<usize>, text: &[u8], range: Range<usize>) -> Vec<usize> {
        let mut ends = Vec::new();
        self.run(self.boundaries[parts.start]..self.boundaries[parts.end], text, range, false, |found| {
            ends.push(found.end)
        });
        ends
    }

    /// Threads stay in the order of their starts, so of two that meet in a state the earlier survives.
    fn run(
        &mut self,
        states: Range<usize>,
        text: &[u8],
        range: Range<usize>,
        mut may_start_later: bool,
        mut found: impl FnMut(Range<usize>),
    ) {
        let (mut arrivals, mut waiting, mut stack): (Vec<Thread>, Vec<Thread>, _) =
            (Vec::new(), Vec::new(), Vec::new());
        for at in range.start..=range.end {
            if may_start_later || at == range.start {
                arrivals.push((states.start, at));
            } else if arrivals.is_empty() {
                return;
            }
            self.round += 1;
            let mut winner = usize::MAX;
            for (first, start) in arrivals.drain(..) {
                stack.extend((start <= winner).then_some(first));
                while let Some(state) = stack.pop() {
                    if std::mem::replace(&mut self.entered[state], self.round) == self.round {
                        continue;
                    }
                    if state == states.end {
                        found(start..at);
                        (winner, may_start_later) = (start, false);
                        continue;
                    }
                    match self.states[state] {
                        State::Byte(_) => waiting.push((state, start)),
                        State::Assert(assertion) => stack.extend(holds(assertion, text, at).then_some(state + 1)),
                        State::Fork(other) => stack.extend([other, state + 1]),
                        State::Jump(target) => stack.push(target),
                    }
                }
            }
            let takes = |&(state, _): &Thread| matches!((&self.states[state], text.get(at)), (State::Byte(set), Some(&byte)) if set.contains(byte));
            arrivals.extend(waiting.drain(..).filter(takes).map(|(state, start)| (state + 1, start)));
        }
    }
}

fn holds(assertion: Assertion, text: &[u8], at: usize) -> bool {
    let (before, after) = (text[..at].last(), text.get(at));
    let is_word = |byte: Option<&u8>| byte.is_some_and(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
    match assertion {
        Assertion::LineStart => matches!(before, None | Some(b'\n')),
        Assertion::LineEnd => matches!(after, None | Some(b'\n')),
        Assertion::WordStart => !is_word(before) && is_word(after),
        Assertion::WordEnd => is_word(before) && !is_word(after),
    }
}
