//! Moves between lanes, and between registers that M0 picks.

use wavecheck_amdgpu_isa::{Encoding, Extension, Feature, Field, Inst, Operand, scalar};
use wavecheck_ir::Ty;

use super::operands::operand;
use super::{Lifter, Step, unsupported};
use crate::expr::V;
use crate::registers::Register;
use crate::rows::{Move, Type};
use crate::waits::{Counter, Part};

impl<'a> Lifter<'a> {
    /// Each lane's own answer to `pattern`.
    fn per_lane(&self, pattern: impl Fn(u32) -> u32) -> V<'a> {
        let table: [u8; 64] = std::array::from_fn(|lane| pattern(lane as u32) as u8);
        self.ir.lane().routine("lane_pattern", &[], Ty::I32, move |[lane, ..]| table[lane as usize % 64].into())
    }

    fn lanes_where(&self, holds: impl Fn(u32) -> bool) -> V<'a> {
        self.ir.i64((0..64).map(|lane| u64::from(holds(lane)) << lane).sum()).to_mask()
    }

    /// A DPP source, and the lanes that write.
    pub(super) fn dpp(&self, inst: &Inst, value: V<'a>, exec: V<'a>) -> (V<'a>, V<'a>) {
        let (control, is_dpp8) = (inst.get(Field::DppControl), inst.extension == Some(Extension::Dpp8));
        let pattern =
            |lane| if is_dpp8 { Some(lane & !7 | control >> (lane % 8 * 3) & 7) } else { dpp_source(control, lane) };
        let source = self.per_lane(|lane| pattern(lane).unwrap_or(lane));
        let mut is_valid = self.lanes_where(|lane| pattern(lane).is_some());
        if !inst.is_set(Field::FetchInactive) {
            is_valid = is_valid & exec.shuffle(source);
        }
        let is_enabled = |lane: u32| {
            inst.bit(Field::RowMask, lane as usize / 16) && inst.bit(Field::BankMask, lane as usize / 4 % 4)
        };
        let lanes = exec & self.lanes_where(|lane| is_dpp8 || is_enabled(lane));
        fetched(value.shuffle(source), is_valid, is_dpp8 || inst.is_set(Field::BoundControl), lanes)
    }

    pub(super) fn rearrange(&mut self, inst: &Inst, row: Move) -> Step {
        if self.context.is_indexing(self.target) && inst.encoding > Encoding::Smem && inst.encoding != Encoding::Ds {
            return Err(unsupported(inst, "while VGPRs are indexed"));
        }
        let (destination, exec) = (operand(inst, Field::Dst)?, self.exec());
        let mut get = |field| self.integer(operand(inst, field)?);
        let uniform = |value: V<'a>| {
            if value.is_uniform() { Ok(value) } else { Err(unsupported(inst, "with a VGPR for a scalar")) }
        };
        let lane = exec.ir.lane();
        let (value, lanes) = match row {
            Move::ReadLane => {
                let which = match inst.operand(Field::Src1) {
                    Some(_) => uniform(get(Field::Src1)?)?,
                    None => exec.ir.make(|b| b.first_lane(exec.value)),
                };
                self.waits.lanes = Some(exec.ir.i64(1) << (which & u64::from(inst.target.lanes() - 1)));
                let value = self.integer(operand(inst, Field::Src0)?)?;
                (exec.ir.make(|b| b.read_lane(value.value, which.value)), exec)
            }
            Move::WriteLane => {
                let which = uniform(get(Field::Src1)?)? & u64::from(inst.target.lanes() - 1);
                let (value, lane) = (uniform(get(Field::Src0)?)?, exec.ir.i64(1) << which);
                self.waits.lanes = Some(lane);
                (value, lane.to_mask())
            }
            Move::PermuteRows { crosses } => {
                let choice = match inst.operand(Field::Src2) {
                    Some(_) => (get(Field::Src1)?.join(get(Field::Src2)?) >> (lane << 2)).to(Ty::I32),
                    None => get(Field::Src1)?,
                };
                let source = ((lane & 48) ^ if crosses { 16 } else { 0 }) | (choice & 15);
                let [reads_inactive, reads_zero] = [0, 1].map(|bit| inst.bit(Field::OpSel, bit));
                let is_valid = if reads_inactive { exec.ir.bool(true) } else { exec.shuffle(source) };
                fetched(get(Field::Src0)?.shuffle(source), is_valid, reads_zero, exec)
            }
            Move::PermuteGroups(source) => {
                let (value, choice, size) = (get(Field::Src0)?, get(Field::Src1)?, get(Field::Src2)?);
                let is_odd = size.eq(0) | (size & (size - 1)).ne(0) | !size.below(33);
                exec.ir
                    .report(unsupported(inst, "with groups of other than 1, 2, 4, 8, 16 or 32 lanes"), is_odd & exec);
                let source = lane.routine(inst.mnemonic(), &[choice, size], Ty::I32, move |[lane, choice, size, _]| {
                    source(lane, choice, size.max(1)).unwrap_or(lane)
                });
                (value.shuffle(source), exec)
            }
            Move::LookUp(bits) => return self.look_up(inst, bits, exec),
            Move::SwapWaveHalves if !inst.target.wave64 => return Ok(()),
            Move::SwapWaveHalves => (get(Field::Src0)?.shuffle(lane ^ 32), exec),
            Move::SwapBlocks(size) => return self.swap_blocks(inst, size, exec),
            Move::Swizzle | Move::Gather { .. } | Move::Scatter => {
                let value = self.through_lds(inst, row, exec)?;
                let counter = [(Counter::Lds, exec)];
                return self.counted(&counter, |lifter| lifter.write_words(destination.place, &[value], exec));
            }
            Move::Relative { source, destination, swaps } => {
                return self.move_relative(inst, [source, destination], swaps, exec);
            }
        };
        self.write_words(destination.place, &[value], lanes)
    }

    /// The table starts in the second source, and goes on in the first.
    fn look_up(&mut self, inst: &Inst, bits: u64, exec: V<'a>) -> Step {
        let mut get = |field| self.integer(operand(inst, field)?);
        let (high, low, indices) = (get(Field::Src0)?, get(Field::Src1)?, get(Field::Src2)?);
        let (low_bits, destination) = (low.bits(), operand(inst, Field::Dst)?);
        let word = |at: u8| {
            indices.routine("look_up", &[low, high], Ty::I32, move |[indices, low, high, _]| {
                let table = u128::from(high) << low_bits | u128::from(low);
                let element =
                    |nth: u64| (table >> ((indices >> (4 * nth) & 15) * bits) & ((1 << bits) - 1)) << (nth * bits);
                u64::from(((0..16).map(element).sum::<u128>() >> (32 * at)) as u32)
            })
        };
        let words: Vec<_> = (0..destination.dwords).map(word).collect();
        self.write_words(destination.place, &words, exec)
    }

    fn swap_blocks(&mut self, inst: &Inst, size: u64, exec: V<'a>) -> Step {
        let (destination, source) = (operand(inst, Field::Dst)?, operand(inst, Field::Src0)?);
        let (partner, is_odd) = (self.ir.lane() ^ size, self.lanes_where(|lane| u64::from(lane) & size != 0));
        let is_valid = if inst.bit(Field::OpSel, 0) { self.ir.bool(true) } else { exec.shuffle(partner) };
        let moves = [(destination, self.integer(source)?, is_odd), (source, self.integer(destination)?, !is_odd)];
        let moves = moves.map(|(to, value, lanes)| {
            (to, fetched(value.shuffle(partner), is_valid, inst.bit(Field::OpSel, 1), exec & lanes))
        });
        moves.into_iter().try_for_each(|(to, (value, lanes))| self.write_words(to.place, &[value], lanes))
    }

    /// The permutations that use the LDS's crossbar. An inactive lane sends zero.
    fn through_lds(&mut self, inst: &Inst, row: Move, exec: V<'a>) -> Step<V<'a>> {
        let first = self.integer(operand(inst, Field::Addr)?)?;
        let offset = inst.get(Field::Offset);
        if let Move::Swizzle = row {
            return Ok(exec
                .select(first, 0)
                .shuffle(self.per_lane(|lane| lane & 32 | swizzle_source(offset, lane & 31) & 31)));
        }
        let (value, mut other) = (self.integer(operand(inst, Field::Data)?)?, (first + u64::from(offset)) >> 2);
        if self.target.wave64 && self.target.has(Feature::WaveInHalves) {
            other = (other & 31) | (self.ir.lane() & 32);
        }
        Ok(match row {
            Move::Gather { reads_inactive: true } => value.shuffle(other),
            Move::Gather { .. } => exec.select(value, 0).shuffle(other),
            _ => self.ir.make(|b| b.scatter(value.value, other.value, exec.value)),
        })
    }

    fn move_relative(&mut self, inst: &Inst, bits: [Option<(u64, u64)>; 2], swaps: bool, exec: V<'a>) -> Step {
        if inst.extension.is_some() {
            return Err(unsupported(inst, "with SDWA or DPP"));
        }
        let [source, destination] =
            bits.map(|bits| bits.map(|(at, width)| self.scalar(scalar::M0).field(at, width, false)));
        let ends = [(operand(inst, Field::Src0)?, source), (operand(inst, Field::Dst)?, destination)];
        let mut writes = Vec::new();
        for [(from, index), to] in [ends, [ends[1], ends[0]]].into_iter().take(1 + usize::from(swaps)) {
            for word in 0..from.dwords {
                let value = match index {
                    Some(index) => self.read_indexed(from.place, index + u64::from(word))?,
                    None if from.dwords == 2 => self.integer(from)?.half(word == 1),
                    None => self.bits(from, Type::U32, part_of(from))? >> (16 * u64::from(from.half.unwrap_or(0))),
                };
                writes.push((to, word, value));
            }
        }
        writes.into_iter().try_for_each(|((to, index), word, value)| match (index, Register::at(to.place)) {
            (Some(index), _) => self.write_indexed(to.place, index + u64::from(word), value, exec),
            (None, Some(first)) => self.write_part(first.after(word.into()), part_of(to), value, exec),
            (None, None) => Ok(()),
        })
    }
}

