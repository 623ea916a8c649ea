"""Builds each kernel into a shared library, as an engine would, and loads it."""

import ctypes as c
import hashlib
import json
import os
import re
from functools import cache

import abi
from declarations import Case
from harness import KGEN, kgen, run

CXX = [os.environ.get("CXX", "c++"), "-std=c++17", "-O1", "-fPIC", "-shared"]


ACROSS_TOKENS = re.compile(r"row\.(across|running|bincount|cumcount|tokens)\b")


def digest(*paths):
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(paths))).hexdigest()


@cache
def compiler_digest():
    return digest(KGEN)


class Workshop:
    """One target's libraries. They are kept between runs."""

    def __init__(self, folder, target):
        self.folder = folder
        self.target = target
        self.vendored = folder / "vendored"

    def spec_of(self, build):
        if build.spec.suffix == ".kgen":
            return build.spec
        folder = self.folder / "imported" / build.prefix
        kgen("import", build.spec, "-o", folder, "--force")
        return folder / "gate.kgen"

    def link(self, name, sources):
        """Skips the work if the sources have not changed."""
        library, stamp = self.folder / f"{name}.so", self.folder / f"{name}.stamp"
        state = digest(*sources, *self.vendored.glob("kgen/*"))
        if not (library.exists() and stamp.exists() and stamp.read_text() == state):
            run(*CXX, f"-I{self.vendored}", *sources, "-o", library, "-pthread", "-ldl")
            stamp.write_text(state)

    def make(self, build):
        record = self.folder / f"{build.library}.json"
        known = json.loads(record.read_text()) if record.exists() else {}
        spec = self.spec_of(build)
        row = kgen("build", spec, *build.selection, "-t", self.target, "--emit", "row").stdout
        state = compiler_digest() + hashlib.sha256(row.encode()).hexdigest()
        if known.get("state") == state:
            return

        narrow = ["--narrow-limit", build.narrow_limit] if build.narrow_limit else []
        schedule = ["--schedule", build.schedule] if build.schedule else []
        native = ["--native", build.native] if build.native and self.target == "xpu" else []
        place = ["-t", self.target, "-o", self.vendored, "--name", f"k_{build.library}"]
        kgen("build", spec, *build.selection, *narrow, *schedule, *native, *place)
        stem = f"k_{build.library}_{spec.stem}"
        sources = [self.vendored / f"{stem}{ending}" for ending in (".cpp", ".ref.cpp", ".a")]
        self.link(build.library, [source for source in sources if source.exists()])
        self.link("runtime", [self.vendored / "kgen_runtime.cpp"])
        known = {
            "state": state,
            "spec": str(spec),
            "selection": build.selection,
            "descriptor": f"k_{build.library}_{build.kernel}_kernel",
            "positional": "row.token" in row,
            "across": bool(ACROSS_TOKENS.search(row)),
        }
        record.write_text(json.dumps(known))


class Library:
    """A kernel that a Workshop has built. Using it needs no compiler."""

    def __init__(self, folder, name):
        self.name = name
        stem, *values = name.split("@")
        self.facts = json.loads((folder / f"{stem}.json").read_text())
        self.positional = self.facts["positional"]
        self.runtime = open_runtime(folder)
        loaded = c.CDLL(str(folder / f"{stem}.so"))
        descriptor = abi.Kernel.in_dll(loaded, self.facts["descriptor"])
        self.case = Case(self.runtime, descriptor, dict(value.split("-") for value in values))
        self.descriptor, self.tensors = self.case.descriptor, self.case.tensors
        writes_shared = any(tensor.written and not tensor.per_token for tensor in self.tensors)
        self.tokens_are_apart = not (writes_shared or self.facts["across"])
        variants = self.descriptor.variants[: self.descriptor.variant_count]
        self.variants = {variant.name.decode(): variant for variant in variants}

    @property
    def selection(self):
        """The options that give kgen the same kernel, with every parameter fixed."""
        values = self.case.values
        kept = [each for each in self.facts["selection"] if each[2:].split("=")[0] not in values]
        return kept + [f"-D{name}={value}" for name, value in values.items()]


@cache
def open_runtime(folder):
    return abi.Runtime(folder / "runtime.so")
