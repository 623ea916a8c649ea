import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from harness import KGEN, kgen
from numpy.testing import assert_allclose, assert_array_equal
from tensor_files import Tensor, read_tensors, write_tensors

FILES = ["-i", "my in.safetensors", "-o", "my out.safetensors"]


def save(**tensors):
    write_tensors(FILES[1], {name: Tensor.of("f32", value) for name, value in tensors.items()})


def outputs():
    return {name: tensor.values for name, tensor in read_tensors(FILES[3])[0].items()}


@pytest.mark.parametrize("target", ["f64", "ref", "cpu"])
def test_tensors_are_found_by_name(here, target):
    logits = np.zeros((3, 16))
    logits[:, 9], logits[:, 4] = np.log(6), np.log(2)
    save(bias=np.zeros(16), logits=logits, unrelated=np.ones(5))
    kgen("run", "gate.kgen", "-t", target, "-D", "SCALE=4.0", "--threads", 2, *FILES)
    assert outputs().keys() == {"ids", "weights"}
    assert_array_equal(outputs()["ids"], [[9, 4]] * 3)
    assert_allclose(outputs()["weights"], [[3, 1]] * 3, rtol=5e-5)


def test_the_kernel_named_like_the_file_is_taken(here):
    save(x=np.ones((2, 4)))
    kgen("run", Path("pair.kgen").rename("double.kgen"), *FILES)
    assert_array_equal(outputs()["x"], np.full((2, 4), 2))


POSITIONS = "kernel positions() {\n  out y: i32[T]\n  y = 3 * row()\n}\n"


@pytest.mark.parametrize("target", ["f64", "ref", "cpu"])
def test_a_kernel_with_no_input_needs_no_file(here, target):
    Path("positions.kgen").write_text(POSITIONS)
    kgen("run", "positions.kgen", "-t", target, "--tokens", 5, *FILES[2:])
    assert_array_equal(outputs()["y"], [0, 3, 6, 9, 12])


def test_the_other_commands_take_a_kernel_with_no_input(here):
    Path("positions.kgen").write_text(POSITIONS)
    kgen("golden", "record", "positions.kgen", "--tokens", 3, "-o", FILES[3])
    assert_array_equal(outputs()["y"], [0, 3, 6])
    assert "1 passed" in kgen("golden", "check", "positions.kgen", FILES[3]).stdout
    assert "1 passed" in kgen("test", "positions.kgen", "-t", "ref").stdout
    for command in ("bench", "tune"):
        quick = ["-t", "cpu", "--tokens", 77, "--milliseconds", 1]
        assert " 77 " in kgen(command, "positions.kgen", *quick).stdout


def test_no_tokens(here):
    save(bias=np.zeros(16), logits=np.zeros((0, 16)))
    kgen("run", "gate.kgen", *FILES)
    assert outputs()["ids"].shape == (0, 2)


@pytest.mark.parametrize(
    ("tensors", "message"),
    [
        ({"logits": np.zeros((3, 16))}, "bias"),
        ({"logits": np.zeros((3, 15)), "bias": np.zeros(16)}, "15"),
    ],
)
def test_a_wrong_input_leaves_the_output_as_it_was(here, tensors, message):
    save(**tensors)
    Path(FILES[3]).write_text("earlier")
    assert message in kgen("run", "gate.kgen", *FILES, status=1).stderr
    assert Path(FILES[3]).read_text() == "earlier"


@pytest.mark.parametrize("target", ["f64", "cpu"])
def test_memory_stays_within_twice_the_files(here, target):
    def peak_bytes(tokens):
        save(x=np.ones((tokens, 1024), np.float32))
        command = [KGEN, "run", "pair.kgen", "-k", "double", "-DN=1024", "-t", target, *FILES]
        # Through a shell, since a child's peak starts from its parent's.
        process = subprocess.Popen(["sh", "-c", '"$@"; exit', "sh", *command])
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        return usage.ru_maxrss * 1024

    constant = peak_bytes(1)
    peak = peak_bytes(16384)
    assert peak < constant + 2 * sum(Path(name).stat().st_size for name in FILES[1::2])
