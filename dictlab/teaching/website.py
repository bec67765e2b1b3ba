"""Turn the lessons into web pages that need no kernel, no scripts and no network."""

import re
from html import escape
from importlib.resources import files
from pathlib import Path
from typing import Any

from latex2mathml.converter import convert
from nbconvert import HTMLExporter
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath
from nbformat import NotebookNode
from pygments.formatters import HtmlFormatter

from .handouts import Copied, masters, prepared
from .notebooks import naming, write_all

PAGE = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>{style}</style>
</head>
<body>
{body}
</body>
</html>
"""


def write_site(folder: Path, *, solutions: bool = False, source: Path | None = None) -> Copied:
    """Write one page for each lesson, from its stored outputs."""
    lessons, notes = prepared(masters(source), solutions=solutions)
    exporter = HTMLExporter(
        template_name="basic", exclude_input_prompt=True, exclude_output_prompt=True
    )
    exporter.register_filter("markdown2html", lambda html: html)  # converted beforehand
    style = files(__package__).joinpath("website.css").read_text(encoding="utf-8")
    style += HtmlFormatter().get_style_defs(".highlight")
    pages = {}
    for path, notebook in lessons.items():
        for cell in notebook.cells:
            if "outputs" in cell:
                cell.outputs = [output for output in cell.outputs if not _is_of_controls(output)]
        prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
        title = escape(next(iter(re.findall(r"(?m)^#+ (.*)", prose)), path.stem))
        try:
            _convert_text(notebook)
            body, _ = exporter.from_notebook_node(notebook)
        except ValueError as error:
            raise ValueError(f"{path.name}, {error}") from None
        pages[folder / f"{path.stem}.html"] = PAGE.format(title=title, style=style, body=body)
    write_all(pages)
    return Copied(list(pages), [], notes)


def _is_of_controls(output: NotebookNode) -> bool:
    """Tell a widget, its hint and, in a version 1 lesson, its style sheet from what can be read."""
    data = output.get("data", {})
    return (
        "application/vnd.jupyter.widget-view+json" in data
        or data.get("text/plain", "").startswith("Run the lesson up to this cell")
        or data.get("text/html", "").startswith('<style class="dictlab-style">')
    )


def _convert_text(notebook: NotebookNode) -> None:
    """Turn the Markdown cells, and any Markdown that a cell displayed, into HTML."""
    for index, cell in enumerate(notebook.cells):
        with naming(index, cell):
            if cell.cell_type == "markdown":
                cell.source = _html(cell.source, cell.get("attachments", {}))
            for data in (output.get("data", {}) for output in cell.get("outputs", ())):
                if "text/markdown" in data:
                    data["text/markdown"] = _html(data["text/markdown"], {})


def _html(markdown: str, pasted: dict[str, Any]) -> str:
    try:
        return MarkdownWithMath(_Renderer(escape=False, attachments=pasted)).render(markdown)
    except Exception as error:  # the converters have a class of their own for each fault
        raise ValueError(repr(error)) from None


class _Renderer(IPythonRenderer):
    """Writes mathematics as MathML, which browsers draw themselves, and links pages together."""

    def inline_math(self, body: str) -> str:
        return convert(body)

    def block_math(self, body: str) -> str:
        return convert(body.replace(r"\tag", r"\qquad\tag"), display="block")

    def link(self, text: str, url: str, title: str | None = None) -> str:
        return super().link(text, re.sub(r"^([\w-]+)\.ipynb", r"\1.html", url), title)
