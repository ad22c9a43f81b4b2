//! Tests in machine IR. Nothing says what such a function should compute, so it is finished with and without the passes
//! that its RUN line names, and the two must agree.

mod caller;

use std::collections::BTreeSet;
use std::path::Path;

use caller::{FOR_FLOATS, FOR_INTEGERS, RESULTS, WORDS, add, as_inline, copies, number, plan};
use wavecheck_llvm_ir::{Item, Module, Name};
use wavecheck_llvm_mir::{Document, File, Function, Latitude};
use wavecheck_plan::Plan;
use wavecheck_session::{Built, Checks, Error, Finding, Kind, Settings, Values, Variant};
use wavecheck_toolchain::{self as toolchain, Build, Job, Language, Source, Target};

use crate::compile::{complaint, only};
use crate::recipe::{Line, flags_and_files, spelt};
use crate::{Blocks, Reason, Recipe, Row, Verdict};

const MAX_STEPS: u64 = 200_000;
const NO_OPTIONAL_PASSES: &str = "-opt-bisect-limit=0";
/// That pass runs after the last one that moves a value.
const PRINT_AT_THE_END: &str = "-print-after=livedebugvalues";
/// A combiner that is skipped still applies its rules.
const PLAIN_GLOBAL_ISEL: [&str; 3] =
    ["-global-isel", "-amdgpupostlegalizercombiner-disable-rule=*", "-amdgpuregbankcombiner-disable-rule=*"];

pub struct MachineTest<'a> {
    pub path: &'a Path,
    pub text: &'a str,
    /// The only functions to judge, unless it is empty.
    pub functions: &'a [String],
    pub effort: u32,
    pub settings: &'a Settings,
}

/// A function's finished code.
struct Finished {
    assembly: String,
    listing: Function,
}

impl MachineTest<'_> {
    /// A row for each function and each distinct RUN line that has `-run-pass`, with the toolchain of `base`.
    pub fn validate(&self, base: &Build) -> Result<Vec<Row>, Error> {
        let mut file = File::read(self.text);
        let is_wanted = |it: &Document| self.functions.is_empty() || self.functions.contains(&it.name);
        let wanted = Vec::from_iter(file.documents.drain(..).filter(is_wanted).map(Document::with_end));
        let module = file.ir.as_deref().and_then(|ir| Module::read(ir).ok()).unwrap_or_default();
        let mut rows = Vec::new();
        for (recipe, passes) in self.recipes(&module, base).iter().filter(|_| !wanted.is_empty()) {
            let Some(line) = &recipe.line else { continue };
            let trial = Trial { test: self, recipe, line, passes, module: &module, job: Job::new(&recipe.build)? };
            rows.extend(trial.judge_all(&wanted)?);
        }
        rows.sort_by_key(|row| row.line);
        Ok(rows)
    }

    /// Each is the build of the line without its `-run-pass`, and comes with the passes.
    fn recipes(&self, module: &Module, base: &Build) -> Vec<(Recipe, String)> {
        let mut all: Vec<(Recipe, String)> = Vec::new();
        for command in wavecheck_suite::pipelines_as_written(self.text).iter().filter_map(|it| it.first()) {
            let Some((program, words)) = command.words.split_first().filter(|_| !command.is_inverted) else { continue };
            let (named, others): (Vec<_>, Vec<_>) =
                flags_and_files(words).0.into_iter().partition(|it| it.0 == "run-pass");
            let passes = Vec::from_iter(named.iter().filter_map(|(_, passes)| *passes)).join(",");
            let others = Vec::from_iter(others.iter().filter(|(name, _)| *name != "x").map(spelt));
            let recipe = Recipe::of_llc(&others, Vec::new(), module, base)
                .filter(|it| program == "llc" && !passes.is_empty() && matches!(it.build.target, Target::Amdgpu(_)));
            let Some(mut recipe) = recipe else { continue };
            recipe.name += &format!(" -run-pass={passes}");
            all.extend(all.iter().all(|(known, _)| known.name != recipe.name).then_some((recipe, passes)));
        }
        all
    }
}

struct Trial<'a> {
    test: &'a MachineTest<'a>,
    recipe: &'a Recipe,
    line: &'a Line,
    passes: &'a str,
    module: &'a Module,
    job: Job<'a>,
}

