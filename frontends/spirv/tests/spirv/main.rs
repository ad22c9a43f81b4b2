//! The SPIR-V frontend, through the JIT and the device.

mod callees;
mod damage;
mod graphs;
mod lifted;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use libtest_mimic::{Arguments, Trial};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use spirv_cases::coverage::Coverage;
use spirv_cases::{Case, Form, run};

type Check = fn(&[Case]) -> Result<()>;

fn main() -> Result<()> {
    let cases = spirv_cases::cases(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases"))?;
    let whole: [(&str, Check); 9] = [
        ("lifted_files_give_their_snapshots", |_| lifted::check_snapshots()),
        ("what_is_lifted_can_be_read_back", lifted::check_round_trips),
        ("a_function_is_called_with_each_lane_s_own_record", |_| callees::check_calls()),
        ("a_function_that_cannot_be_called_stops_only_its_own_kernel", |_| callees::check_refusals()),
        ("every_version_runs_in_either_byte_order", headers),
        ("every_supported_instruction_has_a_case_and_the_page_is_fresh", coverage),
        ("damaged_modules_never_panic_or_hang", damage::check),
        ("each_lane_of_a_random_graph_agrees_with_a_walk", |_| graphs::check_walks()),
        ("barriers_in_random_graphs_diverge_only_if_work_items_part", |_| graphs::check_barriers()),
    ];
    let mut trials: Vec<Trial> = whole.into_iter().map(|(name, check)| trial(name, cases.clone(), check)).collect();
    trials.extend(cases.into_iter().map(|case| trial(&case.name.clone(), vec![case], |case| case[0].check())));
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}

fn trial(name: &str, cases: Vec<Case>, check: Check) -> Trial {
    Trial::test(name, move || check(&cases).map_err(|error| format!("{error:#}").into()))
}

fn coverage(cases: &[Case]) -> Result<()> {
    let coverage = Coverage::new(cases)?;
    ensure!(coverage.gaps().is_empty(), "no case runs {:?}", coverage.gaps());
    let page = std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/spirv-coverage.md"))?;
    ensure!(
        page.lines().eq(coverage.page().lines()),
        "the page is stale: run `cargo run --example spirv-cases -- coverage`"
    );
    Ok(())
}

fn headers(cases: &[Case]) -> Result<()> {
    let case = cases.iter().find(|case| case.name.starts_with("integers::= OpNot: i8")).context("no such case")?;
    let (mut module, setup, mut buffers) = case.prepare(Form::PerLane)?;
    buffers[0][0] = 0x0f;
    for minor in 0..=7 {
        module.bytes[5] = minor;
        let swapped: Vec<u8> = module.bytes.chunks(4).flat_map(|word| word.iter().rev()).copied().collect();
        for bytes in [&module.bytes, &swapped] {
            let first = run(bytes, &setup, &buffers).map(|ran| ran.buffers[1][0]).map_err(|error| error.to_string());
            ensure!(
                first == if minor < 7 { Ok(0xf0) } else { Err("test.spv: SPIR-V version 1.7".into()) },
                "{first:?}"
            );
        }
    }
    Ok(())
}

/// `PROPTEST_CASES` asks for more.
fn seeded(cases: u32) -> TestRunner {
    let cases = std::env::var("PROPTEST_CASES").ok().and_then(|cases| cases.parse().ok()).unwrap_or(cases);
    TestRunner::new(Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })
}
