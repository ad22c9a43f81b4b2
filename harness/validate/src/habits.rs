//! Making real what tests only pretend to do. The compiler and the reference both get the module that comes of it.
//!
//! A function that has none of these habits keeps its text, and so its code.

use std::collections::{HashMap, HashSet};

use wavecheck_ir::layout::AddressMap;
use wavecheck_llvm_ir::{
    Argument, Attribute, Attributes, BinaryOp, Body, Brackets, Call, CastOp, Flags, Function, Instruction, Item,
    Layout, Linkage, Module, Name, Op, Operand, Type, Value,
};
use wavecheck_plan::split_mix;
use wavecheck_reference::{Dialect, Region};

use crate::Recipe;
use crate::signature::is_packed;

/// The size of the buffer that records go to. It is the first that a device gets.
pub const SINK_BYTES: u64 = 1 << 20;
/// The part of work-group memory that arguments point into. It starts with this many bytes for records.
pub const SHARED_WINDOW: std::ops::Range<u64> = 0x8000..0x1_0000;
pub const SHARED_SINK_BYTES: u64 = 0x1000;
/// How many calls of one stand-in are told apart.
const RECORDED_CALLS: u64 = 4;
/// The most bytes in a variable that is given contents.
const MAX_VARIABLE_BYTES: u64 = 1 << 20;

/// Memory at a fixed address that stands for something which is not there.
#[derive(Clone, Debug)]
pub struct Record {
    /// What a report calls it.
    pub name: String,
    pub region: Region,
    pub address: u64,
    pub bytes: u64,
    /// The type of its elements.
    pub ty: Type,
}

/// The records of each function and variable.
#[derive(Default)]
pub struct Sink(pub HashMap<Name, Vec<Record>>);

struct Rewriter<'a> {
    layout: &'a Layout,
    dialect: Dialect,
    next: u64,
    end: u64,
    next_shared: u64,
    records: Vec<Record>,
}

pub fn address_map(layout: &Layout) -> AddressMap {
    if layout.pointer_bits(1) == 32 { AddressMap::NARROW } else { AddressMap::WIDE }
}

/// `imported` names declared functions that look like built-ins, and are known not to be.
pub fn rewrite(module: &mut Module, recipe: &Recipe, imported: &HashSet<String>, keeps_unused: bool) -> Sink {
    let (layout, dialect) = (&Layout::for_triple(&recipe.triple(), module), Dialect::of(&recipe.triple()));
    let next = address_map(layout).place_buffer(0, None, SINK_BYTES);
    let mut rewriter = Rewriter { layout, dialect, next, end: next + SINK_BYTES, next_shared: 0, records: Vec::new() };
    let (mut used, mut sink) = (HashSet::new(), Sink::default());
    module.items.iter().for_each(|item| {
        item.each_value(&mut |value| {
            used.extend(if let Value::Global(name) = value { Some(name.clone()) } else { None })
        })
    });
    let needs_stand_in = |function: &&Function| {
        !function.is_defined()
            && used.contains(&function.name)
            && (!is_builtin(function, dialect) || imported.contains(&*function.name.text()))
    };
    let is_pure = |function: &Function| {
        let calls = module.calls().filter(|call| call.name() == Some(&function.name)).map(|call| &call.attributes);
        calls.chain([&function.attributes]).any(|attributes| promises_no_stores(&module.expanded(attributes)))
    };
    let stand_ins: HashMap<Name, bool> =
        module.functions().filter(needs_stand_in).map(|it| (it.name.clone(), is_pure(it))).collect();
    if recipe.triple().contains("amdpal") {
        pin_pixel_inputs(module);
    }
    for (seed, item) in (0..).zip(&mut module.items) {
        match item {
            Item::Function(function) => {
                // A private symbol is not in the object, and an internal one is the same code.
                function.linkage = function
                    .linkage
                    .map(|linkage| if linkage == Linkage::Private { Linkage::Internal } else { linkage });
                rewriter.next_shared = SHARED_WINDOW.start;
                match stand_ins.get(&function.name) {
                    Some(&is_pure) => rewriter.stand_in(function, is_pure, seed),
                    None => {
                        let unused = if keeps_unused { unused_results(function) } else { HashSet::new() };
                        function.blocks.iter_mut().for_each(|it| rewriter.keep_alive(&mut it.instructions, &unused));
                    }
                }
                sink.0.insert(function.name.clone(), std::mem::take(&mut rewriter.records));
            }
            Item::Global(global)
                if global.initialiser.is_none() && dialect.region(global.space) != Some(Region::Shared) =>
            {
                let is_builtin = global.name.text().starts_with("__spirv_") || global.name.intrinsic().is_some();
                if let (false, true, Some(..=MAX_VARIABLE_BYTES)) =
                    (is_builtin, used.contains(&global.name), layout.size(&global.ty))
                {
                    let pointee = rewriter.pointee(format!("what @{} points to", global.name), &global.ty);
                    global.initialiser = Some(pointee.unwrap_or_else(|| seeded(layout, &global.ty, &mut (seed << 32))));
                    sink.0.insert(global.name.clone(), std::mem::take(&mut rewriter.records));
                    global.linkage = replaceable(dialect);
                }
            }
            _ => {}
        }
    }
    sink
}

