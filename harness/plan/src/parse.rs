//! From statements to a checked [`Plan`].

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use crate::cursor::{Cursor, Parsed};
use crate::statements::{self, Keyword};
use crate::{
    Argument, Buffer, Error, Expect, Expected, Fill, Launch, Literal, MAX_BUFFER_BYTES, MAX_GROUP_SIZE, MAX_NESTING,
    Mistake, Place, Plan, Slice, Step, Syntax, Tolerance, Type, npy,
};

pub fn plan(text: &str, path: &Path, syntax: Syntax) -> Result<Option<Plan>, Error> {
    let file: Arc<str> = path.display().to_string().into();
    let line_ends: Vec<usize> = text.match_indices('\n').map(|(at, _)| at).collect();
    let place = |at| Place { file: file.clone(), line: line_ends.partition_point(|&end| end < at) + 1 };
    let located = |Mistake { at, message }| Error { place: place(at), message };

    let statements = statements::find(text, syntax).map_err(located)?;
    let Some(last) = statements.last() else { return Ok(None) };
    let folder = path.parent().unwrap_or(Path::new(""));
    let mut parser = Parser { plan: Plan::default(), names: HashMap::new(), bytes: 0, folder };
    for statement in &statements {
        parser.statement(statement.keyword, &mut Cursor::new(statement), place(statement.start)).map_err(located)?;
    }
    if parser.plan.launches().next().is_none() {
        return Err(Error { place: place(last.start), message: "the plan has no LAUNCH, so nothing would run".into() });
    }
    Ok(Some(parser.plan))
}

struct Parser<'a> {
    plan: Plan,
    names: HashMap<String, usize>,
    /// The size of all buffers so far.
    bytes: u64,
    folder: &'a Path,
}

