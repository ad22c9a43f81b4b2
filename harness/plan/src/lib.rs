//! Internal to wavecheck, with no stable API: the plan language.
