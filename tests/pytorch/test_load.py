"""kgen_torch.load(), when builds are killed, fail or meet. A folder here has one small source."""

import ctypes
import multiprocessing
import os
import runpy
import shutil
import time
from pathlib import Path

import pytest
from harness import ROOT

pytest.importorskip("torch.utils.cpp_extension")

PATIENCE = 300
# The first compilation that finds `stall` waits for `go`, and then leaves half an object.
COMPILER = """#!/bin/bash
if [[ " $* " = *" -c "* ]]; then
  echo compiled >>"{0}/log"
  if mv "{0}/stall" "{0}/stalled" 2>/dev/null; then
    until [ -e "{0}/go" ] || [ ! -d "{0}" ]; do sleep 0.05; done
    echo half >"${{*: -1}}"
    touch "{0}/ended"
    exit 1
  fi
fi
exec c++ "$@"
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shutil.copy(ROOT / "runtime" / "torch" / "kgen_torch.py", tmp_path)
    (tmp_path / "answer.cpp").write_text(
        'extern "C" __attribute__((visibility("default"))) int answer() { return 42; }'
    )
    (tmp_path / "g++").write_text(COMPILER.format(tmp_path))
    (tmp_path / "g++").chmod(0o755)
    monkeypatch.setenv("CXX", str(tmp_path / "g++"))
    monkeypatch.setenv("TORCH_NO_COMPILER_WRAPPER", "1")
    monkeypatch.setenv("TORCH_EXTENSIONS_DIR", str(tmp_path / "extensions"))
    yield tmp_path
    (tmp_path / "go").touch()


def load(folder, *arguments):
    library = runpy.run_path(str(folder / "kgen_torch.py"))["load"](*arguments)
    assert ctypes.CDLL(str(library)).answer() == 42
    return library


def start(function, *arguments):
    """A forked process spares the import of PyTorch."""
    context = multiprocessing.get_context("fork")
    process = context.Process(target=function, args=arguments, daemon=True)
    process.start()
    return process


def succeeds(process):
    process.join(PATIENCE)
    return process.exitcode == 0


def wait_for(file):
    deadline = time.monotonic() + PATIENCE
    while not file.exists():
        assert time.monotonic() < deadline, f"{file.name} never came"
        time.sleep(0.02)


def start_stalled(folder, *arguments):
    (folder / "stall").touch()
    process = start(load, folder, *arguments)
    wait_for(folder / "stalled")
    return process


def compilations(folder):
    return len((folder / "log").read_text().split())


@pytest.mark.parametrize("own_directory", [False, True])
def test_after_a_killed_build_whose_compiler_runs_on(folder, own_directory):
    arguments = [folder / "build"] * own_directory
    first = start_stalled(folder, *arguments)
    first.kill()
    assert succeeds(start(load, folder, *arguments))
    (folder / "go").touch()
    wait_for(folder / "ended")
    assert succeeds(start(load, folder, *arguments))
    assert compilations(folder) == 2


def test_those_who_waited_for_a_killed_build_make_one_of_their_own(folder):
    first = start_stalled(folder)
    others = [start(load, folder) for _ in range(3)]
    first.kill()
    assert all(succeeds(process) for process in others)
    assert compilations(folder) == 2


def test_those_who_load_at_once_share_one_build(folder):
    processes = [start(load, folder) for _ in range(4)]
    assert all(succeeds(process) for process in processes)
    assert compilations(folder) == 1


def test_a_process_can_try_again(folder):
    (folder / "stall").touch()
    (folder / "go").touch()
    with pytest.raises(RuntimeError, match="Error building"):
        load(folder)
    load(folder)


def test_other_files_in_the_build_directory_are_neither_obeyed_nor_harmed(folder):
    build = folder / "build"
    build.mkdir()
    for name in ("lock", "build.ninja"):
        (build / name).write_text("mine")
    start_stalled(folder, build).kill()
    library = load(folder, Path(os.path.relpath(build)))
    assert [path.resolve() for path in build.glob("*.so")] == [library.resolve()]
    assert [(build / name).read_text() for name in ("lock", "build.ninja")] == ["mine", "mine"]
