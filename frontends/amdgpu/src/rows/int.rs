//! Integer and bitwise instructions.

use wavecheck_amdgpu_isa::Field;
use wavecheck_ir::Op::{self, *};

use super::Quirk::*;
use super::Type::*;
use super::alu::{Alu, Type, alu, binary, same, unary};
use crate::meanings::{self, In, Meaning, bits, choose, first, int, packed, ternary, twice};

pub fn row(mnemonic: &str) -> Option<Alu> {
    (moves(mnemonic).or_else(|| arithmetic(mnemonic)).or_else(|| logic(mnemonic)).or_else(|| fields(mnemonic)))
        .or_else(|| extremes(mnemonic))
        .or_else(|| sums(mnemonic))
}

#[rustfmt::skip]
fn moves(mnemonic: &str) -> Option<Alu> {
    let select = |ty| alu(ty, &[ty, ty, Flag], choose);
    Some(match mnemonic {
        "v_mov_b32" | "s_mov_b32" | "v_dual_mov_b32" => same(U32, 1, first),
        "v_accvgpr_read_b32" | "v_accvgpr_write_b32" | "v_accvgpr_mov_b32" => same(U32, 1, first),
        "v_mov_b64" | "s_mov_b64" => same(U64, 1, first),
        "v_mov_b16" => same(U16, 1, first).with(SignModifiers),
        "s_movk_i32" => same(I32, 1, first),
        "v_cndmask_b32" | "v_dual_cndmask_b32" => select(U32).with(SignModifiers),
        "v_cndmask_b16" => select(U16).with(SignModifiers),
        "s_cselect_b32" => select(U32).with(Reversed),
        "s_cselect_b64" => select(U64).with(Reversed),
        "s_cmov_b32" | "s_cmovk_i32" => select(I32).with(Reversed).with(Accumulates),
        "s_cmov_b64" => select(U64).with(Reversed).with(Accumulates),
        "s_sext_i32_i8" => same(U32, 1, |x| x.a.field(0, 8, true)),
        "s_sext_i32_i16" | "v_cvt_i32_i16" => alu(I32, &[I16], first).with(Exact),
        "v_cvt_u32_u16" => alu(U32, &[U16], first).with(Exact),
        "s_pack_ll_b32_b16" => same(U32, 2, |x| x.a.half(false).join(x.b.half(false))),
        "s_pack_lh_b32_b16" => same(U32, 2, |x| x.a.half(false).join(x.b.half(true))),
        "s_pack_hl_b32_b16" => same(U32, 2, |x| x.a.half(true).join(x.b.half(false))),
        "s_pack_hh_b32_b16" => same(U32, 2, |x| x.a.half(true).join(x.b.half(true))),
        "v_pk_mov_b32" => same(U64, 2, |x| x.a.half(x.modifiers & 1 != 0).join(x.b.half(x.modifiers & 2 != 0))).reads(&[Field::OpSel]),
        _ => return None,
    })
}