impl Trial<'_> {
    /// What the tools refuse is halved, so that it costs no other function its verdict.
    fn judge_all(&self, documents: &[Document]) -> Result<Vec<Row>, Error> {
        let reason = match self.judge_together(documents) {
            Ok(rows) => return Ok(rows),
            Err(error) if Error::from(error.clone()).is_internal() => return Err(error.into()),
            Err(_) if documents.len() > 1 => {
                let (first, second) = documents.split_at(documents.len() / 2);
                return Ok([self.judge_all(first)?, self.judge_all(second)?].concat());
            }
            Err(error) => match complaint(&error) {
                // Its place is in a copy of ours.
                Reason::Refused { tool, complaint } => {
                    let why = complaint.split_once(".mir:").and_then(|(_, place)| place.split_once(' '));
                    Reason::Refused { tool, complaint: why.map_or(&*complaint, |(_, why)| why).into() }
                }
                other => other,
            },
        };
        Ok(documents.iter().map(|it| self.row(it).because(reason.clone())).collect())
    }

    fn judge_together(&self, documents: &[Document]) -> Result<Vec<Row>, toolchain::Error> {
        let all = |reason: Reason| Ok(documents.iter().map(|it| self.row(it).because(reason.clone())).collect());
        let kept =
            Vec::from_iter(self.module.functions().filter(|it| documents.iter().any(|doc| it.name == *doc.name)));
        let ir = (!kept.is_empty()).then(|| only(self.module, &kept).to_string());
        let source = self.job.write("mir", &File { ir, documents: documents.into() }.to_string())?;
        let changed = self.llc(&source, &[&format!("-run-pass={}", self.passes), "-opt-bisect-limit=-1"])?;
        if !self.passes.split(',').all(|pass| changed.stderr.contains(&format!(") {pass} on function"))) {
            return all(Reason::Machine("its passes cannot be left out"));
        }
        let (without, with) = (self.finish(&source, documents)?, self.finish(&changed.path, documents)?);
        // The output states each function's float modes, whether its attributes, its convention or its text set them.
        let stated = File::read(&changed.text()?).documents;

        let (mut rows, mut modules) = (Vec::new(), [(); 2].map(|()| Module::default()));
        for (nth, (document, pair)) in documents.iter().zip(without.into_iter().zip(with)).enumerate() {
            let modes = stated.iter().find(|it| it.name == document.name).unwrap_or(document);
            rows.push(match self.kernels(document, modes, nth, pair.into()) {
                Ok((kernels, words)) => {
                    std::iter::zip(&mut modules, kernels).for_each(|(module, items)| add(module, items));
                    Ok(words)
                }
                Err(reason) => Err(reason),
            });
        }
        let mut build = self.recipe.as_build();
        build.options.llc_args.retain(|flag| flag.starts_with("-mattr="));
        let job = Job::new(&build)?;
        let compile = |module: &Module| {
            job.compile_unlinked(&Source {
                path: "caller.ll".into(),
                language: Language::LlvmText,
                text: module.to_string(),
            })
        };
        let binaries = if rows.iter().any(Result::is_ok) {
            vec![compile(&modules[0])?, compile(&modules[1])?]
        } else {
            Vec::new()
        };
        let settings = Settings { checks: Checks::NONE, max_steps: Some(MAX_STEPS), ..self.test.settings.clone() };
        let variants: Result<Vec<Variant>, Error> =
            binaries.into_iter().map(|it| Built::Binary(it).load(self.recipe.name.clone(), &settings)).collect();
        let judge = |(nth, (document, words)): (usize, (&Document, Result<usize, Reason>))| {
            let variants = variants.as_ref().map_err(|error| Reason::Unloadable(error.to_string()));
            let outcome = words.and_then(|words| self.compare(document, nth, words, variants?, &settings));
            outcome.unwrap_or_else(|reason| self.row(document).because(reason))
        };
        Ok(documents.iter().zip(rows).enumerate().map(judge).collect())
    }

    fn row(&self, document: &Document) -> Row {
        Row {
            file: self.test.path.display().to_string(),
            name: document.name.clone(),
            line: document.line,
            build: self.recipe.name.clone(),
            verdict: Verdict::Pass,
            calls: 0,
            values: 0,
            blocks: Blocks::default(),
            reason: None,
            finding: None,
            call: None,
            notes: self.recipe.note.iter().cloned().collect(),
            wrapped: None,
        }
    }

    /// Code that breaks the verifier's rules has no meaning to keep.
    fn llc(&self, input: &Path, flags: &[&str]) -> Result<toolchain::Product, toolchain::Error> {
        let mut llc = self.job.tool("llc")?;
        llc.arg(format!("-mtriple={}", self.line.triple)).args(&self.line.llc_flags).arg("-verify-machineinstrs");
        self.job.step(llc.args(flags).arg(input), "mir")
    }

    /// Runs the required passes that come after the line's own.
    fn finish(&self, input: &Path, documents: &[Document]) -> Result<Vec<Finished>, toolchain::Error> {
        let start = format!("-start-after={}", self.passes.rsplit(',').next().unwrap_or_default());
        let is_generic = documents.iter().any(|document| document.body().is_generic());
        let selector = if is_generic { &PLAIN_GLOBAL_ISEL[..] } else { &[] };
        let product = self.llc(input, &[&[&start, NO_OPTIONAL_PASSES, PRINT_AT_THE_END], selector].concat())?;
        let text = product.text()?;
        let between = |text: &str, start: String, end| {
            text.split_once(&start).and_then(|(_, rest)| rest.split(end).next()).unwrap_or_default().to_owned()
        };
        let finished = |Document { name, .. }: &Document| Finished {
            assembly: between(&text, format!("\n{name}:"), ".Lfunc_end"),
            listing: Function::read(&between(&product.stderr, format!("code for function {name}:"), "# End machine")),
        };
        Ok(documents.iter().map(finished).collect())
    }

    /// A kernel for each of two builds of a function, and how many words of results they store.
    fn kernels(
        &self,
        source: &Document,
        modes: &Document,
        nth: usize,
        pair: [Finished; 2],
    ) -> Result<([Vec<Item>; 2], usize), Reason> {
        let attributes = self.module.function(&Name::new(&source.name)).map(|it| self.module.expanded(&it.attributes));
        let is_special = |(key, value): (&str, &str)| match key {
            // `llc` prints a module with the processor that it was given.
            "target-cpu" => !self.line.llc_flags.contains(&format!("-mcpu={value}")),
            _ => key.starts_with("target-") || key.contains("-fp-math") && !key.starts_with("denormal"),
        };
        let is_loose = |flag: &String| flag.contains("fp-math") || flag.contains("fp-contract");
        if attributes.iter().flat_map(|it| it.strings()).any(is_special) || self.line.llc_flags.iter().any(is_loose) {
            return Err(Reason::Uncallable("it has a processor or rules for floats of its own"));
        }
        let code = pair.each_ref().map(|it| as_inline(&it.assembly, nth));
        if code[0] == code[1] {
            return Err(Reason::Machine("the passes leave its code as it is"));
        }
        let body = source.body();
        let is_set = |word: &String| number(word).is_none_or(|(file, number)| file != "agpr" && number < WORDS);
        let inputs = body.instructions.iter().flat_map(|it| &it.operands).filter_map(|it| it.register()?.words());
        if !inputs.flat_map(|(words, _)| words).all(|word| is_set(&word)) {
            return Err(Reason::Uncallable("it reads registers that get no input"));
        }
        let count = body.results().map(|results| results.len());
        let results = pair.each_ref().map(|it| Some(copies(it.listing.results()?.get(..count?)?)).flatten());
        let [Some(old), Some(new)] = results else {
            return Err(Reason::Uncallable("its exits hand on different registers"));
        };
        let used = pair.iter().flat_map(|it| it.listing.registers()).filter_map(|it| it.words()).flat_map(|it| it.0);
        let used: BTreeSet<(&str, usize)> = used.filter_map(|word| number(&word)).collect();
        if old.len() != new.len() || old.len() > WORDS || used.iter().any(|&(_, number)| number >= RESULTS) {
            return Err(Reason::Uncallable("it has too many registers"));
        }
        let lanes = self.recipe.wave_size(&[]);
        Ok((
            [(&code[0], &old), (&code[1], &new)]
                .map(|(code, copies)| caller::kernel(nth, lanes, code, copies, &used, modes)),
            old.len(),
        ))
    }

    fn compare(
        &self,
        document: &Document,
        nth: usize,
        words: usize,
        pair: &[Variant],
        settings: &Settings,
    ) -> Result<Row, Reason> {
        let (latitude, lanes, mut row) =
            (Latitude::of(&document.body()), self.recipe.wave_size(&[]), self.row(document));
        let inputs = if latitude.has_floats { &FOR_FLOATS[..] } else { &FOR_INTEGERS[..] };
        let rounds = 0..u64::from(self.test.effort) * FOR_INTEGERS.len() as u64;
        let mut has_run = false;
        for (round, input) in rounds.zip(inputs.iter().cycle()) {
            let plan = plan(nth, lanes, settings.seed.wrapping_add(round), input);
            let Ok((right, stored)) = run(&pair[0], &plan, settings)? else { continue };
            has_run = true;
            let differs = match run(&pair[1], &plan, settings)? {
                Ok((found, _)) => difference(&plan, &right, &found, &latitude)?,
                Err(finding) => Some(*finding),
            };
            match (differs, &latitude.open) {
                (Some(_), Some(opcode)) => return Err(Reason::Open(opcode.clone())),
                (Some(finding), None) => return Ok(row.with(finding)),
                (None, _) => {
                    (row.calls, row.values) =
                        (row.calls + u64::from(lanes), row.values + (words * lanes as usize + stored) as u64)
                }
            }
        }
        match row.values {
            0 if has_run => Err(Reason::NothingObservable),
            0 => Err(Reason::Machine("without the passes, it faults or does not end on every input")),
            _ => Ok(row),
        }
    }
}

