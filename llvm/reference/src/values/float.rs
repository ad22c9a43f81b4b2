//! Float operations on sets of values, with what flags and denormal modes allow.

use rustc_apfloat::Round;
use smallvec::SmallVec;
use wavecheck_llvm_ir::{BinaryOp, Denormals, Flags, FloatPredicate, Flush};

use super::extent::Extent;
use super::format::{Format, NEAREST};
use super::integer::{self, Int};
use super::loose::{Contraction, Origin, Spans, Union};
use super::scalar::{FEW, Scalar, lift};

/// Masks of classes, as `llvm.is.fpclass` has them.
pub const SIGNALLING: u32 = 0x1;
pub const QUIET: u32 = 0x2;
pub const NANS: u32 = SIGNALLING | QUIET;
pub const INFINITIES: u32 = 0x204;
pub const NORMALS: u32 = 0x108;
pub const SUBNORMALS: u32 = 0x90;
pub const ZEROS: u32 = 0x60;
const NEGATIVES: u32 = 0x3c;
/// A range whose ends are nearer than this is tried value by value.
pub(super) const LEAST_HULL: u64 = 4;

/// What a function does with the subnormals of each [`Format`]. [`Flush::Dynamic`] allows them to be flushed or kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Modes(pub [Denormals; 4]);

/// How an operation's result moves as one operand does, while no operand changes its class or sign.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Course {
    /// One way only, so that the ends of ranges give the ends of the result.
    Steady,
    Winding,
}

/// All that decides what one float instruction may give.
#[derive(Clone, Copy, Debug)]
pub struct Rules {
    /// Of its operands.
    pub format: Format,
    /// Of its result, unless that is an integer.
    pub result: Option<Format>,
    pub flags: Flags,
    pub modes: Modes,
    pub round: Round,
    /// The error that `!fpmath` allows.
    pub ulps: Option<f64>,
}

impl Rules {
    pub fn unflushed(self) -> Rules {
        Rules { modes: Modes::default(), ..self }
    }

    pub fn giving(self, result: Option<Format>) -> Rules {
        Rules { result, ..self }
    }

    /// The same, but that subnormals may be flushed or kept, whatever the mode.
    pub fn perhaps_flushing(self) -> Rules {
        Rules { modes: Modes([Denormals { results: Flush::Dynamic, inputs: Flush::Dynamic }; 4]), ..self }
    }

    /// Applies a meaning of known bits to sets. Any NaN that it gives stands for all that LLVM allows.
    pub fn apply<const N: usize>(
        &self,
        operands: [&Scalar; N],
        course: Course,
        meaning: impl Fn([u64; N]) -> Scalar,
    ) -> Scalar {
        let format = self.format;
        let is_ordinary =
            |format: Format, bits| (1 << format.fraction_bits()..format.infinity()).contains(&format.magnitude(bits));
        let known = operands.map(|operand| operand.exact().unwrap_or(format.infinity()));
        let is_calm = !self.flags.has(Flags::NSZ);
        if known.iter().all(|&bits| is_ordinary(format, bits) || is_calm && format.magnitude(bits) == 0) {
            return match (meaning(known), self.result) {
                (Scalar::Known(bits), Some(result)) if is_ordinary(result, bits) => Scalar::Known(bits),
                (result, _) => self.finish(result, QUIET),
            };
        }
        let normals = (course == Course::Steady).then(|| self.apply_to_normals(operands, &meaning)).flatten();
        normals.unwrap_or_else(|| self.apply_to_any(operands, course, &meaning))
    }

