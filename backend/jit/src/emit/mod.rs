//! Translates a verified function to Cranelift's IR. This file has the frame of the function and its control flow.

mod calls;
mod chain;
mod inst;
mod planes;
mod scalar;
mod vector;

use std::mem::offset_of;
use std::sync::atomic::AtomicU64;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{self as clif, AbiParam, InstBuilder, MemFlagsData};
use cranelift_codegen::isa::CallConv;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use wavecheck_ir::{Block, BlockData, Function, Origin, Terminator, Ty, Value};

use crate::analysis::Analysis;
use crate::chains::Chains;
use crate::state::MAX_OPERANDS;
use crate::{CompileError, Context, Exit, ExitKind, InstructionSet, Layout, Plane, Resume, Runtime, Site};

/// The most planes, of 256 bytes, that a frame or one block's temporaries may take.
const MAX_PLANES: usize = 1 << 20;

/// What the host code refers to.
#[derive(Default)]
#[allow(clippy::vec_box)] // The code holds the addresses of the boxes' contents.
pub(crate) struct Parts {
    pub exits: Vec<Exit>,
    pub frame_planes: usize,
    pub temporaries: usize,
    sites: Vec<Box<Site>>,
    /// For each block, the last epoch in which it was entered.
    epochs: Vec<Box<AtomicU64>>,
    constants: FxHashMap<u32, Box<Plane>>,
}

/// Only hot code has `chains`.
pub(crate) fn function(
    function: &Function,
    chains: Option<&Chains>,
    wave_layout: &Layout,
    set: InstructionSet,
    runtime: &dyn Runtime,
    convention: CallConv,
) -> Result<(clif::Function, Parts), CompileError> {
    let at_most = |count: usize, most: usize, what| match count <= most {
        true => Ok(()),
        false => Err(CompileError::TooLarge { function: function.name.clone(), what, most }),
    };
    at_most(function.locals.len(), MAX_PLANES / 2, "registers")?;
    at_most(function.values.len(), 8 * MAX_PLANES, "values")?;
    let operands = function.insts().map(|inst| inst.args.len() + inst.results.len()).max().unwrap_or(0);
    at_most(operands, MAX_OPERANDS - 1, "operands in one instruction")?;
    let signature = |params: &[clif::Type], returns: &[clif::Type]| {
        let list = |types: &[clif::Type]| types.iter().map(|&ty| AbiParam::new(ty)).collect();
        clif::Signature { params: list(params), returns: list(returns), call_conv: convention }
    };
    let mut target =
        clif::Function::with_name_signature(Default::default(), signature(&[I64, I64, I64, I64, I32], &[I32]));
    let kernel_signature = target.import_signature(signature(&[I64; 6], &[I64]));
    let handler_signature = target.import_signature(signature(&[I64; 3], &[]));
    let entry = target.dfg.make_block();
    target.layout.append_block(entry);
    let [context, wave, frame, temporaries] = [(); 4].map(|()| target.dfg.append_block_param(entry, I64));
    let resume = target.dfg.append_block_param(entry, I32);

    let frame_layout = Layout::new(&function.locals);
    let mut emitter = Emitter {
        function,
        chains,
        runtime,
        set,
        wave_layout,
        analysis: Analysis::new(function, runtime.observes()),
        parts: Parts { frame_planes: frame_layout.planes, ..Parts::default() },
        frame_layout,
        cursor: FuncCursor::new(&mut target),
        kernel_signature,
        handler_signature,
        context,
        wave,
        frame,
        temporaries,
        blocks: FxHashMap::default(),
        filled: SecondaryMap::new(),
        resumes: FxHashMap::default(),
        scalars: SecondaryMap::new(),
        storage: planes::Storage::default(),
        index: 0,
    };
    emitter.resume_at(function.layout[0]);
    for &block in &function.layout {
        emitter.block(block);
    }
    let mut resumes: Vec<_> = emitter.resumes.iter().map(|(&block, resume)| (resume.0, block)).collect();
    resumes.sort_unstable();
    let targets: Vec<_> = resumes.iter().map(|&(_, block)| emitter.host_block(block)).collect();
    emitter.cursor.goto_bottom(entry);
    emitter.switch(resume, &targets, targets[0]);
    let parts = emitter.parts;
    at_most(parts.temporaries, MAX_PLANES, "values live at once")?;
    Ok((target, parts))
}

