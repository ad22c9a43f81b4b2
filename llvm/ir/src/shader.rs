//! Writing a Vulkan compute shader. It has no pointers, so it reaches a buffer an element at a time.

use crate::{Attribute, BinaryOp, Body, Function, Global, Item, Linkage, Module, Name, Op, Operand, Type, Value};

/// SPIR-V's storage class for storage buffers.
const STORAGE_CLASS: u32 = 12;

/// An array of scalars in descriptor set 0.
pub struct StorageBuffer {
    pub name: String,
    pub binding: u32,
    pub element: Type,
}

impl StorageBuffer {
    /// LLVM's address space for them.
    pub const SPACE: u32 = 11;

    /// The string that names it, which the back end insists on.
    pub fn label(&self) -> Item {
        let bytes = format!("{}\0", self.name).into_bytes();
        let ty = Type::array(bytes.len() as u64, Type::Int(8));
        let global = Global::new(Name::new(&self.name), 0, ty, Some(Value::Bytes(bytes)));
        Item::Global(Global { linkage: Some(Linkage::Private), is_constant: true, ..global })
    }

    /// The address of the element that is `nth` after `first`.
    fn place(&self, body: &mut Body, first: &Operand, nth: u32) -> Operand {
        let element = &self.element;
        let handle = format!(r#"target("spirv.VulkanBuffer", [0 x {element}], {STORAGE_CLASS}, 1)"#);
        let name = |operation| format!("llvm.spv.resource.{operation}.{}", element.suffix());
        let [set, binding, count, index] = [0, self.binding, 1, 0].map(|number| Operand::int(32, number));
        let fields = [set, binding, count, index, Operand::global(0, Name::new(&self.name))];
        let handle = body.call(&name("handlefrombinding"), &Type::Other(handle.into()), &fields);
        let index = if nth == 0 { first.clone() } else { body.binary(BinaryOp::Add, first, &first.constant(nth)) };
        body.call(&name("getpointer"), &Type::Pointer(Self::SPACE), &[handle, index])
    }

    pub fn gather(&self, body: &mut Body, ty: &Type, first: &Operand) -> Operand {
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

impl Module {
    pub fn is_shader(&self, function: &Function) -> bool {
        self.expanded(&function.attributes).has("hlsl.shader")
    }

    /// Whether a function is launched, and not called.
    pub fn is_entry(&self, function: &Function) -> bool {
        function.is_kernel() || self.is_shader(function)
    }
}

/// What makes a function a compute shader.
pub fn shader_attributes(group_size: u32) -> [Attribute; 2] {
    [("hlsl.numthreads", format!("{group_size},1,1")), ("hlsl.shader", "compute".into())]
        .map(|(key, value)| Attribute::String(key.into(), Some(value)))
}
