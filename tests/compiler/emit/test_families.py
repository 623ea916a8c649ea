"""A family's C API, in a program that also holds a folder of the first release."""

import re
from pathlib import Path

import pytest
from harness import kgen, run, unpack_released_folder

MAIN = Path(__file__).with_name("family.c")
SPEC = """
kernel halves(H = [4, 2..64]) {
  require H % 2 == 0, "H must be even"
  in  x:    f32[T, H]
  in  bias: f32 optional
  out y:    f32[T, H // 2] strided
  y = x[:H // 2] + x[H // 2:] + bias
}
"""
OLD_CALLER = """
#include "scale.h"
float scaled_by_the_first_release(float value) {
  float x[4] = {0}, y[4] = {0};
  scale_args args;
  scale_args_init(&args);
  x[0] = value;
  args.tokens = 1;
  args.x = x;
  args.y = y;
  return scale_run(&args, 0) == KGEN_OK ? y[0] : -1;
}
"""
EXPECTED = {
    "unset": r"halves: .*\bH\b.*",
    "range": "5 7 9",
    "listed": "4 6 12",
    "given": "105 107 109",
    "transposed": "5 17 7",
    "long": r"halves: .*'x'.*\[4, 2\.\.64\].*",
    "odd": "halves: .*H must be even.*",
    "overlap": "halves: .*'y'.*overlap.*",
    "missing": "halves: .*'x'.*null.*",
    "old": "8",
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("families")
    unpack_released_folder(root)
    (root / "old.c").write_text(OLD_CALLER)
    (root / "halves.kgen").write_text(SPEC)
    kgen("build", root / "halves.kgen", "-t", "cpu,ref", "-o", root / "new")
    return root


def check(program):
    lines = dict(line.split(": ", 1) for line in run(program).stdout.splitlines())
    assert list(lines) == list(EXPECTED)
    for what, pattern in EXPECTED.items():
        assert re.fullmatch(pattern, lines[what]), f"{what}: {lines[what]}"


def objects_of(folder, caller):
    work = folder.with_suffix(".objects")
    work.mkdir()
    sources = [each for each in folder.glob("*.cpp") if not re.search("torch|bridge", each.name)]
    run("c++", "-c", *sources, cwd=work)
    strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
    run("cc", *strict, "-I", folder, "-c", caller, cwd=work)
    return [*work.glob("*.o"), *folder.glob("*.a")]


def test_either_runtime_may_be_linked_first(project):
    old = objects_of(project / "kernels", project / "old.c")
    new = objects_of(project / "new", MAIN)
    for objects in (old + new, new + old):
        run("c++", *objects, "-o", project / "program")
        check(project / "program")


def test_cmake_adds_the_newer_runtime_after_an_older_one(project):
    (project / "CMakeLists.txt").write_text(f"""
cmake_minimum_required(VERSION 3.16)
project(engine C CXX)
add_subdirectory(kernels)
add_subdirectory(new)
add_executable(engine "{MAIN}" old.c)
target_link_libraries(engine kgen::scale kgen::halves)
""")
    run("cmake", "-S", project, "-B", project / "build", "-G", "Ninja")
    run("cmake", "--build", project / "build", "--target", "engine")
    check(project / "build" / "engine")
