"""What a run-time size or stride costs: pairs of builds of one kernel, and the goal for each."""

import re
from dataclasses import dataclass
from pathlib import Path

SPECS = Path(__file__).resolve().parents[2] / "specs"


@dataclass(frozen=True)
class Pair:
    """A kernel built for one size, and a general build of it that runs at that size."""

    kernel: str
    parameter: str
    size: int
    limit: float  # For the general build's cost, over the fixed one's.
    range: str = "1..16384"
    strided: bool = False  # In place of a range.

    @property
    def generality(self) -> str:
        return "`strided`" if self.strided else f"`{self.parameter}={self.range}`"

    def fixed(self) -> list[str]:
        """The arguments that give kgen this build."""
        return [str(SPECS / f"{self.kernel}.kgen"), f"-D{self.parameter}={self.size}"]

    def general(self, scratch: Path) -> list[str]:
        spec, define = self.fixed()
        if not self.strided:
            return [spec, f"-D{self.parameter}={self.range}"]
        marked = scratch / Path(spec).name
        marked.write_text(re.sub(r"\[T, .*?\]", r"\g<0> strided", Path(spec).read_text()))
        return [str(marked), define, f"-I{SPECS}"]


PAIRS = [
    *(Pair("rmsnorm", "H", size, 1.15) for size in (1024, 4096, 7168)),
    Pair("rmsnorm", "H", 4099, 1.5),
    *(Pair("clamped_swiglu", "I", size, 1.15) for size in (2048, 14336)),
    Pair("clamped_swiglu", "I", 2051, 1.5),
    *(Pair("fp8_group_quant", "H", size, 1.15) for size in (4096, 7168)),
    *(Pair("topk_renorm", "E", size, 1.3, "8..512") for size in (64, 128, 256, 384)),
    Pair("rmsnorm", "H", 4096, 1.05, strided=True),
]


def ratio_cell(ratio: float, limit: float) -> str:
    return f"{ratio:.2f}" + ", **missed**" * (round(ratio, 2) > limit)
