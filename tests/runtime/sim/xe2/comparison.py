"""Whether an output is one that OpenCL allows, given the reference's."""

import numpy as np
from catalogue import SLOT

SHOWN = 8


def bits(values):
    return values.view(f"u{values.itemsize}")


def within_ulps(actual, expected, ulps):
    limits = np.finfo(expected.dtype)
    # An infinity is the step after the largest number.
    beyond = 2.0**limits.maxexp
    actual, expected = (np.clip(x.astype("f8"), -beyond, beyond) for x in (actual, expected))
    exponent = np.frexp(np.clip(abs(expected), limits.tiny, limits.max))[1]
    # The bound is from the true value, and the reference is that rounded.
    return abs(actual - expected) <= (ulps + 0.5) * np.ldexp(1.0, exponent - limits.nmant - 1)


def allowed(actual, expected, ulps):
    """Bit for bit unless there is a bound, but for a NaN's sign and payload, which are free."""
    agree = bits(actual) == bits(expected)
    if expected.dtype.kind == "f":
        with np.errstate(invalid="ignore"):
            agree |= np.isnan(actual) & np.isnan(expected)
            if ulps:
                agree |= within_ulps(actual, expected, ulps)
    return agree


def describe(values, index):
    return f"{values[index]} ({bits(values)[index]:#x})"


def differences(actual, expected, ulps, source):
    """A report of the first wrong element of each slot, or nothing if all are right."""
    wrong = ~allowed(actual, expected, ulps).reshape(-1, SLOT)
    lines = []
    for slot in np.flatnonzero(wrong.any(axis=1))[:SHOWN]:
        item = wrong[slot].argmax()
        index = slot * SLOT + item
        operands = ", ".join(describe(source, column * SLOT + item) for column in range(3))
        lines.append(
            f"slot {slot} has {wrong[slot].sum()} wrong: item {item} is {describe(actual, index)},"
            f" not {describe(expected, index)}, for the inputs {operands}"
        )
    return "\n".join(lines)
