//! AMDGPU's conversions from and to floats of eight, six and four bits.
//!
//! Only numbers within the range of the result are bounded. What becomes of the others depends on the mode.

use super::Site;
use super::amdgpu_matrix::{Kind, kind};
use crate::code::Action;
use crate::shape::Element;
use crate::values::bits::regroup;
use crate::values::format::Format;
use crate::values::scalar::{Row, Scalar, lift_words};

builtins! { site;
    "cvt.f32" | "cvt.f16" | "cvt.pk" | "cvt.sr" | "cvt.scalef32" => {
        // The name ends in the two formats: `cvt.scalef32.sr.pk32.fp6.f16`.
        let (name, chip) = (site.call.name()?.text(), site.setting.options.chip);
        let mut formats = name.rsplit('.').map(|word| kind(word, chip));
        let (is_scaled, is_stochastic) = (name.contains(".scalef32."), name.contains(".sr."));
        match (formats.next()??, formats.next()??) {
            (from @ Kind::Small { .. }, Kind::Ieee(to)) => widen(site, from, to, is_scaled, name.contains(".pk")),
            (Kind::Ieee(from), to @ Kind::Small { .. }) => narrow(site, from, to, is_scaled, is_stochastic),
            _ => None,
        }
    },
}

pub fn is_one(name: &str) -> bool {
    name.starts_with("llvm.amdgcn.cvt.") && !name.starts_with("llvm.amdgcn.cvt.scale.")
}

/// A scale counts only by its exponent.
fn power(scale: &Scalar) -> Option<f64> {
    let (exponent, is_negative) = (scale.exact()? >> 23 & 0xff, scale.exact()? >> 31 != 0);
    ((1..255).contains(&exponent) && !is_negative).then(|| libm::scalbn(1.0, exponent as i32 - 127))
}

/// The operands are: any pair that one result goes into, the packed values, any scale, and which of them to take and to replace.
fn widen(site: &Site, from: Kind, to: Format, is_scaled: bool, is_packed: bool) -> Option<Action> {
    let source = usize::from(site.element(0)?.format().is_some());
    let (bits, count) = (site.element(source)?.bits(), if is_packed { site.result.count } else { 1 });
    let choice = source + 1 + usize::from(is_scaled);
    let [first, place] = [choice, choice + 1].map(|nth| site.literal(nth).unwrap_or(0) as usize);
    let fits = site.shapes.len() >= choice
        && (first + 1) * count * from.bits() as usize <= site.shapes[source].count * bits as usize
        && (source == 0 || place < site.shapes[0].count);
    fits.then_some(Action::Whole(Box::new(move |x| {
        let scale = if is_scaled { power(&x[source + 1][0]) } else { Some(1.0) };
        let wide = |[bits]: [u64; 1]| {
            let exact = from.value(bits).zip(scale).map(|((value, _), scale)| value * scale);
            let is_bounded =
                |value: &f64| *value == 0.0 || (to.least_normal()..=to.value(to.infinity() - 1)).contains(&value.abs());
            exact.filter(is_bounded).map_or(Scalar::any(to.bits()), |value| Scalar::Known(to.nearest(value)))
        };
        let all = regroup(x[source], bits, from.bits());
        let results = all[first * count..][..count].iter().map(|small| lift_words([small], wide));
        let mut row: Row = if source == 0 { Row::new() } else { x[0].into() };
        row.drain(place.min(row.len())..(place + 1).min(row.len()));
        row.insert_many(place.min(row.len()), results);
        Ok(row)
    })))
}

/// The operands are floats, any seed and any scale. If the results fill only part of a word, that word comes first or
/// after the others, and the last operand says which part.
fn narrow(site: &Site, from: Format, to: Kind, is_scaled: bool, is_stochastic: bool) -> Option<Action> {
    let is_float = |nth: &usize| matches!(site.element(*nth), Some(Element::Float(_)));
    let mut sources: Vec<usize> = (0..site.shapes.len()).filter(is_float).collect();
    let scale = if is_scaled { Some(sources.pop()?) } else { None };
    let count: usize = sources.iter().map(|&nth| site.shapes[nth].count).sum();
    let (bits, room) = (site.result.bits(), site.result.count * site.result.bits() as usize / to.bits() as usize);
    let last = site.shapes.len() - 1;
    let old = (count < room).then(|| if is_float(&0) { last - 1 } else { 0 });
    let first = if old.is_some() { site.literal(last)? as usize * count } else { 0 };
    // The order in which it takes the elements of two vectors is not modelled.
    let is_settled = sources.len() == 1 || count == 2;
    (is_settled && first + count <= room && old.is_none_or(|old| site.shapes[old] == site.result)).then_some(())?;
    Some(Action::Whole(Box::new(move |x| {
        let scale = scale.map_or(Some(1.0), |nth| power(&x[nth][0]));
        let small = |[bits]: [u64; 1]| {
            let exact = scale.filter(|_| !from.is_subnormal(bits)).map(|scale| from.value(bits) / scale);
            exact.and_then(|value| rounded(to, value, is_stochastic)).unwrap_or(Scalar::any(to.bits()))
        };
        let mut row = old.map_or_else(|| Row::from_elem(Scalar::Unknown, room), |old| regroup(x[old], bits, to.bits()));
        let results = sources.iter().flat_map(|&nth| x[nth]).map(|value| lift_words([value], small));
        row[first..].iter_mut().zip(results).for_each(|(slot, result)| *slot = result);
        Ok(regroup(&row, to.bits(), bits))
    })))
}

/// The nearest, with a tie to the even one, or either neighbour if the rounding is stochastic.
fn rounded(to: Kind, value: f64, is_stochastic: bool) -> Option<Scalar> {
    let (sign, size) = (1 << (to.bits() - 1), |magnitude| to.value(magnitude).map(|(size, _)| size));
    let above = (0..sign).find(|&magnitude| size(magnitude).is_some_and(|size| size >= value.abs()))?;
    let below = if size(above)? == value.abs() { above } else { above - 1 };
    let signed = |magnitude: u64| {
        // A format with no negative zero has its NaN there.
        let negative = Some(magnitude | sign).filter(|&bits| value.is_sign_negative() && to.value(bits).is_some());
        Scalar::Known(negative.unwrap_or(magnitude))
    };
    let middle = (size(below)? + size(above)?) / 2.0;
    let goes_up = value.abs() > middle || value.abs() == middle && above % 2 == 0;
    Some(if is_stochastic { signed(below).or(&signed(above)) } else { signed(if goes_up { above } else { below }) })
}
