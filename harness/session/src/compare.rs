//! Comparing the contents of one buffer across variants.

use wavecheck_plan::{Buffer, Tolerance};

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

fn agree_at(Buffer { ty, tolerance, .. }: &Buffer, a: &[u8], b: &[u8], index: usize) -> bool {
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
