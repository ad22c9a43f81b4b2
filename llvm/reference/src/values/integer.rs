//! Integer instructions, of any width.

use std::cmp::Ordering;

use num_bigint::BigInt;
use wavecheck_llvm_ir::{BinaryOp, Flags, IntPredicate};

use super::bits::{extract, join};
use super::scalar::{Partial, Pointer, Scalar, lift, ones, signed};
use crate::stop::{Cause, Misdeed, Result, stop};

/// A width, and a way to read its bits as a number.
#[derive(Clone, Copy, Debug)]
pub struct Int {
    pub bits: u32,
    pub is_signed: bool,
}

impl Int {
    pub fn signed(bits: u32) -> Int {
        Int { bits, is_signed: true }
    }

    pub fn unsigned(bits: u32) -> Int {
        Int { bits, is_signed: false }
    }

    /// The number that a known value stands for.
    pub fn read(self, known: &Scalar) -> BigInt {
        let number = BigInt::from(known.number().unwrap_or_default());
        if self.is_signed && number.bit(u64::from(self.bits) - 1) {
            number - (BigInt::from(1) << self.bits)
        } else {
            number
        }
    }

    pub fn least(self) -> BigInt {
        if self.is_signed { BigInt::from(-1) << (self.bits - 1) } else { BigInt::ZERO }
    }

    pub fn most(self) -> BigInt {
        (BigInt::from(1) << (self.bits - u32::from(self.is_signed))) - 1
    }

    pub fn holds(self, number: &BigInt) -> bool {
        (self.least()..=self.most()).contains(number)
    }

    pub fn wrap(self, number: BigInt) -> Scalar {
        Scalar::wrapped(&number, self.bits)
    }

    pub fn saturate(self, number: BigInt) -> Scalar {
        self.wrap(number.clamp(self.least(), self.most()))
    }

    /// Applies a function of numbers to sets of them.
    pub fn apply<const N: usize>(self, operands: [&Scalar; N], meaning: impl Fn([BigInt; N]) -> Scalar) -> Scalar {
        lift(operands, |known| meaning(known.map(|known| self.read(known))))
    }
}

pub fn binary(op: BinaryOp, flags: Flags, bits: u32, a: &Scalar, b: &Scalar) -> Result<Scalar> {
    use BinaryOp::*;
    if matches!(op, UDiv | SDiv | URem | SRem) {
        check_division(matches!(op, SDiv | SRem), bits, a, b)?;
    }
    Ok(match (a, b) {
        (&Scalar::Known(a), &Scalar::Known(b)) if bits <= 64 => of_words(op, flags, bits, a, b),
        _ => match lift([a, b], |[a, b]| of_numbers(op, flags, bits, a, b)) {
            vague @ (Scalar::Unknown | Scalar::Undef) => {
                of_addresses(op, bits, a, b).or_else(|| of_bits(op, flags, bits, a, b)).unwrap_or(vague)
            }
            result => result,
        },
    })
}

/// A pointer plus some bytes, with its provenance.
pub fn offset(bits: u32, pointer: &Scalar, by: &Scalar) -> Scalar {
    of_addresses(BinaryOp::Add, bits, pointer, by)
        .unwrap_or_else(|| lift([pointer, by], |[a, b]| of_numbers(BinaryOp::Add, Flags::NONE, bits, a, b)))
}

fn check_division(is_signed: bool, bits: u32, a: &Scalar, b: &Scalar) -> Result<()> {
    if matches!(b, &Scalar::Known(word) if word != 0 && word != ones(bits)) {
        return Ok(());
    }
    let int = Int::signed(bits);
    let equals = |value, number| compare(IntPredicate::Eq, Flags::NONE, bits, value, &int.wrap(number));
    let (is_zero, is_minus_one) = (equals(b, BigInt::ZERO), equals(b, BigInt::from(-1)));
    let overflows = match is_signed {
        true => Scalar::select(&is_minus_one, &equals(a, int.least()), &false.into()),
        false => false.into(),
    };
    match Scalar::select(&is_zero, &true.into(), &overflows) {
        Scalar::Known(0) => Ok(()),
        Scalar::Known(_) => stop(Misdeed::Division),
        Scalar::Poison => stop(Misdeed::Poison("an operand of a division")),
        _ => stop(Cause::Undecided("whether a division is defined")),
    }
}

