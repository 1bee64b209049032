import ast
from pathlib import Path

import pytest

import riata

ENGINE = {"compute", "matrices", "solvers", "selection", "baselines"}
TABLES = {"reading", "recipe", "options", "passes", "term_search"}
MAY_IMPORT = {
    "compute": set(),
    "matrices": {"compute"},
    "solvers": {"compute", "matrices"},
    "selection": {"compute", "matrices", "solvers"},
    "baselines": ENGINE,
    "estimators": ENGINE,
    "reading": set(),
    "recipe": {"compute", "matrices"},
    "options": set(),
    "term_search": ENGINE | {"recipe"},
    "passes": ENGINE | TABLES,
    "model": ENGINE | TABLES,
    "diagnostics": ENGINE | TABLES | {"model"},
    "workflow": ENGINE | TABLES | {"model", "diagnostics"},
    "report": ENGINE | TABLES | {"model", "diagnostics"},
    "sql": TABLES | {"model"},
    "api": ENGINE | TABLES | {"model", "workflow", "report", "sql"},
    "cli": ENGINE | TABLES | {"model", "report", "sql", "api"},
}


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_imports_point_one_way(package):
    for file in (Path(riata.__file__).parent / package).rglob("*.py"):
        tree = ast.parse(file.read_text("utf-8"))
        nodes = ast.walk(tree)
        modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
        used = {name.split(".")[1] for name in modules if name.startswith("riata.")}
        assert used & set(MAY_IMPORT) <= MAY_IMPORT[package] | {package}, file
