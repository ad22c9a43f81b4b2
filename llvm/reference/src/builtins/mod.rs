//! Functions that a module only declares: LLVM's intrinsics, and the built-ins of OpenCL, SPIR-V and ROCm.

/// Declares a family of built-ins: each row has some names, and their meaning if the call has a form that it takes.
macro_rules! builtins {
    ($site:ident; $($($name:literal)|+ => $action:expr,)*) => {
        pub const FAMILY: crate::builtins::Family = crate::builtins::Family {
            names: &[$($($name),+),*],
            find: |$site| match $site.name { $($($name)|+ => $action,)* _ => None },
        };
    };
}

mod amdgpu;
mod amdgpu_float;
pub mod amdgpu_formats;
mod amdgpu_lanes;
mod amdgpu_matrix;
mod amdgpu_memory;
mod amdgpu_small;
mod amdgpu_transpose;
pub mod atomics;
mod collective;
mod llvm;
mod llvm_float;
mod llvm_memory;
mod maths;
mod opencl;
mod opencl_float;
mod opencl_memory;
mod reduction;
mod site;
mod spirv;
mod spirv_intrinsics;

use rustc_apfloat::Round;
use site::Site;
pub use spirv::input;
use wavecheck_llvm_ir::{Call, InlineAsm};

use crate::code::Action;
use crate::code::instruction::Setting;
use crate::shape::Shape;
use crate::stop::{Lack, Result, stop};
use crate::values::scalar::{Row, Scalar};

pub struct Family {
    names: &'static [&'static str],
    find: fn(&Site) -> Option<Action>,
}

/// Each way to name a built-in: what the manual calls it, what a name starts with, and the families that it finds.
const GROUPS: [(&str, &str, &[Family]); 5] = [
    (
        "AMDGPU's intrinsics",
        "llvm.amdgcn.",
        &[
            amdgpu::FAMILY,
            amdgpu_float::FAMILY,
            amdgpu_formats::FAMILY,
            amdgpu_lanes::FAMILY,
            amdgpu_matrix::FAMILY,
            amdgpu_memory::FAMILY,
            amdgpu_small::FAMILY,
            amdgpu_transpose::FAMILY,
        ],
    ),
    ("SPIR-V's intrinsics", "llvm.spv.", &[spirv_intrinsics::FAMILY]),
    ("LLVM's intrinsics", "llvm.", &[llvm::FAMILY, llvm_float::FAMILY, llvm_memory::FAMILY]),
    ("SPIR-V's built-ins", "__spirv_", &[spirv::FAMILY]),
    ("OpenCL's built-ins", "", &[opencl::FAMILY, opencl_float::FAMILY, opencl_memory::FAMILY, maths::FAMILY]),
];

/// Every name that has a meaning, by group: its title, its prefix, and the names after that.
pub fn coverage() -> Vec<(&'static str, &'static str, Vec<&'static str>)> {
    let names = |families: &[Family]| {
        let mut names: Vec<&str> = families.iter().flat_map(|family| family.names).copied().collect();
        names.sort_unstable();
        names
    };
    GROUPS.iter().map(|(title, prefix, families)| (*title, *prefix, names(families))).collect()
}

pub fn find(setting: &Setting, call: &Call) -> Result<Action> {
    let symbol = call.name().cloned().unwrap_or_else(|| "".into());
    let (text, mut site) = (symbol.text(), Site::new(setting, call)?);
    let (name, mangled) = symbol.unmangled().unwrap_or((&text, ""));
    let name = match symbol.intrinsic() {
        Some(_) => name.replace("experimental.constrained.", ""),
        // Any other plain name is the user's own function, even if OpenCL has one like it.
        None if mangled.is_empty() && !name.starts_with("__") && name != "printf" => {
            return stop(Lack::Function(name.into()));
        }
        None => library_name(name, mangled, &mut site),
    };
    let found = GROUPS.iter().find_map(|(_, prefix, families)| Some((name.strip_prefix(prefix)?, families))).and_then(
        |(mut name, families)| {
            loop {
                if let Some(family) = families.iter().find(|family| family.names.contains(&name)) {
                    return (family.find)(&Site { name, ..site });
                }
                // A buffer's atomics share a row, and so do the matrix products and small floats. It reads the rest from the whole name.
                let is_product = amdgpu_matrix::FAMILY.names.iter().any(|unit| name.starts_with(unit));
                // OpenCL's reductions and scans end in their operation.
                if name.contains("_group_") {
                    name = name
                        .rsplit_once('_')
                        .filter(|(rest, _)| rest.contains("_reduce") || rest.contains("clusive"))?
                        .0;
                    continue;
                }
                name = name
                    .rsplit_once('.')
                    .filter(|(rest, suffix)| {
                        is_type(suffix) || is_product || amdgpu_small::is_one(&text) || rest.ends_with("buffer.atomic")
                    })?
                    .0;
            }
        },
    );
    found.map_or_else(|| stop(Lack::Function(text.to_string())), Ok)
}

