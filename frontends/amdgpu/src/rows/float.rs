//! Floating-point instructions. Most are a form and a width: `v_add_f32`.

use wavecheck_ir::{Op, Round};

use super::Quirk::*;
use super::Type::*;
use super::alu::{Alu, Type, alu, binary, same, unary};
use crate::meanings::convert::{bf16_to_f32, f16_to_f32, float_to_float};
use crate::meanings::{In, Meaning, divide, float, packed, twice};

pub fn row(mnemonic: &str) -> Option<Alu> {
    let any_width = || match mnemonic.rsplit_once('_')? {
        (form, "f16") => of_width(form, F16),
        (form, "f32") => of_width(form, F32),
        (form, "f64") => of_width(form, F64),
        _ => None,
    };
    any_width().or_else(|| of_mixed_widths(mnemonic))
}

#[rustfmt::skip]
fn of_width(form: &str, ty: Type) -> Option<Alu> {
    let extreme = |op| same(ty, 2, float::extreme).op(op);
    // In single precision these never see or give a subnormal.
    let approximate = |row: Alu| if ty == F32 { row.with(Flushes) } else { row }.with(Approximate).with(PassesNan);
    let rounding = |round| unary(ty, Op::FRound(round)).with(PassesNan);
    let legacy_mad: Meaning = |x| float::mad(float::zero_wins(x));
    let legacy_fma: Meaning = |x| float::fma(float::zero_wins(x));
    let exponent = if ty == F16 { I16 } else { I32 };
    Some(match form {
        "v_add" | "s_add" | "v_dual_add" => same(ty, 2, float::add),
        "v_sub" | "s_sub" | "v_dual_sub" => same(ty, 2, float::sub),
        "v_subrev" | "v_dual_subrev" => same(ty, 2, float::sub).with(Reversed),
        "v_mul" | "s_mul" | "v_dual_mul" => same(ty, 2, float::mul),
        "v_fma" | "v_dual_fma" | "v_fmaak" | "v_fmamk" | "s_fmaak" | "s_fmamk" | "v_dual_fmaak" | "v_dual_fmamk" => same(ty, 3, float::fma),
        "v_fmac" | "s_fmac" | "v_dual_fmac" => same(ty, 3, float::fma).with(Accumulates),
        "v_mad" | "v_madak" | "v_madmk" => same(ty, 3, float::mad).with(Flushes),
        "v_mac" => same(ty, 3, float::mad).with(Flushes).with(Accumulates),
        "v_pk_add" => same(ty, 2, float::add).with(Packed),
        "v_pk_mul" => same(ty, 2, float::mul).with(Packed),
        "v_pk_fma" => same(ty, 3, float::fma).with(Packed),
        "v_pk_fmac" => same(ty, 3, float::fma).with(Packed).with(Accumulates),

        // In half precision "legacy" names the form without `op_sel`. In single precision it names Direct3D 9's rule.
        "v_fma_legacy" | "v_mad_legacy" | "v_div_fixup_legacy" if ty == F16 => of_width(form.strip_suffix("_legacy")?, ty)?,
        "v_mul_legacy" | "v_mul_dx9_zero" | "v_dual_mul_dx9_zero" => same(ty, 2, |x| float::mul(float::zero_wins(x))),
        "v_mad_legacy" => same(ty, 3, legacy_mad).with(Flushes),
        "v_mac_legacy" => same(ty, 3, legacy_mad).with(Flushes).with(Accumulates),
        "v_fma_legacy" | "v_fma_dx9_zero" => same(ty, 3, legacy_fma),
        "v_fmac_legacy" | "v_fmac_dx9_zero" => same(ty, 3, legacy_fma).with(Accumulates),
        "v_mullit" => same(ty, 3, float::lighting_product),

        "v_min" | "v_min_num" | "s_min" | "s_min_num" | "v_dual_min" | "v_dual_min_num" => extreme(Op::FMin),
        "v_max" | "v_max_num" | "s_max" | "s_max_num" | "v_dual_max" | "v_dual_max_num" => extreme(Op::FMax),
        "v_pk_min" | "v_pk_min_num" => extreme(Op::FMin).with(Packed),
        "v_pk_max" | "v_pk_max_num" => extreme(Op::FMax).with(Packed),
        "v_min3" | "v_min3_num" => same(ty, 3, float::extreme_of_three).op(Op::FMin),
        "v_max3" | "v_max3_num" => same(ty, 3, float::extreme_of_three).op(Op::FMax),
        "v_pk_min3_num" => same(ty, 3, float::extreme_of_three).op(Op::FMin).with(Packed),
        "v_pk_max3_num" => same(ty, 3, float::extreme_of_three).op(Op::FMax).with(Packed),
        "v_med3" | "v_med3_num" => same(ty, 3, float::median).op(Op::FMin),
        "v_minmax" | "v_minmax_num" => same(ty, 3, float::then_opposite).op(Op::FMin),
        "v_maxmin" | "v_maxmin_num" => same(ty, 3, float::then_opposite).op(Op::FMax),
        "v_minimum" | "s_minimum" => binary(ty, Op::FMinimum),
        "v_maximum" | "s_maximum" => binary(ty, Op::FMaximum),
        "v_pk_minimum" => binary(ty, Op::FMinimum).with(Packed),
        "v_pk_maximum" => binary(ty, Op::FMaximum).with(Packed),
        "v_minimum3" => same(ty, 3, twice).op(Op::FMinimum),
        "v_maximum3" => same(ty, 3, twice).op(Op::FMaximum),
        "v_pk_minimum3" => same(ty, 3, twice).op(Op::FMinimum).with(Packed),
        "v_pk_maximum3" => same(ty, 3, twice).op(Op::FMaximum).with(Packed),
        "v_minimummaximum" => same(ty, 3, float::then_opposite).op(Op::FMinimum),
        "v_maximumminimum" => same(ty, 3, float::then_opposite).op(Op::FMaximum),

        "v_floor" | "s_floor" => rounding(Round::Down),
        "v_ceil" | "s_ceil" => rounding(Round::Up),
        "v_trunc" | "s_trunc" => rounding(Round::TowardZero),
        "v_rndne" | "s_rndne" => rounding(Round::NearestEven),
        "v_fract" => same(ty, 1, float::fraction).with(PassesNan),
        "v_ldexp" if ty == F16 => alu(ty, &[ty, exponent], float::ldexp).with(PassesNan).with(HalfConstants),
        "v_ldexp" => alu(ty, &[ty, exponent], float::ldexp).with(PassesNan),
        "v_frexp_mant" => same(ty, 1, float::frexp_fraction).with(PassesNan),
        "v_frexp_exp_i16" | "v_frexp_exp_i32" => alu(exponent, &[ty], float::frexp_exponent),

        // Integer division gives it no NaN, and is too common to pay for one.
        "v_rcp_iflag" => same(ty, 1, float::reciprocal).with(Flushes).with(Approximate),
        "v_rcp" | "v_s_rcp" => approximate(same(ty, 1, float::reciprocal)).with(HasPole),
        "v_sqrt" | "v_s_sqrt" => approximate(unary(ty, Op::Sqrt)),
        "v_rsq" | "v_s_rsq" => approximate(same(ty, 1, float::reciprocal_sqrt)).with(HasPole),
        "v_exp" | "v_exp_legacy" | "v_s_exp" => approximate(same(ty, 1, float::exp2)),
        "v_log" | "v_log_legacy" | "v_s_log" => approximate(same(ty, 1, float::log2)).with(HasPole),
        "v_sin" => same(ty, 1, float::sine).with(Approximate).with(PassesNan),
        "v_cos" => same(ty, 1, float::cosine).with(Approximate).with(PassesNan),
        "v_tanh" => same(ty, 1, float::tanh).with(Approximate).with(PassesNan),
        "v_trig_preop" => alu(ty, &[ty, U32], float::two_over_pi_segment),
        "v_div_scale" => same(ty, 3, divide::scale).flag(divide::scales_quotient),
        "v_div_fmas" => alu(ty, &[ty, ty, ty, Flag], divide::fused_unscale).with(KeepsSubnormals),
        "v_div_fixup" => same(ty, 3, divide::fix_up).with(HasPole),

        "v_cubeid" => same(ty, 3, |x| float::cube(x)[0]),
        "v_cubesc" => same(ty, 3, |x| float::cube(x)[1]),
        "v_cubetc" => same(ty, 3, |x| float::cube(x)[2]),
        "v_cubema" => same(ty, 3, |x| float::cube(x)[3]),
        _ => return None,
    })
}

