"""A peer is timed only if its file loads and its results are right."""

from types import SimpleNamespace

import pytest

torch = pytest.importorskip("torch")

from gpu_measure import enter_peer  # noqa: E402
from gpu_peers import Peer, check, load  # noqa: E402

ADAPTER = """
from gpu_peers import Peer
from _their_code import VERSION
PEERS = [Peer("theirs", VERSION, "{kernel}", print)]
"""
EXPECTED = {"weights": torch.linspace(1, 2, 64).view(8, 8), "ids": torch.arange(64).view(8, 8)}
WEIGHTS, IDS = EXPECTED.values()


def test_a_broken_file_is_named_and_the_others_load(tmp_path):
    (tmp_path / "_their_code.py").write_text("VERSION = '1.2'")
    (tmp_path / "a.py").write_text("import not_installed")
    (tmp_path / "b.py").write_text(ADAPTER.format(kernel="rmsnorm"))
    (tmp_path / "c.py").write_text(ADAPTER.format(kernel="rms_norm"))
    peers, failures = load(tmp_path)
    assert [(peer.name, peer.version, peer.kernel) for peer in peers] == [
        ("theirs", "1.2", "rmsnorm")
    ]
    assert failures == [
        "a.py: ModuleNotFoundError: No module named 'not_installed'",
        "c.py: ValueError: the benchmark has no kernel rms_norm",
    ]


@pytest.mark.parametrize(
    ("outputs", "message"),
    [
        ([WEIGHTS * 1.02, IDS], "weights differs"),
        ([WEIGHTS.where(IDS > 0, torch.nan), IDS], "weights differs from kgen's by nan"),
        ([WEIGHTS.bfloat16(), IDS.clamp(min=1)], "ids differs"),
        ([WEIGHTS[:1], IDS], r"weights has shape \[1, 8\]"),
        ([WEIGHTS], "1 outputs, not 2"),
    ],
)
def test_wrong_results_are_refused(outputs, message):
    with pytest.raises(ValueError, match=message):
        check(outputs, EXPECTED)


def test_a_wrong_configuration_is_reported_and_the_others_are_timed():
    def checked_calls(_, factor):
        check([WEIGHTS * factor, IDS], EXPECTED)
        return "calls"

    peer = Peer("theirs", "1.2", "rmsnorm", print, configurations=lambda tokens: [tokens, 1])
    trial = SimpleNamespace(tokens=2, checked_calls=checked_calls)
    laps, failures = enter_peer(SimpleNamespace(enter=str.upper), trial, peer)
    assert laps == {"1": "CALLS"}
    assert failures == ["theirs, configuration 2: ValueError: weights differs from kgen's by 1"]
