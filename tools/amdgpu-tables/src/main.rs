//! Rewrites `frontends/amdgpu-isa/tables/`. Run it with `cargo run -p amdgpu-tables`.

use std::path::Path;

use anyhow::{Context, Result};
use wavecheck_amdgpu_isa::Generation;

fn main() -> Result<()> {
    let tables = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../frontends/amdgpu-isa/tables");
    for generation in Generation::ALL {
        let path = tables.join(generation.name()).with_extension("txt");
        std::fs::write(&path, amdgpu_tables::table(generation)?).with_context(|| path.display().to_string())?;
    }
    Ok(())
}
