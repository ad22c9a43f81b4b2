//! Memory instructions: finds the addresses, then loads, stores or updates through them.

use smallvec::{SmallVec, smallvec};
use wavecheck_amdgpu_isa::{Encoding, Feature, Field, Inst, Operand, Place, scalar};
use wavecheck_ir::{Access, Fault, FaultKind, Op, Space, Ty, Update, Value};

use super::buffer::Buffer;
use super::operands::{operand, words};
use super::{Lifter, Step, unsupported, unsupported_case};
use crate::expr::V;
use crate::launch::{DRIVER_TABLE, FLAT_SCRATCH_BASE, MAP};
use crate::matrix::Transposition;
use crate::meanings::atomic::Atomic;
use crate::meanings::bits::count_ones;
use crate::registers::Register;
use crate::rows::{Memory, Transfer, Width};
use crate::waits::{Counter, Part};

pub type Words<'a> = SmallVec<[V<'a>; 4]>;

/// Where an instruction's data is.
#[derive(Clone, Copy)]
pub enum Site<'a> {
    Plain(Pointer<'a>),
    /// A buffer that is known to be a run of bytes.
    Raw(Pointer<'a>),
    /// Each word has its own address and its own range check.
    Buffer(Buffer<'a>),
}

#[derive(Clone, Copy)]
pub struct Pointer<'a> {
    pub space: Space,
    pub address: V<'a>,
    pub offset: i64,
    /// Where there is a range check, the lanes that pass it. The others read zero and write nothing.
    pub in_range: V<'a>,
}

impl<'a> Pointer<'a> {
    pub fn new(space: Space, address: V<'a>, offset: i64) -> Self {
        Self { space, address, offset, in_range: address.ir.bool(true) }
    }
}

impl<'a> Site<'a> {
    /// The pointer to `bytes` bytes that start `at` bytes into the data.
    fn pointer(self, at: u32, bytes: u32) -> Pointer<'a> {
        match self {
            Site::Plain(pointer) | Site::Raw(pointer) => Pointer { offset: pointer.offset + i64::from(at), ..pointer },
            Site::Buffer(buffer) => buffer.pointer(at, bytes),
        }
    }

    /// The accesses that move `bytes` bytes from `at` on, each with its size.
    fn pieces(self, at: u32, bytes: u32) -> impl Iterator<Item = (Pointer<'a>, u32)> {
        let size = if matches!(self, Site::Buffer(_)) { bytes.min(4) } else { bytes };
        (at..at + bytes).step_by(size as usize).map(move |at| (self.pointer(at, size), size))
    }
}

/// One instruction's way to memory.
#[derive(Clone, Copy)]
pub struct Port<'a> {
    pub site: Site<'a>,
    pub lanes: V<'a>,
    /// Whether its cache policy is one that LLVM gives to atomic loads and stores, or a wave spins on it.
    is_coherent: bool,
}

impl<'a> Port<'a> {
    pub fn new(pointer: Pointer<'a>, lanes: V<'a>) -> Self {
        Self { site: Site::Plain(pointer), lanes, is_coherent: false }
    }

    pub fn access(self, pointer: Pointer, bytes: u32) -> Access {
        Access { atomic: self.is_coherent, ..Access::new(pointer.space, bytes).at(pointer.offset) }
    }

    pub fn at(self, pointer: Pointer<'a>) -> Self {
        Self { site: Site::Plain(pointer), ..self }
    }

    pub fn only(self, lanes: V<'a>) -> Self {
        Self { lanes: self.lanes & lanes, ..self }
    }

