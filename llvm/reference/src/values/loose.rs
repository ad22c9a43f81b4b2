//! Sets of bit patterns.

use smallvec::{SmallVec, smallvec};

use super::extent::Extent;
use super::scalar::{FEW, Scalar, ones};

#[derive(Clone, Debug, PartialEq)]
pub struct Loose {
    pub spans: Spans,
    pub origin: Origin,
}

/// What made a float, where that lets a compiler merge it with the operation that uses it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Origin {
    pub contraction: Option<Contraction>,
    pub is_reassociable: bool,
    /// If it is the end of a chain that no regrouping changes.
    pub extent: Option<Extent>,
}

/// The operands of an operation that had the flag `contract`.
#[derive(Clone, Debug, PartialEq)]
pub enum Contraction {
    Product(Scalar, Scalar),
    /// A value, plus one or minus one.
    Step(Scalar, Scalar),
    Root,
}

/// Inclusive ranges of bit patterns: in order, apart, and at most [`FEW`]. A range of floats is one for each sign.
#[derive(Debug, Default, PartialEq)]
pub struct Spans(SmallVec<[(u64, u64); 3]>);

impl Clone for Spans {
    fn clone(&self) -> Spans {
        // A copy of a fixed size is no call.
        match self.0[..] {
            [only] => Spans(SmallVec::from_buf_and_len([only; 3], 1)),
            _ => Spans(SmallVec::from_slice(&self.0)),
        }
    }
}

/// Whatever any of some results may be.
#[derive(Default)]
pub struct Union {
    spans: Spans,
    /// Of those that are no sets of plain values.
    other: Option<Scalar>,
}

impl Union {
    pub fn add(&mut self, result: Scalar) {
        match result {
            Scalar::Known(bits) => self.add_span((bits, bits)),
            _ if let Some(set) = result.spans() => set.iter().for_each(|span| self.add_span(span)),
            _ => self.other = Some(self.other.as_ref().map_or_else(|| result.clone(), |other| other.or(&result))),
        }
    }

    pub fn add_span(&mut self, span: (u64, u64)) {
        self.spans.insert(span);
    }

    pub fn finish(self) -> Scalar {
        match (self.spans.0.is_empty(), self.other) {
            (false, None) => self.spans.coarsened().into(),
            (true, Some(other)) => other,
            _ => Scalar::Unknown,
        }
    }
}

impl Spans {
    pub fn one(bits: u64) -> Spans {
        Spans(SmallVec::from_buf_and_len([(bits, bits); 3], 1))
    }

    pub fn new(spans: impl IntoIterator<Item = (u64, u64)>) -> Spans {
        let mut all = Spans::default();
        spans.into_iter().filter(|(low, high)| low <= high).for_each(|span| all.insert(span));
        all.coarsened()
    }

    /// This may leave too many.
    fn insert(&mut self, (low, high): (u64, u64)) {
        let spans = &mut self.0;
        let Some(first) = spans.iter().position(|span| low <= span.1.saturating_add(1)) else {
            return spans.push((low, high));
        };
        if high.saturating_add(1) < spans[first].0 {
            return spans.insert(first, (low, high));
        }
        spans[first] = (spans[first].0.min(low), spans[first].1.max(high));
        while spans.get(first + 1).is_some_and(|next| next.0 <= high.saturating_add(1)) {
            spans[first].1 = high.max(spans.remove(first + 1).1);
        }
    }

    fn coarsened(self) -> Spans {
        let mut merged = self.0;
        // Filling the narrowest gaps adds the fewest values that are not really allowed.
        while merged.len() > FEW {
            let narrowest = (1..merged.len()).min_by_key(|&nth| merged[nth].0 - merged[nth - 1].1).unwrap_or(1);
            merged[narrowest - 1].1 = merged.remove(narrowest).1;
        }
        Spans(merged)
    }

    /// At least the values that have `bits` wherever `open` is clear.
    pub fn of_bits(bits: u64, open: u64) -> Spans {
        let mut spans: SmallVec<[(u64, u64); 8]> = smallvec![(bits, bits | open)];
        let mut rest = open;
        while rest & rest.wrapping_add(1) != 0 && spans.len() < FEW {
            let top = 1 << rest.ilog2();
            rest &= !top;
            spans = spans.iter().flat_map(|&(low, high)| [(low, high & !top), (low | top, high)]).collect();
        }
        Spans::new(spans)
    }

    pub fn with(&self, other: &Spans) -> Spans {
        let mut all = self.clone();
        other.iter().for_each(|span| all.insert(span));
        all.coarsened()
    }

    pub fn iter(&self) -> impl Iterator<Item = (u64, u64)> + '_ {
        self.0.iter().copied()
    }

    pub fn only(&self) -> Option<u64> {
        match self.0[..] {
            [(low, high)] if low == high => Some(low),
            _ => None,
        }
    }

    pub fn count(&self) -> u128 {
        self.iter().map(|(low, high)| u128::from(high - low) + 1).sum()
    }

    pub fn meets(&self, (from, to): (u64, u64)) -> bool {
        self.iter().any(|(low, high)| low <= to && from <= high)
    }

    /// The part that lies within a range.
    pub fn within(&self, (from, to): (u64, u64)) -> impl Iterator<Item = (u64, u64)> + '_ {
        self.iter().map(move |(low, high)| (low.max(from), high.min(to))).filter(|(low, high)| low <= high)
    }

    /// A member, and the bits in which others may differ from it.
    pub fn common_bits(&self) -> (u64, u64) {
        let first = self.0.first().map_or(0, |span| span.0);
        (first, self.iter().fold(0, |open, (low, high)| open | (low ^ first) | ones(64 - (low ^ high).leading_zeros())))
    }
}

impl From<Spans> for Scalar {
    fn from(spans: Spans) -> Scalar {
        spans.only().map_or_else(|| Scalar::Loose(Loose { spans, origin: Origin::default() }.into()), Scalar::Known)
    }
}

impl Scalar {
    pub fn origin(&self) -> Option<&Origin> {
        if let Scalar::Loose(loose) = self { Some(&loose.origin) } else { None }
    }

    /// Its least and its greatest member, if it has all between them.
    pub fn range(&self) -> Option<(u64, u64)> {
        match self {
            &Scalar::Known(bits) => Some((bits, bits)),
            Scalar::Loose(loose) if let [range] = loose.spans.0[..] => Some(range),
            _ => None,
        }
    }

    pub fn contraction(&self) -> Option<&Contraction> {
        self.origin()?.contraction.as_ref()
    }

    /// The same set, with another origin.
    pub fn made_by(&self, origin: Origin) -> Scalar {
        match self.spans() {
            Some(spans) if origin == Origin::default() => spans.into(),
            Some(spans) => Scalar::Loose(Loose { spans, origin }.into()),
            None => self.clone(),
        }
    }

    /// The same set, with no origin, so that a chain of them does not grow without end.
    pub fn plain(&self) -> Scalar {
        if self.origin().is_some() { self.made_by(Origin::default()) } else { self.clone() }
    }
}