    /// Most sets are one range of normal numbers, and give normal numbers, so that no flag or mode matters.
    fn apply_to_normals<const N: usize>(
        &self,
        operands: [&Scalar; N],
        meaning: impl Fn([u64; N]) -> Scalar,
    ) -> Option<Scalar> {
        let (format, result) = (self.format, self.result?);
        let mut ranges = [(0, 0); N];
        for (range, operand) in ranges.iter_mut().zip(operands) {
            *range = operand.range().filter(|&range| is_normal(format, range))?;
        }
        let wide = (0..N).fold(0, |wide, nth| wide | usize::from(ranges[nth].1 - ranges[nth].0 >= LEAST_HULL) << nth);
        let (mut all, mut chosen, mut last) = (Union::default(), ranges.map(|(low, _)| low), None::<(u64, u64)>);
        loop {
            let (mut low, mut high) = (u64::MAX, 0);
            for corner in (0..=wide).filter(|corner| corner & !wide == 0) {
                let at = std::array::from_fn(|nth| if corner >> nth & 1 == 0 { chosen[nth] } else { ranges[nth].1 });
                let Scalar::Known(bits) = meaning(at) else { return None };
                (low, high) = (low.min(bits), high.max(bits));
            }
            is_normal(result, (low, high)).then_some(())?;
            last = Some(match last {
                Some((from, to)) if low <= to + 1 && from <= high + 1 => (from.min(low), to.max(high)),
                apart => {
                    apart.into_iter().for_each(|span| all.add_span(span));
                    (low, high)
                }
            });
            let Some(nth) = (0..N).find(|&nth| wide >> nth & 1 == 0 && chosen[nth] < ranges[nth].1) else { break };
            chosen[nth] += 1;
            (0..nth).for_each(|earlier| chosen[earlier] = ranges[earlier].0);
        }
        all.add_span(last?);
        Some(all.finish())
    }

    fn apply_to_any<const N: usize>(
        &self,
        operands: [&Scalar; N],
        course: Course,
        meaning: &dyn Fn([u64; N]) -> Scalar,
    ) -> Scalar {
        let (format, known) = (self.format, operands.map(|operand| operand.exact().unwrap_or(self.format.infinity())));
        let sets = operands.map(|operand| operand.spans().unwrap_or_default());
        if sets.iter().any(|set| set.count() == 0) {
            return Scalar::vague(&operands);
        } else if let Some(poison) = sets.iter().find_map(|set| self.broken_promise(format, set)) {
            return poison;
        }
        let parts = sets.each_ref().map(|set| self.parts(set));
        let is_wide = parts.iter().flatten().any(|(low, high)| low != high);
        if is_wide && course == Course::Winding
            || parts.iter().map(|list| list.len()).product::<usize>() > FEW * FEW * 2
        {
            return Scalar::Unknown;
        }
        let (mut all, mut chosen) = (Union::default(), [0; N]);
        loop {
            let ranges: [(u64, u64); N] = std::array::from_fn(|nth| parts[nth][chosen[nth]]);
            let wide = (0..N).fold(0, |wide, nth| wide | usize::from(ranges[nth].0 != ranges[nth].1) << nth);
            let at = |corner: usize| {
                meaning(std::array::from_fn(|nth| if corner >> nth & 1 == 0 { ranges[nth].0 } else { ranges[nth].1 }))
            };
            match wide {
                0 => all.add(at(0)),
                _ => self.add_hull(&mut all, (0..=wide).filter(|corner| corner & !wide == 0).map(at)),
            }
            let Some(nth) = (0..N).find(|&nth| chosen[nth] + 1 < parts[nth].len()) else { break };
            chosen[nth] += 1;
            chosen[..nth].fill(0);
        }
        // LLVM folds `x * 1.0` to `x`, and picks an operand for a minimum, without flushing either.
        if let Some(Scalar::Known(kept)) =
            operands.iter().all(|operand| operand.exact().is_some()).then(|| meaning(known))
            && self.result == Some(format)
            && format.is_subnormal(kept)
            && known.iter().any(|&operand| format.magnitude(operand) == format.magnitude(kept))
        {
            all.add(Scalar::Known(kept));
        } else if self.result == Some(format)
            && self.modes.0[format as usize].inputs == Flush::PreserveSign
            && operands.iter().any(|operand| operand.exact().is_none())
        {
            // Of sets it is not worked out which members can be kept so. In other modes the parts have them all.
            let classes = sets.iter().flat_map(Spans::iter).flat_map(|span| format.by_class(span));
            for (_, (low, high)) in classes.filter(|(class, _)| class & SUBNORMALS != 0) {
                [0, format.sign()].into_iter().for_each(|flip| all.add_span((low ^ flip, high ^ flip)));
            }
        }
        let nans = sets.iter().fold(QUIET, |nans, set| nans | format.classes_in(set) & SIGNALLING);
        self.finish(all.finish(), nans)
    }

