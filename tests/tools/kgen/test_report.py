"""kgen report."""

import json
from pathlib import Path

from harness import kgen


def test_a_failure_is_recorded_and_the_rest_goes_on(here):
    Path("wrong.kgen").write_text("kernel wrong() {\n out y: f32[T]\n y = z\n}\n")
    specs = ["--spec", "wrong.kgen", "--spec", "gate.kgen"]
    progress = kgen("report", "-t", "cpu", "-o", "report.json", *specs, status=1).stderr
    assert "2/4 testing gate.kgen" in progress
    text = Path("report.json").read_text()
    assert str(here) not in text
    report = json.loads(text)
    assert report["complete"]
    assert report["device"]["name"]
    wrong, gate = report["specs"]
    assert not wrong["test"]["passed"]
    assert "wrong.kgen:3:6" in wrong["bench"]["error"]
    assert gate["test"]["passed"]
    calls = gate["bench"]["calls"]
    assert [call["tokens"] for call in calls] == [1, 8, 64, 512, 4096]
    assert all(call["microseconds"] > 0 and call["predicted"]["microseconds"] > 0 for call in calls)


def test_it_does_not_replace_a_spec(here):
    before = Path("gate.kgen").read_text()
    kgen("report", "-t", "cpu", "--spec", "gate.kgen", "-o", "gate.kgen", status=1)
    assert Path("gate.kgen").read_text() == before
