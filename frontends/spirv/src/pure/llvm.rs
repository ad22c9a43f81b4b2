//! The pure LLVM intrinsics that AMD's flavour of SPIR-V imports as functions. LLVM's language reference defines them.

use spirv::OpenclStd100Op as Cl;
use wavecheck_ir::{IntCmp, Op, Round, Value};

use super::Meaning::{self, Each as E, Pair, Whole};
use super::composite::fold;
use super::convert::float_to_integer;
use super::core::{carry, reverse_bits};
use super::each::{Each, or_garbage};
use super::opencl::{clamp_signed, exponent, leading_zeros, opencl, opencl_named, trailing_zeros};

/// The function of OpenCL.std that means the same as an intrinsic.
pub fn intrinsic_alias(name: &str) -> Option<Cl> {
    Some(match name {
        "acos" | "asin" | "atan" | "atan2" | "ceil" | "copysign" | "cos" | "cosh" | "exp" | "exp2" | "exp10"
        | "fabs" | "floor" | "fma" | "ldexp" | "log" | "log2" | "log10" | "pow" | "rint" | "round" | "sin" | "sinh"
        | "sqrt" | "tan" | "tanh" | "trunc" => opencl_named(name)?,
        "ctpop" => Cl::popcount,
        "fmuladd" => Cl::mad,
        "maxnum" | "maximumnum" => Cl::fmax,
        "minnum" | "minimumnum" => Cl::fmin,
        "nearbyint" | "roundeven" => Cl::rint,
        "powi" => Cl::pown,
        "sadd_sat" => Cl::s_add_sat,
        "ssub_sat" => Cl::s_sub_sat,
        "uadd_sat" => Cl::u_add_sat,
        "usub_sat" => Cl::u_sub_sat,
        "smax" => Cl::s_max,
        "smin" => Cl::s_min,
        "umax" => Cl::u_max,
        "umin" => Cl::u_min,
        "amdgcn_exp2" => Cl::native_exp2,
        "amdgcn_log" => Cl::native_log2,
        "amdgcn_rcp" => Cl::native_recip,
        "amdgcn_rsq" => Cl::native_rsqrt,
        "amdgcn_sqrt" => Cl::native_sqrt,
        _ => return None,
    })
}

