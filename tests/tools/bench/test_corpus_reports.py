"""What is reported of the corpus's times."""

import pytest

torch = pytest.importorskip("torch")

from corpus import kernels  # noqa: E402
from corpus_cases import disagreements  # noqa: E402
from corpus_report import kernel_table, summary_table  # noqa: E402

HELD = [kernel.name for kernel in kernels() if kernel.held_out]
OTHER = next(kernel.name for kernel in kernels() if not kernel.held_out)


def rows(kernel, *speedups):
    return [
        {"kernel": kernel, "tokens": tokens, "kgen": 2, "compiled": 2 * by, "copy": 1, "faults": []}
        for tokens, by in zip((1, 64, 512), speedups, strict=True)
    ]


RESULTS = {
    "target": "cuda",
    "device": "A GPU",
    "torch": "2.11",
    "rows": rows(HELD[0], 1, 4, 0.5) + rows(HELD[1], 9, 1, 8) + rows(OTHER, 5, 6, 7),
}


def test_each_half_has_its_geometric_means_and_its_worst_call():
    text = summary_table([RESULTS])
    assert "| 2 held out | 3.00 | 2.00, **missed** 2.2 | 2.00 | 0.50, **missed** 0.95 |\n" in text
    assert "| 1 others | 5.00 | 6.00 | 7.00 | 5.00 |\n" in text


def test_a_held_out_kernel_is_not_listed():
    text = kernel_table(RESULTS)
    assert f"| {OTHER} | 2.00 | 5.00 | 2.00 | 6.00 | 2.00 | 7.00 | 512 | 0.50 |\n" in text
    assert HELD[0] not in text


def test_a_twin_that_computes_something_else_is_named():
    x = torch.linspace(1, 2, 64)
    assert disagreements({"near": x, "far": x}, (x * 1.01, x * 2)) == ["far"]
