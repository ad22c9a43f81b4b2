//! The small typed indices that the IR is made of, and the types of its values.

use cranelift_entity::entity_impl;

/// The result of an instruction, or a constant.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value, "%");

/// A straight run of instructions that ends in a terminator.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
entity_impl!(Block, "block");

/// Names a guest instruction: its address, or any other number that [`Program::describe`](crate::Program) knows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Origin(pub u64);

/// The width of a value. Float ops read `I16`, `I32` and `I64` as the IEEE formats of those widths.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Ty {
    I1,
    I8,
    I16,
    I32,
    I64,
}

impl Ty {
    pub const ALL: [Ty; 5] = [Ty::I1, Ty::I8, Ty::I16, Ty::I32, Ty::I64];

    pub const fn bits(self) -> u32 {
        match self {
            Ty::I1 => 1,
            Ty::I8 => 8,
            Ty::I16 => 16,
            Ty::I32 => 32,
            Ty::I64 => 64,
        }
    }

    pub const fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// The value with every bit set.
    pub const fn ones(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    pub const fn sign_bit(self) -> u64 {
        1 << (self.bits() - 1)
    }

    /// The narrowest type that holds `bits` bits.
    pub fn holding(bits: u32) -> Option<Ty> {
        Ty::ALL.into_iter().find(|ty| ty.bits() >= bits)
    }
}

/// Whether a wave has one of a value, or one for each lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Shape {
    Uniform,
    Lanes,
}

/// A register of the wave, or of the current call's frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Reg {
    Wave(u32),
    Local(u32),
}

impl Reg {
    /// The register that was declared `count` places after this one.
    pub fn after(self, count: u32) -> Reg {
        match self {
            Reg::Wave(index) => Reg::Wave(index + count),
            Reg::Local(index) => Reg::Local(index + count),
        }
    }
}

#[derive(Clone, Debug)]
pub struct RegData {
    /// What traces and findings call it.
    pub name: String,
    pub ty: Ty,
    pub shape: Shape,
}

/// A program's wave registers. Those that no function mentions cost nothing at run time.
#[derive(Clone, Debug, Default)]
pub struct Registers(Vec<RegData>);

impl Registers {
    pub fn declare(&mut self, name: impl Into<String>, ty: Ty, shape: Shape) -> Reg {
        self.0.push(RegData { name: name.into(), ty, shape });
        Reg::Wave(self.0.len() as u32 - 1)
    }

    /// Every register, indexed as [`Reg::Wave`] is.
    pub fn all(&self) -> &[RegData] {
        &self.0
    }
}
