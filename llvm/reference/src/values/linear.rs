//! Sums and products of sets of finite floats.
//!
//! With the other operands fixed, such a result moves one way only as an operand goes from its least value to its
//! greatest, through both zeros too. So the ends of ranges give the ends of the result, whatever lies between them.

use smallvec::SmallVec;
use wavecheck_llvm_ir::{Flags, Flush};

use super::float::{LEAST_HULL, NANS, QUIET, Rules};
use super::loose::Union;
use super::scalar::Scalar;

/// An operand with more ranges than this counts as all from its least member to its greatest.
const MOST_RANGES: usize = 4;

/// By [rank](super::format::Format::rank).
type Ranges = SmallVec<[(i64, i64); MOST_RANGES]>;

impl Rules {
    /// A correctly rounded sum, product or fused multiply-add.
    pub(super) fn linear<const N: usize>(&self, operands: [&Scalar; N], meaning: impl Fn([u64; N]) -> u64) -> Scalar {
        let has_sets = self.ulps.is_none() && operands.iter().any(|operand| operand.exact().is_none());
        let mut ranges: [Ranges; N] = std::array::from_fn(|_| Ranges::new());
        if !has_sets || !std::iter::zip(operands, &mut ranges).all(|(it, ranges)| self.find_ranges(it, ranges)) {
            return self.spread_nan(operands).unwrap_or_else(|| self.exactly(operands, meaning));
        }
        let (format, mut all, mut chosen) = (self.format, Union::default(), [0; N]);
        loop {
            let ends: [[u64; 2]; N] = std::array::from_fn(|nth| {
                let (low, high) = ranges[nth][chosen[nth]];
                [low, high].map(|rank| format.of_rank(rank))
            });
            let wide = (0..N).fold(0, |wide, nth| wide | usize::from(ends[nth][0] != ends[nth][1]) << nth);
            let (mut least, mut most) = (i64::MAX, i64::MIN);
            for corner in (0..=wide).filter(|corner| corner & !wide == 0) {
                let rank = format.rank(meaning(std::array::from_fn(|nth| ends[nth][corner >> nth & 1])));
                (least, most) = (least.min(rank), most.max(rank));
            }
            format.between(least, most).for_each(|span| all.add_span(span));
            let Some(nth) = (0..N).find(|&nth| chosen[nth] + 1 < ranges[nth].len()) else { break };
            chosen[nth] += 1;
            chosen[..nth].fill(0);
        }
        self.finish(all.finish(), QUIET)
    }

    /// The result, if one operand is sure to be a NaN.
    fn spread_nan<const N: usize>(&self, operands: [&Scalar; N]) -> Option<Scalar> {
        let classes = operands.map(|operand| match operand {
            &Scalar::Known(bits) => self.format.class(bits).0,
            Scalar::Loose(loose) => self.format.classes_in(&loose.spans),
            _ => 0,
        });
        let is_nan = classes.iter().any(|class| class & !NANS == 0) && !classes.contains(&0);
        (is_nan && !self.flags.has_any(Flags::NNAN | Flags::NINF))
            .then(|| self.format.of_classes(classes.iter().fold(QUIET, |nans, class| nans | class & NANS)).into())
    }

    /// All that the operation may see of an operand, in order. It is false unless that is a set of finite numbers.
    #[inline]
    fn find_ranges(&self, operand: &Scalar, ranges: &mut Ranges) -> bool {
        let format = self.format;
        let flushes = self.modes.0[format as usize].inputs != Flush::Never;
        let mut add = |(low, high): (u64, u64)| {
            let is_finite = (low ^ high) & format.sign() == 0 && format.magnitude(high) < format.infinity();
            let (mut from, mut to) = (format.rank(low).min(format.rank(high)), format.rank(low).max(format.rank(high)));
            let may_be_either_zero = self.flags.has(Flags::NSZ) && format.magnitude(low) == 0
                || flushes && format.magnitude(low) < 1 << format.fraction_bits() && format.magnitude(high) != 0;
            if may_be_either_zero {
                (from, to) = (from.min(-1), to.max(0));
            }
            ranges.push((from, to));
            is_finite
        };
        match operand {
            &Scalar::Known(bits) => return add((bits, bits)),
            Scalar::Loose(loose) if loose.spans.iter().all(&mut add) => {}
            _ => return false,
        }
        ranges.sort_unstable();
        ranges.dedup_by(|next, last| {
            let touches = next.0 <= last.1 + 1;
            last.1 = if touches { last.1.max(next.1) } else { last.1 };
            touches
        });
        // A few values are taken one by one, since the difference of two neighbours is not all that lies between.
        let is_narrow = |(low, high): (i64, i64)| high.abs_diff(low) < LEAST_HULL;
        match ranges[..] {
            [(low, high)] if is_narrow((low, high)) => *ranges = (low..=high).map(|rank| (rank, rank)).collect(),
            [(low, _), .., (_, high)] if ranges.len() > MOST_RANGES => *ranges = Ranges::from_elem((low, high), 1),
            _ => {}
        }
        true
    }
}
