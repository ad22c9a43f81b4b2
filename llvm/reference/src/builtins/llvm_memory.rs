//! LLVM's generic intrinsics on memory.

use smallvec::smallvec;

use super::Site;
use crate::code::Action;
use crate::memory::object::Condition;
use crate::shape::Shape;
use crate::stop::{Misdeed, stop};
use crate::values::bits::extract;
use crate::values::integer;
use crate::values::scalar::{Pointer, Row, Scalar};

builtins! { site;
    "memcpy" | "memcpy.inline" | "memmove" => {
        let (spaces, aligns, may_overlap) = ([site.space(0)?, site.space(1)?], [align(site, 0), align(site, 1)], site.name == "memmove");
        site.effect(move |context, [to, from, size]| {
            let size @ 1.. = size[0].decided("the size of a copy")? else { return Ok(Row::new()) };
            let to = context.port.locate(&to[0], spaces[0], size, aligns[0])?;
            let from = context.port.locate(&from[0], spaces[1], size, aligns[1])?;
            let distance = to.range.start.abs_diff(from.range.start) as u64;
            if !may_overlap && to.object == from.object && (1..size).contains(&distance) {
                return stop(Misdeed::Overlap);
            }
            context.port.copy(&to, &from).map(|()| Row::new())
        })
    },
    "memset" | "memset.inline" => {
        let (space, align) = (site.space(0)?, align(site, 0));
        site.effect(move |context, [to, byte, size]| {
            let size @ 1.. = size[0].decided("the size of a `memset`")? else { return Ok(Row::new()) };
            let (to, byte) = (context.port.locate(&to[0], space, size, align)?, extract(&byte[0], 64, 0, 8));
            to.range.into_iter().try_for_each(|at| context.port.write(to.object, at..at + 1, &byte, None)).map(|()| Row::new())
        })
    },
    "lifetime.start" | "lifetime.end" => {
        let condition = if site.name.ends_with("start") { Condition::Writable } else { Condition::Dead };
        // Before LLVM 22 a size came first.
        Some(Action::Effect(Box::new(move |context, x| {
            if let Some([Scalar::Pointer(pointer)]) = x.last() && context.stack.contains(&pointer.object) {
                let object = context.port.memory.object_mut(pointer.object);
                object.clear(object.size());
                object.condition = condition;
            }
            Ok(Row::new())
        })))
    },
    // The token is how many `alloca`s there are, in a form that says nothing about any real address.
    "stacksave" => site.effect(|context, []| Ok(smallvec![Scalar::Pointer(Pointer { address: context.stack.len() as u64, object: 0, real_bits: 0 })])),
    "stackrestore" => site.effect(|context, [saved]| match saved[0] {
        Scalar::Pointer(Pointer { address: depth, object: 0, .. }) if depth <= context.stack.len() as u64 => {
            context.stack.drain(depth as usize..).for_each(|object| context.port.memory.free(object));
            Ok(Row::new())
        }
        ref other => Scalar::vague(&[other]).undecided("the operand of `llvm.stackrestore`"),
    }),
    "va_start" => {
        let space = site.space(0)?;
        site.effect(move |context, [list]| {
            context.port.store(&list[0], space, &context.list_shape().1, 1, std::slice::from_ref(context.variadic)).map(|()| Row::new())
        })
    },
    "va_copy" => {
        let spaces = [site.space(0)?, site.space(1)?];
        site.effect(move |context, [to, from]| {
            let shape = context.list_shape().1;
            let next = context.port.load(&from[0], spaces[1], &shape, 1)?;
            context.port.store(&to[0], spaces[0], &shape, 1, &next).map(|()| Row::new())
        })
    },
    "va_end" => site.nothing(),
    "masked.load" | "masked.gather" => masked(site, 0, site.result.clone()),
    "masked.store" | "masked.scatter" => masked(site, 1, site.shapes.first()?.clone()),
}

fn align(site: &Site, nth: usize) -> u64 {
    site.call.arguments[nth].attributes.number("align").unwrap_or(1)
}

/// The pointer is operand `at`, which is 1 for a store. Before LLVM 22 an alignment came between it and the mask.
fn masked(site: &Site, at: usize, data: Shape) -> Option<Action> {
    let (space, bits) = (site.element(at)?.space()?, site.element(at)?.bits());
    let (mask, element) = (site.shapes.len().checked_sub(2 - at)?, Shape::row(data.element(), 1));
    let is_well_formed =
        mask > at && data.bits().is_multiple_of(8) && site.shapes[mask..].iter().all(|shape| shape.count == data.count);
    is_well_formed.then_some(Action::Effect(Box::new(move |context, x| {
        let mut row = Row::new();
        for nth in 0..data.count {
            let by = Scalar::Known(if x[at].len() == 1 { nth as u64 * element.bytes } else { 0 });
            let pointer = integer::offset(bits, &x[at][nth.min(x[at].len() - 1)], &by);
            match (at, x[mask][nth].decided("a mask")? != 0) {
                (0, true) => row.extend(context.port.load(&pointer, space, &element, 1)?),
                (0, false) => row.push(x[mask + 1][nth].clone()),
                (_, true) => context.port.store(&pointer, space, &element, 1, &x[0][nth..=nth])?,
                (_, false) => {}
            }
        }
        Ok(row)
    })))
}
