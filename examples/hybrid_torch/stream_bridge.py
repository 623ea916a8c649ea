"""The stream bridge for PyTorch, on the current stream of whichever accelerator is in use.

bridge = Bridge(build(Path("libbridge.so")))
pinned.copy_(x, non_blocking=True)
bridge.submit(run_experts)  # starts when that copy has finished
bridge.sync()               # later GPU work waits for run_experts
"""

import atexit
import ctypes
import itertools
import os
import subprocess
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path

import torch

HERE = Path(__file__).resolve().parent
RUNTIME = HERE.parents[1] / "runtime"

Task = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p)


@ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_char_p)
def warn(_user: int, text: bytes) -> None:
    warnings.warn(text.decode(), stacklevel=1)


def build(library: Path, sycl_root: Path | None = None) -> Path:
    """Compiles the binding. For XPU, `sycl_root` is the prefix of the SYCL that torch loads."""
    sources = ["bridge/Bridge.cpp", "core/Status.cpp", "cuda/Driver.cpp", "level_zero/Driver.cpp"]
    compiler = [os.environ.get("CXX", "c++"), "-std=c++17", "-O2", "-fPIC", "-pthread"]
    compiling, linking = [f"-I{RUNTIME.parent}", f"-I{RUNTIME / 'include'}"], ["-shared", "-ldl"]
    if sycl_root:
        compiling += ["-DKGEN_TORCH_XPU", "-DSYCL_DISABLE_FSYCL_SYCLHPP_WARNING"]
        compiling += ["-isystem", str(sycl_root / "include")]
        linking += [f"-L{sycl_root / 'lib'}", "-lsycl"]
    # One source at a time, which a compiler cache can serve.
    with tempfile.TemporaryDirectory() as folder:
        objects: list[str] = []
        for source in [HERE / "binding.cpp", *(RUNTIME / source for source in sources)]:
            objects.append(f"{folder}/{len(objects)}.o")
            subprocess.run([*compiler, *compiling, "-c", source, "-o", objects[-1]], check=True)
        subprocess.run([*compiler, *objects, *linking, "-o", library], check=True)
    return library


def current_stream() -> tuple[bytes, ctypes.c_void_p]:
    """The device's type and its stream's handle."""
    if torch.cuda.is_available():
        return b"cuda", ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)
    if torch.xpu.is_available():
        return b"xpu", ctypes.c_void_p(torch.xpu.current_stream().sycl_queue)
    return b"cpu", ctypes.c_void_p()


class Bridge:
    def __init__(self, library: Path) -> None:
        # ctypes releases the GIL during each call, so a wait cannot starve a Python task.
        self._library = ctypes.CDLL(str(library.resolve()))
        self._library.binding_error.restype = ctypes.c_char_p
        self._handle = ctypes.c_void_p()
        self._check(self._library.binding_create(warn, ctypes.byref(self._handle)))
        self._tasks: dict[int, tuple[Callable[[], object], bool]] = {}
        self._keys = itertools.count(1)
        self._run_task = Task(self._run)
        # No task may call into an interpreter that has gone.
        atexit.register(self.shutdown)

    def submit(self, task: Callable[[], object]) -> None:
        """Runs `task` on another thread, once the stream's earlier work has finished."""
        key = next(self._keys)
        self._tasks[key] = (task, self.is_capturing())
        try:
            self._submit(self._run_task, key)
        except RuntimeError:
            self._tasks.pop(key, None)
            raise

    def submit_native(self, function: int, user: int) -> None:
        """The same for the address of a kgen_bridge_task, which needs no GIL."""
        self._submit(ctypes.c_void_p(function), user)

    def sync(self, allow_n_pending: int = 0) -> None:
        """Holds the stream's later work until at most that many tasks are unfinished."""
        allowed = ctypes.c_int64(allow_n_pending)
        self._check(self._library.binding_sync(self._handle, *current_stream(), allowed))

    def is_capturing(self) -> bool:
        capturing = ctypes.c_int()
        self._check(self._library.binding_is_capturing(*current_stream(), ctypes.byref(capturing)))
        return bool(capturing.value)

    def wait(self) -> None:
        """Blocks until the tasks are done, and raises if one failed."""
        self._check(self._library.binding_wait(self._handle))

    def shutdown(self) -> None:
        self._check(self._library.binding_shutdown(self._handle))

    def _submit(self, function: object, user: int) -> None:
        arguments = (*current_stream(), function, ctypes.c_void_p(user))
        self._check(self._library.binding_submit(self._handle, *arguments))

    def _run(self, key: int) -> int:
        task, in_graph = self._tasks[key]
        if not in_graph:
            del self._tasks[key]
        try:
            task()
        except BaseException as error:
            return self._library.binding_fail(repr(error).encode())
        return 0

    def _check(self, status: int) -> None:
        if status != 0:
            raise RuntimeError(self._library.binding_error().decode(errors="replace"))
