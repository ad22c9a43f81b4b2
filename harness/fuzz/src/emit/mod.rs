//! From a tree to LLVM IR, in AMDGPU's dialect, and to the plan that runs it.

mod blocks;
mod control;
mod memory;
mod ops;

use std::collections::BTreeMap;
use std::fmt::Write;

use blocks::Blocks;
use memory::{Buffer, Role};
use wavecheck_toolchain::ir_writer::Value;

use crate::tree::{Array, GROUP_SIZE, GROUPS, Input, Kernel, Kind, Node, Variable};

/// A kernel as text. Every symbol in it starts with its name, so that many fit in one module.
#[derive(Default)]
pub struct Text {
    pub name: String,
    pub plan: String,
    definitions: String,
    declarations: BTreeMap<String, String>,
    /// How many elements each buffer has.
    buffers: BTreeMap<Buffer, u32>,
    arguments: Vec<Variable>,
    symbols: u32,
}

/// One module of several kernels.
pub fn module<'a>(kernels: impl IntoIterator<Item = &'a Text>) -> String {
    let (mut text, mut declarations) = (String::new(), BTreeMap::new());
    for kernel in kernels {
        text += &kernel.definitions;
        declarations.extend(&kernel.declarations);
    }
    text.extend(declarations.values().flat_map(|line| [line, "\n"]));
    text
}

impl Text {
    pub fn new(kernel: &Kernel, name: String) -> Text {
        let mut text = Text { name, ..Text::default() };
        let mut function = Function::new(&mut text);
        function.statement(&kernel.body);
        function.blocks.line("ret void".into());
        let blocks = function.finish(memory::input);

        let (mut parameters, mut arguments) = (Vec::new(), Vec::new());
        for (nth, (buffer, count)) in text.buffers.iter().enumerate() {
            let seed = kernel.inputs.wrapping_mul(64).wrapping_add(u64::from(buffer.element.bits / 8));
            let fill = match buffer.role {
                Role::Out => String::new(),
                _ => format!(" = edges({})", seed.wrapping_add(if buffer.element.is_float { 16 } else { 0 })),
            };
            let _ = writeln!(text.plan, "; BUFFER: {buffer} {}[{count}]{fill}", buffer.plan_type());
            parameters.insert(nth, format!("ptr addrspace(1) %{buffer}"));
            arguments.push(buffer.to_string());
        }
        for (nth, &Variable { ty, input, .. }) in text.arguments.iter().enumerate() {
            let Input::Argument(bits) = input else { continue };
            parameters.push(format!("{ty} %a{nth}"));
            arguments.push(format!("bits({bits:#x})_{}{}", if ty.is_float { 'f' } else { 'u' }, ty.bits));
        }
        let Text { name, plan, definitions, .. } = &mut text;
        let _ = writeln!(plan, "; LAUNCH: {name}<<<{GROUPS}, {GROUP_SIZE}>>>({})", arguments.join(", "));
        let attributes = kernel.registers.map_or_else(String::new, |(vector, scalar)| {
            let size = format!("\"amdgpu-flat-work-group-size\"=\"1,{GROUP_SIZE}\"");
            format!(" {size} \"amdgpu-num-vgpr\"=\"{vector}\" \"amdgpu-num-sgpr\"=\"{scalar}\"")
        });
        let parameters = parameters.join(", ");
        let _ = writeln!(definitions, "define amdgpu_kernel void @{name}({parameters}){attributes} {{\n{blocks}}}\n");
        text
    }

    fn new_symbol(&mut self) -> String {
        self.symbols += 1;
        format!("@{}_{}", self.name, self.symbols)
    }
}

/// The kernel, or a function that it calls, while it is written.
struct Function<'a> {
    text: &'a mut Text,
    blocks: Blocks,
    arrays: BTreeMap<Array, Value>,
    /// What the prologue has computed, by its instruction.
    known: BTreeMap<String, Value>,
    counters: u32,
}

impl<'a> Function<'a> {
    fn new(text: &'a mut Text) -> Function<'a> {
        Function { text, blocks: Blocks::default(), arrays: BTreeMap::new(), known: BTreeMap::new(), counters: 0 }
    }

    fn finish(mut self, initial: impl Fn(&mut Function, Variable) -> Value) -> String {
        let mut blocks = std::mem::take(&mut self.blocks);
        let text = blocks.finish(|blocks, variable| {
            std::mem::swap(&mut self.blocks, blocks);
            let value = initial(&mut self, variable);
            std::mem::swap(&mut self.blocks, blocks);
            value
        });
        self.text.declarations.extend(blocks.body.declarations);
        text
    }

    fn statement(&mut self, node: &Node) {
        match &node.kind {
            Kind::Sequence => node.children.iter().for_each(|child| self.statement(child)),
            Kind::Repeat(rounds) => self.repeat(*rounds, &node.children[0]),
            Kind::Graph => self.graph(&node.children),
            _ => drop(self.expression(node)),
        }
    }

    /// Writes a node whose children are all operands.
    fn expression(&mut self, node: &Node) -> Value {
        if let Kind::Call { through_table } = node.kind {
            return self.call(node, through_table);
        }
        let operands: Vec<Value> = node.children.iter().map(|child| self.expression(child)).collect();
        match node.kind {
            Kind::Constant(ref elements) => node.ty.constant(elements),
            Kind::Read(variable) => self.blocks.read(variable),
            Kind::Op(name, immediate) => ops::operation(&mut self.blocks.body, node, name, immediate, &operands),
            Kind::Assign(variable) => {
                self.blocks.assign(variable, operands[0].clone());
                Value::void()
            }
            _ => self.access(node, &operands),
        }
    }
}
