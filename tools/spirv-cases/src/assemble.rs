//! An assembler for tests. It knows opcodes that `spirv-as` does not, and spares a test its declarations.
//!
//! It reads SPIR-V's usual text, puts each line in its section of the module, and declares these ids when it meets them:
//!
//! | id | what it is |
//! |---|---|
//! | `%void %bool %i24 %f16 %bf16 %4xf32` | a scalar or vector type |
//! | `%[3]i8 %{i8,f32} %fn(i32,f32)` | an array, a struct, and a function type with its result first |
//! | `%global.i8` | a pointer; also `local`, `private`, `constant`, `generic`, `input` and `code` |
//! | `%i32:5 %2xf32:1,nan` | a constant |
//! | `%WorkDim=i32` | a built-in variable |
//! | `%cl`, `%gl` | OpenCL.std and GLSL.std.450 |
//! | `%mat2.3xf32` | a matrix of two columns |
//! | `@name` | an imported function, with the types of the call that names it |

use std::collections::{BTreeSet, HashMap};
use std::str::FromStr;

use anyhow::{Context, Result, bail};
use rspirv::grammar::{
    GLSL_STD_450_INSTRUCTION_TABLE, INSTRUCTION_TABLE, Instruction, OPENCL_STD_100_INSTRUCTION_TABLE, OperandKind,
};
use spirv::Op;

use crate::value::Type;

pub struct Assembled {
    pub bytes: Vec<u8>,
    /// The number of each id.
    pub ids: HashMap<String, u32>,
    /// The opcodes, the OpenCL.std instructions and the imports that it has.
    pub contents: BTreeSet<String>,
}

#[derive(Clone, Copy)]
enum Section {
    Capabilities,
    Extensions,
    Sets,
    MemoryModel,
    EntryPoints,
    Modes,
    Debug,
    Annotations,
    Globals,
    Imports,
    Functions,
}

#[derive(Default)]
struct Assembler {
    sections: [Vec<u32>; Section::Functions as usize + 1],
    ids: HashMap<String, u32>,
    /// The type of each value.
    types: HashMap<String, String>,
    contents: BTreeSet<String>,
    capabilities: BTreeSet<u32>,
    in_function: bool,
    pointer_bits: u32,
}

pub fn assemble(text: &str, pointer_bits: u32) -> Result<Assembled> {
    let mut assembler = Assembler { pointer_bits, ..Assembler::default() };
    assembler.line(&format!("OpMemoryModel Physical{pointer_bits} OpenCL"))?;
    for capability in [
        "Addresses",
        "Kernel",
        "Linkage",
        "Int8",
        "Int16",
        "Int64",
        "Float16",
        "Float64",
        "Vector16",
        "ArbitraryPrecisionIntegersALTERA",
    ] {
        assembler.line(&format!("OpCapability {capability}"))?;
    }
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
        assembler.line(line).with_context(|| format!("in `{line}`"))?;
    }
    let header = [spirv::MAGIC_NUMBER, 0x1_0600, 0, assembler.ids.len() as u32 + 1, 0];
    let bytes = header.iter().chain(assembler.sections.iter().flatten()).flat_map(|word| word.to_le_bytes()).collect();
    Ok(Assembled { bytes, ids: assembler.ids, contents: assembler.contents })
}

/// The opcodes of SPV_INTEL_predicated_io, which the grammar lacks, with the ones that they resemble.
const PREDICATED: [(&str, u32, Op); 2] =
    [("PredicatedLoadINTEL", 6258, Op::Load), ("PredicatedStoreINTEL", 6259, Op::Store)];

fn grammar(name: &str) -> Result<(u32, &'static Instruction<'static>)> {
    static BY_NAME: std::sync::LazyLock<HashMap<&str, (u32, &Instruction)>> = std::sync::LazyLock::new(|| {
        let listed = INSTRUCTION_TABLE.iter().map(|grammar| (grammar.opname, (grammar.opcode as u32, grammar)));
        listed.chain(PREDICATED.map(|(name, opcode, like)| (name, (opcode, INSTRUCTION_TABLE.get(like))))).collect()
    });
    name.strip_prefix("Op").and_then(|name| BY_NAME.get(name).copied()).with_context(|| format!("no opcode {name}"))
}

impl Assembler {
    fn line(&mut self, line: &str) -> Result<()> {
        self.line_in(line, None)
    }

