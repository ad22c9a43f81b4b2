//! Reading a test's RUN lines and the other directives, by lit's rules.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::Mistake;

const KEYWORDS: [&str; 8] =
    ["RUN:", "DEFINE:", "REDEFINE:", "REQUIRES:", "UNSUPPORTED:", "XFAIL:", "ALLOW_RETRIES:", "END."];

#[derive(Debug, Default)]
pub struct Header {
    /// The RUN, DEFINE and REDEFINE lines, in order.
    pub script: Vec<Directive>,
    pub requires: Vec<Directive>,
    pub unsupported: Vec<Directive>,
    pub xfails: Vec<Directive>,
    pub retries: Option<u32>,
    /// Lines that are nearly directives.
    pub near_misses: Vec<Mistake>,
}

/// A directive with its continuation lines, or one condition of a list.
#[derive(Debug, PartialEq)]
pub struct Directive {
    pub keyword: &'static str,
    pub line: usize,
    pub text: String,
}

impl Header {
    pub fn parse(text: &str) -> Result<Header, Mistake> {
        let mut header = Header::default();
        for (line, content) in std::iter::zip(1.., text.lines().flat_map(|line| line.split('\r'))) {
            let Some((keyword, rest)) = first_keyword(content) else {
                header.near_misses.extend(near_miss(content).map(Mistake::at(line)));
                continue;
            };
            let rest = rest.trim_end();
            let conditions = match keyword {
                "END." if rest.is_empty() => break,
                "END." => continue,
                "REQUIRES:" => &mut header.requires,
                "UNSUPPORTED:" => &mut header.unsupported,
                "XFAIL:" => &mut header.xfails,
                "ALLOW_RETRIES:" => {
                    header.retries = Some(retries(rest, header.retries).map_err(Mistake::at(line))?);
                    continue;
                }
                _ => {
                    add(&mut header.script, Directive { keyword, line, text: with_line_numbers(rest, line) });
                    continue;
                }
            };
            for condition in rest.split(',').map(str::trim).filter(|condition| !condition.is_empty()) {
                add(conditions, Directive { keyword, line, text: condition.into() });
            }
        }
        let all = [&header.script, &header.requires, &header.unsupported, &header.xfails];
        if let Some(Directive { keyword, line, .. }) = all.into_iter().flatten().find(|it| it.text.ends_with('\\')) {
            return Err(Mistake::at(*line)(format!("this ends in `\\`, but no {keyword} line continues it")));
        }
        Ok(header)
    }

    pub fn has_run_line(&self) -> bool {
        self.script.iter().any(|directive| directive.keyword == "RUN:")
    }
}

/// As in lit, a keyword counts anywhere on a line.
fn first_keyword(line: &str) -> Option<(&'static str, &str)> {
    line.match_indices([':', '.']).find_map(|(at, _)| {
        let (head, rest) = line.split_at(at + 1);
        let keyword = KEYWORDS.into_iter().filter(|keyword| head.ends_with(keyword)).max_by_key(|it| it.len())?;
        Some((keyword, rest))
    })
}

fn add(list: &mut Vec<Directive>, directive: Directive) {
    match list.last_mut() {
        Some(last) if last.keyword == directive.keyword && last.text.ends_with('\\') => {
            last.text.pop();
            if last.keyword.ends_with("DEFINE:") {
                last.text.truncate(last.text.trim_end().len());
                last.text.extend([" ", directive.text.trim_start()]);
            } else {
                last.text += &directive.text;
            }
        }
        _ => list.push(directive),
    }
}

fn retries(text: &str, earlier: Option<u32>) -> Result<u32, String> {
    if earlier.is_some() {
        return Err("a test may have only one ALLOW_RETRIES: line".into());
    }
    text.trim().parse().map_err(|_| format!("ALLOW_RETRIES: takes a count, not `{}`", shortened(text.trim())))
}

/// Expands `%(line)`, `%(line+N)` and `%(line-N)`.
fn with_line_numbers(text: &str, line: usize) -> String {
    static LINE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"%\(line(?: *([+-]) *([0-9]{1,9}))?\)").expect("the pattern is valid"));
    if !text.contains("%(line") {
        return text.into();
    }
    let number = |found: &Captures| {
        let offset = found.get(2).and_then(|digits| format!("{}{}", &found[1], digits.as_str()).parse().ok());
        (line as i64 + offset.unwrap_or(0i64)).to_string()
    };
    LINE.replace_all(text, number).into()
}

fn near_miss(line: &str) -> Option<String> {
    let (written, _) = line.trim_start_matches([' ', '\t', ';', '/', '#', '*']).split_once(':')?;
    let word = Some(written.trim_end()).filter(|word| word.len() <= "ALLOW_RETRIES".len() + 1)?;
    let meant = KEYWORDS.into_iter().filter_map(|keyword| keyword.strip_suffix(':')).find(|keyword| {
        // `XUN:` and the like are how people switch a RUN line off.
        word == *keyword || *keyword != "RUN" && strsim::osa_distance(word, keyword) == 1
    })?;
    Some(format!("`{written}:` is not a directive, so it does nothing; did you mean `{meant}:`?"))
}

/// The start of a user's text, for a message.
pub fn shortened(text: &str) -> String {
    text.char_indices().nth(100).map_or(text.into(), |(end, _)| format!("{}...", &text[..end]))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(directives: &[Directive]) -> Vec<(usize, &str)> {
        directives.iter().map(|directive| (directive.line, directive.text.trim())).collect()
    }

    #[test]
    fn continuations_join() {
        let text =
            "; RUN: a \\ \r\nx\n; RUN: b %(line-1)\nREDEFINE: %{x} = 1  \\\nREDEFINE:   2\nXFAIL: a, b && \\\nXFAIL: c";
        let header = Header::parse(text).unwrap();
        assert_eq!(texts(&header.script), [(1, "a  b 2"), (4, "%{x} = 1 2")]);
        assert_eq!(header.script[1].keyword, "REDEFINE:");
        assert_eq!(texts(&header.xfails), [(6, "a"), (6, "b && c")]);
    }

    #[test]
    fn only_a_bare_end_stops_the_search() {
        let header = Header::parse("THE END. Or not\nRUN: a\n; END.\nRUN: b").unwrap();
        assert_eq!(texts(&header.script), [(2, "a")]);
    }

    #[test]
    fn a_dangling_continuation_is_a_mistake() {
        assert_eq!(Header::parse("\nRUN: a \\\nDEFINE: %{x} = 1\nRUN: b").unwrap_err().line, 2);
    }

    #[test]
    fn near_misses_are_noticed() {
        let header = Header::parse("; RUN : a\n; REQUIRE: b\n; XUN: c\n; NOTE: d").unwrap();
        assert_eq!(header.near_misses.iter().map(|miss| miss.line).collect::<Vec<_>>(), [1, 2]);
    }
}
