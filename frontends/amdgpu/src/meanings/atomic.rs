//! What each atomic makes of the value in memory.

use wavecheck_ir::{Op, Routine, Ty, Update};

use super::float::to_f64;
use super::minifloat::Minifloat;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Atomic {
    Op(Op),
    ReverseSub,
    /// Counts up, and wraps to zero from the operand.
    Increment,
    /// Counts down, and wraps to the operand from zero or from above it.
    Decrement,
    /// Subtracts only if that does not wrap.
    SubIfEnough,
    /// Subtracts the first operand if that does not wrap, and otherwise adds the second.
    SubOrAdd,
    /// Clears the bits of the first operand, and sets those of the second.
    MaskOr,
    /// Stores the first operand if memory equals the second, as a float.
    ReplaceIfFloatEqual,
    /// Stores each word of the operand that has its top bit set, without that bit.
    ReplaceMarkedWords,
    /// Subtracts from a barrier's count of 29 bits. Below zero it borrows from the phase above it, and starts again
    /// from the sixteen bits at 32.
    Arrive,
    FloatAdd,
    PairAdd(Minifloat),
}

impl Atomic {
    pub fn operands(self) -> usize {
        1 + usize::from(matches!(
            self,
            Self::Op(Op::ReplaceIfEqual) | Self::SubOrAdd | Self::MaskOr | Self::ReplaceIfFloatEqual
        ))
    }

    /// `flushes` says whether a float addition treats subnormals as zero.
    pub fn update(self, ty: Ty, flushes: bool) -> Update {
        let routine = |name, function: fn(u64, u64, u64) -> u64| {
            Update::Routine(Routine::new(name, ty, move |[old, a, b, _]| function(old, a, b)))
        };
        match self {
            Self::Op(op) => Update::Op(op),
            Self::ReverseSub => routine("reverse_sub", |old, a, _| a.wrapping_sub(old)),
            Self::Increment => routine("increment", |old, a, _| if old >= a { 0 } else { old + 1 }),
            Self::Decrement => routine("decrement", |old, a, _| if old == 0 || old > a { a } else { old - 1 }),
            Self::SubIfEnough => routine("sub_if_enough", |old, a, _| old.checked_sub(a).unwrap_or(old)),
            Self::SubOrAdd => routine("sub_or_add", |old, a, b| old.checked_sub(a).unwrap_or(old.wrapping_add(b))),
            Self::MaskOr => routine("mask_or", |old, a, b| old & !a | b),
            Self::ReplaceMarkedWords => routine("replace_marked_words", |old, a, _| {
                let marks = a & 0x8000_0000_8000_0000;
                let words = (marks >> 31) * 0xffff_ffff;
                old & !words | a & words & !marks
            }),
            Self::Arrive => routine("arrive", |old, a, _| {
                let state = u64::from((old as u32).wrapping_sub(a as u32));
                old >> 32 << 32 | if state >> 28 & 1 == 0 { state } else { state >> 29 << 29 | old >> 32 & 0xffff }
            }),
            Self::ReplaceIfFloatEqual => {
                Update::Routine(Routine::new("replace_if_float_equal", ty, move |[old, a, b, _]| {
                    if to_f64(ty, old) == to_f64(ty, b) { a } else { old }
                }))
            }
            Self::FloatAdd if !flushes => Update::Op(Op::FAdd),
            Self::FloatAdd => Update::Routine(Routine::new("flushing_add", ty, move |[old, a, ..]| {
                let apply = |op: Op, a, b| op.evaluate(ty, [a, b, 0]).unwrap_or_default();
                let flush = |bits| apply(Op::FlushSubnormal, bits, 0);
                flush(apply(Op::FAdd, flush(old), flush(a)))
            })),
            Self::PairAdd(format) => Update::Routine(Routine::new("pair_add", ty, move |[old, a, ..]| {
                let half = |at: u32| format.encode(format.decode(old >> at) + format.decode(a >> at)) << at;
                half(0) | half(16)
            })),
        }
    }
}
