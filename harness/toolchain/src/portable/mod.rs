//! Making one LLVM IR kernel serve every target.
//!
//! IR comes in two dialects, AMDGPU's and SPIR's. For a target of its own dialect a module gets only the triple.
//! For the other it also gets that one's calling conventions, address spaces, scopes and id functions.

mod builtins;
mod resources;
mod spaces;

pub use builtins::{code_object_version, opencl_ids_module};
pub use resources::{Descriptor, shaders_as_kernels};
use wavecheck_llvm_ir::{Atomic, Attributes, Item, Module, Op, Type};

use crate::{Build, Obstacle, Target};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Dialect {
    Amdgpu,
    Spir,
}

/// Each synchronisation scope, in AMDGPU's spelling and in SPIR-V's.
const SCOPES: [(&str, &str); 2] = [("agent", "device"), ("wavefront", "subgroup")];

/// Rewrites a module for a build's target, or says what stands in the way.
///
/// It is left with a data layout only if that moves functions to another address space. `llc` would replace that
/// layout before it reads the functions, so such a module must go through `opt -S` first.
pub fn retarget(module: &mut Module, build: &Build) -> Result<(), Obstacle> {
    let target = &build.target;
    let (from, to) = (dialect(module), if target.is_spirv() { Dialect::Spir } else { Dialect::Amdgpu });
    let was_in_generic_space = module.data_layout.take().is_some_and(|layout| layout.split('-').any(|it| it == "P4"));
    module.triple = Some(target.triple());
    forget_other_processors(module, target);

    let mut needs_own_layout = false;
    match (from, to) {
        (Dialect::Amdgpu, Dialect::Spir) => {
            needs_own_layout = spaces::has_function_pointers(module);
            spaces::amdgpu_to_spir(module);
        }
        (Dialect::Spir, Dialect::Amdgpu) => spaces::spir_to_amdgpu(module)?,
        (Dialect::Amdgpu, Dialect::Amdgpu) => spaces::move_allocas_to_private(module),
        (Dialect::Spir, Dialect::Spir) => needs_own_layout = was_in_generic_space,
    }
    module.data_layout = needs_own_layout.then(|| "e-i64:64-G1-P4".into());
    if from != to {
        respell(module, to);
    }
    builtins::supply(module, build)?;
    if target.is_spirv() {
        size_dynamic_shared_memory(module);
    }
    Ok(())
}

/// The triple under which a module, as it is, means what it does once it is retargeted.
pub fn portable_triple(module: &mut Module, target: &Target) -> String {
    let own = module.triple.clone().filter(|triple| triple.starts_with("spir"));
    match dialect(module) {
        Dialect::Amdgpu => Target::Reference.triple(),
        Dialect::Spir if target.is_spirv() => target.triple(),
        Dialect::Spir => own.filter(|_| !target.has_binary()).unwrap_or(Target::Spirv64.triple()),
    }
}

fn dialect(module: &mut Module) -> Dialect {
    let uses_private = spaces::uses_private(module);
    let triple = module.triple.as_deref().unwrap_or("");
    let has = |wanted: &str| {
        let conventions = module.functions().map(|it| &it.convention).chain(module.calls().map(|it| &it.convention));
        conventions.flatten().any(|convention| convention == wanted)
    };
    let is_amdgpu = triple.starts_with("amdg") || uses_private;
    let is_spir = triple.starts_with("spir") || !is_amdgpu && (has("spir_kernel") || has("spir_func"));
    if is_spir && !has("amdgpu_kernel") { Dialect::Spir } else { Dialect::Amdgpu }
}

/// Drops `target-cpu` attributes that name another processor, and the features that came with them.
fn forget_other_processors(module: &mut Module, target: &Target) {
    let mut is_foreign = true;
    if let Target::Amdgpu(gpu) = target {
        let is_other = |attributes: &Attributes| {
            attributes.string("target-cpu").is_some_and(|processor| gpu.wave64 || processor != gpu.processor)
        };
        is_foreign = module.items.iter().any(|item| match item {
            Item::Attributes(_, members) => is_other(members),
            Item::Function(function) => is_other(&function.attributes),
            _ => false,
        });
    }
    if is_foreign {
        module.edit_function_attributes(|attributes| {
            ["target-cpu", "target-features"].into_iter().for_each(|name| attributes.remove(name))
        });
    }
}

/// Gives calling conventions and scopes the spelling of a dialect.
fn respell(module: &mut Module, to: Dialect) {
    let convention = |convention: &mut Option<String>| match (convention.as_deref(), to) {
        (Some("amdgpu_kernel"), Dialect::Spir) => *convention = Some("spir_kernel".into()),
        (Some("spir_kernel"), Dialect::Amdgpu) => *convention = Some("amdgpu_kernel".into()),
        (Some("amdgpu_gfx"), Dialect::Spir) | (Some("spir_func"), Dialect::Amdgpu) => *convention = None,
        _ => {}
    };
    let scope = |Atomic { scope, .. }: &mut Atomic| {
        let Some(plain) = scope.as_deref().map(|it| it.trim_end_matches("one-as").trim_end_matches('-')) else {
            return;
        };
        let pair = SCOPES.iter().find(|(amdgpu, spir)| plain == *amdgpu || plain == *spir);
        let respelt = pair.map_or(plain, |&(amdgpu, spir)| if to == Dialect::Spir { spir } else { amdgpu });
        *scope = (!respelt.is_empty()).then(|| respelt.into());
    };
    module.functions_mut().for_each(|function| convention(&mut function.convention));
    module.edit_ops(|op| match op {
        Op::Call(call) => convention(&mut call.convention),
        other => other.atomic_mut().into_iter().for_each(scope),
    });
}

/// Gives each unsized `extern __shared__` array the form that it has in `amdgcnspirv`: an import of 2^32 - 1
/// elements. Otherwise `llc` would make it one element, which cannot be told from a scalar. Says whether there was one.
pub fn size_dynamic_shared_memory(module: &mut Module) -> bool {
    let mut has_any = false;
    for global in module.globals_mut().filter(|global| global.space == 3 && global.initialiser.is_none()) {
        if let Type::Array(length @ 0, _) = &mut global.ty {
            (*length, has_any) = (u32::MAX.into(), true);
            global.qualifiers.remove("hidden");
        }
    }
    has_any
}