struct Emitter<'a> {
    function: &'a Function,
    chains: Option<&'a Chains>,
    runtime: &'a dyn Runtime,
    set: InstructionSet,
    wave_layout: &'a Layout,
    frame_layout: Layout,
    analysis: Analysis<'a>,
    parts: Parts,

    cursor: FuncCursor<'a>,
    kernel_signature: clif::SigRef,
    handler_signature: clif::SigRef,
    /// The host function's parameters.
    context: clif::Value,
    wave: clif::Value,
    frame: clif::Value,
    temporaries: clif::Value,

    blocks: FxHashMap<Block, clif::Block>,
    filled: SecondaryMap<Block, bool>,
    resumes: FxHashMap<Block, Resume>,
    /// Uniform values and masks.
    scalars: SecondaryMap<Value, Option<clif::Value>>,
    /// All other values.
    storage: planes::Storage,
    /// The current instruction's place in its block.
    index: usize,
}

impl<'a> Emitter<'a> {
    fn block(&mut self, block: Block) {
        let data: &'a BlockData = &self.function.blocks[block];
        let start = self.host_block(block);
        self.append(start);
        self.filled[block] = true;
        self.analysis.enter(data);
        self.storage = planes::Storage::default();
        let Some(terminator) = &data.terminator else { return };
        // Every cycle has an edge to a block that is already filled. It must cost a step, or it could run for ever.
        let loops = terminator.successors().iter().any(|&target| self.filled[target]);
        let leaves = matches!(terminator, Terminator::Call { .. } | Terminator::Leave { .. });
        let steps = data.steps.max((loops || leaves).into());
        if steps != 0 {
            let budget = self.load(I64, self.context, offset_of!(Context, budget));
            let left = self.cursor.ins().iadd_imm_s(budget, -i64::from(steps));
            self.store(left, self.context, offset_of!(Context, budget));
        }
        if self.runtime.counts_blocks() {
            self.count_block();
        }
        let mut chains = self.chains.into_iter().flat_map(|chains| &chains[block]).peekable();
        for (index, inst) in data.insts.iter().enumerate() {
            if chains.peek().is_some_and(|chain| chain.contains(&index)) {
                chains
                    .next_if(|chain| chain.end == index + 1)
                    .into_iter()
                    .for_each(|it| self.chain(&data.insts, it.clone()));
            } else if self.analysis.live[index] {
                self.index = index;
                self.inst(block, inst);
                self.release_planes();
            }
        }
        self.terminator(terminator, data.origin);
    }

    fn count_block(&mut self) {
        let last = Box::<AtomicU64>::default();
        let place = self.number(last.as_ptr() as u64);
        self.parts.epochs.push(last);
        let (last, now) = (self.load(I64, place, 0), self.load(I64, self.context, offset_of!(Context, epoch)));
        self.store(now, place, 0);
        let is_new = self.cursor.ins().icmp(IntCC::NotEqual, last, now);
        let (more, count) = (self.resize(is_new, I64), self.load(I64, self.context, offset_of!(Context, new_blocks)));
        let count = self.cursor.ins().iadd(count, more);
        self.store(count, self.context, offset_of!(Context, new_blocks));
    }