/// The LangRef's definition, on whole numbers. A division has been checked.
fn of_numbers(op: BinaryOp, flags: Flags, bits: u32, a: &Scalar, b: &Scalar) -> Scalar {
    use BinaryOp::*;
    let count = b.exact().filter(|&count| count < bits.into());
    if matches!(op, Shl | LShr | AShr) && count.is_none() {
        return Scalar::Poison;
    }
    let count = count.unwrap_or(0);
    // The result, and whether it lost anything.
    let whole = |int: Int| {
        let (a, b) = (int.read(a), int.read(b));
        match op {
            Add => (a + b, false),
            Sub => (a - b, false),
            Mul => (a * b, false),
            Shl => (a << count, false),
            _ if matches!(op, UDiv | SDiv | URem | SRem) && b == BigInt::ZERO => (b, false),
            UDiv | SDiv => (&a / &b, a % b != BigInt::ZERO),
            URem | SRem => (a % b, false),
            LShr | AShr => (&a >> count, &a >> count << count != a),
            And => (a & b, false),
            Or => (&a | &b, a & b != BigInt::ZERO),
            _ => (a ^ b, false),
        }
    };
    let wraps = |flag, int: Int| flags.has(flag) && !int.holds(&whole(int).0);
    let (result, loses) = whole(Int { bits, is_signed: matches!(op, SDiv | SRem | AShr) });
    let breaks_promise = loses && flags.has_any(Flags::EXACT | Flags::DISJOINT);
    if breaks_promise || wraps(Flags::NSW, Int::signed(bits)) || wraps(Flags::NUW, Int::unsigned(bits)) {
        return Scalar::Poison;
    }
    Scalar::wrapped(&result, bits)
}

/// The same, much faster, for up to 64 bits. A test holds it to the definition.
fn of_words(op: BinaryOp, flags: Flags, bits: u32, a: u64, b: u64) -> Scalar {
    use BinaryOp::*;
    let (ua, ub, sa, sb) = (u128::from(a), u128::from(b), i128::from(signed(a, bits)), i128::from(signed(b, bits)));
    let wrapping = |unsigned: u128, exact: i128| {
        let wraps_signed = flags.has(Flags::NSW) && i128::from(signed(exact as u64, bits)) != exact;
        (unsigned as u64, wraps_signed || flags.has(Flags::NUW) && unsigned > ones(bits).into())
    };
    let is_exact = flags.has(Flags::EXACT);
    let (result, is_poison) = match op {
        Shl | LShr | AShr if b >= bits.into() => (0, true),
        Add => wrapping(ua + ub, sa + sb),
        Sub => wrapping(ua.wrapping_sub(ub), sa - sb),
        Mul => wrapping(ua * ub, sa * sb),
        Shl => wrapping(ua << b, sa << b),
        UDiv => (a / b, is_exact && !a.is_multiple_of(b)),
        SDiv => ((sa / sb) as u64, is_exact && sa % sb != 0),
        URem => (a % b, false),
        SRem => ((sa % sb) as u64, false),
        LShr => (a >> b, is_exact && a >> b << b != a),
        AShr => ((sa >> b) as u64, is_exact && a >> b << b != a),
        And => (a & b, false),
        Or => (a | b, flags.has(Flags::DISJOINT) && a & b != 0),
        _ => (a ^ b, false),
    };
    if is_poison { Scalar::Poison } else { Scalar::Known(result & ones(bits)) }
}

/// Arithmetic on an address that only a compiler knows, where the answer does not depend on it.
fn of_addresses(op: BinaryOp, bits: u32, a: &Scalar, b: &Scalar) -> Option<Scalar> {
    let moved = |pointer: &Pointer, by: u64| {
        Scalar::Pointer(Pointer { address: pointer.address.wrapping_add(signed(by, bits) as u64), ..*pointer })
    };
    match (op, a, b) {
        (BinaryOp::Add, Scalar::Pointer(pointer), by) | (BinaryOp::Add, by, Scalar::Pointer(pointer)) => {
            Some(moved(pointer, by.exact()?))
        }
        (BinaryOp::Sub, Scalar::Pointer(a), Scalar::Pointer(b)) if a.object == b.object => {
            Some(Scalar::Known(a.address.wrapping_sub(b.address) & ones(bits)))
        }
        (BinaryOp::Sub, Scalar::Pointer(pointer), by) => Some(moved(pointer, by.exact()?.wrapping_neg())),
        (BinaryOp::And, Scalar::Pointer(pointer), &Scalar::Known(mask)) => {
            let cleared = !mask & ones(bits);
            (cleared <= ones(pointer.real_bits.into()))
                .then(|| moved(pointer, (pointer.address & cleared).wrapping_neg()))
        }
        _ => None,
    }
}

