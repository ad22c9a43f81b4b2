//! The ways in which correct builds of one source may differ.

use std::collections::HashSet;

use wavecheck_llvm_ir::{Flags, Module, Name};

/// What a source leaves to the target.
#[derive(Clone, Debug, Default)]
pub struct Latitude {
    /// It can tell how many lanes a wave has.
    pub sees_wave_size: bool,
    /// Something in it whose floating-point result is not fixed to the bit.
    pub inexact: Option<String>,
    /// The functions whose calling conventions leave them free to change other registers than usual.
    pub unusual_functions: Vec<String>,
}

/// How the names of intrinsics start that reach across lanes, or ask how many there are.
const WAVE_INTRINSICS: [&str; 15] = [
    "amdgcn.wavefrontsize",
    "amdgcn.mbcnt",
    "amdgcn.ballot",
    "amdgcn.icmp",
    "amdgcn.fcmp",
    "amdgcn.readfirstlane",
    "amdgcn.readlane",
    "amdgcn.writelane",
    "amdgcn.ds.bpermute",
    "amdgcn.ds.permute",
    "amdgcn.wave.reduce",
    "amdgcn.permlane64",
    "amdgcn.inverse.ballot",
    "spv.wave.",
    "spv.subgroup",
];

/// The same for the built-ins of OpenCL and SPIR-V.
const WAVE_BUILTINS: [&str; 9] = [
    "sub_group_",
    "get_sub_group_",
    "get_max_sub_group_",
    "get_num_sub_groups",
    "get_enqueued_num_sub_groups",
    "intel_sub_group_",
    "__spirv_GroupNonUniform",
    "__spirv_BuiltInSubgroup",
    "__spirv_BuiltInNumSubgroups",
];

/// Functions that neither LLVM nor OpenCL requires to be correctly rounded.
const INEXACT_FUNCTIONS: &str = "acos acosh acospi asin asinh asinpi atan atan2 atan2pi atanh atanpi cbrt cos cosh cospi \
    cross degrees distance dot erf erfc exp exp10 exp2 expm1 fast_distance fast_length fast_normalize fmuladd hypot \
    length lgamma lgamma_r log log10 log1p log2 mad mix normalize pow powi pown powr radians rcp rootn rsq rsqrt sin \
    sincos sinh sinpi smoothstep tan tanh tanpi tgamma";

impl Latitude {
    /// Reads it off a module's instructions. The middle end folds the wave size, so that shows only before it has run.
    pub fn of(ir: &Module) -> Latitude {
        let is_unusual = |name: &str| name.starts_with("amdgpu_") && name != "amdgpu_kernel";
        let unusual = ir.functions().filter(|function| function.convention.as_deref().is_some_and(is_unusual));
        let mut latitude =
            Latitude { unusual_functions: unusual.map(|it| it.name.text().into()).collect(), ..Latitude::default() };
        let loose = Flags::FAST.without(Flags::NNAN | Flags::NINF);
        for instruction in ir.instructions() {
            let (flags, callee) = (instruction.op.flags(), instruction.op.call().and_then(|call| call.name()));
            let flag = flags.words().find(|word| Flags::named(word).is_some_and(|flag| flag.has_any(loose)));
            let inexact = flag.map(|word| format!("the `{word}` flag"));
            let inexact = inexact.or(instruction.attachment("fpmath").map(|_| "`!fpmath`".into()));
            let inexact = inexact.or(callee.and_then(inexact_function).map(|name| format!("`{name}`")));
            latitude.inexact = latitude.inexact.or(inexact);
        }
        let own: HashSet<&Name> = ir.functions().filter(|it| it.is_defined()).map(|it| &it.name).collect();
        let variables = ir.globals().filter(|global| global.initialiser.is_none()).map(|global| &global.name);
        latitude.sees_wave_size = ir
            .calls()
            .filter_map(|call| call.name())
            .filter(|name| !own.contains(name))
            .chain(variables)
            .any(sees_waves);
        latitude
    }

    /// What either of two builds leaves open.
    pub fn union(self, other: &Latitude) -> Latitude {
        Latitude {
            sees_wave_size: self.sees_wave_size || other.sees_wave_size,
            inexact: self.inexact.or_else(|| other.inexact.clone()),
            unusual_functions: self.unusual_functions,
        }
    }
}

fn sees_waves(name: &Name) -> bool {
    let starts = |name: &str, starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
    let plain = name.unmangled().map_or(name.text(), |(plain, _)| plain.into());
    name.intrinsic().map_or_else(|| starts(&plain, &WAVE_BUILTINS), |name| starts(name, &WAVE_INTRINSICS))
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
