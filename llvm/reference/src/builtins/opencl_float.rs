//! OpenCL C's built-ins on floats that are exact, or are defined by a formula.

use rustc_apfloat::Round;

use wavecheck_llvm_ir::{Flags, FloatPredicate};

use super::llvm_float::{self, Extreme, integral};
use super::{Site, amdgpu_float, maths};
use crate::code::Action;
use crate::shape::{Element, Shape};
use crate::values::bits::extract;
use crate::values::float::{self, Course, INFINITIES, NANS, NORMALS, Rules};
use crate::values::format::{Format, NEAREST};
use crate::values::integer::{self, Int};
use crate::values::scalar::{Row, Scalar, ones};

builtins! { site;
    "fabs" | "copysign" | "floor" | "ceil" | "trunc" | "round" | "rint" | "fma" | "ldexp" => (llvm_float::FAMILY.find)(site),
    "nearbyint" => integral(site, NEAREST),
    "sqrt" => {
        // It is correctly rounded only for doubles, unless a flag that we cannot see asks for more.
        let ulps = (site.rules()?.format != Format::Double).then_some(3.0);
        llvm_float::root(&Site { setting: crate::code::instruction::Setting { ulps, ..site.setting }, ..site.clone() })
    },
    "mad" => site.floats(|rules, [a, b, c]| rules.perhaps_flushing().multiply_add(a, b, c)),
    "fmin" | "fmax" => {
        let kind = Extreme::named(&site.name[1..]);
        site.floats(move |rules, [a, b]| kind.of(rules, a, b))
    },
    "fmin_common" | "fmax_common" => extreme(site),
    "fclamp" => clamp(site),
    "maxmag" | "minmag" => {
        let (kind, larger) = (Extreme::named(&site.name[..3]), site.name == "maxmag");
        site.floats(move |rules, [a, b]| {
            let [x, y] = [a, b].map(|value| float::with_sign(rules.format, value, |_| 0));
            let wins = |x, y| rules.compare(if larger { FloatPredicate::Ogt } else { FloatPredicate::Olt }, x, y);
            rules.exactly([&Scalar::select(&wins(&x, &y), a, &Scalar::select(&wins(&y, &x), b, &kind.of(rules, a, b)))], |[it]| it)
        })
    },
    "fdim" => site.floats(|rules, [a, b]| {
        Scalar::select(&rules.compare(FloatPredicate::Ole, a, b), &Scalar::Known(0), &rules.add(a, &float::negated(rules.format, b)))
    }),
    "fmod" => site.floats(|rules, [a, b]| rules.apply([a, b], Course::Winding, |[a, b]| Scalar::Known(rules.format.modulo(a, b)))),
    "remainder" => site.floats(|rules, [a, b]| remainder(rules, a, b)),
    "remquo" => with_output(site, Some(32), |rules, x| remainder(rules, x[0], x[1]), |rules, x| {
        // Only the sign and the low seven bits of the quotient are fixed, and libraries give more or fewer.
        rules.giving(None).apply([x[0], x[1]], Course::Winding, |[a, b]| match divided(rules.format.value(a), rules.format.value(b)) {
            (rest, quotient) if !rest.is_nan() && quotient.abs() < 8 && rules.format.value(a).abs() < 64.0 * rules.format.value(b).abs() => Scalar::wrapped(&quotient.into(), 32),
            _ => Scalar::any(32),
        })
    }),
    "nextafter" => site.floats(|rules, [a, b]| rules.apply([a, b], Course::Winding, |[a, b]| Scalar::Known(next_after(rules.format, a, b)))),
    "logb" => site.floats(|rules, [a]| rules.apply([a], Course::Winding, |[a]| Scalar::Known(rules.format.nearest(match rules.format.value(a) {
        0.0 => f64::NEG_INFINITY,
        value if value.is_finite() => (rules.format.split(a).1 - 1).into(),
        value => value.abs(),
    })))),
    "ilogb" => site.floats(|rules, [a]| rules.apply([a], Course::Winding, |[a]| {
        let [least, most] = [1 << 31, ones(31)].map(Scalar::Known);
        match rules.format.value(a) {
            0.0 => least.or(&Scalar::Known(1 << 31 | 1)),
            value if value.is_nan() => least.or(&most),
            value if value.is_infinite() => most,
            _ => Scalar::wrapped(&(rules.format.split(a).1 - 1).into(), 32),
        }
    })),
    "nan" => {
        let format = site.result.element().format()?;
        site.each(move |[]| format.of_classes(NANS).into())
    },
    "fract" => with_output(site, None, |rules, x| amdgpu_float::fract(rules, x[0], 0.0), |rules, x| llvm_float::to_integral(rules, x[0], Round::TowardNegative)),
    "modf" => with_output(site, None, |rules, x| llvm_float::fractional(rules, x[0]), |rules, x| llvm_float::to_integral(rules, x[0], Round::TowardZero)),
    "frexp" => with_output(site, Some(32), |rules, x| llvm_float::fraction(rules, x[0]), |rules, x| llvm_float::exponent(rules, x[0], 32, Scalar::Known(0))),
    "sincos" => {
        let (sin, cos) = (maths::unary(site, "sin", false)?, maths::unary(site, "cos", false)?);
        with_output(site, None, move |rules, x| sin(rules, x[0]), move |rules, x| cos(rules, x[0]))
    },
    "lgamma_r" => {
        let log_gamma = maths::unary(site, "lgamma", false)?;
        with_output(site, Some(32), move |rules, x| log_gamma(rules, x[0]), |rules, x| {
            rules.giving(None).apply([x[0]], Course::Winding, |[a]| match (rules.format.value(a), maths::gamma_sign(rules.format.value(a))) {
                (value, sign) if value == 0.0 || sign.is_nan() || value.is_nan() => Scalar::any(32),
                (_, sign) => Scalar::wrapped(&(sign as i32).into(), 32),
            })
        })
    },

    "sign" => site.floats(|rules, [a]| rules.apply([a], Course::Steady, |[a]| Scalar::Known(match rules.format.value(a) {
        0.0 => a,
        value => rules.format.nearest(if value.is_nan() { 0.0 } else { value.signum() }),
    }))),
    "step" => site.floats(|rules, [edge, a]| {
        Scalar::select(&rules.compare(FloatPredicate::Olt, a, edge), &Scalar::Known(0), &Scalar::Known(rules.format.nearest(1.0)))
    }),
    "mix" => formula(site, 3, |x, nth| {
        let [a, b, part] = [0, 1, 2].map(|operand| x[operand][nth % x[operand].len()]);
        (0.0..=1.0).contains(&part).then_some((a + (b - a) * part, 1e-3f64.max(1e-6 * (a.abs() + b.abs()))))
    }),
    "smoothstep" => formula(site, 3, |x, nth| {
        let [low, high, a] = [0, 1, 2].map(|operand| x[operand][nth % x[operand].len()]);
        let t = ((a - low) / (high - low)).clamp(0.0, 1.0);
        (low < high).then_some((t * t * (3.0 - 2.0 * t), 1e-5))
    }),
    "dot" => dot(site),
    "cross" => cross(site),
    "length" | "fast_length" | "distance" | "fast_distance" | "normalize" | "fast_normalize" => geometric(site),

    "isequal" | "isnotequal" | "isgreater" | "isgreaterequal" | "isless" | "islessequal" | "islessgreater" | "isordered" | "isunordered" => {
        let words = [("equal", "oeq"), ("notequal", "une"), ("greater", "ogt"), ("greaterequal", "oge"), ("less", "olt"), ("lessequal", "ole"),
            ("lessgreater", "one"), ("ordered", "ord"), ("unordered", "uno")];
        let predicate = FloatPredicate::named(words.iter().find(|(name, _)| *name == &site.name[2..])?.1)?;
        relation(site, move |rules, [a, b]| rules.compare(predicate, a, b))
    },
    "isnan" => relation(site, |rules, [a]| float::is_class(rules.format, a, NANS)),
    "isinf" => relation(site, |rules, [a]| float::is_class(rules.format, a, INFINITIES)),
    "isfinite" => relation(site, |rules, [a]| float::is_class(rules.format, a, !(NANS | INFINITIES))),
    "isnormal" => relation(site, |rules, [a]| float::is_class(rules.format, a, NORMALS)),
    "signbit" => relation(site, |rules, [a]| extract(a, rules.format.bits(), rules.format.bits() - 1, 1)),
}

