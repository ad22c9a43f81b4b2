//! Why a launch cannot be made. A fault in the guest is no error, but part of an [`Outcome`](crate::Outcome).

use wavecheck_ir::{InternalError, LoadError, Refusal};

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The caller adds the file and the line.
    #[error(transparent)]
    BadInput(#[from] BadInput),
    /// It needs something that wavecheck lacks.
    #[error("{0}")]
    Unsupported(Refusal),
    #[error(transparent)]
    Internal(#[from] InternalError),
}

/// The launch, a buffer or the binary is wrong, or past a limit.
#[derive(Clone, Debug, thiserror::Error)]
pub enum BadInput {
    #[error("{0}")]
    Binary(Refusal),
    #[error("the program has {bytes} bytes of data, and the limit is {limit}")]
    ImageTooLarge { bytes: u64, limit: u64 },
    #[error("{name} lies outside the program's addresses")]
    StraySegment { name: String },
    #[error("buffer `{name}` ({bytes} bytes) does not fit in the target's memory")]
    BufferTooLarge { name: String, bytes: u64 },
    #[error("buffer `{name}` is past the limit of {limit} buffers")]
    TooManyBuffers { name: String, limit: usize },
    #[error("buffer `{name}` cannot keep its address, {address:#x}, in the target's memory")]
    CannotPin { name: String, address: u64 },
    #[error("there is no kernel number {0}")]
    NoSuchKernel(usize),
    #[error("the launch has no work-items: a size is zero")]
    EmptyLaunch,
    #[error("the launch has {count} {what}, and the limit is {limit}")]
    PastLimit { what: &'static str, count: u64, limit: u64 },
    #[error("`{kernel}` was compiled for work-groups of at most {most} work-items, not {given}")]
    GroupTooLarge { kernel: String, most: u32, given: u64 },
    #[error("`{kernel}` requires work-groups of {required:?}, not {given:?}")]
    OtherGroupSize { kernel: String, required: [u32; 3], given: [u32; 3] },
    #[error("a wave cannot have {0} lanes: use a power of two up to 64")]
    WaveSize(u32),
    #[error("`{kernel}` takes {wanted} arguments, and the launch has {given}")]
    ArgumentCount { kernel: String, wanted: usize, given: usize },
    #[error("`--check {check}` needs over {} MiB to remember this launch's accesses; use smaller buffers, or leave that check out", limit >> 20)]
    TooManyAccesses { check: &'static str, limit: u64 },
    #[error(transparent)]
    Argument(#[from] ArgumentError),
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("argument {} of `{kernel}` {problem}", index + 1)]
pub struct ArgumentError {
    pub kernel: String,
    pub index: usize,
    pub problem: ArgumentProblem,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ArgumentProblem {
    #[error("lies outside the kernel's block of arguments")]
    OutsideBlock,
    #[error("is an image, a sampler, a pipe or the like")]
    Opaque,
    #[error("has another size than the value given")]
    OtherSize,
    #[error("points to shared memory, so it wants `local(BYTES)`")]
    WantsShared,
    #[error("does not point to shared memory")]
    NotShared,
    #[error("is too narrow for a pointer")]
    TooNarrow,
    #[error("is not a pointer")]
    NotPointer,
}

impl From<LoadError> for Error {
    fn from(error: LoadError) -> Error {
        match error {
            LoadError::Malformed(refusal) => BadInput::Binary(refusal).into(),
            LoadError::Unsupported(refusal) => Error::Unsupported(refusal),
            LoadError::Internal(error) => error.into(),
        }
    }
}
