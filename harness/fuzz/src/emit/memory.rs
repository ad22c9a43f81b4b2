//! Inputs, outputs, private arrays, shared memory and atomics.

use std::fmt;

use wavecheck_llvm_ir::{
    self as llvm, Atomic, BinaryOp, Call, CastOp, Flags, Global, Item, Linkage, Name, Op, Operand, Ordering, RmwOp,
    Value,
};

use super::ops::below;
use super::{Dialect, Function, amdgpu};
use crate::tree::{Addressing, Array, GROUPS, Input, Kind, Node, Variable};
use crate::types::Type;

const FLAT: u32 = 0;
const GLOBAL: u32 = 1;
const SHARED: u32 = 3;
const PRIVATE: u32 = 5;

/// How many cells the work-items contend for.
const CONTENDED_CELLS: u32 = 4;

/// A kernel has at most one buffer for each role and element type.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Buffer {
    pub role: Role,
    pub element: Type,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    In,
    Out,
    /// For atomics.
    Cells,
}

impl Buffer {
    /// Its binding is in the order of the plan's arguments.
    pub fn in_shader(&self) -> wavecheck_llvm_ir::StorageBuffer {
        let binding = (2 * self.role as u32 + u32::from(self.element.is_float)) * 8 + self.element.bits.ilog2();
        wavecheck_llvm_ir::StorageBuffer { name: self.to_string(), binding, element: self.element.llvm() }
    }

    /// The buffer for values of a type, and how many of its elements each takes.
    fn holding(role: Role, ty: Type) -> (Buffer, u32) {
        let container = ty.container();
        let element = Type { bits: container.bits.min(64), ..ty.element() };
        (Buffer { role, element }, ty.lanes * container.bits / element.bits)
    }

    /// The kernel's parameter.
    pub fn pointer(&self) -> Operand {
        Operand::local(llvm::Type::Pointer(GLOBAL), Name::new(self.to_string()))
    }

    pub fn plan_type(&self) -> String {
        format!("{}{}", if self.element.is_float { 'f' } else { 'u' }, self.element.bits)
    }
}

impl fmt::Display for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}_{}", ["in", "out", "cells"][self.role as usize], self.plan_type())
    }
}

/// What a variable of the kernel starts with. Variables of one type see one sequence, each shifted by its id.
pub fn input(function: &mut Function, variable: Variable) -> Operand {
    let (ty, is_shader) = (variable.ty, function.text.dialect == Dialect::Shader);
    let (index, count) = match variable.input {
        Input::Id => return function.id("workitem"),
        Input::Argument(_) if !is_shader => {
            function.text.arguments.push(variable);
            return ty.local(format!("a{}", function.text.arguments.len() - 1));
        }
        Input::Uniform | Input::Argument(_) => (function.id("workgroup"), GROUPS),
        Input::Divergent => (function.global_id(), GROUPS * function.text.group_size),
    };
    let container = function.container(ty);
    let (buffer, stride) = Buffer::holding(Role::In, container);
    let address = function.element_of(buffer, &index, stride, variable.id * stride, count);
    function.blocks.in_prologue(|body| {
        let mut value = match is_shader {
            true => buffer.in_shader().gather(body, &container.llvm(), &address),
            false => body.load(&container.llvm(), &address, align(buffer.element)),
        };
        // The high bits have the edge cases of the sign, and the low ones the small numbers.
        if container != ty && variable.id % 2 == 1 {
            value = body.binary(BinaryOp::LShr, &value, &container.constant(&[(container.bits - ty.bits).into()]));
        }
        body.cast(CastOp::Trunc, &value, &ty.llvm())
    })
}

fn align(ty: Type) -> Option<u64> {
    Some((ty.bits / 8).into())
}

fn scoped(scope: &str, ordering: Ordering) -> Atomic {
    Atomic { scope: Some(scope.into()), ordering }
}

