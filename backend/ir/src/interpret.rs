//! A plain interpreter: the IR's contract, one lane at a time. The JIT and the passes are tested against it.

use cranelift_entity::SecondaryMap;

use crate::{
    Access, Block, Builtin, Fault, FaultKind, Function, Inst, Kind, Reg, Registers, Shape, Terminator, Update, Value,
};

/// A value or a register, zero-extended. A uniform one is the same in every lane.
pub type Lanes = [u64; 64];

/// All that lies outside the wave.
pub trait World {
    fn builtin(&mut self, builtin: Builtin, lane: usize) -> u64;

    fn garbage(&mut self) -> u64;

    /// The bytes that a lane accesses, if they exist. `address` does not have the access's offset yet.
    fn memory(&mut self, access: &Access, address: u64, lane: usize) -> Option<&mut [u8]>;

    /// Is shown each fence, print, remark and the like, and each report after which the wave goes on.
    fn notice(&mut self, _inst: &Inst, _lanes: u64) {}
}

/// One call of a verified function.
pub struct Frame<'a> {
    function: &'a Function,
    registers: &'a Registers,
    block: Block,
    locals: Vec<Lanes>,
    values: SecondaryMap<Value, Lanes>,
}

#[derive(Debug)]
pub enum Stop<'a> {
    /// A terminator that leaves the function, for good or for a while, and its operands. A mask is given as bits.
    Left(&'a Terminator, Vec<u64>),
    Fault {
        fault: &'a Fault,
        lanes: u64,
    },
    OutOfBounds {
        lane: usize,
        address: u64,
    },
    OutOfBlocks,
}

