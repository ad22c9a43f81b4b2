//! What each mnemonic does, as data. Renamed instructions share a row, and products stay products.

mod alu;
mod compare;
mod control;
mod convert;
mod float;
mod int;
mod memory;

use wavecheck_amdgpu_isa::{InstructionSet, Matrix};

pub use alu::{Alu, Quirk, Type};
pub use control::{Condition, Control, Move, Wait};
pub use convert::{Element, Scaled};
pub use memory::{Memory, Transfer, Width};

#[derive(Clone)]
pub enum Action {
    Alu(Alu),
    Scaled(Scaled),
    Memory(Memory),
    Move(Move),
    Control(Control),
    /// The mnemonic itself spells out the product.
    Matrix,
    /// The mnemonic has no row.
    Unknown,
}

pub fn find(set: InstructionSet, mnemonic: &str) -> Option<Action> {
    let mnemonic = set.usual_name(mnemonic);
    (int::row(mnemonic).or_else(|| float::row(mnemonic)).map(Action::Alu))
        .or_else(|| control::row(mnemonic))
        .or_else(|| memory::row(mnemonic).map(Action::Memory))
        .or_else(|| compare::row(mnemonic).or_else(|| convert::row(mnemonic)).map(Action::Alu))
        .or_else(|| convert::scaled_row(mnemonic).map(Action::Scaled))
        .or_else(|| Matrix::from_mnemonic(mnemonic).filter(crate::matrix::has_known_layout).map(|_| Action::Matrix))
}
