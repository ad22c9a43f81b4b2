//! LLVM's generic intrinsics on floats. Their constrained forms have the same rows, and so do the instructions that have one.

use rustc_apfloat::Round;
use smallvec::smallvec;
use wavecheck_llvm_ir::{BinaryOp, CastOp, Flags, FloatPredicate, Flush};

use super::llvm::reduce;
use super::{Site, maths};
use crate::code::{Action, instruction};
use crate::values::float::{self, Course, Rules};
use crate::values::format::{Format, NEAREST};
use crate::values::integer::Int;
use crate::values::loose::Origin;
use crate::values::scalar::{Row, Scalar, lift_words, signed};

builtins! { site;
    "fabs" => site.floats(|rules, [a]| {
        let magnitude = rules.pass(&float::with_sign(rules.format, a, |_| 0));
        match a.origin().filter(|origin| origin.is_reassociable) {
            Some(origin) => magnitude.made_by(Origin { contraction: None, ..*origin }),
            None => magnitude,
        }
    }),
    "copysign" => site.floats(|rules, [a, b]| rules.pass(&float::copy_sign(rules.format, a, &rules.pass(b)))),
    "canonicalize" => site.floats(|rules, [a]| canonical(rules, a)),
    "is.fpclass" => {
        let mask = site.literal(1)? as u32;
        site.floats(move |rules, [a]| float::is_class(rules.format, a, mask))
    },
    "fma" => in_default_mode(site)?.floats(|rules, [a, b, c]| fused(rules, a, b, c)),
    "fmuladd" => in_default_mode(site)?.floats(|rules, [a, b, c]| rules.chained(&[&[a, b], &[c]], rules.multiply_add(a, b, c), || None)),
    "sqrt" => in_default_mode(site).and_then(root),
    "floor" => integral(site, Round::TowardNegative),
    "ceil" => integral(site, Round::TowardPositive),
    "trunc" => integral(site, Round::TowardZero),
    "round" => integral(site, Round::NearestTiesToAway),
    "rint" | "nearbyint" | "roundeven" => integral(in_default_mode(site)?, NEAREST),
    "lround" | "llround" | "lrint" | "llrint" => {
        let (int, round) = (Int::signed(site.result.bits()), if site.name.ends_with("rint") { NEAREST } else { Round::NearestTiesToAway });
        in_default_mode(site)?.floats(move |rules, [a]| rules.to_integer(int, round, a, |_| Scalar::any(int.bits)))
    },
    "fptosi.sat" | "fptoui.sat" => {
        let int = Int { bits: site.result.bits(), is_signed: site.name == "fptosi.sat" };
        site.floats(move |rules, [a]| rules.to_integer(int, Round::TowardZero, a, |number| int.saturate(number)))
    },
    "fptrunc.round" => site.round.and_then(|_| site.floats(|rules, [a]| rules.convert(a))),
    "convert.to.fp16" => site.floats(|rules, [a]| rules.giving(Some(Format::Half)).convert(a)),
    "convert.from.fp16" => {
        let rules = site.setting.rules(Format::Half).giving(Some(site.result.element().format()?));
        site.each(move |[a]| rules.convert(a))
    },
    "minnum" | "maxnum" | "minimum" | "maximum" | "minimumnum" | "maximumnum" => {
        let kind = Extreme::named(site.name);
        site.floats(move |rules, [a, b]| kind.of(rules, a, b))
    },
    "ldexp" => in_default_mode(site).and_then(ldexp),
    "frexp" => {
        let (rules, bits) = (site.rules()?, site.result.runs.get(1)?.element.bits());
        site.whole(move |[a]| a.iter().map(|a| fraction(&rules, a)).chain(a.iter().map(|a| exponent(&rules, a, bits, Scalar::any(bits)))).collect())
    },
    "modf" => {
        let rules = site.rules()?;
        site.whole(move |[a]| a.iter().map(|a| fractional(&rules, a)).chain(a.iter().map(|a| to_integral(&rules, a, Round::TowardZero))).collect())
    },
    "get.rounding" => site.words(|[]| 1),

    "exp" | "exp2" | "exp10" | "log" | "log2" | "log10" | "asin" | "acos" | "atan" | "atan2" | "sinh" | "cosh" | "tanh" => {
        (maths::FAMILY.find)(site)
    },
    // AMDGPU has only the hardware's own for these, which is what OpenCL's relaxed bounds describe.
    "sin" | "cos" | "tan" | "pow" => maths::relaxed(site, site.name),
    "powi" => maths::relaxed(site, "pown"),
    "sincos" => {
        let (rules, sin, cos) = (site.rules()?, maths::unary(site, "sin", true)?, maths::unary(site, "cos", true)?);
        site.whole(move |[a]| a.iter().map(|a| sin(&rules, a)).chain(a.iter().map(|a| cos(&rules, a))).collect())
    },

    "vector.reduce.fadd" | "vector.reduce.fmul" => {
        let (rules, op) = (site.rules()?, if site.name.ends_with("fadd") { BinaryOp::FAdd } else { BinaryOp::FMul });
        site.whole(move |[start, vector]| smallvec![vector.iter().fold(start[0].clone(), |all, element| rules.binary(op, &all, element))])
    },
    "vector.reduce.fmin" | "vector.reduce.fmax" | "vector.reduce.fminimum" | "vector.reduce.fmaximum" => {
        let (rules, name) = (site.rules()?, site.name.rsplit(".f").next()?);
        let kind = Extreme::named(if name.len() == 3 { if name == "min" { "minnum" } else { "maxnum" } } else { name });
        let Action::Whole(in_order) = reduce(site, move |a, b| kind.of(&rules, a, b))? else { return None };
        // In another order, a signalling NaN hides other elements.
        site.whole(move |[vector]| {
            let may_signal = vector.iter().any(|it| float::is_class(rules.format, it, float::SIGNALLING) != false.into());
            in_order(&[vector]).ok().filter(|_| !may_signal).unwrap_or_else(|| Row::from_elem(Scalar::Unknown, 1))
        })
    },

    "fadd" | "fsub" | "fmul" | "fdiv" | "frem" => {
        let op = BinaryOp::named(site.name)?;
        in_default_mode(site)?.floats(move |rules, [a, b]| rules.binary(op, a, b))
    },
    "fcmp" | "fcmps" => {
        let predicate = site.strings().find_map(FloatPredicate::named)?;
        site.floats(move |rules, [a, b]| rules.compare(predicate, a, b))
    },
    "fptrunc" | "fpext" | "fptosi" | "fptoui" | "sitofp" | "uitofp" => {
        instruction::cast(&in_default_mode(site)?.setting, CastOp::named(site.name)?, Flags::NONE, site.shapes.first()?, &site.result)
    },
}

