//! OpenCL C's built-ins for work-items, integers, vectors and conversions.

use rustc_apfloat::Round;
use smallvec::smallvec;
use wavecheck_llvm_ir::{BinaryOp, Flags};

use super::collective::{self, is_true};
use super::llvm::{magnitude, modulo, reduce, zeros};
use super::reduction::{self, Operation, Span};
use super::{Site, atomics};
use crate::code::{Action, Scope};
use crate::memory::strength::{Spread, Strength};
use crate::run::context::Id;
use crate::shape::Element;
use crate::values::bits::{extract, join};
use crate::values::float::Rules;
use crate::values::format::NEAREST;
use crate::values::integer::{self, Int};
use crate::values::scalar::{Row, Scalar, lift_words, ones};

builtins! { site;
    "get_local_id" | "__ockl_get_local_id" => site.id(Id::Local, None),
    "get_group_id" | "__ockl_get_group_id" => site.id(Id::Group, None),
    "get_global_id" | "__ockl_get_global_id" => site.id(Id::Global, None),
    "get_local_size" | "get_enqueued_local_size" | "__ockl_get_local_size" => site.id(Id::GroupSize, None),
    "get_num_groups" | "__ockl_get_num_groups" => site.id(Id::Groups, None),
    "get_global_size" | "__ockl_get_global_size" => site.id(Id::GlobalSize, None),
    "get_global_offset" => site.id(Id::Offset, None),
    "get_work_dim" => site.id(Id::Dimensions, None),
    "get_local_linear_id" => site.id(Id::LocalLinear, None),
    "get_global_linear_id" => site.id(Id::GlobalLinear, None),
    "get_sub_group_local_id" => site.id(Id::Lane, None),
    "get_sub_group_id" => site.id(Id::Wave, None),
    "get_num_sub_groups" | "get_enqueued_num_sub_groups" => site.id(Id::Waves, None),
    "get_sub_group_size" => site.id(Id::Lanes, None),
    "get_max_sub_group_size" => max_lanes(site),
    "barrier" | "work_group_barrier" => {
        let scope = site.literal(1).map_or(Spread::Group, |scope| Strength::of_opencl(None, Some(scope)).scope);
        Some(Action::Barrier(Scope::Group, Strength { scope, ..Strength::GROUP_FENCE }.with_flags(site.literal(0))))
    },
    "sub_group_barrier" => Some(Action::Barrier(Scope::Wave, Strength::RELAXED)),
    "mem_fence" | "read_mem_fence" | "write_mem_fence" => {
        let (releases, acquires) = (!site.name.starts_with("read"), !site.name.starts_with("write"));
        Some(atomics::fence(Strength { releases, acquires, ..Strength::GROUP_FENCE }.with_flags(site.literal(0))))
    },
    "atomic_work_item_fence" => Some(atomics::fence(Strength::of_opencl(site.literal(1), site.literal(2)).with_flags(site.literal(0)))),
    "to_global" | "to_local" | "to_private" | "__to_global" | "__to_local" | "__to_private" => super::spirv::narrow_pointer(site, true),
    "prefetch" => site.nothing(),
    // What it prints is not modelled, but its format must be there.
    "printf" => {
        let (space, count) = (site.space(0)?, site.result.count);
        site.effect(move |context, [format]| context.port.locate(&format[0], space, 1, 1).map(|_| Row::from_elem(Scalar::Unknown, count)))
    },

    "work_group_all" | "work_group_any" | "sub_group_all" | "sub_group_any" | "sub_group_non_uniform_all" | "sub_group_non_uniform_any" => {
        collective::vote(site, scope(site), 0, site.name.ends_with("all"))
    },
    "sub_group_broadcast" | "sub_group_non_uniform_broadcast" | "sub_group_shuffle" | "work_group_broadcast" => {
        collective::shuffle(site, scope(site), 0, |_, source| source).filter(|_| site.shapes.len() == 2)
    },
    "sub_group_shuffle_xor" => collective::shuffle(site, Scope::Wave, 0, |lane, mask| lane ^ mask),
    "sub_group_shuffle_up" => collective::shuffle(site, Scope::Wave, 0, u64::wrapping_sub),
    "sub_group_shuffle_down" => collective::shuffle(site, Scope::Wave, 0, u64::saturating_add),
    "sub_group_broadcast_first" => collective::first(site, 0),
    "sub_group_elect" => site.meet(Scope::Wave, 0, |meeting, lane| smallvec![(lane == meeting.first()).into()]),
    "sub_group_ballot" => collective::ballot(site, 1, |meeting, lane| is_true(meeting.scalar(lane, 0))),
    "sub_group_non_uniform_all_equal" => collective::all_equal(site, 0),
    "sub_group_inverse_ballot" => collective::of_ballot(site, 0, |ballot, lane, _| Some(ballot >> lane & 1)),
    "sub_group_ballot_bit_extract" => collective::of_ballot(site, 0, |ballot, _, nth| Some(ballot >> (nth % 64) & 1)),
    "sub_group_ballot_bit_count" => collective::of_ballot(site, 0, |ballot, _, _| Some(ballot.count_ones().into())),
    "sub_group_ballot_inclusive_scan" => collective::of_ballot(site, 0, |ballot, lane, _| Some((ballot & ones(lane + 1)).count_ones().into())),
    "sub_group_ballot_exclusive_scan" => collective::of_ballot(site, 0, |ballot, lane, _| Some((ballot & ones(lane)).count_ones().into())),
    "sub_group_ballot_find_lsb" => collective::of_ballot(site, 0, |ballot, _, _| (ballot != 0).then(|| ballot.trailing_zeros().into())),
    "sub_group_ballot_find_msb" => collective::of_ballot(site, 0, |ballot, _, _| ballot.checked_ilog2().map(u64::from)),
    "work_group_reduce" | "sub_group_reduce" | "sub_group_non_uniform_reduce" => combine(site, Span::All),
    "work_group_scan_inclusive" | "sub_group_scan_inclusive" | "sub_group_non_uniform_scan_inclusive" => combine(site, Span::Inclusive),
    "work_group_scan_exclusive" | "sub_group_scan_exclusive" | "sub_group_non_uniform_scan_exclusive" => combine(site, Span::Exclusive),
    "sub_group_clustered_reduce" => combine(site, Span::cluster(site, 1)?),

    "abs" => site.numbers(|int, [a]| int.wrap(magnitude(a))),
    "abs_diff" => site.numbers(|int, [a, b]| int.wrap(magnitude(a - b))),
    "add_sat" => site.numbers(|int, [a, b]| int.saturate(a + b)),
    "sub_sat" => site.numbers(|int, [a, b]| int.saturate(a - b)),
    "hadd" => site.numbers(|int, [a, b]| int.wrap((a + b) >> 1)),
    "rhadd" => site.numbers(|int, [a, b]| int.wrap((a + b + 1) >> 1)),
    "mul_hi" => site.numbers(|int, [a, b]| int.wrap((a * b) >> int.bits)),
    "mad_hi" => site.numbers(|int, [a, b, c]| int.wrap(((a * b) >> int.bits) + c)),
    "mad_sat" => site.numbers(|int, [a, b, c]| int.saturate(a * b + c)),
    "mul24" => site.numbers(|int, [a, b]| if fit_24(int, [&a, &b]) { int.wrap(a * b) } else { Scalar::any(int.bits) }),
    "mad24" => site.numbers(|int, [a, b, c]| if fit_24(int, [&a, &b]) { int.wrap(a * b + c) } else { Scalar::any(int.bits) }),
    "max" => site.numbers(|int, [a, b]| int.wrap(a.max(b))).or_else(|| super::opencl_float::extreme(site)),
    "min" => site.numbers(|int, [a, b]| int.wrap(a.min(b))).or_else(|| super::opencl_float::extreme(site)),
    "clamp" => {
        let of_integers = site.numbers(|int, [a, low, high]| if low > high { Scalar::any(int.bits) } else { int.wrap(a.clamp(low, high)) });
        of_integers.or_else(|| super::opencl_float::clamp(site))
    },
    "clz" => site.signed(false).numbers(|int, [a]| zeros(int, &a, true)),
    "ctz" => site.signed(false).numbers(|int, [a]| zeros(int, &a, false)),
    "popcount" => site.signed(false).numbers(|_, [a]| Scalar::Known(a.magnitude().count_ones())),
    "rotate" => site.signed(false).numbers(|int, [a, by]| int.wrap((&a << int.bits | a) >> (int.bits - modulo(int, by)))),
    "upsample" => {
        let bits = site.int()?.bits;
        site.each(move |[high, low]| join(&[(low.clone(), bits), (high.clone(), bits)]))
    },

    "any" | "all" => {
        let (bits, op) = (site.int()?.bits, if site.name == "all" { BinaryOp::And } else { BinaryOp::Or });
        let Action::Whole(merged) = reduce(site, move |a, b| integer::binary(op, Flags::NONE, bits, a, b).unwrap_or(Scalar::Unknown))? else { return None };
        Some(Action::Whole(Box::new(move |x| Ok(smallvec![extract(&merged(x)?[0], bits, bits - 1, 1)]))))
    },
    "bitselect" => site.words(|[a, b, mask]| a & !mask | b & mask),
    "select" => {
        let (bits, is_vector) = (site.element(2)?.bits(), site.result.count > 1);
        site.each(move |[a, b, c]| Scalar::select(&if is_vector { extract(c, bits, bits - 1, 1) } else { is_true(c) }, b, a))
    },
    "shuffle" => site.whole(|[a, mask]| shuffled(a, mask)),
    "shuffle2" => site.whole(|[a, b, mask]| shuffled(&[a, b].concat(), mask)),
    "convert" => convert(site, site.is_signed, site.gives_signed),
}

