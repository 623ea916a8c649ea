"""Makes a kernel a PyTorch op."""

import ctypes as c
import itertools
import struct
import weakref
from collections.abc import Callable
from typing import Any

import torch

from . import _native as native
from ._command import TYPES, Error

DTYPES = [getattr(torch, name, None) for name in TYPES]  # In the order of kgen_type.

_libraries: list[torch.library.Library] = []  # An op ends with its library.
_identities: dict[int, dict[tuple[object, ...], int]] = {}
_unused_identities = itertools.count()


def _forget(owner: int) -> None:
    for identity in _identities.pop(owner).values():
        native.library().kgen_ops_forget(c.c_int64(identity))


def _state_of(weight: torch.Tensor) -> tuple[int, int]:
    """An identity, which lasts as long as the tensor, and a version, which each change raises."""
    if weight.is_inference():
        return 0, -1
    owner = weight if weight._base is None else weight._base
    views = _identities.get(id(owner))
    if views is None:
        views = _identities[id(owner)] = {}
        weakref.finalize(owner, _forget, id(owner)).atexit = False
    view = (weight.data_ptr(), weight.shape, weight.stride(), weight.dtype)
    return views.setdefault(view, next(_unused_identities)), weight._version


def _with_weight_states(op: Any, weights: list[str]) -> Callable[..., Any]:
    names = [argument.name for argument in op._schema.arguments]
    places = [(names.index(name), f"identity_of_{name}", f"version_of_{name}") for name in weights]

    def call(*inputs: Any, **keywords: Any) -> Any:
        for place, identity, version in places:
            keywords[identity], keywords[version] = _state_of(inputs[place])
        return op(*inputs, **keywords)

    return call


def _field_of(value: object) -> int:
    if isinstance(value, torch.dtype):
        return DTYPES.index(value)
    if isinstance(value, float):
        return int(struct.unpack("q", struct.pack("d", value))[0])
    return native.UNSET if value is None else int(value)  # type: ignore[call-overload]


def _tracer(kernel: native.Kernel, names: list[str]) -> Callable[..., Any]:
    """Gives outputs of the right shapes. T stays symbolic, and the graph is tied to all else."""
    declarations = kernel.declarations()

    def trace(*inputs: Any, **keywords: Any) -> Any:
        given = dict(zip(names, inputs, strict=False)) | keywords
        device = given.get("device")
        leading = [given["token_count"]] if "token_count" in given else None
        queries = []
        for name, declared in declarations.items():
            if not isinstance(tensor := given.get(name), torch.Tensor):
                continue
            outer = tensor.dim() - declared.rank
            if outer < 0 or tensor.dtype not in DTYPES:
                raise Error(
                    f"kgen: {kernel.name.decode()}: '{name}' cannot be a {tensor.dtype} "
                    f"of the shape {list(tensor.shape)}"
                )
            device = tensor.device
            if leading is None and declared.extent == native.PER_TOKEN:
                leading = list(tensor.shape[:outer])
            shape = tuple(map(int, tensor.shape[outer:]))
            queries.append(
                native.Query(declared.name, DTYPES.index(tensor.dtype), declared.rank, shape)
            )
        fields = [_field_of(given.get(name)) for name in kernel.parameter_names()]
        described = (native.Query * len(declarations))()
        native.check(
            native.library().kgen_ops_describe(
                c.byref(kernel),
                (native.Query * len(queries))(*queries),
                c.c_size_t(len(queries)),
                (c.c_int64 * len(fields))(*fields),
                described,
            )
        )
        outputs = []
        for (name, declared), found in zip(declarations.items(), described, strict=True):
            if declared.role == native.OUT:
                tokens = leading if leading and declared.extent == native.PER_TOKEN else []
                sizes = (
                    [*tokens, *found.shape[: found.rank]]
                    if given.get(f"with_{name}", True)
                    else [0]
                )
                outputs.append(torch.empty(sizes, dtype=DTYPES[found.type], device=device))
        return outputs[0] if len(outputs) == 1 else tuple(outputs) or None

    return trace


def register(kernel: native.Kernel, namespace: str) -> None:
    name, calls = kernel.name.decode(), native.library()
    weights = [own for own, each in kernel.declarations().items() if each.role == native.WEIGHT]
    # Only Python can tell that a weight has changed, so then it stands before the native op.
    inner = f"{namespace}__packing" if weights else namespace
    libraries = {space: torch.library.Library(space, "FRAGMENT") for space in (namespace, inner)}
    _libraries.extend(libraries.values())
    for overload in ("default", "out"):
        takes_outputs = overload == "out"
        full = f"{name}.out" if takes_outputs else name
        for space, library in libraries.items():
            schema = calls.kgen_ops_schema(c.byref(kernel), takes_outputs, space == inner).decode()
            library.define(full + schema, tags=[torch.Tag.pt2_compliant_tag])
        native.check(
            calls.kgen_ops_implement(c.byref(kernel), takes_outputs, inner.encode(), full.encode())
        )
        op = getattr(getattr(getattr(torch.ops, inner), name), overload)
        if weights:
            libraries[namespace].impl(
                full, _with_weight_states(op, weights), "CompositeExplicitAutograd"
            )
        names = [argument.name for argument in op._schema.arguments]
        trace = (lambda *_, **__: None) if takes_outputs else _tracer(kernel, names)
        torch.library.register_fake(f"{namespace}::{full}", trace, lib=libraries[namespace])
