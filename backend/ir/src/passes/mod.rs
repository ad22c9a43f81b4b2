//! Named rewrites of a verified function. Each keeps its meaning, though a trace of the result would lack steps.

mod constants;
mod dead_code;
mod overwritten;
mod simplify;

pub use dead_code::live_at_entry;

use crate::{Function, InternalError, Registers, verify};

#[derive(Clone, Copy)]
pub struct Pass {
    pub name: &'static str,
    rewrite: fn(&mut Function, &Registers),
}

impl Pass {
    pub const SIMPLIFY: Pass = Pass { name: "simplify", rewrite: simplify::run };
    pub const CONSTANTS: Pass = Pass { name: "constants", rewrite: constants::run };
    /// It keeps the meaning only for waves whose lanes all hold work-items.
    pub const FULL_WAVES: Pass = Pass { name: "full-waves", rewrite: constants::assume_full_waves };
    pub const OVERWRITTEN: Pass = Pass { name: "overwritten", rewrite: overwritten::run };
    pub const DEAD_CODE: Pass = Pass { name: "dead-code", rewrite: dead_code::run };

    pub const ALL: [Pass; 5] = [Pass::SIMPLIFY, Pass::CONSTANTS, Pass::FULL_WAVES, Pass::OVERWRITTEN, Pass::DEAD_CODE];
    /// What lifted code goes through. The builder has simplified it already.
    pub const AFTER_LIFTING: [Pass; 2] = [Pass::OVERWRITTEN, Pass::DEAD_CODE];

    /// In a debug build, the verifier follows it.
    pub fn run(self, function: &mut Function, registers: &Registers) -> Result<(), InternalError> {
        tracing::debug_span!("pass", name = self.name).in_scope(|| (self.rewrite)(function, registers));
        if cfg!(debug_assertions) {
            verify(function, registers).map_err(|error| InternalError::BrokenPass { pass: self.name, error })?;
        }
        Ok(())
    }
}
