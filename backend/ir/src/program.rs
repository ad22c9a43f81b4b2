//! What a frontend gives the rest of wavecheck.

use std::collections::BTreeMap;

use crate::callee::Callee;
use crate::layout::AddressMap;
use crate::{Function, Lean, LiftError, LoadError, Origin, Registers};

/// A guest binary format.
pub trait Frontend: Sync {
    fn name(&self) -> &'static str;

    /// Whether `bytes` start like this format. They may still be damaged.
    fn recognises(&self, bytes: &[u8]) -> bool;

    /// The functions that a binary leaves to others to define, as far as it can be read.
    fn imported_functions(&self, _bytes: &[u8]) -> Vec<String> {
        Vec::new()
    }

    /// Loads and links one or more binaries.
    fn load(&self, inputs: &[Input], options: &LoadOptions) -> Result<Box<dyn Program>, LoadError>;
}

/// Linked guest code. Functions are lifted when a wave first reaches them.
pub trait Program: Send + Sync {
    fn info(&self) -> &ProgramInfo;

    /// Lifts the code at `entry`. What cannot be lifted becomes an unsupported [`Fault`](crate::Fault) in its place,
    /// so that it stops only a run that reaches it.
    fn lift(&self, entry: Entry) -> Result<Function, LiftError>;

    /// Fills in the hidden part of a kernel's `arguments`, in which the device has placed the explicit ones and left
    /// garbage elsewhere. Returns the bytes that the kernel will find at [`AddressMap::launch_record`].
    fn prepare_launch(&self, _kernel: usize, _geometry: &Geometry, _arguments: &mut [u8]) -> Vec<u8> {
        Vec::new()
    }

    /// What answers the program's calls to the host during one launch, if it makes any. Such a launch has one thread.
    fn host(&self) -> Option<Box<dyn Host>> {
        None
    }

    /// Whether any code in the program might do an atomic update of global memory.
    fn may_use_global_atomics(&self) -> bool;

    /// The address of a global variable, by its symbol.
    fn variable(&self, name: &str) -> Option<u64> {
        self.info().segments.iter().find(|segment| segment.name == name).map(|segment| segment.address)
    }

    /// True for machine code, in which a wave's lanes run as one and an atomic load or store may look like a plain one.
    /// False where each work-item is a thread of its own. The `races` check needs to know.
    fn is_lockstep(&self) -> bool {
        true
    }

    /// What it takes for one wave of a kernel to see another's accesses.
    fn memory_model(&self, _kernel: usize) -> crate::MemoryModel {
        crate::MemoryModel::Strong
    }

    /// Whether it was loaded for [`LoadOptions::robust`] access, and is a shader.
    fn is_robust(&self) -> bool {
        false
    }

    /// The bytes of a kernel's shared memory that start as zeros.
    fn zeroed_shared(&self, _kernel: usize) -> &[std::ops::Range<u32>] {
        &[]
    }

    /// How many of a kernel's work-groups, on each axis, run at the same time and share a barrier, in a launch that has
    /// `asked` for so many. Each is from 1 to 256.
    fn cluster_size(&self, _kernel: usize, asked: Option<[u32; 3]>) -> Result<[u32; 3], crate::Refusal> {
        asked.map_or(Ok([1; 3]), |_| Err(crate::Refusal::new("clusters of work-groups on this target")))
    }

    fn describe(&self, origin: Origin) -> Location;

    /// A listing of all the code.
    fn disassemble(&self) -> String;

    /// Every function that is not a kernel's entry, as a call from a kernel would enter it. `inspect` lifts them all.
    fn functions(&self) -> Vec<Entry>;
}

/// The other end of a protocol that guest code speaks through memory, as a GPU's runtime is.
pub trait Host {
    /// The start of the writable segment that the two share.
    fn address(&self) -> u64;

    /// Is called with that segment before the first wave starts, and after each turn of a wave. It appends what is
    /// printed to `output`. An error is a service that it lacks.
    fn serve(&mut self, segment: &mut [u8], output: &mut Vec<u8>) -> Result<(), crate::Refusal>;
}

#[derive(Clone, Copy, Debug)]
pub struct Input<'a> {
    /// What messages call it.
    pub name: &'a str,
    pub bytes: &'a [u8],
}

#[derive(Clone, Debug, Default)]
pub struct LoadOptions {
    /// The wave size, where the binary does not fix one: a power of two up to 64.
    pub subgroup_size: Option<u32>,
    /// Whether to instrument the code for the `waits` check.
    pub check_waits: bool,
    /// The same for the `hazards` check.
    pub check_hazards: bool,
    /// And for `memory-order`.
    pub check_order: bool,
    /// For the `approximations` check: which way to round what hardware approximates. See [`Builder::leaning`](crate::Builder::leaning).
    pub lean: Option<Lean>,
    /// Has a shader's inexact results move by the whole error that Vulkan allows. Each number is another mix of ways.
    pub stray: Option<u64>,
    /// Values for specialisation constants, by their ids, as the user wrote them.
    pub specialisations: BTreeMap<u32, String>,
    /// Vulkan's robust access: outside a buffer, a load gives zeros and a store does nothing.
    pub robust: bool,
    /// Whether a shader that does not say flushes subnormal singles, as HLSL expects and Vulkan allows.
    pub flush_singles: bool,
    /// By set and binding, the length of each array of descriptors that leaves it open. It is 1 otherwise.
    pub descriptor_counts: BTreeMap<(u32, u32), u32>,
    /// The functions that are no kernels, and are to be called.
    pub callees: Vec<Callee>,
    /// Other functions that are known not to follow the usual calling convention.
    pub unusual_functions: Vec<String>,
}

