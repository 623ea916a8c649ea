"""Streams that cannot be written, limits of the system, and signals."""

import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from harness import KGEN, kgen

QUICK = "--tokens 1 --milliseconds 1"
PRINTING = [
    "--help",
    "--version",
    "devices",
    "build gate.kgen -t cpu --emit llvm",
    "explain gate.kgen -t ref",
    "test gate.kgen -t cpu --variant baseline --tokens 1 --junit out",
    "golden record gate.kgen -o out",
    f"bench gate.kgen --variant baseline {QUICK}",
    f"tune gate.kgen -t cpu {QUICK} -o out",
]
BUILD_SLOWLY = ["build", "slow.kgen", "-t", "cpu", "--variant", "baseline", "-o", "out"]
TOOL_USERS = {
    "ocloc": "build gate.kgen -t xpu --native bmg -o out",
    "ptxas": "explain gate.kgen -t cuda",
    "c++": "golden record gate.kgen -t ref -o out",
}
ENDING_SIGNALS = [signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGKILL]


@pytest.fixture(autouse=True)
def scratch(here, tmp_path, monkeypatch):
    """kgen's folder for temporary files."""
    folder = tmp_path / "scratch"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder


@pytest.fixture
def slow():
    """A spec that keeps a code generator busy for far longer than a test waits."""
    steps = "  v = tanh(v) * erf(v) + sin(v)\n" * 100
    Path("slow.kgen").write_text(
        f"kernel slow() {{\n in x: f32[T, 61]\n out y: f32[T, 61]\n v = x\n{steps} y = v\n}}\n"
    )


@pytest.fixture
def mock_tool(tmp_path, monkeypatch):
    """Makes a shell script stand in for ocloc, ptxas and the C++ compiler."""

    def install(script):
        tool = tmp_path / "bin" / "c++"
        tool.parent.mkdir()
        tool.write_text(f"#!/bin/sh\n{script}\n")
        tool.chmod(0o755)
        monkeypatch.setenv("PATH", f"{tool.parent}:{os.environ['PATH']}")
        monkeypatch.setenv("KGEN_OCLOC", str(tool))
        monkeypatch.setenv("KGEN_PTXAS", str(tool))

    return install


@pytest.fixture
def shared_core():
    """Shares one core with brief bursts of work, whose time Linux partly charges to others."""
    bursts = "import time\nwhile True: sum(range(30_000)); time.sleep(0.0005)"
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    neighbours = [subprocess.Popen([sys.executable, "-c", bursts]) for _ in range(2)]
    yield
    os.sched_setaffinity(0, cores)
    for neighbour in neighbours:
        neighbour.kill()
        neighbour.wait()


def limited(name, soft, hard=None):
    return lambda: resource.setrlimit(name, (soft, hard or soft))


def break_stream(descriptor, how):
    def apply():
        if how == "closed":
            os.close(descriptor)
        elif how == "full":
            os.dup2(os.open("/dev/full", os.O_WRONLY), descriptor)
        else:
            reader, writer = os.pipe()
            os.close(reader)
            os.dup2(writer, descriptor)

    return apply


def start(*arguments, ignored=None):
    def set_signals():
        for number in (signal.SIGINT, signal.SIGHUP, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN if number == ignored else signal.SIG_DFL)

    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(
        [KGEN, *arguments], text=True, start_new_session=True, preexec_fn=set_signals, **pipes
    )


def others_in_session(process):
    """All that it started and that still lives, whoever their parent now is."""
    found = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            state, _, _, session = path.read_text().rpartition(")")[2].split()[:4]
        except OSError:
            continue
        if int(session) == process.pid != int(path.parent.name) and state != "Z":
            found.append(int(path.parent.name))
    return found


def code_generator_of(process):
    """Waits for a child at work. One that has only just been forked is not yet tied to kgen."""

    def has_run(child):
        fields = Path(f"/proc/{child}/stat").read_text().rpartition(")")[2].split()
        user_ticks = int(fields[11])
        return user_ticks > 1

    return eventually(lambda: list(filter(has_run, others_in_session(process))))[0]


def eventually(condition):
    for _ in range(3000):
        if result := condition():
            return result
        time.sleep(0.01)
    pytest.fail("it never happened")


