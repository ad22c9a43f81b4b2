//! Turning a GPU's IR into the host's: one address space, one calling convention, and a body for every built-in.

use wavecheck_llvm_ir::{
    Alias, Argument, Attribute, Attributes, Body, Brackets, Call, CallArgument, CastOp, FloatKind, Flush, Function,
    Global, Item, Linkage, Module, Name, Op, Operand, Type, Value,
};
use wavecheck_toolchain::{Build, code_object_version};

use crate::builtins::Library;
use crate::run::SHARED_BYTES;
use crate::{Kernel, Obstacle, Param, ParamKind};

/// Goes before each of the guest's names, so that a kernel called `select` or `main` meets nothing of the C library's.
pub const PREFIX: &str = "guest.";

const GPU_CONVENTIONS: [&str; 4] = ["amdgpu_kernel", "spir_kernel", "spir_func", "amdgpu_gfx"];
/// Attributes that mean nothing on the host, or that would bind our built-ins to an ABI.
const DROPPED_ATTRIBUTES: [&str; 6] = ["inreg", "signext", "zeroext", "immarg", "comdat", "addrspace"];
const SHARED_SPACE: u32 = 3;
const POINTER: Type = Type::Pointer(0);

pub struct Adapted {
    pub module: Module,
    /// Their parameters have no sizes yet.
    pub kernels: Vec<Kernel>,
}

/// Rewrites a module that LLVM has printed, or says what stands in the way.
pub fn for_host(mut module: Module, build: &Build) -> Result<Adapted, Obstacle> {
    refuse_what_would_differ(&module)?;
    let mut library = Library::new(code_object_version(build, &module));
    let is_launchable: Vec<bool> = module.functions().map(is_launchable).collect();
    let launchable = |module: &Module| {
        Vec::from_iter(module.functions().zip(&is_launchable).filter(|(_, is)| **is).map(|(it, _)| header(it)))
    };
    let kernels = launchable(&module).iter().map(kernel).collect();
    make_plain(&mut module);
    let entries = entry_points(&launchable(&module));

    let mut has_bfloat = false;
    module.edit_types(|ty| has_bfloat |= *ty.scalar() == Type::Float(FloatKind::BFloat));
    module.items.retain(|item| match item {
        Item::Function(function) if !function.is_defined() => {
            library.supply(function);
            false
        }
        _ => true,
    });
    module.items.extend(entries.into_iter().chain(library.finish(has_bfloat)));
    Ok(Adapted { module, kernels })
}

fn header(function: &Function) -> Function {
    let plain = Function::new(function.name.clone(), function.result.clone(), []);
    Function { params: function.params.clone(), convention: function.convention.clone(), ..plain }
}

fn refuse_what_would_differ(module: &Module) -> Result<(), Obstacle> {
    let has_assembly = module.items.iter().any(|item| matches!(item, Item::Asm(_)));
    if has_assembly || module.calls().any(|call| matches!(call.callee, Value::Asm(_))) {
        return Err(Obstacle::InlineAssembly);
    }
    let flushes = |attributes: &Attributes| {
        let modes = [FloatKind::Float, FloatKind::Double].map(|kind| attributes.denormals(kind));
        let mut each = modes.into_iter().flat_map(|mode| [mode.results, mode.inputs]);
        each.any(|flush| matches!(flush, Flush::PreserveSign | Flush::PositiveZero))
    };
    if module.items.iter().any(|item| matches!(item, Item::Attributes(_, members) if flushes(members))) {
        return Err(Obstacle::FlushedDenormals);
    }
    let is_narrow_pointer = |ty: &Type| match (ty.space(), module.triple.as_deref().unwrap_or("").split('-').next()) {
        (None, _) | (_, Some("spirv64" | "spir64")) => false,
        (_, Some("spirv32" | "spir")) => true,
        (Some(space), _) => matches!(space, 3 | 5 | 6),
    };
    let shows_its_width = |op: &Op| match op {
        Op::Load { ty, .. }
        | Op::Store { value: Operand { ty, .. }, .. }
        | Op::Cast { op: CastOp::IntToPtr, to: ty, .. } => is_narrow_pointer(ty),
        _ => false,
    };
    let mut is_shown = module.instructions().any(|instruction| shows_its_width(&instruction.op));
    for item in &module.items {
        item.each_value(&mut |value| is_shown |= matches!(value, Value::Expression(op) if shows_its_width(op)));
    }
    if is_shown { Err(Obstacle::NarrowPointer) } else { Ok(()) }
}

fn make_plain(module: &mut Module) {
    (module.triple, module.data_layout) = (None, None);
    module.items.retain(|item| !matches!(item, Item::Attributes(..) | Item::Comdat(..)));
    module.rename_symbols(|name| (!is_generic_name(name)).then(|| Name::new(format!("{PREFIX}{}", name.text()))));
    for item in &mut module.items {
        if let Item::Global(Global { name, space: SHARED_SPACE, initialiser: None, .. }) = item {
            *item = dynamic_shared_memory(name.clone());
        }
    }
    module.move_spaces(|_| 0);

    let plain = |attributes: &mut Attributes| {
        attributes.0.retain(|attribute| attribute.name().is_some_and(|name| !DROPPED_ATTRIBUTES.contains(&name)));
        for attribute in &mut attributes.0 {
            match attribute {
                Attribute::Word(word, _) if word == "byref" => *word = "byval".into(),
                _ => {}
            }
        }
    };
    let usual = |convention: &mut Option<String>| _ = convention.take_if(|it| GPU_CONVENTIONS.contains(&it.as_str()));
    let emitted = |linkage: &mut Option<Linkage>| {
        *linkage = linkage.map(|it| if it == Linkage::AvailableExternally { Linkage::WeakOdr } else { it });
    };
    for global in module.globals_mut() {
        emitted(&mut global.linkage);
        [&mut global.properties, &mut global.attributes].into_iter().for_each(plain);
    }
    for function in module.functions_mut() {
        emitted(&mut function.linkage);
        usual(&mut function.convention);
        let params = function.params.iter_mut().map(|param| &mut param.attributes);
        params.chain([&mut function.result_attributes, &mut function.attributes]).for_each(plain);
    }
    module.edit_ops(|op| match op {
        Op::Call(call) => {
            let Call { convention, arguments, result_attributes, attributes, space, .. } = &mut **call;
            *space = None;
            usual(convention);
            arguments.iter_mut().map(|it| &mut it.attributes).chain([result_attributes, attributes]).for_each(plain);
        }
        other => other.atomic_mut().into_iter().for_each(|atomic| atomic.scope = None),
    });
}

