//! Addressing through a buffer descriptor, with its swizzling, range check and format.

use wavecheck_amdgpu_isa::{Feature, Field, Inst, InstructionSet, Operand, Place, Target};
use wavecheck_ir::{Block, Space, Ty};

use super::memory::{Pointer, Port, Site, Words};
use super::operands::operand;
use super::{Context, Lifter, Step, unsupported};
use crate::expr::V;
use crate::launch::MAP;
use crate::meanings::format::Format;
use crate::registers::Register;
use crate::rows::{Transfer, Width};
use crate::waits::Part;

const ELEMENT_SIZE_AT: u32 = 19;
const ADD_THREAD_ID: u32 = 1 << 23;
const NO_LIMIT: u64 = u64::MAX;

/// The descriptor that the runtime makes for scratch memory: swizzled by words, with one index for each lane.
pub fn scratch_descriptor(target: Target, base: u64) -> [u32; 4] {
    let (swizzled, identity_selectors, index_stride) = (1 << 31, 0xfac, (target.lanes().ilog2() - 3) << 21);
    let no_range_check = if target.has(Feature::RangeCheckModes) { 2 << 28 } else { 0 };
    let element_size = u32::from(target.has(Feature::ElementSizeField)) << ELEMENT_SIZE_AT;
    let flags = identity_selectors | index_stride | ADD_THREAD_ID | no_range_check | element_size;
    [base as u32, (base >> 32) as u32 | swizzled, u32::MAX, flags]
}

/// The registers that have been found to hold the wave's scratch descriptor, and an offset of whole swizzled rows.
#[derive(Clone, Copy, PartialEq)]
pub struct Guard {
    descriptor: Place,
    offset: Place,
}

impl Guard {
    pub fn depends_on(self, register: Register) -> bool {
        let descriptor = Register::at(self.descriptor).is_some_and(|first| (first..first.after(4)).contains(&register));
        descriptor || Register::at(self.offset) == Some(register)
    }
}

#[derive(Clone, Copy)]
pub struct Buffer<'a> {
    /// The descriptor's two halves.
    descriptor: [V<'a>; 2],
    /// The address of the first record, with the scalar offset.
    base: V<'a>,
    /// `None` for a scalar access, which sees the buffer as so many bytes.
    index: Option<V<'a>>,
    is_indexed: bool,
    offset: V<'a>,
    /// The scalar offset, where the range check counts it. Elsewhere it is part of the base.
    checked_offset: V<'a>,
    set: InstructionSet,
}

impl<'a> Buffer<'a> {
    pub fn pointer(self, at: u32, bytes: u32) -> Pointer<'a> {
        let ([low, high], offset) = (self.descriptor, self.offset + u64::from(at));
        let (set, is_indexed, offset) = (self.set, self.is_indexed, offset.to(Ty::I64));
        let is_wide = set.has(Feature::WideDescriptors);
        let Some(index) = self.index.or(is_wide.then(|| self.offset.like(0))).map(|index| index.to(Ty::I64)) else {
            let size = (high & 0xffff_ffff) * low.field(48, 14, false).binary(wavecheck_ir::Op::UMax, 1);
            return Pointer { in_range: offset.below(size), ..Pointer::new(Space::Global, self.base + offset, 0) };
        };
        // The descriptor is uniform, so it is taken apart once for all lanes.
        let part = |name, of: fn(Records) -> u64| {
            low.routine(name, &[high], Ty::I64, move |[low, high, ..]| {
                of(if is_wide {
                    Records::wide(low, high, bytes)
                } else {
                    Records::new(set, low, high, is_indexed, bytes)
                })
            })
        };
        let (element, group) = (part("buffer_element", |it| it.element), part("buffer_group", |it| it.group));
        let (offset, one) = (offset + self.checked_offset.to(Ty::I64), low.like(1));
        let (within, member) = (offset & ((one << element) - 1), index & ((one << group) - 1));
        let record = (((index >> group) * part("buffer_stride", |it| it.stride)) << group) + (member << element);
        let place = record + ((offset - within) << group) + within;
        let mut in_range = offset.below(part("buffer_offsets", |it| it.offsets));
        if !is_wide {
            in_range = in_range & index.below(part("buffer_indices", |it| it.indices));
        }
        if is_wide || set.has(Feature::ElementSizeField) {
            in_range = in_range & place.below(part("buffer_places", |it| it.places));
        }
        Pointer { in_range, ..Pointer::new(Space::Global, self.base + place, 0) }
    }
}

