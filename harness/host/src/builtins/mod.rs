//! Bodies for the functions that a kernel only declares. Each is written for the types in its declaration.

mod geometry;
mod memory;
mod numbers;

use std::collections::BTreeMap;

use wavecheck_llvm_ir::{Body, Function, Item, Linkage, Module, Name, Op, Operand, Type, Value};

use crate::adapt::{PREFIX, constant};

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
    definitions: Vec<Item>,
    /// What the module and the definitions need from LLVM, the runtime and the C library, by name.
    declarations: BTreeMap<Name, Item>,
    code_object_version: u32,
}

/// A built-in, with the spelling of its dialect taken off.
struct Builtin<'a> {
    name: &'a str,
    /// Whether its first argument is, or points at, unsigned integers.
    is_unsigned: bool,
    arguments: Vec<Operand>,
    result: Type,
}

impl Library {
    pub fn new(code_object_version: u32) -> Library {
        Library { definitions: Vec::new(), declarations: BTreeMap::new(), code_object_version }
    }

    /// Stands in for a declaration. An unknown function stops only a run that calls it.
    pub fn supply(&mut self, declared: &Function) {
        let Some(symbol) = declared.name.text().strip_prefix(PREFIX).map(Name::new) else {
            self.declarations.insert(declared.name.clone(), Item::Function(declared.clone()));
            return;
        };
        let types = declared.params.iter().map(|param| param.ty.clone());
        let function = Function::new(declared.name.clone(), declared.result.clone(), types);
        let arguments = function.params.iter().map(|it| Operand::local(it.ty.clone(), it.name.clone())).collect();
        let (name, is_unsigned) = plain_name(&symbol);
        let builtin = Builtin { name: &name, is_unsigned, arguments, result: declared.result.clone() };

        let mut body = Body::default();
        let value = geometry::define(&mut body, &builtin, self.code_object_version)
            .or_else(|| memory::define(&mut body, &builtin))
            .or_else(|| numbers::define(&mut body, &builtin))
            .filter(|value| value.ty == builtin.result);
        let blocks = if let Some(value) = value {
            body.finish(Op::ret(value))
        } else {
            let (label, text) = (format!("wavecheck.name.{}", self.definitions.len()), name + "\0");
            let ty = Type::array(text.len() as u64, Type::Int(8));
            self.definitions.push(constant(&label, Operand::new(ty, Value::Bytes(text.into()))));
            body = Body::default();
            body.call("wavecheck_missing", &Type::Void, &[Operand::global(0, &*label)]);
            body.finish(Op::Unreachable)
        };
        self.declarations.extend(body.declarations);
        let (linkage, is_variadic) = (Some(Linkage::Internal), declared.is_variadic);
        self.definitions.push(Item::Function(Function { linkage, is_variadic, blocks, ..function }));
    }

    /// All that the module needs.
    pub fn finish(self, has_bfloat: bool) -> Vec<Item> {
        let has_barrier = u8::from(self.declarations.contains_key(&"wavecheck_barrier".into()));
        let mut items = self.definitions;
        items.push(constant("wavecheck_has_barrier", Operand::int(8, has_barrier)));
        items.extend(self.declarations.into_values());
        if has_bfloat {
            items.extend(Module::read(TO_BFLOAT).expect("our own function is well formed").items);
        }
        items
    }
}

/// The name that OpenCL C would give a symbol, and whether it is the overload for unsigned integers.
fn plain_name(symbol: &Name) -> (String, bool) {
    let Some((name, mut first)) = symbol.unmangled() else {
        let text = symbol.text();
        let in_rocm = text.strip_prefix("__ocml_").and_then(|rest| Some(rest.rsplit_once('_')?.0));
        return (in_rocm.unwrap_or(text.trim_start_matches("spirv.")).into(), false);
    };
    // Pointers, their qualifiers and vector lengths come before the element type.
    let qualifiers = ["U7_Atomic", "U3AS", "Dv", "P", "V", "K", "_"];
    while let Some(rest) = qualifiers.iter().find_map(|qualifier| first.strip_prefix(qualifier)) {
        first = rest.trim_start_matches(|c: char| c.is_ascii_digit());
    }
    match name.strip_prefix("__spirv_ocl_") {
        Some(name) if name.starts_with("s_") || name.starts_with("u_") => (name[2..].into(), name.starts_with('u')),
        other => (other.unwrap_or(name).into(), first.starts_with(['h', 't', 'j', 'm', 'y'])),
    }
}
