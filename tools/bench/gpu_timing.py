"""Times calls on a CUDA device as they run in a model: each after an ordinary kernel."""

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch

Work = Callable[[], Any]
Calls = Sequence[Sequence[Work]]  # For each set of buffers, the launches of one call.

ROTATED_ABOVE_BYTES = 10_000_000
ROTATION_BYTES = 200_000_000
GRAPH_BYTES = 8 << 30
GRAPH_CALLS = 100
REPLAYS = 15


def buffer_sets(moved: int) -> int:
    """A model's large tensors do not wait in L2, so neither may the benchmark's."""
    return math.ceil(ROTATION_BYTES / moved) if moved > ROTATED_ABOVE_BYTES else 1


def copies(moved: int) -> Calls:
    # Each half is a multiple of 16 bytes, so that PyTorch takes its vectorised path.
    values = 4 * math.ceil(moved / 32)
    halves = [torch.randn(2, values, device="cuda") for _ in range(buffer_sets(moved))]
    return [[partial(torch.mul, half[0], 1, out=half[1])] for half in halves]


@dataclass
class Lap:
    """A captured graph, and the microseconds that each of its calls took in each replay."""

    graph: Any
    calls: Calls  # They own the graph's buffers.
    follows_a_kernel: bool
    times: list[float]


class Race:
    """Graphs of equally many calls, replayed in turns so that a drifting clock slows all alike."""

    def __init__(self, moved: int) -> None:
        sets = buffer_sets(moved)
        self.length = sets * max(1, min(GRAPH_CALLS, GRAPH_BYTES // moved) // sets)
        a, b, total = torch.randn(3, 16384, device="cuda")
        # PyTorch's kernels never let the next launch start early.
        self.ordinary = partial(torch.add, a, b, out=total)
        self.laps: list[Lap] = []
        self.baseline = self.enter([[]])

    def enter(self, calls: Calls, *, follows_a_kernel: bool = True) -> Lap:
        before: list[Work] = [self.ordinary] if follows_a_kernel else []
        steps = [[*before, *call] for call in calls]
        for step in steps:
            for work in step:
                work()
        graph = _capture([work for i in range(self.length) for work in steps[i % len(steps)]])
        self.laps.append(Lap(graph, calls, follows_a_kernel, []))
        return self.laps[-1]

    def run(self) -> None:
        replays = [(lap, *_replay(lap.graph)) for _ in range(REPLAYS) for lap in self.laps]
        torch.cuda.synchronize()
        for lap, start, end in replays:
            lap.times.append(start.elapsed_time(end) * 1000 / self.length)

    def microseconds(self, lap: Lap) -> float:
        ordinary = statistics.median(self.baseline.times) if lap.follows_a_kernel else 0
        return statistics.median(lap.times) - ordinary


def _capture(launches: list[Work]) -> Any:
    graph = torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        graph.capture_begin()
        try:
            for launch in launches:
                launch()
        finally:
            graph.capture_end()
    return graph


def _replay(graph: Any) -> tuple[Any, Any]:
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    # The untimed replay refills the caches after the other graphs, and keeps the host ahead.
    graph.replay()
    start.record()
    graph.replay()
    end.record()
    return start, end
