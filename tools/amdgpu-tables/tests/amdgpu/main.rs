//! Tests of the AMDGPU decoder against LLVM, and of the generated files.

mod decoder;
mod noise;

use std::path::Path;

use amdgpu_tables::coverage;
use amdgpu_tables::trials::{trial, with_llvm};
use anyhow::{Result, ensure};
use libtest_mimic::Arguments;
use wavecheck_amdgpu_isa::{Generation, InstructionSet, table};

fn main() {
    let mut trials = vec![trial("the coverage page is fresh", coverage_page_is_fresh)];
    for generation in Generation::ALL {
        trials.push(with_llvm(format!("the table for {} is fresh", generation.name()), move || {
            ensure!(amdgpu_tables::table(generation)? == table::text(generation), STALE);
            Ok(())
        }));
    }
    for set in InstructionSet::ALL.into_iter().filter(|&set| amdgpu_tables::llvm_mc::knows(set)) {
        let name = set.name();
        trials.push(with_llvm(format!("{name} decodes as llvm-mc does"), move || decoder::agrees_with_llvm(set)));
    }
    trials.push(trial("random words never panic the decoder", noise::decodes));
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

const STALE: &str = "it is stale: run `cargo run --example amdgpu-tables`";

fn coverage_page_is_fresh() -> Result<()> {
    let page = std::fs::read_to_string(root().join("docs/amdgpu-coverage.md"))?;
    ensure!(page.lines().eq(coverage::page().lines()), STALE);
    Ok(())
}

fn root() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
}
