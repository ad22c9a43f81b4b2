//! From a function's instructions to steps. One that cannot be run becomes a step that says so.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};
use wavecheck_llvm_ir::{BinaryOp, Call, Flags, Function, Instruction, Name, Op, Operand, Type, Value};

use super::guard::Guard;
use super::instruction::{self, Setting};
use super::program::Program;
use super::{Action, CallSite, Code, Edge, Slots, Step, order, variables};
use crate::builtins;
use crate::shape::Shape;
use crate::stop::{Flaw, Lack, Misdeed, Result, stop};
use crate::values::float::Modes;
use crate::values::scalar::Scalar;

/// The most elements in all the values of one function.
const MAX_SLOTS: usize = 1 << 22;

struct Decoder<'a, 'm> {
    program: &'a Program<'m>,
    code: Code<'m>,
    flags: Flags,
    /// A value of a type that we lack has no slots.
    values: FxHashMap<&'m Name, (Type, Result<Slots>, Option<&'m Op>)>,
    used: FxHashSet<&'m Name>,
    blocks: FxHashMap<&'m Name, u32>,
    /// What each phi gets, by the edge that brings it.
    incoming: FxHashMap<(&'m Name, u32), Vec<(&'m Name, &'m Operand)>>,
    /// As [`variables::find`] gives them, and the slots of each one's value. The `alloca`'s own say whether it is alive.
    variables: FxHashMap<&'m Name, (&'m Name, &'m Type)>,
    contents: FxHashMap<&'m Name, Slots>,
    block: u32,
    source: Option<&'m Instruction>,
}

pub fn function<'m>(program: &Program<'m>, function: &'m Function, modes: Modes, flags: Flags) -> Result<Code<'m>> {
    let shape = |ty| Shape::of(ty, &program.layout);
    let blocks: FxHashMap<&Name, u32> = function.blocks.iter().map(|block| &block.name).zip(0..).collect();
    let successors = function.blocks.iter().map(|block| {
        block
            .instructions
            .last()
            .iter()
            .flat_map(|last| last.op.successors())
            .filter_map(|name| blocks.get(name).copied())
            .collect()
    });
    let code = Code {
        function,
        steps: Vec::new(),
        constants: Vec::new(),
        slots: 0,
        params: function.params.iter().map(|param| shape(&param.ty)).collect::<Result<_>>()?,
        result: shape(&function.result)?,
        modes,
        has_whole_wave: false,
        places: order::places(&successors.collect::<Vec<_>>()),
    };
    let ((values, used, incoming, contents), variables) = (Default::default(), variables::find(program, function));
    let mut decoder =
        Decoder { program, code, flags, values, used, blocks, incoming, variables, contents, block: 0, source: None };
    decoder.declare();
    decoder.entry()?;
    let mut starts = Vec::new();
    for (index, block) in (0..).zip(&function.blocks) {
        decoder.block = index;
        starts.push(decoder.code.steps.len());
        for instruction in &block.instructions {
            decoder.source = Some(instruction);
            if let Err(cause) = decoder.instruction(instruction) {
                decoder.emit(Action::Stop(cause), SmallVec::new(), Slots::default());
            }
        }
        if !block.instructions.last().is_some_and(|last| last.op.is_terminator()) {
            return stop(Flaw::NoSuchName(format!("the end of %{}", block.name)));
        }
    }
    decoder.code.has_whole_wave = decoder.code.steps.iter().any(|step| matches!(step.action, Action::WholeWave(_)));
    for step in &mut decoder.code.steps {
        match &mut step.action {
            Action::Jump(edge) => edge.step = starts[edge.block as usize],
            Action::Switch(_, edges) => edges.iter_mut().for_each(|edge| edge.step = starts[edge.block as usize]),
            _ => {}
        }
    }
    Ok(decoder.code)
}

