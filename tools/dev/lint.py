"""Runs every linter over the project's files, or over those under the given paths."""

import argparse
import json
import os
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
NATIVE_SOURCES = {".c", ".cpp"}
NATIVE_FILES = NATIVE_SOURCES | {".h", ".hpp", ".cu"}
SHELL_SCRIPTS = {"dev", ".ci/run"}

Command = list[str]


def project_files(paths: list[str]) -> list[Path]:
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *paths]
    listed = subprocess.run(command, cwd=ROOT, check=True, capture_output=True, text=True).stdout
    return sorted({Path(name) for name in listed.split("\0") if (ROOT / name).is_file()})


def over(command: Command, files: list[Path]) -> list[Command]:
    return [[*command, *map(str, files)]] if files else []


def python_commands(files: list[Path]) -> list[Command]:
    module = [sys.executable, "-m"]
    commands = over([*module, "ruff", "check", "--quiet"], files)
    commands += over([*module, "ruff", "format", "--check", "--quiet"], files)
    # Scripts in different folders share names, such as setup.py, which one run of mypy refuses.
    folders: dict[Path, list[Path]] = defaultdict(list)
    for file in files:
        if file.parts[0] != "tests":
            folders[file.parent].append(file)
    for scripts in folders.values():
        commands += over([*module, "mypy", "--no-error-summary"], scripts)
    return commands


def tidy_commands(sources: list[Path]) -> list[Command]:
    # A source that several targets build is checked once, with the flags of the first.
    entries: dict[Path, dict[str, str]] = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        entries.setdefault(Path(entry["file"]).resolve(), entry)
    database = BUILD / "lint"
    database.mkdir(exist_ok=True)
    (database / "compile_commands.json").write_text(json.dumps(list(entries.values())))

    commands = []
    for source in sources:
        if ROOT / source in entries:
            commands.append(["clang-tidy-22", "--quiet", "-p", str(database), str(source)])
        else:
            print(f"lint: clang-tidy skips {source}, which this build does not compile")
    return commands


def passes(command: Command) -> bool:
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout + result.stderr, end="", flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", help="files or folders, from the project's root")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()

    files = project_files(options.paths)
    if not files:
        parser.error(f"no files of the project under {' '.join(options.paths)}")

    def ending_in(suffixes: set[str]) -> list[Path]:
        return [file for file in files if file.suffix in suffixes]

    shell = ending_in({".sh"}) + [file for file in files if str(file) in SHELL_SCRIPTS]
    quick = [
        *over(["clang-format-22", "--dry-run", "--Werror"], ending_in(NATIVE_FILES)),
        *over(["shellcheck", "--external-sources"], shell),
        *python_commands(ending_in({".py"})),
    ]
    results = [passes(command) for command in quick]
    with ThreadPoolExecutor(options.jobs) as pool:
        results += pool.map(passes, tidy_commands(ending_in(NATIVE_SOURCES)))

    print(f"lint: {results.count(False)} of {len(results)} checks failed")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
