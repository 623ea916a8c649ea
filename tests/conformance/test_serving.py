"""Run-time sizes, indexed writes, counts and thresholds, against NumPy and known values."""

import abi
import catalogue
import numpy as np
import pytest
from calls import Call, Layout
from numpy.testing import assert_allclose, assert_array_equal
from tensor_files import Tensor

on = pytest.mark.builds


def bf16(values):
    return Tensor.of("bf16", values).values


def shape_of(kernel, name):
    return next(tensor.shape_in_values for tensor in kernel.tensors if tensor.name == name)


@on(*catalogue.WIDTHS)
@pytest.mark.parametrize("without", [(), ("gain",)], ids=["gain", "no_gain"])
def test_a_norm_takes_each_width(kernel, without):
    random = np.random.RandomState(0)
    x = bf16(random.standard_normal((3, *shape_of(kernel, "x"))))
    got = kernel.values(3, without, x=x, gain=2, eps=0.5)["y"]
    want = x / np.sqrt(np.mean(np.square(x, dtype=float), axis=1, keepdims=True) + 0.5)
    assert_allclose(got, want if without else 2 * want, rtol=2**-8)


@on(catalogue.STORE_CACHE)
@pytest.mark.sanitizer
def test_a_cache_changes_only_at_its_slots(kernel):
    random = np.random.RandomState(0)
    slot = np.array([7, -1, 0, 19, 20, -(2**63), 2**63 - 1, 2**32 + 1, 8])
    key, value = bf16(random.standard_normal((2, len(slot), 3, 40)))
    before = bf16(random.standard_normal((5, 4, 3, 40)))
    got = kernel.values(
        len(slot), key=key, value=value, key_cache=before, value_cache=before, slot=slot
    )
    inside = (slot >= 0) & (slot < 20)
    for name, rows in (("key_cache", key), ("value_cache", value)):
        want = before.reshape(20, 3, 40).copy()
        want[slot[inside]] = rows[inside]
        assert_array_equal(got[name].reshape(want.shape), want)


@on(catalogue.CONV_UPDATE)
@pytest.mark.sanitizer
def test_state_is_read_before_it_is_written(kernel):
    random = np.random.RandomState(0)
    x, state = random.randint(-4, 5, (3, 1000)), random.randint(-4, 5, (6, 1000, 3))
    taps, slot = random.randint(0, 2, (1000, 4)), [4, -1, 0]
    got = kernel.values(3, x=x, state=state, slot=slot, taps=taps)
    window = np.concatenate([state[slot], x[..., None]], axis=2)
    total = (window * taps).sum(axis=2)
    want = total / (1 + np.exp(-total))
    want[1] = x[1]
    state[[4, 0]] = window[[0, 2], :, 1:]
    assert_array_equal(got["state"], state)
    assert_allclose(got["x"], want, rtol=2**-8)


@on(*catalogue.ROTATE_PART)
def test_a_partial_update_keeps_the_other_bits(kernel):
    """A signalling NaN would come back quiet if it were converted and stored again."""
    before = Tensor.of("bf16", np.arange(5 * 72).reshape(5, 3, 24) % 100)
    before.raw[..., 10:] = 0x7F81
    for layout in (Layout(), Layout(padding=3, transposed=True)):
        after = kernel.run({"q": before}, 5, layout=layout)["q"]
        assert_array_equal(after.raw[..., 10:], 0x7F81)
        assert_array_equal(after.values[..., :5], -before.values[..., 5:10])
        assert_array_equal(after.values[..., 5:10], before.values[..., :5])


