//! Operations over the lanes of a wave or the work-items of a group, which every target has in some spelling.

use smallvec::smallvec;
use wavecheck_llvm_ir::{BinaryOp, Flags, IntPredicate};

use super::Site;
use crate::code::{Action, Scope};
use crate::run::meeting::Meeting;
use crate::values::bits::regroup;
use crate::values::integer;
use crate::values::scalar::{Row, Scalar};

/// One bit for each lane that is here and votes yes, in the shape of the call's result.
pub fn ballot(site: &Site, count: usize, vote: impl Fn(&Meeting, usize) -> Scalar + 'static) -> Option<Action> {
    let (bits, total) = (site.result.bits(), site.result.bits() as usize * site.result.count);
    let action = site.meet(Scope::Wave, count, move |meeting, _| {
        let bit = |lane| if meeting.is_present(lane) { vote(meeting, lane) } else { false.into() };
        // One lane's poison need not spoil the other bits, nor the other way round.
        let votes: Row = (0..total).map(|lane| bit(lane).frozen(1)).collect();
        regroup(&votes, 1, bits)
    });
    action.filter(|_| total <= 128)
}

pub fn is_true(value: &Scalar) -> Scalar {
    integer::compare(IntPredicate::Ne, Flags::NONE, 64, value, &Scalar::Known(0))
}

/// Whether all, or any, have a value other than zero.
pub fn vote(site: &Site, scope: Scope, operand: usize, needs_all: bool) -> Option<Action> {
    let op = if needs_all { BinaryOp::And } else { BinaryOp::Or };
    site.meet(scope, operand + 1, move |meeting, _| {
        let votes = meeting.present().map(|lane| is_true(meeting.scalar(lane, operand)).frozen(1));
        smallvec![votes.fold(needs_all.into(), |all, vote| {
            integer::binary(op, Flags::NONE, 1, &all, &vote).unwrap_or(Scalar::Unknown)
        })]
    })
}

/// Each gets `operand` from the work-item that `source` picks, given its own place and the operand after that one.
pub fn shuffle(site: &Site, scope: Scope, operand: usize, source: fn(u64, u64) -> u64) -> Option<Action> {
    site.meet(scope, operand + 2, move |meeting, lane| {
        meeting.from(meeting.scalar(lane, operand + 1).exact().map(|by| source(lane as u64, by)), operand)
    })
}

pub fn first(site: &Site, operand: usize) -> Option<Action> {
    site.meet(Scope::Wave, operand + 1, move |meeting, _| meeting.row(meeting.first(), operand))
}
