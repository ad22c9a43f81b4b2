//! The types of buffers' elements, and how their scalars are padded.

use wavecheck_plan::Type;

use crate::number;

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub ty: Type,
    pub rows: usize,
    pub columns: usize,
    /// From one column, or one vector or scalar, to the next.
    stride: usize,
}

impl Shape {
    /// As `std430` lays it out.
    pub fn new(ty: Type, rows: usize, columns: usize) -> Shape {
        Shape { ty, rows, columns, stride: rows.next_power_of_two() * ty.size() }
    }

    /// As `std140` lays out a matrix or an array.
    pub fn in_rows_of_sixteen(self) -> Shape {
        Shape { stride: self.stride.next_multiple_of(16), ..self }
    }

    /// Such as `uint8`, `vec3<float>` or `mat4x2<double>`.
    pub fn of_amberscript(name: &str) -> Option<Shape> {
        let (outer, scalar) = name.strip_suffix('>').and_then(|name| name.split_once('<')).unwrap_or(("", name));
        let ty = match scalar {
            "float16" => Type::F16,
            "float" => Type::F32,
            "double" => Type::F64,
            _ => sized_integer(scalar)?,
        };
        if outer.is_empty() { Some(Shape::new(ty, 1, 1)) } else { Shape::composite(ty, outer) }
    }

    /// Such as `uint8_t`, `ivec3` or `dmat4x2`.
    pub fn of_glsl(name: &str) -> Option<Shape> {
        let (prefix, outer) = name.split_at(name.find("vec").or(name.find("mat")).unwrap_or(name.len()));
        let ty = match prefix {
            "" | "float" => Type::F32,
            "d" | "double" => Type::F64,
            "i" | "int" => Type::I32,
            "u" | "uint" => Type::U32,
            _ if outer.is_empty() => sized_integer(prefix.strip_suffix("_t")?)?,
            _ => Type::from_name(prefix)?,
        };
        if outer.is_empty() { Some(Shape::new(ty, 1, 1)) } else { Shape::composite(ty, outer) }
    }

    /// The texels of a format such as `R8G8B8A8_UNORM`, and SPIR-V's number for it.
    pub fn of_format(name: &str) -> Option<(Shape, u32)> {
        let packed = |format: spirv::ImageFormat| Some((Shape::new(Type::U32, 1, 1), format as u32));
        match name {
            "B10G11R11_UFLOAT_PACK32" => return packed(spirv::ImageFormat::R11fG11fB10f),
            "A2B10G10R10_UNORM_PACK32" => return packed(spirv::ImageFormat::Rgb10A2),
            "A2B10G10R10_UINT_PACK32" => return packed(spirv::ImageFormat::Rgb10a2ui),
            _ => {}
        }
        let (channels, kind) = name.split_once('_')?;
        let spelling =
            |bits: usize, count: usize| "RGBA".chars().take(count).map(|it| format!("{it}{bits}")).collect::<String>();
        let mut choices = [8, 16, 32, 64].into_iter().flat_map(|bits| (1..=4).map(move |count| (bits, count)));
        let (bits, count) = choices.find(|&(bits, count)| spelling(bits, count) == channels)?;
        let ty = match kind {
            "SFLOAT" => Type::float(bits / 8),
            "UINT" | "UNORM" => Type::unsigned(bits / 8),
            "SINT" | "SNORM" => Type::signed(bits / 8),
            _ => None,
        }?;
        Some((Shape::new(ty, count, 1), number::texel_format(ty, count, kind.ends_with("NORM"))?))
    }

    fn composite(ty: Type, name: &str) -> Option<Shape> {
        let size = |text: &str| text.parse().ok().filter(|size| (2..=4).contains(size));
        if let Some(rows) = name.strip_prefix("vec") {
            return Some(Shape::new(ty, size(rows)?, 1));
        }
        let sizes = name.strip_prefix("mat")?;
        let (columns, rows) = sizes.split_once('x').unwrap_or((sizes, sizes));
        Some(Shape::new(ty, size(rows)?, size(columns)?))
    }

    /// Where the scalar with this number lies.
    pub fn offset(&self, scalar: usize) -> usize {
        (scalar / self.rows).saturating_mul(self.stride).saturating_add(scalar % self.rows * self.ty.size())
    }

    pub fn scalars(&self) -> usize {
        self.rows * self.columns
    }

    /// The bytes of the whole elements that hold so many scalars.
    pub fn size(&self, scalars: usize) -> usize {
        scalars.div_ceil(self.scalars()).saturating_mul(self.columns * self.stride)
    }

    /// `bytes` must have room for them.
    pub fn write(&self, bytes: &mut [u8], values: impl Iterator<Item = u64>) {
        for (index, bits) in values.enumerate() {
            bytes[self.offset(index)..][..self.ty.size()].copy_from_slice(&bits.to_le_bytes()[..self.ty.size()]);
        }
    }
}

fn sized_integer(name: &str) -> Option<Type> {
    let (sign, bits) = name.split_once("int")?;
    Type::from_name(&format!("{}{bits}", if sign.is_empty() { "i" } else { sign })).filter(|ty| !ty.is_float())
}
