//! Registers, memory and reports.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::Builder;
use crate::{Access, Fault, Kind, Printer, Reg, Remark, RemarkKind, Shape, Ty, Update, Value};

impl Builder<'_> {
    /// What a register holds now. The value keeps that, whatever is written later. It may be uniform though the
    /// register is not.
    pub fn read(&mut self, reg: Reg) -> Value {
        if let Some(&value) = self.known.registers.get(&reg) {
            return value;
        }
        let (ty, shape) = self.register_type(reg);
        let value = self.define(Kind::Read(reg), &[], None, ty, shape);
        self.known.registers.insert(reg, value);
        value
    }

    /// Writes a whole register. A uniform register takes only a uniform value.
    pub fn write(&mut self, reg: Reg, value: Value) {
        let all = self.bool(true);
        self.write_masked(reg, value, all);
    }

    /// Writes the lanes of `mask`. For a uniform register the mask must be uniform too.
    pub fn write_masked(&mut self, reg: Reg, value: Value, mask: Value) {
        if self.as_constant(mask) == Some(0) || self.known.registers.get(&reg) == Some(&value) {
            return;
        }
        let (ty, shape) = self.register_type(reg);
        if shape == Shape::Lanes && ty != Ty::I1 {
            self.known.registers.remove(&reg);
            return self.push(Kind::Write(reg), &[value], Some(mask), smallvec![]);
        }
        // One host word holds such a register, so it is always written whole.
        let value = match self.as_constant(mask) {
            Some(_) => value,
            None => {
                let old = self.read(reg);
                self.select(mask, value, old)
            }
        };
        self.known.registers.insert(reg, value);
        self.push(Kind::Write(reg), &[value], None, smallvec![]);
    }

    /// Reads one of `count` `I32` registers of one shape that were declared in a row. The uniform `I32` `index` is
    /// clamped to them, so report an index that is out of range first.
    pub fn read_indexed(&mut self, first: Reg, count: u32, index: Value) -> Value {
        let (ty, shape) = self.register_type(first);
        self.define(Kind::ReadIndexed { first, count }, &[index], None, ty, shape)
    }

    /// The counterpart of [`Builder::read_indexed`]. A uniform register is written whatever the mask.
    pub fn write_indexed(&mut self, first: Reg, count: u32, index: Value, value: Value, mask: Value) {
        self.known.registers.clear();
        self.push(Kind::WriteIndexed { first, count }, &[value, index], Some(mask), smallvec![]);
    }

    /// Loads [`Access::words`] `I32`s, lowest first; one or two bytes are zero-extended.
    /// A uniform address gives uniform results (if any lane of the mask is set), unless it may be a private one:
    /// that is, in the `Global` and `Shared` spaces.
    pub fn load(&mut self, access: Access, address: Value, mask: Value) -> SmallVec<[Value; 2]> {
        let shape = match access.space {
            crate::Space::Global | crate::Space::Shared => self.shape(address),
            crate::Space::Private | crate::Space::Generic => Shape::Lanes,
        };
        let results: SmallVec<_> = (0..access.words()).map(|_| self.new_value(Ty::I32, shape)).collect();
        self.push(Kind::Load(access), &[address], Some(mask), results.clone());
        results
    }

    /// Applies a routine to `I32`s, for so many per-lane `I32`s. Its mask is always all lanes.
    pub fn wave_routine(&mut self, routine: crate::WaveRoutine, args: &[Value], count: usize) -> SmallVec<[Value; 2]> {
        let results: SmallVec<_> = (0..count).map(|_| self.new_value(Ty::I32, Shape::Lanes)).collect();
        let all = self.bool(true);
        self.push(Kind::WaveRoutine(routine), args, Some(all), results.clone());
        results
    }

    /// Stores [`Access::words`] `I32`s, or the low one or two bytes of one. Where lanes collide, the highest wins.
    pub fn store(&mut self, access: Access, address: Value, words: &[Value], mask: Value) {
        let args: SmallVec<[Value; 5]> = [address].into_iter().chain(words.iter().copied()).collect();
        self.push(Kind::Store(access), &args, Some(mask), smallvec![]);
    }

    /// For each lane in turn, replaces the value at `address` by `update(old, operands...)`, and gives `old`.
    /// There are one or two operands, and the first has the type of what is in memory.
    pub fn atomic(&mut self, access: Access, update: Update, address: Value, operands: &[Value], mask: Value) -> Value {
        let ty = operands.first().map_or(Ty::I32, |&operand| self.ty(operand));
        let args: SmallVec<[Value; 3]> = [address].into_iter().chain(operands.iter().copied()).collect();
        self.define(Kind::Atomic(Access { atomic: true, ..access }, update), &args, Some(mask), ty, Shape::Lanes)
    }

    /// Tells the checks how the wave orders its accesses, under the program's [`MemoryModel`](crate::MemoryModel).
    pub fn order(&mut self, order: crate::Order) {
        self.push(Kind::Order(order), &[], None, smallvec![]);
    }

    /// A subgroup's barrier. The lanes run in step anyway, so it only tells the `races` check that they are ordered.
    pub fn lane_barrier(&mut self) {
        self.push(Kind::LaneBarrier, &[], None, smallvec![]);
    }

    /// For the `waits` check: the wave has issued this store (shared, or generic) under a uniform `I32` `ticket`.
    /// If the store has not landed when the wave arrives at a barrier, another wave's read of those bytes before the
    /// next barrier is a `missing-wait`. The device remembers a wave's last 64. A ticket's top two bits name its
    /// queue. The wave's own reads must not meet the stores of any queue but the first either.
    pub fn store_in_flight(&mut self, access: Access, address: Value, ticket: Value, mask: Value) {
        self.push(Kind::StoreInFlight(access), &[address, ticket], Some(mask), smallvec![]);
    }

    /// The stores in flight whose tickets are at most this uniform `I32`, and in its queue, have landed.
    pub fn stores_landed(&mut self, ticket: Value) {
        self.push(Kind::StoresLanded, &[ticket], None, smallvec![]);
    }

    /// Has `printer` write the output of each lane of `mask`, and gives the `I32` that it returns.
    pub fn print(&mut self, printer: Arc<dyn Printer>, args: &[Value], mask: Value) -> Value {
        self.define(Kind::Print(printer), args, Some(mask), Ty::I32, Shape::Lanes)
    }

    /// Marks this place. The launch's outcome lists the remarks that were reached.
    pub fn remark(&mut self, kind: RemarkKind, subject: impl Into<String>) {
        self.push(Kind::Remark(Remark { kind, subject: subject.into() }), &[], None, smallvec![]);
    }

    /// Reports `fault` if any lane of `mask` is set.
    pub fn report(&mut self, fault: Fault, mask: Value) {
        if self.as_constant(mask) != Some(0) {
            self.push(Kind::Report(fault), &[], Some(mask), smallvec![]);
        }
    }

    /// As [`Builder::report`], and names a second instruction, whose [`Origin`](crate::Origin) is a uniform `I64`.
    pub fn report_with(&mut self, fault: Fault, other: Value, mask: Value) {
        if self.as_constant(mask) != Some(0) {
            self.push(Kind::Report(fault), &[other], Some(mask), smallvec![]);
        }
    }

    fn register_type(&self, reg: Reg) -> (Ty, Shape) {
        self.function.register(self.registers, reg).map_or((Ty::I32, Shape::Uniform), |data| (data.ty, data.shape))
    }
}
