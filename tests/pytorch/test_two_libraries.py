"""Two folders whose kernels have one name, in one process."""

import shutil
import sys

import pytest
from harness import kgen, run

pytest.importorskip("torch")

SCALE = "kernel scale(BY = 2.0) {\n in x: f32[T, 4]\n out y: f32[T, 4]\n y = BY * x\n}\n"
SCRIPT = """
import pathlib, runpy, torch
for folder in ("twice", "copy", "thrice"):
    runpy.run_path(f"{folder}/kgen_torch.py")["load"](pathlib.Path(folder, "build").resolve())
    try:
        print(torch.ops.kgen.scale(torch.ones(1, 4))[0, 0].item())
    except RuntimeError as error:
        print(str(error).splitlines()[0])
"""


def test_a_name_serves_one_build_or_fails(tmp_path):
    (tmp_path / "scale.kgen").write_text(SCALE)
    build = ["build", "scale.kgen", "-t", "ref", "--torch", "-o"]
    kgen(*build, "twice", cwd=tmp_path)
    kgen(*build, "thrice", "-DBY=3.0", cwd=tmp_path)
    shutil.copytree(tmp_path / "twice", tmp_path / "copy")
    alone, with_copy, clash = run(sys.executable, "-c", SCRIPT, cwd=tmp_path).stdout.splitlines()
    assert alone == with_copy == "2.0"
    assert all(word in clash for word in ("two libraries", "BY=3", "--name"))
