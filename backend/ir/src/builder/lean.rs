//! Results that hardware only approximates, moved within their error.

use super::Builder;
use crate::{Routine, Ty, Value};

/// Which of the two floats around the exact value an inexact result becomes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lean {
    TowardZero,
    AwayFromZero,
}

impl Builder<'_> {
    /// `rounded`, the nearest half or single to `exact` of `operand`, or the float next to it if the exact value lies
    /// between the two on the side that `lean` names. So it is off by under an ulp, and an exact result stays exact.
    pub fn leaning(&mut self, lean: Lean, rounded: Value, operand: Value, exact: fn(f64) -> f64) -> Value {
        let ty = self.ty(rounded);
        if ty == Ty::I64 || ty != self.ty(operand) {
            return rounded;
        }
        let moved = move |[rounded, operand, ..]: [u64; 4]| moved(ty, lean, rounded, exact(decode(ty, operand)));
        self.routine(Routine::new("leaning", ty, moved), &[rounded, operand])
    }
}

fn decode(ty: Ty, bits: u64) -> f64 {
    if ty == Ty::I16 { half::f16::from_bits(bits as u16).into() } else { f32::from_bits(bits as u32).into() }
}

fn moved(ty: Ty, lean: Lean, rounded: u64, exact: f64) -> u64 {
    let other = rounded.wrapping_add_signed(if lean == Lean::TowardZero { -1 } else { 1 }) & ty.ones();
    let (near, far) = (decode(ty, rounded), decode(ty, other));
    // Hardware may flush what is below the least normal single, and never rounds a finite result to infinity.
    let are_ordinary = (near as f32).is_normal() && (far as f32).is_normal();
    // The exact value is itself a rounded double, so one that is all but `near` counts as that.
    let share = (exact - near) / (far - near);
    if are_ordinary && share > 1e-6 && share < 1.0 { other } else { rounded }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_inexact_result_goes_to_one_side_and_an_exact_one_stays() {
        let both = |ty, bits, exact| [Lean::TowardZero, Lean::AwayFromZero].map(|lean| moved(ty, lean, bits, exact));
        assert_eq!(both(Ty::I32, 0x3eaa_aaab, 1.0 / 3.0), [0x3eaa_aaaa, 0x3eaa_aaab]);
        assert_eq!(both(Ty::I16, 0xb555, -1.0 / 3.0), [0xb555, 0xb556]);
        assert_eq!(both(Ty::I32, 0x3f00_0000, 0.5), [0x3f00_0000; 2]);
        assert_eq!(both(Ty::I32, 0, 1e-50), [0; 2]);
    }
}
