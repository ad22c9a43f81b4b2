//! What a function and its callees do, as far as that says which inputs to try.

use std::collections::{BTreeSet, HashMap, HashSet};

use wavecheck_llvm_ir::{BinaryOp, CastOp, FloatKind, Function, Global, Name, Op, Operand, Type, Value};
use wavecheck_reference::{Program, Region, WordFormat};

use crate::habits::{Record, Sink};

/// More constants than this would only make each of them rarer.
const MAX_CONSTANTS: usize = 64;

#[derive(Default)]
pub struct Survey<'m> {
    pub integers: BTreeSet<i128>,
    pub floats: Vec<(FloatKind, u64)>,
    /// The types of the elements that it loads: through each parameter, and anywhere but its own `alloca`s.
    pub loaded_through: HashMap<&'m Name, Vec<Type>>,
    pub loaded: Vec<Type>,
    pub stored_through: HashMap<&'m Name, Vec<Type>>,
    /// The parameters that it gives to a buffer intrinsic as the descriptor, and whether that takes an index.
    pub descriptors: HashMap<&'m Name, bool>,
    /// The integer parameters that it turns into pointers to global memory, and then accesses.
    pub addresses: HashSet<&'m Name>,
    pub has_indexed_buffers: bool,
    /// The format that suits its first store through one, or else its loads.
    pub format: Option<WordFormat>,
    /// How many axes it reads ids along.
    pub item_axes: u32,
    pub group_axes: u32,
    /// Whether it reads what only a launch of a kernel provides.
    pub reads_launch: bool,
    /// Whether it matters how many lanes run it, even if it reads no id.
    pub is_collective: bool,
    pub variables: Vec<&'m Global>,
    pub uses_shared_variables: bool,
    pub has_dynamic_shared: bool,
    pub records: Vec<Record>,
}