impl<'m> Decoder<'_, 'm> {
    fn shape(&self, ty: &Type) -> Result<Shape> {
        Shape::of(ty, &self.program.layout)
    }

    fn new_slots(&mut self, ty: &Type) -> Result<Slots> {
        let count = self.shape(ty)?.count;
        if self.code.slots + count > MAX_SLOTS {
            return stop(Lack::Limit("elements in a function", MAX_SLOTS as u64));
        }
        self.code.slots += count;
        Ok(Slots { start: (self.code.slots - count) as u32, count: count as u32, is_constant: false })
    }

    fn declare(&mut self) {
        let function = self.code.function;
        for param in &function.params {
            let slots = self.new_slots(&param.ty);
            self.values.insert(&param.name, (param.ty.clone(), slots, None));
        }
        for (block, instruction) in
            (0..).zip(&function.blocks).flat_map(|(nth, block)| block.instructions.iter().map(move |it| (nth, it)))
        {
            instruction.op.each_value(&mut |value| {
                self.used.extend(if let Value::Local(name) = value { Some(name) } else { None })
            });
            let (Some(name), Some(ty)) = (&instruction.result, self.program.layout.result_type(&instruction.op)) else {
                continue;
            };
            let slots = self.new_slots(&ty);
            self.values.insert(name, (ty, slots, Some(&instruction.op)));
            if let Op::Phi { incoming, .. } = &instruction.op {
                incoming
                    .iter()
                    .for_each(|(value, from)| self.incoming.entry((from, block)).or_default().push((name, value)));
            }
        }
    }

    fn local(&self, name: &Name) -> Result<Slots> {
        self.values.get(name).map_or_else(|| stop(Flaw::NoSuchName(format!("%{name}"))), |(_, slots, _)| slots.clone())
    }

    fn operand(&mut self, Operand { ty, value }: &Operand) -> Result<Slots> {
        match value {
            Value::Local(name) if self.values.get(name).is_some_and(|(own, ..)| own != ty) => {
                stop(Flaw::WrongType(format!("%{name}")))
            }
            Value::Local(name) => self.local(name),
            _ if self.code.constants.len() > MAX_SLOTS => stop(Lack::Limit("elements in a function", MAX_SLOTS as u64)),
            _ => {
                let (start, row) = (self.code.constants.len() as u32, self.program.constant(ty, value)?);
                let count = row.len() as u32;
                self.code.constants.extend(row);
                Ok(Slots { start, count, is_constant: true })
            }
        }
    }

    fn emit(&mut self, action: Action, operands: SmallVec<[Slots; 3]>, result: Slots) {
        self.code.steps.push(Step { action, operands, result, block: self.block, source: self.source });
    }

    /// Enforces a promise about a value in the place where it is.
    fn guard(&mut self, guard: Guard, ty: &Type, slots: Slots) -> Result<()> {
        guard.action(self.shape(ty)?).into_iter().for_each(|action| self.emit(action, smallvec![slots], slots));
        Ok(())
    }

    /// An operand, or a copy of it on which a promise has been enforced.
    fn guarded(&mut self, guard: Guard, operand: &Operand) -> Result<Slots> {
        let slots = self.operand(operand)?;
        let Some(action) = guard.action(self.shape(&operand.ty)?) else { return Ok(slots) };
        let copy = self.new_slots(&operand.ty)?;
        self.emit(action, smallvec![slots], copy);
        Ok(copy)
    }

    fn entry(&mut self) -> Result<()> {
        let layout = &self.program.layout;
        for param in &self.code.function.params {
            let slots = self.local(&param.name)?;
            self.guard(Guard::of_attributes(&param.attributes), &param.ty, slots)?;
            if let (Some(ty), &Type::Pointer(space)) = (param.attributes.ty("byval"), &param.ty) {
                let align = param.attributes.number("align").or(layout.align(ty));
                let Some((size, align)) = layout.size(ty).zip(align) else { return stop(Lack::Type(ty.to_string())) };
                self.emit(instruction::copy_by_value(space, size, align), smallvec![slots], slots);
            }
        }
        Ok(())
    }

    fn edge(&mut self, to: &Name) -> Result<Edge> {
        let Some(&block) = self.blocks.get(to).filter(|&&block| block != 0) else {
            return stop(Flaw::NoSuchName(format!("%{to}")));
        };
        let [from_loops, to_loops] = [self.block, block]
            .map(|block| self.code.places[block as usize].split_last().map_or(&[][..], |(_, loops)| loops));
        let kept_loops = std::iter::zip(from_loops, to_loops).take_while(|(a, b)| a == b).count();
        let incoming = self.incoming.get(&(&self.code.function.blocks[self.block as usize].name, block)).cloned();
        let moves = incoming
            .into_iter()
            .flatten()
            .map(|(phi, value)| Ok((self.local(phi)?, self.operand(value)?)))
            .collect::<Result<_>>()?;
        Ok(Edge { block, kept_loops, moves, step: 0 })
    }

    fn instruction(&mut self, instruction: &'m Instruction) -> Result<()> {
        let (op, Program { module, layout, options, .. }) = (&instruction.op, self.program);
        let result = instruction.result.as_ref().map_or(Ok(Slots::default()), |name| self.local(name))?;
        if self.variable_access(instruction, result)? {
            return Ok(());
        }
        let ulps =
            instruction.attachment("fpmath").and_then(|node| match module.tuple(node).first()?.operand()?.value {
                Value::Float(bits) => Some(f32::from_bits(bits as u32).into()),
                _ => None,
            });
        let fenced = fenced_memories(module, instruction);
        let is_used = instruction.result.as_ref().is_some_and(|name| self.used.contains(name));
        let setting =
            Setting { layout, options, modes: self.code.modes, flags: op.flags() | self.flags, ulps, is_used, fenced };
        let (action, operands) = match op {
            Op::DebugRecord { .. } => return Ok(()),
            Op::Phi { flags, ty, .. } => match self.shape(ty)?.element().format().filter(|_| *flags != Flags::NONE) {
                Some(format) => {
                    let rules = setting.rules(format);
                    (Action::Each(Box::new(move |x| Ok(rules.pass(x[0])))), smallvec![result])
                }
                None => return Ok(()),
            },
            Op::Ret(value) if value.as_ref().map_or(&Type::Void, |value| &value.ty) != &self.code.function.result => {
                return stop(Flaw::WrongType(op.to_string()));
            }
            Op::Ret(value) => {
                let promised = Guard::of_attributes(&self.code.function.result_attributes);
                (
                    Action::Return,
                    value.as_ref().map(|value| self.guarded(promised, value)).into_iter().collect::<Result<_>>()?,
                )
            }
            Op::Br(next) => (Action::Jump(self.edge(next)?), SmallVec::new()),
            Op::CondBr { condition, then, otherwise } => (
                Action::Switch(vec![true.into()], vec![self.edge(then)?, self.edge(otherwise)?]),
                smallvec![self.scalar(condition)?],
            ),
            Op::Switch { value, default, cases } => {
                let values = cases
                    .iter()
                    .map(|(case, _)| Ok(self.program.constant(&case.ty, &case.value)?.pop().unwrap_or(Scalar::Poison)));
                let values = values.collect::<Result<_>>()?;
                let edges =
                    cases.iter().map(|(_, to)| to).chain([default]).map(|to| self.edge(to)).collect::<Result<_>>()?;
                (Action::Switch(values, edges), smallvec![self.scalar(value)?])
            }
            Op::Unreachable => return stop(Misdeed::Unreachable),
            Op::Call(call) => return self.call(&setting, instruction, call, result),
            _ => (
                instruction::action(&setting, op)?,
                op.operands().into_iter().map(|it| self.operand(it)).collect::<Result<_>>()?,
            ),
        };
        self.emit(action, operands, result);
        self.limit_reassociation(&setting, op, result);
        match op {
            Op::Load { ty, .. } => self.guard(Guard::of_metadata(module, instruction), ty, result),
            _ => Ok(()),
        }
    }

    /// Decodes an instruction if it is about a variable that is kept in slots, and says whether it was.
    fn variable_access(&mut self, instruction: &'m Instruction, result: Slots) -> Result<bool> {
        let (pointer, is_alive) = match &instruction.op {
            Op::Alloca { .. } | Op::Cast { .. } => (instruction.result.as_ref(), true),
            Op::Load { pointer, .. } | Op::Store { pointer, .. } => (variables::local(pointer), true),
            Op::Call(call) => {
                variables::lifetime(call).map_or((None, true), |(it, starts)| (variables::local(it), starts))
            }
            _ => return Ok(false),
        };
        let Some(&(root, ty)) = pointer.and_then(|name| self.variables.get(name)) else { return Ok(false) };
        let contents = self.contents.get(root).copied().map_or_else(|| self.new_slots(ty), Ok)?;
        self.contents.insert(root, contents);
        let (life, object) = (self.local(root)?, format!("an `alloca` of {ty}"));
        let copy = Action::Each(Box::new(move |x| match x[1] {
            Scalar::Known(1) => Ok(x[0].clone()),
            _ => stop(Misdeed::Unreachably { object: object.clone() }),
        }));
        match &instruction.op {
            Op::Cast { .. } => {}
            Op::Load { .. } => {
                self.emit(copy, smallvec![contents, life], result);
                self.guard(Guard::of_metadata(self.program.module, instruction), ty, result)?;
            }
            Op::Store { value, .. } => {
                let value = self.operand(value)?;
                self.emit(copy, smallvec![value, life], contents);
            }
            _ => {
                self.emit(Action::Each(Box::new(|_| Ok(Scalar::Undef))), smallvec![life], contents);
                self.emit(Action::Each(Box::new(move |_| Ok(is_alive.into()))), smallvec![life], life);
            }
        }
        Ok(true)
    }

    fn scalar(&mut self, operand: &Operand) -> Result<Slots> {
        self.operand(operand)
            .and_then(|slots| if slots.count == 1 { Ok(slots) } else { stop(Flaw::WrongType(operand.to_string())) })
    }

    /// LLVM's combiners often look for `reassoc` only on the outer of two operations.
    fn limit_reassociation(&mut self, setting: &Setting, op: &Op, result: Slots) {
        let is_arithmetic = |op: &Op| match op {
            Op::Binary { op, .. } => matches!(op, BinaryOp::FAdd | BinaryOp::FSub | BinaryOp::FMul | BinaryOp::FDiv),
            Op::Call(call) => matches!(call.result.scalar(), Type::Float(_)),
            _ => false,
        };
        let computed =
            Vec::from_iter(op.operands().into_iter().filter_map(|it| self.made_by(it)).filter(|it| is_arithmetic(it)));
        if setting.flags.has(Flags::REASSOC) && is_arithmetic(op) && !computed.is_empty() {
            let is_followed = computed.iter().all(|inner| self.hands_on_extent(inner));
            let limit = move |x: &[&Scalar]| match x[0].origin().and_then(|origin| origin.extent) {
                Some(_) if is_followed => Ok(x[0].clone()),
                _ => Ok(Scalar::vague(x)),
            };
            self.emit(Action::Each(Box::new(limit)), smallvec![result], result);
        }
    }

    fn made_by(&self, operand: &Operand) -> Option<&Op> {
        if let Value::Local(name) = &operand.value { self.values.get(name).and_then(|(.., op)| *op) } else { None }
    }

    /// Whether an operation's result says how far a regrouping of the chain that it ends could go.
    fn hands_on_extent(&self, op: &Op) -> bool {
        let is_link = |op: &Op| matches!(op, Op::Binary { op: BinaryOp::FAdd | BinaryOp::FSub | BinaryOp::FMul, flags, .. } if flags.has(Flags::REASSOC));
        let magnitude = op
            .call()
            .filter(|call| call.name().and_then(|it| it.intrinsic()).is_some_and(|it| it.starts_with("fabs.")));
        is_link(op) || magnitude.and_then(|call| self.made_by(&call.arguments.first()?.operand)).is_some_and(is_link)
    }

    fn call(&mut self, setting: &Setting, instruction: &Instruction, call: &Call, result: Slots) -> Result<()> {
        let callee = call.name().and_then(|name| self.program.function(name));
        let is_builtin = call.name().is_some()
            && callee.map_or(call.name().is_some_and(|name| name.intrinsic().is_some()), |it| !it.is_defined());
        let mut operands = SmallVec::new();
        for argument in call.arguments.iter().filter(|argument| argument.operand.ty != Type::Metadata) {
            operands.push(self.guarded(Guard::of_attributes(&argument.attributes), &argument.operand)?);
        }
        let action = if let Value::Asm(asm) = &call.callee {
            builtins::assembly(
                asm,
                &self.shape(&call.result)?,
                &operands.iter().map(|slots: &Slots| slots.count as usize).collect::<Vec<_>>(),
            )?
        } else if is_builtin {
            match builtins::find(setting, call)? {
                Action::WholeWave(_) => Action::WholeWave(self.whole_wave(operands[0])),
                Action::Both(both) => {
                    let [first, second] = *both;
                    self.emit(first, std::mem::replace(&mut operands, smallvec![result]), result);
                    second
                }
                action => action,
            }
        } else {
            let arguments =
                call.arguments.iter().map(|argument| self.shape(&argument.operand.ty)).collect::<Result<_>>()?;
            let ty = if let Value::Local(name) = &call.callee {
                self.values.get(name).map(|(ty, ..)| ty.clone())
            } else {
                None
            };
            let ty = ty.or_else(|| {
                if let Value::Expression(op) = &call.callee { self.program.layout.result_type(op) } else { None }
            });
            operands.push(self.scalar(&Operand::new(ty.unwrap_or(Type::Pointer(0)), call.callee.clone()))?);
            Action::Call(
                CallSite { arguments, result: self.shape(&call.result)?, convention: call.convention.clone() }.into(),
            )
        };
        self.emit(action, operands, result);
        if is_builtin {
            self.limit_reassociation(setting, &instruction.op, result);
        }
        self.guard(Guard::of_call(call), &call.result, result)?;
        self.guard(Guard::of_metadata(self.program.module, instruction), &call.result, result)?;
        if let Some(next) = call.destinations.first() {
            let edge = self.edge(next)?;
            self.emit(Action::Jump(edge), SmallVec::new(), Slots::default());
        }
        Ok(())
    }

    /// The steps of this block that a value is computed by, for `llvm.amdgcn.strict.wwm` to run again.
    fn whole_wave(&mut self, value: Slots) -> Vec<usize> {
        let (mut wanted, mut steps) = (vec![value], Vec::new());
        for (index, step) in self.code.steps.iter().enumerate().rev().take_while(|(_, step)| step.block == self.block) {
            if wanted.contains(&step.result)
                && matches!(step.action, Action::Each(_) | Action::Whole(_) | Action::Meet(..))
            {
                // What `set.inactive` passes on in the lanes that run was computed with only those.
                let name = step.source.and_then(|it| it.op.call()?.name()?.intrinsic());
                let skipped = usize::from(name.is_some_and(|name| name.starts_with("amdgcn.set.inactive")));
                wanted.extend(&step.operands[skipped..]);
                steps.push(index);
            }
        }
        steps.reverse();
        steps
    }
}

/// Whether AMDGPU's annotations leave global memory, and shared memory, to a fence.
fn fenced_memories(module: &wavecheck_llvm_ir::Module, instruction: &Instruction) -> [bool; 2] {
    let Some(node) = instruction.attachment("mmra") else { return [true; 2] };
    let space = |tag| match module.tuple(tag) {
        [key, space] if matches!(key.string(), Some("amdgpu-as" | "amdgpu-synchronize-as")) => space.string(),
        _ => None,
    };
    let named: Vec<&str> = module.tuple(node).iter().chain([node]).filter_map(space).collect();
    ["global", "local"].map(|space| named.is_empty() || named.contains(&space))
}
