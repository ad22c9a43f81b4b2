//! Checking `EXPECT` statements.

use wavecheck_plan::{Expect, Expected, Type};
use wavecheck_reference::Freedom;

use super::{Judge, Run, bytes_of};
use crate::compare::{self, View};
use crate::{Correction, Finding, Kind, allowed};

impl Judge<'_> {
    /// Whether a run has an expected value, or as a reference allows it. `None` if it allows anything.
    fn holds(&self, run: &Run, expect: &Expect, (element, bits): (usize, u64)) -> Option<bool> {
        let (index, buffer) = (expect.slice.buffer, &self.plan.buffers[expect.slice.buffer]);
        match run.executor.allowed(index).map(|contents| contents.allowed(bytes_of(buffer, element))) {
            Some(set) => set.is_bounded().then(|| allowed::permits(&set, buffer.ty, bits, expect.tolerance)),
            None => Some(buffer.ty.equal(buffer.ty.load(run.executor.buffer(index), element), bits, expect.tolerance)),
        }
    }

    pub(super) fn expect(&mut self, expect: &Expect) {
        let (index, buffer) = (expect.slice.buffer, &self.plan.buffers[expect.slice.buffer]);
        let outcomes = self.asked().flat_map(|run| expect.elements().map(|element| self.holds(run, expect, element)));
        let (checked, free) =
            outcomes.fold(
                (0, 0),
                |(checked, free), holds| if holds.is_some() { (checked + 1, free) } else { (checked, free + 1) },
            );
        self.coverage.values_expected += checked;
        self.coverage.values_free += if self.builds().next().is_none() { free } else { 0 };

        let fails = |run: &Run, element| self.holds(run, expect, element) == Some(false);
        let is_wrong = |run: &&Run| expect.elements().any(|element| fails(run, element));
        let mut wrong: Vec<String> = self.asked().filter(is_wrong).map(|run| run.variant.name.clone()).collect();
        wrong.dedup();
        if wrong.is_empty() {
            return;
        } else if let Some(why) = self.one_order.clone() {
            // Another order may give what is expected.
            return self.report.stop(why.into());
        }
        let failures: Vec<(usize, u64)> =
            expect.elements().filter(|&element| self.asked().any(|run| fails(run, element))).collect();
        let (ty, views) = (buffer.ty, Vec::from_iter(self.builds().map(|run| run.view(index))));
        let same = |a: &[u8], b: &[u8]| {
            failures.iter().all(|&(element, _)| ty.equal(ty.load(a, element), ty.load(b, element), None))
        };
        let elements = failures.iter().map(|&(element, _)| element);
        let mut difference = compare::difference(buffer, elements, &compare::groups(&views, same), expect.tolerance);
        let expected = failures.iter().take(difference.indices.len()).map(|&(_, bits)| bits);
        difference.sides.insert(0, compare::side(buffer, vec!["expected".into()], expected));
        if let Some(contents) = self.asked().find_map(|run| run.executor.allowed(index)) {
            let sets = difference.indices.iter().map(|&element| contents.allowed(bytes_of(buffer, element)));
            difference.sides.insert(1, allowed::side(ty, sets));
        }
        let is_reference_content = self
            .builds()
            .all(|build| self.reference_of(build).is_some_and(|it| failures.iter().all(|&element| fails(it, element))));
        let notes = (is_reference_content && !views.is_empty())
            .then(|| "the source does not allow the expected values either".into());

        let all_agree = self.is_settled(index, &views, &failures);
        let corrections = if all_agree { corrections(expect, ty, views[0].bytes) } else { Vec::new() };
        self.report.corrections.extend(corrections);
        let launch = self.plan.launches().take_while(|launch| launch.place.line <= expect.place.line).last();
        let place = if self.is_comparison { format!(" in {}", wrong.join(", ")) } else { String::new() };
        let (label, count) = (&expect.slice.label, expect.elements().count());
        let finding = Finding {
            kind: Kind::Mismatch,
            message: format!("`{label}` is not as expected{place}: {} of {count} elements differ", difference.count),
            variants: wrong,
            statement: Some(expect.place.to_string()),
            kernel: launch.map(|launch| launch.kernel.clone()),
            buffer: Some(buffer.name.clone()),
            index: difference.indices.first().map(|&index| index as i64),
            difference: Some(difference),
            notes: Vec::from_iter(notes),
            is_correctable: all_agree,
            ..Finding::default()
        };
        self.add_mismatch(index, finding);
        self.disagreements.iter_mut().filter(|(other, _)| *other == index).for_each(|(_, entry)| *entry = None);
    }

    /// Whether two independent opinions agree on a buffer, so that its values may be written down as expected.
    fn is_settled(&self, index: usize, views: &[View], failures: &[(usize, u64)]) -> bool {
        let buffer = &self.plan.buffers[index];
        let is_fixed = |element: usize| {
            let mut references = self.runs.iter().filter_map(|run| run.executor.allowed(index));
            references.all(|contents| contents.allowed(bytes_of(buffer, element)).freedom() != Some(Freedom::Poison))
        };
        let is_confirmed = self.builds().all(|build| self.reference_of(build).is_some())
            && failures.iter().all(|&(element, _)| self.must_agree(index, element));
        (self.has_two_opinions() || is_confirmed)
            && !self.disagreements.iter().any(|(other, _)| *other == index)
            && failures.iter().all(|&(element, _)| is_fixed(element))
            && compare::groups(views, |a, b| compare::agree(buffer, a, b)).len() == 1
    }
}

/// The edits that would make an expectation hold for `actual`.
fn corrections(expect: &Expect, ty: Type, actual: &[u8]) -> Vec<Correction> {
    let found = |index| ty.load(actual, index);
    match expect.values {
        Expected::Each(_) => std::iter::zip(expect.elements(), &expect.spans)
            .filter(|&((index, bits), _)| !ty.equal(found(index), bits, expect.tolerance))
            .map(|((index, _), span)| Correction { span: span.clone(), text: ty.show(found(index)) })
            .collect(),
        Expected::All(_) => {
            let values: Vec<String> = expect.slice.range.clone().map(|index| ty.show(found(index))).collect();
            let is_one_value = values.iter().all(|value| *value == values[0]);
            let text = if is_one_value { values[0].clone() } else { format!("[{}]", values.join(", ")) };
            vec![Correction { span: expect.spans[0].clone(), text }]
        }
    }
}
