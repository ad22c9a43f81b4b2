"""`pytest --wavecheck-target gfx942`: an unedited Triton suite, with no GPU."""

import importlib.util
from collections.abc import Generator

import pytest

from ._report import BadInput, Unsupported


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("wavecheck").addoption
    add("--wavecheck-target", metavar="GFX", help="compile Triton kernels for this processor, and run them on the CPU")
    add("--wavecheck-check", metavar="NAME[,NAME]", help="the optional checks, or all or none (default: waits,abi)")
    add("--wavecheck-save", metavar="DIR", help="write each failed test's last launch to a folder in DIR, for triage")


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """A `conftest.py` may ask for the target as it is imported."""
    options = early_config.known_args_namespace
    if options.wavecheck_target is None:
        return
    if importlib.util.find_spec("triton") is None:
        raise pytest.UsageError("--wavecheck-target needs Triton: pip install triton")
    from . import triton

    save = options.wavecheck_save and early_config.invocation_params.dir / options.wavecheck_save
    try:
        triton.use(options.wavecheck_target, checks=options.wavecheck_check, save=save)
    except BadInput as error:
        raise pytest.UsageError(f"wavecheck: {error}") from None
    if importlib.util.find_spec("torch") is not None:
        from ._no_gpu import pretend

        early_config.add_cleanup(pretend(options.wavecheck_target).close)


def pytest_report_header(config: pytest.Config) -> list[str]:
    target, checks = config.option.wavecheck_target, config.option.wavecheck_check
    return [f"wavecheck: {target} on the CPU, with checks: {checks or 'default'}"] if target else []


def pytest_runtest_setup(item: pytest.Item) -> None:
    if item.config.option.wavecheck_target:
        from . import triton

        triton._session.last = None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if not item.config.option.wavecheck_target or call.excinfo is None:
        return report
    if isinstance(call.excinfo.value, Unsupported):
        reason = f"wavecheck: unsupported: {str(call.excinfo.value).splitlines()[0]}"
        report.outcome, report.longrepr = "skipped", (str(item.path), (item.location[1] or 0) + 1, reason)
        vars(report).pop("wasxfail", None)
    elif report.failed and item.config.option.wavecheck_save:
        from . import triton

        if folder := triton.save_last_launch(item.name):
            report.sections.append(("wavecheck", f"the last launch is saved in {folder}"))
    return report
