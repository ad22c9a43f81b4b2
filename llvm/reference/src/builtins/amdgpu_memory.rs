//! AMDGPU's intrinsics on buffers and on work-group memory.

use smallvec::smallvec;
use wavecheck_llvm_ir::RmwOp;

use super::Site;
use super::atomics::{self, Update};
use crate::Chip;
use crate::code::Action;
use crate::memory::address::Descriptor;
use crate::memory::strength::Strength;
use crate::run::context::{Context, Id};
use crate::shape::Shape;
use crate::stop::{Cause, Result, stop};
use crate::values::bits::{extract, join, regroup};
use crate::values::integer;
use crate::values::scalar::{Row, Scalar};

pub const GLOBAL: u32 = 1;
const RELAXED: Strength = Strength::RELAXED;

builtins! { site;
    "make.buffer.rsrc" => {
        let (is_fat, count_bits) = (site.result.bits() == 160, site.element(2)?.bits());
        let is_wide = site.setting.options.chip == Chip::Gfx1250;
        site.each(move |[base, stride, records, flags]| {
            let fields = match is_wide {
                true => vec![(extract(base, 64, 0, 57), 57), (extract(records, count_bits, 0, 45), 45), (Scalar::Known(0), 6), (stride.clone(), 16), (extract(flags, 32, 0, 4), 4)],
                false => vec![(extract(base, 64, 0, 48), 48), (stride.clone(), 16), (extract(records, count_bits, 0, 32), 32), (flags.clone(), 32)],
            };
            join(&[(Scalar::Known(0), 32), (join(&fields), 128)][usize::from(!is_fat)..])
        }).filter(|_| count_bits >= if is_wide { 45 } else { 32 })
    },
    "raw.buffer.load" | "raw.ptr.buffer.load" | "struct.buffer.load" | "struct.ptr.buffer.load" | "raw.atomic.buffer.load"
    | "raw.ptr.atomic.buffer.load" | "struct.atomic.buffer.load" | "struct.ptr.atomic.buffer.load" | "s.buffer.load" => {
        let (address, shape) = (Address::new(site, 0, &site.result)?, site.result.clone());
        Some(Action::Effect(Box::new(move |context, x| match address.find(context, x)? {
            Some(pointer) => context.port.load(&pointer, GLOBAL, &shape, address.align),
            None => Ok(Row::from_elem(Scalar::Known(0), shape.count)),
        })))
    },
    "raw.buffer.store" | "raw.ptr.buffer.store" | "struct.buffer.store" | "struct.ptr.buffer.store" => {
        let shape = site.shapes.first()?.clone();
        let address = Address::new(site, 1, &shape)?;
        Some(Action::Effect(Box::new(move |context, x| {
            address.find(context, x)?.map_or(Ok(()), |pointer| context.port.store(&pointer, GLOBAL, &shape, address.align, x[0])).map(|()| Row::new())
        })))
    },
    "raw.buffer.atomic" | "raw.ptr.buffer.atomic" | "struct.buffer.atomic" | "struct.ptr.buffer.atomic" => buffer_atomic(site),
    "load.to.lds" | "global.load.lds" => {
        let (space, size, offset) = (site.space(0)?, site.literal(2).filter(|&size| size == 4 || size == 16)?, site.literal(3)?);
        let bits = site.element(0)?.bits();
        site.effect(move |context, [from, to]| {
            let lane = context.id(Id::Lane, 0);
            let from = context.port.locate(&integer::offset(bits, &from[0], &Scalar::Known(offset)), space, size, 4)?;
            let to = context.port.locate(&integer::offset(32, &to[0], &Scalar::Known(offset + lane * size)), 3, size, 4)?;
            context.port.copy(&to, &from).map(|()| Row::new())
        }).filter(|_| offset < 1 << 12 && bits == 64)
    },
    "global.load.monitor.b32" | "global.load.monitor.b64" | "global.load.monitor.b128" | "flat.load.monitor.b32"
    | "flat.load.monitor.b64" | "flat.load.monitor.b128" => {
        let (space, shape) = (site.space(0)?, site.result.clone());
        site.effect(move |context, [pointer]| context.port.load(&pointer[0], space, &shape, 4))
    },
    "ds.fadd" | "global.atomic.fadd" | "flat.atomic.fadd" => atomics::update(site, RmwOp::FAdd, Some(1), RELAXED),
    "ds.fmin" | "global.atomic.fmin" | "flat.atomic.fmin" | "global.atomic.fmin.num" | "flat.atomic.fmin.num" => atomics::update(site, RmwOp::FMin, Some(1), RELAXED),
    "ds.fmax" | "global.atomic.fmax" | "flat.atomic.fmax" | "global.atomic.fmax.num" | "flat.atomic.fmax.num" => atomics::update(site, RmwOp::FMax, Some(1), RELAXED),
    "atomic.inc" => atomics::update(site, RmwOp::UIncWrap, Some(1), RELAXED),
    "atomic.dec" => atomics::update(site, RmwOp::UDecWrap, Some(1), RELAXED),
    "atomic.cond.sub.u32" => atomics::update(site, RmwOp::USubCond, Some(1), RELAXED),
    "global.atomic.csub" => atomics::update(site, RmwOp::USubSat, Some(1), RELAXED),
}