/// Bitwise operations on what is known of each bit.
fn of_bits(op: BinaryOp, flags: Flags, bits: u32, a: &Scalar, b: &Scalar) -> Option<Scalar> {
    use BinaryOp::*;
    let (a, b) = (a.partial(bits)?, b.partial(bits)?);
    let (may_a, may_b) = (a.bits | a.open, b.bits | b.open);
    let is_disjoint = op == Or && flags == Flags::DISJOINT && may_a & may_b == 0;
    let shifted = |word| of_words(op, Flags::NONE, bits, word, b.bits).exact();
    let (value, open) = match op {
        _ if flags != Flags::NONE && !is_disjoint => return None,
        And => (a.bits & b.bits, may_a & may_b & !(a.bits & b.bits)),
        Or => (a.bits | b.bits, (a.open | b.open) & !(a.bits | b.bits)),
        Xor => (a.bits ^ b.bits, a.open | b.open),
        Shl | LShr | AShr if b.open == 0 && b.bits < bits.into() => (shifted(a.bits)?, shifted(a.open)?),
        Shl | LShr | AShr => return Some(Scalar::Unknown),
        _ => return None,
    };
    Some(Partial { bits: value, open, is_undef: a.is_undef || b.is_undef }.into())
}

pub fn satisfies(predicate: IntPredicate, order: Ordering) -> bool {
    use IntPredicate::*;
    match predicate {
        Eq => order.is_eq(),
        Ne => order.is_ne(),
        Ugt | Sgt => order.is_gt(),
        Uge | Sge => order.is_ge(),
        Ult | Slt => order.is_lt(),
        Ule | Sle => order.is_le(),
    }
}

pub fn compare(predicate: IntPredicate, flags: Flags, bits: u32, a: &Scalar, b: &Scalar) -> Scalar {
    use IntPredicate::*;
    let is_signed = matches!(predicate, Sgt | Sge | Slt | Sle);
    // Flipping the sign bit puts signed numbers in the order of unsigned ones.
    let flip = if is_signed && bits <= 64 { 1 << (bits - 1) } else { 0 };
    if let (&Scalar::Known(a), &Scalar::Known(b), ..=64, false) = (a, b, bits, flags.has(Flags::SAMESIGN)) {
        return satisfies(predicate, (a ^ flip).cmp(&(b ^ flip))).into();
    }
    let by_members = lift([a, b], |known| {
        let [a, b] = known.map(|known| Int { bits, is_signed }.read(known));
        let top = u64::from(bits) - 1;
        if flags.has(Flags::SAMESIGN) && a.bit(top) != b.bit(top) {
            Scalar::Poison
        } else {
            satisfies(predicate, a.cmp(&b)).into()
        }
    });
    let by_bounds = || {
        let (x, y) = (a.partial(bits)?, b.partial(bits).filter(|_| flags == Flags::NONE)?);
        if matches!(predicate, Eq | Ne) && (x.bits ^ y.bits) & !(x.open | y.open) != 0 {
            return Some((predicate == Ne).into());
        }
        let bounds = |value: &Scalar, partial: Partial| match value.spans().filter(|_| partial.open & flip == 0) {
            Some(spans) => Some((spans.iter().next()?.0 ^ flip, spans.iter().last()?.1 ^ flip)),
            None => Some(((partial.bits ^ flip) & !partial.open, partial.bits ^ flip | partial.open)),
        };
        let ((least_a, most_a), (least_b, most_b)) = (bounds(a, x)?, bounds(b, y)?);
        let orders = [Ordering::Less, Ordering::Equal, Ordering::Greater];
        let mut possible =
            orders.into_iter().filter(|order| (least_a.cmp(&most_b)..=most_a.cmp(&least_b)).contains(order));
        let first = satisfies(predicate, possible.next()?);
        let is_settled = possible.all(|order| satisfies(predicate, order) == first);
        (is_settled || !(x.is_undef || y.is_undef)).then(|| if is_settled { first.into() } else { Scalar::any(1) })
    };
    if matches!(by_members, Scalar::Unknown | Scalar::Undef) { by_bounds().unwrap_or(by_members) } else { by_members }
}

