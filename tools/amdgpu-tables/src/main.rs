//! Rewrites `frontends/amdgpu-isa/tables/` and `docs/amdgpu-coverage.md`. Run it with `cargo run --example amdgpu-tables`,
//! and once more if a table has changed, since the page is made from the tables that were compiled in. Arguments
//! name the only tables to make.

use std::path::Path;

use anyhow::{Context, Result};
use wavecheck_amdgpu_isa::Generation;

fn main() -> Result<()> {
    write("docs/amdgpu-coverage.md", amdgpu_tables::coverage::page())?;
    let named: Vec<_> = std::env::args().skip(1).collect();
    let is_wanted = |generation: &Generation| named.is_empty() || named.iter().any(|name| name == generation.name());
    Generation::ALL.into_iter().filter(is_wanted).try_for_each(|generation| {
        write(&format!("frontends/amdgpu-isa/tables/{}.txt", generation.name()), amdgpu_tables::table(generation)?)
    })
}

fn write(path: &str, text: String) -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    std::fs::write(root.join(path), text).with_context(|| format!("cannot write {path}"))
}
