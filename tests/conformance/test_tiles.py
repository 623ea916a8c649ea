"""GEMMs that keep their factors in local memory."""

import pytest
from calls import Layout, assert_same_bits
from catalogue import TILED
from samples import Pick


@pytest.mark.builds(*TILED)
@pytest.mark.targets("xpu", "cuda")
@pytest.mark.sanitizer
def test_tiles_change_no_bit(kernel, unscheduled, judge):
    pick = Pick("random", 70)
    inputs = pick.inputs(kernel.tensors)
    got = kernel.run(inputs, pick.count)
    judge(kernel, pick, got)
    assert_same_bits(got, unscheduled.run(inputs, pick.count), "with no tiles")
    misaligned = kernel.run(inputs, pick.count, layout=Layout(padding=3, misalignment=1))
    assert_same_bits(got, misaligned, "misaligned")
