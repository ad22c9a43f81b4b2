//! Memory: objects, and the checked accesses to them.

pub mod address;
pub mod flags;
pub mod object;
pub mod order;
pub mod races;
pub mod strength;

use std::ops::Range;
use std::rc::Rc;

use object::{Condition, Object, Pieces};
use order::Actor;
use races::{Access, Atomicity, PLAIN, Races};
use strength::Strength;

use crate::shape::Shape;
use crate::stop::{Cause, Lack, Misdeed, Result, stop};
use crate::values::bits::{extract, join, regroup};
use crate::values::scalar::{Pointer, Row, Scalar};
use crate::{Chip, Dialect, MAX_MEMORY_BYTES, Region};

/// The addresses that we make up are this far apart, so that a stale or stray pointer reaches nothing.
const STRIDE: u64 = 1 << 29;

/// Copying it is cheap: an object is shared until it is written.
#[derive(Clone)]
pub struct Memory {
    objects: Vec<Rc<Object>>,
    /// Those with real addresses, which a pointer with no provenance can reach.
    placed: Vec<u32>,
    /// Dead ones, whose places and buffers can be used again.
    spare: Vec<u32>,
    bytes: u64,
    next_address: u64,
    pub dialect: Dialect,
    pub chip: Chip,
}

/// Where an access goes, once it is known to be allowed.
#[derive(Clone)]
pub struct Place {
    pub object: u32,
    pub range: Range<usize>,
}

/// A work-item's way to memory.
pub struct Port<'a> {
    pub memory: &'a mut Memory,
    /// A launch of one work-item has none.
    pub races: Option<&'a mut Races>,
    pub actor: Actor,
    /// Whether it serves a trial run, which ends at any access to what others can change.
    pub is_probe: bool,
}

impl Memory {
    pub fn new(dialect: Dialect, chip: Chip) -> Memory {
        Memory {
            objects: Vec::new(),
            placed: Vec::new(),
            spare: Vec::new(),
            bytes: 0,
            next_address: 1 << 62,
            dialect,
            chip,
        }
    }

    pub fn object(&self, object: u32) -> &Object {
        &self.objects[object as usize]
    }

    pub fn object_mut(&mut self, object: u32) -> &mut Object {
        Rc::make_mut(&mut self.objects[object as usize])
    }

    pub fn count(&self) -> u32 {
        self.objects.len() as u32
    }

    /// Whether a copy of this memory has had nothing done to what is alive in either.
    pub fn has_same_objects(&self, copy: &Memory) -> bool {
        let is_dead = |object: &Object| object.condition == Condition::Dead;
        std::iter::zip(&self.objects, &copy.objects).all(|(a, b)| Rc::ptr_eq(a, b) || is_dead(a) && is_dead(b))
    }

    fn reserve(&mut self, size: u64) -> Result<usize> {
        if size > MAX_MEMORY_BYTES - self.bytes {
            return stop(Lack::Limit("bytes of memory", MAX_MEMORY_BYTES));
        }
        self.bytes += size;
        Ok(size as usize)
    }

    /// An undef object whose address a compiler would choose.
    pub fn allocate(&mut self, name: &Rc<str>, region: Region, size: u64, align: u64) -> Result<Pointer> {
        let (size, real_bits) = (self.reserve(size)?, align.trailing_zeros().min(STRIDE.ilog2()) as u8);
        self.next_address = self.next_address.wrapping_add(STRIDE);
        let address = self.next_address;
        let Some(index) = self.spare.pop() else {
            self.objects.push(Object::new(name.clone(), region, address, real_bits, size).into());
            return Ok(self.start(self.count() - 1));
        };
        let object = self.object_mut(index);
        (object.name, object.region, object.address) = (name.clone(), region, address);
        (object.real_bits, object.condition) = (real_bits, Condition::Writable);
        object.clear(size);
        Ok(self.start(index))
    }

    /// An object that has the same address on the target.
    pub fn place(&mut self, name: &str, region: Region, address: u64, bytes: Vec<u8>) -> Result<u32> {
        self.reserve(bytes.len() as u64)?;
        let mut object = Object::new(name.into(), region, address, 64, 0);
        object.set(bytes);
        self.placed.push(self.count());
        self.objects.push(object.into());
        Ok(self.count() - 1)
    }

