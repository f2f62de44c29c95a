"""`ain cost`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click
from msgspec import structs

from ainet_semantics.explaining.cells import usd_text
from ainet_semantics.files.diagnostics import listing
from ainet_semantics.ir.expressions import abridge
from ainet_semantics.ir.values import Number

from .. import costing
from .terminal import file_argument, json_option, print_json, print_lines

if TYPE_CHECKING:
    from ainet_lang.costs.estimate import Estimate

_FORMULA_WIDTH = 300


@click.command()
@file_argument
@json_option
@click.option("--set", "settings", metavar="SYMBOL=VALUE", multiple=True, help="Give a symbol another value.")
def cost(file: str, as_json: bool, settings: tuple[str, ...]) -> None:
    """Work out the worst-case and expected cost, as formulas."""
    result = costing.cost(file, values=dict(each.partition("=")[::2] for each in settings))
    if as_json:
        cases = {
            case: {
                key: {"formula": each.text(whole=True), "value": each.value} for key, each in figures.items()
            }
            for case, figures in (("worst", result.worst), ("expected", result.expected))
        }
        print_json(structs.asdict(result) | cases)
    else:
        print_lines(_text(result))


def _text(result: Estimate) -> Iterator[str]:
    for title, figures in (("Worst case", result.worst), ("Expected", result.expected)):
        yield f"{title}:"
        for key, figure in figures.items():
            formula = abridge(figure.text(whole=False), _FORMULA_WIDTH)
            yield f"  {key:<8}{_amount(key, figure.value):>12} = {formula}"
    if result.symbols:
        yield from ["", "Where (--set changes these):"]
        yield from (
            f"  {name} = {'unknown' if value is None else value}" for name, value in result.symbols.items()
        )
    if result.stages:
        width = max(len("Stage"), *(len(each.stage) for each in result.stages))
        yield from ["", f"{'Stage':<{width}}  {'Worst':>12}  {'Expected':>12}  Share"]
        for each in result.stages:
            share = "" if each.share is None else f"{each.share:5.0%}"
            worst, expected = (_amount("usd", amount) for amount in (each.worst_usd, each.expected_usd))
            yield f"{each.stage:<{width}}  {worst:>12}  {expected:>12}  {share}"
    if result.unpriced:
        yield from ["", f"No cost is stated for {listing(result.unpriced)}, so that is left out."]


def _amount(key: str, value: Number | None) -> str:
    return (
        "no bound"
        if value is None
        else usd_text(value)
        if key == "usd"
        else f"{value:,}" + " s" * (key == "latency")
    )
