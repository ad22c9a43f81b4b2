//! Each kind of instruction.

use std::mem::offset_of;
use std::ops::Range;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I32, I64};
use cranelift_codegen::ir::{self as clif, BlockArg, InstBuilder};
use wavecheck_ir::{Access, Block, Builtin, Inst, Kind, Op, Reg, Shape, Space, Ty, Value};

use super::Emitter;
use super::planes::Place;
use crate::state::{PLANE_BYTES, plane_count};
use crate::{Builtins, Context, GARBAGE_WORDS, LANE_IDS, LANES, Observed, REMARK_SLOTS};

impl Emitter<'_> {
    pub(super) fn inst(&mut self, block: Block, inst: &Inst) {
        // An instruction with no result may overwrite its operands, so it is shown them first.
        let observed = self.runtime.observes().then_some(Observed { block, index: self.index });
        if let Some(observed) = observed.filter(|_| inst.results.is_empty()) {
            self.observe(inst, observed, &inst.args);
        }
        self.perform(inst);
        if let Some(observed) = observed.filter(|_| !inst.results.is_empty()) {
            self.observe(inst, observed, &[&inst.args[..], &inst.results[..]].concat());
        }
    }

    fn perform(&mut self, inst: &Inst) {
        match (&inst.kind, &inst.args[..], &inst.results[..]) {
            (&Kind::Op(op), _, &[result]) => self.op(op, inst, result),
            (&Kind::Builtin(builtin), _, &[result]) => self.builtin(builtin, result),
            (Kind::Garbage(key), _, &[result]) => {
                let pool = self.load(I64, self.context, offset_of!(Context, garbage));
                self.view(result, pool, key.wrapping_mul(74) % (GARBAGE_WORDS - 2 * LANES) as u32 * 4);
            }
            (&Kind::Read(reg), _, &[result]) => {
                let (base, slot) = self.register(reg);
                self.view(result, base, slot.offset);
            }
            (&Kind::Write(reg), &[value], _) => self.write(reg, value, inst.mask),
            (&Kind::ReadIndexed { first, count }, &[index], &[result]) => {
                let address = self.indexed(first, count, index);
                if self.register(first).1.planes == 0 {
                    return self.define_from_memory(result, address, 0);
                }
                let (place, all) = (self.temporary((result, 0)), self.all_lanes());
                self.copy(place, Place::Offset(address, 0), all);
            }
            (&Kind::WriteIndexed { first, count }, &[value, index], _) => {
                let address = self.indexed(first, count, index);
                if let (1.., Some(mask)) = (self.register(first).1.planes, inst.mask) {
                    inst.kind.registers().for_each(|reg| self.evict(self.register_plane(reg, 0), self.index));
                    let mask = self.mask(mask);
                    return self.fill(Place::Offset(address, 0), (value, 0), mask);
                }
                let value = self.scalar(value);
                self.store(value, address, 0);
            }
            (Kind::MaskToBits, &[mask], &[result]) => self.scalars[result] = Some(self.mask(mask)),
            (Kind::BitsToMask, &[bits], &[result]) => {
                let bits = self.scalar(bits);
                self.define_from_bits(result, bits);
            }
            (Kind::ReadLane, &[value, lane], &[result]) => self.read_lane(value, lane, result),
            (Kind::Remark(remark), ..) => {
                let slot = self.runtime.remark_slot(remark).min(REMARK_SLOTS - 1);
                let reached = self.cursor.ins().iconst(I8, 1);
                self.store(reached, self.context, offset_of!(Context, remarks) + slot);
            }
            (Kind::Report(_), ..) => {
                let (report, rest) = (self.cold_block(), self.cursor.func.dfg.make_block());
                let mask = inst.mask.map(|mask| self.mask(mask)).expect("a verified report has a mask");
                self.cursor.ins().brif(mask, report, &[], rest, &[]);
                self.append(report);
                self.handle(inst);
                self.cursor.ins().jump(rest, &[]);
                self.append(rest);
            }
            (Kind::Load(access), &[address], _) if let Some(at) = self.in_fixed_block(access, address) => {
                self.load_fixed(inst, at)
            }
            _ => self.handle(inst),
        }
    }

    /// The block that hot code reads at a constant address, with the offsets of the bytes.
    fn in_fixed_block(&self, access: &Access, address: Value) -> Option<(usize, Range<u32>)> {
        let is_plain = self.chains.is_some() && access.space == Space::Global && access.bytes >= 4;
        let address = self.function.values[address].constant.filter(|_| is_plain)?;
        let (block, offset) = self.runtime.fixed_block(address.wrapping_add(access.offset as u64))?;
        Some((block, offset..offset + access.bytes))
    }

    /// Only a load that runs past the end of the block goes to its handler.
    fn load_fixed(&mut self, inst: &Inst, (block, bytes): (usize, Range<u32>)) {
        let at = offset_of!(Context, blocks) + block * size_of::<crate::Block>();
        let (inside, outside, rest) =
            (self.cursor.func.dfg.make_block(), self.cold_block(), self.cursor.func.dfg.make_block());
        let size = self.load(I64, self.context, at + offset_of!(crate::Block, bytes));
        let is_short = self.cursor.ins().icmp_imm_u(IntCC::UnsignedLessThan, size, i64::from(bytes.end));
        self.cursor.ins().brif(is_short, outside, &[], inside, &[]);
        self.append(inside);
        let start = self.load(I64, self.context, at + offset_of!(crate::Block, start));
        let words =
            Vec::from_iter(bytes.step_by(4).map(|offset| BlockArg::from(self.load(I32, start, offset as usize))));
        self.cursor.ins().jump(rest, &words);
        self.append(outside);
        self.handle(inst);
        let words = Vec::from_iter(inst.results.iter().map(|&result| BlockArg::from(self.scalar(result))));
        self.cursor.ins().jump(rest, &words);
        self.append(rest);
        for &result in &inst.results {
            self.scalars[result] = Some(self.cursor.func.dfg.append_block_param(rest, I32));
        }
    }

    fn op(&mut self, op: Op, inst: &Inst, result: Value) {
        if self.analysis.renames(inst) {
            return;
        }
        let is_lanes = self.function.values[result].shape == Shape::Lanes;
        self.scalars[result] = if is_lanes { self.mask_op(op, &inst.args) } else { self.uniform_op(op, &inst.args) };
        if self.scalars[result].is_none() && !(is_lanes && self.kernel_op(op, inst).is_some()) {
            self.handle(inst);
        }
    }

    fn builtin(&mut self, builtin: Builtin, result: Value) {
        let field = match builtin {
            Builtin::LaneId => return self.settle((result, 0), Place::Absolute(&LANE_IDS)),
            Builtin::LocalId(axis) => {
                let planes = self.load(I64, self.context, offset_of!(Context, local_ids));
                return self.view(result, planes, u32::from(axis) * PLANE_BYTES);
            }
            Builtin::Clock => {
                let clock = self.load(I64, self.context, offset_of!(Context, clock));
                let budget = self.load(I64, self.context, offset_of!(Context, budget));
                let now = self.cursor.ins().isub(clock, budget);
                return self.define_from_bits(result, now);
            }
            Builtin::LiveLanes => offset_of!(Builtins, live_lanes),
            Builtin::WaveIndex => offset_of!(Builtins, wave_index),
            Builtin::WavesPerGroup => offset_of!(Builtins, waves_per_group),
            Builtin::BarrierArrivals => offset_of!(Builtins, barrier_arrivals),
            Builtin::GroupId(axis) => offset_of!(Builtins, group_id) + 4 * usize::from(axis),
            Builtin::GroupCount(axis) => offset_of!(Builtins, group_count) + 4 * usize::from(axis),
            Builtin::GroupSize(axis) => offset_of!(Builtins, group_size) + 4 * usize::from(axis),
            Builtin::GlobalOffset(axis) => offset_of!(Builtins, global_offset) + 8 * usize::from(axis),
            Builtin::WorkDimensions => offset_of!(Builtins, work_dimensions),
            Builtin::PrivateBytes => offset_of!(Builtins, private_bytes),
            Builtin::SharedBytes => offset_of!(Builtins, shared_bytes),
        };
        self.define_from_memory(result, self.context, offset_of!(Context, builtins) + field);
    }

    /// Defines `value` as what is in memory. Its planes, if it has any, stay where they are.
    fn view(&mut self, value: Value, base: clif::Value, offset: u32) {
        let data = self.function.values[value];
        match plane_count(data.ty, data.shape) {
            0 => self.define_from_memory(value, base, offset as usize),
            planes => (0..planes).for_each(|plane| {
                self.settle((value, plane as usize), Place::Offset(base, offset + plane * PLANE_BYTES))
            }),
        }
    }

    fn write(&mut self, reg: Reg, value: Value, mask: Option<Value>) {
        let (base, slot) = self.register(reg);
        let Some(mask) = mask else {
            let is_mask = slot.ty == Ty::I1 && slot.shape == Shape::Lanes;
            let bits = if is_mask { self.mask(value) } else { self.scalar(value) };
            return self.store(bits, base, slot.offset as usize);
        };
        for plane in 0..slot.planes as usize {
            let place = self.register_plane(reg, plane);
            if !self.is_in((value, plane), place) {
                // The high plane's source may be the low plane itself.
                let swaps = plane == 0 && slot.planes == 2 && self.is_in((value, 1), place);
                self.evict(place, self.index - usize::from(swaps));
                let mask = self.mask(mask);
                self.fill(place, (value, plane), mask);
            }
        }
    }

    /// The address of one of a row of registers.
    fn indexed(&mut self, first: Reg, count: u32, index: Value) -> clif::Value {
        let (base, slot) = self.register(first);
        let (index, last) = (self.word(index), self.number((count - 1).into()));
        let index = self.cursor.ins().umin(index, last);
        let offset = self.cursor.ins().imul_imm_u(index, slot.words().len() as i64 * 4);
        let offset = self.cursor.ins().iadd_imm_u(offset, i64::from(slot.offset));
        self.cursor.ins().iadd(base, offset)
    }

    fn read_lane(&mut self, value: Value, lane: Value, result: Value) {
        let lane = self.word(lane);
        let lane = self.cursor.ins().band_imm_u(lane, i64::from(self.function.wave_size - 1));
        let half = |emitter: &mut Self, plane| {
            let place = emitter.source((value, plane));
            let (start, offset) = (emitter.pointer(place), emitter.cursor.ins().ishl_imm_u(lane, 2));
            let address = emitter.cursor.ins().iadd(start, offset);
            let word = emitter.load(I32, address, 0);
            emitter.resize(word, I64)
        };
        let bits = match self.ty(value) {
            Ty::I1 => {
                let mask = self.mask(value);
                self.cursor.ins().ushr(mask, lane)
            }
            Ty::I64 => {
                let (low, high) = (half(self, 0), half(self, 1));
                let high = self.cursor.ins().ishl_imm_u(high, 32);
                self.cursor.ins().bor(low, high)
            }
            _ => half(self, 0),
        };
        self.define_from_bits(result, bits);
    }
}
