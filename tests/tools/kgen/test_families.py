"""Each command, on kernels with lists and ranges."""

import json

import numpy as np
import pytest
from harness import SPECS, kgen
from tensor_files import Tensor, read_tensors, write_tensors

SPEC = """\
kernel head(H = [8, 2..100], ACT = [f32, bf16], KEEP = 1..100) {
  require KEEP <= H, "KEEP must fit in a row"
  in  x:    ACT[T, H]
  in  bias: f32[H] optional
  out y:    f32[T, KEEP]
  y = (x + bias)[:KEEP]
}
"""
PINNED = ["-D", "H=2..100", "-D", "ACT=f32"]


@pytest.fixture(autouse=True)
def spec(here):
    (here / "head.kgen").write_text(SPEC)


def run_on(tensors, *options, **expectation):
    write_tensors("in.safetensors", tensors)
    files = ["-i", "in.safetensors", "-o", "out.safetensors"]
    return kgen("run", "head.kgen", *files, *options, **expectation)


def row(type, width):
    return Tensor.of(type, np.arange(width)[None])


@pytest.mark.parametrize("target", ["cpu", "f64"])
def test_run_reads_parameters_from_the_file(target):
    keep = {"KEEP": Tensor.of("i32", 3)}
    run_on({"x": row("bf16", 37)} | keep, "-t", target)
    assert read_tensors("out.safetensors")[0]["y"].values.tolist() == [[0, 1, 2]]
    run_on({"x": row("f32", 8), "bias": Tensor.of("f32", np.ones(8))} | keep, "-t", target)
    assert read_tensors("out.safetensors")[0]["y"].values.tolist() == [[1, 2, 3]]


@pytest.mark.parametrize(
    ("tensors", "causes"),
    [
        ({"x": row("f32", 101)}, ["'x'", "[8, 2..100]"]),
        ({"x": row("f16", 8)}, ["'x'", "[f32, bf16]"]),
        ({"x": row("f32", 8), "bias": Tensor.of("f32", np.ones(9))}, ["'bias'"]),
        ({"x": row("f32", 2)}, ["KEEP must fit in a row"]),
        ({"x": row("f32", 8), "KEEP": None}, ["KEEP", "scalar"]),
    ],
)
def test_a_file_that_fits_no_case_is_refused(here, tensors, causes):
    tensors = {"KEEP": Tensor.of("i64", 3)} | tensors
    error = run_on({name: each for name, each in tensors.items() if each}, status=1).stderr
    assert all(cause in error for cause in causes), error
    assert not (here / "out.safetensors").exists()


def test_a_golden_file_keeps_its_sizes():
    kgen("golden", "record", "head.kgen", "--size", "H=33,KEEP=5", "-o", "call.safetensors")
    tensors, metadata = read_tensors("call.safetensors")
    assert (tensors["x"].raw.shape, tensors["KEEP"].raw.tolist()) == ((16, 33), 5)
    kgen("golden", "check", "head.kgen", "call.safetensors", "-t", "cpu,ref")
    tensors["y"].raw[3, 4] += 1
    write_tensors("call.safetensors", tensors, metadata)
    assert "y" in kgen("golden", "check", "head.kgen", "call.safetensors", status=1).stdout


def test_a_golden_file_of_one_width_also_checks_a_range():
    kgen("golden", "record", "pair.kgen", "-D", "N=5", "-o", "golden")
    kgen("golden", "check", "pair.kgen", "golden", "-D", "N=1..9")


def test_test_tries_each_case():
    report = kgen("test", "head.kgen", "-t", "cpu", "--variant", "baseline", "-D", "ACT=f32").stdout
    assert "head(ACT=f32, H=8," in report
    assert "head(ACT=f32, H=2..100," in report


def test_bench_and_tune_take_a_size():
    timing = ["-t", "cpu", "--tokens", 1, "--milliseconds", 1, "--size", "H=33,KEEP=4"]
    (line,) = json.loads(kgen("bench", "head.kgen", *PINNED, *timing, "--json").stdout)
    assert (line["sizes"], line["least_bytes"]) == ({"H": 33, "KEEP": 4}, 4 * (33 + 33 + 4))
    kgen("tune", "head.kgen", *PINNED, *timing, "-o", "tuning.json")
    kgen("build", "head.kgen", *PINNED, "-t", "cpu", "--tuning", "tuning.json", "-o", "out")
    for size, cause in (("H=101", "2..100"), ("W=4", "no kernel has a range")):
        assert cause in kgen("bench", "head.kgen", "-t", "cpu", "--size", size, status=1).stderr


def test_explain_lists_cases_and_checks():
    text = kgen("explain", "head.kgen", *PINNED, "-t", "ref").stdout
    assert "head(ACT=f32, H=2..100, KEEP=1..100)" in text
    assert "a call checks: KEEP must fit in a row" in text


def test_the_header_names_what_depends_on_the_batch(here):
    kgen("build", SPECS / "serving" / "moe_align.kgen", "-t", "ref", "-o", "out")
    assert "batch" in (here / "out" / "moe_align.h").read_text()
    kgen("build", "head.kgen", *PINNED, "-t", "ref", "-o", "out")
    assert "batch" not in (here / "out" / "head.h").read_text()
