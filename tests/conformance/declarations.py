"""What a kernel takes. For a family, that is at one value of each parameter."""

import ctypes as c
import struct
from dataclasses import dataclass

import abi
import numpy as np
from tensor_files import STORAGE, values_in_an_element

TYPES = list(STORAGE)


@dataclass(frozen=True)
class Declaration:
    name: str
    role: str
    type: str
    extent: str
    shape: tuple  # In elements.
    offset: int
    strided: bool = False
    optional: bool = False

    @property
    def elements(self):
        return int(np.prod(self.shape))

    @property
    def shape_in_values(self):
        last = (size * values_in_an_element(self.type) for size in self.shape[-1:])
        return (*self.shape[:-1], *last)

    @property
    def width(self):
        return np.dtype(STORAGE[self.type]).itemsize

    @property
    def per_token(self):
        return self.extent == "per_token"

    @property
    def written(self):
        return self.role in ("out", "inout")


def field_of(kind, text):
    if kind == "type":
        return struct.pack("q", TYPES.index(text))
    if kind == "float":
        return struct.pack("d", float(text))
    return struct.pack("q", text == "true" if kind == "boolean" else int(text))


def text_of(kind, field):
    (value,) = struct.unpack("d" if kind == "float" else "q", field)
    return (
        TYPES[value] if kind == "type" else str(bool(value) if kind == "boolean" else value).lower()
    )


class Case:
    """The one that a call with these values takes. A parameter with none gets its least."""

    def __init__(self, runtime, descriptor, given):
        self.descriptor = descriptor
        self.args = c.create_string_buffer(descriptor.args_size)
        self.values = {}
        family = None if descriptor.reported else abi.Family.from_address(c.addressof(descriptor))
        if family:
            self.select(runtime, family, given)
        self.tensors = [
            self.declaration(runtime, index, family) for index in range(descriptor.tensor_count)
        ]

    def select(self, runtime, family, given):
        cases = [abi.Family.from_address(each) for each in family.cases[: family.case_count]]
        for case in cases or [family]:
            for parameter in case.parameters[: case.parameter_count]:
                name, kind = parameter.name.decode(), abi.PARAMETER_KINDS[parameter.kind]
                least = struct.pack("q", parameter.least)
                field = field_of(kind, given[name]) if name in given else least
                self.args[parameter.offset : parameter.offset + 8] = field
                self.values[name] = text_of(kind, field)
            try:
                address = abi.out(runtime.select, family.kernel, self.args)
            except abi.KgenError as error:
                refusal = error
            else:
                self.descriptor = abi.Kernel.from_address(address)
                return
        raise refusal

    def declaration(self, runtime, index, family):
        tensor, shape = self.descriptor.tensors[index], abi.Shape()
        runtime.shape(self.descriptor, index, self.args, shape)
        marks = family.layouts[index] if family else abi.Marks()
        return Declaration(
            tensor.name.decode(),
            abi.ROLES[tensor.role],
            TYPES[shape.type],
            abi.EXTENTS[tensor.extent],
            tuple(shape.shape[: shape.rank]),
            tensor.offset,
            bool(marks.is_strided),
            bool(marks.is_optional),
        )
