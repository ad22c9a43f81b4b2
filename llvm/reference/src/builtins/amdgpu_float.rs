//! AMDGPU's intrinsics on floats. Where AMD states an error, that is allowed.

use rustc_apfloat::Round;
use smallvec::smallvec;

use super::llvm_float::{self, Extreme};
use super::{Site, maths};
use crate::code::Action;
use crate::values::float::{self, Course, Rules};
use crate::values::format::{Format, NEAREST};
use crate::values::integer::Int;
use crate::values::scalar::{Scalar, lift_words, ones, signed};

builtins! { site;
    "rcp" => approximate(site, f64::recip),
    "rsq" => approximate(site, |x| x.sqrt().recip()),
    "sqrt" => approximate(site, f64::sqrt),
    "log" => approximate(site, f64::log2),
    "exp2" => approximate(site, f64::exp2),
    "rsq.clamp" => {
        let format = site.rules()?.format;
        site.floats(move |rules, [a]| {
            let [least, most] = [format.sign(), 0].map(|sign| Scalar::Known(sign | (format.infinity() - 1)));
            let root = estimate(rules, a, |x| x.sqrt().recip());
            // Where it is built from a minimum and a maximum, those drop a NaN.
            Extreme::named("maxnum").of(rules, &Extreme::named("minnum").of(rules, &root, &most), &least).or(&Extreme::named("minimum").of(rules, &root, &most))
        })
    },
    "sin" | "cos" => {
        let value = if site.name == "sin" { maths::sin_pi } else { maths::cos_pi };
        // The operand counts whole turns. Before gfx10 it must be within 256 of them.
        site.floats(move |rules, [a]| rules.perhaps_flushing().apply([a], Course::Winding, |[a]| match rules.format.value(a) {
            turns if turns.is_finite() && turns.abs() > 256.0 => Scalar::Unknown,
            turns => rules.format.near(value(2.0 * turns), 2.0, 1.0 / 2048.0),
        }))
    },
    "fract" => site.floats(|rules, [a]| fract(rules, a, f64::NAN)),
    // LLVM folds these without regard to the mode, and no guide says whether the hardware heeds it.
    "frexp.mant" => site.floats(|rules, [a]| llvm_float::fraction(rules, a).or(&llvm_float::fraction(&rules.unflushed(), a))),
    "frexp.exp" => {
        let bits = site.result.bits();
        let exponent = move |rules: &Rules, a: &Scalar| llvm_float::exponent(rules, a, bits, Scalar::Known(0));
        site.floats(move |rules, [a]| exponent(rules, a).or(&exponent(&rules.unflushed(), a)))
    },
    "ldexp" => llvm_float::ldexp(site),
    "class" => site.floats(|rules, [a, mask]| lift_words([mask], |[mask]| float::is_class(rules.format, a, mask as u32))),
    "fmed3" => site.floats(|rules, [a, b, c]| median(rules, [a, b, c])),
    "fmul.legacy" => site.floats(|rules, [a, b]| legacy(rules, a, b, &Scalar::Known(0), rules.multiply(a, b))),
    "fma.legacy" => site.floats(|rules, [a, b, c]| legacy(rules, a, b, &rules.add(&Scalar::Known(0), c).or(c), rules.fused(a, b, c))),
    "fmad.ftz" => site.floats(|rules, [a, b, c]| rules.perhaps_flushing().multiply_add(a, b, c)),
    "fdiv.fast" => site.floats(|rules, [a, b]| Rules { ulps: Some(2.5), ..rules.perhaps_flushing() }.divide(a, b)),
    "cubeid" | "cubema" | "cubesc" | "cubetc" => {
        let which = ["cubeid", "cubema", "cubesc", "cubetc"].iter().position(|name| *name == site.name)?;
        site.floats(move |rules, [x, y, z]| rules.perhaps_flushing().apply([x, y, z], Course::Winding, |all| cube(rules.format, all, which)))
    },
    "cvt.pkrtz" => {
        let rules = Rules { round: Round::TowardZero, ..site.rules()? };
        site.whole(move |[a, b]| smallvec![rules.convert(&a[0]), rules.convert(&b[0])])
    },
    "cvt.pknorm.i16" | "cvt.pknorm.u16" => {
        let (rules, (least, scale)) = (site.rules()?, if site.name.ends_with("i16") { (-1.0, 32767.0) } else { (0.0, 65535.0) });
        // AMD does not say whether the product is rounded before it becomes an integer.
        let narrow = move |a: &Scalar| rules.apply([a], Course::Winding, |[a]| {
            let value = rules.format.value(a);
            let scaled = if value.is_nan() { 0.0 } else { value.clamp(least, 1.0) * scale };
            let [low, high] = [scaled - 0.01, scaled + 0.01].map(|near| Scalar::Known(near.round() as i64 as u64 & ones(16)));
            low.or(&high)
        });
        site.whole(move |[a, b]| smallvec![narrow(&a[0]), narrow(&b[0])])
    },
    "cvt.pk.u8.f32" => site.floats(|rules, [a, place, word]| {
        // Nor does it say how this rounds.
        let byte = |round| rules.to_integer(Int::unsigned(8), round, a, |number| Int::unsigned(8).saturate(number));
        let byte = byte(Round::TowardZero).or(&byte(NEAREST));
        lift_words([&byte, place, word], |[byte, place, word]| Scalar::Known(word & !(0xff << (8 * (place & 3))) | byte << (8 * (place & 3))))
    }),
    "cvt.off.f32.i4" => site.words(|[a]| Format::Single.nearest(signed(a, 4) as f64 / 16.0)),
    "fdot2" | "fdot2.f32.bf16" | "fdot2c.f32.bf16" | "fdot2.f16.f16" | "fdot2.bf16.bf16" => dot(site),
    // The steps of a division are only specified together, but for these two where nothing is scaled.
    "div.fmas" => site.floats(|rules, [a, b, c, scales]| Scalar::select(scales, &Scalar::Unknown, &rules.perhaps_flushing().fused(a, b, c))),
    "div.fixup" => site.floats(|rules, [a, b, c]| rules.perhaps_flushing().apply([a, b, c], Course::Winding, |all| fixed_up(rules.format, all))),
    "trig.preop" | "div.scale" => site.nothing(),
}

