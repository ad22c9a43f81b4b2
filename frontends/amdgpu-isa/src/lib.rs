//! Internal to wavecheck, with no stable API: the AMDGPU instruction decoder.
