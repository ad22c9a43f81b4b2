//! Calls from compiled code: to whole-wave kernels, and to handlers.

use std::mem::offset_of;

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{self as clif, InstBuilder};
use smallvec::SmallVec;
use wavecheck_ir::{Inst, Kind, Op, Shape, Ty, Update, Value};

use super::Emitter;
use crate::analysis::{Demand, takes_address};
use crate::kernels::{self, Kernel};
use crate::site::Passing;
use crate::{Addressing, Context, Observed, Site, lane_function, pure_handlers};

/// An operand's words, before they are stored in the context.
type Words = SmallVec<[clif::Value; 2]>;

impl Emitter<'_> {
    /// Applies a per-lane op through its kernel, if it has one.
    pub(super) fn kernel_op(&mut self, op: Op, inst: &Inst) -> Option<()> {
        let (mut args, result) = (inst.args.clone(), inst.results[0]);
        let is_uniform = |value: Value| self.function.values[value].shape == Shape::Uniform;
        let mirrored = op.mirrored().filter(|_| is_uniform(args[0]) && !is_uniform(args[1]));
        let op = mirrored.inspect(|_| args.swap(0, 1)).unwrap_or(op);
        let uniform = args.iter().enumerate().map(|(index, &arg)| u8::from(is_uniform(arg)) << index).sum();
        let chosen = kernels::for_op(self.set, op, self.ty(args[op.controlling_operand()]), uniform)?;
        let operands: SmallVec<[Words; 3]> = (args.iter().enumerate())
            .map(|(index, &arg)| match chosen.scalars >> index & 1 {
                0 => self.words(arg, Passing::of(self.ty(arg), Shape::Lanes)),
                _ => self.words(arg, Passing::Scalar),
            })
            .collect();
        let mask = self.wanted_lanes(result);
        let destination = self.result_words(result);
        for (index, words) in operands.iter().enumerate() {
            words.iter().skip(1).for_each(|&high| self.store(high, self.context, operand_offset(index) + 8));
        }
        destination.iter().skip(1).for_each(|&high| self.store(high, self.context, result_offset(0) + 8));
        let lows: SmallVec<[_; 3]> = operands.iter().map(|words| words[0]).collect();
        let flags = self.call_kernel(chosen.kernel, mask, destination.first().copied(), &lows);
        if self.ty(result) == Ty::I1 {
            self.scalars[result] = Some(flags);
        }
        Some(())
    }

    pub(super) fn call_kernel(
        &mut self,
        kernel: Kernel,
        mask: clif::Value,
        result: Option<clif::Value>,
        operands: &[clif::Value],
    ) -> clif::Value {
        let mut args = [mask, result.unwrap_or(mask), mask, mask, mask, self.context];
        args[2..2 + operands.len()].copy_from_slice(operands);
        let callee = self.number(kernel as usize as u64);
        let call = self.cursor.ins().call_indirect(self.kernel_signature, callee, &args);
        self.cursor.func.dfg.first_result(call)
    }

    /// Has a handler perform `inst`.
    pub(super) fn handle(&mut self, inst: &Inst) {
        let mut site = self.site(inst);
        let (mut operands, mut args) = (Vec::new(), &inst.args[..]);
        if takes_address(&inst.kind) {
            site.addressing = self.address_operands(args[0], &mut operands);
            args = &args[1..];
        }
        for &arg in args {
            let wants_planes = matches!(inst.kind, Kind::Store(_) | Kind::Atomic(..) | Kind::WaveRoutine(_));
            let shape = if wants_planes { Shape::Lanes } else { self.function.values[arg].shape };
            let passing = Passing::of(self.ty(arg), shape);
            operands.push((passing, self.words(arg, passing)));
        }
        let mask = match (inst.mask, inst.results.first()) {
            (Some(mask), _) => self.mask(mask),
            (None, Some(&result)) => self.wanted_lanes(result),
            (None, None) => self.all_lanes(),
        };
        for (index, &result) in inst.results.iter().enumerate() {
            site.results.push(self.passing(result));
            for (half, word) in self.result_words(result).into_iter().enumerate() {
                self.store(word, self.context, result_offset(index) + 8 * half);
            }
        }
        self.call_handler(site, operands, mask);
        for (index, &result) in inst.results.iter().enumerate() {
            if matches!(self.passing(result), Passing::Scalar | Passing::Mask) {
                self.define_from_memory(result, self.context, result_offset(index));
            }
        }
    }

    /// Shows the runtime `values` of an instruction.
    pub(super) fn observe(&mut self, inst: &Inst, observed: Observed, values: &[Value]) {
        let site = Site { observed: Some(observed), ..self.site(inst) };
        let operands =
            values.iter().map(|&value| (self.passing(value), self.words(value, self.passing(value)))).collect();
        let mask = match inst.mask {
            Some(mask) => self.mask(mask),
            None => self.all_lanes(),
        };
        self.call_handler(site, operands, mask);
    }

    fn site(&self, inst: &Inst) -> Site {
        let function = match &inst.kind {
            Kind::Op(op) => lane_function(*op, self.ty(inst.args[op.controlling_operand()])),
            Kind::Scan(op) | Kind::Atomic(_, Update::Op(op)) => lane_function(*op, self.ty(inst.results[0])),
            Kind::Routine(routine) | Kind::Atomic(_, Update::Routine(routine)) => {
                Some(pure_handlers::routine_function(routine))
            }
            _ => None,
        };
        Site {
            kind: inst.kind.clone(),
            origin: inst.origin,
            wave_size: self.function.wave_size,
            addressing: Addressing::default(),
            function,
            observed: None,
            operands: SmallVec::new(),
            results: SmallVec::new(),
        }
    }

    fn call_handler(&mut self, mut site: Site, operands: Vec<(Passing, Words)>, mask: clif::Value) {
        for (index, (passing, words)) in operands.into_iter().enumerate() {
            site.operands.push(passing);
            for (half, word) in words.into_iter().enumerate() {
                self.store(word, self.context, operand_offset(index) + 8 * half);
            }
        }
        let handler = pure_handlers::for_site(&site).unwrap_or_else(|| self.runtime.handler(&site));
        let site = Box::new(site);
        let (callee, address) = (self.number(handler as usize as u64), self.number(&raw const *site as u64));
        self.parts.sites.push(site);
        self.cursor.ins().call_indirect(self.handler_signature, callee, &[self.context, address, mask]);
    }

    fn address_operands(&mut self, address: Value, operands: &mut Vec<(Passing, Words)>) -> Addressing {
        let address = self.analysis.address(address);
        let mut base = None;
        for &term in &address.bases {
            let mut word = self.scalar(term);
            if self.ty(term) != Ty::I64 {
                word = self.cursor.ins().sextend(I64, word);
            }
            base = Some(base.map_or(word, |base| self.cursor.ins().iadd(base, word)));
        }
        let zero = self.number(0);
        operands.push((Passing::Scalar, [base.unwrap_or(zero)].into_iter().collect()));
        operands.push(match address.index {
            Some(index) => (self.passing(index), self.words(index, self.passing(index))),
            None => (Passing::Scalar, [zero].into_iter().collect()),
        });
        address.addressing
    }

    fn passing(&self, value: Value) -> Passing {
        Passing::of(self.ty(value), self.function.values[value].shape)
    }

    /// May call a kernel, so it comes before any store to the context's operands.
    fn words(&mut self, value: Value, passing: Passing) -> Words {
        let planes = match passing {
            Passing::Scalar => return [self.word(value)].into_iter().collect(),
            Passing::Mask => return [self.mask(value)].into_iter().collect(),
            Passing::Plane => 1,
            Passing::TwoPlanes => 2,
        };
        let places: SmallVec<[_; 2]> = (0..planes).map(|plane| self.source((value, plane))).collect();
        places.into_iter().map(|place| self.pointer(place)).collect()
    }

    /// The addresses of the planes that a result will be computed into.
    fn result_words(&mut self, result: Value) -> Words {
        let data = self.function.values[result];
        (0..crate::state::plane_count(data.ty, data.shape) as usize)
            .map(|plane| {
                let place = self.destination((result, plane));
                self.pointer(place)
            })
            .collect()
    }

    fn wanted_lanes(&mut self, result: Value) -> clif::Value {
        match (self.function.values[result].shape, self.analysis.facts[result].demand) {
            (Shape::Uniform, _) => self.number(1),
            (_, Demand::Lanes(mask)) => self.mask(mask),
            _ => self.all_lanes(),
        }
    }
}

fn operand_offset(index: usize) -> usize {
    offset_of!(Context, operands) + 16 * index
}

fn result_offset(index: usize) -> usize {
    offset_of!(Context, results) + 16 * index
}
