"""Where things are, and how to run kgen, for every Python test."""

import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
SPECS = ROOT / "specs"
MODEL_OUTPUTS = ROOT / "tests" / "golden"
BUILD = Path(os.environ.get("KGEN_BUILD_DIR", ROOT / "build"))
KGEN = BUILD / "bin" / "kgen"


def run(*command, status=0, **options):
    """Runs a command, and checks its exit status unless `status` is None."""
    words = [str(word) for word in command]
    result = subprocess.run(words, capture_output=True, text=True, check=False, **options)
    assert status is None or result.returncode == status, (
        f"{' '.join(words)} exited with {result.returncode}:\n{result.stdout}{result.stderr}"
    )
    return result


def kgen(*arguments, **options):
    return run(KGEN, *arguments, **options)


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def unpack_released_folder(place):
    """Puts `kernels`, as kgen dae074e built it with --torch, beside its spec. Gives the spec."""
    with tarfile.open(ROOT / "tests" / "compiler" / "emit" / "dae074e.tar.xz") as archive:
        archive.extractall(place, filter="data")
    return place / "scale.kgen"


def tool(name):
    """A program that ./dev installs. Without it, the test is skipped."""
    found = shutil.which(name) or shutil.which(name, path=ROOT / ".tools")
    return found or pytest.skip(f"{name} is not installed")
