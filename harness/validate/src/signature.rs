//! How a function is called: its arguments and its result as rows of scalars, and the launch that it needs.

use std::collections::HashSet;

use wavecheck_ir::callee::{Callee, Copied, Element, Extension, Passed, Piece};
use wavecheck_llvm_ir::{Attributes, FloatKind, Function, Layout, Param, Type, Value};
use wavecheck_reference::{Program, Region};

use crate::survey::Survey;
use crate::{Reason, Recipe};

/// The most scalars in one argument or result, and the most bytes that one may point to as its own.
const MAX_ELEMENTS: usize = 4096;
const MAX_COPIED_BYTES: u64 = 1 << 14;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Kernel,
    /// An entry point of a graphics pipeline.
    Shader,
    Function,
}

impl Kind {
    pub fn of(function: &Function) -> Kind {
        match function.convention.as_deref() {
            _ if function.is_kernel() => Kind::Kernel,
            Some(name) if name.starts_with("amdgpu_") && !name.starts_with("amdgpu_gfx") => Kind::Shader,
            _ => Kind::Function,
        }
    }
}

pub struct Signature<'m> {
    pub function: &'m Function,
    pub kind: Kind,
    /// As a frontend wants it. For a kernel, each piece's `offset` is that of its parameter in the block of arguments.
    pub callee: Callee,
    pub wave_size: u32,
    /// The least and the most work-items in a group, and the shape that it must have.
    pub group_sizes: (u32, u32),
    pub required_group: Option<[u32; 3]>,
    pub survey: Survey<'m>,
}

