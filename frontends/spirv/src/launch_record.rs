//! What AMD's flavour of SPIR-V reads through `llvm.amdgcn.dispatch.ptr` and `llvm.amdgcn.implicitarg.ptr`.

use wavecheck_ir::Geometry;
use wavecheck_ir::layout::AddressMap;

/// The HSA dispatch packet comes first, and the hidden arguments of code object version 5 follow it.
pub const HIDDEN_ARGUMENTS: usize = 64;
const HIDDEN_BYTES: usize = 256;

pub fn build(geometry: &Geometry, map: &AddressMap) -> Vec<u8> {
    let mut record = vec![0; HIDDEN_ARGUMENTS + HIDDEN_BYTES];
    let mut put = |offset: usize, size: usize, value: u64| {
        record[offset..offset + size].copy_from_slice(&value.to_le_bytes()[..size]);
    };
    put(2, 2, geometry.dimensions.into());
    put(24, 4, geometry.private_bytes.into());
    put(28, 4, geometry.shared_bytes.into());
    put(40, 8, map.arguments);
    put(HIDDEN_ARGUMENTS + 64, 2, geometry.dimensions.into());
    put(HIDDEN_ARGUMENTS + 120, 4, geometry.dynamic_shared_bytes.into());
    for axis in 0..3 {
        let (groups, size) = (u64::from(geometry.grid[axis]), u64::from(geometry.group[axis]));
        put(4 + 2 * axis, 2, size);
        put(12 + 4 * axis, 4, groups * size);
        put(HIDDEN_ARGUMENTS + 4 * axis, 4, groups);
        put(HIDDEN_ARGUMENTS + 12 + 2 * axis, 2, size);
        put(HIDDEN_ARGUMENTS + 40 + 8 * axis, 8, geometry.offset[axis]);
    }
    record
}
