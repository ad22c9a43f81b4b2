//! OpenCL C's built-ins on memory.

use smallvec::smallvec;
use wavecheck_llvm_ir::RmwOp;

use super::{Site, atomics};
use crate::code::{Action, Scope};
use crate::memory::Port;
use crate::memory::order::Actor;
use crate::memory::strength::Strength;
use crate::shape::{Element, Shape};
use crate::values::float::Rules;
use crate::values::format::{Format, NEAREST};
use crate::values::integer;
use crate::values::scalar::{Row, Scalar, lift_words, ones};

builtins! { site;
    "vload" | "vload_half" | "vloada_half" => {
        let access = Access::new(site, 0, &site.result)?;
        let rules = site.result.element().format().map(|format| site.setting.rules(Format::Half).giving(Some(format)));
        site.effect(move |context, [index, pointer]| {
            let row = context.port.load(&access.address(&index[0], &pointer[0]), access.space, &access.shape, access.align)?;
            Ok(access.converted(rules, row))
        })
    },
    "vstore" | "vstore_half" | "vstorea_half" | "vstore_half_r" | "vstorea_half_r" => {
        let access = Access::new(site, 1, site.shapes.first()?)?;
        let stated = site.literal(3).and_then(|mode| super::rounding(["rte", "rtz", "rtp", "rtn"].get(mode as usize)?));
        let rules = site.rules().map(|rules| Rules { round: stated.or(site.round).unwrap_or(NEAREST), ..rules.giving(Some(Format::Half)) });
        site.effect(move |context, [data, index, pointer]| {
            let row = access.converted(rules, data.into());
            context.port.store(&access.address(&index[0], &pointer[0]), access.space, &access.shape, access.align, &row).map(|()| Row::new())
        })
    },
    "async_work_group_copy" | "async_work_group_strided_copy" => async_copy(site),
    "wait_group_events" => Some(Action::Barrier(Scope::Group, Strength::GROUP_FENCE)),

    "atomic_add" | "atomic_sub" | "atomic_xchg" | "atomic_min" | "atomic_max" | "atomic_and" | "atomic_or" | "atomic_xor"
    | "atom_add" | "atom_sub" | "atom_xchg" | "atom_min" | "atom_max" | "atom_and" | "atom_or" | "atom_xor"
    | "atomic_exchange" | "atomic_fetch_add" | "atomic_fetch_sub" | "atomic_fetch_min" | "atomic_fetch_max"
    | "atomic_fetch_and" | "atomic_fetch_or" | "atomic_fetch_xor" | "atomic_exchange_explicit" | "atomic_fetch_add_explicit"
    | "atomic_fetch_sub_explicit" | "atomic_fetch_min_explicit" | "atomic_fetch_max_explicit" | "atomic_fetch_and_explicit"
    | "atomic_fetch_or_explicit" | "atomic_fetch_xor_explicit" => {
        atomics::update(site, atomics::named(site, site.name.trim_end_matches("_explicit").rsplit('_').next()?)?, Some(1), strength(site, 2, 3))
    },
    "atomic_inc" | "atom_inc" => atomics::update(site, RmwOp::Add, None, Strength::RELAXED),
    "atomic_dec" | "atom_dec" => atomics::update(site, RmwOp::Sub, None, Strength::RELAXED),
    "atomic_cmpxchg" | "atom_cmpxchg" => atomics::compare_exchange(site, 1, 2, Strength::RELAXED),
    "atomic_load" | "atomic_load_explicit" => atomics::load(site, strength(site, 1, 2)),
    "atomic_init" | "atomic_store" | "atomic_store_explicit" => atomics::update(site, RmwOp::Xchg, Some(1), strength(site, 2, 3)),
    "atomic_compare_exchange_strong" | "atomic_compare_exchange_weak" | "atomic_compare_exchange_strong_explicit"
    | "atomic_compare_exchange_weak_explicit" => {
        let (spaces, shape) = ([site.space(0)?, site.space(1)?], Shape::row(site.element(2)?, 1));
        let strength = strength(site, 3, 5);
        site.effect(move |context, [pointer, expected, new]| {
            let wanted = context.port.load(&expected[0], spaces[1], &shape, 1)?;
            let [old, is_equal] = atomics::exchange(context, &pointer[0], spaces[0], None, shape.bits(), [&wanted[0], &new[0]], strength)?;
            context.port.store(&expected[0], spaces[1], &shape, 1, &[old])?;
            Ok(smallvec![is_equal])
        })
    },
}

