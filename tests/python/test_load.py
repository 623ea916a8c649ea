import gc
import os
import signal
import subprocess
import sys
import time
import weakref
from pathlib import Path

import kgen
import pytest
import torch
from torch.testing import assert_close

DEVICE = os.environ.get("KGEN_TEST_DEVICE", "cpu")
SPEC = """
kernel scale(H = 1..64, ACT = [f32, bf16]) {
  in  x:     ACT[T, H]
  in  factor: f32
  in  gain:  f32[H] optional
  out y:     ACT[T, H]
  out peak:  f32[T] optional
  y    = x * factor * where(given(gain), gain, 1.0)
  peak = max(x)
}

kernel accumulate() {
  inout total: f32[T, 8]
  in    more:  f32[T, 8] strided
  total = total + more
}

kernel project() {
  in     x: f32[T, 32]
  weight w: f32[4, 32]
  out    y: f32[T, 4]
  y = w @ x
}

kernel count(N = 1..9, OUT = [i32, i64]) {
  in  first: i8
  out y:     OUT[T, N]
  y = first + row() + arange(N)
}
"""
ADDS = "kernel add(N = 1) {{\n in x: f32[T]\n out y: f32[T]\n y = x + N + {}\n}}\n"


def randn(*shape, **options):
    return torch.randn(shape, device=DEVICE, **options)


@pytest.fixture(scope="module")
def ops():
    return kgen.load(SPEC, targets=[DEVICE], namespace="mine")


def test_an_op_is_registered_in_the_namespace(ops):
    assert ops.scale is torch.ops.mine.scale
    x, gain = randn(5, 24), randn(24)
    y, peak = ops.scale(x, 2.0, gain)
    assert_close(y, 2 * x * gain)
    assert_close(peak, x.amax(1))
    assert_close(ops.scale(x.bfloat16(), 2.0)[0], 2 * x.bfloat16())
    assert_close(ops.scale(x, 2.0, None, with_peak=False)[1], x.new_empty(0))


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x,
        lambda x: x[0, 0],
        lambda x: x[:, :0],
        lambda x: x[..., 3:11],
        lambda x: x[:, 1:3],
        lambda x: x[..., ::2],
        lambda x: x.transpose(0, 1),
        lambda x: x[:1, :1].expand(3, 4, 16),
    ],
)
def test_leading_axes_fold_into_tokens(ops, view):
    x = view(randn(3, 4, 16))
    y, peak = ops.scale(x, 3.0)
    assert_close(y, 3 * x)
    assert_close(peak, x.amax(-1))


@pytest.mark.parametrize("view", [lambda x: x[..., 4:12], lambda x: x[:, 1:, ::2]])
def test_a_view_is_written_and_nothing_around_it(ops, view):
    memory = randn(3, 4, 16)
    wanted, x = memory.clone(), randn(*view(memory).shape)
    view(wanted).copy_(2 * x + x)
    assert ops.scale.out(x, 2.0, y=view(memory)) is None
    ops.accumulate(view(memory), x)
    assert_close(memory, wanted)


def test_views_that_the_spec_allows_are_not_copied(ops):
    total, more = randn(6, 16)[:, :8], randn(8, 6).t()

    def copies(*arguments):
        with torch.profiler.profile() as profile:
            ops.accumulate(*arguments)
        return sum(event.name == "aten::copy_" for event in profile.events())

    assert copies(total, more) == 0
    assert copies(more, total) == 2


def test_what_no_input_shows_is_an_argument(ops):
    wanted = torch.tensor([[5, 6, 7], [6, 7, 8]], device=DEVICE)
    assert_close(ops.count(5, 3, torch.int64, 2, torch.device(DEVICE)), wanted)
    y = torch.empty_like(wanted, dtype=torch.int32)
    ops.count.out(5, 3, y=y)
    assert_close(y, wanted.int())


def test_a_weight_is_packed_once_and_again_when_it_changes(ops):
    x, w = randn(3, 32), randn(32, 4).t()
    tolerance = {"atol": 1e-3, "rtol": 1e-3}
    first = ops.project(x, w)
    assert_close(first, x @ w.t(), **tolerance)
    w.data.mul_(2)  # PyTorch does not count this as a change.
    assert_close(ops.project(x, w), first)
    w.add_(1)
    assert_close(ops.project(x, w), x @ w.t(), **tolerance)
    with torch.inference_mode():
        unversioned = randn(4, 32)
        ops.project(x, unversioned)
        unversioned.add_(1)
        assert_close(ops.project(x, unversioned), x @ unversioned.t(), **tolerance)


