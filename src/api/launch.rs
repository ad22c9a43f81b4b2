//! One launch of a kernel, on memory that the caller owns.

use wavecheck_plan::{self as plan, Fill, Literal, Type};
use wavecheck_session::{Loan, Memory};

use crate::usage::Usage;

/// A kernel with its shape and its arguments, for [`Program::launch`](crate::Program::launch).
///
/// Several arguments may point into one buffer:
///
/// ```
/// use wavecheck::{Argument, Buffer, Launch, Options, Program};
///
/// let mut program = Program::open("corpus/prebuilt/table.spv", &Options::new())?;
/// let mut all = [3u32, 3, 9, 30];
/// let launch = Launch::new("apply", 1, 2)
///     .arg(Buffer::new("all", &mut all))
///     .arg(Argument::pointer("all", 2))
///     .arg(Argument::pointer("all", 2));
/// program.launch(launch)?.assert_passed();
/// assert_eq!(all, [3, 3, 3, 10]);
/// # Ok::<(), wavecheck::Error>(())
/// ```
#[derive(Debug)]
#[must_use]
pub struct Launch<'a> {
    kernel: String,
    grid: Shape,
    block: Shape,
    shared_bytes: u32,
    cluster: Option<Shape>,
    buffers: Vec<Buffer<'a>>,
    arguments: Vec<Value>,
}

impl<'a> Launch<'a> {
    /// `kernel` is a symbol or a demangled name. `grid` counts work-groups, and `block` the work-items of each.
    pub fn new(kernel: &str, grid: impl Into<Shape>, block: impl Into<Shape>) -> Launch<'a> {
        let (buffers, arguments) = Default::default();
        Launch {
            kernel: kernel.into(),
            grid: grid.into(),
            block: block.into(),
            shared_bytes: 0,
            cluster: None,
            buffers,
            arguments,
        }
    }

    /// Adds the next argument: a [`Buffer`], a number, or any other [`Argument`].
    pub fn arg(mut self, argument: impl Into<Argument<'a>>) -> Launch<'a> {
        let Argument { value, buffer } = argument.into();
        self.buffers.extend(buffer);
        self.arguments.push(value);
        self
    }

    /// Adds a buffer that is no argument itself, for [`Argument::pointer`] to point into.
    pub fn with(mut self, buffer: Buffer<'a>) -> Launch<'a> {
        self.buffers.push(buffer);
        self
    }

    /// Sets the size of dynamic shared memory.
    pub fn shared_bytes(self, bytes: u32) -> Launch<'a> {
        Launch { shared_bytes: bytes, ..self }
    }

    /// Sets how many work-groups make a cluster, on a processor that has those.
    pub fn cluster(self, groups: impl Into<Shape>) -> Launch<'a> {
        Launch { cluster: Some(groups.into()), ..self }
    }

    /// A plan of this one launch, and the memory of the plan's buffers.
    pub(crate) fn into_plan(self) -> Result<(plan::Plan, Vec<Loan<'a>>), Usage> {
        let place = plan::Place::new("the launch", 0);
        let (mut declared, mut loans): (Vec<plan::Buffer>, Vec<Loan>) = Default::default();
        for Buffer { loan, ty } in self.buffers {
            let (name, count) = (loan.name.clone(), loan.memory.bytes().len() / ty.size());
            if declared.iter().any(|other| other.name == name) {
                return Err(Usage::SameName(name));
            }
            declared.push(plan::Buffer { place: place.clone(), name, ty, count, fill: Fill::Unset, tolerance: None });
            loans.push(loan);
        }
        let resolve = |value| match value {
            Value::Plain(argument) => Ok(argument),
            Value::Pointer { name, index } => {
                let buffer = declared.iter().position(|it| it.name == name).ok_or(Usage::NoSuchBuffer(name.clone()))?;
                let count = declared[buffer].count;
                declared[buffer].pointer(buffer, index).ok_or(Usage::PastTheEnd { buffer: name, index, count })
            }
        };
        let launch = plan::Launch {
            arguments: self.arguments.into_iter().map(resolve).collect::<Result<_, _>>()?,
            place,
            kernel: self.kernel,
            dimensions: self.grid.dimensions.max(self.block.dimensions),
            grid: self.grid.sizes,
            block: self.block.sizes,
            offset: [0; 3],
            shared_bytes: self.shared_bytes,
            cluster: self.cluster.map(|it| it.sizes),
        };
        Ok((plan::Plan { buffers: declared, steps: vec![plan::Step::Launch(launch)] }, loans))
    }
}

/// Sizes in one to three dimensions, from a number or an array.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    sizes: [u32; 3],
    dimensions: u8,
}

impl From<u32> for Shape {
    fn from(x: u32) -> Shape {
        Shape { sizes: [x, 1, 1], dimensions: 1 }
    }
}

impl From<[u32; 2]> for Shape {
    fn from([x, y]: [u32; 2]) -> Shape {
        Shape { sizes: [x, y, 1], dimensions: 2 }
    }
}

