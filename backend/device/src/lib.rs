//! Internal to wavecheck, with no stable API: guest memory, launches and dynamic checks.