/// Cuts or extends a value to `to` bits, with the flags of `trunc` and `zext`.
pub fn resize(from: Int, to: u32, flags: Flags, value: &Scalar) -> Scalar {
    if let (&Scalar::Known(word), ..=64, Flags::NONE) = (value, from.bits.max(to), flags) {
        return Scalar::Known(if from.is_signed { signed(word, from.bits) as u64 } else { word } & ones(to));
    } else if from.bits == to {
        return value.clone();
    }
    let by_members = lift([value], |[known]| {
        let loses = |flag, is_signed| {
            flags.has(flag) && !Int { bits: to, is_signed }.holds(&Int { is_signed, ..from }.read(known))
        };
        let is_negative = flags.has(Flags::NNEG) && Int::signed(from.bits).read(known) < BigInt::ZERO;
        let is_poison = is_negative || loses(Flags::NSW, true) || loses(Flags::NUW, false);
        if is_poison { Scalar::Poison } else { Scalar::wrapped(&from.read(known), to) }
    });
    match by_members {
        Scalar::Unknown | Scalar::Undef if flags == Flags::NONE && to < from.bits => extract(value, from.bits, 0, to),
        Scalar::Unknown | Scalar::Undef if flags == Flags::NONE => {
            let sign = if from.is_signed { extract(value, from.bits, from.bits - 1, 1) } else { false.into() };
            let above = Scalar::select(&sign, &Scalar::wrapped(&BigInt::from(-1), to - from.bits), &Scalar::Known(0));
            join(&[(value.clone(), from.bits), (above, to - from.bits)])
        }
        result => result,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::Allowed;

    const OPS: [(&str, &str); 13] = [
        ("add", "nsw nuw"),
        ("sub", "nsw nuw"),
        ("mul", "nsw nuw"),
        ("shl", "nsw nuw"),
        ("udiv", "exact"),
        ("sdiv", "exact"),
        ("urem", ""),
        ("srem", ""),
        ("lshr", "exact"),
        ("ashr", "exact"),
        ("and", ""),
        ("or", "disjoint"),
        ("xor", ""),
    ];

    fn word() -> impl Strategy<Value = u64> {
        prop_oneof![
            any::<u64>(),
            0..70u64,
            (0..64u32, -1..=1i64).prop_map(|(bit, by)| (1u64 << bit).wrapping_add_signed(by)),
            Just(u64::MAX)
        ]
    }

    fn operation() -> impl Strategy<Value = (BinaryOp, Flags, u32)> {
        (0..OPS.len(), 0..4u32, 1..=64u32).prop_map(|(nth, chosen, bits)| {
            let flags = OPS[nth].1.split(' ').enumerate().filter(|(bit, _)| chosen >> bit & 1 == 1);
            let flags = flags.filter_map(|(_, word)| Flags::named(word)).fold(Flags::NONE, |all, flag| all | flag);
            (BinaryOp::named(OPS[nth].0).unwrap(), flags, bits)
        })
    }

    proptest! {
        #![proptest_config(Config { cases: 20_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn words_agree_with_the_definition((op, flags, bits) in operation(), a in word(), b in word()) {
            let (a, b) = (Scalar::Known(a & ones(bits)), Scalar::Known(b & ones(bits)));
            if let Ok(fast) = binary(op, flags, bits, &a, &b) {
                prop_assert_eq!(fast, of_numbers(op, flags, bits, &a, &b));
            }
        }

        /// Whatever a member gives must be among what its set gives.
        #[test]
        fn sets_lose_no_result((op, flags, bits) in operation(), a in word(), open in word(), b in word(), nth in 0..4usize) {
            let (member, b) = (Scalar::Known(a & ones(bits)), Scalar::Known(b & ones(bits)));
            let set: Scalar = Partial { bits: a & ones(bits), open: open & ones(bits), is_undef: false }.into();
            let predicate = [IntPredicate::Eq, IntPredicate::Ult, IntPredicate::Sge, IntPredicate::Sgt][nth];
            let results = |a: &Scalar| {
                let arithmetic = binary(op, flags, bits, a, &b).unwrap_or(Scalar::Poison);
                [arithmetic, compare(predicate, Flags::NONE, bits, a, &b), resize(Int::signed(bits), 40, Flags::NONE, a)]
            };
            for (one, all) in std::iter::zip(results(&member), results(&set)) {
                let all = Allowed::new(all, 64);
                prop_assert!(one.number().map_or(!all.is_bounded(), |one| all.holds(&one.to_bytes_le())), "{one:?} is not in {all:?}");
            }
        }
    }
}