impl From<[u32; 3]> for Shape {
    fn from(sizes: [u32; 3]) -> Shape {
        Shape { sizes, dimensions: 3 }
    }
}

/// A slice that a kernel uses in place. An access outside it is a finding, which names it.
#[derive(Debug)]
pub struct Buffer<'a> {
    loan: Loan<'a>,
    ty: Type,
}

impl<'a> Buffer<'a> {
    /// One that the kernel may read and write.
    pub fn new<T: Element>(name: &str, elements: &'a mut [T]) -> Buffer<'a> {
        Buffer::of(name, Memory::Writable(bytemuck::cast_slice_mut(elements)), T::TYPE)
    }

    /// One to which a store is a finding.
    pub fn read_only<T: Element>(name: &str, elements: &'a [T]) -> Buffer<'a> {
        Buffer::of(name, Memory::ReadOnly(bytemuck::cast_slice(elements)), T::TYPE)
    }

    fn of(name: &str, memory: Memory<'a>, ty: Type) -> Buffer<'a> {
        Buffer { loan: Loan { name: name.into(), memory, is_pinned: false }, ty }
    }

    /// Counts it in elements of 1, 2, 4 or 8 bytes, if that divides its length. This is for bytes that hold a type which
    /// Rust lacks.
    #[must_use]
    pub fn with_element_size(self, bytes: usize) -> Buffer<'a> {
        let ty = Type::unsigned(bytes).filter(|_| self.loan.memory.bytes().len().is_multiple_of(bytes));
        Buffer { ty: ty.unwrap_or(self.ty), ..self }
    }

    /// Gives it the address that it has in this process, so that pointers to it may be passed inside other data. An
    /// access may then stray unseen into another such buffer, and the `undefined` check is left out.
    #[must_use]
    pub fn pinned(self) -> Buffer<'a> {
        Buffer { loan: Loan { is_pinned: true, ..self.loan }, ..self }
    }
}

/// One argument of a [`Launch`].
#[derive(Debug)]
pub struct Argument<'a> {
    value: Value,
    buffer: Option<Buffer<'a>>,
}

#[derive(Debug)]
enum Value {
    Plain(plan::Argument),
    Pointer { name: String, index: usize },
}

impl<'a> Argument<'a> {
    fn plain(argument: plan::Argument) -> Argument<'a> {
        Argument { value: Value::Plain(argument), buffer: None }
    }

    /// The address of an element of one of the launch's buffers, or of its end.
    pub fn pointer(buffer: &str, index: usize) -> Argument<'a> {
        Argument { value: Value::Pointer { name: buffer.into(), index }, buffer: None }
    }

    /// A null pointer.
    pub fn null() -> Argument<'a> {
        Argument::plain(plan::Argument::Null)
    }

    /// A pointer to so much work-group memory.
    pub fn local(bytes: u32) -> Argument<'a> {
        Argument::plain(plan::Argument::Local(bytes))
    }

    /// A structure or a vector that is passed by value.
    pub fn bytes(bytes: &[u8]) -> Argument<'a> {
        Argument::plain(match Type::unsigned(bytes.len()) {
            Some(ty) => plan::Argument::Typed(ty, ty.load(bytes, 0)),
            None => {
                plan::Argument::Fields(bytes.iter().map(|&it| plan::Argument::Typed(Type::U8, it.into())).collect())
            }
        })
    }

    /// An integer as wide as the kernel's parameter.
    pub fn integer(value: i128) -> Argument<'a> {
        Argument::plain(plan::Argument::Bare(Literal::Decimal(value)))
    }

    /// A float as wide as the kernel's parameter.
    pub fn float(value: f64) -> Argument<'a> {
        Argument::plain(plan::Argument::Bare(Literal::Float(format!("{value:?}").to_lowercase())))
    }
}

impl<'a> From<Buffer<'a>> for Argument<'a> {
    fn from(buffer: Buffer<'a>) -> Argument<'a> {
        Argument { value: Value::Pointer { name: buffer.loan.name.clone(), index: 0 }, buffer: Some(buffer) }
    }
}

impl<T: Element> From<T> for Argument<'_> {
    fn from(value: T) -> Self {
        Argument::plain(plan::Argument::Typed(T::TYPE, T::TYPE.load(bytemuck::bytes_of(&value), 0)))
    }
}

/// The numbers that a [`Buffer`] can hold: integers of up to 64 bits, `f32` and `f64`.
pub trait Element: sealed::Typed {}

mod sealed {
    pub trait Typed: bytemuck::Pod {
        const TYPE: wavecheck_plan::Type;
    }
}

macro_rules! elements {
    ($($rust:ident $ty:ident),*) => {$(
        impl Element for $rust {}
        impl sealed::Typed for $rust {
            const TYPE: Type = Type::$ty;
        }
    )*};
}
elements!(i8 I8, u8 U8, i16 I16, u16 U16, i32 I32, u32 U32, i64 I64, u64 U64, f32 F32, f64 F64);
