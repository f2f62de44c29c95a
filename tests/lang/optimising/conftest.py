from collections import Counter

import pytest
from nets import after, net_key, start

import ainet
from ainet_semantics.explorer.identity import state_key
from ainet_semantics.ir.results import FAULTS
from ainet_semantics.ir.values import token
from ainet_semantics.oracle.relation import enabled
from ainet_semantics.oracle.status import judge
from ainet_semantics.oracle.transition import ENDS_OF_CALLS

CONFLUENT = {"REMOTE", "RECV"} | {
    f"STEP/{name}" for name in ("rule", "erase", "annihilate", "copy", "join", "barrier", "scope", "narrow")
}


def calls(program, most_steps):
    """The status and the calls of each run that ends; None if there are too many to tell."""
    found, seen = set(), set()
    waiting = [(start(program), ())]
    for _ in range(most_steps):
        if not waiting:
            return found
        net, made = waiting.pop()
        transitions = enabled(net)
        if len(net.cells) > 150:
            return None
        if step := next((each for each in transitions if each.rule in CONFLUENT), None):
            step.fire(net)
            waiting.append((net, made))
        elif not transitions:
            found.add((judge(net, []).status, frozenset(Counter(made).items())))
        elif (key := (state_key(net), frozenset(Counter(made).items()))) not in seen:
            seen.add(key)
            waiting += [(after(net, each), made + _call(each)) for each in transitions]
    return None


def _call(transition):
    if transition.rule not in ENDS_OF_CALLS | {"EFF-HANG"}:
        return ()
    data, answer = transition.cells[0].data, transition.answer
    return ((data["op"], token(data["input"]), transition.rule, answer and token(answer.value)),)


def summary(exploration, units):
    outcomes = {(each.status, each.status in FAULTS or net_key(each.net)) for each in exploration.outcomes}
    spend = exploration.spend
    return exploration.verdict, outcomes, spend and [(spend.least[u], spend.greatest[u]) for u in units]


def compare(original, *results, scale=1):
    """Asserts the contract. Returns False if the original is too large to be seen whole."""

    def explore(program, scale):
        return ainet.explore(program, keep_going=True, max_states=100 * scale, max_cells=100 * scale)

    for result in results:
        assert ainet.loads(ainet.dumps(result)).document == result.document
    before = explore(original, scale)
    if not before.complete or before.outcomes_truncated:
        return False
    made = calls(original, 400 * scale) if original.document.effects else None
    for result in results:
        later = explore(result, 10 * scale)
        # Under a budget, some searches measure only what it limits.
        measured = [each.spend.least for each in (before, later) if each.spend]
        units = [unit for unit in ("usd", "tokens", "latency") if all(unit in each for each in measured)]
        assert summary(later, units) == summary(before, units)
        assert made is None or calls(result, 4_000 * scale) == made
    return True


@pytest.fixture(scope="session")
def keeps_the_contract():
    return compare
