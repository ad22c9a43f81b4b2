//! The builds that a test's RUN lines make.

use std::path::Path;

use wavecheck_llvm_ir::{Attributes, Item, Module};
use wavecheck_reference::Options;
use wavecheck_suite::WrittenCommand;
use wavecheck_toolchain::{Build, Gpu, Opt, Target};

use crate::signature::Kind;

/// The oldest processor that we run. It stands in for older ones, and for none.
const OLDEST: &str = "gfx803";

/// The names that processors had before they had numbers.
const NICKNAMES: [(&str, &str); 8] = [
    ("carrizo", "gfx801"),
    ("iceland", "gfx802"),
    ("tonga", "gfx802"),
    ("fiji", "gfx803"),
    ("polaris10", "gfx803"),
    ("polaris11", "gfx803"),
    ("tongapro", "gfx805"),
    ("stoney", "gfx810"),
];

/// Flags that keep `llc` from making a whole binary, by how their names start.
const STOPS_EARLY: [&str; 8] = ["stop-", "start-", "run-pass", "passes", "print-pipeline", "version", "help", "x"];

/// Flags that only say what to print, or where.
const PRINTS: [&str; 16] = [
    "o",
    "S",
    "filetype",
    "asm-verbose",
    "asm-show-inst",
    "show-mc-encoding",
    "debug",
    "debug-only",
    "debug-pass",
    "stats",
    "print-after",
    "print-before",
    "print-after-all",
    "pass-remarks",
    "pass-remarks-missed",
    "pass-remarks-output",
];

/// Flags whose value may be the next word.
const TAKES_VALUE: [&str; 13] = [
    "o",
    "mtriple",
    "march",
    "mcpu",
    "mattr",
    "filetype",
    "passes",
    "O",
    "stop-after",
    "stop-before",
    "run-pass",
    "debug-only",
    "spirv-ext",
];

/// One way to get from a file to a binary.
#[derive(Clone)]
pub struct Recipe {
    /// What reports call it.
    pub name: String,
    /// The toolchain, and the nearest target that the command line has.
    pub build: Build,
    /// How it departs from its RUN line.
    pub note: Option<String>,
    /// `None` for a build that flags describe, which retargets the module as `cross` does.
    pub(crate) line: Option<Line>,
}

/// The commands of a RUN line, without their inputs and outputs.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Line {
    pub triple: String,
    pub opt_stages: Vec<Vec<String>>,
    pub llc_flags: Vec<String>,
}

#[derive(Default)]
pub struct Recipes {
    pub all: Vec<Recipe>,
    /// How many `llc` commands expect an error, stop early, or are for another back end.
    pub skipped: usize,
}

/// A command's flags as names and values, and the files that it names.
pub(crate) fn flags_and_files(words: &[String]) -> (Vec<(&str, Option<&str>)>, Vec<&str>) {
    let (mut flags, mut files, mut words) = (Vec::new(), Vec::new(), words.iter().map(String::as_str).peekable());
    while let Some(word) = words.next() {
        match word.strip_prefix('-').map(|flag| flag.strip_prefix('-').unwrap_or(flag)) {
            Some("") => {}
            Some(flag) => flags.push(match flag.split_once('=') {
                Some((name, value)) => (name, Some(value)),
                None => (
                    flag,
                    words.next_if(|next| {
                        TAKES_VALUE.contains(&flag) || !next.starts_with(['-', '%']) && !next.contains(['.', '/'])
                    }),
                ),
            }),
            None => files.push(word),
        }
    }
    (flags, files)
}

pub(crate) fn spelt((name, value): &(&str, Option<&str>)) -> String {
    value.map_or_else(|| format!("-{name}"), |value| format!("-{name}={value}"))
}

