"""torch.ops.kgen on each device that is here."""

import threading

import pytest

torch = pytest.importorskip("torch")
assert_close = torch.testing.assert_close

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")


def top_reference(logits, bias, scale):
    ids = (logits + bias).topk(3).indices
    return logits.gather(1, ids) * scale, ids.int()


def top_inputs(device, tokens=9):
    return torch.randn(tokens, 24, device=device), torch.randn(24, device=device), 2.0


def project_inputs(ops, device, tokens=5):
    """The op's arguments, and a function that gives its result for an x."""
    left, right = torch.randn(2, 8, 4096, device=device) / 64
    x = torch.randn(tokens, 2, 2048, device=device)
    arguments = x, ops.project_pack_left(left), ops.project_pack_right(right)
    return arguments, lambda x: (x.flatten(1).double() @ (left - right).double().T).float()


def assert_product(got, want):
    assert_close(got, want, rtol=5e-5, atol=1e-4)


@pytest.mark.parametrize("tokens", [0, 1, 1000])
def test_results(ops, device, tokens):
    inputs = top_inputs(device, tokens)
    assert_close(ops.top(*inputs), top_reference(*inputs))


def test_padded_and_broadcast_rows(ops, device):
    logits, bias, scale = top_inputs(device)
    padded = torch.full([9, 31], 1e9, device=device)[:, 3:27].copy_(logits)
    assert_close(ops.top(padded, bias, scale=scale), top_reference(logits, bias, scale))
    repeated = logits[:1].expand(9, 24)
    assert_close(ops.top(repeated, bias, scale), top_reference(repeated, bias, scale))


def test_in_place(ops, device):
    assert "Tensor(a1!) residual" in str(ops.add_norm.default._schema)
    x, residual = torch.randn(5, 64, device=device).bfloat16(), torch.randn(5, 64, device=device)
    total, version = residual + x, residual._version
    assert_close(ops.add_norm(x, residual), torch.rms_norm(total, [64], eps=1e-6))
    assert_close(residual, total)
    assert residual._version > version
    with torch.inference_mode():
        residual = torch.zeros(5, 64, device=device)
        ops.add_norm(x, residual)
        assert_close(residual, x.float())


@pytest.mark.parametrize(
    "part", [lambda q: q[..., 4:], lambda q: q[..., ::2], lambda q: q.view(3, 4, 4)[..., :2].mT]
)
def test_the_advice_for_an_inout_that_is_not_dense_is_safe(ops, device, part):
    q = torch.randn(3, 2, 8, device=device)
    want = q.clone()
    with pytest.raises(RuntimeError, match=r"'q' must be dense.*back with \.copy_") as refusal:
        ops.double_heads(part(q))
    assert "pass .contiguous()" not in str(refusal.value)
    assert torch.equal(q, want)

    dense = part(q).contiguous()
    ops.double_heads(dense)
    part(q).copy_(dense)
    part(want).mul_(2)
    assert torch.equal(q, want)


def test_table_of_any_height(ops, device):
    for height in (3, 50):
        table, x = torch.randn(height, 4, device=device), torch.ones(2, 4, device=device).half()
        assert ops.look_up(x, torch.tensor([height - 1, height], device=device), table) is None
        assert_close(x, torch.stack([table[-1], 0 * table[-1]]).half())


def test_kernel_without_tensor_inputs(ops, device):
    index = ops.count(10, True, 3, torch.device(device))
    assert (index.tolist(), index.device.type) == ([11, 13, 15], device)
    with pytest.raises(RuntimeError, match=r"'first' is 4294967296, which does not fit i32"):
        ops.count(2**32, True, 3, torch.device(device))


def test_narrow_types(ops, device):
    small, halved, positive = ops.narrow(torch.tensor([[0, 3, 16, 240]], device=device).byte())
    assert (small.dtype, small.float().tolist()) == (torch.float8_e4m3fn, [[0, 3, 16, 240]])
    assert (halved.dtype, halved.tolist()) == (torch.int8, [[0, 1, 8, 120]])
    assert positive.tolist() == [[False, True, True, True]]


def test_packed_weights(ops, device):
    (x, left, right), reference = project_inputs(ops, device)
    assert_product(ops.project(x, left, right), reference(x))
    assert_product(ops.project(x, left.clone(), right), reference(x))
    with pytest.raises(RuntimeError, match=r"'left' must be packed first.*project_pack_left"):
        ops.project(x, torch.zeros(8, 4096, device=device), right)
    with pytest.raises(RuntimeError, match="'left' was packed for another"):
        ops.project(x, right, left)
    with pytest.raises(RuntimeError, match=r"'left' must have the shape \[8, 4096\]"):
        ops.project_pack_left(torch.zeros(4096, 8, device=device))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda logits: logits.double(), "'logits' must be Float, but is Double"),
        (
            lambda logits: logits[:, :23],
            r"'logits' must have the shape \[T, 24\], but has \[9, 23\]",
        ),
        (lambda logits: logits[0], r"'logits' must have the shape \[T, 24\]"),
        (lambda logits: logits.T.contiguous().T, "'logits' must be dense within.*contiguous"),
        (lambda logits: logits.to("meta"), "'bias' is on .* before it are on meta"),
        (lambda logits: None, "'logits' must be a tensor"),
    ],
)
def test_wrong_arguments(ops, device, spoil, message):
    logits, bias, scale = top_inputs(device)
    with pytest.raises(RuntimeError, match=message):
        ops.top(spoil(logits), bias, scale)


