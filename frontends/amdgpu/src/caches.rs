//! What the `memory-order` check needs to know: each processor's caches, and what each instruction does to them.
//!
//! The source is the memory model of LLVM's AMDGPUUsage. A launch runs on one agent, so what only other agents need,
//! such as `buffer_invl2`, does nothing.

use smallvec::{SmallVec, smallvec};
use wavecheck_amdgpu_isa::{Encoding, Feature, Field, Inst, InstructionSet, Waitcnt};
use wavecheck_ir::{Cache, Caches, Hierarchy, Order, Queue, Sharers};

use crate::rows::{Action, Control, Memory, Transfer};

/// The scalar cache, the vector cache of a compute unit, and one beyond that which work-groups may not share.
const SCALAR: Caches = 1;
const FIRST: Caches = 2;
const SECOND: Caches = 4;

/// The values of gfx12's `scope`.
const SHADER_ENGINE: u32 = 1;
const DEVICE: u32 = 2;

struct Model {
    /// The features that a processor has, if this is the first row that fits it.
    features: &'static [Feature],
    /// The names of the vector caches, each with what invalidates it.
    first: [&'static str; 2],
    second: Option<[&'static str; 2]>,
    store_wait: &'static str,
    /// What empties the second cache, if stores may stay there.
    write_back: Option<&'static str>,
    /// Whether waves that share the first cache also see each other's stores in order.
    orders_group: bool,
}

#[rustfmt::skip]
const MODELS: [Model; 5] = [
    Model { features: &[Feature::Clusters], first: ["L0 cache", "global_inv"], second: Some(["L2 cache", "global_inv scope:SCOPE_DEV"]), store_wait: "s_wait_storecnt", write_back: Some("global_wb scope:SCOPE_DEV"), orders_group: false },
    Model { features: &[Feature::ScopeField], first: ["L0 cache", "global_inv scope:SCOPE_SE"], second: Some(["shader engine's caches", "global_inv scope:SCOPE_DEV"]), store_wait: "s_wait_storecnt", write_back: None, orders_group: true },
    Model { features: &[Feature::StoreCounter], first: ["L0 cache", "buffer_gl0_inv"], second: Some(["L1 cache", "buffer_gl1_inv"]), store_wait: "s_waitcnt_vscnt", write_back: None, orders_group: true },
    Model { features: &[Feature::ScopeBits], first: ["L1 cache", "buffer_inv"], second: Some(["L2 cache", "buffer_inv sc1"]), store_wait: "s_waitcnt vmcnt", write_back: Some("buffer_wbl2 sc1"), orders_group: true },
    Model { features: &[], first: ["L1 cache", "buffer_wbinvl1_vol"], second: None, store_wait: "s_waitcnt vmcnt", write_back: None, orders_group: true },
];

fn model(set: InstructionSet) -> &'static Model {
    let fits = |model: &&Model| model.features.iter().all(|&feature| set.has(feature));
    MODELS.iter().find(fits).unwrap_or(&MODELS[MODELS.len() - 1])
}

/// `splits_groups` says whether a work-group's waves may run on several compute units.
pub fn hierarchy(set: InstructionSet, splits_groups: bool) -> Hierarchy {
    let model = model(set);
    let cache = |[name, invalidate]: [&'static str; 2], sharers| Cache { name, invalidate, sharers };
    let mut caches = vec![
        cache(["scalar cache", "s_dcache_inv"], Sharers::Nobody),
        cache(model.first, if splits_groups { Sharers::Wave } else { Sharers::Group }),
    ];
    caches.extend(model.second.map(|names| cache(names, Sharers::Group)));
    Hierarchy {
        caches,
        orders_group: model.orders_group && !splits_groups,
        store_wait: model.store_wait,
        write_back: model.write_back.unwrap_or_default(),
    }
}

/// What goes before an instruction's own effects.
pub fn orders(inst: &Inst, action: &Action) -> SmallVec<[Order; 4]> {
    match action {
        Action::Memory(row) => access(inst, row),
        Action::Tensor { .. } => smallvec![Order::Begin(0)],
        Action::Control(Control::Wait(_) | Control::Nothing) => waits(inst),
        Action::Control(Control::Fence | Control::CountedFence) => cache_control(inst),
        _ => SmallVec::new(),
    }
}

/// The queue of the vector instructions that return nothing.
fn stores(inst: &Inst) -> Queue {
    if inst.target.has(Feature::StoreCounter) { Queue::Stores } else { Queue::Loads }
}

/// Whether its policy names the whole agent, where policies name scopes.
fn is_wide(inst: &Inst) -> bool {
    inst.is_set(Field::Scc) || inst.get(Field::Scope) >= DEVICE
}

fn access(inst: &Inst, row: &Memory) -> SmallVec<[Order; 4]> {
    let held = if model(inst.target.set).write_back.is_some() && !is_wide(inst) { SECOND } else { 0 };
    let (caches, queue) = match row.transfer {
        Transfer::Store(_) | Transfer::Block { stores: true } | Transfer::Formatted { stores: true, .. } => {
            (held, stores(inst))
        }
        // The memory model does not cover these, and `waits` follows their own counter.
        Transfer::Copy { .. } | Transfer::ArriveAfterCopies => return smallvec![Order::Begin(0)],
        Transfer::Atomic { .. } => (0, if inst.returns() { Queue::Loads } else { stores(inst) }),
        _ if inst.is_set(Field::Glc) || is_wide(inst) => (0, Queue::Loads),
        _ if inst.encoding == Encoding::Smem => (SCALAR, Queue::Loads),
        _ => (FIRST | SECOND, Queue::Loads),
    };
    match inst.encoding {
        Encoding::Smem => smallvec![Order::Begin(caches & SCALAR)],
        Encoding::Ds => smallvec![Order::Begin(0), Order::Issue(Queue::Shared)],
        Encoding::Flat => smallvec![Order::Begin(caches), Order::Issue(queue), Order::Issue(Queue::Shared)],
        _ => smallvec![Order::Begin(caches), Order::Issue(queue)],
    }
}

fn waits(inst: &Inst) -> SmallVec<[Order; 4]> {
    let imm = inst.get(Field::Imm);
    let (low, high) = (Some(imm & 63), Some(imm >> 8 & 63));
    let counts = match inst.mnemonic() {
        "s_waitcnt" => {
            let Waitcnt { vm, lgkm, .. } = Waitcnt::unpack(inst.target.generation(), imm);
            [vm, None, lgkm]
        }
        "s_waitcnt_vmcnt" | "s_wait_loadcnt" => [low, None, None],
        "s_waitcnt_vscnt" | "s_wait_storecnt" => [None, low, None],
        "s_waitcnt_lgkmcnt" | "s_wait_dscnt" => [None, None, low],
        "s_wait_loadcnt_dscnt" => [high, None, low],
        "s_wait_storecnt_dscnt" => [None, high, low],
        "s_wait_idle" => [Some(0); 3],
        _ => [None; 3],
    };
    Queue::ALL.into_iter().zip(counts).filter_map(|(queue, count)| Some(Order::Wait(queue, count?))).collect()
}

fn cache_control(inst: &Inst) -> SmallVec<[Order; 4]> {
    let is_narrow = inst.is_set(Field::Glc) || inst.get(Field::Scope) == SHADER_ENGINE;
    let scoped = if is_wide(inst) { FIRST | SECOND } else { FIRST * u8::from(is_narrow) };
    let (invalidated, writes_back, queue) = match inst.mnemonic() {
        "s_dcache_inv" | "s_dcache_inv_vol" => (SCALAR, false, None),
        "buffer_wbinvl1" | "buffer_wbinvl1_vol" => (FIRST, false, Some(Queue::Loads)),
        "buffer_gl0_inv" => (FIRST, false, None),
        "buffer_gl1_inv" | "s_gl1_inv" => (SECOND, false, None),
        "buffer_inv" | "global_inv" => (scoped, false, Some(Queue::Loads)),
        "buffer_invl2" => (0, false, Some(Queue::Loads)),
        "buffer_wbl2" | "global_wb" => (0, is_wide(inst), Some(stores(inst))),
        "global_wbinv" => (scoped, is_wide(inst), Some(stores(inst))),
        _ => return SmallVec::new(),
    };
    let effects =
        [queue.map(Order::Issue), Some(Order::Invalidate(invalidated)), writes_back.then_some(Order::WriteBack)];
    [Order::Begin(0)].into_iter().chain(effects.into_iter().flatten()).collect()
}
