//! What can be launched, and what each kernel needs: arguments, shared memory and stack.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{ExecutionMode, ExecutionModel, Op, Scope, StorageClass};
use wavecheck_ir::callee::Callee;
use wavecheck_ir::{Kernel, Param, ParamKind, Round};

use crate::constant::Evaluator;
use crate::error::{Context, Result, malformed, unsupported};
use crate::float::{Format, Modes};
use crate::frame::contents;
use crate::link::{CALLERS_PRIVATE_BYTES, Linked, Symbol};
use crate::module::{Definition, EntryPoint, Module};
use crate::parse::{Id, Inst};
use crate::types::{Kind, Role, Scalar, Type};

/// The [`wavecheck_ir::Entry::context`] of a function that is lifted only to be looked at.
pub const NO_KERNEL: u32 = u32::MAX;
/// The most work-items in a group, for which a work-group operation has room.
const MAX_GROUP_SIZE: u32 = 1024;
const MAX_ARGUMENT_BYTES: u64 = 1 << 20;
/// A shared variable of this size or more stands for the memory that a launch adds.
const DYNAMIC_SIZE: u64 = u32::MAX as u64;

#[derive(Default)]
pub struct Kernels {
    pub starts: Vec<Start>,
    /// Indexed by [`wavecheck_ir::Entry::context`]. Kernels that have the same one share their functions' code.
    pub contexts: Vec<KernelContext>,
    /// How many direct calls name each function.
    calls: FxHashMap<Symbol, u32>,
    /// The functions that may wait for the rest of the work-group.
    waiting: FxHashSet<Symbol>,
}

pub struct Start {
    /// An error if the kernel cannot be launched.
    pub function: Result<Symbol>,
    pub context: u32,
    /// Set if the function is no kernel, and is called with arguments from a buffer.
    pub callee: Option<Callee>,
    pub stack_start: u32,
    /// Its shared variables that have an initialiser.
    pub zeroed: Vec<Range<u32>>,
}

/// What the code of a function depends on in the kernel that runs it.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct KernelContext {
    /// Where the variables are in shared memory. For work-group operations, it starts with eight bytes for each wave.
    pub shared: BTreeMap<Symbol, u32>,
    pub modes: Modes,
}

/// What one function mentions.
#[derive(Default)]
struct Needs {
    callees: BTreeSet<Symbol>,
    /// The functions whose ids it uses as values.
    points_to: Vec<Symbol>,
    waits: bool,
    shared: BTreeSet<Symbol>,
    calls_indirectly: bool,
    grows_stack: bool,
    exchanges: bool,
}

/// What all the kernels of a program draw on.
struct Survey<'a> {
    linked: &'a Linked,
    needs: FxHashMap<Symbol, Needs>,
    /// The functions that a pointer may lead to.
    pointed_to: Vec<Symbol>,
}

