//! Catching the pass that drops a wait.
//!
//! A fence becomes a *soft* wait, which `si-insert-waitcnts` may drop if it sees nothing to wait for. So if the code is
//! right when those are made hard, the wait was there and that pass dropped it.

use wavecheck_session::Built;
use wavecheck_toolchain::{Compiled, Job};

use crate::lab::{self, Oracle};
use crate::subject::Subject;

pub const PASS: &str = "si-insert-waitcnts";

pub const EVIDENCE: &str = "The wait is in the code that goes into it, as a soft one that it may drop if it is needless. \
    With every soft wait made hard, the finding is gone.";

pub fn is_dropped(Subject { ir, build }: &Subject, oracle: &Oracle) -> Option<bool> {
    let job = Job::new(build).ok()?;
    let input = job.source_to_ir(&lab::ir_source(ir), &[]).ok()?.path;
    let soft = job.codegen(&input, &[&format!("-stop-before={PASS}")]).ok()?.text().ok()?;
    let judge = |text: &str| {
        let object = job.codegen(&job.write("mir", text).ok()?, &[&format!("-start-before={PASS}")]).ok()?;
        let compiled = Compiled { bytes: object.bytes().ok()?, latitude: Default::default(), stderr: String::new() };
        Some(oracle.judge(build, Ok(Built::Binary(compiled))))
    };
    Some(judge(&soft)?.is_wrong() && judge(&soft.replace("CNT_soft ", "CNT "))?.is_right())
}
