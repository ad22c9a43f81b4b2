//! Numeric blocks: `[[#FORMAT, NAME: EXPRESSION]]`.

use crate::variables::{Declarations, Values, split_name};

/// The deepest nesting of parentheses and calls.
const MOST_DEPTH: usize = 100;

/// How a number is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    /// `u`, `d`, `x` or `X`.
    conversion: char,
    /// The fewest digits.
    precision: u8,
    with_0x: bool,
}

impl Format {
    pub const UNSIGNED: Format = Format { conversion: 'u', precision: 0, with_0x: false };

    fn prefix(self) -> &'static str {
        if self.with_0x { "0x" } else { "" }
    }

    /// A regular expression for any number in this format.
    pub fn regex(self) -> String {
        let sign = if self.conversion == 'd' { "-?" } else { self.prefix() };
        let letters = match self.conversion {
            'x' => "a-f",
            'X' => "A-F",
            _ => "",
        };
        match self.precision {
            0 => format!("{sign}[0-9{letters}]+"),
            digits => format!("{sign}([1-9{letters}][0-9{letters}]*)?[0-9{letters}]{{{digits}}}"),
        }
    }

    pub fn write(self, value: i128) -> Result<String, String> {
        let (prefix, magnitude, width) = (self.prefix(), value.unsigned_abs(), usize::from(self.precision));
        match self.conversion {
            'd' if value < 0 => Ok(format!("-{magnitude:0width$}")),
            _ if value < 0 => Err(format!("{value} is negative, and its format is unsigned")),
            'x' => Ok(format!("{prefix}{magnitude:0width$x}")),
            'X' => Ok(format!("{prefix}{magnitude:0width$X}")),
            _ => Ok(format!("{magnitude:0width$}")),
        }
    }

    pub fn read(self, text: &[u8]) -> Result<i128, String> {
        let text = String::from_utf8_lossy(text);
        let radix = if matches!(self.conversion, 'x' | 'X') { 16 } else { 10 };
        i128::from_str_radix(&text[self.prefix().len()..], radix)
            .map_err(|_| format!("{text} does not fit in 128 bits"))
    }
}

type Operator = fn(i128, i128) -> Option<i128>;

const FUNCTIONS: [(&str, Operator); 6] = [
    ("add", i128::checked_add),
    ("sub", i128::checked_sub),
    ("mul", i128::checked_mul),
    ("div", i128::checked_div),
    ("max", |a, b| Some(a.max(b))),
    ("min", |a, b| Some(a.min(b))),
];

enum Term {
    Constant(i128),
    Variable(String),
    Apply(Operator),
}

/// An expression, with each operator after its operands.
pub struct Expression(Vec<Term>);

impl Expression {
    pub fn evaluate(&self, values: &Values) -> Result<i128, String> {
        let mut stack = Vec::new();
        for term in &self.0 {
            let value = match term {
                Term::Constant(value) => *value,
                Term::Variable(name) => {
                    *values.numbers.get(name).ok_or_else(|| format!("undefined variable: {name}"))?
                }
                Term::Apply(operator) => {
                    let operands = stack.pop().zip(stack.pop());
                    operands
                        .and_then(|(right, left)| operator(left, right))
                        .ok_or("the expression overflows, or divides by zero")?
                }
            };
            stack.push(value);
        }
        Ok(stack[0])
    }
}

pub struct Block {
    pub format: Format,
    pub defines: Option<String>,
    /// With none, any number matches.
    pub expression: Option<Expression>,
}

/// Parses what follows the `#`. `line` is that of the directive, and `None` on the command line.
pub fn parse_block(mut text: &str, line: Option<usize>, declared: &mut Declarations) -> Result<Block, String> {
    let (mut explicit, mut precision) = (None, 0);
    if let Some((specifier, rest)) = text.split_once(',').filter(|(before, _)| !before.contains('(')) {
        (explicit, precision) = parse_format(specifier.trim())
            .ok_or_else(|| format!("`{specifier}` is not a format such as %d or %#.8x"))?;
        text = rest;
    }
    let (name, text) = text.split_once(':').map_or((None, text), |(name, rest)| (Some(name.trim()), rest));
    let constrained = text.trim_start().strip_prefix("==");
    let mut parser =
        Parser { rest: constrained.unwrap_or(text).trim(), line, declared, terms: Vec::new(), formats: Vec::new() };
    if !parser.rest.is_empty() || constrained.is_some() {
        parser.sum(0)?;
    }
    if !parser.rest.is_empty() {
        return Err(format!("expected `+`, `-` or the end of the expression, found `{}`", parser.rest));
    }
    parser.formats.dedup();
    let format = match (explicit, &parser.formats[..]) {
        (Some(format), _) | (None, &[format]) => format,
        (None, []) => Format { precision, ..Format::UNSIGNED },
        (None, _) => return Err("the variables have different formats, so the expression needs one of its own".into()),
    };
    let expression = (!parser.terms.is_empty()).then_some(Expression(parser.terms));
    if let Some(name) = name {
        declared.define_number(name, format, line)?;
    }
    Ok(Block { format, defines: name.map(str::to_owned), expression })
}

