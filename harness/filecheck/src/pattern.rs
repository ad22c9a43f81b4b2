//! The pattern of one directive: text, `{{regexes}}` and `[[variables]]`.

use std::ops::Range;

use memchr::memmem;

use crate::numeric::{self, Expression, Format};
use crate::options::Options;
use crate::posix::{self, Haystack, Node, Part};
use crate::variables::{Declarations, Values, split_name};

enum Piece {
    Text(Vec<u8>),
    Regex(Node),
    /// A string variable from another directive.
    Variable(String),
    /// An expression, with the text that it was written as.
    Number(Expression, Format, String),
    /// The text that an earlier piece matched.
    Repeat(usize),
}

/// A variable that takes the text of a piece. It is numeric if it has a format.
struct Definition {
    name: String,
    piece: usize,
    format: Option<Format>,
}

#[derive(Default)]
pub struct Pattern {
    pieces: Vec<Piece>,
    definitions: Vec<Definition>,
    ignore_case: bool,
}

impl Pattern {
    /// A pattern in which nothing is special.
    pub fn literal(text: &[u8], options: &Options) -> Pattern {
        Pattern { pieces: vec![Piece::Text(text.into())], definitions: Vec::new(), ignore_case: options.ignore_case }
    }

    /// The newline before an empty line.
    pub fn empty_line() -> Pattern {
        Pattern { pieces: posix::parse(b"\n$", false).map(Piece::Regex).into_iter().collect(), ..Pattern::default() }
    }

    pub fn parse(
        mut text: &[u8],
        line: Option<usize>,
        is_whole_line: bool,
        options: &Options,
        declared: &mut Declarations,
    ) -> Result<Pattern, String> {
        let pattern = Pattern { ignore_case: options.ignore_case, ..Pattern::default() };
        let mut parser = Parser { pattern, line, declared, groups: Vec::new() };
        let [start, end] = if options.strict_whitespace { ["^", "$"] } else { ["^ *", " *$"] };
        if is_whole_line {
            parser.inline_regex(start.as_bytes())?;
        }
        while !text.is_empty() {
            if let Some(rest) = text.strip_prefix(b"{{") {
                let length = memmem::find(rest, b"}}").ok_or("a `{{` has no `}}`")?;
                // FileCheck encloses a regex only if a `|` follows its start, and that decides how captures divide.
                if rest.contains(&b'|') {
                    parser.group(&rest[..length])?
                } else {
                    parser.inline_regex(&rest[..length])?
                }
                text = &rest[length + 2..];
            } else if let Some(rest) = text.strip_prefix(b"[[").filter(|rest| !rest.starts_with(b"[")) {
                let length = block_length(rest)?;
                parser.block(&rest[..length])?;
                text = &rest[length + 2..];
            } else {
                let length = text[1..]
                    .windows(2)
                    .position(|pair| pair == b"{{" || pair == b"[[")
                    .map_or(text.len(), |at| at + 1);
                parser.pattern.pieces.push(Piece::Text(text[..length].into()));
                text = &text[length..];
            }
        }
        if is_whole_line {
            parser.inline_regex(end.as_bytes())?;
        }
        Ok(parser.pattern)
    }

    /// Whether it uses a variable, or defines a string. A label may do neither.
    pub fn has_variables(&self) -> bool {
        self.pieces.iter().any(|piece| matches!(piece, Piece::Variable(_) | Piece::Number(..)))
            || self.definitions.iter().any(|definition| definition.format.is_none())
    }

    /// The text that a piece stands for now, unless it is a regex or a repeat.
    fn text_of(piece: &Piece, values: &Values) -> Option<Result<Vec<u8>, String>> {
        Some(match piece {
            Piece::Text(text) => Ok(text.clone()),
            Piece::Variable(name) => {
                values.strings.get(name).cloned().ok_or_else(|| format!("undefined variable: {name}"))
            }
            Piece::Number(expression, format, _) => {
                expression.evaluate(values).and_then(|value| format.write(value)).map(String::into_bytes)
            }
            Piece::Regex(_) | Piece::Repeat(_) => return None,
        })
    }

    /// Finds the first match, and sets the variables that the pattern defines.
    pub fn find(&self, haystack: Haystack, values: &mut Values) -> Result<Option<Range<usize>>, String> {
        let parts = self.pieces.iter().map(|piece| match piece {
            Piece::Regex(node) => Ok(Part::Regex(node)),
            Piece::Repeat(original) => Ok(Part::Repeat(*original)),
            _ => {
                let text = Pattern::text_of(piece, values).transpose()?.unwrap_or_default();
                Ok(Part::Literal(if self.ignore_case { text.to_ascii_lowercase() } else { text }))
            }
        });
        let parts: Vec<Part> = parts.collect::<Result<_, String>>()?;
        // Empty variables alone make an empty regex, which FileCheck's engine never matches.
        if parts.iter().all(|part| matches!(part, Part::Literal(text) if text.is_empty())) {
            return Ok(None);
        }
        let found = posix::find(&parts, haystack, !self.definitions.is_empty());
        let Some(starts) = found.map_err(|_| "the pattern needs too much backtracking")? else { return Ok(None) };
        for Definition { name, piece, format } in &self.definitions {
            let text = &haystack.exact[starts[*piece]..starts[piece + 1]];
            match format {
                Some(format) => drop(values.numbers.insert(name.clone(), format.read(text)?)),
                None => drop(values.strings.insert(name.clone(), text.into())),
            }
        }
        Ok(Some(starts[0]..starts[starts.len() - 1]))
    }

