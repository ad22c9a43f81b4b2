//! Lifts one function.

mod atomics;
mod blocks;
mod body;
mod builtins;
mod callee;
mod calls;
mod cooperative;
mod extended;
mod fences;
mod group;
mod images;
mod imports;
mod inline;
mod memory;
mod promotion;
mod resources;
mod subgroup;
mod values;
mod variables;

pub use body::{Body, misplaced_block};
pub use calls::Convention;
use rustc_hash::FxHashMap;
use spirv::Op;
use wavecheck_ir::layout::AddressMap;
use wavecheck_ir::{Builder, Entry, Fault, Origin, Refusal, RemarkKind, Value};
use wavecheck_simt::{Attempts, Wave};

use self::inline::Returning;
use crate::constant::Evaluator;
use crate::error::{Context, Error, Result, malformed, unsupported};
use crate::frame::Frame;
use crate::kernel::NO_KERNEL;
use crate::link::Symbol;
use crate::module::{Definition, Function, Module};
use crate::parse::{Id, Inst};
use crate::program::SpirvProgram;
use crate::pure::{self, Call, Leaves, Operand};
use crate::types::Type;

/// The most scalars that the instructions of one function may handle, which bounds the size of its IR.
const MAX_WORK: u64 = 1 << 22;

pub fn lift(program: &SpirvProgram, symbol: Symbol, entry: Entry) -> Result<wavecheck_ir::Function> {
    let module = program.linked.module(symbol);
    let lifted = Attempts::settle(|attempts| {
        let mut b = Builder::new(module.label(symbol.id), entry.wave_size, &program.info.registers);
        let addresses = Box::new(move |id| address_of(program, symbol.module, id, entry.context));
        let mut attempt =
            Attempt { callers: Vec::new(), copied: 0, work: 0, constants: Evaluator::new(module, addresses) };
        let mut lifter = Lifter::new(&mut b, &mut attempt, attempts, program, symbol, entry)?;
        lifter.whole_function()?;
        lifter.finish();
        Result::Ok(b.finish())
    })?;
    // A module's own faults have been refused by now, so this can only find one of ours.
    wavecheck_ir::verify(&lifted, &program.info.registers).map_err(|error| Error::Internal(error.into()))?;
    Ok(lifted)
}

/// The address of a function or a variable, for the kernels that `context` stands for.
fn address_of(program: &SpirvProgram, module: usize, id: Id, context: u32) -> Result<u64> {
    let (symbol, aperture) = (program.linked.resolve(module, id), program.info.map.shared_aperture);
    let shared = program.linked.variable(symbol).filter(|v| v.storage == spirv::StorageClass::Workgroup);
    if let Some(&offset) = program.linked.private.get(&symbol) {
        return Ok(program.info.map.private_aperture + u64::from(offset));
    }
    let is_trivial = |id| {
        matches!(
            program.linked.module(symbol).definition(id),
            Ok(Definition::Constant(Inst { op: Op::Undef | Op::ConstantNull, .. }))
        )
    };
    if shared.and_then(|variable| variable.initialiser).is_some_and(|id| !is_trivial(id)) {
        return Err(unsupported!("the initialiser of {}, a Workgroup variable", program.linked.label(symbol)));
    }
    let layout = program.kernels.contexts.get(context as usize);
    match layout.and_then(|context| context.shared.get(&symbol)) {
        Some(&offset) => Ok(aperture + u64::from(offset)),
        None if shared.is_some() && context == NO_KERNEL => Ok(aperture),
        None => program.linked.address(symbol),
    }
}

/// What a function and those that are lifted into it have in common.
struct Attempt<'p> {
    /// Those that are being lifted now.
    callers: Vec<Symbol>,
    /// The instructions of the callees that are lifted elsewhere too.
    copied: usize,
    work: u64,
    constants: Evaluator<'p>,
}

