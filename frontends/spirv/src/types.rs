//! Types, laid out in memory as OpenCL C lays them out, unless decorations say otherwise.

use std::sync::Arc;

use spirv::StorageClass;
use wavecheck_ir::{Builder, Ty, Value};

use crate::error::{Result, malformed, unsupported};
use crate::float::Format;
use crate::parse::Id;

/// SPIR-V's own universal limit on the nesting of structures.
pub const MAX_NESTING: u32 = 255;
/// The most scalars in one value. Objects in memory may be larger.
pub const MAX_LEAVES: u64 = 1 << 14;

/// The widest integer, in bits.
const MAX_INTEGER_BITS: u32 = 1024;

#[derive(Clone, Debug)]
pub struct Type {
    pub kind: Kind,
    pub role: Role,
    /// As an element of an array, the distance to the next.
    pub size: u64,
    pub align: u64,
    /// How many scalars it holds. The count saturates.
    pub leaf_count: u64,
    pub depth: u32,
}

/// What a shader's type is beyond its shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Plain,
    /// An array of columns.
    Matrix,
    /// A vector, which is one work-item's share of a matrix that its subgroup holds.
    Cooperative {
        rows: u16,
        columns: u16,
    },
    /// A struct that is a whole buffer.
    Block,
    /// The address of a descriptor. A sampler has no image.
    Handle(Option<Image>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Image {
    pub dimensions: spirv::Dim,
    pub is_arrayed: bool,
    pub format: u32,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Void,
    Scalar(Scalar),
    /// An integer of this many bits, which is more than 64. Each 64 of them are a leaf, from the lowest.
    Wide(u32),
    /// The pointee is an id, since a structure may point to itself. A forward declaration has none.
    Pointer(Scalar, Option<Id>),
    Vector(Arc<Type>, u64),
    Array(Arc<Type>, u64),
    /// Each member, with its offset and the number of its first leaf.
    Struct(Vec<(Arc<Type>, u64, u64)>),
    Function,
    /// A type that wavecheck has no values of, such as an image, by name.
    Unsupported(String),
}

/// The type of a leaf of a value. Widths are in bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Bool,
    Int(u32),
    Float(Format),
    Pointer(StorageClass, u32),
}

impl Scalar {
    pub fn bits(self) -> u32 {
        match self {
            Scalar::Bool => 1,
            Scalar::Int(bits) | Scalar::Pointer(_, bits) => bits,
            Scalar::Float(format) => format.ty().bits(),
        }
    }

    /// The IR type that holds it.
    pub fn ty(self) -> Ty {
        match self {
            Scalar::Bool => Ty::I1,
            _ => Ty::holding(self.bits().max(8)).unwrap_or(Ty::I64),
        }
    }

    /// How many bits of that type lie above it.
    pub fn spare_bits(self) -> u64 {
        (self.ty().bits() - self.bits()).into()
    }

    pub fn format(self) -> Option<Format> {
        match self {
            Scalar::Float(format) => Some(format),
            _ => None,
        }
    }

    /// Reads `bits` as a signed integer of this width.
    pub fn signed(self, bits: u64) -> i64 {
        (bits << (64 - self.bits())) as i64 >> (64 - self.bits())
    }

    /// How many bytes a store writes.
    pub fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }
}

/// One scalar of a value, and where it lies when the value is in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Leaf {
    pub scalar: Scalar,
    pub offset: u64,
}

/// One element or member of a composite.
pub struct Part<'a> {
    pub ty: &'a Arc<Type>,
    pub offset: u64,
    pub first_leaf: u64,
}

impl Type {
    /// A type that has no parts.
    pub fn simple(kind: Kind) -> Type {
        let (size, leaf_count): (u64, u64) = match kind {
            Kind::Scalar(scalar) | Kind::Pointer(scalar, _) => (scalar.bytes().next_power_of_two().into(), 1),
            Kind::Unsupported(_) => (0, 1),
            _ => (0, 0),
        };
        Type { kind, role: Role::Plain, size, align: size.max(1), leaf_count, depth: 0 }
    }

    /// It is laid out as LLVM's data layout for SPIR-V has it: aligned as a 64-bit integer.
    pub fn wide(bits: u32) -> Result<Type> {
        if bits > MAX_INTEGER_BITS {
            return Err(unsupported!("an integer of more than {MAX_INTEGER_BITS} bits"));
        }
        let leaf_count = u64::from(bits.div_ceil(64));
        Ok(Type { kind: Kind::Wide(bits), role: Role::Plain, size: leaf_count * 8, align: 8, leaf_count, depth: 0 })
    }

    pub fn vector(element: Arc<Type>, count: u32) -> Result<Type> {
        if let Kind::Wide(bits) = element.kind {
            return Err(unsupported!("a vector of {bits}-bit integers"));
        }
        if element.depth > 0 || element.leaf_count != 1 || !(1..=MAX_LEAVES).contains(&count.into()) {
            return Err(malformed!("a vector holds 1 to {MAX_LEAVES} scalars"));
        }
        let count = u64::from(count);
        let size = element.size * count.next_power_of_two();
        Ok(Type {
            kind: Kind::Vector(element, count),
            role: Role::Plain,
            size,
            align: size.max(1),
            leaf_count: count,
            depth: 1,
        })
    }

