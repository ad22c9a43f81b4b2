//! One call of a built-in, and the ways to give it a meaning. Each gives `None` if the call has another form.

use num_bigint::BigInt;
use rustc_apfloat::Round;
use smallvec::smallvec;
use wavecheck_llvm_ir::{Call, Flags, Type, Value};

use crate::code::instruction::Setting;
use crate::code::{Action, Scope};
use crate::run::context::{Context, Id};
use crate::run::meeting::Meeting;
use crate::shape::{Element, Shape};
use crate::stop::{Cause, Result};
use crate::values::float::Rules;
use crate::values::integer::Int;
use crate::values::scalar::{Row, Scalar, lift_words, ones};

#[derive(Clone)]
pub struct Site<'a> {
    /// As its family has it.
    pub name: &'a str,
    pub setting: Setting<'a>,
    pub call: &'a Call,
    /// Of the arguments that are not metadata.
    pub shapes: Vec<Shape>,
    pub result: Shape,
    /// What a library's name says: of its first argument, of its result, and of how it converts.
    pub is_signed: bool,
    /// The size of that argument, or of what it points to.
    pub first_bytes: Option<u64>,
    pub gives_signed: bool,
    pub saturates: bool,
    pub round: Option<Round>,
}

impl<'a> Site<'a> {
    pub fn new(setting: &Setting<'a>, call: &'a Call) -> Result<Site<'a>> {
        let shape = |ty| Shape::of(ty, setting.layout);
        let types = call.arguments.iter().map(|argument| &argument.operand.ty).filter(|ty| **ty != Type::Metadata);
        let (shapes, result) = (types.map(shape).collect::<Result<_>>()?, shape(&call.result)?);
        let site = Site {
            name: "",
            setting: *setting,
            call,
            shapes,
            result,
            is_signed: false,
            first_bytes: None,
            gives_signed: false,
            saturates: false,
            round: None,
        };
        Ok(Site { round: site.strings().find_map(super::rounding), ..site })
    }

    /// The strings among its metadata arguments.
    pub fn strings(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.call.arguments.iter().filter_map(|argument| {
            if let Value::Metadata(node) = &argument.operand.value { node.string() } else { None }
        })
    }

    /// An argument that is a constant integer.
    pub fn literal(&self, nth: usize) -> Option<u64> {
        Some(self.call.arguments.get(nth)?.operand.integer()? as u64 & ones(self.shapes.get(nth)?.bits()))
    }

    pub fn element(&self, nth: usize) -> Option<Element> {
        self.shapes.get(nth).filter(|shape| shape.runs.len() == 1).map(Shape::element)
    }

    /// The address space of an argument that is one pointer.
    pub fn space(&self, nth: usize) -> Option<u32> {
        self.element(nth)?.space().filter(|_| self.shapes[nth].count == 1)
    }

    /// The rules for computing on an argument, and giving the call's result.
    pub fn rules_of(&self, nth: usize) -> Option<Rules> {
        let rules = self.setting.rules(self.element(nth)?.format()?).giving(self.result.element().format());
        Some(Rules { round: self.round.unwrap_or(rules.round), ..rules })
    }

    pub fn rules(&self) -> Option<Rules> {
        self.rules_of(0)
    }

    /// Whether `afn` leaves the result of an approximate function unbounded.
    pub fn is_unbounded(&self) -> bool {
        self.setting.flags.has(Flags::AFN)
    }

    /// The first argument's type, as the name says to read it.
    pub fn int(&self) -> Option<Int> {
        if let Element::Int(bits) = self.element(0)? { Some(Int { bits, is_signed: self.is_signed }) } else { None }
    }

    pub fn signed(&self, is_signed: bool) -> Site<'a> {
        Site { is_signed, ..self.clone() }
    }

    /// Whether it has at least `count` arguments, none of them empty. Any more are passed over.
    fn takes(&self, count: usize) -> Option<()> {
        self.shapes.get(..count)?.iter().all(|shape| shape.count > 0).then_some(())
    }

    pub fn each<const N: usize>(&self, meaning: impl Fn([&Scalar; N]) -> Scalar + 'static) -> Option<Action> {
        self.takes(self.shapes.len().max(N))?;
        let fits = self.shapes[..N].iter().all(|shape| [1, self.result.count].contains(&shape.count));
        fits.then(|| Action::Each(Box::new(move |x| Ok(meaning(std::array::from_fn(|nth| x[nth]))))))
    }

    /// A function of floats of the first argument's format.
    pub fn floats<const N: usize>(&self, meaning: impl Fn(&Rules, [&Scalar; N]) -> Scalar + 'static) -> Option<Action> {
        let rules = self.rules()?;
        self.each(move |x| meaning(&rules, x))
    }

    /// A function of numbers of the first argument's type.
    pub fn numbers<const N: usize>(&self, meaning: impl Fn(Int, [BigInt; N]) -> Scalar + 'static) -> Option<Action> {
        let int = self.int()?;
        self.each(move |x| int.apply(x, |numbers| meaning(int, numbers)))
    }

    /// A function of plain bits, whose result is cut to its type.
    pub fn words<const N: usize>(&self, meaning: impl Fn([u64; N]) -> u64 + 'static) -> Option<Action> {
        let mask = ones(self.result.bits());
        self.each(move |x| lift_words(x, |words| Scalar::Known(meaning(words) & mask)))
    }

    pub fn whole<const N: usize>(&self, meaning: impl Fn([&[Scalar]; N]) -> Row + 'static) -> Option<Action> {
        self.takes(N)?;
        Some(Action::Whole(Box::new(move |x| Ok(meaning(std::array::from_fn(|nth| x[nth]))))))
    }

    pub fn effect<const N: usize>(
        &self,
        meaning: impl Fn(&mut Context, [&[Scalar]; N]) -> Result<Row> + 'static,
    ) -> Option<Action> {
        self.takes(N)?;
        Some(Action::Effect(Box::new(move |context, x| meaning(context, std::array::from_fn(|nth| x[nth])))))
    }

    /// A convergent operation on `count` arguments.
    pub fn meet(
        &self,
        scope: Scope,
        count: usize,
        meaning: impl Fn(&Meeting, usize) -> Row + 'static,
    ) -> Option<Action> {
        self.takes(count).map(|()| Action::Meet(scope, Box::new(meaning)))
    }

    /// Nothing that we model. Whatever it gives is unknown.
    pub fn nothing(&self) -> Option<Action> {
        let count = self.result.count;
        self.whole(move |[]| Row::from_elem(Scalar::Unknown, count))
    }

    pub fn first_argument(&self) -> Option<Action> {
        self.whole(|[value]| value.into())
    }

    pub fn stop(&self, cause: impl Into<Cause>) -> Option<Action> {
        Some(Action::Stop(Box::new(cause.into())))
    }

    /// An id along a fixed axis, or else the one that its argument names.
    pub fn id(&self, id: Id, axis: Option<u64>) -> Option<Action> {
        let mask = ones(self.result.bits());
        match axis {
            None if id < Id::Dimensions => self.effect(move |context, [axis]| {
                Ok(smallvec![Scalar::Known(context.id(id, axis[0].decided("an axis")?) & mask)])
            }),
            _ => self.effect(move |context, []| Ok(smallvec![Scalar::Known(context.id(id, axis.unwrap_or(0)) & mask)])),
        }
    }
}
