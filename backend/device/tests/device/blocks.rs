//! Random blocks over a few registers, against a plain walk of the same steps. This covers what no single op shows:
//! the builder's identities, computing in place, values that outlive their register, and lanes that are skipped.

use proptest::prelude::*;
use wavecheck_ir::*;

use crate::ops::{TYPES, instances};
use crate::rig::{self, Rig};

const REGISTERS: [Ty; 9] = [Ty::I32, Ty::I32, Ty::I32, Ty::I32, Ty::I64, Ty::I64, Ty::I16, Ty::I1, Ty::I1];

/// The numbers pick among what exists when the step is taken.
#[derive(Clone, Debug)]
enum Step {
    Op(usize, [usize; 3]),
    Constant(Ty, u64),
    Read(usize),
    Write { register: usize, value: usize, mask: usize },
    ReadLane(Ty, usize, usize),
    Shuffle(Ty, usize, usize),
    Scatter(Ty, usize, usize, usize),
    Scan(usize, usize),
    Ballot(usize),
    Indexed { writes: bool, index: usize, value: usize, mask: usize },
    NewBlock,
}

fn steps() -> impl Strategy<Value = Step> {
    let (recent, ty) = (|| prop_oneof![0..2usize, 0..8usize], || prop::sample::select(&TYPES[..]));
    prop_oneof![
        16 => (0..10_000usize, [recent(), recent(), recent()]).prop_map(|(op, operands)| Step::Op(op, operands)),
        3 => ty().prop_flat_map(|ty| rig::edgy(ty).prop_map(move |bits| Step::Constant(ty, bits))),
        8 => (0..REGISTERS.len()).prop_map(Step::Read),
        10 => (0..REGISTERS.len(), recent(), recent()).prop_map(|(register, value, mask)| Step::Write { register, value, mask }),
        3 => (ty(), recent(), recent(), recent(), 0..5).prop_map(|(ty, a, b, c, kind)| match kind {
            0 => Step::ReadLane(ty, a, b),
            1 => Step::Shuffle(ty.max(Ty::I8), a, b),
            2 => Step::Scatter(ty.max(Ty::I8), a, b, c),
            3 => Step::Scan(a, b),
            _ => Step::Ballot(a),
        }),
        1 => (any::<bool>(), recent(), recent(), recent()).prop_map(|(writes, index, value, mask)| Step::Indexed { writes, index, value, mask }),
        1 => Just(Step::NewBlock),
    ]
}

/// Builds the steps and works out their values side by side.
struct Walk<'a, 'b> {
    b: &'a mut Builder<'b>,
    values: Vec<(Value, Vec<u64>)>,
    registers: Vec<Vec<u64>>,
}

impl Walk<'_, '_> {
    fn pick(&mut self, ty: Ty, age: usize) -> (Value, Vec<u64>) {
        let found = self.values.iter().rev().filter(|(value, _)| self.b.ty(*value) == ty).nth(age).cloned();
        found.unwrap_or_else(|| (self.b.constant(ty, 1), vec![1; self.b.wave_size() as usize]))
    }

    fn uniform(&mut self, age: usize) -> (Value, usize) {
        let ((value, lanes), zero) = (self.pick(Ty::I32, age), self.b.i32(0));
        (self.b.read_lane(value, zero), lanes[0] as usize)
    }

    fn define(&mut self, value: Value, lane: impl Fn(usize) -> u64) {
        self.values.push((value, (0..self.b.wave_size() as usize).map(lane).collect()));
    }

    fn assign(&mut self, register: usize, lanes: &[u64], mask: &[u64]) {
        (0..lanes.len()).filter(|&lane| mask[lane] != 0).for_each(|lane| self.registers[register][lane] = lanes[lane]);
    }