def test_wrong_rows(ops, device):
    x, residual = torch.zeros(5, 64, device=device).bfloat16(), torch.zeros(4, 64, device=device)
    with pytest.raises(RuntimeError, match=r"'residual' has 4 tokens, but .* 5"):
        ops.add_norm(x, residual)
    with pytest.raises(RuntimeError, match=r"residual.*stride|stride.*residual"):
        ops.add_norm(x, residual[:1].expand(5, 64))


def test_variant(ops, device):
    assert ops.top_variant(torch.device(device)).startswith(f"{device}:")
    assert ops.top_variant(torch.device("mps")) == ""


def test_any_thread_count_gives_the_same_bits(ops):
    arguments, _ = project_inputs(ops, "cpu", tokens=300)
    results, before = [], torch.get_num_threads()
    for threads in (1, 3):
        torch.set_num_threads(threads)
        results.append(ops.project(*arguments))
    torch.set_num_threads(before)
    assert torch.equal(*results)


def test_new_thread(ops, device):
    inputs, results = top_inputs(device), []
    thread = threading.Thread(target=lambda: results.extend(ops.top(*inputs)))
    thread.start()
    thread.join()
    assert_close(tuple(results), top_reference(*inputs))


def test_pytorchs_own_checks(ops, device):
    """The schema against the behaviour, Meta against the device, and tracing."""
    x, residual = torch.randn(5, 64, device=device).bfloat16(), torch.randn(5, 64, device=device)
    torch.library.opcheck(ops.top, top_inputs(device))
    torch.library.opcheck(ops.add_norm, (x, residual))
    torch.library.opcheck(ops.project, project_inputs(ops, device)[0])
    torch.library.opcheck(ops.project_pack_left, (torch.randn(8, 4096, device=device),))


def test_compile_as_one_graph_for_any_token_count(ops, device):
    (_, left, right), _ = project_inputs(ops, device)
    bias = torch.randn(24, device=device)

    # Only kgen's ops and views, so that Inductor has no C++ of its own to build.
    def step(x, wide, residual):
        y = ops.add_norm(x, residual)
        return *ops.top(y[:, :24], bias, 2.0), ops.project(wide, left, right)

    torch.compiler.reset()
    compiled = torch.compile(step, fullgraph=True, dynamic=True)
    for tokens in (5, 40):
        x = torch.randn(tokens, 64, device=device).bfloat16()
        wide, residual = torch.randn(tokens, 2, 2048, device=device), torch.randn_like(x.float())
        eager_residual = residual.clone()
        with torch._dynamo.config.patch(error_on_recompile=True):
            assert_close(compiled(x, wide, residual), step(x, wide, eager_residual), rtol=0, atol=0)
        assert torch.equal(residual, eager_residual)


@needs_cuda
def test_weight_moved_to_another_device(ops):
    (x, left, right), _ = project_inputs(ops, "cpu")
    with pytest.raises(RuntimeError, match="'left' was packed for another"):
        ops.project(x.cuda(), left.cuda(), right.cuda())


@needs_cuda
def test_current_stream(ops):
    logits, bias, scale = top_inputs("cuda")
    late = torch.zeros_like(logits)
    ops.top(late, bias, scale)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        late.copy_(logits)
        got = ops.top(late, bias, scale)
        assert not torch.cuda.current_stream().query(), "the op waited for the device"
    torch.cuda.synchronize()
    assert_close(got, top_reference(logits, bias, scale))


@needs_cuda
def test_cuda_graph_follows_inputs_and_repacked_weights(ops):
    (x, left, right), reference = project_inputs(ops, "cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = ops.project(x, left.clone(), right)
    x.normal_()
    graph.replay()
    assert_product(y, reference(x))

    (_, new_left, new_right), reference = project_inputs(ops, "cuda")
    left.copy_(new_left)
    right.copy_(new_right)
    graph.replay()
    assert_product(y, reference(x))


@needs_cuda
def test_compile_with_cuda_graphs(ops):
    (x, left, right), reference = project_inputs(ops, "cuda")
    compiled = torch.compile(
        lambda x: 2 * ops.project(x + 1, left, right), fullgraph=True, mode="reduce-overhead"
    )
    for _ in range(4):
        assert_product(compiled(x.normal_()) / 2, reference(x + 1))
