//! Internal to wavecheck, with no stable API: AMDGPU code objects to IR.
