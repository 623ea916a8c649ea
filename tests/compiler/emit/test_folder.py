"""The folder that `kgen build` writes, built and run as an engine would."""

import os
import platform
import shutil
from pathlib import Path

import pytest
from harness import BUILD, ROOT, SPECS, kgen, run

GATE_SOURCE = Path(__file__).with_name("gate.c")
STRICT = ["-Wall", "-Wextra", "-Werror"]
SIMULATOR = BUILD / "lib" / "libkgen_sim.so"


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")


def build_gate(folder, *options):
    kgen("build", SPECS / "inkling_gate.kgen", "-k", "inkling_gate", "-o", folder, *options)
    return folder


def gate_defines(prefix="", entry="main"):
    name = prefix + "inkling_gate"
    return [f"-DGATE={name}", f'-DHEADER="{name}.h"', f"-DENTRY={entry}"]


def compile_gate(folder, output, *flags, cc="cc", prefix="", entry="main"):
    c99 = ["-std=c99", "-pedantic", *STRICT]
    run(
        cc,
        *c99,
        *flags,
        *gate_defines(prefix, entry),
        "-I",
        folder,
        "-c",
        GATE_SOURCE,
        "-o",
        output,
    )
    return output


def sources(folder):
    return [*sorted(folder.glob("*.cpp")), *folder.glob("*.a")]


