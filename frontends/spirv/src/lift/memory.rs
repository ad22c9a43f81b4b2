//! Loads, stores and copies.

use smallvec::smallvec;
use spirv::{Op as Spv, StorageClass};
use wavecheck_ir::{Access, Fault, FaultKind, IntCmp, Op, Space, Ty, Value};

use wavecheck_simt::WorkItemCode;

use super::Lifter;
use crate::error::{Result, malformed, unsupported};
use crate::parse::{Id, Inst};
use crate::pure::{self, Call, Leaves, Operand};
use crate::types::{Kind, Leaf, Scalar, Type};

/// A copy of a fixed size up to this needs no loop.
const UNROLLED_BYTES: u64 = 256;

/// Where an access goes. The value has the space's own address type.
#[derive(Clone, Copy)]
pub struct Address {
    pub space: Space,
    pub value: Value,
    pub atomic: bool,
}

/// What a copy writes.
#[derive(Clone, Copy)]
pub enum Source {
    Memory(Address),
    /// The same `I8` everywhere.
    Byte(Value),
}

impl Address {
    pub fn new(space: Space, value: Value) -> Address {
        Address { space, value, atomic: false }
    }

    pub fn access(self, offset: u64, bytes: u32) -> Access {
        Access { atomic: self.atomic, ..Access::new(self.space, bytes).at(offset as i64) }
    }
}

