"""Imports run one way, as the table in docs/contributing.md shows."""

import ast
import re
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

import pytest

import riata

SOURCE = Path(riata.__file__).parent
PAGE = (Path(__file__).parents[1] / "docs" / "contributing.md").read_text("utf-8")
BUILDS_ON = {
    name: re.findall(r"\w+", below)
    for name, below in re.findall(r"^\| `(\w+)` \|.*\|.*\|(.*)\|$", PAGE, re.M)
}
COMMON = set(re.findall(r"`(\w+)`", re.search(r"Anything may import(.*?)which", PAGE, re.S)[1]))
PARTS = sorted({path.stem for path in SOURCE.iterdir() if path.stem[0].isalpha()} - {"py"})


@cache
def allowed(part):
    return {part}.union(COMMON, *map(allowed, BUILDS_ON.get(part, ())))


def imported(code, package):
    """Every dotted name that it imports, wherever and however."""
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Call) and re.search("import_(module|_)$", ast.unparse(node.func)):
            name = node.args[0]
            if isinstance(name, ast.Constant):
                yield resolve_name(name.value, package)


def parts_used(code, package):
    """`import riata` reaches everything, so it counts as a part of its own."""
    names = (f"{name}.riata".split(".") for name in imported(code, package))
    return {name[1] for name in names if name[0] == "riata"} - {"__version__"}


@pytest.mark.parametrize(
    "code",
    [
        "import riata.cli.main",
        "from riata import cli",
        "from ..cli import main",
        "from .. import cli",
        "def later():\n    from riata.cli.main import main",
        "importlib.import_module('riata.cli.main')",
        "__import__('riata.cli')",
    ],
)
def test_every_form_of_import_is_seen(code):
    assert parts_used(code, "riata.model") == {"cli"}


def test_the_page_lists_every_part_after_those_it_builds_on():
    assert sorted([*BUILDS_ON, *COMMON]) == PARTS
    order = list(BUILDS_ON)
    assert all(set(BUILDS_ON[name]) <= set(order[:at]) for at, name in enumerate(order))


@pytest.mark.parametrize("part", PARTS)
def test_imports_point_one_way(part):
    for file in [*(SOURCE / part).rglob("*.py"), *SOURCE.glob(f"{part}.py")]:
        package = ".".join(file.parent.relative_to(SOURCE.parent).parts)
        assert parts_used(file.read_text("utf-8"), package) <= allowed(part), file


def test_no_two_classes_share_a_name():
    homes = {}
    for file in SOURCE.rglob("*.py"):
        for node in ast.parse(file.read_text("utf-8")).body:
            if isinstance(node, ast.ClassDef):
                homes.setdefault(node.name, []).append(str(file.relative_to(SOURCE)))
    assert {name: files for name, files in homes.items() if len(files) > 1} == {}
