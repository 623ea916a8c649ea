import kgen
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

SPEC = """
def centred(x) {
  middle = mean(x)
  return x - middle
}

kernel gate(H = 1..64, K = 2, ACT = [bf16, f32]) {
  in  x:    ACT[T, H]
  in  bias: f32[H] optional
  in  gain: f32
  out ids:  i32[T, K]
  out y:    bf16[T, H]

  twice  = 2 * bias
  unused = x > 0
  v      = centred(centred(x) + twice)
  repeat 3 {
    v = v * gain
  }
  ids = topk(v, K)
  y   = v
}
"""
X = np.array([[1, 5, -3, 1.001], [0, 2, 9, -7]])
BIAS = np.array([0.0, 1, 0, 3])


def test_every_named_value_is_given():
    values = kgen.evaluate(SPEC, kernel="gate", x=X, bias=BIAS, gain=1.1)
    x = X.astype(np.float32).astype(np.float64)
    shifted = x - x.mean(axis=1, keepdims=True) + 2 * BIAS
    v = (shifted - shifted.mean(axis=1, keepdims=True)) * float(np.float32(1.1)) ** 3
    assert_allclose(values["v"], v, rtol=1e-14)
    assert_allclose(values["centred.middle"], x.mean(axis=1), rtol=1e-14)
    assert_allclose(values["centred#2.middle"], shifted.mean(axis=1), rtol=1e-14)
    assert_array_equal(values["twice"], 2 * BIAS)
    assert_array_equal(values["unused"], X > 0)
    assert_array_equal(values["ids"], np.argsort(-v)[:, :2])
    assert_allclose(values["y"], v, rtol=2**-8)
    assert not (values["y"].astype(np.float32).view(np.uint32) & 0xFFFF).any()


def test_inputs_are_rounded_to_their_declared_type():
    values = kgen.evaluate(SPEC, x=X.T.copy().T, bias=None, gain=1, defines={"ACT": "bf16", "K": 3})
    assert values["x"][0, 3] == 1
    assert values["ids"].shape == (2, 3)
    assert not values["twice"].any()


def test_no_tokens():
    assert kgen.evaluate(SPEC, x=X[:0], gain=1.0)["v"].shape == (0, 4)


@pytest.mark.parametrize(
    ("spec", "inputs", "message"),
    [
        (SPEC.replace("mean(x)", "meen(x)"), {}, r"spec.kgen:3:12: error: unknown function 'meen'"),
        (SPEC, {"x": X}, "'gain'"),
        (SPEC, {"x": X, "gain": 1, "bais": BIAS}, "no input 'bais'"),
        (SPEC, {"x": X, "gain": 1, "bias": BIAS[:3]}, "'bias'"),
        (SPEC, {"x": X * 1j, "gain": 1}, "'x' holds complex"),
        ("absent.kgen", {}, "cannot read .*absent.kgen"),
    ],
    ids=["spec", "missing", "misspelt", "shape", "complex", "no file"],
)
def test_errors_carry_the_compilers_message(spec, inputs, message):
    with pytest.raises(kgen.Error, match=message):
        kgen.evaluate(spec, **inputs)
