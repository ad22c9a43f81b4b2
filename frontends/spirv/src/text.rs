//! Instructions as text, for findings and for `inspect`.

use std::fmt::Write;

use rspirv::grammar::{OperandKind, OperandQuantifier};
use spirv::{Capability, Decoration, NonsemanticShaderDebuginfo100Op as Debug, Op};
use wavecheck_ir::{Location, SourceLine};

use crate::module::{Definition, Module};
use crate::parse::{Id, Inst};

pub fn details(module: &Module) -> Vec<(String, String)> {
    let all = |op| module.globals.iter().filter(move |inst| inst.op == op);
    let capabilities =
        all(Op::Capability).map(|inst| named(inst.operands[0], Capability::from_u32)).collect::<Vec<_>>();
    let extensions = all(Op::Extension).filter_map(|inst| Some(inst.string(0).ok()?.0)).collect::<Vec<_>>();
    let version = format!("{}.{}", module.version.0, module.version.1);
    let details =
        [("SPIR-V", version), ("capabilities", capabilities.join(", ")), ("extensions", extensions.join(", "))];
    details.into_iter().filter(|(_, value)| !value.is_empty()).map(|(label, value)| (label.into(), value)).collect()
}

pub fn listing(module: &Module) -> String {
    let mut lines = vec![format!("; {}", module.name)];
    for inst in &module.globals {
        let Some(Definition::Function(index)) = module.definitions.get(&inst.id) else {
            lines.push(instruction(module, inst));
            continue;
        };
        lines.push(format!("\n; {}\n{}", module.label(inst.id), instruction(module, inst)));
        let (function, indented) = (&module.functions[*index], |inst| format!("  {}", instruction(module, inst)));
        lines.extend(function.parameters.iter().map(indented));
        for block in &function.blocks {
            lines.push(format!("%{} = OpLabel", block.label));
            lines.extend(block.insts.iter().map(indented));
        }
        lines.push("OpFunctionEnd".into());
    }
    lines.join("\n") + "\n"
}

/// The instruction at `offset`.
pub fn locate(module: &Module, offset: u32) -> Option<Location> {
    let function = module.functions[..module.functions.partition_point(|function| function.offset <= offset)].last()?;
    let block = function.blocks[..function.blocks.partition_point(|block| block.insts[0].offset <= offset)].last();
    let insts = block.map_or(&module.globals, |block| &block.insts);
    let before = &insts[..insts.partition_point(|inst| inst.offset <= offset)];
    let inst = before.last()?;
    Some(Location {
        instruction: instruction(module, inst),
        address: if inst.id == 0 { format!("{:#x}", inst.offset) } else { format!("%{}", inst.id) },
        function: Some(module.label(function.id)),
        source: block.and_then(|_| before.iter().rev().find_map(|inst| source_line(module, inst))).flatten(),
    })
}

/// If `inst` starts or ends a source line, the line that is then in force.
fn source_line(module: &Module, inst: &Inst) -> Option<Option<SourceLine>> {
    let line = |file: Id, line: u32| match module.definitions.get(&file)? {
        Definition::String(file) => Some(SourceLine { file: file.clone(), line }),
        _ => None,
    };
    let has_lines = inst.op == Op::ExtInst
        && module.instruction_set(inst).is_ok_and(|set| set.starts_with("NonSemantic.Shader.DebugInfo."));
    match (inst.op, &inst.operands[..]) {
        (Op::Line, &[file, number, ..]) => Some(line(file, number)),
        (Op::NoLine, _) => Some(None),
        (_, &[_, which, ..]) if has_lines && which == Debug::DebugNoLine as u32 => Some(None),
        (_, &[_, which, source, number, ..]) if has_lines && which == Debug::DebugLine as u32 => {
            let Definition::Other(source) = module.definitions.get(&source)? else { return None };
            Some(line(source.word(2).ok()?, module.literal(number)? as u32))
        }
        _ => None,
    }
}

