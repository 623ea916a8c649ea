"""Kernels that a GPU runs piece by piece."""

import numpy as np
import pytest
from calls import Call, assert_same_bits
from catalogue import PIECES_IN_ROUNDS, RUN_TIME_STATISTICS, STATISTICS, VOCABULARY
from numpy.testing import assert_allclose, assert_array_equal
from samples import Pick

on = pytest.mark.builds


@on(*STATISTICS, *RUN_TIME_STATISTICS)
@pytest.mark.sanitizer
def test_masked_pieces_add_nothing(kernel):
    length = kernel.tensors[0].elements
    x = np.random.RandomState(0).standard_normal((4, length)).astype(np.float32)
    x[0, :-1] = -np.inf
    x[1, 5:] = -np.inf
    x[2, 1000:20000] = -np.inf
    x[3, :2048] -= 1e30
    got = kernel.values(len(x), x=x)
    lse = np.logaddexp.reduce(x.astype(np.float64), axis=1)
    assert_allclose(got["lse"], lse, rtol=1e-6)
    assert_allclose(got["p"], np.exp(x - lse[:, None]), rtol=1e-5)


@on(*STATISTICS, *RUN_TIME_STATISTICS)
def test_the_first_maximum_or_nan_wins_across_pieces(kernel):
    length = kernel.tensors[0].elements
    x = np.zeros((5, length), np.float32)
    x[0, [1023, 1024, -1]] = 1
    x[1, -1] = 1
    x[2] = -np.inf
    x[3, [7, 9000, 20000]] = np.inf, np.nan, np.nan
    x[4, :3000] = -0.0
    got = kernel.values(len(x), x=x)
    assert_array_equal(got["top"], x.argmax(axis=1))
    assert_array_equal(got["ties"], (x == x.max(axis=1, keepdims=True)).sum(axis=1))


@on(*PIECES_IN_ROUNDS)
@pytest.mark.targets("xpu", "cuda")
@pytest.mark.sanitizer
def test_each_round_takes_other_pieces(kernel, judge):
    pick = Pick("random", 3)
    judge(kernel, pick, kernel.run(pick.inputs(kernel.tensors), pick.count))


@on(*STATISTICS, VOCABULARY[0])
@pytest.mark.targets("xpu", "cuda")
@pytest.mark.sanitizer
def test_a_long_row_needs_no_workspace(kernel):
    inputs = Pick("random", 3).inputs(kernel.tensors)
    with Call(kernel, inputs, 3) as call:
        assert call.workspace.size > 0
        call.store(kernel.descriptor.workspace_offset, "QQ", 0, 0)
        call.launch()
        assert_same_bits(call.outputs(), kernel.run(inputs, 3), "with no workspace")