    pub fn load(self, at: u32, bytes: u32) -> Words<'a> {
        self.load_run(at, 1, bytes)
    }

    /// Loads `count` elements of `bytes` bytes that lie side by side.
    fn load_run(self, at: u32, count: u32, bytes: u32) -> Words<'a> {
        let ir = self.lanes.ir;
        let pieces = self.site.pieces(at, count * bytes).flat_map(|(pointer, size)| {
            let overrun_block = if matches!(self.site, Site::Raw(_)) { 4 } else { bytes.next_power_of_two().max(4) };
            let access = Access { overrun_block, ..self.access(pointer, size) };
            let lanes = self.lanes & pointer.in_range;
            let words = ir.builder().load(access, pointer.address.value, lanes.value);
            words.into_iter().map(move |word| pointer.in_range.select(ir.wrap(word), 0))
        });
        pieces.collect()
    }

    pub fn store(self, at: u32, bytes: u32, words: &[V<'a>]) {
        let mut words = words.iter().map(|word| word.value);
        for (pointer, size) in self.site.pieces(at, bytes) {
            let (data, lanes): (SmallVec<[Value; 4]>, _) =
                (words.by_ref().take(size.div_ceil(4) as usize).collect(), self.lanes & pointer.in_range);
            lanes.ir.builder().store(self.access(pointer, size), pointer.address.value, &data, lanes.value);
        }
    }

    pub fn update(self, at: u32, update: Update, operands: &[V<'a>]) -> V<'a> {
        let bytes = operands[0].ty().bytes();
        let pointer = self.site.pointer(at, bytes);
        // LLVM does an atomic on a byte or two by one on the word around them.
        let access = Access { overrun_block: 4, ..self.access(pointer, bytes) };
        let lanes = self.lanes & pointer.in_range;
        let operands: SmallVec<[Value; 2]> = operands.iter().map(|operand| operand.value).collect();
        pointer
            .in_range
            .select(lanes.ir.make(|b| b.atomic(access, update, pointer.address.value, &operands, lanes.value)), 0)
    }
}

impl<'a> Lifter<'a> {
    pub(super) fn memory(&mut self, inst: &Inst, row: &Memory) -> Step {
        if let Some(field) = [Field::Gds, Field::Tfe].into_iter().find(|&field| inst.is_set(field)) {
            return Err(unsupported(inst, &format!("with {}", field.name())));
        }
        let transfer = match row.transfer {
            Transfer::Load(width) if inst.is_set(Field::Lds) => Transfer::LoadToLds(width),
            _ if inst.is_set(Field::Lds) => return Err(unsupported(inst, "with lds")),
            transfer => transfer,
        };
        let site = self.site(inst, transfer)?;
        let lanes = match (inst.encoding, transfer) {
            (Encoding::Smem, Transfer::Load(_)) => self.ir.bool(true),
            // A scalar update happens once.
            (Encoding::Smem, _) => self.ir.i64(1).to_mask(),
            _ => self.exec(),
        };
        let is_coherent = [Field::Glc, Field::Dlc, Field::Scc, Field::Scope].iter().any(|&field| inst.is_set(field));
        let port = Port { site, lanes, is_coherent: is_coherent || self.is_polling };
        if let (Encoding::Ds, Site::Plain(pointer)) = (inst.encoding, site)
            && self.target.has(Feature::LdsLimitInM0)
            && !matches!(transfer, Transfer::CountLanes(_))
        {
            // A limit that covers all of LDS leaves the report to the device, which knows the allocation.
            let limit = self.scalar(scalar::M0) & 0x1_ffff;
            let is_past = !(pointer.address + pointer.offset as u64).below(limit);
            let fault = Fault::new(FaultKind::OutOfBounds, "an access to LDS past the limit in M0");
            self.ir.report(fault, limit.below(u64::from(self.target.set.lds_bytes())) & is_past & lanes);
        }
        // The data of the one address, or of each of two, and where it lies from the pointer.
        let elements = |bytes: u32| match row.pair_stride {
            Some(stride) => {
                let at = |shift: u32| (inst.get(Field::Offset) >> shift & 0xff) * stride * bytes;
                smallvec![(Field::Data, at(0)), (Field::Data1, at(8))]
            }
            None => SmallVec::<[_; 2]>::from_elem((Field::Data, 0), 1),
        };
        let mut stored = SmallVec::<[(u32, u32); 2]>::new();
        let (result, part): (Words, _) = match transfer {
            Transfer::Load(width) => {
                let words = match elements(width.bytes)[..] {
                    [(_, first), (_, second)] if second == first + width.bytes => port.load_run(first, 2, width.bytes),
                    ref apart => apart.iter().flat_map(|&(_, at)| port.load(at, width.bytes)).collect(),
                };
                self.as_loaded(words.into_iter().map(|word| extended(word, width)).collect(), width.half)
            }
            Transfer::Store(width) => {
                for (field, at) in elements(width.bytes) {
                    port.store(at, width.bytes, &self.data(operand(inst, field)?, width));
                    stored.push((at, width.bytes));
                }
                (Words::new(), Part::Whole)
            }
            Transfer::Atomic { update, ty, compared_first } => {
                let mut olds = Words::new();
                for (field, at) in elements(ty.bytes()) {
                    let mut operands = self.atomic_operands(inst, field, ty, update.operands())?;
                    if compared_first {
                        operands.reverse();
                    }
                    let old = port.update(at, update.update(ty, self.atomic_flushes(inst, update, ty)), &operands);
                    olds.extend(words(old));
                    stored.push((at, ty.bytes()));
                }
                (if inst.returns() || inst.operand(Field::Dst).is_some() { olds } else { Words::new() }, Part::Whole)
            }
            Transfer::Transposed(row) => (self.load_transposed(inst, port, row)?, Part::Whole),
            Transfer::CountLanes(op) => (smallvec![self.count_lanes(port, op)], Part::Whole),
            Transfer::LoadToLds(width) => return self.load_to_lds(inst, port, width),
            Transfer::Copy { stores, bytes } => return self.copy_async(inst, port, stores, bytes),
            Transfer::ArriveAfterCopies => return self.arrive(port),
            Transfer::Block { stores } => (self.move_block(inst, port, stores)?, Part::Whole),
            Transfer::Formatted { stores: true, components, ty, is_high } => {
                (self.store_formatted(inst, port, components, ty, is_high)?, Part::Whole)
            }
            Transfer::Formatted { components, ty, is_high, .. } => {
                return self.load_formatted(inst, port, components, ty, is_high);
            }
        };
        self.deliver(inst, port, &result, part)?;
        if let Site::Plain(Pointer { space: Space::Shared | Space::Generic, .. }) = site {
            if !matches!(transfer, Transfer::Store(_)) {
                self.waits.read_lds();
            }
            for (at, bytes) in stored {
                let pointer = site.pointer(at, bytes);
                self.waits.store(Counter::Lds, port.access(pointer, bytes), pointer.address, lanes);
            }
        }
        Ok(())
    }

    fn site(&mut self, inst: &Inst, transfer: Transfer) -> Step<Site<'a>> {
        let (ir, offset) = (self.ir, i64::from(inst.offset()));
        if matches!(inst.encoding, Encoding::Buffer | Encoding::TypedBuffer) {
            return self.buffer_site(inst, transfer);
        } else if inst.encoding == Encoding::Smem {
            return self.scalar_site(inst, transfer);
        }
        let [address, base] =
            [Field::Addr, Field::Base].map(|field| inst.operand(field).map(|it| self.integer(it)).transpose());
        let (address, base, thread) = (address?, base?, ir.lane() << 2);
        let scale = offset_scale(inst, transfer)?;
        // With a scalar base, the VGPR holds an offset from it.
        let whole = |address: V<'a>| match base {
            Some(base) => address.extend(Ty::I64, inst.target.has(Feature::ScaledOffsets)) * scale + base,
            None => address.to(Ty::I64),
        };
        Ok(Site::Plain(match inst.encoding {
            Encoding::Ds => {
                let address = match address {
                    Some(address) => address,
                    None if matches!(transfer, Transfer::CountLanes(_))
                        && self.target.has(Feature::AppendWithoutM0) =>
                    {
                        ir.i32(0)
                    }
                    None if matches!(transfer, Transfer::CountLanes(_)) => self.scalar(scalar::M0) & 0xffff,
                    None => (self.scalar(scalar::M0) & 0xffff) + thread,
                };
                let is_pair = inst.row.has(wavecheck_amdgpu_isa::table::Trait::TwoOffsets);
                Pointer::new(Space::Shared, address, if is_pair { 0 } else { offset })
            }
            Encoding::Scratch => {
                let exec = self.exec();
                self.check_flat_scratch(|is_wrong| is_wrong & exec);
                Pointer::new(
                    Space::Private,
                    address.map(|it| it * scale).into_iter().chain(base).fold(ir.i32(0), |sum, part| sum + part),
                    offset,
                )
            }
            Encoding::Global => Pointer::new(Space::Global, whole(address.unwrap_or(thread)), offset),
            _ => {
                let (mut address, exec) =
                    (whole(address.ok_or_else(|| unsupported(inst, "with no address"))?), self.exec());
                if self.target.has(Feature::LanesInFlatScratch) {
                    address = self.in_private_aperture(inst, address, exec);
                }
                // No address has all of its high bits set.
                let aperture = |is_wrong: V<'a>| is_wrong.select(ir.i64(MAP.private_aperture).half(true), u64::MAX);
                self.check_flat_scratch(|is_wrong| address.half(true).eq(aperture(is_wrong)) & exec);
                Pointer::new(Space::Generic, address, offset)
            }
        }))
    }

    /// A flat address, or if it names a lane's scratch memory, the one that the device has for that.
    fn in_private_aperture(&self, inst: &Inst, address: V<'a>, exec: V<'a>) -> V<'a> {
        let (within, is_private) = (address - FLAT_SCRATCH_BASE, (address >> 58).eq(FLAT_SCRATCH_BASE >> 58));
        let is_foreign = ((within + (1 << 51)) >> 52).ne(self.ir.lane().to(Ty::I64));
        self.ir.report(unsupported_case(inst, "of another lane's private memory"), is_private & is_foreign & exec);
        is_private.select(within.half(false).to(Ty::I64) + MAP.private_aperture, address)
    }

    /// Each part of a scalar address is aligned, to a word or to the size of the data if that is less.
    fn scalar_site(&mut self, inst: &Inst, transfer: Transfer) -> Step<Site<'a>> {
        let low_bits = if let Transfer::Load(width) = transfer { u64::from(width.bytes.min(4)) - 1 } else { 3 };
        let (base, offset) = (operand(inst, Field::Base)?, i64::from(inst.offset()) & !low_bits as i64);
        let (extra, scale) = (self.integer(operand(inst, Field::ScalarOffset)?)?, offset_scale(inst, transfer)?);
        if self.table_load == Some(self.address) {
            return Ok(Site::Plain(Pointer::new(Space::Global, self.ir.i64(DRIVER_TABLE), offset)));
        } else if base.dwords == 4 {
            return Ok(Site::Buffer(self.scalar_buffer(base, ((extra * scale) & !low_bits) + offset as u64)));
        }
        let extra = (extra.to(Ty::I64) * scale) & !low_bits;
        Ok(Site::Plain(Pointer::new(Space::Global, (self.integer(base)? & !low_bits) + extra, offset)))
    }

    /// The words that a store takes from its data operand.
    pub(super) fn data(&mut self, source: Operand, width: Width) -> Words<'a> {
        match Register::at(source.place) {
            Some(register) if width.bytes < 4 => {
                let is_high = width.half == Some(true);
                smallvec![self.read_part(register, Part::half(is_high)) >> if is_high { 16 } else { 0 }]
            }
            _ => (0..source.dwords).map(|index| self.word(source, index)).collect(),
        }
    }

    /// What a load writes, and to which part of the register. With SRAM ECC, a load of one half clears the other.
    pub(super) fn as_loaded(&self, words: Words<'a>, half: Option<bool>) -> (Words<'a>, Part) {
        match half {
            Some(is_high) if self.program.image.header.sram_ecc => {
                (smallvec![words[0].field(0, 16, false) << if is_high { 16 } else { 0 }], Part::Whole)
            }
            _ => (words, half.map_or(Part::Whole, Part::half)),
        }
    }

    /// Counts the instruction as issued, and writes its result, if it has one.
    pub(super) fn deliver(
        &mut self,
        inst: &Inst,
        Port { site, lanes, .. }: Port<'a>,
        words: &[V<'a>],
        part: Part,
    ) -> Step {
        // The `waits` check does not need the counter of stores.
        let is_counted =
            !self.target.has(Feature::StoreCounter) || !words.is_empty() || inst.mnemonic().contains("_load_");
        let mut counters: SmallVec<[_; 2]> = match (inst.encoding, site) {
            (Encoding::Smem, _) => smallvec![(Counter::Scalar, lanes)],
            (Encoding::Ds, _) => smallvec![(Counter::Lds, lanes)],
            (Encoding::Flat, Site::Plain(Pointer { address, .. })) => {
                let is_shared = address.half(true).eq(MAP.shared_aperture >> 32);
                smallvec![(Counter::Lds, lanes & is_shared), (Counter::Vector, lanes & !is_shared)]
            }
            _ => smallvec![(Counter::Vector, lanes)],
        };
        counters.retain(|(counter, _)| is_counted || *counter != Counter::Vector);
        let destination = inst.operand(Field::Dst).or(inst.operand(Field::Data)).map_or(Place::Off, |it| it.place);
        self.counted(&counters, |lifter| {
            let Some(first) = Register::at(destination) else { return Ok(()) };
            words.iter().zip(0..).try_for_each(|(&word, index)| {
                let word = if first.is_scalar() {
                    word.ir.make(|b| {
                        let lane = b.i32(0);
                        b.read_lane(word.value, lane)
                    })
                } else {
                    word
                };
                lifter.write_part(first.after(index), part, word, lanes)
            })
        })
    }

    /// Runs `write` as the late arrival of the result of an instruction that `counters` count, each for its lanes.
    pub(super) fn counted(&mut self, counters: &[(Counter, V<'a>)], write: impl FnOnce(&mut Self) -> Step) -> Step {
        self.waits.begin_issue(counters);
        let written = write(self);
        self.waits.end_issue(self.address, counters);
        written
    }

    /// An LDS atomic has a register for each operand, and the others have them side by side.
    fn atomic_operands(&mut self, inst: &Inst, field: Field, ty: Ty, count: usize) -> Step<SmallVec<[V<'a>; 2]>> {
        let dwords = ty.bytes() as u8 / 4;
        let read = |index: usize| {
            let (source, first) = match inst.encoding {
                Encoding::Ds => (operand(inst, [field, Field::Data1][index])?, 0),
                _ => (operand(inst, field)?, index as u8 * dwords),
            };
            let low = self.word(source, first);
            Ok(if dwords == 2 { low.join(self.word(source, first + 1)) } else { low })
        };
        (0..count).map(read).collect()
    }

    /// LDS follows the mode. In global memory, the first processors with a single-precision add always flush.
    fn atomic_flushes(&self, inst: &Inst, update: Atomic, ty: Ty) -> bool {
        let always = self.target.has(Feature::FlushingAtomicAdd);
        update == Atomic::FloatAdd
            && ty == Ty::I32
            && if inst.encoding == Encoding::Ds { self.context.flushes_results(ty) } else { always }
    }

    fn count_lanes(&mut self, port: Port<'a>, op: Op) -> V<'a> {
        let first = self.ir.make(|b| b.first_lane(port.lanes.value));
        let old = port.only(self.ir.lane().eq(first)).update(0, Update::Op(op), &[count_ones(port.lanes.to_bits())]);
        self.ir.make(|b| b.read_lane(old.value, first.value))
    }

    fn move_block(&mut self, inst: &Inst, port: Port<'a>, stores: bool) -> Step<Words<'a>> {
        let (block, chosen) = (operand(inst, if stores { Field::Data } else { Field::Dst })?, self.scalar(scalar::M0));
        let Some(first) = Register::at(block.place) else { return Ok(Words::new()) };
        for index in 0..block.dwords {
            let (register, port) = (first.after(index.into()), port.only((chosen >> u64::from(index) & 1).ne(0)));
            // The registers that M0 leaves out are not touched, so the `waits` check is not told of any.
            if stores {
                port.store(4 * u32::from(index), 4, &[self.ir.read(register.reg())]);
            } else {
                let word = port.load(4 * u32::from(index), 4)[0];
                self.written.insert(register);
                self.set_vector(register, word, port.lanes);
            }
        }
        Ok(Words::new())
    }
}

/// What an offset in a register counts: bytes, or with `scale_offset` whole accesses.
fn offset_scale(inst: &Inst, transfer: Transfer) -> Step<u64> {
    Ok(u64::from(match transfer {
        _ if !inst.is_set(Field::ScaleOffset) => 1,
        Transfer::Load(width) | Transfer::Store(width) => width.bytes,
        Transfer::Copy { bytes, .. } | Transfer::Transposed(&Transposition { bytes, .. }) => bytes,
        Transfer::Atomic { ty, .. } => ty.bytes(),
        _ => return Err(unsupported(inst, "with scale_offset")),
    }))
}

pub fn extended(word: V, width: Width) -> V {
    if width.is_signed { word.field(0, 8 * u64::from(width.bytes), true) } else { word }
}
