//! When `reassoc` changes nothing: sums and products of small numbers are exact however they are grouped.

use super::format::Format;
use super::scalar::Scalar;

/// A bound on each value that any grouping of a chain of sums and products computes on the way.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Extent {
    /// Each is at most this large, and a multiple of `unit`. One lies between the two, so a factor may be left out.
    most: f64,
    unit: f64,
}

impl Extent {
    /// Of a sum of products, if the format holds all within it.
    pub fn of(format: Format, terms: &[&[&Scalar]]) -> Option<Extent> {
        let mut sum = Extent { most: 0.0, unit: 1.0 };
        for factors in terms {
            let product = factors.iter().try_fold(Extent { most: 1.0, unit: 1.0 }, |product, factor| {
                let Extent { most, unit } = Extent::of_operand(format, factor)?;
                Some(Extent { most: product.most * most, unit: product.unit * unit })
            })?;
            sum = Extent { most: sum.most + product.most, unit: sum.unit.min(product.unit) };
        }
        (sum.most / sum.unit <= (1u64 << format.fraction_bits()) as f64).then_some(sum)
    }

    fn of_operand(format: Format, operand: &Scalar) -> Option<Extent> {
        if let Some(origin) = operand.origin().filter(|origin| origin.is_reassociable) {
            return origin.extent;
        }
        let size = format.value(operand.exact()?).abs();
        let mut units = (0..=format.fraction_bits()).map(|bit| 1.0 / (1u64 << bit) as f64);
        Some(Extent { most: size.max(1.0), unit: units.find(|unit| (size / unit).fract() == 0.0)? })
    }
}
