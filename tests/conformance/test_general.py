"""What holds for every kernel.

The interpreter judges one call on a few tokens. Every other call is made of those tokens, and must
give their outputs bit for bit, so it is as right as they are. Where tokens depend on each other,
the interpreter judges every call.
"""

from functools import cache, partial

import abi
import numpy as np
import pytest
from calls import Call, Layout, assert_same_bits
from outcomes import inapplicable
from samples import STYLES, Pick, bytes_per_token, sample, select, token_count


@cache
def reference(kernel, style):
    return kernel.run(sample(kernel.tensors, style), token_count(kernel.tensors))


class Batch:
    """`count` of the judged tokens, repeated as needed, and what they must give."""

    def __init__(self, kernel, judge, count, style="edge", first=0):
        self.kernel = kernel
        self.judge = judge
        self.count = count
        self.pick = Pick(style, count, 0 if kernel.library.positional else first)
        self.inputs = self.pick.inputs(kernel.tensors)

    def call(self, **options):
        return Call(self.kernel, self.inputs, self.count, **options)

    def verify(self, outputs, context):
        kernel = self.kernel
        if not kernel.library.tokens_are_apart:
            self.judge(kernel, self.pick, outputs)
            return
        # A kernel that reads row() may treat a token otherwise at another place.
        comparable = slice(token_count(kernel.tensors) if kernel.library.positional else None)
        order = self.pick.order(kernel.tensors)[comparable]
        want = select(kernel.tensors, reference(kernel, self.pick.style), order)
        got = select(kernel.tensors, outputs, comparable)
        assert_same_bits(got, want, f"T={self.count}, {context}")

    def check(self, context="dense", **options):
        self.verify(self.kernel.run(self.inputs, self.count, **options), context)


@pytest.fixture
def batch_of(kernel, judge):
    return partial(Batch, kernel, judge)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.few_plans
def test_accuracy(kernel, style, judge):
    judge(kernel, Pick(style, token_count(kernel.tensors)), reference(kernel, style))


@pytest.mark.few_plans
def test_optional_tensors_may_be_left_out(kernel, judge):
    pick = Pick("random", 5, omits_optional=True)
    if not (omitted := pick.omitted(kernel.tensors)):
        inapplicable("nothing is optional")
    if all(tensor.name in omitted for tensor in kernel.tensors if tensor.written):
        inapplicable("no output is left")
    judge(kernel, pick, kernel.run(pick.inputs(kernel.tensors), pick.count, without=omitted))


def test_transposed_tensors(kernel, batch_of):
    if not any(tensor.strided for tensor in kernel.tensors):
        inapplicable("nothing is strided")
    batch_of(37, "random").check("transposed", layout=Layout(padding=1, transposed=True))


def test_token_counts(kernel, batch_of):
    """With both sides of each change of plan."""
    size = bytes_per_token(kernel.tensors)
    counts = {0, 1, 2, 8, 17, 129}
    most_bytes = 16 << 20 if kernel.library.tokens_are_apart else 1 << 20
    counts |= {count for count in (512, 4096) if count * size < most_bytes}
    for plan in kernel.plans:
        if plan.max_tokens < 2**20 and plan.max_tokens * size < 512 << 20:
            counts |= {plan.max_tokens, plan.max_tokens + 1}
    for count in sorted(counts):
        batch_of(count, first=count).check()


@pytest.mark.parametrize(
    "layout",
    [Layout(padding=1, round_rows_to=64), Layout(padding=3, misalignment=1)],
    ids=["padded", "misaligned"],
)
def test_layouts(kernel, batch_of, layout):
    for count in (1, 37):
        batch_of(count, "random").check(str(layout), layout=layout)


@pytest.mark.sanitizer
def test_every_plan_gives_the_same_bits(kernel, batch_of):
    for index, plan in enumerate(kernel.plans):
        layout = kernel.layout_for(plan)
        for count, style in ((1, "random"), (37, "edge")):
            context = f"plan {index} ({plan.schedule.decode()})"
            batch_of(count, style).check(context, plan=plan, layout=layout)


@pytest.mark.targets("cuda")
@pytest.mark.sanitizer
def test_clusters_take_many_rounds(kernel, batch_of):
    """So many that each of a group's mailboxes fills for a third time."""
    if kernel.variant.name != b"sm90a":
        inapplicable("only sm90a has clusters")
    batch_of(1501).check()


