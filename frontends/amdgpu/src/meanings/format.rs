//! The formats in which typed buffer instructions keep their elements.

use wavecheck_amdgpu_isa::{Feature, InstructionSet};
use wavecheck_ir::Ty;

use super::float::{from_f64, to_f64};
use super::minifloat::{F16, Minifloat};

#[derive(Clone, Copy)]
pub struct Format {
    /// The width of each component, from the lowest bits up.
    widths: &'static [u32],
    number: Number,
}

#[derive(Clone, Copy, PartialEq)]
enum Number {
    Normalised { is_signed: bool },
    Scaled { is_signed: bool },
    Integer { is_signed: bool },
    Float,
}

/// Each layout in the order of gfx9's data formats, from 1. With it, a bit for each of gfx9's number formats that
/// gfx10 pairs it with, and the same for gfx11. Those generations number the pairs in this order, from 1.
const LAYOUTS: [(&[u32], [u8; 2]); 14] = [
    (&[8], [0x3f; 2]),
    (&[16], [0xbf; 2]),
    (&[8, 8], [0x3f; 2]),
    (&[32], [0xb0; 2]),
    (&[16, 16], [0xbf; 2]),
    (&[11, 11, 10], [0xbf, 0x80]),
    (&[10, 11, 11], [0xbf, 0x80]),
    (&[2, 10, 10, 10], [0x3f, 0x33]),
    (&[10, 10, 10, 2], [0x3f; 2]),
    (&[8, 8, 8, 8], [0x3f; 2]),
    (&[32, 32], [0xb0; 2]),
    (&[16, 16, 16, 16], [0xbf; 2]),
    (&[32, 32, 32], [0xb0; 2]),
    (&[32, 32, 32, 32], [0xb0; 2]),
];

impl Format {
    /// `code` is as an instruction has it: on gfx9, the data format in four bits and then the number format.
    pub fn decode(set: InstructionSet, code: u64) -> Option<Self> {
        let column = usize::from(set.has(Feature::FewerFormats));
        let mut pairs = (LAYOUTS.iter().zip(1..)).flat_map(|(&(widths, numbers), data)| {
            (0..8).filter(move |number| numbers[column] >> number & 1 != 0).map(move |number| (widths, data, number))
        });
        let (widths, _, number) = match set.has(Feature::UnifiedFormats) {
            false => pairs.find(|&(_, data, number)| data | number << 4 == code)?,
            true => pairs.nth((code as usize).checked_sub(1)?)?,
        };
        let is_signed = number & 1 != 0;
        let kinds = [
            Number::Normalised { is_signed },
            Number::Scaled { is_signed },
            Number::Integer { is_signed },
            Number::Float,
        ];
        Some(Self { widths, number: kinds[number as usize / 2] })
    }

    pub fn components(self) -> usize {
        self.widths.len()
    }

    pub fn bytes(self) -> u32 {
        self.widths.iter().sum::<u32>() / 8
    }

    /// The register value, of width `ty`, that a descriptor's selector takes from an element: 0, 1, or from 4 on a
    /// component. A missing component is zero, but for the last, which is one.
    pub fn unpack(self, element: u128, selector: usize, ty: Ty) -> u64 {
        let is_integer = matches!(self.number, Number::Integer { .. });
        let Some(&width) = selector.checked_sub(4).and_then(|index| self.widths.get(index)) else {
            let value = u8::from(selector == 1 || selector == 7);
            return if is_integer { value.into() } else { from_f64(ty, value.into()) };
        };
        let bits = (element >> self.widths[..selector - 4].iter().sum::<u32>()) as u64 & ((1 << width) - 1);
        let integer = |is_signed| if is_signed { (bits as i64) << (64 - width) >> (64 - width) } else { bits as i64 };
        match self.number {
            Number::Integer { is_signed } => integer(is_signed) as u64,
            Number::Scaled { is_signed } => from_f64(ty, integer(is_signed) as f64),
            Number::Normalised { is_signed } => {
                from_f64(ty, (integer(is_signed) as f64 / most(width, is_signed)).max(-1.0))
            }
            Number::Float if width == ty.bits() => bits,
            Number::Float if width == 32 => from_f64(ty, to_f64(Ty::I32, bits)),
            Number::Float => from_f64(ty, small_float(width).decode(bits)),
        }
    }

    /// The element for register values of width `ty`.
    pub fn pack(self, values: [u64; 4], ty: Ty) -> u128 {
        let component = |bits: u64, width: u32| {
            let hold = |value: f64, is_signed| {
                let most = most(width, is_signed);
                value.clamp(if is_signed { -most - 1.0 } else { 0.0 }, most) as i64 as u64
            };
            let spare = 64 - ty.bits();
            match self.number {
                Number::Integer { is_signed: true } => hold(((bits as i64) << spare >> spare) as f64, true),
                Number::Integer { is_signed: false } => hold(bits as f64, false),
                Number::Scaled { is_signed } => hold(to_f64(ty, bits), is_signed),
                Number::Normalised { is_signed } => {
                    hold((to_f64(ty, bits).clamp(-1.0, 1.0) * most(width, is_signed)).round_ties_even(), is_signed)
                }
                Number::Float if width == ty.bits() => bits,
                Number::Float if width == 32 => from_f64(Ty::I32, to_f64(ty, bits)),
                Number::Float => small_float(width).encode(to_f64(ty, bits)),
            }
        };
        let highest_first = self.widths.iter().zip(values).rev();
        highest_first.fold(0, |element, (&width, bits)| {
            element << width | u128::from(component(bits, width) & ((1 << width) - 1))
        })
    }
}

fn most(width: u32, is_signed: bool) -> f64 {
    ((1u64 << (width - u32::from(is_signed))) - 1) as f64
}

fn small_float(width: u32) -> Minifloat {
    if width == 16 { F16 } else { Minifloat::unsigned(width) }
}
