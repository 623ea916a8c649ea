"""Holds the interpreter and compiled code to an independent evaluation of the language in NumPy."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest
from evaluation import Kernel
from harness import BUILD, SPECS, kgen, run
from oracle import judge
from storage import is_float, read_tensors, rounded, write_tensors

TOKENS = 6
HEIGHT = 40
SIZES = {"H": "96", "D": "20", "HEADS": "3", "PAGE": "4", "V": "5000"}
SHIPPED = [
    (spec, name)
    for spec in sorted([*SPECS.glob("*.kgen"), *SPECS.glob("serving/*.kgen")])
    for name in re.findall(r"^kernel (\w+)", spec.read_text(), re.MULTILINE)
]


def inputs_for(kernel, random):
    inputs = {}
    for name, tensor in kernel.tensors.items():
        shape = {"T": (TOKENS,), "?": (HEIGHT,), None: ()}[tensor.leading] + tensor.shape
        if tensor.role == "out" or (tensor.optional and random.random() < 0.4):
            continue
        if tensor.dtype == "bool":
            inputs[name] = random.random(shape) < 0.5
        elif not is_float(tensor.dtype):
            is_slot = shape == (TOKENS,)
            inputs[name] = (
                random.permutation(10)[:TOKENS] - 1 if is_slot else random.integers(-1, 9, shape)
            )
        else:
            # A negative epsilon could make every output NaN.
            inputs[name] = random.normal(size=shape) if shape else random.random()
            if tensor.role == "weight":
                inputs[name] /= np.sqrt(shape[-1])
            if tensor.per_token:
                inputs[name][1] = np.round(inputs[name][1])
                inputs[name].reshape(TOKENS, -1)[2, 0] = np.nan
    return inputs


def run_on(target, folder, spec, name):
    """The oracle's kernel, random inputs for it, and the target's outputs with their types."""
    head = re.search(rf"kernel {name}\((.*?)\) *{{", spec.read_text(), re.DOTALL)[1]
    opened = re.findall(r"(\w+) = (?:\[|\d+ ?\.\.)", head)
    sizes = SIZES | dict(re.findall(r"(\w+)_AT = (\d+)", head))
    kernel = Kernel(spec, name, {each: sizes[each] for each in opened if each in sizes})
    source, result = folder / "in.safetensors", folder / "out.safetensors"
    types = {name: tensor.dtype for name, tensor in kernel.tensors.items()}
    inputs = inputs_for(kernel, np.random.default_rng(0))
    for each in opened:
        value = kernel.parameters[each]
        inputs[each], types[each] = (
            (np.zeros(2), value) if isinstance(value, str) else (value, "i64")
        )
    write_tensors(source, inputs, types)
    kgen("run", spec, "-k", name, "-t", target, "-i", source, "-o", result, "--tokens", TOKENS)
    return kernel, read_tensors(source)[0], *read_tensors(result)


def evaluate(kernel, inputs):
    """Where tokens write one element, the last one wins, as in the interpreter."""
    tables = {
        n: inputs[n].copy()
        for n in kernel.outputs
        if kernel.tensors[n].leading == "?" and n in inputs
    }
    kernel.start_call(inputs, TOKENS)
    rows, writes = [], []
    for token in range(TOKENS):
        rows.append(kernel.run_token(inputs, token))
        writes += kernel.writes
    for write in sorted(writes, key=lambda write: not write.fills):
        if write.name in tables:
            inside = write.positions >= 0
            tables[write.name].reshape(-1)[write.positions[inside]] = write.values[inside]
    return tables | {
        name: np.stack([row[name] for row in rows]) if kernel.tensors[name].per_token else value
        for name, value in rows[0].items()
        if name in kernel.given
    }


def check_interpreter(folder, spec, name):
    kernel, inputs, outputs, types = run_on("f64", folder, spec, name)
    exact = evaluate(kernel, inputs)
    assert types == {output: kernel.tensors[output].dtype for output in exact}
    for output, value in exact.items():
        got, want = outputs[output], rounded(value, types[output])
        # Two f64 evaluations differ by so little that at most the last bit of an f32 can flip.
        tolerance = 2.0**-23 if types[output] == "f32" else 0
        where = f"{output} in\n{spec.read_text()}"
        np.testing.assert_allclose(
            got, want, rtol=tolerance, atol=1e-13, err_msg=where, strict=True
        )


@pytest.mark.parametrize(("spec", "name"), SHIPPED, ids=[name for _, name in SHIPPED])
def test_the_shipped_specs(tmp_path, spec, name):
    check_interpreter(tmp_path, spec, name)
    kernel, inputs, outputs, _ = run_on("cpu", tmp_path, spec, name)
    assert judge(kernel, inputs, outputs)[0] == []
    for output in kernel.outputs:
        assert judge(kernel, inputs, outputs | {output: 2 * outputs[output] + 1})[0], output


def test_the_command_reads_the_parameters_off_the_tensors(tmp_path):
    spec = SPECS / "serving" / "conv_update.kgen"
    run_on("cpu", tmp_path, spec, "conv_update")
    files = [tmp_path / "in.safetensors", tmp_path / "out.safetensors"]
    command = [sys.executable, Path(__file__).with_name("oracle.py"), spec]
    assert "conv_update: 0 faults" in run(*command, *files).stdout
    assert "token 0, x: at" in run(*command, files[0], files[0], status=1).stdout


def test_random_specs(tmp_path):
    run(BUILD / "bin" / "kgen-fuzz", "--seeds", "0..249", "--write", tmp_path)
    specs = sorted(tmp_path.glob("*.kgen"))
    assert len(specs) == 250
    for spec in specs:
        check_interpreter(tmp_path, spec, spec.stem)
