//! Names and quoted strings.

use std::borrow::Cow;
use std::fmt::{self, Write};
use std::sync::Arc;

/// The name of a value, a block or a type, without its `%` or `@`. It holds LLVM's own spelling, so `%0` is not `%"0"`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Name(Arc<str>);

impl Name {
    /// Any bytes at all. They are quoted if they need to be.
    pub fn new(text: impl AsRef<[u8]>) -> Name {
        let bytes = text.as_ref();
        let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"-$._".contains(byte);
        if bytes.first().is_some_and(|first| !first.is_ascii_digit()) && bytes.iter().all(is_plain) {
            Name(String::from_utf8_lossy(bytes).into())
        } else {
            Name(Quoted(bytes).to_string().into())
        }
    }

    pub fn numbered(number: u32) -> Name {
        Name(number.to_string().into())
    }

    /// From a token, without its sigil.
    pub(crate) fn spelt(token: &str) -> Name {
        match token.starts_with('"') {
            true => Name::new(unquote(token)),
            false if token.bytes().all(|byte| byte.is_ascii_digit()) => {
                token.parse().map_or_else(|_| Name(token.into()), Name::numbered)
            }
            false => Name::new(token),
        }
    }

    /// The number, if it has one in place of a name.
    pub fn number(&self) -> Option<u32> {
        self.0.starts_with(|first: char| first.is_ascii_digit()).then(|| self.0.parse().ok())?
    }

    /// The name itself, with no quotes or escapes.
    pub fn text(&self) -> Cow<'_, str> {
        match self.0.starts_with('"') {
            true => String::from_utf8_lossy(&unquote(&self.0)).into_owned().into(),
            false => Cow::Borrowed(&self.0),
        }
    }

    /// The plain name in an Itanium-mangled one such as `_Z3maxii`, and the mangled parameters after it.
    pub fn unmangled(&self) -> Option<(&str, &str)> {
        let rest = self.0.strip_prefix("_Z")?;
        let (length, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
        rest.split_at_checked(length.parse().ok()?)
    }

    /// What follows `llvm.` in an intrinsic's name.
    pub fn intrinsic(&self) -> Option<&str> {
        self.0.strip_prefix("llvm.")
    }
}

impl From<&str> for Name {
    fn from(text: &str) -> Name {
        Name::new(text)
    }
}

impl PartialEq<str> for Name {
    fn eq(&self, text: &str) -> bool {
        self.text() == text
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Bytes that print as a string literal.
pub(crate) struct Quoted<'a>(pub &'a [u8]);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_char('"')?;
        for &byte in self.0 {
            match byte {
                b' '..=b'~' if byte != b'"' && byte != b'\\' => f.write_char(byte.into())?,
                _ => write!(f, "\\{byte:02X}")?,
            }
        }
        f.write_char('"')
    }
}

/// The bytes of a string literal. As in LLVM, a backslash that starts no escape stands for itself.
pub(crate) fn unquote(literal: &str) -> Vec<u8> {
    let mut rest = &literal.as_bytes()[1..literal.len() - 1];
    let mut bytes = Vec::with_capacity(rest.len());
    let digit = |byte: u8| char::from(byte).to_digit(16);
    loop {
        let (byte, length) = match *rest {
            [] => return bytes,
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', high, low, ..] => digit(high).zip(digit(low)).map_or((b'\\', 1), |(h, l)| ((h * 16 + l) as u8, 3)),
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}
