//! What the lowering needs to know about a function before it starts.

use rustc_hash::FxHashMap;

use crate::{Schedule, TooDeep};

/// Names a value or a block of the guest's function.
pub type Id = u32;

/// The position of a block in the schedule, and the number of an instruction in it, from 1.
pub type Moment = (usize, usize);

/// Everything is indexed by position in the schedule.
pub struct Graph {
    pub schedule: Schedule,
    pub predecessors: Vec<Vec<usize>>,
    /// What traces call each block, and how many instructions it has, with its terminator.
    pub blocks: Vec<(Id, usize)>,
    /// For each edge, the phis that it feeds and what it gives them.
    pub copies: FxHashMap<(usize, usize), Vec<(Id, Source)>>,
    /// A phi uses its values on its edges.
    pub last_use: FxHashMap<Id, Moment>,
    /// For a phi that stands for a variable, that variable. Traces name it so.
    pub variables: FxHashMap<Id, Id>,
    /// Whether the last block is the only one that returns, so that every lane gets there.
    pub returns_once: bool,
}

/// What a phi, or a leaf of a variable, is given.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Whole(Id),
    Leaf(Id, usize),
    Undefined,
}

impl Source {
    pub fn id(self) -> Option<Id> {
        match self {
            Source::Whole(id) | Source::Leaf(id, _) => Some(id),
            Source::Undefined => None,
        }
    }

    /// The leaf of a value that feeds leaf `index` of a phi.
    pub fn leaf(self, index: usize) -> Option<(Id, usize)> {
        match self {
            Source::Whole(id) => Some((id, index)),
            Source::Leaf(id, leaf) => Some((id, leaf)),
            Source::Undefined => None,
        }
    }
}

impl Graph {
    /// Orders blocks, given by their indices, of which the first is the entry. The frontend fills in the rest.
    pub fn new(successors: &[Vec<usize>]) -> Result<Graph, TooDeep> {
        Graph::holding(successors, &[])
    }

    /// With blocks held in loops, as for [`Schedule::holding`].
    pub fn holding(successors: &[Vec<usize>], held: &[(usize, usize)]) -> Result<Graph, TooDeep> {
        let schedule = Schedule::holding(successors, held)?;
        let mut predecessors = vec![Vec::new(); schedule.nodes.len()];
        for (position, node) in schedule.nodes.iter().enumerate() {
            let targets = successors[node.block].iter().filter_map(|&to| schedule.position[to]);
            targets.for_each(|to| predecessors[to].push(position));
        }
        let (blocks, copies, last_use, variables) = Default::default();
        Ok(Graph { schedule, predecessors, blocks, copies, last_use, variables, returns_once: false })
    }

    /// When a block's terminator runs.
    pub fn end_of(&self, position: usize) -> Moment {
        (position, self.blocks[position].1)
    }

    pub fn used(&mut self, id: Id, at: Moment) {
        let last = self.last_use.entry(id).or_default();
        *last = at.max(*last);
    }

    /// Has the edge from one position to another feed a phi.
    pub fn feed(&mut self, (from, to): (usize, usize), phi: Id, source: Source) {
        self.copies.entry((from, to)).or_default().push((phi, source));
        source.id().into_iter().for_each(|id| self.used(id, self.end_of(from)));
    }
}
