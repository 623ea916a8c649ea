"""Checks the installed kgen_inkling against the definition of SGLang's function."""

import kgen_inkling
import pytest
import torch
from kgen_inkling import inkling_gate_topk_renorm

DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available()]


def inputs(device, dtype, tokens=33):
    torch.manual_seed(0)
    logits = (3 * torch.randn(tokens, 264, device=device)).to(dtype)[:, :258]
    return logits, 6, 2, 8, torch.tensor([1.5], device=device), torch.randn(256, device=device) / 10


def reference(logits, k, sinks, route_scale, global_scale, bias):
    x = logits.double()
    ids = (x[:, :-sinks].sigmoid() + bias).topk(k).indices
    active = torch.cat([x.gather(1, ids), x[:, -sinks:]], 1).sigmoid()
    w = active / active.sum(1, keepdim=True) * route_scale * global_scale
    return w[:, :k], ids.int(), w[:, k:]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
@pytest.mark.parametrize("tokens", [0, 33])
def test_both_modes(device, dtype, tokens):
    given = inputs(device, dtype, tokens)
    weights, ids, shared = reference(*given)
    want = weights.to(dtype), ids, shared.to(dtype), None
    torch.testing.assert_close(inkling_gate_topk_renorm(*given), want)

    *rest, packed = inkling_gate_topk_renorm(*given, return_packed_topk=True)
    torch.testing.assert_close(rest, [None, None, shared.to(dtype)])
    torch.testing.assert_close(packed >> 16, ids)
    torch.testing.assert_close(packed.short().view(torch.bfloat16), weights.bfloat16())


@pytest.mark.parametrize("device", DEVICES)
def test_parameters_in_the_models_type(device):
    *given, scale, bias = inputs(device, torch.float32)
    given += [scale.bfloat16()[0], bias.bfloat16()]
    torch.testing.assert_close(inkling_gate_topk_renorm(*given)[1], reference(*given)[1])


@pytest.mark.parametrize("device", DEVICES)
def test_traces_as_one_graph(device):
    backend = "inductor" if device == "cuda" else "aot_eager"
    compiled = torch.compile(inkling_gate_topk_renorm, fullgraph=True, backend=backend)
    for tokens in (33, 7):
        given = inputs(device, torch.bfloat16, tokens)
        torch.testing.assert_close(compiled(*given), inkling_gate_topk_renorm(*given))


def test_other_shapes_and_devices_are_refused():
    logits, _, *rest = inputs("cpu", torch.float32)
    assert kgen_inkling.supports(logits, 6, 2)
    assert not kgen_inkling.supports(logits, 5, 2)
    assert not kgen_inkling.supports(logits.double(), 6, 2)
    assert not kgen_inkling.supports(logits.to("meta"), 6, 2)
    with pytest.raises(NotImplementedError, match="k=5"):
        inkling_gate_topk_renorm(logits, 5, *rest)
