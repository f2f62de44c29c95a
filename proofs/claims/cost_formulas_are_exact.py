"""The formulas that `ain cost` prints for retries, against their recurrences and against the oracle."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import sympy

import ainet
from ainet_semantics.oracle.net import Answer, Net, World, initial_net
from ainet_semantics.oracle.relation import enabled

from ..method.algebra import Equations, Identities, solved
from ..method.graphs import after
from ..method.results import Tie, Without

_FLOW = """
effect A { input Text  output Text  cost { usd: 1, failure_rate: 0.5 }  idempotent }
effect B { input Text  output Text  cost { usd: 1, failure_rate: 0.5 }  idempotent }
flow F { output out: Text  budget unbounded  %s }
"""
_RETRY = 'stage out = A.call("")  retry: %d'
_NESTED = f"with retry(%d) {{ {_RETRY} }}"
_ATTEMPTS, _OUTER = sympy.symbols("attempts attempts_2", integer=True, positive=True)
_PRICE, _FAILURE = sympy.symbols("usd_A fail_A")


@cache
def _formulas(items: str) -> tuple[Any, Any, dict[Any, Any]]:
    """The worst and the expected money, and the number of attempts that each symbol stands for."""
    with TemporaryDirectory() as folder:
        path = Path(folder) / "costed.flow"
        path.write_text(_FLOW % items, "utf-8")
        estimate = ainet.cost(path)
    whole = {each.name: each for each in (_ATTEMPTS, _OUTER)}
    worst, expected = (each["usd"].formula.subs(whole) for each in (estimate.worst, estimate.expected))
    return worst, expected, {symbol: estimate.symbols.get(name, 1) for name, symbol in whole.items()}


def _retrying(formula: Any, count: Any, once: Any, failure: Any, without: Without) -> Equations:
    """The first attempt is always made, and the others only if it fails."""
    base = 0 if without == "at least one attempt" else 1
    billed = once * (1 - failure) if without == "billing failed attempts" else once
    return [(formula.subs(count, base), once), (formula.subs(count, count + 1), billed + failure * formula)]


@solved(
    "n attempts at price c and failure rate p < 1 cost nc at worst, and c(1 - p^n)/(1 - p) on average. "
    "Nested attempts multiply.",
    needs=["at least one attempt", "billing failed attempts"],
)
def retries(without: Without) -> Equations:
    worst, expected, _ = _formulas(_RETRY % 3)
    nested_worst, nested_expected, _ = _formulas(_NESTED % (2, 3))
    return [
        *_retrying(worst, _ATTEMPTS, _PRICE, 1, without),
        *_retrying(expected, _ATTEMPTS, _PRICE, _FAILURE, without),
        *_retrying(nested_worst, _OUTER, worst, 1, without),
        *_retrying(nested_expected, _OUTER, expected, _FAILURE**_ATTEMPTS, without),
    ]


def _bills(net: Net) -> list[tuple[Any, Any]]:
    """The chance and the price of each way that the calls may end, under one schedule."""
    while offered := enabled(net):
        first = offered[0]
        if first.answer:
            op = first.cells[0].data["op"]
            failure, price = sympy.symbols(f"fail_{op} usd_{op}")
            ends = zip(offered, (1 - failure, failure), strict=False)
            return [
                (odds * chance, price + rest)
                for end, odds in ends
                for chance, rest in _bills(after(net, end))
            ]
        first.fire(net)
    return [(1, sympy.Integer(0))]


@Tie
def the_calls_that_the_oracle_makes() -> None:
    ends = [Answer(True, "", True), Answer(False, "down", True)]
    sequence, parallel = 'B.call(A.call("")) -> out', 'A.call("") ++ B.call("") -> out'
    for items in [_RETRY % 2, _RETRY % 4, _NESTED % (2, 3), sequence, parallel]:
        worst, expected, counts = _formulas(items)
        bills = _bills(initial_net(World(ainet.loads(_FLOW % items, name="costed.flow"), lambda *_: ends)))
        dearest = max(
            (price for _, price in bills), key=lambda price: sum(price.as_coefficients_dict().values())
        )
        mean = sum(chance * price for chance, price in bills)
        Identities([(worst.subs(counts), dearest), (expected.subs(counts), mean)]).establish()
