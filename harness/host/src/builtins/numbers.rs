//! OpenCL's integer, float, relational and conversion functions. HIP's maths has the same names.

use wavecheck_toolchain::ir_writer::{Body, Value, suffix, vector};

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

pub(super) fn define(body: &mut Body, builtin: &Builtin) -> Option<Value> {
    let Builtin { name, is_unsigned, arguments, result } = builtin;
    let is_vector = vector(result).is_some();
    if let ("any" | "all", [value]) = (*name, &arguments[..]) {
        let mut folded = body.element(value, 0);
        for index in 1..vector(&value.ty).map_or(1, |(length, _)| length) {
            let next = body.element(value, index);
            folded = body.binary(if *name == "any" { "or" } else { "and" }, &folded, &next);
        }
        let is_set = body.compare("icmp slt", &folded, &folded.constant(0));
        return Some(body.cast("zext", &is_set, result));
    }
    body.elementwise(result, arguments, |body, result, arguments| {
        let first = arguments.first().filter(|first| first.bits().is_some() || suffix(&first.ty) != first.ty)?;
        match (*name, arguments) {
            // In a vector the top bit of an element decides.
            ("select", [no, yes, choice]) => {
                let is_set = body.compare(if is_vector { "icmp slt" } else { "icmp ne" }, choice, &choice.constant(0));
                Some(body.select(&is_set, yes, no))
            }
            (_, [value]) if name.starts_with("convert_") => convert(body, name, value, *is_unsigned, result),
            _ if arguments
                .iter()
                .any(|other| other.bits().is_some() != first.bits().is_some() || other.ty == "ptr") =>
            {
                None
            }
            _ if first.bits().is_some() => integer(body, name, *is_unsigned, arguments, result),
            _ => match relation(body, name, arguments) {
                Some(holds) => Some(body.cast(if is_vector { "sext" } else { "zext" }, &holds, result)),
                None => float(body, name, arguments),
            },
        }
    })
}

fn integer(body: &mut Body, name: &str, is_unsigned: bool, arguments: &[Value], result: &str) -> Option<Value> {
    let (sign, extend) = if is_unsigned { ("u", "zext") } else { ("s", "sext") };
    let (bits, defined_for_zero) = (arguments[0].bits()?, Value::new("i1", false));
    match (name, arguments) {
        ("clz", [x]) => return Some(body.intrinsic("ctlz", &[x.clone(), defined_for_zero])),
        ("ctz", [x]) => return Some(body.intrinsic("cttz", &[x.clone(), defined_for_zero])),
        ("popcount", [_]) => return Some(body.intrinsic("ctpop", arguments)),
        ("rotate", [x, by]) => return Some(body.intrinsic("fshl", &[x, x, by].map(Value::clone))),
        ("min" | "max", [_, _]) => return Some(body.intrinsic(&format!("{sign}{name}"), arguments)),
        ("add_sat" | "sub_sat", [_, _]) => {
            return Some(body.intrinsic(&format!("{sign}{}", name.replace('_', ".")), arguments));
        }
        _ => {}
    }
    // Nothing overflows at this width.
    let wide: Vec<Value> = arguments.iter().map(|argument| body.cast(extend, argument, "i256")).collect();
    let constant = |number: u32| wide[0].constant(number);
    let exact = match (name, &wide[..]) {
        ("abs", [x]) => body.intrinsic("abs", &[x.clone(), defined_for_zero]),
        ("abs_diff", [x, y]) => {
            let difference = body.binary("sub", x, y);
            body.intrinsic("abs", &[difference, defined_for_zero])
        }
        ("hadd" | "rhadd", [x, y]) => {
            let sum = body.binary("add", x, y);
            let sum = body.binary("add", &sum, &constant(u32::from(name == "rhadd")));
            body.binary("ashr", &sum, &constant(1))
        }
        ("clamp", [x, low, high]) => {
            let raised = body.intrinsic("smax", &[x.clone(), low.clone()]);
            body.intrinsic("smin", &[raised, high.clone()])
        }
        ("mul24" | "mad24" | "mul_hi" | "mad_hi" | "mad_sat", [x, y, addend @ ..]) => {
            let product = body.binary("mul", x, y);
            let part = body.binary("ashr", &product, &constant(if name.ends_with("_hi") { bits } else { 0 }));
            let sum = body.binary("add", &part, addend.first().unwrap_or(&constant(0)));
            if name == "mad_sat" { saturate(body, &sum, bits, is_unsigned) } else { sum }
        }
        ("bitselect", [no, yes, choice]) => {
            let differing = body.binary("xor", no, yes);
            let chosen = body.binary("and", &differing, choice);
            body.binary("xor", no, &chosen)
        }
        ("upsample", [high, _]) => {
            let (high, low) = (body.binary("shl", high, &constant(bits)), body.cast("zext", &arguments[1], "i256"));
            body.binary("or", &high, &low)
        }
        _ => return None,
    };
    Some(body.cast("trunc", &exact, result))
}

