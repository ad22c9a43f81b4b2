//! Removes a write of a whole register that the same block writes again before it reads it.

use rustc_hash::FxHashSet;

use crate::{Function, Kind, Registers};

pub(super) fn run(function: &mut Function, _: &Registers) {
    for block in function.blocks.values_mut() {
        let mut overwritten = FxHashSet::default();
        block.insts.reverse();
        block.insts.retain(|inst| match inst.kind {
            Kind::Write(reg) if inst.mask.is_none() => overwritten.insert(reg),
            _ => {
                let read = inst.kind.registers().filter(|_| !inst.kind.writes_registers());
                read.for_each(|reg| _ = overwritten.remove(&reg));
                true
            }
        });
        block.insts.reverse();
    }
}
