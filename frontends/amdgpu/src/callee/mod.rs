//! Functions that their source describes: how to call each, or why it cannot be called.
//!
//! `convention` is the table, `places` applies it to a signature, and `lift/call.rs` makes the call.

mod convention;
mod kernel;
mod places;
mod source;

use wavecheck_amdgpu_isa::{Encoding, Feature, Field, Place, Processor, Target};
use wavecheck_ir::LoadOptions;
use wavecheck_ir::callee::Piece;

pub use convention::{Convention, Kind, Stage, USUAL};
pub use places::{Home, Places, Word};

use crate::launch::{self, MAP};
use crate::object::{Argument, BadKernel, Descriptor, Image, KernelCode, KernelMetadata, Symbol, System};
use source::Source;

/// Each call returns to an address of its own from here on, where there is no code.
pub const RETURNS: u64 = MAP.image.end - (1 << 32);
/// Where the hidden arguments follow the two buffers and the mask.
pub const HIDDEN_AT: u32 = 24;
/// The static LDS of code whose object does not say how much it has. It leaves room for a launch to add more.
const UNKNOWN_LDS: u32 = 32 << 10;
const MERGED_WAVE_OFFSET: u8 = 5;

/// What a launch of a kernel does.
pub enum Start {
    /// It sets up what the descriptor asks for, and runs the code.
    Hardware,
    Call(Box<Call>),
    Refused(Uncallable),
}

pub struct Call {
    pub convention: &'static Convention,
    pub places: Places,
    /// The address after the function's code.
    pub end: u64,
    pub has_flat_scratch: bool,
    /// The sizes of a lane's records.
    pub argument_bytes: u32,
    pub result_bytes: u32,
    /// For a shader that sets up its own scratch memory: the SGPR with the wave's offset in it, unless an argument is there.
    pub wave_offset: Option<u8>,
}

#[derive(Debug, thiserror::Error)]
pub enum Uncallable {
    #[error("a function that has no symbol in the object")]
    NoSymbol,
    #[error("the calling convention {0}")]
    Convention(String),
    #[error("a function for {0} in an object for another processor")]
    OtherProcessor(String),
    #[error("an argument or a result with elements of {} bits, which LLVM passes in a way of its own", .0.element.bits())]
    Type(Piece),
    #[error("{bytes} bytes of arguments and results, where the limit is {limit}")]
    Huge { bytes: u32, limit: u32 },
    #[error("a shader with an argument or a result in memory")]
    ShaderMemory,
    #[error("an amdgpu_gfx result that may be in registers or in memory")]
    UnknownResult,
    #[error("a shader whose scratch memory is found through an argument or an attribute")]
    ShaderScratch,
    #[error("a kernel whose object does not say how it starts")]
    NoDescriptor,
    #[error("a kernel that asks for {recorded} user SGPRs, where its attributes account for {expected}")]
    UserSgprs { recorded: u8, expected: u8 },
    #[error("implicit inputs that LLVM {0} chooses for itself")]
    OldLlvm(u32),
    #[error("a kernel: {0}")]
    Header(#[from] BadKernel),
}

/// Gives `image` a kernel for each callee.
pub fn add_kernels(image: &mut Image, options: &LoadOptions) {
    let set = image.header.processor.set;
    for callee in &options.callees {
        let (source, name) = (Source { callee, set }, callee.symbol.clone());
        let is_kernel = ["amdgpu_kernel", "spir_kernel"].contains(&callee.convention.as_str());
        // For `amdhsa`, a shader has a descriptor too, but its arguments are still in registers.
        image.kernels.retain(|kernel| is_kernel || kernel.name != name);
        if let Some(kernel) = image.kernels.iter_mut().find(|kernel| kernel.name == name) {
            // Its metadata still places the hidden arguments.
            let metadata = kernel.metadata.get_or_insert_default();
            metadata.arguments.retain(Argument::is_hidden);
            metadata.arguments.push(Argument::new("by_value", 0, callee.argument_bytes));
            metadata.argument_bytes = metadata.argument_bytes.max(callee.argument_bytes);
            continue;
        }
        let wave64 = !set.has(Feature::Wave32)
            || !source.enables("wavefrontsize32")
                && (source.enables("wavefrontsize64") || options.subgroup_size == Some(64));
        let described = symbol(image, source).and_then(|symbol| match is_kernel {
            true => {
                kernel::describe(image, source, symbol, wave64).map(|(it, metadata)| (it, metadata, Start::Hardware))
            }
            false => {
                let (descriptor, call) = call(image, source, symbol, wave64)?;
                Ok((descriptor, call_arguments(image), Start::Call(Box::new(call))))
            }
        });
        let (descriptor, metadata, start) = described.unwrap_or_else(|reason| {
            let block = || vec![Argument::new("by_value", 0, callee.argument_bytes)];
            let metadata = match is_kernel {
                true => {
                    KernelMetadata { arguments: block(), argument_bytes: callee.argument_bytes, ..Default::default() }
                }
                false => call_arguments(image),
            };
            let entry = image.named_functions.get(&name).map_or(0, |symbol| symbol.address);
            (Descriptor { entry, wave64, ..Descriptor::default() }, metadata, Start::Refused(reason))
        });
        image.kernels.push(KernelCode { name, descriptor, metadata: Some(metadata), start });
    }
}

fn symbol<'a>(image: &'a Image, source: Source) -> Result<&'a Symbol, Uncallable> {
    let is_other = |name: &&str| Processor::from_name(name).is_some_and(|it| it.set != source.set);
    match source.attribute("target-cpu").filter(is_other) {
        Some(name) => Err(Uncallable::OtherProcessor(name.to_owned())),
        None => image.named_functions.get(&source.callee.symbol).ok_or(Uncallable::NoSymbol),
    }
}

