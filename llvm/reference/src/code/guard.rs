//! What attributes and metadata promise about a value. A broken promise makes poison, and with `noundef` is undefined.

use num_bigint::BigInt;
use wavecheck_llvm_ir::{
    Argument, Attributes, BinaryOp, Call, Flags, Instruction, IntPredicate, Metadata, Module, Operand, Value,
};

use super::Action;
use crate::shape::{Element, Shape};
use crate::stop::Result;
use crate::values::scalar::{Row, Scalar};
use crate::values::{float, integer};

#[derive(Default, PartialEq)]
pub struct Guard {
    is_defined: bool,
    is_not_null: bool,
    align: Option<u64>,
    /// It lies in one of these, each from its first number up to its second, wrapping.
    ranges: Vec<[BigInt; 2]>,
    excluded_classes: u32,
}

fn bounds(pair: [Option<&Operand>; 2]) -> Option<[BigInt; 2]> {
    let [low, high] =
        pair.map(|bound| if let Value::Int(number) = &bound?.value { Some(number.clone()) } else { None });
    Some([low?, high?])
}

impl Guard {
    pub fn of_attributes(attributes: &Attributes) -> Guard {
        let range = match attributes.argument("range") {
            Some(Argument::Range(range)) => bounds(range.each_ref().map(Some)),
            _ => None,
        };
        Guard {
            is_defined: attributes.has("noundef"),
            is_not_null: attributes.has("nonnull"),
            align: attributes.number("align").filter(|_| !attributes.has("byval")),
            ranges: Vec::from_iter(range),
            excluded_classes: attributes.excluded_classes(),
        }
    }

    /// What a call promises of its result, whatever it calls.
    pub fn of_call(call: &Call) -> Guard {
        let mut guard = Guard::of_attributes(&call.result_attributes);
        for (flag, classes) in [(Flags::NNAN, float::NANS), (Flags::NINF, float::INFINITIES)] {
            guard.excluded_classes |= if call.flags.has(flag) { classes } else { 0 };
        }
        guard
    }

    pub fn of_metadata(module: &Module, instruction: &Instruction) -> Guard {
        let members = |kind| instruction.attachment(kind).map_or(&[][..], |node| module.tuple(node));
        let number = |kind| u64::try_from(members(kind).first()?.operand()?.integer()?).ok();
        let pairs = members("range").as_chunks::<2>().0.iter();
        Guard {
            is_defined: instruction.attachment("noundef").is_some(),
            is_not_null: instruction.attachment("nonnull").is_some(),
            align: number("align"),
            ranges: pairs.filter_map(|pair| bounds(pair.each_ref().map(Metadata::operand))).collect(),
            excluded_classes: number("nofpclass").unwrap_or(0) as u32,
        }
    }

    /// The step that enforces it, unless it promises nothing.
    pub fn action(self, shape: Shape) -> Option<Action> {
        if self == Guard::default() || shape.count == 0 {
            return None;
        }
        Some(match shape.runs[..] {
            [run] => Action::Each(Box::new(move |operands| self.check(run.element, operands[0]))),
            _ => Action::Whole(Box::new(move |operands| {
                std::iter::zip(shape.elements(), operands[0])
                    .map(|(element, value)| self.check(element, value))
                    .collect::<Result<Row>>()
            })),
        })
    }

    fn check(&self, element: Element, value: &Scalar) -> Result<Scalar> {
        let is_only_defined =
            self.ranges.is_empty() && self.excluded_classes == 0 && !self.is_not_null && self.align.is_none();
        if is_only_defined && matches!(value, Scalar::Known(_) | Scalar::Loose(_)) {
            return Ok(value.clone());
        }
        let bits = element.bits();
        let compare = |predicate, a: &Scalar, b: &Scalar| integer::compare(predicate, Flags::NONE, bits, a, b);
        let either = |a: Scalar, b: Scalar| Scalar::select(&a, &true.into(), &b);
        let mut is_broken = Scalar::from(!self.ranges.is_empty());
        for [low, high] in &self.ranges {
            let above_low = integer::binary(BinaryOp::Sub, Flags::NONE, bits, value, &Scalar::wrapped(low, bits))?;
            is_broken = Scalar::select(
                &compare(IntPredicate::Ult, &above_low, &Scalar::wrapped(&(high - low), bits)),
                &false.into(),
                &is_broken,
            );
        }
        if self.is_not_null && !matches!(value, Scalar::Pointer(_)) {
            is_broken = either(is_broken, compare(IntPredicate::Eq, value, &Scalar::Known(0)));
        }
        if let (Some(align), Some(address)) = (self.align, value.partial(bits)) {
            is_broken = either(is_broken, (address.bits & align.saturating_sub(1) != 0).into());
        }
        if let (Some(format), 1..) = (element.format(), self.excluded_classes) {
            is_broken = either(is_broken, float::is_class(format, value, self.excluded_classes));
        }
        let value = match is_broken {
            Scalar::Known(0) => value.clone(),
            Scalar::Known(_) | Scalar::Poison => Scalar::Poison,
            _ => Scalar::vague(&[value]),
        };
        if self.is_defined && (value == Scalar::Poison || value.is_undef()) {
            value.undecided("a `noundef` value")
        } else {
            Ok(value)
        }
    }
}
