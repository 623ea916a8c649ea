"""kgen.load."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._command import Defines, Error, Spec, listed, selection
from ._libraries import kernels_library, sycl_library

_lock = threading.Lock()
_keys: dict[tuple[str, str], str] = {}  # Of the library that serves each namespace and name.


class Ops:
    """The ops of one `load`, each as the attribute that has its kernel's name."""

    def __init__(self, ops: dict[str, Any]) -> None:
        vars(self).update(ops)

    def __repr__(self) -> str:
        return f"<kgen ops {', '.join(map(str, vars(self).values()))}>"

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


def load(
    spec: Spec,
    kernels: str | Sequence[str] | None = None,
    targets: str | Sequence[str] | None = None,
    namespace: str | None = None,
    defines: Defines | None = None,
    *,
    includes: Sequence[Spec] = (),
    tuning: Sequence[Spec] = (),
) -> Ops:
    """Builds a spec's kernels, or finds them in the cache, and registers them with PyTorch.

    spec:      a file, or the text of one.
    kernels:   those to build; by default, all.
    targets:   of "xpu", "cuda", "cpu" and "ref"; by default, the CPU and each GPU that PyTorch has.
    namespace: each op is `torch.ops.NAMESPACE.NAME`; by default, one that the content decides.
    defines:   values of parameters: numbers, booleans, dtypes, lists of those, or a `range`.
    includes:  folders in which to look for imports.
    tuning:    files that `kgen tune` wrote.
    """
    # PyTorch is optional, and slow to import.
    import torch

    from . import _native, _register

    if namespace is not None and not (namespace.isidentifier() and namespace.isascii()):
        raise Error(f"the namespace '{namespace}' is not a name")
    gpus = [name for name in ("xpu", "cuda") if getattr(torch, name).is_available()]
    chosen = sorted(set(listed(targets) or [*gpus, "cpu"]))
    options = [
        f"--target={','.join(chosen)}",
        *(f"--tuning={Path(each).absolute()}" for each in tuning),
    ]
    _native.library()
    with selection(spec, listed(kernels), defines, includes) as arguments:
        key, library = kernels_library(arguments, options)
        if "xpu" in chosen and "xpu" in gpus:
            _native.use_sycl(sycl_library(arguments, str(torch.version.xpu)))
    namespace = namespace or f"kgen_{key[:12]}"
    found = {kernel.name.decode(): kernel for kernel in _native.kernels_in(library)}
    with _lock:
        for name in found:
            if _keys.get((namespace, name)) != key and torch._C._jit_get_schemas_for_operator(
                f"{namespace}::{name}"
            ):
                raise Error(
                    f"torch.ops.{namespace}.{name} is already another op. "
                    "Give this one another namespace, or none"
                )
        for name, kernel in found.items():
            if (namespace, name) not in _keys:
                _register.register(kernel, namespace)
                _keys[namespace, name] = key
    return Ops({name: getattr(getattr(torch.ops, namespace), name) for name in found})
