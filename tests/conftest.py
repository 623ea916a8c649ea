import pytest
from harness import SHARED

SKIPPED = 77


@pytest.fixture(scope="session")
def shared():
    """The folder of reference data beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("there is no folder named shared beside the checkout")
    return SHARED


def pytest_sessionfinish(session, exitstatus):
    """Tells ctest that a run in which everything was skipped is not a pass."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    nothing_failed = exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)
    if nothing_failed and reporter.stats.get("skipped") and not reporter.stats.get("passed"):
        session.exitstatus = SKIPPED
