"""Intel's own driver, in its simulation mode, accepts every call for every shipped kernel."""

import ctypes.util
import json
import os

import pytest
from harness import BUILD, SPECS, kgen, run

PROGRAM = BUILD / "bin" / "xpu_real_driver"
NEW_LOADER = os.environ.get("KGEN_NEW_LOADER_DIR")

pytestmark = pytest.mark.skipif(
    not (PROGRAM.exists() and ctypes.util.find_library("ze_intel_gpu")),
    reason="Intel's GPU driver (intel-opencl-icd) or the Level Zero loader is not installed",
)


@pytest.fixture(scope="module")
def shipped(tmp_path_factory):
    """A shared library of the shipped kernels, and their symbols."""
    folder = tmp_path_factory.mktemp("shipped")
    specs = sorted(SPECS.glob("*.kgen"))
    kgen("build", *specs, "-t", "xpu", "-o", folder)
    manifests = [json.loads((folder / f"{spec.stem}.json").read_text()) for spec in specs]
    sources = [folder / f"{spec.stem}.cpp" for spec in specs] + [folder / "kgen_runtime.cpp"]
    library = folder / "libshipped.so"
    run("c++", "-std=c++17", "-shared", "-fPIC", "-o", library, *sources)
    return library, [kernel["symbol"] for manifest in manifests for kernel in manifest["kernels"]]


# Compiling takes most of the time, so the second device gets only the kernels of one model.
@pytest.mark.parametrize(
    ("family", "layout", "new_loader", "prefix"),
    [("dg2", "2x4x16", False, ""), ("pvc", "2x4x8", True, "inkling")],
)
def test_the_driver_accepts_every_call(shipped, tmp_path, family, layout, new_loader, prefix):
    library, every_symbol = shipped
    symbols = [symbol for symbol in every_symbol if symbol.startswith(prefix)]
    environment = {
        **os.environ,
        "NEOReadDebugKeys": "1",
        "SetCommandStreamReceiver": "1",
        "ProductFamilyOverride": family,
        "HardwareInfoOverride": layout,
        "ZE_ENABLE_VALIDATION_LAYER": "1",
        "ZE_ENABLE_PARAMETER_VALIDATION": "1",
        "ZEL_ENABLE_BASIC_LEAK_CHECKER": "1",
    }
    if new_loader and NEW_LOADER:
        environment["LD_LIBRARY_PATH"] = NEW_LOADER
    # The driver writes a trace into the working directory.
    result = run(PROGRAM, library, *symbols, env=environment, cwd=tmp_path)
    assert "LEAK" not in result.stderr
    accepted = [line for line in result.stdout.splitlines() if "plans accepted by Intel" in line]
    assert [line.split(":")[0] for line in accepted] == symbols
    assert not [line for line in accepted if ": 0 plans" in line]
