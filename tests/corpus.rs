//! The corpus, with one named test for each file.
//!
//! `wavecheck test` is a libtest-mimic harness, so this hands it the flags that cargo or nextest gave, and steps aside.

use std::os::unix::process::CommandExt;
use std::process::Command;

fn main() -> std::io::Result<()> {
    let mut runner = Command::new(env!("CARGO_BIN_EXE_wavecheck"));
    Err(runner.args(["test", "corpus", "--"]).args(std::env::args_os().skip(1)).exec())
}
