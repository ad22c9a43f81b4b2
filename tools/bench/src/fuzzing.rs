//! The fuzzer's rate, and how much of its time is LLVM's.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use wavecheck_toolchain::Llvm;
use wavecheck_toolchain::process::quote;

use crate::engines::Bench;
use crate::figures::{Samples, heading, row};

const SEEDS: usize = 256;
const TARGETS: &str = "gfx906,gfx942,gfx1100,gfx1201,spirv64";

pub fn fuzz(bench: &Bench) -> Result<()> {
    let columns = ["targets", "verdicts a second", "percent of processor time in LLVM's tools"];
    heading("fuzz on all cores, with finding the causes", &columns);
    let (mut rates, mut shares) = (Vec::new(), Vec::new());
    for round in 0..bench.rounds.min(3) {
        let (seeds, folder) = (format!("{}..{}", round * SEEDS, (round + 1) * SEEDS), tempfile::tempdir()?);
        let [llvm, log, whole, out] = ["llvm", "log", "whole", "out"].map(|name| folder.path().join(name));
        wrap_llvm(&llvm, &log)?;
        let mut command = Command::new("time");
        command.args(["-q", "-f", "%U %S", "-o"]).arg(&whole).arg(&bench.wavecheck);
        command
            .args(["fuzz", "--generator", "1", "--seeds", &seeds, "--target", TARGETS, "--llvm"])
            .arg(llvm)
            .arg("--out")
            .arg(out);
        let start = Instant::now();
        ensure!(matches!(command.output()?.status.code(), Some(0 | 1)), "{command:?} failed");
        rates.push((SEEDS * TARGETS.split(',').count()) as f64 / start.elapsed().as_secs_f64());

        let (mut wrappers, mut tools) = (0.0, 0.0);
        for file in std::fs::read_dir(log)? {
            for [own, child] in std::fs::read_to_string(file?.path())?.lines().collect::<Vec<_>>().as_chunks().0 {
                (wrappers, tools) = (wrappers + seconds(own)?, tools + seconds(child)?);
            }
        }
        shares.push(100.0 * tools / (seconds(&std::fs::read_to_string(whole)?)? - wrappers));
    }
    row(TARGETS, &[Samples(rates), Samples(shares)]);
    Ok(())
}

/// The sum of some times, each like `1.25` or `0m1.250s`.
fn seconds(times: &str) -> Result<f64> {
    let one = |time: &str| {
        let (minutes, seconds) = time.trim_end_matches('s').split_once('m').unwrap_or(("0", time));
        Ok(60.0 * minutes.parse::<f64>()? + seconds.parse::<f64>()?)
    };
    times.split_whitespace().map(one).sum()
}

/// Makes a toolchain of scripts. Each ends as its tool does, and leaves its own times and then the tool's in `log`.
fn wrap_llvm(bin: &Path, log: &Path) -> Result<()> {
    [bin, log].into_iter().try_for_each(std::fs::create_dir)?;
    let (llvm, log) = (Llvm::choose(None)?, quote(&log.to_string_lossy()));
    for name in ["llc", "opt", "ld.lld"] {
        let tool = quote(&llvm.tool(name)?.to_string_lossy());
        let script = format!(
            "#!/bin/bash\n{{ {tool} \"$@\" 2>&3; }} 3>&2 2>/dev/null\nstatus=$?\ntimes >>{log}/$$\n\
             ((status <= 128)) || kill -$((status - 128)) $$\nexit $status\n"
        );
        std::fs::write(bin.join(name), script)?;
        std::fs::set_permissions(bin.join(name), PermissionsExt::from_mode(0o755))?;
    }
    Ok(())
}
