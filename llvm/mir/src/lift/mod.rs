//! From GlobalISel's generic code back to LLVM IR, so that the reference can run it.
//!
//! A register has a size and no kind. So every value is an integer or a vector of them here, and is a float or a
//! pointer only for the length of one instruction.

mod inputs;
mod memory;
mod operations;
mod resources;

use std::collections::HashMap;

use wavecheck_llvm_ir::{self as llvm, Body, Brackets, CastOp, FloatKind, Item, Layout, Module, Op, Type, Value};

use crate::spirv::REMARKS;
use crate::{Function, Instruction, Operand, Register};

/// What a function's body does not say.
pub struct Surroundings<'a> {
    /// The IR that it was made from, which must define one kernel and nothing else.
    pub module: &'a Module,
    /// What the registers hold at its start: each name of `argumentInfo`, with its register and its mask.
    pub inputs: &'a [(String, String, Option<u32>)],
    /// The byte to fill undefined bits with.
    pub garbage: u8,
}

/// The module, with this body in its kernel.
pub fn lift(function: &Function, surroundings: &Surroundings) -> Option<Module> {
    let mut module = surroundings.module.clone();
    let mut defined = surroundings.module.functions().filter(|function| function.is_defined());
    let kernel = defined.next().filter(|it| module.is_entry(it) && defined.next().is_none() && function.blocks == 1)?;
    let layout = Layout::for_triple(module.triple.as_deref()?, &module);
    let mut lifter = Lifter {
        surroundings,
        kernel,
        layout,
        body: Body::within(kernel),
        defined: function.definitions(),
        values: HashMap::new(),
        handles: HashMap::new(),
        parameters: 0,
        arguments: None,
    };
    // A register of sixteen bits does not say which format it has, and neither do the operations on it.
    let is_bfloat = |ty: &Type| *ty.scalar() == Type::Float(FloatKind::BFloat);
    if kernel.instructions().flat_map(|it| it.op.operands()).any(|operand| is_bfloat(&operand.ty)) {
        return None;
    }
    function.instructions.iter().try_for_each(|instruction| lifter.step(instruction))?;
    let (blocks, mut declarations) = (lifter.body.finish(Op::Ret(None)), lifter.body.declarations);
    module.functions_mut().find(|function| function.is_defined())?.blocks = blocks;
    declarations.retain(|name, _| module.function(name).is_none());
    module.items.extend(declarations.into_values().filter(|item| matches!(item, Item::Function(_))));
    Some(module)
}

struct Lifter<'a> {
    surroundings: &'a Surroundings<'a>,
    kernel: &'a llvm::Function,
    layout: Layout,
    body: Body,
    defined: HashMap<&'a str, &'a Instruction>,
    values: HashMap<&'a str, llvm::Operand>,
    /// Vulkan's buffers, which are no numbers.
    handles: HashMap<&'a str, llvm::Operand>,
    /// How many of SPIR-V's parameters have been met.
    parameters: usize,
    /// The address of AMDGPU's block of arguments, once it is filled.
    arguments: Option<llvm::Operand>,
}

