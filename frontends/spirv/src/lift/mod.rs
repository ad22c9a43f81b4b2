//! Lifts one function.
//!
//! What is the same in every lane is kept uniform, since that is far cheaper. A first attempt assumes that every phi is
//! uniform and that no loop diverges. If it finds otherwise, the function is lifted again with what was learnt.

mod atomics;
mod body;
mod builtins;
mod calls;
mod divergence;
mod extended;
mod flow;
mod group;
mod imports;
mod memory;
mod subgroup;
mod values;
mod variables;

pub use calls::Convention;
use rustc_hash::FxHashMap;
use spirv::Op;
use wavecheck_ir::layout::AddressMap;
use wavecheck_ir::{Builder, Entry, Fault, Origin, Reg, Space, Value};

use self::body::Body;
use self::divergence::Divergence;
use crate::constant::Evaluator;
use crate::error::{Context, Error, Result, malformed, unsupported};
use crate::frame::Frame;
use crate::kernel::NO_KERNEL;
use crate::link::Symbol;
use crate::module::{Function, Module};
use crate::parse::{Id, Inst};
use crate::program::SpirvProgram;
use crate::pure::{self, Call, Leaves, Meaning, Operand};
use crate::types::Type;

/// After this many attempts, nothing more is assumed.
const MAX_ATTEMPTS: usize = 8;
/// The most scalars that the instructions of one function may handle, which bounds the size of its IR.
const MAX_WORK: u64 = 1 << 24;

pub fn lift(program: &SpirvProgram, symbol: Symbol, entry: Entry) -> Result<wavecheck_ir::Function> {
    let (module, function) = (program.linked.module(symbol), program.linked.function(symbol));
    if function.blocks.is_empty() {
        return Err(program.linked.undefined(symbol));
    }
    module.decorations(symbol.id).supported()?;
    let frame = program.linked.frames[&symbol].as_ref().map_err(Clone::clone)?;
    let body = Body::new(module, function)?;
    let mut divergence = Divergence::new(&body.schedule);
    for attempt in 1.. {
        if attempt == MAX_ATTEMPTS {
            divergence.assume_nothing();
        }
        let mut b = Builder::new(module.label(symbol.id), entry.wave_size, &program.info.registers);
        let mut lifter = Lifter {
            mask: b.bool(true),
            b,
            program,
            module,
            map: module.address_map(),
            symbol,
            function,
            frame,
            entry,
            body: &body,
            divergence: &mut divergence,
            constants: Evaluator::new(
                module,
                Box::new(move |id| address_of(program, symbol.module, id, entry.context)),
            ),
            now: (0, 0),
            origin: Origin::default(),
            work: 0,
            waiting: Vec::new(),
            phis: FxHashMap::default(),
            windows: FxHashMap::default(),
            values: Default::default(),
            variables: Default::default(),
        };
        lifter.function()?;
        let lifted = lifter.b.finish();
        if !divergence.take_news() {
            // The checks above name the id at fault. This one catches whatever they let through.
            let verified = wavecheck_ir::verify(&lifted, &program.info.registers);
            return verified.map(|()| lifted).map_err(|error| malformed!("ill-typed code in {error}"));
        }
    }
    unreachable!("an attempt that assumes nothing learns nothing")
}

/// The address of a function or a variable, for the kernels that `context` stands for.
fn address_of(program: &SpirvProgram, module: usize, id: Id, context: u32) -> Result<u64> {
    let (symbol, aperture) = (program.linked.resolve(module, id), program.info.map.shared_aperture);
    let is_shared = program.linked.variable(symbol).is_some_and(|v| v.storage == spirv::StorageClass::Workgroup);
    let layout = program.kernels.layouts.get(context as usize);
    match layout.and_then(|layout| layout.variables.get(&symbol)) {
        Some(&offset) => Ok(aperture + u64::from(offset)),
        None if is_shared && context == NO_KERNEL => Ok(aperture),
        None => program.linked.address(symbol),
    }
}

struct Lifter<'p, 'd> {
    b: Builder<'p>,
    program: &'p SpirvProgram,
    module: &'p Module,
    map: &'static AddressMap,
    symbol: Symbol,
    function: &'p Function,
    frame: &'p Frame,
    entry: Entry,
    body: &'p Body,
    divergence: &'d mut Divergence<'p>,
    constants: Evaluator<'p>,
    /// The position of the block being lifted, and the number of the instruction, from 1.
    now: (usize, usize),
    origin: Origin,
    work: u64,
    /// The lanes that run the current block. There is at least one.
    mask: Value,
    /// For each block, the lanes that wait at it or are running it.
    waiting: Vec<Reg>,
    /// The registers through which edges feed the leaves of phis.
    phis: FxHashMap<(Id, usize), Reg>,
    /// The pointers that are known to lie in shared or in private memory.
    windows: FxHashMap<Id, Space>,
    values: values::Values,
    variables: variables::Variables,
}

impl<'p> Lifter<'p, '_> {
    fn begin(&mut self, offset: u32) {
        self.origin = Origin((self.symbol.module as u64) << 32 | u64::from(offset));
        self.b.begin(self.origin);
    }

    /// Runs `lift` for `inst`. If that is unsupported, the lanes that get here say so.
    fn attempt(&mut self, inst: &Inst, lift: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        match lift(self) {
            Err(Error::Unsupported(what)) => {
                self.b.report(Fault::unsupported(&what), self.mask);
                self.define_unsupported(inst.id, what);
            }
            lifted => lifted.at(inst)?,
        }
        match self.work > MAX_WORK {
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
            op => self.pure(inst, pure::instruction(op).ok_or_else(|| unsupported!("Op{op:?}"))?)?,
        };
        match inst.id {
            0 => Ok(()),
            id => self.define(id, leaves),
        }
    }

    fn pure(&mut self, inst: &'p Inst, meaning: Meaning) -> Result<Leaves> {
        let (ids, literals) = inst.ids_and_literals();
        let operands = self.operands(ids)?;
        let call = Call { literals, ..self.call(inst, inst.name(), &operands)? };
        match self.within_window(inst, &call)? {
            Some(pointer) => Ok(pointer),
            None => meaning.apply(&mut self.b, &call),
        }
    }

    /// The use of a meaning that gives the result of `inst`.
    fn call<'a>(&self, inst: &Inst, name: &'static str, operands: &'a [Operand<'a>]) -> Result<Call<'a>>
    where
        'p: 'a,
    {
        let (module, result) = (self.module, self.module.ty(inst.ty)?);
        Ok(Call { name, module, result, operands, literals: &[], decorations: module.decorations(inst.id) })
    }

    fn garbage(&mut self, ty: &Type) -> Result<Leaves> {
        Ok(ty.leaves()?.iter().map(|leaf| leaf.scalar.garbage(&mut self.b)).collect())
    }

    /// `value` as the integer result of `inst`.
    fn integer_result(&mut self, inst: &Inst, value: Value) -> Result<Leaves> {
        let scalar = self.module.ty(inst.ty)?.scalar()?;
        let value = self.b.resize(value, scalar.ty());
        Ok(smallvec::smallvec![pure::wrap(&mut self.b, value, scalar.bits())])
    }
}
