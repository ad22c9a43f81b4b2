//! Comparing builds with each other.

use std::collections::BTreeMap;

use wavecheck_plan::{Buffer, Launch};
use wavecheck_reference::Freedom;

use super::precision::Ruling;
use super::{Judge, Run, bytes_of};
use crate::compare::{self, View};
use crate::{Class, Error, Excuse, Failure, Finding, Kind};

/// A disagreement that proves nothing.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Undecidable {
    #[error("the kernel can see its wave size, and no two variants have the same one; add one that does")]
    WaveSizes,
    #[error(
        "the variants differ in `{buffer}` by up to {ulps} ulp, which proves nothing, since {cause} lets results vary; \
         say how much is allowed, as in `TOLERANCE: {buffer} within {} ulp`",
        (*ulps).clamp(2, 64).next_power_of_two()
    )]
    Inexact { buffer: String, ulps: u64, cause: String },
}

impl Failure for Undecidable {
    fn class(&self) -> Class {
        Class::BadInput
    }
}

impl Judge<'_> {
    /// Whether comparing two builds proves something.
    pub(super) fn is_peer(&self, a: &Run, b: &Run) -> bool {
        !std::ptr::eq(a.variant, b.variant) && !a.variant.is_same_code(b.variant) && self.class(a) == self.class(b)
    }

    /// Whether every reference leaves an element just one value. A `TOLERANCE` bounds what they cannot.
    pub(super) fn must_agree(&self, index: usize, element: usize) -> bool {
        let (buffer, mut references) =
            (&self.plan.buffers[index], self.runs.iter().filter_map(|run| run.executor.allowed(index)));
        references.all(|contents| {
            let allowed = || contents.allowed(bytes_of(buffer, element));
            contents.is_exact(bytes_of(buffer, element))
                || allowed().is_exact()
                || (buffer.tolerance.is_some() || self.has_races) && allowed().freedom() == Some(Freedom::Unbounded)
        })
    }

    pub(super) fn against_peers(&self, launch: &Launch, index: usize) -> Vec<Result<Finding, Error>> {
        let buffer = &self.plan.buffers[index];
        let mut classes: BTreeMap<u32, Vec<View>> = BTreeMap::new();
        self.builds().for_each(|run| classes.entry(self.class(run)).or_default().push(run.view(index)));
        let all: Vec<View> = self.builds().map(|run| run.view(index)).collect();
        if !self.has_two_opinions() || compare::groups(&all, |a, b| compare::agree(buffer, a, b)).len() == 1 {
            return Vec::new();
        }
        let is_each_alone = classes.len() == all.len() && self.builds().all(|build| self.reference_of(build).is_none());
        if is_each_alone && self.plan.expects().next().is_none() {
            return vec![Err(Error::from(Undecidable::WaveSizes).within(&launch.place))];
        }
        let within = |views: &Vec<View>| {
            let mut differing: Vec<usize> =
                compare::differing(buffer, views).filter(|&element| self.must_agree(index, element)).collect();
            let mut inexact =
                self.latitude.inexact.as_deref().filter(|_| buffer.ty.is_float() && buffer.tolerance.is_none());
            inexact.take_if(|_| self.runs.iter().any(Run::is_reference));
            if let Some(rulings) = differing.first().and_then(|_| self.by_precision(index, views, &differing)) {
                let gravest = rulings.iter().copied().max().filter(|&gravest| gravest != Ruling::Allowed)?;
                let mut rulings = rulings.into_iter();
                differing.retain(|_| rulings.next() == Some(gravest));
                inexact = (gravest == Ruling::Doubtful).then(|| inexact.unwrap_or("Vulkan's precision"));
            }
            let groups = compare::groups(views, |a, b| {
                differing.iter().all(|&element| compare::agree_at(buffer, a, b, element))
            });
            (!differing.is_empty()).then(|| self.disagreement(launch, buffer, views, &groups, &differing, inexact))
        };
        classes.values().filter_map(within).collect()
    }

    fn disagreement(
        &self,
        launch: &Launch,
        buffer: &Buffer,
        views: &[View],
        groups: &[Vec<View>],
        differing: &[usize],
        inexact: Option<&str>,
    ) -> Result<Finding, Error> {
        let (name, ty) = (&buffer.name, buffer.ty);
        let differing = differing.iter().copied();
        if let Some(cause) = inexact {
            let distances = differing.flat_map(|index| {
                views
                    .iter()
                    .map(move |view| ty.steps_between(ty.load(views[0].bytes, index), ty.load(view.bytes, index)))
            });
            let ulps = distances.max().unwrap_or(0);
            let why = Undecidable::Inexact { buffer: name.clone(), ulps, cause: cause.into() };
            return Err(Error::from(why).within(&launch.place));
        }
        let difference = compare::difference(buffer, differing.clone(), groups, buffer.tolerance);
        let has_reference = |group: &&Vec<View>| group.iter().any(|view| view.is_reference);
        let blamed: Vec<String> = match groups.iter().find(has_reference) {
            Some(_) => {
                groups.iter().filter(|group| !has_reference(group)).flatten().map(|view| view.name.into()).collect()
            }
            None => Vec::new(),
        };
        let who = if blamed.is_empty() {
            "the variants disagree".into()
        } else {
            format!("the host contradicts {}", blamed.join(", "))
        };
        let mut finding = Finding {
            kind: Kind::Mismatch,
            message: format!("{who} on {} of the {} elements of `{name}`", difference.count, buffer.count),
            variants: blamed,
            statement: Some(launch.place.to_string()),
            kernel: Some(launch.kernel.clone()),
            buffer: Some(name.clone()),
            index: difference.indices.first().map(|&index| index as i64),
            difference: Some(difference),
            ..Finding::default()
        };
        if let Some(ty) = compare::only_nans(buffer, views) {
            finding.add_excuse(Excuse::OnlyNans(ty));
        }
        if self.builds().all(|build| self.reference_of(build).is_some())
            && buffer.tolerance.is_none()
            && !self.has_races
        {
            finding.notes.push("each computes what its own IR says, so the source differs between them".into());
        }
        Ok(finding)
    }
}
