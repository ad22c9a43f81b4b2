//! A linked image, as the rest of wavecheck sees it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::sync::OnceLock;

use wavecheck_amdgpu_isa::table::Row;
use wavecheck_amdgpu_isa::{Encoding, Field, Target, decode};
use wavecheck_ir::{
    Entry, EntryKind, Function, FunctionTable, Geometry, Host, LiftError, LoadOptions, Location, MemoryModel, Origin,
    Program, ProgramInfo, Refusal, Segment,
};

use crate::callee::{Call, RETURNS, Start};
use crate::hazards::Landings;
use crate::lift::Shader;
use crate::object::{Image, Section, Symbol, System};
use crate::{abi, hostcall, launch, lift, registers, waits};

pub struct Linked {
    pub image: Image,
    pub info: ProgramInfo,
    /// Present if the `waits` check is on.
    pub waits: Option<waits::Shared>,
    pub checks_hazards: bool,
    pub checks_order: bool,
    pub abi: abi::Facts,
    pub has_hostcalls: bool,
    /// Set for a run of the `approximations` check.
    pub lean: Option<wavecheck_ir::Lean>,
    has_atomics: OnceLock<bool>,
    /// For each wave size.
    landings: [OnceLock<Landings>; 2],
}

impl Linked {
    pub fn new(image: Image, options: &LoadOptions) -> Self {
        let segment = |Section { name, address, bytes, size, is_writable, .. }: &Section| Segment {
            name: name.clone(),
            address: *address,
            bytes: bytes.clone(),
            size: *size,
            writable: *is_writable,
        };
        let undescribed = image.kernels.iter().filter(|it| it.metadata.is_none() && it.descriptor.argument_bytes != 0);
        let mut warnings: Vec<_> = undescribed
            .map(|it| format!("kernel {} has no metadata, so it takes all its arguments as one struct", it.name))
            .collect();
        if image.header.system != System::Hsa && image.kernels.is_empty() {
            warnings.push(
                "only an amdhsa object says how its kernels start; `wavecheck validate` starts these from their source"
                    .into(),
            );
        }
        let hostcalls = hostcall::segment(&image);
        let has_hostcalls = hostcalls.is_some();
        let info = ProgramInfo {
            target: image.header.processor.name.to_owned(),
            details: vec![("code object version".to_owned(), image.header.version.to_string())],
            map: launch::MAP,
            registers: registers::declare(image.header.processor.set),
            kernels: image.kernels.iter().map(launch::describe).collect(),
            segments: image.sections.iter().filter(|section| section.size != 0).map(segment).chain(hostcalls).collect(),
            function_tables: function_tables(&image),
            warnings,
        };
        Self {
            image,
            info,
            waits: options.check_waits.then(Default::default),
            checks_hazards: options.check_hazards,
            checks_order: options.check_order,
            abi: abi::Facts::new(options.unusual_functions.iter().cloned().collect()),
            has_hostcalls,
            lean: options.lean,
            has_atomics: OnceLock::new(),
            landings: Default::default(),
        }
    }

    pub fn landings(&self, target: Target) -> &Landings {
        self.landings[usize::from(target.wave64)].get_or_init(|| Landings::new(self, target))
    }

    pub fn is_kernel(&self, address: u64) -> bool {
        self.image.kernels.iter().any(|it| matches!(it.start, Start::Hardware) && it.descriptor.entry == address)
    }

    /// Where the call that kernel `index` makes comes back.
    pub fn return_address(index: usize) -> u64 {
        RETURNS + 4 * index as u64
    }

    pub fn call_returning_to(&self, address: u64) -> Option<&Call> {
        match &self.image.kernels.get((address.checked_sub(RETURNS)? / 4) as usize)?.start {
            Start::Call(call) => Some(call),
            _ => None,
        }
    }

    /// The described shader that has code at `address`.
    pub fn shader_at(&self, address: u64) -> Option<Shader> {
        self.image.kernels.iter().enumerate().find_map(|(index, kernel)| match &kernel.start {
            Start::Call(call)
                if call.convention.is_shader() && (kernel.descriptor.entry..call.end).contains(&address) =>
            {
                Some(Shader {
                    end: call.end,
                    returns_to: Self::return_address(index),
                    has_result: !call.places.results.is_empty(),
                })
            }
            _ => None,
        })
    }

    /// The functions that code may call.
    pub fn callable(&self) -> impl Iterator<Item = &Symbol> {
        let kernels: BTreeSet<_> = (self.image.kernels.iter())
            .filter(|kernel| match &kernel.start {
                Start::Hardware => true,
                Start::Call(call) => call.convention.is_shader() && call.end != kernel.descriptor.entry,
                Start::Refused(_) => false,
            })
            .map(|kernel| kernel.descriptor.entry)
            .collect();
        self.image.functions.values().filter(move |function| !kernels.contains(&function.address))
    }

    /// The target for the code at `address`. A function has no wave size of its own, so it gets the first kernel's.
    pub fn target_at(&self, address: u64) -> Target {
        let (set, kernels) = (self.image.header.processor.set, &self.image.kernels);
        let start = self.image.function_around(address).map(|function| function.address);
        let kernel = kernels.iter().find(|kernel| Some(kernel.descriptor.entry) == start).or(kernels.first());
        kernel.map_or(set.usual_target(), |kernel| Target { set, wave64: kernel.descriptor.wave64 })
    }

