"""Models that transformers lacks, and the engines' steps, against formulas written out here."""

import pytest
from harness import SPECS
from imported import assert_outputs, import_config, run_kernel

torch = pytest.importorskip("torch")

TOKENS, N, H = 7, 4, 96
pytestmark = pytest.mark.parametrize("target", ["cpu"])


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def gate(folder, config, target, inputs, *options):
    import_config(folder, config)
    return run_kernel(folder / "specs" / "gate.kgen", "gate", target, inputs, *options)


def test_grok_caps_its_logits_and_does_not_renormalise(tmp_path, target):
    logits = 20 * torch.randn(TOKENS, 8)
    config = {"model_type": "git", "architectures": ["Grok1ForCausalLM"], "num_local_experts": 8}
    weights, ids = (30 * torch.tanh(logits.double() / 30)).softmax(1).topk(2)
    assert_outputs(
        gate(tmp_path, config, target, {"logits": logits}), {"weights": weights, "ids": ids}
    )


@pytest.mark.parametrize(("fold", "total"), [("false", 1), ("true", 2)])
def test_telechat4_appends_its_shared_expert(tmp_path, target, fold, total):
    inputs = {"logits": torch.randn(TOKENS, 64), "bias": torch.randn(64) / 10}
    score = inputs["logits"].double().sigmoid()
    ids = (score + inputs["bias"]).topk(4).indices
    weights = total * score.gather(1, ids) / score.gather(1, ids).sum(1, keepdim=True)
    pad = torch.nn.functional.pad
    want = {"ids": pad(ids, [0, 1], value=64), "weights": pad(weights, [0, 1], value=total / 2)}
    got = gate(tmp_path, {"model_type": "telechat4"}, target, inputs, "-D", f"FOLD={fold}")
    assert_outputs(got, want)


@pytest.mark.parametrize(
    ("config", "experts", "k", "logit", "guard", "scale"),
    [
        ({"model_type": "deepseek_v3"}, 256, 8, -50, 1e-20, 2.5),
        ({"model_type": "minimax_m2"}, 256, 8, -50, 0, 1),
        ({"model_type": "step3p5", "moe_router_scaling_factor": 3}, 288, 8, -50, 0, 1),
        ({"model_type": "lfm2_moe"}, 32, 4, -15, 1e-6, 1),
    ],
)
def test_each_model_keeps_its_epsilon(tmp_path, target, config, experts, k, logit, guard, scale):
    inputs = {"logits": torch.full([1, experts], float(logit)), "bias": torch.zeros(experts)}
    score = inputs["logits"][:, :k].double().sigmoid()
    want = {"ids": torch.arange(k)[None], "weights": scale * score / (score.sum() + guard)}
    assert_outputs(gate(tmp_path, config, target, inputs), want)


def test_engine_steps(target):
    logits = 20 * torch.randn(TOKENS, 64)
    logits[5:] = torch.nan
    copies = torch.randint(80, [64, 2]).int()
    replicas = torch.randint(1, 3, [64]).int()
    inputs = {"logits": logits, "copies": copies, "replicas": replicas}
    inputs["live"] = torch.tensor([5]).int()
    packed = run_kernel(SPECS / "serving_gate.kgen", "serving_gate", target, inputs)["packed"]

    capped, picks = (30 * torch.tanh(logits[:5].double() / 30)).topk(4)
    physical = copies[picks, torch.arange(5)[:, None] % replicas[picks]]
    pad = torch.nn.functional.pad
    want = {
        "ids": pad(pad(physical, [0, 1], value=80), [0, 0, 0, 2], value=-1),
        "weights": pad(pad(capped.softmax(1), [0, 1], value=0.5), [0, 0, 0, 2]),
    }
    assert_outputs({"ids": packed >> 16, "weights": packed.short().view(torch.bfloat16)}, want)


