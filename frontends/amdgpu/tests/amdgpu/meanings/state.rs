//! What each lane holds before and after a case, as typed variables.

use anyhow::{Context, Result};

use amdgpu_tables::random::Random;

pub const LANES: usize = 64;
const LANE_BYTES: usize = 1024;

/// Each variable, with its offset in a lane's state.
pub const VARIABLES: [(&str, usize); 9] = [
    ("a", 0),
    ("b", 128),
    ("c", 256),
    ("d", 384),
    ("global", 512),
    ("lds", 640),
    ("private", 768),
    ("flag", 896),
    ("exec", 900),
];

/// An integer or a float.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Scalar {
    pub bits: u32,
    /// Zero for an integer.
    pub fraction_bits: u32,
}

impl Scalar {
    pub const fn integer(bits: u32) -> Self {
        Self { bits, fraction_bits: 0 }
    }

    pub fn parse(name: &str) -> Option<Self> {
        let (bits, fraction_bits) = match name {
            "f16" => (16, 10),
            "bf16" => (16, 7),
            "f32" => (32, 23),
            "f64" => (64, 52),
            _ => (name.strip_prefix(['i', 'u', 's', 'b'])?.parse().ok()?, 0),
        };
        Some(Self { bits, fraction_bits })
    }

    pub fn is_float(self) -> bool {
        self.fraction_bits != 0
    }

    pub fn ones(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    pub fn is_nan(self, value: u64) -> bool {
        self.is_float() && value & self.ones() >> 1 > (self.ones() >> 1 >> self.fraction_bits) << self.fraction_bits
    }

    /// A value that leans on the edges of the type. Half of the floats are near one, so that they interact.
    fn sample(self, random: &mut Random) -> u64 {
        let (any, sign) = (random.bits(), u64::from(random.one_in(2)) << (self.bits - 1));
        if !self.is_float() {
            let near_power = (1u64 << random.below(self.bits)).wrapping_sub(random.below(2).into());
            let small = u64::from(random.below(80)).wrapping_sub(10);
            return random.pick(&[0, u64::MAX, sign, !sign, near_power, small, small, any, any, any, any])
                & self.ones();
        }
        let (top, last) = (self.ones() >> 1 >> self.fraction_bits, (1 << self.fraction_bits) - 1);
        let near_one = top / 2 + u64::from(random.below(12)) - 4;
        let (large, anywhere) = ((top / 2 + u64::from(random.below(34))).min(top), random.bits() % top);
        let exponent =
            if random.one_in(2) { near_one } else { random.pick(&[0, 0, 1, top - 1, top, top, large, anywhere]) };
        let short = any << random.below(self.fraction_bits);
        sign | exponent << self.fraction_bits | random.pick(&[0, 0, 1, last, short, short, any, any]) & last
    }
}

impl std::fmt::Display for Scalar {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.fraction_bits {
            0 => write!(f, "i{}", self.bits),
            7 => f.write_str("bfloat"),
            10 => f.write_str("half"),
            23 => f.write_str("float"),
            _ => f.write_str("double"),
        }
    }
}

/// Some elements of one type, from an offset in a lane's state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Variable {
    pub offset: usize,
    pub element: Scalar,
    pub count: usize,
}

impl Variable {
    /// `ty` is such as `f32` or `4xi8`.
    pub fn new(name: &str, ty: &str) -> Result<Self> {
        let (count, element) = ty.split_once('x').unwrap_or(("1", ty));
        let (_, offset) =
            VARIABLES.into_iter().find(|it| it.0 == name).with_context(|| format!("no variable {name}"))?;
        Ok(Self {
            offset,
            element: Scalar::parse(element).with_context(|| format!("no type {ty}"))?,
            count: count.parse()?,
        })
    }

    pub fn is_mask(self) -> bool {
        self.offset >= FLAG.offset
    }

    pub fn is_register(self) -> bool {
        self.offset < 512
    }
}

const FLAG: Variable = Variable { offset: 896, element: Scalar::integer(1), count: 1 };
pub const EXEC: Variable = Variable { offset: 900, ..FLAG };

#[derive(Clone, PartialEq)]
pub struct State(pub Vec<u8>);

impl State {
    pub const BYTES: usize = LANES * LANE_BYTES;

    /// Samples for `variables`, in the midst of other bits. Some repeat an earlier variable's, so that there are ties.
    pub fn sample(variables: &[Variable], uniform: Option<Variable>, all_active: bool, random: &mut Random) -> Self {
        let background: Vec<u8> = (0..256).flat_map(|_| random.bits().to_le_bytes()).collect();
        let mut state = Self(vec![0; Self::BYTES]);
        for lane in 0..LANES {
            state.0[lane * LANE_BYTES..][..FLAG.offset].copy_from_slice(&background[13 * lane..][..FLAG.offset]);
            for &variable in variables {
                for index in 0..variable.count {
                    let value = match variables[0] {
                        _ if uniform == Some(variable) && lane != 0 => state.get(0, variable, index),
                        first if first.element == variable.element && first != variable && random.one_in(6) => {
                            state.get(lane, first, random.below(first.count as u32) as usize)
                        }
                        _ if index != 0 && random.one_in(8) => state.get(lane, variable, 0),
                        _ => variable.element.sample(random),
                    };
                    state.set(lane, variable, index, value);
                }
            }
            state.set(lane, FLAG, 0, random.one_in(2).into());
            state.set(lane, EXEC, 0, (all_active || !random.one_in(8)).into());
        }
        state
    }

    /// The 16 bytes that hold an element, and its position in them.
    fn window(lane: usize, variable: Variable, index: usize) -> (std::ops::Range<usize>, usize) {
        let bit = index * variable.element.bits as usize;
        let start = lane * LANE_BYTES + variable.offset + bit / 8;
        (start..start + 16, bit % 8)
    }

    fn wide(&self, bytes: std::ops::Range<usize>) -> u128 {
        u128::from_le_bytes(self.0[bytes].try_into().expect("a window has 16 bytes"))
    }

    pub fn get(&self, lane: usize, variable: Variable, index: usize) -> u64 {
        let (bytes, at) = Self::window(lane, variable, index);
        (self.wide(bytes) >> at) as u64 & variable.element.ones()
    }

    pub fn set(&mut self, lane: usize, variable: Variable, index: usize, value: u64) {
        let (bytes, at) = Self::window(lane, variable, index);
        let new = self.wide(bytes.clone())
            ^ u128::from((self.get(lane, variable, index) ^ value) & variable.element.ones()) << at;
        self.0[bytes].copy_from_slice(&new.to_le_bytes());
    }

    /// The first byte that differs: its lane, and its variable with the offset in that.
    pub fn first_difference(&self, other: &Self) -> Option<(usize, &'static str, usize)> {
        let at = (self != other).then(|| self.0.iter().zip(&other.0).position(|(ours, theirs)| ours != theirs))??;
        let (name, offset) = VARIABLES.into_iter().rfind(|it| it.1 <= at % LANE_BYTES)?;
        Some((at / LANE_BYTES, name, at % LANE_BYTES - offset))
    }
}
