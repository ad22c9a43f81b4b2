//! The types of generated values.

use std::fmt;

use wavecheck_toolchain::ir_writer::Value;

/// An integer or a float, or a vector of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Type {
    pub is_float: bool,
    pub bits: u32,
    pub lanes: u32,
}

impl Type {
    /// The type of a statement.
    pub const VOID: Type = Type::int(0);
    pub const BOOL: Type = Type::int(1);
    pub const I32: Type = Type::int(32);

    pub const fn int(bits: u32) -> Type {
        Type { is_float: false, bits, lanes: 1 }
    }

    pub const fn float(bits: u32) -> Type {
        Type { is_float: true, bits, lanes: 1 }
    }

    /// Integers of another width, as many as this type has elements.
    pub fn as_int(self, bits: u32) -> Type {
        Type { is_float: false, bits, ..self }
    }

    pub fn times(self, lanes: u32) -> Type {
        Type { lanes, ..self }
    }

    pub fn element(self) -> Type {
        self.times(1)
    }

    pub fn is_vector(self) -> bool {
        self.lanes > 1
    }

    /// The type that holds it in memory.
    pub fn container(self) -> Type {
        Type { bits: self.bits.next_power_of_two().max(8), ..self }
    }

    /// An element with every bit set.
    pub fn ones(self) -> u128 {
        u128::MAX >> (128 - self.bits)
    }

    /// An element with only the sign bit set.
    pub fn sign(self) -> u128 {
        1 << (self.bits - 1)
    }

    /// How many bits of a float follow its exponent.
    pub fn fraction_bits(self) -> u32 {
        match self.bits {
            16 => 10,
            32 => 23,
            _ => 52,
        }
    }

    /// The bits of the float two to this power, which must be normal.
    pub fn power_of_two(self, exponent: i32) -> u128 {
        ((self.bias() + exponent) as u128) << self.fraction_bits()
    }

    pub fn bias(self) -> i32 {
        (1 << (self.bits - self.fraction_bits() - 2)) - 1
    }

    pub fn infinity(self) -> u128 {
        self.power_of_two(self.bias() + 1)
    }

    pub fn quiet_nan(self) -> u128 {
        self.infinity() | 1 << (self.fraction_bits() - 1)
    }

    /// The constant whose elements have these bits, which repeat if they are too few.
    pub fn constant(self, elements: &[u128]) -> Value {
        let literal = |bits: u128| match (self.is_float, self.bits) {
            (true, 16) => format!("0xH{bits:04X}"),
            (true, 32) if bits == self.quiet_nan() => "0x7FF8000000000000".into(),
            (true, 32) => format!("0x{:016X}", f64::from(f32::from_bits(bits as u32)).to_bits()),
            (true, _) => format!("0x{bits:016X}"),
            (false, 1) => (bits & 1 == 1).to_string(),
            (false, width) => (((bits << (128 - width)) as i128) >> (128 - width)).to_string(),
        };
        if !self.is_vector() {
            return self.value(literal(elements[0]));
        }
        let lanes = elements.iter().cycle().take(self.lanes as usize);
        let typed: Vec<String> = lanes.map(|&bits| format!("{} {}", self.element(), literal(bits))).collect();
        self.value(format!("<{}>", typed.join(", ")))
    }

    pub fn value(self, name: impl ToString) -> Value {
        Value::new(self.to_string(), name)
    }

    /// How an intrinsic's name spells it.
    pub fn suffix(self) -> String {
        let length = if self.is_vector() { format!("v{}", self.lanes) } else { String::new() };
        format!("{length}{}{}", if self.is_float { 'f' } else { 'i' }, self.bits)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.is_float, self.bits) {
            _ if self.is_vector() => write!(f, "<{} x {}>", self.lanes, self.element()),
            (true, 16) => f.write_str("half"),
            (true, 32) => f.write_str("float"),
            (true, _) => f.write_str("double"),
            (false, bits) => write!(f, "i{bits}"),
        }
    }
}
