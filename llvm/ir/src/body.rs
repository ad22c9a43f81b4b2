//! Writing the body of a function, an instruction at a time.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use num_bigint::BigInt;

use crate::{
    BinaryOp, Block, Call, CastOp, Flags, FloatKind, FloatPredicate, Function, Global, Instruction, IntPredicate, Item,
    Layout, Module, Name, Op, Operand, Type, Value,
};

/// Results are named `t1`, `t2` and so on. No type may be a named one.
#[derive(Default)]
pub struct Body {
    /// Those of the block in hand.
    pub instructions: Vec<Instruction>,
    /// What the instructions need declared.
    pub declarations: BTreeMap<Name, Item>,
    blocks: Vec<Block>,
    /// The name of the block in hand, unless it is the first.
    label: Option<Name>,
    values: u32,
}

impl Body {
    /// For instructions that go into a function, whose names they must not take.
    pub fn within(function: &crate::Function) -> Body {
        let results = function.instructions().flat_map(|instruction| &instruction.result);
        let others = function.params.iter().map(|it| &it.name).chain(function.blocks.iter().map(|it| &it.name));
        let numbers = results.chain(others).filter_map(|name| name.text().strip_prefix('t')?.parse().ok());
        Body { values: numbers.max().unwrap_or(0), ..Body::default() }
    }

    /// Gives [`Operand::void`] for an op with no result.
    pub fn emit(&mut self, op: Op) -> Operand {
        static LAYOUT: LazyLock<Layout> = LazyLock::new(|| Layout::new("", &Module::default()));
        let ty = LAYOUT.result_type(&op).unwrap_or(Type::Void);
        let name = (ty != Type::Void).then(|| {
            self.values += 1;
            Name::new(format!("t{}", self.values))
        });
        self.instructions.push(Instruction::new(name.clone(), op));
        name.map_or_else(Operand::void, |name| Operand::local(ty, name))
    }

    /// Starts on another block, once the one in hand has its terminator.
    pub fn enter(&mut self, label: &str) {
        let name = self.label.replace(label.into()).unwrap_or_else(|| "entry".into());
        self.blocks.push(Block { name, instructions: std::mem::take(&mut self.instructions) });
    }

    /// Ends the block in hand, and takes all the blocks out.
    pub fn finish(&mut self, terminator: Op) -> Vec<Block> {
        self.emit(terminator);
        self.enter("");
        std::mem::take(&mut self.blocks)
    }

    pub fn binary(&mut self, op: BinaryOp, a: &Operand, b: &Operand) -> Operand {
        self.emit(Op::Binary { op, flags: Flags::NONE, a: a.clone(), b: b.clone() })
    }

    pub fn icmp(&mut self, predicate: IntPredicate, a: &Operand, b: &Operand) -> Operand {
        self.emit(Op::ICmp { flags: Flags::NONE, predicate, a: a.clone(), b: b.clone() })
    }

    pub fn fcmp(&mut self, predicate: FloatPredicate, a: &Operand, b: &Operand) -> Operand {
        self.emit(Op::FCmp { flags: Flags::NONE, predicate, a: a.clone(), b: b.clone() })
    }

    pub fn select(&mut self, condition: &Operand, a: &Operand, b: &Operand) -> Operand {
        self.emit(Op::Select { flags: Flags::NONE, condition: condition.clone(), a: a.clone(), b: b.clone() })
    }

    /// A value that already has the type stays as it is.
    pub fn cast(&mut self, op: CastOp, value: &Operand, to: &Type) -> Operand {
        if value.ty == *to { value.clone() } else { self.emit(Op::cast(op, value.clone(), to.clone())) }
    }

    /// Widens an integer with `extend`, or cuts it.
    pub fn resize(&mut self, extend: CastOp, value: &Operand, to: &Type) -> Operand {
        self.cast(if value.ty.int_bits() > to.int_bits() { CastOp::Trunc } else { extend }, value, to)
    }

    pub fn load(&mut self, ty: &Type, pointer: &Operand, align: Option<u64>) -> Operand {
        self.emit(Op::Load { flags: Flags::NONE, ty: ty.clone(), pointer: pointer.clone(), atomic: None, align })
    }

    pub fn store(&mut self, value: &Operand, pointer: &Operand, align: Option<u64>) -> Operand {
        self.emit(Op::Store { flags: Flags::NONE, value: value.clone(), pointer: pointer.clone(), atomic: None, align })
    }

    /// Declares a function by the types of a call.
    pub fn declare(&mut self, name: &Name, result: &Type, arguments: &[Operand]) {
        let types = arguments.iter().map(|argument| argument.ty.clone());
        let declaration = || Item::Function(Function::new(name.clone(), result.clone(), types));
        self.declarations.entry(name.clone()).or_insert_with(declaration);
    }

    pub fn call(&mut self, name: &str, result: &Type, arguments: &[Operand]) -> Operand {
        let name = Name::new(name);
        self.declare(&name, result, arguments);
        self.emit(Op::Call(Call::new(result.clone(), name, arguments.to_vec()).into()))
    }

