"""The first cell that `dictlab copy --install-from` gives each lesson."""

import inspect
import re

import nbformat
from nbformat import NotebookNode

ID = "install-dictlab"
TITLE = "# @title Install dictlab where it is missing"  # Colab shows this in place of the code
FOLDED = {"cellView": "form", "jupyter": {"source_hidden": True}}  # for Colab, and for JupyterLab
SECRET = re.compile(
    r"""
      ://[^/]*:[^/]*@     # a user and a password
    | https?://[^/]*@     # a user alone, which is how a token is given; ssh's "git@" is none
    | [?&][\w-]*(token|password|secret|api[_-]?key)[\w-]*=
    """,
    re.IGNORECASE | re.VERBOSE,
)


def install_cell(source: str) -> NotebookNode:
    """Return a cell that has pip install `source`, unless the kernel can import dictlab."""
    if not source.strip():
        raise ValueError("--install-from needs a URL or a path")
    if SECRET.search(source):
        raise ValueError(
            "that URL seems to hold a password or a token, which every student could read in their "
            "copy: put a wheel where they can fetch it without one"
        )
    # Marking finds checks and solution markers by their text, so the string must spell none.
    literal = re.sub("[ (]", lambda found: rf"\x{ord(found[0]):02x}", ascii(source))
    code = f"{TITLE}\n{inspect.getsource(install_dictlab)}\n\ninstall_dictlab({literal})"
    return nbformat.v4.new_code_cell(code, id=ID, metadata=nbformat.from_dict(FOLDED))


def put_first(cell: NotebookNode, notebook: NotebookNode) -> None:
    """Start `notebook` with an install cell, in place of any that it has."""
    others = [c for c in notebook.cells if c.get("id") != ID and not c.source.startswith(TITLE)]
    notebook.cells = [nbformat.from_dict(cell), *others]
    if notebook.nbformat_minor < 5:  # cells have no ids yet
        del notebook.cells[0]["id"]


# The text of this function is the cell. It runs before dictlab is there, and leaves no name but its
# own among the lesson's.
def install_dictlab(source: str) -> None:
    import importlib.util

    def present() -> bool:  # a mere folder of that name has no origin
        return bool(getattr(importlib.util.find_spec("dictlab"), "origin", None))

    if present():
        return
    import site
    import sys
    from importlib.metadata import distributions
    from pathlib import Path
    from subprocess import PIPE, STDOUT, run

    print("Installing dictlab, which can take a few minutes.", flush=True)
    if "://" not in source and Path(source).exists():
        source = Path(source).resolve().as_uri()  # pip would split a path at a semicolon
    # Keep the server that is running: pip then chooses a JupyterLab to suit it.
    server = [f"jupyter-server=={each.version}" for each in distributions(name="jupyter_server")]
    command = [sys.executable, "-m", "pip", "install", "--no-input", "--", source, *server[:1]]
    pip = run(command, stdout=PIPE, stderr=STDOUT, text=True, errors="replace")
    if site.ENABLE_USER_SITE:  # where pip installs if it may not write to the environment
        site.addsitedir(site.getusersitepackages())
    importlib.invalidate_caches()
    if pip.returncode or not present():
        ending = "\n".join(pip.stdout.splitlines()[-25:])
        raise RuntimeError(f"dictlab was not installed. pip said:\n{ending}")
    print("Installed.")
    if "Attempting uninstall" in pip.stdout:
        print("Some packages were upgraded. If a cell below fails, restart the kernel.")
