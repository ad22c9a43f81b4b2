//! Finding the statements in a plan file, or in the comments of a source.

use std::collections::HashSet;
use std::ops::Range;
use std::path::Path;

use crate::Mistake;

/// Where the statements of a file stand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// A plan file: every line is a statement, a `#` comment or blank.
    Bare,
    /// In `//` and `/* */` comments.
    C,
    /// In `;` comments.
    Llvm,
    /// In `;`, `//` and `/* */` comments, and in lines that start with `#`.
    Assembly,
    /// At the start of any line, after comment marks if there are some. Other lines are ignored.
    Text,
}

impl Syntax {
    /// The syntax of a file, by its extension or else by what it holds.
    pub fn of(path: &Path, text: &str) -> Syntax {
        let is_bare = |line: &str| Keyword::starting(line.trim_start_matches(['\u{feff}', ' ', '\t'])).is_some();
        match &*path.extension().unwrap_or_default().to_string_lossy().to_lowercase() {
            "plan" => Syntax::Bare,
            "hip" | "cl" | "cu" | "c" | "cc" | "cpp" | "cxx" | "h" | "hh" | "hpp" | "comp" | "hlsl" | "slang" => {
                Syntax::C
            }
            "ll" | "spvasm" => Syntax::Llvm,
            "s" => Syntax::Assembly,
            _ if text.lines().any(is_bare) && !text.contains("RUN:") => Syntax::Bare,
            _ => Syntax::Text,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keyword {
    Buffer,
    Launch,
    Expect,
    Print,
    Tolerance,
}

const KEYWORDS: [(&str, Keyword); 5] = [
    ("BUFFER", Keyword::Buffer),
    ("LAUNCH", Keyword::Launch),
    ("EXPECT", Keyword::Expect),
    ("PRINT", Keyword::Print),
    ("TOLERANCE", Keyword::Tolerance),
];

impl Keyword {
    /// The keyword that `line` starts with, and what follows its colon.
    fn starting(line: &str) -> Option<(Keyword, &str)> {
        KEYWORDS
            .iter()
            .find_map(|&(name, keyword)| Some((keyword, line.strip_prefix(name)?.trim_start().strip_prefix(':')?)))
    }

    /// Whether `text` has the look of this statement's operands, and not of prose.
    fn could_take(self, text: &str) -> bool {
        let mut words = text.split([' ', '\t', '[']).filter(|word| !word.is_empty());
        match self {
            Keyword::Buffer => text.contains('[') && words.nth(1).and_then(crate::Type::from_name).is_some(),
            Keyword::Launch => text.split_once("<<<").is_some_and(|(name, _)| name.split_whitespace().count() == 1),
            Keyword::Expect => text.split_once("==").is_some_and(|(name, _)| name.split_whitespace().count() == 1),
            Keyword::Print => text.split_whitespace().count() == 1 && !text.ends_with('.'),
            Keyword::Tolerance => words.nth(1) == Some("within"),
        }
    }
}

/// One statement, continuations included.
pub struct Statement {
    pub keyword: Keyword,
    /// The offset of `text` in the file.
    pub start: usize,
    /// What follows the colon, with comment marks and the like blanked out so that offsets stay true.
    pub text: String,
}

/// Finds every statement of a file.
pub fn find(text: &str, syntax: Syntax) -> Result<Vec<Statement>, Mistake> {
    let check_prefixes: HashSet<&str> = text
        .lines()
        .filter(|line| line.contains("RUN:") && line.contains("-prefix"))
        .flat_map(|line| line.split(|c| !is_word(c)))
        .collect();
    let mut statements = Vec::new();
    let mut lines = candidate_lines(text, syntax);
    while let Some(line) = lines.next() {
        let Some(line) = line.filter(|line| !line.is_empty()) else { continue };
        match Keyword::starting(&text[line.clone()]) {
            Some((keyword, rest)) => {
                statements.push(gather(text, keyword, line.end - rest.len()..line.end, &mut lines)?)
            }
            None => {
                if let Some(message) = objection(&text[line.clone()], syntax, &check_prefixes) {
                    return Err(Mistake { at: line.start, message });
                }
            }
        }
    }
    Ok(statements)
}

/// The line of the first thing in a file that looks like an EXPECT, whether or not the file's plan is sound.
pub fn first_expect(text: &str, syntax: Syntax) -> Option<usize> {
    let is_expect = |line: &Range<usize>| matches!(Keyword::starting(&text[line.clone()]), Some((Keyword::Expect, rest)) if Keyword::Expect.could_take(rest));
    candidate_lines(text, syntax).position(|line| line.as_ref().is_some_and(is_expect)).map(|index| index + 1)
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '-'
}

/// Why a line that is no statement cannot be ignored.
fn objection(line: &str, syntax: Syntax, check_prefixes: &HashSet<&str>) -> Option<String> {
    let (word, rest) = line.split_at(line.find(|c| !is_word(c)).unwrap_or(line.len()));
    let after_colon = rest.trim_start().strip_prefix(':');
    let shown: String = line.split([' ', '\t', ':']).next()?.chars().take(40).collect();
    let capitals = shown.to_uppercase();
    let near = KEYWORDS.iter().find(|(name, keyword)| {
        let in_capitals = word == capitals;
        let could_take = || keyword.could_take(after_colon.unwrap_or(rest).trim());
        word.len().abs_diff(name.len()) <= 2
            && match (strsim::osa_distance(&capitals, name), after_colon) {
                (0..=1, Some(_)) if in_capitals => true,
                (0..=2, _) if syntax == Syntax::Bare => true,
                (0..=2, Some(_)) => (in_capitals || *keyword != Keyword::Print) && could_take(),
                (0, None) => in_capitals && could_take(),
                _ => false,
            }
    });
    match near {
        Some((name, _)) if !check_prefixes.contains(word) => {
            Some(format!("`{shown}` is not a statement; did you mean `{name}:`?"))
        }
        _ if syntax == Syntax::Bare && !line.starts_with('#') => {
            Some(format!("`{shown}` is not a statement; expected BUFFER:, LAUNCH:, EXPECT:, PRINT: or TOLERANCE:"))
        }
        _ => None,
    }
}

/// Joins the first line of a statement to those that continue it.
fn gather(
    text: &str,
    keyword: Keyword,
    first: Range<usize>,
    lines: &mut impl Iterator<Item = Option<Range<usize>>>,
) -> Result<Statement, Mistake> {
    let mut statement = Statement { keyword, start: first.start, text: String::new() };
    let (mut line, mut depth, mut in_chevrons) = (first, 0usize, false);
    loop {
        let mut content = &text[line.clone()];
        let mut in_string = false;
        for (at, byte) in content.bytes().enumerate() {
            match byte {
                b'"' => in_string = !in_string,
                _ if in_string => {}
                b'(' | b'[' | b'{' => depth += 1,
                b')' | b']' | b'}' => depth = depth.saturating_sub(1),
                b'<' if content[at..].starts_with("<<<") => in_chevrons = true,
                b'>' => in_chevrons = false,
                b'#' => {
                    content = content[..at].trim_end();
                    break;
                }
                _ => {}
            }
        }
        let continued = content.strip_suffix('\\');
        let gap = line.start - statement.start - statement.text.len();
        statement.text.extend(std::iter::repeat_n(' ', gap));
        statement.text.push_str(continued.unwrap_or(content));
        if continued.is_none() && depth == 0 && !in_chevrons {
            return Ok(statement);
        }
        let next = lines.next().flatten();
        line = match next.map(|next| (Keyword::starting(&text[next.clone()]), next)) {
            Some((None, next)) => next,
            // As with RUN lines, the line after a backslash may repeat the keyword.
            Some((Some((again, rest)), next)) if again == keyword && continued.is_some() => {
                next.end - rest.len()..next.end
            }
            _ => {
                let why = if continued.is_some() { "no line continues its `\\`" } else { "a bracket is never closed" };
                return Err(Mistake { at: statement.start, message: format!("this statement does not end: {why}") });
            }
        };
    }
}

/// For each line, the trimmed part where a statement could stand. A line of code with no comment has none.
fn candidate_lines(text: &str, syntax: Syntax) -> impl Iterator<Item = Option<Range<usize>>> {
    let mut in_block = false;
    text.split_inclusive(['\n', '\r'])
        .scan(false, |after_return, line| {
            let is_tail_of_crlf = *after_return && line == "\n";
            *after_return = line.ends_with('\r');
            Some((!is_tail_of_crlf).then_some(line))
        })
        .flatten()
        .map(move |line| {
            let line = line.trim_start_matches('\u{feff}').trim();
            let part = match syntax {
                Syntax::Bare => line,
                Syntax::Text => line.trim_start_matches(['/', ';', '#', '*']),
                Syntax::Assembly if line.starts_with('#') => line.trim_start_matches('#'),
                _ if line.is_empty() => line,
                _ => comment(line, syntax, &mut in_block)?,
            }
            .trim();
            let start = part.as_ptr().addr() - text.as_ptr().addr();
            Some(start..start + part.len())
        })
}

/// The text of the first comment on a line of source.
fn comment<'a>(line: &'a str, syntax: Syntax, in_block: &mut bool) -> Option<&'a str> {
    let mut block = line;
    if !*in_block {
        let mut in_string = false;
        let (at, _) = line.bytes().enumerate().find(|&(at, byte)| {
            in_string ^= byte == b'"' && !line[..at].ends_with(['\\', '\'']);
            !in_string
                && match byte {
                    b';' => syntax != Syntax::C,
                    b'/' => syntax != Syntax::Llvm && line[at + 1..].starts_with(['/', '*']),
                    _ => false,
                }
        })?;
        match line[at..].strip_prefix("/*") {
            Some(inside) => block = inside,
            None => return Some(line[at..].trim_start_matches([';', '/', '!'])),
        }
    }
    let closed = block.split_once("*/");
    *in_block = closed.is_none();
    Some(closed.map_or(block, |(inside, _)| inside).trim_start_matches(['*', '!']))
}
