//! Why a run gives no answer.

/// None of these says anything about a compiler.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    /// The source has undefined behaviour on these inputs.
    #[error("undefined behaviour: {0}")]
    Undefined(Misdeed),
    /// The source allows several values, and what happens next depends on which.
    #[error("{0} depends on a value that the source does not fix, such as a loose float or the order of work-items")]
    Undecided(&'static str),
    #[error("the reference cannot run {0}")]
    Unsupported(Lack),
    /// LLVM would refuse the module.
    #[error("the IR is not valid: {0}")]
    Invalid(Flaw),
    #[error("it trapped")]
    Trap,
    #[error("its lane is killed, or its wave ends, before it has a result")]
    Killed,
    #[error("it did not end in {0} steps of the reference")]
    TooLong(u64),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Misdeed {
    #[error("{0} is poison")]
    Poison(&'static str),
    #[error("{0} is undef, or comes from memory that was never written")]
    Undef(&'static str),
    #[error("a division by zero, or one that overflows")]
    Division,
    #[error("`unreachable` was reached")]
    Unreachable,
    #[error("an assumption is false")]
    FalseAssumption,
    #[error("an access to {address:#x}, where nothing is allocated")]
    Wild { address: u64, space: u32 },
    #[error("an access to {bytes} bytes at offset {offset} of {object}, which has {size}")]
    OutOfBounds { object: String, offset: i64, bytes: u64, size: u64 },
    #[error("an access to {object} after its lifetime, or through a pointer of another address space")]
    Unreachably { object: String },
    #[error("an access at offset {offset} of {object} that is not known to have its alignment of {align}")]
    Misaligned { object: String, offset: u64, align: u64 },
    #[error("a store to {object}, which is constant")]
    Constant { object: String },
    #[error("a call of something that is not a function of that type and convention")]
    BadCall,
    #[error("a barrier that the work-items of a wave do not reach together")]
    DivergentBarrier,
    #[error("a copy between ranges that overlap")]
    Overlap,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Lack {
    #[error("a call of `{0}`")]
    Function(String),
    #[error("a value of type `{0}`")]
    Type(String),
    #[error("`{0}`")]
    Construct(String),
    #[error("inline assembly")]
    Assembly,
    #[error("`{0}`, which is defined elsewhere, too large, or in the global data share")]
    External(String),
    #[error("more than {1} {0}")]
    Limit(&'static str, u64),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Flaw {
    #[error("`{0}` is not defined")]
    NoSuchName(String),
    #[error("`{0}` has the wrong type")]
    WrongType(String),
}

impl From<Misdeed> for Cause {
    fn from(misdeed: Misdeed) -> Cause {
        Cause::Undefined(misdeed)
    }
}

impl From<Lack> for Cause {
    fn from(lack: Lack) -> Cause {
        Cause::Unsupported(lack)
    }
}

impl From<Flaw> for Cause {
    fn from(flaw: Flaw) -> Cause {
        Cause::Invalid(flaw)
    }
}

/// A cause is boxed, so that the result of every step stays small.
pub(crate) type Result<T> = std::result::Result<T, Box<Cause>>;

pub(crate) fn stop<T>(cause: impl Into<Cause>) -> Result<T> {
    Err(Box::new(cause.into()))
}

/// Where a work-item stopped, and why.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stop {
    pub cause: Cause,
    pub function: String,
    /// The instruction's text, and its line in the module. They are empty and 0 for a launch that could not start.
    pub instruction: String,
    pub line: u32,
    /// The file and line that debug information gives it.
    pub source: Option<(String, u32)>,
    pub work_group: [u32; 3],
    /// The work-item's place in its group, with the first axis the fastest.
    pub work_item: u32,
}
