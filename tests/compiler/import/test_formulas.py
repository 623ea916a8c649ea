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


def test_a_cap_of_zero_means_none(tmp_path, target):
    logits = 20 * torch.randn(TOKENS, 8)
    config = {"model_type": "git", "architectures": ["Grok1ForCausalLM"], "num_local_experts": 8}
    weights, ids = logits.double().softmax(1).topk(2)
    got = gate(tmp_path, config, target, {"logits": logits}, "-D", "CAP=0")
    assert_outputs(got, {"weights": weights, "ids": ids})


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


@pytest.mark.parametrize(("fold", "weights"), [("false", [0.5, 0.5]), ("true", [1, 1])])
def test_shared_expert_counts_once_without_normalisation(tmp_path, target, fold, weights):
    config = {"model_type": "telechat4", "n_routed_experts": 2, "num_experts_per_tok": 1}
    inputs = {"logits": torch.zeros(1, 2), "bias": torch.zeros(2)}
    got = gate(tmp_path, config | {"norm_topk_prob": False}, target, inputs, "-D", f"FOLD={fold}")
    assert_outputs(got, {"ids": torch.tensor([[0, 2]]), "weights": torch.tensor([weights])})


@pytest.mark.parametrize(("fold", "shared"), [("false", 0.5), ("true", 1)])
def test_shared_expert_counts_once_where_the_scores_vanish(target, fold, shared):
    inputs = {"logits": torch.full([1, 64], -60.0), "bias": torch.zeros(64)}
    inputs["live"] = torch.tensor([1]).int()
    spec = SPECS / "telechat4_gate.kgen"
    got = run_kernel(spec, "telechat4_gate", target, inputs, "-D", f"FOLD={fold}")
    assert got["weights"][0, 4] == shared


def test_append_shared_takes_normalised_weights_with_or_without_the_scale(tmp_path, target):
    spec = tmp_path / "slots.kgen"
    spec.write_text("""import "lib/engine.kgen"
        kernel slots() {
          in routed: f32[T, 2]
          out ids: i32[T, 3]
          out weights: f32[T, 3]
          ids, weights = append_shared(arange(2), routed, 8, 1, 4.0)
        }""")
    got = run_kernel(spec, "slots", target, {"routed": torch.tensor([[0.75, 0.25], [3, 1]])})
    assert got["ids"].tolist() == [[0, 1, 8]] * 2
    assert got["weights"].tolist() == [[0.75, 0.25, 0.25], [3, 1, 1]]


def engine_router(inputs, score, biased=False, normalize=False, scale=1, groups=1, keep=1):
    """Three picks, as vLLM and SGLang make them from these arguments."""
    logits = inputs["logits"].double()
    scores = logits.sigmoid() if score == "sigmoid" else logits.softmax(1)
    ranks = (scores + biased * inputs["bias"]).unflatten(1, [groups, -1])
    merit = ranks.topk(2).values.sum(2)
    ranks[merit < merit.topk(keep).values[:, -1:]] = -torch.inf
    ids = ranks.flatten(1).topk(3).indices
    weights = scores.gather(1, ids)
    return {"ids": ids, "weights": scale * weights / (weights.sum(1, True) if normalize else 1)}


SIZES = {"num_experts": 24, "num_experts_per_tok": 3}
LING_2 = SIZES | {"score_function": "sigmoid", "moe_router_enable_expert_bias": True}
MOTIF = {"model_type": "Motif", "num_experts": 24, "experts_top_k": 3, "route_scale": 2}
BALANCED = {"load_balance_coeff": 1e-4, "route_norm": True}
V3_LIKE = {"score": "sigmoid", "biased": True, "normalize": True}
ENGINE_ROUTERS = [
    ({"model_type": "bailing_moe"} | SIZES, {"score": "softmax", "normalize": True}),
    ({"model_type": "bailing_moe", "norm_topk_prob": False} | SIZES, {"score": "softmax"}),
    (
        {"model_type": "bailing_moe", "n_group": 4, "topk_group": 2, "routed_scaling_factor": 2.5}
        | LING_2,
        V3_LIKE | {"groups": 4, "keep": 2, "scale": 2.5},
    ),
    ({"model_type": "bailing_hybrid"} | LING_2, V3_LIKE),
    (MOTIF, {"score": "softmax", "scale": 2}),
    (MOTIF | BALANCED, V3_LIKE | {"score": "softmax", "scale": 2}),
    (MOTIF | {"score_func": "sigmoid"}, {"score": "sigmoid", "scale": 2}),
    (MOTIF | BALANCED | {"score_func": "sigmoid"}, V3_LIKE | {"scale": 2}),
    (
        {"model_type": "mimo_v2", "n_routed_experts": 24, "num_experts_per_tok": 3}
        | {"routed_scaling_factor": None},
        V3_LIKE,
    ),
    ({"model_type": "deepseek", "n_routed_experts": 24} | SIZES, {"score": "softmax"}),
    ({"model_type": "step3_text", "moe_num_experts": 24}, {"score": "softmax"}),
]