impl Parser<'_> {
    fn statement(&mut self, keyword: Keyword, cursor: &mut Cursor, place: Place) -> Parsed<()> {
        match keyword {
            Keyword::Buffer => self.buffer(cursor, place)?,
            Keyword::Launch => self.plan.steps.push(Step::Launch(self.launch(cursor, place)?)),
            Keyword::Expect => self.plan.steps.push(Step::Expect(self.expect(cursor, place)?)),
            Keyword::Print => self.plan.steps.push(Step::Print(self.slice(cursor)?)),
            Keyword::Tolerance => {
                let index = self.buffer_name(cursor)?;
                let tolerance = tolerance(cursor)?.ok_or_else(|| cursor.expected("`within`"))?;
                let buffer = &mut self.plan.buffers[index];
                if buffer.tolerance.replace(tolerance).is_some() {
                    return Err(cursor.mistake(format!("`{}` already has a TOLERANCE", buffer.name)));
                }
            }
        }
        cursor.finish()
    }

    fn buffer(&mut self, cursor: &mut Cursor, place: Place) -> Parsed<()> {
        let name = cursor.name("a name for the buffer")?;
        if matches!(name, "null" | "_") || Literal::from_word(name).is_some() {
            return Err(cursor.mistake(format!("`{name}` means something else in a plan, so it cannot name a buffer")));
        }
        if let Some(earlier) = self.names.insert(name.into(), self.plan.buffers.len()) {
            let line = self.plan.buffers[earlier].place.line;
            return Err(cursor.mistake(format!("buffer `{name}` was already declared on line {line}")));
        }
        let ty = Type::from_name(cursor.peek_word())
            .ok_or_else(|| cursor.expected(&format!("a type ({})", Type::ALL.map(Type::name).join(" "))))?;
        cursor.require(ty.name())?;
        cursor.require("[")?;
        let count: u64 = cursor.whole(&format!("the element count of `{name}`"))?;
        cursor.require("]")?;
        self.bytes = self.bytes.saturating_add(count.saturating_mul(ty.size() as u64));
        if self.bytes > MAX_BUFFER_BYTES {
            let limit = MAX_BUFFER_BYTES >> 30;
            return Err(cursor.mistake(format!("`{name}` takes the plan's buffers over the limit of {limit} GiB")));
        }
        let mut buffer =
            Buffer { place, name: name.into(), ty, count: count as usize, fill: Fill::Unset, tolerance: None };
        if cursor.eat("=") {
            buffer.fill = self.fill(cursor, &buffer)?;
        }
        self.plan.buffers.push(buffer);
        Ok(())
    }

    fn fill(&self, cursor: &mut Cursor, buffer: &Buffer) -> Parsed<Fill> {
        if cursor.eat("[") {
            let list = cursor.list("]", |cursor| value(cursor, buffer))?;
            check_length(cursor, &buffer.name, buffer.count, list.len())?;
            return Ok(Fill::List(list));
        }
        if cursor.peek_word() == "bits" || Literal::from_word(cursor.peek_word()).is_some() {
            return Ok(Fill::Value(value(cursor, buffer)?));
        }
        let Some(function) = ["iota", "random", "edges", "file"].into_iter().find(|word| cursor.eat_word(word)) else {
            return Err(cursor.expected("a value, a list, iota, random(...), edges(...) or file(...)"));
        };
        if function == "iota" {
            return Ok(Fill::Iota);
        }
        cursor.require("(")?;
        let fill = match function {
            "file" => self.file(cursor, buffer)?,
            "edges" => Fill::Edges { seed: cursor.whole("a seed")? },
            _ => random(cursor, buffer)?,
        };
        cursor.require(")")?;
        Ok(fill)
    }

    fn file(&self, cursor: &mut Cursor, buffer: &Buffer) -> Parsed<Fill> {
        const MOST_HEADER_BYTES: usize = 1 << 17;
        cursor.require("\"")?;
        let path = self.folder.join(cursor.until("\"").ok_or_else(|| cursor.expected("a path and a closing `\"`"))?);
        let refuse = |why| cursor.mistake(format!("cannot fill `{}` from {}: {why}", buffer.name, path.display()));
        let (mut whole, most) = (Vec::new(), buffer.size() + MOST_HEADER_BYTES);
        std::fs::File::open(&path)
            .and_then(|file| file.take(most as u64).read_to_end(&mut whole))
            .map_err(|error| refuse(error.to_string()))?;
        let bytes = npy::elements(&whole, buffer.ty).map_err(refuse)?;
        if bytes.len() != buffer.size() {
            let at_least = if whole.len() == most { "at least " } else { "" };
            return Err(refuse(format!("it holds {at_least}{} bytes, not {}", bytes.len(), buffer.size())));
        }
        Ok(Fill::File { bytes: bytes.into(), path: std::path::absolute(&path).unwrap_or(path) })
    }

    fn launch(&self, cursor: &mut Cursor, place: Place) -> Parsed<Launch> {
        let kernel = cursor.until("<<<").filter(|name| !name.is_empty());
        let kernel = kernel.ok_or_else(|| cursor.mistake("expected KERNEL<<<GRID, BLOCK>>>(ARGUMENTS)"))?.into();
        let (grid, grid_dimensions) = tuple(cursor, "a count of work-groups", 1u32)?;
        cursor.require(",")?;
        let (block, block_dimensions) = tuple(cursor, "a work-group size", 1u32)?;
        let shared_bytes = if cursor.eat(",") { cursor.whole("a count of dynamic shared bytes")? } else { 0 };
        cursor.require(">>>")?;
        check_shape(grid, block).map_err(|why| cursor.mistake(why))?;
        cursor.require("(")?;
        let arguments = cursor.list(")", |cursor| self.perhaps_named(cursor))?;
        let offset = if cursor.eat_word("offset") { tuple(cursor, "an offset", 0u64)?.0 } else { [0; 3] };
        let cluster = cursor.eat_word("cluster").then(|| tuple(cursor, "a count of work-groups", 1u32)).transpose()?;
        let cluster = cluster.map(|(sizes, _)| sizes);
        if cluster.is_some_and(|sizes| std::iter::zip(grid, sizes).any(|(all, each)| !all.is_multiple_of(each))) {
            return Err(cursor.mistake("the grid must be a whole number of clusters in each dimension"));
        }
        let dimensions = grid_dimensions.max(block_dimensions);
        if offset[dimensions.into()..].iter().any(|&unused| unused != 0) {
            return Err(cursor.mistake(format!("the offset has more dimensions than the launch's {dimensions}")));
        }
        Ok(Launch { place, kernel, dimensions, grid, block, offset, shared_bytes, cluster, arguments })
    }

    /// An argument, after any `NAME =` or `SET:BINDING =`.
    fn perhaps_named(&self, cursor: &mut Cursor) -> Parsed<Argument> {
        let mut label = if cursor.is_word_before(":") {
            let (set, (), binding): (u32, _, u32) =
                (cursor.whole("a set")?, cursor.require(":")?, cursor.whole("a binding")?);
            format!("{set}:{binding}")
        } else if cursor.is_word_before("=") || cursor.is_word_before("[") {
            cursor.name("a parameter's name")?.into()
        } else {
            return self.argument(cursor, 0);
        };
        if cursor.eat("[") {
            label += &format!("[{}]", cursor.whole::<u32>("an index")?);
            cursor.require("]")?;
        }
        cursor.require("=")?;
        Ok(Argument::Named(label, self.argument(cursor, 0)?.into()))
    }

    fn argument(&self, cursor: &mut Cursor, depth: usize) -> Parsed<Argument> {
        let word = cursor.peek_word();
        if cursor.eat("{") {
            if depth == MAX_NESTING {
                return Err(cursor.mistake(format!("braces nest deeper than the limit of {MAX_NESTING}")));
            }
            cursor.list("}", |cursor| self.argument(cursor, depth + 1)).map(Argument::Fields)
        } else if cursor.eat_word("null") {
            Ok(Argument::Null)
        } else if self.is_function(cursor, "local") {
            cursor.require("local")?;
            cursor.require("(")?;
            let bytes = cursor.whole("a count of bytes")?;
            cursor.require(")")?;
            Ok(Argument::Local(bytes))
        } else if self.is_function(cursor, "bits") || Literal::from_word(word).is_some() {
            Ok(match cursor.literal()? {
                (literal, Some(ty)) => Argument::Typed(ty, literal.encode(ty).map_err(|why| cursor.mistake(why))?),
                (literal, None) => Argument::Bare(literal),
            })
        } else if word.starts_with(|c: char| c.is_alphabetic() || c == '_') {
            let place = self.buffer_name(cursor)?;
            let element = if cursor.eat("+") { cursor.whole("an index")? } else { 0 };
            let buffer @ Buffer { name, count, .. } = &self.plan.buffers[place];
            let refuse = || {
                cursor.mistake(format!("`{name} + {element}` is past the end of `{name}`, which has {count} elements"))
            };
            buffer.pointer(place, element).ok_or_else(refuse)
        } else {
            Err(cursor.expected("an argument: a buffer, null, local(BYTES), a number such as 3 or 1.5f32, or {...}"))
        }
    }

    /// Whether the function `name` comes next, and not a buffer of that name.
    fn is_function(&self, cursor: &Cursor, name: &str) -> bool {
        cursor.peek_word() == name && (cursor.is_word_before("(") || !self.names.contains_key(name))
    }

    fn expect(&self, cursor: &mut Cursor, place: Place) -> Parsed<Expect> {
        let slice = self.slice(cursor)?;
        let buffer = &self.plan.buffers[slice.buffer];
        cursor.require("==")?;
        let mut spans = Vec::new();
        let mut wanted = |cursor: &mut Cursor| {
            let start = cursor.offset();
            value(cursor, buffer).inspect(|_| spans.push(cursor.span_from(start)))
        };
        let values = if cursor.eat("[") {
            let list = cursor.list("]", |cursor| (!cursor.eat_word("_")).then(|| wanted(cursor)).transpose())?;
            check_length(cursor, &slice.label, slice.range.len(), list.len())?;
            Expected::Each(list)
        } else {
            Expected::All(wanted(cursor)?)
        };
        Ok(Expect { place, slice, values, tolerance: tolerance(cursor)?, spans })
    }

    fn slice(&self, cursor: &mut Cursor) -> Parsed<Slice> {
        let buffer = self.buffer_name(cursor)?;
        let Buffer { name, count, .. } = &self.plan.buffers[buffer];
        if !cursor.eat("[") {
            return Ok(Slice { buffer, range: 0..*count, label: name.clone() });
        }
        let start: usize = if cursor.peek("..") { 0 } else { cursor.whole("an index")? };
        let (end, label) = if cursor.eat("..") {
            let end = if cursor.peek("]") { *count } else { cursor.whole("an index")? };
            (end, format!("{name}[{start}..{end}]"))
        } else {
            (start.saturating_add(1), format!("{name}[{start}]"))
        };
        cursor.require("]")?;
        if end > *count || start >= *count {
            return Err(cursor.mistake(format!("`{label}` is past the end of `{name}`, which has {count} elements")));
        }
        if start >= end {
            return Err(cursor.mistake(format!("`{label}` has no elements; the end of a range is excluded")));
        }
        Ok(Slice { buffer, range: start..end, label })
    }

    fn buffer_name(&self, cursor: &mut Cursor) -> Parsed<usize> {
        let name = cursor.name("a buffer's name")?;
        self.names.get(name).copied().ok_or_else(|| {
            let near = self.plan.buffers.iter().find(|buffer| strsim::osa_distance(&buffer.name, name) == 1);
            let hint = near.map(|buffer| format!("; did you mean `{}`?", buffer.name)).unwrap_or_default();
            cursor.mistake(format!("no buffer named `{name}` is declared before this line{hint}"))
        })
    }
}

