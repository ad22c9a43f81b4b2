//! Internal to wavecheck, with no stable API: lowers code for one work-item to the IR of a wave.
//!
//! A frontend describes a function's blocks in a [`Graph`], and implements [`WorkItemCode`] to lift each of them. This
//! crate gives each block a mask of the lanes that wait at it, runs the blocks in an order in which lanes meet again,
//! and keeps phis and other values in registers from one IR block to the next. Any control flow is allowed.
//!
//! What is the same in every lane is kept uniform, since that is far cheaper. A first attempt assumes that every phi is
//! uniform and that no loop diverges. If it finds otherwise, [`Attempts::settle`] has the function lifted again.

mod divergence;
mod flow;
mod graph;
mod phis;
mod schedule;
mod values;

use std::hash::Hash;

pub use graph::{Graph, Id, Moment, Source};
use rustc_hash::FxHashMap;
pub use schedule::{Loop, Node, Schedule, TooDeep};
use smallvec::SmallVec;
pub use values::Home;
use wavecheck_ir::layout::AddressMap;
use wavecheck_ir::{Builder, Op, Origin, Shape, Space, Ty, Value};

use crate::divergence::Divergence;

/// After this many attempts, nothing more is assumed.
const MAX_ATTEMPTS: usize = 8;

/// The scalars of a value, in order.
pub type Leaves = SmallVec<[Value; 4]>;

/// A function of a guest whose code is for one work-item, while it is being lifted.
pub trait WorkItemCode<'p>: Sized {
    type Error;

    fn lower(&mut self) -> Lowering<'_, 'p>;

    /// Lifts the block at [`Wave::now`], keeping that up to date, and ends it with [`WorkItemCode::branch`].
    fn block(&mut self) -> Result<(), Self::Error>;

    /// Whether a block may wait for the work-group.
    fn has_barrier(&self, position: usize) -> bool;

    /// The leaves that an edge from the current block gives a phi.
    fn phi_operand(&mut self, phi: Id, source: Source) -> Result<Leaves, Self::Error>;

    /// Lifts every block, after [`Lowering::start_flow`]. Afterwards all the lanes have returned.
    fn sweep(&mut self) -> Result<(), Self::Error> {
        let (count, assumes_nothing) = (self.lower().wave.graph.blocks.len(), self.lower().wave.assumes_nothing);
        if assumes_nothing {
            let barriers: Vec<_> = (0..count).filter(|&position| self.has_barrier(position)).collect();
            self.lower().wave.divergence.assume_nothing(barriers.into_iter());
        }
        for position in 0..count {
            let has_barrier = self.has_barrier(position);
            self.lower().come_to(position);
            self.lower().start_block(has_barrier);
            self.block()?;
            self.lower().leave_block();
        }
        Ok(())
    }

    /// Ends the current block. `edges` has the position of each successor, in order, and the lanes that go there; a
    /// block that returns has none. `diverges` says whether the lanes may go different ways.
    fn branch(&mut self, edges: &[(usize, Value)], diverges: bool) -> Result<(), Self::Error> {
        self.lower().note_edges(edges, diverges);
        let (graph, from) = (self.lower().wave.graph, self.lower().wave.now.0);
        let copies = edges.iter().filter_map(|&(to, _)| graph.copies.get(&(from, to))).flatten();
        let operands = copies.map(|&(phi, source)| self.phi_operand(phi, source)).collect::<Result<_, _>>()?;
        self.lower().take_edges(edges, operands);
        Ok(())
    }

    /// Runs `round` for as long as `lanes` gives any, with those as the running lanes. Both get the number of the
    /// round, as a uniform `I64`. Of the values so far, they can use only those that were kept.
    fn repeat(
        &mut self,
        lanes: impl Fn(&mut Self, Value) -> Value,
        round: impl FnOnce(&mut Self, Value) -> Result<(), Self::Error>,
    ) -> Result<(), Self::Error> {
        let mut l = self.lower();
        let (counter, active) =
            (l.b.local(".round", Ty::I64, Shape::Uniform), l.b.local(".lanes", Ty::I1, Shape::Lanes));
        let ([test, body, done], zero) = ([(); 3].map(|()| l.b.new_block()), l.b.i64(0));
        l.b.write(counter, zero);
        l.put_away();
        l.b.jump(test);
        l.enter(test);
        let number = l.b.read(counter);
        let wanted = lanes(self, number);

        let l = self.lower();
        let wanted = l.b.and(wanted, *l.mask);
        l.b.write(active, wanted);
        let any = l.b.any(wanted);
        l.b.branch(any, body, done);
        l.b.switch_to(body);
        l.b.begin(l.wave.origin);
        *l.mask = l.b.read(active);
        let number = l.b.read(counter);
        let next = l.b.op_imm(Op::Add, number, 1);
        l.b.write(counter, next);
        let lifted = round(self, number);

        let mut l = self.lower();
        l.put_away();
        l.b.jump(test);
        l.enter(done);
        lifted
    }
}