#[rustfmt::skip]
fn arithmetic(mnemonic: &str) -> Option<Alu> {
    let exact = |ty, op| binary(ty, op).with(Exact);
    let with_carry = |op, flag| alu(U32, &[U32, U32, Flag], ternary).op(op).flag(flag).with(Exact);
    let multiply = |ty, factor, op| alu(ty, &[factor, factor], meanings::binary).op(op).with(Exact);
    let mad = |ty, factor| alu(ty, &[factor, factor, ty], ternary).op(MulAdd).with(Exact);
    Some(match mnemonic {
        "v_add_u32" | "v_add_nc_u32" | "v_dual_add_nc_u32" => exact(U32, Add),
        "v_sub_u32" | "v_sub_nc_u32" | "v_dual_sub_nc_u32" => exact(U32, Sub),
        "v_subrev_u32" | "v_subrev_nc_u32" => exact(U32, Sub).with(Reversed),
        "v_add_i32" | "v_add_nc_i32" => exact(I32, Add),
        "v_sub_i32" | "v_sub_nc_i32" => exact(I32, Sub),
        "v_add_u16" | "v_add_nc_u16" => exact(U16, Add),
        "v_sub_u16" | "v_sub_nc_u16" => exact(U16, Sub),
        "v_subrev_u16" => exact(U16, Sub).with(Reversed),
        "v_add_i16" | "v_add_nc_i16" => exact(I16, Add),
        "v_sub_i16" | "v_sub_nc_i16" => exact(I16, Sub),
        "v_pk_add_u16" => exact(U16, Add).with(Packed),
        "v_pk_sub_u16" => exact(U16, Sub).with(Packed),
        "v_pk_add_i16" => exact(I16, Add).with(Packed),
        "v_pk_sub_i16" => exact(I16, Sub).with(Packed),
        "s_add_nc_u64" => binary(U64, Add),
        "s_sub_nc_u64" => binary(U64, Sub),
        "v_add_nc_u64" => same(U64, 2, |x| x.a.binary(if x.modifiers == 0 { Add } else { UAddSat }, x.b)).reads(&[Field::Clamp]),
        "v_sub_nc_u64" => same(U64, 2, |x| x.a.binary(if x.modifiers == 0 { Sub } else { USubSat }, x.b)).reads(&[Field::Clamp]),

        "v_add_co_u32" | "s_add_u32" | "s_add_co_u32" => exact(U32, Add).flag(int::carry),
        "v_sub_co_u32" | "s_sub_u32" | "s_sub_co_u32" => exact(U32, Sub).flag(int::borrow),
        "v_subrev_co_u32" => exact(U32, Sub).flag(int::borrow).with(Reversed),
        "v_addc_co_u32" | "v_add_co_ci_u32" | "s_addc_u32" | "s_add_co_ci_u32" => with_carry(AddWithCarry, int::carry),
        "v_subb_co_u32" | "v_sub_co_ci_u32" | "s_subb_u32" | "s_sub_co_ci_u32" => with_carry(SubWithBorrow, int::borrow),
        "v_subbrev_co_u32" | "v_subrev_co_ci_u32" => with_carry(SubWithBorrow, int::borrow).with(Reversed),
        "s_add_i32" | "s_add_co_i32" => binary(I32, Add).flag(int::add_overflows),
        "s_sub_i32" | "s_sub_co_i32" => binary(I32, Sub).flag(int::sub_overflows),
        "s_addk_i32" | "s_addk_co_i32" => binary(I32, Add).flag(int::add_overflows).with(Accumulates),
        "s_abs_i32" => unary(I32, Abs).with(SetsScc),
        "s_absdiff_i32" => same(I32, 2, |x| (x.a - x.b).unary(Abs)).with(SetsScc),

        "v_add3_u32" => same(U32, 3, twice).op(Add),
        "v_xad_u32" => same(U32, 3, |x| (x.a ^ x.b) + x.c),
        "v_lshl_add_u32" => same(U32, 3, |x| (x.a << x.b) + x.c),
        "v_lshl_add_u64" => alu(U64, &[U64, U32, U64], |x| (x.a << (x.b & 7)) + x.c),
        "v_add_lshl_u32" => same(U32, 3, |x| (x.a + x.b) << x.c),
        "s_lshl1_add_u32" => same(U32, 2, int::shift_add::<1>).flag(int::shift_add_carries::<1>),
        "s_lshl2_add_u32" => same(U32, 2, int::shift_add::<2>).flag(int::shift_add_carries::<2>),
        "s_lshl3_add_u32" => same(U32, 2, int::shift_add::<3>).flag(int::shift_add_carries::<3>),
        "s_lshl4_add_u32" => same(U32, 2, int::shift_add::<4>).flag(int::shift_add_carries::<4>),

        "v_mul_lo_u32" | "v_mul_lo_i32" | "s_mul_i32" => binary(U32, Mul),
        "s_mulk_i32" => binary(I32, Mul).with(Accumulates),
        "s_mul_u64" | "v_mul_u64" => binary(U64, Mul),
        "v_mul_lo_u16" => binary(U16, Mul),
        "v_pk_mul_lo_u16" => binary(U16, Mul).with(Packed),
        "v_mul_hi_u32" | "s_mul_hi_u32" => binary(U32, UMulHi),
        "v_mul_hi_i32" | "s_mul_hi_i32" => binary(I32, SMulHi),
        "v_mul_u32_u24" => multiply(U32, U24, Mul),
        "v_mul_i32_i24" => multiply(I32, I24, Mul),
        "v_mul_hi_u32_u24" => alu(U32, &[U24, U24], meanings::binary).op(UMulHi),
        "v_mul_hi_i32_i24" => alu(I32, &[I24, I24], meanings::binary).op(SMulHi),
        "v_mad_u32" => same(U32, 3, ternary).op(MulAdd),
        "v_mad_nc_u64_u32" => alu(U64, &[U32, U32, U64], ternary).op(UMulAddWide),
        "v_mad_nc_i64_i32" => alu(I64, &[I32, I32, I64], ternary).op(SMulAddWide),
        "v_mad_u32_u24" => mad(U32, U24),
        "v_mad_i32_i24" => mad(I32, I24),
        "v_mad_u32_u16" => mad(U32, U16),
        "v_mad_i32_i16" => mad(I32, I16),
        "v_mad_u16" | "v_mad_legacy_u16" => mad(U16, U16),
        "v_mad_i16" | "v_mad_legacy_i16" => mad(I16, I16),
        "v_pk_mad_u16" => mad(U16, U16).with(Packed),
        "v_pk_mad_i16" => mad(I16, I16).with(Packed),
        "v_mad_u64_u32" | "v_mad_co_u64_u32" => alu(U64, &[U32, U32, U64], ternary).op(UMulAddWide).flag(int::wide_mad_carries),
        "v_mad_i64_i32" | "v_mad_co_i64_i32" => alu(I64, &[I32, I32, I64], ternary).op(SMulAddWide).flag(int::wide_mad_sign),
        _ => return None,
    })
}

