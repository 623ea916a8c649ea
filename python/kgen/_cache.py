"""Files that are built once, and named by a hash of all that they are built from."""

import fcntl
import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from ._command import PROGRAM, Error


def folder() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kgen" / "ops"
    return Path(os.environ.get("KGEN_CACHE") or usual).absolute()


def key_of(*ingredients: object) -> str:
    # Two builds of kgen may share a version number.
    program = PROGRAM.stat()
    return hashlib.sha256(
        repr((program.st_size, program.st_mtime_ns, ingredients)).encode()
    ).hexdigest()[:32]


def _is_whole(file: Path) -> bool:
    """A library that was cut short would crash the process that loads it."""
    return hashlib.sha256(file.read_bytes()).hexdigest() == file.stem


def cached(key: str, build: Callable[[Path], Path]) -> Path:
    """`build` makes the library in an empty folder, unless some process already has."""
    entry = folder() / key

    def find() -> Path | None:
        return next(filter(_is_whole, entry.glob("*.so")), None)

    try:
        if found := find():
            return found
        entry.mkdir(parents=True, exist_ok=True)
        # This lock ends with its process.
        with (entry / "lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if found := find():
                return found
            for abandoned in entry.glob("partial-*"):
                shutil.rmtree(abandoned, ignore_errors=True)
            # The compilers of a killed process may still be writing to its folder.
            with tempfile.TemporaryDirectory(prefix="partial-", dir=entry) as work:
                built = build(Path(work))
                return built.replace(entry / f"{hashlib.sha256(built.read_bytes()).hexdigest()}.so")
    except OSError as error:
        raise Error(f"cannot use the cache: {error}. Set KGEN_CACHE to another folder") from error
