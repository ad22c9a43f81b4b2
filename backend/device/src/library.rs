//! A program's functions, lifted and compiled when a wave first reaches them.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use elsa::sync::FrozenMap;
use wavecheck_ir::layout::AddressMap;
use wavecheck_ir::{Entry, Function, Kind, LiftError, Program, Refusal, Remark, Space, Terminator};
use wavecheck_jit::{Code, CompileError, Compiler, Handler, InstructionSet, Layout, Runtime, Site, Tier};

use crate::exposure::{Exposure, wave_index};
use crate::{Options, limits};

/// Chooses the handler for each site.
pub(crate) type Handlers = fn(&Site, InstructionSet) -> Handler;

pub(crate) struct Library {
    program: Arc<dyn Program>,
    compiler: Compiler,
    set: InstructionSet,
    handlers: Handlers,
    observes: bool,
    counts_blocks: bool,
    /// See [`Device::forget_blocks`](crate::Device::forget_blocks).
    pub epoch: u64,
    warm_up_steps: u64,
    functions: FrozenMap<(Entry, Tier), Box<Compiled>>,
    /// The steps that all launches have taken, and the instructions in all the cold code.
    pub steps: AtomicU64,
    size: AtomicU64,
    /// Held while compiling, so that two threads do not compile one function.
    compiling: Mutex<()>,
    remarks: Mutex<Vec<Remark>>,
}

pub(crate) struct Compiled {
    /// How many were compiled before it.
    pub number: usize,
    pub name: String,
    pub code: Code,
    pub exposure: Exposure,
    pub preserved: Vec<u32>,
    pub has_global_atomics: bool,
    pub calls: bool,
    /// Kept only if it is observed.
    pub ir: Option<Function>,
}

/// The addresses of the two blocks that describe a launch.
pub(crate) fn fixed_blocks(map: &AddressMap) -> [u64; 2] {
    [map.arguments, map.launch_record]
}

impl Library {
    pub fn new(program: Arc<dyn Program>, options: &Options, observes: bool, handlers: Handlers) -> Library {
        let set = options.instruction_set;
        Library {
            compiler: Compiler::new(&program.info().registers, set),
            program,
            set,
            handlers,
            observes,
            counts_blocks: options.counts_blocks,
            epoch: 1,
            warm_up_steps: options.warm_up_steps,
            functions: FrozenMap::new(),
            steps: AtomicU64::new(0),
            size: AtomicU64::new(0),
            compiling: Mutex::new(()),
            remarks: Mutex::default(),
        }
    }

    /// One whose code shows the watchers each instruction.
    pub fn observed(&self, options: &Options) -> Library {
        Library::new(self.program.clone(), options, true, self.handlers)
    }

    pub fn program(&self) -> &dyn Program {
        &*self.program
    }

    pub fn layout(&self) -> &Layout {
        self.compiler.layout()
    }

    /// Indexed by slot.
    pub fn remarks(&self) -> MutexGuard<'_, Vec<Remark>> {
        self.remarks.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether its code has run for long enough to pay for compiling it well.
    pub fn is_hot(&self) -> bool {
        !self.observes
            && !self.counts_blocks
            && self.steps.load(Relaxed) >= self.size.load(Relaxed).saturating_mul(self.warm_up_steps)
    }

    pub fn function(&self, entry: Entry, tier: Tier) -> Result<&Compiled, LiftError> {
        let _turn = self.compiling.lock();
        if let Some(compiled) = self.functions.get(&(entry, tier)) {
            return Ok(compiled);
        }
        let mut function = tracing::debug_span!("lift", ?entry).in_scope(|| self.program.lift(entry))?;
        if function.wave_size != entry.wave_size {
            let (name, size) = (&function.name, function.wave_size);
            return Err(LiftError::Unsupported(Refusal::new(format!(
                "a call to {name}, which is for waves of {size} lanes"
            ))));
        }
        let code = self.compiler.compile(&mut function, self, tier);
        if tier == Tier::Cold {
            self.size.fetch_add(function.insts().count() as u64, Relaxed);
        }
        let code = code.map_err(|error| match error {
            CompileError::Internal(error) => LiftError::Internal(error),
            too_large => LiftError::Unsupported(Refusal::new(too_large)),
        })?;
        Ok(self.functions.insert((entry, tier), Box::new(self.describe(function, code))))
    }

    fn describe(&self, function: Function, code: Code) -> Compiled {
        let is_global_atomic = |kind: &Kind| match kind {
            Kind::Atomic(access, _) => matches!(access.space, Space::Global | Space::Generic),
            _ => false,
        };
        let has_global_atomics = function.insts().any(|inst| is_global_atomic(&inst.kind));
        let mut terminators = function.blocks.values().filter_map(|block| block.terminator.as_ref());
        Compiled {
            number: self.functions.len(),
            name: function.name.clone(),
            code,
            exposure: Exposure::of(&function, &self.program.info().registers, self.layout(), self.observes),
            preserved: function.preserved.iter().copied().filter_map(wave_index).collect(),
            has_global_atomics,
            calls: terminators.any(|end| matches!(end, Terminator::Call { .. } | Terminator::Leave { .. })),
            ir: self.observes.then_some(function),
        }
    }
}

impl Runtime for Library {
    fn handler(&self, site: &Site) -> Handler {
        (self.handlers)(site, self.set)
    }

    fn remark_slot(&self, remark: &Remark) -> usize {
        let mut remarks = self.remarks();
        remarks.iter().position(|known| known == remark).unwrap_or_else(|| {
            remarks.push(remark.clone());
            remarks.len() - 1
        })
    }

    fn fixed_block(&self, address: u64) -> Option<(usize, u32)> {
        let offsets = fixed_blocks(&self.program.info().map).map(|start| address.wrapping_sub(start));
        let block = offsets.iter().position(|&offset| offset < limits::ARGUMENT_BYTES.into())?;
        Some((block, offsets[block] as u32))
    }

    fn observes(&self) -> bool {
        self.observes
    }

    fn counts_blocks(&self) -> bool {
        self.counts_blocks
    }

    /// Compiling cold code is that much cheaper than making hot code.
    fn patience(&self) -> u64 {
        self.warm_up_steps / 16
    }
}
