//! The kernel that calls a described function: it does what a caller or the hardware would, and stores the result.

use wavecheck_amdgpu_isa::{Feature, Place};
use wavecheck_ir::callee::Extension;
use wavecheck_ir::{Access, Builtin, Shape, Space, Terminator, Ty};

use super::buffer::scratch_descriptor;
use super::{Lifter, Step};
use crate::callee::{Call, HIDDEN_AT, Home, Kind, Stage, Word};
use crate::expr::V;
use crate::launch::{DRIVER_TABLE, MAP, QUEUE, QUEUE_SCRATCH, WAVE_OFFSET};
use crate::object::{Descriptor, System};
use crate::registers::{RETURN_CONTEXT, Register};
use crate::waits::Part;

const RETURN_ADDRESS: u8 = 30;
const STACK_POINTER: u8 = 32;
const WORK_ITEM_IDS: u16 = 31;

/// The shader that is being lifted.
#[derive(Clone, Copy)]
pub struct Shader {
    pub end: u64,
    pub returns_to: u64,
    pub has_result: bool,
}

fn load<'a>(space: Space, bytes: u32, address: V<'a>, offset: u32, lanes: V<'a>) -> V<'a> {
    let access = Access::new(space, bytes).at(offset.into());
    address.ir.make(|b| b.load(access, address.value, lanes.value)[0])
}

fn store<'a>(space: Space, address: V<'a>, offset: u32, value: V<'a>, lanes: V<'a>) {
    address.ir.builder().store(Access::new(space, 4).at(offset.into()), address.value, &[value.value], lanes.value);
}

impl<'a> Lifter<'a> {
    /// The two buffers' addresses, and the mask of the lanes that call.
    fn own_arguments(&self) -> [V<'a>; 3] {
        let word = |at| load(Space::Global, 4, self.ir.i64(MAP.arguments), at, self.ir.bool(true));
        let [arguments, results, mask] = [0, 8, 16].map(|at| word(at).join(word(at + 4)));
        [arguments, results, mask.to_mask()]
    }

    /// Calls the function at the present address, which comes back at `returns_to`.
    pub(super) fn call_described(&mut self, call: &Call, returns_to: u64) -> Step {
        let (ir, [records, _, lanes]) = (self.ir, self.own_arguments());
        self.start_exec(lanes)?;
        self.start_counts(&Descriptor::default());
        self.implicit_inputs(call, returns_to)?;
        let first = ir.make(|b| b.first_lane(lanes.value));
        let [own, shared] =
            [ir.lane(), first].map(|lane| records + (lane * u64::from(call.argument_bytes)).to(Ty::I64));
        for &(word, home, is_uniform) in &call.places.arguments {
            let (record, reading) = if is_uniform { (shared, ir.bool(true)) } else { (own, lanes) };
            let read = |offset| load(Space::Global, 4, record, offset, reading);
            let low = read(word.offset);
            let value = match word {
                Word { high: Some(offset), .. } => low.with_field(16, 16, read(offset)),
                Word { bits: 32, .. } => low,
                Word { extension: Some(it), .. } => low.field(0, word.bits.into(), it == Extension::Sign),
                _ => {
                    let shape = if is_uniform { Shape::Uniform } else { Shape::Lanes };
                    ir.make(|b| b.garbage(Ty::I32, shape)).with_field(0, word.bits.into(), low)
                }
            };
            self.put(home, value, lanes)?;
        }
        call.places.pointers.iter().try_for_each(|&(address, home)| self.put(home, ir.i32(address), lanes))?;
        self.next = returns_to;
        // A shader that only passes its arguments on has no code.
        if call.end == self.address && call.convention.is_shader() {
            return self.store_results(call);
        }
        self.enter(ir.i64(self.address));
        Ok(())
    }

    fn put(&mut self, home: Home, value: V<'a>, lanes: V<'a>) -> Step {
        match home {
            Home::Sgpr(number) => self.set_scalar(number, value),
            Home::Vgpr(number) => self.write_words(Place::Vector(number.into()), &[value], lanes),
            Home::Private(address, _) => {
                store(Space::Private, self.ir.i32(address), 0, value, lanes);
                Ok(())
            }
        }
    }

