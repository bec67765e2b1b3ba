"""`pyproject.toml` declares whatever is imported, and leaves the version to the package."""

import ast
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import dictlab

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
PROVIDERS = packages_distributions()


def declared(*extras):
    """Return the names of the distributions that `dictlab[extras]` itself asks for."""
    lines = [line for extra in extras for line in PROJECT["optional-dependencies"][extra]]
    names = set()
    for wanted in map(Requirement, PROJECT["dependencies"] + lines):
        own = wanted.name == "dictlab"
        names |= declared(*wanted.extras) if own else {canonicalize_name(wanted.name)}
    return names


def imported(path):
    """Yield the top-level name of each absolute import, those inside functions too."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


@pytest.mark.parametrize("folder, extras", [("dictlab", []), ("tests", ["test"])])
def test_every_import_is_declared(folder, extras):
    known = {"dictlab", *sys.stdlib_module_names}
    if folder == "tests":  # its own helpers; and `heic/make.py`, which no test runs, has an encoder
        known |= {"pillow_heif", *(path.stem for path in (ROOT / folder).iterdir())}
    names = declared(*extras)
    undeclared = {
        f"{path.relative_to(ROOT)}: {module}"
        for path in (ROOT / folder).rglob("*.py")
        for module in set(imported(path)) - known
        if names.isdisjoint(map(canonicalize_name, PROVIDERS.get(module, [module])))
    }
    assert not undeclared


def test_colabs_versions_are_admitted():
    """This is the quick half. `.ci/colab` installs for real, with what our requirements require."""
    lines = (ROOT / "tests" / "colab_versions.txt").read_text("utf-8").splitlines()
    held = dict(line.split("==") for line in lines if line and not line.startswith("#"))
    colab = {"sys_platform": "linux", "platform_machine": "x86_64", "python_version": "3.12"}
    ours = [r for r in map(Requirement, PROJECT["dependencies"]) if r.name in held]
    assert {r.name for r in ours} == held.keys() - {"nbclassic"}
    apply = [r for r in ours if not r.marker or r.marker.evaluate(colab)]
    assert [str(r) for r in apply if held[r.name] not in r.specifier] == []


def test_the_version_is_written_once_and_imports_nothing_heavy():
    assert "version" in PROJECT["dynamic"]
    code = "import sys, dictlab; print(dictlab.__version__, 'numpy' in sys.modules)"
    said = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True)
    assert said.split() == [dictlab.__version__, "False"]
