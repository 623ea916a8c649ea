"""`kgen build` into a folder that already holds something."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import KGEN, contents, kgen, unpack_released_folder

BUILD_GATE = ["build", "gate.kgen", "-t", "xpu,cpu,ref", "--torch", "-o", "out"]


def refused(*command):
    before = contents(".")
    message = kgen(*command, status=1).stderr
    assert contents(".") == before
    return message


@pytest.mark.parametrize(
    "name",
    [
        "CMakeLists.txt",
        "gate.cpp",
        "gate.h",
        "gate.json",
        "gate.a",
        "gate.portable.spv",
        "kgen/runtime.h",
        "kgen_torch.py",
    ],
)
def test_a_users_file_is_not_replaced(here, name):
    mine = Path("out", name)
    mine.parent.mkdir(parents=True)
    mine.write_text("# Mine. It uses kgen 0.1.0; do not edit.\n")
    assert str(mine) in refused(*BUILD_GATE)


def test_a_users_file_in_the_place_of_a_generated_one_stays(here):
    kgen(*BUILD_GATE)
    Path("out/gate.ref.cpp").write_text("// My own.\n")
    assert "gate.ref.cpp" in refused(*BUILD_GATE, "-DE=8")
    kgen("build", "gate.kgen", "-t", "xpu", "-o", "out")
    assert Path("out/gate.ref.cpp").read_text() == "// My own.\n"
    Path("out/gate.a").write_text("My own archive.")
    assert "gate.a" in refused("build", "gate.kgen", "-t", "cpu", "-o", "out")


@pytest.mark.parametrize(
    "depfile", ["gate.kgen", "steps.kgen", "pair.kgen", "link.d", "Makefile", "out/./gate.h"]
)
def test_a_depfile_replaces_only_a_depfile(here, depfile):
    Path("link.d").symlink_to("steps.kgen")
    Path("Makefile").write_text("all:\n\ttrue\n")
    assert depfile in refused(*BUILD_GATE, "--depfile", depfile)


@pytest.mark.parametrize(
    "line",
    [
        "run gate.kgen -i in.safetensors -o steps.kgen",
        "tune gate.kgen -t cpu -o gate.kgen",
        "tune gate.kgen -t cpu --times times.json -o times.json",
        "test pair.kgen -t ref --junit gate.kgen",
        "golden record gate.kgen -o link.safetensors",
        "golden check gate.kgen in.safetensors --junit pair.kgen",
        "golden check gate.kgen in.safetensors --junit in.safetensors",
    ],
)
def test_no_output_replaces_an_input(here, line):
    Path("link.safetensors").symlink_to("gate.kgen")
    Path("in.safetensors").write_text("Never read.")
    Path("times.json").write_text("{}")
    assert "will not replace" in refused(*line.split())


def test_a_depfile_of_any_name_is_updated(here):
    kgen("build", "pair.kgen", "-t", "ref", "-o", "out", "--depfile", "rules")
    kgen("build", "gate.kgen", "-t", "ref", "-o", "out", "--depfile", "rules")
    assert "steps.kgen" in Path("rules").read_text()


def test_two_kernels_of_one_name_cannot_share_a_folder(here):
    shutil.copy("gate.kgen", "other.kgen")
    kgen("build", "gate.kgen", "-t", "ref", "-o", "out")
    message = refused("build", "other.kgen", "-t", "cpu", "-o", "out")
    assert all(word in message for word in ("gate.kgen", "other.kgen", "--name"))
    kgen("build", "other.kgen", "-t", "ref", "-o", "out", "--name", "other")


def test_a_kernel_can_move_to_another_spec(here):
    kgen("build", "gate.kgen", "pair.kgen", "-t", "xpu", "-o", "out")
    gate, pair = Path("gate.kgen").read_text(), Path("pair.kgen").read_text()
    Path("gate.kgen").write_text(pair)
    Path("pair.kgen").write_text(gate)
    for check in ([], ["--check"]):
        kgen("build", "gate.kgen", "pair.kgen", "-t", "xpu", "-o", "out", *check)


def test_a_file_stays_while_another_manifest_lists_it(here):
    """The first release let two specs write one kernel's code."""
    kgen("build", "gate.kgen", "pair.kgen", "-t", "xpu", "-o", "out")
    manifest = json.loads(Path("out/pair.json").read_text())
    manifest["files"].append("gate.portable.spv")
    Path("out/pair.json").write_text(json.dumps(manifest))
    kgen("build", "gate.kgen", "-t", "ref", "-o", "out")
    assert Path("out/gate.portable.spv").exists()


def test_of_two_clashing_builds_at_once_one_fails(here):
    shutil.copy("gate.kgen", "other.kgen")
    for attempt in range(5):
        commands = [
            [KGEN, "build", spec, "-t", "ref", "-o", f"out{attempt}"]
            for spec in ("gate.kgen", "other.kgen")
        ]
        builds = [subprocess.Popen(words, stderr=subprocess.DEVNULL) for words in commands]
        assert sorted(build.wait() for build in builds) == [0, 1]


def as_vendored(folder):
    """With a licence header and Windows line ends, and without the manifest."""
    (folder / "scale.json").unlink()
    for path in folder.rglob("*"):
        if path.suffix in {".h", ".hpp", ".cpp", ".py", ".txt", ".cmake", ".ptx"}:
            text = b"// SPDX-FileCopyrightText: an engine\n" + path.read_bytes()
            path.write_bytes(text.replace(b"\n", b"\r\n"))


@pytest.mark.parametrize("change", [lambda folder: None, as_vendored])
def test_a_folder_of_the_first_release_rebuilds_in_place(here, change):
    spec = unpack_released_folder(here)
    change(here / "kernels")
    for factor in (2.0, 3.0):
        for folder in ("kernels", "fresh"):
            kgen("build", spec, f"-DFACTOR={factor}", "--torch", "-o", folder)
        assert contents("kernels") == contents("fresh")
