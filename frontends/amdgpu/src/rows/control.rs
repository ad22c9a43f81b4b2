//! Control flow, modes, waits, and moves between lanes and registers.

use super::Action;

#[derive(Clone, Copy, PartialEq)]
pub enum Control {
    /// A hint, or the upkeep of something that is not modelled.
    Nothing,
    Wait(Wait),
    End,
    Branch(Condition),
    GetPc,
    Jump,
    Call,
    Barrier,
    Signal,
    /// Also tells whether no other wave has signalled yet.
    SignalAndAsk,
    WaitForSignals,
    InitBarrier,
    JoinBarrier,
    LeaveBarrier,
    Trap,
    Halt,
    Illegal,
    /// A write-back or an invalidation of a cache.
    Fence,
    /// An invalidation that counts as a load does.
    CountedFence,
    SendMessage,
    AskMessage,
    Clock,
    WaveIndex,
    GetHardwareRegister,
    SetHardwareRegister,
    /// Sets the four bits of MODE from this one up.
    SetMode(u32),
    SetBanks,
    /// The clock, at once.
    Cycles,
    IndexOn,
    IndexOff,
    SetIndex,
    SetIndexedOperands,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Condition {
    Always,
    /// No debugger is attached.
    Never,
    Scc(bool),
    /// Whether any bit of the lane mask that starts at this scalar register is set.
    Any(u8, bool),
}

/// Which counters a wait's operand holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Wait {
    Legacy,
    Loads,
    LdsAndScalar,
    Lds,
    Scalar,
    LoadsAndLds,
    /// The count of stores, which the `waits` check does not need, and that of LDS instructions.
    StoresAndLds,
    Async,
    Tensors,
    Idle,
}

#[derive(Clone, Copy)]
pub enum Move {
    ReadLane,
    WriteLane,
    /// Within rows of sixteen lanes, or from the neighbouring row.
    PermuteRows {
        crosses: bool,
    },
    /// Within groups of as many lanes as the third source says. The function gives the lane to read, if there is one,
    /// from a lane, the second source and that number.
    PermuteGroups(fn(u64, u64, u64) -> Option<u64>),
    /// Looks sixteen nibbles up in a table of elements with so many bits.
    LookUp(u64),
    SwapWaveHalves,
    /// Trades the odd blocks of this many lanes of the destination for the even ones of the source.
    SwapBlocks(u64),
    Swizzle,
    Gather {
        reads_inactive: bool,
    },
    Scatter,
    /// A move, or a swap, between registers whose numbers are offset by these bits of M0.
    Relative {
        source: Option<Bits>,
        destination: Option<Bits>,
        swaps: bool,
    },
}

/// A field's position and width.
type Bits = (u64, u64);

pub fn row(mnemonic: &str) -> Option<Action> {
    control(mnemonic).map(Action::Control).or_else(|| moves(mnemonic).map(Action::Move))
}

