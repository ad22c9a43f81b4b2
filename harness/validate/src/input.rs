//! One launch's inputs, and the memory that its pointers lead to.

use std::collections::HashMap;
use std::ops::Range;

use num_bigint::BigUint;
use wavecheck_ir::callee::{Element, Passed};
use wavecheck_ir::layout::AddressMap;
use wavecheck_llvm_ir::Argument as Promise;
use wavecheck_reference::{Argument, Geometry, Misdeed, Program, Region, WordFormat};

use crate::Reason;
use crate::draw::{Dice, Temper};
use crate::habits::{SHARED_SINK_BYTES, SHARED_WINDOW, SINK_BYTES, address_map};
use crate::signature::{Kind, Signature, element, scalars};

/// The size of the buffer that pointers to global memory point into. It is the second that a device gets.
pub const ARENA_BYTES: u64 = 4 << 20;
/// The part of each lane's private memory that frontends leave to arguments.
pub const PRIVATE_WINDOW: Range<u64> = 16..4096;
/// AMDGPU's address spaces for a buffer's descriptor with an offset, and without.
const FAT_POINTER: u32 = 7;
const RESOURCE: u32 = 8;
/// The distance between the elements of a buffer that is accessed by index.
const STRIDE: u64 = 64;
/// A pointer's memory starts this large, and grows to what the function asks for.
const FIRST_BYTES: u64 = 64;

#[derive(Clone)]
pub struct Input {
    pub geometry: Geometry,
    /// A kernel has one list of arguments. Any other function has one for each lane that calls it.
    pub lanes: Vec<Option<Vec<Argument>>>,
    pub objects: Vec<Object>,
}

impl Input {
    /// Whether it has work-group memory that no argument leads to, from address 0 on.
    pub fn has_all_shared(&self) -> bool {
        self.objects.iter().any(|object| object.region == Region::Shared && object.address == 0)
    }

    /// The object that one of a lane's pointers leads to.
    pub fn pointee(&self, lane: usize, pointer: &[u8]) -> Option<&Object> {
        let address = BigUint::from_bytes_le(pointer);
        self.objects.iter().find(|it| {
            BigUint::from(it.address + it.start) == address && it.lane.is_none_or(|owner| owner as usize == lane)
        })
    }
}

/// A value as it lies in memory.
pub fn in_memory(passed: &Passed, argument: &Argument, size: usize) -> Vec<u8> {
    let mut bytes = match argument {
        Argument::Elements(elements) => {
            let placed = std::iter::zip(scalars(passed), elements).map(|((piece, nth), bytes)| {
                BigUint::from_bytes_le(bytes) << (8 * piece.in_memory + nth * piece.element.bits())
            });
            placed.fold(BigUint::ZERO, |all, bits| all | bits).to_bytes_le()
        }
        Argument::Bytes(bytes) => bytes.clone(),
        Argument::Shared(_) => Vec::new(),
    };
    bytes.resize(size, 0);
    bytes
}

#[derive(Clone)]
pub struct Object {
    /// What a report calls it, such as `%out`.
    pub name: String,
    pub region: Region,
    /// As a pointer has it, and where in it its pointer points.
    pub address: u64,
    pub start: u64,
    /// The lane that it is for, unless it is for all.
    pub lane: Option<u32>,
    pub element: Element,
    pub bytes: Vec<u8>,
}

/// Where each region's objects may lie, as pointers have it.
#[derive(Clone)]
pub struct Rooms([Range<u64>; 3]);

impl Rooms {
    pub fn new(program: &Program) -> Rooms {
        let map = address_map(program.layout());
        let arena = map.place_buffer(1, Some(map.place_buffer(0, None, SINK_BYTES) + SINK_BYTES), ARENA_BYTES);
        let [shared, private] = [Region::Shared, Region::Private].map(|region| aperture(program, &map, region));
        Rooms([
            arena..arena + ARENA_BYTES,
            shared + SHARED_WINDOW.start + SHARED_SINK_BYTES..shared + SHARED_WINDOW.end,
            private + PRIVATE_WINDOW.start..private + PRIVATE_WINDOW.end,
        ])
    }

    /// The address of a new object. A gap follows each, so that a store just past it lands in no other.
    pub fn take(&mut self, region: Region, bytes: u64) -> Option<u64> {
        let room = &mut self.0[region as usize];
        let address = room.start.next_multiple_of(if region == Region::Global { 256 } else { 64 });
        (address + bytes <= room.end).then(|| room.start = address + bytes + 1).map(|()| address)
    }
}

/// What a pointer adds to an offset into a region. SPIR-V's pointers are all generic addresses here.
pub fn aperture(program: &Program, map: &AddressMap, region: Region) -> u64 {
    match region {
        Region::Shared if !program.dialect().is_amdgpu => map.shared_aperture,
        Region::Private if !program.dialect().is_amdgpu => map.private_aperture,
        _ => 0,
    }
}

