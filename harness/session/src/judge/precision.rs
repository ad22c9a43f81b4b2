//! What Vulkan's table of precisions makes of a difference between builds.
//!
//! A shader runs several more times, with its inexact results moved by their whole errors. What lies between those
//! runs' results is allowed. They only sample the ways that errors can add up, so a value must be well outside to be wrong.

use wavecheck_plan::Buffer;

use super::Judge;
use crate::compare::View;

/// How many times further than the samples a value must lie to be wrong.
const MARGIN: f64 = 8.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Ruling {
    Allowed,
    Doubtful,
    Wrong,
}

impl Judge<'_> {
    /// A ruling on each element that differs, if some build is a shader and the plan has no word of its own.
    pub(super) fn by_precision(&self, index: usize, views: &[View], differing: &[usize]) -> Option<Vec<Ruling>> {
        let buffer = &self.plan.buffers[index];
        let runs = self.builds().filter(|run| views.iter().any(|view| view.name == run.variant.name));
        let (mut shaders, mut gravest) = (Vec::new(), Ruling::Wrong);
        for run in runs.filter(|_| buffer.tolerance.is_none()) {
            match run.executor.strayed(index) {
                Some(samples) => shaders.push((run.executor.buffer(index), samples)),
                // The table says nothing of how far a kernel's own loose operations may go.
                None if run.is_inexact && buffer.ty.is_float() => gravest = Ruling::Doubtful,
                None => {}
            }
        }
        let ruling = |&element: &usize| {
            let each = shaders.iter().map(|(own, samples)| rule(buffer, element, own, samples, views));
            each.min().map(|ruling| ruling.min(gravest))
        };
        differing.iter().map(ruling).collect()
    }
}

fn rule(buffer: &Buffer, element: usize, own: &[u8], samples: &[Vec<u8>], views: &[View]) -> Ruling {
    let (ty, bits) = (buffer.ty, |bytes: &[u8]| buffer.ty.load(bytes, element));
    let value = |bytes: &[u8]| if ty.is_float() { ty.to_f64(bits(bytes)) } else { ty.integer(bits(bytes)) as f64 };
    let (ours, sampled) = (value(own), Vec::from_iter(samples.iter().map(|sample| value(sample))));
    // Unless a shader asks, Vulkan promises nothing of infinities and NaNs.
    if !sampled.iter().chain([&ours]).all(|value| value.is_finite()) {
        return Ruling::Doubtful;
    }
    let spread = sampled.iter().fold(0.0, |most: f64, value| most.max((value - ours).abs()));
    let is_within = |times: f64| views.iter().all(|view| (value(view.bytes) - ours).abs() <= times * spread);
    match () {
        // As doubles, long integers that differ can be equal.
        () if spread == 0.0 && !ty.is_float() => Ruling::Wrong,
        () if is_within(1.0) => Ruling::Allowed,
        () if is_within(MARGIN) => Ruling::Doubtful,
        () => Ruling::Wrong,
    }
}