/// A pixel shader's input has a register only if it is still used when instructions are selected, and PAL's objects do
/// not say which were. So each that the source uses keeps its register, which changes no code in which all are.
fn pin_pixel_inputs(module: &mut Module) {
    const KEY: &str = "InitialPSInputAddr";
    let pinned = |function: &Function| {
        let mut used = HashSet::new();
        function.instructions().for_each(|it| {
            it.op.each_value(&mut |value| used.extend(if let Value::Local(name) = value { Some(name) } else { None }))
        });
        let inputs = function.params.iter().filter(|param| !param.attributes.has("inreg"));
        // An aggregate is several inputs, and those after it are left as they are.
        let inputs =
            inputs.take_while(|param| !matches!(param.ty, Type::Struct { .. } | Type::Array(..) | Type::Named(_)));
        let attributes = module.expanded(&function.attributes);
        let given = attributes.string(KEY).map_or(Some(0), |bits| match bits.strip_prefix("0x") {
            Some(digits) => u32::from_str_radix(digits, 16).ok(),
            None => bits.parse().ok(),
        })?;
        let bits =
            inputs.zip(0..16).fold(given, |bits, (param, at)| bits | u32::from(used.contains(&param.name)) << at);
        let mut attributes = if attributes.has(KEY) { attributes } else { function.attributes.clone() };
        attributes.remove(KEY);
        attributes.0.push(Attribute::String(KEY.into(), Some(bits.to_string())));
        Some((function.name.clone(), attributes))
    };
    let shaders = module.functions().filter(|it| it.is_defined() && it.convention.as_deref() == Some("amdgpu_ps"));
    let mut pinned: HashMap<Name, Attributes> = shaders.filter_map(pinned).collect();
    for item in &mut module.items {
        if let Item::Function(function) = item
            && let Some(attributes) = pinned.remove(&function.name)
        {
            function.attributes = attributes;
        }
    }
}

pub fn drops_results(function: &Function) -> bool {
    !unused_results(function).is_empty()
}

/// Those that nothing uses, or that are only stored in the function's own variables.
fn unused_results(function: &Function) -> HashSet<Name> {
    let mut unused: HashSet<Name> = function.instructions().filter_map(|it| it.result.clone()).collect();
    let locals = function.instructions().filter(|it| matches!(it.op, Op::Alloca { .. }));
    let locals: HashSet<&Name> = locals.filter_map(|it| it.result.as_ref()).collect();
    let is_local = |pointer: &Operand| matches!(&pointer.value, Value::Local(name) if locals.contains(name));
    for instruction in function.instructions() {
        if !matches!(&instruction.op, Op::Store { pointer, .. } if is_local(pointer)) {
            instruction.op.each_value(&mut |value| {
                if let Value::Local(name) = value {
                    unused.remove(name);
                }
            });
        }
    }
    unused
}

