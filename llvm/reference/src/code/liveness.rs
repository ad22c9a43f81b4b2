//! Whether a slot can still be read.

use super::{Action, Code, Slots};

impl Code<'_> {
    /// Whether some path from a step reads a slot before it writes it.
    pub fn is_live(&self, slot: usize, from: usize) -> bool {
        let has = |slots: &Slots| !slots.is_constant && slots.range().contains(&slot);
        let (mut pending, mut is_seen) = (vec![from], vec![false; self.steps.len()]);
        while let Some(index) = pending.pop() {
            let Some(step) = self.steps.get(index).filter(|_| !std::mem::replace(&mut is_seen[index], true)) else {
                continue;
            };
            let edges = match &step.action {
                Action::WholeWave(_) => return true,
                _ if step.operands.iter().any(has) => return true,
                Action::Jump(edge) => std::slice::from_ref(edge),
                Action::Switch(_, edges) => edges,
                Action::Return | Action::Stop(_) => continue,
                _ => {
                    pending.extend((!has(&step.result)).then_some(index + 1));
                    continue;
                }
            };
            if edges.iter().flat_map(|edge| &edge.moves).any(|(_, from)| has(from)) {
                return true;
            }
            pending.extend(edges.iter().filter(|edge| !edge.moves.iter().any(|(to, _)| has(to))).map(|edge| edge.step));
        }
        false
    }
}
