//! Every op, at every width, through the JIT: per-lane under a partial mask, with a uniform operand, and all uniform.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use wavecheck_ir::meaning::Signature;
use wavecheck_ir::*;

use crate::reference::expected;
use crate::rig::{self, Rig};

const TYPES: [Ty; 5] = Ty::ALL;
const UNTOUCHED: u64 = 0x5555_5555_5555_5555;
const CASES: usize = 256;

/// Each op with each of its signatures.
pub fn instances() -> Vec<(Op, Signature)> {
    Op::all().into_iter().flat_map(|op| TYPES.into_iter().filter_map(move |ty| Some((op, op.signature(ty)?)))).collect()
}

#[test]
fn the_list_of_instances_names_every_op() {
    let tested: Vec<_> = instances().iter().map(|(op, _)| format!("{op:?}")).collect();
    let source = include_str!("../../../ir/src/op.rs");
    let variants = source.split("pub enum Op {").nth(1).unwrap().split("\n}").next().unwrap();
    for line in variants.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("///")) {
        let name = line.split(['(', ',']).next();
        assert!(tested.iter().any(|op| op.split('(').next() == name), "{name:?} is not tested");
    }
}

#[test]
fn every_op_agrees_with_its_reference() {
    let mut runner = TestRunner::new(rig::seeded(1));
    let mut draw = |strategy: BoxedStrategy<u64>| -> Vec<u64> {
        (0..8 * CASES).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect()
    };
    let (pools, masks) = (TYPES.map(|ty| draw(rig::edgy(ty).boxed())), draw(rig::masks().boxed()));
    for (number, (op, signature)) in instances().into_iter().enumerate() {
        let inputs: [Vec<u64>; 3] = std::array::from_fn(|index| {
            let pool = &pools[signature.operands[index].unwrap_or(Ty::I1) as usize];
            // Every eighth case has equal operands.
            (0..CASES)
                .map(|case| pool[(number * 61 + case + if case % 8 == 7 { 0 } else { index * 677 }) % pool.len()])
                .collect()
        });
        let masks: Vec<_> = (0..CASES)
            .map(|case| if case % 2 == 0 { u64::MAX } else { masks[(number + case) % masks.len()] })
            .collect();
        let wave_size = if number % 2 == 0 { 64 } else { 32 };
        // Which operands are uniform: those take the value that their wave's first lane has.
        for (uniform, wave_size) in [(0, wave_size), (2, 96 - wave_size), (5, wave_size), (7, 1)] {
            let wanted: Vec<_> = (0..CASES)
                .map(|case| {
                    let (wave, lane) = (case / wave_size, case % wave_size);
                    let operands = [0, 1, 2]
                        .map(|index| inputs[index][if uniform >> index & 1 != 0 { case - lane } else { case }]);
                    if masks[wave] >> lane & 1 != 0 {
                        expected(op, signature, operands)
                    } else {
                        UNTOUCHED & signature.result.ones()
                    }
                })
                .collect();
            let [baseline, best] = rig::instruction_sets();
            for (set, warm_up_steps) in [(baseline, u64::MAX), (best, u64::MAX), (best, 0)] {
                let mut rig = Rig::new(wave_size as u32);
                rig.options.warm_up_steps = warm_up_steps;
                (rig.groups, rig.options.instruction_set, rig.options.threads) =
                    ((CASES / wave_size) as u32, set, Some(1.try_into().unwrap()));
                let got = apply(rig, op, signature, uniform, inputs.clone(), masks.clone());
                if let Some(case) = (0..CASES).find(|&case| got[case] != wanted[case]) {
                    let operands = inputs.each_ref().map(|input| input[case]);
                    panic!(
                        "{op:?} {signature:?} on {operands:#x?} (uniform: {uniform:#b}, {set:?}, hot after {warm_up_steps}) gave {:#x}, not {:#x}",
                        got[case], wanted[case]
                    );
                }
            }
        }
    }
}

fn apply(
    mut rig: Rig,
    op: Op,
    signature: Signature,
    uniform: u8,
    inputs: [Vec<u64>; 3],
    mut masks: Vec<u64>,
) -> Vec<u64> {
    let register = rig.register(signature.result, Shape::Lanes);
    let ([mut a, mut b, mut c], mut output) = (inputs, vec![0; CASES]);
    let outcome = rig.run(&mut [&mut a, &mut b, &mut c, &mut masks, &mut output], move |b, _| {
        let (all, group, lane) = (b.bool(true), b.builtin(Builtin::GroupId(0)), b.builtin(Builtin::LaneId));
        let first = b.op_imm(Op::Mul, group, b.wave_size().into());
        let case = b.add(first, lane);
        let address = rig::element(b, 3, group);
        let bits = rig::load(b, Ty::I64, address, all);
        let (mask, untouched) = (b.bits_to_mask(bits), b.constant(signature.result, UNTOUCHED));
        b.write(register, untouched);
        let operand = |(index, ty): (u64, &Ty)| {
            let address = rig::element(b, index, if uniform >> index & 1 != 0 { first } else { case });
            rig::load(b, *ty, address, all)
        };
        let operands: Vec<_> = (0..).zip(signature.operands.iter().flatten()).map(operand).collect();
        let result = b.op(op, &operands);
        b.write_masked(register, result, mask);
        let (address, result) = (rig::element(b, 4, case), b.read(register));
        rig::store(b, address, result, all);
    });
    assert_eq!(rig::kinds(&outcome), []);
    output
}
