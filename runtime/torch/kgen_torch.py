"""Builds this folder's kernels into PyTorch ops: `extension` in a setup.py, or `load` at once."""

from __future__ import annotations

import fcntl
import hashlib
import os
import re
import shlex
import shutil
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch.utils import cpp_extension

FOLDER = Path(__file__).resolve().parent


def _options(sycl_root: Path | None) -> tuple[list[Path], list[str], list[str]]:
    """The sources, the compiler's options and the linker's."""
    sources = [path for path in sorted(FOLDER.glob("*.cpp")) if path.name != "kgen_bridge.cpp"]
    compiling = ["-O2", "-g0", "-fvisibility=hidden"]
    linking = [*map(str, sorted(FOLDER.glob("*.a"))), "-ldl"]
    if getattr(torch.version, "xpu", None):
        if sycl_root is None:
            sycl_root = _find_sycl()
        elif mismatch := _sycl_mismatch(sycl_root):
            warnings.warn(mismatch, stacklevel=3)
    if sycl_root is not None:
        # No run path and no copy: the SYCL runtime that PyTorch has loaded is the one used.
        compiling += ["-DKGEN_TORCH_XPU", f"-isystem{sycl_root / 'include'}"]
        linking.append(str(sycl_root / "lib" / "libsycl.so"))
    return sources, compiling, linking


def _sycl_release(root: Path) -> str | None:
    """Such as "2025.3". The headers hold only a date, but Intel's compiler signs the library."""
    library = root / "lib" / "libsycl.so"
    stamp = rb"oneAPI DPC\+\+/C\+\+ Compiler (\d{4}\.\d+)"
    found = re.search(stamp, library.read_bytes()) if library.is_file() else None
    return found[1].decode() if found else None


def _sycl_mismatch(root: Path) -> str | None:
    """SYCL's classes change between releases, and the ops use PyTorch's own queue."""
    version = str(torch.version.xpu)  # 20250301 for 2025.3.1
    needed, found = f"{version[:4]}.{int(version[4:6])}", _sycl_release(root)
    if found in (needed, None):
        return None
    return f"this PyTorch needs SYCL {needed}, but {root} has {found}"


def _find_sycl() -> Path:
    roots = [Path(root) for root in (sys.prefix, os.environ.get("CMPLR_ROOT")) if root]
    roots = [root for root in roots if (root / "include" / "sycl" / "sycl.hpp").exists()]
    mismatches = []
    # One that does not state its release is the last resort.
    for root in sorted(roots, key=lambda root: _sycl_release(root) is None):
        if not (mismatch := _sycl_mismatch(root)):
            return root
        mismatches.append(mismatch)
    cause = "; ".join(mismatches) or "this PyTorch is for XPU, but SYCL's headers were not found"
    raise RuntimeError(
        f"{cause}: pass sycl_root, or set CMPLR_ROOT to the oneAPI compiler of PyTorch's version"
    )


def extension(name: str, sycl_root: Path | None = None) -> Any:
    """For setup(ext_modules=...), with BuildExtension. Load it by torch.ops.load_library."""
    sources, compiling, linking = _options(sycl_root)
    return cpp_extension.CppExtension(
        name,
        [os.path.relpath(path) for path in sources],
        extra_compile_args=compiling,
        extra_link_args=linking,
        py_limited_api=True,
    )


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Unlike PyTorch's own lock, which is a file that exists, this one ends with its process."""
    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        try:
            yield
        finally:
            fcntl.flock(file, fcntl.LOCK_UN)  # Closing is not enough if the process has forked.


@contextmanager
def _work_directory(parent: Path, name: str) -> Iterator[Path]:
    """A directory that nobody else is building in, and that holds nothing half done."""
    work, unfinished = parent / f"{name}.build", parent / f"{name}.unfinished"
    with _locked(parent / f"{name}.lock"):
        if unfinished.exists() and work.exists():
            # A killed build's compilers may still run. They write to it under its new name.
            discarded = work.replace(tempfile.mkdtemp(prefix=f"{name}.discarded.", dir=parent))
            shutil.rmtree(discarded, ignore_errors=True)
            # PyTorch would skip a build that this process has already tried.
            cpp_extension.JIT_EXTENSION_VERSIONER.entries.pop(name, None)
        unfinished.touch()
        work.mkdir(exist_ok=True)
        yield work
        unfinished.unlink()


def load(build_directory: Path | None = None, sycl_root: Path | None = None) -> Path:
    """Compiles what has changed, with ninja, and registers the ops. Returns the shared library."""
    sources, compiling, linking = _options(sycl_root)
    name = "kgen_" + hashlib.sha256(bytes(FOLDER)).hexdigest()[:12]
    parent = Path(build_directory or cpp_extension._get_build_directory(name, verbose=False))
    parent.mkdir(parents=True, exist_ok=True)
    with _work_directory(parent, name) as work:
        built = Path(
            cpp_extension.load(
                name,
                [str(path) for path in sources],
                extra_cflags=[shlex.quote(option) for option in compiling],
                extra_ldflags=[shlex.quote(option) for option in linking],
                build_directory=str(work),
                is_python_module=False,
            )
        )
        # Scripts look for the library in the build directory itself.
        link = work / "link"
        link.symlink_to(built.relative_to(parent))
        return link.replace(parent / built.name)
