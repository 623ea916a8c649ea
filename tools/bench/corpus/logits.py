"""Statistics over logits: the twins of logits.kgen."""

import torch
from torch import Tensor

from .common import BF16, F32, Outputs, between, indices, twin, vocabulary


@twin(logits=vocabulary(128256, BF16))
def log_softmax(logits: Tensor) -> Outputs:
    return (logits.log_softmax(-1, dtype=F32),)


@twin(logits=vocabulary(151936, BF16), token=indices(151936))
def token_logprob(logits: Tensor, token: Tensor) -> Outputs:
    chosen = logits.gather(-1, token[:, None])
    logprob = chosen[:, 0] - logits.float().logsumexp(-1)
    return logprob, (logits >= chosen).sum(-1, dtype=torch.int32)


@twin(logits=vocabulary(201088, BF16))
def greedy_token(logits: Tensor) -> Outputs:
    return (logits.argmax(-1),)


@twin(logits=vocabulary(129280))
def top_logprobs(logits: Tensor) -> Outputs:
    best, ids = logits.topk(20)
    return best - logits.logsumexp(-1, keepdim=True), ids.int()


@twin(
    logits=vocabulary(32064),
    in_prompt=lambda tokens: torch.rand(tokens, 32064) < 0.02,
    counts=lambda tokens: torch.randint(-300, 4, (tokens, 32064), dtype=torch.int32).clamp_(min=0),
    repetition=between(1.0, 1.3),
    frequency=between(0.0, 0.5),
    presence=between(0.0, 1.5),
)
def penalties(
    logits: Tensor,
    in_prompt: Tensor,
    counts: Tensor,
    repetition: Tensor,
    frequency: Tensor,
    presence: Tensor,
) -> Outputs:
    emitted = counts > 0
    factor = torch.where(in_prompt | emitted, repetition[:, None], 1.0)
    damped = torch.where(logits > 0, logits / factor, logits * factor)
    return (damped - frequency[:, None] * counts - presence[:, None] * emitted,)


@twin(teacher=vocabulary(50257, BF16), student=vocabulary(50257, BF16))
def kl_divergence(teacher: Tensor, student: Tensor) -> Outputs:
    p, q = teacher.log_softmax(-1, dtype=F32), student.log_softmax(-1, dtype=F32)
    return ((p.exp() * (p - q)).sum(-1),)
