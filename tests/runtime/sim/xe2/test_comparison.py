"""The proof is only as strict as its comparison."""

import numpy as np
import pytest
from comparison import allowed

ULP = 2.0**-23
LARGEST = np.finfo("f4").max


@pytest.mark.parametrize(
    ("actual", "expected", "ulps", "verdict"),
    [
        (-0.0, 0.0, 0, False),
        (1 + ULP, 1, 0, False),
        (-np.nan, np.nan, 0, True),
        (1 + 3 * ULP, 1, 3, True),
        (1 + 4 * ULP, 1, 3, False),
        (0, 4 * 2.0**-149, 3, False),
        (np.nan, 1, 3, False),
        (np.inf, np.nan, 3, False),
        (np.inf, LARGEST, 3, True),
        (LARGEST / 2, np.inf, 3, False),
    ],
)
def test_allows_only_what_opencl_does(actual, expected, ulps, verdict):
    assert allowed(np.array([actual], "f4"), np.array([expected], "f4"), ulps)[0] == verdict
