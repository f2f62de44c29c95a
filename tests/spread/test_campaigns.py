"""A seed has the same cases and the same finding, whoever compares the engines."""

import importlib
from contextlib import contextmanager
from unittest import mock

from hypothesis import strategies as st

import ainet
from ainet.testing import fuzzing


@contextmanager
def on_workers(client, comparison):
    def install(comparison):
        from ainet.testing import differential, fuzzing

        fuzzing.compare_engines = comparison or differential.compare_engines

    client.run(install, comparison)
    try:
        yield
    finally:
        client.run(install, None)


def disagreeing_on_large_nets():
    def compare(program, seed):
        assert len(program.net.cells) < 9 or seed < 100, "too large"

    return compare


def test_the_engines_agree_on_workers(client):
    campaign = fuzzing.fuzz(20, scheduler=client)
    assert (campaign.cases, campaign.program, campaign.workers) == (20, None, 2)


def test_a_disagreement_comes_after_as_many_cases_and_is_the_same(client):
    compare = disagreeing_on_large_nets()
    with mock.patch.object(fuzzing, "compare_engines", compare), on_workers(client, compare):
        alone, spread = (fuzzing.fuzz(300, seed=1, shrink=False, scheduler=each) for each in (None, client))
    assert 0 < alone.cases < 300
    assert (spread.cases, spread.seed, ainet.dumps(spread.program)) == (
        alone.cases,
        alone.seed,
        ainet.dumps(alone.program),
    )


def test_it_is_shrunk(client):
    def compare(program, seed):
        assert seed < 500

    with mock.patch.object(fuzzing, "compare_engines", compare), on_workers(client, compare):
        assert fuzzing.fuzz(300, scheduler=client).seed == 500


def test_a_disagreement_that_only_a_worker_sees_is_still_found(client):
    with (
        mock.patch.object(fuzzing, "compare_engines"),
        on_workers(client, disagreeing_on_large_nets()),
    ):
        assert "too large" in fuzzing.fuzz(60, seed=1, scheduler=client).disagreement


def test_the_cases_do_not_depend_on_which_modules_are_loaded(tmp_path, monkeypatch):
    def seeds():
        with (
            mock.patch.object(fuzzing, "programs", st.none),
            mock.patch.object(fuzzing, "_disagreement", return_value="") as compare,
        ):
            fuzzing.fuzz(500)
        return compare.call_args_list

    before = seeds()
    (tmp_path / "literals.py").write_text(f"NUMBERS = {list(range(101, 999))}")
    monkeypatch.syspath_prepend(tmp_path)
    importlib.import_module("literals")
    assert seeds() == before