impl Kernels {
    pub fn new(linked: &Linked, wave_size: u32, callees: &[Callee]) -> Result<(Kernels, Vec<Kernel>)> {
        let survey = Survey::new(linked);
        let (mut kernels, mut descriptions, mut contexts) = (Kernels::default(), Vec::new(), FxHashMap::default());
        let entry_points = || linked.modules.iter().flat_map(|module| &module.entry_points);
        let entry_names: FxHashSet<&str> = entry_points().map(|entry| &*entry.name).collect();
        let callees: Vec<&Callee> = callees.iter().filter(|callee| !entry_names.contains(&*callee.symbol)).collect();
        let called: FxHashSet<&str> = callees.iter().map(|callee| &*callee.symbol).collect();
        // Nothing here would run such a kernel before the others, as the module asks.
        let initialiser = entry_points().flat_map(|entry| &entry.modes).find(|it| it.0 == ExecutionMode::Initializer);
        let mut add = |mut kernel: Kernel, context: KernelContext, function: Result<Symbol>, callee: Option<Callee>| {
            let stack_start = linked.private_end.max(if callee.is_some() { CALLERS_PRIVATE_BYTES } else { 0 });
            kernel.private_bytes = kernel.private_bytes.saturating_add(stack_start);
            let zeroed = context.shared.iter().filter_map(|(&symbol, &start)| {
                let (variable, module) = (linked.variable(symbol)?, linked.module(symbol));
                module
                    .starts_as_zeros(variable)
                    .then(|| start..(u64::from(start) + variable.ty.size).min(kernel.shared_bytes.into()) as u32)
            });
            let zeroed = zeroed.collect();
            let context = *contexts.entry(context).or_insert_with_key(|context: &KernelContext| {
                kernels.contexts.push(context.clone());
                kernels.contexts.len() as u32 - 1
            });
            let function = initialiser.map_or(function, |&(mode, _)| Err(unsupported!(ExecutionMode(mode))));
            kernels.starts.push(Start { function, context, callee, stack_start, zeroed });
            descriptions.push(kernel);
        };
        for (index, module) in linked.modules.iter().enumerate() {
            let exported = exported_functions(module);
            for entry in module.entry_points.iter().chain(exported.iter().filter(|it| !called.contains(&*it.name))) {
                let function = Symbol { module: index, id: entry.function };
                let mut kernel = blank(&entry.name, module.entry_functions.contains(&entry.function), wave_size);
                match survey.describe(function, entry, &mut kernel).within(&entry.name).within(&module.name) {
                    _ if entry.model
                        != if module.is_shader { ExecutionModel::GLCompute } else { ExecutionModel::Kernel } =>
                    {
                        add(kernel, KernelContext::default(), Err(unsupported!(ExecutionModel(entry.model))), None);
                    }
                    Ok((context, None)) => add(kernel, context, Ok(function), None),
                    Ok((context, Some(mode))) => add(kernel, context, Err(unsupported!(ExecutionMode(mode))), None),
                    Err(_) if !kernel.is_entry_point => {}
                    Err(error) if linked.is_partial => add(kernel, KernelContext::default(), Err(error), None),
                    Err(error) => return Err(error),
                }
            }
        }
        let defined = linked.functions.iter().rev().filter(|&&symbol| !linked.function(symbol).blocks.is_empty());
        let by_name: FxHashMap<_, _> =
            defined.filter_map(|&it| Some((linked.module(it).name_of(it.id)?, it))).collect();
        for callee in callees {
            let mut kernel = caller(callee, linked.modules[0].pointer_bits / 8, wave_size);
            let function = by_name.get(&*callee.symbol).copied();
            let function = function.ok_or_else(|| unsupported!(Import(callee.symbol.clone())));
            // Its kernel has other arguments than the module's resources.
            let function = function.and_then(|function| match linked.module(function).resources.params.is_empty() {
                true => Ok(function),
                false => Err(unsupported!("a call to a function of a shader that has resources")),
            });
            match function.and_then(|function| Ok((function, survey.resources(function, &mut kernel)?))) {
                Ok((function, shared)) => {
                    add(kernel, KernelContext { shared, ..Default::default() }, Ok(function), Some(callee.clone()));
                }
                Err(error) => add(kernel, KernelContext::default(), Err(error), None),
            }
        }
        for (index, module) in linked.modules.iter().enumerate() {
            for call in module.functions.iter().flat_map(|f| f.insts()).filter(|inst| inst.op == Op::FunctionCall) {
                *kernels.calls.entry(linked.resolve(index, call.operands[0])).or_default() += 1;
            }
        }
        Ok((Kernels { waiting: survey.waiting(), ..kernels }, descriptions))
    }

    pub fn is_called_once(&self, function: Symbol) -> bool {
        self.calls.get(&function) == Some(&1)
    }

    /// Whether an instruction of a `module` may wait for the rest of the work-group.
    pub fn waits(&self, linked: &Linked, module: usize, inst: &Inst) -> bool {
        match inst.op {
            Op::FunctionCall => self.waiting.contains(&linked.resolve(module, inst.operands[0])),
            _ => involves_group(&linked.modules[module], inst),
        }
    }
}

