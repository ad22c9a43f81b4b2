//! Making a plan small: fewer launches, fewer work-items, and shorter buffers.

use wavecheck_plan::{Fill, Launch, Plan, Step};

use crate::lab;

/// Gives the smallest launches that it finds `test` to accept, in the form that `test` gave back.
pub fn shrink_launches(start: Plan, test: impl Fn(&Plan) -> Option<Plan>) -> Plan {
    let mut shrinker = Shrinker { best: start, test };
    for nth in (0..shrinker.best.launches().count()).rev() {
        if shrinker.best.launches().count() > 1 {
            shrinker.attempt(|plan| _ = plan.steps.remove(nth));
        }
    }
    shrinker.attempt(drop_unused_buffers);
    for nth in 0..shrinker.best.launches().count() {
        for size in [|it: &mut Launch| &mut it.grid, |it: &mut Launch| &mut it.block] as [Size; 2] {
            for axis in 0..3 {
                let set = |plan: &mut Plan, value: usize| size(launch(plan, nth))[axis] = value as u32;
                let now = size(launch(&mut shrinker.best, nth))[axis];
                shrinker.minimise(now as usize, set);
            }
        }
    }
    shrinker.best
}

/// The same for the buffers.
pub fn shrink_buffers(start: Plan, test: impl Fn(&Plan) -> Option<Plan>) -> Plan {
    let mut shrinker = Shrinker { best: start, test };
    for index in 0..shrinker.best.buffers.len() {
        shrinker.minimise(shrinker.best.buffers[index].count, |plan, count| truncate(plan, index, count));
    }
    shrinker.best
}

type Size = fn(&mut Launch) -> &mut [u32; 3];

struct Shrinker<F> {
    best: Plan,
    test: F,
}

impl<F: Fn(&Plan) -> Option<Plan>> Shrinker<F> {
    fn attempt(&mut self, change: impl FnOnce(&mut Plan)) -> bool {
        let mut plan = lab::launches_only(&self.best, usize::MAX);
        change(&mut plan);
        (self.test)(&plan).map(|accepted| self.best = accepted).is_some()
    }

    /// Doubles up from one, since a small value usually does, and then halves the gap that is left.
    fn minimise(&mut self, now: usize, set: impl Fn(&mut Plan, usize)) {
        let (mut too_small, mut enough) = (0, now);
        while enough - too_small > 1 + too_small / 16 {
            let value = (2 * too_small).clamp(1, too_small.midpoint(enough));
            *if self.attempt(|plan| set(plan, value)) { &mut enough } else { &mut too_small } = value;
        }
    }
}

fn launch(plan: &mut Plan, nth: usize) -> &mut Launch {
    match &mut plan.steps[nth] {
        Step::Launch(launch) => launch,
        _ => unreachable!("the launches come before the EXPECT"),
    }
}

/// Every seeded fill gives the same first elements whatever the count.
fn truncate(plan: &mut Plan, index: usize, count: usize) {
    let buffer = &mut plan.buffers[index];
    buffer.count = count;
    match &mut buffer.fill {
        Fill::List(list) => list.truncate(count),
        Fill::File { bytes, .. } => *bytes = bytes[..count * buffer.ty.size()].into(),
        _ => {}
    }
}

/// The plan must hold only launches.
pub fn drop_unused_buffers(plan: &mut Plan) {
    let mut used = Vec::new();
    for nth in 0..plan.steps.len() {
        launch(plan, nth).visit_buffers(&mut |index| {
            let old = *index;
            *index = used.iter().position(|it| *it == old).unwrap_or(used.len());
            used.extend((*index == used.len()).then_some(old));
        });
    }
    plan.buffers = used.into_iter().map(|index| plan.buffers[index].clone()).collect();
}
