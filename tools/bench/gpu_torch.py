"""The peers that need only PyTorch, for kernels that an engine would otherwise leave to it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from gpu_kernels import Json, Kernel
from gpu_peers import Peer
from torch_peers import PEERS


def _compiled(name: str) -> Peer:
    def bind(inputs: Json, _: None) -> Callable[[], Any]:
        return partial(torch.compile(PEERS[name].function, dynamic=False), **inputs)

    return Peer("torch.compile", torch.__version__, name, bind)


def _cublas_then(gate: Kernel) -> Peer:
    def bind(inputs: Json, _: None) -> Callable[[], Any]:
        # Padded to 264 outputs, which suits cuBLAS better, and with f32 logits as the gate needs.
        weight = torch.nn.functional.pad(inputs["projection"], (0, 0, 0, 6)).T
        multiply = partial(torch.mm, inputs["hidden"], weight, out_dtype=torch.float32)
        logits = multiply()
        outputs = gate.new_outputs(len(logits))
        no_workspace = torch.empty(0, device="cuda")
        launches = gate.bind(inputs | outputs | {"logits": logits}, len(logits), no_workspace)

        def call() -> list[torch.Tensor]:
            multiply(out=logits)
            for launch in launches:
                launch()
            return list(outputs.values())

        return call

    return Peer("torch.mm, then kgen's gate", torch.__version__, "inkling_gate_fused", bind)


def pytorch_peers(kernels: dict[str, Kernel]) -> list[Peer]:
    gate = kernels.get("inkling_gate")
    return [
        *map(_compiled, ["kimi_k3_gate", "low_rank_gate"]),
        *([_cublas_then(gate)] if gate else []),
    ]