fn blank(name: &str, is_entry_point: bool, wave_size: u32) -> Kernel {
    Kernel {
        name: name.into(),
        is_entry_point,
        params: Vec::new(),
        argument_bytes: 0,
        wave_size,
        shared_bytes: 0,
        private_bytes: 0,
        dynamic_stack: false,
        max_group_size: None,
        required_group_size: None,
        details: Vec::new(),
    }
}

/// The kernel that calls `callee`, with its three arguments.
fn caller(callee: &Callee, pointer_bytes: u32, wave_size: u32) -> Kernel {
    let param =
        |name: &str, kind, offset, bytes| Param { name: Some(name.into()), type_name: None, kind, offset, bytes };
    let params = vec![
        param("arguments", ParamKind::Pointer, 0, pointer_bytes),
        param("results", ParamKind::Pointer, 8, pointer_bytes),
        param("lanes", ParamKind::Integer, 16, 8),
    ];
    Kernel { params, argument_bytes: 24, max_group_size: Some(wave_size), ..blank(&callee.symbol, false, wave_size) }
}

/// Whether `inst` is a barrier or a collective of a whole work-group.
fn involves_group(module: &Module, inst: &Inst) -> bool {
    ["Group", "ControlBarrier"].iter().any(|family| inst.name().starts_with(family))
        && inst.word(0).ok().and_then(|id| module.literal(id)) != Some(Scope::Subgroup as i64)
}

/// The exported functions that return nothing. The Khronos translator exports each kernel's body under its own name.
fn exported_functions(module: &Module) -> Vec<EntryPoint> {
    let taken: FxHashSet<&String> = module.entry_points.iter().map(|entry| &entry.name).collect();
    let exported = |function: &crate::module::Function| {
        let (name, _) = module.decorations(function.id).linkage.as_ref()?;
        let launchable = matches!(function.result.kind, Kind::Void) && !function.blocks.is_empty() && !module.is_shader;
        (launchable && !taken.contains(name) && !module.entry_functions.contains(&function.id)).then(|| EntryPoint {
            name: name.clone(),
            function: function.id,
            model: ExecutionModel::Kernel,
            modes: Vec::new(),
        })
    };
    module.functions.iter().filter_map(exported).collect()
}

impl<'a> Survey<'a> {
    fn new(linked: &'a Linked) -> Self {
        let needs: FxHashMap<_, _> =
            linked.functions.iter().map(|&symbol| (symbol, Needs::new(linked, symbol))).collect();
        let mut pointed_to: Vec<_> = linked.functions.iter().flat_map(|f| &needs[f].points_to).copied().collect();
        for (index, module) in linked.modules.iter().enumerate() {
            let pointers = module.globals.iter().filter(|inst| inst.op == Op::ConstantFunctionPointerINTEL);
            pointed_to.extend(pointers.filter_map(|inst| linked.callee(index, inst.operands[0]).ok()));
        }
        Survey { linked, needs, pointed_to }
    }

    /// The functions that may wait for the work-group, themselves or through direct calls.
    fn waiting(&self) -> FxHashSet<Symbol> {
        let mut callers: FxHashMap<Symbol, Vec<Symbol>> = FxHashMap::default();
        for (&caller, needs) in &self.needs {
            needs.callees.iter().for_each(|&callee| callers.entry(callee).or_default().push(caller));
        }
        let mut pending: Vec<Symbol> = self.needs.iter().filter(|(_, needs)| needs.waits).map(|(&f, _)| f).collect();
        let mut waiting = FxHashSet::default();
        while let Some(function) = pending.pop() {
            waiting.insert(function);
            pending.extend(callers.remove(&function).unwrap_or_default());
        }
        waiting
    }