    pub fn array(element: Arc<Type>, count: u64) -> Result<Type> {
        let size = element.size.checked_mul(count).ok_or_else(too_large)?;
        let (align, leaf_count, depth) = (element.align, element.leaf_count.saturating_mul(count), element.depth + 1);
        Type { kind: Kind::Array(element, count), role: Role::Plain, size, align, leaf_count, depth }.within_limits()
    }

    pub fn structure(members: Vec<Arc<Type>>, packed: bool) -> Result<Type> {
        let (mut size, mut align, mut leaf_count, mut depth) = (0u64, 1, 0u64, 1);
        let mut placed = Vec::new();
        for member in members {
            let member_align = if packed { 1 } else { member.align };
            let offset = size.checked_next_multiple_of(member_align).ok_or_else(too_large)?;
            size = offset.checked_add(member.size).ok_or_else(too_large)?;
            align = align.max(member_align);
            depth = depth.max(member.depth + 1);
            let first_leaf = leaf_count;
            leaf_count = leaf_count.saturating_add(member.leaf_count);
            placed.push((member, offset, first_leaf));
        }
        let size = size.checked_next_multiple_of(align).ok_or_else(too_large)?;
        Type { kind: Kind::Struct(placed), role: Role::Plain, size, align, leaf_count, depth }.within_limits()
    }

    /// A struct whose members are at these offsets.
    pub fn placed(members: Vec<Arc<Type>>, offsets: &[u64]) -> Result<Type> {
        let mut ty = Type::structure(members, true)?;
        if let Kind::Struct(members) = &mut ty.kind {
            members.iter_mut().zip(offsets).for_each(|(member, &offset)| member.1 = offset);
            ty.size = members.iter().map(|(member, offset, _)| offset.saturating_add(member.size)).max().unwrap_or(0);
            ty.align = members.iter().map(|(member, ..)| member.align).max().unwrap_or(1);
        }
        Ok(ty)
    }

    pub fn handle(image: Option<Image>) -> Type {
        let size = wavecheck_ir::Descriptor::BYTES.into();
        Type { role: Role::Handle(image), size, ..Type::simple(Kind::Scalar(Scalar::Int(64))) }
    }

    /// The same, as the element of an array of this `stride`.
    pub fn strided(self: &Arc<Type>, stride: Option<u64>) -> Arc<Type> {
        match stride {
            Some(size) if size != self.size => Arc::new(Type { size, ..Type::clone(self) }),
            _ => self.clone(),
        }
    }

    /// A matrix, or an array of them, whose columns or else rows are `stride` apart.
    pub fn with_matrix_stride(self: &Arc<Type>, stride: u64, is_row_major: bool) -> Arc<Type> {
        let Kind::Array(element, count) = &self.kind else { return self.clone() };
        let (element, size) = match (&element.kind, self.role) {
            (Kind::Vector(scalar, rows), Role::Matrix) if is_row_major => {
                let kind = Kind::Vector(scalar.strided(Some(stride)), *rows);
                (Arc::new(Type { kind, size: scalar.size, ..Type::clone(element) }), rows * stride)
            }
            (_, Role::Matrix) => (element.strided(Some(stride)), count * stride),
            _ => (element.with_matrix_stride(stride, is_row_major).strided(Some(element.size)), self.size),
        };
        Arc::new(Type { kind: Kind::Array(element, *count), size, ..Type::clone(self) })
    }

    /// What is left of it without any arrays around it.
    pub fn innermost(&self) -> &Type {
        match &self.kind {
            Kind::Array(element, _) if self.role != Role::Matrix => element.innermost(),
            _ => self,
        }
    }

    fn within_limits(self) -> Result<Type> {
        if self.depth > MAX_NESTING {
            return Err(malformed!("types are nested more than {MAX_NESTING} deep"));
        }
        Ok(self)
    }

    /// The scalar that this type is, or is a vector of.
    pub fn scalar(&self) -> Result<Scalar> {
        match &self.kind {
            Kind::Scalar(scalar) | Kind::Pointer(scalar, _) => Ok(*scalar),
            Kind::Vector(element, _) => element.scalar(),
            Kind::Unsupported(name) => Err(unsupported!("{name}")),
            Kind::Wide(bits) => Err(unsupported!("this use of a {bits}-bit integer")),
            _ => Err(malformed!("a scalar or a vector is needed")),
        }
    }

    /// The scalar or vector of the same length that holds `component`s.
    pub fn with_component(&self, component: Scalar) -> Result<Type> {
        let component = Type::simple(Kind::Scalar(component));
        match self.kind {
            Kind::Vector(_, count) => Type::vector(Arc::new(component), count as u32),
            _ => Ok(component),
        }
    }

