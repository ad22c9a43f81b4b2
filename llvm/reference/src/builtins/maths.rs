//! Functions that are only approximated. Each may be as far from the true value as OpenCL C's tables of ulps allow.
//!
//! The true value is that of the system's C library in double precision, or of `libm` for what Rust does not offer.

use std::f64::consts::PI;

use super::Site;
use crate::code::Action;
use crate::values::float::{Course, Rules};
use crate::values::format::Format;
use crate::values::scalar::{Scalar, lift_words, signed};

builtins! { site;
    "acos" | "acosh" | "acospi" | "asin" | "asinh" | "asinpi" | "atan" | "atanh" | "atanpi" | "cbrt" | "cos" | "cosh"
    | "cospi" | "degrees" | "erf" | "erfc" | "exp" | "exp10" | "exp2" | "expm1" | "lgamma" | "log" | "log10" | "log1p"
    | "log2" | "radians" | "rsqrt" | "sin" | "sinh" | "sinpi" | "tan" | "tanh" | "tanpi" | "tgamma"
    | "atan2" | "atan2pi" | "hypot" | "pow" | "powr" | "pown" | "rootn" => action(site, site.name, false),
    "half_cos" | "half_divide" | "half_exp" | "half_exp10" | "half_exp2" | "half_log" | "half_log10" | "half_log2"
    | "half_powr" | "half_recip" | "half_rsqrt" | "half_sin" | "half_sqrt" | "half_tan"
    | "native_cos" | "native_divide" | "native_exp" | "native_exp10" | "native_exp2" | "native_log" | "native_log10"
    | "native_log2" | "native_powr" | "native_recip" | "native_rsqrt" | "native_sin" | "native_sqrt" | "native_tan" => {
        relaxed(site, site.name.split_once('_')?.1)
    },
}

struct Function {
    value: fn(f64, f64) -> f64,
    ulps: f64,
    course: Course,
}

fn function(name: &str) -> Option<Function> {
    use Course::{Steady, Winding};
    let (value, ulps, course): (fn(f64, f64) -> f64, u8, Course) = match name {
        "acos" => (|x, _| x.acos(), 4, Winding),
        "acosh" => (|x, _| libm::acosh(x), 4, Winding),
        "acospi" => (|x, _| x.acos() / PI, 5, Winding),
        "asin" => (|x, _| x.asin(), 4, Winding),
        "asinh" => (|x, _| libm::asinh(x), 4, Steady),
        "asinpi" => (|x, _| x.asin() / PI, 5, Winding),
        "atan" => (|x, _| x.atan(), 5, Steady),
        "atan2" => (f64::atan2, 6, Steady),
        "atan2pi" => (|y, x| y.atan2(x) / PI, 6, Steady),
        "atanh" => (|x, _| libm::atanh(x), 5, Winding),
        "atanpi" => (|x, _| x.atan() / PI, 5, Steady),
        "cbrt" => (|x, _| x.cbrt(), 2, Steady),
        "cos" => (|x, _| x.cos(), 4, Winding),
        "cosh" => (|x, _| x.cosh(), 4, Steady),
        "cospi" => (|x, _| cos_pi(x), 4, Winding),
        "degrees" => (|x, _| x.to_degrees(), 2, Steady),
        "divide" => (|x, y| x / y, 3, Steady),
        "erf" => (|x, _| libm::erf(x), 16, Steady),
        "erfc" => (|x, _| libm::erfc(x), 16, Steady),
        "exp" => (|x, _| x.exp(), 3, Steady),
        "exp10" => (|x, _| 10f64.powf(x), 3, Steady),
        "exp2" => (|x, _| x.exp2(), 3, Steady),
        "expm1" => (|x, _| x.exp_m1(), 3, Steady),
        "hypot" => (f64::hypot, 4, Steady),
        "lgamma" => (|x, _| log_gamma(x), 16, Winding),
        "log" => (|x, _| x.ln(), 3, Steady),
        "log10" => (|x, _| x.log10(), 3, Steady),
        "log1p" => (|x, _| x.ln_1p(), 2, Winding),
        "log2" => (|x, _| x.log2(), 3, Steady),
        "pow" | "pown" => (f64::powf, 16, Winding),
        "powr" => (power_of_positive, 16, Winding),
        "radians" => (|x, _| x.to_radians(), 2, Steady),
        "recip" => (|x, _| x.recip(), 3, Steady),
        "rootn" => (nth_root, 16, Winding),
        "rsqrt" => (|x, _| x.sqrt().recip(), 2, Steady),
        "sin" => (|x, _| x.sin(), 4, Winding),
        "sinh" => (|x, _| x.sinh(), 4, Steady),
        "sinpi" => (|x, _| sin_pi(x), 4, Winding),
        "sqrt" => (|x, _| x.sqrt(), 3, Steady),
        "tan" => (|x, _| x.tan(), 5, Winding),
        "tanh" => (|x, _| x.tanh(), 5, Steady),
        "tanpi" => (|x, _| sin_pi(x) / cos_pi(x), 6, Winding),
        "tgamma" => (|x, _| log_gamma(x).exp() * gamma_sign(x), 16, Winding),
        _ => return None,
    };
    Some(Function { value, ulps: ulps.into(), course })
}