    /// Fills in `kernel`, and gives its context and any execution mode that wavecheck does not implement.
    fn describe(
        &self,
        symbol: Symbol,
        entry: &EntryPoint,
        kernel: &mut Kernel,
    ) -> Result<(KernelContext, Option<ExecutionMode>)> {
        let module = self.linked.module(symbol);
        (kernel.params, kernel.argument_bytes) = parameters(module, &self.linked.function(symbol).parameters)?;
        let (mut modes, mut unsupported) = (Modes::default(), None);
        if module.flush_singles && !entry.modes.contains(&(ExecutionMode::DenormPreserve, vec![32])) {
            apply_mode(module, kernel, &mut modes, ExecutionMode::DenormFlushToZero, &[32])?;
        }
        for (mode, operands) in &entry.modes {
            if !apply_mode(module, kernel, &mut modes, *mode, operands)? {
                unsupported = Some(*mode);
            }
        }
        if module.is_shader {
            if !kernel.params.is_empty() {
                return Err(malformed!("a shader's entry point takes no parameters"));
            }
            (kernel.params, kernel.argument_bytes) = (module.resources.params.clone(), module.resources.bytes);
            kernel.required_group_size = crate::shader::group_size(module)?.or(kernel.required_group_size);
        }
        Ok((KernelContext { shared: self.resources(symbol, kernel)?, modes }, unsupported))
    }

    /// Gives `kernel` the stack and the shared memory that a function needs, and says where its shared variables are.
    fn resources(&self, symbol: Symbol, kernel: &mut Kernel) -> Result<BTreeMap<Symbol, u32>> {
        let reached = self.reached_from(symbol);
        (kernel.private_bytes, kernel.dynamic_stack) = self.stack(&reached);
        self.share(&reached, kernel)
    }

    /// Every function that a kernel may run, starting with its own.
    fn reached_from(&self, kernel: Symbol) -> Vec<Symbol> {
        let (mut reached, mut seen, mut pointed_to) =
            (vec![kernel], FxHashSet::from_iter([kernel]), &self.pointed_to[..]);
        let mut next = 0;
        while let Some(needs) = reached.get(next).map(|function| &self.needs[function]) {
            let indirect = if needs.calls_indirectly { std::mem::take(&mut pointed_to) } else { &[] };
            reached.extend(needs.callees.iter().chain(indirect).filter(|&&callee| seen.insert(callee)));
            next += 1;
        }
        reached
    }

    /// The deepest that the stack gets, and whether recursion or the like may take it further.
    fn stack(&self, reached: &[Symbol]) -> (u32, bool) {
        let frame = |function| self.linked.frames[function].as_ref().map_or(0, |frame| frame.stack_bytes());
        let mut callers: FxHashMap<Symbol, (usize, u32)> = reached.iter().map(|&function| (function, (0, 0))).collect();
        for callee in reached.iter().flat_map(|function| &self.needs[function].callees) {
            callers.entry(*callee).or_default().0 += 1;
        }
        let (mut ready, mut sorted, mut deepest) =
            (Vec::from_iter(reached[..1].iter().filter(|f| callers[f].0 == 0)), 0, 0);
        while let Some(function) = ready.pop() {
            let depth = callers[function].1.saturating_add(frame(function));
            (sorted, deepest) = (sorted + 1, deepest.max(depth));
            for callee in &self.needs[function].callees {
                let (waiting, base) = callers.entry(*callee).or_default();
                (*waiting, *base) = (*waiting - 1, depth.max(*base));
                ready.extend((*waiting == 0).then_some(callee));
            }
        }
        let unbounded = |function| self.needs[function].calls_indirectly || self.needs[function].grows_stack;
        match sorted < reached.len() || reached.iter().any(unbounded) {
            true => (reached.iter().map(frame).fold(0, u32::saturating_add), true),
            false => (deepest, false),
        }
    }

