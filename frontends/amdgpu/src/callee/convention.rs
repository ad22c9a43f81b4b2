//! The calling conventions, as LLVM 22 has them in `AMDGPUCallingConv.td` and AMDGPUUsage describes them.

use std::ops::Range;

pub struct Convention {
    /// As LLVM's IR spells it.
    pub names: &'static [&'static str],
    pub kind: Kind,
    /// Where `inreg` arguments go, and where the others do.
    pub argument_sgprs: Range<u8>,
    pub argument_vgprs: Range<u8>,
    /// How many SGPRs hold integer results, and how many VGPRs hold the rest.
    pub result_sgprs: u8,
    pub result_vgprs: u8,
    /// The SGPRs that every supported version of LLVM preserves. That leaves out the return address, and those that
    /// LLVM 21 made scratch registers.
    pub saved_sgprs: &'static [Range<u8>],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// It gets the launch's implicit inputs in fixed registers. An `inreg` argument for which no SGPR is left takes a
    /// VGPR, and `byval` memory lies among the arguments on the stack.
    Compute,
    /// It is called, and gets no implicit inputs.
    Graphics,
    /// The hardware starts it. It has no stack of arguments, and returns by running off the end of its code.
    Shader(Stage),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Compute,
    Pixel,
    /// One that may be merged with the stage before it.
    Merged,
    Other,
}

/// What a function is taken to follow when nothing describes it.
pub const USUAL: &Convention = &CONVENTIONS[0];

const fn shader(names: &'static [&'static str], stage: Stage) -> Convention {
    Convention {
        names,
        kind: Kind::Shader(stage),
        argument_sgprs: 0..44,
        argument_vgprs: 0..136,
        result_sgprs: 44,
        result_vgprs: 136,
        saved_sgprs: &[],
    }
}

const CONVENTIONS: [Convention; 6] = [
    // CC_AMDGPU_Func, RetCC_AMDGPU_Func and CSR_AMDGPU. v31 holds the work-item ids.
    Convention {
        names: &["ccc", "fastcc", "coldcc"],
        kind: Kind::Compute,
        argument_sgprs: 0..30,
        argument_vgprs: 0..31,
        result_sgprs: 0,
        result_vgprs: 32,
        saved_sgprs: &[32..40, 48..56, 64..72, 80..88, 96..106],
    },
    // CC_SI_Gfx, RetCC_SI_Gfx and CSR_AMDGPU_SI_Gfx.
    Convention {
        names: &["amdgpu_gfx"],
        kind: Kind::Graphics,
        argument_sgprs: 4..30,
        argument_vgprs: 0..32,
        result_sgprs: 0,
        result_vgprs: 136,
        saved_sgprs: &[4..30, 32..34, 64..106],
    },
    // CC_SI_SHADER and RetCC_SI_Shader.
    shader(&["amdgpu_cs"], Stage::Compute),
    shader(&["amdgpu_ps"], Stage::Pixel),
    shader(&["amdgpu_gs", "amdgpu_hs"], Stage::Merged),
    shader(&["amdgpu_vs", "amdgpu_es", "amdgpu_ls"], Stage::Other),
];

impl Convention {
    pub fn find(name: &str) -> Option<&'static Self> {
        CONVENTIONS.iter().find(|convention| convention.names.contains(&name))
    }

    pub fn is_shader(&self) -> bool {
        matches!(self.kind, Kind::Shader(_))
    }
}
