"""What does not run is reported, and never as a pass."""

import os
import sys

import pytest
from harness import BUILD, ROOT, run

CASES = """
import pytest
from outcomes import inapplicable, slow

def test_plain(): pass
def test_gpu(): pytest.skip("there is no CUDA device")
def test_tool(): pytest.skip("ocloc is\\nnot installed")
def test_meaningless(): inapplicable("it has no such variant")

@pytest.mark.parametrize("number", range(12))
def test_slow(number): slow("it takes minutes")
"""
SUITES = {
    "passes": ["test_plain", "test_meaningless"],
    "partly": ["test_plain", "test_gpu", "test_slow"],
    "wholly": ["test_gpu", "test_meaningless"],
    "avoidable": ["test_plain", "test_tool"],
}
PYTEST = [sys.executable, "-m", "pytest", "-q", "-c", ROOT / "tests" / "pytest.ini"]


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.delenv("KGEN_SLOW_TESTS", raising=False)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "test_cases.py").write_text(CASES)
    commands = {
        name: [*PYTEST, *(f"test_cases.py::{case}" for case in cases)]
        for name, cases in SUITES.items()
    }
    commands["silent"] = ["sh", "-c", "exit 77"]
    commands["unmatched"] = [BUILD / "bin" / "files_test", "--test-case=absent"]
    (tmp_path / "CTestTestfile.cmake").write_text(
        "".join(
            f"add_test({name} {' '.join(f'[[{word}]]' for word in words)})\n"
            f"set_tests_properties({name} PROPERTIES SKIP_RETURN_CODE 77)\n"
            for name, words in commands.items()
        )
    )


def summary(suites, *options, status=0):
    listing = run("ctest", "-R", suites, "--output-junit", "report.xml").stdout
    script = ROOT / "tools" / "dev" / "skips.py"
    return listing, run(sys.executable, script, "report.xml", *options, status=status).stdout


def test_skips_for_hardware_are_listed_and_allowed(project):
    listing, text = summary("passes|partly|wholly", "--strict")
    assert "wholly (Skipped)" in listing
    assert "there is no CUDA device\n    partly (1), wholly (1)" in text
    assert "it takes minutes\n    partly (12)" in text
    assert "variant" not in text


@pytest.mark.parametrize(
    ("suite", "reason"),
    [
        ("avoidable", "ocloc is not installed"),
        ("silent", "it gave no reason"),
        ("unmatched", "no case checked anything"),
    ],
)
def test_any_other_skip_fails_a_strict_run(project, suite, reason):
    assert reason in summary(suite, "--strict", status=1)[1]
    run(sys.executable, ROOT / "tools" / "dev" / "skips.py", "report.xml")


def test_the_shares_take_each_slow_case_once(project):
    def passed(setting):
        environment = {**os.environ, "KGEN_SLOW_TESTS": setting}
        output = run(*PYTEST, "-rp", "test_cases.py", env=environment).stdout.splitlines()
        return sorted(line for line in output if "PASSED" in line and "test_slow" in line)

    shares = [passed(f"{share}/3") for share in range(3)]
    assert all(shares)
    assert sorted(case for share in shares for case in share) == passed("1")