    /// Poison, or perhaps poison, if a set has what `nnan` or `ninf` rules out.
    fn broken_promise(&self, format: Format, set: &Spans) -> Option<Scalar> {
        let excluded = |flag, classes| if self.flags.has(flag) { classes } else { 0 };
        let excluded = excluded(Flags::NNAN, NANS) | excluded(Flags::NINF, INFINITIES);
        let classes = if excluded == 0 { 0 } else { format.classes_in(set) };
        (classes & excluded != 0).then_some(if classes & !excluded == 0 { Scalar::Poison } else { Scalar::Unknown })
    }

    /// An operand as the operation sees it: ranges of one class each, or single values where they are few.
    fn parts(&self, set: &Spans) -> SmallVec<[(u64, u64); 8]> {
        let (format, mut parts) = (self.format, SmallVec::new());
        let flush = self.modes.0[format as usize].inputs;
        for span in set.iter() {
            for (class, (low, high)) in format.by_class(span) {
                let is_flushed = class & SUBNORMALS != 0 && flush != Flush::Never;
                if is_flushed || class & ZEROS != 0 {
                    let zero = low & format.sign();
                    parts.push((zero, zero));
                    if self.flags.has(Flags::NSZ) || is_flushed && flush == Flush::PositiveZero && zero != 0 {
                        parts.push((zero ^ format.sign(), zero ^ format.sign()));
                    }
                }
                match class {
                    _ if class & ZEROS != 0 || is_flushed && flush == Flush::PreserveSign => {}
                    SIGNALLING | QUIET => parts.push((low, low)),
                    _ if high - low < LEAST_HULL => parts.extend((low..=high).map(|bits| (bits, bits))),
                    _ => parts.push((low, high)),
                }
            }
        }
        parts
    }

    /// Adds everything from the least of some results to the greatest.
    fn add_hull(&self, all: &mut Union, mut corners: impl Iterator<Item = Scalar>) {
        let Some(first) = corners.next() else { return };
        let rank = |bits: u64| self.result.map_or(i128::from(bits), |format| format.rank(bits).into());
        let (mut least, mut most, mut is_bounded, mut differ) = (i128::MAX, i128::MIN, true, false);
        let mut take = |corner: &Scalar| {
            let mut take_end = |bits: u64| {
                is_bounded &= !self.result.is_some_and(|format| format.is_nan(bits));
                (least, most) = (least.min(rank(bits)), most.max(rank(bits)));
            };
            match corner {
                &Scalar::Known(bits) => take_end(bits),
                _ if let Some(set) = corner.spans() => {
                    set.iter().flat_map(|(low, high)| [low, high]).for_each(take_end);
                    is_bounded &= self.result.is_none_or(|format| format.classes_in(&set) & NANS == 0);
                }
                _ => is_bounded = false,
            }
        };
        take(&first);
        for corner in corners {
            differ |= corner != first;
            take(&corner);
        }
        match self.result {
            _ if !differ => all.add(first),
            _ if !is_bounded => all.add(Scalar::Unknown),
            Some(format) => format.between(least as i64, most as i64).for_each(|span| all.add_span(span)),
            None => all.add_span((least as u64, most as u64)),
        }
    }

