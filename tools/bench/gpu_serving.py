"""Times run-time sizes against fixed ones on CUDA, and specs/serving against a copy and peers.

  tools/bench/gpu_serving.py generate DIR                 where kgen is
  tools/bench/gpu_serving.py time DIR [--peers FOLDER]    where the GPU is

The method, and the form of a peer, are those of gpu.py.
"""

import argparse
import os
import runpy
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import gpu_peers
import torch
from generality import PAIRS, SPECS, Pair, ratio_cell
from gpu_measure import keeping_its_result
from gpu_peers import Named, Peer
from gpu_timing import Race, buffer_sets, copies
from tables import table, time_cell

Bind = Callable[[Named], Callable[[], Any]]
PAIR_TOKENS = [1, 8192]
SERVING_TOKENS = [1, 64, 4096]
VOCABULARY, EXPERTS, PICKS, BLOCK = 150_000, 256, 8, 64


def halves(*shape: int) -> torch.Tensor:
    return torch.randn(shape).bfloat16()


def cache_inputs(tokens: int) -> Named:
    pages = tokens // 16 + 1
    rows = {name: halves(tokens, 8, 128) for name in ("key", "value")}
    caches = {f"{name}_cache": halves(pages, 16, 8, 128) for name in rows}
    return rows | caches | {"slot": torch.randperm(pages * 16)[:tokens]}


