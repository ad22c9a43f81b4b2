//! LLVM's generic intrinsics on integers and vectors, and those that compute nothing.

use num_bigint::BigInt;
use smallvec::smallvec;
use wavecheck_llvm_ir::{BinaryOp, Flags, Value};

use super::Site;
use crate::code::Action;
use crate::stop::{Cause, Misdeed, stop};
use crate::values::integer::{self, Int};
use crate::values::scalar::{Row, Scalar};

builtins! { site;
    "smax" | "umax" => by_name(site).numbers(|int, [a, b]| int.wrap(a.max(b))),
    "smin" | "umin" => by_name(site).numbers(|int, [a, b]| int.wrap(a.min(b))),
    "abs" => {
        let is_strict = site.literal(1)? != 0;
        site.signed(true).numbers(move |int, [a]| if is_strict && a == int.least() { Scalar::Poison } else { int.wrap(magnitude(a)) })
    },
    "scmp" | "ucmp" => {
        let bits = site.result.bits();
        by_name(site).numbers(move |_, [a, b]| Scalar::wrapped(&(a.cmp(&b) as i8).into(), bits))
    },
    "sadd.sat" | "uadd.sat" => by_name(site).numbers(|int, [a, b]| int.saturate(a + b)),
    "ssub.sat" | "usub.sat" => by_name(site).numbers(|int, [a, b]| int.saturate(a - b)),
    "sshl.sat" | "ushl.sat" => by_name(site).numbers(|int, [a, b]| {
        u32::try_from(b).ok().filter(|&count| count < int.bits).map_or(Scalar::Poison, |count| int.saturate(a << count))
    }),
    "sadd.with.overflow" | "uadd.with.overflow" => with_overflow(&by_name(site), |a, b| a + b),
    "ssub.with.overflow" | "usub.with.overflow" => with_overflow(&by_name(site), |a, b| a - b),
    "smul.with.overflow" | "umul.with.overflow" => with_overflow(&by_name(site), |a, b| a * b),
    "smul.fix" | "umul.fix" | "smul.fix.sat" | "umul.fix.sat" => {
        let (scale, saturates) = (site.literal(2).filter(|&scale| scale <= site.result.bits().into())?, site.name.ends_with("sat"));
        // Which way it rounds is not specified.
        by_name(site).numbers(move |int, [a, b]| {
            let fit = |number| if saturates || int.holds(&number) { int.saturate(number) } else { Scalar::Unknown };
            fit((&a * &b) >> scale).or(&fit(-((-a * b) >> scale)))
        })
    },
    "ctpop" => site.numbers(|_, [a]| Scalar::Known(a.magnitude().count_ones())),
    "ctlz" | "cttz" => {
        let (is_strict, is_leading) = (site.literal(1)? != 0, site.name == "ctlz");
        site.numbers(move |int, [a]| if is_strict && a == BigInt::ZERO { Scalar::Poison } else { zeros(int, &a, is_leading) })
    },
    "bswap" => site.numbers(|int, [a]| reversed(int, a, 8)),
    "bitreverse" => site.numbers(|int, [a]| reversed(int, a, 1)),
    "fshl" => site.numbers(|int, [a, b, by]| int.wrap((a << int.bits | b) >> (int.bits - modulo(int, by)))),
    "fshr" => site.numbers(|int, [a, b, by]| int.wrap((a << int.bits | b) >> modulo(int, by))),
    "clmul" => site.numbers(|int, [a, b]| int.wrap((0..b.bits()).filter(|&bit| b.bit(bit)).fold(BigInt::ZERO, |sum, bit| sum ^ &a << bit))),
    "ptrmask" => {
        let bits = site.element(0)?.bits();
        site.each(move |[a, mask]| integer::binary(BinaryOp::And, Flags::NONE, bits, a, mask).unwrap_or(Scalar::Unknown)).filter(|_| bits <= 64)
    },

    "vector.reduce.add" | "vector.reduce.mul" | "vector.reduce.and" | "vector.reduce.or" | "vector.reduce.xor" => {
        let (op, bits) = (BinaryOp::named(site.name.rsplit('.').next()?)?, site.int()?.bits);
        reduce(site, move |a, b| integer::binary(op, Flags::NONE, bits, a, b).unwrap_or(Scalar::Unknown))
    },
    "vector.reduce.smax" | "vector.reduce.umax" | "vector.reduce.smin" | "vector.reduce.umin" => {
        let (int, is_max) = (site.signed(site.name.contains(".s")).int()?, site.name.ends_with("max"));
        reduce(site, move |a, b| extreme(int, is_max, a, b))
    },
    "vector.reverse" => site.whole(|[vector]| vector.iter().rev().cloned().collect()),
    "vector.extract" => {
        let (start, count) = (site.literal(1)? as usize, site.result.count);
        site.whole(move |[vector]| vector.iter().skip(start).take(count).cloned().collect())
    },
    "vector.insert" => {
        let start = site.literal(2)? as usize;
        site.whole(move |[whole, part]| (0..whole.len()).map(|nth| part.get(nth.wrapping_sub(start)).unwrap_or(&whole[nth]).clone()).collect())
    },
    "vector.interleave2" => site.whole(|[a, b]| std::iter::zip(a, b).flat_map(|(a, b)| [a.clone(), b.clone()]).collect()),
    "vector.deinterleave2" => site.whole(|[both]| both.iter().step_by(2).chain(both.iter().skip(1).step_by(2)).cloned().collect()),
    "stepvector" => {
        let Site { result, .. } = site.clone();
        site.whole(move |[]| (0..result.count).map(|nth| Scalar::wrapped(&nth.into(), result.bits())).collect())
    },

    "expect" | "expect.with.probability" | "ssa.copy" | "annotation" | "ptr.annotation" | "launder.invariant.group"
    | "strip.invariant.group" | "threadlocal.address" => site.first_argument(),
    "arithmetic.fence" => site.each(|[value]| value.plain()),
    // Lanes meet as these say when each loop has its own, as clang gives them. An anchor's lanes are the target's choice.
    "experimental.convergence.entry" | "experimental.convergence.loop" => site.nothing(),
    // Anything else may or may not have been folded by then.
    "is.constant" => match site.call.arguments.first()?.operand.value {
        Value::Int(_) | Value::Float(_) | Value::Zero => site.words(|[]| 1),
        _ => site.nothing(),
    },
    "assume" => site.effect(|_, [holds]| assume(&holds[0])),
    "trap" | "ubsantrap" => site.stop(Cause::Trap),
    "donothing" | "sideeffect" | "fake.use" | "prefetch" | "dbg.value" | "dbg.declare" | "dbg.label" | "dbg.assign"
    | "var.annotation" | "experimental.noalias.scope.decl" | "invariant.start" | "invariant.end" | "pseudoprobe"
    | "readcyclecounter" | "readsteadycounter" | "objectsize" | "returnaddress" | "frameaddress"
    | "allow.runtime.check" | "allow.ubsan.check" | "get.fpenv" | "get.fpmode" | "read_register" => site.nothing(),
}