@pytest.mark.parametrize(("config", "arguments"), ENGINE_ROUTERS)
def test_router_that_only_engines_have(tmp_path, target, config, arguments):
    inputs = {"logits": torch.randn(TOKENS, 24), "bias": torch.randn(24) / 10}
    assert_outputs(gate(tmp_path, config, target, inputs), engine_router(inputs, **arguments))


@pytest.mark.parametrize(
    ("model_type", "key"),
    [("laguna", "moe_routed_scaling_factor"), ("minimax_m3", "routed_scaling_factor")],
)
def test_scale_of_the_experts_sum_can_be_folded_in(tmp_path, target, model_type, key):
    report = import_config(tmp_path, {"model_type": model_type, key: 2.5} | SIZES).stdout
    assert "experts' sum by 2.5, or fold that in with -D SCALE=2.5" in report
    inputs = {"logits": torch.randn(TOKENS, 24), "bias": torch.randn(24) / 10}
    got = run_kernel(tmp_path / "specs" / "gate.kgen", "gate", target, inputs, "-D", "SCALE=2.5")
    assert_outputs(got, engine_router(inputs, scale=2.5, **V3_LIKE))


TINY_V4 = {"vocab_size": 4, "n_routed_experts": 4, "num_experts_per_tok": 2, "num_hash_layers": 1}
V4_VISION = {"model_type": "deepseek_v4", "vision_n_layers": 32} | TINY_V4
V41_VISION = {
    "model_type": "deepseek_v41",
    "image_token_id": 2,
    "vision_config": {"num_hidden_layers": 32},
    "text_config": {"model_type": "deepseek_v41_text"} | TINY_V4,
}


@pytest.mark.parametrize(("kernel", "of_text"), [("gate", [0, 1]), ("hash_gate", [1, 2])])
@pytest.mark.parametrize(
    ("config", "images"),
    [
        (V4_VISION, {4, 5}),
        (V4_VISION | {"scoring_func": "sigmoid"}, {4, 5}),
        (V41_VISION, {2, 4, 5}),
    ],
)
def test_images_pick_by_their_own_bias(tmp_path, target, config, images, kernel, of_text):
    import_config(tmp_path, config)
    logits = torch.randn(6, 4) / 4
    logits[4] = 0
    inputs = {
        "logits": logits,
        "token": torch.arange(6).int(),
        "table": torch.tensor([[1, 2]] * 4).int(),
        "bias": torch.tensor([2.0, 1, 0, 0]),
        "bias_vl": torch.tensor([0.0, 0, 1, 2]),
    }
    got = run_kernel(tmp_path / "specs" / f"{kernel}.kgen", kernel, target, inputs)
    ids = torch.tensor([[3, 2] if token in images else of_text for token in range(6)])
    picked = logits.double().gather(1, ids)
    score = picked.sigmoid() if "scoring_func" in config else picked.exp().log1p().sqrt()
    assert_outputs(got, {"ids": ids, "weights": 1.5 * score / score.sum(1, keepdim=True)})
    assert got["weights"][4].tolist() == pytest.approx([0.75, 0.75])


@pytest.mark.parametrize("model_type", ["deepseek_v4", "deepseek_v41"])
def test_without_vision_the_gate_takes_no_token(tmp_path, target, model_type):
    inputs = {"logits": torch.zeros(1, 4), "bias": torch.tensor([0.0, 1, 2, 0])}
    config = {"model_type": model_type, "vision_n_layers": 0} | TINY_V4
    assert gate(tmp_path, config, target, inputs)["ids"].tolist() == [[2, 1]]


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
