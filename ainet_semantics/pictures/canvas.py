"""What all pictures share: the look, the escaping of users' text, and the way to a file."""

from __future__ import annotations

import os
from typing import Any

import graphviz

from ..files import disk
from ..files.diagnostics import Diagnostic, InputError, file_error, printable
from ..ir.expressions import abridge

FORMATS = ("dot", "svg", "png")
# Graphviz takes minutes to lay out more than this.
MAX_SHAPES = 1_500

ACTIVE, ACTIVE_FILL = "#c2410c", "#ffedd5"
FAULT, FAULT_FILL = "#b91c1c", "#fecaca"
GOOD, GOOD_FILL = "#15803d", "#dcfce7"
INK, QUIET, PAPER = "#1f2937", "#6b7280", "#f8fafc"

_NOT_IN_XML = {0xFFFE: "\\ufffe", 0xFFFF: "\\uffff"}


class Picture:
    def __init__(self, *caption: str) -> None:
        font = {"fontname": "Helvetica,Arial,sans-serif"}
        self.shapes = 0
        self.graph: Any = graphviz.Digraph(
            graph_attr={
                **font,
                "fontsize": "12",
                "label": text(*caption, width=140),
                "labelloc": "t",
                "ranksep": "0.3",
                "pad": "0.15",
            },
            node_attr={**font, "fontsize": "11", "shape": "box", "style": "rounded,filled", "height": "0.3"},
            edge_attr={**font, "fontsize": "9", "color": QUIET, "fontcolor": QUIET, "arrowsize": "0.7"},
        )
        self.graph.node_attr.update(color=INK, fillcolor=PAPER, width="0.4")

    def encode(self, format: str) -> bytes:
        if format == "dot":
            return str(self.graph.source).encode()
        if self.shapes > MAX_SHAPES:
            message = f"the picture has {self.shapes:,} shapes, and at most {MAX_SHAPES:,} are laid out"
            fix = "write it as .dot, and lay that out with Graphviz's sfdp"
            raise InputError(Diagnostic(code="E-LIMIT-04", message=message, help=fix))
        import pygraphviz

        return bytes(pygraphviz.AGraph(string=self.graph.source).draw(format=format, prog="dot"))

    def save(self, path: disk.FilePath) -> None:
        disk.write(path, self.encode(format_of(path)))


def format_of(path: disk.FilePath) -> str:
    format = os.path.splitext(path)[1].lower().removeprefix(".")
    if format not in FORMATS:
        message = "the file's ending names no picture format"
        fix = "end it in .svg, .png or .dot"
        raise file_error(os.fspath(path), "E-USAGE-01", message, fix)
    return format


def text(*lines: str, width: int = 44) -> str:
    """Graphviz reads backslashes, entities and angle brackets in a label. Here they stay text."""
    shown = (abridge(printable(line).translate(_NOT_IN_XML), width) for line in lines)
    escaped = (graphviz.escape(line).replace("&", "&amp;") for line in shown)
    label: str = graphviz.nohtml("\\n".join(escaped))
    return label
