"""Memory and a queue for each target, as an engine would own them."""

import ctypes as c
import mmap
import os
from contextlib import contextmanager

import numpy as np
from abi import Queue, UnavailableError, call, out, structure


class Host:
    def __init__(self, runtime):
        self.queue = Queue()
        pool = out(runtime.pool_create, 3)
        self.threads = call(runtime.function("pool_threads", c.c_void_p), pool)
        self.mappings = {}

    def allocate(self, size):
        no_reserve = 0x4000
        mapping = mmap.mmap(-1, size, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | no_reserve)
        address = c.addressof(c.c_char.from_buffer(mapping))
        self.mappings[address] = mapping
        return address

    def free(self, address):
        self.mappings.pop(address).close()

    def copy(self, destination, source, size):
        c.memmove(destination, source, size)

    def finish(self):
        pass


class Driver:
    """driver.f(...) calls the library's f(...), and fails unless that gives 0."""

    def __init__(self, name):
        try:
            self.library = c.CDLL(name)
        except OSError as error:
            raise UnavailableError(f"cannot open the CUDA driver: {error}") from error

    def __getattr__(self, name):
        def checked(*arguments):
            status = call(self.library[name], *arguments)
            assert status == 0, f"{name} gave {status:#x}"

        return checked


def open_cuda():
    cuda = Driver("libcuda.so.1")
    if cuda.library.cuInit(0):
        raise UnavailableError("there is no CUDA device")
    return cuda


class Cuda:
    def __init__(self, runtime):
        self.cuda = cuda = open_cuda()
        context = out(cuda.cuDevicePrimaryCtxRetain, after=[0])
        cuda.cuCtxSetCurrent(context)
        non_blocking = 1  # So that a launch on another stream would not be ordered with ours.
        self.stream = out(cuda.cuStreamCreate, after=[non_blocking])
        self.queue = Queue(device=out(runtime.cuda_open, context), stream=self.stream)

    def allocate(self, size):
        return out(self.cuda.cuMemAlloc_v2, after=[size])

    def free(self, address):
        self.cuda.cuMemFree_v2(address)

    def copy(self, destination, source, size):
        self.cuda.cuMemcpyAsync(destination, source, size, self.stream)
        self.finish()

    def finish(self):
        self.cuda.cuStreamSynchronize(self.stream)

    @contextmanager
    def capture(self):
        """Records the block's launches, and gives a function that replays them."""

        def replay():
            self.cuda.cuGraphLaunch(executable, self.stream)
            self.finish()

        self.cuda.cuStreamBeginCapture_v2(self.stream, 0)
        try:
            yield replay
        finally:
            graph = out(self.cuda.cuStreamEndCapture, self.stream)
        executable = out(self.cuda.cuGraphInstantiateWithFlags, after=[graph, 0])


# Every Level Zero descriptor used here is a type and a chain, then fields that may all be zero.
Descriptor = structure(type=c.c_int, next=c.c_void_p, rest=c.c_uint32 * 6)
CONTEXT, COMMAND_QUEUE, COMMAND_LIST, DEVICE_MEMORY = 0xD, 0xE, 0xF, 0x15


class Xpu:
    def __init__(self, runtime, simulator):
        if simulator:
            if not simulator.exists():
                raise UnavailableError("the xpu simulator was not built")
            os.environ["ZE_ENABLE_ALT_DRIVERS"] = str(simulator)
        self.ze = ze = Driver("libze_loader.so.1")
        if ze.library.zeInit(0):
            raise UnavailableError("Level Zero found no device")
        driver = out(ze.zeDriverGet, c.byref(c.c_uint32(1)))
        self.device = out(ze.zeDeviceGet, driver, c.byref(c.c_uint32(1)))
        self.context = out(ze.zeContextCreate, driver, Descriptor(CONTEXT))
        handles = (self.context, self.device)
        self.engine = out(ze.zeCommandQueueCreate, *handles, Descriptor(COMMAND_QUEUE))
        self.queue = Queue(device=out(runtime.xpu_open, *handles), stream=self.new_list())

    def new_list(self):
        return out(self.ze.zeCommandListCreate, self.context, self.device, Descriptor(COMMAND_LIST))

    def allocate(self, size):
        address = c.c_uint64()
        arguments = (self.context, Descriptor(DEVICE_MEMORY), size, 256, self.device)
        if call(self.ze.library.zeMemAllocDevice, *arguments, c.byref(address)):
            raise MemoryError(f"the device cannot allocate {size} bytes")
        return address.value

    def free(self, address):
        self.ze.zeMemFree(self.context, address)

    def copy(self, destination, source, size):
        self.ze.zeCommandListAppendMemoryCopy(self.queue.stream, destination, source, size, 0, 0, 0)
        self.finish()

    def execute(self, commands):
        self.ze.zeCommandQueueExecuteCommandLists(self.engine, 1, c.byref(c.c_uint64(commands)), 0)
        self.ze.zeCommandQueueSynchronize(self.engine, 2**64 - 1)

    def finish(self):
        self.ze.zeCommandListClose(self.queue.stream)
        self.execute(self.queue.stream)
        self.ze.zeCommandListReset(self.queue.stream)

    @contextmanager
    def capture(self):
        """A closed command list is Level Zero's graph."""
        usual, recorded = self.queue.stream, self.new_list()
        self.queue.stream = recorded
        try:
            yield lambda: self.execute(recorded)
        finally:
            self.queue.stream = usual
        self.ze.zeCommandListClose(recorded)


def upload(device, address, array):
    array = np.ascontiguousarray(array)
    if array.nbytes:
        device.copy(address, array.ctypes.data, array.nbytes)


def download(device, address, size):
    data = np.empty(size, np.uint8)
    if size:
        device.copy(data.ctypes.data, address, size)
    return data
