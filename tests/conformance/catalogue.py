"""The kernels that the suite builds: every shipped one, and other parameters for some."""

import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harness import MODEL_OUTPUTS, SPECS


@dataclass(frozen=True)
class Build:
    spec: Path  # Or a config.json, to import.
    kernel: str
    defines: tuple = ()
    narrow_limit: int | None = None
    prefix: str = ""
    native: str = ""  # The Intel GPUs for which it also holds machine code.

    @property
    def name(self):
        narrow = [f"narrow{self.narrow_limit}"] if self.narrow_limit else []
        words = [self.prefix, self.kernel, *self.defines, *narrow]
        return re.sub(r"\W", "", "_".join(filter(None, words)))

    @property
    def selection(self):
        return ["-k", self.kernel, *(f"-D{define}" for define in self.defines)]


def kernels_in(folder):
    """Each kernel's spec and name."""
    return [
        (spec, kernel)
        for spec in sorted(folder.glob("*.kgen"))
        for kernel in re.findall(r"^\s*kernel\s+(\w+)", spec.read_text("utf-8-sig"), re.MULTILINE)
    ]


def builds_in(folder):
    return [Build(spec, kernel, prefix=f"s_{spec.stem}") for spec, kernel in kernels_in(folder)]


SPEC_OF = {kernel: spec for spec, kernel in kernels_in(SPECS)}


def shipped(kernel, narrow_limit=None, **parameters):
    defines = tuple(f"{name}={value}" for name, value in parameters.items())
    return Build(SPEC_OF[kernel], kernel, defines, narrow_limit)


def imported(model):
    return Build(MODEL_OUTPUTS / f"{model}.json", "gate", prefix=model)


def local(file, kernel, *settings):
    spec = Path(__file__).with_name(f"{file}.kgen")
    return [Build(spec, kernel, tuple(each.split())) for each in settings]


selecting = partial(local, "selection")


INKLING = shipped("inkling_gate")
INKLING_BF16 = shipped("inkling_gate", LOGITS="bf16")
INKLING_F16 = shipped("inkling_gate", LOGITS="f16")
DEEPSEEK = shipped("deepseek_v3_gate")
DEEPSEEK_TINY = shipped("deepseek_v3_gate", E=4, G=2, KEEP=1, K=2)
HASH = shipped("deepseek_v4_hash_gate", V=1000)
TOPK = shipped("topk_renorm")
TOPK_60 = shipped("topk_renorm", E=60)
TOPK_LONG = [shipped("topk_renorm", E=160), shipped("topk_renorm", E=384)]
TOPK_512 = shipped("topk_renorm", E=512, K=10)
NO_LIMIT = shipped("clamped_swiglu", I=64, LIMIT=0)
NATIVE = Build(TOPK.spec, TOPK.kernel, prefix="native", native="dg2,bmg")
PRE = [shipped("telechat4_mhc_pre"), shipped("deepseek_v4_mhc_pre")]
POST = [shipped("telechat4_mhc_post"), shipped("deepseek_v4_mhc_post")]
POST_PRE = [shipped("telechat4_mhc_post_pre", H=2048), shipped("deepseek_v4_mhc_post_pre", H=7168)]

# These take only the tests that name them.
PICKS = selecting("picks", "", "E=20 K=3", "E=160 K=8", "E=257 K=1", "E=384 K=16", "E=2048 K=5")
PICKS_IN_ROUNDS = selecting("picks_in_rounds", "")
CHOSEN = selecting("chosen", "E=5", "E=16")
IN_GROUPS = selecting("in_groups", "", "N=20", "G=6 N=7")
NARROWED = local("rounding", "narrowed", "")
BY_NAME = [*PICKS, *PICKS_IN_ROUNDS, *CHOSEN, *IN_GROUPS, *NARROWED]

# These are called at many token counts, in many layouts and with every plan.
GENERAL = [
    *(shipped(kernel) for kernel in SPEC_OF if kernel != HASH.kernel),
    HASH,
    INKLING_BF16,
    INKLING_F16,
    DEEPSEEK_TINY,
    TOPK_60,
    NATIVE,
    NO_LIMIT,
    *TOPK_LONG,
    TOPK_512,
    *POST_PRE,
    shipped("deepseek_v4_mhc_pre", H=5120),
    shipped("telechat4_mhc_pre", H=1001, N=2, ACT="f32"),
    shipped("telechat4_mhc_post", H=1001, ACT="f16"),
    shipped("telechat4_mhc_post_pre", H=1001),
    shipped("deepseek_v4_mhc_post_pre", H=1024, N=8, ACT="f16"),
    shipped("inkling_gate", narrow_limit=16),
]
CLUSTERED = [
    *local("clusters", "rescale", "", "H=16384 X=f16 W=f32", "X=f32"),
    *local("clusters", "rescale_in_place", ""),
    *local("clusters", "rescale_and_pick", ""),
]


def general_builds(target):
    return GENERAL + CLUSTERED if target == "cuda" else GENERAL


# The simulator takes many seconds to compile each plan of a kernel that has a weight. For the
# other such kernels, every test that needs many plans counts as slow.
SIMULATED_IN_FULL = {PRE[0].name, shipped("telechat4_mhc_post_pre", H=1001).name}

# The build for each file of tests/golden. One that is not here gets its config.json imported.
GOLDEN = {kernel: shipped(kernel) for kernel in SPEC_OF} | {
    "deepseek_v4_hash_gate": HASH,
    "qwen3_gate": TOPK,
    "qwen3_next_gate": TOPK_512,
}


def golden_builds(folder):
    files = sorted(folder.glob("*.safetensors"))
    return {path: GOLDEN.get(path.stem) or imported(path.stem) for path in files}