impl<'m> Signature<'m> {
    pub fn of(
        function: &'m Function,
        program: &Program<'m>,
        recipe: &Recipe,
        survey: Survey<'m>,
    ) -> Result<Signature<'m>, Reason> {
        let (attributes, is_amdgpu) = (program.attributes(function), program.dialect().is_amdgpu);
        let convention = function.convention.clone().unwrap_or("ccc".into());
        let kind = Kind::of(function);
        let has_private_argument = function.params.iter().any(|param| {
            param.ty.space().is_some_and(|space| program.dialect().region(space) == Some(Region::Private))
                && !param.attributes.has("byval")
        });
        match kind {
            Kind::Function if is_amdgpu && survey.uses_shared_variables => {
                return Err(Reason::Uncallable("only a kernel places its work-group variables"));
            }
            Kind::Shader if survey.reads_launch => {
                return Err(Reason::Uncallable("a shader has no ids and no dispatch packet"));
            }
            Kind::Kernel | Kind::Shader if is_amdgpu && has_private_argument => {
                return Err(Reason::Uncallable("nothing can give an entry point private memory"));
            }
            _ if function.is_variadic && is_amdgpu => {
                return Err(Reason::Uncallable("LLVM gives a variadic function another signature"));
            }
            _ => {}
        }
        let mut used = HashSet::new();
        function.instructions().for_each(|it| {
            it.op.each_value(&mut |value| used.extend(if let Value::Local(name) = value { Some(name) } else { None }))
        });
        let (layout, mut argument_bytes, mut result_bytes) = (program.layout(), 0, 0);
        let mut params = Vec::new();
        for param in &function.params {
            let passed = passed(&param.ty, &param.attributes, layout, kind == Kind::Kernel, &mut argument_bytes);
            let is_settled = kind != Kind::Kernel || !used.contains(&param.name) || has_a_layout(param, is_amdgpu);
            let passed = passed.filter(|_| is_settled);
            params.push(Passed {
                is_used: used.contains(&param.name),
                ..passed.ok_or_else(|| Reason::Type(param.ty.to_string()))?
            });
        }
        let result = passed(&function.result, &function.result_attributes, layout, false, &mut result_bytes);
        let mut strings: Vec<(String, String)> = attributes
            .strings()
            .filter(|(key, _)| *key != "target-features")
            .map(|(key, value)| (key.into(), value.into()))
            .collect();
        strings.reverse();
        let mut keys = HashSet::new();
        strings.retain(|(key, _)| keys.insert(key.clone()));
        strings.push((
            "target-features".into(),
            format!("{},{}", attributes.string("target-features").unwrap_or_default(), recipe.features()),
        ));
        strings.push(("llvm-version".into(), recipe.build.llvm.major().to_string()));
        let callee = Callee {
            symbol: function.name.text().trim_start_matches('\u{1}').into(),
            convention: if kind == Kind::Kernel && is_amdgpu { "amdgpu_kernel".into() } else { convention },
            attributes: strings,
            params,
            result: result.ok_or_else(|| Reason::Type(function.result.to_string()))?,
            argument_bytes,
            result_bytes,
        };
        let sizes = attributes.string("amdgpu-flat-work-group-size").and_then(|sizes| sizes.split_once(','));
        let group_sizes = sizes
            .and_then(|(least, most)| Some((least.trim().parse().ok()?, most.trim().parse().ok()?)))
            .unwrap_or((1, 1024));
        let required = function.attachment("reqd_work_group_size").map(|node| program.module().tuple(node));
        let along = |sizes: &[wavecheck_llvm_ir::Metadata], axis: usize| {
            sizes.get(axis).and_then(|it| u32::try_from(it.operand()?.integer()?).ok()).unwrap_or(1)
        };
        let required_group = required.map(|sizes| [0, 1, 2].map(|axis| along(sizes, axis)));
        if group_sizes.0 > group_sizes.1
            || group_sizes.0 > 1024
            || required_group.is_some_and(|sizes| {
                !(1..=1024).contains(&sizes.iter().map(|&size| u64::from(size.min(2048))).product::<u64>())
            })
        {
            return Err(Reason::Uncallable("no work-group has the size that it asks for"));
        }
        Ok(Signature {
            function,
            kind,
            callee,
            wave_size: recipe.wave_size(&[attributes]),
            group_sizes,
            required_group,
            survey,
        })
    }

    /// A work-group of so many work-items, along the axes that the function tells apart, unless it requires another.
    pub fn group_of(&self, lanes: u32) -> [u32; 3] {
        self.required_group.unwrap_or(match self.survey.item_axes {
            2 if lanes.is_multiple_of(8) => [lanes / 4, 4, 1],
            3 if lanes.is_multiple_of(16) => [lanes / 8, 4, 2],
            _ => [lanes, 1, 1],
        })
    }

    /// Whether all lanes must have the same value for a parameter.
    pub fn is_uniform(&self, param: usize) -> bool {
        self.kind == Kind::Kernel || self.callee.params[param].in_register
    }

    /// Whether a piece of the result comes back in one register for the whole wave, which has the first lane's value.
    pub fn is_uniform_result(&self, piece: &Piece) -> bool {
        let is_scalar = matches!(piece.element, Element::Integer { .. } | Element::Pointer { .. } | Element::Double);
        self.kind == Kind::Shader && (is_scalar || piece.element == Element::BFloat && piece.vector.is_some())
            || self.callee.result.in_register
    }
}

/// Whether it is settled where the bits of a kernel's argument lie, and how its address is formed.
fn has_a_layout(param: &Param, is_amdgpu: bool) -> bool {
    // AMDGPU's two ways to lower arguments pack a vector of odd integers differently.
    let is_mask = is_amdgpu && *param.ty.scalar() == Type::Int(1);
    // A 32-bit constant pointer only reaches the arguments if a driver has put them in its 4 GiB.
    (is_mask || !is_packed(&param.ty)) && !(is_amdgpu && param.ty.space() == Some(6))
}

/// Whether it is a vector whose elements do not each start at a byte.
pub fn is_packed(ty: &Type) -> bool {
    ty.length().is_some() && matches!(ty.scalar(), Type::Int(bits) if bits % 8 != 0)
}

