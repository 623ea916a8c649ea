"""--simulate: choosing a simulator, what it reports, and what happens if it cannot work."""

import functools
import json
import os
import platform
import re
import shlex
import sys
from pathlib import Path

import pytest
from harness import BUILD, ROOT, kgen, run
from outcomes import inapplicable
from tensor_files import Tensor, read_tensors, write_tensors

ON_CPU = ["-t", "xpu", "--simulate"]
ON_BMG = ["-t", "xpu", "--simulate=bmg"]
DEMO = BUILD / "bin" / "kgen_demo"
COUNTS = ["instructions", "messages", "dram_bytes"]


def environment(**variables):
    return os.environ | {name: str(value) for name, value in variables.items()}


def xpu_device(*flags, **variables):
    return json.loads(kgen("devices", *flags, "--json", env=environment(**variables)).stdout)[0]


usual_device = functools.cache(xpu_device)


def require(flag):
    if not (device := usual_device(flag))["available"]:
        pytest.skip(device["details"])


@pytest.fixture
def cpu(here):
    require("--simulate")


@pytest.fixture
def bmg(here):
    require("--simulate=bmg")


def bench(*options):
    return json.loads(kgen("bench", *options, "--milliseconds", 1, "--json").stdout)


def test_a_bare_flag_is_the_cpu_simulator_also_before_a_file(cpu):
    assert "(CPU," in xpu_device("--simulate", KGEN_SIM_DEVICE="bmg")["name"]
    assert "(simulated)" in kgen("test", "-t", "xpu", "--simulate", "gate.kgen").stdout
    (timing,) = bench("gate.kgen", *ON_CPU, "--tokens", 2)
    assert timing["simulated"]
    assert not timing["estimated"]
    assert not set(COUNTS) & set(timing)


@pytest.mark.parametrize("command", [["devices"], ["test", "gate.kgen"]], ids=lambda c: c[0])
def test_an_unknown_simulator_is_bad_usage(here, command):
    assert "'a770' is not one of cpu, bmg" in kgen(*command, "--simulate=a770", status=2).stderr


def test_dpas_is_skipped_only_without_matrix_units(cpu):
    report = kgen("test", "mixer.kgen", *ON_CPU, "--tokens", 1).stdout
    assert re.search(r"skipped +mixer on xpu dpas.*no 16-lane matrix units", report, re.DOTALL)
    assert "1 passed, 0 failed" in report
    kgen("bench", "mixer.kgen", *ON_CPU, "--variant", "dpas", status=3)


def test_dpas_brings_the_variant_that_it_is_checked_against(here):
    kgen("build", "mixer.kgen", "-t", "xpu", "--variant", "dpas", "-o", "out")
    (kernel,) = json.loads(Path("out/mixer.json").read_text())["kernels"]
    assert [variant["name"] for variant in kernel["variants"]] == ["dpas", "portable"]
    options = ["-t", "xpu", "--variant", "dpas", "--json"]
    explained = json.loads(kgen("explain", "mixer.kgen", *options, env={"KGEN_OCLOC": ""}).stdout)
    assert [variant["variant"] for variant in explained] == ["dpas"]
    assert "no such variant" in kgen("explain", "gate.kgen", *options, status=1).stderr


def test_dpas_runs_alone_on_battlemage(bmg):
    assert "Battlemage" in xpu_device("--simulate=bmg", KGEN_SIM_DEVICE="cpu")["name"]
    report = kgen("test", "mixer.kgen", *ON_BMG, "--variant", "dpas", "--tokens", 1).stdout
    assert "ok      mixer on xpu dpas (simulated)" in report
    assert "portable" not in report


def test_bench_counts_one_call(bmg):
    options = ["pair.kgen", "-k", "total", "-D", "N=1024", *ON_BMG]
    few, again, many = bench(*options, "--tokens", "512,512,1024")
    assert few == again
    assert few["estimated"]
    assert 0 < few["messages"] < few["instructions"]
    assert few["least_bytes"] <= few["dram_bytes"] < 1.5 * few["least_bytes"]
    assert many["dram_bytes"] == pytest.approx(2 * few["dram_bytes"], rel=0.05)
    assert many["instructions"] > few["instructions"]
    text = kgen("bench", *options, "--tokens", 512).stdout
    assert "estimate (us)" in text
    assert str(few["instructions"]) in text


def test_instructions_are_counted_over_all_threads(bmg):
    """With no branch taken, each thread runs the whole listing that `explain` counts."""
    options = ["pair.kgen", "-k", "double", "-D", "N=4096", "--schedule", "wide_lanes=256"]
    (counted,) = bench(*options, *ON_BMG, "--tokens", 3)
    (variant,) = json.loads(kgen("explain", *options, "-t", "xpu", "--json").stdout)
    (launch,) = variant["plans"][0]["launches"]
    assert counted["instructions"] == 3 * 256 // 16 * launch["compiled"]["instructions"]
    assert counted["dram_bytes"] == counted["least_bytes"] == 3 * 4096 * 8


