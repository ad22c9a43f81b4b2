//! Where a work-group is in its cluster.

use wavecheck_amdgpu_isa::{Feature, InstructionSet, scalar};
use wavecheck_ir::{Builtin, Op, Refusal};

use super::{Lifter, Step};
use crate::expr::V;

/// It has four bits for each of: the three ids within the cluster, the three largest such ids, and the largest flat id.
const POSITION: u8 = scalar::TTMP + 6;
const LARGEST_FLAT_AT: u64 = 24;
const MOST_GROUPS: u32 = 16;

/// The size of a launch's clusters. Code objects have the kernel's `own` from version 6 on.
pub fn cluster_size(set: InstructionSet, own: Option<[u32; 3]>, asked: Option<[u32; 3]>) -> Result<[u32; 3], Refusal> {
    let Some(size) = asked.or(own) else { return Ok([1; 3]) };
    let why = match own {
        _ if !set.has(Feature::Clusters) => "on a processor that has none".into(),
        Some(own) if own != size => format!("for a kernel that was compiled for {own:?}"),
        _ if (1..=MOST_GROUPS).contains(&size.into_iter().fold(1, u32::saturating_mul)) => return Ok(size),
        _ => format!("when the hardware takes from 1 to {MOST_GROUPS}"),
    };
    Err(Refusal::new(format!("clusters of {size:?} work-groups, {why}")))
}

impl<'a> Lifter<'a> {
    /// Tells the wave its place in a cluster of `size`, and returns the cluster's ids, which stand for the group's.
    pub(super) fn enter_cluster(&mut self, size: [u32; 3]) -> Step<[V<'a>; 3]> {
        let (ir, count) = (self.ir, size.into_iter().product::<u32>());
        let mut position = ir.i32((count - 1) << LARGEST_FLAT_AT);
        let ids = [0, 1, 2].map(|axis| {
            let (group, size) = (ir.builtin(Builtin::GroupId(axis)), u64::from(size[usize::from(axis)]));
            let within = group.binary(Op::URem, size) | (size - 1) << 12;
            position = position | (within << (4 * u64::from(axis)));
            if size == 1 { group } else { group.binary(Op::UDiv, size) }
        });
        self.set_scalar(POSITION, position)?;
        Ok(ids)
    }

    fn is_in_cluster(&mut self) -> V<'a> {
        self.scalar(POSITION).field(LARGEST_FLAT_AT, 4, false).ne(0)
    }

    /// The two fields of IB_STS2 that compilers read: a number that is zero outside a cluster, and the flat id within it.
    pub(super) fn cluster_status(&mut self) -> V<'a> {
        let position = self.scalar(POSITION);
        let [x, y, z, last_x, last_y] = [0, 4, 8, 12, 16].map(|at| position.field(at, 4, false));
        let flat = (z * (last_y + 1) + y) * (last_x + 1) + x;
        (self.is_in_cluster().to(flat.ty()) << 6) | (flat << 21)
    }
}
