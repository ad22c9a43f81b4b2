//! Seeded choices.

/// SplitMix64.
pub struct Random(u64);

impl Random {
    /// `AMDGPU_TEST_SEED` gives every test other choices.
    pub fn seeded(stream: u64) -> Self {
        let seed = std::env::var("AMDGPU_TEST_SEED").map_or(0, |seed| seed.parse::<u64>().expect("a number"));
        Self(stream ^ seed << 32)
    }

    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub fn word(&mut self) -> u32 {
        self.bits() as u32
    }

    pub fn below(&mut self, limit: u32) -> u32 {
        self.word() % limit
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.below(count) == 0
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.bits() as usize % choices.len()]
    }
}
