"""What a program can cost, without running it."""

from __future__ import annotations

from collections.abc import Mapping
from decimal import Decimal, InvalidOperation
from typing import TYPE_CHECKING

from ainet_semantics.files.disk import FilePath
from ainet_semantics.ir.values import Number

from .arguments import usage_error
from .loading import checked, read

if TYPE_CHECKING:
    from ainet_lang.costs.estimate import Estimate


def cost(program: FilePath, *, values: Mapping[str, Number | float | str] | None = None) -> Estimate:
    """The worst-case and expected money, tokens and latency of a flow, or of Core, as sympy formulas.

    `values` replace those of the formulas' symbols, such as `fail_LLM`.
    """
    from ainet_lang.compiler import Compilation
    from ainet_lang.costs.estimate import estimate

    compilation = read(program)
    if not isinstance(compilation, Compilation):
        raise usage_error(
            "formulas are worked out from the source of Flow or Core",
            "`ain explore` gives the least and greatest spend of any net",
        )
    checked(compilation)
    return estimate(compilation, {name: _exact(name, value) for name, value in (values or {}).items()})


def _exact(name: str, value: object) -> Decimal:
    try:
        if (exact := Decimal(str(value))).is_finite() and abs(exact.adjusted()) < 30:
            return exact
    except InvalidOperation:
        pass
    raise usage_error(f"the value of {name} is not a number", "write one such as 0.05")
