"""Each way to select, against NumPy, on rows whose ties and special values take its rare paths."""

import numpy as np
import pytest
from catalogue import CHOSEN, IN_GROUPS, PICKS, PICKS_IN_ROUNDS
from numpy.testing import assert_array_equal

on = pytest.mark.builds
SPECIAL = [np.nan, -np.nan, -np.inf, -1.0, -0.0, 0.0, 1.0, np.inf]


def hard_rows(length):
    """Shuffled, so that easy and hard rows share a subgroup."""
    random = np.random.RandomState(length)
    rows = [random.standard_normal(length) for _ in range(16)]
    rows += [np.arange(length), -np.arange(length)]
    rows += [random.choice(SPECIAL[:count], length) for count in range(1, len(SPECIAL) + 1)]
    # From a few ties at the top to more than any buffer of candidates holds, apart and in a run.
    for count in range(2, min(length, 70)):
        apart, together = random.standard_normal((2, length))
        apart[random.choice(length, count, replace=False)] = 9
        together[random.randint(length - count) :][:count] = random.choice([8, 9], count)
        rows += [apart, together]
    for count in range(min(length, 10)):
        few_numbers = random.choice(SPECIAL[:2], length)
        few_numbers[random.choice(length, count, replace=False)] = random.choice(SPECIAL[2:], count)
        rows.append(few_numbers)
    return random.permutation(np.array(rows, np.float32))


def best(x, k):
    """NumPy also puts NaN last, and ties the zeros."""
    return np.argsort(-x, axis=-1, kind="stable")[..., :k]


def is_among(ids, length):
    return (ids[..., None] == np.arange(length)).any(axis=-2)


@on(*PICKS)
@pytest.mark.sanitizer
def test_picks_are_in_order(kernel):
    x = hard_rows(kernel.tensors[0].elements)
    ids = kernel.values(len(x), x=x)["ids"]
    assert_array_equal(ids, best(x, ids.shape[1]))


@on(*PICKS_IN_ROUNDS)
@pytest.mark.sanitizer
def test_each_round_of_a_repeat_picks_afresh(kernel):
    x = hard_rows(256)
    want = np.zeros(6, int)
    for sign in (1, -1, 1):
        want = 256 * want + best(sign * x, 6)
    assert_array_equal(kernel.values(len(x), x=x)["ids"], want)


@on(*CHOSEN)
def test_the_set_of_picks_follows_their_order(kernel):
    length = kernel.tensors[0].elements
    x = np.vstack([hard_rows(length), np.random.RandomState(0).choice(SPECIAL, (64, length))])
    assert_array_equal(kernel.values(len(x), x=x)["kept"], is_among(best(x, 4), length))


@on(*IN_GROUPS)
@pytest.mark.sanitizer
def test_groups_are_ranked_by_their_best_two(kernel):
    groups, size = kernel.tensors[0].shape
    x = hard_rows(groups * size).reshape(-1, groups, size)
    got = kernel.values(len(x), x=x)
    with np.errstate(invalid="ignore"):
        merit = np.take_along_axis(x, best(x, 2), -1).sum(-1)
    assert_array_equal(got["merit"], merit)
    masked = np.where(is_among(best(merit, 4), groups)[..., None], x, -np.inf)
    assert_array_equal(got["ids"], best(masked.reshape(len(x), -1), 8))
