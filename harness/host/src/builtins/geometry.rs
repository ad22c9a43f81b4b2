//! Ids, sizes, barriers and traps, in the spellings of OpenCL, SPIR-V and AMDGPU.

use wavecheck_llvm_ir::{Body, CastOp, IntPredicate, Op, Operand, Type};

use super::Builtin;

/// What `wavecheck_query` in the runtime can be asked, in its order.
#[derive(Clone, Copy)]
enum Query {
    LocalId,
    GroupId,
    GlobalId,
    Offset,
    LocalSize,
    Groups,
    GlobalSize,
    Dimensions,
    LocalIndex,
    GlobalIndex,
}

pub(super) fn define(body: &mut Body, builtin: &Builtin, code_object_version: u32) -> Option<Operand> {
    let name = builtin.name.trim_end_matches(".i32").trim_end_matches(".i64");
    Some(match name {
        "barrier"
        | "work_group_barrier"
        | "llvm.amdgcn.s.barrier"
        | "llvm.spv.group.memory.barrier.with.group.sync" => body.call("wavecheck_barrier", &Type::Void, &[]),
        // A subgroup's barrier may be in code that the rest of the work-group never reaches.
        "__spirv_ControlBarrier" => {
            const WORKGROUP: u32 = 2;
            let scope = builtin.arguments.first()?;
            let is_whole = body.icmp(IntPredicate::Eq, scope, &scope.constant(WORKGROUP));
            body.emit(Op::CondBr { condition: is_whole, then: "whole".into(), otherwise: "part".into() });
            body.enter("part");
            body.call("wavecheck_subgroup_barrier", &Type::Void, &[]);
            body.emit(Op::Unreachable);
            body.enter("whole");
            body.call("wavecheck_barrier", &Type::Void, &[])
        }
        "mem_fence"
        | "read_mem_fence"
        | "write_mem_fence"
        | "atomic_work_item_fence"
        | "__spirv_MemoryBarrier"
        | "prefetch"
        | "llvm.amdgcn.s.sleep"
        | "llvm.amdgcn.s.waitcnt"
        | "llvm.amdgcn.sched.barrier" => Operand::void(),
        "llvm.trap" | "llvm.ubsantrap" => body.call("wavecheck_trap", &Type::Void, &[]),
        "llvm.amdgcn.dispatch.ptr" => body.external("wavecheck_packet"),
        "llvm.amdgcn.implicitarg.ptr" => {
            // Before version 5 the hidden arguments start with the offsets.
            let (hidden, start) = (body.external("wavecheck_hidden"), if code_object_version < 5 { 40 } else { 0 });
            body.emit(Op::offset(&Type::Int(8), &hidden, &[Operand::int(32, start)]))
        }
        _ => {
            let named_axis = [".x", ".y", ".z"].iter().enumerate().find(|(_, ending)| name.ends_with(**ending));
            let (name, axis) = match (named_axis, builtin.arguments.first()) {
                (Some((axis, ending)), _) => (name.strip_suffix(ending)?, Operand::int(32, axis)),
                (None, Some(axis)) => (name, axis.clone()),
                (None, None) => (name, Operand::int(32, 0)),
            };
            let what = Operand::int(32, query(name)? as u32);
            axis.ty.int_bits().and(builtin.result.int_bits())?;
            let axis = body.resize(CastOp::ZExt, &axis, &Type::Int(32));
            let answer = body.call("wavecheck_query", &Type::Int(64), &[what, axis]);
            body.resize(CastOp::ZExt, &answer, &builtin.result)
        }
    })
}

fn query(name: &str) -> Option<Query> {
    Some(match name.trim_start_matches("__spirv_BuiltIn") {
        "get_local_id" | "LocalInvocationId" | "llvm.amdgcn.workitem.id" | "llvm.spv.thread.id.in.group" => {
            Query::LocalId
        }
        "get_group_id" | "WorkgroupId" | "llvm.amdgcn.workgroup.id" | "llvm.spv.group.id" => Query::GroupId,
        "get_global_id" | "GlobalInvocationId" | "llvm.spv.thread.id" => Query::GlobalId,
        "get_global_offset" | "GlobalOffset" | "llvm.spv.global.offset" => Query::Offset,
        "get_local_size" | "get_enqueued_local_size" | "WorkgroupSize" | "llvm.spv.workgroup.size" => Query::LocalSize,
        "get_num_groups" | "NumWorkgroups" | "llvm.spv.num.workgroups" => Query::Groups,
        "get_global_size" | "GlobalSize" | "llvm.spv.global.size" => Query::GlobalSize,
        "get_work_dim" | "WorkDim" => Query::Dimensions,
        "get_local_linear_id" | "LocalInvocationIndex" => Query::LocalIndex,
        "get_global_linear_id" | "GlobalLinearId" => Query::GlobalIndex,
        _ => return None,
    })
}
