//! Shuffles and ballots. A subgroup is a wave, and what is read from a lane that is not running is undefined.

use smallvec::smallvec;
use spirv::{BuiltIn, GroupOperation, Op as Spv, Scope};
use wavecheck_ir::{Builtin, FloatCmp, IntCmp, Op, Shape, Ty, Value};

use super::Lifter;
use crate::error::{Result, malformed, unsupported};
use crate::parse::{Id, Inst};
use crate::pure::{self, Leaves, Operand};
use crate::types::{Leaf, Scalar};

impl<'p> Lifter<'p, '_> {
    pub(super) fn subgroup_instruction(&mut self, inst: &Inst) -> Result<Leaves> {
        use Spv::*;
        if matches!(inst.op, GroupNonUniformQuadAllKHR | GroupNonUniformQuadAnyKHR) {
            return self.quad_vote(inst);
        }
        let is_scoped = inst.name().starts_with("Group") && !inst.operands.is_empty();
        if is_scoped && self.scope(inst)? != Scope::Subgroup {
            return Err(unsupported!("Op{:?} at Workgroup scope", inst.op));
        }
        self.sees_wave_size(inst.name());
        let operand = |index: usize| inst.word(index + usize::from(is_scoped));
        let (lane, size) = (self.b.builtin(Builtin::LaneId), u64::from(self.entry.wave_size));
        let lane = self.b.resize(lane, Ty::I64);
        let source = match inst.op {
            GroupBroadcast | GroupNonUniformBroadcast | GroupNonUniformShuffle | SubgroupShuffleINTEL => {
                self.lane_number(operand(1)?)?
            }
            GroupNonUniformBroadcastFirst => self.b.first_lane(self.mask),
            GroupNonUniformShuffleXor | SubgroupShuffleXorINTEL => self.relative_lane(Op::Xor, lane, operand(1)?)?,
            GroupNonUniformShuffleUp => self.relative_lane(Op::Sub, lane, operand(1)?)?,
            GroupNonUniformShuffleDown => self.relative_lane(Op::UAddSat, lane, operand(1)?)?,
            GroupNonUniformQuadBroadcast => {
                let (first, index) = (self.b.op_imm(Op::And, lane, !3), self.lane_number(operand(1)?)?);
                let (is_in_quad, none) = (self.b.op_imm(Op::Cmp(IntCmp::ULt), index, 4), self.b.i64(64));
                let source = self.b.add(first, index);
                self.b.select(is_in_quad, source, none)
            }
            // The directions 0, 1 and 2 are across, down and both.
            GroupNonUniformQuadSwap => {
                let direction = self.lane_number(operand(1)?)?;
                let flipped = self.b.op_imm(Op::Add, direction, 1);
                self.b.xor(lane, flipped)
            }
            GroupNonUniformRotateKHR => {
                let cluster = if inst.operands.len() > 3 { self.cluster_size(inst, 3)? } else { size };
                let moved = self.relative_lane(Op::Add, lane, operand(1)?)?;
                let (base, within) =
                    (self.b.op_imm(Op::And, lane, !(cluster - 1)), self.b.op_imm(Op::And, moved, cluster - 1));
                self.b.or(base, within)
            }
            SubgroupShuffleDownINTEL => {
                let source = self.relative_lane(Op::Add, lane, operand(2)?)?;
                return self.shuffle_pair([operand(0)?, operand(1)?], source);
            }
            SubgroupShuffleUpINTEL => {
                let second = self.b.op_imm(Op::Add, lane, size);
                let source = self.relative_lane(Op::Sub, second, operand(2)?)?;
                return self.shuffle_pair([operand(0)?, operand(1)?], source);
            }
            SubgroupBlockReadINTEL | SubgroupBlockWriteINTEL => return self.block_access(inst, lane),
            _ => return self.ballot_instruction(inst),
        };
        let value = self.operand(operand(0)?)?;
        self.shuffle(&value, source)
    }

    fn quad_vote(&mut self, inst: &Inst) -> Result<Leaves> {
        let (is_all, predicate) = (inst.op == Spv::GroupNonUniformQuadAllKHR, self.operand(inst.word(0)?)?.boolean()?);
        let (deciding, lane) =
            (if is_all { self.b.not(predicate) } else { predicate }, self.b.builtin(Builtin::LaneId));
        let (bits, first) = (self.ballot(deciding), self.b.op_imm(Op::And, lane, !3));
        let shifted = self.b.lshr(bits, first);
        let quad = self.b.op_imm(Op::And, shifted, 15);
        Ok(smallvec![self.b.op_imm(Op::Cmp(if is_all { IntCmp::Eq } else { IntCmp::Ne }), quad, 0)])
    }

    fn lane_number(&mut self, id: Id) -> Result<Value> {
        let number = self.operand(id)?.integer()?;
        Ok(self.b.resize(number, Ty::I64))
    }

    fn relative_lane(&mut self, op: Op, lane: Value, distance: Id) -> Result<Value> {
        let distance = self.lane_number(distance)?;
        Ok(self.b.op(op, &[lane, distance]))
    }

    /// Whether bit `index` of an `I64` is set. There are none above 63.
    pub(super) fn bit(&mut self, bits: Value, index: Value) -> Value {
        let (count, inside) = (self.b.low(index), self.b.op_imm(Op::Cmp(IntCmp::ULt), index, 64));
        let shifted = self.b.lshr(bits, count);
        let set = self.b.resize(shifted, Ty::I1);
        self.b.and(inside, set)
    }

    /// What the lane that the `I32` or `I64` `source` names has, and whether that lane is running.
    pub(super) fn read_from_lane(&mut self, value: Value, source: Value) -> (Value, Value) {
        let (ty, running) = (self.b.ty(value), self.b.mask_to_bits(self.mask));
        let (wide, lane) = (self.b.resize(value, ty.max(Ty::I8)), self.b.low(source));
        let read = match self.b.shape(lane) {
            Shape::Uniform => self.b.read_lane(wide, lane),
            Shape::Lanes => self.b.shuffle(wide, lane),
        };
        (self.b.resize(read, ty), self.bit(running, source))
    }

    pub(super) fn shuffle(&mut self, value: &Operand, source: Value) -> Result<Leaves> {
        let read = |(leaf, &value): (Leaf, &Value)| {
            let (read, is_running) = self.read_from_lane(value, source);
            let read = pure::or_garbage(self.b, is_running, read);
            pure::wrap(self.b, read, leaf.scalar.bits())
        };
        Ok(value.ty.leaves()?.into_iter().zip(&value.leaves).map(read).collect())
    }

    /// Reads from the lanes of two values, taken as one subgroup of twice the size.
    fn shuffle_pair(&mut self, ids: [Id; 2], source: Value) -> Result<Leaves> {
        let (first, second, size) = (self.operand(ids[0])?, self.operand(ids[1])?, self.entry.wave_size.into());
        first.ty.check(self.b, &second.leaves)?;
        let (in_first, beyond) =
            (self.b.op_imm(Op::Cmp(IntCmp::ULt), source, size), self.b.op_imm(Op::Sub, source, size));
        let (first, second) = (self.shuffle(&first, source)?, self.shuffle(&second, beyond)?);
        Ok(first.into_iter().zip(second).map(|(first, second)| self.b.select(in_first, first, second)).collect())
    }

    /// Each component of a block's value lies a whole subgroup's worth of elements after the last.
    fn block_access(&mut self, inst: &Inst, lane: Value) -> Result<Leaves> {
        let data = inst.operands.get(1).map(|&id| self.operand(id)).transpose()?;
        let ty = data.as_ref().map_or_else(|| self.module.ty(inst.ty).map(|ty| &**ty), |data| Ok(data.ty))?;
        let (address, size) = (self.address(inst.word(0)?)?, u64::from(self.entry.wave_size));
        let address = self.advance(address, lane, ty.scalar()?.bytes().into());
        let leaves: Vec<Leaf> =
            ty.leaves()?.into_iter().map(|leaf| Leaf { offset: leaf.offset * size, ..leaf }).collect();
        match data {
            None => Ok(self.load_leaves(address, &leaves)),
            Some(data) => {
                self.store_leaves(address, &leaves, &data.leaves);
                Ok(smallvec![])
            }
        }
    }

    /// The running lanes in which a predicate holds, as an `I64`.
    pub(super) fn ballot(&mut self, predicate: Value) -> Value {
        let lanes = self.b.and(self.mask, predicate);
        self.b.mask_to_bits(lanes)
    }

    /// The bits of a ballot that stand for work-items.
    fn ballot_operand(&mut self, id: Id) -> Result<Value> {
        let live = if self.module.is_shader { self.b.bool(true) } else { self.b.builtin(Builtin::LiveLanes) };
        let ballot = self.operand(id)?;
        let (Scalar::Int(32), &[low, high, _, _]) = (ballot.ty.scalar()?, &ballot.leaves[..]) else {
            return Err(malformed!("a ballot is four 32-bit integers"));
        };
        let (bits, live) = (self.b.pack(low, high), self.b.mask_to_bits(live));
        Ok(self.b.and(bits, live))
    }

    fn ballot_instruction(&mut self, inst: &Inst) -> Result<Leaves> {
        use Spv::*;
        let (lane, first) = (self.b.builtin(Builtin::LaneId), self.b.first_lane(self.mask));
        let result = match inst.op {
            GroupNonUniformBallot => {
                let predicate = self.operand(inst.word(1)?)?.boolean()?;
                let bits = self.ballot(predicate);
                return self.ballot_result(bits, self.module.ty(inst.ty)?);
            }
            GroupNonUniformElect => self.b.cmp(IntCmp::Eq, lane, first),
            GroupNonUniformAllEqual => {
                let (value, mut differing) = (self.operand(inst.word(1)?)?, self.b.i64(0));
                for &own in &value.leaves {
                    let (other, _) = self.read_from_lane(own, first);
                    let differs = match value.ty.scalar()?.format() {
                        Some(format) => {
                            let unequal = FloatCmp::LESS | FloatCmp::GREATER | FloatCmp::UNORDERED;
                            format.op(self.b, Op::FCmp(unequal), &[own, other])
                        }
                        None => self.b.cmp(IntCmp::Ne, own, other),
                    };
                    let lanes = self.ballot(differs);
                    differing = self.b.or(differing, lanes);
                }
                self.b.op_imm(Op::Cmp(IntCmp::Eq), differing, 0)
            }
            GroupNonUniformInverseBallot | GroupNonUniformBallotBitExtract => {
                let index = inst.operands.get(2).map_or(Ok(lane), |&id| self.lane_number(id))?;
                let bits = self.ballot_operand(inst.word(1)?)?;
                self.bit(bits, index)
            }
            GroupNonUniformBallotBitCount => {
                let counted = match inst.enumerant(1, GroupOperation::from_u32)? {
                    GroupOperation::Reduce => Some(self.b.i64(u64::MAX)),
                    GroupOperation::InclusiveScan => self.lane_mask(BuiltIn::SubgroupLeMask),
                    GroupOperation::ExclusiveScan => self.lane_mask(BuiltIn::SubgroupLtMask),
                    _ => None,
                };
                let bits = self.ballot_operand(inst.word(2)?)?;
                let bits = self.b.and(bits, counted.ok_or_else(|| malformed!("it takes a reduction or a scan"))?);
                self.b.op(Op::CountOnes, &[bits])
            }
            GroupNonUniformBallotFindLSB | GroupNonUniformBallotFindMSB => {
                let bits = self.ballot_operand(inst.word(1)?)?;
                let (count, flip) = if inst.op == GroupNonUniformBallotFindLSB {
                    (Op::TrailingZeros, 0)
                } else {
                    (Op::LeadingZeros, 63)
                };
                let zeros = self.b.op(count, &[bits]);
                let (found, index) = (self.b.op_imm(Op::Cmp(IntCmp::Ne), bits, 0), self.b.op_imm(Op::Xor, zeros, flip));
                pure::or_garbage(self.b, found, index)
            }
            op => return Err(unsupported!(Opcode(op))),
        };
        self.integer_result(inst, result)
    }
}