    /// Sets up all that the convention may promise. Arguments then take the registers of what the function does without.
    fn implicit_inputs(&mut self, call: &Call, returns_to: u64) -> Step {
        let (ir, all, target) = (self.ir, self.ir.bool(true), self.target);
        self.set_flat_scratch()?;
        self.set_trap_registers([1; 3])?;
        // Every kernel from LLVM starts by asking for this.
        if target.has(Feature::TranslationCounter) {
            self.context = self.context.replaying();
        }
        if let Kind::Shader(stage) = call.convention.kind {
            let (system, descriptor) = (self.program.image.header.system, scratch_descriptor(target, QUEUE_SCRATCH));
            // Mesa gives a compute shader the start of the scratch descriptor, and the others its address.
            let start = u64::from(descriptor[1]) << 32 | u64::from(descriptor[0]);
            let table = (system == System::Mesa).then_some(if stage == Stage::Compute { start } else { DRIVER_TABLE });
            let is_given = call.has_flat_scratch && !target.has(Feature::ArchitectedScratch) && system != System::Pal;
            for (value, first) in table.into_iter().chain(is_given.then_some(QUEUE_SCRATCH)).zip([0, 2]) {
                self.set_scalar(first, ir.i64(value))?;
            }
            return call.wave_offset.map_or(Ok(()), |number| self.set_scalar(number, ir.i32(WAVE_OFFSET)));
        }
        if !call.has_flat_scratch {
            self.write_words(Place::Scalar(0), &scratch_descriptor(target, MAP.scratch).map(|it| ir.i32(it)), all)?;
        }
        // Through a descriptor, the stack pointer counts the bytes of all lanes.
        let scale = if call.has_flat_scratch { 1 } else { target.lanes() };
        self.set_scalar(STACK_POINTER, ir.i32(call.places.stack_pointer * scale))?;
        self.set_scalar(RETURN_ADDRESS, ir.i64(returns_to))?;
        if call.convention.kind == Kind::Compute {
            let (hidden, dispatch_id) = (MAP.arguments + u64::from(HIDDEN_AT), 0);
            for (value, first) in [MAP.launch_record, QUEUE, hidden, dispatch_id].into_iter().zip([4, 6, 8, 10]) {
                self.set_scalar(first, ir.i64(value))?;
            }
            let (groups, lds_kernel_id) = ([0, 1, 2].map(|axis| ir.builtin(Builtin::GroupId(axis))), ir.i32(0));
            self.write_words(Place::Scalar(12), &[groups[0], groups[1], groups[2], lds_kernel_id], all)?;
            let [x, y, z] = [0, 1, 2].map(|axis| ir.builtin(Builtin::LocalId(axis)));
            self.write_words(Place::Vector(WORK_ITEM_IDS), &[x | (y << 10) | (z << 20)], all)?;
        }
        Ok(())
    }

    /// What follows the return.
    pub(super) fn store_results(&mut self, call: &Call) -> Step {
        let (ir, [_, records, lanes]) = (self.ir, self.own_arguments());
        let record = records + (ir.lane() * u64::from(call.result_bytes)).to(Ty::I64);
        for &(word, home) in &call.places.results {
            let part = if word.bits <= 16 && word.high.is_none() && word.extension.is_none() {
                Part::Low
            } else {
                Part::Whole
            };
            let value = match home {
                Home::Sgpr(number) => self.scalar(number),
                Home::Vgpr(number) => self.read_part(Register::vector(number.into()), part),
                Home::Private(address, bytes) => load(Space::Private, bytes, ir.i32(address), 0, lanes),
            };
            let low = if word.extension.is_some() { value } else { value.field(0, word.bits.into(), false) };
            store(Space::Global, record, word.offset, low, lanes);
            word.high.into_iter().for_each(|offset| store(Space::Global, record, offset, value >> 16, lanes));
        }
        ir.builder().terminate(Terminator::Exit);
        Ok(())
    }

    /// Leaves the function for `target`, which may be where it was called from.
    pub(super) fn return_or_jump(&mut self, target: V<'a>, context: V<'a>) {
        self.ir.write(RETURN_CONTEXT, context);
        self.leave(target, context);
    }
}
