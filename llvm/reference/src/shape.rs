//! Types, as rows of elements.

use std::rc::Rc;

use wavecheck_llvm_ir::{Layout, Type};

use crate::stop::{Lack, Result, stop};
use crate::values::format::Format;

/// The most elements in one value.
const MAX_ELEMENTS: usize = 1 << 16;
/// The widest integer.
const MAX_BITS: u32 = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Int(u32),
    Float(Format),
    Pointer { space: u32, bits: u32 },
}

impl Element {
    pub fn bits(self) -> u32 {
        match self {
            Element::Int(bits) | Element::Pointer { bits, .. } => bits,
            Element::Float(format) => format.bits(),
        }
    }

    pub fn format(self) -> Option<Format> {
        if let Element::Float(format) = self { Some(format) } else { None }
    }

    pub fn space(self) -> Option<u32> {
        if let Element::Pointer { space, .. } = self { Some(space) } else { None }
    }
}

/// A scalar or a vector inside a type, with its offset in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    pub element: Element,
    pub count: u32,
    pub offset: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Shape {
    pub runs: Rc<[Run]>,
    /// How many elements it has in all.
    pub count: usize,
    /// How many bytes a store of it writes.
    pub bytes: u64,
}

impl Shape {
    pub fn of(ty: &Type, layout: &Layout) -> Result<Shape> {
        let mut runs = Vec::new();
        let (bytes, mut budget) = (layout.store_size(ty), MAX_ELEMENTS);
        if !matches!(ty, Type::Void | Type::Metadata)
            && !ty.is_token()
            && bytes.and_then(|_| flatten(ty, 0, layout, &mut runs, &mut budget)).is_none()
        {
            return stop(Lack::Type(ty.to_string()));
        }
        Ok(Shape {
            count: runs.iter().map(|run| run.count as usize).sum(),
            runs: runs.into(),
            bytes: bytes.unwrap_or(0),
        })
    }

    /// A scalar, or a vector of them.
    pub fn row(element: Element, count: usize) -> Shape {
        let bytes = (u64::from(element.bits()) * count as u64).div_ceil(8);
        Shape { runs: [Run { element, count: count as u32, offset: 0 }].into(), count, bytes }
    }

    /// The type of its first element. One with none counts as a bit.
    pub fn element(&self) -> Element {
        self.runs.first().map_or(Element::Int(1), |run| run.element)
    }

    pub fn bits(&self) -> u32 {
        self.element().bits()
    }

    pub fn elements(&self) -> impl Iterator<Item = Element> + '_ {
        self.runs.iter().flat_map(|run| std::iter::repeat_n(run.element, run.count as usize))
    }
}

fn flatten(ty: &Type, offset: u64, layout: &Layout, runs: &mut Vec<Run>, budget: &mut usize) -> Option<()> {
    let ty = layout.resolve(ty);
    *budget = budget.checked_sub(ty.length().unwrap_or(1) as usize)?;
    let element = match ty.scalar() {
        Type::Struct { fields, .. } if ty.length().is_none() => {
            return std::iter::zip(fields.iter(), layout.offsets(ty)?)
                .try_for_each(|(field, at)| flatten(field, offset + at, layout, runs, budget));
        }
        Type::Array(length, element) if ty.length().is_none() => {
            let size = layout.size(element)?;
            return (0..*length).try_for_each(|nth| flatten(element, offset + nth * size, layout, runs, budget));
        }
        &Type::Int(bits @ ..=MAX_BITS) => Element::Int(bits),
        &Type::Float(kind) => Element::Float(Format::of(kind)?),
        &Type::Pointer(space) => Element::Pointer { space, bits: layout.pointer_bits(space) },
        _ => return None,
    };
    runs.push(Run { element, count: ty.length().unwrap_or(1), offset });
    (ty.length() != Some(0)).then_some(())
}
