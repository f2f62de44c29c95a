import ainet
from ainet.testing.build import cell, program
from ainet_types import witnesses
from ainet_types.checking import check_types
from ainet_types.solver import Solver


def test_a_search_does_not_vouch_for_outcomes_that_it_has_not_kept(monkeypatch):
    document = program(
        cell("Result a", value=1),
        cell("Result b", value="text"),
        cell("Amb a b result rest"),
        cell("Era rest"),
        outputs="result",
    )
    monkeypatch.setattr(witnesses, "_MOST_OUTCOMES", 1)
    for declared in ("!Nat", "!Text"):
        document["net"]["port_types"] = {"result": declared}
        loaded = ainet.load(document)
        search = witnesses.Search(loaded, check_types(loaded, Solver())[0], wanted={"stuck"})
        assert not search.outputs_fit