/// Clamps a wide signed integer to the range of a narrower type.
fn saturate(body: &mut Body, wide: &Value, bits: u32, is_unsigned: bool) -> Value {
    let (low, high) = if is_unsigned { (0, (1i128 << bits) - 1) } else { (-1 << (bits - 1), (1 << (bits - 1)) - 1) };
    let raised = body.intrinsic("smax", &[wide.clone(), wide.constant(low)]);
    body.intrinsic("smin", &[raised, wide.constant(high)])
}

fn relation(body: &mut Body, name: &str, arguments: &[Value]) -> Option<Value> {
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
            let size = body.cast("fpext", &size, "double");
            let test = if name == "isinf" { "fcmp oeq" } else { "fcmp one" };
            return Some(body.compare(test, &size, &size.constant("0x7FF0000000000000")));
        }
        _ => return None,
    };
    Some(body.compare(&format!("fcmp {predicate}"), &arguments[0], arguments.last()?))
}

fn float(body: &mut Body, name: &str, arguments: &[Value]) -> Option<Value> {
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
        ("divide", [x, y]) => body.binary("fdiv", x, y),
        ("recip", [x]) => body.binary("fdiv", &x.constant("1.0"), x),
        ("rsqrt", [x]) => {
            let root = body.intrinsic("sqrt", arguments);
            body.binary("fdiv", &x.constant("1.0"), &root)
        }
        _ => {
            FROM_C.iter().find(|(count, names)| *count == arguments.len() && names.split(' ').any(|n| n == name))?;
            let wide: Vec<Value> = arguments.iter().map(|argument| body.cast("fpext", argument, "double")).collect();
            let value = body.call(name, "double", &wide);
            body.cast("fptrunc", &value, &arguments[0].ty)
        }
    })
}

/// `convert_TYPE[_sat][_MODE]`. A result that is a float rounds only to nearest here.
fn convert(body: &mut Body, name: &str, value: &Value, is_unsigned: bool, result: &str) -> Option<Value> {
    let (to_unsigned, saturates) = (name.starts_with("convert_u"), name.contains("_sat"));
    let mode = name.rsplit_once("_rt").map(|(_, mode)| mode);
    Some(match (value.bits(), Value::new(result, "").bits()) {
        (Some(_), Some(bits)) => {
            let wide = body.cast(if is_unsigned { "zext" } else { "sext" }, value, "i128");
            let wide = if saturates { saturate(body, &wide, bits, to_unsigned) } else { wide };
            body.cast("trunc", &wide, result)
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
            body.call(&format!("llvm.fpto{sign}i.sat.{result}.{}", suffix(&whole.ty)), result, &[whole])
        }
        _ if mode.is_some_and(|mode| mode != "e") => return None,
        (Some(_), None) => body.cast(if is_unsigned { "uitofp" } else { "sitofp" }, value, result),
        (None, None) => body.cast(if suffix(&value.ty) < suffix(result) { "fpext" } else { "fptrunc" }, value, result),
    })
}
