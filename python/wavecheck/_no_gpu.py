"""Lets a test suite that asks torch for `cuda` run unedited: its tensors are made on the CPU."""

from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from typing import Any
from unittest.mock import patch

import torch
from torch.overrides import TorchFunctionMode


def _is_gpu(device: object) -> bool:
    if isinstance(device, torch.device):
        return bool(device.type == "cuda")
    return isinstance(device, str) and device.split(":")[0] == "cuda"


class _OnCpu(TorchFunctionMode):
    def __torch_function__(
        self, func: Callable[..., Any], types: object, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = dict(kwargs or {})
        if func in (torch.Tensor.cuda, torch.Tensor.cpu, torch.Tensor.pin_memory):
            # A move between devices copies, and a test may rely on that to keep a tensor's old values.
            return args[0].clone()
        if getattr(func, "__self__", None) is torch.Tensor.is_cuda:
            return True
        if func is torch.Tensor.to:
            devices = [it for it in [*args[1:], kwargs.get("device")] if isinstance(it, str | torch.device)]
            args = [args[0], *("cpu" if _is_gpu(it) else it for it in args[1:])]
            kwargs.update({"copy": True} if devices and len(args) < 5 else {})
        if _is_gpu(kwargs.get("device")) or isinstance(kwargs.get("device"), int):
            kwargs["device"] = "cpu"
        kwargs.pop("pin_memory", None)
        return func(*args, **kwargs)


class _Generator(torch.Generator):
    def __new__(cls, device: object = "cpu") -> Any:
        return super().__new__(cls, "cpu" if _is_gpu(device) else device)


def pretend(target: str) -> ExitStack:
    """Starts pretending to have one GPU, until the result is closed."""
    answers: dict[str, Any] = {
        "is_available": True,
        "is_current_stream_capturing": False,
        "is_bf16_supported": True,
        "device_count": 1,
        "current_device": 0,
        "set_device": None,
        "synchronize": None,
        "get_device_name": target,
        # ROCm's torch gives a processor's major and minor version.
        "get_device_capability": (int(target[3:-2]), int(target[-2], 16)),
        "device": nullcontext(),
    }
    stack = ExitStack()
    for name, answer in answers.items():
        stack.enter_context(patch.object(torch.cuda, name, lambda *_, answer=answer, **__: answer))
    stack.enter_context(patch.object(torch, "Generator", _Generator))
    stack.enter_context(_OnCpu())
    return stack
