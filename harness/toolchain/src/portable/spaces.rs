//! Address spaces. Only global (1) and work-group (3) memory have the same number in both dialects.

use std::cell::Cell;
use std::collections::HashSet;

use wavecheck_llvm_ir::{CastOp, Instruction, Module, Name, Op, Operand, Type, Value};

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
    let mut casts_constants = false;
    module.edit_ops(|op| {
        if let Op::Cast { op: CastOp::AddrSpaceCast, value, to, .. } = op {
            casts_constants |= [value.ty.space(), to.space()].contains(&Some(AMDGPU_CONSTANT));
        }
    });
    module.move_spaces(|space| match space {
        AMDGPU_FLAT => SPIR_GENERIC,
        AMDGPU_PRIVATE => SPIR_PRIVATE,
        AMDGPU_CONSTANT | AMDGPU_CONSTANT_32 if casts_constants => GLOBAL,
        AMDGPU_CONSTANT | AMDGPU_CONSTANT_32 => SPIR_CONSTANT,
        other => other,
    });
}

/// Private pointers become flat ones, since SPIR's space 0 also holds functions.
pub fn spir_to_amdgpu(module: &mut Module) -> Result<(), Obstacle> {
    let declared = module.functions().flat_map(|function| &function.params).map(|param| &param.attributes);
    let passed = module.calls().flat_map(|call| &call.arguments).map(|argument| &argument.attributes);
    if declared.chain(passed).any(|attributes| attributes.has("byval")) {
        return Err(Obstacle::ByVal);
    }
    module.move_spaces(|space| match space {
        SPIR_GENERIC => AMDGPU_FLAT,
        SPIR_CONSTANT => AMDGPU_CONSTANT,
        other => other,
    });
    move_allocas_to_private(module);
    Ok(())
}

pub fn uses_private(module: &mut Module) -> bool {
    let is_used = Cell::new(false);
    module.move_spaces(|space| {
        is_used.set(is_used.get() || space == AMDGPU_PRIVATE);
        space
    });
    is_used.get()
}

/// Whether a function's address is taken, or a call goes through a pointer.
pub fn has_function_pointers(module: &mut Module) -> bool {
    let functions: HashSet<Name> = module.functions().map(|function| function.name.clone()).collect();
    let mut mentions = 0;
    module
        .edit_values(|value| mentions += usize::from(matches!(value, Value::Global(name) if functions.contains(name))));
    let direct = module.calls().filter(|call| call.name().is_some_and(|name| functions.contains(name))).count();
    mentions > direct || module.calls().any(|call| matches!(call.callee, Value::Local(_)))
}

/// Turns each `alloca` in space 0, which AMDGPU lacks, into a private one and a cast to a flat pointer.
pub fn move_allocas_to_private(module: &mut Module) {
    let is_flat = |instruction: &Instruction| matches!(instruction.op, Op::Alloca { space: AMDGPU_FLAT, .. });
    // A lifetime marker must name the `alloca` itself.
    let is_marker = |instruction: &Instruction| {
        let intrinsic = instruction.op.call().and_then(|call| call.name()?.intrinsic());
        intrinsic.is_some_and(|name| name.starts_with("lifetime."))
    };
    let mut moved = 0;
    for function in module.functions_mut().filter(|function| function.instructions().any(is_flat)) {
        for block in &mut function.blocks {
            for mut instruction in std::mem::take(&mut block.instructions).into_iter().filter(|it| !is_marker(it)) {
                let Op::Alloca { space: space @ AMDGPU_FLAT, .. } = &mut instruction.op else {
                    block.instructions.push(instruction);
                    continue;
                };
                (*space, moved) = (AMDGPU_PRIVATE, moved + 1);
                let private = Name::new(format!("wavecheck.private.{moved}"));
                let flat = instruction.result.replace(private.clone());
                let private = Operand::local(Type::Pointer(AMDGPU_PRIVATE), private);
                let cast = Op::cast(CastOp::AddrSpaceCast, private, Type::Pointer(AMDGPU_FLAT));
                block.instructions.extend([instruction, Instruction::new(flat, cast)]);
            }
        }
    }
}