/// The functions of two bits. `andn2` was renamed `and_not1`, and so on, when sources came to be counted from zero.
fn bitwise(name: &str) -> Option<Meaning> {
    Some(match name {
        "and" => |x| x.a & x.b,
        "or" => |x| x.a | x.b,
        "xor" => |x| x.a ^ x.b,
        "nand" => |x| !(x.a & x.b),
        "nor" => |x| !(x.a | x.b),
        "xnor" => |x| !(x.a ^ x.b),
        "andn1" | "and_not0" => |x| x.b.binary(AndNot, x.a),
        "andn2" | "and_not1" => |x| x.a.binary(AndNot, x.b),
        "orn1" | "or_not0" => |x| !x.a | x.b,
        "orn2" | "or_not1" => |x| x.a | !x.b,
        _ => return None,
    })
}

/// A bitwise instruction is a unit, a function, what it does with EXEC, and a width: `s_and_saveexec_b64`.
fn logic(mnemonic: &str) -> Option<Alu> {
    let (rest, ty) = match mnemonic.rsplit_once('_')? {
        (rest, "b16") => (rest, U16),
        (rest, "b32") => (rest, U32),
        (rest, "b64") => (rest, U64),
        _ => return None,
    };
    let row = |name: &str| if name == "not" { Some(unary(ty, Not)) } else { Some(same(ty, 2, bitwise(name)?)) };
    let Some(name) = rest.strip_prefix("s_") else {
        return row(rest.strip_prefix("v_dual_").or(rest.strip_prefix("v_"))?);
    };
    let scalar = match name.rsplit_once('_') {
        Some((name, "saveexec")) => row(name)?.with(SavesExec),
        Some((name, "wrexec")) => row(name)?.with(UpdatesExec),
        _ => row(name)?,
    };
    Some(scalar.with(SetsScc))
}

