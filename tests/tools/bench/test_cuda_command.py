"""The parts of tools/bench/gpu.py that need no GPU."""

import os
import sys

import pytest
from harness import KGEN, ROOT, run

pytest.importorskip("torch")

COMMAND = [sys.executable, ROOT / "tools" / "bench" / "gpu.py"]


def test_a_rival_schedule_gets_a_folder_beside_the_default(tmp_path):
    options = ["--generate", tmp_path, "--only", "rmsnorm", "--schedule", "rmsnorm:vector=4"]
    run(*COMMAND, *options, env=os.environ | {"KGEN": str(KGEN)})
    manifests = {file.parent.name: file.read_text() for file in tmp_path.glob("*/*.json")}
    forced = {name: '"vector=4"' in text for name, text in manifests.items()}
    assert forced == {"rmsnorm": False, "rmsnorm@vector=4": True}


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--peers", "absent"], "absent is not a folder"), (["--tokens", "0"], "at least 1")],
)
def test_bad_options_are_refused(options, message, tmp_path):
    assert message in run(*COMMAND, *options, status=2, cwd=tmp_path).stderr
