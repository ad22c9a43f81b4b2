//! Vulkan's buffers. The listing does not have their types, so each is looked up in the IR by its binding.

use wavecheck_llvm_ir::{self as llvm, Op, Type, Value};

use super::Lifter;
use crate::Instruction;

impl<'a> Lifter<'a> {
    pub(super) fn handle(&mut self, instruction: &'a Instruction) -> Option<()> {
        // The set, the binding, the length of the array of descriptors, and the index in that.
        let place: Vec<_> = instruction.operands.get(1..5)?.iter().map(|it| self.value(it)).collect::<Option<_>>()?;
        place.iter().all(|it| matches!(it.value, Value::Int(_))).then_some(())?;
        let is_same = |call: &llvm::Call| {
            let name = call.name().and_then(|name| name.intrinsic());
            name.is_some_and(|name| name.starts_with("spv.resource.handlefrombinding"))
                && call.arguments.iter().map(|it| &it.operand).take(place.len()).eq(&place)
        };
        let mut calls = self.kernel.instructions().filter(|it| matches!(&it.op, Op::Call(call) if is_same(call)));
        let call = calls.next()?.op.clone();
        calls.all(|other| other.op == call).then_some(())?;
        self.handles.insert(&instruction.results.first()?.name, self.body.emit(call));
        Some(())
    }

    pub(super) fn element_of_buffer(&mut self, instruction: &Instruction) -> Option<llvm::Operand> {
        let [_, handle, index] = &instruction.operands[..] else { return None };
        let (register, index) = (&handle.register()?.name, self.value(index)?);
        let handle = self.handles.get(&**register)?.clone();
        let name = format!("llvm.spv.resource.getpointer.{}", register.trim_start_matches('%'));
        let pointer = self.body.call(&name, &Type::Pointer(llvm::StorageBuffer::SPACE), &[handle, index]);
        self.plain(&pointer)
    }
}
