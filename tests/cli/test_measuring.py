"""kgen test, bench, explain and tune."""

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


@pytest.fixture
def tuning(here):
    assert "%" in kgen("tune", "gate.kgen", "-t", "cpu", *QUICK).stderr
    return json.loads(Path("gate.cpu.tuning.json").read_text())


def with_tuning(command, tuning, *options, **keywords):
    Path("edited.json").write_text(tuning if isinstance(tuning, str) else json.dumps(tuning))
    return kgen(command, "gate.kgen", "--tuning", "edited.json", *options, **keywords)


def test_a_tuning_file_chooses_the_plans(tuning):
    assert (tuning["format"], tuning["version"], tuning["target"]) == ("kgen-tuning", 1, "cpu")
    with_tuning("build", tuning, "-t", "cpu,ref", "-o", "out", "--depfile", "d")
    assert "edited.json" in Path("d").read_text()

    explain = ["-t", "cpu", "--variant", "baseline", "--json"]
    names = json.loads(kgen("explain", "gate.kgen", *explain).stdout)[0]["schedules"]
    tuning["kernels"][0]["schedules"] = [
        {"schedule": names[-1], "max_tokens": 5},
        {"schedule": names[0]},
    ]
    Path("gate.kgen").write_text("# A comment changes nothing.\n" + Path("gate.kgen").read_text())
    plans = json.loads(with_tuning("explain", tuning, *explain).stdout)[0]["plans"]
    assert (plans[0]["schedule"], plans[0]["max_tokens"]) == (names[-1], 5)
    assert (plans[-1]["schedule"], plans[-1]["max_tokens"]) == (names[0], None)


def test_a_tuning_file_outlives_the_kgen_that_made_it(tuning):
    older = tuning | {"kgen": "0.0.1", "kernels": [tuning["kernels"][0] | {"fingerprint": "other"}]}
    with_tuning("build", older, "-o", "kept")
    assert list(Path("kept").glob("*.a"))


def test_a_stale_or_foreign_tuning_file_is_refused(tuning):
    def refusal(tuning, *options):
        message = with_tuning("build", tuning, "-o", "out", *options, status=1).stderr
        assert not Path("out").exists()
        return message

    def scheduled(*schedules):
        return tuning | {"kernels": [tuning["kernels"][0] | {"schedules": schedules}]}

    assert "not a tuning file" in refusal("{")
    assert "not a tuning file" in refusal("[" * 200_000)
    assert "kgen-tuning" in refusal({"hidden_size": 4096})
    assert "version 1" in refusal(tuning | {"version": 2})
    assert "max_tokens must rise" in refusal(scheduled())
    assert "'warp9' is not one of its settings" in refusal(scheduled({"schedule": "warp9"}))
    assert "-t does not name" in refusal(tuning, "-t", "ref")
    assert "E=32" in refusal(tuning, "-D", "E=32")
    Path("steps.kgen").write_text("def share(x) {\n  return sigmoid(x)\n}\n")
    assert "has changed" in refusal(tuning)
