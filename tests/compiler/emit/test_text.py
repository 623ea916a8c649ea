"""A spec's names and comments stay names and comments in what is generated."""

import json

import pytest
from harness import kgen, run

STRICT = ["-Wall", "-Wextra", "-Werror"]
SYSTEM_HEADERS = "".join(
    f"#include <{name}.h>\n"
    for name in ("errno", "math", "stdio", "stdlib", "limits", "signal", "stdbool", "complex")
)
AWKWARD_NAMES = [
    *("tokens", "tokens_", "workspace", "workspace_bytes", "logits", "logits_stride", "int", "new"),
    *("restrict", "template", "errno", "linux", "stdin", "NULL", "EINVAL", "M_PI", "I", "size_t"),
    *("int64_t", "kgen_packed", "KGEN_OK", "__LINE__", "_Bool", "args", "slots", "first", "end"),
    *("std", "exp2f", "memcpy", "x", "x_stride_stride", "x_stride"),
]


def build(tmp_path, text, *options, name="spec", status=0):
    spec = tmp_path / f"{name}.kgen"
    spec.write_text(text)
    return kgen("build", spec, "-o", tmp_path / "out", *options, status=status)


def check_compiles(folder, name="spec"):
    user = folder.parent / "user.c"
    user.write_text(f'{SYSTEM_HEADERS}#include "{name}.h"\n')
    for compiler, language in [("cc", "-std=c99"), ("cc", "-std=gnu11"), ("c++", "-std=c++17")]:
        run(compiler, language, "-pedantic", *STRICT, "-fsyntax-only", "-I", folder, user)
    for source in folder.glob(f"{name}*.cpp"):
        run("c++", "-std=gnu++17", *STRICT, "-fsyntax-only", source)


def test_comments_cannot_escape(tmp_path):
    text = (
        "# ends */ #error escaped /* again\n# a trigraph ??/\n# a backslash \\\n"
        "# größe \u202e {0} %s *\\\n# /\n"
        "kernel k() {\n  in x: f32[T, 4] # */ int y; \\\n  out y: f32[T, 4] # *\n  y = x\n}\n"
    )
    build(tmp_path, text)
    check_compiles(tmp_path / "out")
    header = (tmp_path / "out" / "spec.h").read_text()
    assert "#error escaped" in header
    assert "größe" in header


def test_any_tensor_name_gives_a_field(tmp_path):
    declarations = "".join(f"  in {name}: f32[T, 2]\n" for name in AWKWARD_NAMES)
    body = f"  out y: f32[T, 2]\n  y = {' + '.join(AWKWARD_NAMES)}\n"
    build(tmp_path, f"kernel union() {{\n{declarations}{body}}}\n", "-t", "cpu,ref")
    check_compiles(tmp_path / "out")
    manifest = json.loads((tmp_path / "out" / "spec.json").read_text())
    fields = {tensor["name"]: tensor["field"] for tensor in manifest["kernels"][0]["tensors"]}
    assert (fields["logits"], fields["logits_stride"]) == ("logits", "logits_stride_")
    assert (fields["tokens"], fields["tokens_"]) == ("tokens__", "tokens_")
    assert (fields["int"], fields["args"]) == ("int_", "args")


def copy_kernel(name):
    return f"kernel {name}() {{\n  in x: f32[T]\n  out y: f32[T]\n  y = x\n}}\n"


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("spec", copy_kernel("kgen"), "the kgen runtime"),
        ("math", copy_kernel("k"), "hide a system header"),
        ("kgen_runtime", copy_kernel("k"), "the runtime"),
    ],
)
def test_a_name_that_cannot_work_is_refused(tmp_path, name, text, cause):
    result = build(tmp_path, text, "-t", "ref", name=name, status=1)
    assert cause in result.stderr
    assert not (tmp_path / "out").exists()
    build(tmp_path, text, "-t", "ref", "--name", "my", name=name)


def test_two_specs_cannot_define_one_kernel(tmp_path):
    (tmp_path / "other.kgen").write_text(copy_kernel("k"))
    result = build(tmp_path, copy_kernel("k"), tmp_path / "other.kgen", "-t", "ref", status=1)
    assert "would both define 'k_" in result.stderr


def test_one_build_of_a_kernel_cannot_hide_another(tmp_path):
    for size in (2, 3):
        (tmp_path / str(size)).mkdir()
        build(tmp_path / str(size), copy_kernel("k").replace("[T]", f"[T, {size}]"), "-t", "ref")
    for second, status in [(2, 0), (3, 1)]:
        (tmp_path / "user.c").write_text(f'#include "2/out/spec.h"\n#include "{second}/out/spec.h"')
        run("cc", "-fsyntax-only", tmp_path / "user.c", status=status)


def test_a_file_name_stays_text(tmp_path):
    build(tmp_path, copy_kernel("k"), "-t", "ref", name='my "größe" $x;')
    check_compiles(tmp_path / "out", "my _größe_ _x_")
