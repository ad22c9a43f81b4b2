//! Which element of a matrix each element of each lane's vector is.
//!
//! The frontend asks the opposite question of its own tables, so a slip in either shows as a mismatch. Along `k` only
//! the pairing of `A` with `B` and with the scales matters, and not the numbers.

/// How a family of instructions spreads its matrices.
#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    Mfma,
    Gfx11,
    Gfx12,
    Gfx1250,
}

#[derive(Clone, Copy)]
pub struct Spread {
    pub unit: Unit,
    pub wave: usize,
    pub rows: usize,
    pub columns: usize,
    pub blocks: usize,
    pub is_sparse: bool,
}

/// A block, a row of `A` or a column of `B`, and a place along `k`. Or a block, a row and a column of `D`.
pub type At = [usize; 3];

impl Spread {
    /// Element `nth` of a lane's factor, whose lines have `length` elements of `bits` bits. `None` if it is unused.
    pub fn factor(self, is_b: bool, length: usize, bits: usize, lane: usize, nth: usize) -> Option<At> {
        let lines = if is_b { self.columns } else { self.rows };
        // So many elements in a row, then those of the other groups of lanes.
        let interleaved =
            |run: usize, groups: usize, group: usize, nth: usize| (nth / run * groups + group) * run + nth % run;
        let doubled = if self.is_sparse && is_b { 2 } else { 1 };
        let at = match self.unit {
            Unit::Mfma => {
                let groups = 64 / (lines * self.blocks);
                let each = length / groups;
                let run = if each * bits > 192 { each / 2 } else { each };
                (nth < each).then(|| {
                    [
                        lane / lines % self.blocks,
                        lane % lines,
                        interleaved(run, groups, lane / lines / self.blocks, nth),
                    ]
                })?
            }
            Unit::Gfx11 => [0, lane % 16, nth],
            Unit::Gfx12 => {
                // The upper lanes of a wave of 64 have the second half of what a lane of 32 would, if that is a register or more.
                let each = length / 2;
                let kept = if self.wave == 64 && each * bits >= 64 { each / 2 } else { each };
                let run = if bits == 16 { 4 * doubled } else { each };
                let nth = (nth < kept).then_some(lane / 32 * kept + nth).filter(|&nth| nth < each)?;
                [0, lane % 16, interleaved(run, 2, lane / 16 % 2, nth)]
            }
            Unit::Gfx1250 => {
                let (each, run) = (length / 2, if bits < 8 { 32 } else { (128 / bits * doubled).min(length / 2) });
                [0, nth / each * 16 + lane % 16, interleaved(run, 2, lane / 16, nth % each)]
            }
        };
        (at[1] < lines && at[2] < length).then_some(at)
    }

    /// Element `nth` of a lane's `C` or `D`.
    pub fn result(self, is_double: bool, lane: usize, nth: usize) -> At {
        let (group, column) = (lane / self.columns, lane % self.columns);
        match (self.unit, self.rows) {
            (Unit::Mfma, 4) if is_double => [group % 4, group / 4, column],
            (Unit::Mfma, _) if is_double => [0, 4 * nth + group, column],
            (Unit::Mfma, 4) => [group, nth, column],
            (Unit::Mfma, 16) => [nth / 4, 4 * group + nth % 4, column],
            (Unit::Mfma, _) => [nth / 16, nth % 16 / 4 * 8 + 4 * group + nth % 4, column],
            (Unit::Gfx11, _) => [0, nth * (self.wave / 16) + group, column],
            _ => [0, nth / 8 * 16 + group % 2 * 8 + group / 2 * 4 + nth % 8, column],
        }
    }
}