def test_a_module_is_compiled_once(bmg, tmp_path):
    ocloc = tmp_path / "ocloc"
    real = os.environ.get("KGEN_OCLOC") or BUILD / "libexec/kgen/ocloc"
    ocloc.write_text(f'#!/bin/sh\necho "$@" >>{tmp_path}/calls\nexec "{real}" "$@"\n')
    ocloc.chmod(0o755)
    variables = environment(KGEN_OCLOC=ocloc, KGEN_SIM_CACHE=tmp_path / "cache")
    for _ in range(2):
        kgen("test", "gate.kgen", *ON_BMG, "--tokens", 1, env=variables)
    (command,) = re.findall("^compile .*", (tmp_path / "calls").read_text(), re.MULTILINE)
    assert "-device bmg -options -ze-opt-greater-than-4GB-buffer-required " in command
    assert len(list((tmp_path / "cache").iterdir())) == 1


def test_math_errs_as_far_as_it_is_asked_to(bmg):
    tensors = "in x: f32[T, 2]\n out y: f32[T]"  # After a sum, kgen does not correct the root.
    Path("root.kgen").write_text(f"kernel root() {{\n {tensors}\n y = sqrt(sum(x))\n}}")
    write_tensors("in", {"x": Tensor.of("f32", [[40.0, 9.0]])})
    for math, ulps in {"exact": 0, "low": -3, "high": 3}.items():
        variables = environment(KGEN_SIM_MATH=math)
        kgen("run", "root.kgen", *ON_BMG, "-i", "in", "-o", math, env=variables)
        assert read_tensors(math)[0]["y"].raw[0] == 7 + ulps * 2**-21


def test_tune_says_that_it_ranks_by_estimates(bmg):
    printed = kgen("tune", "mixer.kgen", *ON_BMG, "--tokens", "1,64", "-o", "tuning.json").stdout
    assert "estimate (us)" in printed
    assert "times are estimates" in json.loads(Path("tuning.json").read_text())["device"]


def test_tune_picks_what_bench_estimates_to_be_fastest(bmg):
    options = ["pair.kgen", "-k", "total", "-D", "N=4096"]
    explain = kgen("explain", *options, "-t", "xpu", "--json", env={"KGEN_OCLOC": ""})
    options += [*ON_BMG, "--tokens", 512]
    times = {
        name: bench(*options, "--schedule", name)[0]["microseconds"]
        for name in json.loads(explain.stdout)[0]["schedules"]
    }
    fastest = min(times, key=times.get)
    assert fastest != next(iter(times)), "a clock that stood still would also pick the first"
    kgen("tune", *options, "-o", "tuning.json")
    (tuned,) = json.loads(Path("tuning.json").read_text())["kernels"]
    assert tuned["schedules"] == [{"schedule": fastest}]


def check_unavailable(flag, advice, **variables):
    device = xpu_device(flag, **variables)
    assert not device["available"]
    for part in advice:
        assert part in device["details"]
    for command in (["test"], ["bench"], ["tune"], ["golden", "record", "-o", "golden"]):
        options = ["gate.kgen", "-t", "xpu", flag]
        result = kgen(*command, *options, env=environment(**variables), status=3)
        assert result.stderr == f"kgen: error: {device['details']}\n"


@pytest.mark.parametrize("name", ["absent.so", "gate.kgen"])
def test_a_runtime_that_does_not_load_is_not_a_bug(cpu, name):
    check_unavailable("--simulate", [name, "pip install intel-opencl-rt"], KGEN_SIM_OPENCL=name)


def test_a_missing_ocloc_is_not_a_bug(bmg):
    check_unavailable("--simulate=bmg", ["ocloc", "install"], KGEN_OCLOC="/absent/ocloc")


def test_a_bad_setting_is_named(bmg):
    check_unavailable("--simulate=bmg", ["KGEN_SIM_MATH", "`worst`"], KGEN_SIM_MATH="wrost")
    check_unavailable("--simulate=bmg", ["KGEN_SIM_CACHE"], KGEN_SIM_CACHE="gate.kgen/cache")


def test_the_demo_runs_dpas_or_says_why_not(cpu, bmg):
    assert re.search(r"xpu +dpas .* right .*Battlemage", run(DEMO, "--simulate=bmg").stdout)
    printed = run(DEMO, env=environment(KGEN_OCLOC="/absent/ocloc")).stdout
    if "There is no Intel GPU" not in printed:
        inapplicable("with an Intel GPU, the demo needs no simulator")
    assert "cannot run Battlemage's machine code" in printed
    assert len(re.findall(r"xpu +portable .* right .*SPIR-V", printed)) == 2


@pytest.mark.skipif(platform.machine() != "x86_64", reason="this machine is not x86-64")
def test_the_documented_install_line_is_enough(cpu, tmp_path):
    page = (ROOT / "docs" / "xpu.md").read_text()
    line = re.search(r"^pip install .*intel-opencl-rt.*$", page, re.MULTILINE)
    venv = tmp_path / "empty"
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    pip = [sys.executable, "-m", "pip", "--python", venv / "bin" / "python"]
    installed = run(*pip, *shlex.split(line[0], comments=True)[1:], "--retries", 1, status=None)
    if installed.returncode and re.search("Connection|timed out", installed.stderr):
        pytest.skip("the package index cannot be reached")
    assert installed.returncode == 0, installed.stderr
    active = {"VIRTUAL_ENV": venv, "LD_LIBRARY_PATH": "", "KGEN_SIM_OPENCL": ""}
    kgen("test", "gate.kgen", *ON_CPU, "--tokens", 1, env=environment(**active))

    # This also shows that the run above used this environment, and no other.
    run(*pip, "uninstall", "--yes", "intel-cmplr-lib-rt")
    check_unavailable("--simulate", [str(venv), "libimf.so", line[0]], **active)
