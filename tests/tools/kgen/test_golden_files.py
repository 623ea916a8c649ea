import shutil
import xml.etree.ElementTree as xml
from pathlib import Path

import numpy as np
import pytest
from harness import MODEL_OUTPUTS, SPECS, kgen
from tensor_files import Tensor, read_tensors, write_tensors

FILE = "golden/gate.safetensors"


@pytest.fixture(scope="module")
def recording(once):
    kgen("golden", "record", "gate.kgen", "-D", "E=24", "-o", "golden", cwd=once)
    return once / "golden"


@pytest.fixture
def recorded(here, recording):
    shutil.copytree(recording, "golden")
    return read_tensors(FILE)


def check(*options, **keywords):
    return kgen("golden", "check", "gate.kgen", *options, **keywords).stdout


def test_the_shipped_specs_still_give_what_they_gave():
    """golden/README.md says how to record these again."""
    specs, folder = sorted(SPECS.glob("*.kgen")), Path(__file__).parent / "golden"
    report = kgen(
        "golden", "check", *specs, folder, "-t", "f64,cpu", "--variant", "baseline"
    ).stdout
    kernels = sum(
        spec.read_text().count("\nkernel ") + spec.read_text().startswith("kernel ")
        for spec in specs
    )
    assert f"{2 * kernels} passed, 0 failed" in report


def test_a_file_remembers_its_kernel_and_defines(recorded):
    tensors, metadata = recorded
    assert tensors["logits"].raw.shape == (16, 24)
    assert metadata["kgen.golden"] == "1"
    Path(FILE).rename("renamed.safetensors")
    assert "3 passed" in check("pair.kgen", "renamed.safetensors", "-t", "cpu,ref,f64")


def test_a_changed_default_is_a_regression(recorded):
    Path("gate.kgen").write_text(Path("gate.kgen").read_text().replace("1.0", "1.001"))
    assert "The spec has changed" in check("golden", status=1)


@pytest.mark.parametrize("target", ["cpu", "f64"])
def test_a_failure_names_the_tensor_the_token_and_both_values(recorded, target):
    tensors, metadata = recorded
    right = tensors["weights"].raw[5, 1]
    tensors["weights"].raw[5, 1] = 7.25
    write_tensors("golden/a<b.safetensors", tensors, metadata)
    report = check("golden", "-t", target, "--junit", "report.xml", status=1)
    for part in ("weights[1]", "token 5", "7.25", f"{right:.9f}"[:5], "1 passed, 1 failed"):
        assert part in report
    suite = xml.parse("report.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    assert "token 5" in suite.find("testcase[@name='golden/a<b.safetensors']/failure").text


def test_exact_sees_one_bit(here):
    kgen("golden", "record", "gate.kgen", "-t", "cpu", "--edge", "--tokens", 40, "-o", FILE)
    check(FILE, "--exact")
    tensors, metadata = read_tensors(FILE)
    tensors["weights"].raw.view(np.uint32)[0, 0] ^= 1
    write_tensors(FILE, tensors, metadata)
    check(FILE)
    assert "token 0" in check(FILE, "--exact", status=1)


def test_a_near_tie_is_counted_and_loosens_nothing_else(here):
    def dump(second_logit, first_weight=0.5):
        logits = np.full((1, 16), -5.0)
        logits[0, :2] = 1, second_logit
        tensors = {"logits": logits, "bias": np.zeros(16), "weights": [[first_weight, 0.5]]}
        tensors = {name: Tensor.of("f32", value) for name, value in tensors.items()}
        write_tensors("dump.safetensors", tensors | {"ids": Tensor.of("i64", [[1, 0]])})

    dump(1 - 2.0**-23)
    assert "1 near ties" in check("dump.safetensors")
    dump(1 - 2.0**-14)
    assert "ids" in check("dump.safetensors", status=1)
    dump(1 - 2.0**-23, first_weight=0.6)
    assert "weights" in check("dump.safetensors", status=1)


def test_an_inout_is_stored_before_and_after(here):
    kgen("golden", "record", "pair.kgen", "-o", "golden")
    tensors, _ = read_tensors("golden/double.safetensors")
    assert np.array_equal(tensors["x.out"].raw, 2 * tensors["x"].raw)
    assert "2 passed" in kgen("golden", "check", "pair.kgen", "golden").stdout
    assert "1 passed" in kgen("golden", "check", "pair.kgen", "golden", "-k", "total").stdout


def test_given_inputs_are_recorded(here):
    write_tensors("in.safetensors", {"x": Tensor.of("bf16", [[1, 2, 3, 4]])})
    kgen("golden", "record", "pair.kgen", "-k", "total", "-i", "in.safetensors", "-o", "golden")
    assert read_tensors("golden/total.safetensors")[0]["y"].values.tolist() == [10]


def test_files_that_cannot_be_checked_fail(recorded):
    tensors, metadata = recorded
    write_tensors("golden/future.safetensors", tensors, metadata | {"kgen.golden": "2"})
    write_tensors("golden/foreign.safetensors", tensors, metadata | {"kgen.kernel": "other"})
    inputs = {name: tensors[name] for name in ("logits", "bias")}
    write_tensors("golden/inputs.safetensors", inputs, metadata)
    Path("golden/short.safetensors").write_bytes(Path(FILE).read_bytes()[:-4])
    report = check("golden", status=1)
    for part in ("version 2", "none of the kernels", "none of the outputs", "1 passed, 4 failed"):
        assert part in report


@pytest.mark.parametrize(
    ("spec", "name", "options"),
    [
        ("inkling_gate", "inkling_gate", []),
        ("topk_renorm", "mixtral_gate", ["-DE=8", "-DK=2"]),
        ("telechat4_mhc", "telechat4_mhc_pre", []),
    ],
)
def test_files_dumped_from_pytorch(spec, name, options):
    file = MODEL_OUTPUTS / f"{name}.safetensors"
    result = kgen("golden", "check", SPECS / f"{spec}.kgen", file, "-t", "ref,f64", *options)
    assert "2 passed" in result.stdout
