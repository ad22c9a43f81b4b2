//! Why a code object is refused.

use wavecheck_ir::{LoadError, Refusal};

/// The file has no plain meaning.
#[derive(Debug, thiserror::Error)]
pub enum Malformed {
    #[error("there is no code object")]
    NoInput,
    #[error(transparent)]
    Elf(#[from] object::Error),
    #[error("ELF type {0} is neither relocatable nor a shared object")]
    FileType(u16),
    #[error("it is for {processor}, but {other_file} is for {other}")]
    OtherProcessor { processor: &'static str, other_file: String, other: &'static str },
    #[error("the name {} is not UTF-8", .0.escape_ascii())]
    Name(Vec<u8>),
    #[error("there is no section {0}")]
    NoSection(usize),
    #[error("sections {0} and {1} overlap")]
    Overlap(String, String),
    #[error("section {name} ends past the limit of {limit} bytes")]
    HugeSection { name: String, limit: u64 },
    #[error("undefined symbol {0}")]
    Undefined(String),
    #[error("{name} is also defined in {other_file}")]
    Redefined { name: String, other_file: String },
    #[error("a linked file has a static relocation against {0}")]
    StaticRelocation(String),
    #[error("a branch to {0} is out of range")]
    FarBranch(String),
    #[error("the relocation at {0:#x} is outside its section")]
    StrayRelocation(u64),
    #[error("its metadata note: {0}")]
    Metadata(rmp_serde::decode::Error),
    #[error("its metadata describes {0}, but it has no such symbol")]
    NoDescriptor(String),
    #[error("kernel {0}: {1}")]
    Kernel(String, BadKernel),
}

#[derive(Debug, thiserror::Error)]
pub enum BadKernel {
    #[error("its descriptor does not lie within a section")]
    StrayDescriptor,
    #[error("its descriptor gives {0:#x} as the entry, which is not code")]
    Entry(u64),
    #[error("its arguments take {bytes} bytes, and the limit is {limit}")]
    HugeArguments { bytes: u32, limit: u32 },
    #[error("argument {index} has {bytes} bytes at {offset}, past the {total} of all arguments")]
    StrayArgument { index: usize, bytes: u32, offset: u32, total: u32 },
    #[error("argument {index} has the alignment {align}, which is not a power of two")]
    Alignment { index: usize, align: u32 },
}

/// The file needs something that wavecheck lacks.
#[derive(Debug, thiserror::Error)]
pub enum Lacking {
    #[error("its OS ABI is {0}; objects for amdhsa, amdpal, mesa3d or no system run")]
    System(u8),
    #[error("code object version {0}; versions 4 to 6 run")]
    Version(u8),
    #[error("it is for a processor older than gfx801, or for none (EF_AMDGPU_MACH {0:#x}); gfx801 to gfx1251 run")]
    OldProcessor(u8),
    #[error(
        "it is for a processor newer than this release of wavecheck knows (EF_AMDGPU_MACH {0:#x}); \
         gfx801 to gfx1251 run, so build for one of those or upgrade wavecheck"
    )]
    NewProcessor(u8),
    #[error(
        "{0} is LDS that a linker must place, and either the kernel descriptors or the first 64 KiB leave no room for it"
    )]
    Lds(String),
    #[error("{0} holds relocations that are neither REL nor RELA")]
    RelocationFormat(String),
    #[error("relocation type {kind}, against `{name}`")]
    Relocation { kind: u32, name: String },
    #[error("it has global constructors, in kernel {0}")]
    Constructors(String),
}

/// The name of an input, which starts every message about it.
#[derive(Clone, Copy)]
pub struct File<'a>(pub &'a str);

impl File<'_> {
    pub fn malformed(self, cause: impl Into<Malformed>) -> LoadError {
        LoadError::Malformed(Refusal::new(cause.into()).within(self.0))
    }

    pub fn unsupported(self, cause: Lacking) -> LoadError {
        LoadError::Unsupported(Refusal::new(cause).within(self.0))
    }
}
