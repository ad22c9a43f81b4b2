//! Random choices that are the same on every machine, and in every release.

use wavecheck_plan::split_mix;

use crate::types::Type;

#[derive(Default)]
pub struct Dice {
    seed: u64,
    thrown: u64,
}

impl Dice {
    pub fn new(seed: u64) -> Dice {
        Dice { seed: split_mix(seed, 0), thrown: 0 }
    }

    pub fn bits(&mut self) -> u64 {
        self.thrown += 1;
        split_mix(self.seed, self.thrown)
    }

    pub fn below(&mut self, limit: u32) -> u32 {
        (self.bits() % u64::from(limit)) as u32
    }

    pub fn chance(&mut self, percent: u32) -> bool {
        self.below(100) < percent
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u32) as usize]
    }

    /// The bits of an element that a compiler may treat specially. It is never a signalling NaN.
    pub fn edge_value(&mut self, ty: Type) -> u128 {
        let any = (u128::from(self.bits()) << 64 | u128::from(self.bits())) & ty.ones();
        if ty.is_float {
            let (power, fraction) = (ty.power_of_two(self.below(13) as i32 - 4), ty.fraction_bits());
            let usual =
                [0, ty.power_of_two(0), power, power | 1 << (fraction - 1), power | any & ((1 << fraction) - 1)];
            let rare = [1, 1 << fraction, ty.infinity() - 1, ty.infinity(), any % ty.infinity()];
            return match self.below(20) {
                0 => ty.quiet_nan(),
                1..4 => self.pick(&rare) | any & ty.sign(),
                _ => self.pick(&usual) | any & ty.sign(),
            };
        }
        let (bit, other) = (1u128 << self.below(ty.bits), 1u128 << self.below(ty.bits));
        let bytes = (0..16).fold(0, |bytes, nth| bytes << 8 | ((any >> nth & 1) * 0xff));
        let small = u128::from(self.below(70));
        let plain = [0, 1, small, small, bit, bit - 1, bit + 1, bit.wrapping_sub(other), bytes, any, ty.sign()];
        (self.pick(&plain) ^ if self.chance(25) { u128::MAX } else { 0 }) & ty.ones()
    }
}
