//! Internal to wavecheck, with no stable API: the wave-level IR.
