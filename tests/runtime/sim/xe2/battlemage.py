"""Compiles a theme to Battlemage machine code with Intel's compiler."""

import os
import re
from pathlib import Path

from catalogue import OPTIONS, source
from harness import ROOT, run

OCLOC = Path(os.environ.get("KGEN_OCLOC") or ROOT / ".tools/ocloc")
HOLDER_OF_CONSTANTS = "Intel_Symbol_Table_Void_Program"


class Binary:
    def __init__(self, theme, folder):
        (folder / "theme.cl").write_text(source(theme))
        options = f"{OPTIONS} -ze-opt-greater-than-4GB-buffer-required"
        output = ("-output", "theme", "-output_no_suffix", "-exclude_ir")
        run(
            OCLOC,
            "compile",
            "-file",
            "theme.cl",
            "-device",
            "bmg",
            "-options",
            options,
            *output,
            cwd=folder,
        )
        run(OCLOC, "disasm", "-file", "theme.bin", "-device", "bmg", "-dump", "dump", cwd=folder)
        self.path = folder / "theme.bin"
        self.dump = folder / "dump"

    def kernel_names(self):
        files = self.dump.glob(".text.*.asm")
        return {file.stem.removeprefix(".text.") for file in files} - {HOLDER_OF_CONSTANTS}

    def disassembly(self, name):
        return (self.dump / f".text.{name}.asm").read_text()

    def description(self, name):
        """The kernel's entry in .ze_info."""
        entry = rf"^  - name: +{name}\n(?:    .*\n)*"
        return re.search(entry, (self.dump / ".ze_info").read_text(), re.MULTILINE)[0]