/// True is 1 for a scalar, and all ones in a vector.
fn relation<const N: usize>(site: &Site, holds: impl Fn(&Rules, [&Scalar; N]) -> Scalar + 'static) -> Option<Action> {
    let (bit, bits) = (Int { bits: 1, is_signed: site.result.count > 1 }, site.result.bits());
    site.floats(move |rules, x| integer::resize(bit, bits, Flags::NONE, &holds(rules, x)))
}

/// The common `min` and `max`, which are not defined for infinities and NaNs.
pub fn extreme(site: &Site) -> Option<Action> {
    let kind = Extreme::named(&site.name.trim_start_matches('f')[..3]);
    site.floats(move |rules, [a, b]| {
        let is_open = |value| float::is_class(rules.format, value, NANS);
        Scalar::select(&Scalar::select(&is_open(a), &true.into(), &is_open(b)), &Scalar::Unknown, &kind.of(rules, a, b))
    })
}

pub fn clamp(site: &Site) -> Option<Action> {
    site.floats(|rules, [a, low, high]| {
        let clamped = Extreme::named("min").of(rules, &Extreme::named("max").of(rules, a, low), high);
        Scalar::select(&rules.compare(FloatPredicate::Ole, low, high), &clamped, &Scalar::Unknown)
    })
}

