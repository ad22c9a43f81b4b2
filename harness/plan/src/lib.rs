//! The plan language: which buffers to make, which kernels to launch on them, and what must come out.
//!
//! A [`Plan`] that parsed is free of every mistake that can be seen without the binary: its names resolve, its
//! ranges lie inside their buffers, its values fit their types and its files have been read.

mod cursor;
mod display;
mod fill;
mod literal;
mod npy;
mod parse;
mod scalar;
mod statements;

use std::fmt;
use std::io::Read;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

pub use fill::{Fill, split_mix};
pub use literal::Literal;
pub use scalar::{Tolerance, Type};
pub use statements::{Syntax, first_expect};

/// The most bytes in a plan, or in a source that holds one.
pub const MAX_TEXT_BYTES: u64 = 256 << 20;
/// The most bytes in all the buffers of one plan.
pub const MAX_BUFFER_BYTES: u64 = 2 << 30;
/// The most work-items in a work-group.
pub const MAX_GROUP_SIZE: u64 = 1024;
/// The deepest nesting of braces in an argument.
pub const MAX_NESTING: usize = 32;

/// Buffers, and the steps that use them in order.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub buffers: Vec<Buffer>,
    pub steps: Vec<Step>,
}

impl Plan {
    /// Reads a plan file, or a source whose comments hold a plan. A file with no statement gives `None`.
    pub fn read(path: &Path) -> Result<Option<Plan>, Error> {
        let whole_file = |message| Error { place: Place::new(&path.display().to_string(), 0), message };
        let mut bytes = Vec::new();
        std::fs::File::open(path)
            .and_then(|file| file.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|error| whole_file(format!("cannot read the plan: {error}")))?;
        if bytes.len() as u64 > MAX_TEXT_BYTES {
            return Err(whole_file(format!("the file is over the limit of {} MiB", MAX_TEXT_BYTES >> 20)));
        }
        if bytes.contains(&0) {
            return Err(whole_file("a plan must be UTF-8 text, but this file has NUL bytes".into()));
        }
        let text = String::from_utf8_lossy(&bytes);
        Plan::parse(&text, path, Syntax::of(path, &text))
    }

    /// Parses the text of the file at `path`, which names it in errors and anchors `file("...")`.
    /// Text with no statement gives `None`.
    pub fn parse(text: &str, path: &Path, syntax: Syntax) -> Result<Option<Plan>, Error> {
        parse::plan(text, path, syntax)
    }

    /// The launches, in order.
    pub fn launches(&self) -> impl Iterator<Item = &Launch> {
        self.steps.iter().filter_map(|step| if let Step::Launch(launch) = step { Some(launch) } else { None })
    }

    /// The expectations, in order.
    pub fn expects(&self) -> impl Iterator<Item = &Expect> {
        self.steps.iter().filter_map(|step| if let Step::Expect(expect) = step { Some(expect) } else { None })
    }
}

/// The `CALL` statements in a plan or in the comments of LLVM IR, each with its line. They are in LLVM's syntax, so they are not
/// read here. Only an `@` tells one from a FileCheck line with that prefix.
pub fn calls(text: &str) -> impl Iterator<Item = (usize, &str)> {
    std::iter::zip(1.., text.lines()).filter_map(|(number, line)| {
        let rest = line.trim_start_matches(['\u{feff}', ';', ' ', '\t']).strip_prefix("CALL")?;
        Some((number, rest.trim_start().strip_prefix(':')?.trim()))
            .filter(|(_, call)| call.starts_with('@') && call.contains('('))
    })
}

/// A `BUFFER` statement, with the `TOLERANCE` that names it.
#[derive(Clone, Debug)]
pub struct Buffer {
    pub place: Place,
    pub name: String,
    pub ty: Type,
    pub count: usize,
    pub fill: Fill,
    pub tolerance: Option<Tolerance>,
}

impl Buffer {
    /// Its size in bytes.
    pub fn size(&self) -> usize {
        self.count * self.ty.size()
    }

    /// The address of an element or of the end, given its own place among the plan's buffers.
    pub fn pointer(&self, place: usize, element: usize) -> Option<Argument> {
        let inside = || Argument::Inside { buffer: place, bytes: element * self.ty.size() };
        (element <= self.count).then(|| if element == 0 { Argument::Buffer(place) } else { inside() })
    }

