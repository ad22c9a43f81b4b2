//! Internal to wavecheck, with no stable API: a verdict on each function of an LLVM test, with no plan.
//!
//! A file goes through these stages. `recipe` reads its builds off its RUN lines. `habits` makes what a test only
//! pretends to do observable, and `compile` runs the tools, setting aside what they refuse. Then for each function,
//! `signature` says how to call it, `search` draws inputs, `expected` runs the source on one and `bench` the binary,
//! `tally` compares them, and `shrink` makes a call that went wrong small. `wrap` and `guess` serve the commands that
//! work on plans. `machine` is apart from all that, for tests in machine IR.

mod bench;
mod call;
mod compile;
mod draw;
mod expected;
mod guess;
mod habits;
mod input;
mod literal;
mod machine;
mod recipe;
mod row;
mod search;
mod shrink;
mod signature;
mod survey;
mod tally;
mod wrap;

use std::collections::HashSet;
use std::rc::Rc;

pub use call::{BadCall, Call};
pub use compile::only;
pub use guess::guess_plan;
pub use machine::MachineTest;
pub use recipe::{Recipe, Recipes, default_targets, llc_compiles, llc_input};
pub use row::{Blocks, Reason, Row, Verdict};
use wavecheck_llvm_ir::{Function, Linkage, Module};
use wavecheck_reference::Program;
use wavecheck_session::{Error, Settings};
use wavecheck_toolchain::Source;
use wavecheck_toolchain::process::in_parallel;
pub use wrap::Wrapped;

use crate::compile::{Compiled, Part};

/// How many functions one thread takes at a time. Each batch loads the binary anew.
const BATCH: usize = 400;

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub source: &'a Source,
    /// The source's IR, as it was written.
    pub module: &'a Module,
    /// The only functions to judge, unless it is empty.
    pub functions: &'a [String],
    /// Calls to make before any that are drawn.
    pub calls: &'a [Call],
    /// Multiplies the number of inputs.
    pub effort: u32,
    /// Whether results that nothing uses are recorded and compared too, which changes the code.
    pub keeps_unused: bool,
    /// Whether a finding's row should have a kernel and a plan that show it.
    pub wraps: bool,
    pub settings: &'a Settings,
}

/// A row for each function that the module defines, in its order. Only a fault of ours or of the machine is an error.
pub fn validate(request: &Request, recipe: &Recipe) -> Result<Vec<Row>, Error> {
    let _span = tracing::info_span!("validate", build = recipe.name).entered();
    let mut rows = judge(request, recipe)?;
    // SPIR-V's tests check instructions whose results they drop, since that back end keeps most of them.
    let may_keep = recipe.build.target.is_spirv() && !request.keeps_unused;
    if may_keep && request.module.functions().any(habits::drops_results) {
        let is_idle = |row: &Row| matches!(row.reason, Some(Reason::NothingObservable));
        let note = "it has no result, so what it computes and drops was stored and compared";
        judge_again(&Request { keeps_unused: true, ..*request }, recipe, &mut rows, is_idle, note)?;
    }
    // An internal function is deleted once it is inlined, or if nothing calls it. With passes it was exported already.
    let locals = local_functions(request);
    let is_gone = |row: &Row| matches!(row.reason, Some(Reason::Binary(_))) && locals.contains(&row.name);
    let gone = Vec::from_iter(rows.iter().filter(|row| is_gone(row)).map(|row| row.name.clone()));
    if !gone.is_empty() && !recipe.runs_passes() {
        let note = "it could not be called as an internal function, so it was made external";
        judge_again(
            &Request { module: &exported(request.module, &gone), ..*request },
            recipe,
            &mut rows,
            is_gone,
            note,
        )?;
    }
    Ok(rows)
}

/// Gives some rows the verdicts of another request, where that gets further.
fn judge_again(
    request: &Request,
    recipe: &Recipe,
    rows: &mut [Row],
    is_wanted: impl Fn(&Row) -> bool,
    note: &str,
) -> Result<(), Error> {
    let functions = &Vec::from_iter(rows.iter().filter(|row| is_wanted(row)).map(|row| row.name.clone()));
    if functions.is_empty() {
        return Ok(());
    }
    for mut again in judge(&Request { functions, ..*request }, recipe)? {
        let is_better = !is_wanted(&again) && !matches!(again.reason, Some(Reason::Refused { .. }));
        if let Some(row) = rows.iter_mut().find(|row| is_better && row.name == again.name) {
            again.notes.push(note.into());
            *row = again;
        }
    }
    Ok(())
}

fn wanted<'m>(request: &Request<'m>) -> impl Iterator<Item = &'m Function> {
    let Request { module, functions, .. } = *request;
    let is_named = move |function: &Function| functions.iter().any(|name| function.name == **name);
    module.functions().filter(move |function| function.is_defined() && (functions.is_empty() || is_named(function)))
}

fn local_functions(request: &Request) -> HashSet<String> {
    wanted(request).filter(|it| it.linkage.is_some_and(Linkage::is_local)).map(|it| it.name.text().into()).collect()
}

fn exported(module: &Module, names: &[String]) -> Module {
    let (mut module, names) = (module.clone(), HashSet::<&str>::from_iter(names.iter().map(String::as_str)));
    module.functions_mut().filter(|it| names.contains(&*it.name.text())).for_each(|it| it.linkage = None);
    module
}

/// `opt` may fit an internal function to its callers, down to its parameters. So it is judged as they call it, and by
/// itself in a module that exports it.
fn judge(request: &Request, recipe: &Recipe) -> Result<Vec<Row>, Error> {
    let locals = if recipe.runs_passes() { local_functions(request) } else { HashSet::new() };
    if locals.is_empty() {
        return judge_module(request, recipe);
    }
    let (locals, others): (Vec<String>, _) =
        wanted(request).map(|it| it.name.text().into()).partition(|name| locals.contains(name));
    let module = &exported(request.module, &locals);
    let mut rows = judge_module(&Request { module, functions: &locals, ..*request }, recipe)?;
    let note = "it was made external, since the passes may fit an internal function to its callers";
    rows.iter_mut().for_each(|row| row.notes.push(note.into()));
    if !others.is_empty() {
        rows.extend(judge_module(&Request { functions: &others, ..*request }, recipe)?);
    }
    rows.sort_by_key(|row| row.line);
    Ok(rows)
}

fn judge_module(request: &Request, recipe: &Recipe) -> Result<Vec<Row>, Error> {
    let wanted: Vec<&Function> = wanted(request).collect();
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    let recipe = &recipe.clone().suited_to(request.module);
    let Compiled { module, parts, refused, notes, sink } = compile::compile(request, recipe, &wanted)?;
    let batches: Vec<(&Part, &[&Function])> =
        parts.iter().flat_map(|part| part.functions.chunks(BATCH).map(move |batch| (part, batch))).collect();
    let judged = in_parallel(&batches, |(part, batch)| {
        let program = Rc::new(Program::new(&module, recipe.options(recipe.wave_size(&[]))));
        search::judge_all(request, recipe, &module, program, part, &sink, batch)
    });
    let mut rows = refused;
    for batch in judged {
        rows.extend(batch?);
    }
    rows.iter_mut().for_each(|row| row.notes.extend(recipe.note.iter().chain(&notes).cloned()));
    rows.sort_by_key(|row| row.line);
    Ok(rows)
}
