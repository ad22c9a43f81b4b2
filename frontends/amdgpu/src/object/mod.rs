//! Loads AMDGPU ELF files into one image.

mod descriptor;
mod elf;
mod lines;
mod metadata;
mod relocate;

use std::collections::BTreeMap;

use wavecheck_amdgpu_isa::Processor;
use wavecheck_ir::{Input, LoadError, Refusal};

pub use descriptor::Descriptor;
pub use elf::is_code_object;
pub use lines::DebugInfo;
pub use metadata::{Argument, KernelMetadata};

use crate::launch::MAP;

/// The linked contents of one or more code objects.
pub struct Image {
    pub header: Header,
    /// In order of address.
    pub sections: Vec<Section>,
    /// The functions and kernels, by address.
    pub functions: BTreeMap<u64, Symbol>,
    /// The variables, by address.
    pub variables: BTreeMap<u64, Symbol>,
    /// The places in data that hold a function's address, with that address.
    pub function_pointers: BTreeMap<u64, u64>,
    pub kernels: Vec<KernelCode>,
    pub debug_info: Vec<DebugInfo>,
}

/// What the ELF header says.
#[derive(Clone, Copy)]
pub struct Header {
    pub processor: Processor,
    pub version: u8,
    /// Whether the code may run with SRAM ECC on.
    pub sram_ecc: bool,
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

    pub fn function_around(&self, address: u64) -> Option<&Symbol> {
        around(&self.functions, address)
    }

    pub fn variable_around(&self, address: u64) -> Option<&Symbol> {
        around(&self.variables, address)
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
pub fn link(inputs: &[Input]) -> Result<Image, LoadError> {
    let mut free = MAP.image.start;
    let mut objects = inputs.iter().map(|input| elf::read(input, &mut free)).collect::<Result<Vec<_>, _>>()?;
    let Some(first) = objects.first() else {
        return Err(LoadError::Malformed(Refusal::new("there is no code object")));
    };
    let header = first.header;
    if let Some(other) = objects.iter().find(|object| object.header.processor != header.processor) {
        let (ours, theirs) = (other.header.processor.name, header.processor.name);
        return Err(other.file.malformed(format!("it is for {ours}, but {} is for {theirs}", first.file.0)));
    }
    let pointers = relocate::apply(&mut objects)?;
    let (functions, variables) = (objects.iter().flat_map(|object| &object.symbols))
        .map(|symbol| (symbol.address, symbol.clone()))
        .partition::<BTreeMap<_, _>, _>(|(_, symbol)| symbol.is_function);
    let mut image = Image {
        header,
        sections: objects.iter_mut().flat_map(|object| std::mem::take(&mut object.sections)).collect(),
        function_pointers: pointers.into_iter().filter(|(_, target)| functions.contains_key(target)).collect(),
        functions,
        variables,
        kernels: Vec::new(),
        debug_info: Vec::new(),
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
        let kernels = metadata::parse(note).map_err(|cause| file.malformed(format!("its metadata note: {cause}")))?;
        described.extend(kernels.into_iter().map(|kernel| (kernel.symbol.clone(), kernel)));
    }
    let mut kernels = Vec::new();
    for (address, name) in descriptors {
        let complain = |cause: String| file.malformed(format!("kernel {name}: {cause}"));
        let descriptor = Descriptor::read(image, address).map_err(complain)?;
        let metadata = described.remove(&format!("{name}.kd"));
        metadata.iter().try_for_each(KernelMetadata::validate).map_err(complain)?;
        if metadata.as_ref().is_some_and(|metadata| metadata.kind == "init") {
            return Err(file.unsupported(format!("it has global constructors, in kernel {name}")));
        }
        kernels.push(KernelCode { name: name.to_owned(), descriptor, metadata });
    }
    match described.into_keys().next() {
        Some(symbol) => Err(file.malformed(format!("its metadata describes {symbol}, but it has no such symbol"))),
        None => Ok(kernels),
    }
}

/// The name of an input, which starts every message about it.
#[derive(Clone, Copy)]
struct File<'a>(&'a str);

impl File<'_> {
    fn malformed(self, cause: impl std::fmt::Display) -> LoadError {
        LoadError::Malformed(Refusal::new(cause.to_string()).within(self.0))
    }

    fn unsupported(self, cause: impl std::fmt::Display) -> LoadError {
        LoadError::Unsupported(Refusal::new(cause.to_string()).within(self.0))
    }
}
