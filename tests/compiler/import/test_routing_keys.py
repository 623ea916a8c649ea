"""A routing key is followed or refused, whichever model's name it has."""

import re

import pytest
from imported import MAPPINGS, gate_of, import_config, least_config

MIXTRAL = {"model_type": "mixtral"}
V3 = {"model_type": "deepseek_v3"}
INKLING = {"model_type": "inkling_text", "n_routed_experts": 4, "num_experts_per_tok": 2}
ONE_TYPE_EACH = [mapping["model_types"][0] for mapping in MAPPINGS if "model_types" in mapping]

REFUSED = [
    (INKLING, {"norm_after_topk": False}),
    (INKLING, {"gate_activation": "softmax"}),
    (INKLING, {"use_gate_bias": False}),
    (INKLING, {"use_global_scale": False}),
    (MIXTRAL, {"norm_topk_prob": False}),
    (MIXTRAL, {"scoring_func": "sigmoid"}),
    (MIXTRAL, {"routed_scaling_factor": 2.5}),
    (MIXTRAL, {"n_routed_experts": 16}),
    (MIXTRAL, {"moe_topk": [2, 3]}),
    (MIXTRAL, {"n_group": 4, "topk_group": 2}),
    (MIXTRAL, {"n_group": 4}),
    (MIXTRAL, {"use_expert_bias": True}),
    (MIXTRAL, {"router_logit_softcapping": 30}),
    (MIXTRAL, {"topk_method": "noaux_tc"}),
    (MIXTRAL, {"zero_expert_num": 4}),
    (MIXTRAL, {"expert_capacity": 64}),
    (MIXTRAL, {"Router_Flavour": False}),
    (MIXTRAL, {"moe_config": {"norm_topk_prob": False}}),
    (MIXTRAL, {"per_layer_config": {"3": {"num_experts_per_tok": 1}}}),
    (MIXTRAL, {"block_configs": [{}, {"num_local_experts": 4}]}),
    (MIXTRAL | {"text_config": {"num_experts": 16}}, {"num_experts": 4}),
    ({"model_type": "other", "text_config": MIXTRAL}, {"num_experts": 4}),
    ({"model_type": "other", "text_config": MIXTRAL}, {"router_flavour": 1}),
    (V3, {"use_grouped_topk": False}),
    (V3, {"num_expert_group": 4}),
    (V3, {"num_hash_layers": 3}),
    (V3 | {"n_group": 8, "topk_group": 4}, {"num_limited_groups": 8}),
    ({"model_type": "dbrx"}, {"ffn_config": {"uniform_expert_assignment": True}}),
    ({"model_type": "hunyuan_v1_moe"}, {"moe_drop_tokens": True}),
    ({"model_type": "longcat_flash"}, {"zero_expert_type": "zero"}),
    ({"model_type": "minimax_m2"}, {"routed_scaling_factor": 2}),
    ({"model_type": "mistral4"}, {"scoring_func": "sigmoid"}),
    ({"model_type": "qwen3_vl_moe_text"}, {"norm_topk_prob": False}),
    ({"model_type": "step3p5"}, {"use_moe_router_bias": False}),
]
# What released checkpoints hold beside the keys that their mappings read.
ACCEPTED = [
    (INKLING, {"norm_after_topk": True, "gate_activation": "sigmoid", "use_global_scale": True}),
    (MIXTRAL, {"norm_topk_prob": 1, "scoring_func": "softmax", "routed_scaling_factor": 1.0}),
    (MIXTRAL, {"n_routed_experts": 8, "moe_topk": [2, 2], "n_group": False, "topk_group": 0}),
    (MIXTRAL, {"router_flavour": None, "scoring_func": None}),
    (MIXTRAL, {"top_k": 50, "output_scores": False, "router_aux_loss_coef": 0.02}),
    (MIXTRAL, {"quantization_config": {"num_experts": 1}, "vision_config": {"num_experts": 1}}),
    (MIXTRAL, {"per_layer_config": {"3": {"num_experts_per_tok": 2, "head_dim": 64}}}),
    (V3, {"index_topk": 2048, "moe_layer_freq": 1, "use_grouped_topk": True}),
    ({"model_type": "afmoe"}, {"num_expert_groups": 1, "num_limited_groups": 1, "topk_group": 1}),
    ({"model_type": "deepseek_v4"}, {"n_group": 8, "topk_group": 8, "expert_dtype": "fp4"}),
    ({"model_type": "ernie4_5_moe"}, {"moe_gate": "topk", "moe_capacity": [64, 64, 64]}),
    ({"model_type": "kimi_linear"}, {"use_grouped_topk": False}),
    ({"model_type": "nemotron_h"}, {"n_groups": 8, "rescale_prenorm_residual": True}),
    ({"model_type": "step3p5", "moe_router_scaling_factor": 3}, {"routed_scaling_factor": 3}),
]


def ids(cases):
    return [f"{config['model_type']}-{'-'.join(keys)}" for config, keys in cases]


@pytest.mark.parametrize(("config", "keys"), REFUSED, ids=ids(REFUSED))
def test_key_that_the_spec_would_not_follow(tmp_path, config, keys):
    error = import_config(tmp_path, config | keys, status=1).stderr
    assert re.search(rf"config.json: {next(iter(keys))}\S* is ", error)
    assert not (tmp_path / "specs").exists()


@pytest.mark.parametrize(("config", "keys"), ACCEPTED, ids=ids(ACCEPTED))
def test_key_that_agrees_or_does_not_route(tmp_path, config, keys):
    import_config(tmp_path, config)
    plain = gate_of(tmp_path).read_text()
    assert import_config(tmp_path, config | keys).stderr == ""
    assert gate_of(tmp_path).read_text() == plain


def test_unknown_key_about_experts_is_a_warning(tmp_path):
    error = import_config(tmp_path, MIXTRAL | {"pruned_experts\x1b\n": 3}).stderr
    assert re.fullmatch(r"kgen: warning: .*pruned_experts\\033\\n is 3.*\n", error)


@pytest.mark.parametrize("model_type", ONE_TYPE_EACH)
def test_no_model_takes_a_key_both_ways(tmp_path, model_type):
    """Of two values that mean different routers, at most one gives any one spec."""

    def outcome(keys):
        result = import_config(tmp_path, least_config(model_type) | keys, status=None)
        assert result.returncode in (0, 1)
        return result.stderr if result.returncode else gate_of(tmp_path).read_text()

    for key, one, other in [
        ("norm_topk_prob", True, False),
        ("scoring_func", "softmax", "sigmoid"),
        ("routed_scaling_factor", 1, 3),
        ("use_expert_bias", True, False),
    ]:
        assert outcome({key: one}) != outcome({key: other}), key
