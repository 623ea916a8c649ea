"""Has the interpreter judge outputs: at once, or later where a machine has no kgen."""

import hashlib
import os
import tempfile
import zipfile
from pathlib import Path

from harness import kgen
from samples import Pick
from tensor_files import read_tensors, write_tensors

ARCHIVE_BYTES = 12 << 20


def judge(library, pick, outputs):
    """The faults in the outputs of a sample, or None."""
    inputs = pick.inputs(library.tensors)
    after = {f"{name}.out" if name in inputs else name: value for name, value in outputs.items()}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "call.safetensors"
        write_tensors(path, inputs | after)
        spec = [library.facts["spec"], *library.selection]
        result = kgen("golden", "check", *spec, path, "-t", "f64", status=None)
    return result.stdout + result.stderr if result.returncode else None


class Archives:
    """Outputs that await their verdicts. The inputs can be made again, so they are left out."""

    def __init__(self, folder):
        self.folder = folder
        self.saved = set()
        self.number = 0

    def save(self, library, variant, pick, outputs):
        bits = hashlib.sha256(b"".join(value.raw.tobytes() for value in outputs.values())).digest()
        if (library.name, pick, bits) in self.saved:  # Another variant gave the same.
            return
        self.folder.mkdir(parents=True, exist_ok=True)
        # Each of pytest-xdist's processes has archives of its own.
        worker = os.environ.get("PYTEST_XDIST_WORKER", "")
        archive = self.folder / f"outputs{worker}-{self.number}.zip"
        # Tokens that write one place of a table can give a call several right results.
        name = f"{library.name}.{variant}.{pick}.{len(self.saved)}"
        mode = "a" if self.saved else "w"
        self.saved.add((library.name, pick, bits))
        with tempfile.NamedTemporaryFile() as file, zipfile.ZipFile(archive, mode) as zipped:
            write_tensors(file.name, outputs, {"state": library.facts["state"]})
            zipped.write(file.name, name, zipfile.ZIP_DEFLATED)
        self.number += archive.stat().st_size > ARCHIVE_BYTES

    def __iter__(self):
        """Each call's library name, variant, pick, outputs and the state of the library."""
        for archive in sorted(self.folder.glob("outputs*.zip")):
            with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(archive) as zipped:
                for name in zipped.namelist():
                    outputs, metadata = read_tensors(zipped.extract(name, folder))
                    library, variant, pick = name.split(".")[:3]
                    yield library, variant, Pick.parse(pick), outputs, metadata["state"]
