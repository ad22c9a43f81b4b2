//! The tools that a test's commands name, and whether they are installed.
//!
//! Only well-known tools count. Any other command that is not found fails the test, since it may be a typing error.

use std::ffi::OsString;
use std::path::Path;

use wavecheck_toolchain::{Llvm, ShaderLanguage, Target, find_on_path};

use crate::machine::Machine;

/// These come from the chosen LLVM or not at all, so that a test never mixes two versions unawares.
const LLVM_TOOLS: &str = "llc opt lli clang clang++ clang-offload-bundler clang-offload-packager clang-linker-wrapper \
    obj2yaml yaml2obj llvm-ar llvm-as llvm-bcanalyzer llvm-config llvm-cxxfilt llvm-diff llvm-dis llvm-dwarfdump \
    llvm-extract llvm-link llvm-lto llvm-lto2 llvm-mc llvm-mca llvm-nm llvm-objcopy llvm-objdump llvm-offload-binary \
    llvm-readelf llvm-readobj llvm-reduce llvm-size llvm-split llvm-strings llvm-strip llvm-symbolizer";

/// These may be anywhere on `PATH`.
const OTHER_TOOLS: &str = "ld.lld lld llvm-spirv spirv-as spirv-dis spirv-link spirv-opt spirv-val";

/// What the command lacks, in words that follow "needs".
pub fn missing(command: &[OsString], machine: &Machine) -> Option<String> {
    let words: Vec<&str> = command.iter().filter_map(|word| word.to_str()).collect();
    let llvm = machine.llvm.as_ref();
    match words[..] {
        ["wavecheck", "compile" | "cross" | "triage", ref args @ ..] if let Some(tool) = missing_for_a_shader(args) => {
            Some(tool)
        }
        ["wavecheck", "amber", ..] => missing_for_a_shader(&["a.comp"]).or_else(|| missing_tool("spirv-as", llvm)),
        ["wavecheck", "compile" | "cross" | "triage" | "fuzz" | "validate" | "llc", ref args @ ..] => {
            missing_for_a_build(args, llvm)
        }
        ["wavecheck", "run" | "diff" | "inspect", ref args @ ..] if names_a_file(args, &["spvasm"]) => {
            missing_tool("spirv-as", llvm)
        }
        [tool, ..] => missing_tool(tool, llvm),
        [] => None,
    }
}

fn missing_for_a_shader(args: &[&str]) -> Option<String> {
    let languages = [("comp", ShaderLanguage::Glsl), ("hlsl", ShaderLanguage::Hlsl), ("slang", ShaderLanguage::Slang)];
    let (suffix, language) = languages.into_iter().find(|(suffix, _)| names_a_file(args, &[suffix]))?;
    language.compiler().is_err().then(|| format!("a compiler for .{suffix} files, and none is installed"))
}

fn names_a_file(args: &[&str], extensions: &[&str]) -> bool {
    args.iter().filter_map(|arg| Path::new(arg).extension()?.to_str()).any(|found| extensions.contains(&found))
}

fn missing_tool(tool: &str, llvm: Option<&Llvm>) -> Option<String> {
    let is_among = |list: &str, name: &str| list.split(' ').any(|known| known == name);
    if is_among(LLVM_TOOLS, tool) {
        let Some(llvm) = llvm else { return Some(format!("{tool}, and no LLVM is installed")) };
        return llvm.tool(tool).is_err().then(|| format!("{tool}, which LLVM {llvm} lacks"));
    }
    let unversioned = tool.rsplit_once('-').filter(|(_, major)| major.parse::<u32>().is_ok()).map_or(tool, |it| it.0);
    let is_known = is_among(LLVM_TOOLS, unversioned) || is_among(OTHER_TOOLS, unversioned);
    let is_there = || llvm.is_some_and(|llvm| llvm.tool(tool).is_ok()) || find_on_path(tool).is_some();
    (is_known && !is_there()).then(|| format!("{tool}, which is not installed"))
}

fn missing_for_a_build(args: &[&str], chosen: Option<&Llvm>) -> Option<String> {
    let values = |flag: &'static str| {
        let value = move |(at, arg): (usize, &&'_ str)| match arg.strip_prefix(flag)? {
            "" => args.get(at + 1).map(|value| value.to_string()),
            rest => rest.strip_prefix('=').map(String::from),
        };
        args.iter().enumerate().filter_map(value)
    };
    let mut toolchains = Vec::new();
    for name in values("--llvm").filter(|name| name.parse::<u32>().is_ok()) {
        let Ok(llvm) = Llvm::named(&name) else { return Some(format!("LLVM {name}, which is not installed")) };
        toolchains.push(llvm);
    }
    if values("--llvm").next().is_none() {
        let Some(llvm) = chosen else { return Some("LLVM, which is not installed".into()) };
        toolchains.push(llvm.clone());
    }
    if names_a_file(args, &["spvasm"]) {
        return missing_tool("spirv-as", chosen);
    }
    let lists: Vec<String> = values("--target").collect();
    let targets: Vec<Target> = lists.iter().flat_map(|list| list.split(',')).filter_map(|it| it.parse().ok()).collect();
    let is_there = |llvm: &Llvm, target: &Target| {
        let any_will_do = matches!(target, Target::Khronos { .. }) && values("--llvm").next().is_none();
        llvm.supports(target) || any_will_do && Llvm::installed().iter().any(|other| other.supports(target))
    };
    toolchains.iter().find_map(|llvm| match targets.iter().find(|target| !is_there(llvm, target)) {
        Some(target) => Some(format!("a back end for {target}, which LLVM {llvm} lacks")),
        None => missing_tool("clang", Some(llvm)).filter(|_| names_a_file(args, &["hip", "cl", "cu", "cpp", "c"])),
    })
}