    /// The value of each variable and expression that it uses, as a phrase.
    pub fn substitutions(&self, values: &Values) -> Vec<String> {
        let phrase = |piece: &Piece| {
            let (Piece::Variable(name) | Piece::Number(_, _, name)) = piece else { return None };
            let value = Pattern::text_of(piece, values)?.ok()?;
            Some(format!("with \"{name}\" equal to \"{}\"", value.escape_ascii()))
        };
        self.pieces.iter().filter_map(phrase).collect()
    }

    /// Its text without the regexes, for finding a near miss.
    pub fn likeness(&self, values: &Values) -> Vec<u8> {
        self.pieces.iter().filter_map(|piece| Pattern::text_of(piece, values)?.ok()).flatten().collect()
    }
}

/// The length of a block up to its `]]`, which a bracket expression may come right before.
fn block_length(text: &[u8]) -> Result<usize, &'static str> {
    let (mut at, mut depth) = (0, 0);
    loop {
        match text.get(at..) {
            None | Some([]) => return Err("a `[[` has no `]]`"),
            Some([b']', b']', ..]) if depth == 0 => return Ok(at),
            Some([b']', ..]) if depth == 0 => return Err("a `]` closes nothing"),
            Some([b']', ..]) => depth -= 1,
            Some([b'[', ..]) => depth += 1,
            Some([b'\\', ..]) => at += 1,
            Some(_) => {}
        }
        at += 1;
    }
}

struct Parser<'a> {
    pattern: Pattern,
    line: Option<usize>,
    declared: &'a mut Declarations,
    /// For each pair of parentheses so far, the piece that is just that pair, if one is.
    groups: Vec<Option<usize>>,
}

impl Parser<'_> {
    fn regex(&self, regex: &[u8]) -> Result<Node, String> {
        let invalid = |why| format!("invalid regex `{}`: {why}", String::from_utf8_lossy(regex));
        posix::parse(regex, self.pattern.ignore_case).map_err(invalid)
    }

    /// Adds a regex as one piece.
    fn group(&mut self, regex: &[u8]) -> Result<(), String> {
        self.push_node(self.regex(regex)?)
    }

    /// Adds each atom of a regex that has no alternatives as a piece.
    fn inline_regex(&mut self, regex: &[u8]) -> Result<(), String> {
        let Node::Choice(branches) = self.regex(regex)? else { return Ok(()) };
        let atoms =
            branches.into_iter().flat_map(|branch| if let Node::Sequence(atoms) = branch { atoms } else { Vec::new() });
        atoms.into_iter().try_for_each(|atom| self.push_node(atom))
    }

    fn push_node(&mut self, node: Node) -> Result<(), String> {
        const BACK_REFERENCE: &str =
            "a back-reference and its group must both stand outside any repetition or alternative";
        let pieces = &mut self.pattern.pieces;
        if let Node::BackReference(number) = node {
            pieces.push(Piece::Repeat(self.groups.get(number - 1).copied().flatten().ok_or(BACK_REFERENCE)?));
            return Ok(());
        }
        if node.total(&|node| usize::from(matches!(node, Node::BackReference(_)))) > 0 {
            return Err(BACK_REFERENCE.into());
        }
        let groups = self.groups.len() + node.total(&|node| usize::from(matches!(node, Node::Choice(_))));
        self.groups.extend(matches!(node, Node::Choice(_)).then_some(Some(pieces.len())));
        self.groups.resize(groups, None);
        pieces.push(Piece::Regex(node));
        Ok(())
    }

    fn define(&mut self, name: &str, format: Option<Format>) {
        self.pattern.definitions.push(Definition { name: name.into(), piece: self.pattern.pieces.len(), format });
    }

    /// Adds what stands between `[[` and `]]`.
    fn block(&mut self, bytes: &[u8]) -> Result<(), String> {
        let text = String::from_utf8_lossy(bytes);
        if let Some(numeric) = text.strip_prefix('#') {
            return self.numeric_block(numeric);
        }
        let invalid = || format!("`[[{text}]]` is neither [[NAME]] nor [[NAME:REGEX]]");
        match split_name(&text).ok_or_else(invalid)? {
            ("@LINE", offset)
                if offset.is_empty() || offset.starts_with(['+', '-']) && offset.parse::<i64>().is_ok() =>
            {
                self.numeric_block(&format!("@LINE{:+}", offset.parse().unwrap_or(0i64)))
            }
            (name, "") if !name.starts_with('@') => {
                let earlier =
                    self.pattern.definitions.iter().rfind(|known| known.name == name && known.format.is_none());
                self.pattern
                    .pieces
                    .push(earlier.map_or(Piece::Variable(name.into()), |known| Piece::Repeat(known.piece)));
                Ok(())
            }
            (name, rest) if rest.starts_with(':') => {
                self.declared.define_string(name)?;
                self.define(name, None);
                self.group(if rest == ":" { b"()" } else { &bytes[name.len() + 1..] })
            }
            _ => Err(invalid()),
        }
    }

    fn numeric_block(&mut self, text: &str) -> Result<(), String> {
        let block = numeric::parse_block(text, self.line, self.declared)?;
        if let Some(name) = &block.defines {
            self.define(name, Some(block.format));
        }
        match block.expression {
            Some(expression) => self.pattern.pieces.push(Piece::Number(expression, block.format, text.into())),
            None if block.defines.is_some() => self.group(block.format.regex().as_bytes())?,
            None => self.inline_regex(block.format.regex().as_bytes())?,
        }
        Ok(())
    }
}
