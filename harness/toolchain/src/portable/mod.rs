//! Making one LLVM IR kernel serve every target.
//!
//! IR comes in two dialects, AMDGPU's and SPIR's. For a target of its own dialect a module gets only the triple.
//! For the other it also gets that one's calling conventions, address spaces, scopes and id functions.

mod builtins;
mod lexer;
mod spaces;

pub use builtins::{code_object_version, opencl_ids_module};
pub use lexer::{Module, tokens, unmangled};

use crate::{Build, Obstacle, Target};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Dialect {
    Amdgpu,
    Spir,
}

pub struct Retargeted {
    pub text: String,
    /// Its data layout moves functions to another address space, so it must be read with that layout.
    pub needs_own_layout: bool,
}

/// Each synchronisation scope, in AMDGPU's spelling and in SPIR-V's.
const SCOPES: [(&str, &str); 2] = [("\"agent\"", "\"device\""), ("\"wavefront\"", "\"subgroup\"")];

/// Rewrites a module for a build's target, or says what stands in the way.
pub fn retarget(text: &str, build: &Build) -> Result<Retargeted, Obstacle> {
    let target = &build.target;
    let mut module = Module::new(text);
    let from = dialect(&module);
    let to = if target.is_spirv() { Dialect::Spir } else { Dialect::Amdgpu };
    let mut header = format!("target triple = \"{}\" ", target.triple());
    let was_in_generic_space =
        module.tokens.iter().any(|token| token.text.starts_with("\"e-") && token.text.contains("-P4"));
    for index in module.find("target") {
        if matches!(module.at(index + 1), "triple" | "datalayout") && module.at(index + 2) == "=" {
            module.erase(index..index + 4);
        }
    }
    forget_other_processors(&mut module, target);

    let mut needs_own_layout = false;
    match (from, to) {
        (Dialect::Amdgpu, Dialect::Spir) => {
            needs_own_layout = spaces::has_function_pointers(&module);
            spaces::amdgpu_to_spir(&mut module);
        }
        (Dialect::Spir, Dialect::Amdgpu) => spaces::spir_to_amdgpu(&mut module)?,
        (Dialect::Amdgpu, Dialect::Amdgpu) => spaces::move_allocas_to_private(&mut module),
        (Dialect::Spir, Dialect::Spir) => needs_own_layout = was_in_generic_space,
    }
    if needs_own_layout {
        header += "target datalayout = \"e-i64:64-G1-P4\" ";
    }
    if from != to {
        respell(&mut module, to);
    }
    let definitions = builtins::supply(&mut module, build)?;
    let text = format!("{header}{}\n{definitions}", module.text());
    let sized = if target.is_spirv() { size_dynamic_shared_memory(&text) } else { None };
    Ok(Retargeted { text: sized.unwrap_or(text), needs_own_layout })
}

fn dialect(module: &Module) -> Dialect {
    let triple = module.find("triple").first().map_or("", |index| module.at(index + 2));
    let is_amdgpu = triple.starts_with("\"amdgcn") || module.has("amdgpu_kernel") || spaces::uses_private(module);
    let is_spir = triple.starts_with("\"spir") || !is_amdgpu && (module.has("spir_kernel") || module.has("spir_func"));
    if is_spir && !module.has("amdgpu_kernel") { Dialect::Spir } else { Dialect::Amdgpu }
}

/// Drops `target-cpu` attributes that name another processor, and the features that came with them.
fn forget_other_processors(module: &mut Module, target: &Target) {
    let wanted = if let Target::Amdgpu(gpu) = target { format!("\"{}\"", gpu.processor) } else { String::new() };
    let wave64 = matches!(target, Target::Amdgpu(gpu) if gpu.wave64);
    let (processors, features) = (module.find("\"target-cpu\""), module.find("\"target-features\""));
    if wanted.is_empty() || processors.iter().any(|index| wave64 || module.at(index + 2) != wanted) {
        processors.into_iter().chain(features).for_each(|index| {
            // A group of attributes may not be empty.
            module.erase(index..index + 3);
            module.set(index, "\"retargeted\"");
        });
    }
}

/// Gives calling conventions and scopes the spelling of a dialect.
fn respell(module: &mut Module, to: Dialect) {
    for index in 0..module.tokens.len() {
        let respelt = match (module.at(index), to) {
            ("amdgpu_kernel", Dialect::Spir) => "spir_kernel".into(),
            ("amdgpu_gfx", Dialect::Spir) | ("spir_func", Dialect::Amdgpu) => String::new(),
            ("spir_kernel", Dialect::Amdgpu) => "amdgpu_kernel".into(),
            (scope, _) if module.at(index.wrapping_sub(2)) == "syncscope" => {
                let scope = scope.replace("-one-as", "").replace("one-as", "");
                let pair = SCOPES.iter().find(|(amdgpu, spir)| scope == *amdgpu || scope == *spir);
                pair.map_or(scope, |&(amdgpu, spir)| if to == Dialect::Spir { spir } else { amdgpu }.into())
            }
            _ => continue,
        };
        module.set(index, respelt);
    }
}

/// Gives each unsized `extern __shared__` array the form that it has in `amdgcnspirv`: an import of 2^32 - 1
/// elements. Otherwise `llc` would make it one element, which cannot be told from a scalar.
pub fn size_dynamic_shared_memory(text: &str) -> Option<String> {
    let is_unsized = |line: &str| {
        line.starts_with('@') && ["external ", "addrspace(3)", "global [0 x "].iter().all(|part| line.contains(part))
    };
    let sized = |line: &str| line.replacen("global [0 x ", "global [4294967295 x ", 1).replacen(" hidden ", " ", 1);
    let lines = || text.split_inclusive('\n');
    lines()
        .any(is_unsized)
        .then(|| lines().map(|line| if is_unsized(line) { sized(line) } else { line.into() }).collect())
}
