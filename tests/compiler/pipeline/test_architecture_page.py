"""docs/architecture.md shows what the compiler prints today."""

import os
import re
import textwrap

import pytest
from harness import BUILD, ROOT, run

PAGE = (ROOT / "docs" / "architecture.md").read_text()
SPECS = dict(re.findall(r"^```\n# (\w+\.kgen)\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE))
EXAMPLES = re.findall(r"^```console\n\$ (.*?)\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)


def on_one_line(text):
    return " ".join(text.split())


def test_each_level_has_an_example():
    commands = "\n".join(command for command, _ in EXAMPLES)
    assert {"row", "draft", "plan", "lane", "llvm"} <= set(
        re.findall(r"(?:--emit |to=|--plan-to-)(\w+)", commands)
    )


@pytest.mark.parametrize(("command", "shown"), EXAMPLES, ids=range(len(EXAMPLES)))
def test_a_command_prints_what_the_page_shows(command, shown, tmp_path):
    for name, text in SPECS.items():
        (tmp_path / name).write_text(text)
    path = f"{BUILD / 'bin'}{os.pathsep}{os.environ['PATH']}"
    printed = run(
        "env", "-C", tmp_path, f"PATH={path}", "bash", "-o", "pipefail", "-c", command
    ).stdout
    rest = on_one_line(printed)
    for piece in filter(None, map(on_one_line, shown.split("..."))):
        assert piece in rest, textwrap.shorten(piece, 200) + "\n" + printed
        rest = rest.partition(piece)[2]


def test_the_files_and_passes_that_it_names_exist():
    paths = re.findall(r"`((?:compiler|dialects|codegen|runtime|tools|tests)/[\w/.]*)`", PAGE)
    assert len(paths) > 20
    assert [path for path in paths if not (ROOT / path).exists()] == []
    passes = set(re.findall(r"`((?:row|plan|lane|target|cpu)-[a-z-]+)`", PAGE))
    assert len(passes) > 15
    assert passes <= set(
        re.findall(r"--([a-z-]+)", run(BUILD / "bin" / "kgen-opt", "--help").stdout)
    )
