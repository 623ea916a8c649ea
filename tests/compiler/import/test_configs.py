"""Untidy and wrong configs, edited specs, and models that a user adds."""

import json
import math
import re
import shlex

import pytest
from harness import ROOT, kgen
from imported import MAPPINGS, MODEL_TYPES, gate_of, import_config, least_config, parameters

V3 = {"model_type": "deepseek_v3", "n_routed_experts": 64, "num_experts_per_tok": 4}
V4 = {"model_type": "deepseek_v4"}
ONE_GROUP = {"n_group": 1, "topk_group": 1}
LONGCAT = {"n_routed_experts": 256, "zero_expert_num": 128, "moe_topk": 12}
V3_TEXT = json.dumps(V3, indent=1)
UNRELATED = {"rope_scaling": {"type": "yarn"}, "limit": [0, math.inf, -math.inf], "x": math.nan}


def written(folder):
    return sorted(path.name for path in (folder / "specs").glob("*.kgen"))


UNTIDY = {
    "nested": {"model_type": "some_vision_model", "num_experts_per_tok": 1, "text_config": V3},
    "nested without a type": {"model_type": "deepseek_v3", "text_config": V3 | {"model_type": ""}},
    "null text_config": V3 | {"text_config": None},
    "empty text_config": V3 | {"text_config": {}},
    "half in text_config": V3
    | {"num_experts_per_tok": None, "text_config": {"num_experts_per_tok": 4}},
    "only the type in text_config": V3 | {"text_config": {"model_type": "deepseek_v3"}},
    "repeated in text_config": V3 | {"text_config": V3},
    "llm_config": {"model_type": "some_vision_model", "text_config": {}, "llm_config": V3},
    "language_config": {"model_type": "some_vision_model", "language_config": V3},
    "nested twice": {"model_type": "some_omni_model", "thinker_config": {"text_config": V3}},
    "a wrapper's own keys": {"model_type": "other", "norm_topk_prob": True, "text_config": V3},
    "no type": V3 | {"model_type": None, "architectures": ["DeepseekV3ForCausalLM"]},
    "floats": V3 | {"n_routed_experts": 64.0, "num_experts_per_tok": 4.0},
    "1 for true": V3 | {"norm_topk_prob": 1},
    "nulls": V3 | {"routed_scaling_factor": None, "scoring_func": None, "num_local_experts": None},
    "other name": {"model_type": "deepseek_v3", "num_local_experts": 64, "num_experts_per_tok": 4},
    "unrelated keys": V3 | UNRELATED | {"name": 'NaN \\" Infinity [[{'},
    "byte-order mark and CRLF": b"\xef\xbb\xbf" + V3_TEXT.replace("\n", "\r\n").encode(),
    "UTF-16": V3_TEXT.encode("utf-16"),
    "Latin-1": V3_TEXT.replace("{", '{"path": "caf\xe9",').encode("latin-1"),
    "comments": "// mine\n" + V3_TEXT.replace("{", '{"url": "a://b,]", // "n_group": 2,') + "//",
    "trailing commas": V3_TEXT.replace("\n}", ', "list": [1, ], // last\n}'),
    "repeated key": V3_TEXT.replace("{", '{"n_routed_experts": 8,'),
}


@pytest.mark.parametrize("config", UNTIDY.values(), ids=UNTIDY)
def test_untidy_config_gives_the_same_spec(tmp_path, config):
    import_config(tmp_path, V3)
    tidy = gate_of(tmp_path).read_text()
    gate_of(tmp_path).unlink()
    import_config(tmp_path, config)
    assert gate_of(tmp_path).read_text() == tidy
    assert parameters(gate_of(tmp_path), "gate")["E"] == "64"