/// How far before and after itself each pointer has been seen to reach, by the name of its memory.
#[derive(Default)]
pub struct Extents {
    reaches: HashMap<String, (u64, u64)>,
    /// Whether it makes addresses in work-group memory from plain numbers, as shaders do.
    pub has_all_shared: bool,
}

impl Extents {
    fn of(&self, name: &str) -> (u64, u64) {
        self.reaches.get(name).copied().unwrap_or((0, FIRST_BYTES))
    }

    /// Grows the memory that an access missed by at most `reach`, and says whether it did.
    pub fn learn(&mut self, misdeed: &Misdeed, input: &Input, reach: u64) -> bool {
        let Misdeed::OutOfBounds { object, offset, bytes, .. } = misdeed else { return false };
        let Some(missed) = input.objects.iter().find(|it| it.name == *object && !it.name.contains(' ')) else {
            return false;
        };
        let (offset, old) = (offset.saturating_sub(missed.start as i64), self.of(object));
        let most = [ARENA_BYTES / 4, 0x6000, 0xe00][missed.region as usize].min(reach);
        let (before, after) = (offset.min(0).unsigned_abs(), offset.max(0) as u64 + bytes);
        let round = |bytes: u64| {
            // A loop goes on past its first miss.
            if bytes == 0 {
                0
            } else {
                (bytes * if bytes > 256 { 2 } else { 1 })
                    .next_power_of_two()
                    .max(256)
                    .min(most.max(bytes.next_multiple_of(256)))
            }
        };
        let is_near = before.max(after) <= most && (before > old.0 || after > old.1);
        is_near
            .then(|| self.reaches.insert(object.clone(), (old.0.max(round(before)), old.1.max(round(after)))))
            .is_some()
    }
}

/// Draws the inputs of one launch.
pub struct Maker<'a, 'm> {
    pub signature: &'a Signature<'m>,
    pub program: &'a Program<'m>,
    pub extents: &'a Extents,
    pub dice: &'a mut Dice,
    pub temper: Temper,
    pub generation: u32,
    pub rooms: Rooms,
    pub objects: Vec<Object>,
    /// How many more bytes of memory are worth filling.
    pub budget: u64,
    /// A bit for each parameter that all lanes share in this launch, though they need not.
    pub shared: u64,
}

impl Maker<'_, '_> {
    /// Lanes take part for as long as there is room for their memory. One may start from a list that did well before:
    /// its own in the launch that is the `model`, or else any of the `favourites`.
    pub fn input(
        mut self,
        geometry: Geometry,
        mask: u64,
        favourites: &[Vec<Argument>],
        model: &[Option<Vec<Argument>>],
    ) -> Result<Input, Reason> {
        let signature = self.signature;
        for record in &signature.survey.records {
            let element = element(&record.ty, self.program.layout()).unwrap_or(Element::Integer { bits: 32 });
            let bytes = self.contents(element, record.bytes, None, None).unwrap_or_default();
            self.objects.push(Object {
                name: record.name.clone(),
                region: record.region,
                address: record.address,
                start: 0,
                lane: None,
                element,
                bytes,
            });
        }
        let count = signature.function.params.len();
        let uniform: Vec<Option<Argument>> = (0..count)
            .map(|nth| {
                (signature.is_uniform(nth) || self.shared >> (nth % 64) & 1 == 1 && !self.has_pointers(nth))
                    .then(|| self.varied(nth, None, model.iter().flatten().next()))
                    .transpose()
            })
            .collect::<Result<_, _>>()?;
        let (private, width) = (
            self.rooms.0[Region::Private as usize].clone(),
            if signature.kind == Kind::Kernel { 1 } else { signature.wave_size },
        );
        let mut lanes: Vec<Option<Vec<Argument>>> = vec![None; width as usize];
        for lane in (0..width).filter(|lane| mask >> lane & 1 == 1 || signature.kind == Kind::Kernel) {
            self.rooms.0[Region::Private as usize] = private.clone();
            let (favourite, kept) = (favourites.get(self.dice.below(2 * favourites.len())), self.objects.len());
            let favourite = model.get(lane as usize).and_then(Option::as_ref).or(favourite);
            let argument = |(nth, uniform): (usize, &Option<Argument>)| {
                uniform.clone().map_or_else(|| self.varied(nth, Some(lane), favourite), Ok)
            };
            match uniform.iter().enumerate().map(argument).collect() {
                Ok(arguments) => lanes[lane as usize] = Some(arguments),
                Err(reason) if lanes.iter().all(Option::is_none) => return Err(reason),
                Err(_) => self.objects.truncate(kept),
            }
            if self.budget == 0 {
                break;
            }
        }
        if self.extents.has_all_shared {
            let taken = self.objects.iter().filter(|it| it.region == Region::Shared).map(|it| it.address - 1);
            let (size, element) = (taken.min().unwrap_or(SHARED_WINDOW.end), Element::Integer { bits: 32 });
            let (name, bytes) =
                ("work-group memory".into(), self.contents(element, size / 4 * 4, None, None).unwrap_or_default());
            self.objects.push(Object {
                name,
                region: Region::Shared,
                address: 0,
                start: 0,
                lane: None,
                element,
                bytes,
            });
        }
        Ok(Input { geometry, lanes, objects: self.objects })
    }

