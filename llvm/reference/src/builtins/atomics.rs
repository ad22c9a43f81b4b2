//! Atomics and fences, however they are spelt.

use num_bigint::BigInt;
use smallvec::smallvec;
use wavecheck_llvm_ir::{Flags, IntPredicate, RmwOp};

use super::Site;
use super::llvm_float::Extreme;
use crate::code::instruction::Setting;
use crate::code::{Action, Poll};
use crate::memory::races::{Atomicity, Commutes, PLAIN};
use crate::memory::strength::Strength;
use crate::memory::{Place, Port};
use crate::run::context::Context;
use crate::shape::Shape;
use crate::stop::Result;
use crate::values::float::{self, Rules};
use crate::values::integer::{self, Int};
use crate::values::scalar::{Row, Scalar};

#[derive(Clone)]
pub struct Update {
    op: RmwOp,
    shape: Shape,
    rules: Option<Rules>,
    is_wanted: bool,
    strength: Strength,
}

impl Update {
    pub fn new(setting: &Setting, op: RmwOp, shape: Shape, strength: Strength) -> Option<Update> {
        // The LangRef lets a float atomic ignore the function's denormal mode.
        let rules = shape.element().format().map(|format| Rules::from(format).perhaps_flushing());
        let fits =
            shape.runs.len() == 1 && shape.bits().is_multiple_of(8) && (rules.is_some() || !op.word().starts_with('f'));
        fits.then_some(Update { op, shape, rules, is_wanted: setting.is_used, strength })
    }

    /// A step whose first operand is the pointer, and whose operand `operand` is the value, or else one.
    pub fn action(self, space: u32, align: Option<u64>, operand: Option<usize>) -> Action {
        let (bytes, strength, gives) = (self.shape.bytes, self.strength, self.shape.count);
        let may_idle =
            self.is_wanted && gives == 1 && matches!(self.op, RmwOp::Add | RmwOp::Sub | RmwOp::Or | RmwOp::Xor);
        let run = Box::new(move |context: &mut Context, x: &[&[Scalar]]| {
            self.run(context, &x[0][0], space, align, operand.map_or(&[Scalar::Known(1)][..], |nth| x[nth]))
        });
        let Some(operand) = operand.filter(|_| may_idle) else { return Action::Effect(run) };
        let reads = Box::new(move |port: &Port, x: &[&[Scalar]]| {
            let place = || port.locate(&x[0][0], space, bytes, align.unwrap_or(bytes.next_power_of_two()));
            (x[operand][0] == Scalar::Known(0)).then(place).transpose()
        });
        Action::Poll(Poll { reads, strength, run }.into())
    }

    fn commutes(&self) -> Commutes {
        match self.op {
            RmwOp::Sub => RmwOp::Add as u8,
            RmwOp::Add | RmwOp::And | RmwOp::Or | RmwOp::Xor | RmwOp::Max | RmwOp::Min | RmwOp::UMax | RmwOp::UMin => {
                self.op as u8
            }
            _ => PLAIN,
        }
    }

    pub fn combine(&self, old: &Scalar, value: &Scalar) -> Scalar {
        use RmwOp::*;
        let int = Int { bits: self.shape.bits(), is_signed: matches!(self.op, Max | Min) };
        match (self.op, &self.rules) {
            (Xchg, _) => value.clone(),
            (FAdd, Some(rules)) => rules.add(old, value),
            (FSub, Some(rules)) => rules.add(old, &float::negated(rules.format, value)),
            (FMax, Some(rules)) => Extreme::named("maxnum").of(rules, old, value),
            (FMin, Some(rules)) => Extreme::named("minnum").of(rules, old, value),
            (FMaximum | FMinimum | FMaximumNum | FMinimumNum, Some(rules)) => {
                Extreme::named(&self.op.word()[1..]).of(rules, old, value)
            }
            (op, _) => int.apply([old, value], |[old, value]| {
                int.wrap(match op {
                    Add => old + value,
                    Sub => old - value,
                    And => old & value,
                    Nand => !(old & value),
                    Or => old | value,
                    Max | UMax => old.max(value),
                    Min | UMin => old.min(value),
                    UIncWrap if old >= value => BigInt::ZERO,
                    UIncWrap => old + 1,
                    UDecWrap if old == BigInt::ZERO || old > value => value,
                    UDecWrap => old - 1,
                    USubCond if old < value => old,
                    USubCond | USubSat => (old - value).max(BigInt::ZERO),
                    _ => old ^ value,
                })
            }),
        }
    }