/// What a function may give for known operands.
fn allowed(name: &str, is_relaxed: bool) -> Option<(Course, impl Fn(Format, f64, f64) -> Scalar + use<>)> {
    let Function { value, ulps, course } = function(name)?;
    let (is_periodic, is_tangent) = (matches!(name, "sin" | "cos" | "tan"), name == "tan");
    // These go through a logarithm here, which costs a double some digits. OpenCL bounds `lgamma` not at all.
    let (is_rough, is_log_gamma) = (matches!(name, "tgamma" | "lgamma" | "rootn"), name == "lgamma");
    Some((course, move |format: Format, x: f64, y| {
        let result = value(x, y);
        match is_relaxed {
            true if is_periodic && x.is_finite() && x.abs() > if is_tangent { 1.5 } else { PI } => Scalar::Unknown,
            true if format.bits() == 16 => format.near(result, 16.0, if is_periodic { 1.0 / 64.0 } else { 0.0 }),
            true => format.near(result, 8192.0, if is_periodic { 1.0 / 2048.0 } else { 0.0 }),
            false if is_log_gamma => format.near(result, 8192.0, 1.0 / 2048.0),
            false => format.near(result, ulps, if is_rough { result.abs() * 1e-12 } else { 0.0 }),
        }
    }))
}

/// A function with the bounds of `half_sin` and its kin, and of `-cl-fast-relaxed-math`. It may flush subnormals.
pub fn relaxed(site: &Site, name: &str) -> Option<Action> {
    action(site, name, true)
}

pub fn unary(site: &Site, name: &str, is_relaxed: bool) -> Option<impl Fn(&Rules, &Scalar) -> Scalar + use<>> {
    let ((course, allowed), is_unbounded) = (allowed(name, is_relaxed)?, site.is_unbounded());
    Some(move |rules: &Rules, a: &Scalar| {
        let rules = if is_relaxed { rules.perhaps_flushing() } else { *rules };
        if is_unbounded {
            Scalar::Unknown
        } else {
            rules.apply([a], course, |[a]| allowed(rules.format, rules.format.value(a), 0.0))
        }
    })
}

fn action(site: &Site, name: &str, is_relaxed: bool) -> Option<Action> {
    let (rules, (course, allowed)) = (site.rules()?, allowed(name, is_relaxed)?);
    let (rules, format) = (if is_relaxed { rules.perhaps_flushing() } else { rules }, rules.format);
    match site.element(1) {
        _ if site.is_unbounded() => site.nothing(),
        None => unary(site, name, is_relaxed).and_then(|meaning| site.floats(move |rules, [a]| meaning(rules, a))),
        Some(second) if second.format().is_some() => site.each(move |[a, b]| {
            rules.apply([a, b], course, |[a, b]| {
                // `pow(1, NaN)` is 1 only for a quiet NaN, if a library cares to tell them apart.
                let result = allowed(format, format.value(a), format.value(b));
                let is_signalling = format.is_signalling(a) || format.is_signalling(b);
                let quietly = |bits| if format.is_nan(bits) { f64::NAN } else { format.value(bits) };
                if is_signalling {
                    allowed(format, quietly(a), quietly(b)).or(&Scalar::Known(format.quiet_nan()))
                } else {
                    result
                }
            })
        }),
        Some(second) => site.each(move |[a, n]| {
            lift_words([n], |[n]| {
                // A signalling NaN may count as a quiet one, whose zeroth power is 1.
                let of = |value| allowed(format, value, signed(n, second.bits()) as f64);
                rules.apply([a], course, |[a]| match format.is_signalling(a) {
                    true => of(f64::NAN).or(&Scalar::Known(format.quiet_nan())),
                    false => of(format.value(a)),
                })
            })
        }),
    }
}

/// Reducing the argument first is exact, where multiplying it by pi is not.
pub fn sin_pi(x: f64) -> f64 {
    let (whole, sign) = (x.round(), if x.round() % 2.0 == 0.0 { 1.0 } else { -1.0 });
    if x == whole && x.is_finite() { 0f64.copysign(x) } else { sign * ((x - whole) * PI).sin() }
}

pub fn cos_pi(x: f64) -> f64 {
    let turn = (x % 2.0).abs();
    sin_pi(0.5 - if turn > 1.0 { 2.0 - turn } else { turn })
}

fn power_of_positive(x: f64, y: f64) -> f64 {
    let is_indeterminate = (x == 0.0 || x.is_infinite()) && y == 0.0 || x == 1.0 && y.is_infinite();
    if x < 0.0 || x.is_nan() || y.is_nan() || is_indeterminate { f64::NAN } else { x.abs().powf(y) }
}

fn nth_root(x: f64, n: f64) -> f64 {
    let is_odd = n % 2.0 != 0.0;
    if n == 0.0 || x < 0.0 && !is_odd {
        f64::NAN
    } else {
        x.abs().powf(n.recip()).copysign(if is_odd { x } else { 1.0 })
    }
}

/// The logarithm of the gamma function's magnitude, by Stirling's series and the reflection formula.
fn log_gamma(x: f64) -> f64 {
    if x.is_infinite() {
        return f64::INFINITY;
    } else if x < 0.0 {
        return PI.ln() - sin_pi(x).abs().ln() - log_gamma(1.0 - x);
    }
    let steps = (20.0 - x).ceil().max(0.0);
    let (z, product) = (x + steps, (0..steps as u32).map(|step| x + f64::from(step)).product::<f64>());
    let series =
        [1188.0, -1680.0, 1260.0, -360.0, 12.0].iter().fold(0.0, |sum, divisor| sum / (z * z) + 1.0 / divisor) / z;
    (z - 0.5) * z.ln() - z + 0.5 * (2.0 * PI).ln() + series - product.abs().ln()
}

/// The sign of the gamma function, or a NaN at its poles below zero.
pub fn gamma_sign(x: f64) -> f64 {
    match x {
        _ if x >= 0.0 => 1f64.copysign(x),
        _ if x == x.floor() => f64::NAN,
        _ => sin_pi(x).signum(),
    }
}
