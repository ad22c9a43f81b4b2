//! Reads one ELF file, and gives its sections their addresses.

use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, Rel, Rela, SectionHeader, SectionTable, Sym, SymbolTable};
use object::{LittleEndian, SectionIndex, SymbolIndex};
use wavecheck_amdgpu_isa::Processor;
use wavecheck_ir::{Input, LoadError};

use super::config::{self, Config};
use super::error::{File, Lacking, Malformed};
use super::relocate;
use super::{Binding, DebugInfo, Header, Section, Symbol, System};
use crate::launch::MAP;

type Elf = FileHeader64<LittleEndian>;
const LE: LittleEndian = LittleEndian;

/// The most memory that the sections of all inputs may span.
const MAX_IMAGE_BYTES: u64 = 1 << 30;
/// The room left between sections that we place, so that an overrun reaches nothing.
const GAP: u64 = 1 << 12;
const EM_AMDGPU: u16 = 224;
/// The type of a symbol whose code follows an `amd_kernel_code_t`.
const STT_AMDGPU_HSA_KERNEL: u8 = 10;
pub const KERNEL_CODE_BYTES: u64 = 256;
/// The processors before gfx801 have numbers below this one, or one of the later two.
const FIRST_MACHINE: u8 = 0x28;
const LATE_OLD_MACHINES: [u8; 2] = [0x3a, 0x3b];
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
    pub configs: Vec<Config>,
    /// The variables in LDS that the compiler has left to a linker.
    pub lds: Vec<LdsVariable<'a>>,
}

pub struct LdsVariable<'a> {
    pub name: &'a str,
    pub size: u64,
    pub align: u64,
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
        other => return Err(file.malformed(Malformed::FileType(other.0))),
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
        configs: Vec::new(),
        lds: Vec::new(),
    };
    let mut reader = Reader { object, data, table, is_linked, addresses: Vec::new(), commons: Vec::new(), free };
    reader.read_all().map_err(|problem| match problem {
        Problem::Malformed(cause) => file.malformed(cause),
        Problem::Lacking(cause) => file.unsupported(cause),
    })?;
    Ok(reader.object)
}

fn read_header(file: File, elf: &Elf) -> Result<Header, LoadError> {
    let (ident, flags) = (elf.e_ident(), elf.e_flags(LE).0);
    let system = match ident.os_abi.0 {
        0 => System::Unknown,
        64 => System::Hsa,
        65 => System::Pal,
        66 => System::Mesa,
        other => return Err(file.unsupported(Lacking::System(other))),
    };
    // The other systems do not record a version, and LLVM gives them the hidden arguments of version 5.
    let version = if system == System::Hsa { ident.abi_version.saturating_add(2) } else { 5 };
    if !(4..=6).contains(&version) {
        return Err(file.unsupported(Lacking::Version(version)));
    }
    let machine = flags as u8;
    let processor = Processor::from_machine(machine).ok_or_else(|| {
        let is_old = machine < FIRST_MACHINE || LATE_OLD_MACHINES.contains(&machine);
        file.unsupported(if is_old { Lacking::OldProcessor(machine) } else { Lacking::NewProcessor(machine) })
    })?;
    // For HSA two bits say "unsupported", "any", "off" or "on". Elsewhere one says "any" or "on".
    let sram_ecc = flags & if system == System::Hsa { 0x400 } else { 0x200 } != 0;
    let xnack = flags & 0x100 != 0;
    Ok(Header { processor, system, version, sram_ecc, xnack })
}

enum Problem {
    Malformed(Malformed),
    Lacking(Lacking),
}

impl<Cause: Into<Malformed>> From<Cause> for Problem {
    fn from(cause: Cause) -> Self {
        Problem::Malformed(cause.into())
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
        config::assign(&self.object.configs, &mut self.object.symbols);
        for section in self.table.iter() {
            self.read_relocations(section)?;
        }
        if !self.is_linked {
            let slots = self.object.relocations.iter().filter(|it| relocate::uses_got(it.kind)).count();
            self.place(".got", None, 8, 8 * slots as u64)?.bytes = vec![0; 8 * slots];
        }
        self.object.sections.sort_by_key(|section| section.address);
        match self.object.sections.windows(2).find(|pair| pair[0].address + pair[0].size > pair[1].address) {
            Some(pair) => Err(Malformed::Overlap(pair[0].name.clone(), pair[1].name.clone()).into()),
            None => Ok(()),
        }
    }

