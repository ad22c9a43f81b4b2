//! Loads AMDGPU ELF files into one image.

mod config;
mod descriptor;
mod elf;
mod error;
mod lines;
mod metadata;
mod relocate;

use std::collections::BTreeMap;

use wavecheck_amdgpu_isa::{Decoded, Processor, Target, decode};
use wavecheck_ir::{Input, LoadError, Refusal};

pub use descriptor::Descriptor;
pub use elf::is_code_object;
pub use error::BadKernel;
pub use lines::DebugInfo;
pub use metadata::{Argument, KernelMetadata, MAX_ARGUMENT_BYTES};
pub use relocate::Undefined;

use crate::callee::Start;
use crate::launch::MAP;
use config::Config;
use error::{Lacking, Malformed};

/// The linked contents of one or more code objects.
pub struct Image {
    pub header: Header,
    /// How many files it was linked from.
    pub objects: usize,
    /// In order of address.
    pub sections: Vec<Section>,
    /// The functions and kernels, by address.
    pub functions: BTreeMap<u64, Symbol>,
    /// The same by name, with aliases and with functions that have no code.
    pub named_functions: BTreeMap<String, Symbol>,
    /// The variables, by address.
    pub variables: BTreeMap<u64, Symbol>,
    /// The places in data that hold a function's address, with that address.
    pub function_pointers: BTreeMap<u64, u64>,
    pub kernels: Vec<KernelCode>,
    pub debug_info: Vec<DebugInfo>,
    /// The symbols that nothing defines.
    undefined: Vec<String>,
    /// Where the LDS variables that the compiler left to a linker end.
    pub lds_end: u32,
}

/// What the ELF header says.
#[derive(Clone, Copy)]
pub struct Header {
    pub processor: Processor,
    pub system: System,
    pub version: u8,
    /// Whether the code may run with SRAM ECC on.
    pub sram_ecc: bool,
    /// Whether it may run with XNACK on.
    pub xnack: bool,
}

/// The operating system in the triple, which decides how a kernel starts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum System {
    Hsa,
    Pal,
    Mesa,
    Unknown,
}

pub struct Section {
    pub name: String,
    pub address: u64,
    /// The address that a disassembler shows for its start.
    pub shown_address: u64,
    /// Empty for a section of zeros.
    pub bytes: Vec<u8>,
    pub size: u64,
    pub is_writable: bool,
    pub is_code: bool,
}

#[derive(Clone)]
pub struct Symbol {
    pub name: String,
    pub address: u64,
    pub size: u64,
    pub is_function: bool,
    pub binding: Binding,
    /// Whether an `amd_kernel_code_t` comes before its code.
    pub has_header: bool,
    pub config: Option<Config>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Binding {
    /// Local from the start, so that the compiler saw every use.
    Internal,
    /// Global when it was compiled, and made local by the linker.
    Hidden,
    Weak,
    Global,
}

pub struct KernelCode {
    pub name: String,
    pub descriptor: Descriptor,
    pub metadata: Option<KernelMetadata>,
    pub start: Start,
}

impl Image {
    pub fn section_at(&self, address: u64) -> Option<&Section> {
        let section = self.sections[..self.sections.partition_point(|it| it.address <= address)].last()?;
        (address - section.address < section.size).then_some(section)
    }

    /// The bytes from `address` to the end of its section.
    fn bytes_at(&self, address: u64) -> Option<&[u8]> {
        let section = self.section_at(address)?;
        section.bytes.get((address - section.address) as usize..)
    }

    pub fn code_at(&self, address: u64) -> Option<&[u8]> {
        self.section_at(address).filter(|section| section.is_code).and(self.bytes_at(address))
    }

    /// A function's instructions with their addresses, as far as they can be decoded.
    pub fn instructions(&self, target: Target, function: &Symbol) -> impl Iterator<Item = (u64, Decoded)> {
        let code = self.code_at(function.address).and_then(|code| code.get(..function.size as usize));
        let (code, start, mut at) = (code.unwrap_or_default(), function.address, 0);
        std::iter::from_fn(move || {
            let decoded = decode(target, &code[at..]).ok()?;
            let address = start + at as u64;
            at += usize::from(decoded.bytes);
            Some((address, decoded))
        })
    }

    pub fn function_around(&self, address: u64) -> Option<&Symbol> {
        around(&self.functions, address)
    }

    pub fn variable_around(&self, address: u64) -> Option<&Symbol> {
        around(&self.variables, address)
    }

