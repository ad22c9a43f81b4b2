//! LLVM's intrinsics for SPIR-V. Most stand for the function of HLSL that has their name.

use smallvec::smallvec;
use wavecheck_llvm_ir::{BinaryOp, Flags, FloatPredicate};

use super::collective::{self, is_true};
use super::llvm_float::Extreme;
use super::reduction::{self, Operation, Span};
use super::spirv::{self, class};
use super::{Site, amdgpu_float, llvm, maths, opencl, opencl_float};
use crate::code::{Action, Scope};
use crate::memory::strength::Strength;
use crate::run::context::Id;
use crate::values::bits::regroup;
use crate::values::float::{Course, INFINITIES, NANS};
use crate::values::format::Format;
use crate::values::integer;
use crate::values::scalar::{Scalar, lift_words, ones, signed};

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
    "all" | "any" => {
        let (needs_all, rules) = (site.name == "all", site.rules());
        let holds = move |value: &Scalar| match rules.map(|rules| rules.perhaps_flushing()) {
            // HLSL's compilers differ on whether a NaN is true.
            Some(rules) => [FloatPredicate::One, FloatPredicate::Une].map(|it| rules.compare(it, value, &Scalar::Known(0))).into_iter().reduce(|a, b| a.or(&b)).unwrap_or(Scalar::Unknown),
            None => is_true(value),
        };
        site.whole(move |[vector]| smallvec![collective::tally(vector.iter().map(holds), needs_all)])
    },
    "sign" => {
        let bits = site.result.bits();
        site.signed(true).numbers(move |_, [a]| Scalar::wrapped(&a.clamp((-1).into(), 1.into()), bits)).or_else(|| site.floats(move |rules, [a]| {
            rules.perhaps_flushing().apply([a], Course::Steady, |[a]| match rules.format.value(a).partial_cmp(&0.0) {
                Some(order) => Scalar::Known(order as i64 as u64 & ones(bits)),
                None => Scalar::any(bits),
            })
        }))
    },
    "firstbitlow" => site.words(|[a]| if a == 0 { u64::MAX } else { a.trailing_zeros().into() }),
    "firstbituhigh" => site.words(|[a]| a.checked_ilog2().map_or(u64::MAX, u64::from)),
    "firstbitshigh" => {
        let bits = site.int()?.bits;
        site.words(move |[a]| (signed(a, bits) ^ signed(a, bits) >> 63).checked_ilog2().map_or(u64::MAX, u64::from))
    },
    "dot4add.i8packed" | "dot4add.u8packed" => {
        let is_signed = site.name.contains(".i8");
        let byte = move |word: u64, nth: u64| if is_signed { signed(word >> (8 * nth), 8) as u64 } else { word >> (8 * nth) & 0xff };
        site.words(move |[sum, a, b]| (0..4).fold(sum, |sum, nth| sum.wrapping_add(byte(a, nth).wrapping_mul(byte(b, nth)))))
    },
    "unpackhalf2x16" => {
        let rules = site.setting.rules(Format::Half).perhaps_flushing().giving(Some(site.result.element().format()?));
        site.whole(move |[word]| regroup(word, 32, 16).iter().map(|half| rules.convert(half)).collect())
    },
    "reflect" | "refract" | "faceforward" => opencl_float::ray(site),
    "wave.get.lane.count" => site.id(Id::WaveSize, None),
    "wave.active.countbits" => site.meet(Scope::Wave, 1, |meeting, _| {
        let one_more = |count: Scalar, lane| lift_words([&count, meeting.scalar(lane, 0)], |[count, vote]| Scalar::Known(count + vote));
        smallvec![meeting.present().fold(Scalar::Known(0), one_more)]
    }),
    "generic.cast.to.ptr.explicit" => spirv::narrow_pointer(site, true),
    "assume" => site.effect(|_, [holds]| llvm::assume(&holds[0])),
    "expect" | "resource.nonuniformindex" => site.first_argument(),
}
