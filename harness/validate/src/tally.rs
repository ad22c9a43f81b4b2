//! Holding values to what the source allows, and counting them.

use std::ops::Range;

use num_bigint::BigUint;
use wavecheck_ir::callee::Element;
use wavecheck_reference::{Allowed, Contents};
use wavecheck_session::{Difference, Finding, Kind as FindingKind, Side, allowed};

use crate::literal::plan_type;

#[derive(Default)]
pub struct Tally {
    /// How many values were compared, and how many the source leaves free.
    pub values: u64,
    pub free: u64,
    /// The first value that is not allowed.
    pub wrong: Option<Wrong>,
}

impl Tally {
    /// `place` gives what the element is in, its index, who says what it may be, and its lane.
    pub fn element(
        &mut self,
        allowed: &Allowed,
        element: Element,
        found: &[u8],
        place: impl FnOnce() -> (String, usize, &'static str, Option<u32>),
    ) {
        *if allowed.is_bounded() { &mut self.values } else { &mut self.free } += 1;
        if self.wrong.is_some() || allowed.holds(found) {
            return;
        }
        let ((name, index, side, lane), ty) = (place(), plan_type(element));
        let column = |name: &str, allowed: &Allowed| {
            let wide =
                || (format!("{:#x}", BigUint::from_bytes_le(&allowed.typical())), format!("i{}", allowed.bits()));
            let (value, bits) = if allowed.typical().len() != ty.size() { wide() } else { allowed::show(allowed, ty) };
            Side { names: vec![name.into()], values: vec![value], bits: vec![bits] }
        };
        let sides = vec![column(side, allowed), column("the binary", &Allowed::exactly(found, allowed.bits()))];
        // Two NaNs differ only in their bits.
        let looks_alike = sides[0].values == sides[1].values;
        let [right, got] = [&sides[0], &sides[1]].map(|it| if looks_alike { &it.bits[0] } else { &it.values[0] });
        let what = if name.ends_with("result") { format!("returns {got}") } else { format!("leaves {got} in {name}") };
        let wanted =
            if side == "expected" { format!("{right} is expected") } else { format!("the source allows {right}") };
        let finding = Finding {
            kind: FindingKind::Mismatch,
            message: format!("it {what}, where {wanted}"),
            index: Some(index as i64),
            buffer: Some(name),
            difference: Some(Difference { count: 1, indices: vec![index], sides, tolerance: None }),
            is_by_reference: true,
            ..Finding::default()
        };
        self.wrong = Some(Wrong { finding, lane: lane.map(|lane| lane as usize) });
    }

    /// Every byte is compared, and those that the source wrote are counted. `start` is where indices count from.
    pub fn memory(
        &mut self,
        name: &str,
        element: Element,
        start: u64,
        lane: Option<u32>,
        contents: Contents,
        found: &[u8],
    ) {
        const LINE: usize = 64;
        let element = if [8, 16, 32, 64].contains(&element.bits()) { element } else { Element::Integer { bits: 8 } };
        let (size, is_same) = (element.bits() as usize / 8, |range: &Range<usize>| {
            contents.bytes()[range.clone()] == found[range.clone()] && contents.is_exact(range.clone())
        });
        for line in (0..found.len()).step_by(LINE).map(|at| at..found.len().min(at + LINE)) {
            let elements = line.clone().step_by(size).map(|at| at..line.end.min(at + size));
            if is_same(&line) {
                self.values += if contents.is_written(line.clone()) {
                    elements.filter(|range| contents.is_written(range.clone())).count() as u64
                } else {
                    0
                };
                continue;
            }
            for range in elements {
                if is_same(&range) {
                    self.values += u64::from(contents.is_written(range));
                    continue;
                }
                // What was stored may be wider than what was loaded, and a set loses much when it is cut up.
                let range = contents.whole(range);
                let element =
                    if range.len() == size { element } else { Element::Integer { bits: 8 * range.len() as u32 } };
                let name = if range.start < start as usize { format!("{name} - {start}") } else { name.into() };
                let index = range.start.checked_sub(start as usize).unwrap_or(range.start) / range.len();
                self.element(&contents.allowed(range.clone()), element, &found[range], || {
                    (name, index, "reference", lane)
                });
            }
        }
    }
}

pub struct Wrong {
    pub finding: Finding,
    /// The lane that shows it, if one does.
    pub lane: Option<usize>,
}
