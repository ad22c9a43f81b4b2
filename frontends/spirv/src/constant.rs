//! The values of constants, specialisation constants among them.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use spirv::Op;
use wavecheck_ir::{Builder, Registers};

use crate::error::{Context, Result, malformed, unsupported};
use crate::module::{Definition, Module};
use crate::parse::{Id, Inst, literal};
use crate::pure::{self, Call, Leaves, Operand};
use crate::types::{Kind, Leaf, MAX_NESTING, Type};

/// A value that has the shape of its type.
#[derive(Clone, Debug)]
pub enum Constant {
    Zero,
    Undefined,
    Scalar(u64),
    /// One constant for each element or member.
    Composite(Rc<[Constant]>),
    /// One entry for each leaf, with `None` for garbage.
    Leaves(Rc<[Option<u64>]>),
}

/// Gives the address of a function or of a variable at module scope.
pub type Resolver<'a> = Box<dyn Fn(Id) -> Result<u64> + 'a>;

/// Works out a module's constants, each once.
pub struct Evaluator<'a> {
    module: &'a Module,
    address_of: Resolver<'a>,
    known: FxHashMap<Id, Result<Constant>>,
    depth: u32,
}

impl<'a> Evaluator<'a> {
    pub fn new(module: &'a Module, address_of: Resolver<'a>) -> Self {
        Evaluator { module, address_of, known: FxHashMap::default(), depth: 0 }
    }

    /// The value of a scalar constant that involves no address.
    pub fn number(module: &Module, id: Id) -> Result<u64> {
        let mut evaluator =
            Evaluator::new(module, Box::new(|id| Err(malformed!(WrongKind { id, wanted: "a number" }))));
        match evaluator.bits(id)?[..] {
            [Some(bits)] => Ok(bits),
            _ => Err(malformed!(WrongKind { id, wanted: "a number" })),
        }
    }

    /// The constant `id`, as values of the function that `b` builds.
    pub fn leaves(&mut self, b: &mut Builder, id: Id) -> Result<Leaves> {
        let leaves = self.module.type_of(id)?.leaves()?.into_iter().zip(self.bits(id)?);
        let value = |(leaf, bits): (Leaf, Option<u64>)| match bits {
            Some(bits) => b.constant(leaf.scalar.ty(), bits),
            None => leaf.scalar.garbage(b),
        };
        Ok(leaves.map(value).collect())
    }

    fn bits(&mut self, id: Id) -> Result<Vec<Option<u64>>> {
        let ty = self.module.type_of(id)?;
        let mut bits = Vec::with_capacity(ty.leaves()?.len());
        self.constant(id)?.flatten(ty, &mut bits)?;
        Ok(bits)
    }

    pub fn constant(&mut self, id: Id) -> Result<Constant> {
        if let Some(known) = self.known.get(&id) {
            return known.clone();
        }
        let inst = match self.module.definition(id)? {
            Definition::Constant(inst) => inst,
            Definition::Function(_) | Definition::Variable(..) => return (self.address_of)(id).map(Constant::Scalar),
            Definition::Other(inst) => return Err(unsupported!(Opcode(inst.op))),
            _ => return Err(malformed!(WrongKind { id, wanted: "a constant" })),
        };
        if self.depth > MAX_NESTING {
            return Err(unsupported!("constants nested more than {MAX_NESTING} deep"));
        }
        self.known.insert(id, Err(malformed!("%{id} depends on itself")));
        self.depth += 1;
        let constant = self.evaluate(inst).at(inst);
        self.depth -= 1;
        self.known.insert(id, constant.clone());
        constant
    }

    fn evaluate(&mut self, inst: &Inst) -> Result<Constant> {
        let module = self.module;
        let ty = module.ty(inst.ty)?;
        let scalar = |bits: u64| match ty.kind {
            Kind::Scalar(scalar) | Kind::Pointer(scalar, _) => {
                let bits = module.specialised.get(&inst.id).unwrap_or(&bits);
                Ok(Constant::Scalar(bits & u64::MAX >> (64 - scalar.bits())))
            }
            _ => ty.scalar().and(Err(malformed!("its type is not a scalar"))),
        };
        match inst.op {
            Op::ConstantNull => Ok(Constant::Zero),
            Op::Undef => Ok(Constant::Undefined),
            Op::ConstantTrue | Op::SpecConstantTrue => scalar(1),
            Op::ConstantFalse | Op::SpecConstantFalse => scalar(0),
            Op::Constant | Op::SpecConstant if matches!(ty.kind, Kind::Wide(_)) => {
                let limb = |(index, leaf): (usize, Leaf)| {
                    Some(literal(inst.rest(2 * index)) & u64::MAX >> (64 - leaf.scalar.bits()))
                };
                Ok(Constant::Leaves(ty.leaves()?.into_iter().enumerate().map(limb).collect()))
            }
            Op::Constant | Op::SpecConstant => scalar(literal(&inst.operands)),
            Op::ConstantFunctionPointerINTEL => {
                module.function_index(inst.word(0)?)?;
                scalar((self.address_of)(inst.word(0)?)?)
            }
            Op::ConstantComposite | Op::SpecConstantComposite => self.composite(ty, inst),
            Op::SpecConstantOp => self.operation(ty, inst),
            op => Err(unsupported!(Opcode(op))),
        }
    }

