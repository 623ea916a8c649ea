"""The method of the CUDA benchmark, on a mock device whose launches take known times."""

from types import SimpleNamespace

import pytest

pytest.importorskip("torch")

import gpu_timing
from gpu_timing import REPLAYS, Race, buffer_sets


@pytest.fixture
def log(monkeypatch):
    """The graphs in the order of their replays. A launch returns its time in µs."""
    replayed = []

    def replay(graph):
        replayed.append(graph)
        milliseconds = sum(launch() for launch in graph) / 1000
        return SimpleNamespace(elapsed_time=lambda _: milliseconds), None

    mock = SimpleNamespace(
        randn=lambda *_, device: "abc",
        add=lambda *_, out: 1.25,
        cuda=SimpleNamespace(synchronize=lambda: None),
    )
    monkeypatch.setattr(gpu_timing, "torch", mock)
    monkeypatch.setattr(gpu_timing, "_capture", list)
    monkeypatch.setattr(gpu_timing, "_replay", replay)
    return replayed


@pytest.mark.parametrize(
    ("moved", "sets"), [(1, 1), (10_000_000, 1), (10_000_001, 20), (70_000_000, 3), (10**9, 1)]
)
def test_calls_over_10_mb_rotate_through_200_mb(moved, sets):
    assert buffer_sets(moved) == sets


def test_the_kernel_before_each_call_is_subtracted(log):
    race = Race(70_000_000)
    calls = [[lambda: 2, lambda time=time: time] for time in (1, 2, 6)]
    in_a_model, overlapped = race.enter(calls), race.enter(calls, follows_a_kernel=False)
    race.run()
    assert [launch() for launch in in_a_model.graph[:6]] == [1.25, 2, 1, 1.25, 2, 2]
    assert race.microseconds(in_a_model) == pytest.approx(5)
    assert race.microseconds(overlapped) == pytest.approx(5)
    assert log == [race.baseline.graph, in_a_model.graph, overlapped.graph] * REPLAYS
