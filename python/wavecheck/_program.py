"""Loaded binaries, and what runs on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

from . import _native
from ._memory import Storage, Value, bind
from ._options import Build, Options
from ._report import Report, conclude, translated

Path = str | PathLike[str]
Plan = str | PathLike[str]
"""Statements as a `str`, or a `pathlib.Path` to a plan or to a source whose comments hold one."""


@dataclass(frozen=True)
class Kernel:
    """Something in a program that can be launched."""

    name: str
    symbol: str
    parameters: list[str]
    wave_size: int
    shared_bytes: int
    private_bytes: int
    max_group_size: int | None


@dataclass(frozen=True)
class Call:
    """A launch whose arguments have been taken apart."""

    kernel: str
    grid: Sequence[int]
    block: Sequence[int]
    shared_bytes: int
    storages: list[Storage]
    values: list[Value]
    cluster: int = 1
    """Work-groups along the first axis."""


class Program:
    """An AMDGPU code object or a SPIR-V module, from `load`. Its global variables last from one launch to the next."""

    def __init__(self, native: _native.Program) -> None:
        self._native = native

    @property
    def target(self) -> str:
        return self._native.target

    @property
    def kernels(self) -> list[Kernel]:
        return [Kernel(*fields) for fields in self._native.kernels]

    def launch(
        self,
        kernel: str,
        grid: int | Sequence[int],
        block: int | Sequence[int],
        *arguments: object,
        shared_bytes: int = 0,
        pinned: Sequence[object] = (),
    ) -> Report:
        """Runs a kernel in place. `grid` counts work-groups, and `block` the work-items of each.

        An array is a pointer, and `None` a null one. A Python number is as wide as the kernel's parameter, and a NumPy
        scalar, a `ctypes` value or `bytes` are passed as they are. `pinned` arrays keep the addresses that they have in
        this process, so that pointers to them may be passed inside other data.
        """
        grid, block = (sizes if isinstance(sizes, Sequence) else [sizes] for sizes in (grid, block))
        return self._call(Call(kernel, grid, block, shared_bytes, *bind(arguments, pinned=pinned)))

    def _call(self, call: Call) -> Report:
        with translated():
            sizes = (call.grid, call.block, call.shared_bytes, call.cluster)
            return conclude(self._native.launch(call.kernel, sizes, call.storages, call.values))

    def run(self, plan: Plan) -> Report:
        """Runs a plan and checks its expectations, as `wavecheck run` does."""
        with translated():
            return conclude(self._native.run(plan))


def load(binary: bytes | Path | Sequence[Path], *, name: str = "<bytes>", **options: Any) -> Program:
    """Loads a binary from memory or from a file, or links several files. The keywords are the fields of `Options`."""
    with translated():
        if isinstance(binary, bytes | bytearray | memoryview):
            return Program(_native.Program.load(name, bytes(binary), Options(**options)))
        paths = [binary] if isinstance(binary, str | PathLike) else binary
        return Program(_native.Program.link(paths, Options(**options)))


def compare(programs: Sequence[Program], plan: Plan) -> Report:
    """Runs a plan on each program and compares their buffers, as `wavecheck diff` does."""
    with translated():
        return conclude(_native.compare([program._native for program in programs], plan))


def compile(source: Path, build: Build | str) -> bytes:
    """Makes a binary of a source file, for a build or just a target."""
    with translated():
        return _native.compile(source, Build(build) if isinstance(build, str) else build)


def cross(source: Path, builds: Sequence[Build | str], plan: Plan | None = None, **options: Any) -> Report:
    """Compiles a source for each build and compares the results, as `wavecheck cross` does."""
    recipes = [Build(build) if isinstance(build, str) else build for build in builds]
    with translated():
        return conclude(_native.cross(source, recipes, plan, Options(**options)))