/// Whether part of an intrinsic's name spells an overloaded type, such as `v2f32` or `p1`.
fn is_type(suffix: &str) -> bool {
    let kind = suffix.split(|c: char| c.is_ascii_digit()).next().unwrap_or_default();
    kind.len() < suffix.len() && matches!(kind, "i" | "f" | "bf" | "p" | "v" | "a") || suffix.starts_with("sl_")
}

/// The name of a library's function without what says its types and its rounding, which go into `site`.
fn library_name(name: &str, mangled: &str, site: &mut Site) -> String {
    let (scalar, count) = first_scalar(mangled);
    site.is_signed = scalar.starts_with(['a', 'c', 's', 'i', 'l', 'x']);
    let sizes: [&[&str]; 4] = [&["a", "c", "h"], &["s", "t", "Dh"], &["i", "j", "f"], &["l", "m", "x", "y", "d"]];
    let log_size = sizes.iter().position(|codes| codes.iter().any(|code| scalar.starts_with(code)));
    site.first_bytes = log_size.map(|log| count.next_power_of_two() << log);
    let name = match (name.strip_prefix("__spirv_ocl_"), name.strip_prefix("__ocml_")) {
        (Some(name), _) => match name.split_at_checked(2) {
            Some((sign @ ("s_" | "u_"), rest)) => {
                site.is_signed = sign == "s_";
                rest
            }
            _ => name,
        },
        (_, Some(name)) => name.rsplit_once('_').map_or(name, |(name, _)| name),
        _ => name,
    };
    let mut words = Vec::new();
    for word in name.split('_') {
        match word {
            "rte" | "rtz" | "rtp" | "rtn" => site.round = rounding(word),
            "sat" if words.first() == Some(&"convert") || name.starts_with("__spirv_") => site.saturates = true,
            // The type that `convert_uint4` or `__spirv_ConvertFToU_Ruint` gives.
            _ if words == ["convert"]
                || word.starts_with('R') && words.len() > 3
                || word.starts_with('R') && words.first().is_some_and(|first| first.starts_with('v')) =>
            {
                site.gives_signed = !word.trim_start_matches('R').starts_with('u');
            }
            _ if name.starts_with("vload") || name.starts_with("vstore") => {
                words.push(word.trim_end_matches(|c: char| c.is_ascii_digit() || c == 'n'));
            }
            _ => words.push(word),
        }
    }
    words.join("_")
}

pub fn rounding(name: &str) -> Option<Round> {
    match name {
        "rte" | "round.tonearest" => Some(Round::NearestTiesToEven),
        "rtz" | "round.towardzero" => Some(Round::TowardZero),
        "rtp" | "round.upward" => Some(Round::TowardPositive),
        "rtn" | "round.downward" => Some(Round::TowardNegative),
        "round.tonearestaway" => Some(Round::NearestTiesToAway),
        _ => None,
    }
}

/// Some mangled parameters from the first scalar on, behind any pointer, and how many of that are in a vector.
fn first_scalar(mut mangled: &str) -> (&str, u64) {
    let mut count = 1;
    loop {
        let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
        let skipped = match mangled.split_at_checked(1) {
            Some(("P" | "K" | "V" | "r", _)) => 1,
            Some(("U", rest)) => 1 + digits(rest) + rest[..digits(rest)].parse().unwrap_or(0usize).min(rest.len()),
            Some(("D", rest)) if rest.starts_with('v') => {
                count = rest[1..=digits(&rest[1..])].parse::<u8>().map_or(1, u64::from);
                3 + digits(&rest[1..])
            }
            _ => return (mangled, count),
        };
        mangled = mangled.get(skipped..).unwrap_or_default();
    }
}

/// Inline assembly that has no instructions. An output is the input that is tied to it, or else unknown.
pub fn assembly(asm: &InlineAsm, result: &Shape, inputs: &[usize]) -> Result<Action> {
    if !asm.is_only_comments() || asm.constraints.contains('*') {
        return stop(Lack::Assembly);
    }
    let constraints = asm.constraints.split(',').filter(|constraint| !constraint.starts_with(['=', '~']));
    let ties: Vec<Option<usize>> = constraints.map(|constraint| constraint.parse().ok()).collect();
    let source = |(output, run): (usize, &crate::shape::Run)| {
        let count = run.count as usize;
        (ties.iter().position(|tie| *tie == Some(output)).filter(|&input| inputs.get(input) == Some(&count)), count)
    };
    let sources: Vec<(Option<usize>, usize)> = result.runs.iter().enumerate().map(source).collect();
    Ok(Action::Whole(Box::new(move |x| {
        Ok(sources
            .iter()
            .flat_map(|&(input, count)| {
                input.map_or_else(|| Row::from_elem(Scalar::Unknown, count), |input| x[input].into())
            })
            .collect())
    })))
}
