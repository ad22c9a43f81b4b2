//! Runs `llvm-mc` on many instructions at once.

use std::io::{Seek, Write};
use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result, ensure};
use wavecheck_amdgpu_isa::{Feature, InstructionSet, Target};

pub const PROGRAM: &str = "llvm-mc-22";

/// Follows each input, so that an input with no output can be told.
const MARKER_TEXT: &str = "s_movk_i32 s77, 0x7777";
const MARKER_BYTES: &str = "[0x77 0x77 0x4d 0xb0]";

pub fn knows(set: InstructionSet) -> bool {
    set != InstructionSet::Gfx1170
}

pub fn is_installed() -> bool {
    Command::new(PROGRAM).arg("--version").output().is_ok()
}

/// The text of the instruction that starts each of `codes`, or `None` where there is none.
pub fn disassemble(target: Target, codes: &[Vec<u8>]) -> Result<Vec<Option<String>>> {
    let lines: Vec<_> = codes.iter().map(|code| format!("{code:?}")).collect();
    run(target, "--disassemble", &lines, MARKER_BYTES)
}

/// The bytes of each of `lines`, or `None` where LLVM refuses the line.
pub fn assemble(target: Target, lines: &[String]) -> Result<Vec<Option<Vec<u8>>>> {
    let bytes = |line: String| {
        let list = line.split_once("encoding: [")?.1.strip_suffix(']')?;
        list.split(',').map(|byte| u8::from_str_radix(byte.strip_prefix("0x")?, 16).ok()).collect()
    };
    let answers = run(target, "--show-encoding", lines, MARKER_TEXT)?;
    Ok(answers.into_iter().map(|line| line.and_then(bytes)).collect())
}

/// The relocatable code object for an assembly file.
pub fn object(target: Target, text: &str) -> Result<Vec<u8>> {
    filter(command(target).arg("-filetype=obj"), text)
}

/// What one of LLVM's programs makes of `input`, which it must accept.
pub fn filter(command: &mut Command, input: &str) -> Result<Vec<u8>> {
    let output = feed(command, input.as_bytes())?;
    ensure!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    Ok(output.stdout)
}

fn feed(command: &mut Command, input: &[u8]) -> Result<Output> {
    let mut file = tempfile::tempfile()?;
    file.write_all(input)?;
    file.rewind()?;
    command.stdin(file).output().with_context(|| format!("cannot run {}", command.get_program().display()))
}

fn command(target: Target) -> Command {
    let mut command = Command::new(PROGRAM);
    command.args(["-triple=amdgcn-amd-amdhsa", "-mcpu", target.set.name()]);
    command.arg(format!("-mattr=+wavefrontsize{}", target.lanes()));
    if target.has(Feature::True16) {
        command.arg("-mattr=+real-true16");
    }
    command
}

fn run(target: Target, action: &str, lines: &[String], marker: &str) -> Result<Vec<Option<String>>> {
    let (input, count): (String, _) = (lines.iter().flat_map(|line| [line, "\n", marker, "\n"]).collect(), lines.len());
    let output = feed(
        command(target).arg(action).env("LLVM_DISABLE_SYMBOLIZATION", "1").stderr(Stdio::null()),
        input.as_bytes(),
    )?;
    let text = String::from_utf8(output.stdout)?;
    let first_line = |part: &str| {
        part.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with(['.', ';'])).map(str::to_owned)
    };
    let mut answers: Vec<_> = text.split(MARKER_TEXT).map(first_line).collect();
    answers.pop();
    if output.status.code().is_some() {
        ensure!(answers.len() == count, "{PROGRAM} stopped after {} of {count} inputs for {target:?}", answers.len());
    } else if count == 1 {
        // LLVM 22 crashes on a few malformed instructions, which then count as refused.
        answers = vec![None];
    } else {
        let rest = &lines[answers.len().min(count)..];
        for part in rest.chunks(rest.len().div_ceil(2).max(1)) {
            answers.extend(run(target, action, part, marker)?);
        }
    }
    Ok(answers)
}
