"""Measures a kernel at one token count, beside its rival schedules, its peers and a copy."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from cpu_kernels import least_bytes, random_tensors
from gpu_kernels import Json, Kernel, empty_kernel
from gpu_peers import Peer, check, describe
from gpu_timing import Calls, Lap, Race, Work, buffer_sets, copies

WORKSPACE_BYTES = 1 << 30


def _device_tensors(kernel: Kernel, tokens: int) -> Json:
    with torch.device("cuda"):
        tensors = random_tensors(kernel.manifest, tokens)
    if (logits := tensors.get("logits")) is not None:
        width = logits.shape[1]
        tensors["logits"] = torch.nn.functional.pad(logits, (0, -width % 8))[:, :width]
    return tensors


def keeping_its_result(call: Callable[[], Any]) -> Work:
    """Outputs that are freed at once would share one buffer and stay in L2, unlike kgen's."""
    kept = [None]

    def work() -> None:
        kept[0] = call()

    return work


class Trial:
    """The buffers of one kernel at one token count."""

    def __init__(
        self, kernel: Kernel, tokens: int, make: Callable[[int], Json] | None = None
    ) -> None:
        make = make or partial(_device_tensors, kernel)
        self.kernel, self.tokens = kernel, tokens
        self.workspace = torch.empty(WORKSPACE_BYTES, dtype=torch.uint8, device="cuda")
        self.first = make(tokens)
        self.moved = least_bytes(kernel.manifest, self.first, tokens)
        weights = {name: self.first[name] for name in kernel.names("weight")}
        self.sets = [self.first] + [
            make(tokens) | weights for _ in range(buffer_sets(self.moved) - 1)
        ]

    def _fresh(self, *roles: str) -> Json:
        return {name: self.first[name].clone() for name in self.kernel.names(*roles)}

    def inputs(self, tensors: Json) -> Json:
        return {name: tensors[name] for name in self.kernel.names("in", "inout", "weight")}

    def outputs(self, kernel: Kernel) -> Json:
        written = self._fresh("inout") | kernel.new_outputs(self.tokens)
        self.workspace.fill_(0xFF)
        tensors = self.first | written | kernel.pack(self.first)
        for launch in kernel.bind(tensors, self.tokens, self.workspace):
            launch()
        return written

    def calls(self, kernel: Kernel) -> Calls:
        packed = kernel.pack(self.first)
        return [kernel.bind(s | packed, self.tokens, self.workspace) for s in self.sets]

    def checked_calls(self, peer: Peer, configuration: Any) -> Calls:
        updated = self._fresh("inout")
        inputs = self.inputs(self.first | updated)
        outputs = peer.outputs(inputs, peer.bind(inputs, configuration)())
        check([*updated.values(), *outputs], self.outputs(self.kernel))
        return [[keeping_its_result(peer.bind(self.inputs(s), configuration))] for s in self.sets]


def same_bits(ours: Json, theirs: Json) -> bool:
    return all(torch.equal(ours[n].view(torch.uint8), theirs[n].view(torch.uint8)) for n in ours)


def enter_peer(race: Race, trial: Trial, peer: Peer) -> tuple[dict[str, Lap], list[str]]:
    laps, failures = {}, []
    for configuration in peer.configurations(trial.tokens):
        try:
            laps[str(configuration)] = race.enter(trial.checked_calls(peer, configuration))
        except Exception as error:  # One broken peer must not cost the whole run.
            failures.append(f"{peer.name}, configuration {configuration}: {describe(error)}")
    return laps, failures


def measure(kernel: Kernel, schedules: dict[str, Kernel], peers: list[Peer], tokens: int) -> Json:
    trial = Trial(kernel, tokens)
    race = Race(trial.moved)

    def enter(which: Kernel) -> Callable[[], Json]:
        calls = trial.calls(which)
        whole, overlapped = race.enter(calls), race.enter(calls, follows_a_kernel=False)
        stages = range(len(calls[0])) if len(calls[0]) > 1 else []
        alone = [race.enter([[call[i]] for call in calls]) for i in stages]
        return lambda: {
            "kgen": race.microseconds(whole),
            "overlapped": race.microseconds(overlapped),
            "launches": [race.microseconds(lap) for lap in alone],
        }

    expected = trial.outputs(kernel)
    same = {name: same_bits(expected, trial.outputs(other)) for name, other in schedules.items()}
    default = enter(kernel)
    others = {name: enter(other) for name, other in schedules.items()}
    entered = [(peer, *enter_peer(race, trial, peer)) for peer in peers]
    copy = race.enter(copies(trial.moved))
    race.run()

    def best(peer: Peer, laps: dict[str, Lap]) -> Json:
        times = {configuration: race.microseconds(lap) for configuration, lap in laps.items()}
        return {
            "name": peer.name,
            "version": peer.version,
            "time": min(times.values()),
            "configurations": times,
        }

    return {
        "kernel": kernel.manifest["name"],
        "tokens": tokens,
        "schedule": kernel.plan_for(trial.first, tokens)["schedule"],
        **default(),
        "copy": race.microseconds(copy),
        "others": {name: read() | {"same_bits": same[name]} for name, read in others.items()},
        "peers": [best(peer, laps) for peer, laps, _ in entered if laps],
        "failures": [failure for _, _, failures in entered for failure in failures],
    }


def measure_overheads() -> Json:
    """Two figures that show whether this run's others can be compared with another run's."""
    race = Race(1024)
    laps = {"empty": race.enter([[empty_kernel()]]), "copy": race.enter(copies(1024))}
    race.run()
    return {name: race.microseconds(lap) for name, lap in laps.items()}


def measure_worst_rise(kernel: Kernel) -> Json:
    """The worst rise from T to T + 1 tokens, over (T + 1) / T. A slow plan shows as a cliff."""
    changes = {plan["max_tokens"] for plan in kernel.variant["plans"]} - {None}

    def rise(tokens: int) -> float:
        trial = Trial(kernel, tokens + 1)
        race, packed = Race(trial.moved), kernel.pack(trial.first)
        fewer, more = (
            race.enter([kernel.bind(s | packed, count, trial.workspace) for s in trial.sets])
            for count in (tokens, tokens + 1)
        )
        race.run()
        return race.microseconds(more) / race.microseconds(fewer) * tokens / (tokens + 1)

    ratio, tokens = max((rise(tokens), tokens) for tokens in changes | set(range(1, 130)))
    return {"worst": ratio, "tokens": tokens}
