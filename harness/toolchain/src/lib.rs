//! Internal to wavecheck, with no stable API: finding and driving LLVM.
