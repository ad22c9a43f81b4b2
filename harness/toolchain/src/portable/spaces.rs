//! Address spaces. Only global (1) and work-group (3) memory have the same number in both dialects.

use std::collections::HashSet;

use super::lexer::Module;
use crate::Obstacle;

const GLOBAL: u32 = 1;
const AMDGPU_FLAT: u32 = 0;
const AMDGPU_CONSTANT: u32 = 4;
const AMDGPU_PRIVATE: u32 = 5;
const AMDGPU_CONSTANT_32: u32 = 6;
const SPIR_PRIVATE: u32 = 0;
const SPIR_CONSTANT: u32 = 2;
const SPIR_GENERIC: u32 = 4;

pub fn amdgpu_to_spir(module: &mut Module) {
    move_allocas_to_private(module);
    // SPIR-V cannot cast a constant pointer, so a module that does keeps its constants in global memory.
    let casts_constants = casts(module).iter().any(|&(_, from, to)| from == AMDGPU_CONSTANT || to == AMDGPU_CONSTANT);
    renumber(module, |space| match space {
        AMDGPU_FLAT => SPIR_GENERIC,
        AMDGPU_PRIVATE => SPIR_PRIVATE,
        AMDGPU_CONSTANT | AMDGPU_CONSTANT_32 if casts_constants => GLOBAL,
        AMDGPU_CONSTANT | AMDGPU_CONSTANT_32 => SPIR_CONSTANT,
        other => other,
    });
}

/// Private pointers become flat ones, since SPIR's space 0 also holds functions.
pub fn spir_to_amdgpu(module: &mut Module) -> Result<(), Obstacle> {
    if module.has("byval") {
        return Err(Obstacle::ByVal);
    }
    renumber(module, |space| match space {
        SPIR_GENERIC => AMDGPU_FLAT,
        SPIR_CONSTANT => AMDGPU_CONSTANT,
        other => other,
    });
    move_allocas_to_private(module);
    Ok(())
}

pub fn uses_private(module: &Module) -> bool {
    module.find("addrspace").into_iter().any(|index| space_at(module, index) == Some(AMDGPU_PRIVATE))
}

/// Whether a function's address is taken, or a call goes through a pointer.
pub fn has_function_pointers(module: &Module) -> bool {
    let headers = [module.find("define"), module.find("declare")].concat();
    let functions: HashSet<&str> = headers.into_iter().map(|index| module.function_name(index)).collect();
    (0..module.tokens.len()).any(|index| match (module.at(index), module.at(index + 1)) {
        (name, "(") => name.starts_with('%') && module.tokens[index].trivia.is_empty(),
        (name, _) => name.starts_with('@') && functions.contains(name),
    })
}

/// Turns each `alloca` in space 0, which AMDGPU lacks, into a private one and a cast to a flat pointer.
pub fn move_allocas_to_private(module: &mut Module) {
    let mut moved = false;
    for index in module.find("alloca") {
        let end = module.line(index).end;
        let is_placed = (index..end).any(|at| module.at(at) == "," && module.at(at + 1) == "addrspace");
        if is_placed || index < 2 || module.at(index - 1) != "=" {
            continue;
        }
        let (name, private) = (module.at(index - 2).to_owned(), format!("%wavecheck.private.{index}"));
        let metadata = (index..end).find(|&at| module.at(at + 1).starts_with('!') && module.at(at) == ",");
        let last = metadata.unwrap_or(end) - 1;
        module.set(index - 2, &private);
        *module.tokens[last].text.to_mut() +=
            &format!(", addrspace(5) {name} = addrspacecast ptr addrspace(5) {private} to ptr");
        moved = true;
    }
    if moved {
        // A lifetime marker must name the `alloca` itself.
        for index in 0..module.tokens.len() {
            if module.at(index).starts_with("@llvm.lifetime.") {
                module.erase(module.line(index));
            }
        }
        module.split_again();
    }
}

/// The number in the `addrspace(N)` at `index`.
fn space_at(module: &Module, index: usize) -> Option<u32> {
    (module.at(index) == "addrspace").then(|| module.at(index + 2).parse().ok())?
}

/// Each `addrspacecast`, with the spaces that it goes from and to.
fn casts(module: &Module) -> Vec<(usize, u32, u32)> {
    let space_from = |start: usize| {
        let pointer = (start..start + 6).find(|&index| module.at(index) == "ptr")?;
        Some(space_at(module, pointer + 1).unwrap_or(0))
    };
    let cast = |index: usize| {
        let operand = index + 1 + usize::from(module.at(index + 1) == "(");
        let to = module.outside_parentheses(operand).find(|&at| module.at(at) == "to")?;
        Some((index, space_from(operand)?, space_from(to)?))
    };
    module.find("addrspacecast").into_iter().filter_map(cast).collect()
}

fn renumber(module: &mut Module, new: impl Fn(u32) -> u32) {
    for (index, from, to) in casts(module) {
        if new(from) == new(to) {
            module.set(index, "bitcast");
        }
    }
    for index in 0..module.tokens.len() {
        if let Some(space) = space_at(module, index) {
            module.set(index + 2, new(space).to_string());
        } else if module.at(index) == "ptr" && !matches!(module.at(index + 1), "addrspace" | ":") && new(0) != 0 {
            module.set(index, format!("ptr addrspace({})", new(0)));
        }
    }
}