@on(catalogue.MOE_ALIGN)
@pytest.mark.sanitizer
@pytest.mark.parametrize("tokens", [0, 1, 33, 300])
def test_picks_are_sorted_into_padded_blocks(kernel, tokens):
    ids = np.random.RandomState(tokens).choice([-1, 0, 3, 4, 100, 255, 256], (tokens, 8))
    order, experts = [], []
    for expert in range(256):
        picks = np.flatnonzero(ids == expert).tolist()
        order += picks + [ids.size] * (-len(picks) % 64)
        experts += [expert] * -(-len(picks) // 64)
    room = len(order) + 70
    got = kernel.values(tokens, ids=ids, sorted=np.zeros(room), experts=np.zeros(room // 64))
    assert got["total"].tolist() == [len(order)]
    assert got["sorted"].tolist() == order + [ids.size] * 70
    assert got["experts"].tolist() == [*experts, -1]


@on(*catalogue.OVER_TOKENS)
@pytest.mark.parametrize("tokens", [1, 64, 65, 700])
def test_sums_over_tokens_are_exact(kernel, tokens):
    random = np.random.RandomState(tokens)
    n = random.randint(-(2**31), 2**31, (tokens, 3), np.int64)
    x = -1 - random.random_sample(tokens).astype(np.float32)
    got = kernel.values(tokens, n=n, x=x)
    assert_array_equal(got["total"], n.sum(axis=0) + tokens)
    assert_array_equal(got["running"], n.cumsum(axis=0))
    assert_array_equal(got["greatest"], [x.max()])
    assert_array_equal(got["least"], np.broadcast_to(n.min(axis=0), n.shape))


def halving_probabilities(kernel, tokens):
    """Exact in f32: 1/2, 1/4, two of 1/16, then a tail of many values that are tiny."""
    (length,) = shape_of(kernel, "probs")
    row = np.concatenate([[1 / 2, 1 / 4, 1 / 16, 1 / 16], np.full(length - 4, 2.0**-40)])
    return np.array([np.random.RandomState(seed).permutation(row) for seed in range(tokens)])


def assert_keeps(got, probs, least):
    kept = np.where(probs >= np.array(least)[:, None], probs, 0)
    assert_allclose(got, kept / kept.sum(axis=1, keepdims=True), rtol=1e-6)


@on(catalogue.TOP_K)
@pytest.mark.sanitizer
def test_k_is_clamped_and_ties_are_kept(kernel):
    probs = halving_probabilities(kernel, 7)
    got = kernel.values(7, probs=probs, k=[-5, 0, 1, 2, 3, 5, 2**31 - 1])["y"]
    assert_keeps(got, probs, [1 / 2, 1 / 2, 1 / 2, 1 / 4, 1 / 16, 0, 0])


@on(catalogue.TOP_P)
@pytest.mark.sanitizer
def test_p_is_reached_or_all_is_kept(kernel):
    probs = halving_probabilities(kernel, 7)
    probs[6] *= 2  # Its two greatest already sum to more than 1.
    got = kernel.values(7, probs=probs, p=[0, 0.5, 0.51, 0.75, 0.8, 0.9, 1])["y"]
    assert_keeps(got, probs, [1 / 2, 1 / 2, 1 / 4, 1 / 4, 1 / 16, 0, 0])


def awkward_rows(length):
    random = np.random.RandomState(0)
    normal = random.standard_normal(length).astype(np.float32)
    specials = np.array([np.nan, -np.inf, -0.0, np.inf, 1e-45, -3e38], np.float32)
    return [
        normal,
        -np.abs(normal),
        np.sort(normal),  # The best lie side by side.
        np.float32(1) + random.randint(0, 5000, length).astype(np.float32) * np.float32(2**-23),
        np.full(length, 0.25, np.float32),
        random.choice(specials, length),
    ]


@on(*catalogue.THRESHOLDS)
@pytest.mark.sanitizer
@pytest.mark.parametrize(
    "part, p", [(0, 0), (0.003, 2**-9), (0.4, 0.125), (0.99, 0.99), (1, 1), (0.5, np.nan)]
)
def test_thresholds_are_exact(kernel, part, p):
    """The weights are powers of two whose sums are exact in f32, and total less than 0.99."""
    rows, length = shape_of(kernel, "x")
    x = np.array(awkward_rows(length))
    w = np.random.RandomState(1).choice([0, 1, 2, 4], x.shape) * 2.0 ** -(length.bit_length() + 1)
    k = max(int(part * length), 1)
    order = np.argsort(-x, kind="stable")  # NaN is last.
    ranked = np.take_along_axis(x, order, 1)
    is_enough = np.take_along_axis(w, order, 1).cumsum(axis=1) >= p
    is_enough[:, -1] = True
    shape = (-1, rows, length)
    got = kernel.values(len(x) // rows, x=x.reshape(shape), w=w.reshape(shape), k=k, p=p)
    assert_array_equal(got["by_count"].ravel(), ranked[:, k - 1])
    assert_array_equal(got["by_weight"].ravel(), ranked[np.arange(len(x)), is_enough.argmax(1)])


@on(*catalogue.VOCABULARY)
def test_topk_of_a_vocabulary(kernel):
    x = np.random.RandomState(0).standard_normal((2, 150000)).astype(np.float32)
    x[1, [149999, 1024, 1023, 70000]] = 9
    assert_array_equal(kernel.values(2, x=x)["ids"], np.argsort(-x, kind="stable")[:, :5])


@on(catalogue.MX_QUANT)
def test_mxfp4_scales_are_the_least_that_fit(kernel):
    x = np.zeros((1, 3, 32))
    x[0, :, :3] = [[6, -3, 0.5], [6.5, 1, -2], [0.09375, 0.03125, 0]]
    got = kernel.values(1, x=x.reshape(1, 96))
    assert got["scales"].tolist() == [[1, 2, 1 / 64]]
    assert got["q"].reshape(3, 32)[:, :3].tolist() == [[6, -3, 0.5], [3, 0.5, -1], [6, 2, 0]]


@on(*catalogue.SMALL_TYPES)
def test_small_types_round_and_saturate(kernel):
    x, e5m2, e8m0, e2m1 = zip(
        (0.25, 0.25, 0.25, 0),
        (0.75, 0.75, 1, 1),
        (1.125, 1, 1, 1),
        (1.25, 1.25, 1, 1),
        (1.375, 1.5, 1, 1.5),
        (1.5, 1.5, 2, 1.5),
        (1.75, 1.75, 2, 2),
        (-2.5, -2.5, 2, -2),
        (3.5, 3.5, 4, 4),
        (5, 5, 4, 4),
        (2.0**-16, 2.0**-16, 2.0**-16, 0),
        (2.0**-17, 0, 2.0**-17, 0),
        (61440, 57344, 65536, 6),
        (-np.inf, -57344, 2.0**127, -6),
        (3e38, 57344, 2.0**127, 6),
        (np.nan, np.nan, np.nan, 6),
        strict=True,
    )
    n = np.resize([-1, 40000, 65536, 2**32 + 5], 16)
    halves = [0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6]
    inputs = kernel.inputs(1, x=x, n=n)
    inputs["halves"] = Tensor("f4e2m1", np.frombuffer(bytes.fromhex("1032547698badcfe"), "u1"))
    got = {name: tensor.values[0] for name, tensor in kernel.run(inputs, 1).items()}
    for name, want in (("e5m2", e5m2), ("e8m0", e8m0), ("e2m1", e2m1), ("widened", halves)):
        assert_array_equal(got[name], want, name)
    assert got["short"][:4].tolist() == [-1, -25536, 0, 5]
    assert got["ushort"][:4].tolist() == [65535, 40000, 0, 5]
    assert got["word"][:4].tolist() == [2**32 - 1, 40000, 65536, 5]
    assert got["clamped"][:4].tolist() == [0, 40000, 65535, 65535]


@on(*catalogue.POWERS)
def test_powers_of_two_are_exact(kernel):
    n = np.arange(-126, 128)
    got = kernel.values(len(n), n=n)
    assert_array_equal(got["power"], 2.0**n)
    assert_array_equal(got["exponent"], n)
    assert_array_equal(got["above"], n + 1)


@on(catalogue.STORE_CACHE)
@pytest.mark.parametrize(
    ("name", "field", "value", "cause"),
    [
        ("key", 0, 0, "'key'"),
        ("key_cache", 2, 100, "'key_cache'.* overlap"),
        ("value_cache", 5, 0, "'value_cache'.* overlap"),
        ("value", 2, -40, "'value'.* negative"),
    ],
)
def test_a_bad_tensor_is_named_before_anything_is_written(kernel, name, field, value, cause):
    cache = np.zeros((2, 4, 3, 40))
    inputs = kernel.inputs(2, key=1, value=1, key_cache=cache, value_cache=cache, slot=[0, 5])
    with Call(kernel, inputs, 2) as call:
        offset = next(tensor.offset for tensor in kernel.tensors if tensor.name == name)
        call.store(offset + 8 * field, "q", value)
        with pytest.raises(abi.KgenError, match=cause) as refusal:
            call.launch()
        assert refusal.value.status == abi.ERROR_ARGUMENT
        assert not any(tensor.raw.any() for tensor in call.outputs().values())
