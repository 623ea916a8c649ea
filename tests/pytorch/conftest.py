import os
import runpy
from pathlib import Path

import pytest
from harness import BUILD, kgen

HERE = Path(__file__).resolve().parent


@pytest.fixture(scope="session")
def sycl_root():
    root = os.environ.get("KGEN_SYCL_ROOT", "")
    return Path(root) if (Path(root) / "include" / "sycl").is_dir() else None


@pytest.fixture(scope="session")
def ops_library(sycl_root):
    """Builds and loads the ops of ops.kgen. Where there is no kgen, KGEN_TORCH_KERNELS names a
    folder that `kgen build ops.kgen --torch` made elsewhere."""
    pytest.importorskip("torch")
    work = BUILD / "tests" / "pytorch"
    folder = Path(os.environ.get("KGEN_TORCH_KERNELS", work / "kernels"))
    if "KGEN_TORCH_KERNELS" not in os.environ:
        kgen("build", HERE / "ops.kgen", "--torch", "-t", "xpu,cpu,cuda", "-o", folder)
    return runpy.run_path(str(folder / "kgen_torch.py"))["load"](work / "ops", sycl_root)


@pytest.fixture(scope="session")
def ops(ops_library):
    return pytest.importorskip("torch").ops.kgen


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    torch = pytest.importorskip("torch")
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("there is no CUDA device")
    torch.manual_seed(0)
    return request.param