/// A triple in the spelling that every version takes, and the processor that it names, as in `amdgpu9.0a`.
pub(crate) fn plain_triple(triple: &str) -> (String, Option<String>) {
    let (arch, rest) = triple.split_at(triple.find('-').unwrap_or(triple.len()));
    let Some(version) = arch.strip_prefix("amdgpu") else {
        let arch = match arch {
            "spir" => "spirv32",
            "spir64" => "spirv64",
            other => other,
        };
        return (format!("{arch}{rest}"), None);
    };
    let processor = match version.split_once('.') {
        Some((major, minor)) if minor.len() == 2 => Some(format!("gfx{major}{minor}")),
        Some((major, minor)) => Some(format!("gfx{major}-{minor}-generic")),
        None if version.parse().is_ok_and(|major: u32| major >= 9) => Some(format!("gfx{version}-generic")),
        None => (!version.is_empty()).then(|| format!("gfx{version}00")),
    };
    (format!("amdgcn{rest}"), processor)
}

/// The processor that stands for one, if we run that one itself.
pub(crate) fn runnable(processor: &str) -> Option<&str> {
    let number = NICKNAMES.iter().find(|(name, _)| *name == processor).map_or(processor, |(_, number)| number);
    (number.starts_with("gfx") && !["gfx6", "gfx7", "gfx800"].iter().any(|old| number.starts_with(old)))
        .then_some(number)
}

/// The file that `llc` reads with these arguments, unless it reads its standard input.
pub fn llc_input(arguments: &[String]) -> Option<&str> {
    flags_and_files(arguments).1.first().copied()
}

/// Whether `llc` compiles IR to the end with these arguments.
pub fn llc_compiles(arguments: &[String]) -> bool {
    let stops_early =
        |name: &str| STOPS_EARLY.iter().any(|start| name == *start || start.len() > 1 && name.starts_with(start));
    !flags_and_files(arguments).0.iter().any(|(name, _)| stops_early(name))
}

/// What to build a module for when no RUN line says: what its triple names, or else everything.
pub fn default_targets(module: &Module) -> Vec<Target> {
    if module.triple.as_ref().is_some_and(|triple| triple.contains("vulkan")) {
        return vec![Target::Vulkan];
    }
    let (triple, named) = plain_triple(module.triple.as_deref().unwrap_or_default());
    let gpus = Target::defaults().into_iter().filter(|target| !target.is_spirv());
    match triple.split('-').next().unwrap_or_default() {
        "amdgcn" => {
            let own = named.or_else(|| processor_of(module)).and_then(|processor| runnable(&processor)?.parse().ok());
            own.map_or_else(|| gpus.collect(), |target| vec![target])
        }
        arch if arch.starts_with("spirv32") => vec![Target::Spirv32],
        arch if arch.starts_with("spirv64") => {
            vec![if triple.contains("amdhsa") { Target::AmdgcnSpirv } else { Target::Spirv64 }]
        }
        arch if arch == "r600" || arch.starts_with("spirv") => Vec::new(),
        _ => Target::defaults(),
    }
}

fn processor_of(module: &Module) -> Option<String> {
    let groups = module.items.iter().filter_map(|item| match item {
        Item::Attributes(_, members) => Some(members),
        Item::Function(function) => Some(&function.attributes),
        _ => None,
    });
    groups.into_iter().find_map(|attributes| attributes.string("target-cpu")).map(String::from)
}

