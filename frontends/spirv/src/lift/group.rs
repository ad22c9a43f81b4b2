//! Barriers, and the reductions and scans of subgroups and work-groups.

use smallvec::smallvec;
use spirv::{GroupOperation, Op as Spv, Scope};
use wavecheck_ir::{Builtin, Fence, IntCmp, Op, RemarkKind, Rendezvous, Shape, Space, Terminator, Ty, Value};

use wavecheck_simt::WorkItemCode;

use super::Lifter;
use super::memory::{Address, Source};
use crate::constant::Evaluator;
use crate::error::{Result, malformed, unsupported};
use crate::float::Format;
use crate::frame::contents;
use crate::parse::{Inst, enumerant};
use crate::pure::{self, Leaves, Operand};
use crate::types::{Leaf, Scalar};

pub const GROUP_FENCE: Fence = Fence { is_wide: false, ..Fence::FULL };

/// How the values of lanes are combined.
#[derive(Clone, Copy)]
pub struct Fold {
    op: Op,
    /// A constant that is at least an `I8`.
    identity: Value,
}

impl<'p> Lifter<'p, '_> {
    /// The scope that an instruction's first operand names: `Subgroup` or `Workgroup`.
    pub(super) fn scope(&self, inst: &Inst) -> Result<Scope> {
        match enumerant(Evaluator::number(self.module, inst.word(0)?)? as u32, Scope::from_u32)? {
            scope @ (Scope::Subgroup | Scope::Workgroup) => Ok(scope),
            scope => Err(unsupported!("Op{:?} at {scope:?} scope", inst.op)),
        }
    }

    /// The lanes of a wave run in step, so a subgroup's barrier only orders memory.
    pub(super) fn barrier_instruction(&mut self, inst: &Inst) -> Result<()> {
        let mut fence = if inst.op == Spv::GroupWaitEvents { GROUP_FENCE } else { self.fence_of(inst, 1)? };
        // Without Vulkan's memory model, a shader's barrier orders work-group memory whatever it says.
        if self.module.is_shader && !fence.releases && !fence.acquires {
            fence = Fence { global: false, ..GROUP_FENCE };
        }
        let scope = self.scope(inst)?;
        self.fenced(fence, |lifter| {
            match (scope, inst.op) {
                (Scope::Subgroup, _) => lifter.b.lane_barrier(),
                (_, Spv::ControlBarrierArriveINTEL) => lifter.barrier(Rendezvous::Arrive),
                (_, Spv::ControlBarrierWaitINTEL) => lifter.barrier(Rendezvous::Wait),
                _ => lifter.barrier(Rendezvous::ArriveAndWait),
            }
            Ok(())
        })
    }

    pub(super) fn barrier(&mut self, rendezvous: Rendezvous) {
        // The device checks that all arrive at one instruction, and the second half of a split barrier is another.
        let lanes = (rendezvous != Rendezvous::Wait).then_some(self.mask);
        self.split(|next| Terminator::Barrier { rendezvous, lanes, next });
    }

    /// The work-items share the elements out, and copy them at once. Waiting for the event is then a barrier.
    pub(super) fn async_copy(&mut self, inst: &Inst) -> Result<Leaves> {
        let [count, stride] = [3, 4].map(|index| self.operand(inst.word(index)?)?.integer());
        let ((to, storage), (from, _)) = (self.lazy_address(inst.word(1)?)?, self.lazy_address(inst.word(2)?)?);
        let size = contents(self.module, inst.word(1)?)?.size;
        if size > 128 {
            return Err(malformed!("it copies scalars or vectors"));
        }
        let (first, step) = match self.scope(inst)? {
            Scope::Subgroup => (self.b.builtin(Builtin::LaneId), self.builtin(spirv::BuiltIn::SubgroupSize, 0)?),
            _ => {
                let [x, y, z] = [0, 1, 2].map(|axis| self.b.builtin(Builtin::GroupSize(axis)));
                let area = self.b.mul(x, y);
                (self.local_index(), self.b.mul(area, z))
            }
        };
        let numbers = [first, step, count?, stride?].map(|number| self.b.resize(number, Ty::I64));
        let ([first, step, count, stride], pointers) =
            (numbers.map(|n| self.keep(n)), [to, from].map(|a| self.keep(a.value)));
        let element = |lifter: &mut Self, round| {
            let [first, step] = [first, step].map(|home| lifter.fetch(home));
            lifter.b.op(Op::MulAdd, &[round, step, first])
        };
        let remains = |lifter: &mut Self, round| {
            let (index, count) = (element(lifter, round), lifter.fetch(count));
            lifter.b.cmp(IntCmp::ULt, index, count)
        };
        self.repeat(remains, |lifter, round| {
            let (index, stride, [target, source]) =
                (element(lifter, round), lifter.fetch(stride), pointers.map(|home| lifter.fetch(home)));
            let strided = lifter.b.mul(index, stride);
            let (written, read) =
                if storage == spirv::StorageClass::Workgroup { (index, strided) } else { (strided, index) };
            let to = lifter.advance(Address { value: target, ..to }, written, size);
            let from = lifter.advance(Address { value: source, ..from }, read, size);
            lifter.copy_piece(to, Source::Memory(from), size);
            Ok(())
        })?;
        let event = self.b.i32(1);
        self.integer_result(inst, event)
    }

    pub(super) fn collective(&mut self, inst: &Inst) -> Result<Leaves> {
        use Spv::*;
        let op = match inst.op {
            GroupIAdd | GroupNonUniformIAdd => Op::Add,
            GroupIMulKHR | GroupNonUniformIMul => Op::Mul,
            GroupSMin | GroupNonUniformSMin => Op::SMin,
            GroupUMin | GroupNonUniformUMin => Op::UMin,
            GroupSMax | GroupNonUniformSMax => Op::SMax,
            GroupUMax | GroupNonUniformUMax => Op::UMax,
            GroupFAdd | GroupNonUniformFAdd => Op::FAdd,
            GroupFMulKHR | GroupNonUniformFMul => Op::FMul,
            GroupFMin | GroupNonUniformFMin => Op::FMin,
            GroupFMax | GroupNonUniformFMax => Op::FMax,
            GroupBitwiseAndKHR | GroupNonUniformBitwiseAnd | GroupLogicalAndKHR | GroupNonUniformLogicalAnd => Op::And,
            GroupBitwiseOrKHR | GroupNonUniformBitwiseOr | GroupLogicalOrKHR | GroupNonUniformLogicalOr => Op::Or,
            GroupBitwiseXorKHR | GroupNonUniformBitwiseXor | GroupLogicalXorKHR | GroupNonUniformLogicalXor => Op::Xor,
            GroupAll | GroupNonUniformAll => return self.vote(inst, Op::And),
            GroupAny | GroupNonUniformAny => return self.vote(inst, Op::Or),
            GroupBroadcast if self.scope(inst)? == Scope::Workgroup => return self.group_broadcast(inst),
            _ => return self.subgroup_instruction(inst),
        };
        if matches!(op, Op::FAdd | Op::FMul) {
            self.b.remark(RemarkKind::MayVary, inst.name());
        }
        let value = self.operand(inst.word(2)?)?;
        self.combine(inst, self.scope(inst)?, op, inst.enumerant(1, GroupOperation::from_u32)?, &value)
    }

    fn vote(&mut self, inst: &Inst, op: Op) -> Result<Leaves> {
        let predicate = self.operand(inst.word(1)?)?;
        self.combine(inst, self.scope(inst)?, op, GroupOperation::Reduce, &predicate)
    }

    /// The one work-item's value, and zero from all the others, are or-ed together.
    fn group_broadcast(&mut self, inst: &Inst) -> Result<Leaves> {
        let (mut value, id) = (self.operand(inst.word(1)?)?, self.operand(inst.word(2)?)?);
        let mut chosen = self.b.bool(true);
        for axis in 0..3 {
            let wanted = id.leaves.get(usize::from(axis)).copied().unwrap_or(self.b.i32(0));
            let [own, wanted] = [self.b.builtin(Builtin::LocalId(axis)), wanted].map(|id| self.b.resize(id, Ty::I64));
            let same = self.b.cmp(IntCmp::Eq, own, wanted);
            chosen = self.b.and(chosen, same);
        }
        for leaf in &mut value.leaves {
            let zero = self.b.constant(self.b.ty(*leaf), 0);
            *leaf = self.b.select(chosen, *leaf, zero);
        }
        self.combine(inst, self.scope(inst)?, Op::Or, GroupOperation::Reduce, &value)
    }

    pub(super) fn combine(
        &mut self,
        inst: &Inst,
        scope: Scope,
        op: Op,
        operation: GroupOperation,
        value: &Operand,
    ) -> Result<Leaves> {
        let scalar = value.ty.scalar()?;
        let fold = self.fold(op, scalar)?;
        if scope == Scope::Subgroup {
            self.sees_wave_size(inst.name());
        }
        let kept: Vec<_> = value.leaves.iter().map(|&leaf| self.keep(leaf)).collect();
        let mut results = Vec::new();
        for leaf in kept {
            let leaf = self.fetch(leaf);
            let leaf = self.b.resize(leaf, self.b.ty(fold.identity));
            let result = match (operation, scope) {
                (GroupOperation::ClusteredReduce, Scope::Subgroup) => {
                    self.clustered(fold, leaf, self.cluster_size(inst, 3)?)
                }
                (GroupOperation::Reduce | GroupOperation::InclusiveScan | GroupOperation::ExclusiveScan, _) => {
                    self.scan(fold, leaf, operation, scope)?
                }
                _ => return Err(unsupported!("{operation:?} at {scope:?} scope")),
            };
            let result = self.b.resize(result, scalar.ty());
            results.push(self.keep(result));
        }
        Ok(results.into_iter().map(|result| self.fetch(result)).collect())
    }

    fn fold(&mut self, op: Op, scalar: Scalar) -> Result<Fold> {
        let ty = scalar.ty().max(Ty::I8);
        let identity = match (op, scalar) {
            _ if scalar.spare_bits() != 0 => return Err(unsupported!("a group operation on {} bits", scalar.bits())),
            (Op::Or, _) => 0,
            (_, Scalar::Float(Format::BF16)) => return Err(unsupported!("a group operation on bfloat16")),
            (Op::FAdd, Scalar::Float(_)) => 0,
            (Op::FMul, Scalar::Float(format)) => format.encode(1.0),
            (Op::FMin, Scalar::Float(format)) => format.encode(f64::INFINITY),
            (Op::FMax, Scalar::Float(format)) => format.encode(f64::NEG_INFINITY),
            (Op::Add | Op::UMax, Scalar::Int(_)) | (Op::Xor, Scalar::Int(_) | Scalar::Bool) => 0,
            (Op::Mul, Scalar::Int(_)) => 1,
            (Op::UMin, Scalar::Int(_)) | (Op::And, Scalar::Int(_) | Scalar::Bool) => ty.ones(),
            (Op::SMin, Scalar::Int(_)) => ty.sign_bit() - 1,
            (Op::SMax, Scalar::Int(_)) => ty.sign_bit(),
            _ => return Err(malformed!("its value has the wrong type")),
        };
        Ok(Fold { op, identity: self.b.constant(ty, identity) })
    }

    pub(super) fn cluster_size(&self, inst: &Inst, operand: usize) -> Result<u64> {
        match Evaluator::number(self.module, inst.word(operand)?)? {
            size if size.is_power_of_two() => Ok(size),
            size => Err(malformed!("its cluster size of {size} is not a power of two")),
        }
    }

    /// Undefined for a cluster that is larger than a subgroup.
    fn clustered(&mut self, fold: Fold, value: Value, size: u64) -> Value {
        let (mut sum, lane) = (self.b.select(self.mask, value, fold.identity), self.b.builtin(Builtin::LaneId));
        for step in 0..size.ilog2() {
            let partner = self.b.op_imm(Op::Xor, lane, 1 << step);
            let other = self.b.shuffle(sum, partner);
            sum = self.b.op(fold.op, &[sum, other]);
        }
        let fits = self.b.bool(size <= self.entry.wave_size.into());
        pure::or_garbage(self.b, fits, sum)
    }

    fn scan(&mut self, fold: Fold, value: Value, operation: GroupOperation, scope: Scope) -> Result<Value> {
        let (inclusive, last) =
            (self.b.scan(fold.op, value, fold.identity, self.mask), self.b.i32(self.entry.wave_size - 1));
        let (total, lane) = (self.b.read_lane(inclusive, last), self.b.builtin(Builtin::LaneId));
        let is_first = self.b.op_imm(Op::Cmp(IntCmp::Eq), lane, 0);
        let in_wave = match operation {
            GroupOperation::Reduce => total,
            GroupOperation::InclusiveScan => inclusive,
            _ => {
                let below = self.b.op_imm(Op::Sub, lane, 1);
                let shifted = self.b.shuffle(inclusive, below);
                self.b.select(is_first, fold.identity, shifted)
            }
        };
        if scope == Scope::Subgroup {
            return Ok(in_wave);
        }
        if operation == GroupOperation::Reduce {
            return self.across_waves(fold, total, Builtin::WavesPerGroup);
        }
        let in_wave = self.keep(in_wave);
        let (earlier, in_wave) = (self.across_waves(fold, total, Builtin::WaveIndex)?, self.fetch(in_wave));
        Ok(self.b.op(fold.op, &[earlier, in_wave]))
    }

    /// Folds the `total`s of the first `waves` waves, which exchange them at the start of shared memory.
    fn across_waves(&mut self, fold: Fold, total: Value, waves: Builtin) -> Result<Value> {
        let ty = self.b.ty(total);
        let leaf = [Leaf { scalar: Scalar::Int(ty.bits()), offset: 0 }];
        let start = Address { atomic: true, ..Address::new(Space::Shared, self.b.i32(0)) };
        let wave = self.b.builtin(Builtin::WaveIndex);
        let own = self.advance(start, wave, 8);
        self.store_leaves(own, &leaf, &[total]);
        self.barrier(Rendezvous::ArriveAndWait);

        let sum = self.b.local(".sum", ty, Shape::Uniform);
        self.b.write(sum, fold.identity);
        let remains = |lifter: &mut Self, round| {
            let (round, waves) = (lifter.b.low(round), lifter.b.builtin(waves));
            lifter.b.cmp(IntCmp::ULt, round, waves)
        };
        self.repeat(remains, |lifter, round| {
            let address = lifter.advance(start, round, 8);
            let terms: Leaves = smallvec![lifter.b.read(sum), lifter.load_leaves(address, &leaf)[0]];
            let folded = lifter.b.op(fold.op, &terms);
            lifter.b.write(sum, folded);
            Ok(())
        })?;
        self.barrier(Rendezvous::ArriveAndWait);
        Ok(self.b.read(sum))
    }
}