    pub fn run(
        &self,
        context: &mut Context,
        pointer: &Scalar,
        space: u32,
        align: Option<u64>,
        values: &[Scalar],
    ) -> Result<Row> {
        let place = context.port.locate(
            pointer,
            space,
            self.shape.bytes,
            align.unwrap_or(self.shape.bytes.next_power_of_two()),
        )?;
        let size = self.shape.bits() as usize / 8;
        let element = |(start, value): (usize, &Scalar)| {
            let place = Place { object: place.object, range: start..start + size };
            // Sums of different widths carry differently, so they do not commute.
            let commutes = self.commutes() * if size == 8 { 16 } else { u8::from(size == 4) };
            context.port.update(place, Atomicity { commutes, strength: self.strength }, self.is_wanted, |old| {
                Ok(self.combine(old, value))
            })
        };
        std::iter::zip(place.range.clone().step_by(size), values).map(element).collect()
    }
}

/// `cmpxchg`: what was there, and whether it was what was expected.
pub fn exchange(
    context: &mut Context,
    pointer: &Scalar,
    space: u32,
    align: Option<u64>,
    bits: u32,
    [expected, new]: [&Scalar; 2],
    strength: Strength,
) -> Result<[Scalar; 2]> {
    let bytes = u64::from(bits.div_ceil(8));
    let place = context.port.locate(pointer, space, bytes, align.unwrap_or(bytes.next_power_of_two()))?;
    let is_expected = |old: &Scalar| match old {
        Scalar::Pointer(_) if old == expected => true.into(),
        _ => integer::compare(IntPredicate::Eq, Flags::NONE, bits, old, expected),
    };
    let old = context.port.update(place, Atomicity { commutes: PLAIN, strength }, true, |old| {
        Ok(Scalar::select(&is_expected(old), new, old))
    })?;
    let is_equal = is_expected(&old);
    Ok([old, is_equal])
}

pub fn read(space: u32, shape: Shape, align: u64, strength: Strength) -> Action {
    let (bytes, is_word) = (shape.bytes, shape.count == 1 && shape.bits().is_multiple_of(8));
    let run = Box::new(move |context: &mut Context, x: &[&[Scalar]]| context.port.load(&x[0][0], space, &shape, align));
    let reads = Box::new(move |port: &Port, x: &[&[Scalar]]| port.locate(&x[0][0], space, bytes, align).map(Some));
    if is_word { Action::Poll(Poll { reads, strength, run }.into()) } else { Action::Effect(run) }
}

pub fn fence(strength: Strength) -> Action {
    Action::Effect(Box::new(move |context, _| {
        context.port.fence(&strength);
        Ok(Row::new())
    }))
}

/// A built-in whose first argument is the pointer, and whose argument `operand` is the value, or else one.
pub fn update(site: &Site, op: RmwOp, operand: Option<usize>, strength: Strength) -> Option<Action> {
    let shape = operand.map_or(Some(&site.result), |nth| site.shapes.get(nth))?.clone();
    let (space, update) = (site.space(0)?, Update::new(&site.setting, op, shape, strength)?);
    let Some(operand) = operand.filter(|_| site.result.count == 0) else {
        return Some(update.action(space, None, operand));
    };
    Some(Action::Effect(Box::new(move |context, x| {
        update.run(context, &x[0][0], space, None, x[operand]).map(|_| Row::new())
    })))
}

/// A built-in whose first argument is the pointer, and that gives what was there.
pub fn compare_exchange(site: &Site, expected: usize, new: usize, strength: Strength) -> Option<Action> {
    let (space, bits) = (site.space(0)?, site.element(expected).and(site.element(new))?.bits());
    Some(Action::Effect(Box::new(move |context, x| {
        let [old, _] = exchange(context, &x[0][0], space, None, bits, [&x[expected][0], &x[new][0]], strength)?;
        Ok(smallvec![old])
    })))
}

pub fn load(site: &Site, strength: Strength) -> Option<Action> {
    Some(read(site.space(0)?, site.result.clone(), site.result.bytes.next_power_of_two(), strength))
}

/// The update that a word of a name stands for, on values of the call's result type.
pub fn named(site: &Site, word: &str) -> Option<RmwOp> {
    let is_float = site.result.element().format().is_some();
    match word {
        "exchange" | "swap" | "xchg" => Some(RmwOp::Xchg),
        "add" | "sub" | "min" | "max" if is_float => RmwOp::named(&format!("f{word}")),
        "min" | "max" if !site.is_signed => RmwOp::named(&format!("u{word}")),
        "smin" | "smax" => RmwOp::named(&word[1..]),
        _ => RmwOp::named(word),
    }
}