    pub fn free(&mut self, object: u32) {
        self.bytes -= self.object(object).size() as u64;
        self.object_mut(object).condition = Condition::Dead;
        self.spare.push(object);
    }

    /// A pointer to an object's first byte.
    pub fn start(&self, object: u32) -> Pointer {
        Pointer { address: self.object(object).address, object, real_bits: self.object(object).real_bits }
    }

    /// Writes a value with no checks, as an initialiser does.
    pub fn initialise(&mut self, object: u32, offset: usize, shape: &Shape, elements: &[Scalar]) {
        let object = self.object_mut(object);
        each_piece(shape, elements, |range, value| object.write(offset + range.start..offset + range.end, value));
    }
}

/// Cuts a value into whole bytes, and gives each piece with its range.
fn each_piece(shape: &Shape, mut elements: &[Scalar], mut visit: impl FnMut(Range<usize>, &Scalar)) {
    for run in shape.runs.iter() {
        let Some((these, rest)) = elements.split_at_checked(run.count as usize) else { return };
        let (bits, start) = (run.element.bits(), run.offset as usize);
        let (pieces, size) = if bits % 8 == 0 { (None, bits as usize / 8) } else { (Some(regroup(these, bits, 8)), 1) };
        let spare_bits = (bits * run.count).wrapping_neg() % 8;
        let pieces = pieces.as_deref().unwrap_or(these);
        for (nth, piece) in pieces.iter().enumerate() {
            // The LangRef leaves the rest of a last byte unspecified.
            let padded = (spare_bits != 0 && nth + 1 == pieces.len())
                .then(|| join(&[(piece.clone(), 8 - spare_bits), (Scalar::any(spare_bits), spare_bits)]));
            visit(start + nth * size..start + (nth + 1) * size, padded.as_ref().unwrap_or(piece));
        }
        elements = rest;
    }
}

/// Puts a value together from the ranges that `read` is asked for.
pub fn assemble(shape: &Shape, mut read: impl FnMut(Range<usize>) -> Scalar) -> Row {
    let mut row = Row::new();
    for run in shape.runs.iter() {
        let (bits, start) = (run.element.bits(), run.offset as usize);
        for nth in 0..run.count {
            let (from, to) = (nth * bits, (nth + 1) * bits);
            let range = start + from as usize / 8..start + to.div_ceil(8) as usize;
            row.push(extract(&read(range.clone()), 8 * range.len() as u32, from % 8, bits));
        }
    }
    row
}

