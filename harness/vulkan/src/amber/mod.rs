//! The compute part of Amber's two languages, AmberScript and VkScript.

mod amberscript;
mod shape;
mod vkscript;
mod words;

use std::cmp::Ordering;
use std::path::Path;

use wavecheck_plan::Place;
use wavecheck_session::{Binary, Error, Finding, Report, Settings};
use wavecheck_toolchain::{self as toolchain, Options, ShaderLanguage, assemble_spirv, optimise_spirv};

use self::shape::Shape;
use crate::dispatch::{Dispatch, Memory, Pipeline};
use crate::{Problem, number};

/// A script whose names all resolve, and whose expectations lie inside their buffers.
#[derive(Debug, Default)]
pub struct Script {
    shaders: Vec<Shader>,
    memory: Memory,
    pipelines: Vec<Program>,
    steps: Vec<(Place, Step)>,
}

#[derive(Debug)]
struct Shader {
    place: Place,
    /// `None` for SPIR-V's own text.
    language: Option<ShaderLanguage>,
    environment: String,
    text: String,
}

#[derive(Debug, Default)]
struct Program {
    shader: usize,
    passes: Option<String>,
    push_constants: Option<usize>,
    pipeline: Pipeline,
}

#[derive(Clone, Debug)]
enum Step {
    Run { program: usize, groups: [u32; 3] },
    Write { buffer: usize, offset: usize, bytes: Vec<u8> },
    Copy { from: usize, to: usize },
    Expect(Probe),
    ExpectSame { buffer: usize, other: usize, shape: Shape },
}

#[derive(Clone, Debug)]
struct Probe {
    buffer: usize,
    offset: usize,
    shape: Shape,
    /// The outcomes of comparing a value with the one given that pass, where `None` is unordered.
    passing: &'static [Option<Ordering>],
    /// How far off a value may be and be equal, and whether that is in per cent.
    tolerance: Option<(f64, bool)>,
    values: Vec<String>,
}

impl Script {
    /// `path` names it in errors, and anchors the files that it reads.
    pub fn parse(text: &str, path: &Path) -> Result<Script, Error> {
        let is_amber = text.trim_start().starts_with("#!amber") || !text.lines().any(|line| line.trim() == "[test]");
        let script = if is_amber { amberscript::parse(text, path) } else { vkscript::parse(text, path) }?;
        for (place, step) in &script.steps {
            let Step::Expect(probe) = step else { continue };
            let ((name, bytes), last) = (&script.memory.0[probe.buffer], probe.shape.offset(probe.values.len() - 1));
            let needed = probe.offset.saturating_add(last + probe.shape.ty.size());
            if needed > bytes.len() {
                return Err(Problem::TooSmall { name: name.clone(), bytes: bytes.len(), needed }.at(place));
            }
        }
        if !script.steps.iter().any(|(_, step)| matches!(step, Step::Run { .. })) {
            return Err(Error::from(Problem::Missing("RUN")).within(path.display()));
        }
        Ok(script)
    }

    pub fn run(&self, options: &Options, settings: &Settings) -> Report {
        let mut report = Report::default();
        if let Err(error) = self.follow(options, settings, &mut report) {
            match error.crash() {
                Some(crash) => report.findings.push(Finding::crash("vulkan".into(), crash)),
                None => report.stop(error),
            }
        }
        report
    }

    fn follow(&self, options: &Options, settings: &Settings, report: &mut Report) -> Result<(), Error> {
        let build = |program: &Program| self.shaders[program.shader].build(program.passes.as_deref(), options);
        let (modules, mut memory) =
            (self.pipelines.iter().map(build).collect::<Result<Vec<_>, _>>()?, self.memory.clone());
        for (place, step) in &self.steps {
            let (buffer, (checked, wrong)) = match *step {
                Step::Run { program, groups } => {
                    let (module, program) = (&modules[program], &self.pipelines[program]);
                    let push_constants = &program.push_constants.map(|it| memory.0[it].1.clone()).unwrap_or_default();
                    let dispatch = Dispatch { place, module, pipeline: &program.pipeline, push_constants, groups };
                    if dispatch.run(&mut memory, settings, report)? { continue } else { break }
                }
                Step::Write { buffer, offset, ref bytes } => {
                    memory.0[buffer].1[offset..][..bytes.len()].copy_from_slice(bytes);
                    continue;
                }
                Step::Copy { from, to } => {
                    memory.0[to].1 = memory.0[from].1.clone();
                    continue;
                }
                Step::Expect(ref probe) => (probe.buffer, (probe.values.len(), probe.check(&memory.0[probe.buffer].1))),
                Step::ExpectSame { buffer, other, shape } => {
                    (buffer, difference(shape, &memory.0[buffer].1, &memory.0[other]))
                }
            };
            report.coverage.get_or_insert_default().values_expected += checked as u64;
            let name = &memory.0[buffer].0;
            report.findings.extend(wrong.map(|problem| Finding {
                message: format!("`{name}` {problem}"),
                statement: Some(place.to_string()),
                buffer: Some(name.clone()),
                ..Finding::default()
            }));
        }
        Ok(())
    }
}