/// Each scalar of a value, with its piece and its place in that.
pub fn scalars(passed: &Passed) -> impl Iterator<Item = (&Piece, u32)> {
    passed.pieces.iter().flat_map(|piece| (0..piece.vector.unwrap_or(1)).map(move |nth| (piece, nth)))
}

pub fn element(ty: &Type, layout: &Layout) -> Option<Element> {
    Some(match *layout.resolve(ty).scalar() {
        Type::Int(bits @ ..=4096) => Element::Integer { bits },
        Type::Float(FloatKind::Half) => Element::Half,
        Type::Float(FloatKind::BFloat) => Element::BFloat,
        Type::Float(FloatKind::Float) => Element::Float,
        Type::Float(FloatKind::Double) => Element::Double,
        Type::Pointer(space) => Element::Pointer { space, bits: layout.pointer_bits(space) },
        _ => return None,
    })
}

pub fn type_of(element: Element) -> Type {
    match element {
        Element::Integer { bits } => Type::Int(bits),
        Element::Half => Type::HALF,
        Element::BFloat => Type::Float(FloatKind::BFloat),
        Element::Float => Type::FLOAT,
        Element::Double => Type::DOUBLE,
        Element::Pointer { space, .. } => Type::Pointer(space),
    }
}

/// Lays a value out after the `end` of a record, or of a kernel's block of arguments, and moves that on.
fn passed(ty: &Type, attributes: &Attributes, layout: &Layout, is_kernel: bool, end: &mut u32) -> Option<Passed> {
    let extension =
        [("signext", Extension::Sign), ("zeroext", Extension::Zero)].into_iter().find(|(word, _)| attributes.has(word));
    let mut passed =
        Passed { in_register: attributes.has("inreg"), extension: extension.map(|(_, it)| it), ..Passed::default() };
    if let Some(copied) = attributes.ty("byval").or(attributes.ty("byref").filter(|_| is_kernel)) {
        let (bytes, align) = (
            layout.size(copied).filter(|&size| size <= MAX_COPIED_BYTES)? as u32,
            attributes.number("align").or(layout.align(copied))?.min(4096) as u32,
        );
        let offset = end.next_multiple_of(if is_kernel { align.max(1) } else { 4 });
        (passed.by_value, *end) =
            (Some(Copied { offset, bytes, align }), offset + if is_kernel { bytes } else { bytes.next_multiple_of(4) });
        return Some(passed);
    } else if *ty == Type::Void {
        return Some(passed);
    }
    let size = layout.size(ty).filter(|&size| size <= 16 * MAX_ELEMENTS as u64)? as u32;
    flatten(ty, 0, layout, &mut passed.pieces, &mut { MAX_ELEMENTS })?;
    let start = if is_kernel { end.next_multiple_of(layout.align(ty)? as u32) } else { *end };
    for piece in &mut passed.pieces {
        piece.offset = if is_kernel { start } else { *end };
        *end += piece.element.bytes() * piece.vector.unwrap_or(1);
    }
    *end = if is_kernel { start + size } else { *end };
    Some(passed)
}

fn flatten(ty: &Type, at: u64, layout: &Layout, pieces: &mut Vec<Piece>, budget: &mut usize) -> Option<()> {
    let ty = layout.resolve(ty);
    *budget = budget.checked_sub(ty.length().unwrap_or(1) as usize)?;
    match ty {
        Type::Struct { fields, .. } => std::iter::zip(fields.iter(), layout.offsets(ty)?)
            .try_for_each(|(field, offset)| flatten(field, at + offset, layout, pieces, budget)),
        Type::Array(length, member) => {
            (0..*length).try_for_each(|nth| flatten(member, at + nth * layout.size(member)?, layout, pieces, budget))
        }
        _ => element(ty, layout)
            .map(|element| pieces.push(Piece { offset: 0, in_memory: at as u32, element, vector: ty.length() })),
    }
}
