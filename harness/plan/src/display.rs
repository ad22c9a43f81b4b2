//! A plan as text that parses back to it, one statement a line.

use std::fmt::{self, Display, Formatter};

use crate::{Argument, Buffer, Expect, Expected, Fill, Launch, Plan, Step, Type};

impl Display for Plan {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for buffer in &self.buffers {
            writeln!(f, "BUFFER: {} {}[{}]{}", buffer.name, buffer.ty, buffer.count, fill(buffer))?;
            if let Some(tolerance) = buffer.tolerance {
                writeln!(f, "TOLERANCE: {} {tolerance}", buffer.name)?;
            }
        }
        self.steps.iter().try_for_each(|step| match step {
            Step::Launch(launch) => writeln!(f, "LAUNCH: {}", self.launch_text(launch)),
            Step::Expect(expect) => writeln!(f, "EXPECT: {}", self.expect_text(expect)),
            Step::Print(slice) => writeln!(f, "PRINT: {}", slice.label),
        })
    }
}

impl Plan {
    fn launch_text(&self, launch: &Launch) -> String {
        let tuple = |sizes: [u64; 3]| match launch.dimensions {
            1 => sizes[0].to_string(),
            dimensions => format!("({})", commas(&sizes[..dimensions.into()], u64::to_string)),
        };
        let (grid, block) = (tuple(launch.grid.map(u64::from)), tuple(launch.block.map(u64::from)));
        let shared = if launch.shared_bytes == 0 { String::new() } else { format!(", {}", launch.shared_bytes) };
        let offset = if launch.offset == [0; 3] { String::new() } else { format!(" offset {}", tuple(launch.offset)) };
        let cluster = launch.cluster.map_or(String::new(), |it| format!(" cluster {}", tuple(it.map(u64::from))));
        let arguments = commas(&launch.arguments, |argument| self.argument_text(argument));
        format!("{}<<<{grid}, {block}{shared}>>>({arguments}){offset}{cluster}", launch.kernel)
    }

    /// An argument as it is written in a launch.
    pub fn argument_text(&self, argument: &Argument) -> String {
        match argument {
            Argument::Buffer(index) => self.buffers[*index].name.clone(),
            Argument::Inside { buffer, bytes } => {
                format!("{} + {}", self.buffers[*buffer].name, bytes / self.buffers[*buffer].ty.size())
            }
            Argument::Named(label, value) => format!("{label} = {}", self.argument_text(value)),
            Argument::Null => "null".into(),
            Argument::Local(bytes) => format!("local({bytes})"),
            Argument::Typed(ty, bits) if ty.to_f64(*bits).is_finite() => format!("{}{ty}", ty.show(*bits)),
            Argument::Typed(ty, bits) => format!("{}_{ty}", exact(*ty, *bits)),
            Argument::Bare(literal) => literal.to_string(),
            Argument::Fields(fields) => format!("{{{}}}", commas(fields, |field| self.argument_text(field))),
        }
    }

    fn expect_text(&self, expect: &Expect) -> String {
        let ty = self.buffers[expect.slice.buffer].ty;
        let values = match &expect.values {
            Expected::All(bits) => ty.show(*bits),
            Expected::Each(list) => format!("[{}]", commas(list, |bits| bits.map_or("_".into(), |bits| ty.show(bits)))),
        };
        let tolerance = expect.tolerance.map(|tolerance| format!(" {tolerance}")).unwrap_or_default();
        format!("{} == {values}{tolerance}", expect.slice.label)
    }
}

fn fill(buffer: &Buffer) -> String {
    match &buffer.fill {
        Fill::Unset => String::new(),
        Fill::Value(bits) => format!(" = {}", exact(buffer.ty, *bits)),
        Fill::List(list) => format!(" = [{}]", commas(list, |&bits| exact(buffer.ty, bits))),
        Fill::Iota => " = iota".into(),
        Fill::Random { seed } => format!(" = random({seed})"),
        Fill::RandomIntegers { seed, low, high } => format!(" = random({seed}, {low}, {high})"),
        Fill::RandomFloats { seed, low, high } => format!(" = random({seed}, {low:?}, {high:?})"),
        Fill::Edges { seed } => format!(" = edges({seed})"),
        Fill::File { path, .. } => format!(" = file(\"{}\")", path.display()),
    }
}

/// A literal that keeps a NaN's sign and payload too.
fn exact(ty: Type, bits: u64) -> String {
    if ty.to_f64(bits).is_nan() { format!("bits({bits:#x})") } else { ty.show(bits) }
}

fn commas<T>(items: &[T], text: impl Fn(&T) -> String) -> String {
    items.iter().map(text).collect::<Vec<_>>().join(", ")
}
