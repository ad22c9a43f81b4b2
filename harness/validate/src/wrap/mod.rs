//! An input that shows a finding, as a kernel and a plan, which is what `cross` and `triage` work on.
//!
//! A function that is no kernel gets one that calls it. That loads each argument from memory, and the function stays
//! external and is not inlined, so the compiler learns nothing that it did not know before.

mod shader;

use wavecheck_ir::callee::Element;
use wavecheck_llvm_ir::{
    self as llvm, Attribute, BinaryOp, Body, CastOp, Flags, Function, Global, Item, Linkage, Module, Name, Op, Operand,
    Type, Value,
};
use wavecheck_reference::{Argument, Program, Region};
use wavecheck_toolchain::Descriptor;

use crate::compile::only;
use crate::habits::SINK_BYTES;
use crate::input::{Input, Object, in_memory};
use crate::literal;
use crate::signature::{Kind, Signature, element};

const CALLER: &str = "caller";
const BYTE: Element = Element::Integer { bits: 8 };

#[derive(Clone, Debug)]
pub struct Wrapped {
    /// The function and what it needs, with a test's habits made real.
    pub module: Module,
    pub plan: String,
}

/// It is `None` for an input that a plan cannot give, such as a descriptor or a pointer within a struct.
pub fn wrap<'m>(program: &Program<'m>, signature: &Signature<'m>, input: &Input) -> Option<Wrapped> {
    let has_numbers_as_addresses = !signature.survey.addresses.is_empty() || input.has_all_shared();
    if has_numbers_as_addresses || signature.function.params.iter().any(|param| Descriptor::of(param).is_some()) {
        return None;
    }
    let mut module = only(program.module(), &[signature.function]);
    // Records have fixed addresses, which are those of a plan's first buffer.
    let records = !signature.survey.records.is_empty();
    let mut plan = if records { format!("BUFFER: records u32[{}] = 0\n", SINK_BYTES / 4) } else { String::new() };
    plan += &match signature.kind {
        Kind::Kernel => launch_of_kernel(program, signature, input)?,
        _ if program.options().triple.contains("vulkan") => shader::add_caller(&mut module, program, signature, input)?,
        _ => Caller::new(program, signature, input).add_to(&mut module)?,
    };
    Some(Wrapped { module, plan })
}

fn unused_name(module: &Module, wish: &str) -> String {
    let mut name = wish.to_owned();
    while module.items.iter().any(|item| item.symbol() == Some(&Name::new(&name))) {
        name.push('_');
    }
    name
}

/// Adds a function's caller with what its body declares, and keeps the two apart.
fn add(
    module: &mut Module,
    mut caller: Function,
    mut body: Body,
    function: &Function,
    convention: Option<String>,
) -> Option<()> {
    let mut attributes = module.expanded(&function.attributes);
    attributes.remove("alwaysinline");
    // The wave size and the float mode are the caller's.
    let is_inherited =
        |it: &&Attribute| it.name().is_some_and(|it| it.starts_with("target-") || it.starts_with("denormal"));
    caller.attributes.0.extend(attributes.0.iter().filter(is_inherited).cloned());
    attributes.0.extend((!attributes.has("noinline")).then(|| Attribute::word("noinline")));
    let callee = module.functions_mut().find(|it| it.name == function.name)?;
    (callee.convention, callee.attributes, callee.linkage) = (convention, attributes, None);

    body.declarations.retain(|name, _| module.function(name).is_none());
    module.items.extend(body.declarations.into_values().chain([Item::Function(caller)]));
    Some(())
}

/// The object that a lane's pointer leads to.
fn pointee<'i>(input: &'i Input, lane: usize, pointer: &Argument) -> Option<&'i Object> {
    let Argument::Elements(elements) = pointer else { return None };
    input.pointee(lane, elements.first()?)
}

