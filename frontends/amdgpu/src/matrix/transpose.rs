//! The loads that deal their elements out among lanes, as AMD's rocjitsu describes them.

use wavecheck_ir::WaveRoutine;

use super::Position;

/// Each lane loads `bytes` bytes. Lane `l` then takes, from each of several lanes, the element whose number is `l`
/// modulo the number that a lane has loaded.
pub struct Transposition {
    pub mnemonic: &'static str,
    pub bytes: u32,
    bits: u32,
    /// The lane from which a lane takes its `n`th element.
    source: fn(u32, u32) -> u32,
}

const fn row(mnemonic: &'static str, bytes: u32, bits: u32, source: fn(u32, u32) -> u32) -> Transposition {
    Transposition { mnemonic, bytes, bits, source }
}

const ROWS: &[Transposition] = &[
    row("ds_read_b64_tr_b16", 8, 16, |lane, n| lane / 16 * 16 + lane % 16 / 4 + 4 * n),
    row("ds_read_b64_tr_b8", 8, 8, |lane, n| lane / 16 * 16 + lane % 16 / 8 + 2 * n),
    row("global_load_tr_b128", 16, 16, |lane, n| lane / 8 * 8 + n),
    row("global_load_tr_b64", 8, 8, |lane, n| lane / 8 * 8 + n),
    row("ds_read_b64_tr_b4", 8, 4, |lane, n| lane / 16 * 16 + n),
    row("ds_read_b96_tr_b6", 12, 6, by_fours),
    row("global_load_tr16_b128", 16, 16, |lane, n| lane / 8 * 8 + n),
    row("global_load_tr8_b64", 8, 8, |lane, n| lane / 8 * 8 + n),
    row("global_load_tr6_b96", 12, 6, by_fours),
    row("global_load_tr4_b64", 8, 4, by_eights),
    row("ds_load_tr16_b128", 16, 16, |lane, n| lane / 8 * 8 + n),
    row("ds_load_tr8_b64", 8, 8, |lane, n| lane / 16 * 16 + lane / 8 % 2 * 4 + n / 4 * 8 + n % 4),
    row("ds_load_tr6_b96", 12, 6, by_fours),
    row("ds_load_tr4_b64", 8, 4, by_eights),
];

/// Each 32 lanes load two matrices, by turns in runs of four lanes.
fn by_fours(lane: u32, n: u32) -> u32 {
    lane / 32 * 32 + lane / 16 % 2 * 4 + n / 4 * 8 + n % 4
}

fn by_eights(lane: u32, n: u32) -> u32 {
    lane / 16 * 8 + n / 8 * 16 + n % 8
}

impl Transposition {
    pub fn find(mnemonic: &str) -> Option<&'static Self> {
        ROWS.iter().find(|row| row.mnemonic == mnemonic)
    }

    /// If there are only half as many results as operands, the upper 32 lanes take the later half of the elements of
    /// the lower.
    pub fn routine(&self, results: u32, lanes: u32) -> WaveRoutine {
        let (bits, loaded, kept) = (self.bits, 8 * self.bytes / self.bits, 32 * results / self.bits);
        let one_move = |(lane, nth): (u32, u32)| {
            let (taker, n) = if kept < loaded { (lane % 32, nth + lane / 32 * kept) } else { (lane, nth) };
            (Position::new(0, (self.source)(taker, n) % 64, lane % loaded * bits), Position::new(0, lane, nth * bits))
        };
        let moves: Vec<_> = (0..lanes).flat_map(|lane| (0..kept).map(move |nth| (lane, nth))).map(one_move).collect();
        WaveRoutine::new(self.mnemonic, move |operands, results| {
            let results = results.as_flattened_mut();
            // Two halves make each word, which is then written once.
            if bits == 16 {
                for [(low, to), (high, _)] in moves.as_chunks().0 {
                    results[usize::from(to.word)] = low.narrow(operands) & 0xffff | high.narrow(operands) << 16;
                }
                return;
            }
            results.fill(0);
            for (from, to) in &moves {
                let (word, element) = (usize::from(to.word), (from.wide(operands) & ((1 << bits) - 1)) << to.shift);
                results[word] |= element as u32;
                if element >> 32 != 0 {
                    results[word + 64] |= (element >> 32) as u32;
                }
            }
        })
    }
}
