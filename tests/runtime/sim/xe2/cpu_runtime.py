"""Runs a kernel from its source on Intel's CPU OpenCL runtime, with nothing of kgen's between."""

import ctypes as c
import os
from pathlib import Path

import numpy as np
from abi import call, out
from catalogue import OPTIONS, source
from devices import Driver
from harness import ROOT

LIBRARY = Path(os.environ.get("KGEN_SIM_OPENCL") or ROOT / ".tools/venv/lib/libintelocl.so")
DEVICE_TYPE_CPU, MEM_COPY_HOST_PTR, PROGRAM_BUILD_LOG = 2, 32, 0x1183


class CpuRuntime:
    def __init__(self):
        self.cl = cl = Driver(str(LIBRARY))
        platform = out(cl.clGetPlatformIDs, 1, after=[0])
        self.device = out(cl.clGetDeviceIDs, platform, DEVICE_TYPE_CPU, 1, after=[0])
        self.context = self.create("Context", 0, 1, c.byref(c.c_uint64(self.device)), 0, 0)
        self.queue = self.create("CommandQueueWithProperties", self.context, self.device, 0)
        self.programs = {}

    def create(self, kind, *arguments):
        function, status = self.cl.library[f"clCreate{kind}"], c.c_int()
        function.restype = c.c_uint64
        handle = call(function, *arguments, c.byref(status))
        assert status.value == 0, f"clCreate{kind} gave {status.value}"
        return handle

    def build(self, theme):
        text = c.c_char_p(source(theme).encode())
        program = self.create("ProgramWithSource", self.context, 1, c.byref(text), 0)
        # Optimised, this runtime gets mad_sat wrong, and convert_uint_sat of NaN.
        options = f"{OPTIONS} -DREFERENCE -cl-opt-disable".encode()
        if call(self.cl.library.clBuildProgram, program, 0, 0, options, 0, 0):
            log = c.create_string_buffer(1 << 20)
            self.cl.clGetProgramBuildInfo(program, self.device, PROGRAM_BUILD_LOG, len(log), log, 0)
            raise AssertionError(log.value.decode())
        return program

    def upload(self, array):
        contents = (array.nbytes, array.ctypes.data)
        return self.create("Buffer", self.context, MEM_COPY_HOST_PTR, *contents)

    def run(self, kernel, arguments):
        if kernel.theme not in self.programs:
            self.programs[kernel.theme] = self.build(kernel.theme)
        handle = self.create("Kernel", self.programs[kernel.theme], kernel.name.encode())
        buffers = [self.upload(arguments.source), self.upload(arguments.destination)]
        for setting in arguments.settings(buffers):
            self.cl.clSetKernelArg(handle, *setting)

        extent = c.c_size_t * 3
        items, group = extent(*np.multiply(kernel.group, kernel.groups)), extent(*kernel.group)
        self.cl.clEnqueueNDRangeKernel(self.queue, handle, 3, 0, items, group, 0, 0, 0)
        result = np.empty_like(arguments.destination)
        contents = (result.nbytes, result.ctypes.data)
        self.cl.clEnqueueReadBuffer(self.queue, buffers[1], True, 0, *contents, 0, 0, 0)
        for buffer in buffers:
            self.cl.clReleaseMemObject(buffer)
        self.cl.clReleaseKernel(handle)
        return result
