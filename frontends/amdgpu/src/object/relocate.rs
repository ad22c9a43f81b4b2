//! Resolves symbols across files, and applies relocations as AMDGPUUsage defines them.

use rustc_hash::FxHashMap;
use wavecheck_ir::LoadError;

use super::elf::{Object, Relocation, Site};
use super::{Binding, Section};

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

/// Applies every relocation. Returns each place that now holds a whole address, with that address.
pub fn apply(objects: &mut [Object]) -> Result<Vec<(u64, u64)>, LoadError> {
    let exported = exported(objects)?;
    let mut pointers = Vec::new();
    for object in objects {
        let mut got = FxHashMap::default();
        for Relocation { kind, site, referent, addend } in std::mem::take(&mut object.relocations) {
            let (file, name) = (object.file, referent.name);
            let elsewhere = exported.get(name).map(|definition| definition.address);
            let address = if referent.is_weak { elsewhere.or(referent.address).or(Some(0)) } else { referent.address };
            let mut target = address.or(elsewhere).ok_or_else(|| file.malformed(format!("undefined symbol {name}")))?;
            if kind == RELATIVE64 {
                target = object.base;
            } else if uses_got(kind) {
                let next = object.sections.last().map_or(0, |got| got.address) + 8 * got.len() as u64;
                let slot = *got.entry(target).or_insert(next);
                patch(&mut object.sections, slot, &target.to_le_bytes())
                    .ok_or_else(|| file.malformed(format!("a linked file has a static relocation against {name}")))?;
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
                REL16 => return Err(file.malformed(format!("a branch to {name} is out of range"))),
                _ => return Err(file.unsupported(format!("relocation type {kind}, against `{name}`"))),
            };
            let bytes = &value.to_le_bytes()[..width];
            if let Site::Debug(section, offset) = site {
                object.debug_info.patch(section, offset, bytes);
                continue;
            }
            patch(&mut object.sections, place, bytes).ok_or_else(|| {
                file.malformed(format!(
                    "the relocation at {:#x} is outside its section",
                    place.wrapping_sub(object.base)
                ))
            })?;
            if matches!(kind, ABS64 | RELATIVE64) {
                pointers.push((place, value));
            }
        }
    }
    Ok(pointers)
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
                    return Err(object.file.malformed(format!("{name} is also defined in {}", old.file)));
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
