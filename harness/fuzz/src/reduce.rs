//! Making a failing kernel small. Each round tries many candidates in one compiler run.

use std::cmp::Reverse;
use std::collections::HashSet;

use wavecheck_session::Settings;
use wavecheck_toolchain::process::is_interrupted;

use crate::tree::{Input, Kernel, Kind, Node, Variable};
use crate::trial::{Case, Symptom, Trial};

/// Enough for nearly any candidate, and quick for one that hangs. The result is confirmed with the usual limit.
const CANDIDATE_STEPS: u64 = 500_000;

/// A node's position in [`Node::walk`], and what takes its place.
type Edit = (usize, Node);

/// The sizes of one round's candidates add up to about this. They then take about as long as starting the tools does.
const ROUND_SIZE: usize = 1200;

/// The smallest kernel found that fails alone as `kernel` does, with what it shows.
pub fn reduce(trial: Trial, kernel: &Kernel, symptom: &Symptom) -> (Kernel, Symptom) {
    let impatient = Settings { max_steps: Some(CANDIDATE_STEPS), ..trial.settings.clone() };
    let mut reducer = Reducer { trial: Trial { settings: &impatient, ..trial }, symptom, tried: HashSet::new() };
    let mut steps = vec![kernel.clone()];
    while let Some(smaller) =
        steps.last().filter(|_| !is_interrupted() && trial.fault.get().is_none()).and_then(|best| reducer.step(best))
    {
        steps.push(smaller);
    }
    let confirm = |kernel: Kernel| {
        let shown = trial.test_alone(&reducer.cases([kernel.clone()])[0])?;
        shown.is_like(symptom).then_some((kernel, shown))
    };
    steps.into_iter().skip(1).rev().find_map(confirm).unwrap_or_else(|| (kernel.clone(), symptom.clone()))
}

struct Reducer<'a> {
    trial: Trial<'a>,
    symptom: &'a Symptom,
    tried: HashSet<Kernel>,
}

/// A smaller kernel, with the edit that gave it if there is one.
type Candidate = (Kernel, Option<Edit>);

impl Reducer<'_> {
    fn cases(&self, kernels: impl IntoIterator<Item = Kernel>) -> Vec<Case> {
        let mut cases = Case::pack(kernels, self.trial.dialect());
        if !self.symptom.is_crash() {
            self.trial.consult_reference(&mut cases);
        }
        cases
    }

    /// Finds a smaller kernel that fails: the best of one round's candidates, or several of their edits together.
    fn step(&mut self, kernel: &Kernel) -> Option<Kernel> {
        let apply = |edits: &[Edit]| {
            let edited = |position, _: &Node| edits.iter().find(|(at, _)| *at == position).map(|(_, new)| new.clone());
            Kernel { body: kernel.body.rewrite(edited), ..*kernel }
        };
        let edited = edits(kernel).map(|edit| (apply(std::slice::from_ref(&edit)), Some(edit)));
        let failing = self.first_failing(parts(kernel).map(|part| (part, None)).chain(edited), kernel);
        let (best, good) = (&failing.first()?.0, Vec::from_iter(failing.iter().filter_map(|(_, edit)| edit.clone())));
        let together = (2..=good.len()).map(|count| (apply(&good[..count]), None));
        Some(self.first_failing(together, best).first().map_or(best, |(better, _)| better).clone())
    }

    /// Tries the new candidates that are smaller than `best`, from the smallest up. Gives those of the first round that
    /// has any that fail.
    fn first_failing(&mut self, candidates: impl Iterator<Item = Candidate>, best: &Kernel) -> Vec<Candidate> {
        let limit = best.size();
        let mut pending: Vec<Candidate> = candidates.filter(|(kernel, _)| kernel.size() < limit).collect();
        pending.sort_by_cached_key(|(kernel, _)| Reverse(kernel.size()));
        let mut failing = Vec::new();
        while failing.is_empty() && !pending.is_empty() {
            // Each crash takes compiler runs of its own.
            let (mut round, mut room) = (Vec::new(), if self.symptom.is_crash() { ROUND_SIZE / 8 } else { ROUND_SIZE });
            while let Some(candidate) = pending.pop_if(|_| room > 0) {
                if self.tried.insert(candidate.0.clone()) {
                    room = room.saturating_sub(candidate.0.size());
                    round.push(candidate);
                }
            }
            let cases = self.cases(round.iter().map(|(kernel, _)| kernel.clone()));
            let fails = |shown: &Option<Symptom>| shown.as_ref().is_some_and(|shown| shown.is_like(self.symptom));
            let results = round.into_iter().zip(self.trial.test(&Vec::from_iter(&cases)));
            failing.extend(results.filter_map(|(candidate, shown)| fails(&shown).then_some(candidate)));
        }
        failing
    }
}

