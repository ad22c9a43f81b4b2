//! The ways in which correct builds of one source may differ.

use crate::portable::tokens;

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
    pub fn of(source: &str, ir: &str) -> Latitude {
        // The middle end folds these to a number, which leaves no trace in the IR.
        let in_source = ["warpSize", "__AMDGCN_WAVEFRONT_SIZE", "amdgcn_wavefrontsize", "sub_group_size"];
        let mut latitude =
            Latitude { sees_wave_size: in_source.iter().any(|word| source.contains(word)), inexact: None };
        for token in tokens(ir) {
            let inexact = match token {
                "fast" | "afn" | "arcp" | "contract" | "reassoc" | "nsz" => Some(format!("the `{token}` flag")),
                "!fpmath" => Some("`!fpmath`".into()),
                _ if token.starts_with('@') => {
                    latitude.sees_wave_size |= WAVE_WORDS.iter().any(|word| token.contains(word));
                    inexact_function(&token[1..]).map(|name| format!("`{name}`"))
                }
                _ => None,
            };
            latitude.inexact = latitude.inexact.or(inexact);
        }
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
fn inexact_function(symbol: &str) -> Option<&str> {
    let name = if let Some(intrinsic) = symbol.strip_prefix("llvm.") {
        intrinsic.trim_start_matches("amdgcn.").split('.').next()?
    } else if let Some(ocml) = symbol.strip_prefix("__ocml_") {
        ocml.rsplit_once('_')?.0
    } else {
        crate::portable::unmangled(symbol)?.trim_start_matches("__spirv_ocl_")
    };
    let is_inexact = name.starts_with("native_")
        || name.starts_with("half_")
        || INEXACT_FUNCTIONS.split(' ').any(|known| known == name);
    is_inexact.then_some(name)
}
