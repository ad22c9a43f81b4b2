//! Sizes, alignments and offsets, as a data layout gives them.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::{Item, MAX_DEPTH, Module, Name, Op, Type};

const VECTORS: &str = "i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024";
const AMDGPU_POINTERS: &str =
    "p2:32:32-p3:32:32-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32";

/// A data layout, with the named types of one module. Sizes and alignments are in bytes.
#[derive(Clone, Debug)]
pub struct Layout {
    /// By address space.
    pointers: BTreeMap<u32, Pointer>,
    /// Alignments, by kind (`i`, `f` or `v`) and width.
    alignments: BTreeMap<(char, u64), u64>,
    bodies: FxHashMap<Name, Type>,
    /// Size and alignment. A type that has none, or that holds itself, is not here.
    shapes: FxHashMap<Name, (u64, u64)>,
}

#[derive(Clone, Copy, Debug)]
struct Pointer {
    bits: u32,
    align: u64,
    index_bits: u32,
}

impl Layout {
    /// The layout that `llc` gives a module for a triple, whatever the module says itself.
    pub fn for_triple(triple: &str, module: &Module) -> Layout {
        let pointers = match triple.split('-').next().unwrap_or_default() {
            arch if arch.starts_with("amdg") => AMDGPU_POINTERS,
            arch if arch == "spir" || arch.starts_with("spirv32") => "p:32:32",
            _ => "",
        };
        Layout::new(&format!("{VECTORS}-{pointers}"), module)
    }

    /// Reads a layout string. What is not about sizes and alignments, or is malformed, is passed over.
    pub fn new(text: &str, module: &Module) -> Layout {
        let mut layout = Layout {
            pointers: BTreeMap::from([(0, Pointer { bits: 64, align: 8, index_bits: 64 })]),
            alignments: BTreeMap::new(),
            bodies: FxHashMap::default(),
            shapes: FxHashMap::default(),
        };
        for part in "i1:8-i8:8-i16:16-i32:32-i64:32".split('-').chain(text.split('-')) {
            let mut characters = part.chars();
            let kind = characters.next().unwrap_or_default();
            let numbers: Vec<u32> = characters.as_str().split(':').map(|field| field.parse().unwrap_or(0)).collect();
            match (kind, &numbers[..]) {
                ('p', &[space, bits @ (1..), align @ (8..), ref rest @ ..]) => {
                    let index_bits = rest.get(1).copied().unwrap_or(bits);
                    layout.pointers.insert(space, Pointer { bits, align: u64::from(align / 8), index_bits });
                }
                ('i' | 'f' | 'v', &[bits, align @ (8..), ..]) => {
                    layout.alignments.insert((kind, bits.into()), u64::from(align / 8));
                }
                _ => {}
            }
        }
        for item in &module.items {
            if let Item::Type(name, body) = item {
                layout.bodies.insert(name.clone(), body.clone());
            }
        }
        let mut tried = FxHashMap::default();
        for item in &module.items {
            if let Item::Type(name, _) = item {
                layout.measure(&Type::Named(name.clone()), &mut tried, 0);
            }
        }
        layout
    }

    /// Finds the shapes of the named types in `ty`, innermost first and each once. Gives how deeply it nests.
    fn measure(&mut self, ty: &Type, depths: &mut FxHashMap<Name, usize>, above: usize) -> usize {
        match ty {
            _ if above > MAX_DEPTH => MAX_DEPTH,
            Type::Array(_, element) => self.measure(element, depths, above + 1) + 1,
            Type::Struct { fields, .. } => {
                fields.iter().map(|field| self.measure(field, depths, above + 1)).max().unwrap_or(0) + 1
            }
            Type::Named(name) => {
                if let Some(&depth) = depths.get(name) {
                    return depth;
                }
                depths.insert(name.clone(), MAX_DEPTH);
                let Some(body) = self.bodies.get(name).cloned() else { return 0 };
                let depth = self.measure(&body, depths, above + 1);
                depths.insert(name.clone(), depth);
                if let Some(shape) = self.shape(&body).filter(|_| depth <= MAX_DEPTH) {
                    self.shapes.insert(name.clone(), shape);
                }
                depth
            }
            _ => 0,
        }
    }

    /// A named type's body, or any other type itself.
    pub fn resolve<'a>(&'a self, ty: &'a Type) -> &'a Type {
        let body = |ty: &'a Type| if let Type::Named(name) = ty { self.bodies.get(name) } else { None };
        // An event is a pointer in all but name: clang gives it that type for any other target.
        static POINTER: Type = Type::Pointer(0);
        match std::iter::successors(Some(ty), |ty| body(ty)).take(MAX_DEPTH).last().unwrap_or(ty) {
            Type::Other(name) if &**name == r#"target("spirv.Event")"# => &POINTER,
            resolved => resolved,
        }
    }

    fn pointer(&self, space: u32) -> Pointer {
        *self.pointers.get(&space).unwrap_or(&self.pointers[&0])
    }

    pub fn pointer_bits(&self, space: u32) -> u32 {
        self.pointer(space).bits
    }

    /// The width in which addresses are computed.
    pub fn index_bits(&self, space: u32) -> u32 {
        self.pointer(space).index_bits
    }

