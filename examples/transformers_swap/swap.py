"""Runs small, random Inkling and DeepSeek-V4 models as they are, then with kgen's routers and mHC.

It fails unless both pick the same experts and give the same logits, and prints the time of each.
"""

import argparse
import copy
import os
import runpy
import statistics
import subprocess
import time
from pathlib import Path

import modules
import torch
import transformers

TOLERANCE = 1e-4  # Of the largest logit. Both models run in float32.
SIZES = {"vocab_size": 512, "hidden_size": 256, "num_attention_heads": 4, "head_dim": 64}
MOE = {"n_routed_experts": 64, "moe_intermediate_size": 32, "num_hidden_layers": 4}
MODELS = {
    "inkling": transformers.InklingTextConfig(
        **SIZES, **MOE, num_key_value_heads=2, swa_num_attention_heads=4, swa_num_key_value_heads=2
    ),
    "deepseek_v4": transformers.DeepseekV4Config(
        **SIZES,
        **MOE,
        q_lora_rank=32,
        o_lora_rank=32,
        o_groups=2,
        index_n_heads=2,
        num_hash_layers=1,
    ),
}


def generate(folder: Path, target: str) -> None:
    """From each model's config to specs, and from those to one folder of kernels."""
    kgen = os.environ.get("KGEN", "kgen")
    for name, config in MODELS.items():
        config.save_pretrained(folder / name)
        subprocess.run([kgen, "import", folder / name, "-o", folder / name], check=True)
        specs = sorted((folder / name).glob("*.kgen"))
        options = ["--torch", "-t", target, "--name", name, "-o", str(folder / "kernels")]
        if hasattr(config, "hc_mult"):
            options.append("-DACT=f32")
        subprocess.run([kgen, "build", *specs, *options], check=True)


def random_model(config: transformers.PretrainedConfig) -> torch.nn.Module:
    """With biases and tables that matter: transformers starts them at zero."""
    model = transformers.AutoModelForCausalLM.from_config(config).eval()
    for name, tensor in model.state_dict().items():
        if name.endswith(("e_score_correction_bias", "base")):
            tensor.normal_(0, 0.1)
        elif name.endswith("gate.weight"):
            tensor.normal_(0, tensor.shape[1] ** -0.5)
        elif name.endswith("tid2eid"):
            scores = torch.rand(len(tensor), config.n_routed_experts)
            tensor.copy_(scores.topk(tensor.shape[1]).indices)
    return model


def observe(model: torch.nn.Module, tokens: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The logits, and each layer's experts for each token."""
    picks = []
    hooks = [
        layer.mlp.gate.register_forward_hook(
            lambda _, __, made: picks.append(made[2].sort().values)
        )
        for layer in model.model.layers
    ]
    logits = model(tokens, use_cache=False).logits
    for hook in hooks:
        hook.remove()
    return logits, torch.stack(picks)


def milliseconds(model: torch.nn.Module, tokens: torch.Tensor) -> float:
    times = []
    for _ in range(5):
        start = time.perf_counter()
        model(tokens, use_cache=False).logits.cpu()  # The copy waits for a GPU.
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def compare(name: str, device: str, length: int) -> bool:
    torch.manual_seed(0)
    original = random_model(MODELS[name]).to(device)
    swapped = copy.deepcopy(original)
    {"inkling": modules.swap_inkling, "deepseek_v4": modules.swap_deepseek_v4}[name](swapped.model)
    tokens = torch.randint(SIZES["vocab_size"], [1, length], device=device)

    (want, want_picks), (got, got_picks) = observe(original, tokens), observe(swapped, tokens)
    same_experts = torch.equal(want_picks, got_picks)
    error = float((got - want).abs().max() / want.abs().max())
    print(
        f"{name}: {'the same' if same_experts else 'OTHER'} experts, logits within {error:.1e}; "
        f"transformers {milliseconds(original, tokens):.1f} ms, "
        f"with kgen {milliseconds(swapped, tokens):.1f} ms"
    )
    return same_experts and error < TOLERANCE


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the specs and the kernels")
    parser.add_argument("--device", choices=["cpu", "cuda", "xpu"], default="cpu")
    parser.add_argument("--tokens", type=int, default=16)
    parser.add_argument("--only", choices=["generate", "run"], help="to run on another machine")
    options = parser.parse_args()
    if options.only != "run":
        generate(options.folder, options.device)
    if options.only == "generate":
        return 0
    builder = runpy.run_path(str(options.folder / "kernels" / "kgen_torch.py"))
    builder["load"](options.folder / "build")
    with torch.no_grad():
        results = [compare(name, options.device, options.tokens) for name in MODELS]
    return 0 if all(results) else 1


if __name__ == "__main__":
    raise SystemExit(main())