#[rustfmt::skip]
fn control(mnemonic: &str) -> Option<Control> {
    use Control::*;
    use wavecheck_amdgpu_isa::scalar::{EXEC, VCC};
    Some(match mnemonic {
        "s_waitcnt" => Wait(self::Wait::Legacy),
        "s_waitcnt_vmcnt" | "s_wait_loadcnt" => Wait(self::Wait::Loads),
        "s_waitcnt_lgkmcnt" => Wait(self::Wait::LdsAndScalar),
        "s_wait_dscnt" => Wait(self::Wait::Lds),
        "s_wait_kmcnt" => Wait(self::Wait::Scalar),
        "s_wait_loadcnt_dscnt" => Wait(self::Wait::LoadsAndLds),
        "s_wait_storecnt_dscnt" => Wait(self::Wait::StoresAndLds),
        "s_wait_asynccnt" => Wait(self::Wait::Async),
        "s_wait_tensorcnt" => Wait(self::Wait::Tensors),
        "s_wait_idle" => Wait(self::Wait::Idle),
        "s_waitcnt_vscnt" | "s_wait_storecnt" | "s_waitcnt_expcnt" | "s_wait_expcnt" | "s_wait_samplecnt" | "s_wait_bvhcnt"
        | "s_waitcnt_depctr" | "s_wait_alu" | "s_delay_alu" | "s_wait_event" | "s_clause" | "s_version"
        | "s_nop" | "v_nop" | "ds_nop" | "v_pipeflush" | "v_clrexcp"
        | "s_sleep" | "s_sleep_var" | "s_monitor_sleep" | "s_wakeup" | "s_wakeup_barrier" | "s_setprio" | "s_setprio_inc_wg"
        | "s_wait_xcnt" | "global_prefetch_b8" | "flat_prefetch_b8"
        | "s_incperflevel" | "s_decperflevel" | "s_ttracedata" | "s_ttracedata_imm"
        | "s_icache_inv" | "s_inst_prefetch" | "s_set_inst_prefetch_distance" | "s_atc_probe" | "s_atc_probe_buffer"
        | "s_prefetch_inst" | "s_prefetch_inst_pc_rel" | "s_prefetch_data" | "s_prefetch_data_pc_rel" | "s_buffer_prefetch_data" => Nothing,

        "s_endpgm" | "s_endpgm_saved" | "s_endpgm_ordered_ps_done" => End,
        "s_branch" | "s_add_pc_i64" => Branch(Condition::Always),
        "s_cbranch_scc0" => Branch(Condition::Scc(false)),
        "s_cbranch_scc1" => Branch(Condition::Scc(true)),
        "s_cbranch_vccz" => Branch(Condition::Any(VCC, false)),
        "s_cbranch_vccnz" => Branch(Condition::Any(VCC, true)),
        "s_cbranch_execz" => Branch(Condition::Any(EXEC, false)),
        "s_cbranch_execnz" => Branch(Condition::Any(EXEC, true)),
        "s_cbranch_cdbgsys" | "s_cbranch_cdbguser" | "s_cbranch_cdbgsys_or_user" | "s_cbranch_cdbgsys_and_user" => Branch(Condition::Never),
        "s_getpc_b64" => GetPc,
        "s_setpc_b64" => Jump,
        "s_swappc_b64" | "s_call_b64" => Call,
        "s_barrier" => Barrier,
        "s_barrier_signal" => Signal,
        "s_barrier_signal_isfirst" => SignalAndAsk,
        "s_barrier_wait" => WaitForSignals,
        "s_barrier_init" => InitBarrier,
        "s_barrier_join" => JoinBarrier,
        "s_barrier_leave" => LeaveBarrier,
        "s_trap" => Trap,
        "s_sethalt" => Halt,
        "s_code_end" | "v_illegal" => Illegal,

        "buffer_gl0_inv" | "buffer_gl1_inv" | "global_wb" | "global_wbinv" | "s_gl1_inv"
        | "s_dcache_inv" | "s_dcache_inv_vol" | "s_dcache_wb" | "s_dcache_wb_vol" => Fence,
        "buffer_wbinvl1" | "buffer_wbinvl1_vol" | "buffer_invl2" | "buffer_wbl2" | "buffer_inv" | "global_inv" => CountedFence,
        "s_sendmsg" => SendMessage,
        "s_sendmsg_rtn_b32" | "s_sendmsg_rtn_b64" => AskMessage,
        "s_memtime" | "s_memrealtime" => Clock,
        "s_get_waveid_in_workgroup" => WaveIndex,
        "s_getreg_b32" => GetHardwareRegister,
        "s_setreg_b32" | "s_setreg_imm32_b32" => SetHardwareRegister,
        "s_round_mode" => SetMode(0),
        "s_denorm_mode" => SetMode(4),
        "s_set_vgpr_msb" => SetBanks,
        "s_get_shader_cycles_u64" => Cycles,
        "s_set_gpr_idx_on" => IndexOn,
        "s_set_gpr_idx_off" => IndexOff,
        "s_set_gpr_idx_idx" => SetIndex,
        "s_set_gpr_idx_mode" => SetIndexedOperands,
        _ => return None,
    })
}

#[rustfmt::skip]
fn moves(mnemonic: &str) -> Option<Move> {
    let (whole, low, high) = (Some((0, 32)), Some((0, 10)), Some((16, 10)));
    let relative = |source, destination| Move::Relative { source, destination, swaps: false };
    Some(match mnemonic {
        "v_readlane_b32" | "v_readfirstlane_b32" => Move::ReadLane,
        "v_writelane_b32" => Move::WriteLane,
        "v_permlane16_b32" | "v_permlane16_var_b32" => Move::PermuteRows { crosses: false },
        "v_permlanex16_b32" | "v_permlanex16_var_b32" => Move::PermuteRows { crosses: true },
        "v_permlane_bcast_b32" => Move::PermuteGroups(|lane, which, size| Some(lane - lane % size + which % size)),
        "v_permlane_up_b32" => Move::PermuteGroups(|lane, by, size| (by <= lane % size).then(|| lane - by)),
        "v_permlane_down_b32" => Move::PermuteGroups(|lane, by, size| (lane % size + by < size).then_some(lane + by)),
        "v_permlane_xor_b32" => Move::PermuteGroups(|lane, by, size| ((lane ^ by) / size <= lane / size).then_some(lane ^ by)),
        "v_perm_pk16_b4_u4" => Move::LookUp(4),
        "v_perm_pk16_b6_u4" => Move::LookUp(6),
        "v_perm_pk16_b8_u4" => Move::LookUp(8),
        "v_permlane64_b32" => Move::SwapWaveHalves,
        "v_permlane16_swap_b32" => Move::SwapBlocks(16),
        "v_permlane32_swap_b32" => Move::SwapBlocks(32),
        "ds_swizzle_b32" => Move::Swizzle,
        "ds_bpermute_b32" => Move::Gather { reads_inactive: false },
        "ds_bpermute_fi_b32" => Move::Gather { reads_inactive: true },
        "ds_permute_b32" => Move::Scatter,
        "v_movrels_b32" | "s_movrels_b32" | "s_movrels_b64" => relative(whole, None),
        "v_movreld_b32" | "s_movreld_b32" | "s_movreld_b64" => relative(None, whole),
        "v_movrelsd_b32" => relative(whole, whole),
        "v_movrelsd_2_b32" | "s_movrelsd_2_b32" => relative(low, high),
        "v_swap_b32" | "v_swap_b16" => Move::Relative { source: None, destination: None, swaps: true },
        "v_swaprel_b32" => Move::Relative { source: low, destination: high, swaps: true },
        _ => return None,
    })
}
