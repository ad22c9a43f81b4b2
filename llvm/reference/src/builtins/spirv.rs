//! The functions and variables that stand for SPIR-V's own instructions.

use num_bigint::BigInt;
use smallvec::smallvec;
use wavecheck_llvm_ir::{FloatPredicate, RmwOp};

use super::collective::{self, is_true};
use super::reduction::{self, Operation, Span};
use super::{Site, amdgpu, atomics, llvm, opencl, opencl_float};
use crate::code::{Action, Scope};
use crate::memory::strength::Strength;
use crate::run::context::Id;
use crate::shape::Shape;
use crate::values::bits::extract;
use crate::values::float::{self, INFINITIES, NANS, NORMALS, Rules};
use crate::values::format::Format;
use crate::values::integer::Int;
use crate::values::scalar::{Row, Scalar, lift_words, ones, signed};

builtins! { site;
    "BuiltInLocalInvocationId" | "BuiltInWorkgroupId" | "BuiltInGlobalInvocationId" | "BuiltInWorkgroupSize"
    | "BuiltInEnqueuedWorkgroupSize" | "BuiltInNumWorkgroups" | "BuiltInGlobalSize" | "BuiltInGlobalOffset" | "BuiltInWorkDim"
    | "BuiltInLocalInvocationIndex" | "BuiltInGlobalLinearId" | "BuiltInSubgroupLocalInvocationId" | "BuiltInSubgroupId"
    | "BuiltInNumSubgroups" | "BuiltInNumEnqueuedSubgroups" | "BuiltInSubgroupSize" | "BuiltInSubgroupMaxSize" => site.id(id(site.name)?, None),
    "ControlBarrier" => Some(Action::Barrier(scope(site)?, strength(site))),
    "MemoryBarrier" => Some(atomics::fence(Strength::of_spirv(site.literal(0), site.literal(1)))),
    "ReadClockKHR" => site.nothing(),
    // Nothing specialises it.
    "SpecConstant" => site.whole(|[_, default]| default.into()).filter(|_| site.shapes[1] == site.result),

    "GroupAll" | "GroupAny" | "GroupNonUniformAll" | "GroupNonUniformAny" => collective::vote(site, scope(site)?, 1, site.name.ends_with("All")),
    "GroupBroadcast" | "GroupNonUniformBroadcast" | "GroupNonUniformShuffle" => {
        collective::shuffle(site, scope(site)?, 1, |_, source| source).filter(|_| site.shapes[2].count == 1)
    },
    "GroupNonUniformShuffleXor" => collective::shuffle(site, scope(site)?, 1, |lane, mask| lane ^ mask),
    "GroupNonUniformShuffleUp" => collective::shuffle(site, scope(site)?, 1, u64::wrapping_sub),
    "GroupNonUniformShuffleDown" => collective::shuffle(site, scope(site)?, 1, u64::saturating_add),
    "GroupNonUniformBroadcastFirst" => collective::first(site, 1),
    "GroupNonUniformAllEqual" => collective::all_equal(site, 1),
    "GroupNonUniformElect" => site.meet(scope(site)?, 0, |meeting, lane| smallvec![(lane == meeting.first()).into()]),
    "GroupNonUniformBallot" => collective::ballot(site, 2, |meeting, lane| is_true(meeting.scalar(lane, 1))),
    "GroupIAdd" | "GroupFAdd" | "GroupSMin" | "GroupUMin" | "GroupFMin" | "GroupSMax" | "GroupUMax" | "GroupFMax"
    | "GroupNonUniformIAdd" | "GroupNonUniformFAdd" | "GroupNonUniformSMin" | "GroupNonUniformUMin" | "GroupNonUniformFMin"
    | "GroupNonUniformSMax" | "GroupNonUniformUMax" | "GroupNonUniformFMax" | "GroupNonUniformBitwiseAnd"
    | "GroupNonUniformBitwiseOr" | "GroupNonUniformBitwiseXor" | "GroupNonUniformIMul" | "GroupNonUniformFMul"
    | "GroupNonUniformLogicalAnd" | "GroupNonUniformLogicalOr" | "GroupNonUniformLogicalXor" | "GroupIMulKHR" | "GroupFMulKHR"
    | "GroupBitwiseAndKHR" | "GroupBitwiseOrKHR" | "GroupBitwiseXorKHR" | "GroupLogicalAndKHR" | "GroupLogicalOrKHR"
    | "GroupLogicalXorKHR" => {
        let spans = [Some(Span::All), Some(Span::Inclusive), Some(Span::Exclusive), Span::cluster(site, 3)];
        reduction::combine(site, scope(site)?, 2, Operation::named(site, &word(site))?, (*spans.get(site.literal(1)? as usize)?)?)
    },

    "AtomicIAdd" | "AtomicISub" | "AtomicSMin" | "AtomicUMin" | "AtomicSMax" | "AtomicUMax" | "AtomicAnd" | "AtomicOr" | "AtomicXor"
    | "AtomicExchange" | "AtomicFAddEXT" | "AtomicFMinEXT" | "AtomicFMaxEXT" => atomics::update(site, operation(site)?, Some(3), strength(site)),
    "AtomicStore" => atomics::update(site, RmwOp::Xchg, Some(3), strength(site)),
    "AtomicIIncrement" => atomics::update(site, RmwOp::Add, None, strength(site)),
    "AtomicIDecrement" => atomics::update(site, RmwOp::Sub, None, strength(site)),
    "AtomicCompareExchange" | "AtomicCompareExchangeWeak" => atomics::compare_exchange(site, 5, 4, strength(site)),
    "AtomicLoad" => atomics::load(site, strength(site)),

    "ConvertFToU" | "ConvertUToF" | "UConvert" | "FConvert" => opencl::convert(site, false, false),
    "ConvertFToS" | "ConvertSToF" | "SConvert" => opencl::convert(site, true, true),
    "SatConvertSToU" | "SatConvertUToS" => {
        opencl::convert(&Site { saturates: true, ..site.clone() }, site.name.ends_with('U'), site.name.ends_with('S'))
    },
    "IsNan" => class(site, NANS),
    "IsInf" => class(site, INFINITIES),
    "IsFinite" => class(site, !(NANS | INFINITIES)),
    "IsNormal" => class(site, NORMALS),
    "SignBitSet" => relation(site, |rules, [a]| extract(a, rules.format.bits(), rules.format.bits() - 1, 1)),
    "Ordered" | "Unordered" | "LessOrGreater" | "FOrdEqual" | "FOrdNotEqual" | "FOrdLessThan" | "FOrdLessThanEqual" | "FOrdGreaterThan"
    | "FOrdGreaterThanEqual" | "FUnordEqual" | "FUnordNotEqual" | "FUnordLessThan" | "FUnordLessThanEqual" | "FUnordGreaterThan"
    | "FUnordGreaterThanEqual" => {
        let words = [("LessOrGreater", "one"), ("Ordered", "ord"), ("Unordered", "uno"), ("FOrd", "o"), ("FUnord", "u"), ("NotEqual", "ne"),
            ("LessThanEqual", "le"), ("GreaterThanEqual", "ge"), ("LessThan", "lt"), ("GreaterThan", "gt"), ("Equal", "eq")];
        let predicate = FloatPredicate::named(&words.iter().fold(site.name.to_owned(), |name, (long, short)| name.replace(long, short)))?;
        relation(site, move |rules, [a, b]| rules.compare(predicate, a, b))
    },
    "All" | "Any" => {
        let needs_all = site.name == "All";
        site.whole(move |[vector]| smallvec![collective::tally(vector.iter().map(is_true), needs_all)]).filter(|_| site.shapes[0].bits() == 1)
    },
    "IAddCarry" => two_results(site, false, |a, b| a + b),
    "ISubBorrow" => two_results(site, false, |a, b| a - b),
    "UMulExtended" | "SMulExtended" => two_results(site, site.name.starts_with('S'), |a, b| a * b),
    "BitwiseFunctionINTEL" => site.words(|[a, b, c, table]| amdgpu::by_truth_table([c, b, a], table)),
    "ConvertFToBF16INTEL" => {
        let rules = site.rules().filter(|rules| rules.format == Format::Single && site.result.bits() == 16)?;
        site.each(move |[a]| rules.perhaps_flushing().giving(Some(Format::BFloat)).convert(a))
    },
    "ConvertBF16ToFINTEL" => {
        let rules = site.setting.rules(Format::BFloat).perhaps_flushing().giving(Some(site.result.element().format()?));
        site.each(move |[a]| rules.convert(a)).filter(|_| site.int().is_some_and(|int| int.bits == 16))
    },
    "GenericCastToPtr_ToGlobal" | "GenericCastToPtr_ToLocal" | "GenericCastToPtr_ToPrivate" => narrow_pointer(site, false),
    "GenericCastToPtrExplicit_ToGlobal" | "GenericCastToPtrExplicit_ToLocal" | "GenericCastToPtrExplicit_ToPrivate" => narrow_pointer(site, true),
    "Dot" => opencl_float::dot(site),
    "Select" => site.each(|[condition, a, b]| Scalar::select(&is_true(condition), a, b)),
    "BitCount" => site.words(|[a]| a.count_ones().into()),
    "BitReverse" => site.signed(false).numbers(|int, [a]| llvm::reversed(int, a, 1)),
    "BitFieldInsert" => {
        let bits = site.result.bits();
        site.each(move |x| lift_words(x, |[base, field, offset, count]| {
            let [mask, moved] = [ones(count as u32), field].map(|word| word.checked_shl(offset as u32).unwrap_or(0));
            if offset.saturating_add(count) > bits.into() { Scalar::Unknown } else { Scalar::Known(base & !mask | moved & mask) }
        }))
    },
    "BitFieldUExtract" | "BitFieldSExtract" => {
        let (bits, is_signed) = (site.result.bits(), site.name.contains("SExt"));
        site.each(move |x| lift_words(x, |[value, offset, count]| {
            let field = value.checked_shr(offset as u32).unwrap_or(0) & ones(count as u32);
            let field = if is_signed && count > 0 { signed(field, count as u32) as u64 } else { field };
            if offset.saturating_add(count) > bits.into() { Scalar::Unknown } else { Scalar::Known(field & ones(bits)) }
        }))
    },
}