impl<'a> Frame<'a> {
    pub fn new(function: &'a Function, registers: &'a Registers) -> Frame<'a> {
        let (locals, values) = (vec![[0; 64]; function.locals.len()], SecondaryMap::with_default([0; 64]));
        Frame { function, registers, block: function.layout[0], locals, values }
    }

    /// Runs up to so many `blocks`. After a call, a barrier or the last of them, running it again goes on from there.
    pub fn run(&mut self, wave: &mut [Lanes], world: &mut dyn World, blocks: u64) -> Stop<'a> {
        for _ in 0..blocks {
            let block = &self.function.blocks[self.block];
            if let Err(stop) = block.insts.iter().try_for_each(|inst| self.inst(inst, wave, world)) {
                return stop;
            }
            let terminator = block.terminator.as_ref().expect("a verified block has a terminator");
            self.block = match *terminator {
                Terminator::Jump(target) => target,
                Terminator::Branch { condition, then, otherwise } => [otherwise, then][self.get(condition)[0] as usize],
                Terminator::Switch { index, ref targets, default } => {
                    *targets.get(self.get(index)[0] as usize).unwrap_or(&default)
                }
                Terminator::Fault { ref fault, lanes } => return Stop::Fault { fault, lanes: self.bits(lanes) },
                _ => {
                    self.block = terminator.successors().first().copied().unwrap_or(self.block);
                    let is_mask = |value: Value| self.function.values[value].ty.bits() == 1;
                    let word = |value| if is_mask(value) { self.bits(value) } else { self.get(value)[0] };
                    return Stop::Left(terminator, terminator.operands().into_iter().map(word).collect());
                }
            };
        }
        Stop::OutOfBlocks
    }

    fn inst(&mut self, inst: &'a Inst, wave: &mut [Lanes], world: &mut dyn World) -> Result<(), Stop<'a>> {
        let (function, size) = (self.function, self.function.wave_size as usize);
        let args: Vec<Lanes> = inst.args.iter().map(|&arg| self.get(arg)).collect();
        let mask = inst.mask.map_or(function.all_lanes(), |mask| self.bits(mask));
        let active = || (0..size).filter(move |lane| mask >> lane & 1 != 0);
        let operands = |lane: usize| [0, 1, 2, 3].map(|index| args.get(index).map_or(0, |arg| arg[lane]));
        let ty = |index: usize| function.values[inst.args[index]].ty;
        let apply = |op: crate::Op, ty, [a, b, c, _]: [u64; 4]| {
            op.evaluate(ty, [a, b, c]).expect("a verified op has a meaning")
        };
        let indexed = |first: Reg, count: u32, index: &Lanes| first.after((index[0] as u32).min(count - 1));
        let out_of_bounds = |lane: usize| Stop::OutOfBounds { lane, address: args[0][lane] };
        let each = |lane: &mut dyn FnMut(usize) -> u64| std::array::from_fn(|at| lane(at % size));
        let result: Lanes = match &inst.kind {
            &Kind::Op(op) => each(&mut |lane| apply(op, ty(op.controlling_operand()), operands(lane))),
            Kind::Routine(routine) => each(&mut |lane| (routine.function)(operands(lane))),
            Kind::Builtin(Builtin::LaneId) => each(&mut |lane| lane as u64),
            &Kind::Builtin(builtin) => each(&mut |lane| world.builtin(builtin, lane)),
            Kind::Garbage(_) => each(&mut |_| world.garbage()),
            &Kind::Read(reg) => *self.register(reg, wave),
            &Kind::ReadIndexed { first, count } => *self.register(indexed(first, count, &args[0]), wave),
            &Kind::Write(reg) => self.write(reg, &args[0], mask, wave),
            &Kind::WriteIndexed { first, count } => self.write(indexed(first, count, &args[1]), &args[0], mask, wave),
            Kind::MaskToBits => [self.bits(inst.args[0]); 64],
            Kind::BitsToMask => each(&mut |lane| args[0][0] >> lane),
            Kind::ReadLane | Kind::Shuffle => each(&mut |lane| args[0][args[1][lane] as usize % size]),
            Kind::Scatter => each(&mut |lane| {
                active().rfind(|&from| args[1][from] as usize % size == lane).map_or(0, |from| args[0][from])
            }),
            &Kind::Scan(op) => each(&mut |lane| {
                let values = active().take_while(|&from| from <= lane).map(|from| args[0][from]);
                values.reduce(|sum, value| apply(op, ty(0), [sum, value, 0, 0])).unwrap_or(args[1][lane])
            }),
            Kind::WaveRoutine(routine) => {
                let planes: Vec<_> = args.iter().map(|arg| arg.map(|word| word as u32)).collect();
                let mut results = vec![[0; 64]; inst.results.len()];
                (routine.function)(&Vec::from_iter(&planes), &mut results);
                for (&result, plane) in inst.results.iter().zip(results) {
                    self.values[result] = each(&mut |lane| plane[lane].into());
                }
                return Ok(());
            }
            Kind::Load(access) => {
                for lane in active() {
                    let bytes = world.memory(access, args[0][lane], lane).ok_or_else(|| out_of_bounds(lane))?;
                    for (&result, word) in inst.results.iter().zip(bytes.chunks(4)) {
                        match function.values[result].shape {
                            Shape::Uniform => self.values[result] = [number(word); 64],
                            Shape::Lanes => self.values[result][lane] = number(word),
                        }
                    }
                }
                return Ok(());
            }
            Kind::Store(access) => {
                for lane in active() {
                    let bytes = world.memory(access, args[0][lane], lane).ok_or_else(|| out_of_bounds(lane))?;
                    bytes.chunks_mut(4).zip(&args[1..]).for_each(|(word, value)| put(word, value[lane]));
                }
                return Ok(());
            }
            Kind::Atomic(access, update) => {
                let mut old = [0; 64];
                for lane in active() {
                    let bytes = world.memory(access, args[0][lane], lane).ok_or_else(|| out_of_bounds(lane))?;
                    let [_, value, comparand, _] = operands(lane);
                    old[lane] = number(bytes);
                    let new = match update {
                        &Update::Op(op) => apply(op, ty(1), [old[lane], value, comparand, 0]),
                        Update::Routine(routine) => (routine.function)([old[lane], value, comparand, 0]),
                    };
                    put(bytes, new);
                }
                old
            }
            Kind::Report(fault) if mask != 0 && !matches!(fault.kind, FaultKind::MissingWait | FaultKind::Hazard) => {
                return Err(Stop::Fault { fault, lanes: mask });
            }
            _ => {
                world.notice(inst, mask);
                [0; 64]
            }
        };
        if let Some(&value) = inst.results.first() {
            let data = function.values[value];
            let result = if data.shape == Shape::Uniform { [result[0]; 64] } else { result };
            self.values[value] = result.map(|bits| bits & data.ty.ones());
        }
        Ok(())
    }

    fn get(&self, value: Value) -> Lanes {
        self.function.values[value].constant.map_or(self.values[value], |bits| [bits; 64])
    }

    fn bits(&self, mask: Value) -> u64 {
        (0..self.function.wave_size).zip(self.get(mask)).map(|(lane, holds)| holds << lane).sum()
    }

    fn register<'r>(&'r mut self, reg: Reg, wave: &'r mut [Lanes]) -> &'r mut Lanes {
        match reg {
            Reg::Wave(index) => &mut wave[index as usize],
            Reg::Local(index) => &mut self.locals[index as usize],
        }
    }

    /// Gives what the register then holds. A uniform one is written whatever the mask.
    fn write(&mut self, reg: Reg, value: &Lanes, mask: u64, wave: &mut [Lanes]) -> Lanes {
        let is_uniform = self.function.register(self.registers, reg).is_some_and(|data| data.shape == Shape::Uniform);
        let register = self.register(reg, wave);
        (0..64).filter(|lane| is_uniform || mask >> lane & 1 != 0).for_each(|lane| register[lane] = value[lane]);
        *register
    }
}

fn number(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |high, &byte| high << 8 | u64::from(byte))
}

fn put(bytes: &mut [u8], number: u64) {
    bytes.copy_from_slice(&number.to_le_bytes()[..bytes.len()]);
}
