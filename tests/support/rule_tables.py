"""Run this file to typeset the tables of docs/semantics.md from the docstrings of the oracle."""

import inspect
import pkgutil
import re
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import NamedTuple, get_args

from ainet_semantics import oracle
from ainet_semantics.oracle.transition import RuleId

PAGE = Path(__file__).parents[2] / "docs/semantics.md"
IDS = get_args(RuleId)

_RULE = re.compile(r"(\S+): (.+) => (.+)")
_TABLE = re.compile(r"(<!-- rules from (\S+) to (\S+) -->\n).*?(?=<!-- end of rules -->)", re.S)


class Rule(NamedTuple):
    id: str
    premise: str
    result: str
    function: Callable


def stated_rules():
    for found in pkgutil.iter_modules(oracle.__path__):
        module = import_module(f"{oracle.__name__}.{found.name}")
        for _, function in inspect.getmembers(module, inspect.isfunction):
            if function.__module__ == module.__name__:
                for paragraph in (inspect.getdoc(function) or "").split("\n\n"):
                    if match := _RULE.fullmatch(" ".join(paragraph.split())):
                        yield Rule(*match.groups(), function)


def typeset(page):
    rows = {rule.id: _row(f"`{rule.id}`", rule.premise, rule.result) for rule in stated_rules()}

    def table(match):
        marker, first, last = match.groups()
        body = "".join(rows[each] for each in IDS[IDS.index(first) : IDS.index(last) + 1])
        return f"{marker}\n{_row('Id', 'Premise', 'Result')}|---|---|---|\n{body}\n"

    return _TABLE.sub(table, page)


def _row(*cells):
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |\n"


if __name__ == "__main__":
    PAGE.write_text(typeset(PAGE.read_text("utf-8")), "utf-8")
