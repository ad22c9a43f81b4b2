//! What each op should give, from libraries that share no arithmetic with it: big integers for integer ops, APFloat
//! for floats that the host computes, and exact fractions for every finite rounded result.

use std::cmp::Ordering;

use num_bigint::{BigInt, Sign};
use num_rational::BigRational;
use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert};
use wavecheck_ir::meaning::Signature;
use wavecheck_ir::{IntCmp, Op, Round, Ty};

pub fn expected(op: Op, signature: Signature, operands: [u64; 3]) -> u64 {
    let ty = signature.operands[op.controlling_operand()].unwrap();
    let result = integer(op, signature, operands).map(|exact| u64::try_from(exact & BigInt::from(u64::MAX)).unwrap());
    let result = result.unwrap_or_else(|| match (op, ty) {
        (Op::UIntToFloat(to, round), _) => rounded_to(to, BigInt::from(operands[0]).into(), round),
        (Op::SIntToFloat(to, round), _) => rounded_to(to, signed(operands[0], ty).into(), round),
        (_, Ty::I16) => float::<Half>(op, operands),
        (_, Ty::I32) => float::<Single>(op, operands),
        _ => float::<Double>(op, operands),
    });
    result & signature.result.ones()
}

fn signed(bits: u64, ty: Ty) -> BigInt {
    BigInt::from(bits) - BigInt::from(bits & ty.sign_bit()) * 2
}

fn integer(op: Op, signature: Signature, operands: [u64; 3]) -> Option<BigInt> {
    let ty = signature.operands[op.controlling_operand()]?;
    let [a, b, c] = operands.map(BigInt::from);
    let [sa, sb, sc] = [0, 1, 2].map(|index| signed(operands[index], signature.operands[index].unwrap_or(Ty::I64)));
    let (bits, ones, zero) = (u64::from(ty.bits()), BigInt::from(ty.ones()), BigInt::ZERO);
    let (least, greatest) = (-BigInt::from(ty.sign_bit()), BigInt::from(ty.sign_bit() - 1));
    let count = operands[1] % bits;
    Some(match op {
        Op::Add => a + b,
        Op::Sub => a - b,
        Op::Mul => a * b,
        Op::MulAdd | Op::UMulAddWide => a * b + c,
        Op::SMulAddWide => sa * sb + sc,
        Op::UMulHi => (a * b) >> bits,
        Op::SMulHi => (sa * sb) >> bits,
        Op::UDiv | Op::SDiv if b == zero => ones,
        Op::URem | Op::SRem if b == zero => a,
        Op::UDiv => a / b,
        Op::SDiv => sa / sb,
        Op::URem => a % b,
        Op::SRem => sa % sb,
        Op::AddWithCarry => a + b + c,
        Op::CarryOut => (a + b + c > ones).into(),
        Op::SubWithBorrow => a - b - c,
        Op::BorrowOut => (a - b - c < zero).into(),
        Op::UAddSat => (a + b).min(ones),
        Op::SAddSat => (sa + sb).clamp(least, greatest),
        Op::USubSat => (a - b).max(zero),
        Op::SSubSat => (sa - sb).clamp(least, greatest),
        Op::UMin => a.min(b),
        Op::UMax => a.max(b),
        Op::SMin => sa.min(sb),
        Op::SMax => sa.max(sb),
        Op::Abs => sa.magnitude().clone().into(),
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::AndNot => a & !b,
        Op::Not => !a,
        Op::Shl => a << count,
        Op::LShr => a >> count,
        Op::AShr => sa >> count,
        Op::RotateLeft => (&a << count) | (a >> (bits - count)),
        Op::LeadingZeros => (bits - a.bits()).into(),
        Op::TrailingZeros => a.trailing_zeros().unwrap_or(bits).into(),
        Op::CountOnes => a.magnitude().count_ones().into(),
        Op::ReverseBits => (0..bits).map(|bit| BigInt::from(a.bit(bit)) << (bits - 1 - bit)).sum(),
        Op::PickBytes => {
            let bytes = (operands[2] << 32 | operands[0]).to_le_bytes();
            let signs = [1, 3, 5, 7].map(|upper| if bytes[upper] < 0x80 { 0 } else { 0xff });
            let table = [&bytes[..], &signs, &[0]].concat();
            let selectors = (operands[1] as u32).to_le_bytes();
            u32::from_le_bytes(selectors.map(|it| *table.get(usize::from(it)).unwrap_or(&0xff))).into()
        }
        Op::Cmp(holds) => match holds {
            IntCmp::Eq => a == b,
            IntCmp::Ne => a != b,
            IntCmp::ULt => a < b,
            IntCmp::ULe => a <= b,
            IntCmp::UGt => a > b,
            IntCmp::UGe => a >= b,
            IntCmp::SLt => sa < sb,
            IntCmp::SLe => sa <= sb,
            IntCmp::SGt => sa > sb,
            IntCmp::SGe => sa >= sb,
        }
        .into(),
        Op::Select if a == zero => c,
        Op::Select | Op::Replace => b,
        Op::ReplaceIfEqual if a == c => b,
        Op::ReplaceIfEqual | Op::ZeroExtend(_) | Op::Truncate(_) => a,
        Op::SignExtend(_) => sa,
        Op::Pack => a + (b << 32),
        Op::High => a >> 32,
        _ => return None,
    })
}

