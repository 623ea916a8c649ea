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
    sycl_queue.stream_begin_capture()
    assert bridge.is_capturing()
    layer()
    sycl_queue.stream_replay(3)
    assert len(threads) == 4

    bridge.submit(lambda: 1 / 0)
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        bridge.wait()


def test_the_interpreter_waits_for_tasks_at_exit(library):
    script = f"""
import ctypes, os, time, pathlib, stream_bridge
if os.environ.get("KGEN_SYCL_STREAM"):
    helper = ctypes.CDLL(os.environ["KGEN_SYCL_STREAM"])
    helper.stream_queue.restype = ctypes.c_void_p
    stream_bridge.current_stream = lambda: (b"xpu", ctypes.c_void_p(helper.stream_queue()))
bridge = stream_bridge.Bridge(pathlib.Path({str(library)!r}))
bridge.submit(lambda: (time.sleep(0.3), print("the task ended")))
bridge.sync()
"""
    assert run(sys.executable, "-c", script, cwd=EXAMPLE).stdout == "the task ended\n"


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