impl Port<'_> {
    /// A way to memory for what no work-item does.
    pub fn unwatched(memory: &mut Memory) -> Port<'_> {
        Port { memory, races: None, actor: Actor::default(), is_probe: false }
    }

    /// The same port, for a shorter time.
    pub fn again(&mut self) -> Port<'_> {
        Port { memory: self.memory, races: self.races.as_deref_mut(), ..*self }
    }

    /// Checks an access through a pointer of an address space.
    pub fn locate(&self, pointer: &Scalar, space: u32, bytes: u64, align: u64) -> Result<Place> {
        if let Some((pointer, space)) = address::through_buffer(pointer, space, bytes, self.memory.chip)? {
            return self.locate(&pointer, space, bytes, align);
        }
        let Pointer { address, object: index, .. } = match self.memory.with_provenance(pointer, space, self.actor.item)
        {
            Scalar::Pointer(pointer) => pointer,
            other => return stop(Misdeed::Wild { address: other.decided("an address")?, space }),
        };
        let object = self.memory.object(index);
        let (offset, size, name) =
            (address.wrapping_sub(object.address), object.size() as u64, || object.name.to_string());
        let is_reachable = self.memory.dialect.region(space).is_none_or(|region| region == object.region);
        if object.condition == Condition::Missing {
            stop(Lack::External(name()))
        } else if object.condition == Condition::Dead || !is_reachable {
            stop(Misdeed::Unreachably { object: name() })
        } else if self.is_probe && object.is_common() {
            stop(Cause::Undecided("the end of a wait"))
        } else if offset > size || bytes > size - offset {
            stop(Misdeed::OutOfBounds { object: name(), offset: offset as i64, bytes, size })
        } else if address & align.saturating_sub(1) != 0 || align.trailing_zeros() > object.real_bits.into() {
            stop(Misdeed::Misaligned { object: name(), offset, align })
        } else {
            Ok(Place { object: index, range: offset as usize..(offset + bytes) as usize })
        }
    }

    /// An access as the search for races sees it, if it could be part of one.
    pub fn access(&self, index: u32, range: Range<usize>) -> Option<Access> {
        let object = self.memory.object(index);
        let access = Access { actor: self.actor, object: index, region: object.region, range };
        (self.races.is_some() && object.is_common()).then_some(access)
    }

    pub fn fence(&mut self, strength: &Strength) {
        self.races.iter_mut().for_each(|races| races.order.fence(&self.actor, strength));
    }

    fn is_racing_load(&mut self, object: u32, range: Range<usize>) -> bool {
        self.access(object, range).zip(self.races.as_mut()).is_some_and(|(access, races)| races.load(&access))
    }

    pub fn read(&mut self, object: u32, range: Range<usize>) -> Scalar {
        if self.is_racing_load(object, range.clone()) {
            Scalar::Unknown
        } else {
            self.memory.object(object).read(range)
        }
    }

    pub fn write(
        &mut self,
        object: u32,
        range: Range<usize>,
        mut value: &Scalar,
        atomic: Option<Atomicity>,
    ) -> Result<()> {
        if self.memory.object(object).condition == Condition::Constant {
            return stop(Misdeed::Constant { object: self.memory.object(object).name.to_string() });
        }
        if let Some((access, races)) = self.access(object, range.clone()).zip(self.races.as_mut()) {
            let old = || self.memory.object(object).read(range.clone());
            let earlier = atomic.and_then(|_| races.stores(&access));
            // Work-items often all store the same thing, which is then there in any order.
            if races.store(&access, atomic) && (atomic.is_some_and(|it| it.commutes != PLAIN) || old() != *value) {
                (races.has_mattered, value) = (true, &Scalar::Unknown);
            }
            if let Some((atomic, earlier)) = atomic.zip(earlier) {
                races.raise(&access, (old(), earlier), value, &atomic.strength);
            }
        }
        self.memory.object_mut(object).write(range, value);
        Ok(())
    }

    pub fn load(&mut self, pointer: &Scalar, space: u32, shape: &Shape, align: u64) -> Result<Row> {
        let Place { object, range } = self.locate(pointer, space, shape.bytes, align)?;
        Ok(assemble(shape, |part| self.read(object, range.start + part.start..range.start + part.end)))
    }

    pub fn store(
        &mut self,
        pointer: &Scalar,
        space: u32,
        shape: &Shape,
        align: u64,
        elements: &[Scalar],
    ) -> Result<()> {
        let Place { object, range } = self.locate(pointer, space, shape.bytes, align)?;
        let (mut outcome, mut end) = (Ok(()), 0);
        let mut write = |part: Range<usize>, value: &Scalar| {
            if outcome.is_ok() && !part.is_empty() {
                outcome = self.write(object, range.start + part.start..range.start + part.end, value, None);
            }
        };
        // A struct's padding becomes undef.
        each_piece(shape, elements, |part, value| {
            write(std::mem::replace(&mut end, part.end)..part.start, &Scalar::Undef);
            write(part, value);
        });
        write(end..range.len(), &Scalar::Undef);
        outcome
    }

    /// Reads, changes and writes one element in one step. It gives what was there, if that is wanted.
    pub fn update(
        &mut self,
        place: Place,
        atomic: Atomicity,
        is_wanted: bool,
        change: impl FnOnce(&Scalar) -> Result<Scalar>,
    ) -> Result<Scalar> {
        let Place { object, range } = place;
        let old = self.memory.object(object).read(range.clone());
        let is_racing = is_wanted && self.is_racing_load(object, range.clone());
        self.write(object, range, &change(&old)?, Some(atomic))?;
        Ok(if is_racing { Scalar::Unknown } else { old })
    }

    pub fn copy(&mut self, to: &Place, from: &Place) -> Result<()> {
        let pieces: Pieces = self.memory.object(from.object).pieces(from.range.clone());
        let mut at = 0;
        for (value, bits) in pieces {
            let part = |place: &Place| place.range.start + at..place.range.start + at + bits as usize / 8;
            let value = if self.is_racing_load(from.object, part(from)) { Scalar::Unknown } else { value };
            self.write(to.object, part(to), &value, None)?;
            at += bits as usize / 8;
        }
        Ok(())
    }
}
