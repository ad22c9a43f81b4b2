//! Reads one ELF file, and gives its sections their addresses.

use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, Rela, SectionHeader, SectionTable, Sym, SymbolTable};
use object::{LittleEndian, SectionIndex, SymbolIndex};
use wavecheck_amdgpu_isa::Processor;
use wavecheck_ir::{Input, LoadError};

use super::{Binding, DebugInfo, File, Header, Section, Symbol};
use crate::launch::MAP;

type Elf = FileHeader64<LittleEndian>;
const LE: LittleEndian = LittleEndian;

/// The most memory that the sections of all inputs may span.
const MAX_IMAGE_BYTES: u64 = 1 << 30;
/// The room left between sections that we place, so that an overrun reaches nothing.
const GAP: u64 = 1 << 12;
const EM_AMDGPU: u16 = 224;
const ELFOSABI_AMDGPU_HSA: u8 = 64;
const NT_AMDGPU_METADATA: u32 = 32;
const SHN_AMDGPU_LDS: u16 = 0xff00;

pub struct Object<'a> {
    pub file: File<'a>,
    pub header: Header,
    /// What a linked file's addresses are counted from.
    pub base: u64,
    /// In order of address. In a relocatable file the last is the global offset table.
    pub sections: Vec<Section>,
    /// The functions and variables that it defines.
    pub symbols: Vec<Symbol>,
    pub relocations: Vec<Relocation<'a>>,
    pub metadata: Vec<&'a [u8]>,
    pub debug_info: DebugInfo,
}

pub struct Relocation<'a> {
    pub kind: u32,
    pub site: Site<'a>,
    pub referent: Referent<'a>,
    pub addend: i64,
}

pub enum Site<'a> {
    Address(u64),
    /// An offset in the debug section of this name.
    Debug(&'a str, u64),
}

pub struct Referent<'a> {
    pub name: &'a str,
    /// `None` if this file does not define it.
    pub address: Option<u64>,
    pub is_weak: bool,
}

pub fn is_code_object(bytes: &[u8]) -> bool {
    bytes.starts_with(&elf::ELFMAG) && bytes.get(18..20) == Some(&EM_AMDGPU.to_le_bytes())
}

/// Reads `input`, and places it at `free`, which it moves on.
pub fn read<'a>(input: &Input<'a>, free: &mut u64) -> Result<Object<'a>, LoadError> {
    let (file, data) = (File(input.name), input.bytes);
    let elf = Elf::parse(data).and_then(|elf| elf.endian().and(Ok(elf))).map_err(|cause| file.malformed(cause))?;
    let header = read_header(file, elf)?;
    let table = elf.sections(LE, data).map_err(|cause| file.malformed(cause))?;
    let is_linked = match elf.e_type(LE) {
        elf::ET_REL => false,
        elf::ET_DYN => true,
        other => return Err(file.malformed(format!("ELF type {other} is neither relocatable nor a shared object"))),
    };
    let base = free.next_multiple_of(1 << 16);
    *free = base;
    let object = Object {
        file,
        header,
        base,
        sections: Vec::new(),
        symbols: Vec::new(),
        relocations: Vec::new(),
        metadata: Vec::new(),
        debug_info: DebugInfo::new(if is_linked { base } else { 0 }),
    };
    let mut reader = Reader { object, data, table, is_linked, addresses: Vec::new(), commons: Vec::new(), free };
    reader.read_all().map_err(|problem| match problem {
        Problem::Format(cause) => file.malformed(cause),
        Problem::Other(error) => error,
    })?;
    Ok(reader.object)
}

fn read_header(file: File, elf: &Elf) -> Result<Header, LoadError> {
    let (ident, flags) = (elf.e_ident(), elf.e_flags(LE).0);
    if ident.os_abi.0 != ELFOSABI_AMDGPU_HSA {
        return Err(file.unsupported(format!("its OS ABI is {}; only amdhsa code objects run", ident.os_abi)));
    }
    let version = ident.abi_version.saturating_add(2);
    if !(4..=6).contains(&version) {
        return Err(file.unsupported(format!("code object version {version}; versions 4 to 6 run")));
    }
    let processor = Processor::from_machine(flags as u8).ok_or_else(|| {
        file.unsupported(format!("the processor with EF_AMDGPU_MACH {:#x}; gfx900 to gfx1201 run", flags as u8))
    })?;
    // Two bits say "unsupported", "any", "off" or "on".
    Ok(Header { processor, version, sram_ecc: flags & 0x400 != 0 })
}

