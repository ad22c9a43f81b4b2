//! What each mnemonic does, as data. Renamed instructions share a row, and products stay products.

mod alu;
mod bfloat;
mod compare;
mod control;
mod convert;
mod float;
mod int;
mod memory;

use wavecheck_amdgpu_isa::{Feature, InstructionSet, Matrix};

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
    /// Copies a tile between global memory and LDS.
    Tensor {
        stores: bool,
    },
    /// The mnemonic has no row.
    Unknown,
}

/// All of gfx12 has their opcodes, and only gfx1250 the barriers.
const NAMED_BARRIERS: [&str; 3] = ["s_barrier_init", "s_barrier_join", "s_barrier_leave"];

pub fn find(set: InstructionSet, mnemonic: &str) -> Option<Action> {
    let mnemonic = set.usual_name(mnemonic);
    (int::row(mnemonic).or_else(|| float::row(mnemonic)).or_else(|| bfloat::row(mnemonic)).map(Action::Alu))
        .or_else(|| {
            control::row(mnemonic).filter(|_| set.has(Feature::Clusters) || !NAMED_BARRIERS.contains(&mnemonic))
        })
        .or_else(|| memory::row(mnemonic).map(Action::Memory))
        .or_else(|| compare::row(mnemonic).or_else(|| convert::row(mnemonic)).map(Action::Alu))
        .or_else(|| convert::scaled_row(mnemonic).map(Action::Scaled))
        .or_else(|| Matrix::from_mnemonic(mnemonic).map(|_| Action::Matrix))
        .or(match mnemonic {
            // The decoder makes one instruction of such a prefix and its product.
            _ if mnemonic.contains("_ld_scale") => Some(Action::Matrix),
            "tensor_load_to_lds" => Some(Action::Tensor { stores: false }),
            "tensor_store_from_lds" => Some(Action::Tensor { stores: true }),
            _ => None,
        })
}
