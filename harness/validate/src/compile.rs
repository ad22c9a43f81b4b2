//! Running a recipe's tools. What they refuse is set aside, so that it costs no other function its verdict.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use wavecheck_llvm_ir::{Function, Item, Module, Name, Value};
use wavecheck_session::{Binary, Error, Finding};
use wavecheck_toolchain::{self as toolchain, BadInput, Job, Product, Source, Target, retarget, shaders_as_kernels};

use crate::habits::{self, Sink};
use crate::recipe::{Line, plain_triple, runnable};
use crate::{Reason, Recipe, Request, Row};

/// How many times the tools may fail on parts of one module before the rest is given up.
const MAX_FAILURES: usize = 200;

pub struct Compiled<'a> {
    /// As both sides get it, but that a shader is a kernel here.
    pub module: Module,
    pub sink: Sink,
    pub parts: Vec<Part<'a>>,
    pub refused: Vec<Row>,
    pub notes: Vec<String>,
}

/// A binary, and the functions to judge in it.
pub struct Part<'a> {
    pub binary: Vec<u8>,
    /// For each function, the attributes by which `opt` has dropped its implicit inputs. Those move the others.
    pub dropped_inputs: HashMap<Name, Vec<String>>,
    pub functions: Vec<&'a Function>,
}

pub fn compile<'a>(request: &Request, recipe: &Recipe, wanted: &[&'a Function]) -> Result<Compiled<'a>, Error> {
    let compiled = compile_with(request, recipe, wanted, &HashSet::new())?;
    // Only the SPIR-V back end knows which declared functions are its built-ins. It imports the others.
    let imports = |part: &Part| {
        let binary = Binary { name: recipe.name.clone(), modules: vec![part.binary.clone()] };
        binary.imported_functions()
    };
    let is_declared = |name: &String| compiled.module.functions().any(|it| !it.is_defined() && it.name == **name);
    let is_spirv = recipe.build.target.is_spirv();
    let imported: HashSet<String> =
        compiled.parts.iter().filter(|_| is_spirv).flat_map(imports).filter(is_declared).collect();
    if imported.is_empty() { Ok(compiled) } else { compile_with(request, recipe, wanted, &imported) }
}

fn compile_with<'a>(
    request: &Request,
    recipe: &Recipe,
    wanted: &[&'a Function],
    imported: &HashSet<String>,
) -> Result<Compiled<'a>, Error> {
    let mut module = request.module.clone();
    let obstacle = suit(&mut module, recipe).err();
    // The records that make habits observable are reached by their addresses, which a shader has no way to use.
    let sink = match recipe.build.target {
        Target::Vulkan => Sink::default(),
        _ => habits::rewrite(&mut module, recipe, imported, request.keeps_unused),
    };
    let mut compiled = Compiled { module, sink, parts: Vec::new(), refused: Vec::new(), notes: Vec::new() };
    let row = |function: &Function| Row::new(request, recipe, function);
    if let Some(obstacle) = obstacle {
        compiled
            .refused
            .extend(wanted.iter().map(|function| row(function).because(Reason::NotPortable(obstacle.clone()))));
        return Ok(compiled);
    }
    let mut tools = Tools { job: Job::new(&recipe.build)?, line: recipe.line.clone(), notes: Vec::new() };
    let (mut pending, mut failures) = (vec![wanted.to_vec()], 0);
    while let Some(functions) = pending.pop() {
        let whole = failures == 0 && request.functions.is_empty();
        let error =
            match if whole { tools.run(&compiled.module) } else { tools.run(&only(&compiled.module, &functions)) } {
                Ok((binary, optimised)) => {
                    let has_inputs = recipe.runs_passes() && !recipe.build.target.is_spirv();
                    let dropped_inputs = if has_inputs { tools.dropped_inputs(&optimised)? } else { HashMap::new() };
                    compiled.parts.push(Part { binary, dropped_inputs, functions });
                    continue;
                }
                Err(
                    error @ (toolchain::Error::Crash(_)
                    | toolchain::Error::BadInput(BadInput::Rejected { .. } | BadInput::NoBackEnd { .. })),
                ) => error,
                Err(error) => return Err(error.into()),
            };
        failures += 1;
        let is_everyones = failures == 1 && tools.run(&only(&compiled.module, &[])).is_err();
        if is_everyones || failures > MAX_FAILURES || functions.len() == 1 && !whole {
            compiled.refused.extend(
                functions
                    .iter()
                    .map(|function| refusal(row(function), &error, recipe, is_everyones || functions.len() > 1)),
            );
            continue;
        }
        // The tools most often name the function, though its callers and those after it may fail too.
        let is_named = |function: &&Function| {
            ["'@{}'", "in function {} ", "in function: {})", "In function: {}\n"]
                .iter()
                .any(|form| error.stderr().contains(&form.replace("{}", &function.name.text())))
        };
        let (named, rest): (Vec<&Function>, Vec<&Function>) = functions.iter().copied().partition(is_named);
        match named.is_empty() {
            true => pending.extend(rest.chunks(rest.len().div_ceil(2)).map(Vec::from)),
            false => pending
                .extend(named.into_iter().map(|function| vec![function]).chain((!rest.is_empty()).then_some(rest))),
        }
    }
    shaders_as_kernels(&mut compiled.module);
    Ok(Compiled { notes: tools.notes, ..compiled })
}

