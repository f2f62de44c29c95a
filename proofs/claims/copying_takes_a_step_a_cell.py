"""What sharing by Dup costs, and where its labels matter."""

from collections.abc import Iterator
from pathlib import Path

import ainet
from ainet.testing.build import Json, cell, program

from ..method.results import Cases, Without, checked, refuted_by

_MOST_CELLS = 6


def _trees(size: int, root: str, label: int) -> Iterator[list[Json]]:
    """Of leaves, one-place Tuples, and Dups of this label."""
    if size == 1:
        yield [cell(f"Cancel {root}")]
        return
    left, right = f"{root}l", f"{root}r"
    yield from ([cell(f"Tuple {root} {left}"), *below] for below in _trees(size - 1, left, label))
    for share in range(1, size - 1):
        for one in _trees(share, left, label):
            for other in _trees(size - 1 - share, right, label):
                yield [cell(f"Dup {root} {left} {right}", label=label), *one, *other]


@checked(
    "A Dup makes two copies of a tree of n cells in n steps.",
    up_to=f"every shape of up to {_MOST_CELLS} cells with at most two children",
    needs=["a label that the tree does not hold"],
)
def linear_copying(without: Without) -> Cases:
    for size in range(1, _MOST_CELLS + 1):
        for tree in _trees(size, "t", label=0 if without else 1):
            [original] = ainet.run(program(*tree, free="t"), engine="oracle").terms().values()
            run = ainet.run(program(cell("Dup t a b", label=0), *tree, free="a b"), engine="oracle")
            yield tree, run.interactions == size and run.terms() == {"a": original, "b": original}


@refuted_by("church-one-label.json", "One label is enough for every Dup.")
def two_to_the_two_ends_in_a_circle(net: Path) -> None:
    assert ainet.run(net, engine="oracle").status == "deadlock"
    apart = ainet.loads(net.read_text("utf-8").replace('"label": 1', '"label": 2', 1))
    assert ainet.run(apart, engine="oracle").terms() == {"result": "S(S(S(S(Z))))"}
