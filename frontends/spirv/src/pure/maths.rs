//! The functions of OpenCL C that no crate has, with the edge cases that its specification gives.

/// The remainder whose sign is that of the divisor.
pub fn floored_remainder(x: f64, y: f64) -> f64 {
    let rest = libm::fmod(x, y);
    if rest != 0.0 && (rest < 0.0) != (y < 0.0) { rest + y } else { rest }
}

pub fn fdim(x: f64, y: f64) -> f64 {
    if x <= y { 0.0 } else { x - y }
}

/// `below_one` is the greatest value of the result's format that is less than 1.
pub fn fract(x: f64, below_one: f64) -> f64 {
    match x {
        _ if x == 0.0 || x.is_nan() => x,
        _ if x.is_infinite() => 0f64.copysign(x),
        _ => (x - x.floor()).min(below_one),
    }
}

/// OpenCL C lets `FP_ILOGB0` and `FP_ILOGBNAN` vary. These are the values of clang's headers.
pub fn ilogb(x: f64) -> f64 {
    if x.is_nan() { i32::MAX } else { libm::ilogb(x) }.into()
}

pub fn logb(x: f64) -> f64 {
    match x {
        0.0 => f64::NEG_INFINITY,
        _ if !x.is_finite() => x.abs(),
        _ => libm::ilogb(x).into(),
    }
}

/// The sign of the gamma function, which OpenCL C makes 0 at its poles.
pub fn gamma_sign(x: f64) -> f64 {
    match x {
        _ if x.is_nan() || x <= 0.0 && x == x.floor() => 0.0,
        _ if x > 0.0 || x.floor() % 2.0 == 0.0 => 1.0,
        _ => -1.0,
    }
}

pub fn maxmag(x: f64, y: f64) -> f64 {
    if x.abs() > y.abs() || y.is_nan() || x.abs() == y.abs() && x.is_sign_positive() { x } else { y }
}

pub fn minmag(x: f64, y: f64) -> f64 {
    if x.abs() < y.abs() || y.is_nan() || x.abs() == y.abs() && x.is_sign_negative() { x } else { y }
}

/// Whether an operand is one of those for which C99's annex F lists the result. libm follows that, and pxfm does not.
fn is_edge(operands: [f64; 2]) -> bool {
    operands.iter().any(|&operand| operand == 0.0 || !operand.is_finite())
}

pub fn pow(x: f64, y: f64) -> f64 {
    if is_edge([x, y]) { libm::pow(x, y) } else { pxfm::f_pow(x, y) }
}

pub fn pow_single(x: f64, y: f64) -> f64 {
    if is_edge([x, y]) { libm::pow(x, y) } else { pxfm::f_powf(x as f32, y as f32).into() }
}

/// Neither pxfm nor libm rounds this correctly, so libm's answer gets one step of Newton's method on an exact residual.
pub fn hypot(x: f64, y: f64) -> f64 {
    let estimate = libm::hypot(x, y);
    if !estimate.is_normal() {
        return estimate;
    }
    let (root, exponent) = libm::frexp(estimate);
    let [large, small] = [x.abs().max(y.abs()), x.abs().min(y.abs())].map(|side| libm::ldexp(side, -exponent));
    let lost = |factor: f64| factor.mul_add(factor, -(factor * factor));
    let excess = small.mul_add(-small, root * root - large * large) + lost(root) - lost(large);
    libm::ldexp(root - excess / (2.0 * root), exponent)
}

/// The zeros and the poles of `tanpi`, whose signs alternate.
pub fn tanpi_at_halves(x: f64) -> Option<f64> {
    let size = match x.abs() % 2.0 {
        0.0 => 0.0,
        0.5 => f64::INFINITY,
        1.0 => -0.0,
        1.5 => f64::NEG_INFINITY,
        _ => return None,
    };
    Some(size * x.signum())
}

/// `pow` as `exp(y * log(x))` would give it.
pub fn powr(x: f64, y: f64) -> f64 {
    let indeterminate = y == 0.0 && (x == 0.0 || x.is_infinite()) || x == 1.0 && y.is_infinite();
    if x < 0.0 || x.is_nan() || y.is_nan() || indeterminate { f64::NAN } else { pow(x.abs(), y) }
}

/// The low seven bits of the quotient that `remainder` uses, with its sign.
pub fn quotient_bits(x: f64, y: f64) -> f64 {
    (libm::remquo(x, y).1 % 128).into()
}

pub fn rootn(x: f64, n: f64) -> f64 {
    let odd = n % 2.0 != 0.0;
    if n == 0.0 || x < 0.0 && !odd {
        return f64::NAN;
    }
    let (size, power) = (x.abs(), 1.0 / n);
    let mut root = pow(size, power);
    if root.is_normal() {
        // `power` was rounded, and the logarithm of a large number magnifies that error.
        let lost = (-power).mul_add(n, 1.0) / n;
        root = root.mul_add(lost * pxfm::f_log(size), root);
    }
    if odd { root.copysign(x) } else { root }
}

pub fn sign(x: f64) -> f64 {
    match x {
        _ if x.is_nan() => 0.0,
        0.0 => x,
        _ => x.signum(),
    }
}

pub fn smoothstep(low: f64, high: f64, x: f64) -> f64 {
    let t = ((x - low) / (high - low)).clamp(0.0, 1.0);
    t * t * (3.0 - 2.0 * t)
}

pub fn length(point: &[f64]) -> f64 {
    point.iter().fold(0.0, |sum, &component| libm::hypot(sum, component))
}

/// One component of the unit vector along `point`.
pub fn direction(point: &[f64], index: usize) -> f64 {
    let largest = point.iter().fold(0.0, |largest: f64, component| largest.max(component.abs()));
    let scale = |&component: &f64| match component {
        _ if component.is_infinite() => component.signum(),
        _ => component / largest,
    };
    match largest {
        _ if point.iter().any(|component| component.is_nan()) => f64::NAN,
        0.0 => point[index],
        _ => scale(&point[index]) / length(&point.iter().map(scale).collect::<Vec<_>>()),
    }
}
