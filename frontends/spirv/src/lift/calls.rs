//! Calls, and how a function starts and ends.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::smallvec;
use spirv::Op as Spv;
use wavecheck_ir::{
    Access, Builtin, EntryKind, Fault, FaultKind, IntCmp, Op, ParamKind, Reg, Registers, Shape, Space, Terminator, Ty,
    Value,
};

use wavecheck_simt::WorkItemCode;

use super::Lifter;
use super::inline::Returning;
use super::memory::{Address, Source};
use crate::error::{Context, Error, Result, malformed, unsupported};
use crate::frame::contents;
use crate::link::Linked;
use crate::module::{Function, Module};
use crate::parse::{Id, Inst};
use crate::pure::{self, Leaves, Operand};
use crate::types::{Kind, Leaf, MAX_LEAVES, Type};
use wavecheck_simt::Home;

/// The wave registers that functions share.
pub struct Convention {
    /// The lanes that make a call.
    callers: Reg,
    /// A digest of the types that the caller takes the function to have.
    signature: Reg,
    /// The private address at which the free stack starts. It is per-lane only if an array's length may be.
    pub(super) stack: (Reg, Shape),
    /// For each leaf of the arguments or the result, an `I32` and an `I64` register. Only callers' lanes are written.
    slots: Vec<[Reg; 2]>,
}

impl Convention {
    pub fn new(linked: &Linked, registers: &mut Registers) -> Self {
        let (mut leaves, mut shape) = (0, Shape::Uniform);
        for (module, function) in linked.modules.iter().flat_map(|m| m.functions.iter().map(move |f| (m, f))) {
            let parameters = function.parameters.iter().filter_map(|inst| module.ty(inst.ty).ok());
            let passed = parameters.fold(0, |sum: u64, ty| sum.saturating_add(ty.leaf_count));
            leaves = passed.max(function.result.leaf_count).max(leaves);
            if function.insts().any(|inst| matches!(inst.op, Spv::VariableLengthArrayINTEL | Spv::RestoreMemoryINTEL)) {
                shape = Shape::Lanes;
            }
        }
        let mut slot =
            |index| [Ty::I32, Ty::I64].map(|ty| registers.declare(format!("argument {index}"), ty, Shape::Lanes));
        Convention {
            slots: (0..leaves.min(MAX_LEAVES)).map(&mut slot).collect(),
            callers: registers.declare(".callers", Ty::I1, Shape::Lanes),
            signature: registers.declare(".signature", Ty::I64, Shape::Uniform),
            stack: (registers.declare(".stack", Ty::I32, shape), shape),
        }
    }

    fn slot(&self, index: usize, ty: Ty) -> Result<Reg> {
        let slot = self
            .slots
            .get(index)
            .ok_or_else(|| unsupported!("a call that passes over {} scalars", self.slots.len()))?;
        Ok(slot[usize::from(ty == Ty::I64)])
    }
}

/// A digest of how a result and some arguments travel.
fn signature<'a>(result: &'a Type, parameters: impl Iterator<Item = &'a Type>) -> Result<u64> {
    let widths = |ty: &Type| Ok(ty.leaves()?.iter().map(|leaf| leaf.scalar.bits()).collect::<Vec<_>>());
    Ok(FxBuildHasher.hash_one([result].into_iter().chain(parameters).map(widths).collect::<Result<Vec<_>>>()?))
}

fn signature_of(module: &Module, function: &Function) -> Result<u64> {
    let parameters = function.parameters.iter().map(|inst| module.ty(inst.ty)).collect::<Result<Vec<_>>>()?;
    signature(&function.result, parameters.into_iter().map(|ty| &**ty))
}

/// The leaves of each argument. One of a type that wavecheck lacks stops only the code that uses it.
pub(super) type Arguments = Vec<Result<Leaves>>;

