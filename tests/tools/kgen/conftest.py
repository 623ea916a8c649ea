import pytest

GATE = """\
import "steps.kgen"

kernel gate(E = 16, K = 2, SCALE = 1.0) {
  in  logits:  f32[T, E]
  in  bias:    f32[E]
  out weights: f32[T, K]
  out ids:     i32[T, K]

  ids     = topk(sigmoid(logits) + bias, K)
  weights = share(logits[ids]) * SCALE
}
"""
STEPS = "def share(x) {\n  return softmax(x)\n}\n"
PAIR = """\
kernel double(N = 4) {
  inout x: f32[T, N]
  x = x * 2
}

kernel total(N = 4) {
  in  x: bf16[T, N]
  out y: bf16[T]
  y = sum(x)
}
"""
MIXER = """\
kernel mixer(K = 1024, N = 8) {
  in     x: bf16[T, K]
  weight w: bf16[N, K]
  out    y: f32[T, N]
  y = w @ x
}
"""


def write_specs(folder):
    for name, text in {"gate": GATE, "steps": STEPS, "pair": PAIR, "mixer": MIXER}.items():
        (folder / f"{name}.kgen").write_text(text)


@pytest.fixture
def here(tmp_path, monkeypatch):
    """A working directory, with a space in its name and four small specs."""
    folder = tmp_path / "my project"
    folder.mkdir()
    write_specs(folder)
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture(scope="module")
def once(tmp_path_factory):
    """A folder with the same specs, for what the tests of a module make only once."""
    folder = tmp_path_factory.mktemp("once")
    write_specs(folder)
    return folder
