//! The meaning of each instruction that is no call, phi or terminator.

use std::rc::Rc;

use rustc_apfloat::Round;
use smallvec::smallvec;
use wavecheck_llvm_ir::{BinaryOp, CastOp, Flags, Layout, Op, Operand, RmwOp, Type, Value};

use super::Action;
use crate::builtins::atomics;
use crate::memory::address::Offset;
use crate::memory::strength::Strength;
use crate::shape::{Element, Shape};
use crate::stop::{Flaw, Lack, Result, stop};
use crate::values::bits::regroup;
use crate::values::float::{self, Modes, Rules};
use crate::values::format::Format;
use crate::values::integer::{self, Int};
use crate::values::scalar::{Row, Scalar};
use crate::{Options, Region};

/// What an instruction's meaning depends on, beside the instruction itself.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub layout: &'a Layout,
    pub options: &'a Options,
    pub modes: Modes,
    /// The instruction's fast-math flags, with those of its function.
    pub flags: Flags,
    pub ulps: Option<f64>,
    /// Whether anything uses its result.
    pub is_used: bool,
    /// The memories, global and shared, to which its metadata limits a fence.
    pub fenced: [bool; 2],
}

impl Setting<'_> {
    pub fn rules(&self, format: Format) -> Rules {
        Rules { flags: self.flags, modes: self.modes, ulps: self.ulps, ..format.into() }
    }
}

fn each(meaning: impl Fn(&[&Scalar]) -> Scalar + 'static) -> Action {
    Action::Each(Box::new(move |operands| Ok(meaning(operands))))
}

fn whole(meaning: impl Fn(&[&[Scalar]]) -> Row + 'static) -> Action {
    Action::Whole(Box::new(move |operands| Ok(meaning(operands))))
}

