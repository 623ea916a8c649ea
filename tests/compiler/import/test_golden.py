"""Imported kernels against the outputs of the models' own code, on every target."""

import json

import pytest
from harness import MODEL_OUTPUTS
from imported import assert_outputs, import_config, run_file

safetensors = pytest.importorskip("safetensors")
pytest.importorskip("torch")

GATES = """deepseek_v2 deepseek_v3 deepseek_v4 deepseek_v4_hash glm45 gpt_oss inkling kimi_k2 llama4
longcat minimax_m2 mixtral qwen3 qwen3_next""".split()  # noqa: SIM905
FILES = [
    *(f"{model}_gate" for model in GATES),
    *(f"deepseek_v4_mhc_{step}" for step in ("post", "head")),
    *(f"telechat4_mhc_{step}" for step in ("pre", "post")),
]


@pytest.mark.parametrize("target", ["cpu", "ref", "xpu", "cuda"])
@pytest.mark.parametrize("name", FILES)
def test_golden_file(tmp_path, name, target):
    path = MODEL_OUTPUTS / f"{name}.safetensors"
    with safetensors.safe_open(path, "pt") as golden:
        metadata = golden.metadata()
        tensors = {key: golden.get_tensor(key) for key in golden.keys()}  # noqa: SIM118

    if "_mhc_" in name:
        import_config(tmp_path, json.loads(metadata["parameters"]))
        spec, kernel = "mhc", name[name.index("mhc_") :]
    else:
        import_config(tmp_path, path.with_suffix(".json").read_bytes())
        spec = kernel = "hash_gate" if "_hash_" in name else "gate"
    got = run_file(tmp_path / "specs" / f"{spec}.kgen", kernel, target, path)
    assert got
    assert_outputs(got, {output: tensors[output] for output in got})
