"""Runs every command and program of docs/integration.md, and with them the PyTorch examples."""

import json
import os
import re
import shutil
import sysconfig
import venv
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import pytest
from harness import KGEN, ROOT, run

PAGE = (ROOT / "docs" / "integration.md").read_text()
SECTIONS = dict(part.split("\n", 1) for part in PAGE.split("\n## ")[1:])
# A block that follows a line ending in "`NAME`:" is that file. Any other is run.
BLOCK = re.compile(r"(?:`([^`\s]+)`:\n\n)?```(\w+)\n(.*?)```", re.DOTALL)
NEEDS = {
    "Vendor a folder": [],
    "Keep it fresh": [],
    "Keep your own path": [],
    "PyTorch": ["torch"],
    "A drop-in for SGLang": ["torch"],
    "Swap ops into a transformers model": ["torch", "transformers"],
}


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    """A folder with the specs and examples, and an environment that pip may install into."""
    folder = tmp_path_factory.mktemp("engine")
    for name in ("specs", "examples"):
        shutil.copytree(
            ROOT / name, folder / name, ignore=shutil.ignore_patterns("build", "generated")
        )
    venv.create(folder / "venv")
    packages = next((folder / "venv").glob("lib/*/site-packages"))
    (packages / "outer.pth").write_text(sysconfig.get_path("purelib"))
    path = os.pathsep.join([str(folder / "venv" / "bin"), str(KGEN.parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "PIP_NO_INDEX": "1"}
    environment["TORCH_EXTENSIONS_DIR"] = str(folder / "extensions")
    return {"cwd": folder, "env": environment}


def follow(title, engine):
    """Does what a section says, and returns what that printed."""
    for module in NEEDS[title]:
        if not find_spec(module):
            pytest.skip(f"{module} is not installed")
    printed = ""
    for file, language, text in BLOCK.findall(SECTIONS[title]):
        if file:
            (engine["cwd"] / file).write_text(text)
        else:
            program = {"sh": ["bash", "-euc"], "python": ["python", "-c"]}[language]
            printed += run(*program, text, **engine).stdout
    return printed


def test_no_section_with_commands_is_left_out():
    assert [title for title, text in SECTIONS.items() if "```" in text] == list(NEEDS)


def test_from_c(engine):
    assert "first expert 7, by cpu" in follow("Vendor a folder", engine)
    follow("Keep it fresh", engine)
    assert follow("Keep your own path", engine).split("\n")[-4:-1] == [
        "258 logits on the CPU: kgen",
        "130 logits on the CPU: own path",
        "258 logits on Ascend or ROCm: own path",
    ]


def test_from_pytorch(engine):
    printed = follow("PyTorch", engine)
    assert re.search(r"^cpu:\w+$", printed, re.MULTILINE)
    assert "torch.Size([8, 4096])" in printed


def test_drop_in(engine):
    assert "torch.int32" in follow("A drop-in for SGLang", engine)
    checks = Path(__file__).with_name("drop_in_checks.py")
    run("python", "-m", "pytest", "-q", "-p", "no:cacheprovider", checks, **engine)

    package = next(engine["cwd"].glob("venv/lib/*/site-packages/kgen_inkling"))
    (library,) = package.rglob("*.so*")
    dynamic = run("readelf", "--dynamic", library).stdout
    assert not re.search("libze_|libcuda|libOpenCL", dynamic)
    assert "libsycl" not in dynamic or "+xpu" in version("torch")


def test_transformers_models(engine):
    printed = follow("Swap ops into a transformers model", engine)
    for model in ("inkling", "deepseek_v4"):
        assert re.search(f"{model}: the same experts.* ms, with kgen .* ms", printed)


def test_cmake_target_hands_its_sources_to_the_engine(tmp_path):
    run(
        KGEN,
        "build",
        ROOT / "specs" / "topk_renorm.kgen",
        "-t",
        "ref",
        "--torch",
        "-o",
        tmp_path / "ops",
    )
    (tmp_path / "CMakeLists.txt").write_text("""cmake_minimum_required(VERSION 3.16)
        project(engine CXX)
        add_library(torch INTERFACE)
        target_compile_definitions(torch INTERFACE FROM_TORCH)
        add_subdirectory(ops)
        add_library(engine_ops SHARED)
        target_link_libraries(engine_ops PRIVATE kgen::topk_renorm_torch)""")
    run("cmake", "-S", tmp_path, "-B", tmp_path / "build", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
    commands = json.loads((tmp_path / "build" / "compile_commands.json").read_text())
    with_torch = {Path(one["file"]).name for one in commands if "FROM_TORCH" in one["command"]}
    assert with_torch == {"kgen_torch.cpp", "topk_renorm_torch.cpp"}
