"""Statistics over logits: the twins of logits.kgen."""

import torch
from torch import Tensor

from ..common import BF16, F32, Outputs, between, twin, vocabulary


@twin(logits=vocabulary(152064, BF16), temperature=between(0.6, 1.2))
def entropy(logits: Tensor, temperature: Tensor) -> Outputs:
    logprobs = (logits / temperature[:, None]).log_softmax(-1)
    return (-(logprobs.exp() * logprobs).sum(-1),)


@twin(logits=vocabulary(131072), min_p=between(0.02, 0.1))
def min_p_filter(logits: Tensor, min_p: Tensor) -> Outputs:
    probs = logits.softmax(-1)
    kept = torch.where(probs >= min_p[:, None] * probs.amax(-1, keepdim=True), probs, 0.0)
    return (kept / kept.sum(-1, keepdim=True),)


@twin(
    logits=vocabulary(256000, BF16),
    temperature=between(0.6, 1.2),
    noise=lambda tokens: torch.empty(tokens, 256000, dtype=F32).exponential_(),
)
def softcap_sample(logits: Tensor, temperature: Tensor, noise: Tensor) -> Outputs:
    capped = 30.0 * torch.tanh(logits.float() / 30.0)
    return (((capped / temperature[:, None]).softmax(-1) / noise).argmax(-1),)
