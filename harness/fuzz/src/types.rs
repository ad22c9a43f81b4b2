//! The types of generated values.

use wavecheck_llvm_ir::{self as llvm, Brackets, Name, Operand, Value};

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

    pub const fn times(self, lanes: u32) -> Type {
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
    pub fn constant(self, elements: &[u128]) -> Operand {
        let spare = 128 - self.bits;
        let element = |bits: u128| match self.is_float {
            true => Operand::new(self.element().llvm(), Value::Float(bits)),
            false => Operand::int(self.bits, (bits << spare) as i128 >> spare),
        };
        if !self.is_vector() {
            return element(elements[0]);
        }
        let lanes = elements.iter().cycle().take(self.lanes as usize).map(|&bits| element(bits));
        Operand::new(self.llvm(), Value::Aggregate(Brackets::Vector, lanes.collect()))
    }

    pub fn local(self, name: String) -> Operand {
        Operand::local(self.llvm(), Name::new(name))
    }

    pub fn llvm(self) -> llvm::Type {
        match (self.is_float, self.bits) {
            _ if self.is_vector() => llvm::Type::vector(self.lanes, self.element().llvm()),
            (true, 16) => llvm::Type::HALF,
            (true, 32) => llvm::Type::FLOAT,
            (true, _) => llvm::Type::DOUBLE,
            (false, bits) => llvm::Type::Int(bits),
        }
    }
}
