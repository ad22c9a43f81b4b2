//! Types.

use std::sync::Arc;

use crate::Name;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Void,
    Int(u32),
    Float(FloatKind),
    /// With its address space.
    Pointer(u32),
    Vector(u32, Arc<Type>),
    Array(u64, Arc<Type>),
    Struct {
        is_packed: bool,
        fields: Arc<[Type]>,
    },
    /// [`Layout::resolve`](crate::Layout::resolve) gives its body.
    Named(Name),
    Function(Arc<FunctionType>),
    Label,
    Metadata,
    /// As it is spelt: `token`, `opaque`, a target's own type or a scalable vector.
    Other(Arc<str>),
}

/// The parts of a type such as `target("spirv.Image", float, 5, 2)`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TargetType {
    pub name: String,
    pub types: Vec<Type>,
    pub numbers: Vec<u64>,
}

keywords!(FloatKind {
    Half "half", BFloat "bfloat", Float "float", Double "double", Quad "fp128", X87 "x86_fp80", DoubleDouble "ppc_fp128",
});

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FunctionType {
    pub result: Type,
    pub params: Vec<Type>,
    pub is_variadic: bool,
}

impl FloatKind {
    pub fn bits(self) -> u32 {
        match self {
            FloatKind::Half | FloatKind::BFloat => 16,
            FloatKind::Float => 32,
            FloatKind::Double => 64,
            FloatKind::X87 => 80,
            FloatKind::Quad | FloatKind::DoubleDouble => 128,
        }
    }
}

impl Type {
    pub const HALF: Type = Type::Float(FloatKind::Half);
    pub const FLOAT: Type = Type::Float(FloatKind::Float);
    pub const DOUBLE: Type = Type::Float(FloatKind::Double);

    pub fn vector(length: u32, element: Type) -> Type {
        Type::Vector(length, element.into())
    }

    pub fn array(length: u64, element: Type) -> Type {
        Type::Array(length, element.into())
    }

    pub fn structure(fields: impl Into<Arc<[Type]>>) -> Type {
        Type::Struct { is_packed: false, fields: fields.into() }
    }

    pub fn is_token(&self) -> bool {
        matches!(self, Type::Other(word) if &**word == "token")
    }

    /// A vector's element, or any other type itself.
    pub fn scalar(&self) -> &Type {
        match self {
            Type::Vector(_, element) => element,
            other => other,
        }
    }

    /// The length, if it is a vector.
    pub fn length(&self) -> Option<u32> {
        match self {
            Type::Vector(length, _) => Some(*length),
            _ => None,
        }
    }

    /// `scalar`, or a vector of it as long as this one.
    pub fn with_scalar(&self, scalar: Type) -> Type {
        match self {
            Type::Vector(length, _) => Type::vector(*length, scalar),
            _ => scalar,
        }
    }

    /// The address space of a pointer, or of a vector of them.
    pub fn space(&self) -> Option<u32> {
        match self.scalar() {
            Type::Pointer(space) => Some(*space),
            _ => None,
        }
    }

    /// The same type, with each pointer in it moved to another address space. Named types stay as they are.
    pub fn with_spaces(&self, new: &impl Fn(u32) -> u32) -> Type {
        match self {
            Type::Pointer(space) => Type::Pointer(new(*space)),
            Type::Vector(length, element) => Type::vector(*length, element.with_spaces(new)),
            Type::Array(length, element) => Type::array(*length, element.with_spaces(new)),
            Type::Struct { is_packed, fields } => {
                Type::Struct { is_packed: *is_packed, fields: fields.iter().map(|ty| ty.with_spaces(new)).collect() }
            }
            Type::Function(function) => Type::Function(Arc::new(FunctionType {
                result: function.result.with_spaces(new),
                params: function.params.iter().map(|ty| ty.with_spaces(new)).collect(),
                is_variadic: function.is_variadic,
            })),
            other => other.clone(),
        }
    }
}