def check_nothing_is_left(process, number, scratch):
    def is_tidy():
        return not others_in_session(process) and not list(scratch.iterdir())

    process.send_signal(number)
    try:
        assert process.wait() == -number
        assert eventually(is_tidy) if number == signal.SIGKILL else is_tidy()
    finally:
        for child in others_in_session(process):
            os.kill(child, signal.SIGKILL)
    assert process.communicate()[1] == ""
    assert not Path("out").exists()


@pytest.mark.parametrize("how", ["closed", "full", "broken"])
@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("build warns.kgen -t ref -o out", 0),
        (f"tune gate.kgen -t cpu {QUICK} -o out", 0),
        ("build steps.kgen -o out", 1),
        ("build absent.kgen -o out", 1),
        ("build --fast", 2),
        ("test gate.kgen -t xpu --simulate=bmg", 3),
    ],
)
def test_standard_error_does_not_change_the_status(line, status, how, monkeypatch):
    monkeypatch.setenv("KGEN_OCLOC", "/absent/ocloc")
    Path("warns.kgen").write_text(Path("gate.kgen").read_text().replace(" + bias", ""))
    kgen(*line.split(), preexec_fn=break_stream(2, how), status=status)
    assert Path("out").exists() == (status == 0)


@pytest.mark.parametrize("line", PRINTING)
@pytest.mark.parametrize(
    ("how", "cause"),
    [("closed", "Bad file descriptor"), ("full", "No space left on device"), ("broken", None)],
)
def test_lost_output_is_a_failure_that_changes_no_file(here, line, how, cause):
    before = sorted(here.iterdir())
    status = 1 if cause else -signal.SIGPIPE
    errors = kgen(*line.split(), preexec_fn=break_stream(1, how), status=status).stderr
    assert errors.partition("kgen: ")[2] == (
        f"error: cannot write to standard output: {cause}\n" if cause else ""
    )
    assert sorted(here.iterdir()) == before


def test_no_file_takes_the_place_of_a_closed_stream():
    os.mkfifo("waits.kgen")
    command = [KGEN, "build", "waits.kgen", "-t", "cpu,ref", "-o", "out"]
    process = subprocess.Popen(command, preexec_fn=lambda: os.closerange(0, 3))
    with open("waits.kgen", "w") as spec:
        spec.write(Path("gate.kgen").read_text())
        folder = Path(f"/proc/{process.pid}/fd")
        opened = eventually(lambda: [path.name for path in folder.iterdir() if path.is_fifo()])
    assert process.wait() == 0
    assert not {"0", "1", "2"} & set(opened)
    Path("waits.kgen").unlink()
    Path("gate.kgen").rename("waits.kgen")
    kgen(*command[1:], "--check")


@pytest.mark.parametrize("number", ENDING_SIGNALS, ids=lambda number: number.name)
def test_a_signal_ends_the_code_generators(slow, scratch, number):
    process = start(*BUILD_SLOWLY)
    # Stopped, it cannot finish by itself.
    os.kill(code_generator_of(process), signal.SIGSTOP)
    check_nothing_is_left(process, number, scratch)


def test_a_signal_removes_what_was_staged(slow, scratch):
    process = start("golden", "record", "gate.kgen", "slow.kgen", "-t", "cpu", "-o", "out")
    eventually(lambda: list(Path("out").glob(".kgen-partial-*")))
    check_nothing_is_left(process, signal.SIGTERM, scratch)


@pytest.mark.parametrize("number", ENDING_SIGNALS, ids=lambda number: number.name)
@pytest.mark.parametrize("tool", TOOL_USERS)
def test_a_signal_ends_a_tool_and_its_children(mock_tool, scratch, tool, number):
    mock_tool("trap '' TERM INT HUP\nmktemp\nsleep 600 &\ntouch started\nwait")
    process = start(*TOOL_USERS[tool].split())
    eventually(Path("started").exists)
    assert list(scratch.iterdir())
    check_nothing_is_left(process, number, scratch)


def test_an_ignored_signal_stays_ignored(mock_tool):
    mock_tool("touch started\nuntil [ -e sent ]; do sleep 0.01; done\necho went on\nexit 1")
    process = start(*TOOL_USERS["ocloc"].split(), ignored=signal.SIGHUP)
    eventually(Path("started").exists)
    process.send_signal(signal.SIGHUP)
    Path("sent").touch()
    assert "went on" in process.communicate()[1]


