//! The grammar of lit's shell. It has quotes, globs, pipes, redirections and lists, and nothing else: `$X`, `a(b)` and
//! `x{a,b}` are plain text.

use std::ffi::OsString;
use std::iter::Peekable;
use std::os::unix::ffi::OsStringExt;
use std::str::Chars;

/// The start of 256 private-use characters, each of which stands for a byte that has no meaning to the shell.
const INERT: u32 = 0xf_ff00;

/// Text that substitution and the shell pass on as it is, inside quotes or outside them.
pub fn inert(bytes: &[u8]) -> String {
    bytes.iter().filter_map(|&byte| char::from_u32(INERT + u32::from(byte))).collect()
}

/// The bytes that some partly inert text stands for.
pub fn literal(text: &str) -> OsString {
    let mut bytes = Vec::with_capacity(text.len());
    for c in text.chars() {
        match u32::from(c).checked_sub(INERT).and_then(|byte| u8::try_from(byte).ok()) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(c.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    OsString::from_vec(bytes)
}

/// Pipelines, each with the operator before it. As in lit, all three operators group to the left with one precedence.
pub type List = Vec<(Join, Vec<Simple>)>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Join {
    Always,
    IfPassed,
    IfFailed,
}

/// One command of a pipeline.
#[derive(Debug, Default, PartialEq)]
pub struct Simple {
    pub words: Vec<Word>,
    pub redirections: Vec<(Redirection, Word)>,
}

/// A word with its quotes removed. What they held has become inert, if a glob could mistake it.
#[derive(Debug, PartialEq)]
pub struct Word(pub String);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Redirection {
    Read,
    Write {
        stream: usize,
        appends: bool,
    },
    WriteBoth,
    /// Its word is the number of the other stream.
    Duplicate {
        stream: usize,
    },
}

impl std::fmt::Display for Redirection {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let number = |stream| if stream == 2 { "2" } else { "" };
        match *self {
            Redirection::Read => f.write_str("< "),
            Redirection::Write { stream, appends } => {
                write!(f, "{}{} ", number(stream), if appends { ">>" } else { ">" })
            }
            Redirection::WriteBoth => f.write_str("&> "),
            Redirection::Duplicate { stream } => write!(f, "{}>&", number(stream)),
        }
    }
}

enum Token {
    Word(Word),
    Redirection(Redirection),
    Pipe,
    Join(Join),
}

pub fn parse(line: &str) -> Result<List, String> {
    let mut chars = line.chars().peekable();
    let (mut list, mut pipeline, mut simple, mut join) = (List::new(), Vec::new(), Simple::default(), Join::Always);
    loop {
        match token(&mut chars)? {
            Some(Token::Word(word)) => simple.words.push(word),
            Some(Token::Redirection(redirection)) => {
                let Some(Token::Word(word)) = token(&mut chars)? else {
                    return Err(format!("`{}` lacks its file", redirection.to_string().trim_end()));
                };
                let redirection = match redirection {
                    Redirection::Duplicate { .. } if word.0 == "1" || word.0 == "2" => redirection,
                    Redirection::Duplicate { stream: 1 } => Redirection::WriteBoth,
                    Redirection::Duplicate { .. } => return Err("`2>&` must be followed by 1".into()),
                    other => other,
                };
                simple.redirections.push((redirection, word));
            }
            None if simple == Simple::default() && pipeline.is_empty() && join == Join::Always => return Ok(list),
            _ if simple.words.is_empty() => return Err("an operator lacks its command".into()),
            Some(Token::Pipe) => pipeline.push(std::mem::take(&mut simple)),
            end => {
                pipeline.push(std::mem::take(&mut simple));
                list.push((join, std::mem::take(&mut pipeline)));
                let Some(Token::Join(next)) = end else { return Ok(list) };
                join = next;
            }
        }
    }
}

fn token(chars: &mut Peekable<Chars>) -> Result<Option<Token>, String> {
    while chars.next_if(|c| c.is_whitespace()).is_some() {}
    let (mut text, mut is_quoted) = (String::new(), false);
    while let Some(c) = chars.next_if(|c| !c.is_whitespace() && !"|&;<>".contains(*c)) {
        is_quoted |= "'\"\\".contains(c);
        match c {
            '\'' | '"' => quoted(c, chars, &mut text)?,
            '\\' => push_plain(chars.next().unwrap_or(c), &mut text),
            _ => text.push(c),
        }
    }
    let is_number = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let names_a_stream = is_number && !is_quoted && matches!(chars.peek(), Some('<' | '>'));
    if (is_quoted || !text.is_empty()) && !names_a_stream {
        return Ok(Some(Token::Word(Word(text))));
    }
    let Some(first) = chars.next() else { return Ok(None) };
    let mut eat = |c| chars.next_if_eq(&c).is_some();
    Ok(Some(match (&*text, first) {
        (_, ';') => Token::Join(Join::Always),
        (_, '|') if eat('|') => Token::Join(Join::IfFailed),
        (_, '|') => Token::Pipe,
        (_, '&') if eat('&') => Token::Join(Join::IfPassed),
        (_, '&') if eat('>') => Token::Redirection(Redirection::WriteBoth),
        (_, '&') => return Err("`&` is not supported: nothing runs in the background".into()),
        ("" | "0", '<') => Token::Redirection(Redirection::Read),
        ("" | "1" | "2", '>') => {
            let stream = if text == "2" { 2 } else { 1 };
            Token::Redirection(if eat('&') {
                Redirection::Duplicate { stream }
            } else {
                Redirection::Write { stream, appends: eat('>') }
            })
        }
        _ => return Err(format!("`{text}{first}` is not supported: the streams are 0, 1 and 2")),
    }))
}

fn quoted(quote: char, chars: &mut Peekable<Chars>, text: &mut String) -> Result<(), String> {
    loop {
        match chars.next().ok_or_else(|| format!("a {quote} is never closed"))? {
            c if c == quote => return Ok(()),
            '\\' if quote == '"' => text.push(chars.next_if(|c| "\"\\$".contains(*c)).unwrap_or('\\')),
            c => push_plain(c, text),
        }
    }
}

fn push_plain(c: char, text: &mut String) {
    if "*?[]".contains(c) { *text += &inert(&[c as u8]) } else { text.push(c) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<OsString> {
        parse(line).unwrap()[0].1[0].words.iter().map(|word| literal(&word.0)).collect()
    }

    #[test]
    fn quotes_follow_lit() {
        assert_eq!(words(r#"a"b c"'d\' "" "\"\\\n\$" e\ f $X"#), [r"ab cd\", "", r#""\\n$"#, "e f", "$X"]);
    }

    #[test]
    fn inert_text_is_one_word_in_any_quotes() {
        let awkward = "a b'\"|;>*%s\\é";
        let text = inert(awkward.as_bytes());
        assert_eq!(words(&format!("{text} '{text}' \"{text}\"")), [awkward; 3]);
    }

    #[test]
    fn only_a_bare_number_names_a_stream() {
        let list = parse("a2>x '2'>y 2>>z 2>&1").unwrap();
        let shown: Vec<_> = list[0].1[0].redirections.iter().map(|(how, word)| format!("{how}{}", word.0)).collect();
        assert_eq!(shown, ["> x", "> y", "2>> z", "2>&1"]);
    }

    #[test]
    fn malformed_lines_are_refused() {
        for line in ["a |", "| a", "a && && b", "a &&", "a >", "a > | b", "a & b", "a 'b", "a 3> x", "> x"] {
            assert!(parse(line).is_err(), "{line}");
        }
    }
}