/// One element of `buffer`, as bits.
fn value(cursor: &mut Cursor, Buffer { name, ty, .. }: &Buffer) -> Parsed<u64> {
    match cursor.literal()? {
        (_, Some(other)) if other != *ty => Err(cursor.mistake(format!("`{name}` holds {ty}, not {other}"))),
        (literal, _) => literal.encode(*ty).map_err(|why| cursor.mistake(format!("{why}, the type of `{name}`"))),
    }
}

fn check_length(cursor: &Cursor, label: &str, count: usize, listed: usize) -> Parsed<()> {
    if listed == count {
        return Ok(());
    }
    Err(cursor.mistake(format!("`{label}` has {count} elements, but the list has {listed}")))
}

fn random(cursor: &mut Cursor, buffer: &Buffer) -> Parsed<Fill> {
    let seed = cursor.whole("a seed")?;
    if !cursor.eat(",") {
        return Ok(Fill::Random { seed });
    }
    let bound_type = if buffer.ty.is_float() { Type::F64 } else { buffer.ty };
    let bound = |cursor: &mut Cursor| {
        let (literal, _) = cursor.literal()?;
        literal.encode(buffer.ty).and(literal.encode(bound_type)).map_err(|why| cursor.mistake(why))
    };
    let low = bound(cursor)?;
    cursor.require(",")?;
    let high = bound(cursor)?;
    let fill = if buffer.ty.is_float() {
        let (low, high) = (f64::from_bits(low), f64::from_bits(high));
        (low <= high && (high - low).is_finite()).then_some(Fill::RandomFloats { seed, low, high })
    } else {
        let (low, high) = (buffer.ty.integer(low), buffer.ty.integer(high));
        (low <= high).then_some(Fill::RandomIntegers { seed, low, high })
    };
    fill.ok_or_else(|| cursor.mistake("random(SEED, LO, HI) needs a finite range whose LO is not above its HI"))
}

