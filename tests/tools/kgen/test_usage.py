import json
import re

import pytest
from harness import ROOT, kgen
from outcomes import inapplicable

COMMANDS = [
    "build",
    "run",
    "test",
    "golden record",
    "golden check",
    "bench",
    "explain",
    "tune",
    "devices",
]


def test_version():
    assert re.fullmatch(r"kgen \d+\.\d+\.\d+\n", kgen("--version", env={}, cwd="/").stdout)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_is_in_the_help_and_the_manual(command):
    assert command.split()[0] in kgen("--help").stdout
    options = set(re.findall(r"--[a-z][a-z-]+", kgen(*command.split(), "--help").stdout))
    manual = (ROOT / "docs" / "commands.md").read_text()
    assert len(options) > 1
    assert [option for option in options - {"--help"} if option not in manual] == []


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("", 2, "needs a command"),
        ("biuld gate.kgen", 2, "does not take 'biuld'"),
        ("golden", 2, "record, check"),
        ("build", 2, "SPEC is required"),
        ("build gate.kgen", 2, "-o DIR"),
        ("build gate.kgen -o out --fast", 2, "does not take '--fast'"),
        ("build gate.kgen -o out -t rocm", 2, "'rocm' is not one of xpu, cpu, cuda, ref"),
        ("build gate.kgen -o out -t f64", 2, "'f64' is not one of"),
        ("build gate.kgen -o out -D E", 2, "NAME=VALUE"),
        ("build gate.kgen -o out --name 9x", 2, "--name"),
        ("build gate.kgen -o out -t cpu --native bmg", 2, "--native is for xpu"),
        ("build gate.kgen --emit ast", 2, "row, plan, lane, llvm"),
        ("run gate.kgen pair.kgen -i a -o b", 2, "one spec"),
        ("run gate.kgen -o b --tokens 5", 2, "--input is required: gate reads logits, bias"),
        ("bench gate.kgen --tokens 1,x", 2, "'x' is neither"),
        ("bench gate.kgen --tokens 0", 2, "no tokens"),
        ("bench gate.kgen --threads -1", 2, "--threads"),
        ("golden check gate.kgen", 2, "golden file"),
        ("build absent.kgen -o out", 1, "absent.kgen"),
        ("build steps.kgen -o out", 1, "no kernel"),
        ("build gate.kgen -o out -D Z=1", 1, "Z"),
        ("build gate.kgen pair.kgen -o out -D Z=1", 1, "-D Z: no kernel has"),
        ("build gate.kgen pair.kgen -o out -k gat", 1, "double, gate, total"),
        ("build gate.kgen -t ref -o steps.kgen", 1, "steps.kgen"),
        ("build gate.kgen -t cpu -o out --schedule none", 1, "schedule 'none'"),
        ("build gate.kgen -t cpu -o out --variant avx9", 1, "avx9"),
        ("run pair.kgen -i a -o b", 1, "-k"),
        ("run gate.kgen -i absent -o b", 1, "absent"),
    ],
)
def test_refusals(here, line, status, message):
    before = sorted(here.iterdir())
    result = kgen(*line.split(), status=status)
    assert message in result.stderr
    assert result.stdout == ""
    assert sorted(here.iterdir()) == before


def test_an_error_in_a_spec_is_located(here):
    (here / "steps.kgen").write_text("def share(x) {\n  return sofmax(x)\n}\n")
    lines = kgen("build", "gate.kgen", "-o", "out", status=1).stderr.splitlines()
    assert re.match(r"(\./)?steps.kgen:2:10: error: ", lines[0])
    assert not (here / "out").exists()


@pytest.mark.parametrize("command", ["test", "bench", "tune"])
@pytest.mark.parametrize("target", ["xpu", "cuda"])
def test_an_absent_device_has_its_own_status(here, command, target):
    devices = json.loads(kgen("devices", "--json").stdout)
    if any(device["available"] for device in devices if device["target"] == target):
        inapplicable(f"this machine has a device for {target}")
    assert target in kgen(command, "gate.kgen", "-t", target, status=3).stderr


def test_devices_lists_every_target():
    targets = [line.split()[0] for line in kgen("devices").stdout.splitlines()]
    assert set(targets) == {"xpu", "cpu", "cuda", "ref"}