/// The site, reading its numbers as the first letter of its name says.
fn by_name<'a>(site: &Site<'a>) -> Site<'a> {
    site.signed(site.name.starts_with('s'))
}

pub fn assume(holds: &Scalar) -> crate::stop::Result<Row> {
    if holds.decided("an assumption")? == 0 { stop(Misdeed::FalseAssumption) } else { Ok(Row::new()) }
}

pub fn magnitude(number: BigInt) -> BigInt {
    number.into_parts().1.into()
}

pub fn extreme(int: Int, is_max: bool, a: &Scalar, b: &Scalar) -> Scalar {
    int.apply([a, b], |[a, b]| int.wrap(if is_max { a.max(b) } else { a.min(b) }))
}

/// An unsigned number, modulo the width.
pub fn modulo(int: Int, number: BigInt) -> u32 {
    u32::try_from(number % int.bits).unwrap_or(0)
}

/// How many zeros an unsigned number has at one end.
pub fn zeros(int: Int, number: &BigInt, is_leading: bool) -> Scalar {
    let bits = u64::from(int.bits);
    Scalar::Known(if is_leading { bits.saturating_sub(number.bits()) } else { number.trailing_zeros().unwrap_or(bits) })
}

/// An unsigned number with its groups of `width` bits in the opposite order.
pub fn reversed(int: Int, number: BigInt, width: u32) -> Scalar {
    let group = |nth: u32| &number >> (nth * width) & BigInt::from((1 << width) - 1);
    int.wrap((0..int.bits / width).fold(BigInt::ZERO, |high, nth| high << width | group(nth)))
}

pub fn reduce(site: &Site, combine: impl Fn(&Scalar, &Scalar) -> Scalar + 'static) -> Option<Action> {
    site.whole(move |[vector]| {
        smallvec![vector[1..].iter().fold(vector[0].clone(), |all, element| combine(&all, element))]
    })
}

fn with_overflow(site: &Site, exact: fn(BigInt, BigInt) -> BigInt) -> Option<Action> {
    let int = site.int()?;
    site.whole(move |[a, b]| {
        let results = std::iter::zip(a, b).map(|(a, b)| int.apply([a, b], |[a, b]| int.wrap(exact(a, b))));
        let flags = std::iter::zip(a, b).map(|(a, b)| int.apply([a, b], |[a, b]| (!int.holds(&exact(a, b))).into()));
        results.chain(flags).collect()
    })
}