fn float<F>(op: Op, operands: [u64; 3]) -> u64
where
    F: FloatConvert<Half> + FloatConvert<Single> + FloatConvert<Double> + FloatConvert<BFloat>,
{
    let [a, b, c] = operands.map(|bits| F::from_bits(bits.into()));
    let exact = || Some((fraction(a)?, fraction(b)?));
    let order = a.partial_cmp(&b).map(|order| order.then(b.is_negative().cmp(&a.is_negative())));
    let (lesser, greater) = if order == Some(Ordering::Less) { (a, b) } else { (b, a) };
    match op {
        Op::FAdd => bits((a + b).value),
        Op::FSub => bits((a - b).value),
        Op::FMul => bits((a * b).value),
        Op::FDiv => bits((a / b).value),
        Op::Fma => bits(a.mul_add(b, c).value),
        Op::FAddPassing => passing((a + b).value, &[a, b]),
        Op::FSubPassing => passing((a - b).value, &[a, b]),
        Op::FMulPassing => passing((a * b).value, &[a, b]),
        Op::FmaPassing => passing(a.mul_add(b, c).value, &[a, b, c]),
        Op::Sqrt => bits(square_root(a)),
        Op::FAddRounded(round) => settled(exact().map(|(a, b)| a + b), round, a.add_r(b, round.into()).value),
        Op::FMulRounded(round) => settled(exact().map(|(a, b)| a * b), round, a.mul_r(b, round.into()).value),
        Op::FmaRounded(round) => {
            settled(exact().zip(fraction(c)).map(|((a, b), c)| a * b + c), round, a.mul_add_r(b, c, round.into()).value)
        }
        Op::FMin | Op::FMax if order.is_none() => bits(if a.is_nan() { b } else { a }),
        Op::FMinimum | Op::FMaximum if order.is_none() => bits(F::NAN),
        Op::FMin | Op::FMinimum => bits(lesser),
        Op::FMax | Op::FMaximum => bits(greater),
        Op::FRound(round) => bits(a.round_to_integral(round.into()).value),
        Op::Ldexp => {
            let scale = power_of_two((operands[1] as i32).clamp(-2200, 2200).into());
            settled(fraction(a).map(|a| a * scale), Round::NearestEven, a)
        }
        Op::FlushSubnormal if a.is_denormal() => bits(F::ZERO.copy_sign(a)),
        Op::FlushSubnormal => operands[0],
        Op::FCmp(holds) => u64::from(holds.0) >> a.partial_cmp(&b).map_or(3, |order| order as i32 + 1) & 1,
        Op::FClass => {
            let by_size = [a.is_infinite(), a.is_normal(), a.is_denormal(), a.is_zero()].iter().position(|&is| is);
            operands[1]
                >> by_size
                    .map_or(usize::from(!a.is_signaling()), |rank| if a.is_negative() { 2 + rank } else { 9 - rank })
        }
        Op::FloatToFloat(Ty::I16, round) => converted::<F, Half>(a, round),
        Op::FloatToFloat(Ty::I32, round) => converted::<F, Single>(a, round),
        Op::FloatToFloat(_, round) => converted::<F, Double>(a, round),
        Op::FloatToBf16(round) => converted::<F, BFloat>(a, round),
        Op::FloatToUInt(to) => a.to_u128(to.bits() as usize).value as u64,
        Op::FloatToSInt(to) => a.to_i128(to.bits() as usize).value as u64,
        _ => panic!("{op:?} has no reference"),
    }
}

