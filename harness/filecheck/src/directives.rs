//! Finding the directives in a check file.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::options::Options;
use crate::pattern::Pattern;
use crate::text::Text;
use crate::variables::Declarations;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// So many matches in a row. A plain directive is a count of one.
    Count(u32),
    Next,
    Same,
    Empty,
    Not,
    Dag,
    Label,
}

pub const SUFFIXES: [(&str, Kind); 6] = [
    ("NEXT", Kind::Next),
    ("SAME", Kind::Same),
    ("EMPTY", Kind::Empty),
    ("NOT", Kind::Not),
    ("DAG", Kind::Dag),
    ("LABEL", Kind::Label),
];

pub struct Directive {
    pub kind: Kind,
    pub pattern: Pattern,
    /// As it is written, such as `CHECK-NEXT`.
    pub name: String,
    /// Where its pattern starts in the check file. One from `--implicit-check-not` is nowhere.
    pub offset: Option<usize>,
}

#[derive(Default)]
pub struct CheckFile {
    pub directives: Vec<Directive>,
    pub implicit_nots: Vec<Directive>,
    /// Messages about what looks like a directive and is none.
    pub warnings: Vec<String>,
}

pub fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_'
}

/// Parses a check file, or gives the message that says why not.
pub fn parse(file: &Text, options: &Options, declared: &mut Declarations) -> Result<CheckFile, String> {
    let mut parsed = CheckFile::default();
    for text in &options.implicit_nots {
        let name = format!("--implicit-check-not='{text}'");
        let pattern = pattern(Kind::Not, false, text.as_bytes(), None, options, declared);
        let pattern = pattern.map_err(|why| format!("error: {name}: {why}\n"))?;
        parsed.implicit_nots.push(Directive { kind: Kind::Not, pattern, name, offset: None });
    }
    let mut unused: BTreeSet<&str> = options.prefixes.iter().map(String::as_str).collect();
    let mut has_anchor = false;
    for (number, line) in lines(&file.bytes) {
        let text = &file.bytes[line.clone()];
        let Some(found) = first_directive(text, options, |at, message| {
            parsed.warnings.push(file.diagnostic(line.start + at, "warning", &message))
        }) else {
            continue;
        };
        let Head { kind, is_literal, length } =
            found.head.map_err(|why| file.diagnostic(line.start + found.at, "error", why))?;
        let name = String::from_utf8_lossy(&text[found.at..][..length - 1]).into_owned();
        let mut rest = &text[found.at + length..];
        if !(options.strict_whitespace && options.match_full_lines) {
            rest = &rest[rest.iter().take_while(|byte| b" \t".contains(byte)).count()..];
        }
        let offset = line.end - rest.len();
        let refuse = |why: String| file.diagnostic(offset, "error", &format!("{name}: {why}"));
        if matches!(kind, Kind::Next | Kind::Same | Kind::Empty) && !has_anchor {
            return Err(refuse(format!("no `{}:` comes before it", found.prefix)));
        }
        let pattern = pattern(kind, is_literal, rest, Some(number), options, declared).map_err(refuse)?;
        has_anchor |= !matches!(kind, Kind::Not | Kind::Dag);
        unused.remove(found.prefix);
        parsed.directives.push(Directive { kind, pattern, name, offset: Some(offset) });
    }
    let lacks_directives = parsed.directives.is_empty() || !unused.is_empty() && !options.allow_unused_prefixes;
    if lacks_directives && (parsed.implicit_nots.is_empty() || !options.has_default_prefix) {
        let names: Vec<String> = unused.iter().map(|prefix| format!("'{prefix}:'")).collect();
        let warnings = parsed.warnings.concat();
        return Err(format!(
            "{warnings}{}: error: no check strings found with prefix {}\n",
            file.name,
            names.join(", ")
        ));
    }
    Ok(parsed)
}

/// Each line with its number. A lone carriage return ends a pattern, but starts no new number.
fn lines(bytes: &[u8]) -> impl Iterator<Item = (usize, Range<usize>)> {
    let (mut start, mut number) = (0, 1);
    memchr::memchr2_iter(b'\n', b'\r', bytes).chain([bytes.len()]).map(move |end| {
        let line = (number, start..end);
        number += usize::from(bytes.get(end) == Some(&b'\n'));
        start = end + 1;
        line
    })
}

fn pattern(
    kind: Kind,
    is_literal: bool,
    mut text: &[u8],
    line: Option<usize>,
    options: &Options,
    declared: &mut Declarations,
) -> Result<Pattern, String> {
    if !(options.strict_whitespace && options.match_full_lines) {
        text = &text[..text.len() - text.iter().rev().take_while(|byte| b" \t".contains(byte)).count()];
    }
    let pattern = match (kind, text) {
        (Kind::Empty, []) => Pattern::empty_line(),
        (Kind::Empty, _) => return Err("it takes no pattern".into()),
        (_, []) => return Err("the pattern is empty".into()),
        _ if is_literal => Pattern::literal(text, options),
        _ => Pattern::parse(text, line, options.match_full_lines && kind != Kind::Not, options, declared)?,
    };
    if kind == Kind::Label && pattern.has_variables() {
        Err("a label cannot define or use a variable".into())
    } else {
        Ok(pattern)
    }
}

struct Found<'a> {
    at: usize,
    prefix: &'a str,
    head: Result<Head, &'static str>,
}

/// A directive from its prefix to its colon.
struct Head {
    kind: Kind,
    is_literal: bool,
    length: usize,
}

