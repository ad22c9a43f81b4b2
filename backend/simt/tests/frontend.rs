//! The smallest frontend: one trait, for a loop that each lane leaves in a round of its own.

use std::convert::Infallible;

use wavecheck_ir::interpret::{Frame, Stop, World};
use wavecheck_ir::layout::AddressMap;
use wavecheck_ir::*;
use wavecheck_simt::{Attempts, Graph, Id, Leaves, Lowering, Source, Wave, WorkItemCode};

const ONE: Id = 0;
const POWER: Id = 1;
const TRIPLED: Id = 2;

/// `power = 1; do { power *= 3 } while (power <= lane); result = power`
struct Powers<'a, 'p> {
    b: &'a mut Builder<'p>,
    mask: Value,
    wave: Wave<'p>,
}

impl<'p> WorkItemCode<'p> for Powers<'_, 'p> {
    type Error = Infallible;

    fn lower(&mut self) -> Lowering<'_, 'p> {
        Lowering { b: self.b, mask: &mut self.mask, wave: &mut self.wave }
    }

    fn block(&mut self) -> Result<(), Infallible> {
        self.wave.now.1 = 1;
        match self.wave.now.0 {
            0 => {
                let one = self.b.i32(1);
                self.lower().define(ONE, [one][..].into());
                self.branch(&[(1, self.mask)], false)
            }
            1 => {
                self.lower().phi(POWER, [Ty::I32]);
                let power = self.lower().leaves(POWER).unwrap()[0];
                let (tripled, lane) = (self.b.op_imm(Op::Mul, power, 3), self.b.builtin(Builtin::LaneId));
                self.lower().define(TRIPLED, [tripled][..].into());
                let again = self.b.cmp(IntCmp::ULe, tripled, lane);
                let edges = [(1, self.b.and(self.mask, again)), (2, self.b.and_not(self.mask, again))];
                self.branch(&edges, true)
            }
            _ => {
                let result = self.lower().leaves(TRIPLED).unwrap()[0];
                self.b.write_masked(Reg::Wave(0), result, self.mask);
                self.branch(&[], false)
            }
        }
    }

    fn has_barrier(&self, _: usize) -> bool {
        false
    }

    fn phi_operand(&mut self, _: Id, source: Source) -> Result<Leaves, Infallible> {
        Ok(self.lower().leaves(source.id().unwrap()).unwrap())
    }
}

struct Nothing;

impl World for Nothing {
    fn builtin(&mut self, _: Builtin, _: usize) -> u64 {
        0
    }

    fn garbage(&mut self) -> u64 {
        0
    }

    fn memory(&mut self, _: &Access, _: u64, _: usize) -> Option<&mut [u8]> {
        None
    }
}

#[test]
fn each_lane_keeps_the_value_of_the_round_in_which_it_left() {
    let mut graph = Graph::new(&[vec![1], vec![1, 2], vec![]]).unwrap();
    (graph.blocks, graph.returns_once) = (vec![(10, 1), (11, 1), (12, 1)], true);
    graph.feed((0, 1), POWER, Source::Whole(ONE));
    graph.feed((1, 1), POWER, Source::Whole(TRIPLED));
    graph.used(POWER, (1, 1));
    graph.used(TRIPLED, (2, 1));
    let mut registers = Registers::default();
    registers.declare("result", Ty::I32, Shape::Lanes);

    let Ok(function) = Attempts::settle(|attempts| {
        let mut b = Builder::new("powers", 16, &registers);
        let mut code = Powers { mask: b.bool(true), b: &mut b, wave: attempts.start((), &graph, &AddressMap::WIDE) };
        code.lower().start_flow();
        code.sweep()?;
        attempts.finish((), code.wave);
        b.terminate(Terminator::Return);
        Ok::<_, Infallible>(b.finish())
    });
    verify(&function, &registers).unwrap();
    let mut wave = [[0; 64]];
    let stop = Frame::new(&function, &registers).run(&mut wave, &mut Nothing, 100);
    assert!(matches!(stop, Stop::Left(Terminator::Return, _)));
    assert_eq!(wave[0][..16], [3, 3, 3, 9, 9, 9, 9, 9, 9, 27, 27, 27, 27, 27, 27, 27]);
}