#[rustfmt::skip]
fn fields(mnemonic: &str) -> Option<Alu> {
    let scalar = |ty, meaning, op| alu(ty, &[ty, U32], meaning).op(op).with(SetsScc);
    let shift = |ty, count, op| alu(ty, &[count, ty], bits::shift).op(op).with(Reversed);
    let find = |ty, op| alu(I32, &[ty], bits::find_bit).op(op);
    let count = |ty, meaning| alu(U32, &[ty], meaning).with(SetsScc);
    let set_bit = |ty, op| alu(ty, &[U32, ty], |x| x.b.binary(x.op, bits::bit(x.a, x.b))).op(op).with(Accumulates);
    let truth_table = |ty| same(ty, 3, bits::truth_table).reads(&[Field::Neg, Field::Abs, Field::Omod]);
    Some(match mnemonic {
        "v_lshlrev_b32" | "v_dual_lshlrev_b32" => shift(U32, U32, Shl),
        "v_lshrrev_b32" | "v_dual_lshrrev_b32" => shift(U32, U32, LShr),
        "v_ashrrev_i32" | "v_dual_ashrrev_i32" => shift(I32, U32, AShr),
        "v_lshlrev_b64" => shift(U64, U32, Shl),
        "v_lshrrev_b64" => shift(U64, U32, LShr),
        "v_ashrrev_i64" => shift(I64, U32, AShr),
        "v_lshlrev_b16" => shift(U16, U16, Shl),
        "v_lshrrev_b16" => shift(U16, U16, LShr),
        "v_ashrrev_i16" => shift(I16, U16, AShr),
        "v_pk_lshlrev_b16" => shift(U16, U16, Shl).with(Packed),
        "v_pk_lshrrev_b16" => shift(U16, U16, LShr).with(Packed),
        "v_pk_ashrrev_i16" => shift(I16, U16, AShr).with(Packed),
        "s_lshl_b32" => scalar(U32, bits::shift, Shl),
        "s_lshr_b32" => scalar(U32, bits::shift, LShr),
        "s_ashr_i32" => scalar(I32, bits::shift, AShr),
        "s_lshl_b64" => scalar(U64, bits::shift, Shl),
        "s_lshr_b64" => scalar(U64, bits::shift, LShr),
        "s_ashr_i64" => scalar(I64, bits::shift, AShr),

        "v_bfe_u32" => same(U32, 3, bits::extract_field).op(LShr),
        "v_bfe_i32" => same(I32, 3, bits::extract_field).op(AShr),
        "s_bfe_u32" => scalar(U32, bits::extract_packed_field, LShr),
        "s_bfe_i32" => scalar(I32, bits::extract_packed_field, AShr),
        "s_bfe_u64" => scalar(U64, bits::extract_packed_field, LShr),
        "s_bfe_i64" => scalar(I64, bits::extract_packed_field, AShr),
        "v_bfm_b32" | "s_bfm_b32" => same(U32, 2, bits::field_mask),
        "s_bfm_b64" => alu(U64, &[U32, U32], bits::field_mask),
        "v_bfi_b32" => same(U32, 3, bits::insert_field),
        "v_alignbit_b32" => same(U32, 3, bits::align),
        "v_alignbyte_b32" => same(U32, 3, |x| bits::align(In { c: x.c << 3, ..x })),
        "v_perm_b32" => same(U32, 3, bits::permute_bytes),
        "v_lshl_or_b32" => same(U32, 3, |x| (x.a << x.b) | x.c),
        "v_and_or_b32" => same(U32, 3, |x| (x.a & x.b) | x.c),
        "v_or3_b32" => same(U32, 3, twice).op(Or),
        "v_xor3_b32" => same(U32, 3, twice).op(Xor),
        "v_bitop3_b32" => truth_table(U32),
        "v_bitop3_b16" => truth_table(U16),
        "v_dual_bitop2_b32" => same(U32, 2, bits::short_truth_table).reads(&[Field::Src2]),
        "s_bitset0_b32" => set_bit(U32, AndNot),
        "s_bitset0_b64" => set_bit(U64, AndNot),
        "s_bitset1_b32" => set_bit(U32, Or),
        "s_bitset1_b64" => set_bit(U64, Or),

        "v_bfrev_b32" | "s_brev_b32" => unary(U32, ReverseBits),
        "s_brev_b64" => unary(U64, ReverseBits),
        "v_ffbh_u32" | "v_clz_i32_u32" | "s_flbit_i32_b32" | "s_clz_i32_u32" => find(U32, LeadingZeros),
        "s_flbit_i32_b64" | "s_clz_i32_u64" => find(U64, LeadingZeros),
        "v_ffbl_b32" | "v_ctz_i32_b32" | "s_ff1_i32_b32" | "s_ctz_i32_b32" => find(U32, TrailingZeros),
        "s_ff1_i32_b64" | "s_ctz_i32_b64" => find(U64, TrailingZeros),
        "s_ff0_i32_b32" => alu(I32, &[U32], |x| bits::find_bit(In { a: !x.a, ..x })).op(TrailingZeros),
        "s_ff0_i32_b64" => alu(I32, &[U64], |x| bits::find_bit(In { a: !x.a, ..x })).op(TrailingZeros),
        "v_ffbh_i32" | "v_cls_i32" | "s_flbit_i32" | "s_cls_i32" => alu(I32, &[I32], bits::find_sign_change),
        "s_flbit_i32_i64" | "s_cls_i32_i64" => alu(I32, &[I64], bits::find_sign_change),
        "v_bcnt_u32_b32" => same(U32, 2, |x| bits::count_ones(x.a) + x.b),
        "s_bcnt1_i32_b32" => count(U32, |x| bits::count_ones(x.a)),
        "s_bcnt1_i32_b64" => count(U64, |x| bits::count_ones(x.a)),
        "s_bcnt0_i32_b32" => count(U32, |x| bits::count_ones(!x.a)),
        "s_bcnt0_i32_b64" => count(U64, |x| bits::count_ones(!x.a)),
        "v_mbcnt_lo_u32_b32" => same(U32, 2, bits::count_below_lane::<0>),
        "v_mbcnt_hi_u32_b32" => same(U32, 2, bits::count_below_lane::<32>),
        "s_wqm_b32" => same(U32, 1, bits::whole_quads).with(SetsScc),
        "s_wqm_b64" => same(U64, 1, bits::whole_quads).with(SetsScc),
        "s_quadmask_b32" => same(U32, 1, bits::quad_mask).with(SetsScc),
        "s_quadmask_b64" => same(U64, 1, bits::quad_mask).with(SetsScc),
        "s_bitreplicate_b64_b32" => alu(U64, &[U32], bits::double_each_bit),
        "v_permlane_idx_gen_b32" => same(U32, 2, |x| ((x.a.ir.lane() & !(x.b - 1)) | (x.a & (x.b - 1) & 63)) << 2),
        "v_prng_b32" => same(U32, 1, |x| bits::next_random(x.a)),
        _ => return None,
    })
}

