//! The registers with which a kernel starts, as its descriptor asks for them. All others hold garbage.

use wavecheck_amdgpu_isa::{Generation, Place, scalar};
use wavecheck_ir::{Access, Builtin, Fault, Space};

use super::buffer::scratch_descriptor;
use super::operands::words;
use super::{Lifter, Step};
use crate::expr::V;
use crate::launch::{MAP, QUEUE};
use crate::object::Descriptor;
use crate::registers::FLAT_SCRATCH;

/// Where a wave's scratch memory is within the queue's. It is not zero, so that a kernel must add it, with the carry.
const WAVE_OFFSET: u32 = 0x4_0000;

/// Firmware that preloads arguments skips the code that would otherwise load them.
pub fn entry(descriptor: &Descriptor) -> u64 {
    descriptor.entry + if descriptor.preload_count == 0 { 0 } else { 256 }
}

impl<'a> Lifter<'a> {
    pub(super) fn prologue(&mut self, descriptor: &Descriptor) -> Step {
        if descriptor.traps_exceptions {
            return Err(Fault::unsupported("a kernel that enables exceptions"));
        }
        let (ir, all) = (self.ir, self.ir.bool(true));
        self.write_mask(Place::Scalar(scalar::EXEC), ir.builtin(Builtin::LiveLanes))?;
        let mut user = self.user_values(descriptor);
        user.truncate(descriptor.user_sgprs.into());
        self.write_words(Place::Scalar(0), &user, all)?;

        let (groups, wave) = ([0, 1, 2].map(|axis| ir.builtin(Builtin::GroupId(axis))), ir.builtin(Builtin::WaveIndex));
        let mut system = Vec::new();
        if self.target.generation() == Generation::Gfx12 {
            self.write_words(
                Place::Scalar(scalar::TTMP + 7),
                &[groups[1] | (groups[2] << 16), wave << 25, groups[0]],
                all,
            )?;
        } else {
            system.extend(groups.into_iter().zip(descriptor.group_ids).filter_map(|(id, wanted)| wanted.then_some(id)));
        }
        if descriptor.group_info {
            system.push((wave.eq(0).to(wave.ty()) << 31) | ir.builtin(Builtin::WavesPerGroup));
        }
        if self.target.set.has_architected_scratch() {
            words(ir.i64(MAP.scratch)).iter().zip(0..).for_each(|(word, at)| ir.write(FLAT_SCRATCH.after(at), *word));
        } else if descriptor.wave_offset {
            system.push(ir.i32(WAVE_OFFSET));
        }
        self.write_words(Place::Scalar(descriptor.user_sgprs), &system, all)?;

        let mut ids: Vec<_> = (0..descriptor.local_ids).map(|axis| ir.builtin(Builtin::LocalId(axis))).collect();
        if self.target.set.has_packed_ids() {
            ids = ids.into_iter().rev().reduce(|higher, id| (higher << 10) | id).into_iter().collect();
        }
        self.write_words(Place::Vector(0), &ids, all)
    }

    fn user_values(&self, descriptor: &Descriptor) -> Vec<V<'a>> {
        let (ir, queue_scratch) = (self.ir, MAP.scratch - u64::from(WAVE_OFFSET));
        let pair = |value| words(ir.i64(value)).to_vec();
        let dispatch_id = 0;
        let values = [
            scratch_descriptor(self.target, queue_scratch).map(|word| ir.i32(word)).to_vec(),
            pair(MAP.launch_record),
            pair(QUEUE),
            pair(MAP.arguments),
            pair(dispatch_id),
            pair(queue_scratch),
            vec![(ir.builtin(Builtin::PrivateBytes) + 3) & !3],
        ];
        let wanted = values.into_iter().zip(0..).filter(|(_, bit)| descriptor.user_values >> bit & 1 != 0);
        let preloaded = (0..descriptor.preload_count).map(|index| {
            let access = Access::new(Space::Global, 4).at((4 * (descriptor.preload_start + index)).into());
            let (address, all) = (ir.i64(MAP.arguments), ir.bool(true));
            ir.make(|b| b.load(access, address.value, all.value)[0])
        });
        wanted.flat_map(|(value, _)| value).chain(preloaded).collect()
    }
}
