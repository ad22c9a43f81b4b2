//! The pure instructions of the core specification and its extensions.

use spirv::Op as Spv;
use wavecheck_ir::{FloatCmp, IntCmp, Op, Ty, Value};

use super::Meaning::{self, Each as E, Pair, Whole};
use super::each::{Each, or_garbage, sign_extend};
use super::{address, composite, convert, geometry, maths, matrix};

const LT: FloatCmp = FloatCmp::LESS;
const EQ: FloatCmp = FloatCmp::EQUAL;
const GT: FloatCmp = FloatCmp::GREATER;
const NAN: FloatCmp = FloatCmp::UNORDERED;

pub fn instruction(op: Spv) -> Option<Meaning> {
    Some(match op {
        Spv::SNegate => E("i:i", |c| {
            let zero = c.b.constant(c.result.ty(), 0);
            c.b.sub(zero, c.args[0])
        }),
        Spv::IAdd => E("i:ii", |c| c.op(Op::Add)),
        Spv::ISub => E("i:ii", |c| c.op(Op::Sub)),
        Spv::IMul => E("i:ii", |c| c.op(Op::Mul)),
        Spv::UDiv => E("i:ii", |c| divide(c, Op::UDiv)),
        Spv::UMod => E("i:ii", |c| divide(c, Op::URem)),
        Spv::SDiv => E("i:ii", |c| divide_signed(c, |c| c.op(Op::SDiv))),
        Spv::SRem => E("i:ii", |c| divide_signed(c, |c| c.op(Op::SRem))),
        Spv::SMod => {
            E("i:ii", |c| divide_signed(c, |c| c.on_signed(|[a, b, ..], _| if b == 0 { 0 } else { (a % b + b) % b })))
        }
        Spv::IAddCarry => Pair([("i:ii", |c| c.op(Op::Add)), ("i:ii", carry)]),
        Spv::ISubBorrow => Pair([("i:ii", |c| c.op(Op::Sub)), ("i:ii", |c| c.compare(IntCmp::ULt))]),
        Spv::UMulExtended => Pair([("i:ii", |c| c.op(Op::Mul)), ("i:ii", |c| high_half(c, Op::UMulHi))]),
        Spv::SMulExtended => Pair([("i:ii", |c| c.op(Op::Mul)), ("i:ii", |c| high_half(c.signed(), Op::SMulHi))]),
        Spv::SDot | Spv::SDotAccSat => Whole(|b, call| geometry::integer_dot(b, call, [true, true])),
        Spv::UDot | Spv::UDotAccSat => Whole(|b, call| geometry::integer_dot(b, call, [false, false])),
        Spv::SUDot | Spv::SUDotAccSat => Whole(|b, call| geometry::integer_dot(b, call, [true, false])),

        Spv::ShiftLeftLogical => E("i:iI", |c| shift(c, Op::Shl)),
        Spv::ShiftRightLogical => E("i:iI", |c| shift(c, Op::LShr)),
        Spv::ShiftRightArithmetic => E("i:iI", |c| {
            c.args[0] = sign_extend(c.b, c.args[0], c.types[0].bits());
            shift(c, Op::AShr)
        }),
        Spv::BitwiseOr => E("i:ii", |c| c.op(Op::Or)),
        Spv::BitwiseXor => E("i:ii", |c| c.op(Op::Xor)),
        Spv::BitwiseAnd => E("i:ii", |c| c.op(Op::And)),
        Spv::Not => E("i:i", |c| c.op(Op::Not)),
        Spv::BitCount => E("I:i", |c| c.op(Op::CountOnes)),
        Spv::BitReverse => E("i:i", reverse_bits),
        Spv::BitFieldInsert => E("i:iiII", |c| {
            let inserted = c.on_unsigned(|[base, insert, offset, count], _| {
                let field = ((1 << count.min(64)) - 1) << offset.min(64);
                base & !field | insert << offset.min(64) & field
            });
            within_field(c, 2, inserted)
        }),
        Spv::BitFieldUExtract => E("i:iII", |c| {
            let field =
                c.on_unsigned(|[base, offset, count, _], _| base >> offset.min(64) & ((1 << count.min(64)) - 1));
            within_field(c, 1, field)
        }),
        Spv::BitFieldSExtract => E("i:iII", |c| {
            let field = c.on_unsigned(|[base, offset, count, _], _| match count {
                1..=64 => (((base >> offset.min(64)) as i128) << (128 - count) >> (128 - count)) as u128,
                _ => 0,
            });
            within_field(c, 1, field)
        }),
        Spv::BitwiseFunctionINTEL => E("i:iiiI", |c| {
            c.on_unsigned(|[a, b, c, table], bits| {
                let entry = |bit: u32| (a >> bit & 1) | (b >> bit & 1) << 1 | (c >> bit & 1) << 2;
                (0..bits).map(|bit| (table >> entry(bit) & 1) << bit).sum()
            })
        }),

        Spv::FNegate => E("f:f", |c| c.b.fneg(c.args[0])),
        Spv::FAdd => E("f:ff", |c| c.float(Op::FAdd)),
        Spv::FSub => E("f:ff", |c| c.float(Op::FSub)),
        Spv::FMul | Spv::VectorTimesScalar => E("f:ff", |c| c.float(Op::FMul)),
        Spv::FDiv => E("f:ff", |c| c.float(Op::FDiv)),
        Spv::FmaKHR => E("f:fff", |c| c.float(Op::Fma)),
        Spv::FRem => E("f:ff", |c| {
            // It is exact.
            c.rounding = None;
            float_remainder(c, libm::fmod)
        }),
        Spv::FMod => E("f:ff", |c| float_remainder(c, maths::floored_remainder)),
        Spv::Dot => Whole(geometry::dot),
        Spv::Transpose => Whole(matrix::transpose),
        Spv::MatrixTimesScalar => Whole(matrix::times_scalar),
        Spv::MatrixTimesMatrix | Spv::MatrixTimesVector => Whole(|b, call| matrix::product(b, call, [false, false])),
        Spv::VectorTimesMatrix => Whole(|b, call| matrix::product(b, call, [true, false])),
        Spv::OuterProduct => Whole(|b, call| matrix::product(b, call, [false, true])),

        Spv::LogicalEqual => E("b:bb", |c| c.compare(IntCmp::Eq)),
        Spv::LogicalNotEqual => E("b:bb", |c| c.op(Op::Xor)),
        Spv::LogicalOr => E("b:bb", |c| c.op(Op::Or)),
        Spv::LogicalAnd => E("b:bb", |c| c.op(Op::And)),
        Spv::LogicalNot => E("b:b", |c| c.op(Op::Not)),
        Spv::Any => Whole(|b, call| composite::fold(b, call, "b:bb", |c| c.op(Op::Or))),
        Spv::All => Whole(|b, call| composite::fold(b, call, "b:bb", |c| c.op(Op::And))),
        Spv::Select => Whole(composite::select),
        Spv::IEqual | Spv::PtrEqual => E("b:ii", |c| c.compare(IntCmp::Eq)),
        Spv::INotEqual | Spv::PtrNotEqual => E("b:ii", |c| c.compare(IntCmp::Ne)),
        Spv::UGreaterThan => E("b:ii", |c| c.compare(IntCmp::UGt)),
        Spv::UGreaterThanEqual => E("b:ii", |c| c.compare(IntCmp::UGe)),
        Spv::ULessThan => E("b:ii", |c| c.compare(IntCmp::ULt)),
        Spv::ULessThanEqual => E("b:ii", |c| c.compare(IntCmp::ULe)),
        Spv::SGreaterThan => E("b:ii", |c| c.signed().compare(IntCmp::SGt)),
        Spv::SGreaterThanEqual => E("b:ii", |c| c.signed().compare(IntCmp::SGe)),
        Spv::SLessThan => E("b:ii", |c| c.signed().compare(IntCmp::SLt)),
        Spv::SLessThanEqual => E("b:ii", |c| c.signed().compare(IntCmp::SLe)),
        Spv::FOrdEqual => E("b:ff", |c| c.float_compare(EQ)),
        Spv::FOrdNotEqual | Spv::LessOrGreater => E("b:ff", |c| c.float_compare(LT | GT)),
        Spv::FOrdLessThan => E("b:ff", |c| c.float_compare(LT)),
        Spv::FOrdLessThanEqual => E("b:ff", |c| c.float_compare(LT | EQ)),
        Spv::FOrdGreaterThan => E("b:ff", |c| c.float_compare(GT)),
        Spv::FOrdGreaterThanEqual => E("b:ff", |c| c.float_compare(GT | EQ)),
        Spv::FUnordEqual => E("b:ff", |c| c.float_compare(NAN | EQ)),
        Spv::FUnordNotEqual => E("b:ff", |c| c.float_compare(NAN | LT | GT)),
        Spv::FUnordLessThan => E("b:ff", |c| c.float_compare(NAN | LT)),
        Spv::FUnordLessThanEqual => E("b:ff", |c| c.float_compare(NAN | LT | EQ)),
        Spv::FUnordGreaterThan => E("b:ff", |c| c.float_compare(NAN | GT)),
        Spv::FUnordGreaterThanEqual => E("b:ff", |c| c.float_compare(NAN | GT | EQ)),
        Spv::Ordered => E("b:ff", |c| c.float_compare(LT | EQ | GT)),
        Spv::Unordered => E("b:ff", |c| c.float_compare(NAN)),
        Spv::IsNan => E("b:f", |c| c.class(0b00_0000_0011)),
        Spv::IsInf => E("b:f", |c| c.class(0b10_0000_0100)),
        Spv::IsFinite => E("b:f", |c| c.class(0b01_1111_1000)),
        Spv::IsNormal => E("b:f", |c| c.class(0b01_0000_1000)),
        Spv::SignBitSet => E("b:f", |c| c.b.op_imm(Op::Cmp(IntCmp::SLt), c.args[0], 0)),

        Spv::UConvert | Spv::ConvertPtrToU | Spv::ConvertUToPtr => E("I:I", |c| convert::integer(c, false, false)),
        Spv::SConvert => E("I:I", |c| convert::integer(c, true, true)),
        Spv::SatConvertSToU => E("I:I", |c| convert::saturate(c, true, false)),
        Spv::SatConvertUToS => E("I:I", |c| convert::saturate(c, false, true)),
        Spv::ConvertFToU => E("I:F", |c| convert::float_to_integer(c, false)),
        Spv::ConvertFToS => E("I:F", |c| convert::float_to_integer(c, true)),
        Spv::ConvertUToF => E("F:I", |c| convert::integer_to_float(c, false)),
        Spv::ConvertSToF => E("F:I", |c| convert::integer_to_float(c, true)),
        Spv::FConvert => E("F:F", convert::float),
        Spv::QuantizeToF16 => E("f:f", convert::quantise),
        Spv::ConvertFToBF16INTEL => E("I:F", convert::to_bf16_bits),
        Spv::ConvertBF16ToFINTEL => E("F:I", convert::from_bf16_bits),
        Spv::RoundFToTF32INTEL => E("f:f", convert::to_tf32),
        Spv::Bitcast => Whole(composite::bitcast),

        // Every pointer is held as its generic address.
        Spv::PtrCastToGeneric
        | Spv::GenericCastToPtr
        | Spv::PtrCastToCrossWorkgroupALTERA
        | Spv::CrossWorkgroupCastToPtrALTERA => E("i:i", |c| c.args[0]),
        Spv::GenericCastToPtrExplicit => Whole(address::checked_cast),
        Spv::GenericPtrMemSemantics => Whole(address::memory_semantics),
        Spv::AccessChain | Spv::InBoundsAccessChain => Whole(|b, call| address::chain(b, call, false)),
        Spv::PtrAccessChain | Spv::InBoundsPtrAccessChain => Whole(|b, call| address::chain(b, call, true)),
        Spv::PtrDiff => Whole(address::difference),
        Spv::SizeOf => Whole(address::size_of),

        Spv::CopyObject | Spv::CopyLogical | Spv::ArithmeticFenceEXT | Spv::CompositeConstruct => {
            Whole(composite::construct)
        }
        Spv::ExpectKHR => E("a:aa", |c| c.args[0]),
        Spv::CompositeExtract => Whole(composite::extract),
        Spv::CompositeInsert => Whole(composite::insert),
        Spv::VectorShuffle => Whole(composite::shuffle),
        Spv::VectorExtractDynamic => Whole(composite::extract_dynamic),
        Spv::VectorInsertDynamic => Whole(composite::insert_dynamic),
        _ => return None,
    })
}

