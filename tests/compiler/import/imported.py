"""Importing a config, and running what comes of it."""

import functools
import json
import re
import tempfile
from pathlib import Path

import pytest
from harness import SPECS, kgen

UNAVAILABLE = 3
MAPPINGS = [json.loads(path.read_text()) for path in sorted(SPECS.glob("models/*.json"))]
MODEL_TYPES = [name for mapping in MAPPINGS for name in mapping.get("model_types", [])]


def least_config(model_type):
    """With the keys for which its mapping has no default."""
    ling_2 = {"score_function": "sigmoid", "moe_router_enable_expert_bias": True}
    needed = {
        r"(diffusion_)?gemma.*": {"num_experts": 8, "top_k_experts": 2, "enable_moe_block": True},
        r"deepseek(_v2|_ocr2.*)?|dots1": {"n_routed_experts": 8, "num_experts_per_tok": 2},
        r"bailing.*|llada2_moe": {"num_experts": 8, "num_experts_per_tok": 2} | ling_2,
        r"[Mm]otif": {"num_experts": 8},
    }
    keys = next((keys for types, keys in needed.items() if re.fullmatch(types, model_type)), {})
    return {"model_type": model_type} | keys


def import_config(folder, config, *options, status=0):
    """Imports a dict, text or bytes into folder/specs."""
    if isinstance(config, dict):
        config = json.dumps(config, indent=2)
    path = folder / "config.json"
    path.write_bytes(config.encode() if isinstance(config, str) else config)
    return kgen("import", path, "-o", folder / "specs", *options, status=status)


def gate_of(folder):
    return folder / "specs" / "gate.kgen"


def specs_in(folder):
    return {path.name: path.read_text() for path in (folder / "specs").glob("*.kgen")}


def parameters(spec, kernel):
    """A kernel's defaults, as the spec spells them."""
    header = re.search(rf"kernel {kernel}\((.*?)\) {{", spec.read_text(), re.DOTALL)
    return dict(part.strip().split(" = ") for part in header[1].split(","))


def target_options(target):
    return ["-t", target, *(["--simulate"] if target == "xpu" else [])]


@functools.cache
def unavailable(target):
    """Why the target cannot run here, or None."""
    with tempfile.TemporaryDirectory() as folder:
        spec = Path(folder) / "copy.kgen"
        spec.write_text("kernel copy() {\n in x: f32[T]\n out y: f32[T]\n y = x\n}\n")
        result = kgen("test", spec, *target_options(target), status=None, cwd=SPECS)
    return result.stderr.strip() if result.returncode == UNAVAILABLE else None


def run_file(spec, kernel, target, inputs, *options):
    """The outputs for a safetensors file of inputs, as torch tensors."""
    from safetensors.torch import load_file

    if target != "f64" and unavailable(target):
        pytest.skip(unavailable(target))
    with tempfile.TemporaryDirectory() as folder:
        outputs = Path(folder) / "out.safetensors"
        kgen(
            "run",
            spec,
            "-k",
            kernel,
            *target_options(target),
            "-i",
            inputs,
            "-o",
            outputs,
            *options,
        )
        return {name: value.clone() for name, value in load_file(outputs).items()}


def run_kernel(spec, kernel, target, inputs, *options):
    from safetensors.torch import save_file

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "in.safetensors"
        save_file(
            {name: value.detach().contiguous().clone() for name, value in inputs.items()}, path
        )
        return run_file(spec, kernel, target, path, *options)


def assert_outputs(got, want):
    """The language's bound: relative to each value and to its token's largest, plus rounding."""
    import torch

    for name, expected in want.items():
        actual = got[name]
        assert actual.shape == expected.shape, name
        if not actual.is_floating_point():
            assert actual.tolist() == expected.tolist(), name
            continue
        rounding = torch.finfo(actual.dtype).eps / 2
        actual, expected = actual.double().flatten(1), expected.double().flatten(1)
        allowed = (5e-5 + rounding) * expected.abs() + 2e-5 * expected.abs().amax(1, keepdim=True)
        excess = (actual - expected).abs() - allowed
        assert (excess <= 0).all(), f"{name} is off by {excess.max():.3g} more than is allowed"