    /// Calls an intrinsic that is overloaded on the type of its first argument, which is that of its result too.
    pub fn intrinsic(&mut self, name: &str, arguments: &[Operand]) -> Operand {
        let ty = &arguments[0].ty;
        self.call(&format!("llvm.{name}.{}", ty.suffix()), ty, arguments)
    }

    /// The address of a variable that is defined elsewhere.
    pub fn external(&mut self, name: &str) -> Operand {
        self.declarations.insert(name.into(), Item::Global(Global::new(name, 0, Type::Int(8), None)));
        Operand::global(0, name)
    }

    /// Applies `each` to the elements of vector arguments in turn. It gets scalar arguments as they are.
    pub fn elementwise(
        &mut self,
        result: &Type,
        arguments: &[Operand],
        mut each: impl FnMut(&mut Body, &Type, &[Operand]) -> Option<Operand>,
    ) -> Option<Operand> {
        let Some(length) = result.length() else { return each(self, result, arguments) };
        let mut vector = Operand::new(result.clone(), Value::Undef);
        for index in 0..length {
            let scalars: Vec<Operand> = arguments.iter().map(|argument| self.element(argument, index)).collect();
            let element = each(self, result.scalar(), &scalars).filter(|value| value.ty == *result.scalar())?;
            vector = self.emit(Op::InsertElement { vector, element, index: Operand::int(32, index) });
        }
        Some(vector)
    }

    /// An element of a vector, or a scalar itself.
    pub fn element(&mut self, value: &Operand, index: u32) -> Operand {
        match value.ty.length() {
            Some(_) => self.emit(Op::ExtractElement { vector: value.clone(), index: Operand::int(32, index) }),
            None => value.clone(),
        }
    }
}

impl Op {
    pub fn cast(op: CastOp, value: Operand, to: Type) -> Op {
        Op::Cast { op, flags: Flags::NONE, value, to }
    }

    /// A `getelementptr` with no flags.
    pub fn offset(ty: &Type, base: &Operand, indices: &[Operand]) -> Op {
        let (ty, base, indices) = (ty.clone(), base.clone(), indices.into());
        Op::GetElementPtr { flags: Flags::NONE, in_range: None, ty, base, indices }
    }

    /// Its scope and ordering, if it is atomic or a fence.
    pub fn atomic_mut(&mut self) -> Option<&mut crate::Atomic> {
        match self {
            Op::Load { atomic, .. } | Op::Store { atomic, .. } => atomic.as_mut(),
            Op::Fence(atomic) | Op::CmpXchg { atomic, .. } | Op::AtomicRmw { atomic, .. } => Some(atomic),
            _ => None,
        }
    }

    /// The `ret` of a value, or of [`Operand::void`].
    pub fn ret(value: Operand) -> Op {
        Op::Ret((value.ty != Type::Void).then_some(value))
    }
}

impl Operand {
    /// What stands for the result of an op that has none.
    pub fn void() -> Operand {
        Operand::new(Type::Void, Value::Undef)
    }

    /// A constant of the same integer type.
    pub fn constant(&self, value: impl Into<BigInt>) -> Operand {
        Operand::new(self.ty.clone(), Value::Int(value.into()))
    }
}

impl Type {
    /// The width of an integer that is not in a vector.
    pub fn int_bits(&self) -> Option<u32> {
        if let Type::Int(bits) = self { Some(*bits) } else { None }
    }

    /// How an intrinsic's name spells a number, or a vector of them.
    pub fn suffix(&self) -> String {
        match self {
            Type::Vector(length, element) => format!("v{length}{}", element.suffix()),
            Type::Float(FloatKind::BFloat) => "bf16".into(),
            Type::Float(kind) => format!("f{}", kind.bits()),
            other => other.to_string(),
        }
    }
}

impl Module {
    /// Edits every instruction and every constant expression.
    pub fn edit_ops(&mut self, mut edit: impl FnMut(&mut Op)) {
        self.functions_mut().flat_map(Function::instructions_mut).for_each(|instruction| edit(&mut instruction.op));
        self.edit_values(|value| {
            if let Value::Expression(op) = value {
                edit(op);
            }
        });
    }

    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.functions().flat_map(Function::instructions)
    }

    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.instructions().filter_map(|instruction| instruction.op.call())
    }

    /// Moves every pointer, variable and function to another address space. A cast between two that become one is
    /// left as a `bitcast`.
    pub fn move_spaces(&mut self, new: impl Fn(u32) -> u32) {
        self.edit_types(|ty| *ty = ty.with_spaces(&new));
        self.globals_mut().for_each(|global| global.space = new(global.space));
        for function in self.functions_mut() {
            if let Some(space) = function.attributes.number("addrspace") {
                let moved =
                    crate::Attribute::Word("addrspace".into(), crate::Argument::Text(new(space as u32).to_string()));
                let stated = function.attributes.0.iter_mut().filter(|it| it.name() == Some("addrspace"));
                stated.for_each(|stated| *stated = moved.clone());
            }
        }
        self.edit_ops(|op| match op {
            Op::Alloca { space, .. } => *space = new(*space),
            Op::Call(call) => call.space = call.space.map(&new),
            Op::Cast { op: op @ CastOp::AddrSpaceCast, value, to, .. } if value.ty == *to => *op = CastOp::BitCast,
            _ => {}
        });
    }
}