/// The directive on a line, unless a comment prefix comes first. `warn` hears of near misses before it.
fn first_directive<'a>(line: &[u8], options: &'a Options, mut warn: impl FnMut(usize, String)) -> Option<Found<'a>> {
    for at in (0..line.len()).filter(|&at| is_word(line[at]) && (at == 0 || !is_word(line[at - 1]))) {
        let candidates = options.prefixes.iter().chain(&options.comment_prefixes);
        let Some(prefix) =
            candidates.filter(|prefix| line[at..].starts_with(prefix.as_bytes())).max_by_key(|prefix| prefix.len())
        else {
            continue;
        };
        let rest = &line[at + prefix.len()..];
        if options.comment_prefixes.contains(prefix) {
            if rest.starts_with(b":") {
                return None;
            }
        } else if let Some(head) = head(rest) {
            return Some(Found {
                at,
                prefix,
                head: head.map(|head| Head { length: prefix.len() + head.length, ..head }),
            });
        } else if let Some(meant) = near_miss(rest).filter(|_| !line[..at].iter().any(u8::is_ascii_alphanumeric)) {
            warn(at, format!("this is not a directive, so it checks nothing; did you mean `{prefix}{meant}:`?"));
        }
    }
    None
}

/// Reads what follows a prefix.
fn head(text: &[u8]) -> Option<Result<Head, &'static str>> {
    let (mut kind, mut rest) = (Kind::Count(1), text);
    if let [b'-' | b'_', suffix @ ..] = text {
        if let Some(count) = suffix.strip_prefix(b"COUNT-") {
            let digits;
            (digits, rest) = count.split_at(count.iter().take_while(|byte| byte.is_ascii_digit()).count());
            match (String::from_utf8_lossy(digits).parse::<i32>(), rest) {
                (Ok(count @ 1..), [b':' | b'{', ..]) => kind = Kind::Count(count as u32),
                _ => return Some(Err("-COUNT- needs a positive count and a colon")),
            }
        } else {
            let is_with_not = |name| {
                [format!("{name}-NOT:"), format!("NOT-{name}:")].iter().any(|both| suffix.starts_with(both.as_bytes()))
            };
            (kind, rest) =
                SUFFIXES.iter().find_map(|(name, kind)| Some((*kind, suffix.strip_prefix(name.as_bytes())?)))?;
            if rest.starts_with(b"-") && ["DAG", "NEXT", "SAME", "EMPTY"].into_iter().any(is_with_not) {
                return Some(Err("-NOT cannot be combined with another suffix"));
            }
        }
    }
    let colon = rest.iter().position(|&byte| byte == b':')?;
    let is_literal = match &rest[..colon] {
        [] => false,
        [b'{', modifiers @ .., b'}']
            if modifiers.split(|&byte| byte == b',').all(|word| word.trim_ascii() == b"LITERAL") =>
        {
            true
        }
        _ => return None,
    };
    let head = Head { kind, is_literal, length: text.len() - rest.len() + colon + 1 };
    Some(if text.starts_with(b"_") { Err("a suffix follows a `-`, not a `_`") } else { Ok(head) })
}

/// The suffix that was probably meant, given what follows a prefix and is no directive.
fn near_miss(text: &[u8]) -> Option<String> {
    let (word, rest) = text.split_at(text.iter().take_while(|&&byte| is_word(byte)).count());
    let has_colon = rest.trim_ascii_start().starts_with(b":");
    let Some(suffix) = word.strip_prefix(b"-").or(word.strip_prefix(b"_")) else {
        return (word.is_empty() && (has_colon || rest.starts_with(b";"))).then(String::new);
    };
    let suffix = String::from_utf8_lossy(suffix).to_uppercase();
    let distances = SUFFIXES.iter().map(|(name, _)| (strsim::osa_distance(&suffix, name), name));
    let (distance, name) = distances.min()?;
    (distance == 0 || distance == 1 && has_colon).then(|| format!("-{name}"))
}

/// Warnings about the directives in `text` whose prefix is not among those that `is_used` knows.
pub fn unused_prefixes(name: &str, text: &str, is_used: impl Fn(&str) -> bool) -> Vec<String> {
    let mut seen = BTreeSet::new();
    let warning = |(index, line): (usize, &str)| {
        let (word, _) = line.trim_start_matches([' ', '\t', ';', '/', '#', '*']).split_once(':')?;
        let word = word.trim_end_matches("{LITERAL}");
        let with_suffix = SUFFIXES.iter().find_map(|(suffix, _)| word.strip_suffix(suffix)?.strip_suffix('-'));
        let with_suffix = with_suffix.or(word.split_once("-COUNT-").map(|(prefix, _)| prefix));
        let prefix = with_suffix.unwrap_or(word);
        let is_shaped = prefix.starts_with(|c: char| c.is_ascii_uppercase())
            && prefix.bytes().all(|byte| is_word(byte) && !byte.is_ascii_lowercase());
        // Anything else in capitals, such as NOTE, is more likely prose or a label.
        let is_likely = with_suffix.is_some() || ["CHECK", "GFX", "GCN"].iter().any(|usual| prefix.starts_with(usual));
        let is_misspelling = prefix.rsplit_once('-').is_some_and(|(stem, _)| {
            is_used(stem) && near_miss(format!("{}:", &prefix[stem.len()..]).as_bytes()).is_some()
        });
        (is_shaped && is_likely && !is_used(prefix) && !is_misspelling && seen.insert(prefix.to_owned())).then(|| {
            format!("{name}:{}: warning: no RUN line uses the prefix `{prefix}`, so it checks nothing\n", index + 1)
        })
    };
    text.lines().enumerate().filter_map(warning).collect()
}
