//! Resolves symbols across files, and applies relocations as AMDGPUUsage defines them.

use rustc_hash::FxHashMap;
use wavecheck_ir::LoadError;

use super::elf::{Object, Relocation, Site};
use super::error::{Lacking, Malformed};
use super::{Binding, Section};
use crate::launch::{self, MAP};

const NONE: u32 = 0;
const ABS32_LO: u32 = 1;
const ABS32_HI: u32 = 2;
const ABS64: u32 = 3;
const REL32: u32 = 4;
const REL64: u32 = 5;
const ABS32: u32 = 6;
const GOTPCREL: u32 = 7;
const GOTPCREL32_LO: u32 = 8;
const GOTPCREL32_HI: u32 = 9;
const REL32_LO: u32 = 10;
const REL32_HI: u32 = 11;
const RELATIVE64: u32 = 13;
const REL16: u32 = 14;

pub fn uses_got(kind: u32) -> bool {
    (GOTPCREL..=GOTPCREL32_HI).contains(&kind)
}

/// The addend of a REL entry, which the assembler left at the start of `place`.
pub fn addend_in_place(kind: u32, place: &[u8]) -> Option<i64> {
    match kind {
        NONE | REL16 => Some(0),
        ABS64 | REL64 | RELATIVE64 => Some(i64::from_le_bytes(*place.first_chunk()?)),
        _ => Some(i32::from_le_bytes(*place.first_chunk()?).into()),
    }
}

/// Symbols that nothing defines stand among the services, where an access is unsupported. Each has this much room.
pub const UNDEFINED: u64 = MAP.services + (1 << 31);
pub const UNDEFINED_ROOM: u64 = 1 << 16;

#[derive(Default)]
pub struct Resolved {
    /// Each place that now holds a whole address, with that address.
    pub pointers: Vec<(u64, u64)>,
    /// The symbols that nothing defines, in the order of their addresses.
    pub undefined: Vec<String>,
    /// Where the LDS variables that were placed here end.
    pub lds_end: u32,
}

/// What to do about a symbol that nothing defines.
#[derive(Clone, Copy, PartialEq)]
pub enum Undefined {
    Refuse,
    /// It stops only a run that reaches it.
    Defer,
}

/// Applies every relocation.
pub fn apply(objects: &mut [Object], undefined: Undefined) -> Result<Resolved, LoadError> {
    let (mut exported, mut resolved) = (exported(objects)?, Resolved::default());
    resolved.lds_end = place_lds(objects, &mut exported)?;
    for object in objects {
        let mut got = FxHashMap::default();
        for Relocation { kind, site, referent, addend } in std::mem::take(&mut object.relocations) {
            let (file, name) = (object.file, referent.name);
            let elsewhere = exported.get(name).map(|definition| definition.address);
            let address = if referent.is_weak { elsewhere.or(referent.address).or(Some(0)) } else { referent.address };
            let mut target = match address.or(elsewhere).or_else(|| launch::driver_symbol(name)) {
                Some(target) => target,
                None if undefined == Undefined::Defer => {
                    let address = UNDEFINED + UNDEFINED_ROOM * resolved.undefined.len() as u64;
                    resolved.undefined.push(name.to_owned());
                    exported.insert(name.to_owned(), Definition { address, is_weak: true, file: file.0 });
                    address
                }
                None => return Err(file.malformed(Malformed::Undefined(name.to_owned()))),
            };
            if kind == RELATIVE64 {
                target = object.base;
            } else if uses_got(kind) {
                let next = object.sections.last().map_or(0, |got| got.address) + 8 * got.len() as u64;
                let slot = *got.entry(target).or_insert(next);
                patch(&mut object.sections, slot, &target.to_le_bytes())
                    .ok_or_else(|| file.malformed(Malformed::StaticRelocation(name.to_owned())))?;
                target = slot;
            }
            let (Site::Address(place) | Site::Debug(_, place)) = site;
            let absolute = target.wrapping_add_signed(addend);
            let relative = absolute.wrapping_sub(place);
            let (value, width) = match kind {
                NONE => continue,
                ABS32_LO | ABS32 => (absolute, 4),
                ABS32_HI => (absolute >> 32, 4),
                ABS64 | RELATIVE64 => (absolute, 8),
                REL32 | REL32_LO | GOTPCREL | GOTPCREL32_LO => (relative, 4),
                REL32_HI | GOTPCREL32_HI => (relative >> 32, 4),
                REL64 => (relative, 8),
                REL16 if i16::try_from((relative as i64 >> 2) - 1).is_ok() => ((relative >> 2).wrapping_sub(1), 2),
                REL16 => return Err(file.malformed(Malformed::FarBranch(name.to_owned()))),
                _ => return Err(file.unsupported(Lacking::Relocation { kind, name: name.to_owned() })),
            };
            let bytes = &value.to_le_bytes()[..width];
            if let Site::Debug(section, offset) = site {
                object.debug_info.patch(section, offset, bytes);
                continue;
            }
            patch(&mut object.sections, place, bytes)
                .ok_or_else(|| file.malformed(Malformed::StrayRelocation(place.wrapping_sub(object.base))))?;
            if matches!(kind, ABS64 | RELATIVE64) {
                resolved.pointers.push((place, value));
            }
        }
    }
    Ok(resolved)
}

