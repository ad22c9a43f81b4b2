"""Runs AMDGPU code objects and SPIR-V modules on the CPU, to test the compilers that made them.

`load` gives a `Program`, whose kernels run in place on NumPy arrays, CPU torch tensors and anything else with DLPack.
What is wrong with the code under test is raised as a `Finding`. `wavecheck.triton` runs Triton's kernels.
"""

from ._memory import Local
from ._native import VERSION as __version__
from ._options import Build, Options
from ._program import Kernel, Program, compare, compile, cross, load
from ._report import BadInput, Error, Finding, InternalError, Report, Unsupported

__all__ = [
    "BadInput",
    "Build",
    "Error",
    "Finding",
    "InternalError",
    "Kernel",
    "Local",
    "Options",
    "Program",
    "Report",
    "Unsupported",
    "__version__",
    "compare",
    "compile",
    "cross",
    "load",
]
