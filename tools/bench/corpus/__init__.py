"""Real per-token kernels outside specs/, each with a twin in PyTorch.

FAMILY.kgen has a family's specs, and FAMILY.py their twins. Every third kernel is in held_out/:
report its times, but do not read it or tune on it.
"""

from importlib import import_module

from .common import Kernel

__all__ = ["FAMILIES", "Kernel", "kernels"]

FAMILIES = ("norms", "mixes", "hyper_connections", "routers", "quantisers", "rotary", "logits")


def kernels() -> list[Kernel]:
    """The kernels to tune on, by family, and then those that are held out."""
    return [
        value
        for package in (__name__, f"{__name__}.held_out")
        for family in FAMILIES
        for value in vars(import_module(f"{package}.{family}")).values()
        if isinstance(value, Kernel)
    ]
