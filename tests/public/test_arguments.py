import pytest

import ainet
from ainet.testing.build import cell, program

EMPTY = {"version": 1, "net": {}}


@pytest.mark.parametrize(
    "attempt",
    [
        lambda: ainet.load(7),
        lambda: ainet.loads(b"{}"),
        lambda: ainet.load("no-such-file.json"),
        lambda: ainet.load(program(cell("Result result", value=float("nan")))),
        lambda: ainet.load(program(cell("Result result", value={1, 2}))),
        lambda: ainet.explore(EMPTY, max_states=0),
        lambda: ainet.explore(EMPTY, max_seconds=float("nan")),
        lambda: ainet.explore(EMPTY, duplicates=-1),
        lambda: ainet.explore(EMPTY, require=["halts"]),
        lambda: ainet.run(EMPTY, engine="turbo"),
        lambda: ainet.render(EMPTY, "picture.jpg"),
    ],
)
def test_a_bad_argument_is_an_input_error(attempt):
    with pytest.raises(ainet.InputError):
        attempt()
