"""Each engine's ops against formulas in PyTorch."""

import os
import runpy
import sys
from pathlib import Path

import kgen
import pytest
import torch
from kgen.engines import sglang, vllm
from torch.testing import assert_close

sys.path.insert(0, str(Path(__file__).parents[2] / "tools" / "bench"))
from engine_cases import NAMES, Sizes, copy_of, formula_named, normal, op_named

SMALL = {"h": 384, "experts": 40, "vocabulary": 1001}


@pytest.fixture(autouse=True)
def device():
    torch.manual_seed(0)
    with torch.device(os.environ.get("KGEN_TEST_DEVICE", "cpu")):
        yield


def assert_alike(got, wanted):
    if not isinstance(wanted, torch.Tensor):
        assert got == wanted
    elif wanted.element_size() == 1 or wanted.dtype == torch.bfloat16:
        # Nearly all have the same bits, so each rounding is in its place. The rest are a step away.
        assert (got.float() != wanted.float()).float().mean() < 0.005
        codes = got.view(torch.int8).int(), wanted.view(torch.int8).int()
        if wanted.dtype == torch.bfloat16:
            assert_close(got, wanted, rtol=2**-6, atol=2**-7 * wanted.abs().mean().item())
        else:
            assert_close(*codes, rtol=0, atol=1)
    else:
        assert_close(got, wanted, rtol=1e-4, atol=2e-5)


def test_there_are_forty():
    assert len({op_named(name) for name in NAMES}) == 40


@pytest.mark.parametrize("name", NAMES)
def test_an_op_gives_what_its_formula_does(name):
    for call in getattr(Sizes(37, **SMALL), name)():
        sides = []
        for function in (op_named(name), formula_named(name)):
            arguments = copy_of(call)
            results = function(*arguments)
            sides.append(
                [*arguments, *(results if isinstance(results, tuple | list) else [results])]
            )
        for got, wanted in zip(*sides, strict=True):
            assert_alike(got, wanted)


@pytest.mark.parametrize("name", [name for name in NAMES if name != "static_scaled_fp8_quant"])
def test_a_batch_may_be_empty(name):
    call = getattr(Sizes(0, **SMALL), name)()[0]
    results = op_named(name)(*call)
    for result in results if isinstance(results, tuple | list) else [results]:
        assert result is None or len(result) == 0


def test_a_transposed_state_gives_what_a_contiguous_one_does():
    x, state, *rest = Sizes(4, **SMALL).causal_conv1d_update()[0]
    other_x, other_state = x.clone(), state.mT.contiguous().mT
    sglang.causal_conv1d_update(x, state, *rest)
    sglang.causal_conv1d_update(other_x, other_state, *rest)
    assert_close((other_x, other_state), (x, state), rtol=0, atol=0)


def test_a_skipped_slot_changes_nothing():
    x, state, *rest = Sizes(4, **SMALL).causal_conv1d_update()[0]
    before = x.clone(), state.clone()
    sglang.causal_conv1d_update(x, state, *rest[:4], torch.full([4], 2, dtype=torch.int32), 2)
    assert_close((x, state), before, rtol=0, atol=0)
    k, v, keys, values, slots, *rest = Sizes(4).reshape_and_cache_flash()[0]
    vllm.reshape_and_cache_flash(k, v, keys, values, torch.full_like(slots[:3], -1), *rest)
    assert not keys.any()
    assert not values.any()


def test_packed_picks_hold_the_ids_and_weights():
    (call,) = Sizes(5, **SMALL).inkling_gate_topk_renorm()
    weights, ids, shared, _ = sglang.inkling_gate_topk_renorm(*call)
    halves = weights.bfloat16().view(torch.uint16).int()
    packed = sglang.inkling_gate_topk_renorm(*call, return_packed_topk=True)
    assert_close(packed, (None, None, shared, ids << 16 | halves))


def test_an_op_is_traced_whole_before_its_first_call():
    def layer(x):
        y = x.new_empty(len(x), 20)
        vllm.silu_and_mul(y, x + 1)
        return y * 2

    x = normal(3, 40)
    assert_close(torch.compile(layer, fullgraph=True, backend="aot_eager")(x), layer(x))


def test_what_cannot_be_served_raises():
    weights, ids = torch.empty(2, 65), torch.empty(2, 65, dtype=torch.int32)
    with pytest.raises(kgen.Error, match="64"):
        vllm.topk_softmax(weights, ids, ids.clone(), normal(2, 128), True)
    with pytest.raises(kgen.Error, match="does not divide"):
        vllm.per_token_group_quant_mxfp4(normal(2, 48), ids, weights, 32, 1e-10)


def test_scores_that_round_alike_go_to_the_lower_expert():
    weights, ids = torch.empty(1, 1), torch.empty(1, 1, dtype=torch.int32)
    logits = torch.tensor([[0, 7, 9]], dtype=torch.bfloat16)
    vllm.topk_sigmoid(weights, ids, ids.clone(), logits, False)
    assert (weights.item(), ids.item()) == (1, 1)


def test_a_model_gives_the_same_logits():
    pytest.importorskip("transformers")
    example = runpy.run_path(Path(__file__).parents[2] / "examples/engine_ops/qwen3_moe.py")
    wanted, got, calls = example["logits_before_and_after"]()
    assert_close(got, wanted, rtol=1e-4, atol=1e-4)
    assert calls == {"rms_norm": 9, "topk_softmax": 2, "rotary_embedding": 2, "silu_and_mul": 16}


def test_a_graph_with_dynamic_shapes_is_tied_to_widths_alone():
    def layer(x):
        y = torch.empty_like(x)
        vllm.rms_norm(y, x, None, 1e-6)
        return y

    compiled = torch.compile(layer, dynamic=True, fullgraph=True, backend="aot_eager")
    for tokens, width, stance in (
        (3, 16, "default"),
        (5, 16, "fail_on_recompile"),
        (5, 32, "default"),
    ):
        x = normal(tokens, width)
        with torch.compiler.set_stance(stance):
            assert_close(compiled(x), layer(x))
