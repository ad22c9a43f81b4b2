//! The order in which a wave runs the blocks of a function.
//!
//! Every loop is a contiguous range of positions that starts at its header, and every edge goes forward unless it goes
//! to the header of a loop that holds its source. Irreducible loops are no exception: their header is the block that a
//! depth-first walk meets first, and their other entries are ordinary blocks of the body.

use std::borrow::Cow;
use std::ops::Range;

/// As deep as SPIR-V lets control flow nest.
const MAX_LOOP_DEPTH: usize = 1023;

#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("loops nested more than {MAX_LOOP_DEPTH} deep")]
pub struct TooDeep;

/// The reachable blocks of a function, in running order. All indices but `Node::block` are positions in that order.
pub struct Schedule {
    pub nodes: Vec<Node>,
    pub loops: Vec<Loop>,
    /// The position of each block of the function, if it is reachable.
    pub position: Vec<Option<usize>>,
}

#[derive(Default)]
pub struct Node {
    /// Its index in the function.
    pub block: usize,
    /// The innermost loop that holds it.
    pub inner_loop: Option<usize>,
    pub forward_edges: usize,
    pub back_edges: usize,
    /// The last block that all forward paths to it pass through. The entry is its own.
    pub dominator: usize,
    /// Its subtree in a preorder numbering of the dominator tree.
    dominated: Range<usize>,
}

pub struct Loop {
    pub body: Range<usize>,
    pub parent: Option<usize>,
    pub irreducible: bool,
}

impl Schedule {
    /// Orders a graph whose entry is block 0.
    pub fn new(successors: &[Vec<usize>]) -> Result<Self, TooDeep> {
        Schedule::holding(successors, &[])
    }

    /// The same, but that each of the blocks in `held` counts as part of the loop whose header is given with it, even
    /// if it never leads back there. Lanes then run it in the round in which they come to it, and not all together later.
    pub fn holding(successors: &[Vec<usize>], held: &[(usize, usize)]) -> Result<Self, TooDeep> {
        let mut widened = Cow::from(successors);
        held.iter().for_each(|&(block, header)| widened.to_mut()[block].push(header));
        let walk = Walk::new(&widened);
        let nest = Nest::new(&widened, &walk)?;
        let mut schedule = Schedule { nodes: Vec::new(), loops: Vec::new(), position: vec![None; successors.len()] };
        schedule.place(&walk, &nest);
        schedule.connect(successors);
        Ok(schedule)
    }

    /// The loops that hold `position`, from the inside out.
    pub fn loops_around(&self, position: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.nodes[position].inner_loop, |&inner| self.loops[inner].parent)
    }

    /// The outermost loop that holds `inside` but not `outside`.
    pub fn loop_left(&self, inside: usize, outside: usize) -> Option<usize> {
        self.loops_around(inside).take_while(|&index| !self.loops[index].body.contains(&outside)).last()
    }

    /// Whether every forward path to `later` passes through `earlier`.
    pub fn dominates(&self, earlier: usize, later: usize) -> bool {
        self.nodes[earlier].dominated.contains(&self.nodes[later].dominated.start)
    }

    /// A block's number in a preorder walk of the dominator tree.
    pub fn preorder(&self, position: usize) -> usize {
        self.nodes[position].dominated.start
    }

    /// For each block, the first later one that it does not dominate.
    pub fn dominated_runs(&self) -> Vec<usize> {
        let (mut ends, mut open) = (vec![self.nodes.len(); self.nodes.len()], Vec::new());
        for position in 0..self.nodes.len() {
            while let Some(ended) = open.pop_if(|&mut earlier| !self.dominates(earlier, position)) {
                ends[ended] = position;
            }
            open.push(position);
        }
        ends
    }

    /// Lays each loop out in reverse postorder, in which an inner loop stands where its header does.
    fn place(&mut self, walk: &Walk, nest: &Nest) {
        let mut members = vec![Vec::new(); self.position.len()];
        let mut outermost = Vec::new();
        for &block in walk.postorder.iter().rev() {
            nest.parent[block].map_or(&mut outermost, |header| &mut members[header]).push(block);
        }
        let mut open = vec![(None, outermost.iter())];
        while let Some((around, blocks)) = open.last_mut() {
            let (mut inner_loop, at): (Option<usize>, _) = (*around, self.nodes.len());
            let Some(&block) = blocks.next() else {
                if let Some(ended) = inner_loop {
                    self.loops[ended].body.end = at;
                }
                open.pop();
                continue;
            };
            if nest.is_header[block] {
                self.loops.push(Loop { body: at..at, parent: inner_loop, irreducible: nest.irreducible[block] });
                inner_loop = Some(self.loops.len() - 1);
                open.push((inner_loop, members[block].iter()));
            }
            self.position[block] = Some(at);
            self.nodes.push(Node { block, inner_loop, ..Node::default() });
        }
    }

    /// Counts the edges into each block and finds the dominators.
    fn connect(&mut self, successors: &[Vec<usize>]) {
        let nodes = &mut self.nodes;
        // A skew-binary jump pointer for each node finds a common dominator in logarithmic time.
        let (mut depth, mut jump) = (vec![0; nodes.len()], vec![0; nodes.len()]);
        for from in 0..nodes.len() {
            if from > 0 {
                let parent = nodes[from].dominator;
                let (near, far) = (jump[parent], jump[jump[parent]]);
                depth[from] = depth[parent] + 1;
                jump[from] = if depth[parent] - depth[near] == depth[near] - depth[far] { far } else { parent };
            }
            for to in successors[nodes[from].block].iter().filter_map(|&block| self.position[block]) {
                if to <= from {
                    nodes[to].back_edges += 1;
                    continue;
                }
                let (mut a, mut b) = (from, if nodes[to].forward_edges == 0 { from } else { nodes[to].dominator });
                while a != b {
                    if depth[a] < depth[b] {
                        (a, b) = (b, a);
                    }
                    if depth[a] > depth[b] {
                        a = if depth[jump[a]] >= depth[b] { jump[a] } else { nodes[a].dominator };
                    } else if jump[a] != jump[b] {
                        (a, b) = (jump[a], jump[b]);
                    } else {
                        (a, b) = (nodes[a].dominator, nodes[b].dominator);
                    }
                }
                nodes[to].dominator = a;
                nodes[to].forward_edges += 1;
            }
        }

        let mut size = vec![1; nodes.len()];
        for at in (1..nodes.len()).rev() {
            size[nodes[at].dominator] += size[at];
        }
        let mut next_free = vec![0; nodes.len()];
        for (at, node) in nodes.iter_mut().enumerate() {
            let start = next_free[node.dominator];
            next_free[node.dominator] += size[at];
            next_free[at] = start + 1;
            node.dominated = start..start + size[at];
        }
    }
}