/// IEEE's remainder, and the low bits of its quotient.
fn divided(a: f64, b: f64) -> (f64, i32) {
    let (mut rest, size, mut quotient) = (a.abs(), b.abs(), 0);
    rest %= if size < f64::MAX / 128.0 { 128.0 * size } else { f64::INFINITY };
    for bit in (0..7).rev() {
        if rest >= size * f64::from(1 << bit) {
            (rest, quotient) = (rest - size * f64::from(1 << bit), quotient + (1 << bit));
        }
    }
    if rest > size - rest || rest == size - rest && quotient % 2 == 1 {
        (rest, quotient) = (rest - size, quotient + 1);
    }
    let is_negative = a.is_sign_negative() != b.is_sign_negative();
    (if b.is_nan() { b } else { rest * a.signum() }, if is_negative { -quotient } else { quotient })
}

fn remainder(rules: &Rules, a: &Scalar, b: &Scalar) -> Scalar {
    let format = rules.format;
    rules.apply([a, b], Course::Winding, |[a, b]| {
        Scalar::Known(format.nearest(divided(format.value(a), format.value(b)).0))
    })
}

fn next_after(format: Format, from: u64, towards: u64) -> u64 {
    match format.value(from).partial_cmp(&format.value(towards)) {
        None => format.quiet_nan(),
        Some(std::cmp::Ordering::Equal) => towards,
        _ if format.magnitude(from) == 0 => towards & format.sign() | 1,
        Some(order) if order.is_lt() == (from & format.sign() == 0) => from + 1,
        _ => from - 1,
    }
}

/// A function that stores a second result, a float or an integer of `bits`, through its last argument.
fn with_output(
    site: &Site,
    bits: Option<u32>,
    returned: impl Fn(&Rules, &[&Scalar]) -> Scalar + 'static,
    stored: impl Fn(&Rules, &[&Scalar]) -> Scalar + 'static,
) -> Option<Action> {
    let (rules, last, count) = (site.rules()?, 1 + usize::from(site.name == "remquo"), site.result.count);
    let (space, shape) =
        (site.space(last)?, Shape::row(bits.map_or(Element::Float(rules.format), Element::Int), count));
    site.shapes[..last].iter().all(|operand| *operand == site.result).then_some(Action::Effect(Box::new(
        move |context, x| {
            let each = |meaning: &dyn Fn(&Rules, &[&Scalar]) -> Scalar| -> Row {
                (0..count)
                    .map(|nth| meaning(&rules, &x[..last].iter().map(|row| &row[nth]).collect::<Vec<_>>()))
                    .collect()
            };
            context.port.store(&x[last][0], space, &shape, 1, &each(&stored))?;
            Ok(each(&returned))
        },
    )))
}