    /// Adds what the flags and the mode let a result become. `nans` are the classes that a NaN may have.
    pub(super) fn finish(&self, result: Scalar, nans: u32) -> Scalar {
        let Some(format) = self.result else { return result };
        if matches!(&result, Scalar::Loose(loose) if loose.spans.iter().all(|span| is_normal(format, span))) {
            return result;
        }
        let Some(set) = result.spans() else { return result };
        if let Some(poison) = self.broken_promise(format, &set) {
            return poison;
        }
        let classes = format.classes_in(&set);
        let flush = self.modes.0[format as usize].results;
        // Hardware that flushes does so before it rounds, so the least normal number may go too.
        let tiny = |sign| set.meets((sign | 1, sign | 1 << format.fraction_bits())) && flush != Flush::Never;
        let mut more = if classes & NANS != 0 { nans } else { 0 };
        more |= if tiny(0) { ZEROS & !NEGATIVES } else { 0 };
        more |=
            if tiny(format.sign()) { if flush == Flush::PositiveZero { ZEROS } else { ZEROS & NEGATIVES } } else { 0 };
        more |= if self.flags.has(Flags::NSZ) && (classes | more) & ZEROS != 0 { ZEROS } else { 0 };
        if more == 0 { result } else { set.with(&format.of_classes(more)).into() }
    }

    /// What the flags of a `select`, a `phi` or an operation on the sign make of a value that passes through.
    pub fn pass(&self, value: &Scalar) -> Scalar {
        let Some(set) = value.spans().filter(|_| self.flags.has_any(Flags::NNAN | Flags::NINF | Flags::NSZ)) else {
            return value.clone();
        };
        let frees_sign = self.flags.has(Flags::NSZ) && self.format.classes_in(&set) & ZEROS != 0;
        let freed = frees_sign.then(|| set.with(&self.format.of_classes(ZEROS)).into());
        self.broken_promise(self.format, &set).or(freed).unwrap_or_else(|| value.clone())
    }

    /// A correctly rounded result, and what `!fpmath` allows around it.
    #[inline]
    pub fn rounded(&self, bits: u64) -> Scalar {
        match (self.ulps, self.result) {
            (Some(ulps), Some(format)) => format.near(format.value(bits), ulps.ceil(), 0.0),
            _ => Scalar::Known(bits),
        }
    }

    /// A correctly rounded operation.
    pub fn exactly<const N: usize>(&self, operands: [&Scalar; N], meaning: impl Fn([u64; N]) -> u64) -> Scalar {
        self.apply(operands, Course::Steady, |known| self.rounded(meaning(known)))
    }

    /// Records what a later operation may be merged with. `terms` has the factors of each term of a sum of products.
    pub fn chained(
        &self,
        terms: &[&[&Scalar]],
        result: Scalar,
        contraction: impl FnOnce() -> Option<Contraction>,
    ) -> Scalar {
        let extent = self.flags.has(Flags::REASSOC).then(|| Extent::of(self.format, terms)).flatten();
        self.link(terms.iter().copied().flatten().copied(), extent, result, contraction)
    }