pub fn action(setting: &Setting, op: &Op) -> Result<Action> {
    let layout = setting.layout;
    let wrong = || Box::new(Flaw::WrongType(op.to_string()).into());
    let shapes: Vec<Shape> =
        op.operands().iter().map(|operand| Shape::of(&operand.ty, layout)).collect::<Result<_>>()?;
    let result = Shape::of(
        &layout.result_type(op).ok_or_else(|| Box::new(Lack::Construct(op.opcode().into()).into()))?,
        layout,
    )?;
    let first = shapes.first().map_or(Element::Int(1), Shape::element);
    let (bits, flags) = (first.bits(), op.flags());
    let rules = || first.format().map(|format| setting.rules(format)).ok_or_else(wrong);
    let is_scalar = |nth: usize| shapes[nth].count == 1;
    let are_alike = || shapes.iter().all(|shape| *shape == shapes[0] && shape.runs.len() == 1);
    Ok(match *op {
        Op::Binary {
            op: op @ (BinaryOp::FAdd | BinaryOp::FSub | BinaryOp::FMul | BinaryOp::FDiv | BinaryOp::FRem),
            ..
        } if are_alike() => {
            let rules = rules()?;
            each(move |x| rules.binary(op, x[0], x[1]))
        }
        Op::Binary { op, .. } if are_alike() => {
            Action::Each(Box::new(move |x| integer::binary(op, flags, bits, x[0], x[1])))
        }
        Op::FNeg { .. } => {
            let rules = rules()?;
            each(move |x| rules.pass(&float::negated(rules.format, x[0])))
        }
        Op::FCmp { predicate, .. } if are_alike() => {
            let rules = rules()?;
            each(move |x| rules.compare(predicate, x[0], x[1]))
        }
        Op::ICmp { predicate, .. } if are_alike() => match first.space() {
            Some(space) => Action::Effect(Box::new(move |context, x| {
                Ok(std::iter::zip(x[0], x[1])
                    .map(|(a, b)| context.port.memory.compare(predicate, space, bits, a, b))
                    .collect())
            })),
            None => each(move |x| integer::compare(predicate, flags, bits, x[0], x[1])),
        },
        Op::Cast { op, .. } => cast(setting, op, flags, &shapes[0], &result).ok_or_else(wrong)?,
        Op::Select { .. } if shapes[1] == shapes[2] && (is_scalar(0) || shapes[0].count == result.count) => {
            let rules =
                result.element().format().filter(|_| result.runs.len() == 1).map(|format| setting.rules(format));
            each(move |x| {
                rules.map_or_else(
                    || Scalar::select(x[0], x[1], x[2]),
                    |rules| rules.pass(&Scalar::select(x[0], x[1], x[2])),
                )
            })
        }
        Op::Freeze(_) => {
            whole(move |x| std::iter::zip(result.elements(), x[0]).map(|(ty, value)| value.frozen(ty.bits())).collect())
        }
        Op::ExtractElement { .. } if is_scalar(1) => {
            whole(|x| smallvec![pick(&x[1][0], |nth| x[0].get(nth).cloned().unwrap_or(Scalar::Poison))])
        }
        Op::InsertElement { ref element, ref vector, .. } if is_scalar(2) && element.ty == *vector.ty.scalar() => {
            whole(|x| {
                let at = |place: usize| {
                    pick(&x[2][0], |nth| {
                        if nth >= x[0].len() {
                            Scalar::Poison
                        } else {
                            if nth == place { &x[1][0] } else { &x[0][place] }.clone()
                        }
                    })
                };
                (0..x[0].len()).map(at).collect()
            })
        }
        Op::ShuffleVector { .. } if shapes[0] == shapes[1] => whole(|x| {
            let chosen = |index: &Scalar| x[0].iter().chain(x[1]).nth(index.exact()? as usize).cloned();
            x[2].iter().map(|index| chosen(index).unwrap_or(Scalar::Poison)).collect()
        }),
        Op::ExtractValue { ref aggregate, ref path } => {
            let range = member(layout, aggregate, path).ok_or_else(wrong)?;
            whole(move |x| x[0][range.clone()].into())
        }
        Op::InsertValue { ref aggregate, ref path, .. } => {
            let range =
                member(layout, aggregate, path).filter(|range| range.len() == shapes[1].count).ok_or_else(wrong)?;
            whole(move |x| x[0][..range.start].iter().chain(x[1]).chain(&x[0][range.end..]).cloned().collect())
        }
        Op::Alloca { ref ty, align, .. } if shapes.is_empty() || is_scalar(0) => {
            let (size, natural) = layout.size(ty).zip(layout.align(ty)).ok_or_else(wrong)?;
            let name: Rc<str> = format!("an `alloca` of {ty}").into();
            Action::Effect(Box::new(move |context, x| {
                let count = x.first().map_or(Ok(1), |count| count[0].decided("the size of an `alloca`"))?;
                Ok(smallvec![context.allocate(&name, size.saturating_mul(count), align.unwrap_or(natural))?])
            }))
        }
        Op::Load { ref ty, align, atomic: Some(ref atomic), .. } if is_scalar(0) => {
            let (space, align) = first.space().zip(align.or(layout.align(ty))).ok_or_else(wrong)?;
            atomics::read(space, result, align, Strength::of_llvm(atomic))
        }
        Op::Store { align, atomic: Some(ref atomic), .. } if is_scalar(1) => {
            let setting = Setting { is_used: false, ..*setting };
            let update = atomics::Update::new(&setting, RmwOp::Xchg, shapes[0].clone(), Strength::of_llvm(atomic));
            let (update, space) = update.zip(shapes[1].element().space()).ok_or_else(wrong)?;
            Action::Effect(Box::new(move |context, x| {
                update.run(context, &x[1][0], space, align, x[0]).map(|_| Row::new())
            }))
        }
        Op::Load { ref ty, align, .. } if is_scalar(0) => {
            let (space, align) = first.space().zip(align.or(layout.align(ty))).ok_or_else(wrong)?;
            Action::Effect(Box::new(move |context, x| context.port.load(&x[0][0], space, &result, align)))
        }
        Op::Store { ref value, align, .. } if is_scalar(1) => {
            let (space, align) =
                shapes[1].element().space().zip(align.or(layout.align(&value.ty))).ok_or_else(wrong)?;
            Action::Effect(Box::new(move |context, x| {
                context.port.store(&x[1][0], space, &shapes[0], align, x[0]).map(|()| Row::new())
            }))
        }
        Op::Fence(ref atomic) => {
            let [global, shared] = setting.fenced;
            atomics::fence(Strength { global, shared, ..Strength::of_llvm(atomic) })
        }
        Op::AtomicRmw { op, align, ref atomic, .. } if is_scalar(0) => {
            let update = atomics::Update::new(setting, op, result, Strength::of_llvm(atomic)).ok_or_else(wrong)?;
            update.action(first.space().ok_or_else(wrong)?, align, Some(1))
        }
        Op::CmpXchg { align, ref atomic, .. } if is_scalar(0) && is_scalar(1) && shapes[1] == shapes[2] => {
            let (space, strength) = (first.space().ok_or_else(wrong)?, Strength::of_llvm(atomic));
            Action::Effect(Box::new(move |context, x| {
                let [old, is_equal] = atomics::exchange(
                    context,
                    &x[0][0],
                    space,
                    align,
                    shapes[1].bits(),
                    [&x[1][0], &x[2][0]],
                    strength,
                )?;
                Ok(smallvec![old, is_equal])
            }))
        }
        Op::GetElementPtr { ref ty, ref indices, .. }
            if shapes.iter().all(|shape| [1, result.count].contains(&shape.count)) =>
        {
            element_pointer(layout, flags, ty, indices, &shapes, result.count).ok_or_else(wrong)?
        }
        Op::VaArg { .. } if is_scalar(0) => {
            let space = first.space().ok_or_else(wrong)?;
            Action::Effect(Box::new(move |context, x| context.next_variadic(&x[0][0], space, &result)))
        }
        Op::Other { .. } => return stop(Lack::Construct(op.opcode().into())),
        _ => return Err(wrong()),
    })
}

