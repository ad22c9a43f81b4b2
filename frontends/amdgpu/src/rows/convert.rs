//! Conversions.

use wavecheck_amdgpu_isa::Field;
use wavecheck_ir::{Op, Round, Ty};

use super::Quirk::*;
use super::Type::*;
use super::alu::{Alu, alu};
use crate::meanings::convert::*;
use crate::meanings::minifloat::{self, Minifloat};
use crate::meanings::{In, unary};

#[rustfmt::skip]
pub fn row(mnemonic: &str) -> Option<Alu> {
    let byte_of_source = |meaning| alu(F32, &[U32], meaning).reads(&[Field::OpSel]);
    let stochastic_byte = |ty, meaning| alu(U32, &[ty, U32, U32], meaning).reads(&[Field::OpSel]).with(Accumulates).with(Approximate).with(RefusesClamp);
    let two_floats = |op| alu(U32, &[F32, F32], |x| both(x, unary)).op(op);
    Some(match mnemonic {
        "v_cvt_f32_f16" | "s_cvt_f32_f16" => alu(F32, &[F16], float_to_float).with(PassesNan),
        "s_cvt_hi_f32_f16" => alu(F32, &[TwoF16], |x| f16_to_f32(x.a.half(true))),
        "v_cvt_f16_f32" | "s_cvt_f16_f32" => alu(F16, &[F32], float_to_float).with(PassesNan),
        "v_cvt_f64_f32" => alu(F64, &[F32], float_to_float).with(PassesNan),
        "v_cvt_f32_f64" => alu(F32, &[F64], float_to_float).with(PassesNan),
        "v_cvt_f32_bf16" => alu(F32, &[BF16], |x| bf16_to_f32(x.a)),

        "v_cvt_f32_i32" | "s_cvt_f32_i32" => alu(F32, &[I32], signed_to_float),
        "v_cvt_f32_u32" | "s_cvt_f32_u32" => alu(F32, &[U32], unsigned_to_float),
        "v_cvt_f64_i32" => alu(F64, &[I32], signed_to_float),
        "v_cvt_f64_u32" => alu(F64, &[U32], unsigned_to_float),
        "v_cvt_f16_i16" => alu(F16, &[I16], signed_to_float),
        "v_cvt_f16_u16" => alu(F16, &[U16], unsigned_to_float),
        "v_cvt_f32_ubyte0" => alu(F32, &[U32], byte_to_float::<0>),
        "v_cvt_f32_ubyte1" => alu(F32, &[U32], byte_to_float::<1>),
        "v_cvt_f32_ubyte2" => alu(F32, &[U32], byte_to_float::<2>),
        "v_cvt_f32_ubyte3" => alu(F32, &[U32], byte_to_float::<3>),
        "v_cvt_off_f32_i4" => alu(F32, &[U32], sixteenths_to_float),

        "v_cvt_i32_f32" | "s_cvt_i32_f32" => alu(I32, &[F32], float_to_signed),
        "v_cvt_u32_f32" | "s_cvt_u32_f32" => alu(U32, &[F32], float_to_unsigned),
        "v_cvt_i32_f64" => alu(I32, &[F64], float_to_signed),
        "v_cvt_u32_f64" => alu(U32, &[F64], float_to_unsigned),
        "v_cvt_i16_f16" => alu(I16, &[F16], float_to_signed),
        "v_cvt_u16_f16" => alu(U16, &[F16], float_to_unsigned),
        "v_cvt_flr_i32_f32" | "v_cvt_floor_i32_f32" => alu(I32, &[F32], floor_to_signed),
        "v_cvt_rpi_i32_f32" | "v_cvt_nearest_i32_f32" => alu(I32, &[F32], |x| floor_to_signed(In { a: x.fadd(x.a, x.a.float(0.5)), ..x })),
        "v_cvt_norm_i16_f16" => alu(I16, &[F16], normalise::<true>),
        "v_cvt_norm_u16_f16" => alu(U16, &[F16], normalise::<false>),

        "v_cvt_pkrtz_f16_f32" | "v_cvt_pk_rtz_f16_f32" | "s_cvt_pk_rtz_f16_f32" => Alu { result: TwoF16, ..two_floats(Op::FloatToFloat(Ty::I16, Round::TowardZero)) },
        "v_cvt_pk_f16_f32" => Alu { result: TwoF16, ..two_floats(Op::FloatToFloat(Ty::I16, Round::NearestEven)) },
        "v_cvt_pk_bf16_f32" => Alu { result: TwoBF16, ..two_floats(Op::FloatToBf16(Round::NearestEven)) },
        "v_cvt_pk_i16_f32" => two_floats(Op::FloatToSInt(Ty::I16)),
        "v_cvt_pk_u16_f32" => two_floats(Op::FloatToUInt(Ty::I16)),
        "v_cvt_pknorm_i16_f32" | "v_cvt_pk_norm_i16_f32" => alu(U32, &[F32, F32], |x| both(x, normalise::<true>)),
        "v_cvt_pknorm_u16_f32" | "v_cvt_pk_norm_u16_f32" => alu(U32, &[F32, F32], |x| both(x, normalise::<false>)),
        "v_cvt_pknorm_i16_f16" | "v_cvt_pk_norm_i16_f16" => alu(U32, &[F16, F16], |x| both(x, normalise::<true>)),
        "v_cvt_pknorm_u16_f16" | "v_cvt_pk_norm_u16_f16" => alu(U32, &[F16, F16], |x| both(x, normalise::<false>)),
        "v_cvt_pk_i16_i32" => alu(U32, &[I32, I32], |x| both(x, saturate::<true>)),
        "v_cvt_pk_u16_u32" => alu(U32, &[U32, U32], |x| both(x, |x| x.a.binary(Op::UMin, 0xffff).to(x.result))),
        "v_sat_pk_u8_i16" => alu(U16, &[U32], |x| both(In { a: x.a.half(false), b: x.a.half(true), ..x }, saturate::<false>)),
        "v_sat_pk4_i4_i8" => alu(U16, &[U32], saturate_bytes::<true>),
        "v_sat_pk4_u4_u8" => alu(U16, &[U32], saturate_bytes::<false>),
        "v_ashr_pk_i8_i32" => alu(U16, &[I32, I32, U32], shift_and_saturate::<true>),
        "v_ashr_pk_u8_i32" => alu(U16, &[I32, I32, U32], shift_and_saturate::<false>),
        "v_cvt_pk_u8_f32" => alu(U32, &[F32, U32, U32], insert_byte),
        "v_cvt_pkaccum_u8_f32" => alu(U32, &[F32, U32, U32], insert_byte).with(Accumulates),

        "v_cvt_f32_fp8" => byte_of_source(|x| widen_byte(x, if x.modifiers >> 4 == 0 { x.eight_bit.fp8 } else { minifloat::E5M3 })).reads(&[Field::OpSel, Field::Clamp]),
        "v_cvt_f16_fp8" => Alu { result: F16, ..byte_of_source(|x| to_half(widen_byte(x, x.eight_bit.fp8))) },
        "v_cvt_f16_bf8" => Alu { result: F16, ..byte_of_source(|x| to_half(widen_byte(x, x.eight_bit.bf8))) },
        "v_cvt_pk_f16_fp8" => alu(TwoF16, &[U16], |x| widen_to_halves(x, x.eight_bit.fp8)),
        "v_cvt_pk_f16_bf8" => alu(TwoF16, &[U16], |x| widen_to_halves(x, x.eight_bit.bf8)),
        "v_cvt_pk_fp8_f16" => alu(U16, &[TwoF16], |x| narrow_halves(x, x.eight_bit.fp8)),
        "v_cvt_pk_bf8_f16" => alu(U16, &[TwoF16], |x| narrow_halves(x, x.eight_bit.bf8)),
        "v_cvt_f32_bf8" => byte_of_source(|x| widen_byte(x, x.eight_bit.bf8)),
        "v_cvt_pk_f32_fp8" => alu(U64, &[U16], |x| widen_pair(x, x.eight_bit.fp8)),
        "v_cvt_pk_f32_bf8" => alu(U64, &[U16], |x| widen_pair(x, x.eight_bit.bf8)),
        "v_cvt_pk_fp8_f32" => alu(U16, &[F32, F32], |x| narrow_pair(x, x.eight_bit.fp8)).with(RefusesClamp),
        "v_cvt_pk_bf8_f32" => alu(U16, &[F32, F32], |x| narrow_pair(x, x.eight_bit.bf8)),
        "v_cvt_sr_fp8_f32" => stochastic_byte(F32, |x| narrow_into_byte(x, x.eight_bit.fp8)),
        "v_cvt_sr_bf8_f32" => stochastic_byte(F32, |x| narrow_into_byte(x, x.eight_bit.bf8)),
        "v_cvt_sr_fp8_f16" => stochastic_byte(F16, |x| narrow_into_byte(In { a: f16_to_f32(x.a), ..x }, x.eight_bit.fp8)),
        "v_cvt_sr_bf8_f16" => stochastic_byte(F16, |x| narrow_into_byte(In { a: f16_to_f32(x.a), ..x }, x.eight_bit.bf8)),
        "v_cvt_sr_pk_f16_f32" => alu(TwoF16, &[F32, F32, U32], |x| narrow_pair_stochastically(x, minifloat::F16)).with(Approximate),
        "v_cvt_sr_pk_bf16_f32" => alu(TwoBF16, &[F32, F32, U32], |x| narrow_pair_stochastically(x, minifloat::BF16)).with(Approximate),
        "v_cvt_sr_f16_f32" => alu(F16, &[F32, U32], |x| minifloat::F16.narrow(x.a, Some(x.b))).with(Approximate),
        "v_cvt_sr_bf16_f32" => alu(BF16, &[F32, U32], |x| minifloat::BF16.narrow(x.a, Some(x.b))).with(Approximate),
        _ => return None,
    })
}