/// The hardware's estimates flush subnormals of 32 bits. Those of 64 bits have about half of their digits right.
fn estimate(rules: &Rules, a: &Scalar, value: fn(f64) -> f64) -> Scalar {
    let format = rules.format;
    let ulps = if format == Format::Double { f64::from(1 << 29) } else { 1.0 };
    rules.perhaps_flushing().apply([a], Course::Steady, |[a]| format.near(value(format.value(a)), ulps, 0.0))
}

fn approximate(site: &Site, value: fn(f64) -> f64) -> Option<Action> {
    site.floats(move |rules, [a]| {
        if rules.flags.has(wavecheck_llvm_ir::Flags::AFN) { Scalar::Unknown } else { estimate(rules, a, value) }
    })
}

/// `x - floor(x)`, kept below one.
pub fn fract(rules: &Rules, a: &Scalar, of_infinity: f64) -> Scalar {
    let format = rules.format;
    rules.apply([a], Course::Winding, |[a]| match format.value(a) {
        value if value.is_nan() => Scalar::Known(a),
        value if value.is_infinite() => Scalar::Known(format.nearest(of_infinity.copysign(value))),
        // OpenCL keeps the sign of a zero, and subtracting does not.
        0.0 => Scalar::Known(0).or(&Scalar::Known(a)),
        _ => {
            let below = format.to_integral(a, Round::TowardNegative) ^ format.sign();
            Scalar::Known(format.add(a, below, NEAREST).min(format.nearest(1.0) - 1))
        }
    })
}

