//! Turns the code that can be reached from one entry into an IR function.

mod alu;
mod buffer;
mod call;
mod clusters;
mod context;
mod control;
mod copies;
mod counts;
mod flow;
mod hardware;
mod known;
mod lanes;
mod matrix;
mod memory;
mod named_barriers;
mod operands;
mod polls;
mod prologue;
mod scaled;
mod tensor;

use std::cell::RefCell;
use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use wavecheck_amdgpu_isa::{Decoded, Extension, Feature, Inst, Target};
use wavecheck_ir::{
    Block, Builder, Entry, EntryKind, Fault, FaultKind, Function, LiftError, Origin, Refusal, WaveRoutine,
};

pub use buffer::scratch_descriptor;
pub use call::Shader;
pub use clusters::cluster_size;
pub use context::Context;
pub use flow::{Flow, branch_target, fetch};
pub use hardware::banks_after;

use crate::caches;
use crate::callee::{self, Start as How};
use crate::expr::Ir;
use crate::hazards;
use crate::object::System;
use crate::program::Linked;
use crate::registers::Register;
use crate::rows::{Action, Control, Transfer};
use crate::waits::{Plan, Tracker, Translations};
use counts::Counts;
use known::Known;

/// The outcome of lifting an instruction. A fault takes the instruction's place.
type Step<T = ()> = Result<T, Fault>;

/// A function with more copies of its blocks than this leaves for a new function when the mode changes again.
const MAX_COPIES: usize = 4;

pub fn function(program: &Linked, entry: Entry) -> Result<Function, LiftError> {
    let start = Start::of(program, entry)?;
    let mut flow = Flow::new(&program.image, start.target);
    let (function, plan) = start.lift(program, &mut flow, None);
    // Only a function that might lack a wait is lifted again, with the loads in question tracked.
    Ok(match plan {
        Some(plan) => start.lift(program, &mut flow.restarted(), Some(&plan)).0,
        None => function,
    })
}

#[derive(Debug, thiserror::Error)]
#[error("a call to {0}, which no object defines")]
struct UndefinedCallee(String);

/// Where and how a function starts.
struct Start {
    kind: EntryKind,
    address: u64,
    context: Context,
    target: Target,
    cluster_size: [u32; 3],
}

impl Start {
    fn of(program: &Linked, entry @ Entry { kind, address, context, wave_size }: Entry) -> Result<Self, LiftError> {
        let (image, context) = (&program.image, Context::from_bits(context));
        let target = Target { set: image.header.processor.set, wave64: wave_size == 64 };
        if let EntryKind::Kernel(index) = kind {
            let descriptor = &image.kernels[index].descriptor;
            return Ok(Self {
                kind,
                address: prologue::entry(descriptor),
                context: Context::at_start(descriptor),
                target,
                cluster_size: entry.cluster_size(),
            });
        }
        // The hardware ignores the low bits, and so a jump that resumes code can set one to differ from a return.
        let address = address & !3;
        if let Some(name) = image.undefined_at(address) {
            return Err(LiftError::Unsupported(Refusal::new(UndefinedCallee(name.to_owned()))));
        }
        let refusal = match (image.code_at(address), image.function_around(address)) {
            _ if kind == EntryKind::Jump && program.call_returning_to(address).is_some() => None,
            (None, _) => Some(match (image.variable_around(address), image.section_at(address)) {
                (Some(variable), Some(_)) => format!("the variable {}", variable.name),
                (None, Some(section)) => format!("data in {}", section.name),
                (_, None) if address == 0 => "a null pointer".to_owned(),
                (_, None) => "outside the program".to_owned(),
            }),
            _ if kind == EntryKind::Jump || context.is_subroutine() => None,
            (_, Some(function)) if program.is_kernel(address) => Some(format!("the kernel {}", function.name)),
            (_, Some(function)) if function.address != address && function.size != 0 => {
                Some(format!("{} bytes into {}", address - function.address, function.name))
            }
            _ => None,
        };
        refusal.map_or(Ok(Self { kind, address, context, target, cluster_size: [1; 3] }), |what| {
            Err(LiftError::NotCode(what))
        })
    }