/// Respells what an older toolchain would not read, or retargets the module for a build that it was not written for.
fn suit(module: &mut Module, recipe: &Recipe) -> Result<(), toolchain::Obstacle> {
    module.triple = module.triple.as_deref().map(|triple| plain_triple(triple).0);
    module.edit_function_attributes(|attributes| {
        attributes.respell_denormals();
        if attributes.string("target-cpu").is_some_and(|processor| runnable(processor).is_none()) {
            attributes.remove("target-cpu");
        }
    });
    let Some(line) = &recipe.line else {
        return if recipe.build.target == Target::Vulkan { Ok(()) } else { retarget(module, &recipe.build) };
    };
    module.triple = Some(line.triple.clone());
    // `llc` replaces the layout, so `opt` must not work with another.
    module.data_layout = module.data_layout.take().filter(|layout| layout.split('-').any(|part| part.starts_with('P')));
    Ok(())
}

/// The module with just these functions, and what they need.
pub fn only(module: &Module, functions: &[&Function]) -> Module {
    let items: HashMap<&Name, &Item> = module.items.iter().filter_map(|item| Some((item.symbol()?, item))).collect();
    let (mut needed, mut pending) = (HashSet::new(), Vec::from_iter(functions.iter().map(|function| &function.name)));
    while let Some(name) = pending.pop() {
        if let Some(item) = items.get(name).filter(|_| needed.insert(name)) {
            item.each_value(&mut |value| {
                pending.extend(if let Value::Global(name) = value { Some(name) } else { None })
            });
        }
    }
    // Metadata may name any function, so the others stay as declarations.
    let kept = module.items.iter().filter_map(|item| match item {
        _ if item.symbol().is_none_or(|name| needed.contains(name)) => Some(item.clone()),
        Item::Function(function) => {
            let mut declared = Function { blocks: Vec::new(), ..function.clone() };
            declared.make_declaration();
            Some(Item::Function(declared))
        }
        _ => None,
    });
    Module { triple: module.triple.clone(), data_layout: module.data_layout.clone(), items: kept.collect() }
}

/// A crash on one function is a finding. A compiler that says it cannot do something may just be older than the test.
fn refusal(row: Row, error: &toolchain::Error, recipe: &Recipe, is_shared: bool) -> Row {
    match error {
        toolchain::Error::Crash(crash) if !is_shared && !crash.reason.contains("LLVM ERROR") => {
            row.with(Finding::crash(recipe.name.clone(), crash))
        }
        _ => row.because(complaint(error)),
    }
}