    fn text(&self, name: &'a [u8]) -> Result<&'a str, Problem> {
        str::from_utf8(name).map_err(|_| Malformed::Name(name.to_vec()).into())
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
        if name == ".AMDGPU.config" {
            self.object.configs.extend(config::parse(bytes));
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
            return Err(Malformed::HugeSection { name: name.to_owned(), limit: MAX_IMAGE_BYTES }.into());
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
            let Referent { name, address, .. } = self.referent(symbols, index)?;
            if symbol.st_shndx(LE).0 == SHN_AMDGPU_LDS {
                self.object.lds.push(LdsVariable { name, size: symbol.st_size(LE), align: symbol.st_value(LE) });
            }
            let Some(address) = address else { continue };
            let binding = match symbol.st_bind() {
                elf::STB_LOCAL if symbol.st_visibility() == elf::STV_DEFAULT => Binding::Internal,
                elf::STB_LOCAL => Binding::Hidden,
                _ if symbol.is_weak() || symbol.is_common(LE) => Binding::Weak,
                _ => Binding::Global,
            };
            let has_header = symbol.st_type().0 == STT_AMDGPU_HSA_KERNEL;
            let is_function = symbol.st_type() == elf::STT_FUNC || has_header;
            let is_label = symbol.st_type() == elf::STT_NOTYPE && binding == Binding::Global;
            if is_function || symbol.st_type() == elf::STT_OBJECT || is_label && !symbol.is_absolute(LE) {
                let skipped = if has_header { KERNEL_CODE_BYTES } else { 0 };
                let (address, size) = (address.wrapping_add(skipped), symbol.st_size(LE).saturating_sub(skipped));
                let name = name.to_owned();
                self.object.symbols.push(Symbol {
                    name,
                    address,
                    size,
                    is_function,
                    binding,
                    has_header,
                    config: None,
                });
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
            return Ok(Referent { name, address: None, is_weak: false });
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
        self.addresses.get(section.0).copied().ok_or_else(|| Malformed::NoSection(section.0).into())
    }

    fn read_relocations(&mut self, section: &'a elf::SectionHeader64<LittleEndian>) -> Result<(), Problem> {
        if matches!(section.sh_type(LE), elf::SHT_RELR | elf::SHT_CREL) {
            let name = self.text(self.table.section_name(LE, section)?)?;
            return Err(Problem::Lacking(Lacking::RelocationFormat(name.to_owned())));
        }
        // Each entry's place, symbol and kind, and its addend unless that is in the place itself.
        let (entries, link): (Vec<_>, _) = if let Some((entries, link)) = section.rela(LE, self.data)? {
            let entry = |it: &elf::Rela64<_>| {
                (it.r_offset(LE), it.r_sym(LE, false), it.r_type(LE, false).0, Some(it.r_addend(LE)))
            };
            (entries.iter().map(entry).collect(), link)
        } else if let Some((entries, link)) = section.rel(LE, self.data)? {
            (entries.iter().map(|it| (it.r_offset(LE), it.r_sym(LE), it.r_type(LE).0, None)).collect(), link)
        } else {
            return Ok(());
        };
        // A linked file may keep the relocations that the linker has applied. Those are not loaded.
        if self.is_linked && !section.sh_flags(LE).contains(elf::SHF_ALLOC) {
            return Ok(());
        }
        let symbols = self.table.symbol_table_by_index(LE, self.data, link)?;
        let target = section.info_link(LE);
        let start = if self.is_linked { self.object.base } else { self.address_of(target)? };
        for (offset, symbol, kind, addend) in entries {
            let site = match start {
                0 => Site::Debug(self.text(self.table.section_name(LE, self.table.section(target)?)?)?, offset),
                _ => Site::Address(start.wrapping_add(offset)),
            };
            let addend = match addend {
                Some(addend) => addend,
                None => {
                    let place = self.bytes_at(target, offset)?;
                    relocate::addend_in_place(kind, place).ok_or(Malformed::StrayRelocation(offset))?
                }
            };
            let referent = self.referent(&symbols, SymbolIndex(symbol as usize))?;
            self.object.relocations.push(Relocation { kind, site, referent, addend });
        }
        Ok(())
    }

    /// The file's bytes from where a relocation of `target` points.
    fn bytes_at(&self, target: SectionIndex, offset: u64) -> Result<&'a [u8], Problem> {
        let section = match self.is_linked {
            true => self.table.iter().find(|it| {
                it.sh_flags(LE).contains(elf::SHF_ALLOC) && offset.wrapping_sub(it.sh_addr(LE)) < it.sh_size(LE)
            }),
            false => Some(self.table.section(target)?),
        };
        let section = section.ok_or(Malformed::StrayRelocation(offset))?;
        let start = offset.wrapping_sub(section.sh_addr(LE)) as usize;
        Ok(section.data(LE, self.data)?.get(start..).unwrap_or_default())
    }
}