def test_expert_map_marks_other_ranks(tmp_path, target):
    spec = tmp_path / "local.kgen"
    spec.write_text("""import "lib/engine.kgen"
        kernel local() {
          in ids: i32[T, 3]
          in table: i32[4]
          out mapped: i32[T, 3]
          mapped = map_experts(ids, table)
        }""")
    inputs = {"ids": torch.tensor([[3, 0, -1]]).int(), "table": torch.tensor([-1, -1, 0, 1]).int()}
    assert run_kernel(spec, "local", target, inputs)["mapped"].tolist() == [[1, -1, -1]]


def mixing(residual, weights, rms_eps, eps, clamp=None):
    """The gates and the matrix: DeepSeek's, or with a clamp Xing4.0's."""
    flat = residual.flatten(1).double()
    m = flat @ weights["fn"].double().T / (flat.square().mean(1, keepdim=True) + rms_eps).sqrt()
    z = m * weights["scale"].repeat_interleave(torch.tensor([N, N, N * N])) + weights["base"]
    pre, post, z = z[:, :N].sigmoid(), 2 * z[:, N : 2 * N].sigmoid(), z[:, 2 * N :].view(-1, N, N)
    if clamp:
        z = z.clamp(-clamp, clamp)
        c, axes = (z - z.amax(2, keepdim=True)).exp(), [2, 1] * 20
    else:
        pre, c, axes = pre + eps, z.softmax(2) + eps, [1] + [2, 1] * 19
    for axis in axes:
        c = c / (c.sum(axis, keepdim=True) + eps)
    return pre, post, c


KEYS = {"hidden_size": H, "hc_eps": 1e-2, "rms_norm_eps": 1e-3}
CLAMP = {"mhc_h_res_clamp_min": -1, "mhc_h_res_clamp_max": 1}


@pytest.mark.parametrize("model", ["telechat4", "xing4_0", "deepseek_v41"])
def test_mhc(tmp_path, target, model):
    import_config(tmp_path, {"model_type": model} | KEYS | CLAMP)
    magnitudes = torch.logspace(-2, 1, TOKENS)[:, None]
    inputs = {
        "x": magnitudes * torch.randn(TOKENS, H),
        "residual": magnitudes[..., None] * torch.randn(TOKENS, N, H),
        "fn": torch.randn(24, N * H) / (N * H) ** 0.5,
        "scale": torch.randn(3),
        "base": torch.randn(24),
        "gain": torch.randn(H),
        "pre_in": torch.rand(TOKENS, N),
        "post": torch.rand(TOKENS, N),
        "comb": torch.rand(TOKENS, N, N),
    }
    delayed = model == "deepseek_v41"

    def check(kernel, want):
        spec = tmp_path / "specs" / "mhc.kgen"
        assert_outputs(run_kernel(spec, kernel, target, inputs, "-D", "ACT=f32"), want)

    def collapse(gates, residual):
        return torch.einsum("ti,tih->th", gates.double(), residual.double())

    def pre_step(residual, prefix):
        # SGLang's TeleChat4 ignores the config's epsilons and clamp.
        epsilons = (1e-6, 1e-6) if model == "telechat4" else (1e-3, 1e-2)
        pre, post, c = mixing(residual, inputs, *epsilons, clamp=int(model == "xing4_0"))
        want = {f"{prefix}post": post, f"{prefix}comb": c if delayed else c.mT}
        want["y"] = collapse(inputs["pre_in"] if delayed else pre, residual)
        return want | ({"pre_out": pre} if delayed else {})

    residual = inputs["residual"].double()
    after = (
        inputs["post"][:, :, None] * inputs["x"][:, None] + inputs["comb"].double().mT @ residual
    )
    fused = pre_step(after, "next_") | {"next": after}
    fused["y"] *= inputs["gain"] / (fused["y"].square().mean(1, keepdim=True) + 1e-3).sqrt()
    check("mhc_pre", pre_step(residual, ""))
    check("mhc_post", {"next": after})
    check("mhc_post_pre", fused)
    check("mhc_head", {"y": collapse(inputs["pre_in"], residual) if delayed else residual.mean(1)})
