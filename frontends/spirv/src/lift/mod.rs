//! Lifts one function.
//!
//! What is the same in every lane is kept uniform, since that is far cheaper. A first attempt assumes that every phi is
//! uniform and that no loop diverges. If it finds otherwise, the function is lifted again with what was learnt.

mod atomics;
mod body;
mod builtins;
mod callee;
mod calls;
mod divergence;
mod extended;
mod flow;
mod group;
mod imports;
mod inline;
mod memory;
mod phis;
mod promotion;
mod subgroup;
mod values;
mod variables;

pub use body::{Body, misplaced_block};
pub use calls::Convention;
use rustc_hash::FxHashMap;
use spirv::Op;
use wavecheck_ir::layout::AddressMap;
use wavecheck_ir::{Builder, Entry, Fault, Origin, Space, Value};

use self::body::Moment;
use self::divergence::Divergence;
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

/// After this many attempts, nothing more is assumed.
const MAX_ATTEMPTS: usize = 8;
/// The most scalars that the instructions of one function may handle, which bounds the size of its IR.
const MAX_WORK: u64 = 1 << 22;

pub fn lift(program: &SpirvProgram, symbol: Symbol, entry: Entry) -> Result<wavecheck_ir::Function> {
    let (module, mut learnt) = (program.linked.module(symbol), FxHashMap::default());
    for number in 1.. {
        let mut b = Builder::new(module.label(symbol.id), entry.wave_size, &program.info.registers);
        let addresses = Box::new(move |id| address_of(program, symbol.module, id, entry.context));
        let mut attempt = Attempt {
            assumes_nothing: number >= MAX_ATTEMPTS,
            learnt,
            has_news: false,
            functions: 0,
            callers: Vec::new(),
            copied: 0,
            work: 0,
            constants: Evaluator::new(module, addresses),
        };
        let mut lifter = Lifter::new(&mut b, &mut attempt, program, symbol, entry)?;
        lifter.whole_function()?;
        lifter.finish();
        if !attempt.has_news {
            // A module's own faults have been refused by now, so this can only find one of ours.
            let lifted = b.finish();
            let verified = wavecheck_ir::verify(&lifted, &program.info.registers);
            return verified.map(|()| lifted).map_err(|error| Error::Internal(error.into()));
        }
        learnt = attempt.learnt;
    }
    unreachable!("an attempt that assumes nothing learns nothing")
}

/// The address of a function or a variable, for the kernels that `context` stands for.
fn address_of(program: &SpirvProgram, module: usize, id: Id, context: u32) -> Result<u64> {
    let (symbol, aperture) = (program.linked.resolve(module, id), program.info.map.shared_aperture);
    let shared = program.linked.variable(symbol).filter(|v| v.storage == spirv::StorageClass::Workgroup);
    let is_undefined = |id| matches!(program.linked.module(symbol).definition(id), Ok(Definition::Constant(inst)) if inst.op == Op::Undef);
    if shared.and_then(|variable| variable.initialiser).is_some_and(|id| !is_undefined(id)) {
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
    assumes_nothing: bool,
    /// What earlier attempts found out about each of them, by the order in which they are met.
    learnt: FxHashMap<(usize, Symbol), Divergence<'p>>,
    has_news: bool,
    /// How many have been met, and those that are being lifted now.
    functions: usize,
    callers: Vec<Symbol>,
    /// The instructions of the callees that are lifted elsewhere too.
    copied: usize,
    work: u64,
    constants: Evaluator<'p>,
}

struct Lifter<'p, 'd> {
    b: &'d mut Builder<'p>,
    attempt: &'d mut Attempt<'p>,
    program: &'p SpirvProgram,
    module: &'p Module,
    map: &'static AddressMap,
    symbol: Symbol,
    function: &'p Function,
    frame: &'p Frame,
    entry: Entry,
    body: &'p Body,
    /// Its place among the attempt's functions.
    number: usize,
    divergence: Divergence<'p>,
    /// Whether it is lifted into a loop of a caller, and whether it is lifted elsewhere too.
    in_loop: bool,
    is_copy: bool,
    returning: Returning,
    now: Moment,
    origin: Origin,
    /// The lanes that run the current block. There is at least one.
    mask: Value,
    /// The pointers that are known to lie in shared or in private memory.
    windows: FxHashMap<Id, Space>,
    flow: flow::Flow,
    phis: phis::Phis,
    values: values::Values,
}

impl<'p, 'd> Lifter<'p, 'd> {
    fn new(
        b: &'d mut Builder<'p>,
        attempt: &'d mut Attempt<'p>,
        program: &'p SpirvProgram,
        symbol: Symbol,
        entry: Entry,
    ) -> Result<Self> {
        let (module, body, number) = (program.linked.module(symbol), program.body(symbol)?, attempt.functions);
        let frame = program.linked.frames[&symbol].as_ref().map_err(Clone::clone)?;
        let divergence = attempt.learnt.remove(&(number, symbol)).unwrap_or_else(|| Divergence::new(&body.schedule));
        attempt.functions += 1;
        attempt.callers.push(symbol);
        let mut lifter = Lifter {
            mask: b.bool(true),
            b,
            attempt,
            program,
            module,
            map: module.address_map(),
            symbol,
            function: program.linked.function(symbol),
            frame,
            entry,
            body,
            number,
            divergence,
            in_loop: false,
            is_copy: false,
            returning: Returning::ToCaller,
            now: (0, 0),
            origin: Origin::default(),
            windows: FxHashMap::default(),
            flow: Default::default(),
            phis: Default::default(),
            values: Default::default(),
        };
        if lifter.attempt.assumes_nothing {
            let barriers: Vec<_> = (0..body.schedule.nodes.len()).filter(|&at| lifter.has_barrier(at)).collect();
            lifter.divergence.assume_nothing(barriers.into_iter());
        }
        Ok(lifter)
    }

    /// Hands on what was learnt, and says whether the function ends in another IR block than it started in.
    fn finish(mut self) -> bool {
        self.attempt.has_news |= self.divergence.take_news();
        self.attempt.learnt.insert((self.number, self.symbol), self.divergence);
        self.attempt.callers.pop();
        self.values.has_moved_on
    }

    fn begin(&mut self, offset: u32) {
        self.origin = Origin((self.symbol.module as u64) << 32 | u64::from(offset));
        self.b.begin(self.origin);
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
        let leaves = match inst.op {
            Op::Variable => return self.variable(inst),
            _ if self.frame.pointers.contains_key(&inst.id) => return Ok(()),
            Op::Store if self.frame.pointers.contains_key(&inst.operands[0]) => return Ok(()),
            Op::Store => return self.store_instruction(inst),
            Op::CopyMemory | Op::CopyMemorySized => return self.copy_instruction(inst),
            Op::RestoreMemoryINTEL => return self.restore_stack(inst),
            Op::ControlBarrier | Op::ControlBarrierArriveINTEL | Op::ControlBarrierWaitINTEL | Op::GroupWaitEvents => {
                return self.barrier_instruction(inst);
            }
            Op::MemoryBarrier => {
                self.b.fence();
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
            Op::Phi => return Err(malformed!("it does not stand at the start of its block")),
            _ if inst.name().starts_with("Atomic") => self.atomic_instruction(inst)?,
            _ if inst.name().starts_with("Group") || inst.name().starts_with("Subgroup") => self.collective(inst)?,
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
