"""Builds the shared libraries that `load` opens."""

import json
import os
import runpy
import shlex
import shutil
import warnings
from pathlib import Path

from ._cache import cached, key_of
from ._command import HOME, PROGRAM, Error, run


def _link(work: Path, exported: str, *arguments: object) -> Path:
    compiler = shlex.split(os.environ.get("CXX") or "c++")
    if not shutil.which(compiler[0]):
        raise Error(
            f"kgen.load links with the C++ compiler '{compiler[0]}', which is not there. "
            "Install g++, or set CXX"
        )
    (work / "exports.map").write_text(f"{{ global: {exported}; local: *; }};\n")
    linking = ["-Xlinker", f"--version-script={work / 'exports.map'}", "-Wl,--gc-sections,-s"]
    sections = ["-ffunction-sections", "-fdata-sections"]
    run(
        *compiler,
        "-std=c++17",
        "-shared",
        "-fPIC",
        *sections,
        *arguments,
        *linking,
        "-o",
        work / "built",
    )
    return work / "built"


def kernels_library(selection: list[str], options: list[str]) -> tuple[str, Path]:
    """Gives its key too. It holds data and CPU code, and `kgen_kernels`, which ends in a null."""
    # What the kernels mean, whichever files and defines have said it.
    meaning = run(PROGRAM, "build", *selection, "-t", "ref", "--emit", "row")
    if meaning.stderr:
        warnings.warn(meaning.stderr.strip(), stacklevel=3)
    tunings = [Path(each.partition("=")[2]) for each in options if each.startswith("--tuning=")]

    def build(work: Path) -> Path:
        folder = work / "kernels"
        run(PROGRAM, "build", *selection, *options, "--name", "loaded", "-o", folder)
        if run(PROGRAM, "build", *selection, "-t", "ref", "--emit", "row").stdout != meaning.stdout:
            raise Error("the spec was changed while it was being built")
        (description,) = folder.glob("*.json")
        manifest = json.loads(description.read_bytes())
        table = "".join(f"&{kernel['symbol']}_kernel, " for kernel in manifest["kernels"])
        # The C functions are left out by the linker, and with them all need of the runtime.
        ending = f'extern "C" {{ const kgen_kernel *kgen_kernels[] = {{{table}nullptr}}; }}\n'
        sources = [work / "table.cpp", *folder.glob("*.ref.cpp"), *folder.glob("*.a")]
        (work / "table.cpp").write_bytes(
            os.fsencode(f'#include "{description.stem}.cpp"\n{ending}')
        )
        return _link(work, "kgen_kernels", "-I", folder, *sources)

    key = key_of(meaning.stdout, options, [file.read_bytes() for file in tunings if file.is_file()])
    return key, cached(key, build)


def sycl_library(selection: list[str], release: str) -> Path:
    """What sycl_calls.h declares, for the SYCL of this PyTorch."""

    def build(work: Path) -> Path:
        folder = work / "kernels"
        run(PROGRAM, "build", *selection, "-t", "ref", "--torch", "-o", folder)
        root = runpy.run_path(str(folder / "kgen_torch.py"))["_find_sycl"]()
        sources = [HOME / "sycl_calls.cpp", folder / "kgen_runtime.cpp"]
        headers = [
            "-DSYCL_DISABLE_FSYCL_SYCLHPP_WARNING",
            "-I",
            folder,
            "-isystem",
            root / "include",
        ]
        return _link(work, "kgen_sycl", "-O1", *headers, *sources, root / "lib" / "libsycl.so")

    return cached(key_of("sycl", release), build)