/// The parts of a frontend that the lowering works on.
pub struct Lowering<'a, 'p> {
    pub b: &'a mut Builder<'p>,
    /// The lanes that run the current block. There is at least one.
    pub mask: &'a mut Value,
    pub wave: &'a mut Wave<'p>,
}

/// What the lowering keeps for one function.
pub struct Wave<'p> {
    pub now: Moment,
    /// That of the current instruction.
    pub origin: Origin,
    /// The pointers that are known to lie in shared or in private memory.
    pub windows: FxHashMap<Id, Space>,
    /// Its place among the functions of its attempt. Any but the first is lifted into another.
    pub number: usize,
    graph: &'p Graph,
    map: &'p AddressMap,
    assumes_nothing: bool,
    divergence: Divergence<'p>,
    flow: flow::Flow,
    phis: phis::Phis,
    values: values::Values,
}

impl Wave<'_> {
    /// Hands a callee, which is lifted into this function, what the current IR block has in registers.
    pub fn lend(&mut self, callee: &mut Wave) {
        callee.values.held = std::mem::take(&mut self.values.held);
    }
}

impl Lowering<'_, '_> {
    /// Goes on after a callee that ended in another IR block than it started in.
    pub fn come_back(&mut self) {
        self.put_away();
        *self.mask = self.b.read(self.wave.flow.waiting[self.wave.now.0]);
    }
}

/// What the attempts to lift a function have found out about it, and about those that are lifted into it. A `K` names
/// one of them.
pub struct Attempts<'p, K> {
    made: usize,
    /// By the order in which the functions are met.
    learnt: FxHashMap<(usize, K), Divergence<'p>>,
    has_news: bool,
    functions: usize,
}

impl<'p, K: Hash + Eq> Attempts<'p, K> {
    /// Calls `attempt` until all that it has assumed is true.
    pub fn settle<T, E>(mut attempt: impl FnMut(&mut Self) -> Result<T, E>) -> Result<T, E> {
        let mut attempts = Attempts { made: 0, learnt: FxHashMap::default(), has_news: false, functions: 0 };
        loop {
            // One that assumes nothing learns nothing.
            (attempts.made, attempts.has_news, attempts.functions) = (attempts.made + 1, false, 0);
            let lifted = attempt(&mut attempts)?;
            if !attempts.has_news {
                return Ok(lifted);
            }
        }
    }

    pub fn start(&mut self, function: K, graph: &'p Graph, map: &'p AddressMap) -> Wave<'p> {
        let (number, assumes_nothing) = (self.functions, self.made >= MAX_ATTEMPTS);
        self.functions += 1;
        let divergence = self.learnt.remove(&(number, function)).unwrap_or_else(|| Divergence::new(&graph.schedule));
        let (now, origin, windows, flow, phis, values) = Default::default();
        Wave { now, origin, windows, number, graph, map, assumes_nothing, divergence, flow, phis, values }
    }

    /// Keeps what was learnt, and says whether the function ends in another IR block than it started in.
    pub fn finish(&mut self, function: K, mut wave: Wave<'p>) -> bool {
        self.has_news |= wave.divergence.take_news();
        self.learnt.insert((wave.number, function), wave.divergence);
        wave.values.has_moved_on
    }
}
