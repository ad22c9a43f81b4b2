//! A pipeline as LLVM's YAML writer prints it, which tests match with FileCheck.

use std::fmt::{self, Display, Formatter};

use wavecheck_plan::Type;

use super::yaml::Node;
use super::{Buffer, Description, Format};
use crate::number;

/// A list goes on in a new line once it is past this column.
const WRAP_COLUMN: usize = 70;

impl Display for Description {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "---")?;
        for key in ["Shaders", "Buffers", "Results", "DescriptorSets", "PushConstants", "DispatchParameters"] {
            match self.document.get(key) {
                Some(_) if key == "Buffers" => {
                    writeln!(f, "Buffers:")?;
                    self.buffers.iter().try_for_each(|buffer| self.print_buffer(f, buffer, "  - "))?;
                }
                Some(node) => member(f, "", key, node)?,
                None => {}
            }
        }
        writeln!(f, "...")
    }
}

impl Description {
    /// `start` goes before its first line.
    pub(super) fn print_buffer(&self, f: &mut Formatter, buffer: &Buffer, start: &str) -> fmt::Result {
        let indent = &" ".repeat(start.len());
        writeln!(f, "{}{}\n{}{}", key(start, "Name"), buffer.name, key(indent, "Format"), buffer.format.0)?;
        let options = [
            ("Channels", buffer.channels, 1),
            ("Stride", buffer.stride, 0),
            ("ArraySize", buffer.elements.len() as u32, 1),
        ];
        for (name, value, _) in options.into_iter().filter(|(_, value, default)| value != default) {
            writeln!(f, "{}{value}", key(indent, name))?;
        }
        let counters = buffer.counters.iter().flat_map(|&it| self.values(Type::U32, it)).map(|count| count.to_string());
        match buffer.counters.len() {
            0 => {}
            1 => writeln!(f, "{}{}", key(indent, "Counter"), counters.collect::<String>())?,
            _ => list(f, key(indent, "Counters"), counters)?,
        }
        let shown = |element| self.values(buffer.format.1, element).map(|bits| show(buffer.format, bits));
        if let [only] = buffer.elements[..] {
            list(f, key(indent, "Data"), shown(only))?;
        } else {
            writeln!(f, "{indent}Data:")?;
            buffer.elements.iter().try_for_each(|&element| list(f, format!("{indent}  - "), shown(element)))?;
        }
        writeln!(f, "{indent}OutputProps:")?;
        [("Height", 1), ("Width", 0), ("Depth", 2)]
            .into_iter()
            .try_for_each(|(name, axis)| writeln!(f, "{indent}{}{}", key("  ", name), buffer.extent[axis]))
    }
}

fn key(indent: &str, name: &str) -> String {
    format!("{indent}{:<16} ", format!("{name}:"))
}

fn member(f: &mut Formatter, indent: &str, name: &str, node: &Node) -> fmt::Result {
    let inner = " ".repeat(indent.len() + 2);
    match node.children.first() {
        None => writeln!(f, "{}{}", key(indent, name), if node.text.is_empty() { "[]" } else { &node.text }),
        Some(first) if !node.is_mapping && !first.is_mapping => {
            list(f, key(indent, name), node.children.iter().map(|it| it.text.clone()))
        }
        Some(_) => {
            writeln!(f, "{indent}{name}:")?;
            let (items, marks) = if node.is_mapping {
                (std::slice::from_ref(node), ["", ""])
            } else {
                (&node.children[..], ["- ", "  "])
            };
            let mut members = items.iter().flat_map(|item| item.children.as_chunks().0.iter().enumerate());
            members.try_for_each(|(index, [name, value])| {
                member(f, &format!("{inner}{}", marks[index.min(1)]), &name.text, value)
            })
        }
    }
}

fn list(f: &mut Formatter, mut line: String, items: impl Iterator<Item = String>) -> fmt::Result {
    let indent = line.len() + 2;
    line += "[ ";
    for (index, item) in items.enumerate() {
        line += if index == 0 { "" } else { ", " };
        if line.len() > WRAP_COLUMN {
            writeln!(f, "{}", std::mem::replace(&mut line, " ".repeat(indent)))?;
        }
        line += &item;
    }
    writeln!(f, "{line} ]")
}

fn show((_, ty, is_hex): Format, bits: u64) -> String {
    match () {
        () if is_hex => format!("{bits:#X}"),
        () if ty.is_float() => general(number::to_real(ty, bits)),
        () => number::to_integer(ty, bits).to_string(),
    }
}

/// As C's `%g`.
pub(super) fn general(value: f64) -> String {
    let scientific = format!("{value:.5e}");
    let trimmed = |digits: &str| {
        if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.') } else { digits }.to_owned()
    };
    match scientific.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        None if value.is_nan() => if value.is_sign_negative() { "-nan" } else { "nan" }.into(),
        None => scientific,
        Some((_, exponent @ -4..6)) => trimmed(&format!("{value:.*}", (5 - exponent) as usize)),
        Some((digits, exponent)) => format!("{}e{exponent:+03}", trimmed(digits)),
    }
}

#[test]
fn floats_print_as_in_c() {
    let shown = [0.0, -0.5, 100.0, 1234567.0, 999999.7, 0.00001, 1.0 / 3.0, f64::NEG_INFINITY].map(general);
    assert_eq!(shown, ["0", "-0.5", "100", "1.23457e+06", "1e+06", "1e-05", "0.333333", "-inf"]);
}
