"""The package without Triton. Nothing here needs LLVM, except `test_sources`."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import torch

import wavecheck

PREBUILT = Path(__file__).parents[2] / "corpus/prebuilt"
# `apply` divides by three where its first argument holds this.
THIRD = 3


def words(*values: int) -> Any:
    return np.array(values, np.uint32)


@pytest.fixture(params=["table.gfx906.co", "table.spv"])
def table(request: pytest.FixtureRequest) -> wavecheck.Program:
    return wavecheck.load(PREBUILT / request.param, checks="all")


class OnlyDLPack:
    def __init__(self, array: Any) -> None:
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.mark.parametrize("wrap", [lambda array: array, torch.from_numpy, OnlyDLPack], ids=["numpy", "torch", "dlpack"])
def test_a_view_is_changed_in_place(table: wavecheck.Program, wrap: Any) -> None:
    whole = np.array([9, 30, 60, 90], np.int32)
    table.launch("apply", 1, 2, words(THIRD, THIRD), wrap(whole[1:]), wrap(whole[1:]))
    assert whole.tolist() == [9, 10, 20, 90]


def test_views_of_one_storage_alias(table: wavecheck.Program) -> None:
    whole = words(THIRD, THIRD, 9, 30)
    table.launch("apply", 1, 2, whole[:2], whole[2:], whole[2:])
    assert whole.tolist() == [THIRD, THIRD, 3, 10]


def test_bounds_are_those_of_the_storage(table: wavecheck.Program) -> None:
    operations, whole = words(*[THIRD] * 4), torch.zeros(4, dtype=torch.int32)
    table.launch("apply", 1, 3, operations, operations, whole[1:2])
    assert whole.tolist() == [0, 1, 1, 1]
    with pytest.raises(wavecheck.Finding) as caught:
        table.launch("apply", 1, 4, operations, operations, whole[1:2])
    finding = caught.value
    assert (finding.kind, finding.buffer, finding.index, finding.work_item) == ("out-of-bounds", "arg2", 4, [3, 0, 0])
    assert finding.report.json["verdict"] == "finding" and finding.message in str(finding)


def test_a_read_only_array_is_left_alone(table: wavecheck.Program) -> None:
    frozen = words(9)
    frozen.flags.writeable = False
    with pytest.raises(wavecheck.Finding, match="read-only"):
        table.launch("apply", 1, 1, words(THIRD), frozen, frozen)
    assert frozen.tolist() == [9]


def test_bad_input(table: wavecheck.Program) -> None:
    one = words(THIRD)
    for said, launch in {
        "aply": ("aply", 1, 1, one, one, one),
        "3": ("apply", 1, 1, one),
        "list": ("apply", 1, 1, one, one, [1]),
        "dimensions": ("apply", [1] * 4, 1, one, one, one),
        "range": ("apply", -1, 1, one, one, one),
        "CPU": ("apply", 1, 1, one, one, torch.empty(1, device="meta")),
    }.items():
        with pytest.raises(wavecheck.BadInput, match=said):
            table.launch(*launch)
    with pytest.raises(wavecheck.BadInput):
        wavecheck.load(b"no binary")
    with pytest.raises(wavecheck.BadInput, match="rases"):
        wavecheck.load(PREBUILT / "table.spv", checks="rases")


def test_plans_and_comparison() -> None:
    right, wrong = (wavecheck.load(PREBUILT / name) for name in ("checksum.spv", "checksum.gfx906.co"))
    assert wavecheck.load(PREBUILT / "table.spv").run(PREBUILT / "table.hip").json["verdict"] == "pass"
    with pytest.raises(wavecheck.Finding) as caught:
        wavecheck.compare([right, wrong], PREBUILT / "checksum.hip")
    assert (caught.value.kind, caught.value.buffer) == ("mismatch", "sums")


def test_sources() -> None:
    wavecheck.cross(PREBUILT / "table.hip", ["gfx906", wavecheck.Build("gfx1100", "O0")])
    program = wavecheck.load(wavecheck.compile(PREBUILT / "table.hip", "gfx942"))
    assert (program.target, [kernel.name for kernel in program.kernels]) == ("gfx942", ["apply"])


def test_ctrl_c_ends_a_launch() -> None:
    program, one = wavecheck.load(PREBUILT / "table.gfx906.co", max_steps=1 << 62), words(*[THIRD] * 64)
    # A job in the background starts with the signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # The timer's thread runs only if the launch has let go of the GIL.
    threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
    started = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        program.launch("apply", [1, 8000, 8000], 64, one, one, one.copy())
    assert time.monotonic() - started < 20
    program.launch("apply", 1, 1, one, one, one)
    assert one[0] == 1


def test_the_command() -> None:
    command = [
        sys.executable,
        "-m",
        "wavecheck",
        "diff",
        "checksum.spv",
        "checksum.gfx906.co",
        "--plan",
        "checksum.hip",
    ]
    done = subprocess.run([*command, "--json"], cwd=PREBUILT, capture_output=True)
    assert (done.returncode, json.loads(done.stdout)["findings"][0]["kind"]) == (1, "mismatch")