struct Lifter<'p, 'd> {
    b: &'d mut Builder<'p>,
    attempt: &'d mut Attempt<'p>,
    attempts: &'d mut Attempts<'p, Symbol>,
    program: &'p SpirvProgram,
    module: &'p Module,
    map: &'static AddressMap,
    symbol: Symbol,
    function: &'p Function,
    frame: &'p Frame,
    entry: Entry,
    body: &'p Body,
    /// Whether it is lifted into a loop of a caller, and whether it is lifted elsewhere too.
    in_loop: bool,
    is_copy: bool,
    returning: Returning,
    /// The lanes that run the current block. There is at least one.
    mask: Value,
    wave: Wave<'p>,
    /// The results that could not be lifted. They stop only the lanes that use them.
    unsupported: FxHashMap<Id, Refusal>,
}

impl<'p, 'd> Lifter<'p, 'd> {
    fn new(
        b: &'d mut Builder<'p>,
        attempt: &'d mut Attempt<'p>,
        attempts: &'d mut Attempts<'p, Symbol>,
        program: &'p SpirvProgram,
        symbol: Symbol,
        entry: Entry,
    ) -> Result<Self> {
        let (module, body) = (program.linked.module(symbol), program.body(symbol)?);
        let frame = program.linked.frames[&symbol].as_ref().map_err(Clone::clone)?;
        attempt.callers.push(symbol);
        Ok(Lifter {
            mask: b.bool(true),
            wave: attempts.start(symbol, &body.graph, module.address_map()),
            b,
            attempt,
            attempts,
            program,
            module,
            map: module.address_map(),
            symbol,
            function: program.linked.function(symbol),
            frame,
            entry,
            body,
            in_loop: false,
            is_copy: false,
            returning: Returning::ToCaller,
            unsupported: FxHashMap::default(),
        })
    }

    /// Hands on what was learnt, and says whether the function ends in another IR block than it started in.
    fn finish(self) -> bool {
        self.attempt.callers.pop();
        self.attempts.finish(self.symbol, self.wave)
    }

    fn begin(&mut self, offset: u32) {
        self.wave.origin = Origin((self.symbol.module as u64) << 32 | u64::from(offset));
        self.b.begin(self.wave.origin);
    }

    /// Runs `lift` for `inst`. If that is unsupported, the lanes that get here say so.
    fn or_report(&mut self, inst: &Inst, lift: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        match lift(self) {
            Err(Error::Unsupported(what)) => {
                self.b.report(Fault::unsupported(what.to_string()), self.mask);
                self.define_unsupported(inst.id, what);
            }
            lifted => lifted.at(inst)?,
        }
        match self.attempt.work > MAX_WORK {
            true => Err(unsupported!("a function that handles over {MAX_WORK} scalars")),
            false => Ok(()),
        }
    }

