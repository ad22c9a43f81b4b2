//! An order of blocks in which each loop is together, and comes before whatever follows it.

use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;
use smallvec::SmallVec;

type Place = SmallVec<[u32; 4]>;

/// For each block, the places of the headers of the cycles around it, outermost first, and then its own place.
///
/// A cycle is a strongly connected part of the graph. Its header is the block at which a walk from the entry first
/// meets it, and the cycles within it are those that are left without the edges to that. So irreducible ones count too.
pub fn places(successors: &[Vec<u32>]) -> Vec<Place> {
    let mut graph = DiGraphMap::<u32, ()>::new();
    graph.add_node(0);
    (0..).zip(successors).for_each(|(from, all)| all.iter().for_each(|&to| _ = graph.add_edge(from, to, ())));
    let (mut walk, mut met) = (petgraph::visit::Dfs::new(&graph, 0), vec![usize::MAX; successors.len()]);
    std::iter::from_fn(|| walk.next(&graph)).enumerate().for_each(|(when, block)| met[block as usize] = when);

    let (mut places, mut next) = (vec![Place::from_elem(0, 1); successors.len()], 0);
    // Each entry is a part that is still to be placed, with the headers around it. The last comes first.
    let mut pending: Vec<(Vec<u32>, Place)> =
        kosaraju_scc(&graph).into_iter().map(|part| (part, Place::new())).collect();
    while let Some((part, mut around)) = pending.pop() {
        let header = part.iter().copied().min_by_key(|&block| met[block as usize]).unwrap_or(0);
        if part.len() > 1 || graph.contains_edge(header, header) {
            around.push(next);
        }
        places[header as usize] = around.iter().copied().chain([next]).collect();
        next += 1;
        let mut inner = DiGraphMap::<u32, ()>::new();
        part.iter().filter(|&&block| block != header).for_each(|&block| _ = inner.add_node(block));
        for from in part.into_iter().filter(|&block| block != header) {
            for &to in &successors[from as usize] {
                if inner.contains_node(to) {
                    inner.add_edge(from, to, ());
                }
            }
        }
        pending.extend(kosaraju_scc(&inner).into_iter().map(|part| (part, around.clone())));
    }
    places
}