/// What a descriptor means for an access of some size.
struct Records {
    stride: u64,
    /// So many records are interleaved, by elements of so many bytes. Both are powers of two, given by their exponents.
    group: u64,
    element: u64,
    /// An access is in range if its index, its offset in the record and its place from the base are below these.
    indices: u64,
    offsets: u64,
    places: u64,
}

impl Records {
    const UNCHECKED: Self =
        Self { stride: 0, group: 0, element: 0, indices: NO_LIMIT, offsets: NO_LIMIT, places: NO_LIMIT };

    fn new(set: InstructionSet, low: u64, high: u64, is_indexed: bool, bytes: u32) -> Self {
        let (stride, records, flags) = (low >> 48 & 0x3fff, high & 0xffff_ffff, (high >> 32) as u32);
        let element = match (set.has(Feature::SwizzleSizes), low >> 62) {
            (_, 2..) if set.has(Feature::ElementSizeField) => Some(1 + u64::from(flags >> ELEMENT_SIZE_AT & 3)),
            (false, 2..) | (true, 1) => Some(2),
            (_, 2..) => Some(4),
            _ => None,
        };
        let group = element.map_or(0, |_| 3 + u64::from(flags >> 21 & 3));
        let all = Self { stride, group, element: element.unwrap_or(0), ..Self::UNCHECKED };
        let structured = Self { indices: records, offsets: starts_within(stride, bytes), ..all };
        match (set.has(Feature::RangeCheckModes), flags >> 28 & 3) {
            (false, _) if flags & ADD_THREAD_ID != 0 && !is_indexed => all,
            (false, _) if set.has(Feature::ElementSizeField) && element.is_none() => Self { places: records, ..all },
            (false, _) if is_indexed && stride != 0 => Self { indices: records, ..all },
            (false, _) => Self { offsets: records, ..all },
            (_, 0) => structured,
            (_, 1) => Self { indices: records, ..all },
            (_, 2) => Self { offsets: if records == 0 { 0 } else { NO_LIMIT }, ..all },
            _ if element.is_some() && stride != 0 => structured,
            _ => Self { offsets: starts_within(records, bytes), ..all },
        }
    }

    /// At how many offsets an access with no index is in range, or [`NO_LIMIT`] if the buffer is swizzled.
    fn raw_limit(self) -> u64 {
        match self {
            Self { group: 1.., .. } => NO_LIMIT,
            Self { indices: 0, .. } => 0,
            _ => self.offsets.min(self.places),
        }
    }

    /// For [`Feature::WideDescriptors`], from section 9.4 of the CDNA5 guide as rocjitsu has it.
    fn wide(low: u64, high: u64, bytes: u32) -> Self {
        let field =
            |at: u32, width: u32| ((u128::from(high) << 64 | u128::from(low)) >> at) as u64 & ((1 << width) - 1);
        let (size, stride) = (field(57, 45), field(108, 14) * [1, 4, 8, 32][field(122, 2) as usize]);
        let (is_swizzled, checks_stride) = (field(124, 1) != 0, field(125, 1) != 0 && stride != 0);
        if is_swizzled {
            return Self { stride, group: 5, element: 4, ..Self::UNCHECKED };
        }
        let offsets = if checks_stride { starts_within(stride, bytes) } else { NO_LIMIT };
        Self { stride, offsets, places: starts_within(size, bytes), ..Self::UNCHECKED }
    }
}

/// At how many offsets so many `bytes` fit in `size`.
fn starts_within(size: u64, bytes: u32) -> u64 {
    (size + 1).saturating_sub(bytes.into())
}

