"""Intel's offline compiler builds every shipped kernel, with no spill and no scratch memory."""

import json
import os

import pytest
from harness import SPECS, kgen

pytestmark = pytest.mark.skipif(
    not os.environ.get("KGEN_OCLOC"), reason="no ocloc that knows Battlemage is installed"
)


@pytest.mark.parametrize("device", ["bmg", "dg2", "pvc"])
@pytest.mark.parametrize("spec", sorted(SPECS.glob("*.kgen")), ids=lambda spec: spec.stem)
def test_it_compiles_without_spills(spec, device):
    only = ["--variant", "portable"] if device == "dg2" else []  # Alchemist gets no other.
    explained = kgen("explain", spec, "-t", "xpu", "--xpu-device", device, "--json", *only)
    variants = json.loads(explained.stdout)
    assert variants
    faults = []
    for variant in variants:
        matrix = variant["variant"] == "dpas"
        for plan in variant["plans"]:
            where = f"{variant['kernel']}, {variant['variant']}, {plan['schedule']}"
            entries = {launch["entry"]: launch["compiled"] for launch in plan["launches"]}
            assert all(entries.values()), f"ocloc could not compile {where}"
            faults += [
                f"{where}: {entry} has {compiled[kind]} {kind}"
                for entry, compiled in entries.items()
                for kind in ("spill_bytes", "scratch_bytes")
                if compiled[kind]
            ]
            if matrix != any(compiled["matrix_instructions"] for compiled in entries.values()):
                faults.append(f"{where}: {'no' if matrix else 'a'} dpas instruction")
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)


def test_meteor_lake_gets_large_registers_as_dg2_does(tmp_path):
    spec = [SPECS / "telechat4_mhc.kgen", "-k", "telechat4_mhc_pre", "--variant", "portable"]
    kgen("build", *spec, "-t", "xpu", "--native", "mtl", "-o", tmp_path)
    assert b"spill_size" not in (tmp_path / "telechat4_mhc_pre.portable.mtl.bin").read_bytes()


def test_binaries_for_dg2_and_others_hold_no_spirv_for_another_gpu_to_recompile(tmp_path):
    kgen("build", SPECS / "rmsnorm.kgen", "-t", "xpu", "--native", "dg2,bmg", "-o", tmp_path)
    spirv = (tmp_path / "rmsnorm.portable.spv").read_bytes()
    for device in ("dg2", "bmg"):
        assert spirv not in (tmp_path / f"rmsnorm.portable.{device}.bin").read_bytes()