WRONG = [
    ("", "is empty"),
    ("[]", "JSON object"),
    (V3_TEXT[:-9], r"config.json:\d+: this is not valid JSON"),
    ("[" * 100_000, "nested more than"),
    ({}, "model_type is missing"),
    ({"model_type": 3}, "model_type is 3"),
    ({"model_type": "mixtrall", "num_experts": 8}, 'model_type is "mixtrall".*"mixtral"'),
    ({"model_type": "deepseek_v5"}, "model_type .* does not know. `kgen import --list`"),
    ({"model_type": "kimi_k25", "text_config": {"model_type": "new"}}, "text_config.model_type"),
    ({"model_type": "llama", "hidden_size": 4096}, "model_type .* dense"),
    ({"model_type": "gemma4", "text_config": {}}, "dense.*text_config.enable_moe_block"),
    ({"model_type": "nemotron_h", "hybrid_override_pattern": "M-M*"}, "dense.*hybrid_override"),
    ({"model_type": "qwen3_moe", "num_experts": 0}, "dense.*num_experts"),
    (V3 | {"n_routed_experts": None}, "dense.*n_routed_experts is null"),
    ({"model_type": "deepseek_v2"}, "num_experts_per_tok is missing"),
    ({"model_type": "dbrx", "ffn_config": 4}, "ffn_config is 4"),
    (V3 | {"num_experts_per_tok": 4.5}, "num_experts_per_tok is 4.5.*whole"),
    (V3 | {"num_experts_per_tok": "4"}, "num_experts_per_tok .* a number"),
    (V3 | {"num_experts_per_tok": True}, "num_experts_per_tok is true"),
    (V3 | {"num_experts_per_tok": 0}, "num_experts_per_tok .* at least 1"),
    (V3 | {"num_experts_per_tok": 65}, "num_experts_per_tok .* at most 64"),
    (V3 | {"num_experts_per_tok": 40}, "at least K experts.*K = 40: num_experts_per_tok"),
    (V3 | {"n_routed_experts": 1e30}, "n_routed_experts .* at most 4096"),
    (V3 | {"n_group": 7}, "equal size.*G = 7: n_group"),
    (V3 | {"topk_group": 9}, "KEEP = 9: topk_group"),
    (V3 | {"num_local_experts": 32}, "num_local_experts is 32, but n_routed_experts .* 64"),
    (V3 | {"routed_scaling_factor": math.nan}, 'routed_scaling_factor is "NaN"'),
    (V3 | {"routed_scaling_factor": math.inf}, "routed_scaling_factor .* finite"),
    (V3 | {"norm_topk_prob": "false"}, "norm_topk_prob .* true or false"),
    (V3 | {"scoring_func": "softmax"}, "scoring_func .* only for sigmoid"),
    (V3 | {"topk_method": "greedy"}, "topk_method"),
    (V4 | {"hc_sinkhorn_iters": 0}, "hc_sinkhorn_iters"),
    (V4 | {"hc_eps": -1}, "hc_eps"),
    (V4 | {"hidden_size": 2**20}, "H = 1048576: hidden_size"),
    ({"model_type": "inkling_text", "shared_expert_sink": False}, "shared_expert_sink"),
    ({"model_type": "jamba", "num_experts": 1}, "dense.*num_experts"),
    ({"model_type": "granitemoehybrid", "num_local_experts": 0}, "dense.*num_local_experts"),
    ({"model_type": "Motif", "hidden_size": 2048}, "dense.*num_experts"),
    ({"model_type": "hunyuan_v1_moe", "moe_topk": [1, 2]}, r"moe_topk is .1,2., but one kernel"),
    ({"model_type": "hunyuan_v1_moe", "moe_topk": []}, r"moe_topk is \[\]"),
    (V3 | {"num_experts_per_tok": [4, 4]}, r"num_experts_per_tok is \[4,4\]"),
    ({"model_type": "phimoe", "num_experts_per_tok": 3}, "num_experts_per_tok.*always picks two"),
    ({"model_type": "deepseek_v41", "num_experts_per_tok": 1}, "num_experts_per_tok.*single pick"),
    (
        {"model_type": "bailing_moe", "num_experts": 8, "score_function": "sigmoid"},
        "enable_expert_bias.*has a bias",
    ),
    ({"model_type": "bailing_hybrid", "num_experts": 8}, "score_function is missing"),
    ({"model_type": "zaya", "zaya_use_mod": True}, "zaya_use_mod.*format"),
    ({"model_type": "xing4_0", "mhc_h_res_clamp_min": 31}, "mhc_h_res_clamp_min"),
]


@pytest.mark.parametrize(("config", "message"), WRONG, ids=[message for _, message in WRONG])
def test_wrong_config_names_its_key_and_writes_nothing(tmp_path, config, message):
    assert re.search(message, import_config(tmp_path, config, status=1).stderr, re.DOTALL)
    assert not (tmp_path / "specs").exists()


@pytest.mark.parametrize(
    ("changes", "hashed"),
    [
        ({}, True),
        ({"num_hash_layers": 0}, False),
        ({"mlp_layer_types": ["moe"], "num_hash_layers": 3}, False),
        ({"mlp_layer_types": ["hash_moe", "moe"], "num_hash_layers": 0}, True),
    ],
)
def test_hash_gate_only_with_hash_layers(tmp_path, changes, hashed):
    import_config(tmp_path, V4 | changes)
    assert written(tmp_path) == ["gate.kgen", *["hash_gate.kgen"] * hashed, "mhc.kgen"]


