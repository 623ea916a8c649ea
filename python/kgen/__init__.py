"""Compiles kgen specs into PyTorch ops, and shows what a spec computes. See docs/python.md."""

from ._command import CMAKE_DIR, SPECS, Error
from ._evaluate import evaluate
from ._load import Ops, load

__all__ = ["CMAKE_DIR", "SPECS", "Error", "Ops", "evaluate", "load"]
