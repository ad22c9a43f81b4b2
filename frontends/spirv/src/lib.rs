//! Internal to wavecheck, with no stable API: SPIR-V modules to IR.
