//! The caller of a function for Vulkan: a compute shader with a storage buffer for each argument.

use wavecheck_llvm_ir::{
    self as llvm, BinaryOp, Body, CastOp, Function, Module, Op, Operand, StorageBuffer, Type, shader_attributes,
};
use wavecheck_reference::{Argument, Program};

use super::{CALLER, add, unused_name};
use crate::input::Input;
use crate::literal;
use crate::signature::{Signature, element};

/// The type that holds a number or a vector of numbers in a buffer, where a Boolean is a word.
fn container(ty: &Type) -> Option<Type> {
    match ty.scalar() {
        Type::Int(1) => Some(ty.with_scalar(Type::Int(32))),
        Type::Int(8 | 16 | 32 | 64) | Type::Float(_) => Some(ty.clone()),
        _ => None,
    }
}

/// Gives the plan's statements, or `None` for a function that takes or gives anything but numbers.
pub fn add_caller(module: &mut Module, program: &Program, signature: &Signature, input: &Input) -> Option<String> {
    let (function, layout) = (signature.function, program.layout());
    let lanes: Vec<&[Argument]> = input.lanes.iter().filter_map(Option::as_deref).collect();
    let (mut body, mut plan, mut names) = (Body::default(), String::new(), Vec::new());
    let id = body.call("llvm.spv.thread.id.in.group.i32", &Type::Int(32), &[Operand::int(32, 0)]);
    // Gives a new buffer of these elements, and the number of this work-item's first.
    let mut buffer = |body: &mut Body, name: &str, ty: &Type, elements: &[&[u8]]| {
        let size = layout.size(ty.scalar())? as usize;
        let bytes = elements.iter().flat_map(|it| it.iter().copied().chain(std::iter::repeat(0)).take(size));
        plan += &literal::buffer(name, element(ty, layout)?, &Vec::from_iter(bytes));
        let binding = names.len() as u32;
        let buffer = StorageBuffer { name: unused_name(module, name), binding, element: ty.scalar().clone() };
        names.push(name.to_owned());
        module.items.push(buffer.label());
        let first = ty.length().map_or(id.clone(), |length| body.binary(BinaryOp::Mul, &id, &id.constant(length)));
        Some((buffer, first))
    };

    let mut arguments = Vec::new();
    for (nth, param) in function.params.iter().enumerate() {
        let given = lanes.iter().map(|all| if let Argument::Elements(it) = &all[nth] { Some(it) } else { None });
        let elements: Vec<&[u8]> = given.collect::<Option<Vec<_>>>()?.into_iter().flatten().map(|it| &it[..]).collect();
        let ty = container(&param.ty)?;
        let (buffer, first) = buffer(&mut body, &format!("arg{nth}"), &ty, &elements)?;
        let value = buffer.gather(&mut body, &ty, &first);
        arguments.push(body.cast(CastOp::Trunc, &value, &param.ty));
    }
    let mut call = llvm::Call::new(function.result.clone(), function.name.clone(), arguments);
    call.convention = function.convention.clone();
    let (ty, result) = (container(&function.result)?, body.emit(Op::Call(call.into())));
    let zeros = vec![&[][..]; lanes.len() * ty.length().unwrap_or(1) as usize];
    let (buffer, first) = buffer(&mut body, "result", &ty, &zeros)?;
    let result = body.cast(CastOp::ZExt, &result, &ty);
    buffer.scatter(&mut body, &result, &first);

    let name = unused_name(module, CALLER);
    let mut caller = Function::new(&*name, Type::Void, []);
    caller.attributes.0.extend(shader_attributes(lanes.len() as u32));
    caller.blocks = body.finish(Op::Ret(None));
    add(module, caller, body, function, function.convention.clone())?;
    Some(plan + &format!("LAUNCH: {name}<<<1, {}>>>({})\n", lanes.len(), names.join(", ")))
}
