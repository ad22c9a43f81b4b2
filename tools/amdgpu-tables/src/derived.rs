//! The opcodes of gfx1170, which LLVM 22 does not know. They are gfx1150's, changed as the assembler in Triton 3.9 shows.

use anyhow::Result;
use wavecheck_amdgpu_isa::{Encoding, InstructionSet};

use crate::probe;

/// A mnemonic with one of these in it is gone.
const DROPPED: [&str; 3] = ["v_dot2acc", "v_med3_f", "v_wmma"];
/// A vector instruction with one of these in its name is as on gfx1200, opcode and all.
const BORROWED: [&str; 7] = ["fp8", "bf8", "minimum", "maximum", "v_med3_num", "v_wmma", "v_swmmac"];
/// These keep their opcodes, and take gfx1200's names and meanings.
const RENAMED: [&str; 6] = ["min", "max", "min3", "max3", "minmax", "maxmin"];

pub fn gfx1170() -> Result<Vec<(Encoding, u32, String)>> {
    let names = |row: &str, parts: &[&str]| row.starts_with("v_") && parts.iter().any(|part| row.contains(part));
    let mut rows = probe::rows(InstructionSet::Gfx1150)?;
    rows.retain(|(.., row)| !names(row, &DROPPED));
    for (.., row) in rows.iter_mut().filter(|(.., row)| row.starts_with("v_")) {
        for stem in RENAMED {
            *row = row.replace(&format!("_{stem}_f"), &format!("_{stem}_num_f"));
        }
    }
    rows.extend(probe::rows(InstructionSet::Gfx1200)?.into_iter().filter(|(.., row)| names(row, &BORROWED)));
    Ok(rows)
}
