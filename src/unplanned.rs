//! What `cross` and `triage` do with a source that has no plan: they look for inputs as `validate` does.

use std::collections::HashSet;
use std::path::Path;

use wavecheck_llvm_ir::{Module, Value};
use wavecheck_plan::{Place, Plan, Syntax};
use wavecheck_session::{Error, Kind, Reference, Report, Settings};
use wavecheck_toolchain::scratch::Scratch;
use wavecheck_toolchain::{Build, Language, MachineFault, Source};
use wavecheck_triage::Triaged;
use wavecheck_validate::{Call, Recipe, Request, Row, Wrapped, guess_plan};

use crate::commands::validate::{calls, module_and_recipes, of_builds, read_ir, rows};
use crate::flags::BuildFlags;
use crate::summary::{Entry, Summary};
use crate::usage::Usage;

/// How many findings triage tries to make a kernel of.
const MOST_CASES: usize = 4;

/// A plan that nobody wrote, with its text.
struct MadeUp {
    plan: Plan,
    text: String,
}

impl MadeUp {
    fn parse(text: String) -> Option<MadeUp> {
        let plan = Plan::parse(&text, Path::new("<made-up plan>"), Syntax::Bare).ok()??;
        Some(MadeUp { plan, text })
    }

    /// It is `None` where the reference cannot run the source, or finds it undefined on all that was tried.
    fn guess(source: &Source, builds: &[Build], settings: &Settings) -> Option<MadeUp> {
        let build = builds.iter().find(|build| build.target.has_binary()).or(builds.first())?;
        MadeUp::parse(guess_plan(&Reference::of(source, build).ok()?, build, settings.seed)?)
    }

    fn named_in(&self, report: Report) -> Report {
        Report { made_up_plan: Some(self.text.clone()), ..report }
    }
}

/// The verdicts on the functions of LLVM IR that something outside it can call.
struct Functions {
    module: Module,
    rows: Vec<(Row, Recipe)>,
}

/// A finding as a kernel and a plan.
struct Case {
    name: String,
    build: Build,
    /// A compiler's crash needs neither.
    wrapped: Option<(Module, MadeUp)>,
}

impl Functions {
    /// With `calls`, only their functions are judged.
    fn judge(
        source: &Source,
        module: Module,
        recipes: &[Recipe],
        calls: &[Call],
        settings: &Settings,
    ) -> Result<Functions, Error> {
        let functions = match calls {
            [] => roots(&module),
            _ => calls.iter().map(|call| call.function.text().into()).collect(),
        };
        let request = Request {
            source,
            module: &module,
            functions: &functions,
            calls,
            effort: 1,
            keeps_unused: false,
            wraps: true,
            settings,
        };
        let recipe = |row: &Row| recipes.iter().find(|recipe| recipe.name == row.build).cloned();
        let judged = if functions.is_empty() { Vec::new() } else { rows(&request, recipes)? };
        let rows = judged.into_iter().filter_map(|row| recipe(&row).map(|recipe| (row, recipe))).collect();
        Ok(Functions { module, rows })
    }

    fn has_kernels(&self) -> bool {
        self.module.functions().any(|function| function.is_defined() && function.is_kernel())
    }

    fn take_kernels(&mut self) -> Vec<Row> {
        let kernels: HashSet<_> =
            self.module.functions().filter(|it| it.is_kernel()).map(|it| it.name.text()).collect();
        self.rows.extract_if(.., |(row, _)| kernels.contains(&*row.name)).map(|(row, _)| row).collect()
    }

    /// The findings that triage can take.
    fn cases(&self) -> impl Iterator<Item = Case> {
        self.rows.iter().filter_map(|(row, recipe)| {
            let is_crash = row.finding.as_ref()?.kind == Kind::CompilerCrash;
            let wrapped = row.wrapped.clone().and_then(|Wrapped { module, plan }| Some((module, MadeUp::parse(plan)?)));
            (is_crash || wrapped.is_some()).then(|| Case { name: row.name.clone(), build: recipe.as_build(), wrapped })
        })
    }

    fn into_report(self, is_json: bool) -> Report {
        let entries = self.rows.into_iter().map(|(row, _)| Entry::from(row)).collect();
        Summary { entries, ..Summary::default() }.into_report(is_json)
    }
}

/// The kernels, and the other functions that are neither private to the module nor only there for its kernels.
fn roots(module: &Module) -> Vec<String> {
    let mut used = HashSet::new();
    for item in &module.items {
        item.each_value(&mut |value| used.extend(if let Value::Global(name) = value { Some(name) } else { None }));
    }
    let defined = || module.functions().filter(|function| function.is_defined());
    let has_kernels = defined().any(|function| function.is_kernel());
    let is_root = |function: &&wavecheck_llvm_ir::Function| {
        function.is_kernel() || !has_kernels || !used.contains(&function.name)
    };
    defined().filter(is_root).map(|function| function.name.text().into()).collect()
}

