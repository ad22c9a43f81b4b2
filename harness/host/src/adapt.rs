//! Turning a GPU's IR into the host's: one address space, one calling convention, and a body for every built-in.

use std::fmt::Write;

use wavecheck_toolchain::Build;
use wavecheck_toolchain::ir_text::{Module, code_object_version};

use crate::builtins::Library;
use crate::run::SHARED_BYTES;
use crate::signature::{Parameter, Signature};
use crate::{Kernel, Obstacle, Param, ParamKind};

/// Goes before each of the guest's names, so that a kernel called `select` or `main` meets nothing of the C library's.
const PREFIX: &str = "guest.";

/// Words that mean nothing on the host, or that would bind our built-ins to an ABI.
const DROPPED_WORDS: [&str; 8] =
    ["amdgpu_kernel", "spir_kernel", "spir_func", "amdgpu_gfx", "inreg", "signext", "zeroext", "immarg"];

pub struct Adapted {
    pub text: String,
    /// Their parameters have no sizes yet.
    pub kernels: Vec<Kernel>,
}

/// Splits the `target triple` line off a module, since a target's verifier refuses some of what portable kernels do.
pub fn without_triple(text: &str) -> (String, String) {
    if !text.contains("triple") {
        return (text.into(), String::new());
    }
    let mut module = Module::new(text);
    let mut line = String::new();
    for index in module.find("triple").into_iter().filter(|&index| index > 0) {
        line = format!("target triple = {}\n", module.at(index + 2));
        module.erase(index - 1..index + 3);
    }
    (module.text(), line)
}

/// Rewrites a module that LLVM has printed, or says what stands in the way.
pub fn for_host(ir: &str, build: &Build) -> Result<Adapted, Obstacle> {
    let mut module = Module::new(ir);
    refuse_what_would_differ(&module)?;
    make_plain(&mut module);

    let mut library = Library::new(code_object_version(build, ir));
    let (mut text, mut launchable) = (String::new(), Vec::new());
    // Rewriting keeps each line's number.
    for (before, line) in std::iter::zip(ir.lines(), module.text().lines()) {
        let signatures = || Signature::parse(before).zip(Signature::parse(line));
        if ["target ", "attributes ", "$"].iter().any(|start| before.starts_with(start)) {
            continue;
        } else if before.starts_with("declare ") {
            let (original, plain) = signatures().ok_or_else(|| Obstacle::Declaration(before.into()))?;
            library.supply(original.name.trim_matches(['@', '"']), &plain, line);
            continue;
        } else if before.starts_with("define ") {
            launchable.extend(signatures().filter(|(original, plain)| is_launchable(original, plain)));
        } else if before.starts_with('@') && before.contains(" = external ") && before.contains("addrspace(3) global") {
            let name = line.split(" = ").next().unwrap_or_default();
            let _ = writeln!(text, "{name} = alias i8, ptr @wavecheck_shared");
            continue;
        }
        let _ = writeln!(text, "{line}");
    }
    text += &entry_points(launchable.iter().map(|(_, plain)| plain));
    let kernels = launchable.iter().map(|(original, _)| kernel(original)).collect();
    Ok(Adapted { text: text + &library.finish(ir), kernels })
}

fn refuse_what_would_differ(module: &Module) -> Result<(), Obstacle> {
    if module.has("asm") {
        return Err(Obstacle::InlineAssembly);
    }
    let flushes =
        |token: &str| ["preserve-sign", "positive-zero", "preservesign"].iter().any(|mode| token.contains(mode));
    if module.tokens.iter().any(|token| flushes(&token.text)) {
        return Err(Obstacle::FlushedDenormals);
    }
    let triple = module.find("triple").first().map_or("", |index| module.at(index + 2));
    let is_narrow_pointer = |at: usize| {
        let space = if module.at(at + 1) == "addrspace" { module.at(at + 3) } else { "0" };
        let is_narrow = match triple.trim_matches('"').split('-').next() {
            Some("spirv32" | "spir") => true,
            Some("spirv64" | "spir64") => false,
            _ => matches!(space, "3" | "5" | "6"),
        };
        module.at(at) == "ptr" && is_narrow
    };
    let shows_its_width = |index: usize| match module.at(index) {
        "load" | "store" => {
            let ty = (index + 1..).find(|&at| !matches!(module.at(at), "atomic" | "volatile"));
            ty.is_some_and(is_narrow_pointer)
        }
        "inttoptr" => module.line(index).any(|at| module.at(at) == "to" && is_narrow_pointer(at + 1)),
        _ => false,
    };
    if (0..module.tokens.len()).any(shows_its_width) {
        return Err(Obstacle::NarrowPointer);
    }
    Ok(())
}

