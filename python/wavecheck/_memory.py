"""From a launch's arguments to the memory that they point into.

An array is a pointer into its *storage*: all of the allocation that it is a view of. Arguments whose storages overlap
share one, so that they alias in the kernel as they do here.
"""

import ctypes
import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ._report import BadInput


@dataclass(frozen=True)
class Local:
    """An argument that points to so much work-group memory."""

    local_bytes: int


Value = tuple[str, int] | Local | int | float | bytes | None
"""An argument as the native module takes it. A pointer is a storage's name and an element of it."""


@dataclass
class Storage:
    name: str
    address: int
    size: int
    writable: bool
    element_size: int
    owners: list[object]
    """What keeps the memory alive."""
    pinned: bool = False

    def contents(self) -> bytes:
        return bytes((ctypes.c_char * self.size).from_address(self.address)) if self.size else b""


def bind(
    arguments: Sequence[object], names: Sequence[str] = (), pinned: Iterable[object] = ()
) -> tuple[list[Storage], list[Value]]:
    """Gives storages that do not overlap, and a value for each argument.

    The `pinned` arrays are storages too, with the addresses that they have in this process.
    """
    views: dict[int, tuple[Storage, int]] = {}
    values: list[Value] = []
    taken: set[str] = set()
    for nth, argument in enumerate([*arguments, *pinned]):
        name = re.sub(r"\W", "_", names[nth]) if nth < len(names) else f"arg{nth}"
        while name in taken or name in ("null", "nan", "inf", "_"):
            name += "_"
        taken.add(name)
        if argument is None or isinstance(argument, Local | bytes):
            values.append(argument)
        elif (view := _view(argument, name)) is not None:
            views[nth] = (replace(view[0], pinned=nth >= len(arguments)), view[1])
            values.append(None)
        else:
            values.append(_scalar(argument, name))

    storages: list[Storage] = []
    members: list[list[int]] = []
    for nth, (own, _) in sorted(views.items(), key=lambda item: (item[1][0].size == 0, item[1][0].address)):
        last = storages[-1] if storages else None
        if last and own.size and own.address < last.address + last.size:
            last.size = max(last.size, own.address + own.size - last.address)
            last.owners += own.owners
            last.pinned |= own.pinned
            members[-1].append(nth)
        else:
            storages.append(replace(own))
            members.append([nth])
    for storage, group in zip(storages, members, strict=True):
        first, _ = views[min(group)]
        storage.name = first.name
        storage.writable = _is_covered(storage, [views[nth][0] for nth in group if views[nth][0].writable])
        offsets = {nth: views[nth][1] - storage.address for nth in group}
        is_whole = all(bytes_ % first.element_size == 0 for bytes_ in [storage.size, *offsets.values()])
        storage.element_size = first.element_size if is_whole and first.element_size in (2, 4, 8) else 1
        for nth, offset in offsets.items():
            values[nth] = (storage.name, offset // storage.element_size)
    # The order decides the addresses that the kernel sees, so it must not depend on the host's.
    in_order = sorted(zip(members, storages, strict=True), key=lambda pair: min(pair[0]))
    return [storage for _, storage in in_order], values[: len(arguments)]


def _is_covered(whole: Storage, parts: list[Storage]) -> bool:
    """Whether the parts, which are in order, leave no gap."""
    end = whole.address
    for part in parts:
        end = max(end, part.address + part.size) if part.address <= end else end
    return end == whole.address + whole.size


def _scalar(argument: Any, name: str) -> Value:
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(argument, numpy.generic):
        return bytes(argument.tobytes())
    if isinstance(argument, ctypes.Structure | ctypes.Array | ctypes._SimpleCData):
        return bytes(argument)
    if isinstance(argument, int | float):
        return argument
    raise BadInput(f"{name} is a {type(argument).__name__}, and not an array, a number, bytes, None or Local")


def _view(array: Any, name: str) -> tuple[Storage, int] | None:
    """An array's storage, and the address of its first element."""
    numpy, torch = sys.modules.get("numpy"), sys.modules.get("torch")
    if numpy and isinstance(array, numpy.ndarray):
        if array.dtype.hasobject or not array.dtype.isnative:
            raise BadInput(f"{name} holds {array.dtype}, which a kernel cannot read")
        whole, base = array, array.base
        while base is not None:
            # `as_strided` puts an object of its own between two arrays.
            whole, base = base if isinstance(base, numpy.ndarray) else whole, getattr(base, "base", None)
        low, high = _extent(whole.ctypes.data, whole.shape, whole.strides, whole.itemsize)
        start = array.ctypes.data if array.size or low <= array.ctypes.data <= high else low
        return Storage(name, low, high - low, array.flags.writeable, array.itemsize, [array]), start
    if torch and isinstance(array, torch.Tensor):
        with torch._C.DisableTorchFunction():
            if array.device.type != "cpu" or array.layout != torch.strided:
                raise BadInput(f"{name} is a {array.layout} tensor on {array.device}, and not a dense one on the CPU")
            held, size = array.untyped_storage(), array.element_size()
            start = held.data_ptr() + min(array.storage_offset() * size, held.nbytes())
            return Storage(name, held.data_ptr(), held.nbytes(), True, size, [held]), start
    return _from_dlpack(array, name) if hasattr(array, "__dlpack__") else None


def _extent(start: int, shape: Sequence[int], strides: Sequence[int], element_size: int) -> tuple[int, int]:
    if 0 in shape:
        return start, start
    reaches = [(length - 1) * stride for length, stride in zip(shape, strides, strict=True)]
    return start + sum(it for it in reaches if it < 0), start + sum(it for it in reaches if it > 0) + element_size


class _DLTensor(ctypes.Structure):
    _fields_ = [
        ("data", ctypes.c_size_t),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    ]


class _DLManagedTensorVersioned(ctypes.Structure):
    _fields_ = [
        ("version", ctypes.c_uint32 * 2),
        ("context_and_deleter", ctypes.c_void_p * 2),
        ("flags", ctypes.c_uint64),
        ("tensor", _DLTensor),
    ]


def _from_dlpack(array: Any, name: str) -> tuple[Storage, int]:
    """NumPy's own reader refuses bfloat16 and the 8-bit floats. DLPack does not say what a view is a view of."""
    cpu, read_only, copied = 1, 1, 2
    if array.__dlpack_device__()[0] != cpu:
        raise BadInput(f"{name} is not in the CPU's memory")
    try:
        capsule = array.__dlpack__(max_version=(1, 0))
    except TypeError:
        capsule = array.__dlpack__()

    def ask(function: str, result: Any, tag: bytes) -> int:
        prototype = ctypes.PYFUNCTYPE(result, ctypes.py_object, ctypes.c_char_p)
        return int(prototype((function, ctypes.pythonapi))(capsule, tag))

    if ask("PyCapsule_IsValid", ctypes.c_int, b"dltensor_versioned"):
        pointer = ask("PyCapsule_GetPointer", ctypes.c_void_p, b"dltensor_versioned")
        managed = _DLManagedTensorVersioned.from_address(pointer)
        tensor, writable = managed.tensor, not managed.flags & (read_only | copied)
    else:
        tensor, writable = _DLTensor.from_address(ask("PyCapsule_GetPointer", ctypes.c_void_p, b"dltensor")), True
    if tensor.bits * tensor.lanes % 8:
        raise BadInput(f"the elements of {name} are not whole bytes")
    size, start = tensor.bits * tensor.lanes // 8, tensor.data + tensor.byte_offset
    shape = [tensor.shape[axis] for axis in range(tensor.ndim)]
    strides, packed = [0] * tensor.ndim, 1
    for axis in reversed(range(tensor.ndim)):
        strides[axis] = (tensor.strides[axis] if tensor.strides else packed) * size
        packed *= shape[axis]
    low, high = _extent(start, shape, strides, size)
    # A capsule that nobody has consumed frees its tensor when it goes.
    return Storage(name, low, high - low, writable, size, [array, capsule]), start