impl<'a> Lifter<'a> {
    fn step(&mut self, instruction: &'a Instruction) -> Option<()> {
        let opcode = &*instruction.opcode;
        // A variable's address and its initial value get no value here, so nothing that uses them is lifted.
        let is_remark = ["spv.assign.", "spv.value.md", "spv.init.global", "spv.const.composite"]
            .iter()
            .any(|it| intrinsic(instruction).is_some_and(|name| name.starts_with(it)));
        let is_idle =
            ["S_ENDPGM", "OpReturn", "OpFunction", "FAKE_USE", "DBG_VALUE", "G_GLOBAL_VALUE"].contains(&opcode);
        if is_remark || is_idle || opcode.starts_with("OpType") || REMARKS.contains(&opcode) {
            return Some(());
        }
        if intrinsic(instruction) == Some("spv.resource.handlefrombinding") {
            return self.handle(instruction);
        }
        // What is uniform is the business of the banks, which have no meaning here. So they must be beyond doubt.
        let is_divergent =
            |it: &Register| self.declared(it).and_then(|it| it.class.as_deref()).is_some_and(|it| it.starts_with('v'));
        let is_scalar = |it: &Register| {
            it.class.as_deref().is_some_and(|class| class.starts_with("sgpr") || class.starts_with("sreg"))
        };
        if instruction.results.iter().any(is_scalar)
            && instruction.operands.iter().filter_map(Operand::register).any(is_divergent)
        {
            return None;
        }
        let types: Vec<Type> = instruction.results.iter().map(|it| self.ty(it)).collect::<Option<_>>()?;
        let start = self.body.instructions.len();
        let results = match (opcode, &types[..]) {
            ("OpFunctionParameter", [_]) => vec![self.parameter()?],
            ("COPY", [_]) if !instruction.operands.first()?.register()?.is_virtual() => {
                vec![self.input(&instruction.operands.first()?.register()?.name)?]
            }
            ("ASSIGN_TYPE", [_]) => vec![self.value(instruction.operands.first()?)?],
            ("G_LOAD" | "G_SEXTLOAD" | "G_ZEXTLOAD", [ty]) => vec![self.load(instruction, ty)?],
            ("G_STORE", []) => self.store(instruction).map(|()| Vec::new())?,
            _ if intrinsic(instruction) == Some("spv.resource.getpointer") => {
                vec![self.element_of_buffer(instruction)?]
            }
            _ if intrinsic(instruction).is_some() => self.intrinsic(instruction, &types)?,
            _ => self.operation(instruction, &types)?,
        };
        self.add_flags(instruction, start);
        (results.iter().map(|result| &result.ty).eq(&types)).then_some(())?;
        self.values.extend(std::iter::zip(instruction.results.iter().map(|it| &*it.name), results));
        Some(())
    }

    /// Gives an instruction's flags to the one operation that stands for it.
    fn add_flags(&mut self, instruction: &Instruction, start: usize) {
        let named = instruction.flags.iter().filter_map(|word| llvm::Flags::named(word));
        let given = named.fold(llvm::Flags::NONE, |all, flag| all | flag);
        let is_main = |op: &Op| match op {
            Op::Cast { op, .. } => {
                instruction.opcode.strip_prefix("G_").is_some_and(|it| it.eq_ignore_ascii_case(op.word()))
            }
            _ => instruction.opcode != "G_PTR_ADD",
        };
        match self.body.instructions[start..].iter_mut().map(|made| &mut made.op).rfind(|op| is_main(op)) {
            Some(Op::Binary { flags, .. } | Op::Cast { flags, .. } | Op::FNeg { flags, .. }) => *flags = given,
            Some(Op::ICmp { flags, .. } | Op::FCmp { flags, .. } | Op::Select { flags, .. }) => *flags = given,
            Some(Op::Call(call)) => call.flags = given,
            _ => {}
        }
    }

