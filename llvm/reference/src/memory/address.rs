//! Operations on pointers.

use num_bigint::BigUint;
use wavecheck_llvm_ir::{Flags, IntPredicate};

use super::Memory;
use crate::Chip;
use crate::stop::{Cause, Result, stop};
use crate::values::bits::{extract, join};
use crate::values::integer::{self, satisfies};
use crate::values::scalar::{Pointer, Scalar, ones, signed};
use crate::{Dialect, Region};

/// AMDGPU's address spaces for a buffer's descriptor, and for one with an offset.
pub const RESOURCE: u32 = 8;
pub const FAT_POINTER: u32 = 7;

/// What `getelementptr` adds to its base.
#[derive(Clone, Copy, Default)]
pub struct Offset {
    /// The sum so far, wrapped, and its least and greatest values on the way, which are not.
    total: i128,
    least: i128,
    most: i128,
    is_poison: bool,
}

impl Offset {
    /// Adds an index of `index_bits` bits, times a size. Addresses are computed in `bits` bits.
    pub fn add(&mut self, flags: Flags, bits: u32, index: u64, index_bits: u32, size: u64) {
        let (written, cut) = (signed(index, index_bits), signed(signed(index, index_bits) as u64, bits));
        let term = i128::from(cut) * i128::from(size);
        self.total = self.total.wrapping_add(term);
        (self.least, self.most) = (self.least.min(self.total), self.most.max(self.total));
        let fits = |number: i128| i128::from(signed(number as u64, bits)) == number;
        self.is_poison |=
            flags.has_any(Flags::INBOUNDS | Flags::NUSW) && !(written == cut && fits(term) && fits(self.total));
        self.is_poison |= flags.has(Flags::NUW) && (term < 0 || written != cut);
    }
}

impl Memory {
    /// A pointer that is only a number gets the provenance of the object that it points into, if there is one.
    pub fn with_provenance(&self, pointer: &Scalar, space: u32, item: u16) -> Scalar {
        let (Scalar::Known(_) | Scalar::Loose(_), Some(address)) = (pointer, pointer.exact()) else {
            return pointer.clone();
        };
        let region = self.dialect.region(space).unwrap_or(Region::Global);
        let holds = |&&index: &&u32| {
            let object = self.object(index);
            let is_own = object.owner.is_none_or(|owner| owner == item.into());
            object.region == region && is_own && address.wrapping_sub(object.address) <= object.size() as u64
        };
        self.placed
            .iter()
            .find(holds)
            .map_or(Scalar::Known(address), |&object| Scalar::Pointer(Pointer { address, object, real_bits: 64 }))
    }

    /// `getelementptr`, in an address space whose addresses are computed in `bits` bits.
    pub fn advance(&self, base: &Scalar, space: u32, bits: u32, offset: Offset, flags: Flags, item: u16) -> Scalar {
        let by = signed(offset.total as u64, bits) as u64;
        if offset.is_poison {
            return Scalar::Poison;
        } else if self.dialect.is_amdgpu && space == FAT_POINTER {
            let moved =
                extract(base, 160, 0, 32).exact().map(|offset| Scalar::Known(offset.wrapping_add(by) & ones(32)));
            return moved.map_or_else(
                || Scalar::vague(&[base]),
                |moved| join(&[(moved, 32), (extract(base, 160, 32, 128), 128)]),
            );
        }
        match self.with_provenance(base, space, item) {
            same if offset.least == 0 && offset.most == 0 => same,
            Scalar::Pointer(pointer) => {
                let object = self.object(pointer.object);
                let start = i128::from(pointer.address.wrapping_sub(object.address) as i64);
                let is_inside = start + offset.least >= 0 && start + offset.most <= object.size() as i128;
                match object.condition {
                    super::Condition::Missing => Scalar::Pointer(pointer),
                    _ if is_inside => Scalar::Pointer(Pointer { address: pointer.address.wrapping_add(by), ..pointer }),
                    _ if flags.has(Flags::INBOUNDS) => Scalar::Poison,
                    // Whether a narrow address wraps depends on where its object lies.
                    _ if bits < 64 && flags != Flags::NONE => Scalar::Unknown,
                    _ => {
                        let moved = object.address.wrapping_add(signed((start as u64).wrapping_add(by), bits) as u64);
                        let is_real = pointer.real_bits == 64;
                        Scalar::Pointer(Pointer {
                            address: if is_real { moved & ones(bits) } else { moved },
                            ..pointer
                        })
                    }
                }
            }
            Scalar::Known(address) if flags == Flags::NONE => Scalar::Known(address.wrapping_add(by) & ones(bits)),
            other => Scalar::vague(&[&other]),
        }
    }