impl<'p> Lifter<'p, '_> {
    pub(super) fn window_of(&self, id: Id) -> Option<Space> {
        let variable = self.program.linked.variable(self.program.linked.resolve(self.symbol.module, id));
        match variable.map(|variable| variable.storage) {
            Some(StorageClass::Workgroup) => Some(Space::Shared),
            Some(StorageClass::Private) if self.module.is_shader => Some(Space::Private),
            _ => self.wave.windows.get(&id).copied(),
        }
    }

    /// Follows a pointer that is known to lie in shared or private memory. An access chain on one takes only 32 bits.
    pub(super) fn within_window(&mut self, inst: &Inst, call: &Call) -> Result<Option<Leaves>> {
        let steps_base = match inst.op {
            Spv::Bitcast | Spv::CopyObject | Spv::PtrCastToGeneric | Spv::GenericCastToPtr => None,
            Spv::AccessChain | Spv::InBoundsAccessChain => Some(false),
            Spv::PtrAccessChain | Spv::InBoundsPtrAccessChain => Some(true),
            _ => return Ok(None),
        };
        let is_pointer = matches!(call.result.kind, Kind::Pointer(..));
        let Some(space) = self.window_of(inst.operands[0]).filter(|_| is_pointer) else { return Ok(None) };
        self.wave.windows.insert(inst.id, space);
        let Some(steps_base) = steps_base else { return Ok(None) };
        let start = self.window_offset(space, call.operands[0].single()?);
        let offset = pure::chain_offset(self.b, call, steps_base, start)?;
        Ok(Some(smallvec![self.window_pointer(space, offset)]))
    }

    /// Where the pointer `id` leads, for an access that every running lane makes.
    pub(super) fn address(&mut self, id: Id) -> Result<Address> {
        let (address, storage) = self.lazy_address(id)?;
        if (address.space, storage) != (Space::Generic, StorageClass::Workgroup) {
            return Ok(address);
        }
        let inside = pure::in_window(self.b, self.map, address.value, self.map.shared_aperture);
        let outside = self.b.and_not(self.mask, inside);
        self.b.report(Fault::new(FaultKind::OutOfBounds, "a Workgroup pointer points outside shared memory"), outside);
        Ok(Address::new(Space::Shared, self.window_offset(Space::Shared, address.value)))
    }

    /// As [`Lifter::address`], for an access that may turn out to touch nothing.
    pub(super) fn lazy_address(&mut self, id: Id) -> Result<(Address, StorageClass)> {
        use StorageClass::*;
        let pointer = self.operand(id)?;
        let Scalar::Pointer(storage, _) = pointer.ty.scalar()? else {
            return Err(malformed!(WrongKind { id, wanted: "a pointer" }));
        };
        let space = match (storage, self.window_of(id)) {
            (CrossWorkgroup | UniformConstant | DeviceOnlyALTERA | HostOnlyALTERA, _) => Space::Global,
            (StorageBuffer | Uniform | PushConstant | PhysicalStorageBuffer | Image, _) if self.module.is_shader => {
                Space::Global
            }
            (Workgroup | Generic, Some(Space::Shared)) => Space::Shared,
            (Function | Input | Generic | Private, Some(Space::Private)) => Space::Private,
            (Workgroup | Function | Input | Generic | Private | CodeSectionINTEL, _) => Space::Generic,
            _ => return Err(unsupported!(StorageClass(storage))),
        };
        let value = match space {
            Space::Global | Space::Generic => self.b.resize(pointer.single()?, Ty::I64),
            Space::Shared | Space::Private => self.window_offset(space, pointer.single()?),
        };
        Ok((Address::new(space, value), storage))
    }

    /// `address` moved on by `count` objects of `size` bytes.
    pub(super) fn advance(&mut self, address: Address, count: Value, size: u64) -> Address {
        let count = self.b.resize(count, address.space.address_type());
        let bytes = self.b.op_imm(Op::Mul, count, size);
        Address { value: self.b.add(address.value, bytes), ..address }
    }

    pub(super) fn load_instruction(&mut self, inst: &Inst) -> Result<Leaves> {
        let (pointer, ty) = (inst.word(0)?, self.module.ty(inst.ty)?);
        if let Some(leaves) = self.load_variable(inst, ty)? {
            return Ok(leaves);
        }
        if self.module.is_shader {
            return self.load_logical(pointer);
        }
        let load = |lifter: &mut Self| lifter.address(pointer).and_then(|address| lifter.load(address, ty));
        if !inst.is_predicated() {
            return load(self);
        }
        let (predicate, default) = (self.operand(inst.word(1)?)?.boolean()?, self.operand(inst.word(2)?)?);
        ty.check(self.b, &default.leaves)?;
        let loaded = self.predicated(predicate, load)?;
        Ok(loaded
            .into_iter()
            .zip(default.leaves)
            .map(|(loaded, other)| self.b.select(predicate, loaded, other))
            .collect())
    }

    pub(super) fn store_instruction(&mut self, inst: &Inst) -> Result<()> {
        let (pointer, value) = (inst.word(0)?, self.operand(inst.word(1)?)?);
        let predicate = if inst.is_predicated() { self.operand(inst.word(2)?)?.boolean()? } else { self.b.bool(true) };
        self.predicated(predicate, |lifter| lifter.store_to(pointer, &value))
    }

    /// Makes an access in only those of the running lanes in which `predicate` holds.
    fn predicated<T>(&mut self, predicate: Value, access: impl FnOnce(&mut Self) -> T) -> T {
        let running = self.mask;
        self.mask = self.b.and(running, predicate);
        let result = access(self);
        self.mask = running;
        result
    }

    pub(super) fn store_to(&mut self, pointer: Id, value: &Operand) -> Result<()> {
        if self.module.is_shader {
            return self.store_logical(pointer, value.leaves.clone());
        }
        let address = self.address(pointer)?;
        self.store(address, value)
    }

    pub(super) fn load(&mut self, address: Address, ty: &Type) -> Result<Leaves> {
        Ok(self.load_leaves(address, &ty.leaves()?))
    }

    pub(super) fn store(&mut self, address: Address, value: &Operand) -> Result<()> {
        self.store_leaves(address, &value.ty.leaves()?, &value.leaves);
        Ok(())
    }

    pub(super) fn load_leaves(&mut self, address: Address, leaves: &[Leaf]) -> Leaves {
        let mut values = Leaves::new();
        for run in runs(leaves) {
            let (first, mut pieces) = (run[0], Vec::new());
            let (unit, accesses) = accesses(run);
            for (offset, bytes) in accesses {
                pieces.extend(self.b.load(address.access(offset, bytes), address.value, self.mask));
            }
            values.extend(pure::regroup(self.b, &pieces, unit.bits(), first.scalar).into_iter().take(run.len()));
        }
        values
    }

    pub(super) fn store_leaves(&mut self, address: Address, leaves: &[Leaf], mut values: &[Value]) {
        for run in runs(leaves) {
            let (unit, accesses) = accesses(run);
            let held = values.split_off(..run.len()).unwrap_or_default();
            let pieces = pure::regroup(self.b, held, run[0].scalar.bytes() * 8, unit);
            let mut pieces = pieces.into_iter();
            for (offset, bytes) in accesses {
                let access = address.access(offset, bytes);
                let words: Vec<Value> =
                    pieces.by_ref().take(access.words()).map(|piece| self.b.resize(piece, Ty::I32)).collect();
                self.b.store(access, address.value, &words, self.mask);
            }
        }
    }

    pub(super) fn copy_instruction(&mut self, inst: &Inst) -> Result<()> {
        let (to, from) = (self.lazy_address(inst.word(0)?)?.0, self.lazy_address(inst.word(1)?)?.0);
        let bytes = match inst.op {
            Spv::CopyMemory => self.b.i64(crate::frame::contents(self.module, inst.word(0)?)?.size),
            _ => self.operand(inst.word(2)?)?.integer()?,
        };
        self.copy(to, Source::Memory(from), bytes)
    }

    /// Copies as `memmove` does, or fills as `memset` does.
    pub(super) fn copy(&mut self, to: Address, from: Source, bytes: Value) -> Result<()> {
        let bytes = self.b.resize(bytes, Ty::I64);
        if let Some(bytes @ ..=UNROLLED_BYTES) = self.b.as_constant(bytes) {
            self.copy_piece(to, from, bytes);
            return Ok(());
        }
        let unit = self.b.as_constant(bytes).map_or(1, |bytes| 1 << bytes.trailing_zeros().min(6));
        let (source, backwards) = match from {
            Source::Memory(from) => {
                let [to, start] = [to, from].map(|address| self.generic(address));
                (from.value, self.b.cmp(IntCmp::UGt, to, start))
            }
            Source::Byte(byte) => (byte, self.b.bool(false)),
        };
        let count = self.b.op_imm(Op::UDiv, bytes, unit);
        let [target, source, count, backwards] = [to.value, source, count, backwards].map(|value| self.keep(value));
        let remains = |lifter: &mut Self, round| {
            let count = lifter.fetch(count);
            lifter.b.cmp(IntCmp::ULt, round, count)
        };
        self.repeat(remains, |lifter, round| {
            let [target, source, count, backwards] = [target, source, count, backwards].map(|home| lifter.fetch(home));
            let from_end = lifter.b.not(round);
            let from_end = lifter.b.add(count, from_end);
            let index = lifter.b.select(backwards, from_end, round);
            let to = lifter.advance(Address { value: target, ..to }, index, unit);
            let from = match from {
                Source::Memory(from) => Source::Memory(lifter.advance(Address { value: source, ..from }, index, unit)),
                Source::Byte(_) => Source::Byte(source),
            };
            lifter.copy_piece(to, from, unit);
            Ok(())
        })
    }

    fn generic(&mut self, address: Address) -> Value {
        let value = match address.space {
            Space::Shared | Space::Private => self.window_pointer(address.space, address.value),
            Space::Global | Space::Generic => address.value,
        };
        self.b.resize(value, Ty::I64)
    }

    /// Reads all of a few bytes, and then writes them.
    pub(super) fn copy_piece(&mut self, to: Address, from: Source, bytes: u64) {
        let words = (0..bytes / 4).map(|word| Leaf { scalar: Scalar::Int(32), offset: word * 4 });
        let leaves: Vec<Leaf> =
            words.chain((bytes & !3..bytes).map(|offset| Leaf { scalar: Scalar::Int(8), offset })).collect();
        let values = match from {
            Source::Memory(from) => self.load_leaves(from, &leaves),
            Source::Byte(byte) => {
                let wide = self.b.resize(byte, Ty::I32);
                let word = self.b.op_imm(Op::Mul, wide, 0x0101_0101);
                leaves.iter().map(|leaf| self.b.resize(word, leaf.scalar.ty())).collect()
            }
        };
        self.store_leaves(to, &leaves, &values);
    }
}

/// Groups the leaves that are alike, whole words, and next to each other, since one access can move them.
fn runs(leaves: &[Leaf]) -> impl Iterator<Item = &[Leaf]> {
    leaves.chunk_by(|a, b| {
        a.scalar == b.scalar && a.scalar.bits().is_multiple_of(32) && a.offset + u64::from(a.scalar.bytes()) == b.offset
    })
}

/// The pieces in which a run moves, and the offset and the size of each access.
fn accesses(run: &[Leaf]) -> (Scalar, impl Iterator<Item = (u64, u32)>) {
    let (start, bytes) = (run[0].offset, run[0].scalar.bytes() * run.len() as u32);
    let unit = 1 << bytes.trailing_zeros().min(2);
    let most = if unit == 4 { Access::MAX_BYTES } else { unit };
    let access = move |done: u32| (start + u64::from(done), (bytes - done).min(most));
    (Scalar::Int(unit * 8), (0..bytes).step_by(most as usize).map(access))
}
