//! Holding builds to what their source allows.

use std::collections::BTreeSet;

use wavecheck_plan::Launch;

use super::{Judge, Run, bytes_of};
use crate::compare::{self, View};
use crate::{Finding, Kind, allowed};

impl Judge<'_> {
    /// The elements of a buffer that a build's reference does not allow.
    fn forbidden(&self, build: &Run, index: usize) -> Vec<usize> {
        let Some(contents) = self.reference_of(build).and_then(|reference| reference.executor.allowed(index)) else {
            return Vec::new();
        };
        let (buffer, bytes) = (&self.plan.buffers[index], build.executor.buffer(index));
        let is_same = |range: std::ops::Range<usize>| {
            contents.bytes()[range.clone()] == bytes[range.clone()] && contents.is_exact(range)
        };
        let is_allowed = |element: usize| {
            is_same(bytes_of(buffer, element))
                || allowed::permits(
                    &contents.allowed(bytes_of(buffer, element)),
                    buffer.ty,
                    buffer.ty.load(bytes, element),
                    buffer.tolerance,
                )
        };
        if is_same(0..bytes.len()) {
            Vec::new()
        } else {
            (0..buffer.count).filter(|&element| !is_allowed(element)).collect()
        }
    }

    pub(super) fn against_reference(&self, launch: &Launch, index: usize) -> Option<Finding> {
        let buffer = &self.plan.buffers[index];
        let wrong: Vec<(&Run, Vec<usize>)> = self
            .builds()
            .map(|build| (build, self.forbidden(build, index)))
            .filter(|(_, elements)| !elements.is_empty())
            .collect();
        let (first, its_elements) = wrong.first()?;
        let reference = self.reference_of(first)?;
        let elements: BTreeSet<usize> = wrong.iter().flat_map(|(_, elements)| elements).copied().collect();
        // The table starts with the first variant's own mistakes, whose store the report shows.
        let ordered = its_elements
            .iter()
            .chain(elements.iter().filter(|element| its_elements.binary_search(element).is_err()))
            .copied();
        let is_shown = |build: &&Run| {
            self.class(build) == self.class(first)
                || wrong.iter().any(|(run, _)| std::ptr::eq(run.variant, build.variant))
        };
        let views: Vec<View> = self.builds().filter(is_shown).map(|build| build.view(index)).collect();
        let groups =
            compare::groups(&views, |a, b| elements.iter().all(|&element| compare::agree_at(buffer, a, b, element)));
        let mut difference = compare::difference(buffer, ordered, &groups, buffer.tolerance);
        let contents = reference.executor.allowed(index)?;
        let side = allowed::side(
            buffer.ty,
            difference.indices.iter().map(|&element| contents.allowed(bytes_of(buffer, element))),
        );
        // A build that has just what the reference has shares its column.
        match difference.sides.iter_mut().find(|other| other.bits == side.bits) {
            Some(same) => same.names.extend(side.names.into_iter().filter(|_| !reference.variant.is_unasked())),
            None => difference.sides.insert(0, side),
        }
        let blamed: Vec<String> = wrong.iter().map(|(run, _)| run.variant.name.clone()).collect();
        let has_right_host = views.iter().any(|view| view.is_reference && !blamed.iter().any(|name| name == view.name));
        let witness = if has_right_host && reference.variant.is_unasked() { "host" } else { "reference" };
        Some(Finding {
            is_by_reference: true,
            kind: Kind::Mismatch,
            message: format!(
                "the {witness} contradicts {} on {} of the {} elements of `{}`",
                blamed.join(", "),
                elements.len(),
                buffer.count,
                buffer.name
            ),
            variants: blamed,
            statement: Some(launch.place.to_string()),
            kernel: Some(launch.kernel.clone()),
            buffer: Some(buffer.name.clone()),
            index: difference.indices.first().map(|&index| index as i64),
            difference: Some(difference),
            ..Finding::default()
        })
    }
}