#[rustfmt::skip]
fn of_mixed_widths(mnemonic: &str) -> Option<Alu> {
    let fused = alu(F16, &[Mixed; 3], |x| float_to_float(In { a: float::fma(x), ..x }));
    let unfused = alu(F16, &[Mixed; 3], |x| float_to_float(In { a: float::mad(x).unary(Op::FlushSubnormal), ..x }));
    let dot = |ty, elements, meaning| alu(ty, &[elements, elements, ty], meaning).with(Approximate);
    Some(match mnemonic {
        "v_fma_mix_f32" => alu(F32, &[Mixed; 3], float::fma),
        "v_fma_mixlo_f16" => fused,
        "v_fma_mixhi_f16" => fused.with(HighHalf),
        "v_mad_mix_f32" => alu(F32, &[Mixed; 3], float::mad).with(Flushes),
        "v_mad_mixlo_f16" => unfused.with(Flushes),
        "v_mad_mixhi_f16" => unfused.with(Flushes).with(HighHalf),
        "v_pack_b32_f16" => alu(U32, &[F16, F16], |x| x.a.join(x.b)),

        "v_dot2_f32_f16" => dot(F32, TwoF16, |x| packed::float_dot(x, f16_to_f32, x.c)),
        "v_dot2_f32_bf16" => dot(F32, TwoBF16, |x| packed::float_dot(x, bf16_to_f32, x.c)),
        "v_dot2c_f32_f16" | "v_dot2acc_f32_f16" | "v_dual_dot2acc_f32_f16" => of_mixed_widths("v_dot2_f32_f16")?.with(Accumulates),
        "v_dot2c_f32_bf16" | "v_dual_dot2acc_f32_bf16" => of_mixed_widths("v_dot2_f32_bf16")?.with(Accumulates),
        "v_dot2_f16_f16" => dot(F16, TwoF16, packed::half_dot),
        "v_dot2_bf16_bf16" => dot(BF16, TwoBF16, packed::bf16_dot),
        "v_dot4_f32_fp8_fp8" => dot(F32, U32, |x| packed::eight_bit_dot(x, [x.eight_bit.fp8, x.eight_bit.fp8])),
        "v_dot4_f32_fp8_bf8" => dot(F32, U32, |x| packed::eight_bit_dot(x, [x.eight_bit.fp8, x.eight_bit.bf8])),
        "v_dot4_f32_bf8_fp8" => dot(F32, U32, |x| packed::eight_bit_dot(x, [x.eight_bit.bf8, x.eight_bit.fp8])),
        "v_dot4_f32_bf8_bf8" => dot(F32, U32, |x| packed::eight_bit_dot(x, [x.eight_bit.bf8, x.eight_bit.bf8])),
        _ => return None,
    })
}
