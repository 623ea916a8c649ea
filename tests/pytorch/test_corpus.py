"""Each spec of the benchmark's corpus computes what its PyTorch twin does."""

import importlib
import sys

import pytest
from harness import ROOT, kgen

torch = pytest.importorskip("torch")
safetensors = pytest.importorskip("safetensors.torch")
sys.path.insert(0, str(ROOT / "tools" / "bench"))
KERNELS = importlib.import_module("corpus").kernels()


def declared(kernel, kinds):
    """The names of a kernel's tensors of these kinds, in the spec's order."""
    body = kernel.spec.read_text().split(f"kernel {kernel.name}(")[1].split("\n}")[0]
    lines = (line.split() for line in body.splitlines())
    return [words[1].rstrip(":") for words in lines if words and words[0] in kinds]


def levels(quantised):
    """Numbers the values of a type of 8 or 4 bits, so that neighbours differ by 1."""
    if quantised.dtype == torch.int8:
        return quantised.int()
    codes, sign = quantised.view(torch.uint8).int(), 128
    if quantised.dtype == torch.uint8:
        codes, sign = torch.stack((codes & 15, codes >> 4)), 8
    return torch.where(codes >= sign, sign - codes, codes)


def agree(got, want):
    if got.element_size() == 1:
        steps = (levels(got) - levels(want)).abs()
        return steps.max() <= 1 and steps.float().mean() < 0.01
    if not got.is_floating_point():
        return torch.equal(got, want)
    step = torch.finfo(got.dtype).eps
    got, want = (x.double().reshape(len(x), -1) for x in (got, want))
    # The language's bound and one step of the type. The share of the row's largest value
    # covers a rounding that went the other way in an output which this one reads.
    largest = want.abs().amax(1, keepdim=True)
    return ((got - want).abs() <= (5e-5 + step) * want.abs() + (2e-5 + step / 4) * largest).all()


def test_names_are_unique_and_a_third_is_held_out():
    assert len({kernel.name for kernel in KERNELS}) == len(KERNELS)
    assert 3 * sum(kernel.held_out for kernel in KERNELS) == len(KERNELS)


def test_every_spec_has_a_twin():
    specs = (ROOT / "tools" / "bench" / "corpus").rglob("*.kgen")
    assert sum(spec.read_text().count("\nkernel ") for spec in specs) == len(KERNELS)


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel.name)
def test_the_twin_agrees_with_the_interpreter(kernel, tmp_path):
    torch.manual_seed(0)
    inputs = kernel.inputs(3)
    assert list(inputs) == declared(kernel, ("in", "weight"))
    given, taken = tmp_path / "in.safetensors", tmp_path / "out.safetensors"
    safetensors.save_file(inputs, given)
    kgen("run", kernel.spec, "-k", kernel.name, "-t", "f64", "-i", given, "-o", taken)
    stored = safetensors.load_file(taken)

    # Given f32, a twin rounds no intermediate, so its values can be held to the outputs' rounding.
    wide = {name: x.float() if x.is_floating_point() else x for name, x in inputs.items()}
    results = zip(
        declared(kernel, ("out",)), kernel.twin(**inputs), kernel.twin(**wide), strict=True
    )
    for name, plain, precise in results:
        got = stored[name]
        if got.dtype == torch.float4_e2m1fn_x2:
            got = got.view(torch.uint8)
        assert (got.dtype, got.shape) == (plain.dtype, plain.shape), name
        assert agree(got, precise), name
