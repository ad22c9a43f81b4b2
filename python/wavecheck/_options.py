"""How programs are built and run. Each field does what the command line's flag of that name does."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Options:
    """How a program is loaded and run. `checks` is names between commas, or `all` or `none`."""

    checks: str | None = None
    target: str | None = None
    seed: int = 0
    max_steps: int | None = None
    timeout: float | None = None
    stack_size: int | None = None
    subgroup_size: int | None = None


@dataclass(frozen=True)
class Build:
    """One way to compile a source, for a target such as `gfx906` or `spirv64`."""

    target: str
    opt: str = "O2"
    llvm: str | None = None
    clang_args: Sequence[str] = ()
    llc_args: Sequence[str] = ()
    passes: str | None = None
