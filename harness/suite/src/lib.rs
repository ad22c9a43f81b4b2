//! Internal to wavecheck, with no stable API: the lit-compatible test runner.
