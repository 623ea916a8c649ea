"""A folder holds its GPU code once, and a change to one kernel costs only that kernel's files."""

import os
import re
import shutil
import subprocess

import pytest
from harness import kgen, run

SPEC = """kernel twice() {{
  in  x: f32[T, 4]
  out y: f32[T, 4]

  y = {}
}}

kernel thrice() {{
  in  x: f32[T, 4]
  out y: f32[T, 4]

  y = 3 * x
}}"""
# Prints a result, the stamp, and the GPU code that the program holds.
MAIN = r"""
#include "kernels/twice.kernel.h"
#include <stdio.h>

int main() {
  float x[4] = {1, 2, 3, 4}, y[4];
  twice_args args;
  twice_args_init(&args);
  args.tokens = 1, args.x = x, args.y = y;
  if (twice_cpu(&args, NULL) || twice_ref(&args))
    return 1;
  printf("%g\n%s\n", y[3], twice_kernel.stamp);
  for (int index = 0; index < twice_kernel.variant_count; ++index) {
    const kgen_variant &variant = twice_kernel.variants[index];
    if (variant.target == KGEN_XPU)
      fwrite(variant.code.data, 1, variant.code.size, stdout);
    else if (variant.target == KGEN_CUDA)
      fputs((const char *)variant.code.data, stdout);
  }
}"""
COMPILERS = ["g++", os.environ.get("CXX", "c++")]


def generate(project, *options, formula="2 * x"):
    (project / "pair.kgen").write_text(SPEC.format(formula))
    kgen("build", project / "pair.kgen", "-o", project / "kernels", *options)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    project = tmp_path_factory.mktemp("original")
    generate(project)
    (project / "main.cpp").write_text(MAIN)
    run("g++", "-c", project / "kernels/kgen_runtime.cpp", "-o", project / "runtime.o")
    return project


@pytest.fixture
def project(original, tmp_path):
    return shutil.copytree(original, tmp_path / "my engine")


def compile_by_hand(project, compiler="g++", options=""):
    """With relative paths, no include path, and the files that the first release had."""
    files = "main.cpp kernels/pair.cpp kernels/pair.ref.cpp kernels/pair.a runtime.o"
    command = [compiler, *files.split(), *options.split(), "-o", "engine"]
    return subprocess.run(command, cwd=project, capture_output=True, text=True, check=False)


def output_of(program):
    result, stamp, code = subprocess.check_output(program).split(b"\n", 2)
    return float(result), stamp.decode(), code


def code_in(project):
    folder = project / "kernels"
    files = [*folder.glob("twice.*.spv"), *folder.glob("twice.*.ptx")]
    assert len(files) >= 3
    return [file.read_bytes() for file in files]


def assert_holds(program, code):
    result, _, held = output_of(program)
    assert result == 8
    assert all(each in held for each in code)
    assert len(held) == sum(map(len, code))


@pytest.mark.parametrize("options", ["-Wall -Wextra -Wpedantic -Werror", "-O1 -flto"])
@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_build_by_hand_takes_in_the_files(project, compiler, options):
    assert compile_by_hand(project, compiler, options).stderr == ""
    code = code_in(project)
    shutil.rmtree(project / "kernels")
    assert_holds(project / "engine", code)


def test_the_sources_do_not_repeat_the_code(project):
    tables = (project / "kernels/twice.kernel.inc").read_bytes()
    assert b".entry" not in tables and b"OpenCL.std" not in tables
    assert len(tables) < sum(map(len, code_in(project)))


def test_inline_code_needs_no_such_file(project):
    generate(project, "--inline-code")
    code = code_in(project)
    for file in [*project.glob("kernels/*.spv"), *project.glob("kernels/*.ptx")]:
        file.unlink()
    assert compile_by_hand(project).stderr == ""
    assert_holds(project / "engine", code)


def test_ptx_may_gain_a_licence_and_other_line_ends(project):
    for file in project.glob("kernels/*.ptx"):
        file.write_bytes(b"// Ours.\r\n" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert compile_by_hand(project).stderr == ""
    assert_holds(project / "engine", code_in(project))


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("name", ["twice.portable.spv", "twice.sm80.ptx"])
def test_a_damaged_or_missing_file_is_named(project, compiler, name):
    (project / "kernels" / name).write_text("version https://git-lfs.github.com/spec/v1\n")
    assert (
        f"{name} is cut short, or is a Git LFS pointer" in compile_by_hand(project, compiler).stderr
    )
    (project / "kernels" / name).unlink()
    assert "the GPU code of twice is missing" in compile_by_hand(project, compiler).stderr


def test_both_headers_of_a_kernel_fit_one_file(project):
    (project / "both.c").write_text('#include "twice.kernel.h"\n#include "pair.h"\nthrice_args a;')
    run("cc", "-fsyntax-only", "-I", project / "kernels", project / "both.c")


def test_a_change_to_one_kernel_leaves_the_other_alone(project):
    (project / "other.cpp").write_text('#include "thrice.kernel.h"\nthrice_args other;')
    (project / "CMakeLists.txt").write_text("""cmake_minimum_required(VERSION 3.16)
        project(engine CXX)
        add_compile_options("-ffile-prefix-map=${CMAKE_SOURCE_DIR}=elsewhere")
        add_subdirectory(kernels)
        add_executable(engine main.cpp other.cpp)
        target_link_libraries(engine PRIVATE kgen::pair)""")
    build = project / "build"
    run("cmake", "-S", project, "-B", build, "-G", "Ninja", "-DCMAKE_BUILD_TYPE=Debug")
    run("cmake", "--build", build)
    assert_holds(build / "engine", code_in(project))
    _, old_stamp, _ = output_of(build / "engine")

    before = {file: file.stat().st_mtime_ns for file in project.glob("kernels/**/*")}
    generate(project, formula="(5\n    * x)")
    touched = {file.name for file, time in before.items() if file.stat().st_mtime_ns != time}
    of_the_spec = {"pair.h", "pair.cpp", "pair.ref.cpp", "pair.a", "pair.json"}
    assert {name for name in touched if not name.startswith("twice.")} == of_the_spec

    compiled = re.findall(r"Building CXX .*/(.*)\.cpp\.o", run("cmake", "--build", build).stdout)
    assert sorted(compiled) == ["main", "pair", "twice.kernel.inc", "twice.ref.inc"]
    result, stamp, code = output_of(build / "engine")
    assert result == 20 and stamp != old_stamp
    assert all(each in code for each in code_in(project))