@pytest.mark.parametrize(
    ("number", "status", "cause"),
    [
        (signal.SIGTERM, 1, "the code generator was stopped by SIGTERM"),
        (signal.SIGKILL, 1, "the code generator was killed by SIGKILL"),
        (signal.SIGSEGV, 70, "while generating code: Segmentation fault"),
    ],
)
def test_the_end_of_a_code_generator_is_explained_once(slow, number, status, cause):
    process = start(*BUILD_SLOWLY)
    os.kill(code_generator_of(process), number)
    (message,) = process.communicate()[1].splitlines()
    assert cause in message
    assert process.returncode == status
    assert not others_in_session(process)


def test_an_ignored_sigchld_hides_no_result(mock_tool):
    def ignore():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)

    mock_tool("echo no such device\nexit 1")
    result = kgen(*TOOL_USERS["ocloc"].split(), preexec_fn=ignore, status=1)
    assert "no such device" in result.stderr


@pytest.mark.parametrize(
    ("line", "hard"),
    [
        ("bench gate.kgen --tokens 1 --milliseconds 600000", 1),
        ("bench gate.kgen --tokens 1 --milliseconds 600000", 100),
        (" ".join(BUILD_SLOWLY), 1),
        (TOOL_USERS["c++"], 1),
    ],
)
def test_a_cpu_limit_is_named(shared_core, slow, mock_tool, scratch, line, hard):
    mock_tool("while :; do :; done")
    result = kgen(*line.split(), preexec_fn=limited(resource.RLIMIT_CPU, 1, hard), status=1)
    assert "limit on CPU time" in result.stderr
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("line", ["build gate.kgen -o out", "test gate.kgen -t cpu,ref --tokens 1"])
def test_half_a_gigabyte_of_address_space_is_enough(line):
    kgen(*line.split(), preexec_fn=limited(resource.RLIMIT_AS, 500_000 << 10))


def test_too_little_memory_is_named_wherever_it_runs_out(slow):
    for megabytes in (6, 12, 18, 24, 30):
        limit = limited(resource.RLIMIT_DATA, megabytes << 20)
        (message,) = kgen(*BUILD_SLOWLY, preexec_fn=limit, status=1).stderr.splitlines()
        assert message.startswith("kgen: error: out of memory")


@pytest.mark.parametrize(
    "words", ["virtual memory exhausted", "No space left on device", "Too many open files"]
)
def test_a_compiler_at_a_limit_is_neither_a_bug_nor_a_skip(mock_tool, words):
    mock_tool(f'echo "$6: error: {words}"\nexit 1')
    assert words in kgen(*TOOL_USERS["c++"].split(), status=1).stderr


def test_ref_is_unavailable_without_a_temporary_folder(scratch):
    scratch.rmdir()
    assert str(scratch) in kgen(*TOOL_USERS["c++"].split(), status=3).stderr


def test_a_limit_on_file_size_is_named(scratch):
    for size in (0, 12_000):
        limit = limited(resource.RLIMIT_FSIZE, size)
        message = kgen(*TOOL_USERS["c++"].split(), preexec_fn=limit, status=1).stderr.lower()
        assert "file size" in message or "file too large" in message
        assert not list(scratch.iterdir())


def test_with_few_descriptors_the_code_generators_take_turns():
    command = ["explain", "gate.kgen", "-t", "cpu"]
    few = limited(resource.RLIMIT_NOFILE, 4)
    assert kgen(*command, preexec_fn=few).stdout == kgen(*command).stdout


@pytest.mark.parametrize("count", [1, 2])
def test_a_limit_on_processes_is_named(count):
    def limit():
        if os.getuid() == 0:  # No limit binds root.
            os.setresuid(0x7FFF0000, 0x7FFF0000, 0x7FFF0000)
        resource.setrlimit(resource.RLIMIT_NPROC, (count, count))

    try:
        result = kgen("explain", "pair.kgen", "-t", "ref", preexec_fn=limit, status=1)
    except PermissionError:
        pytest.skip("no limit binds root, and no other user may run this build")
    assert "limit on processes" in result.stderr
