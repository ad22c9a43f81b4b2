//! Finds the loads that a wave spins on.
//!
//! In LDS, and within a work-group on most processors, an atomic load looks like any other. But no compiler leaves a
//! plain one alone in a loop whose every round reads the same address, so such a load is taken for atomic.

use wavecheck_amdgpu_isa::{Encoding, Field};

use super::Flow;
use crate::hazards::{Modes, Op, Unit};
use crate::registers::Register;
use crate::rows::{Control, Transfer};

/// The longest such loop, in bytes. It has room for the spills of code that is not optimised.
const LONGEST: u64 = 1024;

impl Flow<'_> {
    /// Whether the load at `address` is the one access in a loop, apart from spills, and has the same address each time.
    pub fn is_polled(&mut self, address: u64) -> bool {
        let Some(code) = self.loop_around(address, LONGEST) else { return false };
        let Ok((decoded, actions)) = self.fetch(address) else { return false };
        let load = Op::new(decoded, actions, Modes::default());
        if load.unit == Unit::ScalarMemory || is_spill(&load) {
            return false;
        }
        let (mut ops, mut own, mut at) = (Vec::new(), None, code.start);
        while let (true, Ok((decoded, actions))) = (at < code.end, self.fetch(at)) {
            let op = Op::new(decoded, actions, Modes::default());
            if at == address {
                own = Some(ops.len());
            } else if op.transfer.is_some() && !is_spill(&op)
                || matches!(op.control, Control::Call)
                || op.is("s_barrier")
            {
                return false;
            }
            ops.push(op);
            at += u64::from(decoded.bytes);
        }
        let Some(own) = own else { return false };
        let mut sources: Vec<Register> = load.reads.registers().collect();
        for op in ops[..own].iter().rev() {
            let count = sources.len();
            sources.retain(|&source| op.writes.registers().all(|written| written != source));
            if sources.len() == count || is_reload(op) {
                continue;
            } else if !op.is("v_mov_b") && !op.is("s_mov_b") {
                return false;
            }
            sources.extend(op.reads.registers());
        }
        ops.iter().flat_map(|op| op.writes.registers()).all(|written| !sources.contains(&written))
    }
}

fn is_spill(op: &Op) -> bool {
    matches!(op.inst.encoding, Encoding::Scratch | Encoding::Buffer) && op.at(Field::Addr).is_empty()
}

fn is_reload(op: &Op) -> bool {
    is_spill(op) && matches!(op.transfer, Some(Transfer::Load(_))) || op.is("v_readlane") || op.is("v_accvgpr_read")
}