    /// The same for any operation. A chain that may be reassociated cannot be bounded, unless it has an `extent`.
    fn link<'a>(
        &self,
        mut operands: impl Iterator<Item = &'a Scalar>,
        extent: Option<Extent>,
        mut result: Scalar,
        contraction: impl FnOnce() -> Option<Contraction>,
    ) -> Scalar {
        if !self.flags.has_any(Flags::CONTRACT | Flags::REASSOC) {
            return result;
        }
        let is_reassociable = self.flags.has(Flags::REASSOC);
        if is_reassociable && operands.any(|operand| operand.origin().is_some_and(|origin| origin.is_reassociable)) {
            // The sign of a zero still depends on the grouping.
            result =
                if extent.is_some() { Rules { flags: Flags::NSZ, ..*self }.pass(&result) } else { Scalar::Unknown };
        }
        let contraction = self.flags.has(Flags::CONTRACT).then(contraction).flatten();
        result.made_by(Origin { contraction, is_reassociable, extent })
    }

    fn contracted<'a>(&self, operand: &'a Scalar) -> Option<&'a Contraction> {
        operand.contraction().filter(|_| self.flags.has(Flags::CONTRACT))
    }

    pub fn binary(&self, op: BinaryOp, a: &Scalar, b: &Scalar) -> Scalar {
        match op {
            BinaryOp::FAdd => self.add(a, b),
            BinaryOp::FSub => self.add(a, &negated(self.format, b)),
            BinaryOp::FMul => self.multiply(a, b),
            _ if self.flags.has(Flags::AFN) => Scalar::Unknown,
            BinaryOp::FDiv => self.divide(a, b),
            _ => self.apply([a, b], Course::Winding, |[a, b]| Scalar::Known(self.format.modulo(a, b))),
        }
    }

    pub fn add(&self, a: &Scalar, b: &Scalar) -> Scalar {
        let format = self.format;
        let mut sum = self.linear([a, b], |[a, b]| format.add(a, b, self.round));
        for (product, addend) in [(a, b), (b, a)] {
            if let Some(Contraction::Product(x, y)) = self.contracted(product) {
                sum = sum.or(&self.fused(x, y, addend));
            }
        }
        let is_unit = |value: &Scalar| value.exact().is_some_and(|bits| format.value(bits).abs() == 1.0);
        let step =
            |(value, unit): (&Scalar, &Scalar)| is_unit(unit).then(|| Contraction::Step(value.plain(), unit.plain()));
        self.chained(&[&[a], &[b]], sum, || [(a, b), (b, a)].into_iter().find_map(step))
    }

    pub fn multiply(&self, a: &Scalar, b: &Scalar) -> Scalar {
        let mut product = self.linear([a, b], |[a, b]| self.format.multiply(a, b, self.round));
        for (step, factor) in [(a, b), (b, a)] {
            if let Some(Contraction::Step(value, unit)) = self.contracted(step) {
                product = product.or(&self.fused(value, factor, &self.multiply(unit, &factor.plain())));
            }
        }
        self.chained(&[&[a, b]], product, || Some(Contraction::Product(a.plain(), b.plain())))
    }

    pub fn fused(&self, a: &Scalar, b: &Scalar, c: &Scalar) -> Scalar {
        self.linear([a, b, c], |[a, b, c]| self.format.fused(a, b, c, self.round))
    }

    /// `a * b + c`, fused or not.
    pub fn multiply_add(&self, a: &Scalar, b: &Scalar, c: &Scalar) -> Scalar {
        let product = self.linear([a, b], |[a, b]| self.format.multiply(a, b, self.round));
        self.linear([&product, c], |[a, b]| self.format.add(a, b, self.round)).or(&self.fused(a, b, c))
    }

    pub fn divide(&self, a: &Scalar, b: &Scalar) -> Scalar {
        let format = self.format;
        // A reciprocal square root is one operation, with an error of its own.
        let is_rsqrt = matches!(self.contracted(b), Some(Contraction::Root));
        let rules = if is_rsqrt { Rules { ulps: Some(self.ulps.unwrap_or(0.0) + 2.0), ..*self } } else { *self };
        let mut quotient = rules.exactly([a, b], |[a, b]| format.divide(a, b, self.round));
        if self.flags.has(Flags::ARCP) {
            let loosely = Rules { ulps: Some(rules.ulps.unwrap_or(1.0)), ..rules.perhaps_flushing() };
            let reciprocal = loosely.exactly([b], |[b]| format.divide(format.nearest(1.0), b, self.round));
            quotient = quotient.or(&self.linear([a, &reciprocal], |[a, b]| format.multiply(a, b, self.round)));
        }
        self.link([a, b].into_iter(), None, quotient, || None)
    }

    pub fn root(&self, a: &Scalar) -> Scalar {
        // A double has over twice the digits of the other formats, so rounding twice does no harm.
        let root = self.exactly([a], |[a]| self.format.nearest(self.format.value(a).sqrt()));
        self.link([a].into_iter(), None, root, || Some(Contraction::Root))
    }

    pub fn compare(&self, predicate: FloatPredicate, a: &Scalar, b: &Scalar) -> Scalar {
        let order = |[a, b]: [u64; 2]| {
            Scalar::Known(
                self.format.value(a).partial_cmp(&self.format.value(b)).map_or(3, |order| (order as i64 + 1) as u64),
            )
        };
        // Most sets lie wholly on one side of what they are compared with, and no mode changes that of normal numbers.
        let ends = |operand: &Scalar| {
            let is_plain = |range| is_normal(self.format, range) || range == (0, 0);
            operand.range().filter(|&range| is_plain(range)).map(<[u64; 2]>::from)
        };
        let apart = ends(a).zip(ends(b)).filter(|([low, high], _)| low != high).and_then(|(a, b)| {
            let [first, rest @ ..] = [[a[0], b[0]], [a[0], b[1]], [a[1], b[0]], [a[1], b[1]]].map(order);
            rest.iter().all(|other| *other == first).then_some(first)
        });
        let orders = apart.unwrap_or_else(|| self.giving(None).apply([a, b], Course::Steady, order));
        lift([&orders], |[order]| (predicate as u8 & [4, 1, 2, 8][order.exact().unwrap_or(0) as usize & 3] != 0).into())
    }

    /// `fptrunc` or `fpext`.
    pub fn convert(&self, a: &Scalar) -> Scalar {
        let to = self.result.unwrap_or(self.format);
        let converted = self.exactly([a], |[a]| to.round(self.format.value(a), self.round));
        // A product may be fused with a wider sum.
        match a.contraction() {
            Some(Contraction::Product(x, y)) if to.bits() > self.format.bits() => {
                let contraction = Some(Contraction::Product(self.convert(x), self.convert(y)));
                converted.made_by(Origin { contraction, ..Origin::default() })
            }
            _ => converted,
        }
    }

    /// Rounds to an integer. `beyond` gives the result for one that does not fit, and for a NaN as zero.
    pub fn to_integer(
        self,
        int: Int,
        round: Round,
        a: &Scalar,
        beyond: impl Fn(num_bigint::BigInt) -> Scalar,
    ) -> Scalar {
        let format = self.format;
        self.giving(None).apply([a], Course::Steady, |[a]| match format.to_integer(format.to_integral(a, round)) {
            Some(whole) if int.holds(&whole) => int.wrap(whole),
            Some(whole) => beyond(whole),
            None if format.is_nan(a) => beyond(0.into()),
            None => beyond(if a & format.sign() == 0 { int.most() + 1 } else { int.least() - 1 }),
        })
    }

    pub fn of_integer(&self, int: Int, a: &Scalar) -> Scalar {
        let format = self.result.unwrap_or(self.format);
        int.apply([a], |[number]| match self.flags.has(Flags::NNEG) && !Int::signed(int.bits).holds(&number) {
            true => Scalar::Poison,
            false => self.finish(Scalar::Known(format.of_integer(&number, self.round)), QUIET),
        })
    }
}

