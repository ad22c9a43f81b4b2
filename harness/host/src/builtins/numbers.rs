//! OpenCL's integer, float, relational and conversion functions. HIP's maths has the same names.

use wavecheck_llvm_ir::{BinaryOp, Body, CastOp, FloatKind, FloatPredicate, IntPredicate, Operand, Type, Value};

use super::Builtin;

/// Functions that the C library has under the same name, with their counts of arguments. They run in `double`.
const FROM_C: [(usize, &str); 2] = [
    (
        1,
        "acos acosh asin asinh atan atanh cbrt cos cosh erf erfc exp exp10 exp2 expm1 lgamma log log10 log1p log2 logb \
         sin sinh tan tanh tgamma",
    ),
    (2, "atan2 fmod hypot pow remainder"),
];

pub(super) fn define(body: &mut Body, builtin: &Builtin) -> Option<Operand> {
    let Builtin { name, is_unsigned, arguments, result } = builtin;
    let is_vector = result.length().is_some();
    if let ("any" | "all", [value]) = (*name, &arguments[..]) {
        let mut folded = body.element(value, 0);
        for index in 1..value.ty.length().unwrap_or(1) {
            let next = body.element(value, index);
            folded = body.binary(if *name == "any" { BinaryOp::Or } else { BinaryOp::And }, &folded, &next);
        }
        let is_set = body.icmp(IntPredicate::Slt, &folded, &folded.constant(0));
        return Some(body.cast(CastOp::ZExt, &is_set, result));
    }
    body.elementwise(result, arguments, |body, result, arguments| {
        let first = arguments.first().filter(|first| {
            matches!(first.ty, Type::Int(_) | Type::Float(FloatKind::Half | FloatKind::Float | FloatKind::Double))
        })?;
        match (*name, arguments) {
            // In a vector the top bit of an element decides.
            ("select", [no, yes, choice]) => {
                let is_set = body.icmp(
                    if is_vector { IntPredicate::Slt } else { IntPredicate::Ne },
                    choice,
                    &choice.constant(0),
                );
                Some(body.select(&is_set, yes, no))
            }
            (_, [value]) if name.starts_with("convert_") => convert(body, name, value, *is_unsigned, result),
            _ if arguments.iter().any(|other| {
                other.ty.int_bits().is_some() != first.ty.int_bits().is_some() || other.ty.space().is_some()
            }) =>
            {
                None
            }
            _ if first.ty.int_bits().is_some() => integer(body, name, *is_unsigned, arguments, result),
            _ => match relation(body, name, arguments) {
                Some(holds) => Some(body.cast(if is_vector { CastOp::SExt } else { CastOp::ZExt }, &holds, result)),
                None => float(body, name, arguments),
            },
        }
    })
}

fn integer(body: &mut Body, name: &str, is_unsigned: bool, arguments: &[Operand], result: &Type) -> Option<Operand> {
    let (sign, extend) = if is_unsigned { ("u", CastOp::ZExt) } else { ("s", CastOp::SExt) };
    let (bits, defined_for_zero) = (arguments[0].ty.int_bits()?, Operand::int(1, 0));
    match (name, arguments) {
        ("clz", [x]) => return Some(body.intrinsic("ctlz", &[x.clone(), defined_for_zero])),
        ("ctz", [x]) => return Some(body.intrinsic("cttz", &[x.clone(), defined_for_zero])),
        ("popcount", [_]) => return Some(body.intrinsic("ctpop", arguments)),
        ("rotate", [x, by]) => return Some(body.intrinsic("fshl", &[x, x, by].map(Operand::clone))),
        ("min" | "max", [_, _]) => return Some(body.intrinsic(&format!("{sign}{name}"), arguments)),
        ("add_sat" | "sub_sat", [_, _]) => {
            return Some(body.intrinsic(&format!("{sign}{}", name.replace('_', ".")), arguments));
        }
        _ => {}
    }
    // Nothing overflows at this width.
    let wide: Vec<Operand> = arguments.iter().map(|argument| body.cast(extend, argument, &Type::Int(256))).collect();
    let constant = |number: u32| wide[0].constant(number);
    let exact = match (name, &wide[..]) {
        ("abs", [x]) => body.intrinsic("abs", &[x.clone(), defined_for_zero]),
        ("abs_diff", [x, y]) => {
            let difference = body.binary(BinaryOp::Sub, x, y);
            body.intrinsic("abs", &[difference, defined_for_zero])
        }
        ("hadd" | "rhadd", [x, y]) => {
            let sum = body.binary(BinaryOp::Add, x, y);
            let sum = body.binary(BinaryOp::Add, &sum, &constant(u32::from(name == "rhadd")));
            body.binary(BinaryOp::AShr, &sum, &constant(1))
        }
        ("clamp", [x, low, high]) => {
            let raised = body.intrinsic("smax", &[x.clone(), low.clone()]);
            body.intrinsic("smin", &[raised, high.clone()])
        }
        ("mul24" | "mad24" | "mul_hi" | "mad_hi" | "mad_sat", [x, y, addend @ ..]) => {
            let product = body.binary(BinaryOp::Mul, x, y);
            let part = body.binary(BinaryOp::AShr, &product, &constant(if name.ends_with("_hi") { bits } else { 0 }));
            let sum = body.binary(BinaryOp::Add, &part, addend.first().unwrap_or(&constant(0)));
            if name == "mad_sat" { saturate(body, &sum, bits, is_unsigned) } else { sum }
        }
        ("bitselect", [no, yes, choice]) => {
            let differing = body.binary(BinaryOp::Xor, no, yes);
            let chosen = body.binary(BinaryOp::And, &differing, choice);
            body.binary(BinaryOp::Xor, no, &chosen)
        }
        ("upsample", [high, _]) => {
            let (high, low) = (
                body.binary(BinaryOp::Shl, high, &constant(bits)),
                body.cast(CastOp::ZExt, &arguments[1], &Type::Int(256)),
            );
            body.binary(BinaryOp::Or, &high, &low)
        }
        _ => return None,
    };
    Some(body.cast(CastOp::Trunc, &exact, result))
}

