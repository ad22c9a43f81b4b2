//! SPIR-V as text, which `spirv-as` assembles.

use std::process::Command;

use crate::{Error, Options, file_error, find_on_path, job};

/// Whether some line of `bytes` is an `OpMemoryModel` instruction, which every module has.
pub fn is_spirv_text(bytes: &[u8]) -> bool {
    !bytes.contains(&0)
        && bytes.split(|&byte| byte == b'\n').any(|line| line.trim_ascii().starts_with(b"OpMemoryModel"))
}

/// Assembles the text of the file called `name`, which may be what `llc` printed.
pub fn assemble_spirv(text: &str, name: &str, options: &Options) -> Result<Vec<u8>, Error> {
    let assembler = find_on_path("spirv-as")
        .ok_or_else(|| Error::BadInput(format!("{name} is SPIR-V text, which needs spirv-as; install spirv-tools")))?;
    let folder = options.scratch_folder()?;
    let (input, output) = (folder.path().join("in.spvasm"), folder.path().join("out.spv"));
    std::fs::write(&input, respell_llc_halves(text.trim_start_matches('\u{feff}')))
        .map_err(file_error("write", &input))?;
    match job::run(Command::new(assembler).arg("--preserve-numeric-ids").arg(&input).arg("-o").arg(&output), options) {
        Err(Error::BadInput(message)) => Err(Error::BadInput(format!("{name}: {message}"))),
        outcome => outcome.and_then(|_| std::fs::read(&output).map_err(file_error("read", &output))),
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
