//! Tests that are ignored, with the reason, where LLVM is missing.

use anyhow::{Result, ensure};
use libtest_mimic::{Completion, Failed, Trial};

use crate::llvm_mc;

pub fn trial(name: impl Into<String>, test: impl FnOnce() -> Result<()> + Send + 'static) -> Trial {
    Trial::test(name, move || test().map_err(|error| Failed::from(format!("{error:#}"))))
}

pub fn with_llvm(name: impl Into<String>, test: impl FnOnce() -> Result<()> + Send + 'static) -> Trial {
    Trial::ignorable_test(name, move || {
        if !llvm_mc::is_installed() {
            return Ok(Completion::ignored_with(format!("needs LLVM 22: there is no {}", llvm_mc::PROGRAM)));
        }
        test().map(|()| Completion::Completed).map_err(|error| Failed::from(format!("{error:#}")))
    })
}

/// Fails with the first few of `problems`, if there are any.
pub fn none_of(problems: Vec<String>) -> Result<()> {
    let shown = problems.iter().take(100).map(String::as_str).collect::<Vec<_>>().join("\n");
    ensure!(problems.is_empty(), "{} problems:\n{shown}", problems.len());
    Ok(())
}