fn call_arguments(image: &Image) -> KernelMetadata {
    let mask = Argument { type_name: Some("ulong".into()), ..Argument::new("by_value", 16, 8) };
    let arguments = vec![Argument::new("global_buffer", 0, 8), Argument::new("global_buffer", 8, 8), mask];
    launch::with_hidden_arguments(image, arguments, HIDDEN_AT)
}

fn call(image: &Image, source: Source, symbol: &Symbol, wave64: bool) -> Result<(Descriptor, Call), Uncallable> {
    let (callee, set, system) = (source.callee, source.set, image.header.system);
    let convention =
        Convention::find(&callee.convention).ok_or_else(|| Uncallable::Convention(callee.convention.clone()))?;
    if convention.kind == Kind::Compute && source.llvm_version() < 20 && callee.params.iter().any(|it| it.in_register) {
        return Err(Uncallable::OldLlvm(source.llvm_version()));
    }
    let places = places::assign(
        source,
        convention,
        &taken_sgprs(source, convention, system),
        symbol.config.map(|it| it.pixel_inputs),
    )?;
    let mut wave_offset = None;
    if convention.is_shader() && !set.has(Feature::ArchitectedScratch) {
        let is_merged = convention.kind == Kind::Shader(Stage::Merged) && set.has(Feature::MergedShaders);
        wave_offset =
            Some(if is_merged { MERGED_WAVE_OFFSET } else { places.free_sgpr }).filter(|&it| it >= places.free_sgpr);
        let is_hidden = wave_offset.is_none() || source.attribute("amdgpu-git-ptr-high").is_some();
        if is_hidden && may_use_scratch(image, Target { set, wave64 }, symbol) {
            return Err(Uncallable::ShaderScratch);
        }
    }
    let descriptor = Descriptor {
        entry: symbol.address,
        wave64,
        shared_bytes: UNKNOWN_LDS.max(image.lds_end),
        private_bytes: places.private_bytes,
        dynamic_stack: true,
        ..source.modes(convention.is_shader())
    };
    let (argument_bytes, result_bytes) = (callee.argument_bytes, callee.result_bytes);
    let (end, has_flat_scratch) = (symbol.address.wrapping_add(symbol.size), source.has_flat_scratch());
    Ok((descriptor, Call { convention, places, end, has_flat_scratch, argument_bytes, result_bytes, wave_offset }))
}

/// The SGPRs that hold implicit inputs. An input that a function does without leaves its SGPRs to `inreg` arguments.
fn taken_sgprs(source: Source, convention: &Convention, system: System) -> Vec<u8> {
    let inputs = match convention.kind {
        Kind::Compute => vec![
            (4, !source.has_flat_scratch()),
            (2, source.wants("dispatch-ptr")),
            (2, source.wants("queue-ptr")),
            (2, source.wants("implicitarg-ptr")),
            (2, source.wants("dispatch-id")),
            (1, source.wants_group_id('x')),
            (1, source.wants_group_id('y')),
            (1, source.wants_group_id('z')),
            (1, source.wants("lds-kernel-id")),
        ],
        Kind::Graphics => Vec::new(),
        Kind::Shader(_) => {
            let sets_flat_scratch = source.has_flat_scratch() && !source.set.has(Feature::ArchitectedScratch);
            let pairs = usize::from(system == System::Mesa) + usize::from(sets_flat_scratch && system != System::Pal);
            vec![(2 * pairs, true)]
        }
    };
    let each = inputs.into_iter().flat_map(|(count, is_taken)| std::iter::repeat_n(is_taken, count));
    each.zip(0..).filter_map(|(is_taken, sgpr)| is_taken.then_some(sgpr)).collect()
}

/// Whether the code adds an SGPR to an address, as a prologue does, and has an instruction that could reach scratch memory.
fn may_use_scratch(image: &Image, target: Target, symbol: &Symbol) -> bool {
    let code = || image.instructions(target, symbol).map(|(_, decoded)| decoded.first);
    code()
        .any(|it| it.mnemonic() == "s_addc_u32" && it.operand(Field::Src1).is_some_and(|it| it.place == Place::Int(0)))
        && code()
            .any(|it| matches!(it.encoding, Encoding::Buffer | Encoding::Scratch) || it.mnemonic() == "s_swappc_b64")
}

/// The address of the load with which the prologue of a PAL entry reads the driver's table. It takes the low half of
/// the table's address from a user SGPR that may also be an argument, so the load is given the table itself.
pub fn table_load(image: &Image, target: Target, symbol: &Symbol) -> Option<u64> {
    let (mut pc, mut has_low) = (None, false);
    for (address, decoded) in image.instructions(target, symbol) {
        let place = |field| decoded.first.operand(field).map(|operand| operand.place);
        match decoded.first.mnemonic() {
            "s_getpc_b64" if pc.is_none() => pc = place(Field::Dst),
            "s_mov_b32" if place(Field::Dst) == pc => {
                has_low = matches!(place(Field::Src0), Some(Place::Scalar(0 | 8)))
            }
            "s_load_dwordx2" | "s_load_dwordx4" if has_low && place(Field::Base) == pc => return Some(address),
            _ if pc.is_some() && place(Field::Dst) == pc => return None,
            _ => {}
        }
    }
    None
}