def align_inputs(tokens: int) -> Named:
    room = tokens * PICKS + EXPERTS * BLOCK
    return {
        "ids": torch.randn(tokens, EXPERTS).topk(PICKS).indices.int(),
        "sorted": torch.zeros(room, dtype=torch.int32),
        "experts": torch.zeros(room // BLOCK + 1, dtype=torch.int32),
    }


def renorm_inputs(limit: str, value: torch.Tensor, tokens: int) -> Named:
    probs = (4 * torch.randn(tokens, VOCABULARY)).softmax(1)
    return {"probs": probs, limit: value.to(probs.device).repeat(tokens)}


PAIR_INPUTS: dict[str, Callable[[int, int], Named]] = {
    "rmsnorm": lambda size, tokens: {"x": halves(tokens, size), "gain": halves(size)},
    "clamped_swiglu": lambda size, tokens: {"gate_up": halves(tokens, 2 * size)},
    "fp8_group_quant": lambda size, tokens: {"x": halves(tokens, size)},
    "topk_renorm": lambda size, tokens: {"logits": torch.randn(tokens, size)},
}
SERVING_INPUTS: dict[str, Callable[[int], Named]] = {
    "store_cache": cache_inputs,
    "moe_align": align_inputs,
    "top_k_renorm": partial(renorm_inputs, "k", torch.tensor(50, dtype=torch.int32)),
    "top_p_renorm": partial(renorm_inputs, "p", torch.tensor(0.9)),
}


def prefixes_of(pair: Pair) -> list[str]:
    return [f"fixed{pair.size}", f"strided{pair.size}" if pair.strided else "range"]


def generate(folder: Path) -> None:
    kgen = os.environ.get("KGEN", SPECS.parent / "build/bin/kgen")
    build = [kgen, "build", "-t", "cuda", "--torch", "-o", folder]
    with tempfile.TemporaryDirectory() as scratch:
        for pair in PAIRS:
            builds = pair.fixed(), pair.general(Path(scratch))
            for prefix, arguments in zip(prefixes_of(pair), builds, strict=True):
                subprocess.run([*build, *arguments, "--name", prefix], check=True)
    for spec in ("store_cache", "moe_align", "sampling"):
        subprocess.run([*build, SPECS / "serving" / f"{spec}.kgen"], check=True)


def op(name: str) -> Bind:
    return lambda inputs: partial(getattr(torch.ops.kgen, name), **inputs)


def written_by(bind: Bind, inputs: Named) -> list[torch.Tensor]:
    returned = bind(inputs)()
    results = [] if returned is None else returned if isinstance(returned, tuple) else [returned]
    return list(results)


def race(make_inputs: Callable[[], Named], rivals: list[Bind]) -> list[float]:
    """Each rival's microseconds, then those of a copy."""
    sets = [make_inputs()]
    moved = sum(each.nbytes for each in [*sets[0].values(), *written_by(rivals[0], sets[0])])
    sets += [make_inputs() for _ in range(buffer_sets(moved) - 1)]
    timer = Race(moved)
    laps = [timer.enter([[keeping_its_result(bind(each))] for each in sets]) for bind in rivals]
    laps.append(timer.enter(copies(moved)))
    timer.run()
    return [timer.microseconds(lap) for lap in laps]


def pair_row(pair: Pair) -> list[str]:
    rivals = [op(f"{prefix}_{pair.kernel}") for prefix in prefixes_of(pair)]
    row = [f"`{pair.kernel}`", pair.generality, str(pair.size), str(pair.limit)]
    for tokens in PAIR_TOKENS:
        fixed, general, _ = race(partial(PAIR_INPUTS[pair.kernel], pair.size, tokens), rivals)
        row += [time_cell(fixed), ratio_cell(general / fixed, pair.limit)]
    return row


def serving_row(kernel: str, tokens: int, peers: list[Peer]) -> list[str]:
    make_inputs = partial(SERVING_INPUTS[kernel], tokens)
    names, rivals = [], [op(kernel)]
    for peer in peers:
        for configuration in peer.configurations(tokens) if peer.kernel == kernel else []:
            inputs = make_inputs()
            wanted = {str(at): each for at, each in enumerate(written_by(rivals[0], inputs))}
            try:
                gpu_peers.check(peer.outputs(inputs, peer.bind(inputs, configuration)()), wanted)
            except Exception as error:
                print(f"{peer.name} at T={tokens} is left out. {gpu_peers.describe(error)}")
                continue
            names.append(peer.name)
            rivals.append(
                partial(lambda bind, how, each: bind(each, how), peer.bind, configuration)
            )
    ours, *theirs, copy = race(make_inputs, rivals)
    best: dict[str, float] = {}
    for time, name in sorted(zip(theirs, names, strict=True)):
        best.setdefault(name, time)
    cells = "; ".join(f"{name} {time_cell(time)}" for name, time in best.items())
    return [f"`{kernel}`", str(tokens), time_cell(ours), time_cell(copy), cells]


def measure(folder: Path, peer_folder: Path) -> None:
    runpy.run_path(str(folder / "kgen_torch.py"))["load"]()
    peers, failures = gpu_peers.load(peer_folder, SERVING_INPUTS)
    versions = [f"{peer.name} ({peer.version})" for peer in peers]
    print(f"On an {torch.cuda.get_device_name()}. Peers: {'; '.join(versions) or 'none'}.")
    print(*failures, sep="\n")
    torch.set_default_device("cuda")
    torch.manual_seed(0)  # The time of a threshold depends on how many values reach it.
    costs = [f"{cost}, T={count}" for count in PAIR_TOKENS for cost in ("fixed µs", "ratio")]
    print(table(["kernel", "built with", "run at", "target", *costs], map(pair_row, PAIRS)))
    rows = (serving_row(name, count, peers) for name in SERVING_INPUTS for count in SERVING_TOKENS)
    print(table(["kernel", "T", "µs", "copy", "peers"], rows), end="")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("step", choices=["generate", "time"])
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument(
        "--peers", type=Path, metavar="FOLDER", default=SPECS.parent / "build-peers-serving"
    )
    options = parser.parse_args()
    if options.step == "generate":
        generate(options.folder)
    elif torch.cuda.is_available():
        measure(options.folder, options.peers)
    else:
        parser.exit(1, "this machine has no CUDA device\n")


if __name__ == "__main__":
    main()
