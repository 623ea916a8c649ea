"""Crosses each test with its builds, and with each variant of one target."""

import json
import os
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import abi
import devices
import judging
import pytest
from calls import FENCE_BYTES, Kernel
from catalogue import BY_NAME, SIMULATED_IN_FULL, builds_in, general_builds, golden_builds
from harness import BUILD, MODEL_OUTPUTS
from outcomes import inapplicable, slow
from workshop import Library, Workshop, open_runtime

VARIANTS = {
    "xpu": ["dpas", "bf16", "portable"],
    "cpu": ["amx", "avx512bf16", "avx512", "avx2", "baseline"],
    "cuda": ["sm90a", "sm90", "sm80"],
    "ref": ["ref"],
}
# Only some kernels have these.
OPTIONAL_VARIANTS = {"dpas", "bf16", "sm90a", "amx", "avx512bf16"}


def pytest_addoption(parser):
    add = parser.getgroup("conformance").addoption
    add("--target", choices=list(VARIANTS), default="cpu")
    add("--hardware", action="store_true", help="run xpu on a real device, not the simulator")
    add("--simulate", choices=["cpu", "bmg"], default="cpu", help="the simulator's device")
    add("--specs", type=Path, help="test this folder's specs instead of the shipped ones")
    add("--prebuilt", type=Path, help="a folder from remote.py prepare")
    add("--save", type=Path, help="save outputs here for remote.py judge, and judge none now")
    add("--no-fences", action="store_true", help="exact buffers, for a memory checker")
    add("--repeats", type=int, help="of the test for races (default: 100 on a GPU, else 3)")


def pytest_configure(config):
    config.addinivalue_line("markers", "builds(*builds): the kernels that a test is about")
    config.addinivalue_line("markers", "targets(*names): the targets that a test applies to")
    config.addinivalue_line("markers", "sanitizer: the short set to run under a sanitizer")
    config.addinivalue_line("markers", "few_plans: cheap enough to simulate for every kernel")
    config.suite = Suite(config.option)


class Suite:
    def __init__(self, options):
        self.options = options
        self.target = options.target
        self.simulated = self.target == "xpu" and not options.hardware
        self.on_executor = self.simulated and options.simulate == "bmg"
        self.variants = VARIANTS[self.target]
        if self.simulated and not self.on_executor:  # That device has no matrix units.
            self.variants = ["portable"]
        if self.simulated:
            os.environ["KGEN_SIM_DEVICE"] = options.simulate
            os.environ.setdefault("KGEN_SIM_MATH", "worst")
        self.folder = (options.prebuilt or BUILD / "conformance" / self.target).resolve()
        self.workshop = Workshop(self.folder, self.target)
        self.archives = judging.Archives(options.save) if options.save else None
        self.golden = golden_builds(MODEL_OUTPUTS)
        general = (
            builds_in(options.specs.resolve()) if options.specs else general_builds(self.target)
        )
        builds = [*general, *BY_NAME, *self.golden.values()]
        self.builds = {build.name: build for build in builds}
        self.general = [build.name for build in general]
        self.available = set(self.general if options.specs else self.builds)
        if options.prebuilt:
            index = json.loads((self.folder / "index.json").read_text())
            self.general, self.available = index["general"], set(index["all"])
        self.library, self.device, self.kernel = map(
            cache, (self.library, self.device, self.kernel)
        )

    def library(self, name):
        if self.target == "cuda":
            devices.open_cuda()  # Without a device there is no point in building.
        if not self.options.prebuilt:
            self.workshop.make(self.builds[name])
        return Library(self.folder, name)

    def device(self):
        runtime = open_runtime(self.folder)
        if self.target == "xpu":
            simulator = BUILD / "lib" / "libkgen_sim.so" if self.simulated else None
            return devices.Xpu(runtime, simulator)
        return devices.Cuda(runtime) if self.target == "cuda" else devices.Host(runtime)

    def kernel(self, name, variant):
        """The loaded kernel, or a function that says why it cannot run here."""
        try:
            library = self.library(name)
            assert set(library.variants) <= set(VARIANTS[self.target]), "add it to VARIANTS"
            if variant in OPTIONAL_VARIANTS and variant not in library.variants:
                return partial(inapplicable, f"the kernel needs no {variant} variant")
            fence = 0 if self.options.no_fences else FENCE_BYTES
            return Kernel(library, library.variants[variant], self.device(), fence)
        except abi.UnavailableError as error:
            return partial(pytest.skip, str(error))
        except abi.KgenError as error:
            if error.status != abi.ERROR_UNAVAILABLE:
                raise
            return partial(
                pytest.skip, str(error).replace(library.descriptor.symbol.decode() + ": ", "")
            )


def pytest_generate_tests(metafunc):
    suite = metafunc.config.suite
    metafunc.parametrize("variant", suite.variants)
    if "golden" in metafunc.fixturenames:
        cases = [(path, b.name) for path, b in suite.golden.items() if b.name in suite.available]
        metafunc.parametrize(["golden", "build"], cases, ids=[path.stem for path, _ in cases])
    elif marker := metafunc.definition.get_closest_marker("builds"):
        metafunc.parametrize("build", [build.name for build in marker.args])
    else:
        metafunc.parametrize("build", suite.general)


def pytest_collection_modifyitems(config, items):
    def applies(item):
        marker = item.get_closest_marker("targets")
        built = item.callspec.params["build"] in config.suite.available
        return built and (not marker or config.suite.target in marker.args)

    ours = {item for item in items if Path(__file__).parent in item.path.parents}
    items[:] = [item for item in items if item not in ours or applies(item)]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    yield
    if getattr(item, "awaits_verdict", False):
        pytest.skip("saved for remote.py judge")


def pytest_terminal_summary(terminalreporter, config):
    if config.suite.simulated:
        terminalreporter.line(f"xpu ran on the simulator's {config.option.simulate} device")
    if config.option.save:
        terminalreporter.line("accuracy is still to be judged: run remote.py judge")


@pytest.fixture
def kernel(request, build, variant):
    suite = request.config.suite
    loaded = suite.kernel(build, variant)
    if callable(loaded):
        loaded()
    if not suite.simulated or request.node.get_closest_marker("few_plans"):
        return loaded
    if suite.on_executor:
        if variant == "portable" and len(loaded.library.variants) > 1:
            slow("Battlemage runs another variant of this kernel")
    elif not loaded.descriptor.reported:
        slow("a family has many plans to simulate, and Battlemage runs them all")
    elif build not in SIMULATED_IN_FULL and any(t.role == "weight" for t in loaded.tensors):
        slow("a GEMM's plans take long to simulate")
    return loaded


@pytest.fixture
def unscheduled(request, build, variant):
    """The same kernel with its default schedules."""
    suite = request.config.suite
    return suite.kernel(replace(suite.builds[build], schedule="").name, variant)


@pytest.fixture
def judge(request, variant):
    def now(kernel, pick, outputs):
        faults = judging.judge(kernel.library, pick, outputs)
        assert not faults, f"{pick}: {faults}"

    def later(kernel, pick, outputs):
        request.config.suite.archives.save(kernel.library, variant, pick, outputs)
        request.node.awaits_verdict = True

    return later if request.config.option.save else now


@pytest.fixture
def repeats(request):
    options = request.config.option
    return options.repeats or (100 if options.target == "cuda" or options.hardware else 3)
