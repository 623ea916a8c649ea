"""Intel's own driver accepts every call of the runtime, the SYCL adapter and the bridge."""

import json
import re

import pytest
from harness import BUILD, SPECS, kgen, run
from intel_driver import DRIVER, GPUS, SYCL_ROOT, run_on, sycl_variables

pytestmark = pytest.mark.skipif(
    not (DRIVER.exists() and (BUILD / "bin" / "xpu_real_driver").exists()),
    reason="Intel's current GPU driver or the Level Zero loader is not installed",
)
needs_sycl = pytest.mark.skipif(not SYCL_ROOT, reason="Intel's SYCL runtime is not installed")

FAMILIES = ["bmg", "lnl", "dg2", "pvc"]
# Compiling takes most of the time, so most tests get only these.
GATE, GEMM = "inkling_gate", "telechat4_mhc_pre"


class Library:
    def __init__(self, folder, specs, *options):
        kgen("build", *specs, "-t", "xpu", "-o", folder, *options)
        manifests = [json.loads((folder / f"{spec.stem}.json").read_text()) for spec in specs]
        self.symbols = [kernel["symbol"] for each in manifests for kernel in each["kernels"]]
        self.path = folder / "libkernels.so"
        sources = [folder / f"{spec.stem}.cpp" for spec in specs] + [folder / "kgen_runtime.cpp"]
        run("c++", "-std=c++17", "-shared", "-fPIC", "-o", self.path, *sources)


@pytest.fixture(scope="module")
def shipped(tmp_path_factory):
    return Library(tmp_path_factory.mktemp("shipped"), sorted(SPECS.glob("*.kgen")))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("driver")


def rows_of(result):
    lines = [line for line in result.stdout.splitlines() if line.startswith("kernel=")]
    return [dict(field.split("=", 1) for field in line.split("\t")) for line in lines]


def through_level_zero(gpu, count, folder, library, symbols):
    leaks = {"ZEL_ENABLE_BASIC_LEAK_CHECKER": "1"}
    result = run_on(gpu, count, folder, "xpu_real_driver", library.path, *symbols, **leaks)
    assert "LEAK" not in result.stderr
    return rows_of(result)


def check_gate_and_gemm(rows, gpu, count):
    ran = [(GATE, "portable"), (GEMM, "portable"), *[(GEMM, "dpas")] * gpu.matrix_units]
    assert sorted((row["kernel"], row["variant"], int(row["gpu"])) for row in rows) == sorted(
        (*each, index) for each in ran for index in range(count)
    )
    assert all(int(row["plans"]) > 0 and row["name"].startswith("Intel") for row in rows)


@pytest.mark.parametrize("name", ["bmg", "dg2"])
def test_every_shipped_kernel(shipped, folder, name):
    rows = through_level_zero(GPUS[name], 1, folder, shipped, shipped.symbols)
    assert [row["kernel"] for row in rows if row["variant"] != "dpas"] == shipped.symbols
    (norm,) = (row for row in rows if row["kernel"] == "rmsnorm")
    assert (norm["variant"], norm["notices"]) == ("bf16" if name == "bmg" else "portable", "")
    assert all(int(row["plans"]) > 0 for row in rows)


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize("name", FAMILIES)
def test_level_zero(shipped, folder, name, count):
    rows = through_level_zero(GPUS[name], count, folder, shipped, [GATE, GEMM])
    check_gate_and_gemm(rows, GPUS[name], count)


@needs_sycl
@pytest.mark.parametrize("adapter", [1, 2])
@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize("name", FAMILIES)
def test_sycl(shipped, folder, name, count, adapter):
    gpu = GPUS[name]
    variables = sycl_variables(gpu, adapter)
    rows = rows_of(
        run_on(gpu, count, folder, "xpu_real_sycl", shipped.path, GATE, GEMM, **variables)
    )
    check_gate_and_gemm(rows, gpu, count)
    assert all(("V2" in row["platform"]) == (adapter == 2) for row in rows)


def test_a_device_that_computes_nothing_fails_the_check_of_dpas(shipped, folder):
    chosen = through_level_zero(GPUS["bmg"], 1, folder, shipped, [GEMM])[0]
    assert chosen["variant"] == "portable"
    assert "changes no output" in chosen["notices"]


def test_kgen_test_fails_a_dpas_variant_that_fails_that_check(folder):
    spec = [SPECS / "telechat4_mhc.kgen", "-k", GEMM, "-D", "H=256", "--schedule", "tokens=1"]
    options = ["-t", "xpu", "--variant", "dpas"]
    report = run_on(GPUS["bmg"], 1, folder, "kgen", "test", *spec, *options, status=1).stdout
    assert "changes no output" in report
    assert "0 passed, 1 failed, 0 skipped" in report


@pytest.mark.parametrize("name", ["dg2", "mtl", "max1550vg"])
def test_without_matrix_units_dpas_is_not_tried_and_nothing_spills(shipped, folder, name):
    [row] = through_level_zero(GPUS[name], 1, folder, shipped, [GEMM])
    assert "has no 16-lane matrix units" in row["notices"]
    assert row["spill_bytes"] == "0"


@pytest.fixture(scope="module")
def native(tmp_path_factory):
    return Library(tmp_path_factory.mktemp("native"), [SPECS / "rmsnorm.kgen"], "--native=dg2,bmg")


@pytest.mark.parametrize(("name", "binary"), [("dg2", "dg2"), ("bmg", "bmg"), ("pvc", "compiled")])
def test_each_gpu_takes_its_own_native_binary_or_none(native, folder, name, binary):
    [row] = through_level_zero(GPUS[name], 1, folder, native, native.symbols[:1])
    assert row["binary"] == binary
    assert ("falling back to its SPIR-V" in row["notices"]) == (binary == "compiled")


def check_bridge(gpu, count, folder, program, suites, **variables):
    options = ["--no-skip", f"--test-suite={','.join(suites)}"]
    result = run_on(gpu, count, folder, program, *options, **variables)
    assert re.search(rf"test cases: +{len(suites)} \| +{len(suites)} passed", result.stdout)


@pytest.mark.parametrize("name", FAMILIES)
def test_the_bridge_on_a_command_list(folder, name):
    check_bridge(GPUS[name], 1, folder, "bridge_list_test", ["acceptance", "dump"])


@needs_sycl
@pytest.mark.parametrize("adapter", [1, 2])
@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize("name", FAMILIES)
def test_the_bridge_on_the_last_gpus_sycl_queue(folder, name, count, adapter):
    variables = sycl_variables(GPUS[name], adapter, devices=count - 1)
    check_bridge(GPUS[name], count, folder, "bridge_sycl_test", ["acceptance"], **variables)
