//! Which lane holds each element of a matrix, and which of that lane's elements it is. These are the layouts that
//! AMD's matrix instruction calculator prints, and for gfx950 and gfx1250, which it does not know, those of AMD's rocjitsu.

use wavecheck_amdgpu_isa::{Feature, Matrix, Target};

/// A lane's elements lie one after another from the lowest bit of the operand's first register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    pub lane: u32,
    pub nth: u32,
}

#[derive(Clone, Copy)]
pub struct Layout {
    pub matrix: Matrix,
    pub target: Target,
}

/// How many neighbours along `k` a lane of gfx12 has, by whether `A` is sparse, the bits of an element, and `k`.
const WMMA_RUNS: [(bool, u32, u32, u32); 8] = [
    (false, 16, 16, 4),
    (false, 8, 16, 8),
    (false, 4, 16, 8),
    (false, 4, 32, 16),
    (true, 16, 32, 8),
    (true, 8, 32, 16),
    (true, 4, 32, 16),
    (true, 4, 64, 32),
];

impl Layout {
    /// Element `k` of a row of `A` (0) or a column of `B` (1). A sparse `A` counts only the elements that it stores.
    pub fn factor(self, which: usize, block: u32, line: u32, k: u32) -> Slot {
        let Matrix { m, blocks, is_sparse, .. } = self.matrix;
        let (bits, halved) = (self.matrix.factors[which].bits(), u32::from(is_sparse && which == 0));
        let length = self.matrix.k >> halved;
        // Runs of elements are dealt in turn to so many groups of lanes.
        let deal = |groups: u32, run: u32| Slot {
            lane: (k / run % groups * blocks + block) * m + line,
            nth: k / (run * groups) * run + k % run,
        };
        if self.matrix.is_mfma {
            let groups = 64 / (m * blocks);
            // Eight registers are two sets of four, each with its own half of `k`.
            deal(groups, if length / groups * bits == 256 { 128 / bits } else { length / groups })
        } else if self.target.has(Feature::DeepWmma) {
            let run = match bits {
                4 | 6 => 32,
                32 => 2,
                _ => (128 / bits) << u32::from(is_sparse && which == 1),
            };
            // Sixteen more rows follow in further registers.
            Slot { lane: k / run % 2 * 16 + line % 16, nth: line / 16 * length / 2 + k / (2 * run) * run + k % run }
        } else if self.target.has(Feature::RepeatedFactors) {
            deal(1, length)
        } else {
            let row = WMMA_RUNS.iter().find(|row| (row.0, row.1, row.2) == (is_sparse, bits, self.matrix.k));
            self.spread(deal(2, row.map_or(length / 2, |row| row.3 >> halved)), length / 2, bits)
        }
    }

    /// An element of `C` or `D`.
    pub fn result(self, block: u32, row: u32, column: u32) -> Slot {
        let Matrix { m, n, result, .. } = self.matrix;
        if self.matrix.is_mfma {
            // A lane has a column of a strip of rows. Small blocks lie side by side.
            let (height, strips) = (if result.bits() == 64 { 1 } else { 4 }, 64 / n);
            let beside = 64u32.div_ceil(n * m / height);
            Slot {
                lane: (block % beside + row / height % strips * beside) * n + column,
                nth: block / beside * (m * n * beside / 64) + row / (height * strips) * height + row % height,
            }
        } else if self.target.has(Feature::RepeatedFactors) {
            let rows = self.target.lanes() / 16;
            Slot { lane: row % rows * 16 + column, nth: row / rows }
        } else {
            self.spread(Slot { lane: row / 8 % 2 * 16 + column, nth: row / 16 * 8 + row % 8 }, m / 2, result.bits())
        }
    }

    /// The two bits that say where a stored element of a sparse `A` belongs. But for gfx1250, they lie as it does.
    pub fn index(self, row: u32, k: u32) -> Slot {
        let each = self.stored_by_a_lane();
        if self.target.has(Feature::DeepWmma) {
            Slot { lane: k / each * 16 + row, nth: k % each }
        } else {
            self.factor(0, 0, row, k)
        }
    }

    /// How many of the elements of a sparse `A` a lane has.
    pub fn stored_by_a_lane(self) -> u32 {
        self.matrix.factor_dwords(0, self.target) * 32 / self.matrix.factors[0].bits()
    }

    /// In a wave of 64, gfx12 moves the later half of a lane's registers to the lane 32 higher.
    fn spread(self, slot: Slot, elements: u32, bits: u32) -> Slot {
        let kept = if self.target.wave64 && elements * bits > 32 { elements / 2 } else { elements };
        Slot { lane: slot.lane + slot.nth / kept * 32, nth: slot.nth % kept }
    }
}

/// The lane that MFMA reads in place of `lane` of `B`, by `blgp`.
pub fn lane_of_pattern(pattern: u32, lane: u32) -> u32 {
    match pattern {
        0 => lane,
        1 | 2 => lane % 32 + 32 * (pattern - 1),
        3 => (lane + 16) % 64,
        _ => lane % 16 + 16 * (pattern - 4),
    }
}
