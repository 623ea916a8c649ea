"""kgen.evaluate."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._command import PROGRAM, Defines, Error, Spec, listed, run, selection

if TYPE_CHECKING:
    from numpy.typing import NDArray


def evaluate(
    spec: Spec,
    /,
    kernel: str | None = None,
    *,
    defines: Defines | None = None,
    includes: Sequence[Spec] = (),
    token_count: int | None = None,
    **inputs: Any,
) -> "dict[str, NDArray[Any]]":
    """Runs a kernel in the f64 interpreter, and gives every value that has a name.

    Each input is an array, a number, or None to leave out an optional one. Floats are first rounded
    to the type that the spec declares. In the result, floats are f64, and a value that differs
    between tokens has T as its first axis. `f.x` is the value `x` of the function `f`, and `f#2.x`
    that of its second call.
    """
    # The command needs neither of these, and starts sooner without.
    import numpy as np
    from safetensors.numpy import load_file, save_file

    arrays = {}
    for name, value in inputs.items():
        if value is None:
            continue
        array = np.asarray(value, order="C")
        if array.dtype.kind not in "biuf":
            raise Error(f"the input '{name}' holds {array.dtype}, and not real numbers or booleans")
        arrays[name] = array
    tokens = [] if token_count is None else [f"--tokens={token_count}"]
    with (
        tempfile.TemporaryDirectory(prefix="kgen-") as folder,
        selection(spec, listed(kernel), defines, includes) as arguments,
    ):
        given, found = Path(folder, "inputs"), Path(folder, "values")
        save_file(arrays, given)
        try:
            run(
                PROGRAM,
                "run",
                *arguments,
                *tokens,
                "-t",
                "f64",
                "--values",
                "-i",
                given,
                "-o",
                found,
            )
        except Error as error:
            raise Error(str(error).replace(f"{given}: ", "")) from None
        return dict(load_file(found))
