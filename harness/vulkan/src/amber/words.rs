//! A script, as lines of words.

use std::collections::VecDeque;
use std::path::Path;

use wavecheck_plan::{Place, Type};
use wavecheck_session::Error;

use crate::{Problem, number};

pub struct Words<'a> {
    lines: std::iter::Peekable<std::str::Lines<'a>>,
    /// What is left of the current line.
    rest: VecDeque<&'a str>,
    pub place: Place,
}

impl<'a> Words<'a> {
    pub fn new(text: &'a str, path: &Path) -> Words<'a> {
        Words {
            lines: text.lines().peekable(),
            rest: VecDeque::new(),
            place: Place::new(&path.display().to_string(), 0),
        }
    }

    /// Goes on to the next line that has a word, and gives that. The current one must have none left.
    pub fn next_line(&mut self) -> Result<Option<&'a str>, Error> {
        if !self.rest.is_empty() {
            return Err(self.expected("the end of the line"));
        }
        while self.rest.is_empty() || self.rest.pop_back_if(|last| *last == "\\").is_some() {
            let Some(line) = self.lines.next() else { break };
            self.place.line += 1;
            let code = line.split('#').next().unwrap_or_default();
            self.rest.extend(code.split([' ', '\t', ',']).filter(|word| !word.is_empty()));
        }
        Ok(self.rest.pop_front())
    }

    /// The first word of the next line of a block, unless that is its `END`.
    pub fn next_in_block(&mut self) -> Result<Option<&'a str>, Error> {
        let word = self.next_line()?.ok_or_else(|| self.expected("END"))?;
        Ok(Some(word).filter(|&word| word != "END"))
    }

    /// The lines up to one that `ends` them, as they are.
    pub fn text_until(&mut self, ends: impl Fn(&str) -> bool) -> String {
        let lines: Vec<&str> = std::iter::from_fn(|| self.lines.next_if(|line| !ends(line.trim()))).collect();
        self.place.line += lines.len();
        lines.join("\n") + "\n"
    }

    pub fn peek(&self) -> Option<&'a str> {
        self.rest.front().copied()
    }

    pub fn rest(&mut self) -> Vec<&'a str> {
        self.rest.drain(..).collect()
    }

    /// The words of this line and the next ones, up to an `END`.
    pub fn until_end(&mut self) -> Result<Vec<&'a str>, Error> {
        let mut words = Vec::new();
        loop {
            match self.rest.pop_front().map_or_else(|| self.next_in_block(), |word| Ok(Some(word)))? {
                None | Some("END") => return Ok(words),
                Some(word) => words.push(word),
            }
        }
    }

    pub fn eat(&mut self, word: &str) -> bool {
        self.rest.pop_front_if(|first| *first == word).is_some()
    }

    pub fn keyword(&mut self, word: &'static str) -> Result<(), Error> {
        self.parsed(word, |found| (found == word).then_some(()))
    }

    pub fn parsed<T>(&mut self, wanted: &'static str, parse: impl FnOnce(&'a str) -> Option<T>) -> Result<T, Error> {
        let value = self.peek().and_then(parse).ok_or_else(|| self.expected(wanted))?;
        self.rest.pop_front();
        Ok(value)
    }

    pub fn name(&mut self) -> Result<&'a str, Error> {
        self.parsed("a name", Some)
    }

    pub fn count(&mut self) -> Result<u32, Error> {
        self.parsed("a count", |word| number::integer(word)?.try_into().ok())
    }

    pub fn groups(&mut self) -> Result<[u32; 3], Error> {
        Ok([self.count()?, self.count()?, self.count()?])
    }

    /// One to four amounts, of which a probe of a buffer uses the first. Each may be in per cent.
    pub fn tolerance(&mut self) -> Result<(f64, bool), Error> {
        let amount = |word: &str| Some((number::real(word.trim_end_matches('%'))?, word.ends_with('%')));
        let (first, is_relative) = self.parsed("a tolerance", amount)?;
        let is_relative = self.eat("%") || is_relative;
        while self.eat("%") || self.parsed("", amount).is_ok() {}
        Ok((first, is_relative))
    }

    pub fn encode(&self, ty: Type, values: &[&str]) -> Result<Vec<u64>, Error> {
        let wanted = if ty.is_float() { "a number" } else { "an integer" };
        values.iter().map(|&word| number::encode(ty, word).ok_or_else(|| self.found(wanted, word))).collect()
    }

    /// The rest of the line, which is at least one value.
    pub fn values(&mut self, ty: Type) -> Result<Vec<String>, Error> {
        let values = self.rest();
        match self.encode(ty, &values)?.is_empty() {
            true => Err(self.expected("a value")),
            false => Ok(values.into_iter().map(String::from).collect()),
        }
    }

    pub fn expected(&self, wanted: &'static str) -> Error {
        self.found(wanted, self.peek().unwrap_or_default())
    }

    pub fn found(&self, wanted: &'static str, found: &str) -> Error {
        self.refuse(Problem::Expected { wanted, found: found.into() })
    }

    pub fn unsupported(&self, what: impl Into<String>) -> Error {
        self.refuse(Problem::Unsupported(what.into()))
    }

    pub fn refuse(&self, problem: Problem) -> Error {
        problem.at(&self.place)
    }
}