    /// The undefined symbol that stands at `address`.
    pub fn undefined_at(&self, address: u64) -> Option<&str> {
        let index = address.checked_sub(relocate::UNDEFINED)? / relocate::UNDEFINED_ROOM;
        self.undefined.get(index as usize).map(String::as_str)
    }

    pub fn shown_address(&self, address: u64) -> u64 {
        self.section_at(address).map_or(address, |section| section.shown_address + (address - section.address))
    }
}

/// A symbol with no size is taken to reach as far as the next.
fn around(symbols: &BTreeMap<u64, Symbol>, address: u64) -> Option<&Symbol> {
    let (start, symbol) = symbols.range(..=address).next_back()?;
    (symbol.size == 0 || address - start < symbol.size).then_some(symbol)
}

/// Places `inputs` in guest memory, and resolves their relocations.
pub fn link(inputs: &[Input], undefined: Undefined) -> Result<Image, LoadError> {
    let mut free = MAP.image.start;
    let mut objects = inputs.iter().map(|input| elf::read(input, &mut free)).collect::<Result<Vec<_>, _>>()?;
    let Some(first) = objects.first() else { return Err(LoadError::Malformed(Refusal::new(Malformed::NoInput))) };
    let header = first.header;
    if let Some(other) = objects.iter().find(|object| object.header.processor != header.processor) {
        let (processor, other_file) = (other.header.processor.name, first.file.0.to_owned());
        return Err(other.file.malformed(Malformed::OtherProcessor {
            processor,
            other_file,
            other: header.processor.name,
        }));
    }
    let relocate::Resolved { pointers, undefined, lds_end } = relocate::apply(&mut objects, undefined)?;
    // Of two symbols at one address the larger is kept, and of two with one name the first that is not weak.
    let mut symbols: Vec<_> = objects.iter().flat_map(|object| &object.symbols).collect();
    let mut named: Vec<_> = symbols.iter().copied().rev().filter(|symbol| symbol.is_function).collect();
    named.sort_by_key(|symbol| symbol.binding != Binding::Weak);
    let named_functions = named.into_iter().map(|symbol| (symbol.name.clone(), symbol.clone())).collect();
    symbols.sort_by_key(|symbol| symbol.size);
    let (functions, variables) = (symbols.into_iter())
        .map(|symbol| (symbol.address, symbol.clone()))
        .partition::<BTreeMap<_, _>, _>(|(_, symbol)| symbol.is_function);
    let mut image = Image {
        header,
        objects: inputs.len(),
        sections: objects.iter_mut().flat_map(|object| std::mem::take(&mut object.sections)).collect(),
        function_pointers: pointers.into_iter().filter(|(_, target)| functions.contains_key(target)).collect(),
        functions,
        named_functions,
        variables,
        kernels: Vec::new(),
        debug_info: Vec::new(),
        undefined,
        lds_end,
    };
    for object in objects {
        image.kernels.extend(kernels(&image, &object)?);
        image.debug_info.push(object.debug_info);
    }
    Ok(image)
}

/// Each symbol that ends in `.kd` is a kernel's descriptor.
fn kernels(image: &Image, object: &elf::Object) -> Result<Vec<KernelCode>, LoadError> {
    let file = object.file;
    let descriptors: BTreeMap<_, _> =
        object.symbols.iter().filter_map(|symbol| Some((symbol.address, symbol.name.strip_suffix(".kd")?))).collect();
    let mut described = BTreeMap::new();
    for note in &object.metadata {
        let kernels = metadata::parse(note).map_err(|cause| file.malformed(Malformed::Metadata(cause)))?;
        described.extend(kernels.into_iter().map(|kernel| (kernel.symbol.clone(), kernel)));
    }
    let mut kernels = Vec::new();
    for (address, name) in descriptors {
        let complain = |cause| file.malformed(Malformed::Kernel(name.to_owned(), cause));
        let descriptor = Descriptor::read(image, address).map_err(complain)?;
        let metadata = described.remove(&format!("{name}.kd"));
        metadata.iter().try_for_each(KernelMetadata::validate).map_err(complain)?;
        if metadata.as_ref().is_some_and(|metadata| metadata.kind == "init") {
            return Err(file.unsupported(Lacking::Constructors(name.to_owned())));
        }
        kernels.push(KernelCode { name: name.to_owned(), descriptor, metadata, start: Start::Hardware });
    }
    match described.into_keys().next() {
        Some(symbol) => Err(file.malformed(Malformed::NoDescriptor(symbol))),
        None => Ok(kernels),
    }
}
