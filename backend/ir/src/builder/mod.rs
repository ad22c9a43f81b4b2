//! Builds a [`Function`], folding constants and sharing equal values as it goes.
//!
//! The builder never panics on operands of the wrong type. It leaves them to [`verify`](crate::verify).

mod effects;
mod fields;
mod lean;
mod ops;
mod simplify;

pub use lean::Lean;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::{
    Block, BlockData, Builtin, Fault, Function, Inst, Kind, Op, Origin, Reg, RegData, Registers, Routine, Shape,
    Terminator, Ty, Value, ValueData,
};

pub struct Builder<'a> {
    registers: &'a Registers,
    function: Function,
    block: Block,
    origin: Origin,
    constants: FxHashMap<(Ty, u64), Value>,
    known: Known,
}

/// What is known about the values of the current block.
#[derive(Default)]
struct Known {
    values: FxHashMap<Expression, Value>,
    expressions: FxHashMap<Value, Expression>,
    /// What a read of each register would give now.
    registers: FxHashMap<Reg, Value>,
}

/// A pure computation that need not be repeated.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Expression {
    /// Unused operands repeat the first.
    Op(Op, [Value; 3]),
    Builtin(Builtin),
    MaskToBits(Value),
    BitsToMask(Value),
}

impl<'a> Builder<'a> {
    /// Starts a function, in its entry block. `wave_size` is 1 to 64.
    pub fn new(name: impl Into<String>, wave_size: u32, registers: &'a Registers) -> Self {
        let mut function = Function {
            name: name.into(),
            wave_size,
            values: Default::default(),
            blocks: Default::default(),
            layout: Vec::new(),
            locals: Vec::new(),
            preserved: Vec::new(),
        };
        let block = function.blocks.push(BlockData::default());
        function.layout.push(block);
        let (origin, constants, known) = Default::default();
        Builder { registers, function, block, origin, constants, known }
    }

    /// Starts a function that has the blocks and the registers of `model`, with none of the blocks filled.
    pub(crate) fn like(model: &Function, registers: &'a Registers) -> Self {
        let mut b = Builder::new(&model.name, model.wave_size, registers);
        let empty = |block: &BlockData| BlockData { steps: block.steps, ..BlockData::default() };
        b.function.blocks = model.blocks.values().map(empty).collect();
        b.function.layout.clear();
        (b.function.locals, b.function.preserved) = (model.locals.clone(), model.preserved.clone());
        b
    }

    /// Adds an instruction of another function, for which there is nothing to fold or to share.
    pub(crate) fn copy(
        &mut self,
        kind: &Kind,
        args: &[Value],
        mask: Option<Value>,
        results: impl Iterator<Item = ValueData>,
    ) -> SmallVec<[Value; 2]> {
        match (kind, mask) {
            // Its address may have become uniform, and so its results.
            (&Kind::Load(access), Some(mask)) => return self.load(access, args[0], mask),
            _ if kind.writes_registers() => self.known.registers.clear(),
            _ => {}
        }
        let results: SmallVec<_> = results.map(|data| self.new_value(data.ty, data.shape)).collect();
        self.push(kind.clone(), args, mask, results.clone());
        results
    }

    pub fn finish(self) -> Function {
        self.function
    }

    pub fn wave_size(&self) -> u32 {
        self.function.wave_size
    }

    /// Starts the lifting of a guest instruction.
    pub fn begin(&mut self, origin: Origin) {
        self.origin = origin;
        self.function.blocks[self.block].steps += 1;
    }

    /// Goes back to an instruction that was begun earlier, at no further step.
    pub fn resume(&mut self, origin: Origin) {
        self.origin = origin;
    }

    pub fn new_block(&mut self) -> Block {
        self.function.blocks.push(BlockData::default())
    }

    /// Starts to fill a new block. Of the values so far, only constants may be used in it.
    pub fn switch_to(&mut self, block: Block) {
        self.block = block;
        self.function.layout.push(block);
        self.known = Known::default();
    }

    /// Ends the current block. Whatever is added to it afterwards is dropped.
    pub fn terminate(&mut self, terminator: Terminator) {
        let terminator = match terminator {
            Terminator::Branch { condition, then, otherwise } => match self.as_constant(condition) {
                Some(holds) => Terminator::Jump(if holds != 0 { then } else { otherwise }),
                None => terminator,
            },
            _ => terminator,
        };
        let block = &mut self.function.blocks[self.block];
        if block.terminator.is_none() {
            block.terminator = Some(terminator);
            block.origin = self.origin;
        }
    }

