"""Inputs that have broken the small kernels around an MoE layer, with the right results."""

import numpy as np
import pytest
from catalogue import NARROWED, NO_LIMIT, shipped
from numpy.testing import assert_array_equal
from tensor_files import Tensor, differences

on = pytest.mark.builds


@on(shipped("fp8_group_quant"))
def test_the_quantiser_gives_the_bits_of_f32_division(kernel):
    random = np.random.RandomState(0)
    groups = random.standard_normal((12, 32, 128)) * 2.0 ** random.randint(-40, 40, (12, 32, 1))
    groups[0, 0] = [52, 39, *[0] * 126]
    groups[0, 1] = 0
    groups[1] = random.randint(-56, 57, (32, 128))  # Small integers meet many ties.
    groups = Tensor.of("bf16", groups).values
    got = kernel.run(kernel.inputs(12, x=groups.reshape(12, -1)), 12)

    scales = np.maximum(np.abs(groups).max(axis=2), np.float32(1e-10)) / np.float32(448)
    codes = Tensor.of("f8e4m3", (groups / scales[:, :, None]).reshape(12, -1))
    assert_array_equal(got["q"].values[0, :2], [448, 320])
    assert not len(differences(got["scales"], Tensor("f32", scales)))
    assert not len(differences(got["q"], codes))


@on(shipped("expert_sum"))
@pytest.mark.parametrize("unwritten", [np.nan, np.inf])
def test_a_slot_of_weight_zero_is_left_out(kernel, unwritten):
    experts = np.array([1, *[unwritten] * 7])[:, None]
    assert_array_equal(kernel.values(3, experts=experts, weights=[0.5, *[0] * 7])["y"], 0.5)
    assert not np.isfinite(kernel.values(3, experts=experts, weights=1e-30)["y"]).any()


@on(NO_LIMIT)
def test_a_limit_of_zero_means_none(kernel):
    assert_array_equal(kernel.values(3, gate_up=np.repeat([20, 30], 64))["y"], 600)


@on(shipped("rotary"))
def test_a_position_outside_the_table_spares_the_token(kernel):
    quarter_turn = np.tile(np.repeat([0, 1], 64), (4, 1))
    x = np.repeat([2, 3], 64)
    got = kernel.values(4, x=x, position=[3, 4, -1, 2**40], cos_sin=quarter_turn)["x"]
    assert_array_equal(got[0], np.broadcast_to(np.repeat([-3, 2], 64), got[0].shape))
    assert_array_equal(got[1:], np.broadcast_to(x, got[1:].shape))


@on(*NARROWED)
def test_bf16_rounds_to_even_and_keeps_every_nan(kernel):
    """Each kind of upper half, with each lower half that is near a boundary."""
    magnitudes = [*range(0x80, 0x88), *range(0x3F70, 0x3F90), *range(0x7F78, 0x7F88)]
    magnitudes += [*range(0x7FBE, 0x7FC2), *range(0x7FFC, 0x8000)]
    upper = np.array([[m, m | 0x8000] for m in magnitudes], np.uint32).reshape(-1, 1)
    lower = np.array([0, 1, 0x7FFF, 0x8000, 0x8001, 0xFFFE, 0xFFFF, 0x4000], np.uint32)
    words = (upper << 16 | lower).ravel()
    words = np.stack([words, np.roll(words, 1)])  # Each is the first of a pair, and the second.
    x = words.view(np.float32)
    rounded = ((words + 0x7FFF + (words >> 16 & 1)) & 0xFFFF0000).view(np.float32)
    got = kernel.run(kernel.inputs(2, x=0, zero=0) | {"x": Tensor("f32", x)}, 2)
    for output in got.values():
        assert_array_equal(output.values, np.where(np.isnan(x), np.nan, rounded))