/// The operands that an export sends, each with its number. The second operand has a bit for each, or two if they are packed.
fn exported(call: &Call) -> Option<Vec<(usize, Operand)>> {
    let name = call.name()?.intrinsic()?.strip_prefix("amdgcn.exp.")?;
    let (count, bits) = if name.starts_with("compr") { (2, 2) } else { (4, 1) };
    let (enabled, sources) = (call.arguments.get(1)?.operand.integer()?, call.arguments.get(2..2 + count)?);
    let is_sent = |&nth: &usize| enabled >> (nth * bits) & ((1 << bits) - 1) != 0;
    Some((0..count).filter(is_sent).map(|nth| (nth, sources[nth].operand.clone())).collect())
}

/// The linkage of a definition that the compiler must treat as it did the declaration.
fn replaceable(dialect: Dialect) -> Option<Linkage> {
    dialect.is_amdgpu.then_some(Linkage::Weak)
}

/// Whether the back end gives a declared function a meaning of its own.
fn is_builtin(function: &Function, dialect: Dialect) -> bool {
    let name = function.name.text();
    let is_callable = !function.is_kernel()
        && !function.convention.as_deref().is_some_and(|it| it.starts_with("amdgpu_") && it != "amdgpu_gfx");
    function.name.intrinsic().is_some()
        || !is_callable
        || name == "printf"
        || !dialect.is_amdgpu && ["_Z", "__", "spirv."].iter().any(|start| name.starts_with(start))
}

fn promises_no_stores(attributes: &Attributes) -> bool {
    let is_limited = matches!(attributes.argument("memory"), Some(Argument::Text(text)) if !["write", "readwrite"].contains(&text.trim()));
    is_limited
        || ["readnone", "readonly", "argmemonly", "inaccessiblememonly", "speculatable"]
            .iter()
            .any(|word| attributes.has(word))
}

/// A constant with small and ordinary values in it, since such variables are most often flags, counts and tables.
fn seeded(layout: &Layout, ty: &Type, counter: &mut u64) -> Value {
    *counter += 1;
    let random = split_mix(0x5eed, *counter);
    let mut members = |types: &mut dyn Iterator<Item = &Type>| {
        types.map(|ty| Operand::new(ty.clone(), seeded(layout, ty, counter))).collect()
    };
    match layout.resolve(ty) {
        Type::Int(..=8) => Value::Int((random & 1).into()),
        Type::Int(bits) => Value::Int((random >> (64 - (bits - 1).min(if random & 1 == 0 { 4 } else { 31 }))).into()),
        Type::Float(kind) => {
            format!("{kind} {}.25", random % 16).parse().map_or(Value::Zero, |operand: Operand| operand.value)
        }
        Type::Vector(length, element) => {
            Value::Aggregate(Brackets::Vector, members(&mut std::iter::repeat_n(&**element, *length as usize)))
        }
        Type::Array(length @ 1..=4096, element) => {
            Value::Aggregate(Brackets::Array, members(&mut std::iter::repeat_n(&**element, *length as usize)))
        }
        Type::Struct { is_packed, fields } => Value::Aggregate(
            if *is_packed { Brackets::PackedStruct } else { Brackets::Struct },
            members(&mut fields.iter()),
        ),
        _ => Value::Zero,
    }
}