/// What an index, which may be a set, chooses.
fn pick(index: &Scalar, chosen: impl Fn(usize) -> Scalar) -> Scalar {
    crate::values::scalar::lift([index], |[index]| chosen(index.exact().map_or(usize::MAX, |index| index as usize)))
}

/// The elements of an aggregate that a path of indices names.
fn member(layout: &Layout, aggregate: &Operand, path: &[u32]) -> Option<std::ops::Range<usize>> {
    let count = |ty: &Type| Some(Shape::of(ty, layout).ok()?.count);
    let (mut ty, mut start) = (&aggregate.ty, 0);
    for &index in path {
        start += match layout.resolve(ty) {
            Type::Struct { fields, .. } => fields.get(..index as usize)?.iter().map(count).sum::<Option<usize>>()?,
            Type::Array(length, element) if u64::from(index) < *length => index as usize * count(element)?,
            _ => return None,
        };
        ty = layout.member(ty, index.into())?;
    }
    Some(start..start + count(ty)?)
}

pub fn cast(setting: &Setting, op: CastOp, flags: Flags, from: &Shape, to: &Shape) -> Option<Action> {
    let (source, target) = (from.element(), to.element());
    let (bits, new_bits) = (source.bits(), target.bits());
    if op == CastOp::BitCast && from.runs.len() == 1 && from.count * bits as usize == to.count * new_bits as usize {
        return Some(if bits == new_bits {
            each(|x| x[0].clone())
        } else {
            whole(move |x| regroup(x[0], bits, new_bits))
        });
    } else if from.count != to.count || from.runs.len() != 1 {
        return None;
    }
    let from_int = Int { bits, is_signed: matches!(op, CastOp::SExt | CastOp::SIToFP) };
    Some(match op {
        CastOp::Trunc | CastOp::ZExt | CastOp::SExt | CastOp::PtrToInt | CastOp::PtrToAddr | CastOp::IntToPtr => {
            each(move |x| integer::resize(from_int, new_bits, flags, x[0]))
        }
        // With `afn`, a double may be rounded to `float` on its way to a half.
        CastOp::FPTrunc if setting.flags.has(Flags::AFN) && bits == 64 && new_bits == 16 => {
            let direct = setting.rules(Format::Double).giving(Some(target.format()?));
            let (first, second) = (direct.giving(Some(Format::Single)), Rules { format: Format::Single, ..direct });
            each(move |x| direct.convert(x[0]).or(&second.convert(&first.convert(x[0]))))
        }
        CastOp::FPTrunc | CastOp::FPExt => {
            let rules = setting.rules(source.format()?).giving(Some(target.format()?));
            // Going to or from `bfloat` takes only integer instructions, which flush nothing. And LLVM drops a widening
            // that is narrowed again.
            let may_keep = op == CastOp::FPExt || [source, target].contains(&Element::Float(Format::BFloat));
            let kept = rules.unflushed();
            each(move |x| if may_keep { rules.convert(x[0]).or(&kept.convert(x[0])) } else { rules.convert(x[0]) })
        }
        CastOp::FPToUI | CastOp::FPToSI => {
            let (rules, int) =
                (setting.rules(source.format()?), Int { bits: new_bits, is_signed: op == CastOp::FPToSI });
            each(move |x| rules.to_integer(int, Round::TowardZero, x[0], |_| Scalar::Poison))
        }
        CastOp::UIToFP | CastOp::SIToFP => {
            let rules = Rules { flags, ..setting.rules(target.format()?) };
            each(move |x| rules.of_integer(from_int, x[0]))
        }
        CastOp::AddrSpaceCast => {
            let (space, new_space) = (source.space()?, target.space()?);
            Action::Effect(Box::new(move |context, x| {
                let cast = |pointer| {
                    context.port.memory.cast(pointer, space, new_space, [bits, new_bits], context.port.actor.item)
                };
                Ok(x[0].iter().map(cast).collect())
            }))
        }
        CastOp::BitCast => return None,
    })
}

