//! How to call a function that is no kernel. A binary does not say, so the description comes from its source.
//!
//! For each [`Callee`] in [`LoadOptions`](crate::LoadOptions), a frontend adds a [`Kernel`](crate::Kernel) of the same
//! name that is no entry point, in place of any that it would have offered. It is launched as one whole wave, with three
//! arguments: a buffer of argument records, a buffer of result records, and the 64-bit mask of the lanes that call.
//! Lane `l` has the `l`th record of each buffer. The kernel puts the arguments where the convention wants them, leaves
//! garbage in every bit that the convention does not define, enters the function's own code, and stores what it returns.
//! What must be uniform is read from the first lane that calls, and a uniform result goes to every lane that calls.
//!
//! An AMDGPU object does not always say how its kernels start, so they are described too, with the convention
//! `amdgpu_kernel`. Such a kernel is launched as any other, with one argument: its [`Callee::argument_bytes`] bytes of
//! explicit arguments, each at its natural alignment. Its `params` and `result` are not read.

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Callee {
    pub symbol: String,
    /// As LLVM spells it, such as `ccc`, `fastcc`, `amdgpu_gfx`, `amdgpu_ps` or `spir_func`.
    pub convention: String,
    /// The function's string attributes, such as `denormal-fp-math-f32`, which may decide the state that it starts in.
    /// `target-features` ends with those of the command line, and `llvm-version` is the compiler's major version.
    pub attributes: Vec<(String, String)>,
    pub params: Vec<Passed>,
    /// It has no pieces if the function returns nothing.
    pub result: Passed,
    /// The size of one lane's record in each buffer.
    pub argument_bytes: u32,
    pub result_bytes: u32,
}

/// One parameter, or the result.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Passed {
    /// The scalars and vectors that it is made of, in order, with structs and arrays flattened.
    pub pieces: Vec<Piece>,
    /// `inreg`.
    pub in_register: bool,
    pub extension: Option<Extension>,
    /// `byval`: the function gets a copy of some memory, which the record holds in place of any pieces.
    pub by_value: Option<Copied>,
    /// Whether the function's body uses it. A pixel shader's unused inputs get no registers.
    pub is_used: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    /// Its place in the record. Each element has [`Element::bytes`] there, with zeros above its own bits.
    pub offset: u32,
    /// Its place in the value as the data layout stores it. A result that is too large for registers comes back so.
    pub in_memory: u32,
    pub element: Element,
    /// The length, if it is a vector.
    pub vector: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Integer {
        bits: u32,
    },
    Half,
    BFloat,
    Float,
    Double,
    /// With LLVM's number for the address space.
    Pointer {
        space: u32,
        bits: u32,
    },
}

impl Element {
    pub fn bits(self) -> u32 {
        match self {
            Element::Integer { bits } | Element::Pointer { bits, .. } => bits,
            Element::Half | Element::BFloat => 16,
            Element::Float => 32,
            Element::Double => 64,
        }
    }

    /// Its size in a record: a whole number of 32-bit words.
    pub fn bytes(self) -> u32 {
        self.bits().div_ceil(32) * 4
    }
}

/// `signext` or `zeroext`. On a result it is the function's promise, so the record gets the whole extended word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extension {
    Sign,
    Zero,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Copied {
    pub offset: u32,
    pub bytes: u32,
    pub align: u32,
}