def test_a_weight_is_not_kept_alive_or_mistaken_for_the_next(ops):
    x = randn(3, 32)
    for _ in range(5):
        w = randn(4, 32)
        assert_close(ops.project(x, w), x @ w.t(), atol=1e-3, rtol=1e-3)
        reference = weakref.ref(w)
        del w
        gc.collect()
        assert reference() is None


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda ops: ops.scale(randn(2, 65), 1.0), "1..64"),
        (lambda ops: ops.scale(randn(2, 8).half(), 1.0), "f16"),
        (lambda ops: ops.scale(randn(2, 8).double(), 1.0), "'x' has a type that no spec can have"),
        (lambda ops: ops.scale(randn(2, 8), 1.0, randn(1, 8)), "'gain' must have 1 axes"),
        (lambda ops: ops.scale.out(randn(2, 8), 1.0, y=randn(3, 8)), "'y' has the tokens"),
        (lambda ops: ops.accumulate(randn(2, 3, 8), randn(3, 2, 8)), "'more' has the tokens"),
        (lambda ops: ops.accumulate(randn(2, 9), randn(2, 8)), "'total' must end in the axes"),
        (lambda ops: ops.accumulate(randn(8).expand(2, 8), randn(2, 8)), "the same memory"),
        (lambda ops: ops.project(randn(2, 32), randn(4, 32).half()), "'w' must be f32"),
        (lambda ops: ops.project(None, randn(4, 32)), "'x' must be a tensor"),
        (lambda ops: ops.count(300, 3, torch.int32, 2, torch.device(DEVICE)), "does not fit i8"),
    ],
)
def test_a_bad_call_is_refused(ops, call, message):
    with pytest.raises(RuntimeError, match=message):
        call(ops)


def test_opcheck(ops):
    x = randn(2, 3, 8)
    torch.library.opcheck(ops.scale.default, (x, 2.0, randn(8)))
    torch.library.opcheck(ops.scale.out, (x, 2.0), {"y": torch.empty_like(x)})
    torch.library.opcheck(ops.accumulate.default, (x.clone(), x))
    torch.library.opcheck(ops.project.default, (randn(3, 32), randn(4, 32)))
    torch.library.opcheck(ops.count.default, (5, 3, torch.int64, 2, torch.device(DEVICE)))


def test_one_compiled_graph_serves_every_token_count(ops):
    def layer(x, w):
        y, _ = ops.scale(x, 2.0)
        total = ops.project(y, w).repeat(1, 1, 2)
        ops.accumulate(total, x[..., :8])
        ops.scale.out(x + 1, 3.0, y=y)
        return total, y

    compiled, w = torch.compile(layer, fullgraph=True), randn(4, 32)
    x = randn(2, 3, 32)
    torch._dynamo.mark_dynamic(x, 1)
    assert_close(compiled(x, w), layer(x, w))
    with torch.compiler.set_stance("fail_on_recompile"):
        x = randn(2, 7, 32)
        assert_close(compiled(x, w), layer(x, w))


@pytest.mark.skipif(DEVICE != "cuda", reason="no CUDA device")
@pytest.mark.parametrize("is_warm", [False, True])
def test_a_graph_replays_the_calls(ops, is_warm):
    x, w = randn(3, 32), randn(4, 32)
    ops.project(ops.scale(x, 2.0)[0], w if is_warm else w.clone())
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        y = ops.project(ops.scale(x, 2.0)[0], w)
    x.normal_()
    graph.replay()
    assert_close(y, 2 * x @ w.t(), atol=1e-3, rtol=1e-3)


class TestCache:
    @pytest.fixture(autouse=True)
    def cache(self, tmp_path, monkeypatch):
        monkeypatch.setenv("KGEN_CACHE", str(tmp_path / "a cache, with 'marks'"))
        return Path(os.environ["KGEN_CACHE"])

    @staticmethod
    def added(spec, **options):
        return kgen.load(spec, targets="cpu", **options).add(torch.zeros(1)).item()

    @staticmethod
    def start(spec):
        code = f"import kgen, torch; print(kgen.load({spec!r}).add(torch.zeros(1)).item())"
        return subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True)

    def test_it_follows_defines_and_imports(self, tmp_path, monkeypatch):
        spec, library = tmp_path / "add.kgen", tmp_path / "more.kgen"
        spec.write_text('import "more.kgen"\n' + ADDS.format("more(x)"))
        for more in (10, 20):
            library.write_text(f"def more(x) {{\n return x + {more}\n}}\n")
            assert self.added(spec) == 1 + more
        assert self.added(spec, defines={"N": 5}) == 25
        monkeypatch.setenv("CXX", "no-such-compiler")
        assert self.added(spec) == 21
        with pytest.raises(kgen.Error, match="'no-such-compiler', which is not there"):
            self.added(spec, defines={"N": 6})

    def test_a_name_is_not_given_twice(self):
        assert self.added(ADDS.format(1), namespace="taken") == 2
        assert self.added(ADDS.format(1), namespace="taken") == 2
        with pytest.raises(kgen.Error, match=r"torch\.ops\.taken\.add is already another op"):
            self.added(ADDS.format(2), namespace="taken")

    def test_processes_share_it_and_survive_each_other(self, cache):
        spec = ADDS.format(3)
        killed = self.start(spec)
        while killed.poll() is None and not list(cache.glob("*/partial-*")):
            time.sleep(0.001)
        killed.kill()
        assert killed.wait() == -signal.SIGKILL
        assert [each.communicate()[0] for each in [self.start(spec), self.start(spec)]] == [
            "4.0\n"
        ] * 2
        (library,) = cache.glob("*/*.so")
        library.write_bytes(library.read_bytes()[:2000])
        assert self.start(spec).communicate()[0] == "4.0\n"

    def test_errors_carry_the_compilers_message(self):
        with pytest.raises(kgen.Error, match=r"spec\.kgen:4:14: error: .*'z'"):
            self.added(ADDS.format("z"))
        with pytest.raises(kgen.Error, match="sub"):
            self.added(ADDS.format(1), kernels=["sub"])
