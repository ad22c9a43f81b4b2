//! The calling conventions of graphics. HSA has none of them, so no kernel can call such a function. The kernel is
//! dropped, and `validate` calls the functions that it would have.

use wavecheck_llvm_ir::{Module, Name};
use wavecheck_session::{Error, Kind, Settings};
use wavecheck_toolchain::{Build, Source};
use wavecheck_validate::{Recipe, Request, Verdict, only, validate};

use crate::cause;

/// That of the functions which shaders call, and then those of the shaders.
pub const CONVENTIONS: [&str; 8] =
    ["amdgpu_gfx", "amdgpu_cs", "amdgpu_ps", "amdgpu_vs", "amdgpu_gs", "amdgpu_hs", "amdgpu_es", "amdgpu_ls"];

/// A module with just some of its functions, and what they need.
pub fn without_kernel(module: &Module, outermost: &[Name]) -> Module {
    let mut module = only(module, &Vec::from_iter(outermost.iter().filter_map(|name| module.function(name))));
    module.items.retain(|item| !matches!(item, wavecheck_llvm_ir::Item::Function(it) if it.is_kernel()));
    module
}

/// The kind and the message of the first function's finding, or else why one has no verdict, or else nothing.
pub fn judge(
    source: &Source,
    module: &Module,
    build: &Build,
    settings: &Settings,
) -> Result<Option<(Option<Kind>, String)>, Error> {
    let request =
        Request { source, module, functions: &[], calls: &[], effort: 1, keeps_unused: false, wraps: false, settings };
    let rows = validate(&request, &Recipe::of_build(build.clone(), String::new()))?;
    let finding = rows.iter().find_map(|row| row.finding.as_ref()).map(|finding| match finding.kind {
        Kind::CompilerCrash => (Some(finding.kind), cause::refusal(&finding.message)),
        kind => (Some(kind), finding.message.clone()),
    });
    let has_pass = rows.iter().any(|row| row.verdict == Verdict::Pass);
    let open =
        rows.iter().find(|row| row.verdict == Verdict::Unsupported || !has_pass).and_then(|row| row.reason.as_ref());
    Ok(finding.or(open.map(|reason| (None, cause::refusal(&reason.to_string())))))
}
