//! The SPIR-V tools: `spirv-as` for modules as text, and `spirv-val`.

use std::process::Command;

use crate::{BadInput, Error, MachineFault, Options, find_on_path, tool};

/// Whether some line of `bytes` is an `OpMemoryModel` instruction, which every module has.
pub fn is_spirv_text(bytes: &[u8]) -> bool {
    !bytes.contains(&0)
        && bytes.split(|&byte| byte == b'\n').any(|line| line.trim_ascii().starts_with(b"OpMemoryModel"))
}

/// Assembles the text of the file called `name`, which may be what `llc` printed.
pub fn assemble_spirv(text: &str, name: &str, options: &Options) -> Result<Vec<u8>, Error> {
    let assembler = find_on_path("spirv-as").ok_or_else(|| BadInput::NoSpirvAssembler(name.into()))?;
    let folder = options.scratch_folder()?;
    let (input, output) = (folder.path().join("in.spvasm"), folder.path().join("out.spv"));
    std::fs::write(&input, respell_llc_halves(text.trim_start_matches('\u{feff}')))
        .map_err(MachineFault::scratch(&input))?;
    let mut command = Command::new(assembler);
    match tool::run(command.arg("--preserve-numeric-ids").arg(&input).arg("-o").arg(&output), options) {
        // Its complaints have a line and a column, but no file.
        Err(Error::BadInput(BadInput::Rejected { tool, stderr })) => {
            Err(BadInput::Rejected { tool, stderr: format!("{name}: {stderr}") }.into())
        }
        outcome => outcome.and_then(|_| Ok(std::fs::read(&output).map_err(MachineFault::scratch(&output))?)),
    }
}

/// What `spirv-val` holds against a module, if anything.
pub fn validate_spirv(module: &[u8], options: &Options) -> Result<Option<String>, Error> {
    // The validator knows only the capabilities and opcodes of its own day, and refuses the rest as it parses.
    const TOO_NEW: [&str; 4] =
        ["Invalid capability operand", "Invalid opcode", "Invalid SPIR-V binary version", "Invalid source language"];
    let validator = find_on_path("spirv-val").ok_or(BadInput::NoSpirvValidator)?;
    let folder = options.scratch_folder()?;
    let input = folder.path().join("module.spv");
    std::fs::write(&input, module).map_err(MachineFault::scratch(&input))?;
    match tool::run(Command::new(validator).arg(&input), options) {
        Err(Error::BadInput(BadInput::Rejected { stderr, .. })) => {
            let lines: Vec<&str> = stderr.trim_start_matches("error: ").lines().map(str::trim).take(2).collect();
            let is_too_new = TOO_NEW.iter().any(|mark| stderr.contains(mark));
            Ok((!is_too_new).then(|| lines.join(" ").trim_end().into()))
        }
        // Its own crash says nothing about the module.
        Ok(_) | Err(Error::Crash(_)) => Ok(None),
        Err(error) => Err(error),
    }
}

/// `llc` prints a 16-bit float constant as its bits, which `spirv-as` would read as a value unless `!` precedes it.
fn respell_llc_halves(text: &str) -> String {
    if !text.contains("; -- Begin function") {
        return text.into();
    }
    let mut halves = Vec::new();
    let respelt = text.lines().map(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [id, "=", "OpTypeFloat", "16", ..] => {
            halves.push(id);
            format!("{line}\n")
        }
        [id, "=", "OpConstant", ty, bits] if halves.contains(&ty) && bits.parse::<u16>().is_ok() => {
            format!("{id} = OpConstant {ty} !{bits}\n")
        }
        _ => format!("{line}\n"),
    });
    respelt.collect()
}