@pytest.mark.few_plans
def test_workspace_needs_no_clearing(kernel, batch_of):
    """Every other test fills it with NaN."""
    batch_of(3, "random").check("zeroed workspace", workspace_byte=0)


def test_a_stride_of_zero_broadcasts(kernel):
    if any(tensor.written and tensor.extent == "table" for tensor in kernel.tensors):
        inapplicable("equal tokens would write the same rows of a table")
    count = 5
    inputs = sample(kernel.tensors, "random")
    want = kernel.run(select(kernel.tensors, inputs, [0] * count), count)
    shifted = select(kernel.tensors, inputs, np.arange(count))
    read = [tensor for tensor in kernel.tensors if tensor.per_token and tensor.role == "in"]
    mixed = select(kernel.tensors, inputs, [0] * count) | {t.name: shifted[t.name] for t in read}
    with Call(kernel, mixed, count) as call:
        for tensor in read:
            call.store(tensor.offset + 8, "q", 0)
        call.launch()
        assert_same_bits(call.outputs(), want)


@pytest.mark.targets("cpu")
def test_threads(kernel, batch_of):
    for count in (1, 5, 129):
        batch = batch_of(count)
        with batch.call() as call:
            call.launch(kernel.device.threads)
            batch.verify(call.outputs(), "3 threads")


@pytest.mark.targets("xpu", "cuda")
@pytest.mark.few_plans
def test_a_replayed_graph_follows_its_inputs(kernel, batch_of):
    first, second = batch_of(3, "random"), batch_of(3, "random", first=5)
    with first.call() as call:
        with kernel.device.capture() as replay:
            call.enqueue()
        for batch in (first, second):
            for tensor in kernel.tensors:
                if tensor.per_token or tensor.written:
                    call.set(tensor, batch.inputs.get(tensor.name))
            replay()
            batch.verify(call.outputs(), "replayed")


def feedback_of(kernel):
    """An input and an output that can change places, or a tensor updated in place, twice."""
    rows = [tensor for tensor in kernel.tensors if tensor.per_token]
    pairs = (
        (source, result)
        for source in rows
        for result in rows
        if source.role != "out" and result.written and (source is result or result.role == "out")
        if (source.type, source.shape, source.strided)
        == (result.type, result.shape, result.strided)
    )
    return max(pairs, key=lambda pair: pair[0].elements, default=None)


@pytest.mark.targets("cuda")
@pytest.mark.parametrize("count", [3, 600])
def test_a_call_that_starts_early_waits_for_its_inputs(kernel, batch_of, count):
    pair = feedback_of(kernel)
    if not pair or not kernel.library.tokens_are_apart:
        inapplicable("no output of this kernel can be its input")

    def rounds(call, issue):
        addresses = [call.buffers[tensor.name].address for tensor in pair]
        for _ in range(6):
            issue()
            addresses.reverse()
            for tensor, address in zip(pair, addresses, strict=True):
                call.store(tensor.offset, "Q", address)

    batch = batch_of(count, "random")
    with batch.call() as waited, batch.call() as queued:
        rounds(waited, waited.launch)
        with kernel.device.capture() as replay:
            rounds(queued, queued.enqueue)
        replay()
        for name, buffer in waited.buffers.items():
            assert np.array_equal(queued.buffers[name].download(), buffer.download()), name


def test_a_short_workspace_or_an_unpacked_weight_is_refused(kernel, batch_of):
    batch = batch_of(2)
    plan = kernel.plans[-1]
    with batch.call(plan=plan) as call:
        good = bytes(call.args)
        faults = [
            (tensor.offset + 8, 1, abi.ERROR_WEIGHT)
            for tensor in kernel.tensors
            if tensor.role == "weight"
        ]
        if call.workspace.size:
            offset = kernel.descriptor.workspace_offset
            faults.append((offset, 0, abi.ERROR_WORKSPACE))
            faults.append((offset + 8, call.workspace.size - 1, abi.ERROR_WORKSPACE))
        for offset, value, status in faults:
            call.store(offset, "Q", value)
            with pytest.raises(abi.KgenError) as refusal:
                call.launch()
            assert refusal.value.status == status
            call.args[:] = good
        call.launch()
        batch.verify(call.outputs(), "after refused calls")