    fn terminator(&mut self, terminator: &Terminator, origin: Origin) {
        let kind = match terminator {
            Terminator::Jump(_) | Terminator::Branch { .. } | Terminator::Switch { .. } => {
                return self.branch(terminator, origin);
            }
            &Terminator::Call { return_address, next, .. } => {
                ExitKind::Call { return_address, next: self.resume_at(next) }
            }
            &Terminator::Barrier { rendezvous, lanes, next } => {
                ExitKind::Barrier { rendezvous, has_lanes: lanes.is_some(), next: self.resume_at(next) }
            }
            Terminator::Leave { .. } => ExitKind::Leave,
            Terminator::Return => ExitKind::Return,
            Terminator::Exit => ExitKind::Exit,
            Terminator::Fault { fault, .. } => ExitKind::Fault(fault.clone()),
        };
        for (index, operand) in terminator.operands().into_iter().enumerate() {
            let word = if self.ty(operand) == Ty::I1 { self.mask(operand) } else { self.word(operand) };
            self.store(word, self.context, offset_of!(Context, exit) + 8 * index);
        }
        self.exit(Exit { kind, origin });
    }

    fn branch(&mut self, terminator: &Terminator, origin: Origin) {
        let mut back_edges = Vec::new();
        let mut edge = |target: Block| {
            if !self.filled[target] {
                return self.host_block(target);
            }
            let check = self.cursor.func.dfg.make_block();
            back_edges.push((check, target));
            check
        };
        let targets: Vec<_> = terminator.successors().into_iter().map(&mut edge).collect();
        match *terminator {
            Terminator::Branch { condition, .. } => {
                let condition = self.scalar(condition);
                self.cursor.ins().brif(condition, targets[0], &[], targets[1], &[]);
            }
            Terminator::Switch { index, .. } => {
                let index = self.scalar(index);
                self.switch(index, &targets[..targets.len() - 1], targets[targets.len() - 1]);
            }
            _ => _ = self.cursor.ins().jump(targets[0], &[]),
        }
        for (check, target) in back_edges {
            self.append(check);
            let budget = self.load(I64, self.context, offset_of!(Context, budget));
            let is_spent = self.cursor.ins().icmp_imm_s(IntCC::SignedLessThan, budget, 0);
            let (pause, again) = (self.cold_block(), self.host_block(target));
            self.cursor.ins().brif(is_spent, pause, &[], again, &[]);
            self.append(pause);
            let kind = ExitKind::Yield(self.resume_at(target));
            self.exit(Exit { kind, origin });
        }
    }

    fn switch(&mut self, index: clif::Value, targets: &[clif::Block], default: clif::Block) {
        if targets.iter().all(|&target| target == default) {
            self.cursor.ins().jump(default, &[]);
            return;
        }
        let dfg = &mut self.cursor.func.dfg;
        let table: Vec<_> = targets.iter().map(|&target| dfg.block_call(target, &[])).collect();
        let default = dfg.block_call(default, &[]);
        let table = self.cursor.func.create_jump_table(clif::JumpTableData::new(default, &table));
        self.cursor.ins().br_table(index, table);
    }

    fn exit(&mut self, exit: Exit) {
        let code = self.cursor.ins().iconst(I32, self.parts.exits.len() as i64);
        self.parts.exits.push(exit);
        self.cursor.ins().return_(&[code]);
    }

    fn resume_at(&mut self, block: Block) -> Resume {
        let next = Resume(self.resumes.len() as u32);
        *self.resumes.entry(block).or_insert(next)
    }

    fn host_block(&mut self, block: Block) -> clif::Block {
        *self.blocks.entry(block).or_insert_with(|| self.cursor.func.dfg.make_block())
    }

    fn cold_block(&mut self) -> clif::Block {
        let block = self.cursor.func.dfg.make_block();
        self.cursor.func.layout.set_cold(block);
        block
    }

    fn append(&mut self, block: clif::Block) {
        self.cursor.func.layout.append_block(block);
        self.cursor.goto_bottom(block);
    }

    fn load(&mut self, ty: clif::Type, base: clif::Value, offset: usize) -> clif::Value {
        self.cursor.ins().load(ty, MemFlagsData::new().with_notrap(), base, offset as i32)
    }

    fn store(&mut self, value: clif::Value, base: clif::Value, offset: usize) {
        self.cursor.ins().store(MemFlagsData::new().with_notrap(), value, base, offset as i32);
    }

    fn ty(&self, value: Value) -> Ty {
        self.function.values[value].ty
    }
}
