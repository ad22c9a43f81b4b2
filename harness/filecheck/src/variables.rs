//! Variables: what the check file says of them, and what they hold while the input is matched.

use std::collections::{HashMap, HashSet};

use crate::numeric::{self, Format};

/// Splits off the name that `text` starts with. A global one starts with `$`, and a built-in one with `@`.
pub fn split_name(text: &str) -> Option<(&str, &str)> {
    let plain = text.strip_prefix(['$', '@']).unwrap_or(text);
    let rest = plain.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    plain.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_').then(|| text.split_at(text.len() - rest.len()))
}

fn check_definable(name: &str) -> Result<(), String> {
    match split_name(name) {
        Some((_, "")) if !name.starts_with('@') => Ok(()),
        _ => Err(format!("`{name}` cannot be the name of a variable")),
    }
}

/// The variables seen so far in the check file. No name may be both a string and a number.
#[derive(Default)]
pub struct Declarations {
    strings: HashSet<String>,
    /// Each with its format, and the line of its first definition.
    numbers: HashMap<String, (Format, Option<usize>)>,
}

impl Declarations {
    pub fn define_string(&mut self, name: &str) -> Result<(), String> {
        check_definable(name)?;
        if self.numbers.contains_key(name) {
            return Err(format!("`{name}` is already a numeric variable"));
        }
        self.strings.insert(name.into());
        Ok(())
    }

    pub fn define_number(&mut self, name: &str, format: Format, line: Option<usize>) -> Result<(), String> {
        check_definable(name)?;
        if self.strings.contains(name) {
            return Err(format!("`{name}` is already a string variable"));
        }
        let (first_format, _) = self.numbers.entry(name.into()).or_insert((format, line));
        if *first_format == format { Ok(()) } else { Err(format!("`{name}` had another format before")) }
    }

    pub fn use_number(&mut self, name: &str, line: Option<usize>) -> Result<Format, String> {
        if name.starts_with('@') && name != "@LINE" {
            return Err(format!("`{name}` is not a variable; only @LINE starts with `@`"));
        }
        match *self.numbers.entry(name.into()).or_insert((Format::UNSIGNED, None)) {
            (_, defined) if line.is_some() && defined == line => {
                Err(format!("`{name}` is defined in this same directive"))
            }
            (format, _) => Ok(format),
        }
    }
}

#[derive(Default)]
pub struct Values {
    pub strings: HashMap<String, Vec<u8>>,
    pub numbers: HashMap<String, i128>,
}

impl Values {
    /// Applies what follows a `-D`: `NAME=TEXT` or `#FORMAT,NAME=EXPRESSION`.
    pub fn define(&mut self, definition: &str, declared: &mut Declarations) -> Result<(), String> {
        let (name, value) = definition.split_once('=').ok_or("it has no `=`")?;
        let Some(name) = name.strip_prefix('#') else {
            declared.define_string(name)?;
            self.strings.entry(name.into()).or_insert(value.into());
            return Ok(());
        };
        let block = numeric::parse_block(&format!("{name}:{value}"), None, declared)?;
        let value = block.expression.ok_or("it has no value")?.evaluate(self)?;
        self.numbers.extend(block.defines.map(|name| (name, value)));
        Ok(())
    }

    /// Forgets every variable whose name does not start with `$`.
    pub fn forget_locals(&mut self) {
        self.strings.retain(|name, _| name.starts_with('$'));
        self.numbers.retain(|name, _| name.starts_with('$'));
    }
}
