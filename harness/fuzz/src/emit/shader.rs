//! What a Vulkan compute shader does in its own way. It has no pointers, so it reaches a buffer an element at a time.

use wavecheck_llvm_ir::{self as llvm, Attribute, BinaryOp, Body, Global, Item, Linkage, Name, Op, Operand, Value};

use super::memory::Buffer;

pub const TRIPLE: &str = "spirv1.6-unknown-vulkan1.3-compute";

/// LLVM's address space for storage buffers, and SPIR-V's storage class.
const STORAGE: u32 = 11;
const STORAGE_CLASS: u32 = 12;

impl Buffer {
    /// Its binding, which is in the order of the plan's arguments.
    fn binding(&self) -> u32 {
        (2 * self.role as u32 + u32::from(self.element.is_float)) * 8 + self.element.bits.ilog2()
    }

    /// The string that names it, which the back end insists on.
    pub fn label(&self) -> Item {
        let bytes = format!("{self}\0").into_bytes();
        let ty = llvm::Type::array(bytes.len() as u64, llvm::Type::Int(8));
        let global = Global::new(Name::new(self.to_string()), 0, ty, Some(Value::Bytes(bytes)));
        Item::Global(Global { linkage: Some(Linkage::Private), is_constant: true, ..global })
    }

    /// The address of the element that is `nth` after `first`.
    fn place(&self, body: &mut Body, first: &Operand, nth: u32) -> Operand {
        let element = self.element.llvm();
        let handle = format!(r#"target("spirv.VulkanBuffer", [0 x {element}], {STORAGE_CLASS}, 1)"#);
        let name = |operation| format!("llvm.spv.resource.{operation}.{}", element.suffix());
        let [set, binding, count, index] = [0, self.binding(), 1, 0].map(|number| Operand::int(32, number));
        let fields = [set, binding, count, index, Operand::global(0, Name::new(self.to_string()))];
        let handle = body.call(&name("handlefrombinding"), &llvm::Type::Other(handle.into()), &fields);
        let index = if nth == 0 { first.clone() } else { body.binary(BinaryOp::Add, first, &first.constant(nth)) };
        body.call(&name("getpointer"), &llvm::Type::Pointer(STORAGE), &[handle, index])
    }

    pub fn gather(&self, body: &mut Body, ty: &llvm::Type, first: &Operand) -> Operand {
        let load = |body: &mut Body, nth| {
            let place = self.place(body, first, nth);
            body.load(ty.scalar(), &place, None)
        };
        let Some(length) = ty.length() else { return load(body, 0) };
        (0..length).fold(Operand::new(ty.clone(), Value::Zero), |vector, nth| {
            let element = load(body, nth);
            body.emit(Op::InsertElement { vector, element, index: Operand::int(32, nth) })
        })
    }

    pub fn scatter(&self, body: &mut Body, value: &Operand, first: &Operand) {
        for nth in 0..value.ty.length().unwrap_or(1) {
            let (element, place) = (body.element(value, nth), self.place(body, first, nth));
            body.store(&element, &place, None);
        }
    }
}

pub fn attributes(group_size: u32) -> [Attribute; 2] {
    [("hlsl.numthreads", format!("{group_size},1,1")), ("hlsl.shader", "compute".into())]
        .map(|(key, value)| Attribute::String(key.into(), Some(value)))
}
