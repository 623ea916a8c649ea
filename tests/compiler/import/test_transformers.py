"""Each template, compiled at a real model's size, against transformers' own modules."""

import json

import pytest
from imported import assert_outputs, import_config, run_kernel

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
library = pytest.importorskip("library")

TOKENS = library.TOKENS
TARGETS = ["cpu", "xpu"]
GROUPED = {"n_routed_experts": 160, "n_group": 8, "topk_group": 3, "routed_scaling_factor": 16.0}
GEMMA = {"enable_moe_block": True, "num_experts": 128, "top_k_experts": 8}
KIMI = {"n_routed_experts": 384, "n_group": 1, "topk_group": 1, "routed_scaling_factor": 2.827}


def dbrx(p):
    ffn = {"moe_num_experts": 16, "moe_top_k": 4, "moe_normalize_expert_weights": p}
    return {"d_model": 64, "ffn_config": ffn | {"hidden_size": 64, "ffn_hidden_size": 8}}


# model_type: the module's class, and changes to the default config.
ROUTERS = [
    ("afmoe", "AfmoeTokenChoiceRouter", {"route_scale": 2.826}),
    ("axk2", "AXK2TopkRouter", GROUPED),
    ("cohere2_moe", "Cohere2MoeTopKRouter", {}),
    ("cohere2_moe", "Cohere2MoeTopKRouter", {"expert_selection_fn": "sigmoid"}),
    ("dbrx", "DbrxFFN", dbrx(1.0)),
    ("dbrx", "DbrxFFN", dbrx(3.0)),
    ("dbrx", "DbrxFFN", dbrx(None)),
    ("deepseek_v2", "DeepseekV2TopkRouter", {"num_experts_per_tok": 6, "norm_topk_prob": True}),
    (
        "deepseek_v2",
        "DeepseekV2TopkRouter",
        GROUPED | {"num_experts_per_tok": 6, "topk_method": "group_limited_greedy"},
    ),
    ("deepseek_v3", "DeepseekV3TopkRouter", {}),
    ("deepseek_v3", "DeepseekV3TopkRouter", GROUPED | {"norm_topk_prob": None}),
    ("deepseek_v3", "DeepseekV3TopkRouter", KIMI),
    ("deepseek_v4", "DeepseekV4TopKRouter", {}),
    ("deepseek_v4", "DeepseekV4TopKRouter", {"scoring_func": "sigmoid", "norm_topk_prob": False}),
    ("deepseek_v4", "DeepseekV4HashRouter", {"vocab_size": 50}),
    ("deepseek_v4", "DeepseekV4HashRouter", {"vocab_size": 50, "scoring_func": "sigmoid"}),
    ("ernie4_5_moe", "Ernie4_5_MoeTopKRouter", {"moe_norm_min": 0.5}),
    ("gemma4_text", "Gemma4TextRouter", GEMMA),
    ("glm4_moe", "Glm4MoeTopkRouter", {}),
    ("glm5_next_text", "Glm5NextTextTopkRouter", {}),
    ("gpt_oss", "GptOssTopKRouter", {}),
    ("granitemoe", "GraniteMoeTopKRouter", {}),
    ("hy_v3", "HYV3TopKRouter", {}),
    ("hy_v4", "HYV4TopkRouter", {}),
    ("inkling_text", "InklingTopkRouter", {}),
    ("kimi_linear", "KimiLinearTopkRouter", {}),
    ("laguna", "LagunaTopKRouter", {"moe_router_logit_softcapping": 3.0}),
    ("lfm2_moe", "Lfm2MoeTopKRouter", {}),
    ("lfm2_moe", "Lfm2MoeTopKRouter", {"use_expert_bias": False, "routed_scaling_factor": 1.5}),
    ("llama4_text", "Llama4Router", {}),
    ("longcat_flash", "LongcatFlashTopkRouter", {}),
    ("minimax_m2", "MiniMaxM2TopKRouter", {}),
    ("mistral4", "Mistral4TopkRouter", {}),
    ("mistral4", "Mistral4TopkRouter", GROUPED | {"norm_topk_prob": False}),
    ("mixtral", "MixtralTopKRouter", {}),
    ("nemotron_h", "NemotronHTopkRouter", {}),
    ("olmoe", "OlmoeTopKRouter", {}),
    ("openai_privacy_filter", "OpenAIPrivacyFilterTopKRouter", {}),
    ("phimoe", "PhimoeTopKRouter", {"router_jitter_noise": 0.2}),
    ("qwen3_5_moe_text", "Qwen3_5MoeTopKRouter", {}),
    ("qwen3_moe", "Qwen3MoeTopKRouter", {"norm_topk_prob": True}),
    ("qwen3_next", "Qwen3NextTopKRouter", {}),
    ("step3p5", "Step3p7TopKRouter", {"moe_router_scaling_factor": 3.0}),
    ("zaya", "ZayaRouter", {}),
]
ROUTER_IDS = [f"{kind}-{index}" for index, (kind, _, _) in enumerate(ROUTERS)]