fn part_of(operand: Operand) -> Part {
    operand.half.map_or(Part::Whole, |half| Part::half(half == 1))
}

/// A value from another lane, and the lanes that write. One whose source is not valid reads zero or writes nothing.
fn fetched<'a>(value: V<'a>, is_valid: V<'a>, reads_zero: bool, lanes: V<'a>) -> (V<'a>, V<'a>) {
    if reads_zero { (is_valid.select(value, 0), lanes) } else { (value, lanes & is_valid) }
}

/// The lane that `lane` reads under a DPP control, if there is one.
fn dpp_source(control: u32, lane: u32) -> Option<u32> {
    let (row, within, count) = (lane & !15, lane & 15, control & 15);
    match control {
        0..=0xff => Some(lane & !3 | control >> (lane % 4 * 2) & 3),
        0x100..=0x10f => (within + count < 16).then_some(lane + count),
        0x110..=0x11f => within.checked_sub(count).map(|within| row | within),
        0x120..=0x12f => Some(row | within.wrapping_sub(count) & 15),
        0x130 => (lane < 63).then_some(lane + 1),
        0x134 => Some((lane + 1) % 64),
        0x138 => lane.checked_sub(1),
        0x13c => Some((lane + 63) % 64),
        0x140 => Some(lane ^ 15),
        0x141 => Some(lane ^ 7),
        0x142 => row.checked_sub(1),
        0x143 => (lane >= 32).then_some(31),
        0x150..=0x15f => Some(row | count),
        _ => Some(lane ^ count),
    }
}

/// The lane that `lane`, one of 32, reads under a swizzle pattern.
fn swizzle_source(pattern: u32, lane: u32) -> u32 {
    let [low, middle, high] = [0, 5, 10].map(|at| pattern >> at & 31);
    match pattern {
        0xe000.. => lane.reverse_bits() >> 27 >> low.count_ones() | lane & low,
        0xc000.. => lane & low | (if high & 1 == 0 { lane + middle } else { lane.wrapping_sub(middle) }) & !low,
        0x8000.. => lane & !3 | pattern >> (lane % 4 * 2) & 3,
        _ => (lane & low | middle) ^ high,
    }
}