def test_epsilons_stay_apart(tmp_path):
    import_config(tmp_path, V4 | {"rms_norm_eps": 1e-20, "hc_eps": 0})
    found = parameters(tmp_path / "specs" / "mhc.kgen", "mhc_post_pre")
    assert (found["RMS_EPS"], found["HC_EPS"]) == ("1e-20", "0.0")


def test_open_clamp(tmp_path):
    clamp = {"mhc_h_res_clamp_min": -math.inf, "mhc_h_res_clamp_max": None}
    import_config(tmp_path, {"model_type": "xing4_0"} | clamp)
    found = parameters(tmp_path / "specs" / "mhc.kgen", "mhc_pre")
    assert (found["LOW"], found["HIGH"]) == ("-inf", "inf")


def test_null_groups_are_no_groups(tmp_path):
    import_config(tmp_path, V3 | {"n_group": None, "topk_group": None})
    assert "G" not in parameters(gate_of(tmp_path), "gate")


@pytest.mark.parametrize("model_type", MODEL_TYPES)
def test_every_model_imports_and_is_listed(tmp_path, model_type):
    assert import_config(tmp_path, least_config(model_type)).stderr == ""
    for spec in (tmp_path / "specs").glob("*.kgen"):
        assert "${" not in spec.read_text()
    assert re.search(r"in +logits:.*# the output of \w", gate_of(tmp_path).read_text())
    assert f"`{model_type}`" in (ROOT / "docs" / "models.md").read_text()


@pytest.mark.parametrize(
    ("config", "want"),
    [
        (
            V3 | {"n_routed_experts": 4, "num_experts_per_tok": 2, "text_config": {}} | ONE_GROUP,
            {"E": "4", "K": "2"},
        ),
        (
            {"model_type": "step3p5", "num_experts": 16},
            {"E": "16"},
        ),
        (
            {"model_type": "ernie4_5_moe_vl", "moe_num_experts": [32, 32], "moe_capacity": [9, 9]},
            {"E": "32"},
        ),
        (
            {"image_token_id": 5, "vision_n_layers": 1}
            | {"text_config": {"model_type": "deepseek_v41_text", "image_token_id": 7}},
            {"IMAGE_ID": "7"},
        ),
        (
            {"model_type": "inkling_text", "num_shared_experts": 3},
            {"S": "3"},
        ),
        (
            {"model_type": "minimax_m3_vl", "text_config": {"model_type": "minimax_m2"}},
            {"E": "128", "K": "4"},
        ),
    ],
)
def test_value_is_found(tmp_path, config, want):
    import_config(tmp_path, config)
    assert parameters(gate_of(tmp_path), "gate").items() >= want.items()


def test_a_wrapper_keeps_its_own_sizes(tmp_path):
    import_config(tmp_path, {"model_type": "other", "hidden_size": 64, "text_config": V4})
    assert parameters(tmp_path / "specs" / "mhc.kgen", "mhc_pre")["H"] == "4096"


@pytest.mark.parametrize(
    ("config", "like"),
    [
        (
            {"model_type": "deepseek_v32", "n_routed_experts": 256, "num_experts_per_tok": 8}
            | {"n_group": 8, "topk_group": 4, "routed_scaling_factor": 2.5},
            {"model_type": "deepseek_v3"},
        ),
        (
            {"model_type": "hunyuan_v1_moe", "num_experts": 64, "moe_topk": [8, 8]},
            {"model_type": "mixtral", "num_experts": 64, "num_experts_per_tok": 8},
        ),
        (
            {"architectures": ["LongcatFlashNgramForCausalLM"]} | LONGCAT,
            {"model_type": "longcat_flash"} | LONGCAT,
        ),
    ],
)
def test_same_gate_as_another_model(tmp_path, config, like):
    def kernel(of):
        import_config(tmp_path, of)
        return re.sub(" *#.*", "", gate_of(tmp_path).read_text())

    assert kernel(config) == kernel(like)


def test_going_by_architectures_is_reported(tmp_path):
    config = {"model_type": "new", "architectures": ["Other", "MixtralForCausalLM"]}
    assert re.search('warning: .*"new".*Mixtral', import_config(tmp_path, config).stderr)