fn element_pointer(
    layout: &Layout,
    flags: Flags,
    ty: &Type,
    indices: &[Operand],
    shapes: &[Shape],
    count: usize,
) -> Option<Action> {
    /// An index, and what it is multiplied by; or the offset of a field.
    enum Term {
        Scaled { bits: u32, size: u64 },
        Field(u64),
    }
    let space = shapes[0].element().space()?;
    let (mut ty, mut terms) = (ty, Vec::new());
    for (nth, index) in indices.iter().enumerate() {
        let field = || match &index.value {
            Value::Zero => Some(0),
            Value::Splat(each) => u64::try_from(each.integer()?).ok(),
            Value::Aggregate(_, all) => u64::try_from(all.first()?.integer()?).ok(),
            _ => u64::try_from(index.integer()?).ok(),
        };
        let offsets = layout.offsets(ty).filter(|_| nth > 0);
        if nth > 0 {
            ty = layout.member(ty, if offsets.is_some() { field()? } else { 0 })?;
        }
        terms.push(match offsets {
            Some(offsets) => Term::Field(offsets[field()? as usize]),
            None => Term::Scaled { bits: shapes[nth + 1].bits(), size: layout.size(ty)? },
        });
    }
    let bits = layout.index_bits(space);
    Some(Action::Effect(Box::new(move |context, x| {
        let pointer = |nth: usize| {
            let element = |operand: usize| &x[operand][nth.min(x[operand].len() - 1)];
            let mut offset = Offset::default();
            for (operand, term) in (1..).zip(&terms) {
                match (term, element(operand).exact()) {
                    (&Term::Field(bytes), _) => offset.add(flags, bits, bytes, 64, 1),
                    (&Term::Scaled { bits: index_bits @ ..=64, size }, Some(index)) => {
                        offset.add(flags, bits, index, index_bits, size)
                    }
                    (&Term::Scaled { size, .. }, Some(index @ ..0x8000_0000)) => {
                        offset.add(flags, bits, index, 64, size)
                    }
                    _ => return Scalar::vague(&[element(0), element(operand)]),
                }
            }
            context.port.memory.advance(element(0), space, bits, offset, flags, context.port.actor.item)
        };
        Ok((0..count).map(pointer).collect())
    })))
}

/// The step that gives a callee its own copy of a `byval` argument.
pub fn copy_by_value(space: u32, size: u64, align: u64) -> Action {
    let name: Rc<str> = "a `byval` argument".into();
    Action::Effect(Box::new(move |context, x| {
        if context.port.memory.dialect.region(space).is_some_and(|region| region != Region::Private) {
            return Ok(x[0].into());
        }
        let copy = context.allocate(&name, size, align)?;
        let (to, from) = (context.port.locate(&copy, space, size, 1)?, context.port.locate(&x[0][0], space, size, 1)?);
        context.port.copy(&to, &from).map(|()| smallvec![copy])
    }))
}
