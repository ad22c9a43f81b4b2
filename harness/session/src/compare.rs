//! Comparing the contents of one buffer across variants.

use wavecheck_plan::{Buffer, Tolerance, Type};

use crate::{Difference, Side};

/// How many differing elements a report shows.
const SHOWN: usize = 6;

/// What a buffer holds in one variant.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub name: &'a str,
    pub is_reference: bool,
    pub bytes: &'a [u8],
}

/// Sorts views into groups, in each of which every two `agree`.
pub fn groups<'a>(views: &[View<'a>], agree: impl Fn(&[u8], &[u8]) -> bool) -> Vec<Vec<View<'a>>> {
    let mut groups: Vec<Vec<View>> = Vec::new();
    for view in views {
        match groups.iter_mut().find(|group| group.iter().all(|member| agree(member.bytes, view.bytes))) {
            Some(group) => group.push(*view),
            None => groups.push(vec![*view]),
        }
    }
    groups
}

/// Whether two versions of a buffer are equal within its tolerance.
pub fn agree(buffer: &Buffer, a: &[u8], b: &[u8]) -> bool {
    a == b || (0..buffer.count).all(|index| agree_at(buffer, a, b, index))
}

pub fn agree_at(Buffer { ty, tolerance, .. }: &Buffer, a: &[u8], b: &[u8], index: usize) -> bool {
    ty.equal(ty.load(a, index), ty.load(b, index), *tolerance)
}

/// The elements on which some two of the views disagree.
pub fn differing<'a>(buffer: &'a Buffer, views: &'a [View]) -> impl Iterator<Item = usize> + Clone + 'a {
    (0..buffer.count).filter(move |&index| {
        let differs_from_a_later =
            |(nth, a): (usize, &View)| views[nth + 1..].iter().any(|b| !agree_at(buffer, a.bytes, b.bytes, index));
        views.iter().enumerate().any(differs_from_a_later)
    })
}

/// The type as which the elements that differ in a buffer of words are NaNs on every side, if there is one.
pub fn only_nans(buffer: &Buffer, views: &[View]) -> Option<Type> {
    let all = |is_nan: &dyn Fn(&[u8], usize) -> bool| {
        differing(buffer, views).all(|index| views.iter().all(|view| is_nan(view.bytes, index)))
    };
    let word = |bytes: &[u8], index| Type::U32.load(bytes, index) as u32;
    // The high word of a double that is huge, infinite or a NaN has every bit set that a single's exponent would take.
    let may_be_high_word =
        |index: usize| index % 2 == 1 && views.iter().any(|view| word(view.bytes, index) & 0x7fe0_0000 == 0x7fe0_0000);
    if buffer.ty != Type::U32 {
        None
    } else if differing(buffer, views).all(may_be_high_word) {
        all(&|bytes, index| f64::from_bits(Type::U64.load(bytes, index / 2)).is_nan()).then_some(Type::F64)
    } else {
        all(&|bytes, index| f32::from_bits(word(bytes, index)).is_nan()).then_some(Type::F32)
    }
}

/// A table of the first few `indices`, with a column for each group.
pub fn difference(
    buffer: &Buffer,
    mut indices: impl Iterator<Item = usize>,
    groups: &[Vec<View>],
    tolerance: Option<Tolerance>,
) -> Difference {
    let shown: Vec<usize> = indices.by_ref().take(SHOWN).collect();
    let column = |group: &Vec<View>| {
        let names = group.iter().map(|view| view.name.into()).collect();
        side(buffer, names, shown.iter().map(|&index| buffer.ty.load(group[0].bytes, index)))
    };
    let (sides, tolerance) = (groups.iter().map(column).collect(), tolerance.map(|tolerance| tolerance.to_string()));
    Difference { count: shown.len() + indices.count(), indices: shown, sides, tolerance }
}

pub fn side(buffer: &Buffer, names: Vec<String>, elements: impl Iterator<Item = u64>) -> Side {
    let (values, bits) = elements.map(|bits| (buffer.ty.show(bits), buffer.ty.show_bits(bits))).unzip();
    Side { names, values, bits }
}

#[cfg(test)]
mod tests {
    use wavecheck_plan::{Fill, Place};

    use super::*;

    #[test]
    fn the_high_word_of_a_double_is_no_nan() {
        let (place, name) = (Place::new("", 0), String::new());
        let buffer = Buffer { place, name, ty: Type::U32, count: 2, fill: Fill::Unset, tolerance: None };
        let as_type = |sides: [u64; 2]| {
            let sides = sides.map(u64::to_le_bytes);
            only_nans(&buffer, &sides.each_ref().map(|bytes| View { name: "", is_reference: false, bytes }))
        };
        assert_eq!(as_type([f64::INFINITY, f64::NEG_INFINITY].map(f64::to_bits)), None);
        assert_eq!(as_type([f64::INFINITY, f64::NAN].map(f64::to_bits)), None);
        assert_eq!(as_type([f64::NAN, -f64::NAN].map(f64::to_bits)), Some(Type::F64));
        assert_eq!(as_type([0x7fc0_0000, 0xffc0_0000]), Some(Type::F32));
        assert_eq!(as_type([0x7fc0_0000 << 32, 0xffc0_0000 << 32]), Some(Type::F32));
    }
}