/// Puts the variables that are left to a linker after every kernel's own, and those with no size, whose memory a launch
/// adds, last of all. Returns where they end.
fn place_lds<'a>(
    objects: &[Object<'a>],
    definitions: &mut FxHashMap<String, Definition<'a>>,
) -> Result<u32, LoadError> {
    let mut variables: Vec<_> =
        objects.iter().flat_map(|object| object.lds.iter().map(move |it| (object, it))).collect();
    variables.sort_by_key(|(_, variable)| (variable.size == 0, std::cmp::Reverse(variable.align)));
    let Some(&(first, _)) = variables.first() else { return Ok(0) };
    let configs = objects.iter().flat_map(|object| &object.configs);
    let mut end = u64::from(configs.map(|it| it.lds_bytes(first.header.processor.set.lds_bytes())).max().unwrap_or(0));
    // LLVM lists the variables that it has placed itself as well. They are never referred to, and need no room.
    let is_used = |name: &str| objects.iter().flat_map(|it| &it.relocations).any(|it| it.referent.name == name);
    for (object, variable) in variables {
        if !definitions.contains_key(variable.name) && is_used(variable.name) {
            let address = end.checked_next_multiple_of(variable.align.max(1)).unwrap_or(u64::MAX);
            end = address.saturating_add(variable.size);
            // Code may assume that such an address has sixteen bits.
            if end > 1 << 16 || object.header.system == super::System::Hsa {
                return Err(object.file.unsupported(Lacking::Lds(variable.name.to_owned())));
            }
            definitions.insert(variable.name.to_owned(), Definition { address, is_weak: false, file: object.file.0 });
        }
    }
    Ok(end as u32)
}

struct Definition<'a> {
    address: u64,
    is_weak: bool,
    file: &'a str,
}

/// The definition that each global name stands for. A strong one beats a weak one.
fn exported<'a>(objects: &[Object<'a>]) -> Result<FxHashMap<String, Definition<'a>>, LoadError> {
    let mut definitions = FxHashMap::<String, Definition>::default();
    for object in objects {
        for symbol in object.symbols.iter().filter(|it| matches!(it.binding, Binding::Global | Binding::Weak)) {
            let (name, is_weak) = (&symbol.name, symbol.binding == Binding::Weak);
            match definitions.get(name) {
                // Clang gives each HIP file a marker, whose name depends only on how the file was compiled.
                Some(old) if is_weak || old.address == symbol.address || name.starts_with("__hip_cuid_") => {}
                Some(old) if !old.is_weak => {
                    return Err(object
                        .file
                        .malformed(Malformed::Redefined { name: name.clone(), other_file: old.file.to_owned() }));
                }
                _ => drop(
                    definitions
                        .insert(name.clone(), Definition { address: symbol.address, is_weak, file: object.file.0 }),
                ),
            }
        }
    }
    Ok(definitions)
}

fn patch(sections: &mut [Section], address: u64, bytes: &[u8]) -> Option<()> {
    let index = sections.partition_point(|section| section.address <= address).checked_sub(1)?;
    let section = &mut sections[index];
    let start = usize::try_from(address - section.address).ok()?;
    section.bytes.get_mut(start..)?.get_mut(..bytes.len())?.copy_from_slice(bytes);
    Some(())
}
