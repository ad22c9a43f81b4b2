//! Where a function keeps its variables: in registers if it only ever loads and stores them, else in private memory.
//!
//! A built-in variable counts as a variable of each function that mentions it.

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::Op;

use crate::error::{Context, Result, unsupported};
use crate::module::{Function, Module};
use crate::parse::{Id, Inst};
use crate::types::{Leaf, Type};

/// Every frame is a multiple of this in size.
pub const STACK_ALIGN: u32 = 16;
const MAX_FRAME_BYTES: u64 = 1 << 24;
/// The most scalars in a variable that lives in registers.
const MAX_PROMOTED_LEAVES: u64 = 16;

#[derive(Default)]
pub struct Frame {
    /// The variables and by-value parameters in memory, with their offsets.
    pub slots: Vec<(Id, u32)>,
    pub bytes: u32,
    pub align: u32,
    pub promoted: FxHashMap<Id, Promoted>,
    /// For each pointer into a promoted variable, the variable and the offset.
    pub pointers: FxHashMap<Id, (Id, u64)>,
}

pub struct Promoted {
    pub leaves: Vec<Leaf>,
}

impl Promoted {
    /// Which of its leaves make up a `ty` at `offset`.
    pub fn select(&self, offset: u64, ty: &Type) -> Option<Vec<usize>> {
        let find = |wanted: &Leaf| {
            let offset = offset.checked_add(wanted.offset)?;
            let alike =
                |leaf: &Leaf| (leaf.scalar.bits(), leaf.scalar.ty()) == (wanted.scalar.bits(), wanted.scalar.ty());
            self.leaves.iter().position(|leaf| leaf.offset == offset && alike(leaf))
        };
        (ty.leaf_count <= MAX_PROMOTED_LEAVES).then(|| ty.leaves().ok())??.iter().map(find).collect()
    }
}

impl Frame {
    pub fn new(module: &Module, function: &Function) -> Result<Frame> {
        let mut frame = Frame { align: STACK_ALIGN, ..Frame::default() };
        let mut seen = FxHashSet::default();
        let builtins =
            function.insts().flat_map(Inst::ids).filter(|&id| module.builtin(id).is_some() && seen.insert(id));
        let declared = function.insts().filter(|inst| inst.op == Op::Variable).map(|inst| inst.id);
        let variables: Vec<Id> = builtins.chain(declared).collect();
        for &id in &variables {
            let ty = contents(module, id)?;
            if let (..=MAX_PROMOTED_LEAVES, Ok(leaves)) = (ty.leaf_count, ty.leaves()) {
                frame.promoted.insert(id, Promoted { leaves });
                frame.pointers.insert(id, (id, 0));
            }
        }
        frame.follow_pointers(module, function);
        frame.demote_escapes(module, function);

        let by_value = function.parameters.iter().map(|inst| inst.id).filter(|&id| module.needs_copy(id));
        let mut end = 0u64;
        for id in by_value.chain(variables).filter(|id| !frame.promoted.contains_key(id)) {
            let ty = contents(module, id)?;
            let align = ty.align.max(module.decorations(id).alignment.unwrap_or(1));
            let offset = end.next_multiple_of(align);
            end = offset.saturating_add(ty.size.max(1));
            if end.max(align) > MAX_FRAME_BYTES {
                return Err(unsupported!("a function with over {MAX_FRAME_BYTES} bytes of variables"));
            }
            frame.align = frame.align.max(align as u32);
            frame.slots.push((id, offset as u32));
        }
        Ok(Frame { bytes: (end as u32).next_multiple_of(STACK_ALIGN), ..frame })
    }

    /// The most stack that a call takes.
    pub fn stack_bytes(&self) -> u32 {
        self.bytes + self.align - STACK_ALIGN
    }

    fn follow_pointers(&mut self, module: &Module, function: &Function) {
        for inst in function.insts() {
            if let Some(&(variable, offset)) = inst.operands.first().and_then(|base| self.pointers.get(base))
                && let Some(offset) = fixed_step(module, inst).and_then(|step| offset.checked_add(step))
            {
                self.pointers.insert(inst.id, (variable, offset));
            }
        }
    }

    fn demote_escapes(&mut self, module: &Module, function: &Function) {
        for inst in function.insts().filter(|inst| !module.is_remark(inst)) {
            // An instruction that steps a pointer has no other pointer among its operands, unless it is malformed.
            let own = usize::from(self.pointers.contains_key(&inst.id) && inst.op != Op::Variable);
            for (position, id) in inst.ids().enumerate().skip(own) {
                let Some(&(variable, offset)) = self.pointers.get(&id) else { continue };
                let Some(promoted) = self.promoted.get(&variable) else { continue };
                let accessed = match (inst.op, position) {
                    _ if inst.is_predicated() => None,
                    (Op::Load, 0) => module.ty(inst.ty).ok(),
                    (Op::Store, 0) if module.builtin(variable).is_none() => module.type_of(inst.operands[1]).ok(),
                    _ => None,
                };
                if accessed.and_then(|ty| promoted.select(offset, ty)).is_none() {
                    self.promoted.remove(&variable);
                }
            }
        }
        self.pointers.retain(|_, (variable, _)| self.promoted.contains_key(variable));
    }
}

/// The type of what the variable or parameter `id` points to.
pub fn contents(module: &Module, id: Id) -> Result<&Type> {
    let ty = module.type_of(id)?;
    ty.supported()?;
    module.pointee(ty).map(|ty| &**ty).within(&format!("%{id}"))
}

/// How far an instruction moves the pointer that is its first operand, if that is fixed.
fn fixed_step(module: &Module, inst: &Inst) -> Option<u64> {
    let (mut ty, mut indices) = (module.pointee(module.type_of(inst.operands[0]).ok()?).ok()?, inst.rest(1));
    module.pointee(module.ty(inst.ty).ok()?).ok()?;
    let index = |id: &Id| u64::try_from(module.literal(*id)?).ok();
    let mut step = match inst.op {
        Op::Bitcast | Op::CopyObject | Op::PtrCastToGeneric | Op::AccessChain | Op::InBoundsAccessChain => 0,
        Op::PtrAccessChain | Op::InBoundsPtrAccessChain => index(indices.split_off_first()?)?.checked_mul(ty.size)?,
        _ => return None,
    };
    for id in indices {
        let part = ty.part(index(id)?).ok()?;
        (ty, step) = (part.ty, step.checked_add(part.offset)?);
    }
    Some(step)
}