/// The format, if it has a conversion, and the precision.
fn parse_format(specifier: &str) -> Option<(Option<Format>, u8)> {
    let rest = specifier.strip_prefix('%')?;
    let (with_0x, rest) = rest.strip_prefix('#').map_or((false, rest), |rest| (true, rest));
    let conversion = rest.chars().last().filter(|last| "udxX".contains(*last));
    let precision = match &rest[..rest.len() - usize::from(conversion.is_some())] {
        "" => 0,
        digits => digits.strip_prefix('.').filter(|digits| !digits.starts_with('+'))?.parse().ok()?,
    };
    let format = conversion.map(|conversion| Format { conversion, precision, with_0x });
    (!with_0x || matches!(conversion, Some('x' | 'X'))).then_some((format, precision))
}

struct Parser<'a> {
    rest: &'a str,
    line: Option<usize>,
    declared: &'a mut Declarations,
    terms: Vec<Term>,
    /// The format of each variable used.
    formats: Vec<Format>,
}

impl Parser<'_> {
    fn eat(&mut self, mark: char) -> bool {
        self.rest.trim_start().strip_prefix(mark).map(|rest| self.rest = rest).is_some()
    }

    fn require(&mut self, mark: char) -> Result<(), String> {
        if self.eat(mark) { Ok(()) } else { Err(format!("expected `{mark}` in the expression")) }
    }

    fn sum(&mut self, depth: usize) -> Result<(), String> {
        if depth > MOST_DEPTH {
            return Err(format!("the expression nests over {MOST_DEPTH} deep"));
        }
        self.operand(depth)?;
        while let Some(index) = ['+', '-'].into_iter().position(|sign| self.eat(sign)) {
            self.operand(depth)?;
            self.terms.push(Term::Apply(FUNCTIONS[index].1));
        }
        Ok(())
    }

    fn operand(&mut self, depth: usize) -> Result<(), String> {
        if self.eat('(') {
            self.sum(depth + 1)?;
            return self.require(')');
        }
        let Some((name, rest)) = split_name(self.rest.trim_start()) else { return self.literal() };
        self.rest = rest;
        let term = if self.eat('(') {
            let function = FUNCTIONS.iter().find(|(known, _)| *known == name);
            let (_, operator) = function.ok_or_else(|| format!("there is no function `{name}`"))?;
            for end in [',', ')'] {
                self.sum(depth + 1)?;
                self.require(end)?;
            }
            Term::Apply(*operator)
        } else {
            self.formats.push(self.declared.use_number(name, self.line)?);
            match self.line {
                Some(line) if name == "@LINE" => Term::Constant(line as i128),
                _ => Term::Variable(name.into()),
            }
        };
        self.terms.push(term);
        Ok(())
    }

    fn literal(&mut self) -> Result<(), String> {
        let sign = if self.eat('-') { -1 } else { 1 };
        let text = if sign < 0 { self.rest } else { self.rest.trim_start() };
        let (radix, skipped) = match text.as_bytes() {
            [b'0', b'x' | b'X', ..] => (16, 2),
            [b'0', b'b' | b'B', ..] => (2, 2),
            [b'0', b'o', ..] => (8, 2),
            [b'0', b'0'..=b'9', ..] => (8, 1),
            _ => (10, 0),
        };
        let after_prefix = &text[skipped..];
        let (digits, rest) =
            after_prefix.split_at(after_prefix.find(|c: char| !c.is_digit(radix)).unwrap_or(after_prefix.len()));
        let value = i128::from_str_radix(digits, radix)
            .map_err(|_| format!("expected a variable or a number, found `{text}`"))?;
        self.terms.push(Term::Constant(sign * value));
        self.rest = rest;
        Ok(())
    }
}