    pub fn supported(&self) -> Result<()> {
        match &self.kind {
            Kind::Unsupported(name) => Err(unsupported!("{name}")),
            _ => Ok(()),
        }
    }

    /// Whether the two are alike in all but the meaning of their scalars. LLVM is loose about what a pointer points to.
    pub fn holds_the_same_as(&self, other: &Type) -> Result<bool> {
        self.supported().and(other.supported())?;
        if std::ptr::eq(self, other) {
            return Ok(true);
        }
        if (self.size, self.leaf_count, self.part_count()) != (other.size, other.leaf_count, other.part_count()) {
            return Ok(false);
        }
        match (&self.kind, &other.kind) {
            _ if self.leaf_count == 0 => Ok(true),
            (Kind::Array(a, _) | Kind::Vector(a, _), Kind::Array(b, _) | Kind::Vector(b, _)) => a.holds_the_same_as(b),
            (Kind::Struct(_), Kind::Struct(_)) if self.leaf_count <= MAX_LEAVES => {
                (0..self.part_count()).try_fold(true, |same, index| {
                    let (a, b) = (self.part(index)?, other.part(index)?);
                    Ok(same && a.offset == b.offset && a.ty.holds_the_same_as(b.ty)?)
                })
            }
            (Kind::Scalar(a) | Kind::Pointer(a, _), Kind::Scalar(b) | Kind::Pointer(b, _)) => Ok(a.bits() == b.bits()),
            (Kind::Wide(a), Kind::Wide(b)) => Ok(a == b),
            _ => Ok(false),
        }
    }

    /// Whether the two have the same scalars, wherever those lie in memory.
    pub fn has_the_scalars_of(&self, other: &Type) -> Result<bool> {
        let scalars = |ty: &Type| Result::Ok(ty.leaves()?.into_iter().map(|leaf| leaf.scalar.bits()));
        Ok(self.part_count() == other.part_count() && scalars(self)?.eq(scalars(other)?))
    }

    /// Checks that `values` can be the leaves of this type.
    pub fn check(&self, b: &Builder, values: &[Value]) -> Result<()> {
        match self.leaves()?.iter().map(|leaf| leaf.scalar.ty()).eq(values.iter().map(|&value| b.ty(value))) {
            true => Ok(()),
            false => Err(malformed!("its operands and its result type do not match")),
        }
    }

    /// Whether one constituent stands for all its parts.
    pub fn is_filled(&self) -> bool {
        matches!(self.role, Role::Cooperative { .. })
    }

    /// How many elements or members it has.
    pub fn part_count(&self) -> u64 {
        match &self.kind {
            Kind::Vector(_, count) | Kind::Array(_, count) => *count,
            Kind::Struct(members) => members.len() as u64,
            _ => 0,
        }
    }

    pub fn part(&self, index: u64) -> Result<Part<'_>> {
        match &self.kind {
            Kind::Vector(ty, count) | Kind::Array(ty, count) if index < *count => {
                Ok(Part { ty, offset: ty.size * index, first_leaf: ty.leaf_count.saturating_mul(index) })
            }
            Kind::Struct(members) if index < members.len() as u64 => {
                let (ty, offset, first_leaf) = &members[index as usize];
                Ok(Part { ty, offset: *offset, first_leaf: *first_leaf })
            }
            Kind::Unsupported(name) => Err(unsupported!("{name}")),
            _ => Err(malformed!("index {index} is outside its composite")),
        }
    }

    /// The scalars of a value of this type, in order.
    pub fn leaves(&self) -> Result<Vec<Leaf>> {
        if self.leaf_count > MAX_LEAVES {
            return Err(unsupported!("a value of more than {MAX_LEAVES} scalars"));
        }
        let mut leaves = Vec::new();
        self.collect_leaves(0, &mut leaves)?;
        Ok(leaves)
    }

    fn collect_leaves(&self, offset: u64, leaves: &mut Vec<Leaf>) -> Result<()> {
        match &self.kind {
            _ if self.leaf_count == 0 => {}
            Kind::Vector(element, count) | Kind::Array(element, count) => {
                (0..*count).try_for_each(|index| {
                    element.collect_leaves(offset.wrapping_add(index.wrapping_mul(element.size)), leaves)
                })?;
            }
            Kind::Struct(members) => {
                members
                    .iter()
                    .try_for_each(|(member, at, _)| member.collect_leaves(offset.wrapping_add(*at), leaves))?;
            }
            Kind::Wide(bits) => {
                leaves.extend((0..*bits).step_by(64).map(|done| Leaf {
                    scalar: Scalar::Int((bits - done).min(64)),
                    offset: offset + u64::from(done / 8),
                }))
            }
            _ => leaves.push(Leaf { scalar: self.scalar()?, offset }),
        }
        Ok(())
    }
}

fn too_large() -> crate::error::Error {
    malformed!("the type is larger than the address space")
}
