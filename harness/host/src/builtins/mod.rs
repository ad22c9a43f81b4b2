//! Bodies for the functions that a kernel only declares. Each is written for the types in its declaration.

mod geometry;
mod memory;
mod numbers;

use std::collections::BTreeMap;
use std::fmt::Write;

use wavecheck_toolchain::ir_text::unmangled;
use wavecheck_toolchain::ir_writer::{self, Body, Value};

use crate::signature::Signature;

/// The C compiler's library may predate `bfloat`. This rounds to nearest, with ties to even, and keeps a NaN one.
const TO_BFLOAT: &str = "define bfloat @__truncsfbf2(float %x) {
  %bits = bitcast float %x to i32
  %high = lshr i32 %bits, 16
  %odd = and i32 %high, 1
  %bias = add i32 %odd, 32767
  %sum = add i32 %bits, %bias
  %rounded = lshr i32 %sum, 16
  %quiet = or i32 %high, 64
  %is.nan = fcmp uno float %x, %x
  %wide = select i1 %is.nan, i32 %quiet, i32 %rounded
  %narrow = trunc i32 %wide to i16
  %result = bitcast i16 %narrow to bfloat
  ret bfloat %result
}
";

pub struct Library {
    definitions: String,
    /// What the module and the definitions need from LLVM, the runtime and the C library, by name.
    declarations: BTreeMap<String, String>,
    code_object_version: u32,
}

/// A built-in, with the spelling of its dialect taken off.
struct Builtin<'a> {
    name: &'a str,
    /// Whether its first argument is, or points at, unsigned integers.
    is_unsigned: bool,
    arguments: Vec<Value>,
    result: String,
}

impl Library {
    pub fn new(code_object_version: u32) -> Library {
        Library { definitions: String::new(), declarations: BTreeMap::new(), code_object_version }
    }

    /// Stands in for the declaration `line` of `symbol`. An unknown function stops only a run that calls it.
    pub fn supply(&mut self, symbol: &str, signature: &Signature, line: &str) {
        if signature.name.starts_with("@llvm.") {
            self.declarations.insert(signature.name.clone(), line.into());
            return;
        }
        let argument = |(nth, param): (usize, &crate::signature::Parameter)| match param.ty() {
            ty if ty == "..." => Value::new(ty, ""),
            ty => Value::new(ty, format!("%a{nth}")),
        };
        let (name, is_unsigned) = plain_name(symbol);
        let arguments = signature.params.iter().enumerate().map(argument).collect();
        let builtin = Builtin { name, is_unsigned, arguments, result: signature.result() };

        let mut body = Body::default();
        let value = geometry::define(&mut body, &builtin, self.code_object_version)
            .or_else(|| memory::define(&mut body, &builtin))
            .or_else(|| numbers::define(&mut body, &builtin))
            .filter(|value| value.ty == builtin.result);
        let text = if let Some(value) = value {
            format!("{}ret {value}", body.text)
        } else {
            let name: String = name.chars().filter(|c| c.is_ascii_graphic() && !"\\\"".contains(*c)).collect();
            let label = format!("@wavecheck.name.{}", self.definitions.len());
            let _ = writeln!(self.definitions, "{label} = private constant [{} x i8] c\"{name}\\00\"", name.len() + 1);
            body = Body::default();
            body.call("wavecheck_missing", "void", &[Value::new("ptr", label)]);
            body.text + "unreachable"
        };
        self.declarations.extend(body.declarations);
        let (result, name, params) = (&builtin.result, &signature.name, ir_writer::list(&builtin.arguments));
        let _ = writeln!(self.definitions, "define internal {result} {name}({params}) {{\n{text}\n}}");
    }

    /// All that the module `ir` needs.
    pub fn finish(self, ir: &str) -> String {
        let has_barrier = u8::from(self.declarations.contains_key("@wavecheck_barrier"));
        let mut text = format!("{}@wavecheck_has_barrier = constant i8 {has_barrier}\n", self.definitions);
        text.extend(self.declarations.values().flat_map(|line| [line, "\n"]));
        text + if ir.contains("bfloat") { TO_BFLOAT } else { "" }
    }
}

/// The name that OpenCL C would give a symbol, and whether it is the overload for unsigned integers.
fn plain_name(symbol: &str) -> (&str, bool) {
    if let Some((name, _)) = symbol.strip_prefix("__ocml_").and_then(|rest| rest.rsplit_once('_')) {
        return (name, false);
    }
    let Some(name) = unmangled(symbol) else { return (symbol.trim_start_matches("spirv."), false) };
    let mut first = symbol.split_once(name).map_or("", |(_, params)| params);
    // Pointers, their qualifiers and vector lengths come before the element type.
    let qualifiers = ["U7_Atomic", "U3AS", "Dv", "P", "V", "K", "_"];
    while let Some(rest) = qualifiers.iter().find_map(|qualifier| first.strip_prefix(qualifier)) {
        first = rest.trim_start_matches(|c: char| c.is_ascii_digit());
    }
    match name.strip_prefix("__spirv_ocl_") {
        Some(name) if name.starts_with("s_") || name.starts_with("u_") => (&name[2..], name.starts_with('u')),
        other => (other.unwrap_or(name), first.starts_with(['h', 't', 'j', 'm', 'y'])),
    }
}
