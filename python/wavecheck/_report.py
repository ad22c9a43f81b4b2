"""Verdicts, and the lack of one."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from . import _native


@dataclass(frozen=True)
class Report:
    """A verdict. It prints as the command line's report does, and `json` is the object that `--json` prints."""

    json: dict[str, Any] = field(repr=False)
    text: str
    steps: int | None = None
    """For a launch, how many instructions ran, counted once for each wave. It is the same on every machine."""

    @property
    def output(self) -> str:
        """What the kernels' `printf` and the plan's `PRINT` wrote."""
        return str(self.json.get("output", ""))

    @property
    def warnings(self) -> list[str]:
        return list(self.json.get("warnings", []))

    def __str__(self) -> str:
        return self.text


class Error(Exception):
    """Whatever wavecheck raises."""


class BadInput(Error, ValueError):
    """A wrong argument, file, plan or source, or a missing tool."""


class Unsupported(Error):
    """The input needs something that wavecheck lacks."""


class InternalError(Error):
    """wavecheck has a bug, or the machine failed."""


class Finding(Error):
    """Something wrong with the code under test, or with its compiler.

    The members of the first finding in the JSON are its attributes, and one that does not apply is `None`. `report` has
    all the findings.
    """

    kind: str
    message: str
    notes: list[str] | None = None
    variants: list[str] | None = None
    statement: str | None = None
    kernel: str | None = None
    work_group: list[int] | None = None
    work_item: list[int] | None = None
    wave: int | None = None
    lane: int | None = None
    instruction: str | None = None
    address: str | None = None
    function: str | None = None
    source: str | None = None
    other: dict[str, Any] | None = None
    buffer: str | None = None
    index: int | None = None
    memory_address: str | None = None
    difference: dict[str, Any] | None = None

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report
        vars(self).update(report.json["findings"][0])


def conclude(verdict: tuple[str, str, int | None]) -> Report:
    """The report of a pass. Any other is raised."""
    report = Report(json.loads(verdict[0]), verdict[1], verdict[2])
    if report.json["findings"]:
        raise Finding(report)
    return report


@contextmanager
def translated() -> Iterator[None]:
    """Turns what the native module raises into our exceptions."""
    try:
        yield
    except OverflowError as error:
        raise BadInput(f"a number is out of range: {error}") from None
    except _native.NoVerdict as error:
        kind, message = error.args
        if kind == "compiler-crash":
            whole = {"schema": 1, "verdict": "finding", "findings": [{"kind": kind, "message": message}]}
            raise Finding(Report(whole, f"{kind}: {message}")) from None
        raise {"bad-input": BadInput, "unsupported": Unsupported}.get(kind, InternalError)(message) from None