fn launch_of_kernel(program: &Program, signature: &Signature, input: &Input) -> Option<String> {
    let Signature { function, callee, .. } = signature;
    let (mut text, mut arguments) = (String::new(), Vec::new());
    let given = input.lanes.first()?.as_ref()?;
    for (nth, ((param, passed), argument)) in function.params.iter().zip(&callee.params).zip(given).enumerate() {
        let size = passed.by_value.map_or(program.layout().size(&param.ty)? as usize, |it| it.bytes as usize);
        arguments.push(match (&param.ty, passed.by_value, pointee(input, 0, argument)) {
            (Type::Pointer(_), None, Some(object)) if object.region == Region::Global => {
                text += &literal::buffer(&format!("arg{nth}"), object.element, &object.bytes);
                match object.start as usize / literal::plan_type(object.element).size() {
                    0 => format!("arg{nth}"),
                    start => format!("arg{nth} + {start}"),
                }
            }
            (Type::Pointer(_), None, Some(object)) => format!("local({})", object.bytes.len()),
            (Type::Pointer(3), None, None) => "local(4)".into(),
            (Type::Pointer(_), None, None) => "null".into(),
            _ => literal::by_value(passed, argument, size),
        });
    }
    let geometry = &input.geometry;
    let [grid, group] = [geometry.grid, geometry.group].map(|sizes| literal::sizes(sizes, geometry.dimensions));
    let shared = Some(geometry.dynamic_shared_bytes).filter(|&it| it > 0).map_or(String::new(), |it| format!(", {it}"));
    Some(text + &format!("LAUNCH: {}<<<{grid}, {group}{shared}>>>({})\n", callee.symbol, arguments.join(", ")))
}

/// A kernel with a work-item for each lane of the input, and a buffer for each argument.
struct Caller<'a, 'm> {
    program: &'a Program<'m>,
    signature: &'a Signature<'m>,
    input: &'a Input,
    lanes: Vec<(usize, &'a [Argument])>,
    body: Body,
    /// The name, the type and the `BUFFER` statement of each parameter.
    buffers: Vec<(String, Type, String)>,
    /// Work-group and private memory that must go back to its buffer, with its size.
    copies: Vec<(Operand, Operand, usize)>,
    variables: Vec<Global>,
}

impl<'a, 'm> Caller<'a, 'm> {
    fn new(program: &'a Program<'m>, signature: &'a Signature<'m>, input: &'a Input) -> Self {
        let lanes = input.lanes.iter().enumerate().filter_map(|(lane, it)| Some((lane, it.as_deref()?))).collect();
        let (body, buffers, copies, variables) = Default::default();
        Caller { program, signature, input, lanes, body, buffers, copies, variables }
    }

    /// Gives the plan's statements.
    fn add_to(mut self, module: &mut Module) -> Option<String> {
        let (function, is_amdgpu) = (self.signature.function, self.program.dialect().is_amdgpu);
        let id = match is_amdgpu {
            true => self.body.call("llvm.amdgcn.workitem.id.x", &Type::Int(32), &[]),
            false => {
                let size = Type::Int(self.program.layout().pointer_bits(1));
                let id = self.body.call("_Z12get_local_idj", &size, &[Operand::int(32, 0)]);
                self.body.resize(CastOp::ZExt, &id, &Type::Int(32))
            }
        };
        let arguments = (0..function.params.len()).map(|nth| self.argument(nth, &id)).collect::<Option<Vec<_>>>()?;
        // A kernel cannot call a shader, and this is the convention that is nearest.
        let convention =
            if self.signature.kind == Kind::Shader { Some("amdgpu_gfx".into()) } else { function.convention.clone() };
        let mut call = llvm::Call::new(function.result.clone(), function.name.clone(), arguments);
        (call.convention, call.result_attributes) = (convention.clone(), function.result_attributes.clone());
        call.arguments
            .iter_mut()
            .zip(&function.params)
            .for_each(|(it, param)| it.attributes = param.attributes.clone());
        let result = self.body.emit(Op::Call(call.into()));
        if result.ty != Type::Void {
            let size = self.program.layout().size(&result.ty)? as usize;
            let shown = element(&result.ty, self.program.layout()).unwrap_or(BYTE);
            let slot = self.buffer("result".into(), shown, &vec![0; size * self.lanes.len()], &id, size, 1);
            self.body.store(&result, &slot, None);
        }
        for (to, from, size) in std::mem::take(&mut self.copies) {
            self.copy(&to, &from, size);
        }

        let name = unused_name(module, CALLER);
        let mut caller = Function::new(&*name, Type::Void, self.buffers.iter().map(|(_, ty, _)| ty.clone()));
        let names: Vec<String> = self.buffers.iter().map(|(name, ..)| name.clone()).collect();
        caller.params.iter_mut().zip(&names).for_each(|(param, name)| param.name = Name::new(name));
        caller.convention = Some(if is_amdgpu { "amdgpu_kernel" } else { "spir_kernel" }.into());
        caller.blocks = self.body.finish(Op::Ret(None));
        module.items.extend(self.variables.into_iter().map(Item::Global));
        add(module, caller, self.body, function, convention)?;
        let statements: String = self.buffers.into_iter().map(|(.., statement)| statement).collect();
        Some(statements + &format!("LAUNCH: {name}<<<1, {}>>>({})\n", self.lanes.len(), names.join(", ")))
    }

