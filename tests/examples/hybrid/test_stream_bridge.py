"""The PyTorch binding of the bridge. It needs no kgen binary, so it runs on a bare GPU machine."""

import ctypes
import os
import sys
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from harness import ROOT, run

torch = pytest.importorskip("torch")
EXAMPLE = ROOT / "examples" / "hybrid_torch"
sys.path.insert(0, str(EXAMPLE))
import stream_bridge  # noqa: E402

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
SYCL_ROOT = os.environ.get("KGEN_SYCL_ROOT")


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("binding")
    return stream_bridge.build(folder / "libbridge.so", Path(SYCL_ROOT) if SYCL_ROOT else None)


def test_without_a_gpu_tasks_run_at_once_with_one_warning(library, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    bridge = stream_bridge.Bridge(library)
    ran = []
    with pytest.warns(UserWarning, match="synchronous") as warned:
        for index in range(3):
            bridge.submit(lambda index=index: ran.append(index))
            assert ran[-1] == index
            bridge.sync()
    assert len(warned) == 1
    assert not bridge.is_capturing()
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        bridge.submit(lambda: 1 / 0)


@pytest.fixture
def sycl_queue(monkeypatch):
    """A real SYCL queue on the CPU, in the place of torch.xpu's current stream."""
    if not SYCL_ROOT:
        pytest.skip("Intel's SYCL runtime is not installed")
    helper = ctypes.CDLL(os.environ["KGEN_SYCL_STREAM"])
    helper.stream_queue.restype = ctypes.c_void_p
    stream = SimpleNamespace(sycl_queue=helper.stream_queue())
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.xpu, "is_available", lambda: True)
    monkeypatch.setattr(torch.xpu, "current_stream", lambda: stream)
    return helper


@pytest.mark.filterwarnings("ignore:the bridge uses host tasks")
def test_a_sycl_queue_waits_for_python_tasks_and_replays_them(library, sycl_queue):
    bridge = stream_bridge.Bridge(library)
    threads = []

    def layer():
        bridge.submit(lambda: (time.sleep(0.05), threads.append(threading.get_ident())))
        bridge.sync()

    layer()
    sycl_queue.stream_finish()
    assert len(threads) == 1
    assert threads[0] != threading.get_ident()

    assert not bridge.is_capturing()
    sycl_queue.stream_begin_capture(False)
    assert bridge.is_capturing()
    layer()
    sycl_queue.stream_replay(3)
    assert len(threads) == 4

    bridge.submit(lambda: 1 / 0)
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        bridge.wait()


def run_script(library, script, **options):
    """Runs `script` in a new interpreter that has a `bridge`, and returns what it printed."""
    start = f"""
import ctypes, os, threading, time, pathlib, stream_bridge
if os.environ.get("KGEN_SYCL_STREAM"):
    helper = ctypes.CDLL(os.environ["KGEN_SYCL_STREAM"])
    helper.stream_queue.restype = ctypes.c_void_p
    stream_bridge.current_stream = lambda: (b"xpu", ctypes.c_void_p(helper.stream_queue()))
bridge = stream_bridge.Bridge(pathlib.Path({str(library)!r}))
"""
    return run(sys.executable, "-c", start + script, cwd=EXAMPLE, timeout=300, **options).stdout


def test_the_interpreter_waits_for_tasks_at_exit(library):
    script = """
bridge.submit(lambda: (time.sleep(0.3), print("the task ended")))
bridge.sync()
"""
    assert run_script(library, script) == "the task ended\n"


def test_a_forked_child_exits_without_its_parents_tasks(library):
    script = """
started, forked = threading.Event(), threading.Event()
task = lambda: (started.set(), forked.wait(), print("the task ended"))
threading.Thread(target=bridge.submit, args=[task]).start()
started.wait()
if os.fork() == 0:
    bridge.shutdown()  # As at exit.
    os._exit(0)
print("the child gave", os.wait()[1])
forked.set()
"""
    assert run_script(library, script) == "the child gave 0\nthe task ended\n"


@pytest.fixture
def simulated_gpu():
    """The environment in which SYCL drives the simulator as it would a Battlemage."""
    if "KGEN_SIMULATOR" not in os.environ:
        pytest.skip("it needs SYCL, the simulator and the newer Level Zero loader")
    return os.environ | {
        "ONEAPI_DEVICE_SELECTOR": "level_zero:gpu",
        "UR_LOADER_USE_LEVEL_ZERO_V2": "1",
        "ZE_ENABLE_ALT_DRIVERS": os.environ["KGEN_SIMULATOR"],
        "LD_LIBRARY_PATH": f"{os.environ['KGEN_NEW_LOADER_DIR']}:{SYCL_ROOT}/lib",
    }


def test_a_natively_recorded_graph_replays_python_tasks(library, simulated_gpu):
    script = """
helper.stream_begin_capture(True)
bridge.submit(lambda: (time.sleep(0.05), print("task")))
bridge.sync()
print("capturing:", bridge.is_capturing())
helper.stream_replay(2)
print("replayed")
"""
    printed = run_script(library, script, env=simulated_gpu)
    assert printed == "capturing: True\ntask\ntask\nreplayed\n"


def test_the_interpreter_exits_after_the_device_is_lost(library, simulated_gpu):
    script = """
def lose_device():
    loader, driver = ctypes.CDLL("libze_loader.so.1"), ctypes.c_void_p()
    set_lost = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_bool)()
    loader.zeDriverGet(ctypes.byref(ctypes.c_uint32(1)), ctypes.byref(driver))
    name = b"kgenSimSetDeviceLost"
    loader.zeDriverGetExtensionFunctionAddress(driver, name, ctypes.byref(set_lost))
    queued.wait()
    print("lost:", set_lost(True) == 0)

queued = threading.Event()
bridge.submit(lose_device)
bridge.sync()
bridge.submit(lambda: print("a task whose input never arrived"))
queued.set()
"""
    assert run_script(library, script, env=simulated_gpu) == "lost: True\n"


@needs_cuda
@pytest.mark.parametrize("captured", [False, True])
def test_layers_on_the_current_cuda_stream(library, captured):
    bridge = stream_bridge.Bridge(library)
    x = torch.zeros(1024, device="cuda")
    sent, returned = (torch.zeros(1024, pin_memory=True) for _ in range(2))
    filler = torch.ones(1 << 26, device="cuda")

    def experts():
        time.sleep(0.005)
        returned.copy_(sent * 2 + 1)

    def step():
        assert bridge.is_capturing() == captured
        for _ in range(5):
            filler.add_(1)
            sent.copy_(x, non_blocking=True)
            bridge.submit(experts)
            bridge.sync()
            x.copy_(returned, non_blocking=True)

    # CUDA loads a kernel at its first launch, and may then wait for the GPU with the GIL held.
    filler.add_(1)
    x.fill_(1)
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    if captured:
        with torch.cuda.graph(graph):
            step()
    with torch.cuda.stream(torch.cuda.Stream()):
        for start in (1.0, 5.0):
            x.fill_(start)
            graph.replay() if captured else step()
            torch.cuda.synchronize()
            assert torch.equal(x.cpu(), torch.full((1024,), 32 * start + 31))
    bridge.wait()
