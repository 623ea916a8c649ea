"""Specs that are long, or have many tensors."""

import json

import pytest
from harness import kgen, run, tool

ENDINGS = {"alone": "v", "before a sum": "v / sum(v)"}


def chain(path, lines, step="v * 0.5 + x", ending="v"):
    body = f"  v = {step}\n" * lines
    tensors = "  in x: f32[T, 4096]\n  out y: f32[T, 4096]\n"
    path.write_text(f"kernel chain() {{\n{tensors}  v = x\n{body}  y = {ending}\n}}\n")
    return path


@pytest.mark.parametrize("ending", ENDINGS.values(), ids=ENDINGS)
@pytest.mark.parametrize("target", ["cuda", "xpu"])
def test_code_grows_no_faster_than_a_chain(tmp_path, target, ending):
    def size(lines):
        spec = chain(tmp_path / "chain.kgen", lines, ending=ending)
        result = kgen("build", spec, "-t", target, "--emit", "lane")
        assert "remark" not in result.stderr
        return result.stdout.count("\n")

    short = size(100)
    assert size(250) <= 2.5 * short
    assert size(1000) <= 10 * short


def test_a_deep_chain_with_roundings_and_branches_is_right(tmp_path):
    spec = chain(tmp_path / "chain.kgen", 150, "maximum(bf16(v) * 0.5, -v) + x")
    kgen("test", spec, "-t", "cpu,ref", "--tokens", "1,3")


def many(path, count, scalars=0):
    inputs = [f"x{number}" for number in range(count - 1)]
    declared = "".join(f"  in {name}: f32[T, 4]\n" for name in inputs)
    declared += "".join(f"  in s{number}: f32\n" for number in range(scalars))
    sums = "".join(f"  v = v + {name}\n" for name in [*inputs, *(f"s{n}" for n in range(scalars))])
    path.write_text(f"kernel many() {{\n{declared}  out y: f32[T, 4]\n  v = 0.0\n{sums}  y = v\n}}")
    return path


@pytest.mark.parametrize(
    ("target", "count", "scalars", "most"),
    [("xpu", 127, 0, 255), ("xpu", 126, 2, 255), ("cuda", 272, 0, 544), ("cuda", 271, 1, 544)],
)
def test_too_many_tensors_are_refused_with_the_limit(tmp_path, target, count, scalars, most):
    spec = many(tmp_path / "many.kgen", count, scalars)
    message = kgen("build", spec, "-t", f"cpu,{target}", "-o", tmp_path / "out", status=1).stderr
    assert f"a limit of {target}" in message
    assert f"can take {most}" in message
    assert not (tmp_path / "out").exists()


def test_the_most_tensors_work(tmp_path):
    kgen("test", many(tmp_path / "cpu.kgen", 280), "-t", "cpu", "--tokens", "1")
    kgen("test", many(tmp_path / "xpu.kgen", 126, 1), "-t", "xpu", "--simulate", "--tokens", "1")


def test_the_most_tensors_assemble_for_cuda(tmp_path):
    kgen("build", many(tmp_path / "many.kgen", 271), "-t", "cuda", "-o", tmp_path)
    run(tool("ptxas"), "-arch=sm_80", tmp_path / "many.sm80.ptx", "-o", tmp_path / "many.cubin")


@pytest.mark.parametrize("target", ["xpu", "cuda", "cpu"])
def test_every_default_schedule_can_be_named(tmp_path, target):
    spec = tmp_path / "mix.kgen"
    spec.write_text(
        "kernel mix() {\n  in x: bf16[T, 4096]\n  weight w: f32[6, 4096]\n"
        "  out doubled: bf16[T, 4096]\n  out y: f32[T, 6]\n  doubled = x * 2\n  y = w @ doubled\n}"
    )
    kgen("build", spec, "-t", target, "-o", tmp_path)
    (kernel,) = json.loads((tmp_path / "mix.json").read_text())["kernels"]
    for name in {plan["schedule"] for plan in kernel["variants"][0]["plans"]}:
        assert (
            name in kgen("build", spec, "-t", target, "--schedule", name, "--emit", "plan").stdout
        )
