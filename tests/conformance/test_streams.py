"""Outputs that a CPU writes past its caches."""

import pytest
from calls import Layout, assert_same_bits
from catalogue import STREAMED
from samples import Pick


@pytest.mark.builds(*STREAMED)
@pytest.mark.targets("cpu")
@pytest.mark.sanitizer
def test_streaming_changes_no_bit_at_any_alignment(kernel, unscheduled, judge):
    pick = Pick("random", 19)
    inputs = pick.inputs(kernel.tensors)
    got = kernel.run(inputs, pick.count)
    judge(kernel, pick, got)
    assert_same_bits(got, unscheduled.run(inputs, pick.count), "through the caches")
    for layout in (Layout(padding=4), Layout(padding=3, misalignment=1), Layout(misalignment=8)):
        assert_same_bits(got, kernel.run(inputs, pick.count, layout=layout), str(layout))
