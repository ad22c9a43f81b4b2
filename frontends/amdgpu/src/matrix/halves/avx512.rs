//! The steps of the sums with AVX-512, in which a row is one vector.

use std::arch::x86_64::{
    __m512 as Singles, __m512d as Doubles, __m512i as Words, _mm512_add_epi32 as add_words, _mm512_add_ps as add,
    _mm512_and_si512 as and, _mm512_cvtepi32_ps as to_singles, _mm512_cvttps_epi32 as cut,
    _mm512_fmadd_pd as fma_doubles, _mm512_fmadd_ps as fma, _mm512_max_epi32 as max_signed,
    _mm512_max_epu32 as max_unsigned, _mm512_min_epu32 as min_unsigned, _mm512_mul_ps as mul, _mm512_or_si512 as or,
    _mm512_set1_epi32 as word, _mm512_set1_pd as double, _mm512_set1_ps as single, _mm512_slli_epi32 as shl,
    _mm512_sllv_epi32 as shl_by, _mm512_srai_epi32 as sar, _mm512_srav_epi32 as sar_by, _mm512_srli_epi32 as shr,
    _mm512_srlv_epi32 as shr_by, _mm512_sub_epi32 as sub_words,
};

const PARTS: usize = 1;

sums!("avx512f");

/// The low half of each word.
#[target_feature(enable = "avx512f")]
#[inline]
fn low_halves([words]: [Words; 1]) -> __m256i {
    _mm512_cvtepi32_epi16(words)
}

#[target_feature(enable = "avx512f")]
#[inline]
fn sign_extended(halves: __m256i) -> [Words; 1] {
    [_mm512_cvtepi16_epi32(halves)]
}

#[target_feature(enable = "avx512f")]
#[inline]
fn from_halves(halves: __m256i) -> [Singles; 1] {
    [_mm512_cvtph_ps(halves)]
}

#[target_feature(enable = "avx512f")]
#[inline]
fn widened(singles: [Singles; 1]) -> [Doubles; 2] {
    cast::<_, [__m256; 2]>(singles).map(|it| _mm512_cvtps_pd(it))
}

#[target_feature(enable = "avx512f")]
#[inline]
fn narrowed(doubles: [Doubles; 2]) -> [Singles; 1] {
    cast(doubles.map(|it| _mm512_cvtpd_ps(it)))
}

#[target_feature(enable = "avx512f")]
#[inline]
fn floor_to_words(singles: Singles) -> Words {
    _mm512_cvt_roundps_epi32::<{ _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC }>(singles)
}

#[target_feature(enable = "avx512f")]
#[inline]
fn with_default_nans(singles: Singles) -> Singles {
    _mm512_mask_mov_ps(singles, _mm512_cmpunord_ps_mask(singles, singles), cast(word(0x7fc0_0000)))
}

#[target_feature(enable = "avx512f")]
#[inline]
fn zero_below(singles: Singles, least: Singles) -> Singles {
    _mm512_maskz_mov_ps(_mm512_cmpnlt_ps_mask(_mm512_abs_ps(singles), least), singles)
}
