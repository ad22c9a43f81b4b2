//! How far Vulkan lets a float result stray, from "Precision and Operation of SPIR-V Instructions" in its specification.
//!
//! We round correctly or nearly so. To see what another implementation may give, a shader is lifted again with each
//! such result moved by its whole error, one way or the other.

use std::f64::consts::PI;

use wavecheck_ir::{Builder, Round, Routine, Ty, Value};

use super::each::routine;
use super::{Call, Leaves, Operand};
use crate::float::Format;
use crate::types::Scalar;

/// One result and its operands. Where a result draws on all of an operand's components, that is the largest of them.
#[derive(Clone, Copy)]
struct Terms {
    result: f64,
    x: f64,
    y: f64,
    z: f64,
    /// How many products a sum has at most.
    count: f64,
    /// The distance from 1 to the next float, at the precision that is asked for.
    unit: f64,
}

impl Terms {
    fn ulps(self, count: f64) -> f64 {
        if self.result == 0.0 { 0.0 } else { count * libm::ldexp(self.unit, libm::ilogb(self.result)) }
    }

    /// The table has one figure for single precision, which doubles must match, and one for half.
    fn either(self, single: f64, half: f64) -> f64 {
        if self.unit < 1e-6 { single } else { half }
    }

    /// The error of `count` roundings of something so large, which matters where terms cancel.
    fn roundings(self, count: f64, size: f64) -> f64 {
        count * self.unit * size.abs()
    }

    fn of_sine(self) -> f64 {
        if self.x.abs() <= PI { self.either(0.5f64.powi(11), 0.5f64.powi(7)) } else { f64::INFINITY }
    }

    fn of_logarithm(self) -> f64 {
        self.either(0.5f64.powi(21), 0.5f64.powi(7))
    }
}

/// What the table calls "inherited from" a formula is bounded here through that formula's steps.
fn error(name: &str) -> Option<fn(Terms) -> f64> {
    Some(match name {
        // With no rounding mode, "correctly rounded" is either neighbour. That also covers fusing a product into a sum.
        "FAdd" => |t| t.ulps(f64::from(t.result - t.x != t.y || t.result - t.y != t.x)),
        "FSub" => |t| t.ulps(f64::from(t.x - t.result != t.y || t.result + t.y != t.x)),
        "FMul" | "VectorTimesScalar" | "MatrixTimesScalar" => |t| t.ulps(f64::from(t.x.mul_add(t.y, -t.result) != 0.0)),
        "FDiv" => |t| t.ulps(2.5),
        "FRem" | "FMod" => |t| t.roundings(4.0, t.x),
        "Fma" => |t| t.ulps(1.0) + t.roundings(1.0, t.x * t.y),
        "Exp" | "Exp2" => |t| t.ulps(t.either(3.0, 1.0) + 2.0 * t.x.abs()),
        "Log" | "Log2" => |t| if (0.5..=2.0).contains(&t.x) { t.of_logarithm() } else { t.ulps(3.0) },
        "Pow" => |t| t.ulps(3.0 + 6.0 * (t.y * t.x.log2()).abs()) + (t.result * t.y).abs() * t.of_logarithm(),
        "InverseSqrt" | "Radians" | "Degrees" => |t| t.ulps(2.0),
        "Sqrt" => |t| t.ulps(4.5),
        "Sin" | "Cos" => Terms::of_sine,
        "Tan" => |t| t.of_sine() * (1.0 + t.result.abs()) / t.x.cos().abs(),
        "Asin" | "Acos" | "Atan" | "Atan2" => |t| t.ulps(t.either(4096.0, 5.0)),
        "Sinh" | "Cosh" => |t| t.roundings(4.0 + 2.0 * t.x.abs(), t.x.cosh()),
        "Tanh" => |t| t.roundings(11.0 + 4.0 * t.x.abs(), 1.0),
        "Asinh" | "Acosh" | "Atanh" => |t| t.ulps(3.0) + t.of_logarithm() + t.roundings(8.0, 1.0),
        "FMix" => |t| t.roundings(3.0, (t.x.abs() + t.y.abs()) * (1.0 + t.z.abs())),
        "SmoothStep" => |t| t.roundings(12.0, 1.0),
        "Length" | "Distance" | "Normalize" => |t| t.ulps(8.0 + t.count),
        "Dot" | "Cross" | "OuterProduct" | "VectorTimesMatrix" | "MatrixTimesVector" | "MatrixTimesMatrix" => {
            |t| t.roundings(t.count * t.count, t.x * t.y)
        }
        "Reflect" => |t| t.roundings(2.0 * t.count * t.count, t.x * (1.0 + t.y * t.y)),
        "Determinant" => |t| t.roundings(t.count.powf(t.count), t.x.powf(t.count)),
        "MatrixInverse" | "Refract" => |_| f64::INFINITY,
        _ => return None,
    })
}

/// Moves each result of a call. `pattern` 0 moves all up, 1 all down, and any other picks a way for each.
pub fn strayed(b: &mut Builder, call: &Call, pattern: u64, is_componentwise: bool, results: Leaves) -> Leaves {
    let first = call.result.leaves().ok().and_then(|leaves| Some(leaves.first()?.scalar));
    let (Some(error), Some(Scalar::Float(format))) = (error(call.name), first) else { return results };
    let is_each = is_componentwise || call.name.ends_with("TimesScalar");
    let is_half = format == Format::F16 || call.decorations.relaxed;
    let unit = if is_half { 0.5f64.powi(10) } else { f32::EPSILON.into() };
    let count = call.operands.iter().map(|operand| operand.ty.part_count()).max().unwrap_or(1).max(1) as f64;
    let term = |b: &mut Builder, operand: Option<&Operand>, index: usize| {
        let Some(leaves) = operand.map(|it| &it.leaves).filter(|it| it.iter().all(|&it| b.ty(it) == format.ty()))
        else {
            return b.i64(0);
        };
        let wide: Leaves = leaves.iter().map(|&it| format.convert(b, it, Format::F64, Round::NearestEven)).collect();
        match wide.get(index).or(wide.first()) {
            Some(&component) if is_each => component,
            _ => wide.into_iter().fold(b.i64(0), |most, it| larger(b, most, it)),
        }
    };
    let moved = |(index, result): (usize, Value)| {
        let [x, y, z] = [0, 1, 2].map(|nth| term(b, call.operands.get(nth), index));
        let mixed = (u64::from(result.as_u32()) ^ pattern << 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let goes_up = if pattern < 2 { pattern == 0 } else { (mixed ^ mixed >> 32).count_ones().is_multiple_of(2) };
        let moving = move |[bits, x, y, z]: [u64; 4]| {
            let ([x, y, z], result) = ([x, y, z].map(f64::from_bits), format.decode(bits));
            let error = error(Terms { result, x, y, z, count, unit });
            // A subnormal may be flushed.
            let error = if (result as f32).is_subnormal() { error.max(result.abs()) } else { error };
            if result.is_finite() && error > 0.0 {
                format.encode(result + if goes_up { error } else { -error })
            } else {
                bits
            }
        };
        routine(b, Routine::new("strayed", format.ty(), moving), &[result, x, y, z])
    };
    results.into_iter().enumerate().map(moved).collect()
}

fn larger(b: &mut Builder, most: Value, value: Value) -> Value {
    routine(b, Routine::new("larger", Ty::I64, |[most, value, ..]| most.max(value << 1 >> 1)), &[most, value])
}