/// `cross`, for a source that has `CALL` statements or no plan. `planned` is the report on its plan, if it has one.
pub fn cross(
    source: &Source,
    builds: &[Build],
    statements: &[(Place, String)],
    planned: Option<Report>,
    settings: &Settings,
    is_json: bool,
) -> Result<Report, Error> {
    let run =
        |made_up: &MadeUp| made_up.named_in(wavecheck_session::cross(source, builds, Some(&made_up.plan), settings));
    let guessed = || match MadeUp::guess(source, builds, settings) {
        Some(made_up) => run(&made_up),
        None => wavecheck_session::cross(source, builds, None, settings),
    };
    let recipes = of_builds(builds);
    // A Vulkan shader has no arguments to search for.
    let is_shader = |module: &Module| statements.is_empty() && module.functions().any(|it| module.is_shader(it));
    let module = match read_ir(source, &builds[0]) {
        Ok(Some(module)) if !recipes.is_empty() && !is_shader(&module) => module,
        Err(error) if !statements.is_empty() => return Err(error),
        _ if !statements.is_empty() => return Err(Usage::NothingToCall(source.path.clone()).into()),
        _ => return Ok(guessed()),
    };
    let calls = calls(statements, &module)?;
    let mut functions = Functions::judge(source, module, &recipes, &calls, settings)?;
    let mut report = match planned {
        Some(report) => report,
        None if !calls.is_empty() || !functions.has_kernels() && !functions.rows.is_empty() => {
            return Ok(functions.into_report(is_json));
        }
        None => {
            let found = functions.take_kernels().into_iter().filter_map(|row| MadeUp::parse(row.wrapped?.plan));
            found.map(|made_up| run(&made_up)).find(|report| !report.findings.is_empty()).unwrap_or_else(guessed)
        }
    };
    if !functions.rows.is_empty() {
        let rest = functions.into_report(is_json);
        report.findings.extend(rest.findings);
        report.output += &rest.output;
        report.extra.extend(rest.extra);
        // A call that was asked for must not go unchecked in silence.
        rest.error.into_iter().filter(|_| !calls.is_empty()).for_each(|error| report.stop(error));
    }
    Ok(report)
}

/// `triage`, for a source with no plan.
pub fn triage(
    request: &wavecheck_triage::Request,
    flags: &BuildFlags,
    statements: &[(Place, String)],
    is_json: bool,
) -> Result<(Report, Option<Triaged>), Error> {
    let wavecheck_triage::Request { source, builds, settings, progress, .. } = *request;
    let run = |source: &Source, builds: &[Build], made_up: Option<&MadeUp>| {
        let plan = made_up.map(|made_up| &made_up.plan);
        let (report, triaged) =
            wavecheck_triage::triage(&wavecheck_triage::Request { source, builds, plan, ..*request })?;
        Ok::<_, Error>((made_up.into_iter().fold(report, |report, made_up| made_up.named_in(report)), triaged))
    };
    let guessed = || run(source, builds, MadeUp::guess(source, builds, settings).as_ref());
    let Some((module, recipes)) =
        module_and_recipes(source, flags, &flags.toolchains()?)?.filter(|(_, all)| !all.is_empty())
    else {
        return guessed();
    };
    progress("looking for an input that goes wrong");
    let calls = calls(statements, &module)?;
    let functions = Functions::judge(source, module, &recipes, &calls, settings)?;
    for Case { name, build, wrapped } in functions.cases().take(MOST_CASES) {
        progress(&format!("@{name} is wrong on {build}"));
        let outcome = match wrapped {
            None => run(source, &[build], None)?,
            Some((module, made_up)) => {
                let scratch = Scratch::new("wavecheck-")?;
                let path = scratch.path().join(source.path.with_extension("ll").file_name().unwrap_or_default());
                let copy = Source { text: module.to_string(), language: Language::LlvmText, path };
                std::fs::write(&copy.path, &copy.text).map_err(MachineFault::scratch(&copy.path))?;
                run(&copy, &[build], Some(&made_up))?
            }
        };
        if outcome.1.is_some() {
            return Ok(outcome);
        }
    }
    let has_finding = functions.rows.iter().any(|(row, _)| row.finding.is_some());
    if functions.has_kernels() && calls.is_empty() {
        let outcome = guessed()?;
        if outcome.1.is_some() || !has_finding {
            return Ok(outcome);
        }
    }
    let mut report = functions.into_report(is_json);
    if has_finding {
        report.warn("there is no reproducer or report, since the finding did not show in a kernel with a plan".into());
    }
    Ok((report, None))
}
