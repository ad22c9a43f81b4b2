//! Reading text: the cursor that the rules of the grammar share.

mod instructions;
mod items;
mod lexer;
mod values;

use std::ops::Range;
use std::str::FromStr;

use lexer::Token;
use logos::{Lexer, Logos};

use crate::name::unquote;
use crate::{Module, Name, Op, Operand, TargetType, Type};

/// The most bytes of text in a module.
pub const MAX_BYTES: usize = 256 << 20;
/// How deeply types, constants and metadata may nest.
pub const MAX_DEPTH: usize = 100;

/// Prints as `LINE:COLUMN: problem`, for the caller to put the file's name before.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}:{column}: {problem}")]
pub struct Error {
    pub line: u32,
    pub column: u32,
    pub problem: Problem,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Problem {
    #[error("expected {wanted}, but found {}", if found.is_empty() { "the end".into() } else { format!("`{found}`") })]
    Expected { wanted: String, found: String },
    #[error("types, constants and metadata may nest at most {MAX_DEPTH} deep")]
    TooDeep,
    #[error("the module has {0} bytes, and the limit is {limit} MiB; split it with llvm-extract", limit = MAX_BYTES >> 20)]
    TooLarge(usize),
}

type Result<T> = std::result::Result<T, Error>;

impl Module {
    pub fn read(text: &str) -> Result<Module> {
        if text.len() > MAX_BYTES {
            return Err(Error { line: 1, column: 1, problem: Problem::TooLarge(text.len()) });
        }
        Reader::new(text).module()
    }
}

impl FromStr for Type {
    type Err = Error;

    fn from_str(text: &str) -> Result<Type> {
        Reader::new(text).whole(Reader::ty)
    }
}

/// The triple that a module's text states. The rest of the text need not be readable.
pub fn stated_triple(text: &str) -> Option<String> {
    let mut reader = Reader::new(text);
    while reader.token != Token::End {
        if reader.take() == "target" && reader.eat("triple") && reader.eat("=") {
            return reader.string().ok();
        }
    }
    None
}

impl Type {
    /// Its parts, if it is a target's own type.
    pub fn target(&self) -> Option<TargetType> {
        let Type::Other(text) = self else { return None };
        fn parts(reader: &mut Reader) -> Result<TargetType> {
            let mut parts = TargetType { name: reader.string()?, ..TargetType::default() };
            while reader.eat(",") {
                match reader.optional(|text| text.parse().ok()) {
                    Some(number) => parts.numbers.push(number),
                    None => parts.types.push(reader.ty()?),
                }
            }
            Ok(parts)
        }
        Reader::new(text.strip_prefix("target")?).whole(|reader| reader.within("(", parts, ")")).ok()
    }
}

impl FromStr for Op {
    type Err = Error;

    fn from_str(text: &str) -> Result<Op> {
        Ok(Reader::new(text).whole(Reader::instruction)?.op)
    }
}

impl FromStr for Operand {
    type Err = Error;

    fn from_str(text: &str) -> Result<Operand> {
        Reader::new(text).whole(Reader::operand)
    }
}

struct Reader<'a> {
    lexer: Lexer<'a, Token>,
    /// The token that comes next, with its place.
    token: Token,
    span: Range<usize>,
    line: u32,
    /// Where the one before it ended.
    last_end: usize,
    depth: usize,
}

impl<'a> Reader<'a> {
    fn new(text: &'a str) -> Reader<'a> {
        let mut reader =
            Reader { lexer: Token::lexer(text), token: Token::End, span: 0..0, line: 1, last_end: 0, depth: 0 };
        reader.take();
        reader
    }

    fn whole<T>(mut self, rule: fn(&mut Self) -> Result<T>) -> Result<T> {
        let thing = rule(&mut self)?;
        self.token_of(Token::End, "the end")?;
        Ok(thing)
    }

    /// The text of the token that comes next.
    fn text(&self) -> &'a str {
        self.lexer.source().get(self.span.clone()).unwrap_or("?")
    }