impl Shader {
    fn build(&self, passes: Option<&str>, options: &Options) -> Result<Binary, Error> {
        // With as many lines before it, a tool's messages have the script's own numbers.
        let (path, text) = (Path::new(&*self.place.file), "\n".repeat(self.place.line) + &self.text);
        let mut module = match self.language {
            Some(language) => {
                // GLSL ES wants its version on the very first line.
                let text = if self.text.contains(" es") { self.text.trim_start() } else { &text };
                toolchain::Shader { language, text, path, environment: &self.environment }.compile(options)?
            }
            None => assemble_spirv(&text, &self.place.file, options)?,
        };
        for passes in passes.into_iter().chain(options.passes.as_deref()) {
            module = optimise_spirv(&module, passes, path, options)?;
        }
        Ok(Binary { name: self.place.to_string(), modules: vec![module] })
    }
}

impl Probe {
    /// What is wrong with the first value that fails.
    fn check(&self, bytes: &[u8]) -> Option<String> {
        let ty = self.shape.ty;
        self.values.iter().enumerate().find_map(|(index, text)| {
            let at = self.offset + self.shape.offset(index);
            let Some(got) = bytes.get(at..at + ty.size()).map(|bytes| ty.load(bytes, 0)) else {
                return Some(format!("has no byte {at}"));
            };
            // Amber compares a half as a single.
            let given = if ty == wavecheck_plan::Type::F16 { wavecheck_plan::Type::F32 } else { ty };
            let wanted = number::encode(given, text)?;
            let (x, y) = (number::to_real(ty, got), number::to_real(given, wanted));
            // Amber takes floats to be equal within a millionth of a per cent, which only a double can be.
            let is_equality = self.passing == [Some(Ordering::Equal)] || self.passing.contains(&None);
            let tolerance = self.tolerance.or((ty.is_float() && is_equality && y.is_finite()).then_some((1e-6, true)));
            let slack =
                tolerance.map(|(amount, is_relative)| if is_relative { amount / 100.0 * y.abs() } else { amount });
            let order = match () {
                () if slack.is_some_and(|slack| (x - y).abs() <= slack) || x.is_nan() && y.is_nan() => {
                    Some(Ordering::Equal)
                }
                () if ty.is_float() => x.partial_cmp(&y),
                () => Some(number::to_integer(ty, got).cmp(&number::to_integer(ty, wanted))),
            };
            (!self.passing.contains(&order))
                .then(|| format!("has {} at byte {at}, which fails against {text}", ty.show(got)))
        })
    }
}

/// How many values there are, and where they first differ from another buffer's.
fn difference(shape: Shape, bytes: &[u8], (name, other): &(String, Vec<u8>)) -> (usize, Option<String>) {
    let (ty, count) = (shape.ty, bytes.len() / shape.ty.size());
    if bytes.len() != other.len() {
        return (0, Some(format!("has {} bytes, and `{name}` has {}", bytes.len(), other.len())));
    }
    let describe = |at| {
        let [got, wanted] = [bytes, other].map(|bytes| ty.show(ty.load(bytes, at)));
        format!("has {got} at byte {}, where `{name}` has {wanted}", at * ty.size())
    };
    (count, (0..count).find(|&at| ty.load(bytes, at) != ty.load(other, at)).map(describe))
}

/// The outcomes that pass a comparison, which AmberScript and VkScript each have a name for.
fn comparison(name: &str) -> Option<&'static [Option<Ordering>]> {
    use Ordering::*;
    Some(match name {
        "EQ" | "==" | "~=" => &[Some(Equal)],
        "NE" | "!=" => &[Some(Less), Some(Greater), None],
        "LT" | "<" => &[Some(Less)],
        "LE" | "<=" => &[Some(Less), Some(Equal)],
        "GT" | ">" => &[Some(Greater)],
        "GE" | ">=" => &[Some(Greater), Some(Equal)],
        _ => return None,
    })
}
