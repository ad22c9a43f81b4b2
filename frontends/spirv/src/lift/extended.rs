//! OpenCL.std and GLSL.std.450: the functions that touch memory, and the way to the pure ones.

use std::sync::Arc;

use rspirv::grammar::{GLSL_STD_450_INSTRUCTION_TABLE, OPENCL_STD_100_INSTRUCTION_TABLE};
use smallvec::smallvec;
use spirv::{FPRoundingMode, GlslStd450Op as Gl, OpenclStd100Op as Cl};
use wavecheck_ir::{Round, Ty};

use super::Lifter;
use super::memory::Address;
use crate::error::{Result, malformed, unsupported};
use crate::float::{Format, rounding};
use crate::frame::contents;
use crate::parse::{Id, Inst, enumerant};
use crate::printf::Printf;
use crate::pure::{self, Call, Leaves, Operand};
use crate::types::{Leaf, Scalar, Type};

impl<'p> Lifter<'p, '_> {
    pub(super) fn extended(&mut self, inst: &'p Inst) -> Result<Leaves> {
        match self.module.instruction_set(inst)? {
            "OpenCL.std" => self.opencl(inst, inst.enumerant(1, Cl::from_u32)?, inst.rest(2)),
            "GLSL.std.450" => self.glsl(inst, inst.enumerant(1, Gl::from_u32)?, inst.rest(2)),
            set => Err(unsupported!(InstructionSet(set.into()))),
        }
    }

    fn glsl(&mut self, inst: &Inst, function: Gl, ids: &[Id]) -> Result<Leaves> {
        let name = GLSL_STD_450_INSTRUCTION_TABLE.lookup_opcode(function as u32).map_or("", |grammar| grammar.opname);
        let meaning = match function {
            Gl::Modf => return self.library_function(inst, Cl::modf, ids),
            Gl::Frexp => return self.library_function(inst, Cl::frexp, ids),
            _ => pure::glsl(function).ok_or_else(|| unsupported!("{name} of GLSL.std.450"))?,
        };
        let operands = self.operands(ids)?;
        meaning.apply(self.b, &self.call(inst, name, &operands)?)
    }

    pub(super) fn opencl(&mut self, inst: &Inst, function: Cl, operands: &[u32]) -> Result<Leaves> {
        match function {
            Cl::prefetch => Ok(smallvec![]),
            Cl::printf => self.printf(inst, operands),
            Cl::vloadn | Cl::vload_half | Cl::vload_halfn | Cl::vloada_halfn => {
                self.vector_load(inst, function, operands)
            }
            Cl::vstoren | Cl::vstore_half | Cl::vstore_halfn | Cl::vstorea_halfn => {
                self.vector_store(function, operands)
            }
            Cl::vstore_half_r | Cl::vstore_halfn_r | Cl::vstorea_halfn_r => self.vector_store(function, operands),
            _ => self.library_function(inst, function, operands),
        }
    }

    fn library_function(&mut self, inst: &Inst, function: Cl, mut ids: &[Id]) -> Result<Leaves> {
        let name = OPENCL_STD_100_INSTRUCTION_TABLE.lookup_opcode(function as u32).map_or("", |grammar| grammar.opname);
        let second = pure::opencl_second_result(function).and_then(|second| Some((second, *ids.split_off_last()?)));
        let operands = self.operands(ids)?;
        let call = self.call(inst, name, &operands)?;
        let meaning = pure::opencl_for(function, &call).ok_or_else(|| unsupported!("{name} of OpenCL.std"))?;
        if let Some((second, pointer)) = second {
            // LLVM is loose about what a pointer points to, so the type is worked out from the function.
            let component = match function {
                _ if self.module.is_shader => contents(self.module, pointer)?.scalar()?,
                Cl::frexp | Cl::lgamma_r | Cl::remquo => Scalar::Int(32),
                _ => call.result.scalar()?,
            };
            let ty = &call.result.with_component(component)?;
            let leaves = second.apply(self.b, &Call { result: ty, ..call })?;
            self.store_to(pointer, &Operand { ty, leaves })?;
        }
        meaning.apply(self.b, &call)
    }

    /// The address and the elements of vector number `offset`, for a function that moves a `ty`.
    fn vector_place(&mut self, function: Cl, ty: &Type, offset: Id, pointer: Id) -> Result<(Address, Vec<Leaf>)> {
        let scalar =
            if matches!(function, Cl::vloadn | Cl::vstoren) { ty.scalar()? } else { Scalar::Float(Format::F16) };
        let (count, size) = (ty.leaves()?.len() as u64, u64::from(scalar.bytes().next_power_of_two()));
        let is_aligned = matches!(function, Cl::vloada_halfn | Cl::vstorea_halfn | Cl::vstorea_halfn_r);
        let (address, offset) = (self.address(pointer)?, self.operand(offset)?.integer()?);
        let address = self.advance(address, offset, size * if is_aligned { count.next_power_of_two() } else { count });
        Ok((address, (0..count).map(|index| Leaf { scalar, offset: index * size }).collect()))
    }

    fn vector_load(&mut self, inst: &Inst, function: Cl, operands: &[u32]) -> Result<Leaves> {
        let ty = self.module.ty(inst.ty)?;
        let (offset, pointer) = match *operands {
            [offset, pointer] => (offset, pointer),
            [offset, pointer, count] if u64::from(count) == ty.leaf_count => (offset, pointer),
            _ => return Err(malformed!("its operands do not suit its result")),
        };
        let (address, leaves) = self.vector_place(function, ty, offset, pointer)?;
        let loaded = self.load_leaves(address, &leaves);
        if function == Cl::vloadn {
            return Ok(loaded);
        }
        let format = ty.scalar()?.format().ok_or_else(|| malformed!("it gives floats"))?;
        Ok(loaded.into_iter().map(|half| Format::F16.convert(self.b, half, format, Round::NearestEven)).collect())
    }

    fn vector_store(&mut self, function: Cl, operands: &[u32]) -> Result<Leaves> {
        let (data, offset, pointer, round) = match *operands {
            [data, offset, pointer] => (data, offset, pointer, FPRoundingMode::RTE),
            [data, offset, pointer, mode] => (data, offset, pointer, enumerant(mode, FPRoundingMode::from_u32)?),
            _ => return Err(malformed!("it has the wrong number of operands")),
        };
        let mut data = self.operand(data)?;
        let (address, leaves) = self.vector_place(function, data.ty, offset, pointer)?;
        if function != Cl::vstoren {
            let format = data.ty.scalar()?.format().ok_or_else(|| malformed!("it takes floats"))?;
            data.leaves.iter_mut().for_each(|leaf| *leaf = format.convert(self.b, *leaf, Format::F16, rounding(round)));
        }
        self.store_leaves(address, &leaves, &data.leaves);
        Ok(smallvec![])
    }

    fn printf(&mut self, inst: &Inst, ids: &[Id]) -> Result<Leaves> {
        let format = *ids.first().ok_or_else(|| malformed!("it has no format"))?;
        contents(self.module, format)?;
        let operands = self.operands(ids)?;
        let types = operands[1..].iter().map(|operand| Ok((operand.ty.scalar()?, operand.leaves.len())));
        let printer = Arc::new(Printf { arguments: types.collect::<Result<_>>()? });
        let leaves = operands.iter().flat_map(|operand| &operand.leaves);
        let values: Vec<_> = leaves.map(|&leaf| self.b.resize(leaf, self.b.ty(leaf).max(Ty::I32))).collect();
        let status = self.b.print(printer, &values, self.mask);
        self.integer_result(inst, status)
    }
}
