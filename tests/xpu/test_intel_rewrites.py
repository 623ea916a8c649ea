"""Intel's compiler rewrites some patterns into code that gives other results. Ours must survive."""

import itertools
import json
import os

import numpy as np
import pytest
from harness import kgen
from tensor_files import Tensor, read_tensors, write_tensors

ON_BMG = ["-t", "xpu", "--simulate=bmg"]
FLOATS = [np.nan, np.inf, -np.inf, 0, -0.0, 1, -1, 0.5, 2, -2.5, 49, 255.5, -300, 65536, 3e9, -3e9]
INTEGERS = [0, 1, -1, 2, 3, -7, 127, 128, 255, 256, -129, 65535, 2**24 + 1, 2**31 - 1, -(2**31), 31]

# Each is exact in f32 or rounded once, for every pair of the values above.
ON_FLOATS = [
    # Saturation
    "clamp(a, 0, 1)",
    "clamp(a * b, 0, 1)",
    "maximum(minimum(a, 1), 0)",
    "minimum(1, maximum(0, a))",
    "where(a < 0, 0, where(a > 1, 1, a))",
    "where(a > 1, 1, where(a <= 0, 0, a))",
    "where(a >= 0, where(a <= 1, a, 1), 0)",
    "where(a > 0, minimum(a, 1), 0)",
    "minimum(where(a < 0, 0, a), 1)",
    "minimum(where(a > 0, a, 0), 1)",
    "maximum(where(a < 1, a, 1), 0)",
    "clamp(f16(a), 0, 1)",
    "f16(clamp(a, 0, 1))",
    "clamp(a, -1, 1)",
    "clamp(a, 0, b)",
    "i32(clamp(a, 0, 255))",
    "i32(clamp(round(a), -128, 127))",
    # Minima, maxima and magnitudes
    "maximum(a, 0)",
    "minimum(a, 1)",
    "maximum(a, b)",
    "minimum(-a, abs(b))",
    "where(a < b, a, b)",
    "where(a > b, a, b)",
    "where(a >= b, b, a)",
    "where(~(a < b), a, b)",
    "where(a < 0, 0, a)",
    "where(a < 1, a, 1)",
    "where(a == b, a, b)",
    "where(a != a, b, a)",
    "bits(where(a < 0, -a, a))",
    "bits(where(a >= 0, a, -a))",
    "bits(where(a == 0, 0, a))",
    "bits(where(a != 0, a, 0))",
    # Comparisons
    "f32(~(a < b))",
    "f32((a < b) | (a >= b))",
    "f32(a - b == 0)",
    "f32(a - b < 0)",
    "f32(a + b >= 0)",
    "f32(a * b != 0)",
    "f32(abs(a) >= 0)",
    "f32(-a < b) * a",
    "where(a > 0, 1, 0) * b",
    "f32(a > 0) - f32(a < 0)",
    # Identities that fail for infinities or signed zeros
    "bits(0 - a)",
    "bits(0 - a * b)",
    "bits(a + 0)",
    "bits(a - 0)",
    "bits(a * 0)",
    "bits(a * b + 0)",
    "bits(-(a - b))",
    "bits(-(a + b))",
    "bits(-a - b)",
    "bits(0 / a)",
    "a - a",
    "round(a / a)",
    "f32(sigmoid(a / a) > 0.5)",
    "f32(a * (1 / a) > 0.5)",
    "f32(a + 65536 > 65536.001)",
    "(a + b) - b * 0",
    # Rounding
    "a - floor(a)",
    "bits(floor(a))",
    "bits(round(a))",
    "f32(i32(a))",
    "i32(floor(a))",
    "f16(a)",
    "bf16(a)",
    "f16(f16(a) + f16(b))",
    "bf16(bf16(a) + bf16(b))",
    "bits(bf16(a * b))",
    "bits(bf16(-a))",
    "bits(bf16(a * 1e-39))",
    "f8e4m3(a)",
    "floor(sqrt(a))",
    "bits(sqrt(a * 0))",
    "f32(sqrt(abs(a)) == 7)",
    "floor(a * 3 / 3)",
]
ON_INTEGERS = [
    "a // b",
    "a % b",
    "a // b + (a + 1) // b",
    "a % b + (a + 1) % b",
    "(a & 0xffff) // (b & 0xff)",
    "a // 7 + a % 641",
    "a * b",
    "(a * b) >> 32",
    "(a & 0xffffffff) * (b & 0xffff)",
    "clamp(a + b, -2147483648, 2147483647)",
    "clamp(a, -128, 127)",
    "clamp(a, 0, 255)",
    "abs(a)",
    "-a",
    "(a << 7) | ((a & 0xffffffff) >> 25)",
    "(a >> 8) & 0xff",
    "where(a < b, a, b)",
    "where(a + b < a, 1, 0)",
    "bits(f32(a))",
    "bits(f32(a * b))",
]