    fn line_in(&mut self, line: &str, section: Option<Section>) -> Result<()> {
        let mut tokens = tokens(line);
        let result = (tokens.get(1) == Some(&"=")).then(|| tokens.drain(..2).next()).flatten();
        let (name, (opcode, grammar)) = (tokens[0], grammar(tokens[0])?);
        let has_type = grammar.operands.first().is_some_and(|operand| operand.kind == OperandKind::IdResultType);
        if let (Some(result), true) = (result, has_type) {
            self.types.insert(result.into(), tokens[1].into());
        }
        if let (Op::FunctionCall, Some(import)) = (grammar.opcode, tokens.get(2).filter(|name| name.starts_with('@'))) {
            self.import(import, tokens[1], &tokens[3..])?;
        }
        let mut operands = tokens[1..].to_vec();
        result.into_iter().for_each(|result| operands.insert(has_type.into(), result));
        let mut words = vec![0];
        for (index, token) in operands.iter().enumerate() {
            match grammar.operands.get(index).map(|operand| operand.kind) {
                Some(OperandKind::LiteralContextDependentNumber) => words.extend(self.literal(operands[0], token)?),
                Some(OperandKind::IdResult) => words.push(self.number(token)),
                kind => words.extend(self.operand(token, kind)?),
            }
        }
        words[0] = (words.len() as u32) << 16 | opcode;
        if grammar.opcode == Op::Capability && !self.capabilities.insert(words[1]) {
            return Ok(());
        }
        if let Some(capability) = grammar.capabilities.iter().find(|&&it| it != spirv::Capability::Shader) {
            self.line(&format!("OpCapability {}", *capability as u32))?;
        }
        self.contents.insert(name.into());
        let section = section.unwrap_or_else(|| self.section(grammar, &tokens));
        self.sections[section as usize].extend(words);
        Ok(())
    }

    fn section(&mut self, grammar: &Instruction, tokens: &[&str]) -> Section {
        let op = grammar.opcode;
        let is_inside = self.in_function || op == Op::Function;
        self.in_function = is_inside && op != Op::FunctionEnd;
        let declares = ["Type", "Constant", "SpecConstant", "Alias"].iter().any(|it| grammar.opname.starts_with(it));
        match op {
            Op::Capability => Section::Capabilities,
            Op::Extension => Section::Extensions,
            Op::ExtInstImport => Section::Sets,
            Op::MemoryModel => Section::MemoryModel,
            Op::EntryPoint => Section::EntryPoints,
            Op::ExecutionMode | Op::ExecutionModeId => Section::Modes,
            Op::Line | Op::NoLine if is_inside => Section::Functions,
            Op::Variable if !matches!(tokens.get(2), Some(&"Function" | &"7")) => Section::Globals,
            Op::AsmINTEL | Op::AsmTargetINTEL => Section::Globals,
            _ if op.is_debug() => Section::Debug,
            _ if op.is_annotation() => Section::Annotations,
            _ if is_inside && !declares => Section::Functions,
            _ => Section::Globals,
        }
    }

    fn number(&mut self, id: &str) -> u32 {
        let next = self.ids.len() as u32 + 1;
        *self.ids.entry(id.into()).or_insert(next)
    }

    fn operand(&mut self, token: &str, kind: Option<OperandKind>) -> Result<Vec<u32>> {
        if token.starts_with(['%', '@']) {
            if !self.ids.contains_key(token) {
                self.declare(token)?;
            }
            return Ok(vec![self.number(token)]);
        }
        if let Some(text) = token.strip_prefix('"') {
            return Ok(words([text.trim_end_matches('"').as_bytes(), &[0]].concat()));
        }
        if let Ok(bytes) = Type::from_str("i32")?.encode(token) {
            return Ok(words(bytes));
        }
        if kind == Some(OperandKind::LiteralExtInstInteger) {
            let listed = OPENCL_STD_100_INSTRUCTION_TABLE
                .iter()
                .chain(GLSL_STD_450_INSTRUCTION_TABLE.iter())
                .find(|grammar| grammar.opname == token);
            self.contents.insert(token.into());
            return Ok(vec![listed.with_context(|| format!("no instruction set has {token}"))?.opcode.into()]);
        }
        Ok(vec![enumerant(token, kind).with_context(|| format!("`{token}` is unknown"))?])
    }

    fn literal(&self, ty: &str, value: &str) -> Result<Vec<u32>> {
        Ok(words(Type::from_str(&ty[1..])?.encode(value)?))
    }

