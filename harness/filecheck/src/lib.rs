//! Internal to wavecheck, with no stable API: FileCheck.