    pub fn is_terminated(&self) -> bool {
        self.function.blocks[self.block].terminator.is_some()
    }

    pub fn jump(&mut self, target: Block) {
        self.terminate(Terminator::Jump(target));
    }

    pub fn branch(&mut self, condition: Value, then: Block, otherwise: Block) {
        self.terminate(Terminator::Branch { condition, then, otherwise });
    }

    /// Ends the block, and the launch, with a fault of the whole wave.
    pub fn fault(&mut self, fault: Fault) {
        let lanes = self.bool(true);
        self.terminate(Terminator::Fault { fault, lanes });
    }

    /// Declares a register of this function's frame.
    pub fn local(&mut self, name: impl Into<String>, ty: Ty, shape: Shape) -> Reg {
        self.function.locals.push(RegData { name: name.into(), ty, shape });
        Reg::Local(self.function.locals.len() as u32 - 1)
    }

    /// Adds to [`Function::preserved`].
    pub fn preserve(&mut self, reg: Reg) {
        self.function.preserved.push(reg);
    }

    pub fn ty(&self, value: Value) -> Ty {
        self.function.values[value].ty
    }

    pub fn shape(&self, value: Value) -> Shape {
        self.function.values[value].shape
    }

    pub fn as_constant(&self, value: Value) -> Option<u64> {
        self.function.values[value].constant
    }

    /// The low bits of `bits`, as a constant.
    pub fn constant(&mut self, ty: Ty, bits: u64) -> Value {
        let bits = bits & ty.ones();
        let data = ValueData { ty, shape: Shape::Uniform, constant: Some(bits) };
        *self.constants.entry((ty, bits)).or_insert_with(|| self.function.values.push(data))
    }

    pub fn op(&mut self, op: Op, args: &[Value]) -> Value {
        let ty = args.get(op.controlling_operand()).map_or(Ty::I32, |&arg| self.ty(arg));
        let fits = |operands: [Option<Ty>; 3]| operands.into_iter().flatten().eq(args.iter().map(|&arg| self.ty(arg)));
        let shape = self.widest_shape(args);
        let signature = op.signature(ty);
        let result = signature.map_or(ty, |signature| signature.result);
        if !signature.is_some_and(|signature| fits(signature.operands)) {
            return self.define(Kind::Op(op), args, None, result, shape);
        }
        let mut operands = [args[0]; 3];
        operands[..args.len()].copy_from_slice(args);
        if let [Some(a), Some(b), Some(c)] = operands.map(|operand| self.as_constant(operand))
            && let Some(bits) = op.evaluate(ty, [a, b, c])
        {
            return self.constant(result, bits);
        }
        if op.is_commutative() && self.as_constant(operands[0]).is_some() {
            return self.op(op, &[args[1], args[0]]);
        }
        // An identity may build on the operands of its operands, so its result is remembered too.
        let expression = Expression::Op(op, operands);
        if let Some(&value) = self.known.values.get(&expression) {
            return value;
        }
        let simpler = self.simplify(op, ty, operands).inspect(|&value| _ = self.known.values.insert(expression, value));
        simpler.unwrap_or_else(|| self.share(expression, Kind::Op(op), args, result, shape))
    }

    /// Applies a frontend's own function to one to four values.
    pub fn routine(&mut self, routine: Routine, args: &[Value]) -> Value {
        let (ty, shape) = (routine.result, self.widest_shape(args));
        self.define(Kind::Routine(routine), args, None, ty, shape)
    }

    pub fn builtin(&mut self, builtin: Builtin) -> Value {
        let (ty, shape) = match builtin {
            Builtin::LaneId | Builtin::LocalId(_) => (Ty::I32, Shape::Lanes),
            Builtin::LiveLanes => (Ty::I1, Shape::Lanes),
            Builtin::GlobalOffset(_) | Builtin::Clock => (Ty::I64, Shape::Uniform),
            _ => (Ty::I32, Shape::Uniform),
        };
        self.share(Expression::Builtin(builtin), Kind::Builtin(builtin), &[], ty, shape)
    }

