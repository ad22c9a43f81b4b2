//! The instructions that copy between global memory and LDS, past the registers. The data moves at once, and the
//! `waits` check follows it until its counter says so.

use wavecheck_amdgpu_isa::{Field, Inst, scalar};
use wavecheck_ir::{Space, Ty};

use super::memory::{Pointer, Port, Words, extended};
use super::operands::operand;
use super::{Lifter, Step};
use crate::meanings::atomic::Atomic;
use crate::rows::Width;
use crate::waits::{Counter, Part};

impl<'a> Lifter<'a> {
    /// The lanes' data goes side by side in LDS from M0, in slots of one word or of four.
    pub(super) fn load_to_lds(&mut self, inst: &Inst, port: Port<'a>, width: Width) -> Step {
        let words: Words = port.load(0, width.bytes).into_iter().map(|word| extended(word, width)).collect();
        let slot: u64 = if width.bytes > 4 { 16 } else { 4 };
        let address = (self.scalar(scalar::M0) & 0x3_ffff) + self.ir.lane() * slot;
        let (pointer, bytes) = (Pointer::new(Space::Shared, address, inst.offset().into()), width.bytes.max(4));
        port.at(pointer).store(0, bytes, &words);
        self.deliver(inst, port, &[], Part::Whole)?;
        self.waits.store(Counter::Vector, port.access(pointer, bytes), address, port.lanes);
        Ok(())
    }

    /// The instruction's offset counts for both addresses.
    pub(super) fn copy_async(&mut self, inst: &Inst, global: Port<'a>, stores: bool, bytes: u32) -> Step {
        let address =
            self.integer(operand(inst, if stores { Field::Data } else { Field::Dst })?)? + inst.offset() as u64;
        let pointer = Pointer::new(Space::Shared, address, 0);
        let (from, to) = if stores { (global.at(pointer), global) } else { (global, global.at(pointer)) };
        to.store(0, bytes, &from.load(0, bytes));
        self.counted(&[(Counter::Async, global.lanes)], |_| Ok(()))?;
        if stores {
            self.waits.read_lds();
        } else if self.counts_copies {
            self.waits.store(Counter::Async, global.access(pointer, bytes), address, global.lanes);
        }
        Ok(())
    }

    /// Each lane of `port` arrives at the barrier in LDS that it points to.
    pub(super) fn arrive(&mut self, port: Port<'a>) -> Step {
        port.update(0, Atomic::Arrive.update(Ty::I64, false), &[self.ir.i64(1)]);
        Ok(())
    }
}