fn buffer_atomic(site: &Site) -> Option<Action> {
    let (name, shape) = (site.call.name()?.text(), site.result.clone());
    let op = match name.split_once(".atomic.")?.1.split('.').next()? {
        "cmpswap" => None,
        "inc" => Some(RmwOp::UIncWrap),
        "dec" => Some(RmwOp::UDecWrap),
        word => Some(atomics::named(site, word)?),
    };
    let address = Address::new(site, 1 + usize::from(op.is_none()), &shape).filter(|_| site.shapes[0] == shape)?;
    let update = Update::new(&site.setting, op.unwrap_or(RmwOp::Xchg), shape.clone(), RELAXED)?;
    Some(Action::Effect(Box::new(move |context, x| match (address.find(context, x)?, op) {
        (None, _) => Ok(Row::from_elem(Scalar::Unknown, shape.count)),
        (Some(pointer), Some(_)) => update.run(context, &pointer, GLOBAL, None, x[0]),
        (Some(pointer), None) => {
            atomics::exchange(context, &pointer, GLOBAL, None, shape.bits(), [&x[1][0], &x[0][0]], RELAXED)
                .map(|[old, _]| smallvec![old])
        }
    })))
}

/// Where a buffer intrinsic's operands are, from its descriptor on, and what it accesses.
#[derive(Clone, Copy)]
pub struct Address {
    descriptor: usize,
    descriptor_bits: u32,
    has_index: bool,
    is_scalar: bool,
    bytes: u64,
    align: u64,
    generation: u32,
}

impl Address {
    pub fn new(site: &Site, descriptor: usize, data: &Shape) -> Option<Address> {
        let (has_index, is_scalar) = (site.name.starts_with("struct"), site.name.starts_with("s."));
        let policy = descriptor + 3 + usize::from(has_index) + usize::from(site.name.contains("tbuffer"))
            - usize::from(is_scalar);
        let generation = site.setting.options.generation;
        // The bit that asks for swizzling moved in gfx12.
        let is_swizzled = site.literal(policy)? & if generation >= 12 { 1 << 6 } else { 1 << 3 } != 0;
        let is_plain = data.runs.len() == 1
            && data.bits().is_multiple_of(8)
            && site.shapes[..policy].iter().all(|shape| shape.count > 0);
        let (descriptor_bits, bytes, align) =
            (site.element(descriptor)?.bits(), data.bytes, data.bytes.next_power_of_two().min(4));
        (is_plain && !is_swizzled).then_some(Address {
            descriptor,
            descriptor_bits,
            has_index,
            is_scalar,
            bytes,
            align,
            generation,
        })
    }

    pub fn of_words(self, count: usize) -> Address {
        Address { bytes: 4 * count as u64, ..self }
    }

    pub fn descriptor(&self, context: &Context, x: &[&[Scalar]]) -> Result<Descriptor> {
        Descriptor::read(&regroup(x[self.descriptor], self.descriptor_bits, 128).remove(0), context.port.memory.chip)
    }

    /// The global address of an access that must be in range.
    pub fn inside(&self, context: &mut Context, x: &[&[Scalar]]) -> Result<Scalar> {
        self.find(context, x)?.map_or_else(|| stop(Cause::Undecided("what a format gives out of range")), Ok)
    }

    /// The global address, or `None` if the access is out of range and is dropped.
    fn find(&self, context: &mut Context, x: &[&[Scalar]]) -> Result<Option<Scalar>> {
        let descriptor = self.descriptor(context, x)?;
        let operand = |nth: usize| x[self.descriptor + nth][0].decided("an offset into a buffer");
        let first_offset = 1 + usize::from(self.has_index);
        let (index, offset) = (if self.has_index { operand(1)? } else { 0 }, operand(first_offset)?);
        let scalar_offset = if self.is_scalar { 0 } else { operand(first_offset + 1)? };
        let checks_offset = descriptor.stride == 0
            && !self.has_index
            && (matches!(self.generation, 8 | 9) || descriptor.range_check == 3);
        // LLVM splits a constant off the offset, so one that is near the end of its range may wrap.
        if checks_offset
            && !self.is_scalar
            && (descriptor.records..0xf000_0000).contains(&offset)
            && scalar_offset < 1 << 24
        {
            *context.saw_waves = true;
            return Ok(None);
        }
        descriptor.address(index, offset + scalar_offset, self.bytes).map(Some)
    }
}
