"""Where things are, and how to run kgen, for every Python test."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SPECS = ROOT / "specs"
SHARED = ROOT.parent / "shared"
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
