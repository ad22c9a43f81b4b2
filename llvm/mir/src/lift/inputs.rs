//! What a kernel starts with: its arguments and its ids.

use wavecheck_llvm_ir::{self as llvm, BinaryOp, CastOp, Flags, Op, Type};

use super::Lifter;

const PRIVATE: u32 = 5;
/// A load of the last arguments may be widened by this much.
const PADDING: u64 = 64;

impl Lifter<'_> {
    /// The next of a SPIR-V kernel's parameters.
    pub(super) fn parameter(&mut self) -> Option<llvm::Operand> {
        let param = self.kernel.params.get(self.parameters)?;
        self.parameters += 1;
        self.plain(&llvm::Operand::local(param.ty.clone(), param.name.clone()))
    }

    /// What one of AMDGPU's registers holds. The three ids of a work-item may share one.
    pub(super) fn input(&mut self, register: &str) -> Option<llvm::Operand> {
        let mut whole: Option<llvm::Operand> = None;
        for (name, _, mask) in self.surroundings.inputs.iter().filter(|(_, holder, _)| holder == register) {
            if name == "kernargSegmentPtr" {
                return self.arguments();
            }
            let (of, axis) = name.split_once("ID").filter(|(of, _)| matches!(*of, "workItem" | "workGroup"))?;
            let id = self.body.call(&format!("llvm.amdgcn.{of}.id.{axis}").to_lowercase(), &Type::Int(32), &[]);
            let field = self.body.binary(BinaryOp::Shl, &id, &id.constant(mask.map_or(0, u32::trailing_zeros)));
            whole = Some(whole.map_or(field.clone(), |rest| self.body.binary(BinaryOp::Or, &rest, &field)));
        }
        whole
    }

    /// The flat address of a copy of the arguments, laid out as HSA has them.
    pub(super) fn arguments(&mut self) -> Option<llvm::Operand> {
        if self.arguments.is_some() {
            return self.arguments.clone();
        }
        let params = &self.kernel.params;
        let is_plain = |it: &llvm::Param| !it.attributes.has("byref") && !it.attributes.has("inreg");
        params.iter().all(is_plain).then_some(())?;
        let fields = Type::structure(Vec::from_iter(params.iter().map(|param| param.ty.clone())));
        let ty = Type::array(self.layout.size(&fields)? + PADDING, Type::Int(8));
        let block = self.body.emit(Op::Alloca {
            flags: Flags::NONE,
            ty: ty.clone(),
            count: None,
            align: Some(64),
            space: PRIVATE,
        });
        self.body.store(&llvm::Operand::new(ty, llvm::Value::Zero), &block, Some(1));
        for (param, offset) in std::iter::zip(params, self.layout.offsets(&fields)?) {
            let place = self.body.emit(Op::offset(&Type::Int(8), &block, &[llvm::Operand::int(32, offset)]));
            let value = self.plain(&llvm::Operand::local(param.ty.clone(), param.name.clone()))?;
            self.body.store(&value, &place, Some(1));
        }
        let flat = self.body.cast(CastOp::AddrSpaceCast, &block, &Type::Pointer(0));
        self.arguments = self.plain(&flat);
        self.arguments.clone()
    }
}