    fn argument(&mut self, nth: usize, id: &Operand) -> Option<Operand> {
        let (param, passed) = (&self.signature.function.params[nth], &self.signature.callee.params[nth]);
        let (name, layout, is_uniform) = (format!("arg{nth}"), self.program.layout(), self.signature.is_uniform(nth));
        let (lanes, id) = if is_uniform { (&self.lanes[..1], &id.constant(0)) } else { (&self.lanes[..], id) };
        let &Type::Pointer(space) = &param.ty else {
            let is_address = passed.pieces.iter().any(|piece| matches!(piece.element, Element::Pointer { .. }))
                || self.signature.survey.descriptors.contains_key(&param.name);
            let size = layout.size(&param.ty).filter(|_| !is_address)? as usize;
            let bytes: Vec<u8> = lanes.iter().flat_map(|(_, all)| in_memory(passed, &all[nth], size)).collect();
            let slot = self.buffer(name, element(&param.ty, layout).unwrap_or(BYTE), &bytes, id, size, 1);
            return Some(self.body.load(&param.ty, &slot, None));
        };
        if !passed.is_used && passed.by_value.is_none() {
            return Some(Operand::new(param.ty.clone(), Value::Null));
        }
        let memory = |&(lane, all): &(usize, &'a [Argument])| match &all[nth] {
            Argument::Bytes(bytes) => Some((&bytes[..], 0, BYTE)),
            pointer => pointee(self.input, lane, pointer).map(|it| (&it.bytes[..], it.start, it.element)),
        };
        let memories: Vec<_> = lanes.iter().map(memory).collect::<Option<_>>()?;
        let (first, start, shown) = *memories.first().filter(|_| layout.pointer_bits(space) <= 64)?;
        let size = first.len().next_multiple_of(16);
        let bytes: Vec<u8> =
            memories.iter().flat_map(|(it, ..)| [it, &vec![0; size - it.len()][..]].concat()).collect();
        let region = self.program.dialect().region(space).unwrap_or(Region::Global);
        let is_constant = space == if self.program.dialect().is_amdgpu { 4 } else { 2 };
        let slot = self.buffer(name.clone(), shown, &bytes, id, size, if is_constant { space } else { 1 });
        let ty = Type::array(size as u64, Type::Int(8));
        let base = match region {
            Region::Global => self.body.cast(CastOp::AddrSpaceCast, &slot, &param.ty),
            Region::Private => {
                self.body.emit(Op::Alloca { flags: Flags::NONE, ty, count: None, align: Some(16), space })
            }
            Region::Shared => {
                let all = Type::array(bytes.len().div_ceil(16) as u64, Type::vector(4, Type::Int(32)));
                let variable = Global::new(format!("{CALLER}.{name}").as_str(), space, all, Some(Value::Undef));
                let address = Operand::global(space, variable.name.clone());
                self.variables.push(Global { linkage: Some(Linkage::Internal), ..variable });
                self.body.emit(Op::offset(&ty, &address, std::slice::from_ref(id)))
            }
        };
        if region != Region::Global {
            self.copy(&base, &slot, size);
            self.copies.extend(passed.by_value.is_none().then(|| (slot, base.clone(), size)));
        }
        Some(if start == 0 {
            base
        } else {
            self.body.emit(Op::offset(&Type::Int(8), &base, &[Operand::int(32, start)]))
        })
    }

    /// Adds a parameter, and gives the address of this work-item's `size` bytes in it.
    fn buffer(&mut self, name: String, shown: Element, bytes: &[u8], id: &Operand, size: usize, space: u32) -> Operand {
        let base = Operand::local(Type::Pointer(space), Name::new(&name));
        self.buffers.push((name.clone(), base.ty.clone(), literal::buffer(&name, shown, bytes)));
        let offset = self.body.binary(BinaryOp::Mul, id, &id.constant(size));
        self.body.emit(Op::offset(&Type::Int(8), &base, &[offset]))
    }

    fn copy(&mut self, to: &Operand, from: &Operand, size: usize) {
        let [into, out_of] = [to, from].map(|pointer| pointer.ty.space().unwrap_or(0));
        let arguments = [to.clone(), from.clone(), Operand::int(32, size), Operand::int(1, 0)];
        self.body.call(&format!("llvm.memcpy.p{into}.p{out_of}.i32"), &Type::Void, &arguments);
    }
}
