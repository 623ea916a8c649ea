#!/usr/bin/env python3
"""Runs the suite on a machine that has a GPU, NumPy and pytest, but no kgen.

here:   remote.py prepare FOLDER [--target cuda] [--specs DIR] [--only TEXT]
there:  pytest tests/conformance --target cuda --prebuilt FOLDER --save RESULTS
here:   remote.py judge FOLDER RESULTS
"""

import argparse
import json
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from catalogue import builds_in, general_builds, golden_builds, named_builds
from harness import MODEL_OUTPUTS
from judging import Archives, judge
from workshop import Library, Workshop


def prepare(options):
    folder = options.folder.resolve()
    golden = golden_builds(MODEL_OUTPUTS).values()
    named = [] if options.specs else [*named_builds(options.target), *golden]
    specs = options.specs
    general = builds_in(specs.resolve()) if specs else general_builds(options.target)
    builds = {b.name: b for b in [*general, *named] if options.only in b.name}
    if not builds:
        sys.exit("there is no kernel to build")
    workshop = Workshop(folder, options.target)
    first, *rest = {build.library: build for build in builds.values()}.values()
    workshop.make(first)  # It also builds the runtime, which the others share.
    with ThreadPoolExecutor(options.jobs) as pool:
        list(pool.map(workshop.make, rest))
    shutil.rmtree(workshop.vendored, ignore_errors=True)
    index = {"all": list(builds), "general": [b.name for b in general if b.name in builds]}
    (folder / "index.json").write_text(json.dumps(index))
    print(f"{len(builds)} kernels for {options.target} are in {folder}")


def judge_all(options):
    verdicts = []
    for name, variant, which, outputs, state in Archives(options.results):
        library = Library(options.folder.resolve(), name)
        if state != library.facts["state"]:
            print(f"note: {name} has been rebuilt since these outputs were saved")
        verdicts.append(judge(library, which, outputs))
        if verdicts[-1]:
            print(f"{name}, {variant}, {which}:\n{verdicts[-1]}")
    print(f"{verdicts.count(None)} of {len(verdicts)} calls are right")
    sys.exit(1 if any(verdicts) or not verdicts else 0)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    command = commands.add_parser("prepare")
    command.set_defaults(action=prepare)
    command.add_argument("folder", type=Path)
    command.add_argument("--target", default="cuda")
    command.add_argument("--specs", type=Path, help="take this folder's specs, not the shipped")
    command.add_argument("--only", default="", help="take the builds whose names contain this")
    command.add_argument("--jobs", type=int, default=2)
    command = commands.add_parser("judge")
    command.set_defaults(action=judge_all)
    command.add_argument("folder", type=Path)
    command.add_argument("results", type=Path)
    options = parser.parse_args()
    options.action(options)


if __name__ == "__main__":
    main()
