//! The pipelines of LLVM's offload-test-suite, as its `offloader` runs them on Vulkan.

mod print;
mod results;
mod yaml;

use wavecheck_ir::Descriptor;
use wavecheck_plan::Type;
use wavecheck_session::{Binary, Error, Kind, Report, Settings};

use self::results::Rule;
use self::yaml::Node;
use crate::dispatch::{Dispatch, Memory, Pipeline, Resource};
use crate::{Problem, number};

const MAX_ARRAY_SIZE: u32 = 1024;
const MAX_PUSH_BYTES: usize = 1 << 16;

/// A pipeline's description, whose names all resolve.
#[derive(Debug)]
pub struct Description {
    document: Node,
    memory: Memory,
    buffers: Vec<Buffer>,
    pipeline: Pipeline,
    push_constants: Vec<u8>,
    groups: [u32; 3],
    rules: Vec<Rule>,
}

#[derive(Debug)]
struct Buffer {
    name: String,
    format: Format,
    channels: u32,
    stride: u32,
    /// Width, height and depth.
    extent: [u32; 3],
    has_levels: bool,
    /// The memory of each element of its array, and of their counters.
    elements: Vec<usize>,
    counters: Vec<usize>,
}

/// Its name, its type, and whether its values are written as hexadecimal bits.
type Format = (&'static str, Type, bool);

const FORMATS: [Format; 15] = [
    ("Hex8", Type::U8, true),
    ("Hex16", Type::U16, true),
    ("Hex32", Type::U32, true),
    ("Hex64", Type::U64, true),
    ("UInt16", Type::U16, false),
    ("UInt32", Type::U32, false),
    ("UInt64", Type::U64, false),
    ("Int16", Type::I16, false),
    ("Int32", Type::I32, false),
    ("Int64", Type::I64, false),
    ("Float16", Type::F16, true),
    ("Float32", Type::F32, false),
    ("Depth32", Type::F32, false),
    ("Float64", Type::F64, false),
    ("Bool", Type::U32, false),
];

impl Description {
    /// `file` names it in errors.
    pub fn parse(text: &str, file: &str) -> Result<Description, Error> {
        let document = Node::parse(text, file)?;
        let (memory, buffers, pipeline, push_constants, rules) = Default::default();
        let mut it = Description {
            document: document.clone(),
            memory,
            buffers,
            pipeline,
            push_constants,
            groups: [1; 3],
            rules,
        };
        it.shader(document.need("Shaders")?)?;
        document.need("Buffers")?.children.iter().try_for_each(|node| it.buffer(node))?;
        for (set, node) in (0..).zip(&document.need("DescriptorSets")?.children) {
            node.need("Resources")?.children.iter().try_for_each(|node| it.resource(set, node))?;
        }
        for value in document.list("PushConstants").iter().flat_map(|block| block.list("Values")) {
            let (offset, bytes) = (value.need("Offset")?.count()? as usize, data(value.need("Data")?, format(value)?)?);
            if offset + bytes.len() > MAX_PUSH_BYTES {
                return Err(Problem::PastLimit { what: "bytes of push constants", most: MAX_PUSH_BYTES as u64 }
                    .at(&value.place));
            }
            it.push_constants.resize(it.push_constants.len().max(offset + bytes.len()), 0);
            it.push_constants[offset..][..bytes.len()].copy_from_slice(&bytes);
        }
        let counts = document.get("DispatchParameters").map_or(&[][..], |node| node.list("DispatchGroupCount"));
        it.groups.iter_mut().zip(counts).try_for_each(|(count, node)| node.count().map(|given| *count = given))?;
        it.rules = document.list("Results").iter().map(|node| Rule::parse(node, &it)).collect::<Result<_, _>>()?;
        Ok(it)
    }

    /// Runs it and checks its results. Its `Display` then has the buffers as the shader left them, and the report's
    /// output tells of the results that do not hold.
    pub fn run(&mut self, module: &Binary, settings: &Settings) -> Report {
        let (place, pipeline, push_constants) = (&self.document.place, &self.pipeline, &self.push_constants);
        let (dispatch, mut report) =
            (Dispatch { place, module, pipeline, push_constants, groups: self.groups }, Report::default());
        let (settings, before) = (&Settings { flush_singles: true, ..settings.clone() }, self.memory.clone());
        let mut outcome = dispatch.run(&mut self.memory, settings, &mut report);
        // The suite's runner turns robust access on, and some of its tests read past their buffers.
        if let Some(stray) = report.findings.iter().find(|it| it.kind == Kind::OutOfBounds && !settings.robust) {
            let warning = format!("only robust access lets this pass: it {}", stray.message);
            (self.memory, report) = (before, Report::default());
            outcome = dispatch.run(&mut self.memory, &Settings { robust: true, ..settings.clone() }, &mut report);
            report.warnings.extend(report.findings.is_empty().then_some(warning));
        }
        match outcome {
            Ok(true) => {
                report.findings.extend(self.rules.iter().filter_map(|rule| rule.check(self)));
                report.output = self.failures();
            }
            Ok(false) => {}
            Err(error) => report.stop(error),
        }
        report
    }

    /// What the suite's own runner says of the results that do not hold.
    fn failures(&self) -> String {
        self.rules.iter().filter(|rule| rule.check(self).is_some()).map(|rule| rule.failure(self)).collect()
    }

    fn shader(&mut self, shaders: &Node) -> Result<(), Error> {
        for shader in &shaders.children {
            let stage = shader.need("Stage")?;
            if stage.text != "Compute" {
                return Err(stage.unsupported(format!("a {} shader", stage.text)));
            }
        }
        let [shader] = &shaders.children[..] else { return shaders.parsed("one compute shader", |_| None) };
        self.pipeline.entry = shader.need("Entry")?.text.clone();
        for constant in shader.list("SpecializationConstants") {
            let (id, value) = (constant.need("ConstantID")?, constant.need("Value")?);
            let ty =
                constant.need("Type")?.text.to_lowercase().replace("float32", "float").replace("float64", "double");
            let is_valid = match &*ty {
                "float" | "double" => number::real(&value.text).is_some(),
                _ => number::integer(&value.text).is_some() || ty == "bool" && matches!(&*value.text, "true" | "false"),
            };
            if !is_valid {
                return Err(Problem::BadConstant { ty, text: value.text.clone() }.at(&value.place));
            } else if self.pipeline.specialisations.insert(id.count()?, value.text.clone()).is_some() {
                return Err(Problem::RepeatedConstant { id: id.count()?, place: id.place.clone() }.into());
            }
        }
        Ok(())
    }

    fn buffer(&mut self, node: &Node) -> Result<(), Error> {
        let (name, format, count) = (node.need("Name")?.text.clone(), format(node)?, node.count_or("ArraySize", 1)?);
        if !(1..=MAX_ARRAY_SIZE).contains(&count) {
            return node.need("ArraySize")?.parsed("a size from 1 to 1024", |_| None);
        }
        let size = node.count_or("FillSize", 0)? as usize;
        let patterns = match (size, node.get("FillValue")) {
            (0, _) if count == 1 => vec![data(node.need("Data")?, format)?],
            (0, _) => node.need("Data")?.children.iter().map(|list| data(list, format)).collect::<Result<_, _>>()?,
            (_, fill) => vec![fill.map_or(Ok(vec![0]), |fill| value(fill, format))?; count as usize],
        };
        if patterns.len() != count as usize {
            return node.need("Data")?.parsed("a list for each buffer of the array", |_| None);
        }
        let mut elements = Vec::new();
        for (index, pattern) in patterns.iter().enumerate() {
            let name = if count == 1 { name.clone() } else { format!("{name}[{index}]") };
            let element = self
                .memory
                .allocate(&name, if size == 0 { pattern.len() } else { size })
                .map_err(|it| it.at(&node.place))?;
            self.memory.0[element].1.iter_mut().zip(pattern.iter().cycle()).for_each(|(byte, &given)| *byte = given);
            elements.push(element);
        }
        let property = |key| node.get("OutputProps").map_or(Ok(0), |node| node.count_or(key, 0));
        let (extent, has_levels) =
            ([property("Width")?, property("Height")?, property("Depth")?], property("MipLevels")? > 1);
        let (channels, stride) = (node.count_or("Channels", 1)?, node.count_or("Stride", 0)?);
        let texel = if stride > 0 { stride.into() } else { u64::from(channels) * format.1.size() as u64 };
        let needed = extent.iter().fold(texel, |bytes: u64, &size| bytes.saturating_mul(size.into()));
        let bytes = self.memory.0[elements[0]].1.len();
        if extent[0] > 0 && !has_levels && bytes as u64 != needed {
            return Err(Problem::WrongExtent { name, bytes, needed }.at(&node.place));
        }
        self.buffers.push(Buffer {
            name,
            format,
            channels,
            stride,
            extent,
            has_levels,
            elements,
            counters: Vec::new(),
        });
        Ok(())
    }

    fn find(&self, name: &Node) -> Result<usize, Error> {
        let found = self.buffers.iter().position(|buffer| buffer.name == name.text);
        found.ok_or_else(|| Problem::Unknown { kind: "buffer", name: name.text.clone() }.at(&name.place))
    }

    fn resource(&mut self, set: u32, node: &Node) -> Result<(), Error> {
        let kind = node.need("Kind")?;
        let is_texture = match kind.text.trim_start_matches("RW") {
            _ if node.get("HeapIndex").or(node.get("TilesMapped")).is_some() => {
                return Err(node.unsupported("a resource that is sparse, or in a heap"));
            }
            "StructuredBuffer" | "ByteAddressBuffer" | "ConstantBuffer" => None,
            "Buffer" => Some(false),
            "Texture2D" => Some(true),
            other => return Err(kind.unsupported(format!("a resource of the kind {other}"))),
        };
        let (index, binding) = (self.find(node.need("Name")?)?, node.need("VulkanBinding")?);
        let (buffer, mut descriptor) = (&mut self.buffers[index], Descriptor::default());
        if let Some(is_texture) = is_texture {
            let format =
                number::texel_format(buffer.format.1, buffer.channels as usize, false).filter(|_| !buffer.has_levels);
            let lack = || {
                node.unsupported(format!(
                    "{} channels of {}, or several levels of them",
                    buffer.channels, buffer.format.0
                ))
            };
            (descriptor.format, descriptor.extent) =
                (format.ok_or_else(lack)?, if is_texture { buffer.extent } else { [0; 3] });
        }
        let resources =
            |elements: &[usize]| elements.iter().map(|&buffer| Resource { buffer, offset: 0, descriptor }).collect();
        self.pipeline.resources.insert((set, binding.need("Binding")?.count()?), resources(&buffer.elements));
        if let Some(counter) = binding.get("CounterBinding") {
            let allocate = |_| {
                self.memory.allocate(&format!("the counter of {}", buffer.name), 4).map_err(|it| it.at(&node.place))
            };
            buffer.counters = buffer.elements.iter().map(allocate).collect::<Result<_, _>>()?;
            self.pipeline.resources.insert((set, counter.count()?), resources(&buffer.counters));
        }
        Ok(())
    }

    /// The values of one element of a buffer's array.
    fn values(&self, ty: Type, element: usize) -> impl Iterator<Item = u64> {
        self.memory.0[element].1.chunks_exact(ty.size()).map(move |bytes| ty.load(bytes, 0))
    }
}

fn format(node: &Node) -> Result<Format, Error> {
    node.need("Format")?.parsed("a format such as Int32", |name| FORMATS.into_iter().find(|format| format.0 == name))
}

fn value(node: &Node, (_, ty, is_hex): Format) -> Result<Vec<u8>, Error> {
    let bits =
        node.parsed("a value of the format", |text| number::encode(if is_hex { Type::U64 } else { ty }, text))?;
    Ok(bits.to_le_bytes()[..ty.size()].into())
}

fn data(list: &Node, format: Format) -> Result<Vec<u8>, Error> {
    Ok(list.children.iter().map(|node| value(node, format)).collect::<Result<Vec<_>, _>>()?.concat())
}
