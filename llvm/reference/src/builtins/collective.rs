//! Operations over the lanes of a wave or the work-items of a group, which every target has in some spelling.

use smallvec::smallvec;
use wavecheck_llvm_ir::{BinaryOp, Flags, FloatPredicate, IntPredicate};

use super::Site;
use crate::code::{Action, Scope};
use crate::run::context::Id;
use crate::run::meeting::Meeting;
use crate::values::bits::regroup;
use crate::values::integer;
use crate::values::scalar::{Row, Scalar, lift_words, ones};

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
    site.meet(scope, operand + 1, move |meeting, _| {
        smallvec![tally(meeting.present().map(|lane| is_true(meeting.scalar(lane, operand)).frozen(1)), needs_all)]
    })
}

/// Whether all, or any, of some Booleans are true.
pub fn tally(votes: impl Iterator<Item = Scalar>, needs_all: bool) -> Scalar {
    let op = if needs_all { BinaryOp::And } else { BinaryOp::Or };
    votes
        .fold(needs_all.into(), |all, vote| integer::binary(op, Flags::NONE, 1, &all, &vote).unwrap_or(Scalar::Unknown))
}

/// Whether all have the same `operand`. Floats are compared as numbers.
pub fn all_equal(site: &Site, operand: usize) -> Option<Action> {
    let (bits, rules) = (site.element(operand)?.bits(), site.rules_of(operand));
    let is_equal = move |(a, b): (&Scalar, &Scalar)| match rules {
        Some(rules) => rules.perhaps_flushing().compare(FloatPredicate::Oeq, a, b).or(&is_same(bits, a, b)),
        None => is_same(bits, a, b),
    };
    site.meet(Scope::Wave, operand + 1, move |meeting, _| {
        let first = meeting.row(meeting.first(), operand);
        let is_like_first = |lane| tally(std::iter::zip(&first, &meeting.row(lane, operand)).map(is_equal), true);
        smallvec![tally(meeting.present().map(is_like_first), true)]
    })
}

fn is_same(bits: u32, a: &Scalar, b: &Scalar) -> Scalar {
    integer::compare(IntPredicate::Eq, Flags::NONE, bits, a, b)
}

/// A function of a ballot's bits for the lanes that the wave has, of the caller's lane, and of the operand after the ballot.
pub fn of_ballot(site: &Site, operand: usize, meaning: fn(u64, u32, u64) -> Option<u64>) -> Option<Action> {
    let (bits, is_ballot) =
        (site.result.bits(), site.element(operand)?.bits() == 32 && site.shapes[operand].count == 4);
    is_ballot.then_some(Action::Effect(Box::new(move |context, x| {
        let (lanes, lane) = (context.id(Id::Lanes, 0) as u32, context.id(Id::Lane, 0) as u32);
        let next = x.get(operand + 1).and_then(|row| row.first()).unwrap_or(&Scalar::Known(0));
        let size = context.id(Id::WaveSize, 0) as u32;
        Ok(smallvec![lift_words([&regroup(x[operand], 32, 64)[0], next], |[ballot, next]| {
            // In a wave that is not full, implementations differ on which of the two sizes counts.
            let [a, b] =
                [lanes, size].map(|count| meaning(ballot & ones(count), lane, next).filter(|_| next < lanes.into()));
            a.zip(b).map_or(Scalar::any(bits), |(a, b)| Scalar::Known(a).or(&Scalar::Known(b)))
        })])
    })))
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
