"""Tensors that a Triton kernel reaches through a `data_ptr()` in an integer argument or in a table of them."""

import bisect
import gc
import sys
from collections.abc import Sequence
from typing import Any

# Where Linux puts the heap and mappings of a 64-bit process. The buffers that wavecheck places lie lower.
_HOST = range(0x4000_0000_0000, 1 << 48)
# A longer tensor of 64-bit integers is taken for data.
_MOST_POINTERS = 1 << 16
_DEPTH = 4


def targets(arguments: Sequence[Any]) -> list[Any]:
    """The live tensors that some word of the arguments points into, directly or through other tables."""
    torch = sys.modules.get("torch")
    if torch is None:
        return []
    with torch._C.DisableTorchFunction():
        words = {word for argument in arguments for word in _words(argument, torch)}
        # Going over every object takes a tenth of a second, so numbers that only look like addresses go first.
        words = _mapped(words) if words else words
        if not words:
            return []
        tensors = [it for it in gc.get_objects() if issubclass(type(it), torch.Tensor) and _is_plain(it, torch)]
        found: dict[int, Any] = {}
        for _ in range(_DEPTH):
            wanted = sorted(words)
            for tensor in tensors:
                storage = tensor.untyped_storage()
                at = bisect.bisect_left(wanted, storage.data_ptr())
                if at < len(wanted) and wanted[at] < storage.data_ptr() + storage.nbytes():
                    found.setdefault(storage.data_ptr(), tensor)
            more = {word for tensor in found.values() for word in _words(tensor, torch)} - words
            if not more:
                break
            words |= more
        return list(found.values())


def _is_plain(tensor: Any, torch: Any) -> bool:
    is_real = type(tensor) in (torch.Tensor, torch.nn.Parameter)
    return bool(is_real and tensor.device.type == "cpu" and tensor.layout == torch.strided)


def _words(argument: Any, torch: Any) -> list[int]:
    if isinstance(argument, bytes) and len(argument) == 8:
        return [word for word in [int.from_bytes(argument, "little")] if word in _HOST]
    is_table = isinstance(argument, torch.Tensor) and argument.dtype in (torch.int64, torch.uint64)
    if not is_table or not _is_plain(argument, torch) or argument.numel() > _MOST_POINTERS:
        return []
    words = argument.detach().view(torch.int64).numpy()
    return list(words[(words >= _HOST.start) & (words < _HOST.stop)].tolist())


def _mapped(words: set[int]) -> set[int]:
    with open("/proc/self/maps", "rb") as maps:
        bounds = [int(bound, 16) for line in maps for bound in line.split()[0].split(b"-")]
    return {word for word in words if bisect.bisect_right(bounds, word) % 2}