    /// A register where it is defined, which is where its type is sure to be printed.
    fn declared(&self, register: &Register) -> Option<&'a Register> {
        self.defined.get(&*register.name)?.results.iter().find(|result| result.name == register.name)
    }

    fn ty(&self, register: &Register) -> Option<Type> {
        let text =
            self.declared(register).filter(|_| register.is_virtual() && register.part.is_none())?.ty.as_deref()?;
        self.read_type(text)
    }

    fn read_type(&self, text: &str) -> Option<Type> {
        let scalar = |text: &str| match text.split_at_checked(1)? {
            ("s", bits) => bits.parse().ok().filter(|bits| (1..=1024).contains(bits)).map(Type::Int),
            ("p", space) => Some(Type::Int(self.layout.pointer_bits(space.parse().ok()?))),
            _ => None,
        };
        match text.strip_prefix('<') {
            None => scalar(text),
            Some(rest) => {
                let (length, element) = rest.strip_suffix('>')?.split_once(" x ")?;
                Some(Type::vector(length.parse().ok().filter(|it| (1..=64).contains(it))?, scalar(element)?))
            }
        }
    }

    fn value(&self, operand: &Operand) -> Option<llvm::Operand> {
        self.values.get(&*operand.register().filter(|it| it.part.is_none())?.name).cloned()
    }

    /// The values of all an instruction's registers.
    fn operands(&self, instruction: &Instruction) -> Option<Vec<llvm::Operand>> {
        instruction.explicit().filter(|it| it.register().is_some()).map(|it| self.value(it)).collect()
    }

    fn reinterpret(&mut self, value: &llvm::Operand, ty: &Type) -> Option<llvm::Operand> {
        (bits(&value.ty) == bits(ty)).then(|| self.body.cast(CastOp::BitCast, value, ty))
    }

    /// A value of any type as the integers that hold it.
    fn plain(&mut self, value: &llvm::Operand) -> Option<llvm::Operand> {
        match value.ty.scalar() {
            Type::Int(_) => Some(value.clone()),
            Type::Float(kind) => self.reinterpret(value, &value.ty.with_scalar(Type::Int(kind.bits()))),
            Type::Pointer(space) => {
                let ty = value.ty.with_scalar(Type::Int(self.layout.pointer_bits(*space)));
                Some(self.body.cast(CastOp::PtrToInt, value, &ty))
            }
            _ => None,
        }
    }

    fn float(&mut self, value: &llvm::Operand) -> Option<llvm::Operand> {
        self.reinterpret(value, &float_type(&value.ty)?)
    }

    fn garbage(&self, ty: &Type) -> Option<llvm::Operand> {
        let width = ty.scalar().int_bits()?;
        let bytes =
            num_bigint::BigInt::from_signed_bytes_le(&vec![self.surroundings.garbage; width.div_ceil(8) as usize]);
        Some(splat(ty, bytes & ((num_bigint::BigInt::from(1) << width) - 1)))
    }

    /// Widens a value, and leaves the new bits undefined.
    fn extend_anyhow(&mut self, value: &llvm::Operand, ty: &Type) -> Option<llvm::Operand> {
        let (width, garbage) = (value.ty.scalar().int_bits()?, self.garbage(ty)?);
        (width < ty.scalar().int_bits()? && value.ty.length() == ty.length()).then_some(())?;
        let (low, high) = (
            self.body.cast(CastOp::ZExt, value, ty),
            self.body.binary(llvm::BinaryOp::Shl, &garbage, &splat(ty, width)),
        );
        Some(self.body.binary(llvm::BinaryOp::Or, &low, &high))
    }
}

/// What follows `llvm.` in the name of an intrinsic.
fn intrinsic(instruction: &Instruction) -> Option<&str> {
    let first = instruction.operands.first().filter(|_| instruction.opcode.starts_with("G_INTRINSIC"))?;
    first.within("intrinsic")?.strip_prefix("@llvm.")
}

fn bits(ty: &Type) -> Option<u32> {
    let each = if let Type::Float(kind) = ty.scalar() { kind.bits() } else { ty.scalar().int_bits()? };
    each.checked_mul(ty.length().unwrap_or(1))
}

fn float_type(ty: &Type) -> Option<Type> {
    let kinds = [FloatKind::Half, FloatKind::Float, FloatKind::Double];
    kinds
        .into_iter()
        .find(|kind| ty.scalar().int_bits() == Some(kind.bits()))
        .map(|kind| ty.with_scalar(Type::Float(kind)))
}

fn splat(ty: &Type, value: impl Into<num_bigint::BigInt>) -> llvm::Operand {
    let element = llvm::Operand::new(ty.scalar().clone(), Value::Int(value.into()));
    match ty.length() {
        Some(length) => {
            llvm::Operand::new(ty.clone(), Value::Aggregate(Brackets::Vector, vec![element; length as usize]))
        }
        None => element,
    }
}
