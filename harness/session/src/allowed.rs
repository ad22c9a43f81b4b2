//! Holding typed elements to what the reference allows.

use wavecheck_plan::{Tolerance, Type};
use wavecheck_reference::Allowed;

use crate::Side;

/// Whether an element is allowed, or is within a tolerance of one that is. Any NaN stands for any other.
pub fn permits(allowed: &Allowed, ty: Type, bits: u64, tolerance: Option<Tolerance>) -> bool {
    let is_near = |(low, high): (u64, u64)| ty.equal(low, bits, tolerance) || ty.equal(high, bits, tolerance);
    let typical = || ty.load(&allowed.typical(), 0);
    allowed.holds(&bits.to_le_bytes())
        || allowed.ranges().unwrap_or_else(|| vec![(typical(), typical())]).into_iter().any(is_near)
}

/// A set as a report shows it: its values, and its bits.
pub fn show(allowed: &Allowed, ty: Type) -> (String, String) {
    let typical = ty.load(&allowed.typical(), 0);
    let range = |show: &dyn Fn(u64) -> String, (low, high): (u64, u64)| match (show(low), show(high)) {
        (low, high) if low == high => low,
        (low, high) => format!("{low} to {high}"),
    };
    let list = |ranges: &[(u64, u64)], show: &dyn Fn(u64) -> String| {
        let mut words: Vec<String> = ranges.iter().map(|&span| range(show, span)).collect();
        words.dedup();
        if words.len() > 3 { format!("{} or ... or {}", words[0], words[words.len() - 1]) } else { words.join(" or ") }
    };
    match allowed.ranges() {
        _ if !allowed.is_bounded() => ("anything".into(), "_".into()),
        Some(ranges) if ranges.len() == 1 => {
            (list(&ranges, &|bits| ty.show(bits)), list(&ranges, &|bits| ty.show_bits(bits)))
        }
        Some(ranges) => (list(&ranges, &|bits| ty.show(bits)), format!("such as {}", ty.show_bits(typical))),
        None if allowed.is_exact() => (ty.show(typical), ty.show_bits(typical)),
        None => (format!("values such as {}", ty.show(typical)), ty.show_bits(typical)),
    }
}

/// The reference's column in a table of differences.
pub fn side(ty: Type, elements: impl Iterator<Item = Allowed>) -> Side {
    let (values, bits) = elements.map(|allowed| show(&allowed, ty)).unzip();
    Side { names: vec!["reference".into()], values, bits }
}
