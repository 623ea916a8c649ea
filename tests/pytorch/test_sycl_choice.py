"""kgen_torch.py builds against the SYCL that PyTorch was built with."""

import runpy
import sys

import pytest
from harness import ROOT

torch = pytest.importorskip("torch")


@pytest.fixture
def linked_sycl(monkeypatch):
    """What the ops would link to, for a PyTorch built with oneAPI 2025.3.1."""
    monkeypatch.setattr(torch.version, "xpu", "20250301")
    monkeypatch.delenv("CMPLR_ROOT", raising=False)
    extension = runpy.run_path(str(ROOT / "runtime" / "torch" / "kgen_torch.py"))["extension"]
    return lambda root=None: extension("ops", root).extra_link_args[-1]


def install_sycl(root, version):
    (root / "include" / "sycl").mkdir(parents=True)
    (root / "include" / "sycl" / "sycl.hpp").touch()
    (root / "lib").mkdir()
    stamp = f"Intel(R) oneAPI DPC++/C++ Compiler {version} ({version}.20251001)" if version else ""
    (root / "lib" / "libsycl.so").write_bytes(b"\x7fELF\0" + stamp.encode())
    return str(root / "lib" / "libsycl.so")


@pytest.mark.parametrize(
    ("in_python", "in_oneapi", "chosen"),
    [
        ("2025.3.1", "2026.0.0", "python"),
        ("2026.0.0", "2025.3.1", "oneapi"),
        ("2025.2.1", "2025.3.0", "oneapi"),
        (None, "2025.3.1", "oneapi"),
        ("2026.0.0", None, "oneapi"),
    ],
)
def test_the_matching_release_wins(
    linked_sycl, monkeypatch, tmp_path, in_python, in_oneapi, chosen
):
    libraries = {
        "python": install_sycl(tmp_path / "python", in_python),
        "oneapi": install_sycl(tmp_path / "oneapi", in_oneapi),
    }
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "python"))
    monkeypatch.setenv("CMPLR_ROOT", str(tmp_path / "oneapi"))
    assert linked_sycl() == libraries[chosen]


def test_another_release_is_refused_unless_it_is_named(linked_sycl, monkeypatch, tmp_path):
    library = install_sycl(tmp_path, "2026.2.0")
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    with pytest.raises(RuntimeError, match=r"needs SYCL 2025\.3, but .* has 2026\.2"):
        linked_sycl()
    with pytest.warns(UserWarning, match=r"needs SYCL 2025\.3, but .* has 2026\.2"):
        assert linked_sycl(tmp_path) == library


def test_no_sycl_is_an_error(linked_sycl, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    with pytest.raises(RuntimeError, match="headers were not found"):
        linked_sycl()


def test_intels_own_library_states_its_release(linked_sycl, monkeypatch, sycl_root):
    if not sycl_root:
        pytest.skip("Intel's SYCL runtime is not installed")
    monkeypatch.setattr(sys, "prefix", str(sycl_root))
    monkeypatch.setattr(torch.version, "xpu", "20240100")
    with pytest.raises(RuntimeError, match=r"needs SYCL 2024\.1, but .* has 20\d\d\.\d"):
        linked_sycl()
