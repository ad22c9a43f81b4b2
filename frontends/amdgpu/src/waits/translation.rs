//! `xcnt`: a register that is overwritten while a memory instruction that read it may still be replayed.
//!
//! Every branch and call waits for this counter, so nothing is carried from block to block. The other waits that imply it are
//! those that LLVM's `SIInsertWaitcnts.cpp` relies on.

use wavecheck_amdgpu_isa::{Field, scalar};
use wavecheck_ir::{Fault, FaultKind};

use crate::expr::Ir;
use crate::hazards::{Op, Set, Unit};
use crate::rows::{Control, Transfer};

/// The instructions whose addresses may not have been translated, oldest first. All are scalar, or none is: the
/// hardware waits when it goes from one kind to the other.
#[derive(Default)]
pub struct Translations(Vec<(u64, Op)>);

const DRAINING: [&str; 6] = ["s_getreg", "s_setreg", "s_sendmsg", "s_barrier_", "s_trap", "s_wait_idle"];

impl Translations {
    pub fn follow(&mut self, ir: Ir, address: u64, op: Op) {
        let is_memory = matches!(op.unit, Unit::ScalarMemory | Unit::VectorMemory);
        let unit = self.0.first().map(|(_, first)| first.unit);
        let imm = op.inst.get(Field::Imm) as usize;
        let left = match (op.inst.mnemonic(), unit) {
            _ if is_memory && unit != Some(op.unit) || DRAINING.iter().any(|name| op.is(name)) => 0,
            _ if op.control == Control::Call => 0,
            // Scalar loads are translated in any order.
            ("s_wait_xcnt" | "s_wait_kmcnt", Some(Unit::ScalarMemory)) if imm == 0 => 0,
            ("s_wait_xcnt" | "s_wait_loadcnt" | "s_wait_storecnt", Some(Unit::VectorMemory)) => imm,
            ("s_wait_loadcnt_dscnt" | "s_wait_storecnt_dscnt", Some(Unit::VectorMemory)) => imm >> 8,
            _ => usize::MAX,
        };
        self.0.drain(..self.0.len().saturating_sub(left));

        let exec = Set::scalar(scalar::EXEC, 1);
        let is_spoilt = |(_, earlier): &(u64, Op)| {
            op.writes.meets(&earlier.reads) || earlier.unit == Unit::VectorMemory && op.writes.meets(&exec)
        };
        if let Some(newest) = self.0.iter().rposition(is_spoilt) {
            // A later vector load is translated after the earlier one, and only then writes.
            if op.unit != Unit::VectorMemory {
                let message =
                    "a source of a memory instruction is overwritten before s_wait_xcnt, while it may be replayed";
                let (earlier, always) = (ir.i64(self.0[newest].0), ir.bool(true));
                ir.builder().report_with(Fault::new(FaultKind::MissingWait, message), earlier.value, always.value);
            }
            self.0.drain(..=newest);
        }
        // The copies to and from LDS are not counted.
        if is_memory && op.transfer.is_some_and(|transfer| !matches!(transfer, Transfer::Copy { .. })) {
            self.0.push((address, op));
        }
    }
}