def without_bridge(folder):
    return [path for path in sources(folder) if path.name != "kgen_bridge.cpp"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return build_gate(tmp_path_factory.mktemp("gate"))


@pytest.fixture(scope="module")
def objects(folder, tmp_path_factory):
    """Built with no more than the documented options."""
    work = tmp_path_factory.mktemp("objects")
    run("c++", "-c", *folder.glob("*.cpp"), cwd=work)
    return [*sorted(work.glob("*.o")), *folder.glob("*.a")]


@pytest.fixture(scope="module")
def program(folder, objects, tmp_path_factory):
    work = tmp_path_factory.mktemp("program")
    run("c++", compile_gate(folder, work / "gate.o"), *objects, "-o", work / "gate")
    return work / "gate"


def run_with_backend(program, backend, status=0):
    return run(program, env={**os.environ, "KGEN_BACKEND": backend}, status=status).stdout


def test_the_tuned_code_is_chosen_and_nothing_is_printed(program):
    result = run(program)
    assert "chose cpu:" in result.stdout
    assert "notice" not in result.stdout
    assert result.stderr == ""


def test_no_gpu_library_is_a_dependency(program):
    needed = run("readelf", "-d", program).stdout
    assert "libc.so" in needed
    assert not any(name in needed for name in ("libze", "libcuda", "sycl", "LLVM"))


def test_kgen_backend_forces_a_backend(program):
    baseline = "baseline" if platform.machine() == "x86_64" else "neon"
    assert "chose ref:ref" in run_with_backend(program, "ref")
    assert f"chose cpu:{baseline}" in run_with_backend(program, baseline)
    assert f"chose cpu:{baseline}" in run_with_backend(program, f"portable,cpu:{baseline}")
    assert "chose cpu:" in run_with_backend(program, "")


@pytest.mark.parametrize(
    ("backend", "cause"),
    [
        ("cuda", "host memory"),
        ("dpas", "host memory"),
        ("cpu:mmx", "no cpu variant named mmx"),
        ("rocm", "names no backend"),
    ],
)
def test_a_forced_backend_that_cannot_run_says_why(program, backend, cause):
    output = run_with_backend(program, backend, status=1)
    assert cause in output
    assert f"KGEN_BACKEND={backend}" in output


@pytest.mark.parametrize(("cc", "cxx"), [("gcc", "g++"), ("clang-22", "clang++-22")])
def test_a_fast_math_shared_library_stays_right(folder, tmp_path, cc, cxx):
    need(cc, cxx)
    flags = ["-O3", "-ffast-math", "-march=native"]
    library = tmp_path / "libgate.so"
    shared = ["-shared", "-fPIC", "-Wl,-z,defs", "-Wl,-z,text", "-Wl,--fatal-warnings"]
    run(cxx, "-std=c++17", *STRICT, *flags, *shared, *sources(folder), "-o", library)
    gate = compile_gate(folder, tmp_path / "gate.o", *flags, cc=cc)
    run(cc, *flags, gate, library, "-o", tmp_path / "gate")
    assert "chose cpu:" in run(tmp_path / "gate").stdout

    exported = run("nm", "-D", "--defined-only", "--format=just-symbols", library).stdout.split()
    plain = [name for name in exported if not name.startswith("_")]
    assert "inkling_gate_cpu" in plain
    assert [name for name in plain if not name.startswith("inkling_gate_")] == [
        name for name in plain if name.startswith("kgen_") and name.endswith("_abi1")
    ]
    assert all("abi1" in name for name in exported if "kgen" in name)


def test_it_builds_with_no_gpu_support_and_no_exceptions(folder, tmp_path):
    flags = ["-DKGEN_NO_XPU", "-DKGEN_NO_CUDA", "-fno-exceptions", "-fno-rtti", *STRICT]
    gate = compile_gate(folder, tmp_path / "gate.o")
    run("c++", *flags, gate, *without_bridge(folder), "-o", tmp_path / "gate")
    run("c++", *flags, "-fexceptions", "-fsyntax-only", folder / "kgen_bridge.cpp")
    assert "compiled without Level Zero" in run(tmp_path / "gate").stdout


def test_it_has_xpu_support_without_level_zeros_headers(folder, tmp_path):
    (tmp_path / "level_zero").mkdir()
    (tmp_path / "level_zero" / "ze_api.h").write_text("#error not installed\n")
    for source in folder.glob("kgen_*.cpp"):
        macros = run("c++", "-std=c++17", "-E", "-dM", "-I", tmp_path, source).stdout
        assert "KGEN_HAS_LEVEL_ZERO" in macros


def test_folders_of_one_or_two_abis_link_into_one_program(folder, objects, tmp_path):
    same = build_gate(tmp_path / "same", "--name", "same", "-t", "cpu,ref")
    later = build_gate(tmp_path / "later", "--name", "later", "-t", "cpu,ref")
    for path in [*later.rglob("*.h"), *later.glob("*.cpp")]:
        text = path.read_text().replace("KGEN_ABI 1", "KGEN_ABI 2").replace("abi1", "abi2")
        path.write_text(text.replace("KGEN_ABI != 1", "KGEN_ABI != 2"))
    main = tmp_path / "main.cpp"
    main.write_text('extern "C" int a(), b(), c();\nint main() { return a() + b() + c(); }\n')
    inputs = []
    for entry, prefix, place in [("a", "", folder), ("b", "same_", same), ("c", "later_", later)]:
        inputs.append(compile_gate(place, tmp_path / f"{entry}.o", prefix=prefix, entry=entry))
    # Every folder of one ABI has the same runtime, so a second copy of its objects will do.
    inputs += [*objects, *(path for path in objects if path.name.startswith("kgen_"))]
    inputs += [path for path in sources(same) if not path.name.startswith("kgen_")]
    run("c++", main, *inputs, *sources(later), "-o", tmp_path / "all")
    assert run(tmp_path / "all").stdout.count("chose cpu:") == 3


def test_cmake_finds_every_parameter_set_in_every_folder(tmp_path):
    project = tmp_path / "an engine [v2]"
    build_gate(project / "one", "-t", "cpu,ref", "--name", "small", "-D", "E=64")
    build_gate(project / "one", "-t", "cpu,ref", "--name", "large")
    build_gate(project / "two", "-t", "ref")
    (project / "main.c").write_text(
        """
#include "inkling_gate.h"
#include "large_inkling_gate.h"
#include "small_inkling_gate.h"
int main(void) {
  const kgen_kernel *gates[] = {&inkling_gate_kernel, &large_inkling_gate_kernel,
                                &small_inkling_gate_kernel};
  kgen_tensor_query narrow = {"logits", KGEN_F32, 1, {66}}, wide = {"logits", KGEN_F32, 1, {258}};
  return kgen_find(gates, 3, KGEN_CPU, &narrow, 1) != gates[2] ||
         kgen_find(gates, 3, KGEN_CPU, &wide, 1) != gates[1] ||
         kgen_find(gates, 3, KGEN_CUDA, &wide, 1) != NULL;
}
"""
    )
    (project / "CMakeLists.txt").write_text(
        """
cmake_minimum_required(VERSION 3.16)
project(engine C CXX)
add_subdirectory(one)
add_subdirectory(two)
add_executable(engine main.c)
target_link_libraries(engine kgen::small_inkling_gate kgen::large_inkling_gate kgen::inkling_gate)
"""
    )
    run("cmake", "-S", project, "-B", tmp_path / "build", "-GNinja", "-DCMAKE_BUILD_TYPE=Debug")
    run("cmake", "--build", tmp_path / "build", "-j1")
    run(tmp_path / "build" / "engine")


@pytest.fixture(scope="module")
def aarch64_folder(tmp_path_factory):
    if platform.machine() != "x86_64":
        pytest.skip("this machine is not x86-64")
    return build_gate(tmp_path_factory.mktemp("aarch64"), "--cpu", "aarch64", "-t", "cpu,ref")


def test_aarch64_runs_under_qemu(aarch64_folder, tmp_path):
    need("aarch64-linux-gnu-g++", "qemu-aarch64")
    flags = ["-O1", "-ffast-math", *STRICT]
    gate = compile_gate(aarch64_folder, tmp_path / "gate.o", *flags, cc="aarch64-linux-gnu-gcc")
    run("aarch64-linux-gnu-g++", *flags, gate, *sources(aarch64_folder), "-o", tmp_path / "gate")
    output = run("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", tmp_path / "gate").stdout
    assert "chose cpu:neon" in output


def test_code_for_another_cpu_falls_back_to_ref_and_says_so_once(aarch64_folder, tmp_path):
    gate = compile_gate(aarch64_folder, tmp_path / "gate.o")
    run("c++", gate, *without_bridge(aarch64_folder), "-o", tmp_path / "gate")
    output = run(tmp_path / "gate").stdout
    assert "chose ref:ref" in output
    assert output.count("falling back to ref") == 1
    assert "cpu: inkling_gate: this CPU cannot run the neon variant" in output


def test_a_native_binary_is_embedded_and_loading_falls_back_to_spirv(tmp_path):
    if not os.environ.get("KGEN_TEST_OCLOC") or not SIMULATOR.exists():
        pytest.skip("this needs an ocloc that knows Battlemage, and the simulator")
    mhc = tmp_path / "mhc"
    options = [
        "-k",
        "telechat4_mhc_pre",
        "-DH=512",
        "-DACT=f32",
        "-t",
        "xpu,ref",
        "--native",
        "bmg",
    ]
    kgen("build", SPECS / "telechat4_mhc.kgen", *options, "-o", mhc)
    example = tmp_path / "example"
    main = ROOT / "examples" / "level_zero" / "main.cpp"
    run("c++", main, *without_bridge(mhc), "-I", mhc, "-lze_loader", "-o", example)
    assert (mhc / "telechat4_mhc_pre.portable.bmg.bin").read_bytes() in example.read_bytes()

    result = run(example, env={**os.environ, "ZE_ENABLE_ALT_DRIVERS": str(SIMULATOR)}, status=None)
    if result.returncode == 77:
        pytest.skip("the simulator has no OpenCL runtime")
    assert "the results match the reference" in result.stdout, result.stdout + result.stderr
    assert result.stdout.count("falling back to its SPIR-V") == 1
