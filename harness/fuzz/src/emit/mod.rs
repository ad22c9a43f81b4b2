//! From a tree to LLVM IR, and to the plan that runs it.

mod amdgpu;
mod blocks;
mod control;
mod memory;
mod message;
mod ops;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use blocks::Blocks;
use memory::{Buffer, Role};
use wavecheck_llvm_ir::{self as llvm, Attribute, Attributes, Item, Module, Name, Op, Operand, Param, Value};
use wavecheck_toolchain::{Build, Target};

use crate::graphics;
use crate::intrinsics::Intrinsic;
use crate::tree::{Array, GROUPS, Input, Kernel, Kind, Node, Variable};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Dialect {
    /// AMDGPU's, which can be made to suit SPIR-V and the host.
    #[default]
    Kernel,
    /// A Vulkan compute shader, which has a module to itself.
    Shader,
}

impl Dialect {
    pub fn of(build: &Build) -> Dialect {
        if build.target == Target::Vulkan { Dialect::Shader } else { Dialect::Kernel }
    }
}

/// A kernel as IR, with its plan. Every symbol in it starts with its name, so that many fit in one module.
#[derive(Default)]
pub struct Text {
    pub name: String,
    pub plan: String,
    pub dialect: Dialect,
    /// If its functions have a convention of graphics, those that the kernel calls.
    pub outermost: Option<Vec<Name>>,
    group_size: u32,
    definitions: Vec<Item>,
    declarations: BTreeMap<Name, Item>,
    /// How many elements each buffer has.
    buffers: BTreeMap<Buffer, u32>,
    arguments: Vec<Variable>,
    symbols: u32,
    convention: Option<&'static str>,
    /// If parameters are to be marked, the variables that are ever assigned. Those may cease to be uniform.
    assigned: Option<BTreeSet<Variable>>,
}

/// One module of several kernels.
pub fn module<'a>(kernels: impl IntoIterator<Item = &'a Text>) -> Module {
    let (mut module, mut declarations) = (Module::default(), BTreeMap::new());
    for kernel in kernels {
        module.items.extend_from_slice(&kernel.definitions);
        declarations.extend(&kernel.declarations);
        module.triple = (kernel.dialect == Dialect::Shader).then(|| "spirv1.6-unknown-vulkan1.3-compute".into());
    }
    module.items.extend(declarations.into_values().cloned());
    module
}

/// `parameters` are locals.
fn definition(name: Name, result: llvm::Type, parameters: &[Operand], blocks: Vec<llvm::Block>) -> llvm::Function {
    let param = |Operand { ty, value }: &Operand| match value {
        Value::Local(name) => Some(Param { name: name.clone(), ty: ty.clone(), attributes: Attributes::default() }),
        _ => None,
    };
    llvm::Function {
        params: parameters.iter().filter_map(param).collect(),
        blocks,
        ..llvm::Function::new(name, result, [])
    }
}

