"""A formula gets one plan, however it is spelled."""

import functools
import shutil

import pytest
from harness import SPECS, kgen
from respelling import Respeller, definitions

SHIPPED = sorted(path.name for path in SPECS.glob("*.kgen"))


@functools.cache
def plans_of(spec):
    # Not ref, which keeps the values that a spec names.
    return kgen("build", spec, "-t", "xpu,cpu,cuda", "--emit", "plan").stdout.splitlines()


@pytest.fixture(scope="module", params=range(3))
def respelled(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("respelled")
    shutil.copytree(SPECS / "lib", folder / "lib")
    library = "".join(path.read_text() for path in sorted((SPECS / "lib").glob("*.kgen")))
    respeller = Respeller(request.param, {})
    for path in sorted([*SPECS.glob("*.kgen"), *SPECS.glob("lib/*.kgen")]):
        respeller.defs = definitions(library + path.read_text())
        (folder / path.relative_to(SPECS)).write_text(respeller.respell(path.read_text()))
    assert min(respeller.done.values()) > 10
    return folder


@pytest.mark.parametrize("name", SHIPPED)
def test_a_respelled_spec_has_the_same_plans(respelled, name):
    for ours, theirs in zip(plans_of(SPECS / name), plans_of(respelled / name), strict=True):
        assert ours == theirs, (respelled / name).read_text()


def test_a_share_of_a_sum_has_the_same_code_either_way(tmp_path):
    code = []
    for number, divisor in enumerate(["sum(c) + 1e-6", "1e-6 + sum(c)"]):
        spec = tmp_path / f"{number}.kgen"
        spec.write_text(
            "kernel k() {\n in x: f32[T, 4]\n out y: f32[T, 4]\n c = sigmoid(x)\n"
            f" repeat 20 {{ c = c / ({divisor}) }}\n y = c\n}}\n"
        )
        code.append(kgen("build", spec, "-t", "cuda", "--emit", "llvm").stdout)
    assert code[0] == code[1]
    assert "rcp.approx.ftz" in code[0]
    assert "div.full" not in code[0]
