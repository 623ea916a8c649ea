import runpy
from pathlib import Path

from setuptools import setup
from torch.utils.cpp_extension import BuildExtension

builder = Path(__file__).resolve().parent / "generated" / "kgen_torch.py"
if not builder.exists():
    # An engine commits generated/ instead, and then needs no kgen to build.
    runpy.run_path(str(builder.parents[1] / "generate.py"))["generate"]()

setup(
    ext_modules=[runpy.run_path(str(builder))["extension"]("kgen_inkling._ops")],
    cmdclass={"build_ext": BuildExtension},
)
