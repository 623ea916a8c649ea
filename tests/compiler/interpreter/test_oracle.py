"""Holds the interpreter to an independent evaluation of the language in NumPy."""

import re
import sys

import numpy as np
import pytest
from harness import BUILD, kgen, run

TOKENS = 6
NEWER_FEATURES = r"\b(inout|round|floor|erf|sin|cos|argmax|cumsum|bool)\b|(i32|f8e4m3)\(|\?"


@pytest.fixture(scope="module")
def oracle(shared):
    sys.path.insert(0, str(shared))
    return pytest.importorskip("oracle")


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


def check(oracle, folder, spec, name):
    kernel = oracle.Kernel(spec, name)
    source, result = folder / "in.safetensors", folder / "out.safetensors"
    types = {name: tensor.dtype for name, tensor in kernel.tensors.items()}
    oracle.write_tensors(source, inputs_for(kernel, np.random.default_rng(0)), types)
    kgen("run", spec, "-k", name, "-t", "f64", "-i", source, "-o", result, "--tokens", TOKENS)
    inputs, (outputs, stored_types) = oracle.read_tensors(source)[0], oracle.read_tensors(result)
    assert stored_types == {output: types[output] for output in kernel.outputs}
    for token in range(TOKENS):
        for output, exact in kernel.run_token(inputs, token).items():
            got, where = outputs[output][token], f"{output}, token {token}, in\n{spec.read_text()}"
            with np.errstate(over="ignore"):
                want = oracle.rounded(exact, types[output])
            # Two f64 evaluations differ by so little that at most the last bit of an f32 can flip.
            tolerance = 2.0**-23 if types[output] == "f32" else 0
            np.testing.assert_allclose(got, want, rtol=tolerance, atol=1e-13, err_msg=where)


def test_the_reference_specs(oracle, shared, tmp_path):
    specs = sorted((shared / "specs").glob("*.kgen"))
    assert specs
    for spec in specs:
        for name in re.findall(r"^kernel (\w+)", spec.read_text(), re.MULTILINE):
            check(oracle, tmp_path, spec, name)


def test_random_specs(oracle, tmp_path):
    run(BUILD / "bin" / "kgen-fuzz", "--seeds", "0..249", "--write", tmp_path)
    checked = 0
    for spec in sorted(tmp_path.glob("*.kgen")):
        text = re.sub(r": [iu]8", ": i32", spec.read_text()).replace(": f8e4m3", ": f16")
        if not re.search(NEWER_FEATURES, text):
            spec.write_text(text)
            check(oracle, tmp_path, spec, spec.stem)
            checked += 1
    assert checked > 60
