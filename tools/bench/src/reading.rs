//! Loading LLVM IR, beside LLVM's own reader.

use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use wavecheck_llvm_ir::Module;
use wavecheck_toolchain::Llvm;

use crate::engines::Bench;
use crate::figures::{Samples, heading, row};
use crate::process::output;

const LINES: usize = 50_000;

pub fn reading(bench: &Bench) -> Result<()> {
    let (llvm, path) = (Llvm::choose(None)?, bench.path("large.ll"));
    output(Command::new(llvm.tool("llvm-stress")?).arg(format!("-size={LINES}")).arg("-o").arg(&path))?;
    let text = std::fs::read_to_string(&path)?;
    let lines = text.lines().count();
    ensure!(lines >= LINES * 9 / 10, "llvm-stress wrote only {lines} lines");
    let milliseconds = Samples::in_turns(bench.rounds, 2, |nth| {
        let start = Instant::now();
        match nth {
            0 => drop(Module::read(&text)?),
            _ => drop(output(Command::new(llvm.tool("opt")?).args(["-disable-output", "-disable-verify"]).arg(&path))?),
        }
        Ok(1000.0 * start.elapsed().as_secs_f64())
    })?;
    heading(&format!("Reading {lines} lines of LLVM IR"), &["measure", "figure"]);
    row("milliseconds", &milliseconds[..1]);
    row("speed over opt's", &[milliseconds[1].over(&milliseconds[0])]);
    Ok(())
}