    /// Seeded garbage, for what the guest's specification leaves undefined. It costs nothing.
    pub fn garbage(&mut self, ty: Ty, shape: Shape) -> Value {
        let whole = if matches!(ty, Ty::I8 | Ty::I16) { Ty::I32 } else { ty };
        let value = self.define(Kind::Garbage(self.function.values.len() as u32), &[], None, whole, shape);
        self.resize(value, ty)
    }

    /// A mask as a uniform `I64`, with lane 0 in bit 0 and zeros above the wave's size.
    pub fn mask_to_bits(&mut self, mask: Value) -> Value {
        let all = self.function.all_lanes();
        if let Some(holds) = self.as_constant(mask) {
            return self.i64(if holds != 0 { all } else { 0 });
        }
        if let Some(&Expression::BitsToMask(bits)) = self.known.expressions.get(&mask) {
            let (bits, all) = (self.resize(bits, Ty::I64), self.i64(all));
            return self.and(bits, all);
        }
        self.share(Expression::MaskToBits(mask), Kind::MaskToBits, &[mask], Ty::I64, Shape::Uniform)
    }

    /// The mask whose lanes are the low bits of a uniform `I32` or `I64`.
    pub fn bits_to_mask(&mut self, bits: Value) -> Value {
        let all = self.function.all_lanes();
        match (self.as_constant(bits), self.known.expressions.get(&bits)) {
            (Some(bits), _) if bits & all == all || bits & all == 0 => self.bool(bits & all != 0),
            (_, Some(&Expression::MaskToBits(mask))) => mask,
            _ => self.share(Expression::BitsToMask(bits), Kind::BitsToMask, &[bits], Ty::I1, Shape::Lanes),
        }
    }

    /// What one lane has, as a uniform value. `lane` is a uniform `I32`, taken modulo the wave's size.
    pub fn read_lane(&mut self, value: Value, lane: Value) -> Value {
        match self.shape(value) {
            Shape::Uniform => value,
            Shape::Lanes => self.define(Kind::ReadLane, &[value, lane], None, self.ty(value), Shape::Uniform),
        }
    }

    /// Each lane gets what the lane that its `I32` `source` names has, modulo the wave's size. Not for `I1`.
    pub fn shuffle(&mut self, value: Value, source: Value) -> Value {
        match self.shape(value) {
            Shape::Uniform => value,
            Shape::Lanes => self.define(Kind::Shuffle, &[value, source], None, self.ty(value), Shape::Lanes),
        }
    }

    /// Each lane of `mask` sends its value to the lane that its `I32` `destination` names, modulo the wave's size.
    /// The highest sender wins, and a lane with no sender gets zero. Not for `I1`.
    pub fn scatter(&mut self, value: Value, destination: Value, mask: Value) -> Value {
        self.define(Kind::Scatter, &[value, destination], Some(mask), self.ty(value), Shape::Lanes)
    }

    /// Each lane, in `mask` or not, gets the fold by `op` of the values in the lanes of `mask` up to and including
    /// itself, or `identity` if there are none. So the last lane has the whole reduction. Not for `I1`.
    pub fn scan(&mut self, op: Op, value: Value, identity: Value, mask: Value) -> Value {
        self.define(Kind::Scan(op), &[value, identity], Some(mask), self.ty(value), Shape::Lanes)
    }

    fn widest_shape(&self, values: &[Value]) -> Shape {
        values.iter().map(|&value| self.shape(value)).max().unwrap_or(Shape::Uniform)
    }

    fn share(&mut self, expression: Expression, kind: Kind, args: &[Value], ty: Ty, shape: Shape) -> Value {
        if let Some(&value) = self.known.values.get(&expression) {
            return value;
        }
        let value = self.define(kind, args, None, ty, shape);
        self.known.values.insert(expression, value);
        self.known.expressions.insert(value, expression);
        value
    }

    fn define(&mut self, kind: Kind, args: &[Value], mask: Option<Value>, ty: Ty, shape: Shape) -> Value {
        let value = self.new_value(ty, shape);
        self.push(kind, args, mask, smallvec![value]);
        value
    }

    fn new_value(&mut self, ty: Ty, shape: Shape) -> Value {
        self.function.values.push(ValueData { ty, shape, constant: None })
    }

    fn push(&mut self, kind: Kind, args: &[Value], mask: Option<Value>, results: SmallVec<[Value; 2]>) {
        if !self.is_terminated() {
            let inst = Inst { kind, args: args.into(), mask, results, origin: self.origin };
            self.function.blocks[self.block].insts.push(inst);
        }
    }
}
