import json
import os
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, KGEN, kgen

BUILD_GATE = ["build", "gate.kgen", "-t", "cpu,ref", "-o", "out"]


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in Path(folder).rglob("*")}


def test_the_same_input_gives_the_same_bytes_anywhere(here, tmp_path):
    kgen("build", "gate.kgen", "-D", "E=32", "-DK=3", "-o", "out")
    assert {Path(name).suffix for name in contents("out")} >= {
        ".h",
        ".json",
        ".spv",
        ".ptx",
        ".a",
        ".cpp",
    }

    elsewhere = tmp_path / "é $ #"
    elsewhere.mkdir()
    for name in ("gate.kgen", "steps.kgen"):
        text = (here / name).read_bytes().replace(b"\n", b"\r\n").rstrip()
        (elsewhere / name).write_bytes(b"\xef\xbb\xbf" + text)
    options = ["-t", "ref,cuda", "-t", "cpu,xpu", "-D", "K=3", "-D", "E=32"]
    kgen("build", *options, elsewhere / "gate.kgen", "-o", elsewhere / "a/b", cwd="/", env={})
    assert contents(elsewhere / "a/b") == contents("out")


def test_unchanged_files_are_not_touched(here):
    kgen(*BUILD_GATE)
    before = stamps("out")
    kgen(*BUILD_GATE)
    assert stamps("out") == before


def test_check_writes_nothing_and_names_what_is_stale(here):
    assert "gate.h is missing" in kgen(*BUILD_GATE, "--check", "--depfile", "d", status=1).stderr
    assert not Path("out").exists()
    assert not Path("d").exists()
    kgen(*BUILD_GATE)
    kgen(*BUILD_GATE, "--check")
    before = stamps("out")
    Path("steps.kgen").write_text("def share(x) {\n  return sigmoid(x)\n}\n")
    assert "gate.a differs" in kgen(*BUILD_GATE, "--check", status=1).stderr
    assert stamps("out") == before


def test_files_that_are_no_longer_made_go_and_others_stay(here):
    kgen(*BUILD_GATE)
    kgen(*BUILD_GATE, "--name", "wide", "-D", "E=64")
    Path("out/notes.txt").write_text("mine")
    only_ref = ["build", "gate.kgen", "-t", "ref", "-o", "out"]
    assert "gate.a is no longer made" in kgen(*only_ref, "--check", status=1).stderr
    kgen(*only_ref)
    assert not Path("out/gate.a").exists()
    assert Path("out/notes.txt").exists()
    kgen(*BUILD_GATE, "--name", "wide", "-D", "E=64", "--check")


def test_a_define_applies_to_the_specs_that_have_it(here):
    kgen(
        "build", "gate.kgen", "pair.kgen", "-t", "ref", "-k", "gate,total", "-D", "N=7", "-o", "out"
    )
    assert "N=7" in Path("out/pair.h").read_text()
    assert "double_args" not in Path("out/pair.h").read_text()
    assert "N=7" not in Path("out/gate.h").read_text()


def test_make_understands_the_depfile(here):
    Path("shared $defs").mkdir()
    steps = Path(shutil.move("steps.kgen", "shared $defs"))
    kgen(*BUILD_GATE, "-I", steps.parent, "--depfile", "gate.d")
    Path("Makefile").write_text("include gate.d\n%.h:\n\ttrue\n")

    def is_stale():
        return subprocess.run(["make", "-q", here / "out/gate.h"], check=False).returncode == 1

    assert not is_stale()
    os.utime(steps, (2**32, 2**32))
    assert is_stale()


@pytest.mark.parametrize(
    ("stage", "text"),
    [("row", "row.kernel"), ("plan", "plan."), ("lane", "scf."), ("llvm", "define ")],
)
def test_emit_prints_a_stage(here, stage, text):
    assert text in kgen("build", "gate.kgen", "-t", "cuda", "--emit", stage, "-o", "out").stdout
    assert not Path("out").exists()


def test_warnings_are_printed(here):
    Path("gate.kgen").write_text(Path("gate.kgen").read_text().replace(" + bias", ""))
    assert "warning" in kgen(*BUILD_GATE).stderr


@pytest.mark.parametrize("fits_some", [True, False])
def test_a_full_disk_leaves_the_earlier_files(here, fits_some):
    kgen(*BUILD_GATE)
    Path("out/kgen_runtime.cpp").write_text("from an older kgen")  # Large, and written last.
    before = contents("out")
    room = max(len(before["gate.a"]), len(before["gate.ref.cpp"])) + 4096 if fits_some else 100

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    result = kgen(*BUILD_GATE, "-DSCALE=2.0", preexec_fn=limit, status=1)
    assert ("cannot write" if fits_some else "space") in result.stderr
    assert contents("out") == before


def waiting_build():
    """A build that has staged its files, and waits to write its depfile: a pipe with no reader."""
    os.mkfifo("pipe")
    process = subprocess.Popen(
        [KGEN, *BUILD_GATE, "-DE=32", "--depfile", "pipe"], stderr=subprocess.PIPE
    )
    while not list(Path("out").glob(".kgen-partial-*")):
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.02)
    return process


def test_a_kill_leaves_the_earlier_files(here):
    kgen(*BUILD_GATE)
    before = contents("out")
    process = waiting_build()
    process.kill()
    process.communicate()
    assert before.items() <= contents("out").items()
    kgen(*BUILD_GATE, "-DE=32")
    assert contents("out").keys() == before.keys()


def test_a_crash_says_that_it_is_a_bug_in_kgen(here):
    process = waiting_build()
    process.send_signal(signal.SIGSEGV)
    assert b"This is a bug in kgen" in process.communicate()[1]
    assert process.returncode == 70


def test_a_long_chain_of_operations_compiles_under_a_memory_cap(here):
    steps = "  v = tanh(v) + 1\n" * 1500
    Path("long.kgen").write_text(
        f"kernel long_chain() {{\n  in x: f32[T]\n  out y: f32[T]\n  v = x\n{steps}  y = v\n}}\n"
    )

    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
        resource.setrlimit(resource.RLIMIT_STACK, (1 << 20, 1 << 20))

    kgen("build", "long.kgen", "-t", "ref", "-o", "out", preexec_fn=limit)
    assert Path("out/long.ref.cpp").stat().st_size > 1500


def test_aarch64(here):
    kgen("build", "gate.kgen", "-t", "cpu", "--cpu", "aarch64", "-o", "out")
    archive = Path("out/gate.a").read_bytes()
    assert archive[archive.index(b"\x7fELF") + 18] == 183  # e_machine


def test_native_binaries_sit_beside_the_spirv(here):
    if not (BUILD / "libexec/kgen/ocloc").exists():
        pytest.skip("there is no ocloc that knows Battlemage")
    command = ["build", "gate.kgen", "-t", "xpu", "-o", "out", "--native"]
    kgen(*command, "bmg")
    assert Path("out/gate.portable.bmg.bin").read_bytes().startswith(b"\x7fELF")
    assert Path("out/gate.portable.spv").exists()
    kgen(*command, "bmg", "--check")
    assert "ocloc failed" in kgen(*command, "toaster", status=1).stderr


def test_native_without_ocloc_warns(here):
    command = ["build", "gate.kgen", "-t", "xpu", "-o", "out", "--native", "bmg"]
    assert "ocloc was not found" in kgen(*command, env={"KGEN_OCLOC": ""}).stderr
    assert not list(Path("out").glob("*.bin"))
    assert json.loads(Path("out/gate.json").read_text())