impl Recipes {
    /// The distinct builds of a test, with the toolchain and options of `base`.
    pub fn of_run_lines(text: &str, module: &Module, base: &Build) -> Recipes {
        let mut recipes = Recipes::default();
        // What each file so far holds: the source after some `opt` stages.
        let mut files = vec![("%s".to_owned(), Vec::new())];
        for pipeline in wavecheck_suite::pipelines_as_written(text) {
            let mut piped = None;
            for WrittenCommand { words, is_inverted, input, output } in &pipeline {
                let Some((program, words)) = words.split_first() else { continue };
                let (flags, named) = flags_and_files(words);
                let held = |name: &str| {
                    files.iter().rev().find(|(file, _)| file == name).map(|(_, stages)| Vec::clone(stages))
                };
                let mut stages =
                    named.first().copied().or(input.as_deref()).map_or(piped.take(), held).filter(|_| !is_inverted);
                match Path::new(program).file_name().and_then(|name| name.to_str()) {
                    Some("llc") => {
                        let recipe = stages.take().and_then(|stages| Recipe::of_llc(words, stages, module, base));
                        recipes.skipped += usize::from(recipe.is_none());
                        recipes.add(recipe);
                    }
                    Some("opt") => {
                        let kept = flags.iter().filter(|(name, _)| !PRINTS.contains(name)).map(|flag| match flag {
                            ("mtriple", Some(triple)) => format!("-mtriple={}", plain_triple(triple).0),
                            other => spelt(other),
                        });
                        let processor = flags.iter().find_map(|flag| {
                            if let ("mtriple", Some(triple)) = flag { plain_triple(triple).1 } else { None }
                        });
                        stages.iter_mut().for_each(|stages| {
                            stages.push(kept.clone().chain(processor.iter().map(|it| format!("-mcpu={it}"))).collect())
                        });
                    }
                    Some("llvm-as" | "llvm-dis" | "cat") => {}
                    _ => stages = None,
                }
                let written =
                    flags.iter().find(|(name, _)| *name == "o").and_then(|(_, file)| *file).or(output.as_deref());
                match (written.filter(|file| *file != "-"), stages) {
                    (Some(file), Some(stages)) => files.push((file.into(), stages)),
                    (Some(file), None) => files.retain(|(name, _)| name != file),
                    (None, stages) => piped = stages,
                }
            }
        }
        recipes
    }

    fn add(&mut self, recipe: Option<Recipe>) {
        let Some(mut recipe) = recipe else { return };
        if self.all.iter().all(|known| known.line != recipe.line) {
            let twins = self.all.iter().filter(|known| known.name.starts_with(&recipe.name)).count();
            if self.all.iter().any(|known| known.name == recipe.name) {
                recipe.name += &format!(" ({})", twins + 1);
            }
            self.all.push(recipe);
        }
    }
}

impl Recipe {
    pub fn of_build(build: Build, name: String) -> Recipe {
        Recipe { name, build, note: None, line: None }
    }

    /// The HSA triple has no shaders, so a module with some is built for PAL's.
    pub fn suited_to(mut self, module: &Module) -> Recipe {
        let Build { target: Target::Amdgpu(gpu), opt, options, .. } = &self.build else { return self };
        let is_graphics = |it: &wavecheck_llvm_ir::Function| {
            Kind::of(it) == Kind::Shader || it.convention.as_deref() == Some("amdgpu_gfx")
        };
        if self.line.is_none() && module.functions().any(|it| it.is_defined() && is_graphics(it)) {
            let level = if *opt == Opt::Os { Opt::O2 } else { *opt };
            let own = Target::Amdgpu(gpu.clone()).machine_flags().into_iter().chain([format!("-{level}")]);
            self.line = Some(Line {
                triple: "amdgcn-amd-amdpal".into(),
                opt_stages: options.passes.iter().map(|passes| vec![format!("-passes={passes}")]).collect(),
                llc_flags: own.chain(options.llc_args.iter().cloned()).collect(),
            });
        }
        self
    }

