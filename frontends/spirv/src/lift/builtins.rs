//! What a work-item knows about itself and its launch.

use spirv::BuiltIn;
use wavecheck_ir::{Builtin, Op, RemarkKind, Ty, Value};

use super::Lifter;
use crate::error::{Result, malformed, unsupported};
use crate::pure::{self, Leaves};
use crate::types::Type;

impl Lifter<'_, '_> {
    /// The contents of a built-in variable. The components that nothing uses cost nothing.
    pub(super) fn builtin_variable(&mut self, builtin: BuiltIn, ty: &Type) -> Result<Leaves> {
        let (scalar, leaves) = (ty.scalar()?, ty.leaves()?);
        if let Some(mask) = self.lane_mask(builtin) {
            return self.ballot_result(mask, ty);
        }
        if leaves.len() > 3 {
            return Err(malformed!("the built-in {builtin:?} has too many components"));
        }
        let component = |axis| {
            let value = self.builtin(builtin, axis)?;
            let value = self.b.resize(value, scalar.ty());
            Ok(pure::wrap(self.b, value, scalar.bits()))
        };
        (0..leaves.len() as u8).map(component).collect()
    }

    /// One component of a built-in, as an `I32` or an `I64`.
    pub(super) fn builtin(&mut self, builtin: BuiltIn, axis: u8) -> Result<Value> {
        use BuiltIn::*;
        if format!("{builtin:?}").contains("Subgroup") {
            self.sees_wave_size(format!("{builtin:?}"));
        }
        Ok(match builtin {
            WorkDim => self.b.builtin(Builtin::WorkDimensions),
            NumWorkgroups => self.b.builtin(Builtin::GroupCount(axis)),
            WorkgroupSize | EnqueuedWorkgroupSize => self.b.builtin(Builtin::GroupSize(axis)),
            WorkgroupId => self.b.builtin(Builtin::GroupId(axis)),
            LocalInvocationId => self.b.builtin(Builtin::LocalId(axis)),
            GlobalOffset => self.b.builtin(Builtin::GlobalOffset(axis)),
            GlobalSize => self.in_work_items(Builtin::GroupCount(axis), axis),
            GlobalInvocationId => {
                let offset = self.b.builtin(Builtin::GlobalOffset(axis));
                self.global_id(axis, offset)
            }
            GlobalLinearId => {
                let zero = self.b.i64(0);
                (0..3).rev().fold(zero, |above, axis| {
                    let (size, id) = (self.in_work_items(Builtin::GroupCount(axis), axis), self.global_id(axis, zero));
                    self.b.op(Op::MulAdd, &[above, size, id])
                })
            }
            LocalInvocationIndex => self.local_index(),
            SubgroupMaxSize => self.b.i32(self.entry.wave_size),
            // To a shader, even a subgroup that is not full has the whole size.
            SubgroupSize if self.module.is_shader => self.b.i32(self.entry.wave_size),
            DeviceIndex => self.b.i32(0),
            SubgroupSize => {
                let live = self.b.builtin(Builtin::LiveLanes);
                let bits = self.b.mask_to_bits(live);
                self.b.op(Op::CountOnes, &[bits])
            }
            NumSubgroups | NumEnqueuedSubgroups => self.b.builtin(Builtin::WavesPerGroup),
            SubgroupId => self.b.builtin(Builtin::WaveIndex),
            SubgroupLocalInvocationId => self.b.builtin(Builtin::LaneId),
            _ => return Err(unsupported!(BuiltIn(builtin))),
        })
    }

    pub(super) fn sees_wave_size(&mut self, subject: impl Into<String>) {
        self.b.remark(RemarkKind::SeesWaveSize, subject);
    }

    /// A number of work-groups along `axis`, as an `I64` number of work-items.
    fn in_work_items(&mut self, groups: Builtin, axis: u8) -> Value {
        let factors = [groups, Builtin::GroupSize(axis)].map(|builtin| self.b.builtin(builtin));
        let [groups, size] = factors.map(|factor| self.b.resize(factor, Ty::I64));
        self.b.mul(groups, size)
    }

    fn global_id(&mut self, axis: u8, offset: Value) -> Value {
        let (group, local) = (self.in_work_items(Builtin::GroupId(axis), axis), self.b.builtin(Builtin::LocalId(axis)));
        let (first, local) = (self.b.add(group, offset), self.b.resize(local, Ty::I64));
        self.b.add(local, first)
    }

    /// A work-item's place in its group, as an `I32`.
    pub(super) fn local_index(&mut self) -> Value {
        let (wave, lane) = (self.b.builtin(Builtin::WaveIndex), self.b.builtin(Builtin::LaneId));
        let first = self.b.op_imm(Op::Mul, wave, self.entry.wave_size.into());
        self.b.add(lane, first)
    }

    /// The `I64` of a built-in such as `SubgroupLtMask`.
    pub(super) fn lane_mask(&mut self, builtin: BuiltIn) -> Option<Value> {
        let (from_own_lane, inverted) = match builtin {
            BuiltIn::SubgroupEqMask => (1, false),
            BuiltIn::SubgroupGeMask => (!0, false),
            BuiltIn::SubgroupGtMask => (!1, false),
            BuiltIn::SubgroupLtMask => (!0, true),
            BuiltIn::SubgroupLeMask => (!1, true),
            _ => return None,
        };
        self.sees_wave_size(format!("{builtin:?}"));
        let (pattern, lane) = (self.b.i64(from_own_lane), self.b.builtin(Builtin::LaneId));
        let live = if self.module.is_shader { self.b.bool(true) } else { self.b.builtin(Builtin::LiveLanes) };
        let mask = self.b.shl(pattern, lane);
        let live = self.b.mask_to_bits(live);
        Some(if inverted { self.b.and_not(live, mask) } else { self.b.and(live, mask) })
    }

    /// An `I64` of one bit for each lane, as a `ty` of up to 128 bits.
    pub(super) fn ballot_result(&mut self, bits: Value, ty: &Type) -> Result<Leaves> {
        let zero = self.b.i64(0);
        let mut leaves = pure::regroup(self.b, &[bits, zero], 64, ty.scalar()?);
        let count = ty.leaves()?.len();
        if count > leaves.len() {
            return Err(malformed!("its result has more than 128 bits"));
        }
        leaves.truncate(count);
        Ok(leaves)
    }

    pub(super) fn clock(&mut self, ty: &Type) -> Result<Leaves> {
        let now = self.b.builtin(Builtin::Clock);
        self.ballot_result(now, ty)
    }
}