    /// The text and the length of the instruction at `address`.
    fn instruction(&self, target: Target, address: u64) -> (String, usize) {
        let code = self.image.code_at(address).unwrap_or_default();
        match (decode(target, code), code.first_chunk()) {
            (Ok(decoded), _) => (decoded.to_string(), decoded.bytes.into()),
            (Err(_), Some(word)) => (format!(".long {:#010x}", u32::from_le_bytes(*word)), 4),
            (Err(_), None) => ("the end of the code".to_owned(), 4),
        }
    }

    fn list(&self, section: &Section, text: &mut String) -> std::fmt::Result {
        let (mut address, mut target) = (section.address, self.target_at(section.address));
        let end = section.address + section.bytes.len() as u64;
        while address < end {
            if let Some(function) = self.image.functions.get(&address) {
                target = self.target_at(address);
                writeln!(text, "{}{}:", if text.is_empty() { "" } else { "\n" }, function.name)?;
            }
            let next = self.image.functions.range(address + 1..).next().map_or(end, |(&start, _)| start.min(end));
            let (instruction, bytes) = self.instruction(target, address);
            // What lies between functions is padding.
            if self.image.functions.is_empty() || self.image.function_around(address).is_some() {
                writeln!(text, "{:>#10x}  {instruction}", self.image.shown_address(address))?;
            }
            address = next.min(address + bytes as u64);
        }
        Ok(())
    }
}

impl Program for Linked {
    fn info(&self) -> &ProgramInfo {
        &self.info
    }

    fn lift(&self, entry: Entry) -> Result<Function, LiftError> {
        lift::function(self, entry)
    }

    fn prepare_launch(&self, kernel: usize, geometry: &Geometry, arguments: &mut [u8]) -> Vec<u8> {
        let (kernel, set) = (&self.image.kernels[kernel], self.image.header.processor.set);
        launch::fill_hidden_arguments(kernel, geometry, arguments);
        launch::record(kernel, Target { set, wave64: kernel.descriptor.wave64 }, geometry)
    }

    fn host(&self) -> Option<Box<dyn Host>> {
        self.has_hostcalls.then(|| Box::<hostcall::Runtime>::default() as _)
    }

    fn variable(&self, name: &str) -> Option<u64> {
        self.image.variables.values().find(|symbol| symbol.name == name).map(|symbol| symbol.address)
    }

    /// Looks at every word as if it began an instruction, which is quick and errs on the safe side.
    fn memory_model(&self, kernel: usize) -> MemoryModel {
        let (set, splits_groups) =
            (self.image.header.processor.set, self.image.kernels[kernel].descriptor.splits_groups);
        if self.checks_order {
            MemoryModel::Caches(crate::caches::hierarchy(set, splits_groups))
        } else {
            MemoryModel::Strong
        }
    }

    fn may_use_global_atomics(&self) -> bool {
        *self.has_atomics.get_or_init(|| {
            let set = self.image.header.processor.set;
            let code = self.image.sections.iter().filter(|section| section.is_code);
            let words = code.flat_map(|section| section.bytes.as_chunks().0).map(|word| u32::from_le_bytes(*word));
            [Encoding::Flat, Encoding::Global, Encoding::Buffer, Encoding::Smem].into_iter().any(|encoding| {
                let Some(layout) = encoding.layout(set) else { return false };
                let matching = words.clone().filter(|&word| layout.matches(word));
                let opcodes: BTreeSet<_> =
                    matching.map(|word| layout.fields.read(Field::Opcode, word.into())).collect();
                opcodes
                    .into_iter()
                    .filter_map(|it| Row::find(set, encoding, it))
                    .any(|row| row.mnemonic.contains("_atomic_"))
            })
        })
    }

    fn cluster_size(&self, kernel: usize, asked: Option<[u32; 3]>) -> Result<[u32; 3], Refusal> {
        let own = self.image.kernels[kernel].metadata.as_ref().and_then(|it| it.cluster_size);
        lift::cluster_size(self.image.header.processor.set, own, asked)
    }

    fn describe(&self, Origin(address): Origin) -> Location {
        if self.call_returning_to(address).is_some() {
            return Location {
                instruction: "the caller's use of the result".into(),
                address: "the return address".into(),
                ..Location::default()
            };
        }
        Location {
            instruction: self.instruction(self.target_at(address), address).0,
            address: format!("{:#x}", self.image.shown_address(address)),
            function: self.image.function_around(address).map(|function| function.name.clone()),
            source: self.image.debug_info.iter().find_map(|info| info.line(address)),
        }
    }

    fn disassemble(&self) -> String {
        let mut text = String::new();
        for section in self.image.sections.iter().filter(|section| section.is_code) {
            self.list(section, &mut text).expect("a String takes any text");
        }
        text
    }

    fn functions(&self) -> Vec<Entry> {
        let context =
            self.image.kernels.first().map_or(lift::Context::USUAL, |it| lift::Context::at_start(&it.descriptor));
        let entry = |function: &Symbol| Entry {
            kind: EntryKind::Call,
            address: function.address,
            context: context.bits(),
            wave_size: self.target_at(function.address).lanes(),
        };
        self.callable().map(entry).collect()
    }
}

fn function_tables(image: &Image) -> Vec<FunctionTable> {
    let mut tables = BTreeMap::new();
    for (&place, target) in &image.function_pointers {
        if let Some(variable) = image.variable_around(place).filter(|variable| variable.size != 0) {
            let empty = || FunctionTable { name: variable.name.clone(), entries: Vec::new() };
            let entry = (place - variable.address, image.functions[target].name.clone());
            tables.entry(variable.address).or_insert_with(empty).entries.push(entry);
        }
    }
    tables.into_values().collect()
}