/// A depth-first walk from the entry.
struct Walk {
    preorder: Vec<usize>,
    postorder: Vec<usize>,
    /// For each block, the preorder numbers of its subtree.
    subtree: Vec<Range<usize>>,
}

impl Walk {
    fn new(successors: &[Vec<usize>]) -> Self {
        let mut walk = Walk { preorder: vec![0], postorder: Vec::new(), subtree: vec![0..0; successors.len()] };
        let mut seen = vec![false; successors.len()];
        seen[0] = true;
        // Taking the last successor first puts the first one earlier in reverse postorder, as in the source.
        let mut path = vec![(0, successors[0].iter().rev())];
        while let Some((block, rest)) = path.last_mut() {
            if let Some(&next) = rest.find(|&&next| !seen[next]) {
                seen[next] = true;
                walk.subtree[next].start = walk.preorder.len();
                walk.preorder.push(next);
                path.push((next, successors[next].iter().rev()));
            } else {
                walk.subtree[*block].end = walk.preorder.len();
                walk.postorder.push(*block);
                path.pop();
            }
        }
        walk
    }

    fn descends_from(&self, block: usize, ancestor: usize) -> bool {
        self.subtree[ancestor].contains(&self.subtree[block].start)
    }
}

/// The loop nest, by Havlak's algorithm. Everything is indexed by block.
struct Nest {
    /// The header of the innermost loop around a block, not counting a loop that the block heads.
    parent: Vec<Option<usize>>,
    is_header: Vec<bool>,
    irreducible: Vec<bool>,
}

impl Nest {
    fn new(successors: &[Vec<usize>], walk: &Walk) -> Result<Self, TooDeep> {
        let count = successors.len();
        let (mut latches, mut entries) = (vec![Vec::new(); count], vec![Vec::new(); count]);
        for &from in &walk.preorder {
            for &to in &successors[from] {
                (if walk.descends_from(from, to) { &mut latches } else { &mut entries })[to].push(from);
            }
        }

        let is_header = latches.iter().map(|latches| !latches.is_empty()).collect();
        let mut nest = Nest { parent: vec![None; count], is_header, irreducible: vec![false; count] };
        let mut collapsed: Vec<usize> = (0..count).collect();
        let mut height = vec![0; count];
        for &header in walk.preorder.iter().rev() {
            let mut pending = std::mem::take(&mut latches[header]);
            while let Some(mut block) = pending.pop() {
                if !walk.descends_from(block, header) {
                    nest.irreducible[header] = true;
                    entries[header].push(block);
                    continue;
                }
                while collapsed[block] != block {
                    collapsed[block] = collapsed[collapsed[block]];
                    block = collapsed[block];
                }
                if block != header {
                    (collapsed[block], nest.parent[block]) = (header, Some(header));
                    height[header] = height[header].max(height[block] + 1);
                    pending.extend(std::mem::take(&mut entries[block]));
                }
            }
            if height[header] > MAX_LOOP_DEPTH {
                return Err(TooDeep);
            }
        }
        Ok(nest)
    }
}
