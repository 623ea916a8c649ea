"""Every MoE model type of transformers, imported and compared with its own router module.

The types come from the library, so one that a new release adds fails here until it is mapped.
The f64 interpreter runs the specs; test_transformers.py compiles each template.
"""

import functools
import json
import re

import pytest
from imported import assert_outputs, import_config, parameters, run_kernel, specs_in

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
library = pytest.importorskip("library")

REFUSED = {
    "doge": "other tokens' rows",
    "switch_transformers": "expert_capacity",
    "vitpose": "dataset_index",
    "vitpose_backbone": "dataset_index",
}
IMPORTED = [kind for kind in library.moe_types() if kind not in REFUSED]

# Each is set where the config has it. No number is any model's default.
SMALL = {
    r"(moe_)?(num|n)_(local_|routed_)?experts": 24,
    r"num_experts_per_tok|moe_top_?k|moe_k|top_k_experts": 3,
    r"(shared_|moe_)?intermediate_size": 8,
    r"hidden_size|d_model": 64,
    r"num_attention_heads|num_key_value_heads": 4,
    r"zero_expert_num": 5,
    r"enable_moe_block": True,
}
SPECIAL = {
    "dbrx": {"ffn_config": {"moe_num_experts": 24, "moe_top_k": 3, "hidden_size": 64}},
    "ernie4_5_vl_moe_text": {"moe_intermediate_size": [8, 8]},
    "phimoe": {"num_experts_per_tok": 2},
    "zaya": {"num_experts_per_tok": 1},
}
# What only a config that has none by default needs.
REQUIRED = ["n_routed_experts", "num_experts", "num_experts_per_tok", "top_k_experts"]
GROUPS = {"n_group": 4, "topk_group": 2}
OTHER_VALUES = {
    "expert_selection_fn": {"expert_selection_fn": "sigmoid"},
    "moe_eval_capacity_token_fraction": {"moe_eval_capacity_token_fraction": 0.1},
    "moe_norm_min": {"moe_norm_min": 0.6},
    "n_group": GROUPS,
    "n_shared_experts": {"n_shared_experts": 3},
    "scoring_func": {"scoring_func": "sigmoid"},
    "second_expert_policy": {"second_expert_policy": "sampling"},
    "topk_method": {"topk_method": "group_limited_greedy"} | GROUPS,
}
REFUSED_CHANGES = {
    ("nllb-moe", "moe_eval_capacity_token_fraction"): "drops tokens",
    ("nllb-moe", "second_expert_policy"): "random numbers",
}


@pytest.fixture(autouse=True)
def seeded_inference():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def small_keys(model_type):
    fields = library.CONFIG_MAPPING[model_type].__dataclass_fields__
    keys = {
        name: value
        for pattern, value in SMALL.items()
        for name in fields
        if re.fullmatch(pattern, name)
    }
    return keys | SPECIAL.get(model_type, {})


def configure(model_type, keys):
    return transformers.AutoConfig.for_model(model_type, **json.loads(json.dumps(keys)))


def import_saved(folder, config, status=0):
    result = import_config(folder, config.to_json_string(use_diff=False), status=status)
    assert "warning" not in result.stderr
    return result


def compare(folder, config, kernel="gate"):
    router = library.build(library.router_class(config), config)
    inputs, want = library.route(config.model_type, router)
    got = run_kernel(folder / "specs" / f"{kernel}.kgen", kernel, "f64", inputs)
    assert_outputs(library.by_expert(got), library.by_expert(want))


def test_the_search_finds_each_model_that_has_experts():
    """By a second sign: its code has a class for them."""
    expert_class = re.compile(r"^class \w*(Experts|Router|SparseMoe\w*)\(", re.MULTILINE)
    with_experts = {
        path.parent.name
        for path in library.MODELS.glob("*/modeling_*.py")
        if expert_class.search(path.read_text())
    }
    assert {"dbrx", "mixtral"} <= with_experts
    assert with_experts <= set(map(library.model_type_to_module_name, library.moe_types()))
    assert {"kimi_k25", "qwen3_omni_moe"} <= set(library.wrapper_types())