/// A minimum or a maximum is a form and a type: `v_min3_i16`.
fn extremes(mnemonic: &str) -> Option<Alu> {
    let (form, ty) = mnemonic.rsplit_once('_')?;
    let (ty, min, max): (Type, Op, Op) = match ty {
        "u16" => (U16, UMin, UMax),
        "i16" => (I16, SMin, SMax),
        "u32" => (U32, UMin, UMax),
        "i32" => (I32, SMin, SMax),
        "u64" => (U64, UMin, UMax),
        "i64" => (I64, SMin, SMax),
        _ => return None,
    };
    // The sum saturates with or without `clamp`: LLVM's pull request 164881.
    let of_sum = |op| {
        let meaning: Meaning =
            |x| x.a.binary(if matches!(x.op, SMin | SMax) { SAddSat } else { UAddSat }, x.b).binary(x.op, x.c);
        same(ty, 3, meaning).op(op).reads(&[Field::Clamp])
    };
    Some(match form {
        "v_min" | "v_dual_min" => binary(ty, min),
        "v_max" | "v_dual_max" => binary(ty, max),
        "v_add_min" => of_sum(min),
        "v_add_max" => of_sum(max),
        "v_pk_add_min" => of_sum(min).with(Packed),
        "v_pk_add_max" => of_sum(max).with(Packed),
        "v_pk_min3" => same(ty, 3, twice).op(min).with(Packed),
        "v_pk_max3" => same(ty, 3, twice).op(max).with(Packed),
        "v_pk_min" => binary(ty, min).with(Packed),
        "v_pk_max" => binary(ty, max).with(Packed),
        "s_min" => binary(ty, min).flag(int::picks_first),
        "s_max" => binary(ty, max).flag(int::picks_first),
        "v_min3" => same(ty, 3, twice).op(min),
        "v_max3" => same(ty, 3, twice).op(max),
        "v_med3" => same(ty, 3, int::median).op(min),
        "v_minmax" => same(ty, 3, int::then_opposite).op(min),
        "v_maxmin" => same(ty, 3, int::then_opposite).op(max),
        _ => return None,
    })
}

