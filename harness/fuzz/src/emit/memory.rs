//! Inputs, outputs, private arrays, shared memory and atomics.

use std::fmt::{self, Write};

use wavecheck_toolchain::ir_writer::Value;

use super::Function;
use super::ops::below;
use crate::tree::{Array, GROUP_SIZE, GROUPS, Input, Kind, Node, Variable};
use crate::types::Type;

const GLOBAL: &str = "ptr addrspace(1)";
const SHARED: &str = "ptr addrspace(3)";
const PRIVATE: &str = "ptr addrspace(5)";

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
    /// The buffer for values of a type, and how many of its elements each takes.
    fn holding(role: Role, ty: Type) -> (Buffer, u32) {
        let container = ty.container();
        let element = Type { bits: container.bits.min(64), ..ty.element() };
        (Buffer { role, element }, ty.lanes * container.bits / element.bits)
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
pub fn input(function: &mut Function, variable: Variable) -> Value {
    let ty = variable.ty;
    let (index, count) = match variable.input {
        Input::Id => return function.id("workitem"),
        Input::Argument(_) => {
            function.text.arguments.push(variable);
            return ty.value(format!("%a{}", function.text.arguments.len() - 1));
        }
        Input::Uniform => (function.id("workgroup"), GROUPS),
        Input::Divergent => (function.global_id(), GROUPS * GROUP_SIZE),
    };
    let (buffer, stride) = Buffer::holding(Role::In, ty);
    let address = function.element_of(buffer, &index, stride, variable.id * stride, count);
    function.blocks.in_prologue(|body| {
        let container = ty.container();
        let mut value =
            body.emit(&container.to_string(), format!("load {container}, {address}{}", align(buffer.element)));
        // The high bits have the edge cases of the sign, and the low ones the small numbers.
        if container != ty && variable.id % 2 == 1 {
            value = body.binary("lshr", &value, &container.constant(&[(container.bits - ty.bits).into()]));
        }
        body.cast("trunc", &value, &ty.to_string())
    })
}

fn align(ty: Type) -> String {
    format!(", align {}", ty.bits / 8)
}

impl Function<'_> {
    /// Writes a node that reads or writes memory.
    pub(super) fn access(&mut self, node: &Node, operands: &[Value]) -> Value {
        let first = &node.children[0];
        match (&node.kind, operands) {
            (Kind::Output, [value]) => {
                let address = self.own_place(Role::Out, first.ty);
                let value = self.blocks.body.cast("zext", value, &first.ty.container().to_string());
                self.store(&value, &address, Buffer::holding(Role::Out, first.ty).0.element)
            }
            (&Kind::Element(array), [index]) => {
                let address = self.in_array(array, node.ty, first, index);
                let volatile = if array.is_volatile { "volatile " } else { "" };
                let load = format!("load {volatile}{}, {address}{}", node.ty, align(node.ty));
                self.blocks.body.emit(&node.ty.to_string(), load)
            }
            (&Kind::SetElement(array), [index, value]) => {
                let address = self.in_array(array, node.children[1].ty, first, index);
                self.store(value, &address, node.children[1].ty)
            }
            (&Kind::Exchange { is_flat }, [value, whose]) => {
                let (cells, _) = self.publish(node.ty, value);
                let whose = self.blocks.body.binary("urem", whose, &whose.constant(GROUP_SIZE));
                let mut theirs = self.offset(&cells, node.ty, &whose);
                if is_flat {
                    theirs = self.blocks.body.cast("addrspacecast", &theirs, "ptr");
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
            (Kind::OwnAtomic(name), [operand]) => {
                let cell = self.own_place(Role::Cells, node.ty);
                self.atomic(name, &cell, operand, "agent")
            }
            (_, [wanted, new]) => {
                let cell = self.own_place(Role::Cells, node.ty);
                let exchange = format!("cmpxchg {cell}, {wanted}, {new} syncscope(\"agent\") monotonic monotonic");
                let pair = self.blocks.body.emit(&format!("{{ {}, i1 }}", node.ty), exchange);
                self.blocks.body.emit(&new.ty, format!("extractvalue {pair}, 0"))
            }
            _ => unreachable!("{:?} does not touch memory", node.kind),
        }
    }

    /// An instruction of the prologue, which is written only the first time.
    fn once(&mut self, ty: &str, instruction: String) -> Value {
        let write = |instruction: &String| self.blocks.in_prologue(|body| body.emit(ty, instruction.clone()));
        self.known.entry(instruction).or_insert_with_key(write).clone()
    }

    fn id(&mut self, of: &str) -> Value {
        let name = format!("@llvm.amdgcn.{of}.id.x");
        self.blocks.body.declarations.insert(name.clone(), format!("declare i32 {name}()"));
        self.once("i32", format!("call i32 {name}()"))
    }

    fn global_id(&mut self) -> Value {
        let (group, local) = (self.id("workgroup"), self.id("workitem"));
        let first = self.once("i32", format!("mul {group}, {GROUP_SIZE}"));
        self.once("i32", format!("add {first}, {}", local.name))
    }

    /// The address of element `start + index * stride`, for an index under `count`. The buffer grows to hold them all.
    fn element_of(&mut self, buffer: Buffer, index: &Value, stride: u32, start: u32, count: u32) -> Value {
        let length = self.text.buffers.entry(buffer).or_default();
        *length = (start + count * stride).max(*length);
        let index = if stride == 1 { index.clone() } else { self.once("i32", format!("mul {index}, {stride}")) };
        let row = self.once(GLOBAL, format!("getelementptr {}, {GLOBAL} %{buffer}, {index}", buffer.element));
        if start == 0 {
            row
        } else {
            self.once(GLOBAL, format!("getelementptr {}, {row}, i32 {start}", buffer.element))
        }
    }

    /// Room for one value at the end of a buffer, for each work-item.
    fn own_place(&mut self, role: Role, ty: Type) -> Value {
        let ((buffer, stride), id) = (Buffer::holding(role, ty), self.global_id());
        let start = self.text.buffers.get(&buffer).copied().unwrap_or(0);
        self.element_of(buffer, &id, stride, start, GROUPS * GROUP_SIZE)
    }

    fn offset(&mut self, base: &Value, element: Type, index: &Value) -> Value {
        self.blocks.body.emit(&base.ty, format!("getelementptr {element}, {base}, {index}"))
    }

    fn store(&mut self, value: &Value, address: &Value, aligned_as: Type) -> Value {
        self.blocks.body.emit("void", format!("store {value}, {address}{}", align(aligned_as)))
    }

    /// An array of this function, which its prologue fills.
    pub(super) fn array(&mut self, array: Array) -> Value {
        let Array { element, length, .. } = array;
        let allocate = || {
            self.blocks.in_prologue(|body| {
                let base = body.emit(PRIVATE, format!("alloca [{length} x {element}]{}, addrspace(5)", align(element)));
                for index in 0..length {
                    let place = format!("getelementptr [{length} x {element}], {base}, i32 0, i32 {index}");
                    let pattern = 0x0123_4567_89ab_cdef * u128::from(index + 1);
                    let bits = if element.is_float { element.power_of_two(index as i32) } else { pattern };
                    let place = body.emit(PRIVATE, place);
                    body.emit("void", format!("store {}, {place}{}", element.constant(&[bits]), align(element)));
                }
                body.cast("addrspacecast", &base, if array.is_flat { "ptr" } else { PRIVATE })
            })
        };
        self.arrays.entry(array).or_insert_with(allocate).clone()
    }

    /// The address of an element of an array, when it is taken to hold `ty`.
    fn in_array(&mut self, array: Array, ty: Type, node: &Node, index: &Value) -> Value {
        let index = below(&mut self.blocks.body, node, index, array.length * array.element.bits / ty.bits);
        let base = self.array(array);
        self.offset(&base, ty, &index)
    }

    /// Puts each work-item's value in new shared memory, and waits. Gives that memory, and the work-item's own cell.
    fn publish(&mut self, ty: Type, value: &Value) -> (Value, Value) {
        let name = self.text.new_symbol();
        let _ = writeln!(self.text.definitions, "{name} = internal addrspace(3) global [{GROUP_SIZE} x {ty}] undef\n");
        let (cells, id) = (Value::new(SHARED, name), self.id("workitem"));
        let own = self.offset(&cells, ty, &id);
        self.store(value, &own, ty);
        self.barrier();
        (cells, own)
    }

    /// Reads shared memory, and waits so that the next round of a loop may write it.
    fn collect(&mut self, ty: Type, address: &Value) -> Value {
        let value = self.blocks.body.emit(&ty.to_string(), format!("load {ty}, {address}{}", align(ty)));
        self.barrier();
        value
    }

    fn barrier(&mut self) {
        self.blocks.line("fence syncscope(\"workgroup\") release".into());
        self.blocks.body.call("llvm.amdgcn.s.barrier", "void", &[]);
        self.blocks.line("fence syncscope(\"workgroup\") acquire".into());
    }

    fn atomic(&mut self, name: &str, cell: &Value, operand: &Value, scope: &str) -> Value {
        self.blocks
            .body
            .emit(&operand.ty, format!("atomicrmw {name} {cell}, {operand} syncscope(\"{scope}\") monotonic"))
    }
}
