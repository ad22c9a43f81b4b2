//! Runs `llvm-mc` on many instructions at once.

use std::io::{Seek, Write};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use wavecheck_amdgpu_isa::{Generation, Target};

pub const PROGRAM: &str = "llvm-mc-22";

/// Follows each input, so that an input with no output can be told.
const MARKER_TEXT: &str = "s_movk_i32 s77, 0x7777";
const MARKER_BYTES: &str = "[0x77 0x77 0x4d 0xb0]";

pub fn is_installed() -> bool {
    Command::new(PROGRAM).arg("--version").output().is_ok()
}

/// The text of the instruction that starts each of `codes`, or `None` where there is none.
pub fn disassemble(target: Target, codes: &[Vec<u8>]) -> Result<Vec<Option<String>>> {
    let mut input = Vec::new();
    for code in codes {
        input.push(b'[');
        for byte in code {
            write!(input, "{byte} ")?;
        }
        writeln!(input, "]\n{MARKER_BYTES}")?;
    }
    run(target, "--disassemble", &input, codes.len())
}

/// Each of `lines` as LLVM prints it after parsing it, or `None` where it refuses the line.
pub fn reprint(target: Target, lines: &[String]) -> Result<Vec<Option<String>>> {
    let input: String = lines.iter().flat_map(|line| [line, "\n", MARKER_TEXT, "\n"]).collect();
    run(target, "--assemble", input.as_bytes(), lines.len())
}

fn run(target: Target, action: &str, input: &[u8], count: usize) -> Result<Vec<Option<String>>> {
    let mut file = tempfile::tempfile()?;
    file.write_all(input)?;
    file.rewind()?;
    let mut command = Command::new(PROGRAM);
    command.args([action, "-triple=amdgcn-amd-amdhsa", "-mcpu", target.set.name()]);
    command.arg(format!("-mattr=+wavefrontsize{}", target.lanes()));
    if target.generation() >= Generation::Gfx11 {
        command.arg("-mattr=+real-true16");
    }
    let output = command.stdin(file).stderr(Stdio::null()).output().with_context(|| format!("cannot run {PROGRAM}"))?;
    let text = String::from_utf8(output.stdout)?;
    let first_line = |part: &str| {
        part.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('.')).map(str::to_owned)
    };
    let mut answers: Vec<_> = text.split(MARKER_TEXT).map(first_line).collect();
    answers.pop();
    ensure!(answers.len() == count, "{PROGRAM} stopped after {} of {count} inputs for {target:?}", answers.len());
    Ok(answers)
}