    /// The build that `llc` makes with these arguments, unless it makes none that we can run.
    pub fn of_llc(arguments: &[String], opt_stages: Vec<Vec<String>>, module: &Module, base: &Build) -> Option<Recipe> {
        let (flags, _) = flags_and_files(arguments);
        let value = |wanted: &str| flags.iter().rev().find(|(name, _)| *name == wanted).and_then(|(_, value)| *value);
        if !llc_compiles(arguments) {
            return None;
        }
        let of_opt = opt_stages.iter().flatten().rev().find_map(|flag| flag.strip_prefix("-mtriple="));
        let (mut triple, named) =
            plain_triple(value("mtriple").or(of_opt).or(module.triple.as_deref()).unwrap_or_default());
        if let Some(arch) = value("march") {
            triple = plain_triple(arch).0 + triple.find('-').map_or("", |at| &triple[at..]);
        }
        let is_dropped =
            |name: &str| PRINTS.contains(&name) || ["mtriple", "march", "mcpu", "verify-machineinstrs"].contains(&name);
        let mut llc_flags: Vec<String> = flags.iter().filter(|(name, _)| !is_dropped(name)).map(spelt).collect();
        let mut shown: Vec<String> =
            opt_stages.iter().map(|_| "after opt".into()).take(1).chain(llc_flags.iter().cloned()).collect();
        let (target, note) = match triple.split('-').next().unwrap_or_default() {
            arch if arch.starts_with("spirv") && triple.contains("vulkan") => {
                shown.insert(0, "vulkan".into());
                (Target::Vulkan, None)
            }
            "amdgcn" => {
                let asked = value("mcpu").map(String::from).or(named).or_else(|| processor_of(module));
                let processor = asked.as_deref().and_then(runnable);
                let note = processor
                    .is_none()
                    .then(|| format!("{OLDEST} stands in for {}", asked.as_deref().unwrap_or("the default processor")));
                let processor = processor.unwrap_or(OLDEST).to_owned();
                llc_flags.insert(0, format!("-mcpu={processor}"));
                let system = triple.split('-').nth(2).filter(|system| !["", "unknown", "amdhsa"].contains(system));
                shown.splice(..0, [processor.clone()].into_iter().chain(system.map(String::from)));
                (Target::Amdgpu(Gpu { processor, wave64: false, features: Vec::new() }), note)
            }
            arch if arch.starts_with("spirv32") || arch.starts_with("spirv64") => {
                shown.insert(0, arch.into());
                let wide = if triple.contains("amdhsa") { Target::AmdgcnSpirv } else { Target::Spirv64 };
                (if arch.starts_with("spirv32") { Target::Spirv32 } else { wide }, None)
            }
            _ => return None,
        };
        llc_flags.extend(base.options.llc_args.iter().cloned());
        let line = Some(Line { triple, opt_stages, llc_flags });
        Some(Recipe { name: shown.join(" "), build: Build { target, ..base.clone() }, note, line })
    }

    /// The nearest build that flags can name. It has the line's flags for `llc`, but the usual triple.
    pub fn as_build(&self) -> Build {
        let mut build = self.build.clone();
        let Some(line) = &self.line else { return build };
        let level = line
            .llc_flags
            .iter()
            .rev()
            .find_map(|flag| flag.strip_prefix("-O")?.trim_start_matches('=').parse::<u8>().ok());
        build.opt = level.and_then(|level| format!("O{level}").parse().ok()).unwrap_or(build.opt);
        let is_kept = |flag: &&String| !flag.starts_with("-mcpu=") && !flag.starts_with("-O");
        build.options.llc_args = line.llc_flags.iter().filter(is_kept).cloned().collect();
        let passes: Vec<&str> =
            line.opt_stages.iter().flatten().filter_map(|flag| flag.strip_prefix("-passes=")).collect();
        build.options.passes = (!passes.is_empty()).then(|| passes.join(","));
        if let Target::Amdgpu(gpu) = &mut build.target {
            gpu.wave64 = self.wave_size(&[]) != gpu.wave_size();
        }
        build
    }

    pub fn triple(&self) -> String {
        self.line.as_ref().map_or_else(|| self.build.target.triple(), |line| line.triple.clone())
    }

    /// Whether `opt` runs before the back end.
    pub(crate) fn runs_passes(&self) -> bool {
        self.line.as_ref().map_or(self.build.options.passes.is_some(), |line| !line.opt_stages.is_empty())
    }

    fn llc_flags(&self) -> &[String] {
        self.line.as_ref().map_or(&self.build.options.llc_args, |line| &line.llc_flags)
    }

    /// Those of the command line, with commas between.
    pub(crate) fn features(&self) -> String {
        let given = wavecheck_toolchain::features_in(self.llc_flags());
        let is_wide = matches!(&self.build.target, Target::Amdgpu(gpu) if gpu.wave64);
        is_wide.then_some("+wavefrontsize64").into_iter().chain(given).collect::<Vec<_>>().join(",")
    }