    /// `addrspacecast`. `widths` are those of the two kinds of pointer.
    pub fn cast(&self, pointer: &Scalar, from: u32, to: u32, widths: [u32; 2], item: u16) -> Scalar {
        let dialect = self.dialect;
        if dialect.is_amdgpu && (from, to) == (RESOURCE, FAT_POINTER) {
            return join(&[(Scalar::Known(0), 32), (pointer.clone(), 128)]);
        }
        match self.with_provenance(pointer, from, item) {
            Scalar::Pointer(pointer) if widths[1] <= 64 => {
                let (object, wanted) = (self.object(pointer.object), dialect.region(to));
                // Only the low bits of a flat address are those of the work-group or private one.
                let keeps_address =
                    if object.region == Region::Global { widths[0] == widths[1] } else { wanted.is_some() };
                let real_bits = if keeps_address { object.real_bits } else { object.real_bits.min(12) };
                let is_elsewhere = wanted.is_some_and(|region| region != object.region);
                if is_elsewhere { Scalar::Unknown } else { Scalar::Pointer(Pointer { real_bits, ..pointer }) }
            }
            Scalar::Known(address) if address == dialect.invalid_address(from) => {
                Scalar::Known(dialect.invalid_address(to))
            }
            same @ Scalar::Known(_)
                if widths == [64, 64]
                    && [from, to]
                        .iter()
                        .all(|&space| dialect.region(space).is_none_or(|region| region == Region::Global)) =>
            {
                same
            }
            other => Scalar::vague(&[&other]),
        }
    }

    /// `icmp` of two pointers.
    pub fn compare(&self, predicate: IntPredicate, space: u32, bits: u32, a: &Scalar, b: &Scalar) -> Scalar {
        let is_equality = matches!(predicate, IntPredicate::Eq | IntPredicate::Ne);
        let is_inside = |pointer: &Pointer, past_end: u64| {
            let object = self.object(pointer.object);
            pointer.address.wrapping_sub(object.address) < (object.size() as u64).max(1) + past_end
        };
        match (a, b) {
            _ if a.exact().is_some() && b.exact().is_some() => {}
            (Scalar::Pointer(a), Scalar::Pointer(b))
                if a.object == b.object && (is_equality || is_inside(a, 1) && is_inside(b, 1)) =>
            {
                return satisfies(predicate, a.address.cmp(&b.address)).into();
            }
            (Scalar::Pointer(a), Scalar::Pointer(b)) if is_equality && is_inside(a, 0) && is_inside(b, 0) => {
                return (predicate == IntPredicate::Ne).into();
            }
            (Scalar::Pointer(pointer), &Scalar::Known(address))
            | (&Scalar::Known(address), Scalar::Pointer(pointer))
                if is_equality && is_inside(pointer, 1) && address == self.dialect.invalid_address(space) =>
            {
                return (predicate == IntPredicate::Ne).into();
            }
            _ => {}
        }
        integer::compare(predicate, Flags::NONE, bits, a, b)
    }
}

impl Dialect {
    /// The memory that an address space names, or `None` for the flat or generic one.
    pub fn region(self, space: u32) -> Option<Region> {
        match (self.is_amdgpu, space) {
            (true, 0) | (false, 4) => None,
            (true, 5) | (false, 0) => Some(Region::Private),
            (_, 3) => Some(Region::Shared),
            _ => Some(Region::Global),
        }
    }

    /// The address that a null flat pointer is cast to. AMDGPU has memory at 0 in its narrow spaces.
    fn invalid_address(self, space: u32) -> u64 {
        if self.is_amdgpu && matches!(space, 2 | 3 | 5) { ones(32) } else { 0 }
    }
}

/// The fields of a buffer's descriptor that every processor has.
pub struct Descriptor {
    pub base: u64,
    pub stride: u64,
    pub records: u64,
    /// `OOB_SELECT`, from gfx10 on.
    pub range_check: u64,
    /// Its last word, where that has the format.
    pub flags: u64,
}

impl Descriptor {
    pub fn read(bits: &Scalar, chip: Chip) -> Result<Descriptor> {
        let Some(number) = bits.number() else { return bits.undecided("a buffer's descriptor") };
        let field = |from: u32, width: u32| u64::try_from(&number >> from & BigUint::from(ones(width))).unwrap_or(0);
        // Swizzling, and adding the lane's number to the index.
        let is_wide = chip == Chip::Gfx1250;
        if if is_wide { field(122, 3) != 0 || field(126, 2) != 0 } else { field(62, 2) != 0 || field(119, 1) != 0 } {
            return stop(Cause::Undecided("where a swizzled buffer keeps an element"));
        }
        if is_wide {
            return Ok(Descriptor {
                base: field(0, 57),
                stride: field(108, 14),
                records: field(57, 45),
                range_check: 3,
                flags: 0,
            });
        }
        Ok(Descriptor {
            base: field(0, 48),
            stride: field(48, 14),
            records: field(64, 32),
            range_check: field(124, 2),
            flags: field(96, 32),
        })
    }

    /// The address of an access that every kind of range check lets through.
    pub fn address(&self, index: u64, offset: u64, bytes: u64) -> Result<Scalar> {
        let end = index * self.stride + offset + bytes;
        if end > self.records || self.stride != 0 && offset + bytes > self.stride || self.stride == 0 && index != 0 {
            return stop(Cause::Undecided("whether a buffer access is in range"));
        }
        Ok(Scalar::Known(self.base + end - bytes))
    }
}

/// The global pointer that a fat one stands for, if it is one.
pub fn through_buffer(pointer: &Scalar, space: u32, bytes: u64, chip: Chip) -> Result<Option<(Scalar, u32)>> {
    if space != FAT_POINTER || !matches!(pointer, Scalar::Wide(_)) {
        return Ok(None);
    }
    let offset = extract(pointer, 160, 0, 32).decided("an address")?;
    Ok(Some((Descriptor::read(&extract(pointer, 160, 32, 128), chip)?.address(0, offset, bytes)?, 1)))
}
