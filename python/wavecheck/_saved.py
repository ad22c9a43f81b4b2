"""A launch as a folder that the command line takes."""

import itertools
import re
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from ._memory import Local, Value
from ._program import Call


@dataclass(frozen=True)
class Snapshot:
    """A launch, with what its storages held before it ran."""

    call: Call
    contents: list[bytes]
    binary: bytes
    ir: str
    flags: str
    """For `wavecheck cross`."""

    def save(self, parent: str | PathLike[str], name: str) -> Path:
        """Writes a new folder in `parent`, which is called `name` if that is free."""
        import numpy

        folder = _new_folder(Path(parent), re.sub(r"[^\w.-]+", "-", name).strip("-.")[:200])
        lines = []
        for storage, contents in zip(self.call.storages, self.contents, strict=True):
            words = numpy.frombuffer(contents, f"<u{storage.element_size}")
            numpy.save(folder / f"{storage.name}.npy", words)
            ty = f"u{8 * storage.element_size}"
            lines.append(f'BUFFER: {storage.name} {ty}[{len(words)}] = file("{storage.name}.npy")')
        grid, block = (", ".join(map(str, sizes)) for sizes in (self.call.grid, self.call.block))
        arguments = ", ".join(map(_written, self.call.values))
        launch = f"LAUNCH: {self.call.kernel}<<<({grid}), ({block}), {self.call.shared_bytes}>>>({arguments})"
        lines.append(launch if self.call.cluster == 1 else f"{launch} cluster {self.call.cluster}")
        (folder / "launch.plan").write_text("".join(f"{line}\n" for line in lines), "utf-8")
        (folder / "kernel.co").write_bytes(self.binary)
        header = [f"RUN: wavecheck cross %s {self.flags}", *lines]
        (folder / "kernel.ll").write_text("".join(f"; {line}\n" for line in header) + "\n" + self.ir, "utf-8")
        return folder


def _new_folder(parent: Path, name: str) -> Path:
    parent.mkdir(parents=True, exist_ok=True)
    for number in itertools.count(1):
        folder = parent / (name if number == 1 else f"{name}-{number}")
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        break
    return folder


def _written(value: Value) -> str:
    if value is None:
        return "null"
    if isinstance(value, tuple):
        return f"{value[0]} + {value[1]}" if value[1] else value[0]
    if isinstance(value, Local):
        return f"local({value.local_bytes})"
    if not isinstance(value, bytes):
        return repr(value)
    if len(value) in (1, 2, 4, 8):
        return f"{int.from_bytes(value, 'little'):#x}u{8 * len(value)}"
    return "{" + ", ".join(f"{byte}u8" for byte in value) + "}"
