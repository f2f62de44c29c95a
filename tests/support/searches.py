"""Each search by itself, where `ainet.explore` would let several take turns."""

from contextlib import contextmanager
from unittest import mock

from nets import net_key, outcome_set, start

from ainet.searching.lane import lane
from ainet_semantics.explorer import exploration, supersets
from ainet_semantics.explorer.chance.scouting import Scout
from ainet_semantics.explorer.expedition import Expedition, Question
from ainet_semantics.explorer.reductions import Reductions, guesses
from ainet_semantics.explorer.search import model, survey
from ainet_semantics.explorer.search.watchdog import Bounds, Watchdog


def _expedition(document, names, max_states=50_000, max_cells=200, crew=None, **faults):
    question = Question(reductions=Reductions(**dict.fromkeys(names, True)), keep_going=True)
    watchdog = Watchdog(Bounds(max_states=max_states, max_cells=max_cells))
    return Expedition(start(document, **faults), question, watchdog, crew)


def _finished(steps):
    try:
        while True:
            next(steps)
    except StopIteration as end:
        return end.value


def in_python(document, names, **options):
    expedition = _expedition(document, names, **options)
    scout = mock.Mock(Scout, faults={})
    return _finished(exploration.in_python(expedition, expedition.reductions, scout))


def compiled(document, names, *, is_compiled=True, **options):
    """None if it does not apply. Unless `is_compiled` it runs in Python, which checks each index."""
    return _finished(lane(_expedition(document, names, **options), is_compiled=is_compiled))


@contextmanager
def as_if_large(*, is_wide=0):
    """What is kept for large nets is used on any. So are supersets if `is_wide`; the coarser, if it is 2."""
    with (
        mock.patch.dict(supersets._PATIENCE, {"late": -1} if is_wide == 2 else {}),
        mock.patch.multiple(model, _LEAST_WIDTH=0 if is_wide else 99, _PATIENCE=-1),
        mock.patch.object(guesses, "_LEAST_RIVALS", 1),
        mock.patch.object(survey, "_WORK_WITH_EVERY_STATE_JUDGED", 0),
    ):
        yield


def assert_agrees(result, expected):
    assert (result.verdict, result.complete) == (expected.verdict, True)
    assert (result.cycle is None) == (expected.cycle is None)
    found = {(each.status, net_key(each.net)) for each in result.outcomes}
    if result.more_outcomes_may_exist:
        assert found <= outcome_set(expected)
        assert set(result.unfired_rules) <= set(expected.unfired_rules)
    else:
        assert (found, result.outcome_count) == (outcome_set(expected), expected.outcome_count)
    if result.spend and not result.spend.is_tight:
        assert all(result.spend.least[name] <= least for name, least in expected.spend.least.items())
        assert all(result.spend.greatest[name] >= most for name, most in expected.spend.greatest.items())
    elif result.spend and result.verdict == "ok":
        assert result.spend.least.items() <= expected.spend.least.items()
        assert result.spend.greatest.items() <= expected.spend.greatest.items()
