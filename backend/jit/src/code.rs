//! Compiling a function, and running the result.

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use memmap2::{Mmap, MmapMut};
use wavecheck_ir::{Fault, Function, InternalError, Origin, Registers, Remark, Rendezvous, verify};

use crate::{Context, Handler, InstructionSet, Layout, Plane, Site, emit};

/// What compiled code needs from the world outside the wave.
pub trait Runtime {
    /// The handler for a memory access, a fence, a print, a report, or an observation.
    fn handler(&self, site: &Site) -> Handler;

    /// The remark's index in [`Context::remarks`].
    fn remark_slot(&self, remark: &Remark) -> usize;

    /// Whether to call a handler after every instruction. See [`Site::observed`].
    fn observes(&self) -> bool;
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

/// One function's host code.
pub struct Code {
    memory: Mmap,
    parts: emit::Parts,
    wave_planes: usize,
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

    /// Prunes `function` first, unless the runtime observes it.
    pub fn compile(&self, function: &mut Function, runtime: &dyn Runtime) -> Result<Code, CompileError> {
        verify(function, &self.registers).map_err(InternalError::from)?;
        if !runtime.observes() {
            function.prune(&self.registers);
        }
        let host = |cause: String| InternalError::HostCode { function: function.name.clone(), cause };
        let isa = host_isa().map_err(host)?;
        let (clif, parts) = emit::function(function, &self.layout, self.set, runtime, isa.default_call_conv())?;
        let mut context = cranelift_codegen::Context::for_function(clif);
        let compiled =
            context.compile(&*isa, &mut ControlPlane::default()).map_err(|error| host(error.inner.to_string()))?;
        // Every call is through an absolute address, so the bytes can go anywhere as they are.
        if !compiled.buffer.relocs().is_empty() {
            return Err(host("the code needs relocating".into()).into());
        }
        let mut memory = MmapMut::map_anon(compiled.code_buffer().len()).map_err(text).map_err(host)?;
        memory.copy_from_slice(compiled.code_buffer());
        Ok(Code { memory: memory.make_exec().map_err(text).map_err(host)?, parts, wave_planes: self.layout.planes })
    }
}

impl Code {
    /// The size of a frame, which holds the function's local registers.
    pub fn frame_planes(&self) -> usize {
        self.parts.frame_planes
    }

    /// Runs until the next exit.
    ///
    /// # Safety
    ///
    /// The context's pointers must be what its fields describe, and `host` what the runtime's handlers expect.
    #[inline]
    pub unsafe fn run(&self, context: &mut Context, wave: &mut [Plane], frame: &mut [Plane], at: Resume) -> &Exit {
        type Entry = unsafe extern "C" fn(*mut Context, *mut Plane, *mut Plane, *mut Plane, u32) -> u32;
        assert!(wave.len() >= self.wave_planes && frame.len() >= self.parts.frame_planes);
        if context.temporaries.len() < self.parts.temporaries {
            context.temporaries.resize(self.parts.temporaries, Plane::ZERO);
        }
        let temporaries = context.temporaries.as_mut_ptr();
        // SAFETY: the memory holds a function of this signature, compiled from verified IR. It stays inside the three
        // runs of planes, whose sizes were checked above, and what the caller vouches for.
        let exit = unsafe {
            let entry = std::mem::transmute::<*const u8, Entry>(self.memory.as_ptr());
            entry(context, wave.as_mut_ptr(), frame.as_mut_ptr(), temporaries, at.0)
        };
        &self.parts.exits[exit as usize]
    }
}

fn host_isa() -> Result<OwnedTargetIsa, String> {
    let mut flags = settings::builder();
    for (name, value) in [("regalloc_algorithm", "single_pass"), ("enable_verifier", "false"), ("unwind_info", "false")]
    {
        flags.set(name, value).map_err(text)?;
    }
    // A long block can spill more than the stack's guard page covers.
    flags.set("enable_probestack", "true").and_then(|()| flags.set("probestack_strategy", "inline")).map_err(text)?;
    cranelift_native::builder()?.finish(settings::Flags::new(flags)).map_err(text)
}

fn text(error: impl ToString) -> String {
    error.to_string()
}
