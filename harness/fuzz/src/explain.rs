//! From a batch of seeds to a verdict on each build, and the causes of each failure.
//!
//! Most failures come from one operation that is wrong whatever its operands are. So each operation of a failing kernel
//! is first tried on its own, which is done once for the whole campaign. Those that fail are causes. They are taken
//! out and the rest of the kernel runs again, so that they hide nothing. Only what still fails needs reducing.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use wavecheck_session::{Error, Settings};
use wavecheck_toolchain::Build;

use crate::intrinsics::{Intrinsic, is_special};
use crate::opcodes::Forms;
use crate::reduce::{reduce, stand_in, storing};
use crate::tree::{Input, Kernel, Kind, Node};
use crate::trial::{Case, Symptom, Trial};
use crate::{cause, generate};

/// How one seed did on one build.
pub struct Verdict {
    pub seed: u64,
    pub build: usize,
    /// It passed if there are none.
    pub causes: Vec<Cause>,
    /// The opcodes and modifiers in its code.
    pub forms: BTreeSet<String>,
}

#[derive(Clone)]
pub struct Cause {
    /// What the members of its group share.
    pub name: String,
    pub symptom: Symptom,
    pub example: Example,
}

#[derive(Clone)]
pub enum Example {
    Reduced(Kernel),
    /// A crash or a hazard names its own cause, so only the first of a group is worth reducing.
    Whole(Kernel),
    /// The plan of a kernel that fails only in the module of its symptom.
    Packed(String),
}

pub struct Explainer<'a> {
    /// The generator's.
    version: u32,
    trials: Vec<Trial<'a>>,
    /// How each lone operation has done, on each build.
    lone: Vec<Mutex<HashMap<Kernel, Option<Symptom>>>>,
}

impl<'a> Explainer<'a> {
    pub fn new(version: u32, builds: &'a [Build], settings: &'a Settings, fault: &'a OnceLock<Error>) -> Explainer<'a> {
        let trials = builds.iter().map(|build| Trial { build, settings, fault, opcodes: None }).collect();
        Explainer { version, trials, lone: builds.iter().map(|_| Mutex::default()).collect() }
    }

    /// Fails once wavecheck or the machine has.
    pub fn check(&self) -> Result<(), Error> {
        self.trials.iter().find_map(|trial| trial.fault.get()).cloned().map_or(Ok(()), Err)
    }

    pub fn trial(&self, build: usize) -> Trial<'a> {
        self.trials[build]
    }

    /// Cases for kernels on a build, with what the reference makes of them.
    fn cases(&self, build: usize, kernels: impl IntoIterator<Item = Kernel>) -> Vec<Case> {
        let trial = self.trials[build];
        let mut cases = Case::pack(kernels.into_iter().map(|kernel| trial.suit(&kernel)), trial.dialect());
        trial.consult_reference(&mut cases);
        cases
    }

    /// Whether the campaign is steered, and its groups blamed. The first generator's records have neither.
    pub fn looks_closer(&self) -> bool {
        self.version > 1
    }

    pub fn verdicts(&self, seeds: &[u64]) -> Vec<Verdict> {
        let kernels = Vec::from_iter(seeds.iter().map(|&seed| generate::kernel(self.version, seed)));
        let mut cases = self.cases(0, kernels.clone());
        let (mut verdicts, mut reduced) = (Vec::new(), HashMap::new());
        for (build, trial) in self.trials.iter().enumerate() {
            for (case, kernel) in cases.iter_mut().zip(&kernels).filter(|_| build > 0) {
                let kernel = trial.suit(kernel);
                if kernel != case.kernel || case.text.dialect != trial.dialect() || kernel.body.walk().any(is_special) {
                    *case = Case::new(kernel, case.text.name.clone(), trial.dialect());
                    trial.consult_reference(std::slice::from_mut(case));
                }
            }
            let seen = Mutex::default();
            let noting = Trial { opcodes: self.looks_closer().then_some(&seen), ..*trial };
            let mut symptoms = noting.test(&Vec::from_iter(&cases));
            let seen: Forms = seen.into_inner().unwrap_or_else(PoisonError::into_inner);
            let mut causes: Vec<Vec<Cause>> = vec![Vec::new(); cases.len()];
            let is_finding = |index: &usize| symptoms[*index].as_ref().is_some_and(|symptom| symptom.kind.is_some());
            let failing: Vec<usize> = (0..cases.len()).filter(is_finding).collect();
            self.try_lone_operations(build, failing.iter().map(|&index| &cases[index].kernel));

            let strip =
                |&index: &usize| Some((index, self.without_known(build, &cases[index].kernel, &mut causes[index])?));
            let (stripped, kernels): (Vec<usize>, Vec<Kernel>) = failing.iter().filter_map(strip).unzip();
            let rests = self.cases(build, kernels);
            let mut current = Vec::from_iter(&cases);
            for ((&index, rest), symptom) in stripped.iter().zip(&rests).zip(trial.test(&Vec::from_iter(&rests))) {
                (current[index], symptoms[index]) = (rest, symptom);
            }
            for (index, (mut causes, symptom)) in causes.into_iter().zip(symptoms).enumerate() {
                let earlier = reduced.entry(index).or_default();
                causes.extend(symptom.map(|symptom| self.explain(build, current[index], symptom, earlier)));
                let own =
                    seen.iter().filter(|(function, _)| function.split('_').next() == Some(&cases[index].text.name));
                let forms = own.flat_map(|(_, forms)| forms.iter().cloned()).collect();
                verdicts.push(Verdict { seed: seeds[index], build, causes, forms });
            }
        }
        verdicts.sort_by_key(|verdict| (verdict.seed, verdict.build));
        verdicts
    }

