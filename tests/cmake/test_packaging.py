"""Each way to get kgen into a CMake build, tried on examples/cmake outside the checkout."""

import shutil

import pytest
from harness import BUILD, KGEN, ROOT, kgen, run
from outcomes import slow

ROUTED = "expert 5: 0.667\nexpert 1: 0.333\n"


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(ROOT / "examples" / "cmake", tmp_path / "my engine")


def configure(project, *options, generator="Ninja", **keywords):
    debug = "-DCMAKE_BUILD_TYPE=Debug"  # Compiles fastest.
    return run(
        "cmake", "-S", project, "-B", project / "b", "-G", generator, debug, *options, **keywords
    )


def build(project):
    """Returns whether kgen ran."""
    return "Compiling the kernels" in run("cmake", "--build", project / "b").stdout


def route(project):
    return run(project / "b" / "route").stdout


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved here")


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unpacked")
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder)
    [archive] = folder.glob("kgen-*.tar.gz")
    run("tar", "-xf", archive, cwd=folder)
    return folder / archive.name.removesuffix(".tar.gz")


@pytest.mark.parametrize(
    ("prefix", "generator"), [("installed", "Ninja"), ("unpacked", "Unix Makefiles")]
)
def test_find_package_rebuilds_when_an_import_changes(request, project, prefix, generator):
    configure(
        project, f"-DCMAKE_PREFIX_PATH={request.getfixturevalue(prefix)}", generator=generator
    )
    assert build(project)
    assert route(project) == ROUTED
    assert not build(project)

    scores = project / "lib" / "scores.kgen"
    scores.write_text(scores.read_text().replace("return scores", "return 3 * scores"))
    assert build(project)
    assert route(project) == "expert 5: 2.000\nexpert 1: 1.000\n"

    scores.touch()
    build(project)
    assert not build(project)


def test_two_parameter_sets_of_a_shipped_spec_link_together(installed, project):
    with (project / "CMakeLists.txt").open("a") as lists:
        for prefix, experts in (("small", 16), ("large", 32)):
            lists.write(
                f"kgen_add_library({prefix} SPEC ${{kgen_SPECS_DIR}}/topk_renorm.kgen\n"
                f"                 TARGETS ref PREFIX {prefix} DEFINES E={experts})\n"
                f"target_link_libraries(route PRIVATE {prefix})\n"
            )
    (project / "main.c").write_text("""
        #include "large_topk_renorm.h"
        #include "small_topk_renorm.h"
        #include <stdio.h>
        int main(void) {
          small_topk_renorm_args small;
          large_topk_renorm_args large;
          small_topk_renorm_args_init(&small);
          large_topk_renorm_args_init(&large);
          printf("%d %d", (int)small.logits_stride, (int)large.logits_stride);
        }""")
    configure(project, f"-DCMAKE_PREFIX_PATH={installed}")
    build(project)
    assert route(project) == "16 32"


def test_a_wrong_call_of_kgen_add_library_is_explained(installed, project):
    with (project / "CMakeLists.txt").open("a") as lists:
        lists.write("kgen_add_library(other router.kgen)\n")
    result = configure(project, f"-DCMAKE_PREFIX_PATH={installed}", status=1)
    assert "must be followed by SPEC" in " ".join(result.stderr.split())


def test_a_package_uses_only_its_own_files(unpacked, tmp_path):
    spec = tmp_path / "mixer.kgen"
    spec.write_text((ROOT / "specs" / "telechat4_mhc.kgen").read_text())
    (tmp_path / "kgen").symlink_to(unpacked / "bin" / "kgen")
    options = ["-k", "telechat4_mhc_head", "-t", "ref", "-o", "out", "--depfile", "d"]
    run(tmp_path / "kgen", "build", spec, *options, cwd=tmp_path, env={})
    assert f"{unpacked}/share/kgen/specs/lib/mhc.kgen" in (tmp_path / "d").read_text()
    for path in (unpacked / "lib" / "cmake").rglob("*.cmake"):
        assert str(ROOT) not in path.read_text()
    simulated = run(tmp_path / "kgen", "devices", "--simulate").stdout
    assert simulated == kgen("devices", "--simulate").stdout


def test_llvm_can_be_bundled(tmp_path):
    for component in ("Unspecified", "dependencies"):
        run("cmake", "--install", BUILD, "--prefix", tmp_path, "--component", component)
    libraries = run("ldd", tmp_path / "bin" / "kgen").stdout.splitlines()
    bundled = [line for line in libraries if "libLLVM" in line or "libMLIR" in line]
    assert len(bundled) == 2
    assert all(str(tmp_path) in line for line in bundled)
    assert run(tmp_path / "bin" / "kgen", "--version").stdout == kgen("--version").stdout


@pytest.fixture
def repository():
    head = run("git", "-C", ROOT, "rev-parse", "HEAD", status=None)
    if head.returncode:
        pytest.skip("the sources are not a git repository")
    return [f"-DKGEN_REPOSITORY={ROOT.as_uri()}", f"-DKGEN_TAG={head.stdout.strip()}"]


def test_fetch_content_with_a_built_kgen(project, repository):
    configure(project, *repository, f"-DKGEN_EXECUTABLE={KGEN}")
    assert build(project)
    assert route(project) == ROUTED


def test_fetch_content_would_build_the_compiler_first_and_none_of_its_tests(project, repository):
    configure(project, *repository)
    commands = run("ninja", "-C", project / "b", "-t", "commands").stdout
    assert commands.index("tools/kgen/Main.cpp") < commands.index('bin/kgen" build router.kgen')
    assert "DoctestMain" not in commands


def test_fetch_content_builds_the_compiler(project, repository):
    slow("it builds the whole compiler from a git URL")
    configure(project, *repository, "-DCMAKE_BUILD_TYPE=")
    assert build(project)
    assert route(project) == ROUTED