    /// Mostly that of an `earlier` list, if there is one.
    fn varied(&mut self, nth: usize, lane: Option<u32>, earlier: Option<&Vec<Argument>>) -> Result<Argument, Reason> {
        let has_memory = self.has_pointers(nth) || self.signature.callee.params[nth].by_value.is_some();
        match earlier {
            Some(earlier) if !has_memory && self.dice.below(3) != 0 => Ok(earlier[nth].clone()),
            _ => self.argument(nth, lane),
        }
    }

    fn has_pointers(&self, nth: usize) -> bool {
        let is_pointer = |piece: &wavecheck_ir::callee::Piece| matches!(piece.element, Element::Pointer { .. });
        let (survey, name) = (&self.signature.survey, &self.signature.function.params[nth].name);
        self.signature.callee.params[nth].pieces.iter().any(is_pointer)
            || survey.descriptors.contains_key(name)
            || survey.addresses.contains(name)
    }

    fn argument(&mut self, nth: usize, lane: Option<u32>) -> Result<Argument, Reason> {
        let Signature { function, callee, survey, .. } = self.signature;
        let (param, passed) = (&function.params[nth], &callee.params[nth]);
        let (name, no_room) = (
            format!("%{}", param.name).replace(' ', "_"),
            Reason::Uncallable("its arguments need more memory than there is room for"),
        );
        let hints = survey.loaded_through.get(&param.name).unwrap_or(&survey.loaded);
        let mut pointee = || {
            hints
                .get(self.dice.below(hints.len()))
                .and_then(|ty| element(ty, self.program.layout()))
                .unwrap_or(Element::Integer { bits: 32 })
        };
        let pointee = pointee();
        if let Some(copied) = passed.by_value {
            return self.contents(pointee, copied.bytes.into(), Some(&name), lane).map(Argument::Bytes).ok_or(no_room);
        } else if let (Some(&is_indexed), [piece]) = (survey.descriptors.get(&param.name), &passed.pieces[..])
            && piece.vector.is_some()
        {
            let descriptor = self.descriptor(&name, is_indexed, lane).ok_or(no_room)?;
            return Ok(Argument::Elements(descriptor.chunks(4).map(Vec::from).collect()));
        } else if survey.addresses.contains(&param.name) && param.attributes.argument("range").is_none() {
            let address = self.pointer(&name, 1, pointee, 0, lane).ok_or(no_room)?;
            return Ok(Argument::Elements(vec![address[..passed.pieces[0].element.bits() as usize / 8].into()]));
        }
        let mut elements = Vec::new();
        for (index, (piece, _)) in scalars(passed).enumerate() {
            let name = if index == 0 { name.clone() } else { format!("{name}.{index}") };
            elements.push(match piece.element {
                Element::Pointer { space, .. }
                    if self.program.dialect().is_amdgpu && matches!(space, 2 | 6 | 7 | 9..) && passed.is_used =>
                {
                    // A kernel's block of arguments holds a buffer pointer in another way.
                    if space != FAT_POINTER || self.signature.kind == Kind::Kernel {
                        return Err(Reason::Type(format!("ptr addrspace({space})")));
                    }
                    let offset = self.dice.pick(&[0u32, 0, 16, 256]).to_le_bytes();
                    [&offset[..], &self.descriptor(&name, false, lane).ok_or(no_room.clone())?].concat()
                }
                Element::Pointer { space, bits } if passed.is_used => {
                    let least = param.attributes.number("dereferenceable").unwrap_or(0);
                    self.pointer(&name, space, pointee, least, lane)
                        .map(|bytes| bytes[..bits as usize / 8].into())
                        .ok_or(no_room.clone())?
                }
                element => self.scalar(element, param.attributes.argument("range"), passed.extension.is_some()),
            });
        }
        Ok(Argument::Elements(elements))
    }