fn passing<F: Float>(result: F, operands: &[F]) -> u64 {
    let nan = operands.iter().find(|operand| operand.is_nan()).map_or((-F::NAN).to_bits(), |nan| nan.to_bits());
    (if result.is_nan() { nan | F::NAN.to_bits() } else { result.to_bits() }) as u64
}

fn bits<F: Float>(value: F) -> u64 {
    (if value.is_nan() { F::NAN } else { value }).to_bits() as u64
}

fn converted<F: FloatConvert<To>, To: Float>(value: F, round: Round) -> u64 {
    settled::<To>(fraction(value), round, value.convert(&mut false).value)
}

/// Rounds an exact result. `special` stands for one that is zero, infinite or not a number.
fn settled<F: Float>(exact: Option<BigRational>, round: Round, special: F) -> u64 {
    exact.filter(|exact| exact.numer().sign() != Sign::NoSign).map_or(bits(special), |exact| rounded::<F>(exact, round))
}

fn rounded_to(to: Ty, exact: BigRational, round: Round) -> u64 {
    match to {
        Ty::I16 => settled(Some(exact), round, Half::ZERO),
        Ty::I32 => settled(Some(exact), round, Single::ZERO),
        _ => settled(Some(exact), round, Double::ZERO),
    }
}

/// IEEE 754's rounding of a number that is not zero, as clauses 4.3 and 7.4 define it.
fn rounded<F: Float>(exact: BigRational, round: Round) -> u64 {
    let is_negative = exact.numer().sign() == Sign::Minus;
    let size = if is_negative { -exact } else { exact };
    // The denominator is a power of two.
    let exponent = (size.numer().bits() as i64 - size.denom().bits() as i64).max(F::MIN_EXP.into());
    let units = size / power_of_two(exponent - (F::PRECISION as i64 - 1));
    let (whole, rest) = (u64::try_from(units.to_integer()).unwrap(), units.fract());
    let outward = matches!((round, is_negative), (Round::Up, false) | (Round::Down, true));
    let half = rest.cmp(&power_of_two(-1));
    let grows = match round {
        Round::NearestEven => half.is_gt() || half.is_eq() && whole % 2 == 1,
        Round::NearestAway => half.is_ge(),
        _ => outward && !units.is_integer(),
    };
    let encoded =
        (((exponent - i64::from(F::MIN_EXP)) as u128) << (F::PRECISION - 1)) + u128::from(whole) + u128::from(grows);
    let overflows = outward || matches!(round, Round::NearestEven | Round::NearestAway);
    let magnitude = F::from_bits(encoded.min((if overflows { F::INFINITY } else { F::largest() }).to_bits()));
    bits(if is_negative { -magnitude } else { magnitude })
}

fn fraction<F: Float>(value: F) -> Option<BigRational> {
    let (magnitude, fraction_bits) = (value.abs().to_bits(), F::PRECISION - 1);
    let field = (magnitude >> fraction_bits).saturating_sub(1);
    let units = BigRational::from(BigInt::from(magnitude - (field << fraction_bits)));
    let size = units * power_of_two(field as i64 + i64::from(F::MIN_EXP) - fraction_bits as i64);
    value.is_finite().then(|| if value.is_negative() { -size } else { size })
}

fn power_of_two(exponent: i64) -> BigRational {
    let (one, power) = (BigInt::from(1), BigInt::from(1) << exponent.unsigned_abs());
    if exponent < 0 { BigRational::new_raw(one, power) } else { BigRational::new_raw(power, one) }
}

/// From the integer square root of the operand, scaled up so far that one more bit can stand for the rest.
fn square_root<F: Float>(value: F) -> F {
    match fraction(value) {
        _ if value.is_zero() || value.is_pos_infinity() => value,
        Some(exact) if !value.is_negative() => {
            let scaled = (exact * power_of_two(1300)).to_integer();
            let root = scaled.sqrt();
            let sticky = BigInt::from(&root * &root != scaled);
            F::from_bits(
                rounded::<F>(BigRational::from(root * 2 + sticky) * power_of_two(-651), Round::NearestEven).into(),
            )
        }
        _ => F::NAN,
    }
}