impl Function<'_> {
    /// Writes a node that reads or writes memory.
    pub(super) fn access(&mut self, node: &Node, operands: &[Operand]) -> Operand {
        let first = &node.children[0];
        match (&node.kind, operands) {
            (Kind::Output, [value]) => {
                let container = self.container(first.ty);
                let (address, (buffer, _)) =
                    (self.own_place(Role::Out, container), Buffer::holding(Role::Out, container));
                let value = self.blocks.body.cast(CastOp::ZExt, value, &container.llvm());
                if self.text.dialect == Dialect::Kernel {
                    return self.store(&value, &address, buffer.element);
                }
                buffer.in_shader().scatter(&mut self.blocks.body, &value, &address);
                Operand::void()
            }
            (&Kind::Element(array), [index]) => {
                let address = self.in_array(array, node.ty, first, index);
                let flags = if array.is_volatile { Flags::VOLATILE } else { Flags::NONE };
                self.blocks.body.emit(Op::Load {
                    flags,
                    ty: node.ty.llvm(),
                    pointer: address,
                    atomic: None,
                    align: align(node.ty),
                })
            }
            (&Kind::SetElement(array), [index, value]) => {
                let address = self.in_array(array, node.children[1].ty, first, index);
                self.store(value, &address, node.children[1].ty)
            }
            (&Kind::Exchange { is_flat }, [value, whose]) => {
                let (cells, _) = self.publish(node.ty, value);
                let whose = self.blocks.body.binary(BinaryOp::URem, whose, &whose.constant(self.text.group_size));
                let mut theirs = self.offset(&cells, node.ty, &whose);
                if is_flat {
                    theirs = self.blocks.body.cast(CastOp::AddrSpaceCast, &theirs, &llvm::Type::Pointer(FLAT));
                }
                self.collect(node.ty, &theirs)
            }
            (Kind::SharedAtomic(name), [start, cell, operand]) => {
                let (cells, own) = self.publish(node.ty, start);
                let cell = below(&mut self.blocks.body, &node.children[1], cell, CONTENDED_CELLS);
                let cell = self.offset(&cells, node.ty, &cell);
                self.atomic(name, &cell, operand, "workgroup");
                self.barrier();
                self.collect(node.ty, &own)
            }
            (Kind::Accumulate(name), [cell, operand]) => {
                let (buffer, _) = Buffer::holding(Role::Cells, node.children[1].ty);
                let start = self.text.buffers.get(&buffer).copied().unwrap_or(0);
                let cells = self.element_of(buffer, &Type::I32.constant(&[0]), 1, start, CONTENDED_CELLS);
                let cell = below(&mut self.blocks.body, first, cell, CONTENDED_CELLS);
                let cell = self.offset(&cells, buffer.element, &cell);
                self.atomic(name, &cell, operand, "agent")
            }
            (&Kind::Buffered(addressing), [value]) => {
                let ((buffer, stride), id) = (Buffer::holding(Role::Cells, node.ty), self.global_id());
                let start = self.text.buffers.get(&buffer).copied().unwrap_or(0);
                let own = self.own_place(Role::Cells, node.ty);
                let (base, offset) = if addressing == Addressing::Descriptor {
                    (own, id.constant(0))
                } else {
                    let bytes = buffer.element.bits / 8;
                    let row = self.binary_once(BinaryOp::Mul, &id, id.constant(stride * bytes));
                    (buffer.pointer(), self.binary_once(BinaryOp::Add, &row, id.constant(start * bytes)))
                };
                amdgpu::swap(&mut self.blocks.body, addressing, &base, &offset, value, align(buffer.element))
            }
            (Kind::OwnAtomic(name), [operand]) => {
                let cell = self.own_place(Role::Cells, node.ty);
                self.atomic(name, &cell, operand, "agent")
            }
            (_, [wanted, new]) => {
                let cell = self.own_place(Role::Cells, node.ty);
                let aggregate = self.blocks.body.emit(Op::CmpXchg {
                    flags: Flags::NONE,
                    pointer: cell,
                    expected: wanted.clone(),
                    new: new.clone(),
                    atomic: scoped("agent", Ordering::Monotonic),
                    failure: Ordering::Monotonic,
                    align: None,
                });
                self.blocks.body.emit(Op::ExtractValue { aggregate, path: vec![0] })
            }
            _ => unreachable!("{:?} does not touch memory", node.kind),
        }
    }

    /// An instruction of the prologue, which is written only the first time.
    fn once(&mut self, op: Op) -> Operand {
        if let Some((_, known)) = self.known.iter().find(|(other, _)| *other == op) {
            return known.clone();
        }
        let value = self.blocks.in_prologue(|body| body.emit(op.clone()));
        self.known.push((op, value.clone()));
        value
    }

    fn binary_once(&mut self, op: BinaryOp, a: &Operand, b: Operand) -> Operand {
        self.once(Op::Binary { op, flags: Flags::NONE, a: a.clone(), b })
    }

    pub(super) fn id(&mut self, of: &str) -> Operand {
        let (name, axis) = match (self.text.dialect, of) {
            (Dialect::Kernel, _) => (format!("llvm.amdgcn.{of}.id.x"), None),
            (Dialect::Shader, "workitem") => ("llvm.spv.thread.id.in.group.i32".into(), Some(Operand::int(32, 0))),
            (Dialect::Shader, _) => ("llvm.spv.group.id.i32".into(), Some(Operand::int(32, 0))),
        };
        let name = Name::new(name);
        self.blocks.body.declare(&name, &Type::I32.llvm(), axis.as_slice());
        self.once(Op::Call(Call::new(Type::I32.llvm(), name, axis).into()))
    }

    /// The type that holds a value in a buffer. A shader keeps a Boolean in a word.
    fn container(&self, ty: Type) -> Type {
        if self.text.dialect == Dialect::Shader && ty.bits == 1 { ty.as_int(32) } else { ty.container() }
    }

    pub(super) fn global_id(&mut self) -> Operand {
        let (group, local) = (self.id("workgroup"), self.id("workitem"));
        let first = self.binary_once(BinaryOp::Mul, &group, group.constant(self.text.group_size));
        self.binary_once(BinaryOp::Add, &first, local)
    }

    /// The address of element `start + index * stride`, for an index under `count`. The buffer grows to hold them all.
    /// For a shader, an address is the element's number.
    fn element_of(&mut self, buffer: Buffer, index: &Operand, stride: u32, start: u32, count: u32) -> Operand {
        let length = self.text.buffers.entry(buffer).or_default();
        *length = (start + count * stride).max(*length);
        let index =
            if stride == 1 { index.clone() } else { self.binary_once(BinaryOp::Mul, index, index.constant(stride)) };
        if self.text.dialect == Dialect::Shader {
            return self.binary_once(BinaryOp::Add, &index, index.constant(start));
        }
        let row = self.once(Op::offset(&buffer.element.llvm(), &buffer.pointer(), &[index]));
        if start == 0 { row } else { self.once(Op::offset(&buffer.element.llvm(), &row, &[Operand::int(32, start)])) }
    }

    /// Room for one value at the end of a buffer, for each work-item.
    fn own_place(&mut self, role: Role, ty: Type) -> Operand {
        let ((buffer, stride), id) = (Buffer::holding(role, ty), self.global_id());
        let start = self.text.buffers.get(&buffer).copied().unwrap_or(0);
        self.element_of(buffer, &id, stride, start, GROUPS * self.text.group_size)
    }

    pub(super) fn offset(&mut self, base: &Operand, element: Type, index: &Operand) -> Operand {
        self.blocks.body.emit(Op::offset(&element.llvm(), base, std::slice::from_ref(index)))
    }

    pub(super) fn store(&mut self, value: &Operand, address: &Operand, aligned_as: Type) -> Operand {
        self.blocks.body.store(value, address, align(aligned_as))
    }

    /// An array of this function, which its prologue fills.
    pub(super) fn array(&mut self, array: Array) -> Operand {
        let Array { element, length, .. } = array;
        let allocate = || {
            self.blocks.in_prologue(|body| {
                let ty = llvm::Type::array(length.into(), element.llvm());
                let base = body.emit(Op::Alloca {
                    flags: Flags::NONE,
                    ty: ty.clone(),
                    count: None,
                    align: align(element),
                    space: PRIVATE,
                });
                for index in 0..length {
                    let pattern = 0x0123_4567_89ab_cdef * u128::from(index + 1);
                    let bits = if element.is_float { element.power_of_two(index as i32) } else { pattern };
                    let place = body.emit(Op::offset(&ty, &base, &[0, index].map(|index| Operand::int(32, index))));
                    body.store(&element.constant(&[bits]), &place, align(element));
                }
                body.cast(
                    CastOp::AddrSpaceCast,
                    &base,
                    &llvm::Type::Pointer(if array.is_flat { FLAT } else { PRIVATE }),
                )
            })
        };
        self.arrays.entry(array).or_insert_with(allocate).clone()
    }

    /// The address of an element of an array, when it is taken to hold `ty`.
    fn in_array(&mut self, array: Array, ty: Type, node: &Node, index: &Operand) -> Operand {
        let index = below(&mut self.blocks.body, node, index, array.length * array.element.bits / ty.bits);
        let base = self.array(array);
        self.offset(&base, ty, &index)
    }

    /// Puts each work-item's value in new shared memory, and waits. Gives that memory, and the work-item's own cell.
    fn publish(&mut self, ty: Type, value: &Operand) -> (Operand, Operand) {
        let name = self.text.new_symbol();
        let cells = Global::new(
            name.clone(),
            SHARED,
            llvm::Type::array(self.text.group_size.into(), ty.llvm()),
            Some(Value::Undef),
        );
        self.text.definitions.push(Item::Global(Global { linkage: Some(Linkage::Internal), ..cells }));
        let (cells, id) = (Operand::global(SHARED, name), self.id("workitem"));
        let own = self.offset(&cells, ty, &id);
        self.store(value, &own, ty);
        self.barrier();
        (cells, own)
    }

    /// Reads shared memory, and waits so that the next round of a loop may write it.
    fn collect(&mut self, ty: Type, address: &Operand) -> Operand {
        let value = self.blocks.body.load(&ty.llvm(), address, align(ty));
        self.barrier();
        value
    }

    pub(super) fn barrier(&mut self) {
        self.blocks.body.emit(Op::Fence(scoped("workgroup", Ordering::Release)));
        self.blocks.body.call("llvm.amdgcn.s.barrier", &llvm::Type::Void, &[]);
        self.blocks.body.emit(Op::Fence(scoped("workgroup", Ordering::Acquire)));
    }

    fn atomic(&mut self, name: &str, cell: &Operand, operand: &Operand, scope: &str) -> Operand {
        let (op, atomic) = (
            RmwOp::named(name).expect("the generator names only atomics that exist"),
            scoped(scope, Ordering::Monotonic),
        );
        self.blocks.body.emit(Op::AtomicRmw {
            flags: Flags::NONE,
            op,
            pointer: cell.clone(),
            value: operand.clone(),
            atomic,
            align: None,
        })
    }
}
