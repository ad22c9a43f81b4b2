//! `coverage` writes docs/spirv-coverage.md, `scale` measures how time and memory grow with a module, and
//! `check FOLDER` runs the cases of another folder.

mod scale;

use std::path::Path;

use anyhow::{Result, bail, ensure};
use spirv_cases::coverage::Coverage;

fn main() -> Result<()> {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    match std::env::args().skip(1).collect::<Vec<_>>().iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["coverage"] => {
            let page = Coverage::new(&spirv_cases::cases(&here.join("../../frontends/spirv/tests/cases"))?)?.page();
            Ok(std::fs::write(here.join("../../docs/spirv-coverage.md"), page)?)
        }
        ["check", folder] => {
            let cases = spirv_cases::cases(Path::new(folder))?;
            let failures = cases.iter().filter_map(|case| Some((case, case.check().err()?)));
            let failed = failures.inspect(|(case, error)| println!("{}\n{error:#}\n", case.name)).count();
            ensure!(failed == 0, "{failed} of {} cases failed", cases.len());
            Ok(())
        }
        ["scale"] => scale::measure(scale::BYTES),
        ["scale", bytes] => scale::measure(bytes.parse()?),
        ["launch", module] => scale::launch(Path::new(module)),
        _ => bail!("usage: spirv-cases coverage | scale [BYTES] | check FOLDER"),
    }
}
