//! The steps of the sums with AVX2, in which a row is two vectors.

use std::arch::x86_64::{
    __m256 as Singles, __m256d as Doubles, __m256i as Words, _mm256_add_epi32 as add_words, _mm256_add_ps as add,
    _mm256_and_si256 as and, _mm256_cvtepi32_ps as to_singles, _mm256_cvttps_epi32 as cut,
    _mm256_fmadd_pd as fma_doubles, _mm256_fmadd_ps as fma, _mm256_max_epi32 as max_signed,
    _mm256_max_epu32 as max_unsigned, _mm256_min_epu32 as min_unsigned, _mm256_mul_ps as mul, _mm256_or_si256 as or,
    _mm256_set1_epi32 as word, _mm256_set1_pd as double, _mm256_set1_ps as single, _mm256_slli_epi32 as shl,
    _mm256_sllv_epi32 as shl_by, _mm256_srai_epi32 as sar, _mm256_srav_epi32 as sar_by, _mm256_srli_epi32 as shr,
    _mm256_srlv_epi32 as shr_by, _mm256_sub_epi32 as sub_words,
};

const PARTS: usize = 2;

sums!("avx2,fma,f16c");

/// The low half of each word.
#[target_feature(enable = "avx2")]
#[inline]
fn low_halves(words: [Words; 2]) -> __m256i {
    let [low, high] = words.map(|it| and(it, word(0xffff)));
    _mm256_permute4x64_epi64::<0xd8>(_mm256_packus_epi32(low, high))
}

#[target_feature(enable = "avx2")]
#[inline]
fn sign_extended(halves: __m256i) -> [Words; 2] {
    cast::<_, [__m128i; 2]>(halves).map(|it| _mm256_cvtepi16_epi32(it))
}

#[target_feature(enable = "avx2,f16c")]
#[inline]
fn from_halves(halves: __m256i) -> [Singles; 2] {
    cast::<_, [__m128i; 2]>(halves).map(|it| _mm256_cvtph_ps(it))
}

#[target_feature(enable = "avx2")]
#[inline]
fn widened(singles: [Singles; 2]) -> [Doubles; 4] {
    cast::<_, [__m128; 4]>(singles).map(|it| _mm256_cvtps_pd(it))
}

#[target_feature(enable = "avx2")]
#[inline]
fn narrowed(doubles: [Doubles; 4]) -> [Singles; 2] {
    cast(doubles.map(|it| _mm256_cvtpd_ps(it)))
}

#[target_feature(enable = "avx2")]
#[inline]
fn floor_to_words(singles: Singles) -> Words {
    cut(_mm256_floor_ps(singles))
}

#[target_feature(enable = "avx2")]
#[inline]
fn with_default_nans(singles: Singles) -> Singles {
    _mm256_blendv_ps(singles, cast(word(0x7fc0_0000)), _mm256_cmp_ps::<_CMP_UNORD_Q>(singles, singles))
}

#[target_feature(enable = "avx2")]
#[inline]
fn zero_below(singles: Singles, least: Singles) -> Singles {
    _mm256_andnot_ps(_mm256_cmp_ps::<_CMP_LT_OQ>(_mm256_andnot_ps(single(-0.0), singles), least), singles)
}
