//! The two files, and messages that point into them.

use std::ops::Range;

/// The most bytes of a line that a message quotes on each side of its place.
const QUOTED: usize = 200;

/// A file with its line endings, and usually its spacing, made uniform.
pub struct Text {
    pub name: String,
    pub bytes: Vec<u8>,
    /// Where each line starts. Only messages need them.
    line_starts: std::cell::OnceCell<Vec<usize>>,
}

impl Text {
    pub fn new(name: String, raw: &[u8], strict_whitespace: bool) -> Text {
        let mut bytes = Vec::with_capacity(raw.len());
        for (at, &byte) in raw.iter().enumerate() {
            match byte {
                b'\r' if raw.get(at + 1) == Some(&b'\n') => {}
                b' ' | b'\t' if !strict_whitespace => bytes.extend((bytes.last() != Some(&b' ')).then_some(b' ')),
                _ => bytes.push(byte),
            }
        }
        Text { name, bytes, line_starts: Default::default() }
    }

    fn line_starts(&self) -> &[usize] {
        self.line_starts
            .get_or_init(|| [0].into_iter().chain(memchr::memchr_iter(b'\n', &self.bytes).map(|at| at + 1)).collect())
    }

    /// The line that holds `offset`, counted from zero.
    pub fn line_of(&self, offset: usize) -> usize {
        self.line_starts().partition_point(|&start| start <= offset) - 1
    }

    pub fn line(&self, index: usize) -> Range<usize> {
        self.line_starts()[index]..self.line_starts().get(index + 1).map_or(self.bytes.len(), |next| next - 1)
    }

    /// `FILE:LINE:COLUMN: LEVEL: MESSAGE`, then the line with a caret under the place.
    pub fn diagnostic(&self, offset: usize, level: &str, message: &str) -> String {
        let (number, line) = (self.line_of(offset) + 1, self.line(self.line_of(offset)));
        let before = String::from_utf8_lossy(&self.bytes[line.start.max(offset.saturating_sub(QUOTED))..offset]);
        let after = String::from_utf8_lossy(&self.bytes[offset..line.end.min(offset + QUOTED)]);
        let indent: String = before.chars().map(|c| if c == '\t' { c } else { ' ' }).collect();
        format!("{}:{number}:{}: {level}: {message}\n{before}{after}\n{indent}^\n", self.name, offset - line.start + 1)
    }

    /// The lines within `context` of any of the `marked` ones, or all of them, with their numbers.
    pub fn excerpt(&self, marked: &[usize], context: Option<usize>) -> String {
        let (mut text, mut is_skipping) = (format!("Input, from {}:\n", self.name), false);
        for index in 0..=self.line_of(self.bytes.len().saturating_sub(1)) {
            let is_shown = context.is_none_or(|context| marked.iter().any(|mark| mark.abs_diff(index) <= context));
            if is_shown {
                let line = &self.bytes[self.line(index)];
                let line = String::from_utf8_lossy(&line[..line.len().min(2 * QUOTED)]);
                text += &format!("{} {:>5}: {line}\n", if marked.contains(&index) { '>' } else { ' ' }, index + 1);
            } else if !is_skipping {
                text += "      ...\n";
            }
            is_skipping = !is_shown;
        }
        text
    }
}