/// Clamps a wide signed integer to the range of a narrower type.
fn saturate(body: &mut Body, wide: &Operand, bits: u32, is_unsigned: bool) -> Operand {
    let (low, high) = if is_unsigned { (0, (1i128 << bits) - 1) } else { (-1 << (bits - 1), (1 << (bits - 1)) - 1) };
    let raised = body.intrinsic("smax", &[wide.clone(), wide.constant(low)]);
    body.intrinsic("smin", &[raised, wide.constant(high)])
}

fn relation(body: &mut Body, name: &str, arguments: &[Operand]) -> Option<Operand> {
    let predicate = match name {
        "isequal" => "oeq",
        "isnotequal" => "une",
        "isgreater" => "ogt",
        "isgreaterequal" => "oge",
        "isless" => "olt",
        "islessequal" => "ole",
        "islessgreater" => "one",
        "isordered" => "ord",
        "isunordered" | "isnan" => "uno",
        "isinf" | "isfinite" => {
            let size = body.intrinsic("fabs", &arguments[..1]);
            let size = body.cast(CastOp::FPExt, &size, &Type::DOUBLE);
            let test = if name == "isinf" { FloatPredicate::Oeq } else { FloatPredicate::One };
            return Some(body.fcmp(test, &size, &double(f64::INFINITY)));
        }
        _ => return None,
    };
    Some(body.fcmp(FloatPredicate::named(predicate)?, &arguments[0], arguments.last()?))
}

fn float(body: &mut Body, name: &str, arguments: &[Operand]) -> Option<Operand> {
    let name = name.trim_start_matches("native_").trim_start_matches("half_");
    Some(match (name, arguments) {
        ("sqrt" | "fabs" | "floor" | "ceil" | "trunc" | "rint" | "round", [_]) | ("copysign", [_, _]) => {
            body.intrinsic(name, arguments)
        }
        ("fma" | "mad", [_, _, _]) => body.intrinsic("fma", arguments),
        ("fmin" | "min", [_, _]) => body.intrinsic("minnum", arguments),
        ("fmax" | "max", [_, _]) => body.intrinsic("maxnum", arguments),
        ("clamp" | "fclamp", [x, low, high]) => {
            let raised = body.intrinsic("maxnum", &[x.clone(), low.clone()]);
            body.intrinsic("minnum", &[raised, high.clone()])
        }
        ("divide", [x, y]) => body.binary(BinaryOp::FDiv, x, y),
        ("recip", [x]) => reciprocal(body, x),
        ("rsqrt", [_]) => {
            let root = body.intrinsic("sqrt", arguments);
            reciprocal(body, &root)
        }
        _ => {
            FROM_C.iter().find(|(count, names)| *count == arguments.len() && names.split(' ').any(|n| n == name))?;
            let wide: Vec<Operand> =
                arguments.iter().map(|argument| body.cast(CastOp::FPExt, argument, &Type::DOUBLE)).collect();
            let value = body.call(name, &Type::DOUBLE, &wide);
            body.cast(CastOp::FPTrunc, &value, &arguments[0].ty)
        }
    })
}

fn double(value: f64) -> Operand {
    Operand::new(Type::DOUBLE, Value::Float(value.to_bits().into()))
}

fn reciprocal(body: &mut Body, x: &Operand) -> Operand {
    let one = body.cast(CastOp::FPTrunc, &double(1.0), &x.ty);
    body.binary(BinaryOp::FDiv, &one, x)
}

/// `convert_TYPE[_sat][_MODE]`. A result that is a float rounds only to nearest here.
fn convert(body: &mut Body, name: &str, value: &Operand, is_unsigned: bool, result: &Type) -> Option<Operand> {
    let (to_unsigned, saturates) = (name.starts_with("convert_u"), name.contains("_sat"));
    let mode = name.rsplit_once("_rt").map(|(_, mode)| mode);
    Some(match (value.ty.int_bits(), result.int_bits()) {
        (Some(_), Some(bits)) => {
            let wide = body.cast(if is_unsigned { CastOp::ZExt } else { CastOp::SExt }, value, &Type::Int(128));
            let wide = if saturates { saturate(body, &wide, bits, to_unsigned) } else { wide };
            body.cast(CastOp::Trunc, &wide, result)
        }
        (None, Some(_)) => {
            let rounding = match mode {
                Some("e") => "rint",
                Some("p") => "ceil",
                Some("n") => "floor",
                _ => "trunc",
            };
            let whole = body.intrinsic(rounding, std::slice::from_ref(value));
            let sign = if to_unsigned { 'u' } else { 's' };
            body.call(&format!("llvm.fpto{sign}i.sat.{result}.{}", whole.ty.suffix()), result, &[whole])
        }
        _ if mode.is_some_and(|mode| mode != "e") => return None,
        (Some(_), None) => body.cast(if is_unsigned { CastOp::UIToFP } else { CastOp::SIToFP }, value, result),
        (None, None) => {
            body.cast(if value.ty.suffix() < result.suffix() { CastOp::FPExt } else { CastOp::FPTrunc }, value, result)
        }
    })
}
