//! The formats of texels, by SPIR-V's numbers, with Vulkan's rules for converting them.

use crate::float::Format;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Number {
    Float,
    /// An unsigned float with a half's exponent.
    SmallFloat,
    Unorm,
    Snorm,
    Signed,
    Unsigned,
}

/// How its components are read, and their widths from the lowest bit up.
#[derive(Clone, Copy)]
pub struct TexelFormat(Number, &'static [u32]);

impl TexelFormat {
    pub fn new(number: u64) -> Option<TexelFormat> {
        use Number::*;
        use spirv::ImageFormat::*;
        let (number, widths): (_, &[u32]) = match spirv::ImageFormat::from_u32(number as u32)? {
            Unknown => return None,
            Rgba32f => (Float, &[32; 4]),
            Rg32f => (Float, &[32; 2]),
            R32f => (Float, &[32]),
            Rgba16f => (Float, &[16; 4]),
            Rg16f => (Float, &[16; 2]),
            R16f => (Float, &[16]),
            R11fG11fB10f => (SmallFloat, &[11, 11, 10]),
            Rgba16 => (Unorm, &[16; 4]),
            Rg16 => (Unorm, &[16; 2]),
            R16 => (Unorm, &[16]),
            Rgb10A2 => (Unorm, &[10, 10, 10, 2]),
            Rgba8 => (Unorm, &[8; 4]),
            Rg8 => (Unorm, &[8; 2]),
            R8 => (Unorm, &[8]),
            Rgba16Snorm => (Snorm, &[16; 4]),
            Rg16Snorm => (Snorm, &[16; 2]),
            R16Snorm => (Snorm, &[16]),
            Rgba8Snorm => (Snorm, &[8; 4]),
            Rg8Snorm => (Snorm, &[8; 2]),
            R8Snorm => (Snorm, &[8]),
            R64i => (Signed, &[64]),
            Rgba32i => (Signed, &[32; 4]),
            Rg32i => (Signed, &[32; 2]),
            R32i => (Signed, &[32]),
            Rgba16i => (Signed, &[16; 4]),
            Rg16i => (Signed, &[16; 2]),
            R16i => (Signed, &[16]),
            Rgba8i => (Signed, &[8; 4]),
            Rg8i => (Signed, &[8; 2]),
            R8i => (Signed, &[8]),
            R64ui => (Unsigned, &[64]),
            Rgba32ui => (Unsigned, &[32; 4]),
            Rg32ui => (Unsigned, &[32; 2]),
            R32ui => (Unsigned, &[32]),
            Rgba16ui => (Unsigned, &[16; 4]),
            Rg16ui => (Unsigned, &[16; 2]),
            R16ui => (Unsigned, &[16]),
            Rgb10a2ui => (Unsigned, &[10, 10, 10, 2]),
            Rgba8ui => (Unsigned, &[8; 4]),
            Rg8ui => (Unsigned, &[8; 2]),
            R8ui => (Unsigned, &[8]),
        };
        Some(TexelFormat(number, widths))
    }

    /// Four bytes or two halves in a word, as GLSL packs them.
    pub fn packed(is_signed: bool, count: usize) -> TexelFormat {
        TexelFormat(if is_signed { Number::Snorm } else { Number::Unorm }, if count == 4 { &[8; 4] } else { &[16; 2] })
    }

    pub fn bytes(self) -> u64 {
        (self.1.iter().sum::<u32>() / 8).into()
    }

    pub fn holds_floats(self) -> bool {
        !matches!(self.0, Number::Signed | Number::Unsigned)
    }

    /// A component, as a float of this format or else as an integer. One that the texel lacks is 0, or 1 for alpha.
    pub fn decode(self, texel: u128, component: usize, float: Option<Format>) -> u64 {
        let real = |value: f64| float.map_or(value as u64, |format| format.encode(value));
        let Some(&width) = self.1.get(component) else { return real(f64::from(component == 3)) };
        let ones = u64::MAX >> (64 - width);
        let bits = (texel >> self.1[..component].iter().sum::<u32>()) as u64 & ones;
        let signed = (bits << (64 - width)) as i64 >> (64 - width);
        match self.0 {
            Number::Unsigned => bits,
            Number::Signed => signed as u64,
            Number::Unorm => real(bits as f64 / ones as f64),
            Number::Snorm => real((signed as f64 / (ones >> 1) as f64).max(-1.0)),
            Number::SmallFloat => real(Format::F16.decode(bits << (15 - width))),
            Number::Float if width == 32 && float == Some(Format::F32) => bits,
            Number::Float => real(if width == 32 { Format::F32 } else { Format::F16 }.decode(bits)),
        }
    }

    /// The bits that a component adds to its texel.
    pub fn encode(self, value: u64, component: usize, float: Option<Format>) -> u128 {
        let Some(&width) = self.1.get(component) else { return 0 };
        let (ones, real) = (u64::MAX >> (64 - width), float.map_or(0.0, |format| format.decode(value)));
        let bits = match self.0 {
            Number::Unsigned | Number::Signed => value,
            Number::Unorm => (real.clamp(0.0, 1.0) * ones as f64).round_ties_even() as u64,
            Number::Snorm => (real.clamp(-1.0, 1.0) * (ones >> 1) as f64).round_ties_even() as i64 as u64,
            Number::SmallFloat if real.is_nan() => ones,
            Number::SmallFloat if real <= 0.0 => 0,
            // Vulkan lets these round toward zero, and keeps finite values finite.
            Number::SmallFloat => {
                Format::F16.encode(if real.is_finite() { real.min(65504.0) } else { real }) >> (15 - width)
            }
            Number::Float if width == 32 && float == Some(Format::F32) => value,
            Number::Float => if width == 32 { Format::F32 } else { Format::F16 }.encode(real),
        };
        u128::from(bits & ones) << self.1[..component].iter().sum::<u32>()
    }
}
