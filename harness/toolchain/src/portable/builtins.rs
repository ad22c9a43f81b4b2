//! Ids and barriers, supplied in the terms of whichever target lacks them.

use std::collections::BTreeSet;

use super::lexer::Module;
use crate::{Build, Obstacle, Target};

/// OpenCL's work-item functions, written for AMDGPU.
const OPENCL_ON_AMDGPU: &str = include_str!("../../ir/opencl_on_amdgpu.ll");
/// AMDGPU's id and barrier intrinsics, written for SPIR-V.
const AMDGPU_ON_SPIRV: &str = include_str!("../../ir/amdgpu_on_spirv.ll");

const LAUNCH_POINTERS: [&str; 2] = ["@llvm.amdgcn.dispatch.ptr", "@llvm.amdgcn.implicitarg.ptr"];

/// A module of OpenCL's work-item functions, for clang to link.
pub fn opencl_ids_module(build: &Build) -> String {
    let library = opencl_on_amdgpu(build, "").replace("define internal", "define linkonce_odr");
    format!("target triple = \"{}\"\n{library}", build.target.triple())
}

fn opencl_on_amdgpu(build: &Build, ir: &str) -> String {
    // Where the global offsets lie among the hidden arguments.
    OPENCL_ON_AMDGPU.replace("$OFFSETS", if code_object_version(build, ir) >= 5 { "40" } else { "0" })
}

fn amdgpu_on_spirv(module: &Module, size: &str, narrow: &str) -> String {
    let mut mentions = LAUNCH_POINTERS.iter().flat_map(|name| module.find(name));
    let space = mentions.next().map_or("2", |index| module.at(index.wrapping_sub(2)));
    AMDGPU_ON_SPIRV.replace("$SIZE", size).replace("$NARROW", narrow).replace("$CONSTANT", space)
}

/// Whether the intrinsic at `index` has a pointer in another address space than LLVM declares it with.
fn has_moved_pointer(module: &Module, index: usize) -> bool {
    match module.at(index) {
        "@llvm.amdgcn.is.shared" | "@llvm.amdgcn.is.private" => {
            module.at(index + 2) != "ptr" || module.at(index + 3) == "addrspace"
        }
        name => LAUNCH_POINTERS.contains(&name) && module.at(index.wrapping_sub(2)) != "4",
    }
}

/// The code object version that a build of `ir` will have.
pub fn code_object_version(build: &Build, ir: &str) -> u32 {
    let digit_after = |text: &str, mark: &str| text.split_once(mark)?.1.chars().next()?.to_digit(10);
    let mut flags = build.options.clang_args.iter().chain(&build.options.llc_args).rev();
    digit_after(ir, "code_object_version\", i32 ")
        .or_else(|| flags.find_map(|flag| digit_after(flag, "code-object-version=")))
        .unwrap_or(match build.llvm.major() {
            ..=17 => 4,
            18..=20 => 5,
            _ => 6,
        })
}

/// Removes the module's declarations of built-ins that its new target lacks, and gives their definitions.
pub fn supply(module: &mut Module, build: &Build) -> Result<String, Obstacle> {
    let library = match build.target.dialect() {
        Target::Amdgpu(_) => opencl_on_amdgpu(build, &module.text()),
        Target::Spirv64 | Target::AmdgcnSpirv => amdgpu_on_spirv(module, "i64", "trunc"),
        Target::Spirv32 => amdgpu_on_spirv(module, "i32", "bitcast"),
        _ => return Ok(String::new()),
    };
    // A blank line separates the library's functions.
    let items: Vec<(String, &str)> = library
        .split("\n\n")
        .filter_map(|item| {
            let item_module = Module::new(item);
            let header = [item_module.find("define"), item_module.find("declare")].concat();
            Some((item_module.function_name(*header.first()?).to_owned(), item))
        })
        .collect();
    let item = |name: &str| items.iter().find(|(known, _)| known == name).map(|(_, text)| *text);

    if build.target.is_spirv() {
        for index in 0..module.tokens.len() {
            let Some(intrinsic) = module.at(index).strip_prefix("@llvm.amdgcn.") else { continue };
            if build.target == Target::AmdgcnSpirv && !has_moved_pointer(module, index) {
                continue;
            }
            let stand_in = format!("@wavecheck.{}", intrinsic.trim_end_matches(".i32"));
            if item(&stand_in).is_some() {
                module.set(index, stand_in);
            } else if module.line(index).all(|at| module.at(at) != "declare") {
                let name = format!("llvm.amdgcn.{intrinsic}");
                return Err(Obstacle::Intrinsic { name, target: build.target.clone() });
            }
        }
    }

    let defined: BTreeSet<&str> = module.find("define").into_iter().map(|at| module.function_name(at)).collect();
    let is_missing = |name: &&str| !defined.contains(name) && item(name).is_some_and(|text| text.contains("define "));
    let names = module.tokens.iter().map(|token| &*token.text).filter(|name| name.starts_with('@'));
    let mut pending: Vec<&str> = names.filter(is_missing).collect();
    let mut needed = BTreeSet::new();
    while let Some(name) = pending.pop() {
        if let Some(text) = item(name).filter(|_| !defined.contains(name) && needed.insert(name.to_owned())) {
            pending.extend(super::tokens(text).filter(|token| token.starts_with('@')));
        }
    }
    for index in module.find("declare") {
        if needed.contains(module.function_name(index)) {
            module.erase(index..module.line(index).end);
        }
    }
    Ok(needed.iter().filter_map(|name| item(name)).flat_map(|text| [text, "\n"]).collect())
}