@pytest.mark.parametrize("model_type", IMPORTED)
def test_router(tmp_path, model_type):
    config = configure(model_type, small_keys(model_type))
    import_saved(tmp_path, config)
    compare(tmp_path, config)


@pytest.mark.parametrize("model_type", IMPORTED)
def test_each_key_that_the_router_reads_is_followed(tmp_path, model_type):
    keys = small_keys(model_type)
    base = configure(model_type, keys)
    for name in library.attributes_read(base):
        value = getattr(base, name, None)
        if name in OTHER_VALUES:
            change = OTHER_VALUES[name]
        elif isinstance(value, bool):
            change = {name: not value}
        elif isinstance(value, float):
            change = {name: 1.5 * value + 0.25}
        else:
            continue
        config = configure(model_type, keys | change)
        print("with", change)
        if reason := REFUSED_CHANGES.get((model_type, name)):
            assert re.search(f"{name}.*{reason}", import_saved(tmp_path, config, 1).stderr)
        else:
            import_saved(tmp_path, config)
            compare(tmp_path, config)


@pytest.mark.parametrize("model_type", IMPORTED)
def test_absent_keys_take_transformers_defaults(tmp_path, model_type):
    fields = library.CONFIG_MAPPING[model_type].__dataclass_fields__
    keys = {
        name: value
        for name, value in small_keys(model_type).items()
        if (name in REQUIRED and fields[name].default is None) or name == "enable_moe_block"
    }
    import_saved(tmp_path, configure(model_type, keys))
    from_full_config = specs_in(tmp_path)
    import_config(tmp_path, {"model_type": model_type} | keys)
    assert specs_in(tmp_path) == from_full_config


@pytest.mark.parametrize("wrapper", [k for k in library.wrapper_types() if k not in REFUSED])
def test_wrapper(tmp_path, wrapper):
    default = configure(wrapper, {})
    path = library.moe_path(default)
    inner = functools.reduce(getattr, path, default).model_type

    def nested(keys):
        return functools.reduce(lambda part, key: {key: part}, reversed(path), keys)

    config = configure(wrapper, nested(small_keys(inner) | {"model_type": inner}))
    import_saved(tmp_path, config)
    compare(tmp_path, functools.reduce(getattr, path, config))

    # Some checkpoints name only the wrapper's type.
    import_config(tmp_path, {"model_type": wrapper} | nested(small_keys(inner)))
    assert parameters(tmp_path / "specs" / "gate.kgen", "gate")["E"] == "24"


@pytest.mark.parametrize("normalize", [False, True])
def test_qwen3_omni_has_a_second_router(tmp_path, normalize):
    talker = small_keys("qwen3_omni_moe_talker_text") | {"norm_topk_prob": normalize}
    config = configure("qwen3_omni_moe", {"talker_config": {"text_config": talker}})
    import_saved(tmp_path, config)
    compare(tmp_path, config.talker_config.text_config, "talker_gate")
    assert parameters(tmp_path / "specs" / "gate.kgen", "gate")["E"] == "128"


def test_axk2_prefers_a_dropped_group_to_a_negative_score(tmp_path):
    keys = {"n_routed_experts": 4, "num_experts_per_tok": 2, "n_group": 2, "topk_group": 1}
    import_saved(tmp_path, configure("axk2", keys))
    inputs = {"logits": torch.zeros(1, 4), "bias": torch.tensor([2.0, -1, -0.25, -0.25])}
    got = run_kernel(tmp_path / "specs" / "gate.kgen", "gate", "f64", inputs)
    assert got["ids"].tolist() == [[0, 2]]


@pytest.mark.parametrize("model_type", REFUSED)
def test_refusal_gives_the_reason(tmp_path, model_type):
    error = import_saved(tmp_path, configure(model_type, {}), 1).stderr
    assert re.search(f"no kernel can express.*{REFUSED[model_type]}", error)


def test_doge_still_mixes_tokens():
    config = configure("doge", small_keys("doge") | {"num_experts": 16, "is_moe": True})
    block = library.modeling_of(config).DogeCDMoE(config).eval()
    hidden = torch.randn(1, 2, 64)
    assert not torch.allclose(block(hidden)[0][:, :1], block(hidden[:, :1])[0], atol=1e-3)
