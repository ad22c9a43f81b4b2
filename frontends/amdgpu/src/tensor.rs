//! What the descriptor of a tensor copy means: where each element of its tile is, in the tensor and in LDS.
//!
//! The fields are those of section 10.11 of the CDNA5 guide, as AMD's rocjitsu and MLIR's lowering give them.

use wavecheck_ir::WaveRoutine;

/// What a lane does in one round. The elements come first, then the barrier if there is one.
#[derive(Clone, Copy)]
pub enum Element {
    End,
    Inside,
    /// In the tile, and past the tensor's edge.
    Outside,
    Barrier,
    Refused,
}

/// An [`Element`], its size in bytes, its address in LDS, and the two words of its global address.
pub const RESULTS: usize = 5;
/// In the first word of the second group.
pub const HAS_BARRIER: u32 = 1 << 18;
/// No LDS holds more.
const MOST_ELEMENTS: u64 = 1 << 20;

/// Its operands are the number of the first lane's element, and the twenty words of the four groups.
pub fn routine(stores: bool) -> WaveRoutine {
    WaveRoutine::new("tile_elements", move |operands, results| {
        let tile = Tile::new(std::array::from_fn(|word| operands[1 + word][0]), stores);
        for lane in 0..32 {
            let (kind, lds, global) = tile
                .as_ref()
                .map_or((Element::Refused, 0, 0), |tile| tile.element(u64::from(operands[0][0]) + lane as u64));
            let bytes = tile.as_ref().map_or(0, |tile| tile.element_bytes);
            let values = [kind as u64, bytes, lds, global, global >> 32];
            results.iter_mut().zip(values).for_each(|(plane, value)| plane[lane] = value as u32);
        }
    })
}

struct Tile {
    count: u64,
    element_bytes: u64,
    lds: u64,
    global: u64,
    /// The tile's size, the tensor's size and the stride in elements, from the fastest axis.
    axes: Vec<[u64; 3]>,
    /// The rows of the tensor that are gathered, in place of the first ones.
    rows: Option<Vec<u64>>,
    /// How far each further copy of the tile is from the last, in elements of LDS and of the tensor.
    steps: [u64; 2],
    /// After how many bytes LDS has a gap, and of how many.
    padding: Option<(u64, u64)>,
    barrier: Option<u64>,
}

impl Tile {
    fn new(words: [u32; 20], stores: bool) -> Option<Self> {
        let bits = |group: usize, at: usize, width: usize| {
            let word = |nth: usize| u128::from(words.get([0, 4, 12, 16][group] + at / 32 + nth).copied().unwrap_or(0));
            ((word(0) | word(1) << 32 | word(2) << 64) >> (at % 32)) as u64 & ((1 << width) - 1)
        };
        let flag = |group, at| bits(group, at, 1) != 0;
        let (is_valid, gathers, pads, iterates) = (flag(0, 0), flag(0, 31), flag(1, 20), flag(1, 19) && !flag(0, 31));
        let mut axes = vec![
            [bits(1, 112, 16), bits(1, 48, 32), 1],
            [bits(1, 128, 16), bits(1, 80, 32), bits(1, 160, 48)],
            [bits(1, 144, 16), bits(2, 0, 32), bits(1, 208, 48)],
            [bits(2, 112, 16), bits(2, 32, 32), bits(2, 64, 48)],
            [bits(3, 80, 16), bits(3, 48, 32), bits(3, 0, 48)],
        ];
        // One that iterates has those fields in place of its fourth axis.
        let [repeats, lds_step, global_step] = if iterates { std::mem::take(&mut axes[3]) } else { [0; 3] };
        axes.truncate(if gathers { 2 } else { axes.iter().rposition(|axis| axis[0] != 0).unwrap_or(0) + 1 });
        let width = if flag(0, 30) { 32 } else { 16 };
        let rows: Option<Vec<_>> = gathers.then(|| (0..256).step_by(width).map(|at| bits(2, at, width)).collect());
        let count = axes.iter().fold(u64::from(is_valid) * (repeats + 1), |count, axis| count.saturating_mul(axis[0]));
        // Only then does a step say where in the tensor the next tile starts.
        let is_nested = |pair: &[[u64; 3]]| pair[1][2] >= pair[0][2].saturating_mul(pair[0][1]).max(1);
        let is_refused = count > MOST_ELEMENTS
            || pads && stores
            || iterates && !((2..=3).contains(&axes.len()) && axes.windows(2).all(is_nested))
            || rows.as_ref().is_some_and(|rows| axes[1][0] > rows.len() as u64);
        (!flag(0, 1) && (!is_refused || count == 0)).then(|| Self {
            count,
            element_bytes: 1 << bits(1, 16, 2),
            lds: bits(0, 32, 32),
            global: bits(0, 64, 57),
            axes,
            rows,
            steps: [lds_step, global_step],
            padding: pads.then(|| (8 << bits(1, 22, 3), 4 * (bits(1, 25, 7) + 1))),
            barrier: (is_valid && words[4] & HAS_BARRIER != 0).then(|| 8 * bits(1, 32, 16)),
        })
    }

    /// What the element with this number is, and its addresses in LDS and in global memory.
    fn element(&self, number: u64) -> (Element, u64, u64) {
        if number >= self.count {
            let barrier = self.barrier.filter(|_| number == self.count);
            return barrier.map_or((Element::End, 0, 0), |address| (Element::Barrier, address, 0));
        }
        let size: u64 = self.axes.iter().map(|axis| axis[0]).product();
        let ([lds_start, start], number) = (self.steps.map(|step| step.wrapping_mul(number / size)), number % size);
        let (mut rest, mut offset, mut kind) = (number, start, Element::Inside);
        for (axis, &[tile, tensor, stride]) in self.axes.iter().enumerate() {
            let at = self.rows.as_ref().filter(|_| axis == 1).map_or(rest % tile, |rows| rows[rest as usize]);
            (rest, offset) = (rest / tile, offset.wrapping_add(at.wrapping_mul(stride)));
            let within = self.axes.iter().skip(axis + 1).rev().fold(start, |rest, outer| rest % outer[2].max(1));
            kind = if at.saturating_add(within / stride.max(1)) < tensor { kind } else { Element::Outside };
        }
        let dense = (lds_start + number) * self.element_bytes;
        let gaps = self.padding.map_or(0, |(interval, gap)| dense / interval * gap);
        (kind, self.lds + dense + gaps, self.global.wrapping_add(offset.wrapping_mul(self.element_bytes)))
    }
}
