"""What the models' own code gives."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from tensor_files import read_tensors

HALF_ULP = {"f32": 2.0**-24, "f16": 2.0**-11, "bf16": 2.0**-8}


@pytest.mark.few_plans
def test_golden(kernel, golden):
    stored, _ = read_tensors(golden)
    first_output = next(tensor.name for tensor in kernel.tensors if tensor.written)
    tokens = len(stored[first_output].raw)
    read = {t.name: stored[t.name].values for t in kernel.tensors if t.role != "out"}
    for name, got in kernel.run(kernel.inputs(tokens, **read), tokens).items():
        want = stored[name].values.reshape(tokens, -1)
        values = got.values.reshape(tokens, -1)
        if got.type not in HALF_ULP:
            assert_array_equal(values, want, name)
            continue
        largest = np.abs(want).max(axis=1, keepdims=True)
        allowed = (5e-5 + HALF_ULP[got.type]) * np.abs(want) + 2e-5 * largest
        excess = (np.abs(values - want) / allowed).max()
        assert excess <= 1, f"{name} errs by {excess:.2f} times what is allowed"
