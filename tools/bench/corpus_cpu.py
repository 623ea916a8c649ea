"""Times the corpus on one CPU thread, beside torch.compile and a copy, by the method of cpu.py."""

import tempfile
from pathlib import Path

import torch
from corpus import Kernel, kernels
from corpus_cases import Json, disagreements, token_counts
from cpu import (
    medians_beside_copy,
    processor,
    python_timer,
    require_vectorised_rival,
    use_one_thread,
)
from cpu_kernels import Call, Folder, least_bytes, zeroed_outputs

LARGE_BYTES = 100_000_000
SECONDS = 0.1


def halves(chosen: list[Kernel]) -> dict[str, list[Kernel]]:
    """By the name of a folder for each, since their specs have the same names."""
    folders = {kernel.spec.parent for kernel in chosen}
    return {each.name: [k for k in chosen if k.spec.parent == each] for each in sorted(folders)}


def _row(folder: Folder, kernel: Kernel, variant: str, tokens: int) -> Json:
    torch.manual_seed(0)
    torch.compiler.reset()
    manifest = folder.kernels[kernel.name]
    inputs, outputs = kernel.inputs(tokens), zeroed_outputs(manifest, tokens)
    tensors = inputs | outputs
    if variant == "avx512" and folder.runs(kernel.name, "avx512bf16"):
        variant = "avx512bf16"  # PyTorch counts those instructions under the same name.
    call = Call(folder, kernel.name, variant, tensors, tokens)
    compiled = torch.compile(kernel.twin, fullgraph=True, dynamic=False)
    timers = {"kgen": call.timer(), "compiled": python_timer(compiled, inputs)}
    times = medians_beside_copy(timers, folder, least_bytes(manifest, tensors, tokens), SECONDS)
    differing = disagreements(outputs, compiled(**inputs))
    faults = [f"{name} differs from the twin" for name in differing]
    return {"kernel": kernel.name, "tokens": tokens, **times, "faults": faults}


def measure(names: list[str], path: Path) -> Json:
    use_one_thread()
    require_vectorised_rival()
    variant = torch.backends.cpu.get_cpu_capability().lower()
    rows = []
    for half, own in halves([kernel for kernel in kernels() if kernel.name in names]).items():
        with tempfile.TemporaryDirectory() as scratch, torch.inference_mode():
            folder = Folder(path / half, Path(scratch), variant)
            rows += [
                _row(folder, kernel, variant, tokens)
                for kernel in own
                for tokens in token_counts(kernel, folder.kernels[kernel.name], LARGE_BYTES)
            ]
    return {"device": f"{processor()['model name']}, one thread, {variant}", "rows": rows}