/// A way into guest code. The device lifts and compiles each distinct one once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Entry {
    pub kind: EntryKind,
    /// Zero for a kernel.
    pub address: u64,
    /// Whatever else the frontend wants the code specialised for, such as a float mode. For a kernel, its clusters.
    pub context: u32,
    pub wave_size: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum EntryKind {
    /// The start of [`ProgramInfo::kernels`]`[n]`. The function sets up the registers that the guest's ABI promises.
    Kernel(usize),
    Call,
    /// A [`Terminator::Leave`](crate::Terminator) that is not a return.
    Jump,
}

impl Entry {
    pub fn kernel(index: usize, kernel: &Kernel) -> Entry {
        Entry { kind: EntryKind::Kernel(index), address: 0, context: 0, wave_size: kernel.wave_size }
    }

    /// A kernel's entry, for a launch with this [`Program::cluster_size`].
    pub fn in_clusters(self, size: [u32; 3]) -> Entry {
        let [x, y, z] = size.map(|groups| (groups - 1) as u8);
        Entry { context: u32::from_le_bytes([x, y, z, 0]), ..self }
    }

    /// The reverse of [`Entry::in_clusters`].
    pub fn cluster_size(self) -> [u32; 3] {
        [0, 1, 2].map(|axis| u32::from(self.context.to_le_bytes()[axis]) + 1)
    }
}

#[derive(Clone, Debug)]
pub struct ProgramInfo {
    /// Such as `gfx906` or `spirv64`.
    pub target: String,
    /// Further facts for `inspect`, as label and value.
    pub details: Vec<(String, String)>,
    pub map: AddressMap,
    pub registers: Registers,
    pub kernels: Vec<Kernel>,
    /// Inside [`AddressMap::image`], and not overlapping. They keep their contents from one launch to the next.
    pub segments: Vec<Segment>,
    pub function_tables: Vec<FunctionTable>,
    /// Rules that the binary breaks, though its meaning is plain.
    pub warnings: Vec<String>,
}

/// Something that a plan can launch.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// The symbol, still mangled.
    pub name: String,
    /// False for an exported function that returns nothing. Only a plan that names it launches it.
    pub is_entry_point: bool,
    /// The arguments that a plan supplies.
    pub params: Vec<Param>,
    /// The size of the block at [`AddressMap::arguments`], with hidden arguments and padding.
    pub argument_bytes: u32,
    pub wave_size: u32,
    /// Static shared memory. A launch's dynamic bytes start right here, and `local` arguments follow them.
    pub shared_bytes: u32,
    /// Static private memory, for each lane.
    pub private_bytes: u32,
    /// Whether the stack may grow past `private_bytes`, by the stack size that the user chose.
    pub dynamic_stack: bool,
    /// The most work-items in a group that the code was compiled for.
    pub max_group_size: Option<u32>,
    pub required_group_size: Option<[u32; 3]>,
    /// Further facts for `inspect`, as label and value.
    pub details: Vec<(String, String)>,
}

#[derive(Clone, Debug)]
pub struct Param {
    pub name: Option<String>,
    /// The type as the source spelt it, or as near as is known: `float*`, `uint4`, `int`.
    pub type_name: Option<String>,
    pub kind: ParamKind,
    /// Its place in the argument block.
    pub offset: u32,
    pub bytes: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParamKind {
    /// A global, constant or generic pointer.
    Pointer,
    /// A pointer to shared memory that the launch allocates. It is given `base` plus the offset in shared memory,
    /// or `null` when the plan says so.
    Shared {
        align: u32,
        base: u64,
        null: u64,
    },
    /// One resource of a shader, or one element of an array of them. It holds a [`Descriptor`].
    Descriptor {
        set: u32,
        binding: u32,
        element: u32,
    },
    Integer,
    Float,
    /// Bytes whose type is unknown, or is a vector or a struct.
    Bytes,
    /// An image, a sampler, a pipe or the like.
    Unsupported,
}

/// What a shader is told of a resource: a 64-bit address, and then a word for each of these. A buffer needs only the
/// first. For the others, zero stands for one row of texels in the format that the shader declares.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Descriptor {
    pub bytes: u32,
    /// In texels. The layers of an array are its last dimension.
    pub extent: [u32; 3],
    pub samples: u32,
    /// As SPIR-V numbers the formats.
    pub format: u32,
}

impl Descriptor {
    pub const BYTES: u32 = 32;

    pub fn words(self) -> [u32; 6] {
        let [width, height, depth] = self.extent;
        [self.bytes, width, height, depth, self.samples, self.format]
    }
}

/// An allocation that comes with the program.
#[derive(Clone, Debug)]
pub struct Segment {
    pub name: String,
    pub address: u64,
    /// The start of its contents. The rest, up to `size`, is zero.
    pub bytes: Vec<u8>,
    pub size: u64,
    pub writable: bool,
}

/// Data that holds the addresses of functions.
#[derive(Clone, Debug)]
pub struct FunctionTable {
    pub name: String,
    /// Each function's symbol, with its byte offset in the table.
    pub entries: Vec<(u64, String)>,
}

/// The shape of one launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry {
    /// In work-groups.
    pub grid: [u32; 3],
    /// In work-items.
    pub group: [u32; 3],
    pub offset: [u64; 3],
    pub dimensions: u32,
    /// All of a group's shared memory, and the part of it that the launch added.
    pub shared_bytes: u32,
    pub dynamic_shared_bytes: u32,
    /// All of a lane's private memory.
    pub private_bytes: u32,
}

/// A guest instruction, as a user would look for it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Location {
    /// Its text.
    pub instruction: String,
    /// Where a disassembler would show it: an address or a result id.
    pub address: String,
    /// The symbol of the function that holds it.
    pub function: Option<String>,
    pub source: Option<SourceLine>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceLine {
    pub file: String,
    pub line: u32,
}
