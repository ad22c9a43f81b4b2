//! The instructions and library functions that map values to values.
//!
//! A meaning sees no mask, no memory and no id, so function bodies and `OpSpecConstantOp` share it. An integer of any
//! width is kept zero-extended in the narrowest IR type that holds it. What a specification leaves undefined is garbage.

mod address;
mod composite;
mod convert;
mod core;
mod each;
mod geometry;
mod glsl;
mod llvm;
mod maths;
mod matrix;
mod opencl;
mod precision;
mod wide;

pub use address::{chain_offset, in_window, offset_in};
pub use composite::{bit_field, regroup};
pub use core::instruction;
pub use each::{Each, or_garbage, sign_extend, wrap};
pub use glsl::glsl;
pub use llvm::{intrinsic, intrinsic_alias};
pub use opencl::{opencl, opencl_named, opencl_second_result};
use wavecheck_ir::{Builder, RemarkKind, Value};
pub use wavecheck_simt::Leaves;

use crate::decorations::Decorations;
use crate::error::{Result, malformed};
use crate::float::Modes;
use crate::module::Module;
use crate::types::{Kind, Scalar, Type};

pub type Componentwise = fn(&mut Each) -> Value;

#[derive(Clone, Copy)]
pub enum Meaning {
    /// Applies to each component. The text gives the types, as [`each::apply`] explains.
    Each(&'static str, Componentwise),
    /// Gives a pair whose members are two componentwise results.
    Pair([(&'static str, Componentwise); 2]),
    Whole(fn(&mut Builder, &Call) -> Result<Leaves>),
}

/// One use of a meaning.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub name: &'static str,
    pub module: &'a Module,
    pub result: &'a Type,
    pub operands: &'a [Operand<'a>],
    pub literals: &'a [u32],
    pub decorations: &'a Decorations,
    pub modes: Modes,
}

#[derive(Clone)]
pub struct Operand<'a> {
    pub ty: &'a Type,
    pub leaves: Leaves,
}

/// The meaning of an instruction for the types of `call`.
pub fn instruction_for(op: spirv::Op, call: &Call) -> Option<Meaning> {
    call.is_wide().then(|| wide::instruction(op)).flatten().or_else(|| instruction(op))
}

/// The same for a function of OpenCL.std.
pub fn opencl_for(function: spirv::OpenclStd100Op, call: &Call) -> Option<Meaning> {
    call.is_wide().then(|| wide::opencl(function)).flatten().or_else(|| opencl(function))
}

impl Meaning {
    fn componentwise(self) -> Option<(&'static str, Componentwise)> {
        if let Meaning::Each(signature, meaning) = self { Some((signature, meaning)) } else { None }
    }

    pub fn apply(self, b: &mut Builder, call: &Call) -> Result<Leaves> {
        if call.decorations.relaxed
            && (!call.module.is_shader || call.result.scalar().is_ok_and(|it| it.format().is_some()))
        {
            b.remark(
                RemarkKind::MayVary,
                format!(
                    "{} with {}",
                    call.name,
                    if call.module.is_shader { "relaxed precision" } else { "fast-math flags" }
                ),
            );
        }
        let results = self.results(b, call)?;
        Ok(match call.module.stray {
            Some(pattern) => precision::strayed(b, call, pattern, self.componentwise().is_some(), results),
            None => results,
        })
    }

    fn results(self, b: &mut Builder, call: &Call) -> Result<Leaves> {
        match self {
            Meaning::Each(signature, meaning) => each::apply(b, call, signature, meaning),
            Meaning::Whole(meaning) => meaning(b, call),
            Meaning::Pair(members) => {
                let mut leaves = Leaves::new();
                for (index, (signature, meaning)) in (0..).zip(members) {
                    let result = call.result.part(index)?.ty;
                    leaves.extend(each::apply(b, &Call { result, ..*call }, signature, meaning)?);
                }
                Ok(leaves)
            }
        }
    }
}

impl<'a> Call<'a> {
    fn is_wide(&self) -> bool {
        self.operands.iter().map(|operand| operand.ty).chain([self.result]).any(|ty| matches!(ty.kind, Kind::Wide(_)))
    }

    /// The operands, of which there must be `N`.
    pub fn exactly<const N: usize>(&self) -> Result<&'a [Operand<'a>; N]> {
        exactly(self.operands)
    }
}

pub fn exactly<'a, 'm, const N: usize>(operands: &'a [Operand<'m>]) -> Result<&'a [Operand<'m>; N]> {
    operands.try_into().map_err(|_| malformed!("it has {} operands, and takes {N}", operands.len()))
}

impl Operand<'_> {
    /// Its one scalar.
    pub fn single(&self) -> Result<Value> {
        match self.leaves[..] {
            [value] => Ok(value),
            _ => Err(malformed!("an operand is not a scalar")),
        }
    }

    pub fn boolean(&self) -> Result<Value> {
        match self.ty.scalar()? {
            Scalar::Bool => self.single(),
            _ => Err(malformed!("an operand is not a Boolean")),
        }
    }

    pub fn integer(&self) -> Result<Value> {
        match self.ty.scalar()? {
            Scalar::Int(_) => self.single(),
            _ => Err(malformed!("an operand is not an integer")),
        }
    }
}
