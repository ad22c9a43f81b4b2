//! What a buffer holds before the first launch. The seeded sequences are fixed for good.

use std::path::PathBuf;
use std::sync::Arc;

use crate::Type;

/// The right-hand side of a `BUFFER` statement. Values are bits of the buffer's type.
#[derive(Clone, Debug)]
pub enum Fill {
    /// Every byte is [`Fill::UNSET_BYTE`].
    Unset,
    Value(u64),
    List(Vec<u64>),
    Iota,
    Random {
        seed: u64,
    },
    RandomIntegers {
        seed: u64,
        low: i128,
        high: i128,
    },
    RandomFloats {
        seed: u64,
        low: f64,
        high: f64,
    },
    Edges {
        seed: u64,
    },
    File {
        path: PathBuf,
        bytes: Arc<[u8]>,
    },
}

impl Fill {
    pub const UNSET_BYTE: u8 = 0xCD;

    pub(crate) fn bytes(&self, ty: Type, count: usize) -> Vec<u8> {
        match *self {
            Fill::Unset => vec![Fill::UNSET_BYTE; count * ty.size()],
            Fill::Value(bits) => bits.to_le_bytes()[..ty.size()].repeat(count),
            Fill::List(ref list) => generate(ty, count, |index| list[index as usize]),
            Fill::Iota if ty.is_float() => generate(ty, count, |index| ty.round(index as f64)),
            Fill::Iota => generate(ty, count, |index| index),
            Fill::Random { seed } => generate(ty, count, |index| any_value(ty, split_mix(seed, index))),
            Fill::RandomIntegers { seed, low, high } => {
                generate(ty, count, |index| (low + i128::from(split_mix(seed, index)) % (high - low + 1)) as u64)
            }
            Fill::RandomFloats { seed, low, high } => {
                generate(ty, count, |index| float_between(ty, low, high, split_mix(seed, index)))
            }
            Fill::Edges { seed } => {
                let edges = edge_cases(ty);
                generate(ty, count, |index| match split_mix(!seed, index) {
                    choice if choice & 1 == 0 => edges[(choice >> 1) as usize % edges.len()],
                    _ => any_value(ty, split_mix(seed, index)),
                })
            }
            Fill::File { ref bytes, .. } => bytes.to_vec(),
        }
    }
}

fn generate(ty: Type, count: usize, element: impl Fn(u64) -> u64) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(count * ty.size());
    for index in 0..count as u64 {
        bytes.extend_from_slice(&element(index).to_le_bytes()[..ty.size()]);
    }
    bytes
}

/// Output `index + 1` of SplitMix64 started at `seed`.
pub fn split_mix(seed: u64, index: u64) -> u64 {
    let state = seed.wrapping_add((index + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let mixed = (state ^ state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ mixed >> 31
}

fn any_value(ty: Type, random: u64) -> u64 {
    if ty.is_float() { float_between(ty, -1.0, 1.0, random) } else { random }
}

fn float_between(ty: Type, low: f64, high: f64, random: u64) -> u64 {
    ty.round(low + (high - low) * ((random >> 11) as f64 / (1u64 << 53) as f64))
}

fn edge_cases(ty: Type) -> Vec<u64> {
    let (sign, width) = (ty.sign_bit(), 8 * ty.size() as u64);
    if !ty.is_float() {
        let (ones, half) = (ty.mask(), 1 << (width / 2));
        return vec![0, 1, 2, ones, ones - 1, sign, sign - 1, sign + 1, half, half - 1, width - 1, width, ones / 3];
    }
    let (infinity, one) = (ty.round(f64::INFINITY), ty.round(1.0));
    let least_normal = 1 << infinity.trailing_zeros();
    let nan = infinity | least_normal >> 1;
    let [half, tie_up, tie_down] = [0.5, 1.5, 2.5].map(|value| ty.round(value));
    [0, 1, least_normal - 1, least_normal, half, one - 1, one, one + 1, tie_up, tie_down, infinity - 1, infinity, nan]
        .into_iter()
        .flat_map(|magnitude| [magnitude, magnitude | sign])
        .collect()
}
