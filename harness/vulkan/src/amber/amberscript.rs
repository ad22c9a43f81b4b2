//! Reads AmberScript.

use std::collections::HashMap;
use std::path::Path;

use wavecheck_ir::Descriptor;
use wavecheck_plan::Type;
use wavecheck_session::Error;
use wavecheck_toolchain::ShaderLanguage;

use super::shape::Shape;
use super::words::Words;
use super::{Probe, Program, Script, Shader, Step, comparison};
use crate::dispatch::Resource;
use crate::{Problem, number};

/// With every REPEAT written out.
const MAX_STEPS: usize = 1 << 20;

struct Parser<'a> {
    words: Words<'a>,
    path: &'a Path,
    script: Script,
    /// The index of each shader, buffer and pipeline.
    names: HashMap<(&'static str, &'a str), usize>,
    /// For each buffer, its elements and what an image has beyond them.
    buffers: Vec<(Shape, Descriptor)>,
}

pub fn parse(text: &str, path: &Path) -> Result<Script, Error> {
    let (script, names, buffers) = Default::default();
    let mut parser = Parser { words: Words::new(text, path), path, script, names, buffers };
    while let Some(command) = parser.words.next_line()? {
        match command {
            "SHADER" => parser.shader()?,
            "BUFFER" | "IMAGE" => parser.buffer()?,
            "PIPELINE" => parser.pipeline()?,
            "REPEAT" => parser.repeat()?,
            "DEVICE_FEATURE" | "DEVICE_EXTENSION" | "DEVICE_PROPERTY" | "INSTANCE_EXTENSION" => {
                super::vkscript::require(parser.words.name()?, &parser.words)?;
            }
            "SET" => _ = parser.words.rest(),
            "SAMPLER" | "STRUCT" | "VIRTUAL_FILE" | "DERIVE_PIPELINE" | "ACCELERATION_STRUCTURE" => {
                return Err(parser.words.unsupported(format!("Amber's {command}")));
            }
            _ => parser.step(command)?,
        }
    }
    Ok(parser.script)
}

impl<'a> Parser<'a> {
    fn find(&mut self, kind: &'static str) -> Result<usize, Error> {
        let name = self.words.name()?;
        self.names
            .get(&(kind, name))
            .copied()
            .ok_or_else(|| self.words.refuse(Problem::Unknown { kind, name: name.into() }))
    }

