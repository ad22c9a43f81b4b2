//! The ways in which correct builds of one source may differ.

use wavecheck_llvm_ir::{Flags, Module, Name};

/// What a source leaves to the target.
#[derive(Clone, Debug, Default)]
pub struct Latitude {
    /// It can tell how many lanes a wave has.
    pub sees_wave_size: bool,
    /// Something in it whose floating-point result is not fixed to the bit.
    pub inexact: Option<String>,
}

/// Parts of names that reach across lanes or ask how many there are.
const WAVE_WORDS: [&str; 17] = [
    "wavefrontsize",
    "amdgcn.mbcnt",
    "amdgcn.ballot",
    "amdgcn.icmp",
    "amdgcn.fcmp",
    "amdgcn.readfirstlane",
    "amdgcn.readlane",
    "amdgcn.writelane",
    "amdgcn.ds.bpermute",
    "amdgcn.ds.permute",
    "amdgcn.wave.",
    "amdgcn.permlane64",
    "sub_group",
    "Subgroup",
    "subgroup",
    "GroupNonUniform",
    "spv.wave.",
];

/// Functions that neither LLVM nor OpenCL requires to be correctly rounded.
const INEXACT_FUNCTIONS: &str = "acos acosh acospi asin asinh asinpi atan atan2 atan2pi atanh atanpi cbrt cos cosh cospi \
    cross degrees distance dot erf erfc exp exp10 exp2 expm1 fast_distance fast_length fast_normalize fmuladd hypot \
    length lgamma lgamma_r log log10 log1p log2 mad mix normalize pow powi pown powr radians rcp rootn rsq rsqrt sin \
    sincos sinh sinpi smoothstep tan tanh tanpi tgamma";

impl Latitude {
    /// Reads it off a source and the IR made from it.
    pub fn of(source: &str, ir: &Module) -> Latitude {
        // The middle end folds these to a number, which leaves no trace in the IR.
        let in_source = ["warpSize", "__AMDGCN_WAVEFRONT_SIZE", "amdgcn_wavefrontsize", "sub_group_size"];
        let mut latitude =
            Latitude { sees_wave_size: in_source.iter().any(|word| source.contains(word)), inexact: None };
        let loose = Flags::FAST.without(Flags::NNAN | Flags::NINF);
        for instruction in ir.instructions() {
            let (flags, callee) = (instruction.op.flags(), instruction.op.call().and_then(|call| call.name()));
            let flag = flags.words().find(|word| Flags::named(word).is_some_and(|flag| flag.has_any(loose)));
            let inexact = flag.map(|word| format!("the `{word}` flag"));
            let inexact = inexact.or(instruction.attachment("fpmath").map(|_| "`!fpmath`".into()));
            let inexact = inexact.or(callee.and_then(inexact_function).map(|name| format!("`{name}`")));
            latitude.inexact = latitude.inexact.or(inexact);
        }
        let mut names =
            ir.items.iter().filter_map(|item| item.symbol()).chain(ir.calls().filter_map(|call| call.name()));
        latitude.sees_wave_size |= names.any(|name| WAVE_WORDS.iter().any(|word| name.text().contains(word)));
        latitude
    }

    /// What either of two builds leaves open.
    pub fn union(self, other: &Latitude) -> Latitude {
        Latitude {
            sees_wave_size: self.sees_wave_size || other.sees_wave_size,
            inexact: self.inexact.or_else(|| other.inexact.clone()),
        }
    }
}

/// The plain name of an intrinsic or built-in, if it is an inexact one.
fn inexact_function(callee: &Name) -> Option<String> {
    let symbol = callee.text();
    let name = if let Some(intrinsic) = symbol.strip_prefix("llvm.") {
        intrinsic.trim_start_matches("amdgcn.").split('.').next()?
    } else if let Some(ocml) = symbol.strip_prefix("__ocml_") {
        ocml.rsplit_once('_')?.0
    } else {
        callee.unmangled()?.0.trim_start_matches("__spirv_ocl_")
    };
    let is_inexact = name.starts_with("native_")
        || name.starts_with("half_")
        || INEXACT_FUNCTIONS.split(' ').any(|known| known == name);
    is_inexact.then(|| name.into())
}
