//! The imported functions that wavecheck supplies: LLVM's intrinsics, and what LLVM leaves of OpenCL C's library.

use smallvec::smallvec;
use spirv::{BuiltIn, GroupOperation, OpenclStd100Op as Cl, Scope};
use wavecheck_ir::{Builtin, Fault, FaultKind, IntCmp, Op, Rendezvous, Space, Terminator, Ty, Value};

use wavecheck_simt::WorkItemCode;

use super::Lifter;
use super::group::GROUP_FENCE;
use super::memory::Source;
use crate::error::{Result, malformed, unsupported};
use crate::launch_record::HIDDEN_ARGUMENTS;
use crate::mangle::{Import, without_types};
use crate::module::Definition;
use crate::parse::Inst;
use crate::pure::{self, Leaves};

impl<'p> Lifter<'p, '_> {
    /// Lifts a call to `symbol`, unless it is a function that another binary should have defined.
    pub(super) fn import(&mut self, inst: &'p Inst, symbol: &str) -> Result<Option<Leaves>> {
        let leaves = match Import::new(symbol) {
            Import::Intrinsic(name) => self.intrinsic(inst, without_types(&name))?,
            Import::Function { name, unsigned } => self.library_import(inst, name, unsigned)?,
        };
        let is_reserved = ["_", "llvm", "spirv."].iter().any(|prefix| symbol.starts_with(prefix));
        match leaves {
            None if is_reserved => Err(unsupported!(Import(symbol.into()))),
            leaves => Ok(leaves),
        }
    }

    /// Inline assembly with no text, which tests use to hide a value from the optimiser. An output has the value of the
    /// input that is tied to it.
    pub(super) fn assembly(&mut self, inst: &Inst) -> Result<Leaves> {
        let Definition::Other(assembly @ Inst { op: spirv::Op::AsmINTEL, .. }) =
            self.module.definition(inst.word(0)?)?
        else {
            return Err(malformed!("it does not name an OpAsmINTEL"));
        };
        let (text, rest) = assembly.string(2)?;
        let (constraints, _) = assembly.string(assembly.operands.len() - rest.len())?;
        let constraints = constraints.split(',').filter(|one| !one.is_empty() && !one.starts_with('~'));
        let (outputs, inputs): (Vec<_>, Vec<_>) =
            constraints.partition(|one| one.starts_with('=') && !one.contains('*'));
        if !text.trim().is_empty() {
            return Err(unsupported!("the inline assembly {text:?}"));
        }
        let mut leaves = Leaves::new();
        for output in 0..outputs.len() {
            let tied = inputs.iter().position(|input| input.parse() == Ok(output));
            let tied = tied.ok_or_else(|| unsupported!("inline assembly with an output that is tied to no input"))?;
            leaves.extend(self.operand(inst.word(tied + 1)?)?.leaves);
        }
        Ok(leaves)
    }

    /// Scalar argument `index` of a call.
    fn argument(&mut self, inst: &Inst, index: usize) -> Result<Value> {
        self.operand(inst.word(index + 1)?)?.single()
    }

    fn word_argument(&mut self, inst: &Inst, index: usize) -> Result<Value> {
        let argument = self.argument(inst, index)?;
        Ok(self.b.resize(argument, Ty::I32))
    }

    fn intrinsic(&mut self, inst: &'p Inst, name: &str) -> Result<Option<Leaves>> {
        if let Some(function) = pure::intrinsic_alias(name) {
            return self.opencl(inst, function, inst.rest(1)).map(Some);
        }
        if let Some(meaning) = pure::intrinsic(name) {
            let operands = self.operands(inst.rest(1))?;
            let call = self.call(inst, "an LLVM intrinsic", &operands)?;
            return meaning.apply(self.b, &call).map(Some);
        }
        match name {
            "memcpy" | "memcpy_inline" | "memmove" | "memset" | "memset_inline" => {
                let (to, bytes) = (self.lazy_address(inst.word(1)?)?.0, self.argument(inst, 2)?);
                let from = match name.starts_with("memset") {
                    true => Source::Byte(self.argument(inst, 1)?),
                    false => Source::Memory(self.lazy_address(inst.word(2)?)?.0),
                };
                self.copy(to, from, bytes)?;
            }
            "trap" | "ubsantrap" => self.b.report(Fault::new(FaultKind::Trap, format!("llvm.{name}")), self.mask),
            "assume" | "donothing" | "sideeffect" | "lifetime_start" | "lifetime_end" | "prefetch" => {}
            "readcyclecounter" | "readsteadycounter" => return self.clock(self.module.ty(inst.ty)?).map(Some),
            "experimental_noalias_scope_decl" => {}
            _ => return name.strip_prefix("amdgcn_").map_or(Ok(None), |name| self.amdgcn(inst, name)),
        }
        Ok(Some(smallvec![]))
    }

    fn amdgcn(&mut self, inst: &Inst, name: &str) -> Result<Option<Leaves>> {
        let axis = |suffix: &str| ["x", "y", "z"].iter().position(|axis| *axis == suffix).map(|axis| axis as u8);
        let value = match name {
            "s_barrier" => {
                self.split(|next| Terminator::Barrier { rendezvous: Rendezvous::ArriveAndWait, lanes: None, next });
                return Ok(Some(smallvec![]));
            }
            "wave_barrier" => {
                self.b.lane_barrier();
                return Ok(Some(smallvec![]));
            }
            "sched_barrier" | "sched_group_barrier" | "s_nop" | "s_setprio" | "s_sleep" | "s_waitcnt" => {
                return Ok(Some(smallvec![]));
            }
            _ if let Some(axis) = name.strip_prefix("workitem_id_").and_then(axis) => {
                self.b.builtin(Builtin::LocalId(axis))
            }
            _ if let Some(axis) = name.strip_prefix("workgroup_id_").and_then(axis) => {
                self.b.builtin(Builtin::GroupId(axis))
            }
            "dispatch_ptr" => self.b.i64(self.map.launch_record),
            "implicitarg_ptr" => self.b.i64(self.map.launch_record + HIDDEN_ARGUMENTS as u64),
            "s_memtime" | "s_memrealtime" => self.b.builtin(Builtin::Clock),
            "is_shared" | "is_private" => {
                let space = if name == "is_shared" { Space::Shared } else { Space::Private };
                let (pointer, aperture) = (self.argument(inst, 0)?, self.lower().aperture(space));
                pure::in_window(self.b, self.map, pointer, aperture)
            }
            _ => return self.amdgcn_lanes(inst, name),
        };
        self.integer_result(inst, value).map(Some)
    }

    fn amdgcn_lanes(&mut self, inst: &Inst, name: &str) -> Result<Option<Leaves>> {
        self.sees_wave_size(format!("llvm.amdgcn.{}", name.replace('_', ".")));
        let value = match name {
            "wavefrontsize" => self.b.i32(self.entry.wave_size),
            "ballot" => {
                let predicate = self.operand(inst.word(1)?)?.boolean()?;
                self.ballot(predicate)
            }
            "mbcnt_lo" | "mbcnt_hi" => {
                let (bits, base, lane) =
                    (self.word_argument(inst, 0)?, self.word_argument(inst, 1)?, self.b.builtin(Builtin::LaneId));
                let ones = self.b.i64(u64::MAX);
                let from_here = self.b.shl(ones, lane);
                let from_here = if name == "mbcnt_lo" { self.b.low(from_here) } else { self.b.high(from_here) };
                let below = self.b.and_not(bits, from_here);
                let count = self.b.op(Op::CountOnes, &[below]);
                self.b.add(count, base)
            }
            "readfirstlane" | "readlane" => {
                let first = self.b.first_lane(self.mask);
                let source = if name == "readlane" { self.word_argument(inst, 1)? } else { first };
                let (source, value) = (self.b.read_lane(source, first), self.operand(inst.word(1)?)?);
                return self.shuffle(&value, source).map(Some);
            }
            "writelane" => {
                let (chosen, lane) = (self.word_argument(inst, 1)?, self.b.builtin(Builtin::LaneId));
                let chosen = self.b.op_imm(Op::URem, chosen, self.entry.wave_size.into());
                let (is_chosen, [new, _, old]) =
                    (self.b.cmp(IntCmp::Eq, lane, chosen), [0, 1, 2].map(|index| self.argument(inst, index)));
                self.b.select(is_chosen, new?, old?)
            }
            "inverse_ballot" => {
                let (bits, lane) = (self.argument(inst, 0)?, self.b.builtin(Builtin::LaneId));
                let bits = self.b.resize(bits, Ty::I64);
                self.bit(bits, lane)
            }
            _ if let Some(op) = name.strip_prefix("wave_reduce_").and_then(reduction) => {
                let value = self.operand(inst.word(1)?)?;
                return self.combine(inst, Scope::Subgroup, op, GroupOperation::Reduce, &value).map(Some);
            }
            "ds_bpermute" | "ds_permute" => {
                let (address, value) = (self.word_argument(inst, 0)?, self.word_argument(inst, 1)?);
                let (word, zero) = (self.b.op_imm(Op::LShr, address, 2), self.b.i32(0));
                let lane = self.b.op_imm(Op::URem, word, self.entry.wave_size.into());
                let (read, is_running) = self.read_from_lane(value, lane);
                match name {
                    "ds_permute" => self.b.scatter(value, lane, self.mask),
                    _ => self.b.select(is_running, read, zero),
                }
            }
            _ => return Ok(None),
        };
        self.integer_result(inst, value).map(Some)
    }

    fn library_import(&mut self, inst: &'p Inst, name: &str, unsigned: bool) -> Result<Option<Leaves>> {
        let arguments = inst.rest(1);
        if let Some(op) =
            name.strip_prefix("atomic_").or(name.strip_prefix("atom_")).and_then(|name| atomic(name, unsigned))
        {
            // OpenCL C names the value to compare with first, and SPIR-V last.
            let values: Vec<_> = inst.rest(2).iter().rev().copied().collect();
            return self.atomic_update(inst, op, inst.word(1)?, &values).map(Some);
        }
        if let Some((builtin, outside)) = work_item_function(name.strip_prefix("__ockl_").unwrap_or(name)) {
            return self.work_item_query(inst, builtin, outside).map(Some);
        }
        match name {
            "barrier" | "work_group_barrier" => self.fenced(GROUP_FENCE, |lifter| {
                lifter.barrier(Rendezvous::ArriveAndWait);
                Ok(())
            })?,
            "mem_fence" | "read_mem_fence" | "write_mem_fence" => self.fence(wavecheck_ir::Fence::FULL),
            "printf" => return self.opencl(inst, Cl::printf, arguments).map(Some),
            _ => return device_library(name).map(|function| self.opencl(inst, function, arguments)).transpose(),
        }
        Ok(Some(smallvec![]))
    }

    /// A function such as `get_local_size`, which gives `outside` for an axis above 2.
    fn work_item_query(&mut self, inst: &Inst, builtin: BuiltIn, outside: u64) -> Result<Leaves> {
        let axis = match inst.rest(1) {
            [] => self.b.i32(0),
            [_] => self.word_argument(inst, 0)?,
            _ => return Err(malformed!("it has too many arguments")),
        };
        let mut answer = self.b.i64(outside);
        for candidate in 0..3 {
            let (value, chosen) =
                (self.builtin(builtin, candidate)?, self.b.op_imm(Op::Cmp(IntCmp::Eq), axis, candidate.into()));
            let value = self.b.resize(value, Ty::I64);
            answer = self.b.select(chosen, value, answer);
        }
        self.integer_result(inst, answer)
    }
}