    /// The width of a scalar or a vector.
    pub fn bits(&self, ty: &Type) -> Option<u64> {
        match self.resolve(ty) {
            Type::Int(bits) => Some((*bits).into()),
            Type::Float(kind) => Some(kind.bits().into()),
            Type::Pointer(space) => Some(self.pointer_bits(*space).into()),
            Type::Vector(_, element) if matches!(**element, Type::Named(_)) => None,
            Type::Vector(length, element) => self.bits(element)?.checked_mul((*length).into()),
            _ => None,
        }
    }

    /// How many bytes a store writes.
    pub fn store_size(&self, ty: &Type) -> Option<u64> {
        self.bits(ty).map(|bits| bits.div_ceil(8)).or_else(|| self.size(ty))
    }

    /// The distance between elements of an array.
    pub fn size(&self, ty: &Type) -> Option<u64> {
        Some(self.shape(ty)?.0)
    }

    pub fn align(&self, ty: &Type) -> Option<u64> {
        Some(self.shape(ty)?.1)
    }

    fn shape(&self, ty: &Type) -> Option<(u64, u64)> {
        let (size, align) = match ty {
            Type::Named(name) => return self.shapes.get(name).copied(),
            Type::Array(length, element) => {
                let (size, align) = self.shape(element)?;
                (size.checked_mul(*length)?, align)
            }
            Type::Struct { is_packed, fields } => {
                let (_, end, align) = self.lay_out(*is_packed, fields)?;
                (end, align)
            }
            _ => {
                let bits = self.bits(ty)?;
                let stated = |kind| self.alignments.get(&(kind, bits)).copied();
                let align = match ty {
                    Type::Pointer(space) => Some(self.pointer(*space).align),
                    // An integer goes with the next wider one that is listed, or else the widest.
                    Type::Int(_) => {
                        let listed = || self.alignments.range(('i', 0)..('j', 0));
                        listed()
                            .find(|((_, width), _)| *width >= bits)
                            .or(listed().next_back())
                            .map(|(_, align)| *align)
                    }
                    Type::Float(_) => stated('f'),
                    _ => stated('v'),
                };
                (bits.div_ceil(8), align.unwrap_or(bits.div_ceil(8).next_power_of_two()))
            }
        };
        Some((size.checked_next_multiple_of(align)?, align))
    }

    fn lay_out(&self, is_packed: bool, fields: &[Type]) -> Option<(Vec<u64>, u64, u64)> {
        let (mut offsets, mut end, mut widest) = (Vec::with_capacity(fields.len()), 0u64, 1);
        for field in fields {
            let (size, align) = self.shape(field)?;
            let align = if is_packed { 1 } else { align };
            let offset = end.checked_next_multiple_of(align)?;
            offsets.push(offset);
            (end, widest) = (offset.checked_add(size)?, widest.max(align));
        }
        Some((offsets, end, widest))
    }

    /// The offset of each field of a struct.
    pub fn offsets(&self, ty: &Type) -> Option<Vec<u64>> {
        let Type::Struct { is_packed, fields } = self.resolve(ty) else { return None };
        Some(self.lay_out(*is_packed, fields)?.0)
    }

    /// The type of a struct's field, or of an array's or a vector's element.
    pub fn member<'a>(&'a self, ty: &'a Type, index: u64) -> Option<&'a Type> {
        match self.resolve(ty) {
            Type::Struct { fields, .. } => fields.get(usize::try_from(index).ok()?),
            Type::Array(_, element) | Type::Vector(_, element) => Some(element),
            _ => None,
        }
    }

    /// The type of what an op gives, which is `void` if it gives nothing.
    pub fn result_type(&self, op: &Op) -> Option<Type> {
        Some(match op {
            Op::Binary { a: like, .. }
            | Op::FNeg { value: like, .. }
            | Op::Select { a: like, .. }
            | Op::Freeze(like)
            | Op::InsertElement { vector: like, .. }
            | Op::InsertValue { aggregate: like, .. }
            | Op::AtomicRmw { value: like, .. } => like.ty.clone(),
            Op::Cast { to: ty, .. } | Op::Phi { ty, .. } | Op::Load { ty, .. } | Op::VaArg { ty, .. } => ty.clone(),
            Op::ICmp { a, .. } | Op::FCmp { a, .. } => a.ty.with_scalar(Type::Int(1)),
            Op::ExtractElement { vector, .. } => vector.ty.scalar().clone(),
            Op::ShuffleVector { a, mask, .. } => mask.ty.with_scalar(a.ty.scalar().clone()),
            Op::ExtractValue { aggregate, path } => {
                path.iter().try_fold(&aggregate.ty, |ty, &index| self.member(ty, index.into()))?.clone()
            }
            Op::Alloca { space, .. } => Type::Pointer(*space),
            Op::CmpXchg { new, .. } => Type::structure([new.ty.clone(), Type::Int(1)]),
            Op::GetElementPtr { base, indices, .. } => {
                let vector = indices.iter().find(|index| index.ty.length().is_some());
                vector.map_or_else(|| base.ty.clone(), |index| index.ty.with_scalar(base.ty.scalar().clone()))
            }
            Op::Call(call) => call.result.clone(),
            Op::Other { .. } if op.has_result() => return None,
            _ => Type::Void,
        })
    }
}