    fn scalar(&mut self, element: Element, range: Option<&Promise>, is_extended: bool) -> Vec<u8> {
        let mut bytes = self.dice.bytes(element, self.temper, &self.signature.survey);
        let bits = element.bits();
        if let (Some(Promise::Range(range)), ..=64) = (range, bits)
            && let [Some(low), Some(high)] = range.each_ref().map(|bound| bound.integer())
        {
            let width = (high.wrapping_sub(low) as u64 & u64::MAX >> (64 - bits)).max(1);
            let within = self.dice.word() % width;
            let value =
                (low as u64).wrapping_add(self.dice.pick(&[0, width - 1, within, within])) & u64::MAX >> (64 - bits);
            bytes = value.to_le_bytes()[..bytes.len()].into();
        }
        // SPIR-V has no such width, and does not say how a negative value is widened.
        if !self.program.dialect().is_amdgpu && !is_extended && ![1, 8, 16, 32, 64].contains(&bits) {
            bytes[(bits as usize - 1) / 8] &= !(1 << ((bits - 1) % 8));
        }
        bytes
    }

    /// The bits of a new pointer, which are those of a descriptor for a buffer.
    fn pointer(&mut self, name: &str, space: u32, pointee: Element, least: u64, lane: Option<u32>) -> Option<[u8; 16]> {
        if self.program.dialect().is_amdgpu && space == RESOURCE {
            return self.descriptor(name, self.signature.survey.has_indexed_buffers, lane);
        }
        let region = self.program.dialect().region(space).unwrap_or(Region::Global);
        let (before, after) = self.extents.of(name);
        self.object(name, region, pointee, before, after.max(least.min(4096)), lane)
            .map(|address| u128::from(address).to_le_bytes())
    }

    fn object(
        &mut self,
        name: &str,
        region: Region,
        element: Element,
        before: u64,
        after: u64,
        lane: Option<u32>,
    ) -> Option<u64> {
        let address = self.rooms.take(region, before + after)?;
        let bytes = self.contents(element, before + after, Some(name), lane)?;
        self.objects.push(Object { name: name.into(), region, address, start: before, lane, element, bytes });
        Some(address + before)
    }

    fn descriptor(&mut self, name: &str, is_indexed: bool, lane: Option<u32>) -> Option<[u8; 16]> {
        // Tests like offsets of up to 4,096, which is the most that an instruction holds.
        let plain = if lane.is_some() { 1536 } else { 4608 };
        let (bytes, stride) = if is_indexed { (16 * STRIDE, STRIDE) } else { (plain, 0) };
        let base = self.object(name, Region::Global, Element::Integer { bits: 32 }, 0, bytes, lane)?;
        if self.program.options().chip == wavecheck_reference::Chip::Gfx1250 {
            return Some((u128::from(base) | u128::from(bytes) << 57 | u128::from(stride) << 108).to_le_bytes());
        }
        // A format of 32 bits, without which a buffer counts as unbound. From gfx10 on, the kind of range check too.
        let range_check = if is_indexed { 0 } else { 3 << 28 };
        let format = self.signature.survey.format.unwrap_or(WordFormat { components: 1, is_float: true });
        let flags = format.flags(self.generation)
            | match self.generation {
                ..=9 => 0,
                10 => 1 << 24 | range_check,
                _ => range_check,
            };
        Some((u128::from(base | stride << 48) | u128::from(bytes | flags << 32) << 64).to_le_bytes())
    }

    /// Memory full of one kind of element. Pointers all lead to one further object, which is named after its `owner`.
    fn contents(&mut self, element: Element, bytes: u64, owner: Option<&str>, lane: Option<u32>) -> Option<Vec<u8>> {
        /// Beyond this many bytes, memory repeats itself. It is a prime number of 16-byte lines.
        const PERIOD: usize = 16 * 67;
        let (survey, size) = (&self.signature.survey, element.bits().div_ceil(8).next_power_of_two() as usize);
        self.budget = self.budget.saturating_sub(bytes);
        let mut pattern = Vec::with_capacity(PERIOD.min(bytes as usize) + 16);
        if let (Element::Pointer { space, bits: ..=128 }, Some(owner)) =
            (element, owner.filter(|owner| !owner.starts_with("**")))
        {
            let pointee = survey
                .loaded
                .get(self.dice.below(survey.loaded.len()))
                .and_then(|ty| crate::signature::element(ty, self.program.layout()));
            pattern.extend(
                &self.pointer(
                    &format!("*{owner}"),
                    space,
                    pointee.unwrap_or(Element::Integer { bits: 32 }),
                    0,
                    lane,
                )?[..size],
            );
        } else {
            while pattern.len() < PERIOD.min(bytes as usize) {
                match size {
                    ..=8 => pattern.extend(&self.dice.scalar(element, self.temper, survey).to_le_bytes()[..size]),
                    _ => {
                        pattern.extend(self.dice.bytes(Element::Integer { bits: 8 * size as u32 }, self.temper, survey))
                    }
                }
            }
        }
        let mut all = pattern.repeat((bytes as usize).div_ceil(pattern.len().max(1)));
        all.truncate(bytes as usize);
        Some(all)
    }
}