impl Rewriter<'_> {
    /// Sets room aside for `count` values of a type, and gives its address. It is in work-group memory only if `space` is.
    fn record(&mut self, name: String, ty: &Type, count: u64, space: u32, align: u64) -> Option<Operand> {
        // SPIR-V gives each element of such a vector bytes of its own.
        if !self.dialect.is_amdgpu && is_packed(ty) {
            return None;
        }
        let (bytes, align) = (
            self.layout.size(ty)?.checked_mul(count).filter(|&bytes| bytes > 0)?,
            align.max(self.layout.align(ty)?).max(16),
        );
        let is_shared = self.dialect.is_amdgpu && space == 3;
        let (next, end) = if is_shared {
            (&mut self.next_shared, SHARED_WINDOW.start + SHARED_SINK_BYTES)
        } else {
            (&mut self.next, self.end)
        };
        let address = next.checked_next_multiple_of(align).filter(|address| bytes < end.saturating_sub(*address))?;
        *next = address + bytes + 1;
        let keeps_space = is_shared || self.dialect.is_amdgpu && matches!(space, 0 | 4);
        let (region, pointer) = (
            if is_shared { Region::Shared } else { Region::Global },
            Type::Pointer(if keeps_space { space } else { 1 }),
        );
        self.records.push(Record { name, region, address, bytes, ty: ty.clone() });
        let mut number = Operand::int(self.layout.pointer_bits(pointer.space()?), address);
        if self.dialect.is_amdgpu && !is_shared {
            // LLVM 22's GlobalISel cuts a constant pointer to 32 bits, and that is no fault of the test's.
            let halves = [address & 0xffff_ffff, address >> 32].map(|half| Operand::int(32, half as i32));
            let halves =
                Operand::new(Type::vector(2, Type::Int(32)), Value::Aggregate(Brackets::Vector, halves.into()));
            number.value = Value::Expression(Op::cast(CastOp::BitCast, halves, Type::Int(64)).into());
        }
        Some(Operand::new(pointer.clone(), Value::Expression(Op::cast(CastOp::IntToPtr, number, pointer).into())))
    }

    /// The address of new memory, as the initialiser of a variable that is one pointer.
    fn pointee(&mut self, name: String, ty: &Type) -> Option<Value> {
        let &Type::Pointer(space) = ty else { return None };
        self.record(name, &Type::Int(32), 64, space, 256).filter(|it| it.ty == *ty)?;
        // In an initialiser, LLVM cannot print the cast of a vector that `record` gives.
        let number = Operand::int(self.layout.pointer_bits(space), self.records.last()?.address);
        Some(Value::Expression(Op::cast(CastOp::IntToPtr, number, ty.clone()).into()))
    }

    /// Points accesses through `poison` or `null` at records. Records the operands of empty inline assembly, what an
    /// export would send, and the `unused` results.
    fn keep_alive(&mut self, instructions: &mut Vec<Instruction>, unused: &HashSet<Name>) {
        // No store may come between phis.
        let mut kept = Vec::new();
        for mut instruction in std::mem::take(instructions) {
            let (line, mut is_replaced) = (instruction.line, false);
            if !matches!(instruction.op, Op::Phi { .. }) {
                instructions.append(&mut kept);
            }
            let mut values = Vec::new();
            match &mut instruction.op {
                Op::Load { ty, pointer, align, flags, .. }
                | Op::Store { value: Operand { ty, .. }, pointer, align, flags, .. }
                | Op::AtomicRmw { value: Operand { ty, .. }, pointer, align, flags, .. } => {
                    let is_pretended = matches!(pointer.value, Value::Poison | Value::Undef)
                        || pointer.value == Value::Null
                            && (flags.has(Flags::VOLATILE) || pointer.ty != Type::Pointer(0));
                    let name = format!("the access at line {line}");
                    if let Some(real) = pointer
                        .ty
                        .space()
                        .filter(|_| is_pretended)
                        .and_then(|space| self.record(name, ty, 1, space, align.unwrap_or(1)))
                    {
                        *pointer = real;
                    }
                }
                Op::Call(call)
                    if matches!(&call.callee, Value::Asm(asm) if asm.is_only_comments())
                        && call.destinations.is_empty() =>
                {
                    let operands = call.arguments.iter().map(|argument| argument.operand.clone()).enumerate();
                    values.extend(operands.map(|(nth, value)| (format!("operand {nth} of the assembly"), value)));
                }
                Op::Call(call) if let Some(sent) = exported(call) => {
                    values.extend(sent.into_iter().map(|(nth, value)| (format!("value {nth} of the export"), value)));
                    is_replaced = true;
                }
                _ => {}
            }
            if let Some(name) = instruction.result.as_ref().filter(|name| unused.contains(name)) {
                match self.layout.result_type(&instruction.op) {
                    _ if matches!(instruction.op, Op::Alloca { .. }) => {}
                    None | Some(Type::Other(_)) => {}
                    // SPIR-V cannot store every kind of pointer, but it can their addresses.
                    Some(ty @ Type::Pointer(space)) => {
                        let (number, address) =
                            (Type::Int(self.layout.pointer_bits(space)), Name::new(format!("address of {name}")));
                        let cast = Op::cast(CastOp::PtrToInt, Operand::local(ty, name.clone()), number.clone());
                        kept.push(Instruction { line, ..Instruction::new(Some(address.clone()), cast) });
                        values.push((format!("%{name}"), Operand::local(number, address)));
                    }
                    Some(ty) => values.push((format!("%{name}"), Operand::local(ty, name.clone()))),
                }
            }
            instructions.extend((!is_replaced).then_some(instruction));
            for (name, value) in values {
                let pointer = self.record(format!("{name} at line {line}"), &value.ty, 1, 1, 1);
                let store = |pointer| Op::Store { flags: Flags::VOLATILE, value, pointer, atomic: None, align: None };
                kept.extend(pointer.map(|pointer| Instruction { line, ..Instruction::new(None, store(pointer)) }));
            }
        }
    }

    /// Gives a declared function a body that records its arguments, and returns what a record of its own holds.
    fn stand_in(&mut self, function: &mut Function, is_pure: bool, seed: u64) {
        let (mut body, name, word) = (Body::default(), format!("@{}", function.name), Type::Int(32));
        let arguments: Vec<Operand> =
            function.params.iter().map(|param| Operand::local(param.ty.clone(), param.name.clone())).collect();
        let counter =
            (!is_pure).then(|| self.record(format!("the count of calls of {name}"), &word, 1, 1, 1)).flatten();
        let mut result =
            Operand::new(function.result.clone(), seeded(self.layout, &function.result, &mut (seed << 32)));
        if let Some(counter) = counter {
            let count = body.load(&word, &counter, None);
            let next = body.binary(BinaryOp::Add, &count, &count.constant(1));
            body.store(&next, &counter, None);
            let turn = body.binary(BinaryOp::And, &count, &count.constant(RECORDED_CALLS - 1));
            let layout = self.layout;
            let mut slot = |body: &mut Body, what: String, ty: &Type| {
                let base = self.record(what, ty, RECORDED_CALLS, 1, 1)?;
                Some(body.emit(Op::offset(ty, &base, std::slice::from_ref(&turn))))
            };
            for (nth, (param, argument)) in std::iter::zip(&function.params, &arguments).enumerate() {
                let copied = param.attributes.ty("byval").filter(|ty| layout.size(ty).is_some_and(|size| size <= 256));
                let value = copied.map_or(argument.clone(), |ty| body.load(ty, argument, Some(1)));
                slot(&mut body, format!("argument {nth} of {name}"), &value.ty)
                    .into_iter()
                    .for_each(|to| _ = body.store(&value, &to, None));
            }
            if let Some(from) = slot(&mut body, format!("the results of {name}"), &function.result)
                .filter(|_| function.result.space().is_none())
            {
                result = body.load(&function.result, &from, None);
            }
        }
        if let &Type::Pointer(space) = &function.result {
            let memory = self.record(format!("what the result of {name} points to"), &word, 64, space, 256);
            result = memory.filter(|it| it.ty == function.result).unwrap_or(result);
        }
        let returned = std::iter::zip(&function.params, arguments).find(|(param, _)| param.attributes.has("returned"));
        let result = returned.map_or(result, |(_, argument)| argument);
        function.blocks = body.finish(Op::Ret((result.ty != Type::Void).then_some(result)));
        (function.linkage, function.metadata) = (replaceable(self.dialect), Vec::new());
        function.attributes.remove("alwaysinline");
    }
}