fn make_plain(module: &mut Module) {
    for index in 0..module.tokens.len() {
        let comma = usize::from(module.at(index.wrapping_sub(1)) == ",");
        match module.at(index) {
            "addrspace" | "syncscope" | "comdat" if module.at(index + 1) == "(" => {
                module.erase(index - comma..index + 4)
            }
            "comdat" => module.erase(index - comma..index + 1),
            "addrspacecast" => module.set(index, "bitcast"),
            "available_externally" => module.set(index, "weak_odr"),
            "byref" => module.set(index, "byval"),
            word if DROPPED_WORDS.contains(&word) || word.starts_with('#') => module.set(index, ""),
            word if word.starts_with('@') && !is_generic_name(word) => {
                let (sigil, name) = word.split_at(if word.starts_with("@\"") { 2 } else { 1 });
                module.set(index, format!("{sigil}{PREFIX}{name}"));
            }
            _ => {}
        }
    }
}

/// Whether a name is LLVM's own, and means the same on every target.
fn is_generic_name(name: &str) -> bool {
    let ours = ["amdgcn.", "spv.", "trap", "debugtrap", "ubsantrap", "readcyclecounter", "readsteadycounter"];
    name.strip_prefix("@llvm.").is_some_and(|rest| !ours.iter().any(|start| rest.starts_with(start)))
}

fn is_entry_point(signature: &Signature) -> bool {
    signature.has("amdgpu_kernel") || signature.has("spir_kernel")
}

fn is_launchable(original: &Signature, plain: &Signature) -> bool {
    let is_exported = !["internal", "private", "fastcc"].iter().any(|word| original.has(word));
    let takes_values = plain.params.iter().all(|param| param.ty() != "...");
    is_entry_point(original) || is_exported && plain.result() == "void" && takes_values
}

fn kernel(signature: &Signature) -> Kernel {
    let param = |param: &Parameter| {
        let kind = match param.ty().as_str() {
            _ if param.attribute("byval").or(param.attribute("byref")).is_some() => ParamKind::Aggregate,
            "ptr" if param.attribute("addrspace").is_some_and(|space| space == "3") => ParamKind::Shared,
            "ptr" => ParamKind::Pointer,
            "half" | "bfloat" | "float" | "double" => ParamKind::Float,
            ty if ty.starts_with('i') => ParamKind::Integer,
            ty if ty.starts_with("target") => ParamKind::Opaque,
            _ => ParamKind::Aggregate,
        };
        Param { name: param.name(), kind, bytes: 0 }
    };
    Kernel {
        name: signature.name.trim_matches(['@', '"']).into(),
        is_entry_point: is_entry_point(signature),
        params: signature.params.iter().map(param).collect(),
    }
}

/// What the runtime needs of each function: a way to call it with an array of pointers to its arguments, and their sizes.
fn entry_points<'a>(functions: impl Iterator<Item = &'a Signature>) -> String {
    let (mut text, mut entries, mut sizes) = (String::new(), Vec::new(), Vec::new());
    for (number, function) in functions.enumerate() {
        entries.push(format!("ptr @wavecheck.enter.{number}"));
        let _ = writeln!(text, "define internal void @wavecheck.enter.{number}(ptr %all) {{");
        let mut arguments = Vec::new();
        for (nth, param) in function.params.iter().enumerate() {
            let _ = writeln!(text, "%slot{nth} = getelementptr ptr, ptr %all, i64 {nth}");
            let _ = writeln!(text, "%at{nth} = load ptr, ptr %slot{nth}");
            let ty = if let Some(ty) = param.attribute("byval") {
                let align = param.alignment().map(|bytes| format!("align {bytes}")).unwrap_or_default();
                arguments.push(format!("ptr byval({ty}) {align} %at{nth}"));
                ty
            } else {
                let _ = writeln!(text, "%value{nth} = load {}, ptr %at{nth}", param.ty());
                arguments.push(format!("{} %value{nth}", param.ty()));
                param.ty()
            };
            sizes.push(format!("i64 ptrtoint (ptr getelementptr ({ty}, ptr null, i64 1) to i64)"));
        }
        let _ = writeln!(text, "call void {}({})\nret void\n}}", function.name, arguments.join(", "));
    }
    let _ = writeln!(text, "@wavecheck_kernels = constant [{} x ptr] [{}]", entries.len(), entries.join(", "));
    let _ = writeln!(text, "@wavecheck_sizes = constant [{} x i64] [{}]", sizes.len(), sizes.join(", "));
    let _ = writeln!(text, "@wavecheck_size_count = constant i64 {}", sizes.len());
    text + &format!("@wavecheck_shared = global [{SHARED_BYTES} x i8] zeroinitializer, align 256\n")
}
