"""Untidy and wrong configs, edited specs, and models that a user adds."""

import json
import math
import re
import shlex

import pytest
from harness import ROOT, SPECS, kgen
from imported import import_config, parameters

V3 = {"model_type": "deepseek_v3", "n_routed_experts": 64, "num_experts_per_tok": 4}
V4 = {"model_type": "deepseek_v4"}
V3_TEXT = json.dumps(V3, indent=1)
UNRELATED = {"rope_scaling": {"type": "yarn"}, "limit": [0, math.inf, -math.inf], "x": math.nan}
MAPPINGS = [json.loads(path.read_text()) for path in sorted(SPECS.glob("models/*.json"))]
MODEL_TYPES = [name for mapping in MAPPINGS for name in mapping.get("model_types", [])]


def gate_of(folder):
    return folder / "specs" / "gate.kgen"


def written(folder):
    return sorted(path.name for path in (folder / "specs").glob("*.kgen"))


UNTIDY = {
    "nested": {"model_type": "some_vision_model", "num_experts_per_tok": 1, "text_config": V3},
    "nested without a type": {"model_type": "deepseek_v3", "text_config": V3 | {"model_type": ""}},
    "null text_config": V3 | {"text_config": None},
    "floats": V3 | {"n_routed_experts": 64.0, "num_experts_per_tok": 4.0},
    "1 for true": V3 | {"norm_topk_prob": 1},
    "nulls": V3 | {"routed_scaling_factor": None, "scoring_func": None, "num_local_experts": None},
    "other name": {"model_type": "deepseek_v3", "num_local_experts": 64, "num_experts_per_tok": 4},
    "unrelated keys": V3 | UNRELATED | {"name": 'NaN \\" Infinity [[{'},
    "byte-order mark and CRLF": b"\xef\xbb\xbf" + V3_TEXT.replace("\n", "\r\n").encode(),
    "UTF-16": V3_TEXT.encode("utf-16"),
    "Latin-1": V3_TEXT.replace("{", '{"path": "caf\xe9",').encode("latin-1"),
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
    needed = {"num_experts_per_tok": 2, "top_k_experts": 2, "enable_moe_block": True}
    experts = {"num_experts": 8} if model_type.startswith("gemma4") else {}
    import_config(tmp_path, {"model_type": model_type} | needed | experts)
    for spec in (tmp_path / "specs").glob("*.kgen"):
        assert "${" not in spec.read_text()
    assert re.search(r"in +logits:.*# the output of \w", gate_of(tmp_path).read_text())
    assert f"`{model_type}`" in (ROOT / "docs" / "models.md").read_text()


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


def add_model(folder, **changes):
    """The example of docs/models.md, as a folder for -I."""
    page = (ROOT / "docs" / "models.md").read_text().split("## Adding a model")[1]
    template = re.search(r"```kgen\n(.*?)```", page, re.DOTALL)[1]
    mapping = json.loads(re.search(r"```json\n(.*?)```", page, re.DOTALL)[1]) | changes
    for name, text in (
        ("templates/tanh.kgen", template),
        ("models/tanh_moe.json", json.dumps(mapping)),
    ):
        (folder / name).parent.mkdir(parents=True)
        (folder / name).write_text(text)
    return folder


def test_a_new_model_needs_only_data(tmp_path):
    config = {"model_type": "tanh_moe", "num_experts": 24, "gate_temperature": 3}
    import_config(tmp_path, config, "-I", add_model(tmp_path / "mine"))
    assert parameters(gate_of(tmp_path), "gate") == {"E": "24", "K": "2", "TEMPERATURE": "3.0"}
    assert "mlp.router.weight" in gate_of(tmp_path).read_text()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": 2}, '"version": 1'),
        ({"extends": ["tanh_moe"]}, "cycle"),
        ({"extends": ["nothing"]}, "models/nothing.json"),
        ({"values": {"E": {"defualt": 4}}}, "values.E has the unknown field 'defualt'"),
        ({"files": {"../gate.kgen": []}}, "plain file name"),
        ({"files": {"gate.kgen": [{"templates": ["none.kgen"]}]}}, "none.kgen"),
    ],
)
def test_wrong_mapping(tmp_path, changes, message):
    folder = add_model(tmp_path / "mine", **changes)
    config = {"model_type": "tanh_moe", "num_experts": 8}
    assert message in import_config(tmp_path, config, "-I", folder, status=1).stderr