    /// Moves on, and gives the text of the token that it passed.
    fn take(&mut self) -> &'a str {
        let (text, source) = (self.text(), self.lexer.source());
        let (token, span) = match self.lexer.next() {
            Some(token) => (token.unwrap_or(Token::Invalid), self.lexer.span()),
            None => (Token::End, source.len()..source.len()),
        };
        self.line +=
            source.as_bytes()[self.span.start..span.start].iter().filter(|&&byte| byte == b'\n').count() as u32;
        (self.last_end, self.token, self.span) = (self.span.end, token, span);
        text
    }

    /// The token after the next.
    fn second(&self) -> (Token, &'a str) {
        let mut ahead = self.lexer.clone();
        (ahead.next().map_or(Token::End, |token| token.unwrap_or(Token::Invalid)), ahead.slice())
    }

    fn fail<T>(&self, problem: Problem) -> Result<T> {
        let before = &self.lexer.source().as_bytes()[..self.span.start];
        let column = before.iter().rev().take_while(|&&byte| byte != b'\n').count() as u32 + 1;
        Err(Error { line: self.line, column, problem })
    }

    fn expected<T>(&self, wanted: &str) -> Result<T> {
        self.fail(Problem::Expected { wanted: wanted.into(), found: self.text().chars().take(40).collect() })
    }

    fn eat(&mut self, text: &str) -> bool {
        let is_there = self.text() == text;
        if is_there {
            self.take();
        }
        is_there
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { self.expected(&format!("`{text}`")) }
    }

    fn token_of(&mut self, token: Token, wanted: &str) -> Result<&'a str> {
        if self.token == token { Ok(self.take()) } else { self.expected(wanted) }
    }

    /// Takes the next token if `read` makes something of it.
    fn optional<T>(&mut self, read: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        read(self.text()).inspect(|_| _ = self.take())
    }

    fn required<T>(&mut self, wanted: &str, read: impl FnOnce(&'a str) -> Option<T>) -> Result<T> {
        self.optional(read).map_or_else(|| self.expected(wanted), Ok)
    }

    fn number<T: FromStr>(&mut self) -> Result<T> {
        self.required("a number that is not too large", |text| text.parse().ok())
    }

    /// The number in `!7` or `#7`.
    fn numbered(&mut self, token: Token) -> Result<u32> {
        let is_there = self.token == token;
        self.required("a `!` or `#` and its number", |text| is_there.then(|| text[1..].parse().ok())?)
    }

    fn bytes(&mut self) -> Result<Vec<u8>> {
        Ok(unquote(self.token_of(Token::String, "a string")?))
    }

    fn string(&mut self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes()?).into_owned())
    }

    fn name(&mut self, token: Token) -> Result<Name> {
        let wanted = if token == Token::Global { "a name such as `@f`" } else { "a name such as `%x`" };
        Ok(Name::spelt(&self.token_of(token, wanted)?[1..]))
    }

    /// Things with commas between, and then `close`.
    fn list<T>(&mut self, close: &str, mut rule: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut things = Vec::new();
        while !self.eat(close) {
            if !things.is_empty() && !self.eat(",") {
                return self.expected(&format!("`,` or `{close}`"));
            }
            things.push(rule(self)?);
        }
        Ok(things)
    }

    fn within<T>(&mut self, open: &str, rule: impl FnOnce(&mut Self) -> Result<T>, close: &str) -> Result<T> {
        self.expect(open)?;
        let thing = rule(self)?;
        self.expect(close)?;
        Ok(thing)
    }

    /// A comma, and then something.
    fn then<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect(",")?;
        rule(self)
    }

    fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= MAX_DEPTH {
            return self.fail(Problem::TooDeep);
        }
        self.depth += 1;
        let thing = rule(self);
        self.depth -= 1;
        thing
    }

    /// The tokens up to one of `stops` that is outside brackets, on one line and without comments.
    fn verbatim(&mut self, stops: &[&str]) -> Result<String> {
        let (mut text, mut depth) = (String::new(), 0usize);
        while depth > 0 || !stops.contains(&self.text()) {
            match self.text() {
                _ if matches!(self.token, Token::End | Token::Invalid) => return self.expected("a closing bracket"),
                "(" | "[" | "{" | "<" => depth += 1,
                ")" | "]" | "}" | ">" if depth == 0 => return self.expected(&format!("`{}`", stops[0])),
                ")" | "]" | "}" | ">" => depth -= 1,
                _ => {}
            }
            if !text.is_empty() && self.last_end < self.span.start {
                text.push(' ');
            }
            text += self.take();
        }
        Ok(text)
    }

    /// What stands between the parentheses that come next.
    fn parenthesised(&mut self) -> Result<String> {
        self.within("(", |reader| reader.verbatim(&[")"]), ")")
    }
}
