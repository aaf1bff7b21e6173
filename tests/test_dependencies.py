"""pyproject.toml against what the code imports, and against the versions that the tests run on."""

import sys
import tomllib
from importlib.metadata import packages_distributions

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.test_project import ROOT, imported_by

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
REQUIRED = PROJECT["dependencies"] + PROJECT["optional-dependencies"]["registry"]
DECLARED = {canonicalize_name(one.name): one for one in map(Requirement, REQUIRED)}


def test_every_package_that_the_product_imports_is_declared():
    modules = {name.partition(".")[0] for name in imported_by("streams") | imported_by("models")}
    providers = packages_distributions()
    foreign = modules - sys.stdlib_module_names - {"streams", "models"}
    assert {one for one in foreign if not DECLARED.keys() & map(canonicalize_name, providers[one])} == set()


def test_every_dependency_is_pinned_within_its_bounds():
    lines = [line for line in (ROOT / "constraints.txt").read_text().splitlines() if not line.startswith("#")]
    pins = {
        canonicalize_name(pin.name): [end.version for end in pin.specifier] for pin in map(Requirement, lines)
    }
    assert [name for name, one in DECLARED.items() if not all(map(one.specifier.contains, pins[name]))] == []
