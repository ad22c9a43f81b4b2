//! `coverage` writes docs/spirv-coverage.md, and `check FOLDER` runs the cases of another folder.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use spirv_cases::coverage::Coverage;

fn main() -> Result<()> {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    match std::env::args().skip(1).collect::<Vec<_>>().iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["coverage"] => {
            let page = Coverage::new(&spirv_cases::cases(&here.join("cases"))?)?.page();
            Ok(std::fs::write(here.join("../../docs/spirv-coverage.md"), page)?)
        }
        ["check", folder] => {
            let cases = spirv_cases::cases(Path::new(folder))?;
            let failures = cases.iter().filter_map(|case| Some((case, case.check().err()?)));
            let failed = failures.inspect(|(case, error)| println!("{}\n{error:#}\n", case.name)).count();
            ensure!(failed == 0, "{failed} of {} cases failed", cases.len());
            Ok(())
        }
        _ => bail!("usage: spirv-cases coverage | check FOLDER"),
    }
}
