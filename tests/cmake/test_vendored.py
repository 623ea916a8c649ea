"""The CMake targets of a vendored folder, with each choice that docs/c-api.md leaves open."""

import os
import shutil

import pytest
from harness import kgen, run

SPEC = """kernel twice() {
  in  x: f32[T, 4]
  out y: f32[T, 4]

  y = 2 * x
}"""
MAIN = """
#include "a_twice.h"
#include <stdio.h>
#ifdef BRIDGE
#include "kgen/bridge.h"
#endif

static kgen_status print(void *pool) {
  float x[4] = {1, 2, 3, 4}, y[4];
  a_twice_args args;
  a_twice_args_init(&args);
  args.tokens = 1, args.x = x, args.y = y;
  kgen_status status = a_twice_cpu(&args, kgen_pool_threads(pool));
  printf("%g\\n", y[3]);
  return status;
}

int main(void) {
  kgen_pool *pool;
  kgen_pool_create(2, &pool);
#ifdef BRIDGE
  kgen_bridge *bridge;
  kgen_bridge_create(NULL, &bridge);
  return kgen_bridge_submit(bridge, kgen_bridge_no_gpu(), print, pool);
#else
  return print(pool);
#endif
}"""


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    parent = tmp_path_factory.mktemp("folders")
    (parent / "twice.kgen").write_text(SPEC)
    for name in "ab":
        kgen("build", parent / "twice.kgen", "--name", name, "--torch", "-o", parent / name)
    return parent


@pytest.fixture
def project(folders, tmp_path):
    project = shutil.copytree(folders, tmp_path / "my [engine]")
    (project / "main.c").write_text(MAIN)
    (project / "CMakeLists.txt").write_text("""cmake_minimum_required(VERSION 3.16)
        project(engine C CXX)
        foreach(folder ${FOLDERS})
          add_subdirectory(${folder})
        endforeach()
        add_executable(engine main.c)
        target_link_libraries(engine PRIVATE kgen::a_twice)""")
    return project


def configure(project, *options, folders="a"):
    debug = "-DCMAKE_BUILD_TYPE=Debug"  # Compiles fastest.
    options = [debug, f"-DFOLDERS={folders}", *options]
    run("cmake", "-S", project, "-B", project.parent / "build", "-G", "Ninja", *options)


def build_and_run(project):
    run("cmake", "--build", project.parent / "build")
    return run(project.parent / "build" / "engine").stdout


@pytest.mark.parametrize(
    ("compiler", "more"),
    [("g++", ""), (os.environ.get("CXX", "c++"), "-DKGEN_NO_XPU -DKGEN_NO_CUDA")],
)
def test_without_exceptions_or_rtti(project, compiler, more):
    flags = f"-DCMAKE_CXX_FLAGS=-fno-exceptions -fno-rtti -Wall -Wextra -Werror {more}"
    configure(project, f"-DCMAKE_CXX_COMPILER={compiler}", flags, "-DCMAKE_C_FLAGS=-DBRIDGE")
    assert build_and_run(project) == "8\n"


def test_without_the_optional_files(project):
    configure(project)
    patterns = ["kgen_bridge.cpp", "kgen/bridge.h", "kgen/sycl*", "*.json"]
    for pattern in patterns:
        files = list((project / "a").glob(pattern))
        assert files, pattern
        for file in files:
            file.unlink()
    assert build_and_run(project) == "8\n"


@pytest.mark.parametrize("lacking", ["a", "b", None])
def test_the_bridge_is_built_once_if_any_folder_has_it(project, lacking):
    if lacking:
        (project / lacking / "kgen_bridge.cpp").unlink()
    configure(project, folders="a;b")
    commands = run("ninja", "-C", project.parent / "build", "-t", "commands", "engine").stdout
    compiled = [line for line in commands.splitlines() if " -c " in line]
    assert sum("kgen_bridge.cpp" in line for line in compiled) == 1
