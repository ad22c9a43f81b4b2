//! A Vulkan shader as a kernel that takes its resources as pointers, which is how the reference runs one.
//!
//! Whatever has no plain equivalent stays a call of its intrinsic, which the reference then says that it cannot run.

use std::collections::{BTreeMap, HashMap};

use wavecheck_llvm_ir::{
    Attribute, Attributes, Body, Call, Function, Instruction, IntPredicate, Layout, Metadata, Module, Name, Op,
    Operand, Param, TargetType, Type, Value,
};

/// The most descriptors at one binding.
const MAX_RANGE: i128 = 64;

/// What one parameter of such a kernel stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Descriptor {
    pub set: u32,
    pub binding: u32,
    pub element: u32,
}

impl Descriptor {
    const KEY: &str = "descriptor";

    /// Of a parameter that [`shaders_as_kernels`] has added.
    pub fn of(param: &Param) -> Option<Descriptor> {
        let mut numbers = param.attributes.string(Descriptor::KEY)?.split(' ').map(|number| number.parse().ok());
        Some(Descriptor { set: numbers.next()??, binding: numbers.next()??, element: numbers.next()?? })
    }
}

/// Rewrites the compute shaders of a module. Each gets a parameter for every descriptor that the module names.
pub fn shaders_as_kernels(module: &mut Module) {
    let layout = Layout::for_triple(module.triple.as_deref().unwrap_or_default(), module);
    let size_of_group = |function: &Function| {
        let attributes = module.expanded(&function.attributes);
        let sizes = attributes.string("hlsl.numthreads").unwrap_or("1,1,1").split(',');
        let size = |size: &str| Some(Metadata::Value(Operand::int(32, size.trim().parse::<u32>().ok()?)));
        let is_shader = attributes.string("hlsl.shader") == Some("compute") && function.params.is_empty();
        Some((function.name.clone(), sizes.map(size).collect::<Option<_>>().filter(|_| is_shader)?))
    };
    let shaders: HashMap<Name, Vec<Metadata>> = module.functions().filter_map(size_of_group).collect();
    let params: BTreeMap<Descriptor, Param> = module.calls().flat_map(|call| parameters(module, call)).collect();
    for function in module.functions_mut() {
        let Some(sizes) = shaders.get(&function.name) else { continue };
        function.convention = Some("spir_kernel".into());
        function.metadata.push(("reqd_work_group_size".into(), Metadata::Tuple(sizes.clone())));
        function.params = params.values().cloned().collect();
        rewrite(function, &params, &layout);
    }
    if !shaders.is_empty() {
        module.edit_types(|ty| *ty = pointer_for(ty).unwrap_or_else(|| ty.clone()));
    }
}

/// What follows `llvm.spv.resource.` in a callee's name, up to its types.
fn operation(call: &Call) -> Option<&str> {
    let name = call.name()?.intrinsic()?.strip_prefix("spv.resource.")?;
    ["handlefrombinding", "getpointer", "load.typedbuffer", "store.typedbuffer"]
        .into_iter()
        .find(|it| name.starts_with(it))
}

/// The descriptors at the binding that a call takes a handle from.
fn descriptors(call: &Call) -> Option<Vec<Descriptor>> {
    let number = |nth: usize| call.arguments.get(nth)?.operand.integer();
    let (set, binding) = (number(0)?.try_into().ok()?, number(1)?.try_into().ok()?);
    let range =
        number(2).filter(|range| (1..=MAX_RANGE).contains(range) && operation(call) == Some("handlefrombinding"))?;
    Some((0..range as u32).map(|element| Descriptor { set, binding, element }).collect())
}

fn parameters(module: &Module, call: &Call) -> Vec<(Descriptor, Param)> {
    let (Some(all), Some(ty)) = (descriptors(call), pointer_for(&call.result)) else { return Vec::new() };
    let label = call.arguments.last().and_then(|last| {
        let global = module.globals().find(|global| last.operand.value == Value::Global(global.name.clone()))?;
        let Some(Value::Bytes(bytes)) = &global.initialiser else { return None };
        Some(String::from_utf8_lossy(bytes).trim_end_matches('\0').to_owned())
    });
    // The binding keeps the name apart from those of the function's own values.
    let param = |descriptor @ Descriptor { set, binding, element }| {
        let index = if all.len() > 1 { format!("[{element}]") } else { String::new() };
        let name = Name::new(format!("{}{index}@{set}:{binding}", label.as_deref().unwrap_or_default()));
        let place = Attribute::String(Descriptor::KEY.into(), Some(format!("{set} {binding} {element}")));
        (descriptor, Param { name, ty: ty.clone(), attributes: Attributes(vec![place]) })
    };
    all.iter().copied().map(param).collect()
}

/// The pointer that stands for a handle, in the address space that `getpointer` gives.
fn pointer_for(handle: &Type) -> Option<Type> {
    const UNIFORM: u64 = 2;
    let TargetType { name, numbers, .. } = handle.target()?;
    match &*name {
        "spirv.VulkanBuffer" if numbers.first() == Some(&UNIFORM) => Some(Type::Pointer(12)),
        "spirv.VulkanBuffer" | "spirv.Image" | "spirv.SignedImage" => {
            Some(Type::Pointer(wavecheck_llvm_ir::StorageBuffer::SPACE))
        }
        _ => None,
    }
}

