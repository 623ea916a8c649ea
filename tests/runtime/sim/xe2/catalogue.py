"""The kernels of the folder `kernels`, and how to launch each.

A kernel takes `in` and `out`, and then any local pointers and values. The line above it starts
with `//:` and may give:

    in=KIND         how `in` is filled (inputs.py), by default with edge cases among random values
    group=XxYxZ     the size of a group, by default 64
    groups=XxYxZ    their number, by default 8
    ulps=N          OpenCL's bound on the error, by default bit for bit
    worst=N         the bound where a function magnifies the worst errors of its `math` instructions
    zeros=any       where Intel's compiler is seen to lose a zero's sign
    shows=A,B       patterns that its disassembly or its .ze_info must hold
    refusal=WORDS   what the executor must say of a faulty kernel, with _ for a space
    culprit=A       a pattern for the instruction that it must then name
"""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parent / "kernels"
SLOT, SLOTS, LOCAL_BYTES = 512, 32, 1024
OPTIONS = f"-cl-std=CL3.0 -DSLOT={SLOT} -DSLOTS={SLOTS} -DLOCAL_BYTES={LOCAL_BYTES}"

TYPES = {
    "char": "i1",
    "uchar": "u1",
    "short": "i2",
    "ushort": "u2",
    "int": "i4",
    "uint": "u4",
    "uint4": "4u4",
    "long": "i8",
    "ulong": "u8",
    "half": "f2",
    "float": "f4",
    "double": "f8",
}
DECLARATION = re.compile(r"^//:(.*)\n[^{]*?kernel void (\w+)\(([^)]*)\)", re.MULTILINE)


@dataclass
class Parameter:
    type: np.dtype
    is_local: bool


@dataclass
class Kernel:
    theme: str
    name: str
    parameters: list[Parameter]
    inputs: str
    group: tuple[int, int, int]
    groups: tuple[int, int, int]
    ulps: float
    worst_ulps: float
    zeros_have_signs: bool
    shows: list[str]
    refusal: str
    culprit: str

    def __str__(self):
        return f"{self.theme}-{self.name}"


def source(theme):
    """A theme's text with its headers, so that no compiler has to find them."""
    text = (FOLDER / f"{theme}.cl").read_text()
    return re.sub(r'#include "(.*)"', lambda match: (FOLDER / match[1]).read_text(), text)


def parse_parameter(text):
    words = text.replace("*", " ").split()
    return Parameter(np.dtype(TYPES[words[-2]]), is_local="local" in words)


def parse_extent(text):
    return (*map(int, text.split("x")), 1, 1)[:3]


def parse_kernel(theme, annotation, name, parameters):
    notes = dict(note.split("=") for note in annotation.split())
    kernel = Kernel(
        theme,
        name,
        [parse_parameter(text) for text in parameters.split(",")],
        inputs=notes.pop("in", "edges"),
        group=parse_extent(notes.pop("group", "64")),
        groups=parse_extent(notes.pop("groups", "8")),
        worst_ulps=float(notes.pop("worst", notes.get("ulps", 0))),
        ulps=float(notes.pop("ulps", 0)),
        zeros_have_signs=notes.pop("zeros", "signed") != "any",
        shows=[pattern for pattern in notes.pop("shows", "").split(",") if pattern],
        refusal=notes.pop("refusal", "").replace("_", " "),
        culprit=notes.pop("culprit", ""),
    )
    assert not notes, f"{kernel} has unknown notes: {notes}"
    assert np.prod(kernel.group + kernel.groups) <= SLOT, f"{kernel} has too many work-items"
    assert bool(kernel.refusal) == bool(kernel.culprit), f"{kernel} needs both, or neither"
    return kernel


THEMES = sorted(path.stem for path in FOLDER.glob("*.cl"))
KERNELS = [
    parse_kernel(theme, *declaration)
    for theme in THEMES
    for declaration in DECLARATION.findall(source(theme))
]
