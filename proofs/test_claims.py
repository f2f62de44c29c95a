"""Runs the evidence of every claim, and holds the docs to the labels."""

import re
from collections.abc import Callable
from pathlib import Path

import pytest

from .claims import contents
from .method.results import NETS, Result, Tie
from .method.table import table

CLAIMS = contents()
PARTS = {f"{claim}.{name}": part for claim, parts in CLAIMS.items() for name, part in parts.items()}
RESULTS = {name: part for name, part in PARTS.items() if isinstance(part, Result)}
THEOREMS = {name: result.evidence for name, result in RESULTS.items() if result.evidence}


@pytest.mark.parametrize("name", THEOREMS)
def test_the_theorem_holds(name: str) -> None:
    THEOREMS[name](None).establish()


@pytest.mark.parametrize(
    ("name", "without"), [(name, each) for name in THEOREMS for each in RESULTS[name].needs]
)
def test_its_twin_has_a_counterexample(name: str, without: str) -> None:
    assert THEOREMS[name](without).counterexample() is not None


@pytest.mark.parametrize(
    "refute", [pytest.param(each.refutation, id=name) for name, each in RESULTS.items() if each.refutation]
)
def test_the_statement_is_refuted(refute: Callable[[], None]) -> None:
    refute()


@pytest.mark.parametrize(
    "tie", [pytest.param(each, id=name) for name, each in PARTS.items() if isinstance(each, Tie)]
)
def test_the_code_does_what_its_model_says(tie: Tie) -> None:
    tie.check()


def test_each_theorem_has_a_twin_and_each_model_a_tie() -> None:
    assert [name for name in THEOREMS if not RESULTS[name].needs] == []
    modelled = {name.partition(".")[0] for name, result in RESULTS.items() if result.is_of_a_model}
    assert modelled == {name.partition(".")[0] for name, part in PARTS.items() if isinstance(part, Tie)}


def test_each_kept_net_refutes_something() -> None:
    assert {path.name for path in NETS.iterdir()} == {result.net for result in RESULTS.values() if result.net}


def test_the_table_in_the_docs_is_that_of_the_evidence() -> None:
    page = (Path(__file__).parents[1] / "docs/theory.md").read_text("utf-8")
    [written] = re.findall(r"^\| Claim \|.*(?:\n\|.*)*", page, re.M)
    assert written == table(CLAIMS), "`python -m proofs` prints the table"
