"""kgen test, bench and explain."""

import json
import shutil
from pathlib import Path

import pytest
from harness import BUILD, SPECS, kgen

QUICK = ["--tokens", "1,64", "--milliseconds", "1"]
SMALL_PRE = [SPECS / "telechat4_mhc.kgen", "-k", "telechat4_mhc_pre", "-D", "H=1024"]


def test_test_covers_every_kernel_and_says_what_it_skips(here):
    report = kgen("test", "gate.kgen", "pair.kgen", "--junit", "report.xml").stdout
    for kernel in ("gate", "double", "total"):
        assert f"ok      {kernel} on cpu baseline" in report
        assert f"ok      {kernel} on ref" in report
    assert "simulated" not in report
    assert "on xpu" in report
    assert 'failures="0"' in Path("report.xml").read_text()


def test_test_can_force_every_schedule(here):
    options = ["-t", "cpu", "--variant", "baseline", "--narrow-limit", 8, "--all-schedules"]
    assert "1 passed, 0 failed" in kgen("test", "gate.kgen", *options, "--tokens", "0..3").stdout


def test_bench(here):
    timings = json.loads(kgen("bench", "pair.kgen", "-t", "cpu", "--json", *QUICK).stdout)
    assert [(timing["kernel"], timing["target"], timing["tokens"]) for timing in timings] == [
        (kernel, "cpu", tokens) for kernel in ("double", "total") for tokens in (1, 64)
    ]
    assert all(timing["microseconds"] > 0 < timing["floor_microseconds"] for timing in timings)
    assert timings[1]["least_bytes"] == 64 * 2 * 4 * 4
    assert "floor" in kgen("bench", "gate.kgen", "-t", "ref", *QUICK).stdout


def test_explain_shows_plans_and_bytes_without_any_tool():
    text = kgen("explain", *SMALL_PRE, "-t", "cuda", env={"KGEN_PTXAS": ""}).stdout
    for part in (
        "plan 0",
        "2 launches",
        "any T",
        "bytes a token",
        "unknown",
        "ptxas was not found",
    ):
        assert part in text


@pytest.mark.parametrize(
    ("target", "tool"),
    [("xpu", (BUILD / "libexec/kgen/ocloc").exists()), ("cuda", shutil.which("ptxas"))],
    ids=["ocloc", "ptxas"],
)
def test_explain_reads_the_vendors_compiler(here, target, tool):
    if not tool:
        pytest.skip("the compiler is not installed")
    variant = json.loads(kgen("explain", "gate.kgen", "-t", target, "--json").stdout)[-1]
    compiled = variant["plans"][0]["launches"][0]["compiled"]
    assert 8 <= compiled["registers"] <= 256
    assert compiled["instructions"] > 20
    assert compiled["spill_bytes"] == 0
    assert compiled["loads"] or compiled["block_loads"]