impl Text {
    pub fn new(kernel: &Kernel, name: String, dialect: Dialect) -> Text {
        let (group_size, convention) = (kernel.group_size(), kernel.convention);
        let assigned = kernel.marks_parameters.then(|| kernel.body.assigned().collect());
        let outermost = convention.is_some_and(|it| graphics::CONVENTIONS.contains(&it)).then(Vec::new);
        let mut text = Text { name, dialect, outermost, group_size, convention, assigned, ..Text::default() };
        let mut function = Function { is_kernel: true, ..Function::new(&mut text) };
        function.statement(&kernel.body);
        function.blocks.body.emit(Op::Ret(None));
        let blocks = function.finish(memory::input);

        let (mut parameters, mut arguments) = (Vec::new(), Vec::new());
        for (buffer, count) in &text.buffers {
            let seed = kernel.inputs.wrapping_mul(64).wrapping_add(u64::from(buffer.element.bits / 8));
            let fill = match buffer.role {
                Role::Out => String::new(),
                _ => format!(" = edges({})", seed.wrapping_add(if buffer.element.is_float { 16 } else { 0 })),
            };
            let _ = writeln!(text.plan, "; BUFFER: {buffer} {}[{count}]{fill}", buffer.plan_type());
            parameters.push(buffer.pointer());
            arguments.push(buffer.to_string());
        }
        for (nth, &Variable { ty, input, .. }) in text.arguments.iter().enumerate() {
            let Input::Argument(bits) = input else { continue };
            parameters.push(ty.local(format!("a{nth}")));
            arguments.push(format!("bits({bits:#x})_{}{}", if ty.is_float { 'f' } else { 'u' }, ty.bits));
        }
        let Text { name, plan, definitions, buffers, .. } = &mut text;
        let _ = writeln!(plan, "; LAUNCH: {name}<<<{GROUPS}, {group_size}>>>({})", arguments.join(", "));
        let mut function = definition(Name::new(name), llvm::Type::Void, &parameters, blocks);
        if dialect == Dialect::Shader {
            definitions.extend(buffers.keys().map(|buffer| buffer.in_shader().label()));
            function.params.clear();
            function.attributes.0.extend(wavecheck_llvm_ir::shader_attributes(group_size));
        } else {
            function.convention = Some("amdgpu_kernel".into());
        }
        if let Some((vector, scalar)) = kernel.registers {
            let limits = [
                ("amdgpu-flat-work-group-size", format!("1,{group_size}")),
                ("amdgpu-num-vgpr", vector.to_string()),
                ("amdgpu-num-sgpr", scalar.to_string()),
            ];
            function.attributes.0.extend(limits.map(|(key, value)| Attribute::String(key.into(), Some(value))));
        }
        if kernel.flushes {
            let mode = Some("preserve-sign,preserve-sign".into());
            function.attributes.0.push(Attribute::String("denormal-fp-math-f32".into(), mode));
        }
        definitions.push(Item::Function(function));
        text
    }

    fn new_symbol(&mut self) -> Name {
        self.symbols += 1;
        Name::new(format!("{}_{}", self.name, self.symbols))
    }
}

/// The kernel, or a function that it calls, while it is written.
struct Function<'a> {
    text: &'a mut Text,
    blocks: Blocks,
    arrays: BTreeMap<Array, Operand>,
    /// What the prologue has computed, by its instruction.
    known: Vec<(Op, Operand)>,
    counters: u32,
    is_kernel: bool,
}

impl<'a> Function<'a> {
    fn new(text: &'a mut Text) -> Function<'a> {
        Function {
            text,
            blocks: Blocks::default(),
            arrays: BTreeMap::new(),
            known: Vec::new(),
            counters: 0,
            is_kernel: false,
        }
    }

    fn finish(mut self, initial: impl Fn(&mut Function, Variable) -> Operand) -> Vec<llvm::Block> {
        let mut blocks = std::mem::take(&mut self.blocks);
        let finished = blocks.finish(|blocks, variable| {
            std::mem::swap(&mut self.blocks, blocks);
            let value = initial(&mut self, variable);
            std::mem::swap(&mut self.blocks, blocks);
            value
        });
        self.text.declarations.extend(blocks.body.declarations);
        finished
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
    fn expression(&mut self, node: &Node) -> Operand {
        if let Kind::Call { through_table } = node.kind {
            return self.call(node, through_table);
        }
        let operands: Vec<Operand> = node.children.iter().map(|child| self.expression(child)).collect();
        match node.kind {
            Kind::Constant(ref elements) => node.ty.constant(elements),
            Kind::Read(variable) => self.blocks.read(variable),
            Kind::Op(_, immediate) if let Some(row) = Intrinsic::of(node) => {
                amdgpu::intrinsic(&mut self.blocks.body, row, immediate, &operands)
            }
            Kind::Message(ref message) => self.message(message, node.ty, &operands[0]),
            Kind::Bfloat(name) => amdgpu::in_bfloat(&mut self.blocks.body, name, node.ty, &operands),
            Kind::Flagged(choice) => {
                // The reducer may have left an input in the operation's place, whose instruction is not ours.
                let is_operation = matches!(node.children[0].kind, Kind::Op(..));
                if let Some(last) = self.blocks.body.instructions.last_mut().filter(|_| is_operation) {
                    crate::flags::choose(&mut last.op, choice);
                }
                operands[0].clone()
            }
            Kind::Op(name, immediate) => ops::operation(&mut self.blocks.body, node, name, immediate, &operands),
            Kind::Assign(variable) => {
                self.blocks.assign(variable, operands[0].clone());
                Operand::void()
            }
            _ => self.access(node, &operands),
        }
    }
}
