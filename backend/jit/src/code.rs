//! Compiling a function, and running the result.

use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, OnceLock};

use cranelift_codegen::ir as clif;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::Module;
use wavecheck_ir::{Fault, Function, InternalError, Origin, Pass, Registers, Remark, Rendezvous, verify};

use crate::script::Script;
use crate::{Context, Handler, InstructionSet, Layout, Plane, Site, chains, emit};

/// What compiled code needs from the world outside the wave.
pub trait Runtime {
    /// The handler for a memory access, a fence, a print, a report, or an observation.
    fn handler(&self, site: &Site) -> Handler;

    /// The remark's index in [`Context::remarks`].
    fn remark_slot(&self, remark: &Remark) -> usize;

    /// Which of [`Context::blocks`] a global address would be in, and how far.
    fn fixed_block(&self, address: u64) -> Option<(usize, u32)>;

    /// Whether to call a handler after every instruction. See [`Site::observed`].
    fn observes(&self) -> bool;

    /// Whether code keeps [`Context::new_blocks`]. It must then run on one thread.
    fn counts_blocks(&self) -> bool;

    /// Cold code is compiled once its instructions have been interpreted this many times on average.
    fn patience(&self) -> u64;
}

/// How much work goes into a function's code. Each gives the same results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Tier {
    /// Interpreted at first.
    Cold,
    Hot,
    /// As `Hot`, for waves whose lanes all hold work-items.
    HotAndFull,
}

/// Compiles the functions of one program.
pub struct Compiler {
    registers: Registers,
    layout: Layout,
    set: InstructionSet,
}

