"""A pytest plugin for the cases that do not run. There are three kinds.

- Skipped: the machine lacks something. tools/dev/skips.py reads the lines that say so.
- Slow: left to `./dev slow`, or to another run of CI.
- Inapplicable: a combination of parameters that turns out to mean nothing.
"""

import os
import zlib
from collections import Counter

import pytest

NOTHING_RAN = 77
SLOW = "slow"
INAPPLICABLE = "inapplicable"


def is_wanted(case, setting):
    """KGEN_SLOW_TESTS=K/N takes the Kth of N shares, counted from 0. Any other value takes all."""
    share, divided, shares = (setting or "").partition("/")
    if divided:
        return zlib.crc32(case.encode()) % int(shares) == int(share)
    return setting is not None


def slow(why):
    """Ends the running test here, unless KGEN_SLOW_TESTS asks for it."""
    case = os.environ["PYTEST_CURRENT_TEST"].rpartition(" ")[0]
    if not is_wanted(case, os.environ.get("KGEN_SLOW_TESTS")):
        pytest.skip(f"{SLOW}: {why}")


def inapplicable(why):
    pytest.skip(f"{INAPPLICABLE}: {why}")


def reason_of(report):
    return " ".join(report.longrepr[2].removeprefix("Skipped: ").split())


def pytest_report_teststatus(report):
    if report.skipped and isinstance(report.longrepr, tuple):
        kind = reason_of(report).partition(":")[0]
        if kind in (SLOW, INAPPLICABLE):
            return kind, "-", kind.upper()
    return None


def pytest_terminal_summary(terminalreporter):
    for kind, prefix in (("skipped", "skipped: "), (SLOW, "")):
        reasons = Counter(map(reason_of, terminalreporter.stats.get(kind, [])))
        for reason, count in reasons.items():
            terminalreporter.line(f"{prefix}{reason} [{count}]")


def pytest_sessionfinish(session, exitstatus):
    """Tells ctest that a run in which nothing passed is not a pass."""
    stats = session.config.pluginmanager.get_plugin("terminalreporter").stats
    nothing_failed = exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)
    left_out = any(stats.get(kind) for kind in ("skipped", SLOW, INAPPLICABLE))
    if nothing_failed and left_out and not stats.get("passed"):
        session.exitstatus = NOTHING_RAN