@pytest.fixture(autouse=True)
def seeded_inference():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def load(folder, model_type, changes):
    """The config and the modelling module. The config is also imported into folder/specs."""
    config = transformers.AutoConfig.for_model(model_type, **json.loads(json.dumps(changes)))
    import_config(folder, config.to_json_string(use_diff=False))
    return config, library.modeling_of(config)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(("model_type", "name", "changes"), ROUTERS, ids=ROUTER_IDS)
def test_router(tmp_path, model_type, name, changes, target):
    config, modeling = load(tmp_path, model_type, changes)
    inputs, want = library.route(model_type, library.build(getattr(modeling, name), config))
    kernel = "hash_gate" if "table" in inputs else "gate"
    got = run_kernel(tmp_path / "specs" / f"{kernel}.kgen", kernel, target, inputs)
    assert_outputs(library.by_expert(got), library.by_expert(want))


class Sublayer(torch.nn.Module):
    """Stands in for attention or an MLP: keeps its input, and returns what it is told to."""

    def __init__(self, result):
        super().__init__()
        self.result = result

    def forward(self, hidden_states, *_, **__):
        self.input = hidden_states
        return self.result


def random_mixer(module):
    """Fills a hyper-connection's tensors, and returns them by their names in a spec."""
    tensors = {name.removeprefix("hc_"): value for name, value in module.state_dict().items()}
    for name, value in tensors.items():
        value.normal_(0, value.shape[-1] ** -0.5 if name == "fn" else 1)
    return tensors


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("model_type", "prefix", "attention_results"),
    [("deepseek_v4", "DeepseekV4", 2), ("glm5_next_text", "Glm5NextText", 3), ("hy_v4", "HYV4", 3)],
)
def test_mhc(tmp_path, model_type, prefix, attention_results, target):
    # Epsilons that are large and unequal, so that a misplaced one shows.
    changes = {"hidden_size": 256, "hc_eps": 1e-2, "rms_norm_eps": 1e-3}
    config, modeling = load(tmp_path, model_type, changes)

    def check(kernel, inputs, want):
        spec = tmp_path / "specs" / "mhc.kgen"
        assert_outputs(run_kernel(spec, kernel, target, inputs, "-D", "ACT=f32"), want)

    def gates(results):
        *mixing, y = (value[0] for value in results)
        return y, dict(zip(["post", "comb"], mixing, strict=False))

    # The model's own layer, around stand-ins for its large parts.
    magnitudes = torch.logspace(-2, 1, TOKENS)[:, None]
    residual = magnitudes[..., None] * torch.randn(TOKENS, 4, 256)
    x = magnitudes * torch.randn(TOKENS, 256)
    with torch.device("meta"):
        layer = getattr(modeling, f"{prefix}DecoderLayer")(config, 3)
    layer.self_attn = Sublayer((x[None], None, None)[:attention_results])
    layer.mlp = Sublayer(x[None])
    layer.to_empty(device="cpu")
    first, second = random_mixer(layer.attn_hc), random_mixer(layer.ffn_hc)
    gain = layer.post_attention_layernorm.weight.uniform_(0.5, 2)
    seen = {}
    layer.ffn_hc.register_forward_hook(
        lambda _, given, made: seen.update(next=given[0][0], made=made)
    )
    layer(residual[None])

    y, mixing = gates(layer.attn_hc(residual[None]))
    check("mhc_pre", {"residual": residual} | first, {"y": y} | mixing)
    post_inputs = {"x": x, "residual": residual} | mixing
    check("mhc_post", post_inputs, {"next": seen["next"]})
    next_mixing = {f"next_{name}": value for name, value in gates(seen["made"])[1].items()}
    fused = {"next": seen["next"], "y": layer.mlp.input[0]} | next_mixing
    check("mhc_post_pre", post_inputs | second | {"gain": gain}, fused)

    head_class = getattr(modeling, f"{prefix}HyperHead")
    head = head_class() if model_type == "glm5_next_text" else head_class(config)
    check("mhc_head", {"residual": residual} | random_mixer(head), {"y": head(residual[None])[0]})
