//! The boolean expressions of REQUIRES, UNSUPPORTED, XFAIL and `%if`.

use std::collections::BTreeSet;

use regex::Regex;

/// The deepest nesting of parentheses in an expression, and of `%if`.
pub const MAX_NESTING: usize = 100;

pub type Features = BTreeSet<String>;

/// Whether `expression` holds. `true` is always a feature.
pub fn holds(expression: &str, features: &Features) -> Result<bool, String> {
    let mut parser = Parser { rest: expression, features, depth: 0 };
    let value = parser.any().and_then(|value| match parser.rest.trim() {
        "" => Ok(value),
        rest => Err(format!("expected `&&`, `||` or the end before `{rest}`")),
    });
    value.map_err(|why| format!("in the condition `{}`: {why}", crate::directives::shortened(expression.trim())))
}

struct Parser<'a> {
    rest: &'a str,
    features: &'a Features,
    depth: usize,
}

impl Parser<'_> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn any(&mut self) -> Result<bool, String> {
        let mut value = self.all()?;
        while self.eat("||") {
            value |= self.all()?;
        }
        Ok(value)
    }

    fn all(&mut self) -> Result<bool, String> {
        let mut value = self.operand()?;
        while self.eat("&&") {
            value &= self.operand()?;
        }
        Ok(value)
    }

    fn operand(&mut self) -> Result<bool, String> {
        let mut is_negated = false;
        while self.eat("!") {
            is_negated = !is_negated;
        }
        if !self.eat("(") {
            return Ok(self.feature()? != is_negated);
        }
        self.depth += 1;
        if self.depth > MAX_NESTING {
            return Err(format!("parentheses nest deeper than the limit of {MAX_NESTING}"));
        }
        let value = self.any()?;
        self.depth -= 1;
        if self.eat(")") { Ok(value != is_negated) } else { Err("a `(` is never closed".into()) }
    }

    /// A name, any part of which may be a `{{regex}}`.
    fn feature(&mut self) -> Result<bool, String> {
        let start = self.rest.trim_start();
        let (mut rest, mut pattern) = (start, String::new());
        loop {
            let end = rest.find(|c: char| !c.is_ascii_alphanumeric() && !"-+=._".contains(c)).unwrap_or(rest.len());
            pattern += &regex::escape(&rest[..end]);
            rest = &rest[end..];
            let Some((regex, after)) = rest.strip_prefix("{{").and_then(|inside| inside.split_once("}}")) else {
                break;
            };
            pattern += &format!("(?:{regex})");
            rest = after;
        }
        self.rest = rest;
        match &start[..start.len() - rest.len()] {
            "" => Err("a feature's name is missing".into()),
            name if !name.contains("{{") => Ok(name == "true" || self.features.contains(name)),
            _ => {
                let regex = Regex::new(&format!("^{pattern}$")).map_err(|error| error.to_string())?;
                Ok(regex.is_match("true") || self.features.iter().any(|feature| regex.is_match(feature)))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn evaluate(expression: &str) -> Result<bool, String> {
        holds(expression, &["llvm-22", "target=x86_64-pc-linux"].map(String::from).into())
    }

    #[test]
    fn and_binds_tighter_than_or() {
        assert_eq!(evaluate("true || no && no"), Ok(true));
        assert_eq!(evaluate("(true || no) && no"), Ok(false));
        assert_eq!(evaluate("!no && !!llvm-22 && !(no || llvm-2)"), Ok(true));
    }

    #[test]
    fn a_regex_must_match_a_whole_feature() {
        assert_eq!(evaluate("target={{x86_64|arm}}-{{.*}}"), Ok(true));
        assert_eq!(evaluate("llvm-{{2}}"), Ok(false));
        assert_eq!(evaluate("llvm.{{22}}"), Ok(false));
    }

    #[test]
    fn malformed_expressions_are_refused() {
        for expression in ["", "a b", "a &", "(a", "a)", "a || ", "*", "{{(}}", &"(".repeat(100_000)] {
            assert!(evaluate(expression).is_err(), "{expression}");
        }
    }
}
