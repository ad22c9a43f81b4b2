//! Checks a function against the IR's contract. In a function that passes:
//!
//! * the wave's size is a power of two up to 64;
//! * each block of the layout stands there once and has a terminator, whose targets are in the layout too;
//! * each value that is not a constant is defined once, and used only later in that block;
//! * each register exists, and each instruction has the operands, mask and results that its kind wants, with the right
//!   types, and uniform where they must be.
//!
//! The JIT leans on all of this for memory safety, and does not check again.

use cranelift_entity::{EntitySet, SecondaryMap};

use crate::{
    Access, Block, Builtin, Function, Inst, Kind, Op, Reg, Registers, Shape, Space, Terminator, Ty, Update, Value,
};

/// Always a bug in a frontend.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{function}, {block}: {problem}")]
pub struct VerifyError {
    pub function: String,
    pub block: Block,
    pub problem: String,
}

pub fn verify(function: &Function, registers: &Registers) -> Result<(), VerifyError> {
    let error = |block, problem: String| VerifyError { function: function.name.clone(), block, problem };
    let entry = Block::from_u32(0);
    if !function.wave_size.is_power_of_two() || function.wave_size > 64 || function.layout.is_empty() {
        return Err(error(entry, format!("no entry block, or a wave of {} lanes", function.wave_size)));
    }
    let is_wave_register = |&reg: &Reg| matches!(reg, Reg::Wave(_)) && function.register(registers, reg).is_some();
    if !function.preserved.iter().all(is_wave_register) {
        return Err(error(entry, "a preserved register is not one of the wave's".into()));
    }
    let mut laid_out = EntitySet::new();
    if let Some(&block) = function.layout.iter().find(|&&block| !laid_out.insert(block)) {
        return Err(error(block, "it is filled twice".into()));
    }
    let mut verifier = Verifier { function, registers, home: SecondaryMap::new() };
    for &block in &function.layout {
        let data = &function.blocks[block];
        for inst in &data.insts {
            let refuse = |problem| error(block, format!("{problem} in `{}`", function.inst_text(registers, inst)));
            if !inst.args.iter().chain(&inst.mask).all(|&value| verifier.is_visible(value, block)) {
                return Err(refuse("a value from another block"));
            }
            if !inst.results.iter().all(|&value| verifier.define(value, block)) {
                return Err(refuse("a second definition"));
            }
            if verifier.is_well_typed(inst) != Some(true) {
                return Err(refuse("wrong operands"));
            }
        }
        let terminator = data.terminator.as_ref().ok_or_else(|| error(block, "no terminator".into()))?;
        if !terminator.operands().iter().all(|&value| verifier.is_visible(value, block))
            || !terminator.successors().iter().all(|&target| laid_out.contains(target))
            || !verifier.is_well_typed_terminator(terminator)
        {
            return Err(error(
                block,
                format!("wrong operands or an empty target in `{}`", function.terminator_text(terminator)),
            ));
        }
    }
    Ok(())
}

struct Verifier<'a> {
    function: &'a Function,
    registers: &'a Registers,
    home: SecondaryMap<Value, Option<Block>>,
}

