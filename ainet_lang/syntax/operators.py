"""From a flat chain of operands and operators to a tree. A long chain gives a shallow one."""

from __future__ import annotations

from collections.abc import Sequence

from lark import Token

from ainet_types.notation.parsing import check_depth, place_of, syntax_error

from .tree import Operation, Term

_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_LEVELS = [("or",), ("and",), _COMPARISONS, ("++",), ("+", "-"), ("*", "div", "mod", "%")]
_LEVEL_OF = {operator: level for level, operators in enumerate(_LEVELS) for operator in operators}
_LONGEST_LEANING_CHAIN = 8


def operation(operator: str, operands: Sequence[Term]) -> Operation:
    place = place_of(operands[0], operands[-1])
    depth = check_depth(1 + max(operand.depth for operand in operands), place)
    return Operation(place, depth, operator, tuple(operands))


def tree_of(operands: Sequence[Term], operators: Sequence[Token]) -> Term:
    if not operators:
        return operands[0]
    for operator in operators:
        if operator == "/":
            fix = "write `div`, which rounds down, or multiply by a decimal"
            raise syntax_error(place_of(operator), "numbers are exact, so there is no `/`", fix)
    loosest = min(_LEVEL_OF[operator] for operator in operators)
    cuts = [index for index, operator in enumerate(operators) if _LEVEL_OF[operator] == loosest]
    groups = [
        tree_of(operands[start + 1 : end + 1], operators[start + 1 : end])
        for start, end in zip([-1, *cuts], [*cuts, len(operators)], strict=True)
    ]
    signs = ["mod" if operators[cut] == "%" else str(operators[cut]) for cut in cuts]
    if signs[0] in _COMPARISONS and len(signs) > 1:
        fix = "join two comparisons with `and`"
        raise syntax_error(place_of(operators[cuts[1]]), "comparisons cannot be chained", fix)
    if signs[0] in ("and", "or", "++"):
        return operation(signs[0], groups)
    if len(signs) > _LONGEST_LEANING_CHAIN and not {"div", "mod"} & set(signs):
        return _balanced(groups, signs)
    tree = groups[0]
    for sign, group in zip(signs, groups[1:], strict=True):
        tree = operation(sign, [tree, group])
    return tree


def _balanced(operands: Sequence[Term], signs: Sequence[str]) -> Term:
    """Numbers are exact, so regrouping a sum or a product changes nothing."""
    if not signs:
        return operands[0]
    middle = len(signs) // 2
    later = signs[middle + 1 :]
    if signs[middle] == "-":
        later = ["+" if sign == "-" else "-" for sign in later]
    halves = [_balanced(operands[: middle + 1], signs[:middle]), _balanced(operands[middle + 1 :], later)]
    return operation(signs[middle], halves)
