"""kgen tune's choices, on a clock that each test sets, and the files that carry them."""

import json
from pathlib import Path

import pytest
from harness import kgen

MIXER = "mixer(K=1024, N=8)"
COUNTS = [1, 4, 16, 100, 1000]
SLOW = 50.0
EXPLAIN = ["-t", "cpu", "--variant", "baseline", "--json"]
# Version 0.1.0 wrote it. It is never written again.
RELEASED = Path(__file__).parent / "released" / "mixer.cpu.tuning.json"


@pytest.fixture(scope="module")
def names(once):
    """The mixer's schedules."""
    explained = kgen("explain", "mixer.kgen", "-t", "cpu", "--json", cwd=once).stdout
    schedules = json.loads(explained)[0]["schedules"]
    assert len(schedules) > 3
    return schedules


def tune(folder, names, times, tokens=COUNTS, status=0):
    """`times` has a list, by COUNTS, for each schedule that is not slow throughout."""
    clock = {name: dict(zip(COUNTS, times.get(name, [SLOW] * 5), strict=True)) for name in names}
    (folder / "times.json").write_text(json.dumps({MIXER: clock}))
    options = ["--times", "times.json", "--tokens", ",".join(map(str, tokens))]
    return kgen("tune", "mixer.kgen", "-t", "cpu", *options, cwd=folder, status=status)


def written(folder):
    return json.loads((folder / "mixer.cpu.tuning.json").read_text())


def ranges(schedules):
    return [(entry["schedule"], entry.get("max_tokens")) for entry in schedules]


@pytest.fixture(scope="module")
def printed(once, names):
    """The last schedule wins at both ends, and the first and third in between."""
    times = {names[-1]: [1, 2, 9, 9, 5], names[0]: [3, 3, 3, 9, 9], names[2]: [9, 9, 9, 4, 9]}
    return tune(once, names, times, tokens=[1000, 1, 16, 4, 100, 16])


@pytest.fixture
def tuning(here, once, printed):
    return written(once)


@pytest.fixture
def chosen(names):
    return [(names[-1], 8), (names[0], 40), (names[2], 316), (names[-1], None)]


def with_tuning(command, tuning, *options, **keywords):
    Path("edited.json").write_text(tuning if isinstance(tuning, str) else json.dumps(tuning))
    return kgen(command, "mixer.kgen", "--tuning", "edited.json", *options, **keywords)


def plans_of(explained):
    return ranges(json.loads(explained.stdout)[0]["plans"])


def test_the_fastest_wins_at_each_count(printed, names):
    winners = [names[-1], names[-1], names[0], names[2], names[-1]]
    assert [line.split() for line in printed.stdout.splitlines()[2:-1]] == [
        [str(count), f"{time}.00", "50.00", name]
        for time, (count, name) in enumerate(zip(COUNTS, winners, strict=True), 1)
    ]
    assert "%" in printed.stderr


def test_ranges_switch_at_the_geometric_mean(tuning, chosen):
    assert (tuning["format"], tuning["version"], tuning["target"]) == ("kgen-tuning", 1, "cpu")
    assert "--times" in tuning["device"]
    (kernel,) = tuning["kernels"]
    assert (kernel["kernel"], ranges(kernel["schedules"])) == (MIXER, chosen)


def test_a_tie_goes_to_the_first_and_a_change_needs_three_percent(here, names):
    first, second, third = names[1:4]
    times = {
        first: [10, 10.29, 10.31, 10, 10],
        second: [10, 10, 10.1, 10.2, 10.4],
        third: [10, 10, 10, 10.2, 10.2],
    }
    tune(here, names, times)
    assert ranges(written(here)["kernels"][0]["schedules"]) == [(first, 8), (third, None)]


def test_a_missing_time_is_named(here, names):
    message = tune(here, names, {}, tokens=[1, 7], status=1).stderr
    assert f'"{MIXER}", "{names[0]}", "7"' in message
    assert not Path("mixer.cpu.tuning.json").exists()


