//! Blocks, branches and phis, as the lowering to a wave wants them.

use std::collections::BTreeMap;

use spirv::Op as Spv;
use wavecheck_ir::{Fault, FaultKind, IntCmp, Op, Shape, Value};
use wavecheck_simt::{Lowering, Source, WorkItemCode};

use super::Lifter;
use super::body::Exits;
use crate::error::{Error, Result, malformed, unsupported};
use crate::parse::{Id, Inst};
use crate::pure::Leaves;

impl<'p> WorkItemCode<'p> for Lifter<'p, '_> {
    type Error = Error;

    fn lower(&mut self) -> Lowering<'_, 'p> {
        Lowering { b: self.b, mask: &mut self.mask, wave: &mut self.wave }
    }

    fn block(&mut self) -> Result<()> {
        let (body, position) = (self.body, self.wave.now.0);
        for &id in body.promotion.phis.get(&position).into_iter().flatten() {
            self.lower().phi(id, body.promotion.phi(id).map(|(scalar, _)| scalar.ty()));
        }
        let mut at_start = true;
        for (index, inst) in (1..).zip(body.insts(self.function, position)) {
            self.wave.now.1 = index;
            self.begin(inst.offset);
            at_start &= inst.op == Spv::Phi;
            self.or_report(inst, |lifter| match inst.op {
                _ if at_start => lifter.phi_instruction(inst),
                _ if lifter.wave.now == body.graph.end_of(position) => lifter.terminator(inst),
                _ => lifter.instruction(inst),
            })?;
        }
        Ok(())
    }

    fn has_barrier(&self, position: usize) -> bool {
        let (kernels, linked) = (&self.program.kernels, &self.program.linked);
        self.body.insts(self.function, position).any(|inst| kernels.waits(linked, self.symbol.module, inst))
    }

    fn phi_operand(&mut self, phi: Id, source: Source) -> Result<Leaves> {
        if let Some((scalar, _)) = self.body.promotion.phi(phi) {
            return Ok(smallvec::smallvec![self.source(source, scalar)?]);
        }
        let id = source.id().unwrap_or_default();
        let value = self.operand(id)?;
        match self.module.type_of(phi)?.check(self.b, &value.leaves) {
            Ok(()) => Ok(value.leaves),
            Err(_) => Err(malformed!("%{id} does not have the type of the phi %{phi}")),
        }
    }
}

impl Lifter<'_, '_> {
    fn phi_instruction(&mut self, inst: &Inst) -> Result<()> {
        let leaves = self.module.ty(inst.ty)?.leaves()?;
        self.lower().phi(inst.id, leaves.iter().map(|leaf| leaf.scalar.ty()));
        Ok(())
    }

    fn terminator(&mut self, inst: &Inst) -> Result<()> {
        let (mut edges, mut diverges) = (Vec::new(), false);
        match inst.op {
            Spv::Return => self.give_back(None)?,
            Spv::ReturnValue => self.give_back(Some(inst.word(0)?))?,
            Spv::Unreachable => self.b.report(Fault::new(FaultKind::Trap, "reached OpUnreachable"), self.mask),
            Spv::Branch | Spv::BranchConditional | Spv::Switch => (edges, diverges) = self.edges(inst)?,
            op => return Err(unsupported!(Opcode(op))),
        }
        self.branch(&edges, diverges)
    }

    /// The position of each successor, in order, with the lanes that go there; and whether they may go different ways.
    fn edges(&mut self, inst: &Inst) -> Result<(Vec<(usize, Value)>, bool)> {
        let exits = Exits::new(self.module, inst)?;
        let (mut edges, mut unmatched, mut varies) = (BTreeMap::new(), self.mask, false);
        let mut add = |lifter: &mut Self, label: Id, lanes: Value| {
            let sum = edges.entry(lifter.body.positions[&label]).or_insert(lanes);
            *sum = lifter.b.or(*sum, lanes);
        };
        for &(case, label) in &exits.cases {
            let selector = self.operand(inst.word(0)?)?;
            let matches = match (inst.op, selector.ty.scalar()?.bits()) {
                (Spv::Switch, bits) => {
                    self.b.op_imm(Op::Cmp(IntCmp::Eq), selector.single()?, case & u64::MAX >> (64 - bits))
                }
                _ => selector.boolean()?,
            };
            varies |= self.b.shape(matches) == Shape::Lanes;
            let taken = self.b.and(unmatched, matches);
            add(self, label, taken);
            unmatched = self.b.and_not(unmatched, taken);
        }
        exits.default.into_iter().for_each(|label| add(self, label, unmatched));
        let diverges = varies && edges.len() > 1;
        Ok((edges.into_iter().collect(), diverges))
    }
}
