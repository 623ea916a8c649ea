"""Each function and conversion over its whole range, element by element.

The language's bound allows an error relative to a row's largest value. These allow none of that.
"""

import math
from pathlib import Path

import numpy as np
import pytest
from harness import kgen
from tensor_files import FLOATS, VALUES, Tensor, differences, read_tensors, write_tensors

SPEC = Path(__file__).with_name("numerics.kgen")
UNAVAILABLE = 3
SMALLEST_NORMAL = 2.0**-126
SPECIALS = [0.0, -0.0, np.inf, -np.inf, np.nan, 3.4e38, -3.4e38, 88.7, -87.3, 1e4, -1e4]


@pytest.fixture(params=["ref", "cpu baseline", "cpu avx2", "cpu avx512", "xpu", "bmg", "cuda"])
def run(request, tmp_path):
    target, _, variant = request.param.partition(" ")
    flags = ["--variant", variant] if variant else ["--simulate"] * (target == "xpu")
    if target == "bmg":
        target, flags = "xpu", ["--simulate=bmg"]

    def run_kernel(name, **tensors):
        write_tensors(tmp_path / "in", tensors)
        files = ["-i", tmp_path / "in", "-o", tmp_path / "out"]
        result = kgen("run", SPEC, "-k", name, "-t", target, *flags, *files, status=None)
        if result.returncode == UNAVAILABLE:
            pytest.skip(result.stderr)
        assert result.returncode == 0, result.stderr
        return read_tensors(tmp_path / "out")[0]

    return run_kernel