    /// What it holds before the first launch.
    pub fn initial_bytes(&self) -> Vec<u8> {
        self.fill.bytes(self.ty, self.count)
    }
}

/// A statement that does something when its turn comes.
#[derive(Clone, Debug)]
pub enum Step {
    Launch(Launch),
    Expect(Expect),
    Print(Slice),
}

/// A `LAUNCH` statement. Dimensions that it does not name have a size of one and an offset of zero.
#[derive(Clone, Debug)]
pub struct Launch {
    pub place: Place,
    pub kernel: String,
    pub dimensions: u8,
    /// Work-groups in each dimension.
    pub grid: [u32; 3],
    /// Work-items of a work-group in each dimension.
    pub block: [u32; 3],
    pub offset: [u64; 3],
    pub shared_bytes: u32,
    /// Work-groups of a cluster in each dimension.
    pub cluster: Option<[u32; 3]>,
    pub arguments: Vec<Argument>,
}

impl Launch {
    /// Offers each index into [`Plan::buffers`] that the arguments hold.
    pub fn visit_buffers(&mut self, each: &mut impl FnMut(&mut usize)) {
        fn visit(arguments: &mut [Argument], each: &mut impl FnMut(&mut usize)) {
            for argument in arguments {
                match argument {
                    Argument::Buffer(index) | Argument::Inside { buffer: index, .. } => each(index),
                    Argument::Fields(fields) => visit(fields, each),
                    Argument::Named(_, value) => visit(std::slice::from_mut(value), each),
                    _ => {}
                }
            }
        }
        visit(&mut self.arguments, each);
    }
}

/// One argument of a launch, or one field of such an argument.
#[derive(Clone, Debug)]
pub enum Argument {
    /// An index into [`Plan::buffers`].
    Buffer(usize),
    /// The address of an element of that buffer other than the first, which is so many `bytes` in.
    Inside {
        buffer: usize,
        bytes: usize,
    },
    Null,
    /// So many bytes of work-group memory.
    Local(u32),
    /// A scalar that carries its type, as bits.
    Typed(Type, u64),
    /// A scalar whose width the kernel decides.
    Bare(Literal),
    Fields(Vec<Argument>),
    /// For the parameter of this name, or the resource at `SET:BINDING`. Either may end in an index.
    Named(String, Box<Argument>),
}

/// An `EXPECT` statement.
#[derive(Clone, Debug)]
pub struct Expect {
    pub place: Place,
    pub slice: Slice,
    pub values: Expected,
    pub tolerance: Option<Tolerance>,
    /// Where each value that is not `_` stands in the file, in bytes.
    pub spans: Vec<Range<usize>>,
}

/// The right-hand side of an `EXPECT`, as bits.
#[derive(Clone, Debug)]
pub enum Expected {
    All(u64),
    Each(Vec<Option<u64>>),
}

impl Expect {
    /// Each checked element's index in the buffer, with the bits that it should hold.
    pub fn elements(&self) -> impl Iterator<Item = (usize, u64)> {
        self.slice.range.clone().enumerate().filter_map(|(nth, index)| match &self.values {
            Expected::All(bits) => Some((index, *bits)),
            Expected::Each(list) => Some((index, list[nth]?)),
        })
    }

    /// The index in the buffer of each element that is `_`.
    pub fn skipped(&self) -> impl Iterator<Item = usize> {
        let list = if let Expected::Each(list) = &self.values { &list[..] } else { &[] };
        self.slice.range.clone().zip(list).filter_map(|(index, bits)| bits.is_none().then_some(index))
    }
}

/// Some elements of a buffer.
#[derive(Clone, Debug)]
pub struct Slice {
    /// An index into [`Plan::buffers`].
    pub buffer: usize,
    pub range: Range<usize>,
    /// `NAME`, `NAME[A..B]` or `NAME[I]`.
    pub label: String,
}

/// A line of a file. Line 0 is the file as a whole.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub file: Arc<str>,
    pub line: usize,
}

impl Place {
    pub fn new(file: &str, line: usize) -> Place {
        Place { file: file.into(), line }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.line == 0 { f.write_str(&self.file) } else { write!(f, "{}:{}", self.file, self.line) }
    }
}

/// A mistake in a plan.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{place}: {message}")]
pub struct Error {
    pub place: Place,
    pub message: String,
}

/// A mistake at a byte offset, before its line is known.
struct Mistake {
    at: usize,
    message: String,
}
