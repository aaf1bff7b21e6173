import ast
from pathlib import Path

from infra.reference_docs import REFERENCE, generated

ROOT = Path(__file__).parents[1]


def imported_by(folder):
    nodes = [node for path in (ROOT / folder).rglob("*.py") for node in ast.walk(ast.parse(path.read_text()))]
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    return {*names, *(node.module for node in nodes if isinstance(node, ast.ImportFrom))}


def test_models_import_only_numeric_libraries():
    numeric = {"numpy", "scipy", "numba", "pandas", "sklearn", "torch", "holidays"}
    plain = {"collections", "dataclasses", "datetime", "enum", "functools", "heapq", "itertools", "math"}
    allowed = {"models", *numeric, *plain, "copy", "json", "msgspec", "typing", "warnings"}
    assert {name.partition(".")[0] for name in imported_by("models")} <= allowed


def test_the_product_imports_none_of_its_tooling():
    assert not [name for name in imported_by("streams") if name.startswith(("infra", "benchmarks", "tests"))]


def test_generated_docs_are_current():
    assert [path.name for path, text in generated().items() if path.read_text() != text] == [], (
        "run `make docs`"
    )


def test_the_reference_holds_nothing_but_what_is_generated():
    assert {path for path in REFERENCE.rglob("*") if path.is_file()} == set(generated())
