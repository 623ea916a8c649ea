"""Models that a user adds."""

import json
import re
from pathlib import Path

import pytest
from harness import ROOT
from imported import gate_of, import_config, parameters

FIRST_RELEASE = Path(__file__).parent / "first_release"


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
        ({"strict": "yes"}, "strict should be true or false"),
        ({"router": {"colour": ["red"]}}, "unknown trait 'colour'"),
        ({"router": {"score": [{"when": {}}]}}, "needs the field 'is'"),
        ({"files": {"../gate.kgen": []}}, "plain file name"),
        ({"files": {"gate.kgen": [{"templates": ["none.kgen"]}]}}, "none.kgen"),
    ],
)
def test_wrong_mapping(tmp_path, changes, message):
    folder = add_model(tmp_path / "mine", **changes)
    config = {"model_type": "tanh_moe", "num_experts": 8}
    assert message in import_config(tmp_path, config, "-I", folder, status=1).stderr


def test_a_new_model_can_be_strict(tmp_path):
    folder = add_model(tmp_path / "mine")
    config = {"model_type": "tanh_moe", "num_experts": 8}
    assert import_config(tmp_path, config | {"scoring_func": "tanh"}, "-I", folder).stderr == ""
    result = import_config(tmp_path, config | {"scoring_func": "softmax"}, "-I", folder, status=1)
    assert "scoring_func" in result.stderr


def test_a_mapping_overrules_a_refusal(tmp_path):
    folder = add_model(tmp_path / "mine", model_types=["doge"])
    import_config(tmp_path, {"model_type": "doge", "num_experts": 8}, "-I", folder)
    assert "tanh" in gate_of(tmp_path).read_text()


@pytest.mark.parametrize("model_type", ["mistral4", "minimax_m3_vl_text"])
def test_a_mapping_overrules_a_shipped_one(tmp_path, model_type):
    folder = add_model(tmp_path / "mine", model_types=[model_type])
    wrapper = "minimax_m3_vl" if "minimax" in model_type else "mistral3"
    config = {"model_type": wrapper, "text_config": {"model_type": model_type, "num_experts": 8}}
    import_config(tmp_path, config, "-I", folder)
    assert "tanh" in gate_of(tmp_path).read_text()


def test_a_mapping_of_the_first_release_gives_the_same_spec(tmp_path):
    """gate.kgen is as that release wrote it. The key that nothing reads is only a warning."""
    config = (FIRST_RELEASE / "config.json").read_text()
    result = import_config(tmp_path, config, "-I", FIRST_RELEASE)
    assert gate_of(tmp_path).read_text() == (FIRST_RELEASE / "gate.kgen").read_text()
    assert re.search("warning: .*router_flavour", result.stderr)
