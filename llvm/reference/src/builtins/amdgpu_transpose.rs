//! AMDGPU's transposing loads. Each lane loads a row of elements, and then the wave deals them out as columns.

use super::Site;
use crate::code::{Action, Scope};
use crate::run::meeting::Meeting;
use crate::values::bits::regroup;
use crate::values::scalar::{Row, Scalar};

/// A bit of the number of the lane that takes an element, or of that element's place in its result.
#[derive(Clone, Copy)]
enum Bit {
    Lane(u32),
    Place(u32),
}

use Bit::{Lane as L, Place as P};

/// Each with the bits of an element, how many a lane has, and the bits of the number of the lane that has loaded one,
/// from the lowest. There are as many of those as a wave needs. The source is AMD's rocjitsu.
const FORMS: &[(&str, u32, usize, &[Bit])] = &[
    ("ds.read.tr16.b64", 16, 4, &[L(2), L(3), P(0), P(1), L(4), L(5)]),
    ("ds.read.tr8.b64", 8, 8, &[L(3), P(0), P(1), P(2), L(4), L(5)]),
    ("ds.read.tr6.b96", 6, 16, &[P(0), P(1), L(4), P(2), P(3), L(5)]),
    ("ds.read.tr4.b64", 4, 16, &[P(0), P(1), P(2), P(3), L(4), L(5)]),
    ("global.load.tr.b128", 16, 8, &[P(0), P(1), P(2), L(3), L(4)]),
    ("global.load.tr.b64", 8, 8, &[P(0), P(1), P(2), L(3), L(4)]),
    ("global.load.tr6.b96", 6, 16, &[P(0), P(1), L(4), P(2), P(3)]),
    ("global.load.tr4.b64", 4, 16, &[P(0), P(1), P(2), L(4), P(3)]),
    ("ds.load.tr16.b128", 16, 8, &[P(0), P(1), P(2), L(3), L(4)]),
    ("ds.load.tr8.b64", 8, 8, &[P(0), P(1), L(3), P(2), L(4)]),
    ("ds.load.tr6.b96", 6, 16, &[P(0), P(1), L(4), P(2), P(3)]),
    ("ds.load.tr4.b64", 4, 16, &[P(0), P(1), P(2), L(4), P(3)]),
];

builtins! { site;
    "ds.read.tr16.b64" | "ds.read.tr8.b64" | "ds.read.tr6.b96" | "ds.read.tr4.b64" | "global.load.tr.b128" | "global.load.tr.b64"
    | "global.load.tr6.b96" | "global.load.tr4.b64" | "ds.load.tr16.b128" | "ds.load.tr8.b64" | "ds.load.tr6.b96" | "ds.load.tr4.b64" => {
        let (space, shape) = (site.space(0)?, site.result.clone());
        let load = site.effect(move |context, [pointer]| context.port.load(&pointer[0], space, &shape, 1))?;
        Some(Action::Both([load, deal(site)?].into()))
    },
}

fn deal(site: &Site) -> Option<Action> {
    let &(_, bits, count, source) = FORMS.iter().find(|form| form.0 == site.name)?;
    let (width, length) = (site.result.bits(), site.result.count);
    let fits = site.result.runs.len() == 1 && width as usize * length == bits as usize * count;
    let meaning = Box::new(move |meeting: &Meeting, lane: usize| {
        // No source says what it does unless every lane takes part.
        if meeting.present().count() < meeting.size() {
            return Row::from_elem(Scalar::Unknown, length);
        }
        let element = |place: usize| {
            let bit = |bit: &Bit| match *bit {
                L(nth) => lane >> nth & 1,
                P(nth) => place >> nth & 1,
            };
            let from = source.iter().rev().fold(0, |number, it| number << 1 | bit(it));
            regroup(&meeting.row(from, 0), width, bits)[lane % count].clone()
        };
        regroup(&Vec::from_iter((0..count).map(element)), bits, width).into_iter().collect()
    });
    (fits && site.setting.options.wave_size == 1 << source.len()).then_some(Action::Meet(Scope::Wave, meaning))
}
