//! Source lines, from DWARF.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use addr2line::gimli::{self, Dwarf, EndianSlice, LittleEndian};
use wavecheck_ir::SourceLine;

/// One file's debug sections. They only decorate findings, so damage to them loses lines and nothing more.
pub struct DebugInfo {
    /// What their addresses are counted from.
    base: u64,
    sections: BTreeMap<String, Vec<u8>>,
    /// The line of each run of code, by its start, with its length.
    lines: OnceLock<BTreeMap<u64, (u64, SourceLine)>>,
}

impl DebugInfo {
    pub(super) fn new(base: u64) -> Self {
        Self { base, sections: BTreeMap::new(), lines: OnceLock::new() }
    }

    pub(super) fn add(&mut self, name: &str, bytes: &[u8]) {
        if name.starts_with(".debug_") {
            self.sections.insert(name.to_owned(), bytes.to_vec());
        }
    }

    pub(super) fn patch(&mut self, name: &str, offset: u64, bytes: &[u8]) {
        let section = self.sections.get_mut(name);
        if let Some(place) = section.and_then(|it| it.get_mut(offset as usize..)?.get_mut(..bytes.len())) {
            place.copy_from_slice(bytes);
        }
    }

    pub fn line(&self, address: u64) -> Option<SourceLine> {
        let address = address.checked_sub(self.base)?;
        let lines = self.lines.get_or_init(|| self.read_lines().unwrap_or_default());
        let (start, (length, line)) = lines.range(..=address).next_back()?;
        (address - start < *length).then(|| line.clone())
    }

    fn read_lines(&self) -> gimli::Result<BTreeMap<u64, (u64, SourceLine)>> {
        let section = |id: gimli::SectionId| {
            gimli::Result::Ok(EndianSlice::new(self.sections.get(id.name()).map_or(&[], Vec::as_slice), LittleEndian))
        };
        let context = addr2line::Context::from_dwarf(Dwarf::load(section)?)?;
        let runs = context.find_location_range(0, u64::MAX)?.filter_map(|(start, length, location)| {
            Some((start, (length, SourceLine { file: location.file?.to_owned(), line: location.line? })))
        });
        Ok(runs.collect())
    }
}
