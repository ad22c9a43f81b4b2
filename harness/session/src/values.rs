//! What a buffer holds, apart from the run that filled it.

use std::collections::BTreeMap;

use wavecheck_plan::{Plan, Tolerance, Type};
use wavecheck_reference::{Allowed, Freedom};

use crate::{Executor, allowed};

#[derive(Clone)]
pub struct Values {
    ty: Type,
    bytes: Vec<u8>,
    /// The elements for which the reference has more than one value.
    sets: BTreeMap<usize, Allowed>,
}

impl Values {
    /// Each of a plan's buffers, as it is now.
    pub fn of(executor: &dyn Executor, plan: &Plan) -> Vec<Values> {
        let values = |(index, buffer): (usize, &wavecheck_plan::Buffer)| {
            let (size, mut sets) = (buffer.ty.size(), BTreeMap::new());
            if let Some(contents) = executor.allowed(index).filter(|it| !it.is_exact(0..buffer.size())) {
                let elements = (0..buffer.count).map(|nth| (nth, nth * size..(nth + 1) * size));
                let loose = elements.filter(|(_, bytes)| !contents.is_exact(bytes.clone()));
                sets.extend(loose.map(|(nth, bytes)| (nth, contents.allowed(bytes))));
            }
            Values { ty: buffer.ty, bytes: executor.buffer(index).into(), sets }
        };
        plan.buffers.iter().enumerate().map(values).collect()
    }

    /// An element's bits, if it has only one value.
    pub fn exact(&self, index: usize) -> Option<u64> {
        match self.sets.get(&index) {
            Some(set) => set.is_exact().then(|| self.ty.load(&set.typical(), 0)),
            None => Some(self.ty.load(&self.bytes, index)),
        }
    }

    /// The elements that are poison or undef.
    pub fn undefined(&self) -> impl Iterator<Item = usize> {
        self.sets.iter().filter(|(_, set)| set.freedom() >= Some(Freedom::Undef)).map(|(&index, _)| index)
    }

    /// Those, and the others that may be anything.
    pub fn unbounded(&self) -> impl Iterator<Item = usize> {
        self.sets.iter().filter(|(_, set)| !set.is_bounded()).map(|(&index, _)| index)
    }

    pub fn show(&self, index: usize) -> String {
        match self.sets.get(&index) {
            Some(set) => allowed::show(set, self.ty).0,
            None => self.ty.show(self.ty.load(&self.bytes, index)),
        }
    }

    /// The first element of a build's buffer that this one rules out.
    pub fn first_forbidden(&self, found: &Values, tolerance: Option<Tolerance>) -> Option<usize> {
        let is_same = self.sets.is_empty() && self.bytes == found.bytes;
        (0..if is_same { 0 } else { self.bytes.len() / self.ty.size() }).find(|&index| {
            let bits = self.ty.load(&found.bytes, index);
            !match self.sets.get(&index) {
                Some(set) => allowed::permits(set, self.ty, bits, tolerance),
                None => self.ty.equal(self.ty.load(&self.bytes, index), bits, tolerance),
            }
        })
    }
}
