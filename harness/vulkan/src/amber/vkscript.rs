//! Reads VkScript, Amber's older language, which has one pipeline and makes buffers by naming their bindings.

use std::collections::BTreeMap;
use std::path::Path;

use wavecheck_session::Error;
use wavecheck_toolchain::ShaderLanguage;

use super::shape::Shape;
use super::words::Words;
use super::{Probe, Program, Script, Shader, Step, comparison};
use crate::Problem;
use crate::dispatch::Resource;

/// Features whose instructions we lack, so that a script which needs one says so before any tool sees its shader.
const LACKING: [&str; 7] =
    ["longvector", "long_vector", "cooperativevector", "cooperativematrix2", "cooperative_vector", "ray", "sparse"];

pub fn require(feature: &str, words: &Words) -> Result<(), Error> {
    let name = feature.to_lowercase().replace("array", "");
    if LACKING.iter().any(|part| name.contains(part)) {
        Err(words.unsupported(format!("the feature {feature}")))
    } else {
        Ok(())
    }
}

struct Parser<'a> {
    words: Words<'a>,
    script: Script,
    program: Program,
    tolerance: Option<(f64, bool)>,
    /// For each buffer that a command has sized, the count. Amber takes it for elements of the type that first uses it.
    counts: BTreeMap<usize, usize>,
    shapes: BTreeMap<usize, Shape>,
}

pub fn parse(text: &str, path: &Path) -> Result<Script, Error> {
    let mut parser = Parser {
        words: Words::new(text, path),
        script: Script::default(),
        program: Program::default(),
        tolerance: None,
        counts: BTreeMap::new(),
        shapes: BTreeMap::new(),
    };
    parser.program.pipeline.entry = "main".into();
    let mut section = String::new();
    while let Some(word) = parser.words.next_line()? {
        if word.starts_with('[') {
            section = [vec![word], parser.words.rest()].concat().join(" ");
            parser.section(&section)?;
        } else if section == "[test]" {
            parser.command(word)?;
        } else if section == "[require]" {
            parser.words.rest();
            require(word, &parser.words)?;
        } else {
            return Err(parser.words.found("a section", word));
        }
    }
    if parser.script.shaders.is_empty() {
        return Err(Error::from(Problem::Missing("[compute shader]")).within(path.display()));
    }
    for (buffer, count) in parser.counts {
        let bytes = parser.shapes.get(&buffer).map_or(count, |shape| shape.size(count.saturating_mul(shape.scalars())));
        parser.script.memory.grow(buffer, bytes).map_err(|problem| Error::from(problem).within(path.display()))?;
    }
    Ok(Script { pipelines: vec![parser.program], ..parser.script })
}

impl Parser<'_> {
    fn section(&mut self, heading: &str) -> Result<(), Error> {
        let place = self.words.place.clone();
        let language = match heading {
            "[test]" | "[require]" => return Ok(()),
            "[compute shader]" => Some(ShaderLanguage::Glsl),
            "[compute shader spirv]" | "[comment]" => None,
            _ => return Err(self.words.unsupported(format!("the section {heading}"))),
        };
        let text =
            self.words.text_until(|line| line.starts_with('[') && line.ends_with(']') && !line.starts_with("[["));
        // Amber drops a line that starts with `#` from assembly, where it could mean nothing.
        let kept = |line| if language.is_none() && str::starts_with(line, '#') { "" } else { line };
        let text = text.lines().map(kept).collect::<Vec<_>>().join("\n");
        self.script.shaders.extend((heading != "[comment]").then(|| Shader {
            place,
            language,
            environment: "spirv1.0".into(),
            text,
        }));
        Ok(())
    }

    fn command(&mut self, command: &str) -> Result<(), Error> {
        let step = match command {
            "compute" if self.words.eat("entrypoint") => {
                self.program.pipeline.entry = self.words.name()?.into();
                return Ok(());
            }
            "compute" => Step::Run { program: 0, groups: self.words.groups()? },
            "tolerance" => return self.words.tolerance().map(|tolerance| self.tolerance = Some(tolerance)),
            "ssbo" => {
                let buffer = self.binding()?;
                if !self.words.eat("subdata") {
                    return self.words.count().map(|count| _ = self.counts.insert(buffer, count as usize));
                }
                self.write(buffer, false)?
            }
            "uniform" if self.words.eat("ubo") => self.binding().and_then(|buffer| self.write(buffer, true))?,
            "uniform" => {
                let buffer = self.program.push_constants.map_or_else(|| self.allocate("push constants"), Ok)?;
                self.program.push_constants = Some(buffer);
                self.write(buffer, false)?
            }
            "probe" if self.words.eat("ssbo") => {
                let (shape, buffer, offset) =
                    (self.words.parsed("a type", Shape::of_glsl)?, self.binding()?, self.words.count()? as usize);
                self.shapes.entry(buffer).or_insert(shape);
                let tolerance = self.tolerance.filter(|_| self.words.peek() == Some("~="));
                let (passing, values) = (self.words.parsed("a comparison", comparison)?, self.words.values(shape.ty)?);
                Step::Expect(Probe { buffer, offset, shape, passing, tolerance, values })
            }
            "probe" | "relative" | "draw" | "clear" => {
                return Err(self.words.unsupported(format!("VkScript's `{command}` on a picture")));
            }
            other => return Err(self.words.found("a command of VkScript", other)),
        };
        self.script.steps.push((self.words.place.clone(), step));
        Ok(())
    }

    fn allocate(&mut self, name: &str) -> Result<usize, Error> {
        self.script.memory.allocate(name, 0).map_err(|problem| self.words.refuse(problem))
    }

    /// The buffer at `BINDING` or `SET:BINDING`.
    fn binding(&mut self) -> Result<usize, Error> {
        let key: (u32, u32) = self.words.parsed("a binding", |word| {
            let (set, binding) = word.split_once(':').unwrap_or(("0", word));
            Some((set.parse().ok()?, binding.parse().ok()?))
        })?;
        if let Some(known) = self.program.pipeline.resources.get(&key) {
            return Ok(known[0].buffer);
        }
        let buffer = self.allocate(&format!("{}:{}", key.0, key.1))?;
        self.program.pipeline.resources.insert(key, vec![Resource { buffer, ..Resource::default() }]);
        Ok(buffer)
    }

    fn write(&mut self, buffer: usize, is_std140: bool) -> Result<Step, Error> {
        let (shape, offset, words) =
            (self.words.parsed("a type", Shape::of_glsl)?, self.words.count()? as usize, self.words.rest());
        let shape = if is_std140 && shape.columns > 1 { shape.in_rows_of_sixteen() } else { shape };
        self.shapes.entry(buffer).or_insert(shape);
        let (values, mut bytes) = (self.words.encode(shape.ty, &words)?, vec![0; shape.size(words.len())]);
        self.script.memory.grow(buffer, offset + bytes.len()).map_err(|problem| self.words.refuse(problem))?;
        shape.write(&mut bytes, values.into_iter());
        // The padding after the last value may hold what another command wrote.
        bytes.truncate(words.len().checked_sub(1).map_or(0, |last| shape.offset(last) + shape.ty.size()));
        Ok(Step::Write { buffer, offset, bytes })
    }
}