    /// Declares `id`, if its name says what it is.
    fn declare(&mut self, id: &str) -> Result<()> {
        let name = &id[1..];
        let list = |names: &str| split_list(names).iter().map(|name| format!(" %{name}")).collect::<String>();
        let definition = if let Some((ty, value)) = name.split_once(':') {
            match (ty.split_once('x'), value) {
                (Some((_, scalar)), _) => {
                    let components: String = value.split(',').map(|one| format!(" %{scalar}:{one}")).collect();
                    format!("OpConstantComposite %{ty}{components}")
                }
                (None, "true") => "OpConstantTrue %bool".into(),
                (None, "false") => "OpConstantFalse %bool".into(),
                (None, _) => format!("OpConstant %{ty} {value}"),
            }
        } else if let Some((builtin, ty)) = name.split_once('=') {
            self.number(id);
            self.line(&format!("OpDecorate {id} BuiltIn {builtin}"))?;
            format!("OpVariable %input.{ty} Input")
        } else if let Some(members) = name.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
            format!("OpTypeStruct{}", list(members))
        } else if let Some(types) = name.strip_prefix("fn(").and_then(|rest| rest.strip_suffix(')')) {
            format!("OpTypeFunction{}", list(types))
        } else if let Some((length, element)) = name.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            format!("OpTypeArray %{element} %i32:{length}")
        } else if let Some((Some(class), pointee)) = name.split_once('.').map(|(class, to)| (storage_class(class), to))
        {
            if class == "Generic" {
                self.line("OpCapability GenericPointer")?;
            }
            format!("OpTypePointer {class} %{pointee}")
        } else if let Some((count, column)) = name.strip_prefix("mat").and_then(|rest| rest.split_once('.')) {
            format!("OpTypeMatrix %{column} {count}")
        } else if name == "size" {
            let number = self.operand(&format!("%i{}", self.pointer_bits), None)?[0];
            self.ids.insert(id.into(), number);
            return Ok(());
        } else {
            match (name, Type::from_str(name)) {
                ("void", _) => "OpTypeVoid".into(),
                ("cl", _) => return self.line("%cl = OpExtInstImport \"OpenCL.std\""),
                ("gl", _) => return self.line("%gl = OpExtInstImport \"GLSL.std.450\""),
                (_, Ok(ty)) => ty.declaration(),
                _ => return Ok(()),
            }
        };
        self.line_in(&format!("{id} = {definition}"), Some(Section::Globals))
    }

    fn import(&mut self, id: &str, result: &str, arguments: &[&str]) -> Result<()> {
        if self.ids.contains_key(id) {
            return Ok(());
        }
        let mut types = vec![result[1..].to_owned()];
        for argument in arguments {
            self.operand(argument, None)?;
            let Some(ty) = self.types.get(*argument) else { bail!("{argument} has no type") };
            types.push(ty[1..].into());
        }
        let mut lines = vec![format!("{id} = OpFunction {result} None %fn({})", types.join(","))];
        lines.extend(types[1..].iter().zip(0..).map(|(ty, index)| format!("{id}/{index} = OpFunctionParameter %{ty}")));
        lines.push("OpFunctionEnd".into());
        lines.iter().try_for_each(|line| self.line_in(line, Some(Section::Imports)))?;
        self.contents.insert(id.into());
        self.line(&format!("OpDecorate {id} LinkageAttributes \"{}\" Import", &id[1..]))
    }
}

fn words(mut bytes: Vec<u8>) -> Vec<u32> {
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

fn tokens(line: &str) -> Vec<&str> {
    let (mut tokens, mut rest) = (Vec::new(), line);
    while !rest.is_empty() {
        let end = match rest.strip_prefix('"') {
            Some(string) => string.find('"').map(|end| end + 2),
            None => rest.find(' '),
        };
        let (token, after) = rest.split_at(end.unwrap_or(rest.len()));
        tokens.push(token);
        rest = after.trim_start();
    }
    tokens
}

/// Splits at the commas that no bracket encloses.
fn split_list(list: &str) -> Vec<&str> {
    let mut depth = 0;
    let separates = |c: char| {
        depth += i32::from("({".contains(c)) - i32::from(")}".contains(c));
        c == ',' && depth == 0
    };
    list.split(separates).filter(|name| !name.is_empty()).collect()
}

fn storage_class(name: &str) -> Option<&'static str> {
    let classes = [
        ("global", "CrossWorkgroup"),
        ("local", "Workgroup"),
        ("private", "Function"),
        ("constant", "UniformConstant"),
        ("generic", "Generic"),
        ("input", "Input"),
        ("code", "CodeSectionINTEL"),
        ("device", "DeviceOnlyALTERA"),
    ];
    classes.into_iter().find(|&(short, _)| short == name).map(|(_, class)| class)
}

fn enumerant(name: &str, kind: Option<OperandKind>) -> Option<u32> {
    macro_rules! among {
        ($($kind:ident)*) => {
            match kind {
                $(Some(OperandKind::$kind) => spirv::$kind::from_str(name).ok().map(|value| value as u32),)*
                Some(OperandKind::LiteralSpecConstantOpInteger) => Some(grammar(&format!("Op{name}")).ok()?.0),
                _ if name == "None" => Some(0),
                _ => None$(.or_else(|| enumerant(name, Some(OperandKind::$kind))))*,
            }
        };
    }
    among!(BuiltIn FPRoundingMode LinkageType FunctionParameterAttribute FPEncoding Capability Decoration StorageClass
        AddressingModel MemoryModel ExecutionModel ExecutionMode GroupOperation SourceLanguage PackedVectorFormat)
}
