//! Which instructions the frontend supports, which of them the cases run, and the page that says so.
//!
//! Support is found out by asking: an instruction is supported unless the frontend refuses it by name.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::Result;
use rspirv::grammar::reflect::is_block_terminator;
use rspirv::grammar::{
    GLSL_STD_450_INSTRUCTION_TABLE, INSTRUCTION_TABLE, Instruction, OPENCL_STD_100_INSTRUCTION_TABLE, OperandKind,
    OperandQuantifier,
};
use spirv::Capability;
use wavecheck_device::Error;

use crate::{Case, Setup, assemble, run};

pub struct Coverage {
    /// How many cases have each opcode, OpenCL.std instruction and import.
    tested: BTreeMap<String, usize>,
    cases: usize,
    rows: usize,
    /// Each name, and whether it is supported.
    opcodes: Vec<(String, bool)>,
    opencl: Vec<(String, bool)>,
    glsl: Vec<(String, bool)>,
}

impl Coverage {
    pub fn new(cases: &[Case]) -> Result<Coverage> {
        let mut tested = BTreeMap::new();
        for case in cases {
            case.covers()?.into_iter().for_each(|name| *tested.entry(name).or_default() += 1);
        }
        let opcode = |grammar: &Instruction| {
            let name = format!("Op{}", grammar.opname);
            Ok((name.clone(), tested.contains_key(&name) || accepts_opcode(grammar)?))
        };
        let mut opcodes = INSTRUCTION_TABLE.iter().map(opcode).collect::<Result<Vec<_>>>()?;
        let unlisted = tested.keys().filter(|name| name.starts_with("Op") && opcodes.iter().all(|op| op.0 != **name));
        opcodes.extend(unlisted.map(|name| (name.clone(), true)).collect::<Vec<_>>());
        let function = |id: &str, set: &str, name: &str| {
            let code = format!("%x = OpExtInst %i32 {id} {name} %i32:3\nOpReturn");
            Ok((name.to_owned(), !refuses("", &code, &format!("{name} of {set}"))?))
        };
        let opencl = OPENCL_STD_100_INSTRUCTION_TABLE
            .iter()
            .map(|it| function("%cl", "OpenCL.std", it.opname))
            .collect::<Result<_>>()?;
        let glsl = GLSL_STD_450_INSTRUCTION_TABLE
            .iter()
            .map(|it| function("%gl", "GLSL.std.450", it.opname))
            .collect::<Result<_>>()?;
        Ok(Coverage {
            tested,
            cases: cases.len(),
            rows: cases.iter().map(|case| case.rows.len()).sum(),
            opcodes,
            opencl,
            glsl,
        })
    }

    /// What is supported, and in no case.
    pub fn gaps(&self) -> Vec<&str> {
        let supported =
            self.opcodes.iter().chain(&self.opencl).chain(&self.glsl).filter(|(_, is_supported)| *is_supported);
        supported.map(|(name, _)| name.as_str()).filter(|&name| !self.tested.contains_key(name)).collect()
    }

    pub fn page(&self) -> String {
        let named = |list: &[(String, bool)], wanted: bool| -> Vec<String> {
            list.iter().filter(|(_, is_supported)| *is_supported == wanted).map(|(name, _)| name.clone()).collect()
        };
        let with_counts = |names: &[String]| {
            wrapped(names.iter().map(|name| format!("`{name}` {}", self.tested.get(name).unwrap_or(&0))))
        };
        let (opcodes, opencl, mut refused) =
            (named(&self.opcodes, true), named(&self.opencl, true), named(&self.opcodes, false));
        let glsl = named(&self.glsl, true);
        let mut page = format!(
            "# SPIR-V coverage\n\n\
            `cargo run --example spirv-cases -- coverage` writes this page, and a test fails if it is stale or if a supported\n\
            instruction has no case. There are {} cases with {} rows of values, in\n\
            [frontends/spirv/tests/cases](../frontends/spirv/tests/cases/README.md). The number after a name counts its cases.\n\n\
            | set | in the grammar | supported | with a case |\n|---|---|---|---|\n",
            self.cases, self.rows
        );
        for (set, all, supported) in [
            ("opcodes", &self.opcodes, &opcodes),
            ("OpenCL.std", &self.opencl, &opencl),
            ("GLSL.std.450", &self.glsl, &glsl),
        ] {
            let tested = supported.iter().filter(|&name| self.tested.contains_key(name)).count();
            let _ = writeln!(page, "| {set} | {} | {} | {tested} |", all.len(), supported.len());
        }
        let imports = self.tested.keys().filter_map(|name| Some(format!("`{}`", name.strip_prefix('@')?)));
        refused.retain(|name| INSTRUCTION_TABLE.iter().any(|it| it.opname == &name[2..] && is_for_kernels(it)));
        refused.extend(named(&self.opencl, false).into_iter().chain(named(&self.glsl, false)));
        let _ = write!(
            page,
            "\n## Opcodes\n\n{}\n## OpenCL.std\n\n{}\n## GLSL.std.450\n\n{}\n## Imported functions\n\n\
            These are tested. Each intrinsic is supported at its other types too.\n\n{}\n## Unsupported\n\n\
            These belong to the core specification and can occur in a kernel. The other unsupported opcodes are for sampling,\n\
            graphics and vendors' hardware. [Vulkan](vulkan.md) lists the image opcodes that only a shader may use.\n\n{}",
            with_counts(&opcodes),
            with_counts(&opencl),
            with_counts(&glsl),
            wrapped(imports),
            wrapped(refused.iter().map(|name| format!("`{name}`"))),
        );
        page
    }
}

