"""What the terminal, the tables and the plot make of the CUDA benchmark's results."""

import pytest

pytest.importorskip("matplotlib")

from gpu_summary import summary
from report import cuda_tables, draw_plot


def row(kernel, tokens, time, peers=(), **rest):
    named = [{"name": name, "version": "1.2", "time": time} for name, time in peers]
    times = {"kgen": time, "overlapped": 0.77, "copy": 1, "launches": []}
    known = {"kernel": kernel, "tokens": tokens, "peers": named, "others": {}, "failures": []}
    return known | times | rest


OTHER = {"wide": {"kgen": 1.3, "launches": [0.5, 0.9], "same_bits": False}}
RESULTS = {
    "device": "A GPU",
    "torch": "2.11",
    "overheads": {"empty": 0.5, "copy": 1.01},
    "failures": ["a.py: no module"],
    "rows": [
        row("inkling_gate", 1, 1.504, [("theirs", 1.501)], failures=["other: wrong ids"]),
        row("inkling_gate", 64, 1.7, [("theirs", 1.65), ("other", 3)], others=OTHER),
        row("rmsnorm", 512, 3.5, [("slow", 9), ("fast", 4)]),
    ],
}


def test_one_table_has_kgen_its_peers_the_copy_and_the_target():
    text = cuda_tables(RESULTS)
    assert "An empty kernel takes 0.50, and a tiny copy 1.01." in text
    assert (
        "| `inkling_gate` | kgen | 1.50 | **1.70** |\n"
        "|  | theirs (1.2) | 1.50 | 1.65 |\n"
        "|  | other (1.2) |  | 3.00 |\n"
        "|  | copy | 1.00 | 1.00 |\n"
        "|  | target | 1.5 | 1.6, **missed** |\n"
    ) in text
    assert "| `rmsnorm` | 512 | 3.50 | 0.77 | 1.00 | 4.00, fast (1.2) |\n" in text


def test_the_summary_shows_failures_first_and_marks_other_bits():
    lines = [" ".join(line.split()) for line in summary(RESULTS).splitlines()]
    assert lines[:2] == ["failed: a.py: no module", "failed: inkling_gate at T=1: other: wrong ids"]
    assert lines[4:6] == ["T=1 T=64 inkling_gate", "1.50 1.70 kgen"]
    assert {"1.30 BITS! @wide", "0.5+0.9 @wide, launches alone", "3.00 other 1.2"} < set(lines)


def test_the_plot_is_of_calls_in_a_model(tmp_path):
    draw_plot(RESULTS, tmp_path / "plot.svg")
    text = (tmp_path / "plot.svg").read_text()
    assert "in a model" in text
    assert "best peer" in text
    assert "rmsnorm" not in text
