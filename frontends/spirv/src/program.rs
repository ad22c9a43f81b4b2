//! Linked modules, as the device sees them.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use spirv::Op;
use wavecheck_ir::{
    Entry, EntryKind, Function, Geometry, Input, LiftError, LoadOptions, Location, Origin, Program, ProgramInfo,
    Registers,
};

use crate::error::{Context, Error, Result, malformed};
use crate::kernel::{Kernels, NO_KERNEL};
use crate::lift::{self, Body, Convention};
use crate::link::{Linked, Symbol};
use crate::mangle::Import;
use crate::module::Module;
use crate::{launch_record, load, text};

pub const DEFAULT_SUBGROUP_SIZE: u32 = 64;

pub struct SpirvProgram {
    pub info: ProgramInfo,
    pub linked: Linked,
    pub kernels: Kernels,
    pub convention: Convention,
    bodies: FxHashMap<Symbol, OnceLock<Result<Body>>>,
    wave_size: u32,
}

impl SpirvProgram {
    pub fn load(inputs: &[Input], options: &LoadOptions) -> Result<Self> {
        let _span = tracing::info_span!("load SPIR-V", modules = inputs.len()).entered();
        let load = |input: &Input| load::load(input.name, input.bytes, options).within(input.name);
        let mut linked = Linked::new(inputs.iter().map(load).collect::<Result<_>>()?, !options.callees.is_empty())?;
        let (segments, function_tables) = linked.contents()?;
        let (modules, first) = (&linked.modules, &linked.modules[0]);
        for spec_id in options.specialisations.keys() {
            let has =
                |module: &Module| module.specialised.keys().any(|&id| module.decorations(id).spec_id == Some(*spec_id));
            if !modules.iter().any(has) {
                return Err(malformed!("{}: there is no specialisation constant {spec_id}", first.name));
            }
        }

        let wave_size = options.subgroup_size.unwrap_or(DEFAULT_SUBGROUP_SIZE);
        let (kernels, descriptions) = Kernels::new(&linked, wave_size, &options.callees)?;
        let mut registers = Registers::default();
        let convention = Convention::new(&linked, &mut registers);
        let warnings = |module: &Module| -> Vec<String> {
            module.warnings.iter().map(|warning| format!("{}: {warning}", module.name)).collect()
        };
        let info = ProgramInfo {
            target: if first.is_shader {
                "vulkan".into()
            } else if first.is_amd_flavour {
                "amdgcnspirv".into()
            } else {
                format!("spirv{}", first.pointer_bits)
            },
            details: modules.iter().flat_map(text::details).collect(),
            map: first.address_map().clone(),
            registers,
            kernels: descriptions,
            segments,
            function_tables,
            warnings: modules.iter().flat_map(warnings).collect(),
        };
        let bodies = linked.functions.iter().map(|&symbol| (symbol, OnceLock::new())).collect();
        Ok(SpirvProgram { info, linked, kernels, convention, bodies, wave_size })
    }

    /// What lifting needs to know about a function. It is worked out when it is first wanted.
    pub fn body(&self, symbol: Symbol) -> Result<&Body> {
        let (module, function) = (self.linked.module(symbol), self.linked.function(symbol));
        let analyse = || {
            if function.blocks.is_empty() {
                return Err(self.linked.undefined(symbol));
            }
            module.decorations(symbol.id).supported()?;
            Body::new(module, function, self.linked.frames[&symbol].as_ref().map_err(Clone::clone)?)
        };
        self.bodies[&symbol].get_or_init(analyse).as_ref().map_err(Clone::clone)
    }
}

impl Program for SpirvProgram {
    fn info(&self) -> &ProgramInfo {
        &self.info
    }

    fn lift(&self, entry: Entry) -> std::result::Result<Function, LiftError> {
        let (symbol, entry) = match entry.kind {
            EntryKind::Kernel(index) => {
                let kernel = &self.kernels.starts[index];
                (kernel.function.clone()?, Entry { context: kernel.context, ..entry })
            }
            _ => (self.linked.function_at(entry.address).map_err(LiftError::NotCode)?, entry),
        };
        lift::lift(self, symbol, entry).map_err(|error| match error {
            Error::Malformed(refusal) => LiftError::Malformed(refusal.within(&self.linked.module(symbol).name)),
            other => other.into(),
        })
    }

    fn prepare_launch(&self, _: usize, geometry: &Geometry, _: &mut [u8]) -> Vec<u8> {
        launch_record::build(geometry, &self.info.map)
    }

    fn may_use_global_atomics(&self) -> bool {
        let is_atomic = |module: &Module, function: &crate::module::Function| {
            let imported = module.name_of(function.id).filter(|_| function.blocks.is_empty()).map(Import::new);
            matches!(imported, Some(Import::Function { name, .. }) if name.starts_with("atom"))
                || function.insts().any(|inst| inst.name().starts_with("Atomic") && !updates_shared(module, inst))
        };
        self.linked.modules.iter().any(|module| module.functions.iter().any(|function| is_atomic(module, function)))
    }

    fn is_robust(&self) -> bool {
        self.linked.modules[0].resources.is_robust
    }

    fn zeroed_shared(&self, kernel: usize) -> &[std::ops::Range<u32>] {
        &self.kernels.starts[kernel].zeroed
    }

    fn memory_model(&self, _: usize) -> wavecheck_ir::MemoryModel {
        wavecheck_ir::MemoryModel::Fences
    }

    fn is_lockstep(&self) -> bool {
        false
    }

    fn describe(&self, origin: Origin) -> Location {
        let (module, offset) = ((origin.0 >> 32) as usize, origin.0 as u32);
        self.linked.modules.get(module).and_then(|module| text::locate(module, offset)).unwrap_or_default()
    }

    fn disassemble(&self) -> String {
        self.linked.modules.iter().map(text::listing).collect()
    }

    fn functions(&self) -> Vec<Entry> {
        let callable = self.linked.functions.iter().filter(|&&symbol| {
            let is_entry_point = self.linked.module(symbol).entry_functions.contains(&symbol.id);
            !is_entry_point && !self.linked.function(symbol).blocks.is_empty()
        });
        let entry = |&symbol| {
            let address = self.linked.address(symbol).ok()?;
            Some(Entry { kind: EntryKind::Call, address, context: NO_KERNEL, wave_size: self.wave_size })
        };
        callable.filter_map(entry).collect()
    }
}

fn updates_shared(module: &Module, inst: &crate::parse::Inst) -> bool {
    let pointer = inst.word(0).and_then(|id| module.type_of(id)?.scalar());
    inst.op == Op::AtomicLoad || matches!(pointer, Ok(crate::types::Scalar::Pointer(spirv::StorageClass::Workgroup, _)))
}
