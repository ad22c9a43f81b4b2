//! Tests of the AMDGPU decoder and lifter against LLVM, and of the generated files.

mod decoder;
mod meanings;
mod noise;
mod random;

use std::path::Path;

use amdgpu_tables::{coverage, llvm_mc};
use anyhow::{Result, ensure};
use libtest_mimic::{Arguments, Completion, Failed, Trial};
use wavecheck_amdgpu_isa::{Generation, InstructionSet, table};

fn main() {
    let mut trials = vec![trial("the coverage page is fresh", coverage_page_is_fresh)];
    for generation in Generation::ALL {
        trials.push(with_llvm(format!("the table for {} is fresh", generation.name()), move || {
            ensure!(amdgpu_tables::table(generation)? == table::text(generation), STALE);
            Ok(())
        }));
    }
    for set in InstructionSet::ALL {
        let name = set.name();
        trials.push(with_llvm(format!("{name} decodes as llvm-mc does"), move || decoder::agrees_with_llvm(set)));
    }
    trials.push(trial("random words never panic the decoder", noise::decodes));
    trials.push(with_llvm("random instructions lift to valid IR or are refused", noise::lifts));
    trials.push(trial("every opcode that runs has a formula", meanings::all_are_covered));
    for (name, text) in meanings::FILES {
        trials.push(with_llvm(format!("the meanings in {name} agree with LLVM"), move || meanings::agree(name, text)));
    }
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

fn trial(name: impl Into<String>, test: impl FnOnce() -> Result<()> + Send + 'static) -> Trial {
    Trial::test(name, move || test().map_err(|error| Failed::from(format!("{error:#}"))))
}

fn with_llvm(name: impl Into<String>, test: impl FnOnce() -> Result<()> + Send + 'static) -> Trial {
    Trial::ignorable_test(name, move || {
        if !llvm_mc::is_installed() {
            return Ok(Completion::ignored_with(format!("needs LLVM 22: there is no {}", llvm_mc::PROGRAM)));
        }
        test().map(|()| Completion::Completed).map_err(|error| Failed::from(format!("{error:#}")))
    })
}

/// Fails with the first few of `problems`, if there are any.
fn none_of(problems: Vec<String>) -> Result<()> {
    let shown = problems.iter().take(100).map(String::as_str).collect::<Vec<_>>().join("\n");
    ensure!(problems.is_empty(), "{} problems:\n{shown}", problems.len());
    Ok(())
}
