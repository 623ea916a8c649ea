"""The kernels that the suite builds: every shipped one, and other parameters for some."""

import re
from dataclasses import dataclass, replace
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
    values: tuple = ()  # Those of its lists and ranges at which it is called.
    schedule: str = ""

    @property
    def name(self):
        return self.library + "".join(f"@{name}-{value}" for name, value in self.values)

    @property
    def library(self):
        narrow = [f"narrow{self.narrow_limit}"] if self.narrow_limit else []
        words = [self.prefix, self.kernel, *self.defines, *narrow, self.schedule]
        return re.sub(r"\W", "", "_".join(filter(None, words)))

    @property
    def selection(self):
        return ["-k", self.kernel, *(f"-D{define}" for define in self.defines)]

    def at(self, **values):
        return replace(self, values=tuple(values.items()))


def kernels_in(folder):
    """Each kernel's spec and name."""
    return [
        (spec, kernel)
        for spec in sorted(folder.glob("*.kgen"))
        for kernel in re.findall(r"^\s*kernel\s+(\w+)", spec.read_text("utf-8-sig"), re.MULTILINE)
    ]


def builds_in(folder):
    """A parameter `H_AT`, as kgen-fuzz writes it, gives the value of the range `H`."""
    return [
        Build(spec, kernel, prefix=f"s_{spec.stem}").at(
            **dict(re.findall(r"(\w+)_AT = (\d+)", spec.read_text("utf-8-sig")))
        )
        for spec, kernel in kernels_in(folder)
    ]


SPEC_OF = {kernel: spec for spec, kernel in kernels_in(SPECS)}


def shipped(kernel, narrow_limit=None, **parameters):
    defines = tuple(f"{name}={value}" for name, value in parameters.items())
    return Build(SPEC_OF[kernel], kernel, defines, narrow_limit)


def serving(file, kernel=None, **parameters):
    defines = tuple(f"{name}={value}" for name, value in parameters.items())
    return Build(SPECS / "serving" / f"{file}.kgen", kernel or file, defines)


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

RMS_NORM = serving("rms_norm", H="4096,1..16384", ACT="bf16,f32")
CONV_UPDATE = serving("conv_update").at(D=1000)
STORE_CACHE = serving("store_cache", D="1..512").at(HEADS=3, D=40, PAGE=4)
MOE_ALIGN = serving("moe_align")
TOP_K = serving("sampling", "top_k_renorm").at(V=5003)
TOP_P = serving("sampling", "top_p_renorm").at(V=5008)
MX_QUANT = serving("mx_quant").at(H=96)
ANY_EXPERTS = shipped("topk_renorm", E="8..512")
FAMILIES = [
    RMS_NORM.at(H=2880, ACT="bf16"),
    RMS_NORM.at(H=257, ACT="f32"),
    ANY_EXPERTS.at(E=96),
    ANY_EXPERTS.at(E=257),
    CONV_UPDATE,
    STORE_CACHE,
    MOE_ALIGN,
    TOP_K,
    TOP_P,
    MX_QUANT,
]

# These take only the tests that name them.
PICKS = selecting("picks", "", "E=20 K=3", "E=160 K=8", "E=257 K=1", "E=384 K=16", "E=2048 K=5")
PICKS += selecting("picks", "E=512 K=22", "E=4099 K=32")
PICKS += [selecting("picks", "E=8..20000 K=8")[0].at(E=length) for length in (9, 4097)]
STATISTICS = local("pieces", "statistics", "", "V=25001")
# A piece's edge, an odd length, and a multiple that a piece's length does not divide.
RUN_TIME_STATISTICS = [
    *(local("pieces", "statistics", "V=1..65536")[0].at(V=length) for length in (25600, 21001)),
    local("pieces", "statistics", "V=1..1024 M=96")[0].at(V=267),
]
HEADS = [*local("pieces", "turn_heads", ""), local("pieces", "cache_heads", "")[0].at(N=11)]
# A group takes its pieces in several rounds, or takes a token through every launch.
PIECES_IN_ROUNDS = [
    *(replace(each, schedule="coarsen=2,piece_turns=2") for each in [*HEADS, STATISTICS[0]]),
    replace(STATISTICS[1], schedule="fuse_tokens=1,wide_lanes=128"),
    replace(STATISTICS[0], schedule="fuse_tokens=1,wide_lanes=256,coarsen=4"),
    *local("pieces", "update_rows", "", "SUMS=true"),
]
_GRID = "tokens=2,outputs=2,token_subgroups=2,output_subgroups=2"
TILED = [
    replace(*local("tiles", kernel, ""), schedule=schedule)
    for kernel, schedule in [
        ("tiled_plain", _GRID),
        # On CUDA, local memory then holds one step, and not two.
        ("tiled_plain", "tokens=4,outputs=3,token_subgroups=4,output_subgroups=2"),
        ("tiled_normed", _GRID),
        ("tiled_twice", f"{_GRID},outputs.2=1,token_subgroups.2=4,output_subgroups.2=1"),
    ]
]
UNTILED = [replace(each, schedule="") for each in TILED[1:]]
UNSTREAMED = local("streams", "two_widths", "", "H=2101", "SHORT=f8e4m3")
STREAMED = [replace(each, schedule="stream=1") for each in UNSTREAMED]
PICKS_IN_ROUNDS = selecting("picks_in_rounds", "")
CHOSEN = selecting("chosen", "E=5", "E=16")
IN_GROUPS = selecting("in_groups", "", "N=20", "G=6 N=7")
NARROWED = local("rounding", "narrowed", "")
SMALL_TYPES = local("rounding", "small_types", "")
POWERS = local("rounding", "powers", "")
OVER_TOKENS = local("tokens", "over_tokens", "")
ROTATE_PART = local("tokens", "rotate_part", "")
VOCABULARY = selecting("picks", "E=150000 K=5")
# Bisected, searched by one group, and shared among groups.
THRESHOLDS = selecting("thresholds", "N=300", "N=2100 ROWS=2", "N=16403")
WIDTHS = [
    RMS_NORM.at(H=width, ACT="bf16") for width in (1, 16, 1023, 1024, 1040, 4096, 16383, 16384)
]
BY_NAME = [
    *THRESHOLDS,
    *PICKS,
    *STATISTICS,
    *RUN_TIME_STATISTICS,
    *PIECES_IN_ROUNDS,
    *TILED,
    *UNTILED,
    *STREAMED,
    *UNSTREAMED,
    *PICKS_IN_ROUNDS,
    *CHOSEN,
    *IN_GROUPS,
    *NARROWED,
    *SMALL_TYPES,
    *POWERS,
    *OVER_TOKENS,
    *ROTATE_PART,
    *VOCABULARY,
    *WIDTHS,
]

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
    *FAMILIES,
    *HEADS,
    STATISTICS[1],
]
CLUSTERED = [
    *local("clusters", "rescale", "", "H=16384 X=f16 W=f32", "X=f32"),
    *local("clusters", "rescale_in_place", ""),
    *local("clusters", "rescale_and_pick", ""),
]


def named_builds(target):
    """Those of BY_NAME whose schedule, if they have one, suits the target."""
    return [
        build for build in BY_NAME if not build.schedule or (build in STREAMED) == (target == "cpu")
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