enum Problem {
    Format(object::Error),
    Other(LoadError),
}

impl From<object::Error> for Problem {
    fn from(error: object::Error) -> Self {
        Problem::Format(error)
    }
}

struct Reader<'a, 'f> {
    object: Object<'a>,
    data: &'a [u8],
    table: SectionTable<'a, Elf>,
    is_linked: bool,
    /// The address of each ELF section. Those that are not loaded are at zero.
    addresses: Vec<u64>,
    /// The address of each common symbol, in order of index.
    commons: Vec<(SymbolIndex, u64)>,
    free: &'f mut u64,
}

impl<'a> Reader<'a, '_> {
    fn read_all(&mut self) -> Result<(), Problem> {
        for section in self.table.iter() {
            let address = self.read_section(section)?;
            self.addresses.push(address);
        }
        for kind in [elf::SHT_DYNSYM, elf::SHT_SYMTAB] {
            self.read_symbols(&self.table.symbols(LE, self.data, kind)?)?;
        }
        for section in self.table.iter() {
            self.read_relocations(section)?;
        }
        if !self.is_linked {
            let slots = self.object.relocations.iter().filter(|it| super::relocate::uses_got(it.kind)).count();
            self.place(".got", None, 8, 8 * slots as u64)?.bytes = vec![0; 8 * slots];
        }
        self.object.sections.sort_by_key(|section| section.address);
        match self.object.sections.windows(2).find(|pair| pair[0].address + pair[0].size > pair[1].address) {
            Some(pair) => Err(self.malformed(format!("sections {} and {} overlap", pair[0].name, pair[1].name))),
            None => Ok(()),
        }
    }

    fn malformed(&self, cause: String) -> Problem {
        Problem::Other(self.object.file.malformed(cause))
    }

    fn text(&self, name: &'a [u8]) -> Result<&'a str, Problem> {
        str::from_utf8(name).map_err(|_| self.malformed(format!("the name {} is not UTF-8", name.escape_ascii())))
    }

    fn read_section(&mut self, section: &'a elf::SectionHeader64<LittleEndian>) -> Result<u64, Problem> {
        let name = self.text(self.table.section_name(LE, section)?)?;
        let (bytes, flags) = (section.data(LE, self.data)?, section.sh_flags(LE));
        if let Some(mut notes) = section.notes(LE, self.data)? {
            while let Some(note) = notes.next()? {
                if note.name() == b"AMDGPU" && note.n_type(LE).0 == NT_AMDGPU_METADATA {
                    self.object.metadata.push(note.desc());
                }
            }
        }
        if !flags.contains(elf::SHF_ALLOC) {
            if !flags.contains(elf::SHF_COMPRESSED) {
                self.object.debug_info.add(name, bytes);
            }
            return Ok(0);
        }
        let fixed = self.is_linked.then(|| section.sh_addr(LE));
        let placed = self.place(name, fixed, section.sh_addralign(LE), section.sh_size(LE))?;
        placed.bytes = bytes.to_vec();
        placed.is_writable = flags.contains(elf::SHF_WRITE);
        placed.is_code = flags.contains(elf::SHF_EXECINSTR);
        let address = placed.address;
        self.object.sections.pop_if(|section| section.size == 0);
        Ok(address)
    }

    /// Adds a section, at its `fixed` offset from the base or else in free space.
    fn place(&mut self, name: &str, fixed: Option<u64>, align: u64, size: u64) -> Result<&mut Section, Problem> {
        let address = match fixed {
            Some(offset) => self.object.base.checked_add(offset),
            None => (*self.free + GAP).checked_next_multiple_of(align.max(GAP)),
        };
        let end = address.and_then(|address| address.checked_add(size));
        let (Some(address), Some(end)) = (address, end.filter(|end| end - MAP.image.start <= MAX_IMAGE_BYTES)) else {
            return Err(self.malformed(format!("section {name} ends past the limit of {MAX_IMAGE_BYTES} bytes")));
        };
        *self.free = end.max(*self.free);
        let (name, shown_address) = (name.to_owned(), fixed.unwrap_or(0));
        let section =
            Section { name, address, shown_address, bytes: Vec::new(), size, is_writable: false, is_code: false };
        Ok(self.object.sections.push_mut(section))
    }

    fn read_symbols(&mut self, symbols: &SymbolTable<'a, Elf>) -> Result<(), Problem> {
        for (index, symbol) in symbols.enumerate() {
            if symbol.is_common(LE) && !self.is_linked {
                let section = self.place(".bss", None, symbol.st_value(LE), symbol.st_size(LE))?;
                section.is_writable = true;
                let address = section.address;
                self.commons.push((index, address));
            }
            let Referent { name, address: Some(address), .. } = self.referent(symbols, index)? else { continue };
            let binding = match symbol.st_bind() {
                elf::STB_LOCAL if symbol.st_visibility() == elf::STV_DEFAULT => Binding::Internal,
                elf::STB_LOCAL => Binding::Hidden,
                _ if symbol.is_weak() || symbol.is_common(LE) => Binding::Weak,
                _ => Binding::Global,
            };
            let is_function = symbol.st_type() == elf::STT_FUNC;
            let is_label = symbol.st_type() == elf::STT_NOTYPE && binding == Binding::Global;
            if is_function || symbol.st_type() == elf::STT_OBJECT || is_label && !symbol.is_absolute(LE) {
                let (name, size) = (name.to_owned(), symbol.st_size(LE));
                self.object.symbols.push(Symbol { name, address, size, is_function, binding });
            }
        }
        Ok(())
    }

    fn referent(&self, symbols: &SymbolTable<'a, Elf>, index: SymbolIndex) -> Result<Referent<'a>, Problem> {
        if index.0 == 0 {
            return Ok(Referent { name: "", address: None, is_weak: true });
        }
        let symbol = symbols.symbol(index)?;
        let (name, value) = (self.text(symbols.symbol_name(LE, symbol)?)?, symbol.st_value(LE));
        if symbol.st_shndx(LE).0 == SHN_AMDGPU_LDS {
            return Err(Problem::Other(
                self.object.file.unsupported(format!("{name} is LDS that a linker must place")),
            ));
        }
        let address = match symbols.symbol_section(LE, symbol, index)? {
            Some(_) if self.is_linked => Some(self.object.base.wrapping_add(value)),
            Some(section) => Some(self.address_of(section)?.wrapping_add(value)),
            None if symbol.is_absolute(LE) => Some(value),
            None => self.commons.binary_search_by_key(&index.0, |it| it.0.0).ok().map(|at| self.commons[at].1),
        };
        Ok(Referent { name, address, is_weak: symbol.is_weak() })
    }

    fn address_of(&self, section: SectionIndex) -> Result<u64, Problem> {
        self.addresses.get(section.0).copied().ok_or_else(|| self.malformed(format!("there is no section {section}")))
    }

    fn read_relocations(&mut self, section: &'a elf::SectionHeader64<LittleEndian>) -> Result<(), Problem> {
        if matches!(section.sh_type(LE), elf::SHT_REL | elf::SHT_RELR | elf::SHT_CREL) {
            let name = self.text(self.table.section_name(LE, section)?)?;
            return Err(Problem::Other(
                self.object.file.unsupported(format!("{name} holds relocations that are not RELA")),
            ));
        }
        let Some((entries, link)) = section.rela(LE, self.data)? else { return Ok(()) };
        // A linked file may keep the relocations that the linker has applied. Those are not loaded.
        if self.is_linked && !section.sh_flags(LE).contains(elf::SHF_ALLOC) {
            return Ok(());
        }
        let symbols = self.table.symbol_table_by_index(LE, self.data, link)?;
        let target = section.info_link(LE);
        let start = if self.is_linked { self.object.base } else { self.address_of(target)? };
        for entry in entries {
            let site = match start {
                0 => Site::Debug(
                    self.text(self.table.section_name(LE, self.table.section(target)?)?)?,
                    entry.r_offset(LE),
                ),
                _ => Site::Address(start.wrapping_add(entry.r_offset(LE))),
            };
            let referent = self.referent(&symbols, SymbolIndex(entry.r_sym(LE, false) as usize))?;
            let (kind, addend) = (entry.r_type(LE, false).0, entry.r_addend(LE));
            self.object.relocations.push(Relocation { kind, site, referent, addend });
        }
        Ok(())
    }
}
