"""A backward pass through an op is an error, and the forward pass works all the same."""

import pytest

torch = pytest.importorskip("torch")


def add_norm(ops, x, residual):
    return ops.add_norm(x.bfloat16(), residual)


def through_inout(ops, x):
    residual = 2 * x
    add_norm(ops, torch.ones_like(x), residual)
    return residual


def from_input_into_inout(ops, x):
    residual = torch.zeros_like(x)
    add_norm(ops, x, residual)
    return residual + x


def through_out(ops, x):
    return add_norm(ops, torch.ones_like(x), 2 * x) + x


def through_the_base_of_a_view(ops, x):
    wide = torch.cat([x, x], 1)
    add_norm(ops, torch.ones_like(x), wide[:, 64:])
    return wide


def through_another_view(ops, x):
    residual = 2 * x
    earlier = residual.flatten()
    add_norm(ops, torch.ones_like(x), residual)
    return earlier


def without_any_out(ops, x):
    rows = torch.zeros_like(x[:, :4]).half()
    ops.look_up(rows, torch.zeros_like(x[:, 0]).long(), x[:, :4].contiguous())
    return rows + x[:, :4]


def through_the_second_inout(ops, x):
    first, second = 2 * x[:, :4], torch.zeros_like(x[:, :4])
    ops.exchange(first, second)
    return second + x[:, :4]


def without_any_inout(ops, x):
    return ops.top(x[:, :24], torch.zeros_like(x[0, :24]), 2.0)[0] + x[:, :3]


PATHS = [
    through_inout,
    from_input_into_inout,
    through_out,
    through_the_base_of_a_view,
    through_another_view,
    without_any_out,
    through_the_second_inout,
    without_any_inout,
]


def prepared(function, backend, **options):
    torch.compiler.reset()
    if not backend:
        return function
    return torch.compile(function, fullgraph=True, backend=backend, **options)


def assert_refused(result):
    with pytest.raises(RuntimeError, match=r"kgen::\w+ has no backward"):
        result.sum().backward()


@pytest.mark.parametrize("backend", [None, "aot_eager"])
@pytest.mark.parametrize("path", PATHS)
def test_every_path(ops, device, path, backend):
    x = torch.randn(5, 64, device=device, requires_grad=True)
    result = prepared(lambda x: path(ops, x), backend)(x)
    assert torch.equal(result, path(ops, x.detach()))
    assert_refused(result)
    assert x.grad is None


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_an_inout_that_is_a_compiled_functions_argument(ops, device, backend):
    step = prepared(lambda x, residual: ops.add_norm(x, residual), backend, dynamic=True)
    for tokens in (5, 9):
        leaf = torch.randn(tokens, 64, device=device, requires_grad=True)
        residual = 2 * leaf
        step(torch.ones_like(leaf).bfloat16(), residual)
        assert torch.equal(residual, 2 * leaf + 1)
        assert_refused(residual)


def test_a_leaf_that_needs_a_gradient_is_updated_only_without_autograd(ops, device):
    leaf = torch.zeros(5, 64, device=device, requires_grad=True)
    with pytest.raises(RuntimeError, match=r"leaf .* in-place"):
        add_norm(ops, torch.ones_like(leaf), leaf)
    assert not leaf.any()
    with torch.no_grad():
        assert not add_norm(ops, torch.ones_like(leaf), leaf).requires_grad
    assert leaf.all()


def test_an_inout_that_another_op_has_saved(ops, device):
    x, residual = torch.randn(2, 5, 64, device=device)
    product = x.clone().requires_grad_() * residual
    add_norm(ops, x, residual)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.sum().backward()


@pytest.mark.parametrize("backend", [None, "aot_eager"])
def test_gradients_that_pass_no_op_are_right(ops, device, backend):
    def picked(logits):
        ids = ops.top(logits, torch.zeros_like(logits[0]), 1.0)[1]
        return logits.gather(1, ids.long())

    logits = torch.randn(5, 24, device=device, requires_grad=True)
    prepared(picked, backend)(logits).sum().backward()
    assert torch.equal(logits.grad.bool(), logits >= logits.topk(3).values[:, -1:])


def test_forward_mode_and_transforms(ops, device):
    x = torch.randn(5, 64, device=device)
    forward = torch.autograd.forward_ad
    with forward.dual_level(), pytest.raises(RuntimeError, match="'residual' has a forward-mode"):
        through_inout(ops, forward.make_dual(x, x))
    with pytest.raises(RuntimeError, match="functorch"):
        torch.func.grad(lambda x: through_inout(ops, x).sum())(x)
