from harness import BUILD, kgen, run

FUZZ = BUILD / "bin" / "kgen-fuzz"
SPEC = "kernel k() {{\n in x: f32[T, 5]\n out y: f32[T]\n y = {}(x)\n}}\n"


def test_outputs_computed_elsewhere_are_judged(tmp_path):
    right, wrong, folder = tmp_path / "k.kgen", tmp_path / "wrong.kgen", tmp_path / "cases"
    right.write_text(SPEC.format("max"))
    wrong.write_text(SPEC.format("min"))
    run(FUZZ, right, "--write", folder)
    assert "cannot read" in run(FUZZ, right, "--judge", folder, status=1).stdout

    files = ["-i", folder / "k.in.safetensors", "-o", folder / "k.out.safetensors"]
    kgen("run", folder / "k.kgen", "-t", "cpu", *files)
    assert "1 specs, 0 failures" in run(FUZZ, right, "--judge", folder).stdout
    kgen("run", wrong, "-t", "cpu", *files)
    assert "is wrong: token" in run(FUZZ, right, "--judge", folder, status=1).stdout


def test_bad_usage():
    assert "A..B" in run(FUZZ, "--seeds", "9..3", status=2).stderr
    assert "unknown target" in run(FUZZ, "--seeds", "1", "-t", "gpu", status=2).stderr
