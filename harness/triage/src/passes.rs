//! Reading what `opt` and `llc` print about their passes.

use std::collections::{HashMap, HashSet};

use wavecheck_llvm_mir::{File, Function};
use wavecheck_toolchain::{Build, Error, Job, Product};

use crate::lab;

/// SPIR-V's selection starts with this pass, whose output nothing else can run.
const SPIRV_SELECTION: &str = "emit-intrinsics";

/// A run of a pass that `-opt-bisect-limit` can skip.
#[derive(Clone, Debug, PartialEq)]
pub struct Optional {
    pub pass: String,
    /// The function that it ran on.
    pub function: Option<String>,
}

/// What a tool printed, even if it went on to crash.
pub fn stderr_of(outcome: Result<Product, Error>) -> Result<String, Error> {
    match outcome {
        Ok(product) => Ok(product.stderr),
        Err(Error::Crash(crash)) => Ok(crash.stderr),
        Err(error) => Err(error),
    }
}

/// The runs that a tool listed on its standard error, in order.
pub fn optional_runs(stderr: &str) -> Vec<Optional> {
    let run = |line: &str| {
        let (_, rest) = line.strip_prefix("BISECT: running pass (")?.split_once(") ")?;
        let (pass, unit) = rest.split_once(" on ")?;
        let function = match unit.rsplit_once("function ") {
            Some((_, name)) => Some(name),
            None if unit.starts_with(['[', '<']) || unit.contains(' ') || unit == "loop" => None,
            None => Some(unit),
        };
        Some(Optional { pass: pass.into(), function: function.map(|name| name.trim_matches(['(', ')']).into()) })
    };
    stderr.lines().filter_map(run).collect()
}

/// The listing that follows run `number`, whether that was skipped or not.
pub fn dump_after(stderr: &str, number: usize) -> Option<String> {
    let is_header = |line: &&str| line.contains("*** IR Dump After");
    let mark = format!("running pass ({number}) ");
    let lines = stderr.split_inclusive('\n').skip_while(|line| !(line.starts_with("BISECT") && line.contains(&mark)));
    let listing = lines.skip_while(|line| !is_header(line)).skip(1);
    let text: String = listing.take_while(|line| !is_header(line) && !line.starts_with("BISECT")).collect();
    Some(text).filter(|text| !text.is_empty())
}

pub fn is_machine_ir(listing: &str) -> bool {
    listing.contains("# Machine code for function")
}

/// A function's machine IR after a pass.
pub struct Dump {
    pub pass: String,
    pub text: String,
    pub function: Function,
}

/// What `llc -print-after-all` printed of a module with one function, after at least one pass. With it comes the pass
/// that starts SPIR-V's selection, whose output is IR that nothing can run.
pub fn machine_dumps(stderr: &str) -> Option<(Option<String>, Vec<Dump>)> {
    let (mut starter, mut dumps, mut names) = (None, Vec::new(), HashSet::new());
    for dump in stderr.split("*** IR Dump After ").skip(1) {
        let (header, rest) = dump.split_once('\n')?;
        let pass = header.rsplit_once('(')?.1.split_once(')')?.0.to_owned();
        if let Some((name, _)) = rest.strip_prefix("# Machine code for function ").and_then(|it| it.split_once(':')) {
            let text = rest.split("# End machine code").next()?;
            names.insert(name);
            dumps.push(Dump { pass, text: text.into(), function: Function::read(text) });
        } else if pass.ends_with(SPIRV_SELECTION) {
            starter = Some(pass);
        }
    }
    (names.len() == 1).then_some((starter, dumps))
}

/// Each pass that `opt -print-changed -print-module-scope` named, with the module after it.
pub fn changes(stderr: &str) -> impl Iterator<Item = (String, String)> {
    stderr.split("*** IR Dump After ").skip(1).filter_map(|dump| {
        let (header, module) = dump.split_once('\n')?;
        let module = module.split("\nBISECT: ").next()?;
        Some((header.split_once(" on ")?.0.into(), crate::subject::without_names(module)))
    })
}

/// A place in `llc`'s pipeline where the code is still IR.
pub struct Stop {
    pub pass: String,
    /// How many runs of the pass come before this one.
    instance: usize,
}

/// Every place of that kind, in order. A function with a loop makes each kind of pass show itself.
pub fn ir_stops(build: &Build) -> Result<Vec<Stop>, Error> {
    const PROBE: &str = "define void @f(i1 %again) {\n  br label %top\ntop:\n  br i1 %again, label %top, label %end\nend:\n  ret void\n}";
    let job = Job::new(build)?;
    let ir = job.source_to_ir(&lab::ir_source(PROBE), &[])?;
    let stderr = job.codegen(&ir.path, &[kernel_argument_flags(build), &["-print-after-all"]].concat())?.stderr;
    let headers = stderr.lines().take_while(|line| !line.starts_with("# *** IR Dump"));
    let names =
        headers.filter_map(|line| line.strip_prefix("*** IR Dump After ")?.split_once(") ***")?.0.rsplit('(').next());
    let mut names: Vec<&str> = names.take_while(|name| !name.ends_with(SPIRV_SELECTION)).collect();
    names.dedup();
    let mut seen: HashMap<&str, usize> = HashMap::new();
    let stop = |pass| Stop { instance: *seen.entry(pass).and_modify(|it| *it += 1).or_default(), pass: pass.into() };
    Ok(names.into_iter().map(stop).collect())
}

/// Neither the reference nor the host can read kernel arguments the way that AMDGPU does.
pub fn kernel_argument_flags(build: &Build) -> &'static [&'static str] {
    if build.target.is_spirv() { &[] } else { &["-amdgpu-ir-lower-kernel-arguments=0"] }
}

impl Stop {
    /// The module after this pass. It is `None` for a pass that `llc` cannot stop at.
    pub fn ir(&self, ir: &str, build: &Build) -> Option<String> {
        let job = Job::new(build).ok()?;
        let input = job.source_to_ir(&lab::ir_source(ir), &[]).ok()?;
        let stop = format!("-stop-after={},{}", self.pass, self.instance);
        let yaml = job.codegen(&input.path, &[kernel_argument_flags(build), &[&stop]].concat()).ok()?.text().ok()?;
        let File { ir, documents } = File::read(&yaml);
        documents.iter().all(|it| it.body().blocks == 0).then_some(crate::subject::without_names(&ir?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_pass_managers_are_understood() {
        let stderr = "BISECT: running pass (1) ipsccp on [module]\nBISECT: running pass (2) instcombine on k\n\
            BISECT: running pass (3) licm on loop %top in function k\nBISECT: running pass (4) inline on (k)\n\
            BISECT: running pass (5) Early CSE on function (k)\n*** IR Dump After Early CSE (early-cse) ***\nlisting\n\
            BISECT: NOT running pass (6) sink on function (k)\n# *** IR Dump After Sink (sink) ***:\nother\n";
        let runs = optional_runs(stderr);
        let functions: Vec<_> = runs.iter().map(|run| run.function.as_deref()).collect();
        assert_eq!(functions, [None, Some("k"), Some("k"), Some("k"), Some("k")]);
        assert_eq!(runs[4].pass, "Early CSE");
        assert_eq!([5, 6].map(|number| dump_after(stderr, number).unwrap()), ["listing\n", "other\n"]);
    }
}
