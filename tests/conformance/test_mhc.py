"""Inputs that have broken other engines' mHC kernels, with the right results written out."""

import numpy as np
import pytest
from calls import Call, Layout, assert_same_bits
from catalogue import POST, POST_PRE, PRE, shipped
from numpy.testing import assert_allclose, assert_array_equal
from samples import sample, select, token_count

on = pytest.mark.builds


def streams(*values):
    return np.array(values)[:, None]


@on(*POST)
def test_comb_is_not_transposed(kernel):
    got = kernel.values(3, residual=streams(1, 2, 3, 4), comb=np.roll(np.eye(4), 1, axis=1))["next"]
    assert_array_equal(got, np.broadcast_to(streams(4, 1, 2, 3), got.shape))


@on(*PRE)
def test_the_mean_square_covers_every_stream(kernel):
    got = kernel.values(3, residual=1, fn=1 / kernel.tensors[0].elements, scale=1)
    assert_allclose(got["post"], 1.4621, rtol=7e-5)


@on(*PRE)
def test_the_epsilon_is_kept(kernel):
    got = kernel.values(3, residual=1, scale=1, base=[-30] * 4 + [0] * 20)
    assert_allclose(got["y"], 4e-6, rtol=2**-8)


@on(shipped("telechat4_mhc_head"))
def test_rounding_is_to_even(kernel):
    assert_array_equal(kernel.values(3, residual=streams(1, 1, 1 + 2**-7, 1 + 2**-7))["y"], 1.0)


@on(*POST_PRE)
@pytest.mark.few_plans
def test_many_runs_give_the_same_bits(kernel, repeats):
    inputs, judged = sample(kernel.tensors, "random"), token_count(kernel.tensors)
    order = np.arange(512) % judged
    want = select(kernel.tensors, kernel.run(inputs, judged), order)
    written = [tensor for tensor in kernel.tensors if tensor.written]
    with Call(kernel, select(kernel.tensors, inputs, order), 512) as call:
        for run in range(repeats):
            call.launch()
            got = {t.name: call.output(t, call.buffers[t.name].download()) for t in written}
            assert_same_bits(got, want, f"run {run}")


@on(PRE[0], POST_PRE[0])
@pytest.mark.targets("xpu")
@pytest.mark.parametrize(
    "layout", [Layout(padding=8), Layout(misalignment=8)], ids=["stride", "pointer"]
)
def test_rows_that_are_aligned_too_little_for_blocks(kernel, layout):
    count = 17
    order = np.arange(count) % token_count(kernel.tensors)
    inputs = select(kernel.tensors, sample(kernel.tensors, "random"), order)
    want = kernel.run(inputs, count)
    for plan in kernel.plans:
        got = kernel.run(inputs, count, plan=plan, layout=layout)
        assert_same_bits(got, want, plan.schedule.decode())
