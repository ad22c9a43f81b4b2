//! The registers with which a kernel starts, as its descriptor asks for them. All others hold garbage.

use wavecheck_amdgpu_isa::{Feature, Place, scalar};
use wavecheck_ir::{Access, Builtin, Fault, Space};

use super::buffer::scratch_descriptor;
use super::operands::words;
use super::{Lifter, Step};
use crate::expr::V;
use crate::launch::{MAP, QUEUE, QUEUE_SCRATCH, SCRATCH_OFFSET, WAVE_OFFSET};
use crate::object::{Descriptor, KernelCode, System};

/// Firmware that preloads arguments skips the code that would otherwise load them.
pub fn entry(descriptor: &Descriptor) -> u64 {
    descriptor.entry + if descriptor.preload_count == 0 { 0 } else { 256 }
}

impl<'a> Lifter<'a> {
    pub(super) fn start_exec(&mut self, lanes: V<'a>) -> Step {
        // LLVM counts on the upper half being zeros in a wave of 32 (llvm/llvm-project#71556).
        if !self.target.wave64 {
            self.set_scalar(scalar::EXEC + 1, self.ir.i32(0u32))?;
        }
        self.write_mask(Place::Scalar(scalar::EXEC), lanes)
    }

    pub(super) fn prologue(&mut self, KernelCode { descriptor, .. }: &KernelCode, cluster_size: [u32; 3]) -> Step {
        if descriptor.traps_exceptions {
            return Err(Fault::unsupported("a kernel that enables exceptions"));
        }
        let (ir, all) = (self.ir, self.ir.bool(true));
        self.start_exec(ir.builtin(Builtin::LiveLanes))?;
        self.start_counts(descriptor);
        let mut user = self.user_values(descriptor);
        user.truncate(descriptor.user_sgprs.into());
        self.write_words(Place::Scalar(0), &user, all)?;

        let (groups, wave) = ([0, 1, 2].map(|axis| ir.builtin(Builtin::GroupId(axis))), ir.builtin(Builtin::WaveIndex));
        let mut system = Vec::new();
        self.set_trap_registers(cluster_size)?;
        if !self.target.has(Feature::IdsInTrapRegisters) {
            system.extend(groups.into_iter().zip(descriptor.group_ids).filter_map(|(id, wanted)| wanted.then_some(id)));
        }
        if descriptor.group_info {
            system.push((wave.eq(0).to(wave.ty()) << 31) | ir.builtin(Builtin::WavesPerGroup));
        }
        // With no runtime, LLVM leaves FLAT_SCRATCH alone unless its own stack accesses need it.
        let is_given = matches!(self.program.image.header.system, System::Pal | System::Unknown);
        if is_given || self.target.has(Feature::ArchitectedScratch) {
            self.set_flat_scratch()?;
        }
        if descriptor.wave_offset && !self.target.has(Feature::ArchitectedScratch) {
            system.push(ir.i32(WAVE_OFFSET));
        }
        self.write_words(Place::Scalar(descriptor.user_sgprs), &system, all)?;

        let mut ids: Vec<_> = (0..descriptor.local_ids).map(|axis| ir.builtin(Builtin::LocalId(axis))).collect();
        if self.target.has(Feature::PackedIds) {
            ids = ids.into_iter().rev().reduce(|higher, id| (higher << 10) | id).into_iter().collect();
        }
        self.write_words(Place::Vector(0), &ids, all)
    }

    pub(super) fn set_trap_registers(&mut self, cluster_size: [u32; 3]) -> Step {
        let ir = self.ir;
        if !self.target.has(Feature::IdsInTrapRegisters) {
            return Ok(());
        }
        let [x, y, z] = match self.target.has(Feature::Clusters) {
            true => self.enter_cluster(cluster_size)?,
            false => [0, 1, 2].map(|axis| ir.builtin(Builtin::GroupId(axis))),
        };
        let values = [y | (z << 16), ir.builtin(Builtin::WaveIndex) << 25, x];
        self.write_words(Place::Scalar(scalar::TTMP + 7), &values, ir.bool(true))
    }

    fn user_values(&self, descriptor: &Descriptor) -> Vec<V<'a>> {
        let (ir, private_bytes) = (self.ir, (self.ir.builtin(Builtin::PrivateBytes) + 3) & !3);
        let pair = |value| words(ir.i64(value)).to_vec();
        let dispatch_id = 0;
        let values = [
            scratch_descriptor(self.target, QUEUE_SCRATCH).map(|word| ir.i32(word)).to_vec(),
            pair(MAP.launch_record),
            pair(QUEUE),
            pair(MAP.arguments),
            pair(dispatch_id),
            match self.target.has(Feature::FlatScratchOffset) {
                true => vec![ir.i32(SCRATCH_OFFSET - WAVE_OFFSET), private_bytes],
                false => pair(QUEUE_SCRATCH),
            },
            vec![private_bytes],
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