#[rustfmt::skip]
fn sums(mnemonic: &str) -> Option<Alu> {
    let sum = |ty, elements, meaning| alu(ty, &[elements, elements, ty], meaning).with(Exact);
    let signs = &[Field::Neg, Field::NegHi];
    Some(match mnemonic {
        "v_dot2_u32_u16" => sum(U32, TwoInts, |x| packed::dot(x, 16, [false; 2])),
        "v_dot4_u32_u8" => sum(U32, U32, |x| packed::dot(x, 8, [false; 2])),
        "v_dot8_u32_u4" => sum(U32, U32, |x| packed::dot(x, 4, [false; 2])),
        "v_dot2_i32_i16" => sum(I32, TwoInts, |x| packed::dot(x, 16, [true; 2])),
        "v_dot4_i32_i8" => sum(I32, U32, |x| packed::dot(x, 8, [true; 2])),
        "v_dot8_i32_i4" => sum(I32, U32, |x| packed::dot(x, 4, [true; 2])),
        "v_dot2c_i32_i16" => sums("v_dot2_i32_i16")?.with(Accumulates),
        "v_dot4c_i32_i8" => sums("v_dot4_i32_i8")?.with(Accumulates),
        "v_dot8c_i32_i4" => sums("v_dot8_i32_i4")?.with(Accumulates),
        "v_dot4_i32_iu8" => sum(I32, U32, packed::mixed_sign_dot::<8>).reads(signs),
        "v_dot8_i32_iu4" => sum(I32, U32, packed::mixed_sign_dot::<4>).reads(signs),
        "v_sad_u8" => sum(U32, U32, packed::sum_of_differences::<8, 0>),
        "v_sad_hi_u8" => sum(U32, U32, packed::sum_of_differences::<8, 16>),
        "v_sad_u16" => sum(U32, U32, packed::sum_of_differences::<16, 0>),
        "v_sad_u32" => sum(U32, U32, packed::sum_of_differences::<32, 0>),
        "v_msad_u8" => sum(U32, U32, packed::masked_sum_of_differences),
        "v_qsad_pk_u16_u8" => alu(U16, &[U32, U32, U16], packed::sum_of_differences::<8, 0>).with(Exact).with(Sliding),
        "v_mqsad_pk_u16_u8" => alu(U16, &[U32, U32, U16], packed::masked_sum_of_differences).with(Exact).with(Sliding),
        "v_mqsad_u32_u8" => sum(U32, U32, packed::masked_sum_of_differences).with(Sliding),
        "v_lerp_u8" => same(U32, 3, packed::average_bytes),
        _ => return None,
    })
}