/// The texel of a typed buffer whose format converts nothing.
fn texel(handle: &Type) -> Option<Type> {
    const BUFFER: u64 = 5;
    let TargetType { types, numbers, .. } = handle.target()?;
    let ([BUFFER, .., format], [scalar]) = (&numbers[..], &types[..]) else { return None };
    // SPIR-V's numbers for R32, Rg32 and Rgba32: of floats, of signed integers and of unsigned ones.
    match (scalar, format) {
        (&Type::FLOAT, 3) | (Type::Int(32), 24 | 33) => Some(scalar.clone()),
        (&Type::FLOAT, 6) | (Type::Int(32), 25 | 35) => Some(Type::vector(2, scalar.clone())),
        (&Type::FLOAT, 1) | (Type::Int(32), 21 | 30) => Some(Type::vector(4, scalar.clone())),
        _ => None,
    }
}

/// Whether a type lies in a buffer as it does in memory. LLVM's versions differ on the room that three elements take.
fn is_plain(ty: &Type, layout: &Layout, depth: u32) -> bool {
    match layout.resolve(ty) {
        _ if depth > 32 => false,
        Type::Array(_, element) => is_plain(element, layout, depth + 1),
        Type::Struct { fields, .. } => fields.iter().all(|field| is_plain(field, layout, depth + 1)),
        other => layout.size(other).is_some_and(|size| layout.bits(other) == Some(8 * size)),
    }
}

fn rewrite(function: &mut Function, params: &BTreeMap<Descriptor, Param>, layout: &Layout) {
    let mut accessed: HashMap<Name, Vec<Use>> = HashMap::new();
    for Instruction { op, .. } in function.instructions() {
        for operand in op.operands() {
            let Value::Local(name) = &operand.value else { continue };
            accessed.entry(name.clone()).or_default().push(match op {
                Op::Load { ty, .. } => Use::Load(ty.clone()),
                Op::Store { value, pointer, .. } if std::ptr::eq(operand, pointer) => Use::Store(value.ty.clone()),
                _ => Use::Other,
            });
        }
    }
    let mut pointers = HashMap::new();
    let mut body = Body::within(function);
    for block in &mut function.blocks {
        for mut instruction in std::mem::take(&mut block.instructions) {
            let uses = instruction.result.as_ref().and_then(|name| accessed.get(name)).map_or(&[][..], |it| it);
            if let Some(op) = instruction.op.call().and_then(|call| equivalent(&mut body, call, uses, params, layout)) {
                if let (Op::GetElementPtr { base, .. }, Some(name)) = (&op, &instruction.result) {
                    pointers.insert(name.clone(), base.ty.clone());
                }
                instruction.op = op;
            }
            block.instructions.extend(body.instructions.drain(..).chain([instruction]));
        }
    }
    // A texel's pointer may have been in the private address space.
    for Instruction { op, .. } in function.instructions_mut() {
        if let Op::Load { pointer, .. } | Op::Store { pointer, .. } = op
            && let Value::Local(name) = &pointer.value
            && let Some(ty) = pointers.get(name)
        {
            pointer.ty = ty.clone();
        }
    }
}

/// What is done with a pointer.
enum Use {
    Load(Type),
    Store(Type),
    Other,
}

/// `uses` are those of the call's result.
fn equivalent(
    body: &mut Body,
    call: &Call,
    uses: &[Use],
    params: &BTreeMap<Descriptor, Param>,
    layout: &Layout,
) -> Option<Op> {
    let (operation, argument) = (operation(call)?, |nth: usize| call.arguments.get(nth).map(|it| &it.operand));
    if operation == "handlefrombinding" {
        let (index, mut chosen) = (argument(3)?, Operand::new(pointer_for(&call.result)?, Value::Poison));
        for descriptor in descriptors(call)? {
            let param = params.get(&descriptor).filter(|param| param.ty == chosen.ty)?;
            let is_it = body.icmp(IntPredicate::Eq, index, &index.constant(descriptor.element));
            chosen = body.select(&is_it, &Operand::local(param.ty.clone(), param.name.clone()), &chosen);
        }
        return Some(Op::offset(&Type::Int(8), &chosen, &[Operand::int(32, 0)]));
    }
    let (handle, index) = (argument(0)?, argument(1)?.clone());
    let (base, target) = (Operand::new(pointer_for(&handle.ty)?, handle.value.clone()), handle.ty.target()?);
    if target.name == "spirv.VulkanBuffer" {
        let contents = target.types.first().filter(|ty| is_plain(ty, layout, 0) && call.result == base.ty)?;
        return Some(Op::offset(contents, &base, &[Operand::int(32, 0), index]));
    }
    let texel = texel(&handle.ty)?;
    let place = Op::offset(&texel, &base, &[index]);
    // A load may take a texel's first components, but a store always writes them all.
    let is_part = |ty: &Type| ty.scalar() == texel.scalar() && ty.length() <= texel.length();
    let is_plain =
        |it: &Use| matches!(it, Use::Load(ty) if is_part(ty)) || matches!(it, Use::Store(ty) if *ty == texel);
    match operation {
        "getpointer" => return uses.iter().all(is_plain).then_some(place),
        "load.typedbuffer" if is_part(&call.result) => {
            let pointer = body.emit(place);
            body.load(&call.result, &pointer, Some(4))
        }
        "store.typedbuffer" if argument(2)?.ty == texel => {
            let pointer = body.emit(place);
            body.store(argument(2)?, &pointer, Some(4))
        }
        _ => return None,
    };
    body.instructions.pop().map(|access| access.op)
}
