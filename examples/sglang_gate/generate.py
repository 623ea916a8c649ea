"""Runs kgen to write generated/, the folder that this package builds from."""

import argparse
import os
import subprocess
from collections.abc import Iterable
from pathlib import Path

HERE = Path(__file__).resolve().parent
SHAPES = ("256,2,6",)
TARGETS = "xpu,cpu,cuda"
TYPES = ["f32", "bf16", "f16"]


def generate(shapes: Iterable[str] = SHAPES, targets: str = TARGETS) -> None:
    for shape in shapes:
        routed, shared, k = map(int, shape.split(","))
        for logits in TYPES:
            command = [os.environ.get("KGEN", "kgen"), "build", str(HERE / "gate.kgen"), "--torch"]
            command += ["-t", targets, "-o", str(HERE / "generated")]
            command += ["--name", f"inkling_{routed}_{shared}_{k}_{logits}"]
            command += [f"-DE={routed}", f"-DS={shared}", f"-DK={k}", f"-DLOGITS={logits}"]
            subprocess.run(command, check=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=SHAPES, metavar="ROUTED,SHARED,K")
    parser.add_argument("--targets", default=TARGETS)
    options = parser.parse_args()
    generate(options.shapes, options.targets)