/// A kernel that only stores an expression.
pub fn storing(value: Node, inputs: u64) -> Kernel {
    Kernel::plain(Node::sequence([Node::statement(Kind::Output, [value])]), inputs)
}

/// An input that stands in for an expression.
pub fn stand_in(node: &Node, id: usize, input: Input) -> Node {
    Node::read(Variable { id: id as u32, ty: node.ty, input })
}

/// Each expression and each outer statement on its own, and the whole without each attribute.
fn parts(kernel: &Kernel) -> impl Iterator<Item = Kernel> {
    let expressions = kernel.body.walk().filter(|node| node.is_expression() && !node.children.is_empty());
    let statements = kernel.body.children.iter().map(|node| Kernel { body: Node::sequence([node.clone()]), ..*kernel });
    let alone = expressions.map(|node| storing(node.clone(), kernel.inputs)).chain(statements);
    alone.chain([
        Kernel { registers: None, ..kernel.clone() },
        Kernel { convention: None, ..kernel.clone() },
        Kernel { marks_parameters: false, ..kernel.clone() },
        Kernel { flushes: false, ..kernel.clone() },
    ])
}

fn edits(kernel: &Kernel) -> impl Iterator<Item = Edit> {
    let nodes = kernel.body.walk().enumerate().skip(1);
    nodes.flat_map(|(at, node)| simpler(node, at).into_iter().map(move |new| (at, new)))
}

/// What might take the place of a node.
fn simpler(node: &Node, position: usize) -> Vec<Node> {
    let with_children = |children: Vec<Node>| Node::new(node.kind.clone(), node.ty, children);
    let mut choices = Vec::new();
    match &node.kind {
        Kind::Graph => {
            choices.push(Node::sequence(node.children.iter().map(|block| block.children[0].clone())));
            let count = if node.children.len() > 1 { node.children.len() } else { 0 };
            choices.extend((0..count).map(|index| with_children(without_block(&node.children, index))));
        }
        Kind::Block(targets) => choices.extend((1..targets.len()).map(|dropped| {
            let kept = [&targets[..dropped], &targets[dropped + 1..]].concat();
            let choice = if kept.len() > 1 { node.children[1].clone() } else { Node::constant(node.children[1].ty, 0) };
            Node::statement(Kind::Block(kept), [node.children[0].clone(), choice])
        })),
        Kind::Call { .. } => choices.extend(
            node.children[1..]
                .iter()
                .map(|function| with_children(vec![Node::constant(node.children[0].ty, 0), function.clone()])),
        ),
        Kind::Repeat(_) => choices.push(node.children[0].clone()),
        _ => {}
    }
    if node.is_statement() {
        choices.push(Node::sequence([]));
    } else if node.is_expression() && !node.children.is_empty() {
        // These ids are past those of a generated kernel's variables, so the stand-in is never assigned.
        choices.extend([Input::Divergent, Input::Uniform].map(|input| stand_in(node, 300 + position % 200, input)));
        let near = node.children.iter().flat_map(|child| std::iter::once(child).chain(&child.children));
        choices.extend(near.filter(|under| under.ty == node.ty && under.is_expression()).cloned());
    }
    choices
}

/// The blocks of a graph, with the edges to one of them sent on to its first target.
fn without_block(blocks: &[Node], dropped: usize) -> Vec<Node> {
    let renumber = |&target: &usize| {
        let target = if target == dropped { blocks[dropped].targets()[0] } else { target };
        target - usize::from(target > dropped)
    };
    let kept = blocks.iter().enumerate().filter(|(index, _)| *index != dropped);
    kept.map(|(_, block)| {
        Node::statement(Kind::Block(block.targets().iter().map(renumber).collect()), &*block.children)
    })
    .collect()
}
