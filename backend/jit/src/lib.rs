//! Internal to wavecheck, with no stable API: IR to host code.
