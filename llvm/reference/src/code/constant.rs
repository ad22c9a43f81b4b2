//! The values of constants.

use wavecheck_llvm_ir::{Flags, MAX_DEPTH, Operand, Type, Value};

use super::instruction::{self, Setting};
use super::program::{Program, Symbol};
use crate::run::context::Context;
use crate::run::item::evaluate;
use crate::shape::Shape;
use crate::stop::{Flaw, Lack, Result, stop};
use crate::values::float::Modes;
use crate::values::scalar::{Row, Scalar};

impl Program<'_> {
    pub(crate) fn constant(&self, ty: &Type, value: &Value) -> Result<Row> {
        self.constant_at(ty, value, 0)
    }

    /// The depth is counted because aliases may lead in a circle.
    fn constant_at(&self, ty: &Type, value: &Value, depth: usize) -> Result<Row> {
        let shape = Shape::of(ty, &self.layout)?;
        let inner = |operand: &Operand| self.constant_at(&operand.ty, &operand.value, depth + 1);
        let all = |scalar: Scalar| Row::from_elem(scalar, shape.count);
        let row = match value {
            _ if depth > 2 * MAX_DEPTH => return stop(Lack::Limit("levels in a constant", 2 * MAX_DEPTH as u64)),
            Value::Int(number) => all(Scalar::wrapped(number, shape.bits())),
            Value::Float(bits) => all(Scalar::Known(*bits as u64)),
            Value::Null | Value::Zero => all(Scalar::Known(0)),
            Value::Undef => all(Scalar::Undef),
            Value::Poison => all(Scalar::Poison),
            Value::Bytes(bytes) => bytes.iter().map(|&byte| Scalar::Known(byte.into())).collect(),
            Value::Aggregate(_, members) if self.fits(ty, members) => {
                members.iter().map(inner).collect::<Result<Vec<Row>>>()?.into_iter().flatten().collect()
            }
            Value::Splat(element) if element.ty == *ty.scalar() => inner(element)?.pop().map(all).unwrap_or_default(),
            Value::Global(name) => match self.symbol(name)? {
                Symbol::Function(index) => all(self.address_of_function(index)),
                Symbol::Object(object) => all(Scalar::Pointer(self.memory.borrow().start(object))),
                Symbol::Alias(target) => inner(target)?,
            },
            Value::Expression(op) if self.layout.result_type(op).as_ref() == Some(ty) => {
                let operands: Vec<Row> = op.operands().into_iter().map(inner).collect::<Result<_>>()?;
                let setting = Setting {
                    layout: &self.layout,
                    options: &self.options,
                    modes: Modes::default(),
                    flags: Flags::NONE,
                    ulps: None,
                    is_used: true,
                    fenced: [true; 2],
                };
                let (action, mut row) = (instruction::action(&setting, op)?, all(Scalar::Poison));
                let operands: Vec<&[Scalar]> = operands.iter().map(|row| &row[..]).collect();
                Context::outside_any_launch(&mut self.memory.borrow_mut(), |context| {
                    evaluate(&action, context, &operands, &mut row)
                })?;
                row
            }
            Value::Other(text) => return stop(Lack::Construct(text.clone())),
            Value::Local(name) => return stop(Flaw::NoSuchName(format!("%{name}"))),
            _ => Row::new(),
        };
        let is_narrow_enough = |(element, scalar): (crate::shape::Element, &Scalar)| {
            scalar.number().is_none_or(|it| it.bits() <= element.bits().into())
        };
        if row.len() == shape.count && std::iter::zip(shape.elements(), &row).all(is_narrow_enough) {
            return Ok(row);
        }
        stop(Flaw::WrongType(Operand::new(ty.clone(), value.clone()).to_string()))
    }

    /// Whether these are the members of a type.
    fn fits(&self, ty: &Type, members: &[Operand]) -> bool {
        let count = match self.layout.resolve(ty) {
            Type::Struct { fields, .. } => fields.len() as u64,
            Type::Array(length, _) => *length,
            other => other.length().unwrap_or(0).into(),
        };
        count == members.len() as u64
            && (0..).zip(members).all(|(nth, member)| self.layout.member(ty, nth) == Some(&member.ty))
    }

    /// Writes an initialiser a member at a time, since a table may be too large to be one value.
    pub(super) fn initialise(&self, object: u32, offset: usize, ty: &Type, value: &Value) -> Result<()> {
        let size = self.layout.size(ty).unwrap_or(0) as usize;
        let fill = |bytes: &mut dyn Iterator<Item = u8>| {
            let mut memory = self.memory.borrow_mut();
            (offset..offset + size)
                .zip(bytes)
                .for_each(|(at, byte)| memory.object_mut(object).write(at..at + 1, &Scalar::Known(byte.into())));
        };
        match value {
            Value::Undef | Value::Poison => {}
            Value::Zero => fill(&mut std::iter::repeat(0)),
            Value::Bytes(bytes) => fill(&mut bytes.iter().copied()),
            Value::Aggregate(_, members) if ty.length().is_none() && self.fits(ty, members) => {
                let offsets = self.layout.offsets(ty);
                for (nth, member) in members.iter().enumerate() {
                    let at = offsets.as_ref().map_or(nth * (size / members.len()), |offsets| offsets[nth] as usize);
                    self.initialise(object, offset + at, &member.ty, &member.value)?;
                }
            }
            _ => {
                let (shape, row) = (Shape::of(ty, &self.layout)?, self.constant(ty, value)?);
                self.memory.borrow_mut().initialise(object, offset, &shape, &row);
            }
        }
        Ok(())
    }
}