@pytest.fixture(scope="module", autouse=True)
def _executor():
    device = json.loads(kgen("devices", "--simulate=bmg", "--json").stdout)[0]
    if not device["available"]:
        pytest.skip(device["details"])


def outputs(folder, spec, inputs, *options, math="worst"):
    (folder / "spec.kgen").write_text(spec)
    write_tensors(folder / "in", inputs)
    environment = os.environ | {"KGEN_SIM_MATH": math}
    kgen("run", "spec.kgen", "-i", "in", "-o", "out", *options, cwd=folder, env=environment)
    return {name: tensor.raw for name, tensor in read_tensors(folder / "out")[0].items()}


def spec_of(expressions, type):
    """Each expression has operands of its own, since a second use can hide a pattern."""
    lines = [f"in x: {type}[T, {len(expressions)}, 2]"]
    for n, expression in enumerate(expressions):
        is_integer = type == "i32" or expression.startswith(("bits", "i32"))
        lines.insert(1, f"out y{n}: {'i64' if is_integer else 'f32'}[T]")
        lines += [f"a = x[{n}, 0]", f"b = x[{n}, 1]", f"y{n} = {expression}"]
    return "\n".join(["kernel patterns() {", *lines, "}"])


@pytest.mark.parametrize("math", ["low", "high"])
@pytest.mark.parametrize(
    ("all_expressions", "type", "values"),
    [(ON_FLOATS, "f32", np.float32(FLOATS)), (ON_INTEGERS, "i32", np.int32(INTEGERS))],
    ids=["floats", "integers"],
)
def test_edge_values_give_what_the_reference_does(tmp_path, all_expressions, type, values, math):
    pairs = np.array(list(itertools.product(values, repeat=2)))
    faults = []
    for first in range(0, len(all_expressions), 20):
        expressions = all_expressions[first : first + 20]
        spec = spec_of(expressions, type)
        inputs = {"x": Tensor(type, np.repeat(pairs[:, None], len(expressions), axis=1))}
        got = outputs(tmp_path, spec, inputs, *ON_BMG, math=math)
        want = outputs(tmp_path, spec, inputs, "-t", "ref")
        for n, expression in enumerate(expressions):
            x, y = got[f"y{n}"], want[f"y{n}"]
            wrong = np.flatnonzero((x != y) & ~(np.isnan(x) & np.isnan(y)))
            faults += [f"{expression} of {pairs[i]} is {x[i]}, not {y[i]}" for i in wrong[:1]]
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("math", ["low", "high"])
def test_the_root_of_a_square_is_exact(tmp_path, math):
    spec = "kernel root() {\n in x: f32[T]\n out y: f32[T]\n y = floor(sqrt(x))\n}"
    roots = np.arange(4096, dtype=np.float32)
    inputs = {"x": Tensor("f32", np.concatenate([roots**2, roots[1:2048] ** 2 - 1]))}
    got = outputs(tmp_path, spec, inputs, *ON_BMG, math=math)["y"]
    assert np.array_equal(got, np.concatenate([roots, roots[:2047]]))


@pytest.mark.parametrize("width", [32, 64, 128])
def test_a_sum_has_the_same_bits_in_teams_of_any_size(tmp_path, width):
    spec = f"kernel total() {{\n in x: f32[T, {width}]\n out y: f32[T]\n y = sum(x)\n}}"
    x = np.random.default_rng(1).standard_normal((4096, width), np.float32)
    few = outputs(tmp_path, spec, {"x": Tensor("f32", x[:64])}, *ON_BMG)["y"]
    many = outputs(tmp_path, spec, {"x": Tensor("f32", x)}, *ON_BMG)["y"]
    assert np.array_equal(few, many[:64])


@pytest.mark.parametrize(
    "pair",
    [
        "topk(x[:2], 2)",
        "concat(i, (i + 1) & 255)",
        "concat(where(i > 9, 1, 0), where(i > 9, 0, 1))",
    ],
)
def test_positions_that_wrap_are_not_neighbours(tmp_path, pair):
    spec = f"""kernel pick() {{
      in x: f32[T, 256]
      in i: u8[T]
      out y: f32[T, 2]
      out same: u8[T]
      y = x[{pair}]
      same = i
    }}"""
    x = np.random.default_rng(1).standard_normal((256, 256), np.float32)
    inputs = {"x": Tensor("f32", x), "i": Tensor("u8", np.arange(256, dtype=np.uint8))}
    got = outputs(tmp_path, spec, inputs, *ON_BMG, "--schedule", "lanes=1,group=128")["y"]
    assert np.array_equal(got, outputs(tmp_path, spec, inputs, "-t", "f64")["y"])
