"""Holds the interpreter and compiled code to an independent evaluation of the language in NumPy."""

import re

import numpy as np
import pytest
from evaluation import Kernel
from harness import BUILD, SPECS, kgen, run
from oracle import judge
from storage import read_tensors, rounded, write_tensors

TOKENS = 6
NEWER_FEATURES = r"\b(inout|round|floor|erf|sin|cos|argmax|cumsum|bool)\b|(i32|f8e4m3)\(|\?"
SHIPPED = [
    (spec, name)
    for spec in sorted(SPECS.glob("*.kgen"))
    if not re.search(NEWER_FEATURES + "|f8e4m3", re.sub("#.*", "", spec.read_text()))
    for name in re.findall(r"^kernel (\w+)", spec.read_text(), re.MULTILINE)
]


def inputs_for(kernel, random):
    inputs = {}
    for name, tensor in kernel.tensors.items():
        shape = (TOKENS, *tensor.shape) if tensor.per_token else tensor.shape
        if tensor.dtype.startswith("i"):
            inputs[name] = random.integers(-1, 9, shape)
        else:
            inputs[name] = random.normal(size=shape)
            if tensor.role == "weight":
                inputs[name] /= np.sqrt(shape[-1])
            if tensor.per_token:
                inputs[name][1] = np.round(inputs[name][1])
                inputs[name].reshape(TOKENS, -1)[2, 0] = np.nan
    return {name: value for name, value in inputs.items() if name not in kernel.outputs}


def run_on(target, folder, spec, name):
    """The oracle's kernel, random inputs for it, and the target's outputs with their types."""
    kernel = Kernel(spec, name)
    source, result = folder / "in.safetensors", folder / "out.safetensors"
    types = {name: tensor.dtype for name, tensor in kernel.tensors.items()}
    write_tensors(source, inputs_for(kernel, np.random.default_rng(0)), types)
    kgen("run", spec, "-k", name, "-t", target, "-i", source, "-o", result, "--tokens", TOKENS)
    return kernel, read_tensors(source)[0], *read_tensors(result)


def check_interpreter(folder, spec, name):
    kernel, inputs, outputs, types = run_on("f64", folder, spec, name)
    assert types == {output: kernel.tensors[output].dtype for output in kernel.outputs}
    for token in range(TOKENS):
        for output, exact in kernel.run_token(inputs, token).items():
            got, where = outputs[output][token], f"{output}, token {token}, in\n{spec.read_text()}"
            with np.errstate(over="ignore"):
                want = rounded(exact, types[output])
            # Two f64 evaluations differ by so little that at most the last bit of an f32 can flip.
            tolerance = 2.0**-23 if types[output] == "f32" else 0
            np.testing.assert_allclose(got, want, rtol=tolerance, atol=1e-13, err_msg=where)


@pytest.mark.parametrize(("spec", "name"), SHIPPED, ids=[name for _, name in SHIPPED])
def test_the_shipped_specs(tmp_path, spec, name):
    check_interpreter(tmp_path, spec, name)
    kernel, inputs, outputs, _ = run_on("cpu", tmp_path, spec, name)
    assert judge(kernel, inputs, outputs)[0] == []
    first = kernel.outputs[0]
    assert judge(kernel, inputs, outputs | {first: outputs[first] + 1})[0]


def test_random_specs(tmp_path):
    run(BUILD / "bin" / "kgen-fuzz", "--seeds", "0..249", "--write", tmp_path)
    checked = 0
    for spec in sorted(tmp_path.glob("*.kgen")):
        text = re.sub(r": [iu]8", ": i32", spec.read_text()).replace(": f8e4m3", ": f16")
        if not re.search(NEWER_FEATURES, text):
            spec.write_text(text)
            check_interpreter(tmp_path, spec, spec.stem)
            checked += 1
    assert checked > 60
