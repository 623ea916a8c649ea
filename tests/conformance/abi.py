"""The structures of runtime/include/kgen, for ctypes."""

import ctypes as c

TARGETS = {"xpu": 1, "cpu": 2, "cuda": 3, "ref": 4}
ROLES = ("in", "weight", "out", "inout")
EXTENTS = ("scalar", "shared", "per_token", "table")
PARAMETER_KINDS = ("integer", "boolean", "type", "float")
ERROR_ARGUMENT, ERROR_WORKSPACE, ERROR_WEIGHT, ERROR_UNAVAILABLE = 1, 2, 3, 4


def structure(**fields):
    return type("Structure", (c.Structure,), {"_fields_": list(fields.items())})


Declaration = structure(
    name=c.c_char_p,
    role=c.c_int,
    type=c.c_int,
    extent=c.c_int,
    rank=c.c_int32,
    shape=c.POINTER(c.c_int64),
    elements=c.c_int64,
    offset=c.c_size_t,
)
Plan = structure(
    schedule=c.c_char_p,
    max_tokens=c.c_int64,
    alignments=c.POINTER(c.c_int64),
    launch_count=c.c_int32,
    launches=c.c_void_p,
    workspace_bytes_per_token=c.c_int64,
    workspace_token_multiple=c.c_int64,
)
Variant = structure(
    target=c.c_int,
    name=c.c_char_p,
    requirement=c.c_int32,
    code=c.c_void_p * 3,
    native_count=c.c_int32,
    natives=c.c_void_p,
    entry_count=c.c_int32,
    entries=c.c_void_p,
    plan_count=c.c_int32,
    plans=c.POINTER(Plan),
    packing_count=c.c_int32,
    packings=c.c_void_p,
)
Kernel = structure(
    name=c.c_char_p,
    symbol=c.c_char_p,
    stamp=c.c_char_p,
    tensor_count=c.c_int32,
    tensors=c.POINTER(Declaration),
    variant_count=c.c_int32,
    variants=c.POINTER(Variant),
    args_size=c.c_size_t,
    workspace_offset=c.c_size_t,
    reported=c.c_void_p,  # Null in a family.
)
Parameter = structure(
    name=c.c_char_p,
    built=c.c_char_p,
    kind=c.c_int,
    offset=c.c_size_t,
    least=c.c_int64,
    most=c.c_int64,
    shown_by=c.c_int32 * 3,
)
Marks = structure(is_strided=c.c_int32, is_optional=c.c_int32, lengths=c.c_void_p)
Family = structure(
    kernel=Kernel,
    reported=c.c_void_p,
    parameter_count=c.c_int32,
    parameters=c.POINTER(Parameter),
    layouts=c.POINTER(Marks),
    case_count=c.c_int32,
    cases=c.POINTER(c.c_void_p),
)
Shape = structure(name=c.c_char_p, type=c.c_int, rank=c.c_int32, shape=c.c_int64 * 4)
Queue = structure(device=c.c_void_p, stream=c.c_void_p, threads=c.c_void_p, flags=c.c_uint32)


class KgenError(Exception):
    def __init__(self, status, message):
        super().__init__(message)
        self.status = status


class UnavailableError(Exception):
    """The reason to skip a test."""


def call(function, *arguments):
    """Passes integers as 64 bits wide, and structures by address."""

    def converted(argument):
        if isinstance(argument, int):
            return c.c_uint64(argument)
        return c.byref(argument) if isinstance(argument, c.Structure) else argument

    return function(*map(converted, arguments))


def out(function, *before, after=()):
    """What a function stores through the pointer argument between `before` and `after`."""
    result = c.c_uint64()
    function(*before, c.byref(result), *after)
    return result.value


class Runtime:
    """runtime.run(...) calls kgen_run(...), and raises a KgenError unless it succeeds."""

    def __init__(self, path):
        self.library = c.CDLL(str(path), c.RTLD_GLOBAL)

    def function(self, name, result=c.c_int):
        for_families = getattr(self.library, f"kgen_{name}_v2_abi1", None)
        function = for_families or self.library[f"kgen_{name}_abi1"]
        function.restype = result
        return function

    def __getattr__(self, name):
        def checked(*arguments):
            if status := call(self.function(name), *arguments):
                raise KgenError(status, self.function("last_error", c.c_char_p)().decode())

        return checked