/// The id that a built-in variable holds.
pub fn input(variable: &str) -> Option<Id> {
    id(variable.strip_prefix("__spirv_")?)
}

fn id(name: &str) -> Option<Id> {
    Some(match name.strip_prefix("BuiltIn")? {
        "LocalInvocationId" => Id::Local,
        "WorkgroupId" => Id::Group,
        "GlobalInvocationId" => Id::Global,
        "WorkgroupSize" | "EnqueuedWorkgroupSize" => Id::GroupSize,
        "NumWorkgroups" => Id::Groups,
        "GlobalSize" => Id::GlobalSize,
        "GlobalOffset" => Id::Offset,
        "WorkDim" => Id::Dimensions,
        "LocalInvocationIndex" => Id::LocalLinear,
        "GlobalLinearId" => Id::GlobalLinear,
        "SubgroupLocalInvocationId" => Id::Lane,
        "SubgroupId" => Id::Wave,
        "NumSubgroups" | "NumEnqueuedSubgroups" => Id::Waves,
        "SubgroupSize" => Id::Lanes,
        "SubgroupMaxSize" => Id::WaveSize,
        _ => return None,
    })
}

fn scope(site: &Site) -> Option<Scope> {
    match site.literal(0)? {
        2 => Some(Scope::Group),
        3 => Some(Scope::Wave),
        _ => None,
    }
}

