//! Why a module, or a part of one, cannot be run.

use spirv::{BuiltIn, Decoration, ExecutionMode, ExecutionModel, StorageClass};
pub use wavecheck_ir::LoadError as Error;
use wavecheck_ir::Refusal;

use crate::parse::{Id, Inst};

pub type Result<T> = std::result::Result<T, Error>;

/// The cause of an [`Error::Unsupported`]: what wavecheck lacks.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Lack {
    #[error("SPIR-V version {0}.{1}")]
    Version(u8, u8),
    #[error("the unknown opcode {opcode} at {offset:#x}")]
    UnknownOpcode { opcode: u32, offset: u32 },
    #[error("the unknown {kind} {word}")]
    UnknownEnumerant { kind: &'static str, word: u32 },
    #[error("Op{0:?}")]
    Opcode(spirv::Op),
    #[error("the instruction set {0}")]
    InstructionSet(String),
    #[error("the decoration {0:?}")]
    Decoration(Decoration),
    #[error("the built-in {0:?}")]
    BuiltIn(BuiltIn),
    #[error("the storage class {0:?}")]
    StorageClass(StorageClass),
    #[error("the execution model {0:?}")]
    ExecutionModel(ExecutionModel),
    #[error("the execution mode {0:?}")]
    ExecutionMode(ExecutionMode),
    #[error("a call to `{0}`, which no binary defines")]
    Import(String),
    #[error("the variable `{0}`, which no binary defines")]
    ImportedVariable(String),
    /// Something that is supported, but not at this size or with these operands.
    #[error("{0}")]
    Use(String),
}

/// The cause of an [`Error::Malformed`]: why the module has no plain meaning.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Defect {
    #[error("%{0} is not defined")]
    Undefined(Id),
    #[error("%{0} is defined twice")]
    DefinedTwice(Id),
    #[error("%{id} is not {wanted}")]
    WrongKind { id: Id, wanted: &'static str },
    #[error("the definition of %{0} does not dominate this use")]
    NotDominated(Id),
    /// Any other rule, in words. The error's place is the instruction that breaks it.
    #[error("{0}")]
    Rule(String),
}

impl From<Lack> for Error {
    fn from(lack: Lack) -> Error {
        Error::Unsupported(Refusal::new(lack))
    }
}

impl From<Defect> for Error {
    fn from(defect: Defect) -> Error {
        Error::Malformed(Refusal::new(defect))
    }
}

macro_rules! malformed {
    ($variant:ident $($fields:tt)?) => { $crate::error::Error::from($crate::error::Defect::$variant $($fields)?) };
    ($($text:tt)*) => { $crate::error::Error::from($crate::error::Defect::Rule(format!($($text)*))) };
}

macro_rules! unsupported {
    ($variant:ident $($fields:tt)?) => { $crate::error::Error::from($crate::error::Lack::$variant $($fields)?) };
    ($($text:tt)*) => { $crate::error::Error::from($crate::error::Lack::Use(format!($($text)*))) };
}

pub(crate) use {malformed, unsupported};

/// Says where an error arose.
pub trait Context: Sized {
    /// Names the file or the thing that holds the fault.
    fn within(self, place: &str) -> Self;

    /// Names the malformed instruction. What is unsupported is better reported where it is reached.
    fn at(self, inst: &Inst) -> Self;
}

impl<T> Context for Result<T> {
    fn within(self, place: &str) -> Self {
        self.map_err(|error| match error {
            Error::Malformed(refusal) => Error::Malformed(refusal.within(place)),
            Error::Unsupported(refusal) => Error::Unsupported(refusal.within(place)),
            Error::Internal(_) => error,
        })
    }

    fn at(self, inst: &Inst) -> Self {
        match self {
            Err(Error::Malformed(_)) => self.within(&inst.place()),
            _ => self,
        }
    }
}