/// `name` has none of the suffixes that give its types.
pub fn intrinsic(name: &str) -> Option<Meaning> {
    Some(match name {
        "abs" => E("i:ib", |c| {
            let (least, value) = (1 << (c.bits() - 1), super::sign_extend(c.b, c.args[0], c.types[0].bits()));
            let size = c.b.op(Op::Abs, &[value]);
            poison_at(c, least, size)
        }),
        "ctlz" => E("i:ib", |c| {
            let zeros = leading_zeros(c);
            poison_at(c, 0, zeros)
        }),
        "cttz" => E("i:ib", |c| {
            let zeros = trailing_zeros(c);
            poison_at(c, 0, zeros)
        }),
        "bitreverse" => E("i:i", reverse_bits),
        "bswap" => E("i:i", |c| c.on_unsigned(|[x, ..], bits| x.swap_bytes() >> (128 - bits))),
        "fshl" => E("i:iii", |c| c.on_unsigned(|[x, y, n, _], bits| (x << bits | y) << (n % u128::from(bits)) >> bits)),
        "fshr" => E("i:iii", |c| c.on_unsigned(|[x, y, n, _], bits| (x << bits | y) >> (n % u128::from(bits)))),
        "scmp" => E("I:ii", |c| c.on_signed(|[x, y, ..], _| x.cmp(&y) as i128)),
        "ucmp" => E("I:ii", |c| c.on_unsigned(|[x, y, ..], _| x.cmp(&y) as i128 as u128)),
        "ptrmask" => E("i:ii", |c| c.op(Op::And)),
        "expect" => E("a:aa", |c| c.args[0]),

        "uadd_with_overflow" => Pair([("i:ii", |c| c.op(Op::Add)), ("b:ii", carry)]),
        "usub_with_overflow" => Pair([("i:ii", |c| c.op(Op::Sub)), ("b:ii", |c| c.compare(IntCmp::ULt))]),
        "umul_with_overflow" => Pair([
            ("i:ii", |c| c.op(Op::Mul)),
            ("I:ii", |c| c.on_unsigned(|[x, y, ..], bits| ((x * y) >> bits != 0).into())),
        ]),
        "sadd_with_overflow" => {
            Pair([("i:ii", |c| c.op(Op::Add)), ("I:ii", |c| c.on_signed(|[x, y, ..], bits| overflows(x + y, bits)))])
        }
        "ssub_with_overflow" => {
            Pair([("i:ii", |c| c.op(Op::Sub)), ("I:ii", |c| c.on_signed(|[x, y, ..], bits| overflows(x - y, bits)))])
        }
        "smul_with_overflow" => {
            Pair([("i:ii", |c| c.op(Op::Mul)), ("I:ii", |c| c.on_signed(|[x, y, ..], bits| overflows(x * y, bits)))])
        }

        "maximum" => E("f:ff", |c| c.float(Op::FMaximum)),
        "minimum" => E("f:ff", |c| c.float(Op::FMinimum)),
        "canonicalize" => E("f:f", |c| c.on_reals(|[x, ..]| x)),
        "frexp" => Pair([("f:f", |c| c.on_reals(|[x, ..]| libm::frexp(x).0)), ("I:f", exponent)]),
        "modf" => Pair([("f:f", |c| c.on_reals(|[x, ..]| libm::modf(x).0)), ("f:f", |c| c.float(TRUNCATE))]),
        "sincos" => Pair([opencl(Cl::sin)?.componentwise()?, opencl(Cl::cos)?.componentwise()?]),
        "is_fpclass" | "amdgcn_class" => E("b:fI", |c| c.float(Op::FClass)),
        "fptosi_sat" => E("I:F", |c| saturated(c, true)),
        "fptoui_sat" => E("I:F", |c| saturated(c, false)),
        "lrint" | "llrint" => E("I:F", |c| rounded(c, Round::NearestEven)),
        "lround" | "llround" => E("I:F", |c| rounded(c, Round::NearestAway)),

        "amdgcn_ubfe" => E("i:iii", |c| c.on_unsigned(|[x, at, n, _], bits| low(x >> (at % bits as u128), n, bits))),
        "amdgcn_sbfe" => E("i:iii", |c| {
            c.on_signed(|[x, at, n, _], bits| match n.rem_euclid(bits.into()) {
                0 => 0,
                n => x >> at.rem_euclid(bits.into()) << (128 - n) >> (128 - n),
            })
        }),
        "amdgcn_alignbyte" => E("i:iii", |c| c.on_unsigned(|[x, y, n, _], bits| (x << bits | y) >> (n % 4 * 8))),
        "amdgcn_mul_u24" => E("I:ii", |c| c.on_unsigned(|[x, y, ..], _| (x & 0xff_ffff) * (y & 0xff_ffff))),
        "amdgcn_mul_i24" => E("I:ii", |c| c.on_signed(|[x, y, ..], _| (x << 104 >> 104) * (y << 104 >> 104))),
        "amdgcn_sdot4" => E("i:iiib", |c| packed_dot(c, 8, true)),
        "amdgcn_udot4" => E("i:iiib", |c| packed_dot(c, 8, false)),
        "amdgcn_sdot8" => E("i:iiib", |c| packed_dot(c, 4, true)),
        "amdgcn_udot8" => E("i:iiib", |c| packed_dot(c, 4, false)),
        "amdgcn_frexp_mant" => opencl(Cl::frexp)?,
        "amdgcn_frexp_exp" => E("I:f", exponent),
        // What a NaN gives depends on the processor and its mode.
        "amdgcn_fmed3" => E("f:fff", |c| {
            c.may_vary().on_reals(|[x, y, z, _]| match x.is_nan() || y.is_nan() || z.is_nan() {
                true => x.min(y).min(z),
                false => x.max(y).min(x.min(y).max(z)),
            })
        }),

        "vector_reduce_add" => Whole(|b, call| fold(b, call, "i:ii", |c| c.op(Op::Add))),
        "vector_reduce_mul" => Whole(|b, call| fold(b, call, "i:ii", |c| c.op(Op::Mul))),
        "vector_reduce_and" => Whole(|b, call| fold(b, call, "i:ii", |c| c.op(Op::And))),
        "vector_reduce_or" => Whole(|b, call| fold(b, call, "i:ii", |c| c.op(Op::Or))),
        "vector_reduce_xor" => Whole(|b, call| fold(b, call, "i:ii", |c| c.op(Op::Xor))),
        "vector_reduce_umax" => Whole(|b, call| fold(b, call, "i:ii", |c| c.op(Op::UMax))),
        "vector_reduce_umin" => Whole(|b, call| fold(b, call, "i:ii", |c| c.op(Op::UMin))),
        "vector_reduce_smax" => Whole(|b, call| fold(b, call, "i:ii", |c| c.signed().op(Op::SMax))),
        "vector_reduce_smin" => Whole(|b, call| fold(b, call, "i:ii", |c| c.signed().op(Op::SMin))),
        "vector_reduce_fadd" => Whole(|b, call| fold(b, call, "f:ff", |c| c.float(Op::FAdd))),
        "vector_reduce_fmul" => Whole(|b, call| fold(b, call, "f:ff", |c| c.float(Op::FMul))),
        "vector_reduce_fmax" => Whole(|b, call| fold(b, call, "f:ff", |c| c.float(Op::FMax))),
        "vector_reduce_fmin" => Whole(|b, call| fold(b, call, "f:ff", |c| c.float(Op::FMin))),
        _ => return None,
    })
}

