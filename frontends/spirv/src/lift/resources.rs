//! A shader's buffers, push constants and Private variables.

use smallvec::smallvec;
use spirv::StorageClass;
use wavecheck_ir::{Access, Descriptor, Fault, FaultKind, IntCmp, Op, Space, Ty, Value};

use super::Lifter;
use super::memory::Address;
use crate::error::{Result, malformed};
use crate::frame::contents;
use crate::link::Symbol;
use crate::module::Definition;
use crate::parse::{Id, Inst};
use crate::pure::{self, Leaves, Operand};
use crate::shader::descriptors;
use crate::types::{Kind, Role, Scalar};

impl Lifter<'_, '_> {
    /// The pointer that a variable is, if it is a resource. That to anything but one buffer points at descriptors.
    pub(super) fn resource(&mut self, id: Id) -> Option<Value> {
        let (&(offset, count), module) = (self.module.resources.places.get(&id)?, self.module);
        let Ok(&Definition::Variable(index, _)) = module.definition(id) else { return None };
        let place = self.b.i64(self.map.arguments + u64::from(offset));
        Some(if count != 0 && module.variables[index].ty.role == Role::Block { self.buffer_of(place) } else { place })
    }

    fn buffer_of(&mut self, descriptor: Value) -> Value {
        let words = self.b.load(Access::new(Space::Global, 8), descriptor, self.mask);
        self.b.pack(words[0], words[1])
    }

    /// The result of an access chain, if it starts by choosing among descriptors.
    pub(super) fn descriptor_chain(&mut self, inst: &Inst) -> Result<Option<Leaves>> {
        use StorageClass::*;
        let (base, mut ids) = (inst.word(0)?, inst.rest(1));
        let (mut ty, pointer) = (contents(self.module, base)?, self.module.type_of(base)?.scalar()?);
        let is_resource = matches!(pointer, Scalar::Pointer(Uniform | StorageBuffer | UniformConstant, _));
        if !is_resource
            || !matches!(ty.kind, Kind::Array(..))
            || matches!(ty.innermost().role, Role::Plain | Role::Matrix)
        {
            return Ok(None);
        }
        let mut pointer = self.operand(base)?.single()?;
        while let Kind::Array(element, count) = &ty.kind
            && let Some(&id) = ids.split_off_first()
        {
            let open = self.module.resources.places.get(&base).map_or(u32::MAX, |place| place.1);
            let count = if *count == 0 { u64::from(open) / descriptors(element).max(1) } else { *count };
            let index = self.operand(id)?.integer()?;
            let index = self.b.resize(index, Ty::I64);
            let outside = self.b.op_imm(Op::Cmp(IntCmp::UGe), index, count);
            let message = format!("indexes past the {count} descriptors of {}", self.module.label(base));
            let lanes = self.b.and(self.mask, outside);
            self.b.report(Fault::new(FaultKind::OutOfBounds, message), lanes);
            let step = self.b.op_imm(Op::Mul, index, descriptors(element).wrapping_mul(Descriptor::BYTES.into()));
            (pointer, ty) = (self.b.add(pointer, step), element);
        }
        if ty.role == Role::Block {
            pointer = self.buffer_of(pointer);
        }
        let indices = self.operands(ids)?;
        Ok(Some(smallvec![pure::offset_in(self.b, ty, &indices, false, pointer)?]))
    }

    /// A pointer is only an address, so its descriptor is the one that has that address.
    pub(super) fn array_length(&mut self, inst: &Inst) -> Result<Leaves> {
        let (block, resources) = (inst.word(0)?, &self.module.resources);
        let member = contents(self.module, block)?.part(inst.word(1)?.into())?;
        let Kind::Array(element, 0) = &member.ty.kind else { return Err(malformed!("its member is no runtime array")) };
        let (pointer, mut bytes) = (self.operand(block)?.single()?, self.b.i32(0));
        let own = resources.places.get(&block).map(|place| std::slice::from_ref(&place.0));
        for &offset in own.unwrap_or(&resources.buffers) {
            let place = self.b.i64(self.map.arguments + u64::from(offset));
            let words = self.b.load(Access::new(Space::Global, 12), place, self.mask);
            let address = self.b.pack(words[0], words[1]);
            let is_it = self.b.cmp(IntCmp::Eq, address, pointer);
            bytes = self.b.select(is_it, words[2], bytes);
        }
        let bytes = self.b.resize(bytes, Ty::I64);
        let rest = self.b.op_imm(Op::USubSat, bytes, member.offset);
        let count = self.b.op_imm(Op::UDiv, rest, element.size.max(1));
        self.integer_result(inst, count)
    }

    /// Loads what a pointer points to, as the memory there is laid out.
    pub(super) fn load_logical(&mut self, pointer: Id) -> Result<Leaves> {
        let (ty, operand) = (contents(self.module, pointer)?, self.operand(pointer)?);
        if let Scalar::Pointer(StorageClass::UniformConstant, _) = operand.ty.scalar()? {
            // A handle is the address of its descriptor.
            let start = operand.single()?;
            return Ok(ty.leaves()?.iter().map(|leaf| self.b.op_imm(Op::Add, start, leaf.offset)).collect());
        }
        let address = self.address(pointer)?;
        self.load(address, ty)
    }

    pub(super) fn store_logical(&mut self, pointer: Id, leaves: Leaves) -> Result<()> {
        let (ty, address) = (contents(self.module, pointer)?, self.address(pointer)?);
        ty.check(self.b, &leaves)?;
        self.store(address, &Operand { ty, leaves })
    }

    /// Gives Private variables their initialisers, at the start of a kernel.
    pub(super) fn start_private_variables(&mut self) -> Result<()> {
        for variable in &self.module.variables {
            let offset = self.program.linked.private.get(&Symbol { id: variable.id, ..self.symbol });
            let Some((&offset, initialiser)) = offset.zip(variable.initialiser) else { continue };
            let (leaves, address) =
                (self.operand(initialiser)?.leaves, Address::new(Space::Private, self.b.i32(offset)));
            variable.ty.check(self.b, &leaves)?;
            self.store(address, &Operand { ty: &variable.ty, leaves })?;
        }
        Ok(())
    }
}