    fn lift(&self, program: &Linked, flow: &mut Flow, plan: Option<&Plan>) -> (Function, Option<Plan>) {
        let (symbol, registers) = (program.image.function_around(self.address), &program.info.registers);
        let name = match symbol {
            Some(symbol) if symbol.address == self.address => symbol.name.clone(),
            Some(symbol) => format!("{}+{:#x}", symbol.name, self.address - symbol.address),
            None => format!("{:#x}", program.image.shown_address(self.address)),
        };
        let builder = RefCell::new(Builder::new(name, self.target.lanes(), registers));
        let ir = Ir(&builder);
        ir.builder().begin(Origin(self.address));
        let mut lifter = Lifter {
            ir,
            program,
            target: self.target,
            address: self.address,
            next: self.address,
            context: self.context.settled(),
            blocks: FxHashMap::default(),
            queue: Vec::new(),
            leaders: 0,
            written: BTreeSet::new(),
            makes_calls: false,
            known: Known::default(),
            crosses_lanes: false,
            is_polling: false,
            counts: Counts::Unchecked,
            hazards: hazards::Plan::default(),
            translations: Translations::default(),
            counts_copies: !self.target.has(Feature::Tensors) || {
                flow.explore(self.address);
                !flow.has("ds_atomic_async_barrier_arrive_b64")
            },
            routines: FxHashMap::default(),
            shader: program.shader_at(self.address).filter(|_| !matches!(self.kind, EntryKind::Kernel(_))),
            table_load: symbol
                .filter(|it| {
                    program.image.header.system == System::Pal
                        && !self.target.has(Feature::ArchitectedScratch)
                        && it.size != 0
                })
                .and_then(|it| callee::table_load(&program.image, self.target, it)),
            waits: Tracker::new(ir, self.target, program.waits.as_ref(), self.context.loads_in_flight(), plan),
        };
        let is_kernel = matches!(self.kind, EntryKind::Kernel(_));
        if is_kernel && program.checks_hazards && self.target.has(Feature::CachedSgprs) {
            ir.write(crate::registers::PAIRS_READ, ir.i64(0));
        }
        let started = match self.kind {
            EntryKind::Kernel(index) => match &program.image.kernels[index].start {
                How::Hardware => lifter.prologue(&program.image.kernels[index], self.cluster_size),
                How::Call(call) => lifter.call_described(call, Linked::return_address(index)),
                How::Refused(reason) => Err(Fault::unsupported(reason.to_string())),
            },
            _ => Ok(()),
        };
        // The hardware sets up what it is asked to, whatever the counts.
        lifter.counts = Counts::of(program, self.kind);
        if program.checks_hazards && !ir.builder().is_terminated() {
            let end = lifter.shader.map(|shader| shader.end);
            let code = hazards::Code {
                target: self.target,
                start: self.address,
                banks: self.context.banks(self.target),
                end,
                is_kernel,
            };
            lifter.hazards = hazards::Plan::new(ir, program, flow, code);
        }
        match started {
            Ok(()) if ir.builder().is_terminated() => {}
            Ok(()) if !flow.is_branch_target(self.address) => lifter.fill_block(flow),
            Ok(()) => lifter.go_to(self.address),
            Err(fault) => ir.builder().fault(fault),
        }
        lifter.lift_blocks(flow);

        if let Some(symbol) = symbol.filter(|it| self.kind == EntryKind::Call && it.address == self.address) {
            let saved = program.abi.preserved(program, self.target, symbol, &lifter.written, lifter.makes_calls);
            saved.into_iter().for_each(|register| ir.builder().preserve(register.reg()));
        }
        (builder.replace(Builder::new("", 1, registers)).finish(), lifter.waits.into_plan())
    }
}

/// The shared code around the meanings. Its methods are spread over this module's files.
struct Lifter<'a> {
    ir: Ir<'a>,
    program: &'a Linked,
    target: Target,
    /// The address of the instruction at hand, and of the one after it.
    address: u64,
    next: u64,
    context: Context,
    blocks: FxHashMap<(u64, Context), Block>,
    /// The blocks that are still to be filled.
    queue: Vec<(u64, Context, Block)>,
    /// How many addresses are known to start a block.
    leaders: usize,
    written: BTreeSet<Register>,
    makes_calls: bool,
    known: Known<'a>,
    /// Whether the present instruction may read a VGPR in a lane that is not active.
    crosses_lanes: bool,
    /// Whether the present instruction is a load that a wave spins on.
    is_polling: bool,
    waits: Tracker<'a>,
    translations: Translations,
    /// Whether only their counter tells that asynchronous loads have landed, and no barrier in LDS.
    counts_copies: bool,
    counts: Counts,
    hazards: hazards::Plan,
    routines: FxHashMap<matrix::RoutineKey, WaveRoutine>,
    shader: Option<Shader>,
    /// See [`callee::table_load`].
    table_load: Option<u64>,
}