    fn composite(&mut self, ty: &Type, inst: &Inst) -> Result<Constant> {
        ty.supported()?;
        let ids = inst.operands.repeat(if ty.is_filled() { ty.leaf_count as usize } else { 1 });
        if ty.part_count() != ids.len() as u64 || ty.leaf_count != 0 && ids.is_empty() {
            return Err(malformed!(
                "it has {} constituents, and its type has {}",
                inst.operands.len(),
                ty.part_count()
            ));
        }
        let part =
            |(index, &id): (u64, &Id)| match self.module.may_stand_for(self.module.type_of(id)?, ty.part(index)?.ty)? {
                true => self.constant(id),
                false => Err(malformed!("its constituent %{id} has the wrong type")),
            };
        (0..).zip(&ids).map(part).collect::<Result<_>>().map(Constant::Composite)
    }

    /// Lifts the operation as a function's body would, and reads off what the builder has folded it to.
    fn operation(&mut self, result: &Type, inst: &Inst) -> Result<Constant> {
        let inner = inst.inner()?;
        let (ids, literals) = inner.ids_and_literals();
        let (module, registers) = (self.module, Registers::default());
        let b = &mut Builder::new("", 1, &registers);
        let operand = |&id: &Id| Ok(Operand { ty: module.type_of(id)?, leaves: self.leaves(b, id)? });
        let operands = &ids.iter().map(operand).collect::<Result<Vec<_>>>()?;
        let (name, decorations, modes) = (inner.name(), module.decorations(inst.id), Default::default());
        let call = Call { name, module, result, operands, literals, decorations, modes };
        let meaning = pure::instruction_for(inner.op, &call);
        let leaves = meaning.ok_or_else(|| unsupported!("Op{name} in OpSpecConstantOp"))?.apply(b, &call)?;
        result.check(b, &leaves)?;
        Ok(Constant::Leaves(leaves.iter().map(|&leaf| b.as_constant(leaf)).collect()))
    }
}

impl Constant {
    fn flatten(&self, ty: &Type, bits: &mut Vec<Option<u64>>) -> Result<()> {
        match self {
            _ if ty.leaf_count == 0 => {}
            Constant::Zero => bits.extend((0..ty.leaf_count).map(|_| Some(0))),
            Constant::Undefined => bits.extend((0..ty.leaf_count).map(|_| None)),
            Constant::Scalar(scalar) => bits.push(Some(*scalar)),
            Constant::Leaves(leaves) => bits.extend(leaves.iter()),
            Constant::Composite(parts) => {
                (0..).zip(parts.iter()).try_for_each(|(index, part)| part.flatten(ty.part(index)?.ty, bits))?;
            }
        }
        Ok(())
    }

    /// Calls `write` with the offset, the size and the bits of each piece of a `ty` at `offset`. Zeros may be left
    /// out, and an undefined piece has no bits.
    pub fn lay_out(&self, ty: &Type, offset: u64, write: &mut dyn FnMut(u64, u64, Option<u64>)) -> Result<()> {
        match self {
            _ if ty.size == 0 => {}
            Constant::Zero => {}
            Constant::Undefined => write(offset, ty.size, None),
            Constant::Scalar(bits) => write(offset, ty.scalar()?.bytes().into(), Some(*bits)),
            Constant::Leaves(leaves) => {
                for (leaf, &bits) in ty.leaves()?.iter().zip(leaves.iter()) {
                    write(offset + leaf.offset, leaf.scalar.bytes().into(), bits);
                }
            }
            Constant::Composite(parts) => {
                for (index, constant) in (0..).zip(parts.iter()) {
                    let part = ty.part(index)?;
                    constant.lay_out(part.ty, offset + part.offset, write)?;
                }
            }
        }
        Ok(())
    }
}
