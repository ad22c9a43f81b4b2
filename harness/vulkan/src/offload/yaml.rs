//! A YAML document as a tree of texts, since a pipeline's own `Format` says how to read its numbers.

use saphyr_parser::{Event, Parser};
use wavecheck_plan::Place;
use wavecheck_session::Error;

use crate::{Problem, number};

const MAX_DEPTH: usize = 32;

#[derive(Clone, Debug)]
pub struct Node {
    pub place: Place,
    pub text: String,
    /// A list's items, or a mapping's keys and values in turn.
    pub children: Vec<Node>,
    pub is_mapping: bool,
}

/// LLVM's reader lets a list in brackets go on in any column, where YAML wants it further in than its key.
/// It also passes over a doubled comma.
fn with_lists_indented(text: &str) -> String {
    let (mut indented, mut depth, mut indent) = (String::new(), 0, 0);
    for line in text.lines() {
        let code = line.split('#').next().unwrap_or_default();
        match depth {
            0 => indent = code.find('[').unwrap_or(0).min(80),
            _ => indented.extend(std::iter::repeat_n(' ', indent)),
        }
        depth = (depth + code.matches('[').count()).saturating_sub(code.matches(']').count());
        indented.extend([&*line.replace(",,", ", "), "\n"]);
    }
    indented
}

impl Node {
    pub fn parse(text: &str, file: &str) -> Result<Node, Error> {
        let (mut open, file): (Vec<Node>, _) = (Vec::new(), Place::new(file, 0));
        for event in Parser::new_from_str(&with_lists_indented(text)) {
            let at = |line| Place { line, ..file.clone() };
            let (event, span) =
                event.map_err(|error| Problem::Syntax(error.info().into()).at(&at(error.marker().line())))?;
            let blank =
                Node { place: at(span.start.line()), text: String::new(), children: Vec::new(), is_mapping: false };
            let node = match event {
                Event::Scalar(text, ..) => Node { text: text.into(), ..blank },
                Event::Alias(_) => return Err(Problem::Unsupported("a YAML alias".into()).at(&blank.place)),
                Event::SequenceStart(..) | Event::MappingStart(..) if open.len() == MAX_DEPTH => {
                    return Err(
                        Problem::PastLimit { what: "levels of nesting", most: MAX_DEPTH as u64 }.at(&blank.place)
                    );
                }
                Event::SequenceStart(..) | Event::MappingStart(..) => {
                    open.push(Node { is_mapping: matches!(event, Event::MappingStart(..)), ..blank });
                    continue;
                }
                Event::SequenceEnd | Event::MappingEnd => open.pop().unwrap_or(blank),
                _ => continue,
            };
            match open.last_mut() {
                Some(parent) => parent.children.push(node),
                None => return Ok(node),
            }
        }
        Err(Problem::Missing("Shaders").at(&file))
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        let mut pairs = self.children.as_chunks().0.iter().filter(|_| self.is_mapping);
        pairs.find(|[name, _]| name.text == key).map(|[_, value]| value)
    }

    pub fn need(&self, key: &'static str) -> Result<&Node, Error> {
        self.get(key).ok_or_else(|| Problem::Missing(key).at(&self.place))
    }

    /// The items of a list that may be left out.
    pub fn list(&self, key: &str) -> &[Node] {
        self.get(key).filter(|list| !list.is_mapping).map_or(&[], |list| &list.children)
    }

    pub fn parsed<T>(&self, wanted: &'static str, parse: impl FnOnce(&str) -> Option<T>) -> Result<T, Error> {
        parse(&self.text).ok_or_else(|| Problem::Expected { wanted, found: self.text.clone() }.at(&self.place))
    }

    pub fn count(&self) -> Result<u32, Error> {
        self.parsed("a count", |text| number::integer(text)?.try_into().ok())
    }

    pub fn count_or(&self, key: &str, default: u32) -> Result<u32, Error> {
        self.get(key).map_or(Ok(default), Node::count)
    }

    pub fn unsupported(&self, what: impl Into<String>) -> Error {
        Problem::Unsupported(what.into()).at(&self.place)
    }
}
