"""The engines' specs as Battlemage machine code, against the interpreter."""

import re

import pytest
from harness import ROOT, kgen, tool

SMALL = {"H": 256, "G": 2, "E": 40, "V": 3001, "HEADS": 3, "KV_HEADS": 2, "D": 128}
KERNELS = [
    pytest.param(spec, name, re.findall(r"(\w+) =", parameters), id=name)
    for spec in sorted((ROOT / "specs" / "engines").glob("*.kgen"))
    for name, parameters in re.findall(r"^kernel (\w+)\(([^)]*)\)", spec.read_text(), re.M)
]


@pytest.mark.parametrize(("spec", "name", "parameters"), KERNELS)
def test_a_kernel_is_right_on_battlemage(spec, name, parameters):
    tool("ocloc")
    defines = [f"-D{each}={SMALL[each]}" for each in parameters if each in SMALL]
    options = ["-t", "xpu", "--simulate=bmg", "--tokens=1,19"]
    assert " 0 failed, 0 skipped" in kgen("test", spec, "-k", name, *defines, *options).stdout
