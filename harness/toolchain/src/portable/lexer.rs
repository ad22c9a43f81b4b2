//! LLVM IR text as tokens that join back into the same text.

use std::borrow::Cow;

/// Splits IR into comments, strings, names with their sigils, words, runs of white space and single marks.
pub fn tokens(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let bytes = text.as_bytes();
        let end_of =
            |from: usize, goes_on: fn(u8) -> bool| from + bytes[from..].iter().take_while(|c| goes_on(**c)).count();
        let string_from = |from| (end_of(from, |c| c != b'"') + 1).min(text.len());
        let length = match *bytes.first()? {
            b';' => end_of(0, |c| c != b'\n'),
            b'"' => string_from(1),
            b'%' | b'@' | b'!' if text[1..].starts_with('"') => string_from(2),
            b'%' | b'@' | b'!' | b'#' => end_of(1, is_name),
            c if is_name(c) => end_of(0, is_name),
            c if c.is_ascii_whitespace() => end_of(0, |c| c.is_ascii_whitespace()),
            _ => text.chars().next()?.len_utf8(),
        };
        let token;
        (token, text) = text.split_at(length);
        Some(token)
    })
}

fn is_name(c: u8) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, b'-' | b'$' | b'.' | b'_')
}

/// A token that means something, with the white space and comments after it.
pub struct Token<'a> {
    pub text: Cow<'a, str>,
    pub trivia: Cow<'a, str>,
}

/// A module whose tokens can be rewritten in place. Every line keeps its number.
pub struct Module<'a> {
    pub tokens: Vec<Token<'a>>,
}

impl<'a> Module<'a> {
    pub fn new(text: &'a str) -> Module<'a> {
        let mut list = vec![Token { text: "".into(), trivia: "".into() }];
        for token in tokens(text) {
            match list.last_mut() {
                Some(last) if token.starts_with(|c: char| c == ';' || c.is_ascii_whitespace()) => last.trivia += token,
                _ => list.push(Token { text: token.into(), trivia: "".into() }),
            }
        }
        Module { tokens: list }
    }

    /// Splits the tokens that were set to several.
    pub fn split_again(&mut self) {
        let own = |Token { text, trivia }| Token { text: text.into_owned().into(), trivia: trivia.into_owned().into() };
        self.tokens = Module::new(&self.text()).tokens.into_iter().map(own).collect();
    }

    /// The token at `index`, which is empty past either end.
    pub fn at(&self, index: usize) -> &str {
        self.tokens.get(index).map_or("", |token| &token.text)
    }

    pub fn set(&mut self, index: usize, text: impl Into<String>) {
        self.tokens[index].text = text.into().into();
    }

    pub fn erase(&mut self, range: std::ops::Range<usize>) {
        self.tokens.iter_mut().take(range.end).skip(range.start).for_each(|token| token.text = "".into());
    }

    pub fn has(&self, text: &str) -> bool {
        self.tokens.iter().any(|token| token.text == text)
    }

    /// The indices of the tokens that equal `text`.
    pub fn find(&self, text: &str) -> Vec<usize> {
        (0..self.tokens.len()).filter(|&index| self.at(index) == text).collect()
    }

    /// The tokens of the line that holds `index`. A line goes on while a parenthesis is open.
    pub fn line(&self, index: usize) -> std::ops::Range<usize> {
        let ends_line = |index: usize| self.tokens[index].trivia.contains('\n');
        let start = (0..index).rfind(|&before| ends_line(before)).map_or(0, |before| before + 1);
        let last = self.outside_parentheses(index).find(|&at| ends_line(at));
        start..last.map_or(self.tokens.len(), |last| last + 1)
    }

    /// The indices from `start` on, leaving out each opening parenthesis and what it encloses.
    pub fn outside_parentheses(&self, start: usize) -> impl Iterator<Item = usize> {
        let mut depth = 0;
        (start..self.tokens.len()).filter(move |&index| {
            depth += i64::from(self.at(index) == "(") - i64::from(self.at(index) == ")");
            depth <= 0
        })
    }

    /// The name of the function that the `define` or `declare` at `index` introduces.
    pub fn function_name(&self, index: usize) -> &str {
        (index..self.tokens.len()).map(|at| self.at(at)).find(|token| token.starts_with('@')).unwrap_or("")
    }

    pub fn text(&self) -> String {
        self.tokens.iter().flat_map(|token| [&*token.text, &token.trivia]).collect()
    }
}

/// The name inside a symbol such as `_Z12get_local_idj`.
pub fn unmangled(symbol: &str) -> Option<&str> {
    let mangled = symbol.strip_prefix("_Z")?;
    let (length, rest) = mangled.split_at(mangled.find(|c: char| !c.is_ascii_digit())?);
    rest.get(..length.parse().ok()?)
}