/// A conversion of several elements between a small format and a usual one, with a shared power of two.
#[derive(Clone, Copy)]
pub struct Scaled {
    pub from: Element,
    pub to: Element,
    pub count: u32,
    pub is_stochastic: bool,
    /// The scale is a byte that `scale_sel` picks, and not the exponent of a float.
    pub has_byte_scale: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Element {
    Single,
    Fp8,
    Bf8,
    Other(Minifloat),
}

/// These are a rounding, a count and two formats: `v_cvt_scalef32_sr_pk32_fp6_f16`.
pub fn scaled_row(mnemonic: &str) -> Option<Scaled> {
    let element = |name| {
        Some(match name {
            "f32" => Element::Single,
            "fp8" => Element::Fp8,
            "bf8" => Element::Bf8,
            "f16" => Element::Other(minifloat::F16),
            "bf16" => Element::Other(minifloat::BF16),
            "fp6" => Element::Other(minifloat::FP6),
            "bf6" => Element::Other(minifloat::BF6),
            "fp4" => Element::Other(minifloat::FP4),
            _ => return None,
        })
    };
    let mut words = mnemonic.strip_prefix("v_cvt_scale")?.rsplit('_').peekable();
    let (from, to) = (element(words.next()?)?, element(words.next()?)?);
    let count = words.next_if(|word| word.contains("pk")).map_or(1, |word| match word {
        "pk" => 2,
        "pk8" => 8,
        "pk16" => 16,
        _ => 32,
    });
    Some(Scaled {
        from,
        to,
        count,
        is_stochastic: words.next() == Some("sr"),
        has_byte_scale: !mnemonic.contains("scalef32"),
    })
}