impl<'m> Survey<'m> {
    pub fn of(
        function: &'m Function,
        program: &Program<'m>,
        globals: &HashMap<&Name, &'m Global>,
        sink: &Sink,
    ) -> Survey<'m> {
        let mut survey = Survey::default();
        let (mut seen, mut pending) = (HashSet::from([&function.name]), vec![&function.name]);
        while let Some(name) = pending.pop() {
            let mut found = |value: &'m Value| {
                pending.extend(if let Value::Global(name) = value { seen.insert(name).then_some(name) } else { None })
            };
            survey.note_symbol(name);
            survey.records.extend(sink.0.get(name).into_iter().flatten().cloned());
            if let Some(callee) = program.function(name) {
                callee.instructions().for_each(|instruction| instruction.op.each_value(&mut found));
                survey.note_body(callee, std::ptr::eq(callee, function));
            } else if let Some(&global) = globals.get(name) {
                global.initialiser.iter().for_each(|value| value.each_value(&mut found));
                let is_shared = program.dialect().region(global.space) == Some(Region::Shared);
                survey.uses_shared_variables |= is_shared;
                survey.has_dynamic_shared |= is_shared && global.initialiser.is_none();
                survey.variables.extend((!is_shared && !global.is_constant).then_some(global));
            }
        }
        let as_wide_as_a_pointer = Type::Int(program.layout().pointer_bits(1));
        let is_accessed =
            |name: &Name| survey.loaded_through.contains_key(name) || survey.stored_through.contains_key(name);
        let numbers = function.params.iter().filter(|param| param.ty == as_wide_as_a_pointer).map(|param| &param.name);
        survey.addresses = numbers.filter(|name| is_accessed(name)).collect();
        survey
    }

    fn note_symbol(&mut self, name: &Name) {
        let text = name.text();
        let has = |parts: &[&str]| parts.iter().any(|part| text.contains(part));
        let axis = [".x", ".y", ".z"].iter().position(|end| text.ends_with(end)).map_or(1, |axis| axis as u32 + 1);
        let is_builtin = name.intrinsic().is_some() || name.unmangled().is_some() || text.starts_with("__");
        if !is_builtin {
            return;
        }
        if has(&["workitem.id", "local_id", "global_id", "linear_id", "InvocationI", "LinearId", "thread.id"]) {
            self.item_axes = self.item_axes.max(axis);
        }
        if has(&["workgroup.id", "group_id", "global_id", "WorkgroupId", "GlobalInvocationId", "group.id"]) {
            self.group_axes = self.group_axes.max(axis);
        }
        self.reads_launch |=
            has(&["amdgcn.workitem.id", "amdgcn.workgroup.id", "amdgcn.dispatch", "amdgcn.implicitarg"]);
        self.is_collective |= has(&[
            "lane",
            "ballot",
            "mbcnt",
            "wave",
            "dpp",
            "permute",
            "swizzle",
            "_group_",
            "Group",
            "atom",
            "Atomic",
            "amdgcn.s.",
        ]);
    }

    fn note_body(&mut self, function: &'m Function, is_outermost: bool) {
        // The parameter or the `alloca` that each pointer comes from. An `alloca` that holds a parameter passes it on.
        let mut roots: HashMap<&Name, &Name> = function.params.iter().map(|param| (&param.name, &param.name)).collect();
        let (mut locals, mut held) = (HashSet::new(), HashMap::new());
        for instruction in function.instructions() {
            let root = |operand: &Operand| {
                if let Value::Local(name) = &operand.value { roots.get(name).copied() } else { None }
            };
            let (op, operands) = (&instruction.op, instruction.op.operands());
            let passed_on = match op {
                Op::Alloca { .. } => instruction.result.as_ref().inspect(|name| _ = locals.insert(*name)),
                Op::Store { value, pointer, .. } => {
                    if let Some(root) = root(pointer).filter(|root| is_outermost && !locals.contains(root)) {
                        self.stored_through.entry(root).or_insert_with(|| vec![value.ty.scalar().clone()]);
                    }
                    held.extend(root(pointer).zip(root(value)));
                    None
                }
                Op::Load { pointer, .. } if root(pointer).is_some_and(|root| locals.contains(root)) => {
                    root(pointer).and_then(|root| held.get(root).copied())
                }
                Op::Load { ty, pointer, .. }
                | Op::AtomicRmw { value: Operand { ty, .. }, pointer, .. }
                | Op::CmpXchg { new: Operand { ty, .. }, pointer, .. } => {
                    self.is_collective |= !matches!(op, Op::Load { .. });
                    let through =
                        root(pointer).filter(|_| is_outermost).map(|root| self.loaded_through.entry(root).or_default());
                    for list in through.into_iter().chain([&mut self.loaded]) {
                        list.extend((!list.contains(ty.scalar())).then(|| ty.scalar().clone()));
                    }
                    None
                }
                Op::Call(call)
                    if call.name().and_then(Name::intrinsic).is_some_and(|name| name.contains("buffer.")) =>
                {
                    let is_descriptor = |operand: &&&Operand| {
                        operand.ty == Type::Pointer(8) || operand.ty == Type::vector(4, Type::Int(32))
                    };
                    let is_indexed = call.name().is_some_and(|name| name.text().contains(".struct."));
                    self.descriptors.extend(
                        operands
                            .iter()
                            .rfind(is_descriptor)
                            .and_then(|operand| root(operand))
                            .map(|root| (root, is_indexed)),
                    );
                    self.has_indexed_buffers |= is_indexed;
                    if call.name().is_some_and(|name| name.text().contains(".format.")) {
                        let stored = operands.first().filter(|_| call.result == Type::Void).map(|data| &data.ty);
                        let components = stored.map_or(4, |ty| ty.length().unwrap_or(1).clamp(1, 4) as usize);
                        if self.format.is_none_or(|known| known.components == 4) {
                            self.format = Some(WordFormat { components, is_float: true });
                        }
                    }
                    None
                }
                Op::Cast { op: CastOp::IntToPtr, to: Type::Pointer(0 | 1 | 4), .. }
                | Op::Binary { op: BinaryOp::Add, .. } => operands.iter().find_map(|operand| root(operand)),
                Op::GetElementPtr { .. } | Op::Cast { .. } | Op::Phi { .. } | Op::Select { .. } => {
                    operands.iter().filter(|operand| operand.ty.space().is_some()).find_map(|operand| root(operand))
                }
                _ => None,
            };
            roots.extend(instruction.result.as_ref().zip(passed_on));
            if !matches!(op, Op::ShuffleVector { .. } | Op::Alloca { .. }) {
                operands.into_iter().for_each(|operand| self.note_constant(operand));
            }
        }
    }

    fn note_constant(&mut self, operand: &Operand) {
        match (&operand.ty, &operand.value) {
            (_, Value::Int(_)) if self.integers.len() < MAX_CONSTANTS => self.integers.extend(operand.integer()),
            (&Type::Float(kind), &Value::Float(bits))
                if self.floats.len() < MAX_CONSTANTS && !self.floats.contains(&(kind, bits as u64)) =>
            {
                self.floats.push((kind, bits as u64));
            }
            (_, Value::Aggregate(_, members)) => members.iter().take(4).for_each(|member| self.note_constant(member)),
            (_, Value::Splat(member)) => self.note_constant(member),
            _ => {}
        }
    }
}
