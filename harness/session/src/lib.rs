//! Internal to wavecheck, with no stable API: running plans on binaries and judging the results.