fn is_for_kernels(grammar: &Instruction) -> bool {
    use Capability::*;
    let is_for_kernels = |capability: &Capability| {
        matches!(capability, Kernel | Addresses | Pipes | PipeStorage | DeviceEnqueue | SubgroupDispatch | NamedBarrier)
    };
    (grammar.opcode as u32) < 1000
        && !grammar.opname.contains("Image")
        && grammar.capabilities.iter().any(is_for_kernels)
}

fn wrapped(items: impl Iterator<Item = String>) -> String {
    let mut lines = vec![String::new()];
    for item in items {
        match lines.last_mut() {
            Some(line) if line.len() + item.len() < 118 => *line += &format!("{item}, "),
            _ => lines.push(format!("{item}, ")),
        }
    }
    lines.iter().map(|line| line.trim_end()).collect::<Vec<_>>().join("\n").trim_end_matches(',').to_owned() + ".\n"
}

/// Tries an opcode in a function and at module scope. Its operands make no sense, so it may well be called malformed.
fn accepts_opcode(grammar: &Instruction) -> Result<bool> {
    let (name, mut result, mut operands) = (format!("Op{}", grammar.opname), "", String::new());
    for operand in grammar.operands.iter().filter(|operand| operand.quantifier == OperandQuantifier::One) {
        match operand.kind {
            OperandKind::IdResult => result = "%x = ",
            OperandKind::IdResultType => operands += " %i32",
            OperandKind::IdRef | OperandKind::IdScope | OperandKind::IdMemorySemantics => operands += " %i32:3",
            _ => operands += " 0",
        }
    }
    let line = format!("{result}{name}{operands}");
    let (outside, inside) = match result {
        _ if grammar.opname.starts_with("Type") && !result.is_empty() => (&*line, "%y = OpUndef %x\nOpReturn".into()),
        _ if grammar.opname.contains("Constant") && !result.is_empty() => {
            (&*line, "%y = OpCopyObject %i32 %x\nOpReturn".into())
        }
        _ if is_block_terminator(grammar.opcode) => ("", line.clone()),
        _ => ("", format!("{line}\nOpReturn")),
    };
    Ok(!refuses(outside, &inside, &name)?)
}

fn refuses(declaration: &str, code: &str, name: &str) -> Result<bool> {
    let kernel = "OpEntryPoint Kernel %main \"main\"\n%main = OpFunction %void None %fn(void)\n%entry = OpLabel";
    let module = assemble(&format!("{declaration}\n{kernel}\n{code}\nOpFunctionEnd"), 64)?;
    Ok(match run(&module.bytes, &Setup::line(1, 1), &[]) {
        Ok(ran) => ran.outcome.unsupported.is_some_and(|unsupported| unsupported.what.ends_with(name)),
        Err(Error::Unsupported(what)) => what.to_string().ends_with(name),
        Err(Error::Internal(error)) => return Err(error.into()),
        Err(Error::BadInput(why)) => {
            let why = why.to_string();
            why.contains("outside a function") || why.ends_with("is not a value") && !declaration.is_empty()
        }
    })
}