const TRUNCATE: Op = Op::FRound(Round::TowardZero);

/// The low `count` bits, where the count is taken modulo the width.
fn low(value: u128, count: u128, bits: u32) -> u128 {
    value & ((1 << (count % u128::from(bits))) - 1)
}

/// The dot product of the fields of two words, plus the third operand. The fourth asks for saturation.
fn packed_dot(c: &mut Each, width: u32, signed: bool) -> Value {
    let field = move |word: u64, at: u32, width: u32| {
        let high = word >> at << (64 - width);
        if signed { high as i64 >> (64 - width) } else { (high >> (64 - width)) as i64 }
    };
    c.on_bits(c.result.ty(), move |[x, y, start, saturates]| {
        let products = (0..32).step_by(width as usize).map(|at| field(x, at, width) * field(y, at, width));
        let (sum, least) = (products.sum::<i64>() + field(start, 0, 32), if signed { i32::MIN.into() } else { 0 });
        (if saturates != 0 { sum.clamp(least, least + i64::from(u32::MAX)) } else { sum }) as u64
    })
}

fn overflows(exact: i128, bits: u32) -> i128 {
    (clamp_signed(exact, bits) != exact).into()
}

/// Garbage if the first operand is `bits` and the second says that this is poison.
fn poison_at(c: &mut Each, bits: u64, value: Value) -> Value {
    let at_edge = c.b.op_imm(Op::Cmp(IntCmp::Eq), c.args[0], bits);
    let poison = c.b.and(at_edge, c.args[1]);
    let defined = c.b.not(poison);
    or_garbage(c.b, defined, value)
}

fn saturated(c: &mut Each, signed: bool) -> Value {
    c.saturated = true;
    float_to_integer(c, signed)
}

fn rounded(c: &mut Each, round: Round) -> Value {
    c.rounding = Some(round);
    float_to_integer(c, true)
}
