//! Operands, constants and metadata.

use num_bigint::BigInt;

use crate::{Name, Op, Type};

/// A value with its type.
#[derive(Clone, Debug, PartialEq)]
pub struct Operand {
    pub ty: Type,
    pub value: Value,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Local(Name),
    Global(Name),
    /// As it was written, so it may be negative or wider than its type.
    Int(BigInt),
    /// The bits, in the format of its own type. Those of `ppc_fp128` are in the order in which they are written.
    Float(u128),
    Null,
    Undef,
    Poison,
    /// `zeroinitializer`.
    Zero,
    /// `c"..."`.
    Bytes(Vec<u8>),
    Aggregate(Brackets, Vec<Operand>),
    Splat(Box<Operand>),
    /// A constant expression.
    Expression(Box<Op>),
    Asm(Box<InlineAsm>),
    Metadata(Box<Metadata>),
    /// As it is spelt: `none`, `blockaddress(...)` and the like.
    Other(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Brackets {
    Array,
    Vector,
    Struct,
    PackedStruct,
}

#[derive(Clone, Debug, PartialEq)]
pub struct InlineAsm {
    /// Such as `sideeffect`.
    pub qualifiers: Vec<String>,
    pub text: String,
    pub constraints: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Metadata {
    /// `!7`. [`Module::metadata`](crate::Module::metadata) gives the node.
    Node(u32),
    String(Vec<u8>),
    Value(Operand),
    Null,
    Tuple(Vec<Metadata>),
    /// `!DIArgList(...)`.
    ArgList(Vec<Metadata>),
    /// Such as `!DILocation(line: 3, scope: !4)`. Each field has its name, if it has one, and its text.
    Special {
        kind: String,
        fields: Vec<(Option<String>, String)>,
    },
}

/// The metadata on an instruction, a function or a global, by kind, without the `!`.
pub type Attachments = Vec<(String, Metadata)>;

impl Operand {
    pub fn new(ty: Type, value: Value) -> Operand {
        Operand { ty, value }
    }

    pub fn int(bits: u32, value: impl Into<BigInt>) -> Operand {
        Operand::new(Type::Int(bits), Value::Int(value.into()))
    }

    pub fn local(ty: Type, name: impl Into<Name>) -> Operand {
        Operand::new(ty, Value::Local(name.into()))
    }

    pub fn global(space: u32, name: impl Into<Name>) -> Operand {
        Operand::new(Type::Pointer(space), Value::Global(name.into()))
    }

    /// The value of an integer constant, if it fits.
    pub fn integer(&self) -> Option<i128> {
        match &self.value {
            Value::Int(value) => value.try_into().ok(),
            Value::Zero if matches!(self.ty, Type::Int(_)) => Some(0),
            _ => None,
        }
    }
}

impl Metadata {
    pub fn operand(&self) -> Option<&Operand> {
        match self {
            Metadata::Value(operand) => Some(operand),
            _ => None,
        }
    }

    pub fn string(&self) -> Option<&str> {
        match self {
            Metadata::String(bytes) => str::from_utf8(bytes).ok(),
            _ => None,
        }
    }

    /// The text of a special node's field.
    pub fn field(&self, name: &str) -> Option<&str> {
        let Metadata::Special { fields, .. } = self else { return None };
        fields.iter().find(|(field, _)| field.as_deref() == Some(name)).map(|(_, text)| text.as_str())
    }
}

impl InlineAsm {
    /// Whether it assembles to nothing, as the `; use $0` that tests keep a value alive with does.
    pub fn is_only_comments(&self) -> bool {
        self.text
            .lines()
            .map(str::trim)
            .all(|line| line.is_empty() || line.starts_with([';', '#']) || line.starts_with("//"))
    }
}
