//! Builds a function again, so that the [`Builder`] folds its constants, applies identities and shares equal values.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use crate::{Builder, Function, Kind, Registers, Value};

pub(super) fn run(function: &mut Function, registers: &Registers) {
    let mut b = Builder::like(function, registers);
    let mut new: SecondaryMap<Value, Option<Value>> = SecondaryMap::new();
    let get = |b: &mut Builder, new: &SecondaryMap<Value, Option<Value>>, old: Value| {
        let data = function.values[old];
        new[old].unwrap_or_else(|| b.constant(data.ty, data.constant.expect("a value is defined before its use")))
    };
    for &block in &function.layout {
        let data = &function.blocks[block];
        b.switch_to(block);
        for inst in &data.insts {
            let args: SmallVec<[Value; 3]> = inst.args.iter().map(|&arg| get(&mut b, &new, arg)).collect();
            let mask = inst.mask.map(|mask| get(&mut b, &new, mask));
            b.resume(inst.origin);
            let result = match (&inst.kind, &args[..]) {
                (&Kind::Op(op), _) => b.op(op, &args),
                (Kind::Routine(routine), _) => b.routine(routine.clone(), &args),
                (&Kind::Builtin(builtin), _) => b.builtin(builtin),
                (&Kind::Read(reg), _) => b.read(reg),
                (Kind::MaskToBits, &[mask]) => b.mask_to_bits(mask),
                (Kind::BitsToMask, &[bits]) => b.bits_to_mask(bits),
                (Kind::ReadLane, &[value, lane]) => b.read_lane(value, lane),
                (Kind::Shuffle, &[value, source]) => b.shuffle(value, source),
                (&Kind::Write(reg), &[value]) => {
                    let mask = mask.unwrap_or_else(|| b.bool(true));
                    b.write_masked(reg, value, mask);
                    continue;
                }
                (kind, _) => {
                    let results = b.copy(kind, &args, mask, inst.results.iter().map(|&old| function.values[old]));
                    inst.results.iter().zip(results).for_each(|(&old, result)| new[old] = Some(result));
                    continue;
                }
            };
            new[inst.results[0]] = Some(result);
        }
        b.resume(data.origin);
        if let Some(mut terminator) = data.terminator.clone() {
            terminator.operands_mut().into_iter().for_each(|operand| *operand = get(&mut b, &new, *operand));
            b.terminate(terminator);
        }
    }
    *function = b.finish();
}