def rows(values):
    return np.resize(values, (-(-len(values) // 64), 64))


def test_functions_keep_their_relative_accuracy(run):
    steps = [np.linspace(0.01, 90, 6000), np.linspace(86, 89, 1000)]
    magnitudes = np.concatenate([np.geomspace(2e-38, 3e38, 4000), *steps])
    x = rows(np.concatenate([magnitudes, -magnitudes, SPECIALS]).astype(np.float32))
    got = run("functions", x=Tensor("f32", x))["y"].values
    x = x.astype(np.float64)
    with np.errstate(all="ignore"):
        log_sigmoid = np.minimum(x, 0) - np.log1p(np.exp(-np.abs(x)))
        wanted = [np.exp(x), np.exp(log_sigmoid), log_sigmoid, np.log(x), np.log1p(x), np.tanh(x)]
        wanted += [np.vectorize(math.erf)(x), np.sin(x), np.cos(x)]
        # Scores that differ by 2e-6 must rank rightly, so each may err by half of that.
        for index, want in enumerate(wanted):
            is_subnormal = np.abs(want) < SMALLEST_NORMAL  # These may be flushed.
            for where, slack in ((~is_subnormal, 0), (is_subnormal, SMALLEST_NORMAL)):
                pair = got[:, index][where], want.astype(np.float32)[where]
                np.testing.assert_allclose(*pair, 1e-6, slack, err_msg=f"function {index}")


def test_scores_near_the_smallest_float_keep_their_weights(run):
    got = run("tiny_scores", x=Tensor.of("f32", [[-87, -87]]))["w"].values
    np.testing.assert_allclose(got, 0.481244, 2e-6)


def test_conversions_round_to_nearest_even(run):
    # Every pattern of the top 20 bits is a tie or near one for some format.
    high = np.arange(1 << 16, dtype=np.uint32) << np.uint32(16)
    lows = np.uint32([0, 0x0FFF, 0x1000, 0x3000, 0x7FFF, 0x8000, 0x8001, 0xFFFF])
    x = rows((high[:, None] | lows).ravel().view(np.float32))
    half = np.resize(np.arange(1 << 16, dtype=np.uint16), x.shape).view(np.float16)
    quarter = np.resize(np.arange(256, dtype=np.uint8), x.shape)
    got = run(
        "conversions",
        x=Tensor("f32", x),
        half=Tensor("f16", half),
        quarter=Tensor("f8e4m3", quarter),
    )

    with np.errstate(invalid="ignore"):
        wanted = {
            "as_bf16": Tensor.of("bf16", np.where(np.isnan(x), np.float32("nan"), x)),
            "as_f16": Tensor.of("f16", x),
            "as_f8": Tensor.of("f8e4m3", x),
            "widened": Tensor.of("f32", np.concatenate([half, VALUES["f8e4m3"][quarter]], 1)),
        }
    for name, want in wanted.items():
        assert not len(differences(got[name], want)), name


def test_exact_quotients_are_exact_and_huge_divisors_work(run):
    factors = np.arange(1, 2001) * 49.0
    by = np.concatenate([factors, [2.0**28]])  # The last, times 1e30, has a subnormal reciprocal.
    multiples = np.where(by[:, None] < 1e6, np.arange(64) - 20, 0.5)
    got = run("quotients", x=Tensor.of("f32", multiples * by[:, None]), by=Tensor.of("f32", by))
    exact = np.concatenate([multiples, multiples * by[:, None] / 49], 1)
    np.testing.assert_array_equal(got["whole"].values[:-1], exact[:-1])
    np.testing.assert_allclose(got["ratio"].values, multiples, 1e-6)


def test_stored_quotients_have_the_bits_of_f32_division(run):
    random = np.random.RandomState(0)
    count = 2000
    by = (random.uniform(1, 2, count) * 2.0 ** random.randint(-120, 100, count)).astype(np.float32)
    by = np.concatenate([by, -by[:8], np.float32([2 - 2**-23, 0, np.inf, np.nan])])
    with np.errstate(all="ignore"):
        # Quotients at and beside the ties of each type: multiples of 1/16 to 1/4096.
        ties = random.randint(-8192, 8192, (len(by), 64)) * 2.0 ** random.randint(-12, -3, 64)
        x = (ties * np.nan_to_num(by[:, None], nan=1, posinf=1)).astype(np.float32)
        x[:, :4] = [0, -0.0, np.inf, np.nan]
        x[np.abs(x) < 49 * SMALLEST_NORMAL] *= 0
        got = run("stored_quotients", x=Tensor("f32", x), by=Tensor("f32", by))
        quotient = x / by[:, None]
        wanted = {f"as_{type}": Tensor.of(type, quotient) for type in FLOATS}
        wanted["as_f4e2m1"] = Tensor.of("f4e2m1", np.where(np.isnan(quotient), 6, quotient))
        wanted["as_i8"] = Tensor.of("i8", np.nan_to_num(np.clip(np.rint(quotient), -128, 127)))
        wanted["by_constant"] = Tensor("f32", x / np.float32(49))
    for name, want in wanted.items():
        assert not len(differences(got[name], want)), name


def test_every_nan_has_one_pattern(run):
    x = rows(np.uint32([0xFFC00000, 0x7FFFFFFF, 0x7F800001, 0x7F800000]).view(np.float32))
    nan, infinity = 0x7FC00000, 0x7F800000
    want = [nan, nan, nan, infinity] * 32 + [nan] * 64
    np.testing.assert_array_equal(run("patterns", x=Tensor("f32", x))["y"].values, [want])


def test_integers_outgrow_32_bits(run):
    ends = [-(2**31), -1, 1, 2**31 - 1]
    a, b = (side.reshape(-1, 1) for side in np.meshgrid(ends, ends))
    got = run("wide_integers", a=Tensor.of("i32", a), b=Tensor.of("i32", b))["y"].values
    assert got.tolist() == np.hstack([a + b, a - b, a * b, -a, abs(a), a << 1, a // b]).tolist()


def test_the_error_of_a_sum_does_not_grow_with_its_length(run):
    got = run("long_sum", x=Tensor.of("f32", np.full((1, 2**20), 0.1)))["y"].values
    assert got == pytest.approx(0.1 * 2**20, rel=5e-6)