fn atomic(name: &str, unsigned: bool) -> Option<Op> {
    Some(match (name, unsigned) {
        ("add" | "inc", _) => Op::Add,
        ("sub" | "dec", _) => Op::Sub,
        ("and", _) => Op::And,
        ("or", _) => Op::Or,
        ("xor", _) => Op::Xor,
        ("xchg", _) => Op::Replace,
        ("cmpxchg", _) => Op::ReplaceIfEqual,
        ("min", true) => Op::UMin,
        ("min", false) => Op::SMin,
        ("max", true) => Op::UMax,
        ("max", false) => Op::SMax,
        _ => return None,
    })
}

fn reduction(name: &str) -> Option<Op> {
    match name {
        "umin" | "umax" => atomic(&name[1..], true),
        "add" | "and" | "or" | "xor" | "min" | "max" => atomic(name, false),
        _ => None,
    }
}

fn work_item_function(name: &str) -> Option<(BuiltIn, u64)> {
    Some(match name.strip_prefix("get_")? {
        "work_dim" => (BuiltIn::WorkDim, 0),
        "global_id" => (BuiltIn::GlobalInvocationId, 0),
        "global_linear_id" => (BuiltIn::GlobalLinearId, 0),
        "global_offset" => (BuiltIn::GlobalOffset, 0),
        "global_size" => (BuiltIn::GlobalSize, 1),
        "group_id" => (BuiltIn::WorkgroupId, 0),
        "local_id" => (BuiltIn::LocalInvocationId, 0),
        "local_linear_id" => (BuiltIn::LocalInvocationIndex, 0),
        "local_size" | "enqueued_local_size" => (BuiltIn::WorkgroupSize, 1),
        "num_groups" => (BuiltIn::NumWorkgroups, 1),
        _ => return None,
    })
}

/// ROCm's `__ocml_sin_f32` and the like, where they take and give what OpenCL.std's do.
fn device_library(name: &str) -> Option<Cl> {
    let function = pure::opencl_named(without_types(name.strip_prefix("__ocml_")?))?;
    pure::opencl(function).map(|_| function)
}