    fn known(&self, build: usize) -> MutexGuard<'_, HashMap<Kernel, Option<Symptom>>> {
        self.lone[build].lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn try_lone_operations<'k>(&self, build: usize, kernels: impl Iterator<Item = &'k Kernel>) {
        let mut seen = HashSet::new();
        let is_new = |lone: &Kernel| !self.known(build).contains_key(lone) && seen.insert(lone.clone());
        let new: Vec<Kernel> = kernels.flat_map(|kernel| kernel.body.walk()).flat_map(probes).filter(is_new).collect();
        for some in new.chunks(64) {
            let (trial, cases) = (self.trials[build], self.cases(build, some.to_vec()));
            for (case, symptom) in cases.iter().zip(trial.test(&Vec::from_iter(&cases))) {
                // What else is in the pack depends on the order of the work, and must decide nothing.
                let symptom = symptom.and_then(|_| trial.test_alone(case)).filter(|symptom| symptom.kind.is_some());
                self.known(build).insert(case.kernel.clone(), symptom);
            }
        }
    }

    /// A kernel with inputs in place of the operations that fail alone, if it has any. Those go to `causes`.
    fn without_known(&self, build: usize, kernel: &Kernel, causes: &mut Vec<Cause>) -> Option<Kernel> {
        let known = self.known(build);
        let guilty = |node: &Node| probes(node).into_iter().find_map(|lone| Some((known.get(&lone)?.clone()?, lone)));
        for (symptom, lone) in kernel.body.walk().filter_map(guilty) {
            let cause = Cause::of(lone, symptom);
            causes.extend(causes.iter().all(|other| other.name != cause.name).then_some(cause));
        }
        // Where a type cannot even be copied, its operations stay out of inputs too.
        let replace = |position: usize, node: &Node| match &node.children[..] {
            [value]
                if node.is_statement()
                    && value.is_expression()
                    && guilty(&stand_in(value, 0, Input::Divergent)).is_some() =>
            {
                Some(Node::sequence([]))
            }
            _ => guilty(node).map(|_| match guilty(&stand_in(node, 0, Input::Divergent)) {
                Some(_) => Node::constant(node.ty, 0),
                None => stand_in(node, 500 + position % 200, Input::Divergent),
            }),
        };
        (!causes.is_empty()).then(|| Kernel { body: kernel.body.rewrite(replace), ..*kernel })
    }

    /// The cause of a failure that no lone operation explains. `earlier` has what the seed reduced to on other builds.
    fn explain(&self, build: usize, case: &Case, symptom: Symptom, earlier: &mut Vec<Kernel>) -> Cause {
        let trial = self.trials[build];
        let is_alone = symptom.module.functions().filter(|function| function.is_kernel()).count() <= 1;
        let alone = if symptom.kind.is_none() || is_alone { Some(symptom.clone()) } else { trial.test_alone(case) };
        let Some(symptom) = alone else {
            let name = if symptom.names_its_cause() { &symptom.message } else { "some kernel" };
            let name = format!("{name}, only beside other kernels");
            return Cause { name, symptom, example: Example::Packed(case.text.plan.clone()) };
        };
        if symptom.kind.is_none() || symptom.names_its_cause() {
            return Cause { name: symptom.name(), symptom, example: Example::Whole(case.kernel.clone()) };
        }
        let again = |small: &Kernel| {
            let small = self.cases(build, [small.clone()]).remove(0);
            let shown = trial.test_alone(&small).filter(|shown| shown.is_like(&symptom))?;
            Some((small.kernel, shown))
        };
        let (kernel, shown) = earlier.iter().find_map(again).unwrap_or_else(|| {
            let found = reduce(trial, &case.kernel, &symptom);
            earlier.push(found.0.clone());
            found
        });
        // A name such as `loop` would cover the bugs of many passes.
        let culprit = (self.looks_closer() && cause::is_vague(&kernel)).then(|| trial.blame(&kernel)).flatten();
        let mut cause = Cause::of(kernel, shown);
        cause.name.extend(culprit.iter().filter_map(|it| Some(format!(" with {}", it.pass.name()?))));
        cause
    }
}

impl Cause {
    fn of(reduced: Kernel, symptom: Symptom) -> Cause {
        let name = if symptom.names_its_cause() { symptom.name() } else { cause::contents(&reduced) };
        Cause { name, symptom, example: Example::Reduced(reduced) }
    }
}

/// The small kernels whose failure would condemn an expression: copies of its types, and then its operation on inputs.
fn probes(node: &Node) -> Vec<Kernel> {
    let mut values = Vec::new();
    if node.is_expression() && !matches!(node.kind, Kind::Constant(_)) {
        values.push(stand_in(node, 0, Input::Divergent));
    }
    if let Kind::Op(name, immediate) = node.kind {
        let operands: Vec<Node> =
            node.children.iter().enumerate().map(|(nth, child)| stand_in(child, nth, Input::Divergent)).collect();
        values.extend(node.children.iter().map(|child| stand_in(child, 0, Input::Divergent)));
        // One mask stands for all of a shuffle's, and one choice of constants for an intrinsic's.
        let immediate = if name == "shufflevector" || Intrinsic::of(node).is_some() { 0x6c39_05b2 } else { immediate };
        values.push(Node::new(Kind::Op(name, immediate), node.ty, operands));
    }
    values.into_iter().map(|value| storing(value, 0)).collect()
}
