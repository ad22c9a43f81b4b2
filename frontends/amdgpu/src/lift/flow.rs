//! Decodes code, and finds where its blocks start.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use wavecheck_amdgpu_isa::{Decoded, Field, Inst, Place, Target, decode};
use wavecheck_ir::{Fault, FaultKind};

use super::Step;
use crate::object::Image;
use crate::rows::{self, Action, Condition, Control};

type Fetched = Step<(Decoded, SmallVec<[Action; 1]>)>;

pub struct Flow<'a> {
    image: &'a Image,
    target: Target,
    /// Indices into `distinct`, by address and by the instruction's bytes. Long code repeats itself.
    code: FxHashMap<u64, u32>,
    spellings: FxHashMap<&'a [u8], u32>,
    #[allow(clippy::vec_box)] // They are too large to move as it grows.
    distinct: Vec<Box<Fetched>>,
    explored: FxHashSet<u64>,
    leaders: FxHashSet<u64>,
    branch_targets: FxHashSet<u64>,
    /// For each branch that goes back, the address after it and its target.
    back_edges: BTreeMap<u64, u64>,
}

impl<'a> Flow<'a> {
    pub fn new(image: &'a Image, target: Target) -> Self {
        Self {
            image,
            target,
            code: FxHashMap::default(),
            spellings: FxHashMap::default(),
            distinct: Vec::new(),
            explored: FxHashSet::default(),
            leaders: FxHashSet::default(),
            branch_targets: FxHashSet::default(),
            back_edges: BTreeMap::new(),
        }
    }

    /// Forgets the blocks, so that a second lifting finds them in the same order as the first.
    pub fn restarted(self) -> Self {
        Self {
            code: self.code,
            spellings: self.spellings,
            distinct: self.distinct,
            ..Self::new(self.image, self.target)
        }
    }

    pub fn fetch(&mut self, address: u64) -> &Fetched {
        let index = *self.code.entry(address).or_insert_with(|| {
            let code = self.image.code_at(address).unwrap_or_default();
            if let Some(&known) = [4, 8, 12].into_iter().find_map(|bytes| self.spellings.get(code.get(..bytes)?)) {
                return known;
            }
            let (fetched, index) = (Box::new(fetch(self.image, self.target, address)), self.distinct.len() as u32);
            if let Ok((decoded, _)) = &*fetched {
                self.spellings.insert(&code[..decoded.bytes.into()], index);
            }
            self.distinct.push(fetched);
            index
        });
        &self.distinct[index as usize]
    }

    /// Whether any instruction that has been decoded so far has this mnemonic.
    pub fn has(&self, mnemonic: &str) -> bool {
        self.distinct.iter().flat_map(|fetched| &**fetched).any(|(decoded, _)| decoded.first.mnemonic() == mnemonic)
    }

    pub fn is_leader(&self, address: u64) -> bool {
        self.leaders.contains(&address)
    }

    /// Whether any branch that can be reached from `start` leads back to it.
    pub fn is_branch_target(&mut self, start: u64) -> bool {
        self.explore(start);
        self.branch_targets.contains(&start)
    }

    /// The code from the target of a branch back to that branch, if it holds `address` and has at most so many bytes.
    pub fn loop_around(&self, address: u64, most: u64) -> Option<Range<u64>> {
        let loops = self.back_edges.range(address..address.saturating_add(most)).map(|(&end, &start)| start..end);
        loops.into_iter().find(|code| code.contains(&address) && code.end - code.start <= most)
    }

    /// Follows the branches from `start`. Returns how many blocks are known.
    pub fn explore(&mut self, start: u64) -> usize {
        let mut starts = vec![start];
        while let Some(mut address) = starts.pop() {
            self.leaders.insert(address);
            while self.explored.insert(address) {
                let Ok((decoded, actions)) = self.fetch(address) else { break };
                address += u64::from(decoded.bytes);
                match actions[0] {
                    Action::Control(Control::Branch(condition)) => {
                        let target = branch_target(&decoded.first, address);
                        self.branch_targets.insert(target);
                        self.back_edges.extend((target < address).then_some((address, target)));
                        starts.push(target);
                        starts.extend((condition != Condition::Always).then_some(address));
                    }
                    Action::Control(Control::End | Control::Jump | Control::Illegal) => {}
                    _ => continue,
                }
                break;
            }
        }
        self.leaders.len()
    }
}

pub fn fetch(image: &Image, target: Target, address: u64) -> Fetched {
    let outside = || Fault::new(FaultKind::BadIndirectCall, "the wave has run out of the program's code");
    let code = image.code_at(address).filter(|code| !code.is_empty()).ok_or_else(outside)?;
    let decoded = decode(target, code).map_err(|error| Fault::unsupported(error.to_string()))?;
    let actions =
        decoded.parts().map(|inst| rows::find(target.set, inst.mnemonic()).unwrap_or(Action::Unknown)).collect();
    Ok((decoded, actions))
}

/// A branch counts in words from the instruction after it, and `s_add_pc_i64` in bytes.
pub fn branch_target(inst: &Inst, next: u64) -> u64 {
    next.wrapping_add_signed(match inst.operand(Field::Src0).map(|bytes| bytes.place) {
        Some(Place::Int(bytes)) => bytes.into(),
        Some(Place::Literal(bytes)) => (bytes as i32).into(),
        Some(Place::WideLiteral(bytes)) => bytes as i64,
        _ => 4 * i64::from(inst.get(Field::Imm) as i16),
    })
}
