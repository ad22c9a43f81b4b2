"""The Triton driver and the pytest plugin."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import pytest
import torch
import triton
import triton.language as tl

import wavecheck
import wavecheck.triton


@pytest.fixture(autouse=True)
def target() -> None:
    wavecheck.triton.use("gfx942", checks="all")


@triton.jit
def double(data, count, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(data + at, mask=at < count)
    tl.store(data + at, values * 2, mask=at < count)


def test_the_target_can_be_changed() -> None:
    whole = torch.arange(300, dtype=torch.bfloat16)
    wanted = torch.cat([whole[:7], whole[7:207] * 4, whole[207:]])
    for name in ("gfx942", "gfx1100"):
        wavecheck.triton.use(name)
        assert double[(2,)](whole[7:], 200, BLOCK=128).metadata.target.arch == name
    assert torch.equal(whole, wanted)


def test_a_finding_names_its_line_and_is_saved_for_triage(tmp_path: Path) -> None:
    wavecheck.triton.use("gfx942", save=tmp_path)
    with pytest.raises(wavecheck.Finding) as caught:
        double[(1,)](torch.ones(99), 101, BLOCK=128)
    finding = caught.value
    assert (finding.kind, finding.buffer) == ("out-of-bounds", "data")
    file, line = (finding.source or "").split(":")[:2]
    assert Path(file).name == "test_triton.py"
    assert "tl.load" in Path(__file__).read_text().splitlines()[int(line) - 1]

    folder = tmp_path / "double"
    assert str(folder) in str(finding)
    for words in (["run", "kernel.co", "--plan", "launch.plan"], ["triage", folder, "--out", "report"]):
        done = subprocess.run([sys.executable, "-m", "wavecheck", *words, "--json"], cwd=folder, capture_output=True)
        assert json.loads(done.stdout)["findings"][0]["kind"] == "out-of-bounds", done


@triton.jit
def talk(data):
    value = tl.load(data)
    tl.device_print("value", value)
    tl.device_assert(value > 0, "it must be positive")


def test_prints_and_asserts(capsys: pytest.CaptureFixture[str]) -> None:
    talk[(1,)](torch.tensor([42]), num_warps=1, debug=True)
    assert "pid (0, 0, 0) idx () value: 42" in capsys.readouterr().out
    with pytest.raises(wavecheck.Finding) as caught:
        talk[(1,)](torch.tensor([-1]), num_warps=1, debug=True)
    assert caught.value.kind == "trap" and "it must be positive" in str(caught.value)


def test_autotuning_picks_the_fewest_instructions() -> None:
    configs = [triton.Config({"BLOCK": block}, num_warps=1) for block in (2, 128, 8)]
    tuned, data = triton.autotune(configs, key=[], restore_value=["data"])(double), torch.ones(128)

    def grid(chosen: dict[str, Any]) -> tuple[int]:
        return (128 // chosen["BLOCK"],)

    tuned[grid](data, 128)
    assert tuned.best_config.kwargs == {"BLOCK": 128} and torch.equal(data, torch.full([128], 2.0))


@triton.jit
def follow(table, result):
    tl.store(result, tl.load(tl.load(table).to(tl.pointer_type(tl.float32))))


def test_a_table_of_pointers() -> None:
    far, result = torch.tensor([1.5]), torch.zeros(1)
    follow[(1,)](torch.tensor([far.data_ptr()]), result, num_warps=1)
    assert result.item() == 1.5


SUITE = """
import torch, triton, triton.language as tl

@triton.jit
def fill(data):
    tl.store(data + tl.arange(0, 64), 7)

def test_right():
    data = torch.zeros(64, device="cuda")
    fill[(1,)](data)
    assert torch.cuda.is_available() and data.cpu().eq(7).all()

def test_wrong():
    data = torch.zeros(64).cuda()
    fill[(1,)](data)
    assert data.eq(8).all()

def test_timed():
    triton.testing.do_bench(lambda: None)
"""


def test_the_plugin_runs_an_unedited_suite(pytester: pytest.Pytester) -> None:
    pytester.makepyfile(SUITE)
    result = pytester.runpytest_subprocess("--wavecheck-target=gfx1100", "--wavecheck-save=saved", "-rs")
    result.assert_outcomes(passed=1, failed=1, skipped=1)
    result.stdout.fnmatch_lines(["*wavecheck: unsupported: timing*"])
    assert (pytester.path / "saved/test_wrong/data.npy").exists()


def test_a_program_may_be_a_cluster() -> None:
    wavecheck.triton.use("gfx1250")
    data = torch.arange(2100.0)
    assert double[(2,)](data, 2000, BLOCK=1024, num_ctas=2).metadata.num_ctas == 2
    assert torch.equal(data, torch.cat([torch.arange(2000.0) * 2, torch.arange(2000.0, 2100.0)]))