    /// Lays out shared memory, with the dynamic part last.
    fn share(&self, reached: &[Symbol], kernel: &mut Kernel) -> Result<BTreeMap<Symbol, u32>> {
        let mut layout = BTreeMap::new();
        let mut end = 0u64;
        if reached.iter().any(|function| self.needs[function].exchanges) {
            end = u64::from(MAX_GROUP_SIZE / kernel.wave_size) * 8;
            kernel.max_group_size = Some(kernel.max_group_size.unwrap_or(u32::MAX).min(MAX_GROUP_SIZE));
        }
        let symbols: BTreeSet<&Symbol> = reached.iter().flat_map(|function| &self.needs[function].shared).collect();
        let (mut dynamic, mut dynamic_align, mut blocks) = (Vec::new(), 1, None);
        for (symbol, variable) in
            symbols.into_iter().filter_map(|&symbol| Some((symbol, self.linked.variable(symbol)?)))
        {
            let module = self.linked.module(symbol);
            let align = variable.ty.align.max(module.decorations(symbol.id).alignment.unwrap_or(1));
            if module.is_import(symbol.id) || variable.ty.size >= DYNAMIC_SIZE {
                dynamic.push(symbol);
                dynamic_align = dynamic_align.max(align).max(16);
            } else if variable.ty.role == Role::Block {
                // Blocks with an explicit layout are views of the same memory.
                let start = *blocks.get_or_insert(end.next_multiple_of(16));
                layout.insert(symbol, start as u32);
                end = end.max(start + variable.ty.size);
            } else {
                layout.insert(symbol, end.next_multiple_of(align) as u32);
                end = end.next_multiple_of(align) + variable.ty.size;
            }
        }
        let bytes = u32::try_from(end.next_multiple_of(dynamic_align));
        kernel.shared_bytes = bytes.map_err(|_| malformed!("its shared variables take {end} bytes"))?;
        layout.extend(dynamic.into_iter().map(|symbol| (symbol, kernel.shared_bytes)));
        Ok(layout)
    }
}

impl Needs {
    fn new(linked: &Linked, symbol: Symbol) -> Needs {
        let (module, mut needs) = (linked.module(symbol), Needs::default());
        let mut mentioned: Vec<Id> = Vec::new();
        for inst in linked.function(symbol).insts().filter(|inst| !module.is_remark(inst)) {
            match inst.op {
                Op::FunctionCall => needs.callees.extend(linked.callee(symbol.module, inst.operands[0])),
                Op::FunctionPointerCallINTEL => needs.calls_indirectly = true,
                Op::VariableLengthArrayINTEL => needs.grows_stack = true,
                Op::GroupAsyncCopy | Op::GroupWaitEvents => {}
                _ => needs.exchanges |= inst.name().starts_with("Group") && involves_group(module, inst),
            }
            needs.waits |= involves_group(module, inst);
            mentioned.extend(inst.ids().skip((inst.op == Op::FunctionCall).into()));
        }
        needs.waits |= linked.function(symbol).blocks.is_empty() && linked.label(symbol).contains("barrier");
        let mut seen = FxHashSet::default();
        while let Some(id) = mentioned.pop() {
            match module.definitions.get(&id) {
                Some(Definition::Variable(index, _)) if module.variables[*index].storage == StorageClass::Workgroup => {
                    needs.shared.insert(linked.resolve(symbol.module, id));
                }
                Some(Definition::Function(_)) => needs.points_to.extend(linked.callee(symbol.module, id)),
                Some(Definition::Constant(inst)) if seen.insert(id) => mentioned.extend(inst.ids()),
                _ => {}
            }
        }
        needs
    }
}

/// Returns whether the mode is supported.
fn apply_mode(
    module: &Module,
    kernel: &mut Kernel,
    modes: &mut Modes,
    mode: ExecutionMode,
    operands: &[u32],
) -> Result<bool> {
    use ExecutionMode::*;
    match (mode, operands) {
        (LocalSize, &[x, y, z]) => kernel.required_group_size = Some([x, y, z]),
        (LocalSizeId, &[x, y, z]) => {
            let [x, y, z] = [x, y, z].map(|id| Evaluator::number(module, id).map(|size| size as u32));
            kernel.required_group_size = Some([x?, y?, z?]);
        }
        (MaxWorkgroupSizeINTEL, &[x, y, z]) => kernel.max_group_size = Some(x.saturating_mul(y).saturating_mul(z)),
        (SubgroupSize, &[size]) if size.is_power_of_two() && size <= 64 => kernel.wave_size = size,
        (DenormFlushToZero | RoundingModeRTZ | RoundingModeRTPINTEL | RoundingModeRTNINTEL, &[bits]) => {
            let floats = modes.of_width(bits).ok_or_else(|| malformed!("{mode:?} names floats of {bits} bits"))?;
            match mode {
                RoundingModeRTZ => floats.rounding = Some(Round::TowardZero),
                RoundingModeRTPINTEL => floats.rounding = Some(Round::Up),
                RoundingModeRTNINTEL => floats.rounding = Some(Round::Down),
                _ => floats.flushes = true,
            }
        }
        // Hints, and what wavecheck does anyway.
        (ContractionOff | DenormPreserve | FloatingPointModeIEEEINTEL | FPFastMathDefault | LocalSizeHint, _)
        | (LocalSizeHintId | MaximallyReconvergesKHR | MaxWorkDimINTEL | NoGlobalOffsetINTEL | RoundingModeRTE, _)
        | (NumSIMDWorkitemsINTEL | SignedZeroInfNanPreserve | SubgroupUniformControlFlowKHR | VecTypeHint, _)
        | (MaximumRegistersINTEL | MaximumRegistersIdINTEL | NamedMaximumRegistersINTEL | Finalizer, _)
        | (DerivativeGroupLinearKHR | RequireFullQuadsKHR, _) => {}
        _ => return Ok(false),
    }
    Ok(true)
}