def test_the_device_is_the_usual_clock(here, names):
    quick = ["--tokens", 3, "--milliseconds", 1]
    lines = kgen("tune", "mixer.kgen", "-t", "cpu", *quick).stdout.splitlines()
    (cpu,) = [
        each for each in json.loads(kgen("devices", "--json").stdout) if each["target"] == "cpu"
    ]
    assert lines[0] == f"{MIXER} on {cpu['name']}, best of {len(names)}"
    _, best, slowest, name = lines[2].split()
    assert 0 < float(best) <= float(slowest)
    assert ranges(written(here)["kernels"][0]["schedules"]) == [(name, None)]


def test_build_uses_the_schedules(tuning, chosen):
    with_tuning("build", tuning, "-t", "cpu,ref", "-o", "out", "--depfile", "d")
    assert "edited.json" in Path("d").read_text()
    (kernel,) = json.loads(Path("out/mixer.json").read_text())["kernels"]
    built = [variant for variant in kernel["variants"] if variant["target"] == "cpu"]
    assert built
    for variant in built:
        assert ranges(variant["plans"]) == chosen


def test_a_call_takes_the_schedule_of_its_range(tuning, chosen):
    options = ["--tokens", "8,9,40,41,316,317", "--milliseconds", 1]
    timings = json.loads(with_tuning("bench", tuning, *EXPLAIN, *options).stdout)
    assert [timing["schedule"] for timing in timings] == [chosen[i][0] for i in (0, 1, 1, 2, 2, 3)]


def test_a_comment_leaves_a_tuning_file_valid(tuning, chosen):
    Path("mixer.kgen").write_text("# This changes nothing.\n" + Path("mixer.kgen").read_text())
    assert plans_of(with_tuning("explain", tuning, *EXPLAIN)) == chosen


def test_a_tuning_file_outlives_the_kgen_that_made_it(tuning, chosen):
    older = tuning | {"kgen": "0.0.1", "kernels": [tuning["kernels"][0] | {"fingerprint": "other"}]}
    assert plans_of(with_tuning("explain", older, *EXPLAIN)) == chosen


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_released_file_applies_however_it_was_saved(here, encoding):
    Path("saved.json").write_text(RELEASED.read_text().rstrip(), encoding, newline="\r\n")
    assert plans_of(kgen("explain", "mixer.kgen", "--tuning", "saved.json", *EXPLAIN)) == [
        ("tokens=4,prefetch=1,fuse_tokens=32,across_tokens=1", 4),
        ("tokens=8,prefetch=1,fuse_tokens=16,across_tokens=1", None),
    ]


def test_a_stale_or_foreign_tuning_file_is_refused(tuning):
    def refusal(tuning, *options):
        message = with_tuning("build", tuning, "-o", "out", *options, status=1).stderr
        assert not Path("out").exists()
        return message

    def scheduled(*schedules):
        return tuning | {"kernels": [tuning["kernels"][0] | {"schedules": schedules}]}

    assert "edited.json:1: this is not valid JSON" in refusal("{")
    assert "nested" in refusal("[" * 200_000)
    assert "kgen-tuning" in refusal({"hidden_size": 4096})
    assert "version 1" in refusal(tuning | {"version": 2})
    assert "max_tokens must rise" in refusal(scheduled())
    twice = [{"schedule": "default", "max_tokens": 4}] * 2
    assert "max_tokens must rise" in refusal(scheduled(*twice, {"schedule": "default"}))
    assert "'warp9' is not one of its settings" in refusal(scheduled({"schedule": "warp9"}))
    assert "-t does not name" in refusal(tuning, "-t", "ref")
    assert "N=4" in refusal(tuning, "-D", "N=4")
    Path("mixer.kgen").write_text(Path("mixer.kgen").read_text().replace("w @ x", "w @ -x"))
    assert "has changed" in refusal(tuning)