    /// Lifts any instruction but a phi or a terminator.
    fn instruction(&mut self, inst: &'p Inst) -> Result<()> {
        self.module.decorations(inst.id).supported()?;
        let is_shader = self.module.is_shader;
        // Vulkan gives these a few ulps.
        if is_shader && matches!(inst.op, Op::FDiv | Op::FRem | Op::FMod) {
            self.b.remark(RemarkKind::MayVary, inst.name());
        }
        let leaves = match inst.op {
            Op::Variable => return self.variable(inst),
            _ if self.frame.pointers.contains_key(&inst.id) => return Ok(()),
            Op::Store if self.frame.pointers.contains_key(&inst.operands[0]) => return Ok(()),
            Op::Store => return self.store_instruction(inst),
            Op::CopyMemory if is_shader => {
                let leaves = self.load_logical(inst.word(1)?)?;
                return self.store_logical(inst.word(0)?, leaves);
            }
            Op::CopyMemory | Op::CopyMemorySized => return self.copy_instruction(inst),
            Op::RestoreMemoryINTEL => return self.restore_stack(inst),
            Op::ControlBarrier | Op::ControlBarrierArriveINTEL | Op::ControlBarrierWaitINTEL | Op::GroupWaitEvents => {
                return self.barrier_instruction(inst);
            }
            Op::MemoryBarrier => {
                self.fence(self.fence_of(inst, 0)?);
                Leaves::new()
            }
            Op::Undef => self.garbage(self.module.ty(inst.ty)?)?,
            Op::Load => self.load_instruction(inst)?,
            Op::VariableLengthArrayINTEL => self.grow_stack(inst)?,
            Op::SaveMemoryINTEL => self.save_stack(),
            Op::FunctionCall => self.direct_call(inst)?,
            Op::FunctionPointerCallINTEL => self.indirect_call(inst)?,
            Op::ExtInst => self.extended(inst)?,
            Op::ReadClockKHR => self.clock(self.module.ty(inst.ty)?)?,
            Op::GroupAsyncCopy => self.async_copy(inst)?,
            Op::AccessChain | Op::InBoundsAccessChain
                if is_shader && let Some(pointer) = self.descriptor_chain(inst)? =>
            {
                pointer
            }
            Op::ArrayLength if is_shader => self.array_length(inst)?,
            _ if is_shader && inst.name().contains("Image") && !inst.operands.is_empty() => {
                self.image_instruction(inst)?
            }
            Op::Phi => return Err(malformed!("it does not stand at the start of its block")),
            _ if inst.name().starts_with("Atomic") => {
                self.fenced(self.fence_of(inst, 1)?, |lifter| lifter.atomic_instruction(inst))?
            }
            _ if inst.name().starts_with("Group") || inst.name().starts_with("Subgroup") => self.collective(inst)?,
            Op::CooperativeMatrixLoadKHR
            | Op::CooperativeMatrixStoreKHR
            | Op::CooperativeMatrixMulAddKHR
            | Op::CooperativeMatrixLengthKHR => self.cooperative_instruction(inst)?,
            Op::AsmCallINTEL => self.assembly(inst)?,
            op if pure::instruction(op).is_some() => self.pure(inst)?,
            op => return Err(unsupported!(Opcode(op))),
        };
        match inst.id {
            0 => Ok(()),
            id => self.define(id, leaves),
        }
    }

    fn pure(&mut self, inst: &'p Inst) -> Result<Leaves> {
        let (ids, literals) = inst.ids_and_literals();
        let operands = self.operands(ids)?;
        let call = Call { literals, ..self.call(inst, inst.name(), &operands)? };
        match (self.within_window(inst, &call)?, pure::instruction_for(inst.op, &call)) {
            (Some(pointer), _) => Ok(pointer),
            (None, meaning) => meaning.ok_or_else(|| unsupported!("Op{}", inst.name()))?.apply(self.b, &call),
        }
    }

    /// The use of a meaning that gives the result of `inst`.
    fn call<'a>(&self, inst: &Inst, name: &'static str, operands: &'a [Operand<'a>]) -> Result<Call<'a>>
    where
        'p: 'a,
    {
        let (module, result) = (self.module, self.module.ty(inst.ty)?);
        let contexts = &self.program.kernels.contexts;
        let modes = contexts.get(self.entry.context as usize).map(|context| context.modes).unwrap_or_default();
        Ok(Call { name, module, result, operands, literals: &[], decorations: module.decorations(inst.id), modes })
    }

    fn garbage(&mut self, ty: &Type) -> Result<Leaves> {
        Ok(ty.leaves()?.iter().map(|leaf| leaf.scalar.garbage(self.b)).collect())
    }

    /// `value` as the integer result of `inst`.
    fn integer_result(&mut self, inst: &Inst, value: Value) -> Result<Leaves> {
        let scalar = self.module.ty(inst.ty)?.scalar()?;
        let value = self.b.resize(value, scalar.ty());
        Ok(smallvec::smallvec![pure::wrap(self.b, value, scalar.bits())])
    }
}
