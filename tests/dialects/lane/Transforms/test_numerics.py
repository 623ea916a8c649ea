"""Each function and conversion over its whole range, element by element.

The language's bound allows an error relative to a row's largest value. These allow none of that.
"""

import math
from pathlib import Path

import numpy as np
import pytest
from harness import kgen
from tensor_files import F8_VALUES, Tensor, differences, read_tensors, write_tensors

SPEC = Path(__file__).with_name("numerics.kgen")
UNAVAILABLE = 3
SPECIALS = [0.0, -0.0, np.inf, -np.inf, np.nan, 3.4e38, -3.4e38, 88.7, -87.3, 1e4, -1e4]


@pytest.fixture(params=["ref", "cpu baseline", "cpu avx2", "cpu avx512", "xpu", "cuda"])
def run(request, tmp_path):
    target, _, variant = request.param.partition(" ")
    flags = ["--variant", variant] if variant else ["--simulate"] * (target == "xpu")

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
    magnitudes = np.concatenate([np.geomspace(1e-30, 3e38, 4000), np.linspace(0.01, 90, 6000)])
    x = rows(np.concatenate([magnitudes, -magnitudes, SPECIALS]).astype(np.float32))
    got = run("functions", x=Tensor("f32", x))["y"].values
    x = x.astype(np.float64)
    with np.errstate(all="ignore"):
        log_sigmoid = np.minimum(x, 0) - np.log1p(np.exp(-np.abs(x)))
        wanted = [np.exp(x), np.exp(log_sigmoid), log_sigmoid, np.log(x), np.log1p(x), np.tanh(x)]
        wanted += [np.vectorize(math.erf)(x), np.sin(x), np.cos(x)]
        # Scores that differ by 2e-6 must rank rightly, so each may err by half of that.
        for index, want in enumerate(wanted):
            np.testing.assert_allclose(
                got[:, index], want.astype(np.float32), 1e-6, 2.5e-38, err_msg=f"function {index}"
            )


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
        is_nan, magnitude = np.isnan(x), np.abs(x.astype(np.float64))
        middles = (F8_VALUES[:126].astype(np.float64) + F8_VALUES[1:127]) / 2
        below, above = (np.searchsorted(middles, magnitude, side) for side in ("left", "right"))
        f8 = np.where(is_nan, 127, np.where(below % 2, above, below)) + 128 * np.signbit(x)
        wanted = {
            "as_bf16": Tensor.of("bf16", np.where(is_nan, np.float32("nan"), x)),
            "as_f16": Tensor.of("f16", x),
            "as_f8": Tensor("f8e4m3", f8.astype(np.uint8)),
            "widened": Tensor.of("f32", np.concatenate([half, F8_VALUES[quarter]], 1)),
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


def test_every_nan_has_one_pattern(run):
    x = rows(np.uint32([0xFFC00000, 0x7FFFFFFF, 0x7F800001, 0x7F800000]).view(np.float32))
    nan, infinity = 0x7FC00000, 0x7F800000
    want = [nan, nan, nan, infinity] * 32 + [nan] * 64
    np.testing.assert_array_equal(run("patterns", x=Tensor("f32", x))["y"].values, [want])
