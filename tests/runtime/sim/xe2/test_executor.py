"""Proves the executor of Xe2 machine code on kernels that kgen did not make."""

import re

import numpy as np
import pytest
from abi import UnavailableError
from catalogue import KERNELS, THEMES
from comparison import bits, differences
from cpu_runtime import CpuRuntime
from devices import Driver
from executor import SIMULATOR, execute
from inputs import arguments_for

SOUND = [kernel for kernel in KERNELS if not kernel.refusal]
FAULTY = [kernel for kernel in KERNELS if kernel.refusal]


@pytest.fixture(scope="module")
def cpu():
    try:
        return CpuRuntime()
    except UnavailableError as error:
        pytest.skip(f"Intel's CPU OpenCL runtime is not installed: {error}")


@pytest.fixture(scope="module")
def simulator():
    if not SIMULATOR.exists():
        pytest.skip("the xpu simulator was not built")
    try:
        Driver("libze_loader.so.1")
    except UnavailableError as error:
        pytest.skip(f"the Level Zero loader is not installed: {error}")


@pytest.mark.parametrize("theme", THEMES)
def test_machine_code_holds_what_the_theme_claims(compiled, theme):
    binary = compiled(theme)
    kernels = [kernel for kernel in KERNELS if kernel.theme == theme]
    assert {kernel.name for kernel in kernels} == binary.kernel_names()
    missing = [
        f"{kernel.name}: {pattern}"
        for kernel in kernels
        for pattern in kernel.shows
        if not re.search(pattern, binary.disassembly(kernel.name) + binary.description(kernel.name))
    ]
    assert not missing, "\n".join(missing)


@pytest.mark.usefixtures("simulator")
@pytest.mark.parametrize("kernel", SOUND, ids=str)
def test_agrees_with_the_cpu_runtime(compiled, cpu, kernel):
    arguments = arguments_for(kernel)
    expected = cpu.run(kernel, arguments)
    written = bits(expected)[bits(expected) != bits(arguments.destination)]
    assert written.size >= 16, "the kernel writes too little to prove anything"
    assert np.unique(written).size >= 8, "the kernel's output is trivial"

    binary = compiled(kernel.theme)
    has_math = "math." in binary.disassembly(kernel.name)
    for worst_math in (False, True) if has_math else (False,):
        outcome = execute(binary, kernel, arguments, worst_math)
        assert outcome.output is not None, outcome.complaints
        actual, ulps = outcome.output, kernel.worst_ulps if worst_math else kernel.ulps
        if not kernel.zeros_have_signs:
            actual = np.where((actual == 0) & (expected == 0), expected, actual)
        report = differences(actual, expected, ulps, arguments.source)
        assert not report, f"with {'the worst' if worst_math else 'exact'} math:\n{report}"


@pytest.mark.usefixtures("simulator")
@pytest.mark.parametrize("kernel", FAULTY, ids=str)
def test_refuses(compiled, kernel):
    binary = compiled(kernel.theme)
    outcome = execute(binary, kernel, arguments_for(kernel))
    assert outcome.output is None, "the device was not lost"
    assert "kgen simulator: " in outcome.complaints
    assert kernel.name in outcome.complaints
    # Kernels are named for their faults, so the name must not count as the reason.
    complaint = outcome.complaints.replace(kernel.name, "")
    assert kernel.refusal in complaint
    assert re.search(kernel.culprit, complaint), f"no instruction is named: {complaint}"