/// With a NaN among its operands, it is their minimum. What that makes of a signalling one depends on the mode.
fn median(rules: &Rules, operands: [&Scalar; 3]) -> Scalar {
    let format = rules.format;
    rules.apply(operands, Course::Steady, |mut all| {
        let nans = all.iter().filter(|&&bits| format.is_nan(bits)).count();
        all.sort_by_key(|&bits| (format.is_nan(bits), format.rank(bits)));
        let chosen = all[usize::from(nans == 0)];
        let is_possible =
            |bits: u64| all.iter().any(|&any| format.is_signalling(any)) || format.magnitude(bits | chosen) == 0;
        all.into_iter()
            .filter(|&bits| is_possible(bits))
            .fold(Scalar::Known(chosen), |set, bits| set.or(&Scalar::Known(bits)))
    })
}

/// The special cases of a division, or else its provisional quotient with the right sign.
fn fixed_up(format: Format, [quotient, denominator, numerator]: [u64; 3]) -> Scalar {
    let is_special = |bits: u64| format.magnitude(bits) == 0 || format.magnitude(bits) >= format.infinity();
    let exact = format.divide(numerator, denominator, NEAREST);
    if is_special(numerator) || is_special(denominator) {
        return Scalar::Known(exact);
    }
    // AMD's guides do not say clearly when it takes the quotient to have left the range.
    let is_near_an_end =
        is_special(exact) || format.is_subnormal(exact) || format.magnitude(quotient) >= format.infinity();
    if is_near_an_end { Scalar::Unknown } else { Scalar::Known(format.magnitude(quotient) | exact & format.sign()) }
}

/// In DirectX 9, zero times anything is +0.
fn legacy(rules: &Rules, a: &Scalar, b: &Scalar, with_zero: &Scalar, otherwise: Scalar) -> Scalar {
    let is_zero = |value| rules.compare(wavecheck_llvm_ir::FloatPredicate::Oeq, value, &Scalar::Known(0));
    Scalar::select(&Scalar::select(&is_zero(a), &true.into(), &is_zero(b)), &rules.pass(with_zero), &otherwise)
}

/// The face of a cube map that a direction points at, twice the major axis, and the two coordinates on that face.
fn cube(format: Format, all: [u64; 3], which: usize) -> Scalar {
    let [x, y, z] = all.map(|bits| format.value(bits));
    let flipped = |value: f64, by: f64| if by < 0.0 { -value } else { value };
    let (face, major, s, t) = match () {
        _ if [x, y, z].iter().any(|value| value.is_nan()) => return Scalar::Unknown,
        _ if z.abs() >= x.abs() && z.abs() >= y.abs() => (4.0, z, flipped(x, z), -y),
        _ if y.abs() >= x.abs() => (2.0, y, x, flipped(z, y)),
        _ => (0.0, x, flipped(-z, x), -y),
    };
    Scalar::Known(format.nearest([face + f64::from(major < 0.0), 2.0 * major, s, t][which]))
}

/// The hardware sums in an order and a precision of its own, and may flush, so the error is that of the largest term.
fn dot(site: &Site) -> Option<Action> {
    let (narrow, wide, clamps) =
        (site.rules()?.format, site.rules_of(2)?.format, site.literal(3).is_some_and(|flag| flag != 0));
    site.whole(move |[a, b, sum]| {
        let value = |format: Format, it: &Scalar| {
            it.exact().filter(|&bits| !format.is_subnormal(bits)).map(|bits| format.value(bits))
        };
        let products = std::iter::zip(a, b).map(|(a, b)| Some(value(narrow, a)? * value(narrow, b)?));
        let terms: Option<Vec<f64>> = products.chain([value(wide, &sum[0])]).collect();
        let size = terms.as_ref().map_or(f64::NAN, |terms| terms.iter().map(|term| term.abs()).sum());
        if clamps || size.is_nan() || size > wide.value(wide.infinity() - 1) / 2.0 {
            return smallvec![Scalar::Unknown];
        }
        let margin = 4.0 * size / (1u64 << wide.fraction_bits()) as f64 + 4.0 * wide.least_normal();
        smallvec![wide.near(terms.iter().flatten().sum(), 1.0, margin)]
    })
}