fn instruction(module: &Module, inst: &Inst) -> String {
    let mut text = if inst.id == 0 { String::new() } else { format!("%{} = ", inst.id) };
    text = text + "Op" + inst.name();
    if inst.ty != 0 {
        let _ = write!(text, " %{}", inst.ty);
    }
    let mut kinds = inst.grammar().iter().flat_map(|operand| {
        let repeats = if operand.quantifier == OperandQuantifier::ZeroOrMore { usize::MAX } else { 1 };
        std::iter::repeat_n(operand.kind, repeats)
    });
    let mut rest = &inst.operands[..];
    while let Some((&word, after)) = rest.split_first() {
        let index = inst.operands.len() - rest.len();
        let (operand, after) = match kinds.next().unwrap_or_else(|| parameter_kind(inst, index)) {
            OperandKind::BuiltIn => (named(word, spirv::BuiltIn::from_u32), after),
            OperandKind::FPRoundingMode => (named(word, spirv::FPRoundingMode::from_u32), after),
            OperandKind::LinkageType => (named(word, spirv::LinkageType::from_u32), after),
            OperandKind::LiteralString => match inst.string(index) {
                Ok((string, after)) => (format!("{string:?}"), after),
                Err(_) => (word.to_string(), after),
            },
            OperandKind::LiteralContextDependentNumber => {
                let digits: String = rest.iter().rev().map(|word| format!("{word:08x}")).collect();
                (format!("0x{:0>1}", digits.trim_start_matches('0')), &[][..])
            }
            OperandKind::LiteralExtInstInteger if module.instruction_set(inst).is_ok_and(|set| set == "OpenCL.std") => {
                (named(word, spirv::OpenclStd100Op::from_u32), after)
            }
            OperandKind::LiteralExtInstInteger
                if module.instruction_set(inst).is_ok_and(|set| set == "GLSL.std.450") =>
            {
                (named(word, spirv::GlslStd450Op::from_u32), after)
            }
            OperandKind::LiteralSpecConstantOpInteger => (named(word, Op::from_u32), after),
            OperandKind::AddressingModel => (named(word, spirv::AddressingModel::from_u32), after),
            OperandKind::MemoryModel => (named(word, spirv::MemoryModel::from_u32), after),
            OperandKind::ExecutionModel => (named(word, spirv::ExecutionModel::from_u32), after),
            OperandKind::Capability => (named(word, Capability::from_u32), after),
            OperandKind::Decoration => (named(word, Decoration::from_u32), after),
            OperandKind::ExecutionMode => (named(word, spirv::ExecutionMode::from_u32), after),
            OperandKind::GroupOperation => (named(word, spirv::GroupOperation::from_u32), after),
            OperandKind::StorageClass => (named(word, spirv::StorageClass::from_u32), after),
            _ if inst.is_id(index) => (format!("%{word}"), after),
            _ => (word.to_string(), after),
        };
        text = text + " " + &operand;
        rest = after;
    }
    text
}

/// The kind of an operand that the grammar of its instruction does not list, such as that of a decoration.
fn parameter_kind(inst: &Inst, index: usize) -> OperandKind {
    let decoration = inst.operands.get(1).filter(|_| inst.op == Op::Decorate).and_then(|&it| Decoration::from_u32(it));
    match (decoration, index) {
        (Some(Decoration::BuiltIn), _) => OperandKind::BuiltIn,
        (Some(Decoration::FPRoundingMode), _) => OperandKind::FPRoundingMode,
        (Some(Decoration::LinkageAttributes), 2) => OperandKind::LiteralString,
        (Some(Decoration::LinkageAttributes), _) => OperandKind::LinkageType,
        _ => OperandKind::LiteralInteger,
    }
}

fn named<T: std::fmt::Debug>(word: u32, from_word: fn(u32) -> Option<T>) -> String {
    from_word(word).map_or_else(|| word.to_string(), |name| format!("{name:?}"))
}
