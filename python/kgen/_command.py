"""Runs the compiler."""

import os
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

HOME = Path(__file__).absolute().parent
PROGRAM = HOME / "bin" / "kgen"
SPECS = HOME / "share" / "kgen" / "specs"
"""The folder of the specs that ship with kgen."""
CMAKE_DIR = HOME / "lib" / "cmake" / "kgen"
"""What CMake's `kgen_DIR` must be for `find_package(kgen)`."""

Spec = str | os.PathLike[str]
"""A file, or the text of a spec."""
Defines = Mapping[str, object]

# The names that PyTorch gives the types.
TYPES = {
    "float32": "f32",
    "float16": "f16",
    "bfloat16": "bf16",
    "float8_e4m3fn": "f8e4m3",
    "int64": "i64",
    "int32": "i32",
    "int8": "i8",
    "uint8": "u8",
    "bool": "bool",
    "float8_e5m2": "f8e5m2",
    "float8_e8m0fnu": "f8e8m0",
    "float4_e2m1fn_x2": "f4e2m1",
    "int16": "i16",
    "uint16": "u16",
    "uint32": "u32",
}


class Error(RuntimeError):
    """kgen has refused something. The message is the compiler's."""


def run(*command: object) -> subprocess.CompletedProcess[str]:
    words = list(map(str, command))
    result = subprocess.run(words, capture_output=True, text=True, errors="replace", check=False)
    if result.returncode:
        raise Error(result.stderr.strip() or f"{words[0]} ended with status {result.returncode}")
    return result


def _spell(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list | tuple):
        return ",".join(map(_spell, value))
    if isinstance(value, range) and value.step == 1:
        return f"{value.start}..{value.stop - 1}"
    if isinstance(value, range):
        return _spell(list(value))
    name = str(value).removeprefix("torch.")
    return TYPES.get(name, name)


def listed(names: str | Sequence[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or [])


@contextmanager
def selection(
    spec: Spec, kernels: Sequence[str], defines: Defines | None, includes: Sequence[Spec]
) -> Iterator[list[str]]:
    """The arguments that name those kernels, as every command takes them."""
    options = [f"--kernel={kernel}" for kernel in kernels]
    options += [f"-D{name}={_spell(value)}" for name, value in (defines or {}).items()]
    options += [f"-I{Path(folder).absolute()}" for folder in includes]
    if not (isinstance(spec, str) and ("{" in spec or "\n" in spec) and not os.path.exists(spec)):
        yield [str(Path(spec).absolute()), *options]
        return
    with tempfile.TemporaryDirectory(prefix="kgen-") as folder:
        file = Path(folder, "spec.kgen")
        file.write_text(spec, encoding="utf-8")
        yield [str(file), *options, f"-I{Path.cwd()}"]
