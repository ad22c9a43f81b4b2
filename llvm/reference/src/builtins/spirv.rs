//! The functions and variables that stand for SPIR-V's own instructions, and LLVM's intrinsics for SPIR-V.

use smallvec::smallvec;
use wavecheck_llvm_ir::RmwOp;

use super::collective::{self, is_true};
use super::reduction::{self, Operation, Span};
use super::{Site, atomics, llvm, opencl, opencl_float};
use crate::code::{Action, Scope};
use crate::memory::strength::Strength;
use crate::run::context::Id;
use crate::values::float::{self, INFINITIES, NANS, NORMALS};
use crate::values::scalar::{Scalar, ones, signed};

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
    "Dot" => opencl_float::dot(site),
    "Select" => site.each(|[condition, a, b]| Scalar::select(&is_true(condition), a, b)),
    "BitCount" => site.words(|[a]| a.count_ones().into()),
    "BitReverse" => site.signed(false).numbers(|int, [a]| llvm::reversed(int, a, 1)),
    "BitFieldUExtract" | "BitFieldSExtract" => {
        let (bits, is_signed) = (site.result.bits(), site.name.contains("SExt"));
        site.each(move |x| crate::values::scalar::lift_words(x, |[value, offset, count]| {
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
fn class(site: &Site, mask: u32) -> Option<Action> {
    let truth = Scalar::Known(1).or(&Scalar::Known(if site.result.count > 1 { ones(site.result.bits()) } else { 1 }));
    site.floats(move |rules, [a]| Scalar::select(&float::is_class(rules.format, a, mask), &truth, &Scalar::Known(0)))
}

pub mod intrinsics {
    use wavecheck_llvm_ir::{BinaryOp, Flags};

    use super::super::llvm_float::Extreme;
    use super::super::{amdgpu_float, maths};
    use super::*;
    use crate::values::integer;

    builtins! { site;
        "thread.id" => site.id(Id::Global, None),
        "thread.id.in.group" => site.id(Id::Local, None),
        "group.id" => site.id(Id::Group, None),
        "workgroup.size" => site.id(Id::GroupSize, None),
        "num.workgroups" => site.id(Id::Groups, None),
        "global.size" => site.id(Id::GlobalSize, None),
        "global.offset" => site.id(Id::Offset, None),
        "flattened.thread.id.in.group" => site.id(Id::LocalLinear, None),
        "subgroup.local.invocation.id" => site.id(Id::Lane, None),
        "subgroup.id" => site.id(Id::Wave, None),
        "num.subgroups" => site.id(Id::Waves, None),
        "subgroup.size" => site.id(Id::Lanes, None),
        "subgroup.max.size" => site.id(Id::WaveSize, None),
        "group.memory.barrier.with.group.sync" => Some(Action::Barrier(Scope::Group, Strength { global: false, ..Strength::GROUP_FENCE })),
        "wave.all" | "wave.any" => collective::vote(site, Scope::Wave, 0, site.name == "wave.all"),
        "wave.ballot" | "subgroup.ballot" => collective::ballot(site, 1, |meeting, lane| meeting.scalar(lane, 0).clone()),
        "wave.is.first.lane" => site.meet(Scope::Wave, 0, |meeting, lane| smallvec![(lane == meeting.first()).into()]),
        "wave.readlane" => collective::shuffle(site, Scope::Wave, 0, |_, source| source),
        "wave.reduce.sum" | "wave.reduce.max" | "wave.reduce.umax" | "wave.reduce.min" | "wave.reduce.umin"
        | "wave.reduce.and" | "wave.reduce.or" | "wave.reduce.xor" => {
            let word = site.name.rsplit('.').next()?.replace("sum", "add");
            reduction::combine(site, Scope::Wave, 0, Operation::named(&site.signed(true), &word)?, Span::All)
        },
        "sclamp" | "uclamp" => (opencl::FAMILY.find)(&Site { name: "clamp", ..site.signed(site.name == "sclamp") }),
        "nclamp" => opencl_float::clamp(site),
        "saturate" => site.floats(|rules, [a]| {
            let one = Scalar::Known(rules.format.nearest(1.0));
            Extreme::named("min").of(rules, &Extreme::named("max").of(rules, a, &Scalar::Known(0)), &one)
        }),
        "frac" => site.floats(|rules, [a]| amdgpu_float::fract(rules, a, f64::NAN).or(&amdgpu_float::fract(rules, a, 0.0))),
        "rsqrt" | "degrees" | "radians" => (maths::FAMILY.find)(site),
        "step" | "smoothstep" | "cross" | "length" | "distance" | "normalize" => (opencl_float::FAMILY.find)(site),
        "lerp" => (opencl_float::FAMILY.find)(&Site { name: "mix", ..site.clone() }),
        "fdot" => opencl_float::dot(site),
        "sdot" | "udot" => {
            let bits = site.int()?.bits;
            let binary = move |op, a: &Scalar, b: &Scalar| integer::binary(op, Flags::NONE, bits, a, b).unwrap_or(Scalar::Unknown);
            site.whole(move |[a, b]| smallvec![std::iter::zip(a, b).fold(Scalar::Known(0), |sum, (a, b)| binary(BinaryOp::Add, &sum, &binary(BinaryOp::Mul, a, b)))])
        },
        "isnan" => class(site, NANS),
        "isinf" => class(site, INFINITIES),
        "assume" => site.effect(|_, [holds]| llvm::assume(&holds[0])),
        "expect" | "resource.nonuniformindex" => site.first_argument(),
    }
}