/// The buffers after a plan's launch and how many words of memory it stored, or else its fault.
type Ran = Result<(Vec<Values>, usize), Box<Finding>>;

fn run(variant: &Variant, plan: &Plan, settings: &Settings) -> Result<Ran, Reason> {
    let lacking = |error: Error| Reason::Binary(error.to_string());
    let mut executor = variant.executable.start(plan, settings).map_err(lacking)?;
    for launch in plan.launches() {
        let outcome = executor.launch(launch).map_err(lacking)?;
        outcome.unsupported.map_or(Ok(()), |reached| Err(Reason::Binary(reached.what)))?;
        if let Some(finding) = outcome.findings.into_iter().next() {
            return Ok(Err(Finding {
                kind: finding.kind,
                message: format!("only with the passes, {}", finding.message),
                ..Finding::default()
            }
            .into()));
        }
    }
    let stored = (0..plan.buffers[1].count).filter(|word| executor.wrote(1, 4 * word..4 * word + 4)).count();
    Ok(Ok((Values::of(&*executor, plan), stored)))
}

/// The first word that differs. It is an error if the only differences are of kinds that may be allowed.
fn difference(plan: &Plan, right: &[Values], found: &[Values], latitude: &Latitude) -> Result<Option<Finding>, Reason> {
    let is_ordinary = |word: u64| {
        f32::from_bits(word as u32).is_normal() && !matches!(word >> 10 & 31, 0 | 31 if latitude.has_halves)
    };
    let mut is_doubtful = false;
    for (at, buffer) in
        plan.buffers.iter().enumerate().filter(|(at, _)| right[*at].first_forbidden(&found[*at], None).is_some())
    {
        for index in 0..buffer.count {
            let Some((old, new)) = right[at].exact(index).zip(found[at].exact(index)).filter(|(old, new)| old != new)
            else {
                continue;
            };
            if latitude.has_floats && !is_ordinary(old) || latitude.has_halves && (old ^ new) & 0xffff == 0 {
                is_doubtful = true;
                continue;
            }
            let place = match &*buffer.name {
                "results" => format!("word {} of the results, in lane {},", index % WORDS, index / WORDS),
                _ => format!("word {index} of memory"),
            };
            let message = format!("{place} is {new:#x} with the passes, and {old:#x} without them");
            return Ok(Some(Finding { kind: Kind::Mismatch, message, ..Finding::default() }));
        }
    }
    if is_doubtful { Err(Reason::Open("an operation on floats or halves".into())) } else { Ok(None) }
}
