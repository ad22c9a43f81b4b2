//! POSIX extended regular expressions, as LLVM's own engine reads and matches them.
//!
//! The leftmost match wins, and of those the longest. Within it, each part from the left is as long as it can be.
//! `.` and negated classes stop at a newline, and `^` and `$` match at the ends of lines and of the searched range.

mod nfa;
mod syntax;

use std::collections::HashSet;
use std::ops::Range;

use memchr::{memchr, memmem, memrchr};

use nfa::Nfa;
pub use syntax::{Node, parse};

/// The most attempts at dividing candidate matches among the parts of a pattern, in one search.
const MOST_ATTEMPTS: u32 = 20_000_000;

/// One of the pieces whose concatenation is a pattern.
pub enum Part<'a> {
    Literal(Vec<u8>),
    Regex(&'a Node),
    /// The same text as an earlier part matched.
    Repeat(usize),
}

/// Text to search. `folded` is in lower case when case is ignored, and is otherwise the same as `exact`.
#[derive(Clone, Copy)]
pub struct Haystack<'a> {
    pub exact: &'a [u8],
    pub folded: &'a [u8],
}

/// A search that took too many attempts.
pub struct TooHard;

/// Finds the first match. It gives where each part starts and then where the match ends, or just the two ends if
/// `wants_parts` is false.
pub fn find(parts: &[Part], haystack: Haystack, wants_parts: bool) -> Result<Option<Vec<usize>>, TooHard> {
    let text = haystack.folded;
    let literals = parts.iter().filter_map(|part| if let Part::Literal(bytes) = part { Some(bytes) } else { None });
    let longest = literals.max_by_key(|bytes| bytes.len());
    if let ([_], Some(literal)) = (parts, longest) {
        return Ok(memmem::find(text, literal).map(|start| vec![start, start + literal.len()]));
    }
    let last_repeat = parts.iter().rposition(|part| matches!(part, Part::Repeat(_)));
    let mut search =
        Search { parts, haystack, nfa: Nfa::new(parts), last_repeat, dead_ends: HashSet::new(), attempts: 0 };
    let Some(literal) = longest.filter(|_| !search.nfa.crosses_lines()) else {
        return search.within(0..text.len(), wants_parts);
    };
    // Only a line that holds the longest literal can match.
    let (finder, mut from) = (memmem::Finder::new(literal), 0);
    while let Some(at) = text.get(from..).and_then(|rest| finder.find(rest)).map(|at| from + at) {
        let start = memrchr(b'\n', &text[..at]).map_or(0, |newline| newline + 1);
        let end = memchr(b'\n', &text[at..]).map_or(text.len(), |length| at + length);
        if let Some(found) = search.within(start..end, wants_parts)? {
            return Ok(Some(found));
        }
        from = end + 1;
    }
    Ok(None)
}

struct Search<'a> {
    parts: &'a [Part<'a>],
    haystack: Haystack<'a>,
    nfa: Nfa,
    last_repeat: Option<usize>,
    /// Parts and positions from which the end in hand cannot be reached.
    dead_ends: HashSet<(usize, usize)>,
    attempts: u32,
}

impl Search<'_> {
    fn within(&mut self, mut range: Range<usize>, wants_parts: bool) -> Result<Option<Vec<usize>>, TooHard> {
        let text = self.haystack.folded;
        while let Some(found) = self.nfa.leftmost_longest(text, range.clone()) {
            if !wants_parts && self.last_repeat.is_none() {
                return Ok(Some(vec![found.start, found.end]));
            }
            // The automaton lets a repeat match whatever its original could, so some of its matches are false.
            for end in self.nfa.ends(0..self.parts.len(), text, found.clone()).into_iter().rev() {
                if let Some(starts) = self.divide(found.start..end)? {
                    return Ok(Some(starts));
                }
            }
            range.start = found.start + 1;
        }
        Ok(None)
    }

    /// Shares out exactly `whole` among the parts, by backtracking from the longest choice for each.
    fn divide(&mut self, whole: Range<usize>) -> Result<Option<Vec<usize>>, TooHard> {
        self.dead_ends.clear();
        let mut starts = vec![whole.start];
        let mut choices = vec![self.ends_of_next_part(&starts, whole.end)];
        while let Some(untried) = choices.last_mut() {
            let Some(end) = untried.pop() else {
                choices.pop();
                let (part, start) = (choices.len(), starts.pop().unwrap_or(0));
                if self.last_repeat.is_none_or(|repeat| repeat < part) {
                    self.dead_ends.insert((part, start));
                }
                continue;
            };
            self.attempts += 1;
            if self.attempts > MOST_ATTEMPTS {
                return Err(TooHard);
            }
            if starts.len() < self.parts.len() && !self.dead_ends.contains(&(starts.len(), end)) {
                starts.push(end);
                choices.push(self.ends_of_next_part(&starts, whole.end));
            } else if starts.len() == self.parts.len() && end == whole.end {
                starts.push(end);
                return Ok(Some(starts));
            }
        }
        Ok(None)
    }

    fn ends_of_next_part(&mut self, starts: &[usize], limit: usize) -> Vec<usize> {
        let (index, Haystack { exact, folded }) = (starts.len() - 1, self.haystack);
        let start = starts[index];
        let if_next = |text: &[u8], wanted: &[u8]| {
            Vec::from_iter(text[start..limit].starts_with(wanted).then_some(start + wanted.len()))
        };
        match &self.parts[index] {
            Part::Literal(bytes) => if_next(folded, bytes),
            Part::Repeat(original) => if_next(exact, &exact[starts[*original]..starts[original + 1]]),
            Part::Regex(_) => self.nfa.ends(index..index + 1, folded, start..limit),
        }
    }
}
