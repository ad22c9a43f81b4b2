//! Work-items that have reached the same convergent call.

use crate::values::scalar::{Row, Scalar};

pub struct Meeting<'a> {
    /// The operands of each lane of the wave, or each work-item of the group, that is here.
    pub operands: &'a [Option<Vec<&'a [Scalar]>>],
    /// In whole-wave mode every lane is here, and this has the ones that were before.
    pub callers: Option<u64>,
}

impl Meeting<'_> {
    pub fn size(&self) -> usize {
        self.operands.len()
    }

    pub fn present(&self) -> impl DoubleEndedIterator<Item = usize> + Clone + '_ {
        (0..self.size()).filter(|&lane| self.is_present(lane))
    }

    pub fn is_present(&self, lane: usize) -> bool {
        self.operands.get(lane).is_some_and(Option::is_some)
    }

    pub fn first(&self) -> usize {
        self.present().next().unwrap_or(0)
    }

    /// An operand of a lane. Nothing is known of one that is not here.
    pub fn row(&self, lane: usize, operand: usize) -> Row {
        match self.operands.get(lane) {
            Some(Some(operands)) => operands[operand].into(),
            _ => self.unknown(operand),
        }
    }

    /// Nothing known, in the shape of an operand.
    pub fn unknown(&self, operand: usize) -> Row {
        Row::from_elem(
            Scalar::Unknown,
            self.operands.iter().flatten().next().map_or(1, |operands| operands[operand].len()),
        )
    }

    pub fn scalar(&self, lane: usize, operand: usize) -> &Scalar {
        self.operands.get(lane).and_then(Option::as_ref).map_or(&Scalar::Unknown, |operands| &operands[operand][0])
    }

    /// An operand that must be the same in all, if it is.
    pub fn uniform(&self, operand: usize) -> Option<u64> {
        let value = self.scalar(self.first(), operand).exact()?;
        self.present().all(|lane| self.scalar(lane, operand).exact() == Some(value)).then_some(value)
    }

    /// An operand of the lane that `source` names.
    pub fn from(&self, source: Option<u64>, operand: usize) -> Row {
        self.row(source.map_or(usize::MAX, |lane| lane as usize), operand)
    }
}
