"""Two folders that each have a kernel of one name, in one program."""

import ctypes

import pytest
from harness import kgen, run, unpack_released_folder

SPEC = "kernel gate() {{\n  in x: f32[T, 4]\n  out y: f32[T, 4]\n  y = x * {}\n}}\n"
CALLER = """
#include "{header}.h"
int {header}(void) {{
  float x[4] = {{1, 1, 1, 1}}, y[3][4] = {{{{0}}}};
  {kernel}_args args;
  {kernel}_args_init(&args);
  args.tokens = 1;
  args.x = x;
  args.y = y[0];
  if ({kernel}_cpu(&args, 0) != KGEN_OK) return -1;
  args.y = y[1];
  if ({kernel}_ref(&args) != KGEN_OK) return -1;
  args.y = y[2];
  if (kgen_run(&{kernel}_kernel, KGEN_AUTO, &args, 0) != KGEN_OK) return -1;
  return (int)(100 * y[0][3] + 10 * y[1][3] + y[2][3]);
}}
"""
MAIN = """
#include <stdio.h>
int twice(void), thrice(void);
int main(void) { printf("%d %d", twice(), thrice()); }
"""
STRICT = ["-Wall", "-Wextra", "-Werror"]


def compiled(source, *flags):
    compiler = ["cc", "-std=c99", "-pedantic"] if source.suffix == ".c" else ["c++", *STRICT]
    run(*compiler, "-fPIC", *flags, "-c", source, "-o", source.with_suffix(".o"))
    return source.with_suffix(".o")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Each folder's objects are in lib*.a and lib*.so, and its caller in call_*.o."""
    root = tmp_path_factory.mktemp("namesakes")
    runtime = None
    for name, factor in (("twice", 2), ("thrice", 3)):
        (root / f"{name}.kgen").write_text(SPEC.format(factor))
        folder = root / name
        kgen("build", root / f"{name}.kgen", "-t", "cpu,ref", "-o", folder)
        runtime = runtime or compiled(folder / "kgen_runtime.cpp")
        objects = [compiled(folder / f"{name}{ending}") for ending in (".cpp", ".ref.cpp")]
        run("ar", "rcs", root / f"lib{name}.a", *objects, runtime)
        run("c++", "-shared", *objects, runtime, folder / f"{name}.a", "-o", root / f"lib{name}.so")
        caller = root / f"call_{name}.c"
        caller.write_text(CALLER.format(header=name, kernel="gate"))
        compiled(caller, "-I", folder)
    (root / "main.c").write_text(MAIN)
    compiled(root / "main.c")
    return root


@pytest.mark.parametrize(
    "inputs",
    [
        "libtwice.a twice/twice.a libthrice.a thrice/thrice.a",
        "libthrice.a libtwice.a twice/twice.a thrice/thrice.a",
        "./libtwice.so ./libthrice.so",
        "-Wl,--whole-archive libtwice.a libthrice.a -Wl,--no-whole-archive */t*e.a",
    ],
)
def test_each_header_runs_its_own_kernel(project, inputs):
    run("sh", "-c", f"c++ main.o call_twice.o call_thrice.o {inputs} -o program", cwd=project)
    assert run("./program", cwd=project).stdout == "222 333"


def test_both_headers_in_one_file_are_an_error_that_names_the_remedy(project):
    (project / "both.c").write_text('#include "twice/twice.h"\n#include "thrice/thrice.h"\n')
    message = run("cc", "-fsyntax-only", "both.c", cwd=project, status=1).stderr
    assert all(word in message for word in ("twice.h", "thrice.h", "--name"))


def test_cmake_names_both_folders_of_one_target(project, tmp_path):
    for folder in ("first", "second"):
        kgen("build", project / "twice.kgen", "-t", "ref", "-o", tmp_path / folder)
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\nproject(engine CXX)\n"
        "add_subdirectory(first)\nadd_subdirectory(second)\n"
    )
    message = run("cmake", "-S", tmp_path, "-B", tmp_path / "build", "-GNinja", status=1).stderr
    assert all(word in message for word in ("first", "second", "--name"))


def test_a_library_serves_the_first_releases_header_and_dlsym(project, tmp_path):
    spec = unpack_released_folder(tmp_path)
    (tmp_path / "caller.c").write_text(CALLER.format(header="scale", kernel="scale"))
    caller = compiled(tmp_path / "caller.c", "-I", tmp_path / "kernels")
    new = tmp_path / "new"
    kgen("build", spec, "-t", "cpu,ref", "-o", new)
    sources = [new / "scale.cpp", new / "scale.ref.cpp", new / "scale.a"]
    runtime = project / "twice" / "kgen_runtime.o"
    library = tmp_path / "libscale.so"
    run("c++", "-shared", "-fPIC", "-Wl,-z,defs", caller, *sources, runtime, "-o", library)
    loaded = ctypes.CDLL(str(library))
    assert loaded.scale() == 222
    assert loaded.scale_workspace_size(0, ctypes.c_int64(1), None) != 0
