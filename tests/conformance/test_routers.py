"""Inputs that have broken other engines' routers, with the right results written out."""

import numpy as np
import pytest
from calls import Call, Layout, assert_same_bits
from catalogue import (
    DEEPSEEK,
    DEEPSEEK_TINY,
    HASH,
    INKLING,
    INKLING_BF16,
    INKLING_F16,
    TOPK,
    TOPK_60,
    TOPK_512,
    TOPK_LONG,
    shipped,
)
from devices import upload
from numpy.testing import assert_allclose, assert_array_equal
from outcomes import inapplicable, slow
from samples import sample, select

on = pytest.mark.builds
SCALES = {"route_scale": 8, "global_scale": 1}


def vector(size, fill=0.0, at=None):
    values = np.full(size, fill, np.float32)
    for index, value in (at or {}).items():
        values[index] = value
    return values


def each_token(got, want):
    assert_array_equal(got, np.broadcast_to(want, got.shape))


@on(TOPK)
def test_a_row_of_nan_leaves_the_others_alone(kernel):
    logits = np.random.RandomState(0).standard_normal((5, 128))
    clean = kernel.values(5, logits=logits)
    logits[2] = np.nan
    got = kernel.values(5, logits=logits)
    assert_array_equal(got["ids"][2], range(8))
    for name in got:
        assert_array_equal(np.delete(got[name], 2, 0), np.delete(clean[name], 2, 0))


@on(INKLING)
def test_a_winner_does_not_win_again_among_minus_infinities(kernel):
    got = kernel.values(3, bias=vector(256, -np.inf, {2: 0}), **SCALES)
    each_token(got["ids"], [2, 0, 1, 3, 4, 5])


@on(INKLING, INKLING_BF16)
@pytest.mark.parametrize("logit", [-100, -1e8])
def test_weights_survive_underflow(kernel, logit):
    got = kernel.values(3, logits=logit, **SCALES)
    assert_allclose(np.hstack([got["weights"], got["shared"]]), 1.0, rtol=5e-5)


@on(INKLING, INKLING_BF16, INKLING_F16)
def test_a_dominating_sink_takes_all_the_weight(kernel):
    got = kernel.values(3, logits=vector(258, -60, {257: 60}), **SCALES)
    each_token(got["ids"], range(6))
    assert_allclose(got["shared"][:, 1], 8.0, rtol=5e-5)
    assert np.all((got["weights"] >= 0) & (got["weights"] < 1e-20))


@on(INKLING_BF16, INKLING_F16)
def test_the_bias_keeps_its_precision(kernel):
    got = kernel.values(3, bias=vector(256, at={0: 7.0, 1: 7.01}), **SCALES)
    each_token(got["ids"], [1, 0, 2, 3, 4, 5])


@on(DEEPSEEK)
def test_the_epsilon_is_kept(kernel):
    assert_allclose(kernel.values(3, logits=-50)["weights"], 0.04177, rtol=2e-4)


@on(DEEPSEEK)
@pytest.mark.parametrize("tokens", [1, 33, 4096])
def test_ties_go_to_the_lower_index(kernel, tokens):
    each_token(kernel.values(tokens)["ids"], range(8))


@on(DEEPSEEK_TINY)
def test_a_dropped_group_loses_to_negative_scores(kernel):
    each_token(kernel.values(3, bias=[-1, -1, -2, -2])["ids"], [0, 1])


@on(HASH)
@pytest.mark.sanitizer
def test_a_token_outside_the_table_reads_nothing(kernel):
    got = kernel.values(4, token=[-1, 999, 1000, -(2**31)], table=7)
    assert_array_equal(got["ids"], np.repeat([[-1], [7], [-1], [-1]], 6, 1))
    assert_allclose(got["weights"], np.repeat([[0], [0.25], [0], [0]], 6, 1), rtol=5e-5)


@on(TOPK)
def test_one_ulp_is_not_a_tie(kernel):
    got = kernel.values(3, logits=vector(128, at={0: 1, 1: 1 + 2.0**-23}))
    each_token(got["ids"], [1, 0, 2, 3, 4, 5, 6, 7])


@on(TOPK)
def test_subnormals_zeros_and_nan_rank_in_order(kernel):
    ranked = {9: 3e-45, 8: 1.5e-45, 3: -0.0, 5: 0.0, 7: -1.5e-45, 100: -np.inf}
    got = kernel.values(3, logits=vector(128, np.nan, ranked))
    each_token(got["ids"], [*ranked, 0, 1])


@on(TOPK_60)
def test_large_padding_is_not_picked(kernel):
    inputs = select(kernel.tensors, sample(kernel.tensors, "random"), slice(9))
    with Call(kernel, inputs, 9, Layout(padding=4)) as call:
        logits = call.buffers["logits"]
        values = logits.image.view(np.float32)
        values[np.isnan(values)] = 1e9
        logits.upload()
        call.launch()
        assert_same_bits(call.outputs(), kernel.run(inputs, 9))


@on(TOPK_512, *TOPK_LONG)
def test_any_expert_can_win(kernel):
    experts = kernel.tensors[0].elements
    assert_array_equal(
        kernel.values(experts, logits=5 * np.eye(experts))["ids"][:, 0], range(experts)
    )


@on(shipped("telechat4_gate"))
def test_padded_tokens_get_no_expert(kernel):
    got = kernel.values(4096, live=4001)
    each_token(got["ids"][:4001], [0, 1, 2, 3, 64])
    assert_allclose(got["weights"][:4001], np.tile([0.25] * 4 + [0.5], (4001, 1)), rtol=5e-5)
    each_token(got["ids"][4001:], -1)
    each_token(got["weights"][4001:], 0)


@on(INKLING, DEEPSEEK, TOPK, HASH)
def test_offsets_have_64_bits(kernel, pytestconfig):
    if pytestconfig.suite.simulated:
        slow("the simulator fills 8 GiB of memory")
    stride, logits, device = 2**30, kernel.tensors[0], kernel.device
    inputs = select(kernel.tensors, sample(kernel.tensors, "random"), slice(3))
    want = kernel.run(inputs, 3)
    try:
        sparse = device.allocate((2 * stride + logits.elements) * logits.width)
    except MemoryError as error:
        pytest.skip(str(error))
    try:
        for token, row in enumerate(inputs["logits"].raw):
            upload(device, sparse + token * stride * logits.width, row)
        for plan in kernel.plans:
            with Call(kernel, inputs, 3, Layout(round_rows_to=64), plan) as call:
                call.store(logits.offset, "Qq", sparse, stride)
                call.launch()
                assert_same_bits(call.outputs(), want, plan.schedule.decode())
    finally:
        device.free(sparse)


@on(TOPK)
def test_the_fences_notice_an_overrun(kernel):
    if not kernel.fence:
        inapplicable("there are no fences")
    with Call(kernel, kernel.inputs(3), 3) as call:
        call.store(0, "q", 4)
        call.launch()
        with pytest.raises(AssertionError, match="stray write"):
            call.outputs()