/// Every `extern __shared__` array starts at the same place.
fn dynamic_shared_memory(name: Name) -> Item {
    let (qualifiers, properties) = Default::default();
    let target = Operand::global(0, "wavecheck_shared");
    Item::Alias(Alias {
        name,
        linkage: None,
        qualifiers,
        is_ifunc: false,
        ty: Type::Int(8),
        target,
        properties,
        line: 0,
    })
}

/// Whether a name is LLVM's own, and means the same on every target.
fn is_generic_name(name: &Name) -> bool {
    let ours = ["amdgcn.", "spv.", "trap", "debugtrap", "ubsantrap", "readcyclecounter", "readsteadycounter"];
    name.intrinsic().is_some_and(|rest| !ours.iter().any(|start| rest.starts_with(start)))
}

fn is_launchable(function: &Function) -> bool {
    let is_exported =
        !function.linkage.is_some_and(Linkage::is_local) && function.convention.as_deref() != Some("fastcc");
    function.is_defined()
        && (function.is_kernel() || is_exported && function.result == Type::Void && !function.is_variadic)
}

fn kernel(function: &Function) -> Kernel {
    let param = |param: &wavecheck_llvm_ir::Param| {
        let kind = match param.ty {
            _ if param.attributes.has("byval") || param.attributes.has("byref") => ParamKind::Aggregate,
            Type::Pointer(SHARED_SPACE) => ParamKind::Shared,
            Type::Pointer(_) => ParamKind::Pointer,
            Type::Float(_) => ParamKind::Float,
            Type::Int(_) => ParamKind::Integer,
            Type::Other(_) => ParamKind::Opaque,
            _ => ParamKind::Aggregate,
        };
        let name = param.name.number().is_none().then(|| param.name.text().trim_end_matches(".coerce").into());
        Param { name, kind, bytes: 0 }
    };
    let params = function.params.iter().map(param).collect();
    Kernel { name: function.name.text().into(), is_entry_point: function.is_kernel(), params }
}

/// What the runtime needs of each function: a way to call it with an array of pointers to its arguments, and their sizes.
fn entry_points(functions: &[Function]) -> Vec<Item> {
    let (mut items, mut entries, mut sizes) = (Vec::new(), Vec::new(), Vec::new());
    for (number, function) in functions.iter().enumerate() {
        let entry = Function::new(Name::new(format!("wavecheck.enter.{number}")), Type::Void, [POINTER]);
        let (mut body, all) = (Body::default(), Operand::local(POINTER, entry.params[0].name.clone()));
        let mut call = Call::new(function.result.clone(), function.name.clone(), []);
        for (nth, param) in function.params.iter().enumerate() {
            let slot = body.emit(Op::offset(&POINTER, &all, &[Operand::int(64, nth)]));
            let (place, pointee) = (body.load(&POINTER, &slot, None), param.attributes.ty("byval"));
            let mut attributes = param.attributes.clone();
            attributes.0.retain(|attribute| pointee.is_some() && matches!(attribute.name(), Some("byval" | "align")));
            let operand = if pointee.is_some() { place } else { body.load(&param.ty, &place, None) };
            call.arguments.push(CallArgument { operand, attributes });
            sizes.push(size_of(pointee.unwrap_or(&param.ty)));
        }
        body.emit(Op::Call(call.into()));
        entries.push(Operand::global(0, entry.name.clone()));
        items.push(Item::Function(Function {
            linkage: Some(Linkage::Internal),
            blocks: body.finish(Op::Ret(None)),
            ..entry
        }));
    }
    let array = |element, all: Vec<Operand>| {
        Operand::new(Type::array(all.len() as u64, element), Value::Aggregate(Brackets::Array, all))
    };
    let mut shared = Global::new("wavecheck_shared", 0, Type::array(SHARED_BYTES, Type::Int(8)), Some(Value::Zero));
    shared.properties.0.push(Attribute::Word("align".into(), Argument::Number(256)));
    items.extend([
        constant("wavecheck_kernels", array(POINTER, entries)),
        constant("wavecheck_size_count", Operand::int(64, sizes.len())),
        constant("wavecheck_sizes", array(Type::Int(64), sizes)),
        Item::Global(shared),
    ]);
    items
}

/// A constant that LLVM folds to a type's size in the host's layout.
fn size_of(ty: &Type) -> Operand {
    let second = Op::offset(ty, &Operand::new(POINTER, Value::Null), &[Operand::int(64, 1)]);
    let address = Op::cast(CastOp::PtrToInt, Operand::new(POINTER, Value::Expression(second.into())), Type::Int(64));
    Operand::new(Type::Int(64), Value::Expression(address.into()))
}

pub fn constant(name: &str, Operand { ty, value }: Operand) -> Item {
    Item::Global(Global { is_constant: true, ..Global::new(name, 0, ty, Some(value)) })
}