#[derive(Debug, thiserror::Error)]
pub enum CompileError {
    #[error("{function} has over {most} {what}")]
    TooLarge { function: String, what: &'static str, most: usize },
    #[error(transparent)]
    Internal(#[from] InternalError),
}

/// One function, ready to run.
pub struct Code {
    machine: OnceLock<Machine>,
    cold: Option<Cold>,
    parts: emit::Parts,
}

struct Machine {
    entry: EntryPoint,
    _memory: Memory,
}

/// Code that is interpreted for now. It mostly gives way to hot code, but a long work-group cannot wait for that.
struct Cold {
    script: Script,
    /// Until it is compiled.
    source: Mutex<Option<clif::Function>>,
    /// How many more steps the script takes before that.
    patience: AtomicI64,
}

type EntryPoint = unsafe extern "C" fn(*mut Context, *mut Plane, *mut Plane, *mut Plane, u32) -> u32;

/// Owns the executable memory of one function. The lock is never taken: it only lets threads share a [`Code`].
struct Memory(Mutex<Option<JITModule>>);

impl Drop for Memory {
    fn drop(&mut self) {
        if let Some(module) = self.0.get_mut().ok().and_then(Option::take) {
            // SAFETY: the only pointer into it is that of the `Code` which owns this, and running borrows that.
            unsafe { module.free_memory() }
        }
    }
}

/// A point at which a function can be entered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Resume(pub(crate) u32);

/// Why compiled code returned.
#[derive(Clone, Debug)]
pub struct Exit {
    pub kind: ExitKind,
    pub origin: Origin,
}

/// Most are [`Terminator`](wavecheck_ir::Terminator)s, whose operands are in [`Context::exit`].
#[derive(Clone, Debug)]
#[repr(u8)]
pub enum ExitKind {
    /// The budget of steps ran out.
    Yield(Resume),
    Call {
        return_address: u64,
        next: Resume,
    },
    Leave,
    Return,
    Barrier {
        rendezvous: Rendezvous,
        has_lanes: bool,
        next: Resume,
    },
    Exit,
    Fault(Fault),
}

impl Compiler {
    pub fn new(registers: &Registers, set: InstructionSet) -> Compiler {
        Compiler { registers: registers.clone(), layout: Layout::new(registers.all()), set }
    }

    /// Where the wave's registers lie.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Optimises `function` first, unless the runtime observes it.
    pub fn compile(&self, function: &mut Function, runtime: &dyn Runtime, tier: Tier) -> Result<Code, CompileError> {
        let _span = tracing::debug_span!("compile", function = function.name, ?tier).entered();
        verify(function, &self.registers).map_err(InternalError::from)?;
        let first: &[Pass] = match tier {
            Tier::Cold => &[],
            Tier::Hot => &[Pass::CONSTANTS],
            Tier::HotAndFull => &[Pass::FULL_WAVES, Pass::CONSTANTS],
        };
        let mut chains = None;
        if !runtime.observes() {
            first.iter().chain(&Pass::AFTER_LIFTING).try_for_each(|pass| pass.run(function, &self.registers))?;
            chains = (tier != Tier::Cold).then(|| chains::form(function, self.set));
            debug_assert!(verify(function, &self.registers).is_ok(), "the chains of {} are broken", function.name);
        }
        let host = |cause: String| InternalError::HostCode { function: function.name.clone(), cause };
        let isa = host_isa(tier).map_err(host)?;
        let (clif, parts) =
            emit::function(function, chains.as_ref(), &self.layout, self.set, runtime, isa.default_call_conv())?;
        let mut code = Code { machine: OnceLock::new(), cold: None, parts };
        if tier == Tier::Cold {
            let script =
                Script::new(&clif).map_err(|opcode| host(format!("cold code has the instruction {opcode}")))?;
            let patience = runtime.patience().saturating_mul(script.len() as u64).try_into().unwrap_or(i64::MAX);
            code.cold = Some(Cold { script, source: Mutex::new(Some(clif)), patience: AtomicI64::new(patience) });
        } else {
            code.machine = Machine::new(clif, tier).map_err(host)?.into();
        }
        Ok(code)
    }
}

impl Machine {
    fn new(function: clif::Function, tier: Tier) -> Result<Machine, String> {
        let _span = tracing::debug_span!("cranelift").entered();
        let mut module =
            JITModule::new(JITBuilder::with_isa(host_isa(tier)?, cranelift_module::default_libcall_names()));
        let start = define(&mut module, function);
        let memory = Memory(Mutex::new(Some(module)));
        // SAFETY: `emit` gives the function this signature, in the host's own convention.
        let entry = unsafe { std::mem::transmute::<*const u8, EntryPoint>(start?) };
        Ok(Machine { entry, _memory: memory })
    }
}

/// Gives the address of the function's code, which is ready to run.
fn define(module: &mut JITModule, function: clif::Function) -> Result<*const u8, String> {
    let id = module.declare_anonymous_function(&function.signature).map_err(text)?;
    module.define_function(id, &mut cranelift_codegen::Context::for_function(function)).map_err(text)?;
    module.finalize_definitions().map_err(text)?;
    Ok(module.get_finalized_function(id))
}

impl Code {
    /// The size of a frame, which holds the function's local registers.
    #[inline]
    pub fn frame_planes(&self) -> usize {
        self.parts.frame_planes
    }

    /// Makes room in a context for the values of this code.
    pub fn prepare(&self, context: &mut Context) {
        context.temporaries.resize(context.temporaries.len().max(self.parts.temporaries), Plane::ZERO);
    }

    /// Runs until the next exit.
    ///
    /// # Safety
    ///
    /// The context has been [prepared](Code::prepare) for this code. Its pointers must be what its fields describe, and
    /// `host` what the runtime's handlers expect. `wave` has the planes of the compiler's layout, and `frame` its own.
    #[inline(always)]
    pub unsafe fn run(&self, context: &mut Context, wave: *mut Plane, frame: *mut Plane, at: Resume) -> &Exit {
        let temporaries = context.temporaries.as_mut_ptr();
        // SAFETY: either is made from verified IR. It stays inside the three runs of planes, and what else the caller
        // vouches for.
        let exit = unsafe {
            match self.machine.get() {
                Some(machine) => (machine.entry)(context, wave, frame, temporaries, at.0),
                None => self.interpret(context, [wave, frame, temporaries], at),
            }
        };
        &self.parts.exits[exit as usize]
    }

    /// # Safety
    ///
    /// As for calling the machine code.
    #[inline(never)]
    unsafe fn interpret(&self, context: &mut Context, planes: [*mut Plane; 3], at: Resume) -> u32 {
        let cold = self.cold.as_ref().expect("code that is not compiled is cold");
        let (mut slots, [wave, frame, temporaries]) = (std::mem::take(&mut context.slots), planes.map(|it| it as u64));
        // SAFETY: the caller's promise.
        let (exit, steps) =
            unsafe { cold.script.run([&raw mut *context as u64, wave, frame, temporaries, at.0.into()], &mut slots) };
        context.slots = slots;
        if cold.patience.fetch_sub(steps as i64, Relaxed) <= steps as i64
            && let Some(source) = cold.source.lock().ok().and_then(|mut source| source.take())
        {
            // The script goes on giving the same results if this fails, only more slowly.
            let compiled = Machine::new(source, Tier::Cold).map(|machine| _ = self.machine.set(machine));
            debug_assert_eq!(compiled, Ok(()));
        }
        exit as u32
    }
}

fn host_isa(tier: Tier) -> Result<OwnedTargetIsa, String> {
    let allocator = if tier == Tier::Cold { "single_pass" } else { "backtracking" };
    let mut flags = settings::builder();
    for (name, value) in [("regalloc_algorithm", allocator), ("enable_verifier", "false"), ("unwind_info", "false")] {
        flags.set(name, value).map_err(text)?;
    }
    // A long block can spill more than the stack's guard page covers.
    flags.set("enable_probestack", "true").and_then(|()| flags.set("probestack_strategy", "inline")).map_err(text)?;
    cranelift_native::builder()?.finish(settings::Flags::new(flags)).map_err(text)
}

fn text(error: impl ToString) -> String {
    error.to_string()
}
