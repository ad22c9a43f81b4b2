//! Printing types, constants, metadata and attributes.

use std::fmt::{self, Display, Formatter, Result};

use super::{commas, each};
use crate::name::Quoted;
use crate::{
    Argument, Attribute, Attributes, Brackets, Flags, FloatKind, FunctionType, Metadata, Operand, Type, Value,
};

impl Display for Type {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self {
            Type::Void => f.write_str("void"),
            Type::Int(bits) => write!(f, "i{bits}"),
            Type::Float(kind) => kind.fmt(f),
            Type::Pointer(0) => f.write_str("ptr"),
            Type::Pointer(space) => write!(f, "ptr addrspace({space})"),
            Type::Vector(length, element) => write!(f, "<{length} x {element}>"),
            Type::Array(length, element) => write!(f, "[{length} x {element}]"),
            Type::Struct { is_packed: false, fields } => write!(f, "{{ {} }}", commas(fields.iter())),
            Type::Struct { is_packed: true, fields } => write!(f, "<{{ {} }}>", commas(fields.iter())),
            Type::Named(name) => write!(f, "%{name}"),
            Type::Function(function) => function.fmt(f),
            Type::Label => f.write_str("label"),
            Type::Metadata => f.write_str("metadata"),
            Type::Other(text) => f.write_str(text),
        }
    }
}

impl Display for FunctionType {
    fn fmt(&self, f: &mut Formatter) -> Result {
        write!(f, "{} ({}{})", self.result, commas(&self.params), ellipsis(self.is_variadic, self.params.len()))
    }
}

/// What ends a list of `count` parameters.
pub(super) fn ellipsis(is_variadic: bool, count: usize) -> &'static str {
    match (is_variadic, count) {
        (false, _) => "",
        (true, 0) => "...",
        (true, _) => ", ...",
    }
}

impl Display for Operand {
    fn fmt(&self, f: &mut Formatter) -> Result {
        write!(f, "{} {}", self.ty, self.untyped())
    }
}

impl Operand {
    /// The value, printed without its type.
    pub fn untyped(&self) -> impl Display {
        value(&self.ty, &self.value)
    }
}

pub(super) fn value(ty: &Type, value: &Value) -> impl Display {
    fmt::from_fn(move |f| match value {
        Value::Local(name) => write!(f, "%{name}"),
        Value::Global(name) => write!(f, "@{name}"),
        Value::Int(number) if *ty == Type::Int(1) => number.bit(0).fmt(f),
        Value::Int(number) => number.fmt(f),
        &Value::Float(bits) => float(f, ty, bits),
        Value::Null => f.write_str("null"),
        Value::Undef => f.write_str("undef"),
        Value::Poison => f.write_str("poison"),
        Value::Zero => f.write_str("zeroinitializer"),
        Value::Bytes(bytes) => write!(f, "c{}", Quoted(bytes)),
        Value::Aggregate(brackets, elements) => {
            let (open, close) = match brackets {
                Brackets::Array => ("[", "]"),
                Brackets::Vector => ("<", ">"),
                Brackets::Struct => ("{ ", " }"),
                Brackets::PackedStruct => ("<{ ", " }>"),
            };
            write!(f, "{open}{}{close}", commas(elements))
        }
        // LLVM 17 and earlier have no `splat`.
        Value::Splat(element) => match (ty.length(), &element.value) {
            (Some(length @ ..=64), Value::Int(_) | Value::Float(_)) => {
                write!(f, "<{}>", commas(std::iter::repeat_n(element, length as usize)))
            }
            _ => write!(f, "splat ({element})"),
        },
        Value::Expression(op) => op.print_constant(f),
        Value::Asm(asm) => {
            let (text, constraints) = (Quoted(asm.text.as_bytes()), Quoted(asm.constraints.as_bytes()));
            write!(f, "asm{} {text}, {constraints}", each(" ", &asm.qualifiers, ""))
        }
        Value::Metadata(metadata) => metadata.fmt(f),
        Value::Other(text) => f.write_str(text),
    })
}

fn float(f: &mut Formatter, ty: &Type, bits: u128) -> Result {
    let double = match ty {
        Type::Float(FloatKind::Half) => return write!(f, "0xH{bits:04X}"),
        Type::Float(FloatKind::BFloat) => return write!(f, "0xR{bits:04X}"),
        Type::Float(FloatKind::X87) => return write!(f, "0xK{bits:020X}"),
        Type::Float(FloatKind::Quad) => return write!(f, "0xL{:032X}", bits.rotate_left(64)),
        Type::Float(FloatKind::DoubleDouble) => return write!(f, "0xM{bits:032X}"),
        // Widening a NaN by hand keeps it signalling.
        Type::Float(FloatKind::Float) if f32::from_bits(bits as u32).is_nan() => {
            (bits >> 31 << 63 | 0x7ff << 52 | (bits & 0x7f_ffff) << 29) as u64
        }
        Type::Float(FloatKind::Float) => f64::from(f32::from_bits(bits as u32)).to_bits(),
        _ => bits as u64,
    };
    let number = f64::from_bits(double);
    let is_short = number.abs() < 1e9 && (number * 1024.0).fract() == 0.0;
    if is_short { write!(f, "{number:?}") } else { write!(f, "0x{double:016X}") }
}

impl Display for Metadata {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self {
            Metadata::Node(number) => write!(f, "!{number}"),
            Metadata::String(bytes) => write!(f, "!{}", Quoted(bytes)),
            Metadata::Value(operand) => operand.fmt(f),
            Metadata::Null => f.write_str("null"),
            Metadata::Tuple(members) => write!(f, "!{{{}}}", commas(members)),
            Metadata::ArgList(members) => write!(f, "!DIArgList({})", commas(members)),
            Metadata::Special { kind, fields } => {
                let fields = fields
                    .iter()
                    .map(|(name, text)| fmt::from_fn(move |f| write!(f, "{}{text}", each("", name, ": "))));
                write!(f, "!{kind}({})", commas(fields))
            }
        }
    }
}

impl Display for Attribute {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self {
            Attribute::Group(number) => write!(f, "#{number}"),
            Attribute::String(key, value) => {
                write!(
                    f,
                    "{}{}",
                    Quoted(key.as_bytes()),
                    each("=", value.iter().map(|text| Quoted(text.as_bytes())), "")
                )
            }
            Attribute::Word(word, argument) => match argument {
                Argument::None => f.write_str(word),
                Argument::Number(number) => write!(f, "{word} {number}"),
                Argument::Assigned(number) => write!(f, "{word}={number}"),
                Argument::String(bytes) => write!(f, "{word} {}", Quoted(bytes)),
                Argument::Type(ty) => write!(f, "{word}({ty})"),
                // A bound is a number even when its type is `i1`.
                Argument::Range(range) => {
                    let [low, high] = [0, 1].map(|nth| value(&Type::Void, &range[nth].value));
                    write!(f, "{word}({} {low}, {high})", range[0].ty)
                }
                Argument::Operand(operand) => write!(f, "{word} {operand}"),
                Argument::Text(text) => write!(f, "{word}({text})"),
            },
        }
    }
}

/// Each with a space before it.
impl Display for Attributes {
    fn fmt(&self, f: &mut Formatter) -> Result {
        each(" ", &self.0, "").fmt(f)
    }
}

/// Each with a space before it.
impl Display for Flags {
    fn fmt(&self, f: &mut Formatter) -> Result {
        self.words().try_for_each(|word| write!(f, " {word}"))
    }
}
