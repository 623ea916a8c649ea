"""Follows each help line that gives a formula, and compares the result with NumPy's."""

import math
import re
from pathlib import Path

import numpy as np
import pytest
from harness import kgen
from numpy.testing import assert_allclose, assert_array_equal
from tensor_files import Tensor, read_tensors, write_tensors

X = np.float32([[0.5, -2.5, 1e-9, 8, 0], [127.6, -300, 0.25, 255.5, 3]]).astype(np.float64)
FUNCTIONS = {
    "exp10": lambda x: 10**x,
    "expm1": np.expm1,
    "log10": np.log10,
    "ln": np.log,
    "tan": np.tan,
    "sinh": np.sinh,
    "cosh": np.cosh,
    "fabs": np.fabs,
    "sign": np.sign,
    "square": np.square,
    "reciprocal": np.reciprocal,
    "trunc": np.trunc,
    "rint": np.rint,
    "isnan": np.isnan,
    "isinf": np.isinf,
    "isfinite": np.isfinite,
    "relu": lambda x: np.maximum(x, 0),
    "relu6": lambda x: np.clip(x, 0, 6),
    "gelu": np.vectorize(lambda x: x * math.erfc(-x / math.sqrt(2)) / 2),
    "swish": lambda x: x / (1 + np.exp(-x)),
    "mish": lambda x: x * np.tanh(np.logaddexp(0, x)),
    "expit": lambda x: 1 / (1 + np.exp(-x)),
    "logit": lambda x: np.log(x / (1 - x)),
    "softmin": lambda x: np.exp(-x) / np.exp(-x).sum(-1, keepdims=True),
    "log_softmax": lambda x: x - np.logaddexp.reduce(x, -1, keepdims=True),
    "sort": np.sort,
    "argsort": np.argsort,
    "argmin": np.argmin,
    "len": len,
    "numel": np.size,
}


def run_spec(output, expression, status=0):
    Path("a.kgen").write_text(
        f"kernel a() {{\n  in x: f32[T, 2, 5]\n  out y: {output}\n  y = {expression}\n}}\n"
    )
    write_tensors("in", {"x": Tensor.of("f32", [X])})
    return kgen("run", "a.kgen", "-t", "f64", "-i", "in", "-o", "out", status=status)


def result_of_advice(output, expression):
    advice = re.search(r"^help: .*write ([^;\n]*)", run_spec(output, expression, 1).stderr, re.M)
    run_spec(output, advice[1])
    return read_tensors("out")[0]["y"].values[0]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_formula_gives_the_function(here, name):
    with np.errstate(all="ignore"):
        want = np.float32(FUNCTIONS[name](X))
    output = f"f32[{', '.join(['T', *map(str, want.shape)])}]"
    assert_allclose(result_of_advice(output, f"{name}(x)"), want, rtol=1e-6, atol=1e-37)


@pytest.mark.parametrize(("name", "kind"), [("i8", np.int8), ("u8", np.uint8), ("i32", np.int32)])
def test_the_advice_for_an_integer_output_does_not_wrap(here, name, kind):
    want = np.clip(np.rint(X), np.iinfo(kind).min, np.iinfo(kind).max)
    assert_array_equal(result_of_advice(f"{name}[T, 2, 5]", "x"), want)


@pytest.mark.parametrize(
    "options",
    [
        "-t gpu",
        "-t cpu --variant avx",
        "-t cuda --variant sm89",
        "-t cpu --schedule tokens=3",
        "--check-all",
        "-D K2=1",
        "-k gate2",
    ],
)
def test_a_near_miss_on_the_command_line_is_refused_without_a_guess(here, options):
    result = kgen("build", "gate.kgen", "-o", "out", *options.split(), status=None)
    assert result.returncode in (1, 2)
    assert "did you mean" not in result.stderr