impl<'a> Lifter<'a> {
    pub(super) fn buffer_site(&mut self, inst: &Inst, transfer: Transfer) -> Step<Site<'a>> {
        let (descriptor, scalar_offset) = (operand(inst, Field::Base)?, operand(inst, Field::ScalarOffset)?);
        let is_indexed = inst.is_set(Field::Idxen);
        let is_plain = !is_indexed && matches!(transfer, Transfer::Load(_) | Transfer::Store(_));
        let is_scratch = is_plain && self.context.expects_scratch() && !self.target.has(Feature::ArchitectedScratch);
        if is_scratch {
            self.guard_scratch(descriptor, scalar_offset)?;
        }
        let (ir, scalar_offset, [index, offset]) = (self.ir, self.integer(scalar_offset)?, self.index_and_offset(inst));
        if is_scratch {
            let rows = scalar_offset >> u64::from(self.target.lanes().ilog2());
            return Ok(Site::Plain(Pointer::new(Space::Private, offset + rows, inst.offset().into())));
        }
        let buffer = self.scalar_buffer(descriptor, offset + inst.offset() as u64);
        if let (Transfer::Load(width) | Transfer::Store(width) | Transfer::LoadToLds(width), false) =
            (transfer, is_indexed)
            && let Some(pointer) = self.guard_raw(descriptor, inst, width.bytes)?
        {
            return Ok(Site::Raw(pointer));
        }
        if self.target.has(Feature::WideDescriptors) {
            return Ok(Site::Buffer(Buffer { index: Some(index), checked_offset: scalar_offset, ..buffer }));
        }
        let adds_lane = (buffer.descriptor[1].half(true) & u64::from(ADD_THREAD_ID)).ne(0);
        let (base, index) = (buffer.base + scalar_offset.to(Ty::I64), Some(index + adds_lane.select(ir.lane(), 0)));
        Ok(Site::Buffer(Buffer { base, index, is_indexed, ..buffer }))
    }

    fn index_and_offset(&mut self, inst: &Inst) -> [V<'a>; 2] {
        let (zero, address) = (self.ir.i32(0), inst.operand(Field::Addr));
        [(Field::Idxen, 0), (Field::Offen, inst.is_set(Field::Idxen).into())]
            .map(|(field, index)| address.filter(|_| inst.is_set(field)).map_or(zero, |it| self.word(it, index)))
    }

    /// The pointer of an access with no index, and for how many offsets its first word is in range. That is an `I64`,
    /// and more than a word holds if the buffer is no plain run of bytes.
    fn raw_pointer(&mut self, descriptor: Operand, inst: &Inst, bytes: u32) -> Step<(Pointer<'a>, V<'a>, V<'a>)> {
        let (set, offset) = (self.target.set, self.index_and_offset(inst)[1] + inst.offset() as u64);
        let Buffer { descriptor: [low, high], base, .. } = self.scalar_buffer(descriptor, offset);
        let scalar_offset = self.integer(operand(inst, Field::ScalarOffset)?)?.to(Ty::I64);
        let limit = low.routine("raw_limit", &[high, scalar_offset], Ty::I64, move |[low, high, scalar_offset, _]| {
            match set.has(Feature::WideDescriptors) {
                true => Records::wide(low, high, bytes.min(4)).raw_limit().saturating_sub(scalar_offset),
                false if (high >> 32) as u32 & ADD_THREAD_ID != 0 => NO_LIMIT,
                false => Records::new(set, low, high, false, bytes.min(4)).raw_limit(),
            }
        });
        let pointer = Pointer::new(Space::Global, offset.to(Ty::I64) + (base + scalar_offset), 0);
        Ok((Pointer { in_range: offset.below(limit.to(Ty::I32)), ..pointer }, offset, limit))
    }

    /// Most buffers are plain runs of bytes, and a lane's access is in range whole or not at all. Otherwise the wave goes
    /// on in code that takes each word apart. That code knows nothing of this, so there must be no check under way.
    fn guard_raw(&mut self, descriptor: Operand, inst: &Inst, bytes: u32) -> Step<Option<Pointer<'a>>> {
        // A second lifting must number its blocks as the first did.
        let blocks = [self.ir.new_block(), self.ir.new_block()];
        if !self.context.expects_raw_buffers() || self.waits.is_following() || !self.hazards.is_clean() {
            return Ok(None);
        }
        let (pointer, offset, limit) = self.raw_pointer(descriptor, inst, bytes)?;
        let mut differs = limit.half(true).ne(0);
        if bytes > 4 {
            let last = offset + u64::from(bytes - 4);
            let straddles = (pointer.in_range ^ last.below(limit.to(Ty::I32))) | last.below(offset);
            differs = differs | (straddles & self.exec()).to_bits().ne(0);
        }
        self.leave_if(differs, blocks, self.context.with_any_buffers());
        Ok(Some(self.raw_pointer(descriptor, inst, bytes)?.0))
    }

    /// Starts the present instruction again in another `context`, if a condition holds.
    fn leave_if(&mut self, condition: V<'a>, [elsewhere, onward]: [Block; 2], context: Context) {
        if condition.as_constant() == Some(0) {
            return;
        }
        let (translations, counted) = (std::mem::take(&mut self.translations), self.known.counted);
        self.ir.builder().branch(condition.value, elsewhere, onward);
        self.switch_to(elsewhere);
        self.leave(self.ir.i64(self.address | 1), self.ir.i32(context.bits()));
        self.switch_to(onward);
        (self.translations, self.known.counted) = (translations, counted);
    }

    pub(super) fn scalar_buffer(&mut self, descriptor: Operand, offset: V<'a>) -> Buffer<'a> {
        let descriptor = [0, 2].map(|first| self.word(descriptor, first).join(self.word(descriptor, first + 1)));
        let base = descriptor[0].field(0, if self.target.has(Feature::WideDescriptors) { 57 } else { 48 }, false);
        Buffer {
            descriptor,
            base,
            index: None,
            is_indexed: false,
            offset,
            checked_offset: offset.like(0),
            set: self.target.set,
        }
    }

    /// Nearly all buffer instructions of a kernel with a stack address that stack, where the swizzle comes down to a
    /// private address. If this one does not, the wave goes on in code that makes no such assumption.
    fn guard_scratch(&mut self, descriptor: Operand, offset: Operand) -> Step {
        let guard = Some(Guard { descriptor: descriptor.place, offset: offset.place });
        if self.known.scratch_guard == guard {
            return Ok(());
        }
        let ir = self.ir;
        let misalignment = self.integer(offset)? & u64::from(4 * self.target.lanes() - 1);
        let expected = scratch_descriptor(self.target, MAP.scratch).into_iter().zip(0..);
        // Of the last word only the swizzle counts. Where the compiler writes that word, its other fields differ.
        let swizzle =
            ADD_THREAD_ID | 3 << 21 | (3 * u32::from(self.target.has(Feature::ElementSizeField))) << ELEMENT_SIZE_AT;
        let difference = |bits, (word, index)| {
            let counted = if index == 3 { swizzle } else { u32::MAX };
            bits | ((self.word(descriptor, index) ^ u64::from(word)) & u64::from(counted))
        };
        let differs = expected.fold(misalignment, difference).ne(0);
        self.leave_if(differs, [ir.new_block(), ir.new_block()], self.context.without_scratch());
        self.known.scratch_guard = guard;
        Ok(())
    }

    /// The format's code, the selectors of the four components, and the size of an element.
    fn format(&mut self, inst: &Inst, most_components: usize) -> Step<[V<'a>; 3]> {
        let (set, flags) = (self.target.set, self.word(operand(inst, Field::Base)?, 3));
        let (code, selectors) = match set.has(Feature::UnifiedFormats) {
            _ if inst.row.allowed(Field::Format) != 0 => {
                (flags.like(inst.get(Field::Format).into()), flags.like(0xfac))
            }
            false => (flags.field(15, 4, false) | (flags.field(12, 3, false) << 4), flags),
            true => (flags.field(12, if set.has(Feature::FewerFormats) { 6 } else { 7 }, false), flags),
        };
        let bytes = code.routine("format_bytes", &[], Ty::I32, move |[code, ..]| {
            Format::decode(set, code).filter(|it| it.components() <= most_components).map_or(0, Format::bytes).into()
        });
        let is_unknown = bytes.eq(0);
        self.ir.builder().report(
            unsupported(inst, "with an invalid format, or one with more components than it stores"),
            is_unknown.value,
        );
        Ok([code, selectors, bytes])
    }

    pub(super) fn load_formatted(
        &mut self,
        inst: &Inst,
        port: Port<'a>,
        components: usize,
        ty: Ty,
        is_high: bool,
    ) -> Step {
        let ([code, selectors, bytes], set) = (self.format(inst, 4)?, self.target.set);
        let mut element = [self.ir.i32(0); 4];
        for (at, size, is_needed) in pieces(bytes) {
            element[at as usize / 4] =
                is_needed.select(port.only(is_needed).load(at, size)[0], element[at as usize / 4]);
        }
        let element = [element[0].join(element[1]), element[2].join(element[3]), selectors];
        let component = |index: usize| {
            code.routine("unpack_format", &element, ty, move |[code, low, high, selectors]| {
                let (element, selector) = (u128::from(high) << 64 | u128::from(low), selectors >> (3 * index) & 7);
                Format::decode(set, code).map_or(0, |format| format.unpack(element, selector as usize, ty))
            })
        };
        let mut words: Words = (0..components).map(component).collect();
        if ty == Ty::I16 && set.has(Feature::UnpackedD16) {
            return self.deliver(inst, port, &words, Part::Whole);
        } else if ty == Ty::I16 {
            words = words.chunks(2).map(|pair| pair[0].join(pair.get(1).copied().unwrap_or(pair[0].like(0)))).collect();
        }
        let (words, part) = self.as_loaded(words, (ty == Ty::I16 && components == 1).then_some(is_high));
        self.deliver(inst, port, &words, if words.len() == 1 { part } else { Part::Whole })
    }

    pub(super) fn store_formatted(
        &mut self,
        inst: &Inst,
        port: Port<'a>,
        components: usize,
        ty: Ty,
        is_high: bool,
    ) -> Step<Words<'a>> {
        let ([code, _, bytes], set) = (self.format(inst, components)?, self.target.set);
        let width = Width { bytes: components as u32 * ty.bytes(), is_signed: false, half: Some(is_high) };
        let mut data = self.data(operand(inst, Field::Data)?, width);
        if ty == Ty::I16 && set.has(Feature::UnpackedD16) {
            data = data.chunks(2).map(|pair| pair[0].half(false).join(pair[pair.len() - 1].half(false))).collect();
        }
        data.resize(4, self.ir.i32(0));
        for (at, size, is_needed) in pieces(bytes) {
            let word = code.routine(
                "pack_format",
                &[data[0].join(data[1]), data[2].join(data[3])],
                Ty::I32,
                move |[code, low, high, _]| {
                    let values = [0, 1, 2, 3].map(|index| {
                        ((u128::from(high) << 64 | u128::from(low)) >> (index * ty.bits())) as u64 & ty.ones()
                    });
                    Format::decode(set, code).map_or(0, |format| (format.pack(values, ty) >> (8 * at)) as u64)
                },
            );
            port.only(is_needed).store(at, size, &[word]);
        }
        Ok(Words::new())
    }
}

/// The accesses that an element of `bytes` bytes might take: each one's position and size, and whether it is needed.
fn pieces(bytes: V) -> impl Iterator<Item = (u32, u32, V)> {
    let small = [1, 2].map(|size| (0, size, bytes.eq(u64::from(size))));
    small.into_iter().chain([0, 4, 8, 12].map(|at| (at, 4, !bytes.below(u64::from(at) + 4))))
}
