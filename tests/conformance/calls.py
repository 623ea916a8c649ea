"""Calls a generated kernel through the C API, on buffers that betray any stray access."""

import ctypes as c
import struct
from contextlib import ExitStack
from dataclasses import dataclass

import abi
import numpy as np
from devices import download, upload
from tensor_files import FLOATS, STORAGE, Tensor, differences

POISON = 0xFF  # NaN in every float type, and -1 in the signed ones.
FENCE_BYTES = 1024


@dataclass(frozen=True)
class Layout:
    """In elements: what follows each row, and how far each tensor is from an aligned address."""

    padding: int = 0
    misalignment: int = 0
    round_rows_to: int = 1
    transposed: bool = False  # For strided tensors: the first axis is the dense one.

    def padded(self, length):
        return -(-(length + self.padding) // self.round_rows_to) * self.round_rows_to

    def strides(self, tensor, shape):
        """`shape` starts with any token count or height."""
        backward = tensor.strided and self.transposed
        strides, step = [], 1
        for axis in range(len(shape)) if backward else reversed(range(len(shape))):
            if len(strides) == 1 if tensor.strided else tensor.per_token and axis == 0:
                step = self.padded(step)
            strides.append(step)
            step *= max(shape[axis], 1)
        return strides if backward else strides[::-1]

    def suits(self, plan, tensors):
        def aligned(tensor, alignment):
            leading = (2,) if tensor.extent in ("per_token", "table") else ()
            strides = self.strides(tensor, leading + tensor.shape)
            steps = [self.misalignment, *(strides[:-1] if tensor.strided else [])]
            steps += strides[:1] if tensor.per_token and not tensor.strided else []
            return all(step * tensor.width % max(alignment, 1) == 0 for step in steps)

        return not plan.alignments or all(
            tensor.role == "weight" or aligned(tensor, plan.alignments[index])
            for index, tensor in enumerate(tensors)
        )


DENSE = Layout()


class Buffer:
    """Poisoned device memory between fences. `image` is what it held before the call."""

    def __init__(self, device, stack, size, fence, shift=0):
        self.device = device
        self.image = np.full(max(2 * fence + shift + size, 1), POISON, np.uint8)
        self.start = fence + shift
        self.size = size
        self.base = device.allocate(self.image.size)
        self.address = self.base + self.start
        stack.callback(device.free, self.base)

    def inside(self, image):
        return image[self.start : self.start + self.size]

    def upload(self):
        upload(self.device, self.base, self.image)
        return self

    def download(self):
        return download(self.device, self.base, self.image.size)


class Kernel:
    """One variant of a kernel, loaded on a device. `fence` is 0 under a memory checker."""

    def __init__(self, library, variant, device, fence=FENCE_BYTES):
        self.library = library
        self.runtime = library.runtime
        self.descriptor = library.descriptor
        self.tensors = library.tensors
        self.variant = variant
        self.device = device
        self.fence = fence
        self.plans = variant.plans[: variant.plan_count]
        self.runtime.load_variant(self.descriptor, variant, device.queue.device)

    def layout_for(self, plan):
        layouts = (DENSE, Layout(round_rows_to=64))
        return next(layout for layout in layouts if layout.suits(plan, self.tensors))

    def inputs(self, tokens, **values):
        """Broadcasts each value to its tensor's shape. Tensors that are left out are 0."""
        result = {}
        for tensor in self.tensors:
            if tensor.role != "out":
                shape = (tokens,) * tensor.per_token + tensor.shape_in_values
                value = values.pop(tensor.name, 0)
                if tensor.extent == "table":  # The value gives the height.
                    shape = (len(value), *shape)
                value = np.broadcast_to(value, shape)
                result[tensor.name] = Tensor.of(tensor.type, value)
        assert not values, f"the kernel has no {list(values)}"
        return result

    def run(self, inputs, tokens, **options):
        with Call(self, inputs, tokens, **options) as call:
            call.launch()
            return call.outputs()

    def values(self, tokens, without=(), **values):
        """The outputs as NumPy arrays, for inputs as `inputs` takes them. Every plan runs."""
        inputs = self.inputs(tokens, **values)
        outputs = self.run(inputs, tokens, without=without)
        for plan in self.plans if len(self.plans) > 1 else []:
            layout = self.layout_for(plan)
            forced = self.run(inputs, tokens, plan=plan, layout=layout, without=without)
            assert_same_bits(forced, outputs, plan.schedule.decode())
        return {name: tensor.values for name, tensor in outputs.items()}


class Call(ExitStack):
    """An argument struct, and the memory that it points to."""

    def __init__(
        self, kernel, inputs, tokens, layout=DENSE, plan=None, workspace_byte=POISON, without=()
    ):
        super().__init__()
        self.kernel = kernel
        self.tokens = tokens
        self.layout = layout
        self.plan = plan
        self.buffers = {}
        self.shapes = {}
        self.args = c.create_string_buffer(
            kernel.library.case.args.raw, kernel.descriptor.args_size
        )
        self.store(0, "q", tokens)
        for index, tensor in enumerate(kernel.tensors):
            if tensor.name not in without:
                self.bind(index, tensor, inputs.get(tensor.name))
        self.workspace = self.allocate(self.workspace_size())
        self.workspace.inside(self.workspace.image)[:] = workspace_byte
        self.workspace.upload()
        offset = kernel.descriptor.workspace_offset
        self.store(offset, "QQ", self.workspace.address, self.workspace.size)

    def store(self, offset, format, *values):
        struct.pack_into(format, self.args, offset, *values)

    def allocate(self, size, shift=0):
        return Buffer(self.kernel.device, self, size, self.kernel.fence, shift)

    def workspace_size(self):
        runtime, target = self.kernel.runtime, self.kernel.variant.target
        if self.plan:
            size_of = runtime.function("plan_workspace_size", c.c_size_t)
            return abi.call(size_of, self.plan, self.tokens)
        return abi.out(runtime.workspace_size, self.kernel.descriptor, target, self.tokens)

    def rows(self, tensor, image):
        """The tensor's own elements within a copy of its buffer."""
        data = self.buffers[tensor.name].inside(image).view(STORAGE[tensor.type])
        shape = self.shapes[tensor.name]
        strides = [stride * tensor.width for stride in self.layout.strides(tensor, shape)]
        return np.lib.stride_tricks.as_strided(data, shape, strides)

    def bind(self, index, tensor, value):
        if tensor.extent == "scalar":
            raw = value.values.astype(np.float32) if tensor.type in FLOATS else value.raw
            given = b"\1" * tensor.optional
            self.store(tensor.offset, f"{raw.nbytes + len(given)}s", raw.tobytes() + given)
            return
        height = [len(value.raw)] if tensor.extent == "table" else []
        shape = self.shapes[tensor.name] = (
            *height,
            *[self.tokens] * tensor.per_token,
            *tensor.shape,
        )
        strides = self.layout.strides(tensor, shape)
        # No padding follows the last element.
        elements = 1 + int(np.dot(np.subtract(shape, 1), strides)) if all(shape) else 0
        buffer = self.allocate(elements * tensor.width, self.layout.misalignment * tensor.width)
        self.buffers[tensor.name] = buffer
        self.set(tensor, value)
        self.store(tensor.offset, "Q", buffer.address)
        if tensor.role == "weight":
            self.pack(index, tensor, buffer)
        else:
            fields = height + (strides if tensor.strided else strides[: tensor.per_token])
            self.store(tensor.offset + 8, f"{len(fields)}q", *fields)

    def set(self, tensor, value):
        buffer = self.buffers[tensor.name]
        if tensor.role != "out":
            rows = self.rows(tensor, buffer.image)
            rows[...] = value.raw.reshape(rows.shape)
        buffer.upload()

    def pack(self, index, tensor, source):
        kernel = self.kernel
        size = abi.out(kernel.runtime.packed_size, kernel.descriptor, index, kernel.variant.target)
        packed = self.allocate(size).upload()
        field = c.addressof(self.args) + tensor.offset
        arguments = (kernel.variant, source.address, packed.address, size, field)
        kernel.runtime.pack_variant(kernel.descriptor, index, *arguments, kernel.device.queue)
        kernel.device.finish()
        self.check_fences(packed, f"the packed {tensor.name}")

    def enqueue(self, threads=None):
        kernel = self.kernel
        queue = abi.Queue(kernel.device.queue.device, kernel.device.queue.stream, threads)
        kernel.runtime.run_variant(kernel.descriptor, kernel.variant, self.plan, self.args, queue)

    def launch(self, threads=None):
        self.enqueue(threads)
        self.kernel.device.finish()

    @staticmethod
    def check_fences(buffer, name):
        image = buffer.download()
        buffer.inside(image)[:] = POISON
        assert (image == POISON).all(), f"a fence of {name} was overwritten"

    def output(self, tensor, image):
        return Tensor(tensor.type, self.rows(tensor, image).copy())

    def outputs(self):
        """Also checks that nothing else has changed."""
        self.check_fences(self.workspace, "the workspace")
        result = {}
        for tensor in self.kernel.tensors:
            if buffer := self.buffers.get(tensor.name):
                image = buffer.download()
                if tensor.written:
                    result[tensor.name] = self.output(tensor, image)
                    self.rows(tensor, image)[...] = self.rows(tensor, buffer.image)
                intact = np.array_equal(image, buffer.image)
                assert intact, f"a stray write changed {tensor.name}, its padding or its fences"
        return result


def assert_same_bits(got, want, context=""):
    __tracebackhide__ = True
    for name, tensor in want.items():
        wrong = differences(got[name], tensor)
        if len(wrong):
            at = tuple(wrong[0].tolist())
            raise AssertionError(
                f"{context}: {name}{list(at)} is {got[name].values[at]!r}, not "
                f"{tensor.values[at]!r}; {len(wrong)} of {tensor.raw.size} elements differ"
            )