pub fn carry(c: &mut Each) -> Value {
    let room = c.b.op_imm(Op::Xor, c.args[1], u64::MAX >> (64 - c.bits()));
    c.b.cmp(IntCmp::UGt, c.args[0], room)
}

pub fn high_half(c: &mut Each, op: Op) -> Value {
    let aligned = c.b.op_imm(Op::Shl, c.args[0], c.types[0].spare_bits());
    c.b.op(op, &[aligned, c.args[1]])
}

pub fn reverse_bits(c: &mut Each) -> Value {
    let reversed = c.op(Op::ReverseBits);
    c.b.op_imm(Op::LShr, reversed, c.result.spare_bits())
}

fn divide(c: &mut Each, op: Op) -> Value {
    let (value, defined) = (c.op(op), c.b.op_imm(Op::Cmp(IntCmp::Ne), c.args[1], 0));
    or_garbage(c.b, defined, value)
}

/// Undefined for a zero divisor, and for the least integer over -1.
fn divide_signed(c: &mut Each, quotient: fn(&mut Each) -> Value) -> Value {
    let (bits, [dividend, divisor, ..]) = (c.bits(), c.args);
    let nonzero = c.b.op_imm(Op::Cmp(IntCmp::Ne), divisor, 0);
    let not_minus_one = c.b.op_imm(Op::Cmp(IntCmp::Ne), divisor, u64::MAX >> (64 - bits));
    let not_least = c.b.op_imm(Op::Cmp(IntCmp::Ne), dividend, 1 << (bits - 1));
    let fits = c.b.or(not_least, not_minus_one);
    let (defined, value) = (c.b.and(nonzero, fits), quotient(c.signed()));
    or_garbage(c.b, defined, value)
}

/// Undefined for a count of the width or more.
fn shift(c: &mut Each, op: Op) -> Value {
    let (defined, count) = (c.below(1, c.bits().into()), c.b.resize(c.args[1], Ty::I32));
    let shifted = c.b.op(op, &[c.args[0], count]);
    or_garbage(c.b, defined, shifted)
}

/// Undefined if the field that operands `first` and `first + 1` give runs past the width.
fn within_field(c: &mut Each, first: usize, value: Value) -> Value {
    let bits = c.bits().into();
    let fits = c.on_bits(Ty::I8, move |args| (args[first].saturating_add(args[first + 1]) <= bits).into());
    let defined = c.b.resize(fits, Ty::I1);
    or_garbage(c.b, defined, value)
}

/// Undefined for a zero divisor.
fn float_remainder(c: &mut Each, function: fn(f64, f64) -> f64) -> Value {
    let (value, zero) = (c.on_reals(move |[a, b, ..]| function(a, b)), c.b.constant(c.result.ty(), 0));
    let defined = c.format().op(c.b, Op::FCmp(NAN | LT | GT), &[c.args[1], zero]);
    or_garbage(c.b, defined, value)
}