    fn take(&mut self, step: &Step, ops: &[(Op, meaning::Signature)]) {
        let size = self.b.wave_size() as usize;
        match *step {
            Step::Op(op, ages) => {
                let (op, signature) = ops[op % ops.len()];
                let (values, lanes): (Vec<_>, Vec<_>) =
                    signature.operands.iter().flatten().zip(ages).map(|(&ty, age)| self.pick(ty, age)).unzip();
                let (ty, value) = (self.b.ty(values[op.controlling_operand()]), self.b.op(op, &values));
                self.define(value, |lane| {
                    op.evaluate(ty, [0, 1, 2].map(|index| lanes.get(index).map_or(0, |lanes| lanes[lane]))).unwrap()
                });
            }
            Step::Constant(ty, bits) => {
                let value = self.b.constant(ty, bits);
                self.define(value, |_| bits);
            }
            Step::Read(register) => {
                self.values.push((self.b.read(Reg::Wave(register as u32)), self.registers[register].clone()))
            }
            Step::Write { register, value, mask } => {
                let (value, mask) = (self.pick(REGISTERS[register], value), self.pick(Ty::I1, mask));
                self.b.write_masked(Reg::Wave(register as u32), value.0, mask.0);
                self.assign(register, &value.1, &mask.1);
            }
            Step::ReadLane(ty, value, lane) => {
                let (value, lane) = (self.pick(ty, value), self.uniform(lane));
                let result = self.b.read_lane(value.0, lane.0);
                self.define(result, |_| value.1[lane.1 % size]);
            }
            Step::Shuffle(ty, value, source) => {
                let (value, source) = (self.pick(ty, value), self.pick(Ty::I32, source));
                let result = self.b.shuffle(value.0, source.0);
                self.define(result, |lane| value.1[source.1[lane] as usize % size]);
            }
            Step::Scatter(ty, value, target, mask) => {
                let (value, target, mask) = (self.pick(ty, value), self.pick(Ty::I32, target), self.pick(Ty::I1, mask));
                let result = self.b.scatter(value.0, target.0, mask.0);
                let sender =
                    |lane| (0..size).rfind(|&from| mask.1[from] != 0 && target.1[from] as usize % size == lane);
                self.define(result, |lane| sender(lane).map_or(0, |from| value.1[from]));
            }
            Step::Scan(value, mask) => {
                let (value, mask, zero) = (self.pick(Ty::I32, value), self.pick(Ty::I1, mask), self.b.i32(0));
                let result = self.b.scan(Op::Add, value.0, zero, mask.0);
                self.define(result, |lane| {
                    (0..=lane).map(|from| value.1[from] * mask.1[from]).sum::<u64>() & Ty::I32.ones()
                });
            }
            Step::Ballot(mask) => {
                let mask = self.pick(Ty::I1, mask);
                let bits = self.b.mask_to_bits(mask.0);
                self.define(bits, |_| (0..size).map(|lane| mask.1[lane] << lane).sum());
                let shifted = self.b.op_imm(Op::Shl, bits, 1);
                let moved = self.b.bits_to_mask(shifted);
                self.define(moved, |lane| lane.checked_sub(1).map_or(0, |from| mask.1[from]));
            }
            Step::Indexed { writes, index, value, mask } => {
                let (index, value, mask) = (self.uniform(index), self.pick(Ty::I32, value), self.pick(Ty::I1, mask));
                let (chosen, register) = (self.b.op_imm(Op::URem, index.0, 5), (index.1 % 5).min(3));
                if writes {
                    self.b.write_indexed(Reg::Wave(0), 4, chosen, value.0, mask.0);
                    self.assign(register, &value.1, &mask.1);
                } else {
                    self.values.push((self.b.read_indexed(Reg::Wave(0), 4, chosen), self.registers[register].clone()));
                }
            }
            Step::NewBlock => {
                let next = self.b.new_block();
                self.b.jump(next);
                self.b.switch_to(next);
                self.values.clear();
            }
        }
    }
}

fn slot(b: &mut Builder, buffer: u64, register: usize) -> Value {
    let lane = b.builtin(Builtin::LaneId);
    let index = b.op_imm(Op::Add, lane, 64 * register as u64);
    rig::element(b, buffer, index)
}

proptest! {
    #![proptest_config(rig::seeded(1500))]

    #[test]
    fn a_random_block_leaves_the_registers_as_a_plain_walk_does(
        steps in prop::collection::vec(steps(), 1..80),
        seed: u64,
        wave_size in prop::sample::select(&[4u32, 32, 64][..]),
    ) {
        // The ops that have identities, or that only rename planes, come up most.
        let is_common = |op: &Op| matches!(op, Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor | Op::Shl | Op::LShr | Op::AShr | Op::Select | Op::Pack | Op::High | Op::ZeroExtend(_) | Op::SignExtend(_) | Op::Truncate(_));
        let is_float = |op: &Op| format!("{op:?}").contains('F') && !matches!(op, Op::FAdd | Op::FMul | Op::Fma);
        let weight = |(op, signature): &(Op, meaning::Signature)| match () {
            () if is_common(op) && signature.result >= Ty::I32 => 16,
            () if is_common(op) => 3,
            () => usize::from(!is_float(op)),
        };
        let ops: Vec<_> = instances().into_iter().flat_map(|instance| std::iter::repeat_n(instance, weight(&instance))).collect();
        let mut rig = Rig::new(wave_size);
        let registers = REGISTERS.map(|ty| rig.register(ty, Shape::Lanes));
        let mut input: Vec<u64> = (1..=64 * 9u64).map(|index| (seed ^ index).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23)).collect();
        let start: Vec<Vec<u64>> = input.chunks(64).zip(REGISTERS).map(|(lanes, ty)| lanes[..wave_size as usize].iter().map(|bits| bits & ty.ones()).collect()).collect();
        let (sender, receiver) = std::sync::mpsc::channel();
        let mut output = vec![0u64; input.len()];
        let outcome = rig.run(&mut [&mut input, &mut output], move |b, _| {
            let all = b.bool(true);
            for (index, &register) in registers.iter().enumerate() {
                let address = slot(b, 0, index);
                let value = rig::load(b, REGISTERS[index], address, all);
                b.write(register, value);
            }
            let mut walk = Walk { b, values: Vec::new(), registers: start.clone() };
            (0..REGISTERS.len()).map(Step::Read).chain(steps.iter().cloned()).for_each(|step| walk.take(&step, &ops));
            sender.send(walk.registers).unwrap();
            for (index, &register) in registers.iter().enumerate() {
                let (address, value) = (slot(b, 1, index), b.read(register));
                rig::store(b, address, value, all);
            }
        });
        prop_assert_eq!(rig::kinds(&outcome), []);
        let got: Vec<_> = output.chunks(64).map(|lanes| lanes[..wave_size as usize].to_vec()).collect();
        prop_assert_eq!(got, receiver.recv().unwrap());
    }
}