fn scope(site: &Site) -> Scope {
    if site.name.starts_with("work") { Scope::Group } else { Scope::Wave }
}

fn combine(site: &Site, span: Span) -> Option<Action> {
    let word = site.call.name()?.unmangled()?.0.strip_prefix(site.name)?.strip_prefix('_')?;
    reduction::combine(site, scope(site), 0, Operation::named(site, word)?, span)
}

/// Implementations differ on whether a group that is smaller than a wave lowers it.
pub fn max_lanes(site: &Site) -> Option<Action> {
    site.effect(|context, []| {
        let size = context.id(Id::WaveSize, 0);
        Ok(smallvec![Scalar::Known(size).or(&Scalar::Known(size.min(context.group.items().into())))])
    })
}

fn fit_24(int: Int, numbers: [&num_bigint::BigInt; 2]) -> bool {
    numbers.iter().all(|number| Int { bits: 24, ..int }.holds(number))
}

fn shuffled(elements: &[Scalar], mask: &[Scalar]) -> Row {
    mask.iter().map(|index| lift_words([index], |[index]| elements[index as usize % elements.len()].clone())).collect()
}

pub fn convert(site: &Site, from_signed: bool, to_signed: bool) -> Option<Action> {
    let (from, to, saturates, round) = (site.element(0)?, site.result.element(), site.saturates, site.round);
    let (source, target) =
        (Int { bits: from.bits(), is_signed: from_signed }, Int { bits: to.bits(), is_signed: to_signed });
    match (from, to) {
        (Element::Float(_), Element::Float(_)) => site.floats(|rules, [a]| rules.convert(a)),
        (Element::Float(_), _) => site.floats(move |rules, [a]| {
            let beyond = |number| if saturates { target.saturate(number) } else { Scalar::any(target.bits) };
            rules.to_integer(target, round.unwrap_or(Round::TowardZero), a, beyond)
        }),
        (_, Element::Float(format)) => {
            let rules = Rules { round: round.unwrap_or(NEAREST), ..site.setting.rules(format) };
            site.each(move |[a]| rules.of_integer(source, a))
        }
        _ => site.each(move |[a]| source.apply([a], |[a]| if saturates { target.saturate(a) } else { target.wrap(a) })),
    }
}