impl Lifter<'_> {
    fn lift_blocks(&mut self, flow: &mut Flow) {
        while let Some((address, context, block)) = self.queue.pop() {
            (self.next, self.context) = (address, context);
            self.switch_to(block);
            self.waits.enter(block);
            self.fill_block(flow);
        }
    }

    /// Lifts from the next instruction to the end of its block.
    fn fill_block(&mut self, flow: &mut Flow) {
        self.leaders = flow.explore(self.next);
        while !self.ir.builder().is_terminated() {
            self.address = self.next;
            self.ir.builder().begin(Origin(self.address));
            if self.shader.is_some_and(|shader| shader.end == self.address) {
                return self.resume(self.address, self.ir.i32(self.context.bits()));
            } else if let Some(call) = self.program.call_returning_to(self.address) {
                return self.store_results(call).unwrap_or_else(|fault| self.ir.builder().fault(fault));
            }
            let is_load =
                |action: &Action| matches!(action, Action::Memory(row) if matches!(row.transfer, Transfer::Load(_)));
            self.is_polling = flow.fetch(self.address).as_ref().is_ok_and(|(_, actions)| is_load(&actions[0]))
                && flow.is_polled(self.address);
            let fetched = flow.fetch(self.address).as_ref().map_err(Fault::clone);
            match fetched.map(|(decoded, actions)| (self.instruction(decoded, actions), actions)) {
                Ok((Ok(()), _)) => {}
                // No wave gets past this, but `inspect` wants to know what else would stop one.
                Ok((Err(fault), actions))
                    if fault.kind == FaultKind::Unsupported
                        && !matches!(actions[0], Action::Control(Control::Jump)) =>
                {
                    self.ir.report(fault, self.ir.bool(true));
                }
                Ok((Err(fault), _)) | Err(fault) => self.ir.builder().fault(fault),
            }
            if flow.is_leader(self.next) && !self.ir.builder().is_terminated() {
                self.go_to(self.next);
            }
        }
    }

    fn switch_to(&mut self, block: Block) {
        self.ir.builder().switch_to(block);
        self.known = Known::default();
        self.translations = Translations::default();
    }

    fn instruction(&mut self, decoded: &Decoded, actions: &[Action]) -> Step {
        self.next = self.address + u64::from(decoded.bytes);
        let decoded = &*decoded.in_banks(self.context.banks(self.target));
        self.hazards.instrument(self.ir, self.address);
        if self.context.replays() && self.program.waits.is_some() {
            self.translations.follow(
                self.ir,
                self.address,
                hazards::Op::new(decoded, actions, hazards::Modes::default()),
            );
        }
        self.waits.lanes = None;
        let is_dpp = matches!(decoded.first.extension, Some(Extension::Dpp | Extension::Dpp8));
        self.crosses_lanes = is_dpp || matches!(actions[0], Action::Move(_) | Action::Matrix | Action::Scaled(_));
        if self.program.checks_order {
            caches::orders(&decoded.first, &actions[0]).into_iter().for_each(|order| self.ir.builder().order(order));
        }
        // Both halves of a dual instruction read before either writes.
        let mut outcomes = smallvec::SmallVec::<[_; 2]>::new();
        for (inst, action) in decoded.parts().zip(actions) {
            match action {
                Action::Alu(row) => outcomes.push((inst, row, self.compute(inst, row)?)),
                Action::Scaled(row) => self.convert_scaled(inst, row)?,
                Action::Memory(row) => self.memory(inst, row)?,
                Action::Move(row) => self.rearrange(inst, *row)?,
                Action::Control(row) => self.control(inst, *row)?,
                Action::Matrix => self.multiply_matrices(inst)?,
                Action::Tensor { stores } => self.move_tensor(inst, *stores)?,
                Action::Unknown => return Err(Fault::unsupported(inst.mnemonic())),
            }
        }
        outcomes.into_iter().try_for_each(|(inst, row, outcome)| self.commit(inst, row, outcome))
    }

    /// The block for the code at `address` in the present context.
    fn edge_to(&mut self, address: u64) -> Block {
        let block = *self.blocks.entry((address, self.context)).or_insert_with(|| {
            let block = self.ir.new_block();
            self.queue.push((address, self.context, block));
            block
        });
        self.waits.edge(block);
        block
    }

    fn go_to(&mut self, address: u64) {
        let block = self.edge_to(address);
        self.ir.builder().jump(block);
    }

    /// Goes on after the present instruction, in another context.
    fn change_context(&mut self, context: Context) {
        if self.blocks.len() > MAX_COPIES * self.leaders {
            return self.resume(self.next, self.ir.i32(context.bits()));
        }
        self.context = context;
    }
}

fn unsupported(inst: &Inst, detail: &str) -> Fault {
    Fault::unsupported(format!("{} {detail}", inst.mnemonic()))
}

/// The same, for what only some data lead to.
fn unsupported_case(inst: &Inst, detail: &str) -> Fault {
    Fault { is_rare: true, ..unsupported(inst, detail) }
}
