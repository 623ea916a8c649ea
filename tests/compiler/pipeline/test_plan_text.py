"""A plan's text is all that the rest of the route needs."""

import re

import pytest
from harness import BUILD, SPECS, kgen, run

OPT = BUILD / "bin" / "kgen-opt"
VARIANTS = {
    "xpu": "dpas bf16 portable",
    "cuda": "sm90a sm90 sm80",
    "cpu": "amx avx512bf16 avx512 avx2 baseline neon",
    "ref": "ref",
}
KERNELS = [
    ("inkling_gate", "inkling_gate_fused"),
    ("telechat4_mhc", "telechat4_mhc_post_pre"),
    ("deepseek_v3_gate", "deepseek_v3_gate"),
    ("rotary", "rotary"),
]
ONLY_FOR = {
    "dpas": ["inkling_gate_fused", "telechat4_mhc_post_pre"],
    "bf16": ["rotary"],
    "sm90a": ["telechat4_mhc_post_pre"],
    "amx": ["inkling_gate_fused"],
    "avx512bf16": ["inkling_gate_fused"],
}
OUTSIDE = re.compile(r" *(#|//|module |}$|$)")


def functions_in(text):
    """Without their names, which a build chooses."""
    return [
        re.sub(r"@\w+", "@", line.strip()) for line in text.splitlines() if not OUTSIDE.match(line)
    ]


@pytest.mark.parametrize(("spec", "kernel"), KERNELS)
@pytest.mark.parametrize("target", VARIANTS)
def test_a_printed_plan_lowers_to_what_a_build_makes(target, spec, kernel):
    compared = 0
    for variant in VARIANTS[target].split():
        build = ["build", SPECS / f"{spec}.kgen", "-k", kernel, "-t", target, "--variant", variant]
        build += ["--cpu", "aarch64"] if variant == "neon" else []
        if variant in ONLY_FOR and kernel not in ONLY_FOR[variant]:
            continue
        plan = kgen(*build, "--emit", "plan").stdout
        rest = run(OPT, f"--kgen-pipeline=variant={variant} from=plan to=lane", input=plan).stdout
        assert functions_in(rest) == functions_in(kgen(*build, "--emit", "lane").stdout)
        compared += len(functions_in(rest))
    assert compared > 50


def test_the_conversion_takes_every_variant_at_once():
    plans = kgen("build", SPECS / "low_rank_gate.kgen", "--emit", "plan").stdout
    lanes = run(OPT, "--plan-to-lane", input=plans).stdout
    assert lanes.count("func.func @low_rank_gate_0(") == plans.count("plan.kernel") == 10
    assert not re.search(r"\b(row|plan)\.[a-z_]+ [^=]", lanes)


@pytest.mark.parametrize(
    ("target", "variant"), [("xpu", "portable"), ("cuda", "sm80"), ("cpu", "avx2")]
)
def test_the_rest_of_the_route_takes_every_kernel_at_once(target, variant):
    build = ["build", SPECS / "telechat4_mhc.kgen", "-t", target, "--variant", variant]
    plans = kgen(*build, "--emit", "plan").stdout
    code = run(OPT, f"--kgen-pipeline=variant={variant} from=plan to=llvm", input=plans).stdout
    assert code.count("@entry_0(") == plans.count("plan.kernel") > 3


def test_a_build_prints_and_times_its_passes(tmp_path):
    build = ["build", SPECS / "rmsnorm.kgen", "-t", "cuda", "--variant", "sm80", "-o", tmp_path]
    kgen(*build)
    printed = kgen(*build, "--check", "--mlir-print-ir-after-all").stderr
    passes = re.findall(r"IR Dump After \w+ \(([\w-]+)\)", printed)
    assert (passes[0], passes[-1]) == ("target-set", "target-to-llvm")
    assert kgen(*build, "--mlir-print-ir-after=plan-unroll").stderr.count("IR Dump") == 1
    timed = re.findall(r"%\)\s+(\w+)", kgen(*build, "--mlir-timing").stderr)
    assert set(re.findall(r"IR Dump After (\w+)", printed)) <= set(timed)
    assert "no pass 'unrol'" in kgen(*build, "--mlir-print-ir-after=unrol", status=2).stderr