fn tolerance(cursor: &mut Cursor) -> Parsed<Option<Tolerance>> {
    if !cursor.eat_word("within") {
        return Ok(None);
    }
    let (literal, _) = cursor.literal()?;
    let tolerance = if cursor.eat_word("ulp") || cursor.eat_word("ulps") {
        literal.encode(Type::U64).ok().map(Tolerance::Ulps)
    } else {
        literal.encode(Type::F64).ok().map(f64::from_bits).filter(|&most| most >= 0.0).map(Tolerance::Absolute)
    };
    let refuse =
        || cursor.mistake(format!("{literal} is no tolerance: it cannot be negative, or a fraction of an ulp"));
    tolerance.map(Some).ok_or_else(refuse)
}

/// A number or a tuple of up to three, padded with `unused`, and how many were written.
fn tuple<T: TryFrom<i128> + Copy>(cursor: &mut Cursor, wanted: &str, unused: T) -> Parsed<([T; 3], u8)> {
    let written =
        if cursor.eat("(") { cursor.list(")", |cursor| cursor.whole(wanted))? } else { vec![cursor.whole(wanted)?] };
    if !(1..=3).contains(&written.len()) {
        return Err(cursor.mistake(format!("a launch has one to three dimensions, not {}", written.len())));
    }
    Ok((std::array::from_fn(|axis| written.get(axis).copied().unwrap_or(unused)), written.len() as u8))
}

fn check_shape(grid: [u32; 3], block: [u32; 3]) -> Result<(), String> {
    let group_size: u128 = block.into_iter().map(u128::from).product();
    if grid.contains(&0) {
        Err("the grid has no work-groups".into())
    } else if group_size == 0 {
        Err("the work-group has no work-items".into())
    } else if group_size > MAX_GROUP_SIZE.into() {
        Err(format!("a work-group of {group_size} work-items is over the limit of {MAX_GROUP_SIZE}"))
    } else if std::iter::zip(grid, block).any(|(groups, items)| groups.checked_mul(items).is_none()) {
        Err(format!("a dimension has more than the limit of {} work-items", u32::MAX))
    } else {
        Ok(())
    }
}