@pytest.mark.parametrize(
    "model_type", ["mistral", "mistral3", "mistral5", "olmo", "qwen3", "kimi_k22"]
)
def test_another_model_is_never_suggested(tmp_path, model_type):
    config = {"model_type": model_type, "num_experts": 8}
    assert "Did you mean" not in import_config(tmp_path, config, status=1).stderr


@pytest.mark.parametrize(
    ("spelling", "model_type"),
    [("Qwen3-MoE", "qwen3_moe"), ("deepseek_v3.2", "deepseek_v32"), ("mistral_4", "mistral4")],
)
def test_another_spelling_is_suggested(tmp_path, spelling, model_type):
    error = import_config(tmp_path, {"model_type": spelling}, status=1).stderr
    assert re.findall('Did you mean "(.*?)"', error) == [model_type]


@pytest.mark.parametrize("field", ["model_types", "architectures"])
def test_no_two_mappings_claim_a_name(field):
    names = [name for mapping in MAPPINGS for name in mapping.get(field, [])]
    assert sorted(names) == sorted(set(names))


def test_two_models_in_one_folder_as_the_docs_show(tmp_path):
    page = (ROOT / "docs" / "models.md").read_text().split("## Two models in one program")[1]
    for name, config in (("big", V3), ("small", {"model_type": "mixtral"})):
        (tmp_path / f"{name}_checkpoint").mkdir()
        (tmp_path / f"{name}_checkpoint" / "config.json").write_text(json.dumps(config))
    for line in re.search(r"```sh\n(.*?)```", page, re.DOTALL)[1].splitlines():
        kgen(*shlex.split(line)[1:], cwd=tmp_path)
    assert "bias" in (tmp_path / "kernels" / "big_gate.h").read_text()
    assert "bias" not in (tmp_path / "kernels" / "small_gate.h").read_text()


def test_list():
    assert kgen("import", "--list").stdout.split() == sorted(MODEL_TYPES)


def test_folder_with_spaces_and_the_printed_command(tmp_path):
    checkpoint = tmp_path / "my model"
    checkpoint.mkdir()
    assert "config.json" in kgen("import", checkpoint, "-o", tmp_path / "out", status=1).stderr
    (checkpoint / "config.json").write_text('{"model_type": "mixtral"}')
    report = kgen("import", checkpoint, "-o", "it's here", cwd=tmp_path).stdout
    assert "E = 8: the default for num_experts" in report
    command = shlex.split(report.splitlines()[-1])
    assert command[:2] == ["kgen", "build"]
    kgen(*command[1:], cwd=tmp_path)
    assert (tmp_path / command[command.index("-o") + 1] / "gate.h").exists()


@pytest.mark.parametrize("edited", ["mhc.kgen", "lib/streams.kgen"])
def test_edits_survive_until_forced(tmp_path, edited):
    import_config(tmp_path, V4)
    path = tmp_path / "specs" / edited
    path.write_text(path.read_text() + "# mine\n")
    error = import_config(tmp_path, V4 | {"n_routed_experts": 32}, status=1).stderr
    assert edited in error
    assert "--force" in error
    assert "# mine" in path.read_text()
    assert parameters(gate_of(tmp_path), "gate")["E"] == "256"
    import_config(tmp_path, V4, "--force")
    assert "# mine" not in path.read_text()


def test_unedited_specs_follow_the_config(tmp_path):
    import_config(tmp_path, V4)
    gate = gate_of(tmp_path)
    before = gate.stat().st_mtime_ns
    import_config(tmp_path, V4)
    assert gate.stat().st_mtime_ns == before
    gate.write_bytes(gate.read_bytes().replace(b"\n", b"\r\n"))
    result = import_config(tmp_path, V3)
    assert parameters(gate, "gate")["E"] == "64"
    assert "mhc.kgen" in result.stderr
    assert "mhc.kgen" not in result.stdout


def test_files_of_the_first_release_still_count_as_unedited(tmp_path):
    gate_of(tmp_path).parent.mkdir()
    gate_of(tmp_path).write_text(
        "# Written by kgen import, which replaces it only while unedited (v1 9ca6df8d6a70390a).\n"
        "# x, scaled to a root mean square of 1 along its last axis.\n"
        "def rms_normalize(x, eps) {\n"
        "  return x * rsqrt(mean(x * x, axis=-1, keepdims=true) + eps)\n"
        "}\n"
    )
    import_config(tmp_path, V3)
    assert parameters(gate_of(tmp_path), "gate")["E"] == "64"