    fn declare(&mut self, kind: &'static str, index: usize) -> Result<&'a str, Error> {
        let name = self.words.parsed("a new name", |name| (!self.names.contains_key(&(kind, name))).then_some(name))?;
        self.names.insert((kind, name), index);
        Ok(name)
    }

    fn only_compute(&mut self, what: &str) -> Result<(), Error> {
        match self.words.name()? {
            "compute" => Ok(()),
            other => Err(self.words.unsupported(format!("a {other} {what}"))),
        }
    }

    fn file(&mut self) -> Result<Vec<u8>, Error> {
        crate::read(&self.path.with_file_name(self.words.name()?)).map_err(|error| error.within(&self.words.place))
    }

    fn shader(&mut self) -> Result<(), Error> {
        self.only_compute("shader")?;
        self.declare("shader", self.script.shaders.len())?;
        let language = match self.words.name()? {
            "GLSL" => Some(ShaderLanguage::Glsl),
            "HLSL" => Some(ShaderLanguage::Hlsl),
            "SPIRV-ASM" => None,
            other => return Err(self.words.unsupported(format!("a shader in {other}"))),
        };
        let environment = match if self.words.eat("TARGET_ENV") { self.words.name()? } else { "spv1.0" } {
            "vulkan1.1spv1.4" => "spirv1.4".into(),
            name => name.replace("spv", "spirv"),
        };
        let place = self.words.place.clone();
        let text = match self.words.eat("FILE") {
            true => String::from_utf8_lossy(&self.file()?).into(),
            false => {
                let text = self.words.text_until(|line| line == "END");
                self.words.next_in_block().map(|_| text)?
            }
        };
        self.script.shaders.push(Shader { place, language, environment, text });
        Ok(())
    }

    fn buffer(&mut self) -> Result<(), Error> {
        let name = self.declare("buffer", self.buffers.len())?;
        let (mut descriptor, mut count) = (Descriptor::default(), None);
        let shape = if self.words.eat("FORMAT") {
            let format = self.words.name()?;
            let shape;
            (shape, descriptor.format) =
                Shape::of_format(format).ok_or_else(|| self.words.unsupported(format!("the format {format}")))?;
            shape
        } else {
            self.words.keyword("DATA_TYPE")?;
            let is_array = self.words.peek().is_some_and(|name| name.ends_with("[]"));
            let shape = self.words.parsed("a type", |name| Shape::of_amberscript(name.trim_end_matches("[]")))?;
            descriptor.format = number::texel_format(shape.ty, shape.scalars(), false).unwrap_or(0);
            let is_padded = !self.words.eat("STD430") && self.words.eat("STD140") && (is_array || shape.columns > 1);
            if is_padded { shape.in_rows_of_sixteen() } else { shape }
        };
        loop {
            let field = match self.words.peek() {
                Some("DIM_1D" | "DIM_2D" | "DIM_3D") => None,
                Some("WIDTH") => Some(&mut descriptor.extent[0]),
                Some("HEIGHT") => Some(&mut descriptor.extent[1]),
                Some("DEPTH") => Some(&mut descriptor.extent[2]),
                Some("SAMPLES") => Some(&mut descriptor.samples),
                Some("MIP_LEVELS") => return Err(self.words.unsupported("an image with several levels")),
                _ => break,
            };
            self.words.name()?;
            field.map_or(Ok(()), |field| self.words.count().map(|count| *field = count))?;
        }
        if self.words.eat("SIZE") {
            count = Some(self.words.count()? as usize);
        } else if descriptor.extent != [0; 3] {
            let factors = descriptor.extent.into_iter().chain([descriptor.samples]);
            count = Some(factors.fold(1, |count: usize, size| count.saturating_mul(size.max(1) as usize)));
        }
        self.buffers.push((shape, descriptor));
        self.contents(name, shape, count.map(|count| count.saturating_mul(shape.scalars())))
    }

    /// Allocates a buffer, of so many `scalars` if that is known, and fills it.
    fn contents(&mut self, name: &str, shape: Shape, scalars: Option<usize>) -> Result<(), Error> {
        let (ty, mut binary) = (shape.ty, Vec::new());
        let sized = |words: &Words| scalars.ok_or_else(|| words.refuse(Problem::Missing("SIZE")));
        let one = |words: &mut Words| words.parsed("a value", |word| number::encode(ty, word));
        let (count, values): (usize, Box<dyn Iterator<Item = u64>>) = if self.words.eat("FILL") {
            (sized(&self.words)?, Box::new(std::iter::repeat(one(&mut self.words)?)))
        } else if self.words.eat("SERIES_FROM") {
            let (first, (), step) = (one(&mut self.words)?, self.words.keyword("INC_BY")?, one(&mut self.words)?);
            let nth = move |index: u64| match ty.is_float() {
                true => number::from_real(ty, number::to_real(ty, first) + index as f64 * number::to_real(ty, step)),
                false => first.wrapping_add(index.wrapping_mul(step)),
            };
            (sized(&self.words)?, Box::new((0..).map(nth)))
        } else {
            let values = if self.words.eat("DATA") {
                let words = self.words.until_end()?;
                self.words.encode(ty, &words)?
            } else if !self.words.eat("FILE") {
                Vec::new()
            } else if self.words.eat("BINARY") {
                binary = self.file()?;
                Vec::new()
            } else if self.words.eat("TEXT") {
                let text = String::from_utf8_lossy(&self.file()?).into_owned();
                let lines = text.lines().filter_map(|line| line.split('#').next());
                self.words.encode(ty, &lines.flat_map(str::split_whitespace).collect::<Vec<_>>())?
            } else {
                return Err(self.words.unsupported("a file that is neither TEXT nor BINARY"));
            };
            (values.len().max(scalars.unwrap_or(0)), Box::new(values.into_iter()))
        };
        let buffer = self.script.memory.allocate(name, shape.size(count).max(binary.len()));
        let bytes = &mut self.script.memory.0[buffer.map_err(|problem| self.words.refuse(problem))?].1;
        bytes[..binary.len()].copy_from_slice(&binary);
        shape.write(bytes, values.take(count));
        Ok(())
    }

    fn pipeline(&mut self) -> Result<(), Error> {
        self.only_compute("pipeline")?;
        self.declare("pipeline", self.script.pipelines.len())?;
        let (mut program, mut shader) = (Program::default(), None);
        while let Some(command) = self.words.next_in_block()? {
            match command {
                "ATTACH" => shader = Some(self.attach(&mut program)?),
                "BIND" => self.bind(&mut program)?,
                "SHADER_OPTIMIZATION" => {
                    program.passes = Some(self.find("shader").and_then(|_| self.words.until_end())?.join(" "))
                }
                "SUBGROUP" => {
                    self.find("shader")?;
                    let words = self.words.until_end()?;
                    let size = words.iter().position(|&word| word == "REQUIRED_SIZE").and_then(|at| words.get(at + 1));
                    program.pipeline.subgroup_size = match size.map(|&size| (size, size.parse::<u32>())) {
                        None | Some(("MAX", _)) => None,
                        Some(("MIN", _)) => Some(4),
                        Some((_, Ok(size @ ..=64))) if size.is_power_of_two() => Some(size),
                        Some((size, _)) => return Err(self.words.unsupported(format!("subgroups of {size}"))),
                    };
                }
                "FRAMEBUFFER_SIZE" => _ = self.words.rest(),
                "COMPILE_OPTIONS" | "SET" => return Err(self.words.unsupported(format!("Amber's {command}"))),
                other => return Err(self.words.found("ATTACH, BIND or END", other)),
            }
        }
        program.shader = shader.ok_or_else(|| self.words.refuse(Problem::Missing("ATTACH")))?;
        self.script.pipelines.push(program);
        Ok(())
    }

    fn attach(&mut self, program: &mut Program) -> Result<usize, Error> {
        let shader = self.find("shader")?;
        if self.words.eat("TYPE") {
            self.only_compute("shader")?;
        }
        program.pipeline.entry = if self.words.eat("ENTRY_POINT") { self.words.name()? } else { "main" }.into();
        while self.words.eat("SPECIALIZE") {
            let (id, (), _) = (self.words.count()?, self.words.keyword("AS")?, self.words.name()?);
            program.pipeline.specialisations.insert(id, self.words.name()?.into());
        }
        Ok(shader)
    }

    fn bind(&mut self, program: &mut Program) -> Result<(), Error> {
        self.words.parsed("BUFFER or BUFFER_ARRAY", |word| matches!(word, "BUFFER" | "BUFFER_ARRAY").then_some(()))?;
        let mut resources = Vec::new();
        while resources.is_empty() || !self.words.eat("AS") {
            let buffer = self.find("buffer")?;
            resources.push(Resource { buffer, offset: 0, descriptor: self.buffers[buffer].1 });
        }
        match self.words.name()? {
            "push_constant" => {
                program.push_constants = Some(resources[0].buffer);
                return Ok(());
            }
            "storage"
            | "uniform"
            | "storage_dynamic"
            | "uniform_dynamic"
            | "storage_image"
            | "sampled_image"
            | "storage_texel_buffer"
            | "uniform_texel_buffer" => {}
            other => return Err(self.words.unsupported(format!("a buffer that is bound as {other}"))),
        }
        let ((), set, (), binding) = (
            self.words.keyword("DESCRIPTOR_SET")?,
            self.words.count()?,
            self.words.keyword("BINDING")?,
            self.words.count()?,
        );
        while let Some(option @ ("OFFSET" | "DESCRIPTOR_OFFSET" | "DESCRIPTOR_RANGE")) = self.words.peek() {
            self.words.name()?;
            for resource in &mut resources {
                match option {
                    // A range of -1 is all the rest.
                    "DESCRIPTOR_RANGE" => {
                        resource.descriptor.bytes = if self.words.eat("-1") { 0 } else { self.words.count()? }
                    }
                    _ => resource.offset = resource.offset.saturating_add(self.words.count()?),
                }
            }
        }
        program.pipeline.resources.insert((set, binding), resources);
        Ok(())
    }

    fn repeat(&mut self) -> Result<(), Error> {
        let (times, first) = (self.words.count()? as usize, self.script.steps.len());
        while let Some(command) = self.words.next_in_block()? {
            self.step(command)?;
        }
        let body = self.script.steps.split_off(first);
        if first + times * body.len() > MAX_STEPS {
            return Err(self.words.refuse(Problem::PastLimit { what: "commands", most: MAX_STEPS as u64 }));
        }
        self.script.steps.extend(body.iter().cycle().take(times * body.len()).cloned());
        Ok(())
    }

    fn step(&mut self, command: &str) -> Result<(), Error> {
        let step = match command {
            "RUN" => {
                self.words.eat("TIMED_EXECUTION");
                Step::Run { program: self.find("pipeline")?, groups: self.words.groups()? }
            }
            "COPY" => Step::Copy {
                from: self.find("buffer")?,
                to: self.words.keyword("TO").and_then(|()| self.find("buffer"))?,
            },
            "EXPECT" => return self.expect(),
            other => return Err(self.words.found("a command of AmberScript", other)),
        };
        self.script.steps.push((self.words.place.clone(), step));
        Ok(())
    }

    fn expect(&mut self) -> Result<(), Error> {
        let (buffer, place) = (self.find("buffer")?, self.words.place.clone());
        let shape = self.buffers[buffer].0;
        match self.words.name()? {
            "IDX" => {}
            "EQ_BUFFER" => {
                let other = self.find("buffer")?;
                self.script.steps.push((place, Step::ExpectSame { buffer, other, shape }));
                return Ok(());
            }
            other @ ("RMSE_BUFFER" | "EQ_HISTOGRAM_EMD_BUFFER") => {
                return Err(self.words.unsupported(format!("Amber's {other}")));
            }
            other => return Err(self.words.found("IDX or EQ_BUFFER", other)),
        }
        let offset = self.words.count()? as usize;
        if let Ok(row) = self.words.count() {
            return self.expect_colour(buffer, [offset, row as usize]);
        }
        let tolerance = self.words.eat("TOLERANCE").then(|| self.words.tolerance()).transpose()?;
        let (passing, values) =
            (self.words.parsed("EQ, NE, LT, LE, GT or GE", comparison)?, self.words.values(shape.ty)?);
        self.script.steps.push((place, Step::Expect(Probe { buffer, offset, shape, passing, tolerance, values })));
        Ok(())
    }

    /// A rectangle of texels, as a probe for each row.
    fn expect_colour(&mut self, buffer: usize, [x, y]: [usize; 2]) -> Result<(), Error> {
        let (shape, Descriptor { extent, samples, format, .. }) = self.buffers[buffer];
        let ((), width, height) =
            (self.words.keyword("SIZE")?, self.words.count()? as usize, self.words.count()? as usize);
        let is_plain = self.words.eat("EQ_RGBA") && format == spirv::ImageFormat::Rgba8 as u32 && samples <= 1;
        let colour = self.words.rest();
        if !is_plain || colour.len() != 4 {
            return Err(self.words.unsupported("a probe of texels other than EQ_RGBA on R8G8B8A8_UNORM"));
        }
        self.words.encode(Type::U8, &colour)?;
        if width == 0 || x + width > extent[0] as usize || y + height > extent[1].max(1) as usize {
            return Err(self.words.found("a rectangle inside the image", &format!("{width} by {height} at {x}, {y}")));
        }
        for row in y..y + height {
            let (offset, values) =
                (4 * (row * extent[0] as usize + x), colour.repeat(width).into_iter().map(String::from).collect());
            let probe =
                Probe { buffer, offset, shape, passing: &[Some(std::cmp::Ordering::Equal)], tolerance: None, values };
            self.script.steps.push((self.words.place.clone(), Step::Expect(probe)));
        }
        Ok(())
    }
}
