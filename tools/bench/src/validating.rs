//! `validate`, beside `llc` alone on the same file.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use wavecheck_toolchain::Llvm;

use crate::engines::Bench;
use crate::figures::{Samples, heading, row};

const PROCESSOR: &str = "gfx1100";

pub fn validating(bench: &Bench, files: &[PathBuf]) -> Result<()> {
    heading(&format!("Processor time of validate on {PROCESSOR}, as a multiple of llc's"), &["file", "figure"]);
    let own = [PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../../corpus/validate/Inputs/conventions.ll")];
    for file in if files.is_empty() { &own } else { files } {
        let mut commands = [Command::new(Llvm::choose(None)?.tool("llc")?), Command::new(&bench.wavecheck)];
        // The small test has shaders, which HSA forbids.
        let triple = if files.is_empty() { "-mtriple=amdgcn-amd-amdpal" } else { "-mtriple=amdgcn-amd-amdhsa" };
        commands[0].args([triple, "-filetype=obj", &format!("-mcpu={PROCESSOR}"), "-o"]);
        commands[0].arg(bench.path("object")).arg(file);
        ensure!(commands[0].output()?.status.success(), "llc cannot compile {}", file.display());
        commands[1].args(["validate", "--target", PROCESSOR]).arg(file);
        let seconds = Samples::in_turns(bench.rounds, 2, |nth| processor_time(bench, &commands[nth]))?;
        row(&file.file_name().unwrap_or_default().to_string_lossy(), &[seconds[1].over(&seconds[0])]);
    }
    Ok(())
}

/// Of a command and its children, whatever its verdict.
fn processor_time(bench: &Bench, command: &Command) -> Result<f64> {
    let mut time = Command::new("time");
    time.args(["-q", "-f", "%U %S", "-o"]).arg(bench.path("time")).arg(command.get_program());
    time.args(command.get_args()).output()?;
    std::fs::read_to_string(bench.path("time"))?.split_whitespace().map(|seconds| Ok(seconds.parse::<f64>()?)).sum()
}
