"""A Triton driver with no GPU: Triton's own AMD back end compiles, and wavecheck runs the code object on CPU tensors.

import wavecheck.triton
wavecheck.triton.use("gfx942")
"""

import re
import struct
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import triton
from triton.backends.compiler import GPUTarget
from triton.backends.driver import DriverBase
from triton.runtime import _allocation

from . import _host_pointers, _native
from ._memory import bind
from ._options import Options
from ._program import Call, Program, load
from ._report import BadInput, Finding, Report, Unsupported, translated
from ._saved import Snapshot

__all__ = ["save_last_launch", "use"]

# Shared memory for one work-group, in KiB, where it is not 64.
_SHARED_KIB = {"gfx950": 160, "gfx1250": 320}
_MAX_THREADS = 1024
_SCALARS = {"i1": 1, "u1": 1, **{f"{sign}{bits}": bits // 8 for sign in "iu" for bits in (8, 16, 32, 64)}}
_FLOATS = {"fp16": "<e", "fp32": "<f", "f32": "<f", "fp64": "<d"}


@dataclass
class _Session:
    """What `use` was last told, and what has happened since."""

    target: str = ""
    checks: str | None = None
    save: str | PathLike[str] | None = None
    steps: int = 0
    last: Snapshot | None = None


_session = _Session()
# Triton keeps its compiled kernels by device, so each target is one.
_devices: list[str] = []


def use(target: str, *, checks: str | Sequence[str] | None = None, save: str | PathLike[str] | None = None) -> None:
    """From here on, kernels compile for `target` and run on CPU tensors. It may be called again.

    `checks` is as for `--check`. With `save`, a launch that has a finding is written to a new folder in that one.
    """
    if not re.fullmatch(r"gfx[0-9a-f]{3,4}", target):
        raise BadInput(f"`{target}` is not a processor such as gfx942")
    checks = checks if checks is None or isinstance(checks, str) else ",".join(checks) or "none"
    with translated():
        _native.validate(Options(checks=checks))
    _session.target, _session.checks, _session.save, _session.last = target, checks, save, None
    if target not in _devices:
        _devices.append(target)
    triton.runtime.driver.set_active(_DRIVER)


def save_last_launch(name: str | None = None) -> Path | None:
    """Writes the last launch, as it was before it ran, to a new folder in the one that `use` was given as `save`.

    This is for a wrong value, which only the caller can see. It gives `None` if there is no unsaved launch.
    """
    if _session.save is None:
        raise BadInput("inputs are kept only after `use(..., save=FOLDER)`")
    last, _session.last = _session.last, None
    return last.save(_session.save, name or last.call.kernel) if last else None


class _Module:
    """A code object, loaded once for each set of checks."""

    def __init__(self, name: str, binary: bytes) -> None:
        self.name, self.binary = name, binary
        self._loaded: dict[str | None, Program] = {}

    def program(self) -> Program:
        if _session.checks not in self._loaded:
            self._loaded[_session.checks] = load(self.binary, name=_session.target, checks=_session.checks)
        return self._loaded[_session.checks]


class _Utils:
    def load_binary(self, name: str, binary: bytes, shared: int, device: int) -> tuple[Any, Any, int, int, int]:
        module = _Module(name, binary)
        (kernel,) = (kernel for kernel in module.program().kernels if kernel.symbol == name)
        # On a card, too, the count of spills is the private memory in words. That of registers is not known here.
        return module, module, 0, kernel.private_bytes // 4, kernel.max_group_size or _MAX_THREADS

    def unload_module(self, module: object) -> None:
        pass

    def get_device_properties(self, device: int) -> dict[str, Any]:
        target = _devices[device]
        return {
            "arch": target,
            "warpSize": _wave_size(target),
            "max_shared_mem": _SHARED_KIB.get(target, 64) << 10,
            "max_threads_per_sm": 2 * _MAX_THREADS,
            "max_num_regs": 1 << 16,
            # Work-groups run one after another, so a kernel that sizes its grid to be resident at once must get one.
            "multiprocessor_count": 1,
            "cooperativeLaunch": 0,
            "sm_clock_rate": 1_000_000,
            "mem_clock_rate": 1_000_000,
            "mem_bus_width": 64,
        }


def _wave_size(target: str) -> int:
    return 32 if len(target) == len("gfx1100") else 64


class _Launcher:
    def __init__(self, source: Any, metadata: Any) -> None:
        self._signature, self._metadata = dict(source.signature), metadata

    def __call__(self, *words: Any) -> None:
        x, y, z, stream, module, _, launch_metadata, enter_hook, exit_hook, *arguments = words
        # Each program is a cluster of work-groups along the first axis.
        metadata, x = self._metadata, x * self._metadata.num_ctas
        groups = x * y * z
        if getattr(metadata, "tensordesc_meta", None):
            raise Unsupported("a tensor descriptor that the hardware reads")
        if getattr(metadata, "launch_cooperative_grid", False) and groups > 1:
            raise Unsupported("work-groups that must all run at the same time, as in a cooperative launch")
        if enter_hook is not None:
            enter_hook(launch_metadata)
        if groups:
            typed = zip(self._signature.items(), arguments, strict=True)
            named = [pair for (name, ty), argument in typed for pair in _flattened(str(name), ty, argument)]
            named += self._scratch(module, len(named), groups, stream)
            names, values = [name for name, _ in named], [value for _, value in named]
            block = [metadata.num_warps * metadata.warp_size, 1, 1]
            bound = bind(values, names, _host_pointers.targets(values))
            self._run(module, Call(module.name, [x, y, z], block, metadata.shared, *bound, metadata.num_ctas))
        if exit_hook is not None:
            exit_hook(launch_metadata)

    def _scratch(self, module: _Module, given: int, groups: int, stream: object) -> list[tuple[str, object]]:
        """The arguments that Triton adds, of which its versions have up to two."""
        import numpy

        (kernel,) = (kernel for kernel in module.program().kernels if kernel.symbol == module.name)
        added: list[tuple[str, object]] = []
        for name in ["global_scratch", "profile_scratch"][: max(0, len(kernel.parameters) - given)]:
            size, scratch = groups * getattr(self._metadata, f"{name}_size", 0), None
            if size and name == "global_scratch":
                scratch = _allocation._allocator.get()(size, self._metadata.global_scratch_align, stream)
            elif size:
                scratch = numpy.zeros(size, numpy.int8)
            added.append((name, scratch))
        return added

    def _run(self, module: _Module, call: Call) -> None:
        if _session.save is not None:
            flags = f"--target {_session.target}" + (f" --check {_session.checks}" if _session.checks else "")
            contents = [storage.contents() for storage in call.storages]
            _session.last = Snapshot(call, contents, module.binary, self._ir(), flags + " --opt O3")
        try:
            report = module.program()._call(call)
        except Finding as finding:
            _show(finding.report)
            if _session.save is not None:
                text = f"{finding}\nthe launch is saved in {save_last_launch()}"
                finding.args = (Report(finding.report.json, text, finding.report.steps),)
            raise
        _show(report)
        _session.steps += report.steps or 0

    def _ir(self) -> str:
        from triton.runtime.cache import get_cache_manager

        path = get_cache_manager(self._metadata.hash).get_file(f"{self._metadata.name[:150]}.llir")
        return Path(path).read_text("utf-8") if path else ""


def _show(report: Report) -> None:
    sys.stdout.write(report.output)


def _flattened(name: str, ty: Any, argument: Any) -> Iterator[tuple[str, object]]:
    """The kernel's arguments for one of Triton's."""
    if isinstance(ty, tuple):
        for nth, (member_ty, member) in enumerate(zip(ty, argument, strict=True)):
            yield from _flattened(f"{name}_{nth}", member_ty, member)
    elif ty.startswith("tensordesc"):
        from triton.backends.driver import decompose_descriptor, expand_signature

        parts = zip(expand_signature([ty], None, "tensordesc"), decompose_descriptor(argument), strict=True)
        for part_ty, part in parts:
            yield from _flattened(name, part_ty, part)
    elif ty.startswith("*"):
        # `triton.reinterpret` wraps a tensor in another type.
        while isinstance(argument, triton.runtime.jit.TensorWrapper):
            argument = argument.base
        is_array = hasattr(argument, "__dlpack__") or argument is None
        address = None if is_array else argument if isinstance(argument, int) else argument.data_ptr()
        yield name, argument if address is None else struct.pack("<Q", address)
    elif ty != "constexpr":
        yield name, _encoded(ty, argument)


def _encoded(ty: str, number: Any) -> bytes:
    if ty in _SCALARS:
        return (int(number) % (1 << 8 * _SCALARS[ty])).to_bytes(_SCALARS[ty], "little")
    if ty == "bf16":
        # Triton's own launcher truncates.
        return _encoded("fp32", number)[2:]
    if ty not in _FLOATS:
        raise Unsupported(f"an argument of type {ty}")
    try:
        return struct.pack(_FLOATS[ty], number)
    except OverflowError:
        return struct.pack(_FLOATS[ty], number * float("inf"))


def _cost(launch: Callable[[], object], *, quantiles: Sequence[float] | None = None, **_: object) -> Any:
    """Stands in for a time in milliseconds: one for each million instructions."""
    before = _session.steps
    launch()
    cost = (_session.steps - before) / 1e6
    return cost if quantiles is None else [cost] * len(quantiles)


class _Driver(DriverBase):
    utils, launcher_cls = _Utils(), _Launcher

    @classmethod
    def is_active(cls) -> bool:
        return bool(_session.target)

    def map_python_to_cpp_type(self, ty: str) -> str:
        from triton.backends.amd.driver import ty_to_cpp

        return str(ty_to_cpp(ty))

    def get_current_target(self) -> Any:
        return GPUTarget("hip", _session.target, _wave_size(_session.target))

    def get_current_device(self) -> int:
        return _devices.index(_session.target)

    def set_current_device(self, device: int) -> None:
        pass

    def get_current_stream(self, device: int) -> int:
        return 0

    def get_active_torch_device(self) -> Any:
        import torch

        return torch.device("cpu")

    def get_device_interface(self) -> Any:
        raise Unsupported("timing by a GPU's events, as `triton.testing.do_bench` does")

    def get_benchmarker(self) -> Callable[..., Any]:
        return _cost


_DRIVER = _Driver()