/// Whether a range has only normal numbers of one sign, which no mode flushes.
fn is_normal(format: Format, (low, high): (u64, u64)) -> bool {
    (low ^ high) & format.sign() == 0
        && format.magnitude(low) > 1 << format.fraction_bits()
        && format.magnitude(high) < format.infinity()
}

/// The rules of an instruction with no flags, in the default environment.
impl From<Format> for Rules {
    fn from(format: Format) -> Rules {
        Rules { format, result: Some(format), flags: Flags::NONE, modes: Modes::default(), round: NEAREST, ulps: None }
    }
}

/// Changes each member's sign bit, and nothing else. `new` gives a sign for a sign.
pub fn with_sign(format: Format, value: &Scalar, new: impl Fn(u64) -> u64) -> Scalar {
    let sign = format.sign();
    match (value, value.spans()) {
        (&Scalar::Known(bits), _) => Scalar::Known(bits & !sign | new(bits & sign)),
        (_, Some(set)) => {
            let half = |old: u64| set.within((old, old | (sign - 1))).map(move |range| (range, old));
            let spans =
                half(0).chain(half(sign)).map(|((low, high), old)| (low & !sign | new(old), high & !sign | new(old)));
            Spans::new(spans).into()
        }
        _ => value.clone(),
    }
}

