//! AMDGPU's matrix products: `D = A * B + C`, with each matrix spread over the lanes of a wave.

mod form;
mod layout;
mod sum;

use std::cell::OnceCell;

use crate::code::Scope;
use crate::run::meeting::Meeting;
use crate::values::bits::{extract, regroup};
use crate::values::scalar::{Row, Scalar};
pub use form::kind;
use form::{Factor, Form};
use layout::Unit;
use sum::Ball;
pub use sum::Kind;

builtins! { site;
    "mfma" | "smfmac" | "wmma" | "swmmac" => {
        let form = Form::of(site)?;
        let holders = [false, true].map(|is_b| form.holders(is_b));
        site.meet(Scope::Wave, site.shapes.len(), move |meeting, lane| Product::new(&form, &holders, meeting).result(lane))
    },
}

/// For each element of a factor, by block, line and `k`: each lane that has it, and which of its elements it is.
type Holders = Vec<Vec<(usize, usize)>>;

impl Form {
    fn length(&self, is_b: bool) -> usize {
        self.depth >> usize::from(self.spread.is_sparse && !is_b)
    }

    fn index(&self, is_b: bool, [block, line, k]: layout::At) -> usize {
        (block * self.spread.rows + line) * self.length(is_b) + k
    }

    fn holders(&self, is_b: bool) -> Holders {
        let (Factor { kind, elements, .. }, length) = (self.factors[usize::from(is_b)], self.length(is_b));
        let mut holders = vec![Vec::new(); self.index(is_b, [self.spread.blocks, 0, 0])];
        for (lane, nth) in (0..self.spread.wave).flat_map(|lane| (0..elements).map(move |nth| (lane, nth))) {
            if let Some(at) = self.spread.factor(is_b, length, kind.bits() as usize, lane, nth) {
                holders[self.index(is_b, at)].push((lane, nth));
            }
        }
        holders
    }
}

/// One meeting's operands. A lane that is not there leaves its elements unknown.
struct Product<'a> {
    form: &'a Form,
    holders: &'a [Holders; 2],
    meeting: &'a Meeting<'a>,
    /// The elements of each factor in each lane.
    elements: [Vec<OnceCell<Vec<Option<Ball>>>>; 2],
}

impl<'a> Product<'a> {
    fn new(form: &'a Form, holders: &'a [Holders; 2], meeting: &'a Meeting<'a>) -> Self {
        Self { form, holders, meeting, elements: [0, 1].map(|_| vec![OnceCell::new(); form.spread.wave]) }
    }

    fn result(&self, lane: usize) -> Row {
        let Form { spread, addend, result, half, .. } = *self.form;
        let addends = self.meeting.row(lane, addend.operand);
        let element = |(nth, old): (usize, &Scalar)| match half {
            // The other half of each register is kept only by the tied forms.
            Some((which, is_kept)) if nth % 2 != which => {
                if is_kept {
                    old.clone()
                } else {
                    Scalar::Unknown
                }
            }
            _ => {
                let at = spread.result(result.bits() == 64, lane, if half.is_some() { nth / 2 } else { nth });
                match (self.terms(at, old), result) {
                    (None, _) => Scalar::Unknown,
                    (Some(terms), Kind::Ieee(format)) => sum::of_floats(&terms, format),
                    (Some(terms), _) => sum::of_integers(&terms, self.form.saturates),
                }
            }
        };
        addends.iter().enumerate().map(element).collect()
    }

    fn terms(&self, [block, row, column]: layout::At, old: &Scalar) -> Option<Vec<[Ball; 2]>> {
        let form = self.form;
        let mut addend = form.addend.kind.read(old)?;
        if form.is_absolute {
            addend.middle = addend.middle.abs();
        }
        let mut terms = vec![[addend, Ball::exactly(form.addend.sign)]];
        let source = (block >> form.broadcast.0 << form.broadcast.0) + form.broadcast.1;
        for k in 0..form.length(false) {
            let dense = if form.spread.is_sparse { k / 2 * 4 + self.place_among_four(row, k)? } else { k };
            terms.push([self.factor(false, [source, row, k])?, self.factor(true, [block, column, dense])?]);
        }
        Some(terms)
    }

    /// Every lane that holds an element must agree on it.
    fn factor(&self, is_b: bool, at @ [_, line, k]: layout::At) -> Option<Ball> {
        let factor = &self.form.factors[usize::from(is_b)];
        let mut copies = self.holders[usize::from(is_b)].get(self.form.index(is_b, at))?.iter().map(|&(lane, nth)| {
            let lane = if is_b { self.form.lane_of_b(lane) } else { lane };
            let read = || {
                let elements =
                    regroup(&self.meeting.row(lane, factor.operand), factor.operand_bits, factor.kind.bits());
                elements.iter().map(|element| factor.kind.read(element)).collect()
            };
            *self.elements[usize::from(is_b)][lane].get_or_init(read).get(nth)?
        });
        let first = copies.next()??;
        copies
            .all(|copy| copy.is_some_and(|it| (it.middle, it.radius) == (first.middle, first.radius)))
            .then_some(())?;
        Some(first.times(Ball::exactly(factor.sign * self.scale(is_b, line, k)?)))
    }

    fn scale(&self, is_b: bool, line: usize, k: usize) -> Option<f64> {
        let Some(scale) = self.form.scales[usize::from(is_b)] else { return Some(1.0) };
        let (lane, byte) = match self.form.spread.unit {
            Unit::Mfma => (k / 32 * self.form.spread.rows + line, scale.select),
            _ if !is_b && self.form.spread.rows == 32 => (line, k * scale.bytes / 128),
            _ => (16 * scale.select + line, k * scale.bytes / 128),
        };
        let bits = extract(self.meeting.scalar(lane, scale.operand), 8 * scale.bytes as u32, 8 * byte as u32, 8);
        match scale.kind {
            Some(kind) => kind.read(&bits).filter(|it| it.radius == 0.0).map(|it| it.middle),
            None => bits.exact().filter(|&bits| bits != 255).map(|bits| libm::scalbn(1.0, bits as i32 - 127)),
        }
    }

    /// The two of each four that are stored must be in rising order.
    fn place_among_four(&self, row: usize, k: usize) -> Option<usize> {
        let (indices, each) = (self.form.indices?, self.form.length(false) / 2);
        let read = |k: usize| {
            let (lane, nth) = match self.form.spread.unit {
                Unit::Gfx1250 => (k / each * 16 + row, k % each),
                _ => *self.holders[0][self.form.index(false, [0, row, k])].first()?,
            };
            let at = (indices.first + 2 * nth as u32).checked_rem(indices.bits)?;
            extract(
                &regroup(&self.meeting.row(lane, indices.operand), indices.operand_bits, indices.bits)[0],
                indices.bits,
                at,
                2,
            )
            .exact()
        };
        let pair = [read(k & !1)?, read(k | 1)?];
        (pair[0] < pair[1]).then_some(pair[k % 2] as usize)
    }
}
