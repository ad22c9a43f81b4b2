//! Loads, stores and SPIR-V's addresses.

use wavecheck_llvm_ir::{self as llvm, BinaryOp, CastOp, Type};

use super::{Lifter, bits};
use crate::{Instruction, Operand};

/// AMDGPU's constant memory, which flat addresses reach too. That is where the arguments are.
const CONSTANT: u32 = 4;

impl Lifter<'_> {
    pub(super) fn load(&mut self, instruction: &Instruction, ty: &Type) -> Option<llvm::Operand> {
        let (pointer, stored) = (self.pointer(instruction.operands.first()?)?, self.accessed(instruction, ty)?);
        let value = self.body.load(&stored, &pointer, Some(1));
        match &*instruction.opcode {
            _ if stored == *ty => Some(value),
            "G_SEXTLOAD" => Some(self.body.cast(CastOp::SExt, &value, ty)),
            "G_ZEXTLOAD" => Some(self.body.cast(CastOp::ZExt, &value, ty)),
            _ => self.extend_anyhow(&value, ty),
        }
    }

    pub(super) fn store(&mut self, instruction: &Instruction) -> Option<()> {
        let mut registers = instruction.operands.iter().filter(|operand| operand.register().is_some());
        let (value, pointer) = (self.value(registers.next()?)?, self.pointer(registers.next()?)?);
        let stored = self.accessed(instruction, &value.ty)?;
        let value = self.body.cast(CastOp::Trunc, &value, &stored);
        self.body.store(&value, &pointer, Some(1));
        Some(())
    }

    /// The type in memory of a plain access to a register of type `ty`. For AMDGPU it may be a narrower integer.
    fn accessed(&self, instruction: &Instruction, ty: &Type) -> Option<Type> {
        let (_, rest) = instruction.memory.split_once("load (").or(instruction.memory.split_once("store ("))?;
        let (stored, held) = (bits(&self.read_type(rest.split_once(')')?.0)?)?, bits(ty)?);
        let may_differ = self.parameters == 0 && ty.length().is_none() && stored < held;
        if stored == held { Some(ty.clone()) } else { may_differ.then_some(Type::Int(stored)) }
    }

    fn pointer(&mut self, operand: &Operand) -> Option<llvm::Operand> {
        let space = self.declared(operand.register()?)?.ty.as_deref()?.strip_prefix('p')?.parse().ok()?;
        let space = if space == CONSTANT && self.arguments.is_some() { 0 } else { space };
        Some(self.body.cast(CastOp::IntToPtr, &self.value(operand)?, &Type::Pointer(space)))
    }

    /// `spv.gep` of a parameter that points to numbers. The listing has the type of no other pointer.
    pub(super) fn element_of_parameter(&mut self, base: &Operand, index: &Operand) -> Option<llvm::Operand> {
        let definition = |operand: &Operand| self.defined.get(&*operand.register()?.name).copied();
        let parameter = definition(base).filter(|it| it.opcode == "OpFunctionParameter")?;
        let element = definition(definition(parameter.operands.first()?)?.operands.get(1)?)?;
        let width =
            element.operands.first()?.number().filter(|_| matches!(&*element.opcode, "OpTypeInt" | "OpTypeFloat"))?;
        let (base, index) = (self.value(base)?, self.value(index)?);
        let index = self.body.resize(CastOp::SExt, &index, &base.ty);
        let offset = self.body.binary(BinaryOp::Mul, &index, &index.constant(width / 8));
        Some(self.body.binary(BinaryOp::Add, &base, &offset))
    }
}