/// Lays the arguments out as C lays out a struct, and gives their size.
fn parameters(module: &Module, parameters: &[Inst]) -> Result<(Vec<Param>, u32)> {
    let mut end = 0u64;
    let mut place = |inst: &Inst| {
        let ty = if module.decorations(inst.id).by_value { contents(module, inst.id)? } else { module.ty(inst.ty)? };
        let offset = end.next_multiple_of(ty.align);
        end = offset.saturating_add(ty.size);
        if end > MAX_ARGUMENT_BYTES {
            return Err(malformed!("its arguments take more than {MAX_ARGUMENT_BYTES} bytes"));
        }
        let kind = match ty.kind {
            Kind::Pointer(Scalar::Pointer(StorageClass::Workgroup, _), _) => {
                let align = module.pointee(ty)?.align.clamp(16, 128) as u32;
                ParamKind::Shared { align, base: module.address_map().shared_aperture, null: 0 }
            }
            Kind::Pointer(..) => ParamKind::Pointer,
            Kind::Scalar(Scalar::Float(_)) => ParamKind::Float,
            Kind::Scalar(_) => ParamKind::Integer,
            Kind::Unsupported(_) => ParamKind::Unsupported,
            _ => ParamKind::Bytes,
        };
        let (name, type_name) = (module.name_of(inst.id).map(String::from), type_name(module, ty));
        Ok(Param { name, type_name, kind, offset: offset as u32, bytes: ty.size as u32 })
    };
    let params = parameters.iter().map(|inst| place(inst).at(inst)).collect::<Result<_>>()?;
    Ok((params, end.next_multiple_of(4) as u32))
}

/// The type as OpenCL C would spell it, though SPIR-V does not say whether an integer is signed.
fn type_name(module: &Module, ty: &Type) -> Option<String> {
    let name = match &ty.kind {
        Kind::Pointer(..) => {
            let pointee = module.pointee(ty).ok().filter(|pointee| !matches!(pointee.kind, Kind::Pointer(..)))?;
            return Some(type_name(module, pointee)? + "*");
        }
        Kind::Vector(element, count) if matches!(element.kind, Kind::Scalar(_)) => {
            return Some(format!("{}{count}", type_name(module, element)?));
        }
        Kind::Unsupported(name) => name,
        Kind::Scalar(Scalar::Bool) => "bool",
        Kind::Scalar(Scalar::Int(8)) => "char",
        Kind::Scalar(Scalar::Int(16)) => "short",
        Kind::Scalar(Scalar::Int(32)) => "int",
        Kind::Scalar(Scalar::Int(64)) => "long",
        Kind::Scalar(Scalar::Float(Format::F16)) => "half",
        Kind::Scalar(Scalar::Float(Format::BF16)) => "bfloat",
        Kind::Scalar(Scalar::Float(Format::F32)) => "float",
        Kind::Scalar(Scalar::Float(Format::F64)) => "double",
        _ => return None,
    };
    Some(name.into())
}
