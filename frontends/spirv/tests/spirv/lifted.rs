//! The IR that the lifter makes, as text.

use std::path::Path;

use anyhow::{Result, ensure};
use spirv_cases::{Case, Form, assemble};
use wavecheck_ir::{Entry, Frontend, Function, Input, Pass, Program, Routine};

fn lift(module: &[u8]) -> Result<(Box<dyn Program>, Function)> {
    let program = wavecheck_spirv::Spirv.load(&[Input { name: "test.spv", bytes: module }], &Default::default())?;
    let function = program.lift(Entry::kernel(0, &program.info().kernels[0]))?;
    Ok((program, function))
}

/// `INSTA_UPDATE=always` writes them anew.
pub fn check_snapshots() -> Result<()> {
    for entry in std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/lifted"))? {
        let path = entry?.path();
        let Some(name) = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".spvasm")) else { continue };
        let (program, mut function) = lift(&assemble(&std::fs::read_to_string(&path)?, 64)?.bytes)?;
        let registers = &program.info().registers;
        Pass::AFTER_LIFTING.into_iter().try_for_each(|pass| pass.run(&mut function, registers))?;
        insta::with_settings!({snapshot_path => "../lifted", prepend_module_to_snapshot => false, omit_expression => true}, {
            insta::assert_snapshot!(name, function.text(registers, &|origin| program.describe(origin).instruction));
        });
    }
    Ok(())
}

pub fn check_round_trips(cases: &[Case]) -> Result<()> {
    let mut count = 0;
    for case in cases.iter().filter(|case| case.code.len() > 3) {
        let Ok((program, function)) = lift(&case.prepare(Form::PerLane)?.0.bytes) else { continue };
        let text = function.text(&program.info().registers, &|_| String::new());
        let routine = |name: &str, result| Some(Routine::new(String::from(name).leak(), result, |_| 0));
        let (again, registers) = wavecheck_ir::read(&text, &routine)?;
        ensure!(again.text(&registers, &|_| String::new()) == text, "{} changes:\n{text}", case.name);
        count += 1;
    }
    ensure!(count > 50, "only {count} cases were lifted");
    Ok(())
}
