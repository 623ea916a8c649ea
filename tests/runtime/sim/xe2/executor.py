"""Runs machine code on the simulator's Battlemage, through Level Zero.

Each launch has a process of its own, since a fault loses the device for good.
"""

import ctypes as c
import multiprocessing
import os
import signal
import tempfile
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
from abi import call, out, structure
from devices import Xpu, download, upload
from harness import BUILD

SIMULATOR = BUILD / "lib/libkgen_sim.so"
SECONDS_ALLOWED = 120
MODULE, KERNEL, FORMAT_NATIVE, DEVICE_LOST = 0x1B, 0x1D, 1, 0x70000001

ModuleDescriptor = structure(
    type=c.c_int,
    next=c.c_void_p,
    format=c.c_int,
    size=c.c_size_t,
    code=c.c_char_p,
    options=c.c_char_p,
    constants=c.c_void_p,
)
KernelDescriptor = structure(type=c.c_int, next=c.c_void_p, flags=c.c_uint32, name=c.c_char_p)

PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["numpy"])


@dataclass
class Outcome:
    # None if the device was lost.
    output: np.ndarray | None
    complaints: str


def load(xpu, code, name):
    module = ModuleDescriptor(MODULE, None, FORMAT_NATIVE, len(code), code)
    handle = out(xpu.ze.zeModuleCreate, xpu.context, xpu.device, module, after=[0])
    return out(xpu.ze.zeKernelCreate, handle, KernelDescriptor(KERNEL, name=name.encode()))


def launch(code, kernel, arguments):
    # kgen's runtime has no part in this.
    xpu = Xpu(SimpleNamespace(xpu_open=lambda *_: None), SIMULATOR)
    ze, commands = xpu.ze, xpu.queue.stream
    handle = load(xpu, code, kernel.name)
    buffers = []
    for array in (arguments.source, arguments.destination):
        buffers.append(xpu.allocate(array.nbytes))
        upload(xpu, buffers[-1], array)
    for setting in arguments.settings(buffers):
        ze.zeKernelSetArgumentValue(handle, *setting)
    ze.zeKernelSetGroupSize(handle, *kernel.group)
    ze.zeCommandListAppendLaunchKernel(commands, handle, (c.c_uint32 * 3)(*kernel.groups), 0, 0, 0)

    ze.zeCommandListClose(commands)
    ze.zeCommandQueueExecuteCommandLists(xpu.engine, 1, c.byref(c.c_uint64(commands)), 0)
    status = call(ze.library.zeCommandQueueSynchronize, xpu.engine, 2**64 - 1)
    if status == DEVICE_LOST:
        return None
    assert status == 0, f"zeCommandQueueSynchronize gave {status:#x}"
    ze.zeCommandListReset(commands)
    return download(xpu, buffers[1], arguments.destination.nbytes).view(arguments.destination.dtype)


def prepare_process(log, worst_math):
    os.dup2(os.open(log, os.O_WRONLY), 2)
    signal.alarm(SECONDS_ALLOWED)
    os.environ["KGEN_SIM_DEVICE"] = "bmg"
    os.environ.pop("KGEN_SIM_MATH", None)
    if worst_math:
        os.environ["KGEN_SIM_MATH"] = "worst"


def execute(binary, kernel, arguments, worst_math=False):
    with (
        tempfile.NamedTemporaryFile("r") as log,
        ProcessPoolExecutor(1, PROCESSES, prepare_process, (log.name, worst_math)) as process,
    ):
        try:
            output = process.submit(launch, binary.path.read_bytes(), kernel, arguments).result()
        except BrokenProcessPool:
            raise AssertionError(f"the executor crashed or hung\n{log.read()}") from None
        except AssertionError as error:
            raise AssertionError(f"{error}\n{log.read()}") from None
        return Outcome(output, log.read())
