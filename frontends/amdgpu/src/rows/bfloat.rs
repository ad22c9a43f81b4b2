//! Arithmetic on bfloats. It rounds to nearest even and keeps subnormals, whatever the mode says.

use wavecheck_ir::{Op, Round};

use super::Quirk::*;
use super::Type::*;
use super::alu::{Alu, alu, same};
use crate::meanings::bfloat::{apply, extreme, fused};
use crate::meanings::float;

#[rustfmt::skip]
pub fn row(mnemonic: &str) -> Option<Alu> {
    let approximate = |meaning| same(BF16, 1, meaning).with(Approximate);
    let mixed = alu(BF16, &[Mixed; 3], |x| float::fma(x).unary(Op::FloatToBf16(Round::NearestEven))).with(MixesBfloats);
    Some(match mnemonic {
        "v_pk_add_bf16" => same(BF16, 2, |x| apply(x, |[a, b, _]| fused(a, 1.0, b))).with(Packed),
        "v_pk_mul_bf16" => same(BF16, 2, |x| apply(x, |[a, b, _]| a * b)).with(Packed),
        "v_pk_fma_bf16" => same(BF16, 3, |x| apply(x, |[a, b, c]| fused(a, b, c))).with(Packed),
        "v_pk_min_num_bf16" => same(BF16, 2, extreme).op(Op::FMin).with(Packed),
        "v_pk_max_num_bf16" => same(BF16, 2, extreme).op(Op::FMax).with(Packed),
        "v_fma_mix_f32_bf16" => alu(F32, &[Mixed; 3], float::fma).with(MixesBfloats),
        "v_fma_mixlo_bf16" => mixed,
        "v_fma_mixhi_bf16" => mixed.with(HighHalf),
        "v_rcp_bf16" => approximate(|x| apply(x, |[a, ..]| a.recip())),
        "v_sqrt_bf16" => approximate(|x| apply(x, |[a, ..]| a.sqrt())),
        "v_rsq_bf16" => approximate(|x| apply(x, |[a, ..]| pxfm::f_rsqrt(a))),
        "v_exp_bf16" => approximate(|x| apply(x, |[a, ..]| pxfm::f_exp2(a))),
        "v_log_bf16" => approximate(|x| apply(x, |[a, ..]| pxfm::f_log2(a))),
        "v_sin_bf16" => approximate(|x| apply(x, |[a, ..]| pxfm::f_sinpi(a % 1.0 * 2.0))),
        "v_cos_bf16" => approximate(|x| apply(x, |[a, ..]| pxfm::f_cospi(a % 1.0 * 2.0))),
        "v_tanh_bf16" => approximate(|x| apply(x, |[a, ..]| pxfm::f_tanh(a))),
        _ => return None,
    })
}