/// Of an atomic with its order and its scope in these arguments. One of OpenCL 1 has neither, and is relaxed.
fn strength(site: &Site, order: usize, scope: usize) -> Strength {
    const SEQ_CST: u64 = 5;
    const DEVICE: u64 = 2;
    let argument = |nth, otherwise| if nth < site.shapes.len() { site.literal(nth) } else { Some(otherwise) };
    let is_ordered = ["_fetch_", "_exchange", "_load", "_store"].iter().any(|word| site.name.contains(word));
    let strength = Strength::of_opencl(argument(order, if is_ordered { SEQ_CST } else { 0 }), argument(scope, DEVICE));
    Strength { is_one_space: true, ..strength }
}

/// It is made at once, but by no work-item, so whatever touches its memory before the wait races with it.
fn async_copy(site: &Site) -> Option<Action> {
    const SHARED: u32 = 3;
    let (spaces, bytes, is_strided) =
        ([site.space(0)?, site.space(1)?], site.first_bytes?, site.name.contains("strided"));
    let (bits, count) = ([site.element(0)?.bits(), site.element(1)?.bits()], site.result.count);
    site.effect(move |context, [to, from, elements, stride]| {
        let elements = if context.port.actor.item == 0 { elements[0].decided("the size of a copy")? } else { 0 };
        let stride = if is_strided { stride[0].decided("the stride of a copy")? } else { 1 };
        let actor = Actor { item: u16::MAX, wave: u8::MAX, ..context.port.actor };
        let mut port = Port { actor, ..context.port.again() };
        for nth in 0..elements {
            let [to, from] = [(0, &to[0]), (1, &from[0])].map(|(side, start)| {
                let offset = (nth * bytes).wrapping_mul(if spaces[side] == SHARED { 1 } else { stride });
                let pointer = integer::offset(bits[side], start, &Scalar::Known(offset & ones(bits[side])));
                port.locate(&pointer, spaces[side], bytes, 1)
            });
            port.copy(&to?, &from?)?;
        }
        Ok(Row::from_elem(Scalar::Unknown, count))
    })
}

/// What a `vload` or a `vstore` accesses.
struct Access {
    space: u32,
    pointer_bits: u32,
    shape: Shape,
    stride: u64,
    align: u64,
    converts: bool,
}

impl Access {
    /// The index is operand `at`, and the pointer follows it.
    fn new(site: &Site, at: usize, data: &Shape) -> Option<Access> {
        let (converts, is_aligned) = (site.name.contains("half"), site.name.contains("a_half"));
        let shape = Shape::row(if converts { Element::Float(Format::Half) } else { data.element() }, data.count);
        let stride = if is_aligned { shape.bytes.next_power_of_two() } else { shape.bytes };
        let align = if is_aligned { stride } else { u64::from(shape.bits() / 8).next_power_of_two() };
        Some(Access {
            space: site.space(at + 1)?,
            pointer_bits: site.element(at + 1)?.bits(),
            shape,
            stride,
            align,
            converts,
        })
    }

    fn address(&self, index: &Scalar, pointer: &Scalar) -> Scalar {
        let bytes =
            lift_words([index], |[index]| Scalar::Known(index.wrapping_mul(self.stride) & ones(self.pointer_bits)));
        integer::offset(self.pointer_bits, pointer, &bytes)
    }

    fn converted(&self, rules: Option<Rules>, row: Row) -> Row {
        rules
            .filter(|_| self.converts)
            .map_or(row.clone(), |rules| row.iter().map(|value| rules.convert(value)).collect())
    }
}