impl Verifier<'_> {
    fn is_visible(&self, value: Value, block: Block) -> bool {
        self.function.values.get(value).is_some_and(|data| data.constant.is_some() || self.home[value] == Some(block))
    }

    fn define(&mut self, value: Value, block: Block) -> bool {
        self.function.values[value].constant.is_none() && self.home[value].replace(block).is_none()
    }

    fn ty(&self, value: Value) -> Ty {
        self.function.values[value].ty
    }

    fn shape(&self, value: Value) -> Shape {
        self.function.values[value].shape
    }

    fn is(&self, value: Value, ty: Ty, shape: Shape) -> bool {
        self.ty(value) == ty && self.shape(value) == shape
    }

    /// Whether the value may stand where one of this type and shape is wanted.
    fn fits(&self, value: Value, ty: Ty, shape: Shape) -> bool {
        self.ty(value) == ty && self.shape(value) <= shape
    }

    /// The type and shape that a row of registers shares.
    fn row(&self, kind: &Kind) -> Option<(Ty, Shape)> {
        let declared = |reg| self.function.register(self.registers, reg).map(|data| (data.ty, data.shape));
        let first = declared(kind.registers().next()?)?;
        kind.registers().all(|reg| declared(reg) == Some(first)).then_some(first)
    }

    fn gives(&self, op: Op, operands: &[Ty], result: Ty) -> Option<bool> {
        let signature = op.signature(*operands.get(op.controlling_operand())?)?;
        Some(signature.result == result && signature.operands.iter().flatten().eq(operands))
    }

    fn addresses(&self, access: &Access, address: Value) -> bool {
        let sized = matches!(access.bytes, 1 | 2) || access.bytes.is_multiple_of(4);
        sized && (1..=Access::MAX_BYTES).contains(&access.bytes) && self.ty(address) == access.space.address_type()
    }

    fn is_well_typed(&self, inst: &Inst) -> Option<bool> {
        use Shape::{Lanes, Uniform};
        let types: smallvec::SmallVec<[Ty; 4]> = inst.args.iter().map(|&arg| self.ty(arg)).collect();
        let widest = inst.args.iter().map(|&arg| self.shape(arg)).max().unwrap_or(Uniform);
        let masked = inst.mask.is_some();
        let typed = match (&inst.kind, &inst.args[..], &inst.results[..], masked) {
            (Kind::Op(op), _, &[r], false) => self.gives(*op, &types, self.ty(r))? && self.shape(r) == widest,
            (Kind::Routine(routine), args, &[r], false) => {
                (1..=4).contains(&args.len()) && self.is(r, routine.result, widest)
            }
            (Kind::WaveRoutine(_), _, results, true) => {
                types.iter().all(|&ty| ty == Ty::I32)
                    && (1..=crate::WaveRoutine::MAX_RESULTS).contains(&results.len())
                    && results.iter().all(|&r| self.is(r, Ty::I32, Lanes))
            }
            (Kind::Builtin(builtin), [], &[r], false) => match *builtin {
                Builtin::LaneId => self.is(r, Ty::I32, Lanes),
                Builtin::LocalId(axis) => axis < 3 && self.is(r, Ty::I32, Lanes),
                Builtin::LiveLanes => self.is(r, Ty::I1, Lanes),
                Builtin::GroupId(axis)
                | Builtin::GroupCount(axis)
                | Builtin::GroupSize(axis)
                | Builtin::GlobalOffset(axis) => axis < 3 && self.shape(r) == Uniform,
                _ => self.shape(r) == Uniform,
            },
            (Kind::Garbage(_), [], &[r], false) => !matches!(self.ty(r), Ty::I8 | Ty::I16),
            (Kind::Order(_) | Kind::LaneBarrier | Kind::Remark(_), [], [], false) => true,
            (Kind::Read(_), [], &[r], false) => self.row(&inst.kind)? == (self.ty(r), self.shape(r)),
            (Kind::Write(_), &[value], [], _) => {
                let (ty, shape) = self.row(&inst.kind)?;
                self.fits(value, ty, shape) && masked == (shape == Lanes && ty != Ty::I1)
            }
            (Kind::ReadIndexed { .. }, &[index], &[r], false) => {
                let (ty, shape) = self.row(&inst.kind)?;
                ty == Ty::I32 && self.is(r, ty, shape) && self.is(index, Ty::I32, Uniform)
            }
            (Kind::WriteIndexed { .. }, &[value, index], [], true) => {
                let (ty, shape) = self.row(&inst.kind)?;
                ty == Ty::I32 && self.fits(value, ty, shape) && self.is(index, Ty::I32, Uniform)
            }
            (Kind::MaskToBits, &[mask], &[r], false) => self.ty(mask) == Ty::I1 && self.is(r, Ty::I64, Uniform),
            (Kind::BitsToMask, &[bits], &[r], false) => {
                self.ty(bits) >= Ty::I32 && widest == Uniform && self.is(r, Ty::I1, Lanes)
            }
            (Kind::ReadLane, &[value, lane], &[r], false) => {
                self.is(value, self.ty(r), Lanes) && self.shape(r) == Uniform && self.is(lane, Ty::I32, Uniform)
            }
            (Kind::Shuffle, &[value, lane], &[r], false) | (Kind::Scatter, &[value, lane], &[r], true) => {
                self.ty(value) != Ty::I1 && self.is(r, self.ty(value), Lanes) && self.ty(lane) == Ty::I32
            }
            (Kind::Scan(op), &[value, _], &[r], true) => {
                self.ty(value) != Ty::I1 && self.is(r, self.ty(value), Lanes) && self.gives(*op, &types, self.ty(r))?
            }
            (Kind::Load(access), &[address], results, true) => {
                let shape = if matches!(access.space, Space::Global | Space::Shared) { widest } else { Lanes };
                self.addresses(access, address)
                    && results.len() == access.words()
                    && results.iter().all(|&r| self.is(r, Ty::I32, shape))
            }
            (Kind::Store(access), [address, words @ ..], [], true) => {
                self.addresses(access, *address)
                    && words.len() == access.words()
                    && words.iter().all(|&word| self.ty(word) == Ty::I32)
            }
            (Kind::Atomic(access, update), [address, value, rest @ ..], &[r], true) => {
                let ty = self.ty(*value);
                let operands: Vec<Ty> = [ty].into_iter().chain(types[1..].iter().copied()).collect();
                let updates = match update {
                    Update::Op(op) => self.gives(*op, &operands, ty)?,
                    Update::Routine(routine) => routine.result == ty,
                };
                updates
                    && self.addresses(access, *address)
                    && access.bytes == ty.bytes()
                    && rest.len() <= 1
                    && !types.contains(&Ty::I1)
                    && self.is(r, ty, Lanes)
            }
            (Kind::StoreInFlight(access), &[address, ticket], [], true) => {
                self.addresses(access, address) && self.is(ticket, Ty::I32, Uniform)
            }
            (Kind::StoresLanded, &[ticket], [], false) => self.is(ticket, Ty::I32, Uniform),
            (Kind::Print(_), _, &[r], true) => !types.contains(&Ty::I1) && self.is(r, Ty::I32, Lanes),
            (Kind::Report(_), args, [], true) => args.len() <= 1 && args.iter().all(|&a| self.is(a, Ty::I64, Uniform)),
            _ => false,
        };
        Some(typed && inst.mask.is_none_or(|mask| self.ty(mask) == Ty::I1))
    }

    fn is_well_typed_terminator(&self, terminator: &Terminator) -> bool {
        let is_mask = |value| self.ty(value) == Ty::I1;
        match *terminator {
            Terminator::Jump(_) | Terminator::Return | Terminator::Exit => true,
            Terminator::Branch { condition, .. } => self.is(condition, Ty::I1, Shape::Uniform),
            Terminator::Switch { index, .. } => self.is(index, Ty::I32, Shape::Uniform),
            Terminator::Call { target, context, lanes, .. } | Terminator::Leave { target, context, lanes } => {
                self.is(target, Ty::I64, Shape::Uniform) && self.is(context, Ty::I32, Shape::Uniform) && is_mask(lanes)
            }
            Terminator::Barrier { rendezvous, lanes, .. } if crate::Rendezvous::NAMED.contains(&rendezvous) => {
                lanes.is_some_and(|word| self.is(word, Ty::I32, Shape::Uniform))
            }
            Terminator::Barrier { lanes, .. } => lanes.is_none_or(is_mask),
            Terminator::Fault { lanes, .. } => is_mask(lanes),
        }
    }
}