impl<'p> Lifter<'p, '_> {
    /// Lifts a kernel, or a function that a real call leads to.
    pub(super) fn whole_function(&mut self) -> Result<()> {
        self.begin(self.function.offset);
        if let EntryKind::Kernel(index) = self.entry.kind {
            self.mask = self.b.builtin(Builtin::LiveLanes);
            match &self.program.kernels.starts[index].callee {
                Some(callee) => self.call_from_records(callee)?,
                None => self.run(|lifter| lifter.kernel_arguments(index))?,
            }
        } else {
            self.mask = self.b.read(self.program.convention.callers);
            self.run(Self::call_arguments)?;
        }
        self.b.terminate(Terminator::Return);
        Ok(())
    }

    /// Lifts the function from its start until its frame is given back.
    pub(super) fn run(&mut self, arguments: impl FnOnce(&mut Self) -> Result<Arguments>) -> Result<()> {
        let (frame, (stack, shape)) = (self.frame, self.program.convention.stack);
        self.begin(self.function.offset);
        self.lower().start_flow();
        let arguments = arguments(self)?;
        let (mut base, mut callers_stack) = (self.b.i32(0), None);
        if let (0, EntryKind::Kernel(index)) = (self.wave.number, self.entry.kind) {
            let start = self.program.kernels.starts[index].stack_start.next_multiple_of(frame.align);
            base = self.b.i32(start);
            self.start_private_variables()?;
            let top = self.b.i32(start + frame.bytes);
            self.write(stack, shape, top);
        } else if frame.bytes > 0 || shape == Shape::Lanes {
            let (callers, top) = (self.b.local(".callers", Ty::I1, Shape::Lanes), self.b.read(stack));
            self.b.write(callers, self.mask);
            callers_stack = Some((callers, self.keep(top)));
            let bytes = self.b.i64(frame.bytes.into());
            base = self.allocate(bytes, frame.align);
        }
        self.open_frame(base)?;
        self.define_parameters(arguments)?;
        self.sweep()?;
        if let Some((callers, top)) = callers_stack {
            self.mask = self.b.read(callers);
            let top = self.fetch(top);
            self.write(stack, shape, top);
        }
        Ok(())
    }

    fn is_kernel(&self) -> bool {
        self.wave.number == 0 && matches!(self.entry.kind, EntryKind::Kernel(_))
    }

    fn define_parameters(&mut self, arguments: Arguments) -> Result<()> {
        let (module, mut copies) = (self.module, Vec::new());
        for (inst, leaves) in self.function.parameters.iter().zip(arguments) {
            match module.decorations(inst.id).supported().and(leaves) {
                Err(Error::Unsupported(what)) => self.define_unsupported(inst.id, what),
                Ok(pointer) if module.needs_copy(inst.id) => copies.push((inst, self.keep(pointer[0]))),
                leaves => leaves.and_then(|leaves| self.define(inst.id, leaves)).at(inst)?,
            }
        }
        copies.into_iter().try_for_each(|(inst, source)| self.copy_parameter(inst.id, source).at(inst))
    }

    /// Gives the function its own copy of what a by-value parameter points to.
    fn copy_parameter(&mut self, id: Id, source: Home) -> Result<()> {
        if !self.body.graph.last_use.contains_key(&id) {
            return Ok(());
        }
        let (source, bytes) = (self.fetch(source), self.b.i64(contents(self.module, id)?.size));
        let space = if self.is_kernel() { Space::Global } else { Space::Generic };
        let (from, to) = (Address::new(space, self.b.resize(source, Ty::I64)), self.address(id)?);
        self.copy(to, Source::Memory(from), bytes)
    }

    fn kernel_arguments(&mut self, index: usize) -> Result<Arguments> {
        // Each wave does this, and one wide load costs no more than a narrow one.
        let (kernel, parameters) = (&self.program.info.kernels[index], &self.function.parameters);
        let (block, mut lines) = (self.b.i64(self.map.arguments), FxHashMap::default());
        let mut word = |lifter: &mut Self, offset: u32| {
            let start = offset - offset % Access::MAX_BYTES;
            let access = Access::new(Space::Global, (kernel.argument_bytes - start).min(Access::MAX_BYTES));
            let line = lines.entry(start).or_insert_with(|| lifter.b.load(access.at(start.into()), block, lifter.mask));
            line[(offset - start) as usize / 4]
        };
        let argument = |(inst, param): (&Inst, &wavecheck_ir::Param)| {
            let ty = self.module.ty(inst.ty)?;
            if self.module.decorations(inst.id).by_value {
                let address = self.map.arguments + u64::from(param.offset);
                return Ok(smallvec![self.b.constant(ty.scalar()?.ty(), address)]);
            }
            if matches!(param.kind, ParamKind::Shared { .. }) {
                self.wave.windows.insert(inst.id, Space::Shared);
            }
            let leaf = |leaf: Leaf| {
                let start = param.offset + leaf.offset as u32;
                let words = (start / 4..(start + leaf.scalar.bytes()).div_ceil(4)).map(|index| word(self, index * 4));
                let words: Leaves = words.collect();
                pure::bit_field(self.b, &words, 32, start as usize % 4 * 8, leaf.scalar)
            };
            Ok(ty.leaves()?.into_iter().map(leaf).collect())
        };
        Ok(parameters.iter().zip(&kernel.params).map(argument).collect())
    }

    fn call_arguments(&mut self) -> Result<Arguments> {
        let given = self.b.read(self.program.convention.signature);
        let differs = self.b.op_imm(Op::Cmp(IntCmp::Ne), given, signature_of(self.module, self.function)?);
        let (name, lanes) = (self.module.label(self.symbol.id), self.b.and(self.mask, differs));
        let message = format!("`{name}` was called through a pointer to a function of another type");
        self.b.report(Fault::new(FaultKind::BadIndirectCall, message), lanes);
        let (mut first, parameters) = (0, &self.function.parameters);
        let argument = |inst: &Inst| {
            let leaves = self.receive(first, self.module.ty(inst.ty)?)?;
            first += leaves.len();
            Ok(leaves)
        };
        Ok(parameters.iter().map(argument).collect())
    }

    pub(super) fn give_back(&mut self, value: Option<Id>) -> Result<()> {
        let leaves = match value {
            Some(id) => self.operand(id)?.leaves,
            None if matches!(self.function.result.kind, Kind::Void) => return Ok(()),
            None => return Err(malformed!("its function must return a value")),
        };
        self.function.result.check(self.b, &leaves)?;
        match &mut self.returning {
            Returning::ToCaller => return self.send(&leaves),
            Returning::Into(registers) => {
                registers.iter().zip(leaves).for_each(|(&reg, leaf)| self.b.write_masked(reg, leaf, self.mask));
            }
            Returning::AtHand(result) => *result = Some(leaves),
        }
        Ok(())
    }

    fn send(&mut self, leaves: &[Value]) -> Result<()> {
        for (index, &leaf) in leaves.iter().enumerate() {
            let ty = self.b.ty(leaf).max(Ty::I32);
            let wide = self.b.resize(leaf, ty);
            self.write(self.program.convention.slot(index, ty)?, Shape::Lanes, wide);
        }
        Ok(())
    }

    pub(super) fn receive(&mut self, first: usize, ty: &Type) -> Result<Leaves> {
        let receive = |(index, leaf): (usize, Leaf)| {
            let wide = self.b.read(self.program.convention.slot(index, leaf.scalar.ty())?);
            Ok(self.b.resize(wide, leaf.scalar.ty()))
        };
        (first..).zip(ty.leaves()?).map(receive).collect()
    }

    pub(super) fn direct_call(&mut self, inst: &'p Inst) -> Result<Leaves> {
        let linked = &self.program.linked;
        let callee = linked.callee(self.symbol.module, inst.word(0)?)?;
        let (module, function) = (linked.module(callee), linked.function(callee));
        if function.blocks.is_empty()
            && let Some(leaves) = self.import(inst, module.name_of(callee.id).unwrap_or_default())?
        {
            return Ok(leaves);
        }
        let arguments = self.operands(inst.rest(1))?;
        if signature(self.module.ty(inst.ty)?, arguments.iter().map(|a| a.ty))? != signature_of(module, function)? {
            return Err(malformed!("its types are not those of `{}`", linked.label(callee)));
        }
        if let Some(result) = self.inline(inst, callee, &arguments)? {
            return Ok(result);
        }
        let target = self.b.i64(linked.address(callee)?);
        self.call_to(target, &arguments, self.module.ty(inst.ty)?)
    }

    pub(super) fn indirect_call(&mut self, inst: &Inst) -> Result<Leaves> {
        let (target, arguments) = (self.operand(inst.word(0)?)?.single()?, self.operands(inst.rest(1))?);
        let target = self.b.resize(target, Ty::I64);
        self.call_to(target, &arguments, self.module.ty(inst.ty)?)
    }

    /// Makes one call for each distinct target among the lanes.
    fn call_to(&mut self, target: Value, arguments: &[Operand], result: &Type) -> Result<Leaves> {
        let signature = signature(result, arguments.iter().map(|argument| argument.ty))?;
        self.send(&arguments.iter().flat_map(|argument| argument.leaves.clone()).collect::<Leaves>())?;
        if self.b.shape(target) == Shape::Uniform {
            self.transfer(target, self.mask, signature);
            return self.receive(0, result);
        }
        let (targets, remaining) = (self.keep(target), self.b.local(".still to call", Ty::I1, Shape::Lanes));
        self.b.write(remaining, self.mask);
        self.repeat(
            |lifter, _| lifter.b.read(remaining),
            |lifter, _| {
                let (targets, first) = (lifter.fetch(targets), lifter.b.first_lane(lifter.mask));
                let target = lifter.b.read_lane(targets, first);
                let same = lifter.b.cmp(IntCmp::Eq, targets, target);
                let (lanes, others) = (lifter.b.and(lifter.mask, same), lifter.b.and_not(lifter.mask, same));
                lifter.b.write(remaining, others);
                lifter.transfer(target, lanes, signature);
                Ok(())
            },
        )?;
        self.receive(0, result)
    }

    fn transfer(&mut self, target: Value, lanes: Value, signature: u64) {
        let (signature, context) = (self.b.i64(signature), self.b.i32(self.entry.context));
        self.b.write(self.program.convention.callers, lanes);
        self.b.write(self.program.convention.signature, signature);
        self.split(|next| Terminator::Call { target, context, lanes, return_address: 0, next });
    }
}
