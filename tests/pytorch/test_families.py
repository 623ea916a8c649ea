"""Ops whose tensors choose among lists and ranges, and may be strided or left out."""

import pytest

torch = pytest.importorskip("torch")
assert_close = torch.testing.assert_close


def normed(x):
    return (x.float() * x.float().square().mean(1, keepdim=True).rsqrt()).to(x.dtype)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("width", [1, 37, 512])
def test_shapes_and_types_choose_the_case(ops, device, dtype, width):
    x = torch.randn(5, width, device=device).to(dtype)
    assert_close(ops.any_norm(x, None), (normed(x), x.amax(1).float()))
    assert_close(ops.any_norm(x, torch.full_like(x[0], 2))[0], 2 * normed(x))


def test_a_transposed_input_and_an_output_that_is_left_out(ops, device):
    x = torch.randn(40, 6, device=device).T[:, ::2]
    y, peak = ops.any_norm(x, None, with_peak=False)
    assert_close(y, normed(x))
    assert peak.numel() == 0


def test_a_table_is_written_in_place(ops, device):
    whole = torch.zeros(4, 9, device=device)
    rows, slot = torch.randn(3, 5, device=device), torch.tensor([2, -1, 0], device=device)
    assert ops.append(rows, slot, whole[:, 2:7], 3).tolist() == [1, 0, 1]
    want = torch.zeros_like(whole)
    want[[2, 0], 2:7] = rows[[0, 2]]
    assert_close(whole, want)
    assert ops.append(rows[:0], slot[:0], whole[:, 2:7], BINS=2).tolist() == [0, 0]


def test_each_case_packs_its_own_weight(ops, device):
    packed = {}
    for width in (64, 128):
        x, w = torch.randn(2, 2, width, device=device)
        packed[width] = ops.either_width_pack_w(w)
        assert_close(ops.either_width(x, packed[width]), x @ w.T, rtol=5e-5, atol=1e-4)
    with pytest.raises(RuntimeError, match="'w'"):
        ops.either_width(x, packed[64])


def test_small_floats_have_pytorchs_bits(ops, device):
    x = torch.tensor([[0.75, 1.5, 3.0, 5.0], [0.4, 1.125, 1.375, 100.0]], device=device)
    e5m2, e8m0, e2m1 = ops.small_floats(x)
    for got, dtype in ((e5m2, torch.float8_e5m2), (e8m0, torch.float8_e8m0fnu)):
        assert got.dtype == dtype
        assert got.view(torch.uint8).tolist() == x.to(dtype).view(torch.uint8).tolist()
    assert e2m1.dtype == torch.float4_e2m1fn_x2
    assert e2m1.view(torch.uint8).tolist() == [[0x32, 0x65], [0x21, 0x73]]


@pytest.mark.parametrize(
    ("x", "gain", "cause"),
    [
        (torch.ones(2, 513), None, r"'x'.*1\.\.512"),
        (torch.ones(2, 8), torch.ones(9), "'gain'"),
        (torch.ones(2, 8), torch.ones(8).bfloat16(), "'gain'"),
        (torch.ones(2, 8).half(), None, "'x'.*f32, bf16"),
    ],
)
def test_tensors_that_fit_no_case_are_named(ops, x, gain, cause):
    with pytest.raises(RuntimeError, match=cause):
        ops.any_norm(x, gain)


def test_a_table_that_overlaps_itself_is_refused(ops):
    with pytest.raises(RuntimeError, match=r"'cache'.*overlap"):
        ops.append(torch.ones(1, 5), torch.tensor([0]), torch.zeros(5).expand(4, 5), 1)


def test_they_compile_whole(ops, device):
    def step(x, slot, cache):
        return ops.append(ops.any_norm(x, None)[0], slot, cache, 2)

    compiled = torch.compile(step, fullgraph=True, backend="aot_eager")
    for width in (8, 24):
        x, cache = torch.randn(2, width, device=device), torch.zeros(2, width, device=device)
        assert compiled(x, torch.tensor([1, 0], device=device), cache).tolist() == [1, 1]
        assert_close(cache, normed(x).flip(0))