pub fn complaint(error: &toolchain::Error) -> Reason {
    let (tool, complaint) = match error {
        toolchain::Error::Crash(crash) => (crash.tool.clone(), crash.reason.clone()),
        toolchain::Error::BadInput(BadInput::Rejected { tool, stderr }) => {
            let first = stderr
                .lines()
                .find(|line| line.contains("error") || line.contains("ERROR"))
                .or(stderr.lines().next())
                .unwrap_or_default();
            (tool.clone(), first.rsplit_once("error: ").map_or(first, |(_, complaint)| complaint).into())
        }
        other => ("the toolchain".into(), other.to_string()),
    };
    Reason::Refused { tool, complaint: complaint.chars().take(200).collect() }
}

struct Tools<'a> {
    job: Job<'a>,
    line: Option<Line>,
    notes: Vec<String>,
}

impl Tools<'_> {
    fn dropped_inputs(&self, ir: &Path) -> Result<HashMap<Name, Vec<String>>, toolchain::Error> {
        let module = self.job.module(&Source::open(ir)?)?;
        let dropped = |function: &Function| {
            let attributes = module.expanded(&function.attributes);
            attributes.strings().map(|(key, _)| key.to_owned()).filter(|key| key.starts_with("amdgpu-no-")).collect()
        };
        Ok(module.functions().map(|function| (function.name.clone(), dropped(function))).collect())
    }

    /// Gives the binary, and the file that `llc` made it of.
    fn run(&mut self, module: &Module) -> Result<(Vec<u8>, PathBuf), toolchain::Error> {
        let mut ir = self.job.write("ll", &module.on_its_lines())?;
        if module.data_layout.is_some() {
            // Printing the module spells out what its layout implies, before llc replaces that layout.
            ir = self.job.step(self.job.tool("opt")?.arg("-S").arg(&ir), "ll")?.path;
        }
        let Some(line) = &mut self.line else {
            if let Some(passes) = &self.job.build.options.passes {
                ir = self.job.middle_end(&ir, passes, &[])?.path;
            }
            return Ok((self.job.codegen(&ir, &[])?.bytes()?, ir));
        };
        for flags in &line.opt_stages {
            ir = self.job.step(self.job.tool("opt")?.args(flags).arg(&ir), "bc")?.path;
        }
        loop {
            let outcome = object(&self.job, line, &ir);
            let is_unknown = |flag: &String| {
                outcome
                    .as_ref()
                    .is_err_and(|error| error.stderr().contains(&format!("Unknown command line argument '{flag}'")))
            };
            let Some(unknown) = line.llc_flags.iter().position(is_unknown) else { return Ok((outcome?.bytes()?, ir)) };
            self.notes.push(format!("this llc has no {}, so that is left out", line.llc_flags.remove(unknown)));
        }
    }
}

/// Most tests ask `llc` for assembly. So where it crashes only when it writes an object, `llvm-mc` makes one of that.
fn object(job: &Job, line: &Line, ir: &Path) -> Result<Product, toolchain::Error> {
    let llc = |kind: &str, extension| {
        let mut llc = job.tool("llc")?;
        job.step(llc.arg(format!("-mtriple={}", line.triple)).args(&line.llc_flags).arg(kind).arg(ir), extension)
    };
    let crash = match llc("-filetype=obj", "o") {
        Err(toolchain::Error::Crash(crash)) if !job.build.target.is_spirv() && !crash.reason.contains("LLVM ERROR") => {
            crash
        }
        outcome => return outcome,
    };
    let assembled = || {
        let (assembly, mut assembler) = (llc("-filetype=asm", "s")?, job.tool("llvm-mc")?);
        let is_shared = |flag: &&String| ["-mcpu=", "-mattr="].iter().any(|start| flag.starts_with(start));
        assembler.arg(format!("-triple={}", line.triple)).args(line.llc_flags.iter().filter(is_shared));
        job.step(assembler.arg("-filetype=obj").arg(assembly.path), "o")
    };
    assembled().map_err(|_: toolchain::Error| toolchain::Error::Crash(crash))
}