/// A function whose error OpenCL bounds absolutely. `element` gives each one's true value and that bound.
///
/// It is bounded only for operands that are known and far from overflow and underflow.
fn formula(
    site: &Site,
    count: usize,
    element: impl Fn(&[Vec<f64>], usize) -> Option<(f64, f64)> + 'static,
) -> Option<Action> {
    let (format, results) = (site.rules()?.format, site.result.count);
    let limit = format.value(format.infinity() - 1).sqrt() / 4.0;
    let fits = site.shapes.len() == count
        && site.shapes.iter().all(|shape| shape.count > 0 && shape.element() == Element::Float(format));
    fits.then_some(Action::Whole(Box::new(move |x| {
        let value = |it: &Scalar| {
            Some(format.value(it.exact()?))
                .filter(|value| *value == 0.0 || (limit.recip()..limit).contains(&value.abs()))
        };
        let values: Option<Vec<Vec<f64>>> = x.iter().map(|row| row.iter().map(value).collect()).collect();
        let allowed =
            |nth| values.as_ref().and_then(|values| element(values, nth)).filter(|(value, _)| value.is_finite());
        Ok((0..results)
            .map(|nth| allowed(nth).map_or(Scalar::Unknown, |(value, margin)| format.near(value, 2.0, margin)))
            .collect())
    })))
}

fn epsilon(site: &Site) -> Option<f64> {
    Some(1.0 / (1u64 << site.rules()?.format.fraction_bits()) as f64)
}

fn largest(x: &[Vec<f64>]) -> f64 {
    x.iter().flatten().fold(0.0, |most, value| value.abs().max(most))
}

pub fn dot(site: &Site) -> Option<Action> {
    let epsilon = epsilon(site)?;
    formula(site, 2, move |x, _| {
        Some((
            std::iter::zip(&x[0], &x[1]).map(|(a, b)| a * b).sum(),
            largest(x).powi(2) * 4.0 * x[0].len() as f64 * epsilon,
        ))
    })
}

pub fn cross(site: &Site) -> Option<Action> {
    let epsilon = epsilon(site)?;
    formula(site, 2, move |x, nth| {
        let term = |a: usize, b: usize| Some(x[0].get((nth + a) % 3)? * x[1].get((nth + b) % 3)?);
        Some((if nth < 3 { term(1, 2)? - term(2, 1)? } else { 0.0 }, largest(x).powi(2) * 6.0 * epsilon))
    })
}

/// GLSL's `reflect`, `refract` and `faceforward`. Where rounding could take another branch, they are not bounded.
pub fn ray(site: &Site) -> Option<Action> {
    let (error, is_refraction) = (64.0 * epsilon(site)?, site.name == "refract");
    formula(site, if site.name == "reflect" { 2 } else { 3 }, move |x, nth| {
        let dot = |a: usize, b: usize| std::iter::zip(&x[a], &x[b]).map(|(a, b)| a * b).sum::<f64>();
        let (size, first, second) = (largest(x).max(1.0), *x[0].get(nth)?, *x[1].get(nth)?);
        match x.get(2) {
            None => {
                Some((first - 2.0 * dot(0, 1) * second, size.powi(3) * error)).filter(|_| size.powi(3) * error < 1.0)
            }
            Some(ratio) if is_refraction => {
                let square = 1.0 - ratio[0].powi(2) * (1.0 - dot(0, 1).powi(2));
                let value = ratio[0] * first - (ratio[0] * dot(0, 1) + square.sqrt()) * second;
                let margin = 8.0 * size.powi(7) * error;
                (square.abs() > 0.1 && margin < 0.1).then_some(if square < 0.0 {
                    (0.0, error)
                } else {
                    (value, 4.0 * margin)
                })
            }
            Some(_) => {
                let value = if dot(1, 2) < 0.0 { first } else { -first };
                (dot(1, 2).abs() > size.powi(2) * error).then_some((value, error * first.abs()))
            }
        }
    })
}

pub fn geometric(site: &Site) -> Option<Action> {
    let (is_distance, is_direction) = (site.name.ends_with("distance"), site.name.ends_with("normalize"));
    let error = epsilon(site)?
        * (4.0 + 2.0 * site.shapes[0].count as f64 + if site.name.starts_with("fast") { 8192.0 } else { 0.0 });
    formula(site, 1 + usize::from(is_distance), move |x, nth| {
        let difference = |nth: usize| x[0][nth] - x.get(1).and_then(|other| other.get(nth)).unwrap_or(&0.0);
        let length = (0..x[0].len()).map(|nth| difference(nth).powi(2)).sum::<f64>().sqrt();
        let value = if !is_direction {
            length
        } else if length == 0.0 {
            0.0
        } else {
            x[0].get(nth)? / length
        };
        Some((value, value.abs() * error))
    })
}