/// Of an atomic or a barrier.
fn strength(site: &Site) -> Strength {
    Strength::of_spirv(site.literal(1), site.literal(2))
}

/// The operation that an instruction's name ends in.
fn operation(site: &Site) -> Option<RmwOp> {
    atomics::named(site, &word(site))
}

fn word(site: &Site) -> String {
    let word = ["Group", "NonUniform", "Atomic", "Bitwise", "I"]
        .iter()
        .fold(site.name, |name, start| name.trim_start_matches(start));
    word.trim_end_matches("EXT").trim_end_matches("KHR").to_lowercase()
}

/// True is 1, or in a vector of bytes all ones, which a truncation to `i1` makes the same.
fn relation<const N: usize>(site: &Site, holds: impl Fn(&Rules, [&Scalar; N]) -> Scalar + 'static) -> Option<Action> {
    let truth = Scalar::Known(1).or(&Scalar::Known(if site.result.count > 1 { ones(site.result.bits()) } else { 1 }));
    site.floats(move |rules, x| Scalar::select(&holds(rules, x), &truth, &Scalar::Known(0)))
}

pub fn class(site: &Site, mask: u32) -> Option<Action> {
    relation(site, move |rules, [a]| float::is_class(rules.format, a, mask))
}

/// The low half of an `exact` result and what is above it, as a struct that is returned or stored through an `sret` pointer.
fn two_results(site: &Site, is_signed: bool, exact: fn(BigInt, BigInt) -> BigInt) -> Option<Action> {
    let returned = site.call.arguments.first()?.attributes.ty("sret");
    let (first, is_carry) = (usize::from(returned.is_some()), site.name.starts_with('I'));
    let int = Int { bits: site.element(first)?.bits(), is_signed };
    let both = move |a: &[Scalar], b: &[Scalar]| -> Row {
        let half = |by: u32| {
            let part =
                move |whole: BigInt| if by > 0 && is_carry { whole >> by & BigInt::from(1) } else { whole >> by };
            std::iter::zip(a, b).map(move |(a, b)| int.apply([a, b], |[a, b]| int.wrap(part(exact(a, b)))))
        };
        half(0).chain(half(int.bits)).collect()
    };
    let Some(returned) = returned else { return site.whole(move |[a, b]| both(a, b)) };
    let (space, shape) = (site.space(0)?, Shape::of(returned, site.setting.layout).ok()?);
    (shape.count == 2 * site.shapes[1].count && site.shapes.get(2) == site.shapes.get(1)).then_some(())?;
    site.effect(move |context, [to, a, b]| {
        context.port.store(&to[0], space, &shape, 1, &both(a, b)).map(|()| Row::new())
    })
}

/// A generic pointer as one of the result's address space. If it points elsewhere, a checked cast gives null.
pub fn narrow_pointer(site: &Site, is_checked: bool) -> Option<Action> {
    let (from, to) = (site.space(0)?, site.result.element().space()?);
    let widths = [site.shapes[0].bits(), site.result.bits()];
    site.effect(move |context, [pointer]| {
        let (memory, item) = (&*context.port.memory, context.port.actor.item);
        let is_elsewhere = matches!(memory.with_provenance(&pointer[0], from, item), Scalar::Pointer(it)
            if memory.dialect.region(to).is_some_and(|region| region != memory.object(it.object).region));
        Ok(smallvec![if is_checked && is_elsewhere {
            Scalar::Known(0)
        } else {
            memory.cast(&pointer[0], from, to, widths, item)
        }])
    })
}
