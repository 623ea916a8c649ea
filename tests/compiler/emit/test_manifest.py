"""The manifest matches its schema and the files beside it."""

import json

import jsonschema
import pytest
from harness import ROOT, kgen, run

SPEC = """
# Every kind of field.
kernel mixed(N = 64) {
  in     flag:   bool
  in     x:      bf16[T, N]   # the input
  in     small:  i8
  in     gain:   f16
  in     shift:  i64
  in     count:  i32
  weight w:      f32[8, N]
  in     id:     i32[T]
  in     table:  f32[?, 8]
  in     bias:   f32[8]
  inout  total:  f32[T, 8]
  out    y:      f16[T, 8]

  y = where(flag, w @ x * gain, bias) + table[id] + (small + shift + count)
  total = total + 1
}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    work = tmp_path_factory.mktemp("manifest")
    (work / "mixed.kgen").write_text(SPEC)
    kgen("build", work / "mixed.kgen", "-D", "N=128", "-o", work / "out")
    return work / "out"


@pytest.fixture(scope="module")
def manifest(folder):
    return json.loads((folder / "mixed.json").read_text())


@pytest.fixture(scope="module")
def family(tmp_path_factory):
    """Its folder and its manifest."""
    work = tmp_path_factory.mktemp("family")
    marked = SPEC.replace("f32[?, 8]", "f32[?, 8] strided").replace(": i8", ": i8 optional")
    (work / "mixed.kgen").write_text(marked.replace("N = 64", "N = [64, 128], A = 1..9"))
    kgen("build", work / "mixed.kgen", "-t", "cpu,cuda", "-o", work / "out")
    return work / "out", json.loads((work / "out" / "mixed.json").read_text())


def closed(schema):
    """The schema, refusing any property that it does not describe."""
    if not isinstance(schema, dict):
        return schema
    result = {key: closed(value) for key, value in schema.items()}
    if "properties" in result:
        result["additionalProperties"] = False
    return result


def test_the_schema_describes_every_property(manifest, family):
    schema = json.loads((ROOT / "docs" / "manifest.schema.json").read_text())
    jsonschema.validate(manifest, closed(schema))
    jsonschema.validate(family[1], closed(schema))
    assert (manifest["version"], family[1]["version"]) == (1, 2)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({**manifest, "kernels": [{"name": "k"}]}, schema)


def test_it_lists_the_files_and_each_is_stamped(folder, manifest):
    own = {path.name for path in folder.glob("mixed*")}
    assert own == {*manifest["files"], "mixed.json"}
    assert {variant["file"] for variant in manifest["kernels"][0]["variants"]} <= own
    assert {name.rpartition(".")[2] for name in own} >= {"h", "spv", "ptx", "a", "cpp"}
    for name in manifest["files"]:
        if not name.endswith((".spv", ".a")):
            start = (folder / name).read_text()[:400]
            assert f"kgen {manifest['kgen_version']}" in start and "-D N=128" in start, name
            is_of_the_spec = name in ("mixed.h", "mixed.cpp", "mixed.ref.cpp")
            assert (manifest["spec"]["sha256"] in start) == is_of_the_spec, name


def test_the_embedded_code_is_that_of_the_files(folder, manifest):
    run("c++", "-c", folder / "mixed.cpp", "-o", folder.parent / "tables.o")
    tables = (folder.parent / "tables.o").read_bytes()
    for name in manifest["files"]:
        code = (folder / name).read_bytes()
        if name.endswith(".spv"):
            assert code in tables
        elif name.endswith(".ptx"):
            assert code.split(b"\n", 2)[2] + b"\0" in tables


@pytest.mark.parametrize("of_family", [False, True])
def test_its_offsets_are_the_c_compilers(folder, manifest, family, of_family):
    if of_family:
        folder, manifest = family
    kernel = manifest["kernels"][0]
    facts = [f"sizeof(mixed_args) == {kernel['args_size']}"]
    fields = (
        kernel["cases"][0]["tensors"] + kernel["parameter_fields"]
        if of_family
        else kernel["tensors"]
    )
    facts += [f"offsetof(mixed_args, {each['field']}) == {each['offset']}" for each in fields]
    facts += [f"sizeof(&{function}) != 0" for function in kernel["functions"]]
    source = folder.parent / "offsets.c"
    source.write_text(
        '#include "mixed.h"\n' + "".join(f'_Static_assert({f}, "");\n' for f in facts)
    )
    run("cc", "-std=c11", "-fsyntax-only", "-I", folder, source)


def test_no_two_targets_share_a_layout(manifest):
    variants = manifest["kernels"][0]["variants"]
    owners = {(variant["packings"][0]["layout"], variant["target"]) for variant in variants}
    assert len({layout for layout, _ in owners}) == len(owners) >= 4


def test_the_same_input_gives_the_same_bytes(folder, tmp_path):
    (tmp_path / "mixed.kgen").write_text(SPEC)
    kgen("build", "mixed.kgen", "-D", "N=128", "-o", "again", cwd=tmp_path)
    run("diff", "-r", folder, tmp_path / "again")
