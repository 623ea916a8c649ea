"""The ops' XPU path, through a real SYCL queue. FakeXpu.cpp stands in for PyTorch's XPU support."""

import os
import re
import sys
from pathlib import Path
from unittest import mock

import pytest
from harness import BUILD, ROOT, run

torch = pytest.importorskip("torch")


SPEC = """kernel project() {
  in     x: f32[T, 1024]
  weight w: f32[8, 1024]
  out    y: f32[T, 8]

  y = w @ x
}"""


@pytest.fixture
def environment(sycl_root, tmp_path):
    if not sycl_root or not (sycl_root / "lib" / "libintelocl.so").exists():
        pytest.skip("SYCL or Intel's CPU OpenCL runtime is not installed")
    if torch.version.xpu:
        pytest.skip("this PyTorch has XPU support of its own")
    libraries = sycl_root / "lib"
    return os.environ | {
        "OCL_ICD_FILENAMES": str(libraries / "libintelocl.so"),
        "OCL_ICD_VENDORS": str(tmp_path),  # Hides the system's drivers.
        "PYTHONPATH": f"{ROOT / 'tests'}:{BUILD / 'python'}",
        "CMPLR_ROOT": str(sycl_root),
        "ONEAPI_DEVICE_SELECTOR": "opencl:cpu",
    }


def test_ops_run_on_pytorchs_queue(ops_library, sycl_root, environment):
    run(sys.executable, __file__, "vendored", ops_library, sycl_root, env=environment)


def test_loaded_ops_run_on_pytorchs_queue(sycl_root, environment, tmp_path):
    (tmp_path / "project.kgen").write_text(SPEC)
    run(sys.executable, __file__, "loaded", tmp_path / "project.kgen", sycl_root, env=environment)


def load_fake_xpu(sycl_root):
    from torch.utils import cpp_extension

    folder = BUILD / "tests" / "pytorch" / "fake_xpu"
    folder.mkdir(parents=True, exist_ok=True)
    cpp_extension.load(
        "fake_xpu",
        [str(Path(__file__).with_name("FakeXpu.cpp"))],
        extra_cflags=[f"-isystem{sycl_root}/include"],
        extra_ldflags=[f"{sycl_root}/lib/libsycl.so", "-Wl,-soname,libtorch_xpu.so"],
        build_directory=str(folder),
        is_python_module=False,
    )


def check_loaded(spec, sycl_root):
    import kgen

    load_fake_xpu(sycl_root)
    upload, download = torch.ops.fake_xpu.upload, torch.ops.fake_xpu.download
    stamp = rb"Compiler (\d{4})\.(\d+)"
    year, release = re.search(stamp, Path(sycl_root, "lib", "libsycl.so").read_bytes()).groups()
    with (
        mock.patch.object(torch.xpu, "is_available", return_value=True),
        mock.patch.object(torch.version, "xpu", f"{int(year)}{int(release):02}00"),
    ):
        ops = kgen.load(spec, targets=["xpu"])
    torch.manual_seed(0)
    x, w = torch.randn(2, 3, 1024), torch.randn(8, 1024) / 32
    for _ in range(2):
        y = ops.project(upload(x), upload(w))
        assert y.device == torch.device("xpu", 0)
        want = (x.double() @ w.double().T).float()
        torch.testing.assert_close(download(y), want, rtol=5e-5, atol=1e-4)


def check_vendored(ops_library, sycl_root):
    load_fake_xpu(sycl_root)
    torch.ops.load_library(ops_library)
    ops, upload, download = torch.ops.kgen, torch.ops.fake_xpu.upload, torch.ops.fake_xpu.download
    torch.manual_seed(0)

    x, residual = torch.randn(5, 64).bfloat16(), torch.randn(5, 64)
    for _ in range(2):  # The first call compiles, which gives a late upload the time to arrive.
        inputs = upload(x), upload(residual)
        y = ops.add_norm(*inputs)
        assert y.device == torch.device("xpu", 0)
        torch.testing.assert_close(download(y), torch.rms_norm(residual + x, [64], eps=1e-6))
        torch.testing.assert_close(download(inputs[1]), residual + x)
    assert ops.add_norm_variant(y.device) == "xpu:portable"

    wide, (left, right) = torch.randn(5, 2, 2048), torch.randn(2, 8, 4096) / 64
    packed = ops.project_pack_left(upload(left)), ops.project_pack_right(upload(right))
    y = ops.project(upload(wide), upload(download(packed[0])), packed[1])
    want = wide.flatten(1).double() @ (left - right).double().T
    torch.testing.assert_close(download(y), want.float(), rtol=5e-5, atol=1e-4)
    with pytest.raises(RuntimeError, match="'left' was packed for another"):
        ops.project(upload(wide), upload(ops.project_pack_left(left)), packed[1])


if __name__ == "__main__":
    {"vendored": check_vendored, "loaded": check_loaded}[sys.argv[1]](*sys.argv[2:])
