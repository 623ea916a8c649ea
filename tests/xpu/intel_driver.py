"""Runs a program on Intel's current GPU driver, in its simulation mode. It compiles and checks
calls as it would for that GPU, and computes nothing."""

import os
from dataclasses import dataclass
from pathlib import Path

from harness import BUILD, run

LIBRARIES = Path(os.environ.get("KGEN_INTEL_DRIVER_DIR", ""))
DRIVER = LIBRARIES / "libze_intel_gpu.so.1"
SYCL_ROOT = os.environ.get("KGEN_SYCL_ROOT")


@dataclass(frozen=True)
class Gpu:
    family: str
    layout: str  # slices x subslices x vector engines
    pci_id: int
    matrix_units: bool  # of 16 lanes
    native_graphs: bool = False


GPUS = {
    "bmg": Gpu("bmg", "5x4x8", 0xE211, matrix_units=True, native_graphs=True),
    "lnl": Gpu("lnl", "2x4x8", 0x64A0, matrix_units=True, native_graphs=True),
    "dg2": Gpu("dg2", "8x4x16", 0x56A0, matrix_units=False),
    "pvc": Gpu("pvc", "8x8x8", 0x0BD5, matrix_units=True),
    "mtl": Gpu("mtl", "2x4x16", 0x7D55, matrix_units=False),
    "max1550vg": Gpu("pvc", "8x8x8", 0x0BD4, matrix_units=False),
}


def run_on(gpu, count, folder, program, *arguments, status=0, **variables):
    """`folder` takes the driver's traces and its cache of compiled modules."""
    environment = os.environ | {
        "NEOReadDebugKeys": "1",
        "SetCommandStreamReceiver": "1",
        "UseAubStream": "0",
        "UseExternalAllocatorForSshAndDsh": "0",
        "ProductFamilyOverride": gpu.family,
        "HardwareInfoOverride": gpu.layout,
        "ForceDeviceId": f"{gpu.pci_id:#06x}",
        "CreateMultipleRootDevices": str(count),
        "NEO_CACHE_PERSISTENT": "1",
        "NEO_CACHE_DIR": str(folder),
        "ZE_ENABLE_ALT_DRIVERS": str(DRIVER),
        "ZE_ENABLE_VALIDATION_LAYER": "1",
        "ZE_ENABLE_PARAMETER_VALIDATION": "1",
    }
    # The driver needs a newer C library than the system's.
    search = [str(LIBRARIES), *([f"{SYCL_ROOT}/lib"] if SYCL_ROOT else [])]
    loader = [LIBRARIES / "ld-linux-x86-64.so.2", "--library-path", ":".join(search)]
    if stub := variables.get("UMF_ZE_LOADER_LIB_NAME"):
        loader += ["--preload", stub]
    command = [*loader, BUILD / "bin" / program, *arguments]
    return run(*command, env=environment | variables, cwd=folder, status=status, timeout=900)


def sycl_variables(gpu, adapter, devices="gpu"):
    """For version 1 or 2 of SYCL's Level Zero adapter, with PyTorch 2.14's kind of graph where
    the two allow it."""
    variables = {
        "ONEAPI_DEVICE_SELECTOR": f"level_zero:{devices}",
        "UR_LOADER_USE_LEVEL_ZERO_V2": str(adapter - 1),
    }
    if adapter == 2:
        variables["UMF_ZE_LOADER_LIB_NAME"] = os.environ["KGEN_ALWAYS_RESIDENT"]
    if adapter == 2 and gpu.native_graphs:
        variables["KGEN_TEST_NATIVE_GRAPHS"] = "1"
    return variables
