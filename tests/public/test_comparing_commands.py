"""`ain why` and `ain refine`."""

import json
from xml.etree import ElementTree

import pytest
from nets import EXAMPLES

import ainet
from ainet.testing.build import call, program
from ainet.testing.families import chain, fan_out

HEDGED = EXAMPLES / "hedged-request.json"
SHOP = """effect Quote { input Text  output Nat  cost { usd: 0.25 } }
net (verdict: !Nat, other: !Nat) budget { usd: 1 } {
  price = Quote.call("tea")
  | other = Quote.call("rice")
  | verdict = if price > 2 then Quote.call("jam") else 0
}
"""


@pytest.fixture
def simulated(tmp_path):
    def run(source, **options):
        ainet.run(source, engine="oracle", simulate=True, log=tmp_path / "log", **options)
        return tmp_path / "log"

    return run


def test_why_takes_the_program_of_a_real_run_from_its_source_or_else_its_log(ain, saved, tmp_path):
    async def quote(item):
        return len(item)

    source, log = saved(SHOP, "shop.ain"), tmp_path / "run"
    ainet.run(source, handlers={"Quote": quote}, log=log)
    status, out, _ = ain("why", log, "verdict", "--json")
    report = json.loads(out)
    assert (status, report["value"], report["cost"]["usd"]) == (0, "Result(3)", 0.5)
    asked, guard, _ = report["causes"]
    assert (asked["entry"]["input"], asked["entry"]["value"], asked["line"]) == ("tea", 3, 3)
    assert (guard["kind"], guard["file"], guard["line"]) == ("guard", str(source), 5)
    assert guard["text"].startswith("a branch is taken at `| verdict = if price > 2 then")
    for change in (lambda: source.write_text(SHOP.replace("tea", "oil")), source.unlink):
        change()
        status, out, _ = ain("why", log, "verdict")
        assert (status, 'Quote("tea") answers 3 ($0.25)\n' in out, "rice" in out) == (0, True, False)


def test_why_says_what_it_lacks(ain, simulated, tmp_path):
    log = simulated(HEDGED)
    for arguments, expected, message in [
        ([log, "answer"], 2, "--program FILE"),
        ([log, "result", "--program", HEDGED], 2, "the program has `answer`"),
        ([log, "result", "--program", EXAMPLES / "retry-until-approved.json"], 1, "other rules"),
        ([log, "answer", "--program", HEDGED, "-o", tmp_path / "why.txt"], 2, ".svg"),
        ([HEDGED, "answer"], 2, "not an Ainet log"),
        ([tmp_path, "answer"], 2, str(tmp_path)),
    ]:
        status, _, err = ain("why", *arguments)
        assert (status, message in err) == (expected, True), err


def test_why_abridges_a_long_past_and_is_inconclusive_of_an_unfinished_run(ain, saved, simulated):
    source = saved(fan_out(300))
    status, out, _ = ain("why", simulated(source), "result", "--program", source)
    assert (status, "300 of the run's 300 calls" in out, len(out.splitlines()) < 50) == (0, True, True)
    status, out, _ = ain("why", simulated(source, max_steps=5), "result", "--program", source)
    assert (status, "No value has come" in out) == (3, True)


def test_in_the_picture_of_why_text_stays_text(simulated, tmp_path):
    document = program(*call("result", "<b>&amp;\\N"), outputs="result")
    ainet.why(simulated(document), "result", program=document, picture=tmp_path / "why.svg")
    assert 'call("<b>&amp;\\\\N")' in "".join(ElementTree.parse(tmp_path / "why.svg").getroot().itertext())


def test_refine_has_an_exit_status_for_each_verdict(ain, saved):
    two, three = saved(chain(2), "two.json"), saved(chain(3), "three.json")
    for arguments, expected in [
        ([two, two], (0, "same")),
        ([two, three], (1, "different")),
        ([two, three, "--max-states", 2], (3, "incomplete")),
    ]:
        status, out, _ = ain("refine", *arguments, "--json")
        assert (status, json.loads(out)["verdict"]) == expected
        assert ain("refine", *arguments)[1].startswith(f"{expected[1]}: ")
    status, _, err = ain("refine", two, saved("{", "broken.json"))
    assert (status, "broken.json" in err) == (2, True)


def test_refine_shows_where_long_inputs_differ(ain, saved):
    files = [saved(program(*call("result", "x" * 999 + end)), f"{end}.json") for end in ("tea", "rice")]
    out = ain("refine", *files)[1]
    assert 'xtea") starts' in out
    assert 'xrice") starts' in out
    report = json.loads(ain("refine", *files, "--json")[1])["only_b"]
    assert report["observed"] == [{"kind": "starts", "op": "call", "input": "x" * 999 + "rice"}]
    assert [step["rule"] for step in report["steps"]][-1] == "EFF-REQ"


@pytest.mark.parametrize("option", [{"observe": "all"}, {"losses": 1}, {"max_states": 0}])
def test_refine_refuses_a_bad_option(option):
    with pytest.raises(ainet.InputError, match=next(iter(option))):
        ainet.refine(HEDGED, HEDGED, **option)
