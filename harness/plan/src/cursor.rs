//! The tokens of one statement.

use std::ops::Range;

use crate::statements::Statement;
use crate::{Literal, Mistake, Type};

pub type Parsed<T> = Result<T, Mistake>;

/// A position in a statement, always at the start of a token.
pub struct Cursor<'a> {
    statement: &'a Statement,
    rest: &'a str,
    /// The file offset at which the last token ended.
    end: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(statement: &'a Statement) -> Self {
        Cursor { statement, rest: statement.text.trim_start(), end: statement.start }
    }

    /// The offset of the next token in the file.
    pub fn offset(&self) -> usize {
        self.statement.start + self.statement.text.len() - self.rest.len()
    }

    /// The file's bytes from `start` to the end of the last token.
    pub fn span_from(&self, start: usize) -> Range<usize> {
        start..self.end
    }

    /// A mistake in the token just read.
    pub fn mistake(&self, message: impl Into<String>) -> Mistake {
        Mistake { at: self.end, message: message.into() }
    }

    /// A mistake in the next token, which is not the `wanted` one.
    pub fn expected(&self, wanted: &str) -> Mistake {
        let word: String = self.rest.chars().take_while(|c| !c.is_whitespace()).take(30).collect();
        let found = if word.is_empty() { "the end of the statement".into() } else { format!("`{word}`") };
        Mistake { at: self.offset(), message: format!("expected {wanted}, found {found}") }
    }

    fn advance(&mut self, length: usize) -> &'a str {
        self.end = self.offset() + length;
        let (token, rest) = self.rest.split_at(length);
        self.rest = rest.trim_start();
        token
    }

    pub fn peek(&self, punctuation: &str) -> bool {
        self.rest.starts_with(punctuation)
    }

    pub fn eat(&mut self, punctuation: &str) -> bool {
        self.peek(punctuation) && !self.advance(punctuation.len()).is_empty()
    }

    pub fn require(&mut self, punctuation: &str) -> Parsed<()> {
        if self.eat(punctuation) { Ok(()) } else { Err(self.expected(&format!("`{punctuation}`"))) }
    }

    pub fn finish(&self) -> Parsed<()> {
        if self.rest.is_empty() { Ok(()) } else { Err(self.expected("the end of the statement")) }
    }

    /// The name or number that comes next, which is empty before punctuation.
    pub fn peek_word(&self) -> &'a str {
        let mut previous = None;
        let ends_word = |&(at, c): &(usize, char)| match (previous.replace(c), c) {
            (None | Some('e' | 'E' | 'p' | 'P'), '-' | '+') => false,
            (_, '.') => self.rest[at..].starts_with(".."),
            _ => !c.is_alphanumeric() && c != '_',
        };
        &self.rest[..self.rest.char_indices().find(ends_word).map_or(self.rest.len(), |(at, _)| at)]
    }

    pub fn is_word_before(&self, punctuation: &str) -> bool {
        self.rest[self.peek_word().len()..].trim_start().starts_with(punctuation)
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        self.peek_word() == word && self.eat(word)
    }

    pub fn name(&mut self, wanted: &str) -> Parsed<&'a str> {
        // In `tile+4` the sign is no exponent's.
        let word = self.peek_word().split('+').next().unwrap_or_default();
        let is_name = word.starts_with(|c: char| c.is_alphabetic() || c == '_') && !word.contains('-');
        if is_name { Ok(self.advance(word.len())) } else { Err(self.expected(wanted)) }
    }

    /// The trimmed text before the next `delimiter`, which is consumed too.
    pub fn until(&mut self, delimiter: &str) -> Option<&'a str> {
        let length = self.rest.find(delimiter)?;
        Some(self.advance(length + delimiter.len())[..length].trim())
    }

    /// A number, and the type that it carries.
    pub fn literal(&mut self) -> Parsed<(Literal, Option<Type>)> {
        if self.eat_word("bits") {
            self.require("(")?;
            let bits = self.whole("a bit pattern")?;
            self.require(")")?;
            let ty = Type::from_name(self.peek_word().trim_start_matches('_'));
            if ty.is_some() {
                self.advance(self.peek_word().len());
            }
            return Ok((Literal::Bits(bits), ty));
        }
        let word = self.peek_word();
        let literal = Literal::from_word(word).ok_or_else(|| self.expected("a number"))?;
        self.advance(word.len());
        Ok(literal)
    }

    /// A whole number that fits in a `T`.
    pub fn whole<T: TryFrom<i128>>(&mut self, wanted: &str) -> Parsed<T> {
        let word = self.peek_word();
        let Some((Literal::Decimal(value) | Literal::Hex(value), None)) = Literal::from_word(word) else {
            return Err(self.expected(wanted));
        };
        self.advance(word.len());
        T::try_from(value).map_err(|_| self.mistake(format!("{word} is out of range for {wanted}")))
    }

    /// Items between commas, up to and including `close`. A comma may follow the last.
    pub fn list<T>(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.eat(",") && !self.peek(close) {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
        }
        Ok(items)
    }
}
