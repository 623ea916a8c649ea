"""The CPU's corpus benchmark runs with the PyTorch that ./dev installs."""

import json
import os
import sys

import pytest
from harness import KGEN, ROOT, run

pytest.importorskip("torch")

COMMAND = [sys.executable, ROOT / "tools" / "bench" / "corpus_bench.py"]


@pytest.mark.parametrize("compiler", ["c++", "clang++-22"])
def test_a_kernel_is_timed_beside_a_vectorised_torch_compile(compiler, tmp_path):
    results = tmp_path / "cpu.json"
    options = ["cpu", tmp_path / "kernels", "--only", "layer_norm", "-o", results]
    own = {"KGEN": str(KGEN), "CXX": compiler, "TORCHINDUCTOR_CACHE_DIR": str(tmp_path / "cache")}
    for step in ("generate", "time"):
        run(*COMMAND, step, *options, env=os.environ | own)
    rows = json.loads(results.read_text())["rows"]
    assert [(row["tokens"], row["faults"]) for row in rows] == [(1, []), (64, []), (4096, [])]
