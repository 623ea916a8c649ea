"""The wheel, installed into an environment of its own."""

import os
import re
import site
import sys
import venv
from pathlib import Path

import pytest
from harness import ROOT, run


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    pytest.importorskip("auditwheel")
    folder = tmp_path_factory.mktemp("dist")
    run(ROOT / "tools/dev/build-wheel.sh", sys.prefix, folder)
    (built,) = folder.iterdir()
    return built


@pytest.fixture(scope="module")
def programs(wheel, tmp_path_factory):
    """It sees this environment's packages too, PyTorch among them."""
    folder = tmp_path_factory.mktemp("an environment")
    venv.create(folder)
    (packages,) = folder.glob("lib/python*/site-packages")
    install = ["install", "--quiet", "--no-index", "--no-deps", wheel]
    run(sys.executable, "-m", "pip", "--python", folder / "bin/python", *install)
    (packages / "outer.pth").write_text(
        f"import site; site.addsitedir({site.getsitepackages()[0]!r})\n"
    )
    return folder / "bin"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH")


def path_named(programs, name):
    return Path(run(programs / "python", "-c", f"import kgen; print(kgen.{name})").stdout.strip())


def test_it_is_small_and_needs_only_the_c_and_cxx_libraries(wheel, programs):
    assert re.fullmatch(r"kgen_compiler-[\d.]+-py3-none-manylinux_2_\d+_\w+\.whl", wheel.name)
    assert wheel.stat().st_size <= 60_000_000
    home = path_named(programs, "SPECS").parents[2]
    for binary in [home / "bin/kgen", *home.glob("lib/**/*.so*")]:
        outside = re.findall(r"(\S+)\.so\S* => /(?:usr/)?lib", run("ldd", binary).stdout)
        assert set(outside) <= {"libc", "libm", "libgcc_s", "libstdc++", "libz"}
    assert list(home.parent.glob("kgen_compiler-*/notices/llvm*"))


def test_the_command_tests_a_spec_on_the_simulator(programs):
    if not Path(sys.prefix, "lib/libintelocl.so").exists():
        pytest.skip("Intel's CPU OpenCL runtime is not installed")
    spec = path_named(programs, "SPECS") / "topk_renorm.kgen"
    options = ["-t", "cpu,xpu", "--simulate", "--tokens=3"]
    found = run(
        programs / "kgen", "test", spec, *options, env=os.environ | {"VIRTUAL_ENV": sys.prefix}
    )
    assert re.search(r"ok +topk_renorm on xpu", found.stdout)


def test_cmake_finds_it(programs):
    run(
        "cmake",
        "-S",
        ROOT / "examples/cmake",
        "-B",
        "build",
        "-G",
        "Ninja",
        f"-Dkgen_DIR={path_named(programs, 'CMAKE_DIR')}",
    )
    run("cmake", "--build", "build")


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/engines.md"])
def test_a_pages_examples_run(programs, page):
    pytest.importorskip("torch")
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.S)
    assert examples
    run(programs / "python", "-c", "\n".join(examples))


def test_missing_build_packages_are_named():
    script = ROOT / "cmake/BuildPackages.cmake"
    errors = run("cmake", f"-DKGEN_BUILD_ROOT={Path.cwd()}", "-P", script, status=1).stderr
    assert re.search(r"apt install clang-22 .*libmlir-22-dev", errors)