pub fn negated(format: Format, value: &Scalar) -> Scalar {
    let result = with_sign(format, value, |old| old ^ format.sign());
    let Some(origin) = value.origin() else { return result };
    let contraction = origin.contraction.as_ref().map(|contraction| match contraction {
        Contraction::Product(a, b) => Contraction::Product(negated(format, a), b.clone()),
        Contraction::Step(a, b) => Contraction::Step(negated(format, a), negated(format, b)),
        Contraction::Root => Contraction::Root,
    });
    result.made_by(Origin { contraction, ..*origin })
}

pub fn copy_sign(format: Format, magnitude: &Scalar, sign: &Scalar) -> Scalar {
    let is_negative =
        integer::compare(wavecheck_llvm_ir::IntPredicate::Slt, Flags::NONE, format.bits(), sign, &Scalar::Known(0));
    Scalar::select(&is_negative, &with_sign(format, magnitude, |_| format.sign()), &with_sign(format, magnitude, |_| 0))
}

/// Whether a value is in one of the classes of a mask.
pub fn is_class(format: Format, value: &Scalar, mask: u32) -> Scalar {
    let Some(set) = value.spans() else { return Scalar::vague(&[value]) };
    let classes = format.classes_in(&set);
    Scalar::from(classes & mask != 0).or(&(classes & !mask == 0).into())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::Allowed;

    fn float() -> impl Strategy<Value = u32> {
        let edges = [0, 1, 0x80_0000, 0x3f80_0000, 0x7f7f_ffff, 0x7f80_0000, 0x7fc0_0000];
        let edge = (prop::sample::select(edges.to_vec()), 0..2u32, -3..=3i32);
        prop_oneof![
            any::<u32>(),
            edge.prop_map(|(bits, sign, by): (u32, _, _)| bits.wrapping_add_signed(by) ^ sign << 31)
        ]
    }

    proptest! {
        #![proptest_config(Config { cases: 20_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        /// What the host's own floats give for a member must be among what its set gives.
        #[test]
        fn sets_lose_no_result(a in float(), b in float(), c in float(), below in 0..40u32, above in 0..3_000_000u32) {
            let around = |bits: u32| Scalar::from(Spans::new([(bits.saturating_sub(below).into(), bits.saturating_add(above).into())]));
            let (rules, [x, y, z]) = (Rules::from(Format::Single), [a, b, c].map(f32::from_bits));
            let (a, b, c) = (around(a), around(b), Scalar::Known(c.into()));
            let flushing = Rules { flags: Flags::NSZ, ..rules.perhaps_flushing() };
            let flushed = |value: f32| if value.is_subnormal() { 0f32.copysign(value) } else { value };
            let either_sign = a.or(&negated(Format::Single, &a));
            let saturating = |number| Int::signed(32).saturate(number);
            for (all, one) in [
                (rules.binary(BinaryOp::FSub, &a, &b), (x - y).to_bits()),
                (rules.multiply(&a, &b), (x * y).to_bits()),
                (rules.divide(&a, &b), (x / y).to_bits()),
                (rules.fused(&a, &b, &c), x.mul_add(y, z).to_bits()),
                (rules.fused(&either_sign, &b, &either_sign), (-x).mul_add(y, x).to_bits()),
                (flushing.fused(&either_sign, &b, &c), flushed(flushed(x).mul_add(flushed(y), flushed(z))).to_bits()),
                (flushing.multiply(&a, &either_sign), (x * -x).to_bits()),
                (rules.compare(FloatPredicate::Oge, &a, &c), (x >= z).into()),
                (rules.root(&a), x.sqrt().to_bits()),
                (copy_sign(Format::Single, &a, &b), x.copysign(y).to_bits()),
                (rules.compare(FloatPredicate::Oeq, &a, &c), (x == z).into()),
                (rules.compare(FloatPredicate::Olt, &a, &b), (x < y).into()),
                (rules.to_integer(Int::signed(32), Round::TowardZero, &a, saturating), x as i32 as u32),
            ] {
                let all = Allowed::new(all, 32);
                prop_assert!(all.holds(&one.to_le_bytes()), "{one:#x} is not in {all:?}");
            }
        }
    }
}