    /// Of a function with these attributes. The command line's features come last, so they win.
    pub(crate) fn wave_size(&self, attributes: &[Attributes]) -> u32 {
        let Target::Amdgpu(gpu) = &self.build.target else { return 32 };
        let own = attributes
            .iter()
            .filter_map(|attributes| attributes.string("target-features"))
            .collect::<Vec<_>>()
            .join(",");
        let all = format!("{own},{}", self.features());
        let stated = all.rsplit(',').find_map(|feature| feature.strip_prefix("+wavefrontsize")?.parse().ok());
        stated.filter(|size| gpu.generation() >= 10 && [32, 64].contains(size)).unwrap_or(gpu.wave_size())
    }

    pub(crate) fn options(&self, wave_size: u32) -> Options {
        let mut options = Options::new(&self.triple(), wave_size);
        if let Target::Amdgpu(gpu) = &self.build.target {
            (options.generation, options.chip) = (gpu.generation(), wavecheck_reference::Chip::of(&gpu.processor));
        }
        options.may_keep_denormals = self.build.target.is_spirv();
        options.is_optimised = self.runs_passes();
        wavecheck_session::assume_flags(&mut options, self.llc_flags());
        options
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use wavecheck_toolchain::Llvm;

    use super::*;

    const LINES: &str = "\
        ; RUN: llc -mtriple=amdgpu9.0a-amd-amdhsa -verify-machineinstrs< %s | FileCheck %s\n\
        ; RUN: llc -mtriple amdgcn-amd-amdhsa --mcpu gfx90a %s -o - -filetype=obj | llvm-readobj -\n\
        ; RUN: not llc -mtriple=amdgcn -mcpu=gfx906 < %s\n\
        ; RUN: llc -mtriple=amdgcn -mcpu=gfx906 -stop-after=finalize-isel < %s\n\
        ; RUN: llc -mtriple=r600 -mcpu=cypress < %s\n\
        ; RUN: opt -S -passes=instcombine %s -o %t.ll\n\
        ; RUN: llc -global-isel -march=amdgcn \\\n\
        ; RUN:   -mcpu=tahiti < %t.ll\n\
        ; RUN: sed s/a/b/ %s | llc -mtriple=amdgcn -mcpu=gfx942\n\
        ; DEFINE: %{flags} = -O0 -mtriple=spirv32-unknown-unknown\n\
        ; RUN: %if spirv-tools %{ llc %{flags} %s -o - -filetype=obj | spirv-val %}\n\
        ; RUN: llc -mtriple=amdgpu10.3--amdpal < %s\n";

    fn recipes(text: &str) -> Recipes {
        let base = Build {
            llvm: Llvm::absent(),
            target: Target::Reference,
            opt: Default::default(),
            options: Default::default(),
        };
        Recipes::of_run_lines(text, &Module::default(), &base)
    }

    #[test]
    fn each_distinct_whole_build_is_read() {
        let Recipes { all, skipped } = recipes(LINES);
        let names: Vec<&str> = all.iter().map(|recipe| recipe.name.as_str()).collect();
        assert_eq!(names, ["gfx90a", "gfx803 after opt -global-isel", "spirv32 -O0", "gfx10-3-generic amdpal"]);
        assert_eq!(all[1].note.as_deref(), Some("gfx803 stands in for tahiti"));
        assert_eq!(all[1].line.as_ref().unwrap().opt_stages, [["-passes=instcombine"]]);
        assert_eq!(skipped, 4);
    }

    proptest! {
        #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn damaged_lines_never_panic(at in 0..LINES.len(), cut in 0..20usize, piece in "[-=%{}<>|.a-z0-9 é]{0,6}") {
            let text = format!("{}{piece}{}", &LINES[..at], &LINES[LINES.len().min(at + cut)..]);
            recipes(&text).all.iter().for_each(|recipe| _ = recipe.options(recipe.wave_size(&[])));
        }
    }
}
