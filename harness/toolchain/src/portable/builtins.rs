//! Ids and barriers, supplied in the terms of whichever target lacks them.

use std::collections::{BTreeSet, HashMap};

use wavecheck_llvm_ir::{Call, Item, Linkage, Module, Name, Value};

use crate::{Build, Obstacle, Target};

/// OpenCL's work-item functions, written for AMDGPU.
const OPENCL_ON_AMDGPU: &str = include_str!("../../ir/opencl_on_amdgpu.ll");
/// AMDGPU's id and barrier intrinsics, written for SPIR-V.
const AMDGPU_ON_SPIRV: &str = include_str!("../../ir/amdgpu_on_spirv.ll");

/// Reads one of those templates, with values for its variables.
fn library(template: &str, variables: &[(&str, &str)]) -> Module {
    let text = variables.iter().fold(template.to_owned(), |text, (name, value)| text.replace(name, value));
    Module::read(&text).expect("our own library is well formed")
}

/// A module of OpenCL's work-item functions, for clang to link.
pub fn opencl_ids_module(build: &Build) -> Module {
    let mut module = opencl_on_amdgpu(build, &Module::default());
    module.triple = Some(build.target.triple());
    module.functions_mut().filter(|it| it.is_defined()).for_each(|it| it.linkage = Some(Linkage::LinkOnceOdr));
    module
}

fn opencl_on_amdgpu(build: &Build, module: &Module) -> Module {
    // Where the global offsets lie among the hidden arguments.
    library(OPENCL_ON_AMDGPU, &[("$OFFSETS", if code_object_version(build, module) >= 5 { "40" } else { "0" })])
}

fn amdgpu_on_spirv(module: &Module, size: &str, narrow: &str) -> Module {
    let space = module.calls().find(|call| is_launch_pointer(call)).and_then(|call| call.result.space()).unwrap_or(2);
    library(AMDGPU_ON_SPIRV, &[("$SIZE", size), ("$NARROW", narrow), ("$CONSTANT", &space.to_string())])
}

fn amdgpu_intrinsic(call: &Call) -> Option<&str> {
    call.name()?.intrinsic()?.strip_prefix("amdgcn.")
}

fn is_launch_pointer(call: &Call) -> bool {
    matches!(amdgpu_intrinsic(call), Some("dispatch.ptr" | "implicitarg.ptr"))
}

/// Whether an intrinsic has a pointer in another address space than LLVM declares it with.
fn has_moved_pointer(call: &Call) -> bool {
    match amdgpu_intrinsic(call) {
        Some("is.shared" | "is.private") => call.arguments.iter().any(|it| it.operand.ty.space() != Some(0)),
        _ => is_launch_pointer(call) && call.result.space() != Some(4),
    }
}

/// The code object version that a build of `module` will have.
pub fn code_object_version(build: &Build, module: &Module) -> u32 {
    let stated = ["amdhsa_code_object_version", "amdgpu_code_object_version"].iter().find_map(|it| module.flag(it));
    let digit = |flag: &String| flag.split_once("code-object-version=")?.1.chars().next()?.to_digit(10);
    let mut flags = build.options.clang_args.iter().chain(&build.options.llc_args).rev();
    stated.and_then(|version| u32::try_from(version / 100).ok()).or_else(|| flags.find_map(digit)).unwrap_or(
        match build.llvm.major() {
            ..=17 => 4,
            18..=20 => 5,
            _ => 6,
        },
    )
}

/// Defines the built-ins that the module uses and that its new target lacks.
pub fn supply(module: &mut Module, build: &Build) -> Result<(), Obstacle> {
    let library = match build.target.dialect() {
        Target::Amdgpu(_) => opencl_on_amdgpu(build, module),
        Target::Spirv64 | Target::AmdgcnSpirv => amdgpu_on_spirv(module, "i64", "trunc"),
        Target::Spirv32 => amdgpu_on_spirv(module, "i32", "bitcast"),
        _ => return Ok(()),
    };
    if build.target.is_spirv() {
        let mut stand_ins = HashMap::new();
        for call in module.calls().filter(|call| build.target != Target::AmdgcnSpirv || has_moved_pointer(call)) {
            let Some((name, intrinsic)) = call.name().zip(amdgpu_intrinsic(call)) else { continue };
            let stand_in = Name::new(format!("wavecheck.{}", intrinsic.trim_end_matches(".i32")));
            if library.function(&stand_in).is_none() {
                return Err(Obstacle::Intrinsic { name: name.to_string(), target: build.target.clone() });
            }
            stand_ins.insert(name.clone(), stand_in);
        }
        module.rename_symbols(|name| stand_ins.get(name).cloned());
    }

    let defined: BTreeSet<&Name> = module.functions().filter(|it| it.is_defined()).map(|it| &it.name).collect();
    let mut pending: Vec<&Name> = module.items.iter().flat_map(symbols_in).collect();
    pending.retain(|name| library.function(name).is_some_and(|function| function.is_defined()));
    let mut needed = BTreeSet::new();
    while let Some(name) = pending.pop() {
        let item = library.items.iter().find(|item| item.symbol() == Some(name));
        pending.extend(
            item.filter(|_| !defined.contains(name) && needed.insert(name.clone())).into_iter().flat_map(symbols_in),
        );
    }
    let is_needed = |item: &Item| item.symbol().is_some_and(|name| needed.contains(name));
    module.items.retain(|item| !is_needed(item));
    module.items.extend(library.items.into_iter().filter(is_needed));
    Ok(())
}

/// The functions and variables that an item uses.
fn symbols_in(item: &Item) -> Vec<&Name> {
    let mut names = Vec::new();
    item.each_value(&mut |value| names.extend(if let Value::Global(name) = value { Some(name) } else { None }));
    names
}