/// A constrained intrinsic's rounding mode only says what the mode is, and nothing here changes it.
fn in_default_mode<'a, 'b>(site: &'b Site<'a>) -> Option<&'b Site<'a>> {
    site.round.is_none_or(|round| round == NEAREST).then_some(site)
}

pub fn root(site: &Site) -> Option<Action> {
    if site.is_unbounded() { site.nothing() } else { site.floats(|rules, [a]| rules.root(a)) }
}

pub fn fused(rules: &Rules, a: &Scalar, b: &Scalar, c: &Scalar) -> Scalar {
    rules.chained(&[&[a, b], &[c]], rules.fused(a, b, c), || None)
}

/// Unlike any other operation, this cannot be folded away, so it does flush.
fn canonical(rules: &Rules, a: &Scalar) -> Scalar {
    let (format, modes) = (rules.format, rules.modes.0[rules.format as usize]);
    let flushes = modes.inputs == Flush::PreserveSign && modes.results == Flush::PreserveSign;
    match a.exact() {
        Some(bits) if flushes && format.is_subnormal(bits) => rules.pass(&Scalar::Known(bits & format.sign())),
        _ => rules.exactly([a], |[a]| a),
    }
}

pub fn to_integral(rules: &Rules, a: &Scalar, round: Round) -> Scalar {
    rules.exactly([a], |[a]| rules.format.to_integral(a, round))
}

pub fn integral(site: &Site, round: Round) -> Option<Action> {
    site.floats(move |rules, [a]| to_integral(rules, a, round))
}

pub fn ldexp(site: &Site) -> Option<Action> {
    let bits = site.element(1)?.bits();
    let scaled = move |rules: &Rules, a: &Scalar, by| {
        rules.exactly([a], |[a]| rules.format.scale(a, signed(by, bits), rules.round))
    };
    site.floats(move |rules, [a, by]| lift_words([by], |[by]| scaled(rules, a, by))).filter(|_| bits <= 64)
}

/// What `frexp` gives first.
pub fn fraction(rules: &Rules, a: &Scalar) -> Scalar {
    rules.giving(Some(rules.format)).apply([a], Course::Winding, |[a]| Scalar::Known(rules.format.split(a).0))
}

/// What `frexp` gives second, with `otherwise` for an infinity or a NaN.
pub fn exponent(rules: &Rules, a: &Scalar, bits: u32, otherwise: Scalar) -> Scalar {
    let format = rules.format;
    rules.giving(None).apply([a], Course::Winding, |[a]| match format.magnitude(a) < format.infinity() {
        true => Scalar::wrapped(&format.split(a).1.into(), bits),
        false => otherwise.clone(),
    })
}

/// What `modf` gives first.
pub fn fractional(rules: &Rules, a: &Scalar) -> Scalar {
    let format = rules.format;
    rules.apply([a], Course::Winding, |[a]| {
        let value = format.value(a);
        Scalar::Known(format.nearest(if value.is_infinite() { 0.0 } else { value - value.trunc() }.copysign(value)))
    })
}

/// One of the kinds of minimum and maximum.
#[derive(Clone, Copy)]
pub struct Extreme {
    is_max: bool,
    /// `minimum` gives a NaN if either operand is one.
    keeps_nans: bool,
    /// `minnum` may give either zero, and a NaN for a signalling one.
    is_loose: bool,
}

impl Extreme {
    pub fn named(name: &str) -> Extreme {
        Extreme {
            is_max: name.starts_with("max"),
            keeps_nans: name.ends_with("imum"),
            is_loose: !name.contains("imum"),
        }
    }

    pub fn of(self, rules: &Rules, a: &Scalar, b: &Scalar) -> Scalar {
        let format = rules.format;
        rules.apply([a, b], Course::Steady, |[a, b]| {
            let (nan, number) = if format.is_nan(a) { (a, b) } else { (b, a) };
            let either = Scalar::Known(a).or(&Scalar::Known(b));
            match format.is_nan(nan) {
                true if self.keeps_nans => Scalar::Known(nan),
                true if self.is_loose && format.is_signalling(nan) => either,
                true => Scalar::Known(number),
                false if self.is_loose && format.magnitude(a | b) == 0 => either,
                false => Scalar::Known(if (format.rank(a) > format.rank(b)) == self.is_max { a } else { b }),
            }
        })
    }
}
