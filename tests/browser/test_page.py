"""The page of `ain trace view`, as a user works it."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import viewed
from nets import EXAMPLES, ROOT

import ainet
from ainet.viewing import html
from ainet.viewing.recording import trace_data
from ainet.viewing.tables import Tables
from ainet_semantics.explorer.traces import follow, plain_trace
from ainet_semantics.oracle.net import Faults, initial_net
from ainet_semantics.oracle.relation import enabled, network_faults
from ainet_semantics.oracle.simulation import simulated_world


@pytest.fixture
def show(tab, tmp_path):
    def write_and_open(subject, **options):
        ainet.view(subject, tmp_path / "page.html", **options)
        tab.goto((tmp_path / "page.html").as_uri())

    return write_and_open


def press(tab, *keys):
    for key in keys:
        tab.keyboard.press(key)


def texts(tab, selector):
    return tab.locator(selector).all_text_contents()


def test_a_flow_is_stepped_by_keyboard_in_its_own_terms(tab, show, tmp_path):
    with ThreadPoolExecutor() as pool:  # the browser's driver has this thread's event loop
        _, log = pool.submit(viewed.real_run, tmp_path).result()
    show(log)
    press(tab, "ArrowRight", "ArrowRight", "ArrowRight")
    assert tab.inner_text("#now").startswith("Ask(1) answers 1")
    assert texts(tab, "#source .firing bdi") == ["  stage quick = Ask.call(1)"]
    assert "Ask is under way" in tab.text_content("#net .box.firing")
    assert "Ask by quick on main" in tab.inner_text("#call")
    assert tab.inner_text("#spend span") == "$0.00 of $0.05 (0%)"
    assert "/" not in tab.text_content("#net") + tab.text_content("#steps")
    folded = len(texts(tab, "#steps .row"))
    press(tab, "u")
    assert "net/" in tab.text_content("#net")
    assert len(texts(tab, "#steps .row")) > folded
    press(tab, "u")
    tab.locator("#net .group").first.focus()
    press(tab, "Enter")
    assert tab.evaluate("document.activeElement.classList.contains('cell')")
    press(tab, "End")
    assert tab.inner_text("#spend span") == "$0.03 of $0.05 (60%)"
    tab.locator("#why .row", has_text="Ask(2)").press("Enter")
    assert tab.inner_text("#now").startswith("Ask(2) answers")


def test_a_counterexample_opens_at_its_fault(tab, show):
    show(EXAMPLES / "lock-order.json")
    assert tab.inner_text("#verdict") == "deadlock"
    assert "wait for one another" in tab.inner_text("#explanation")
    assert len(texts(tab, "#net .box.error")) == 7
    press(tab, "ArrowLeft")
    assert sorted(texts(tab, "#net .box.firing title")) == ["Editor", "Granted"]
    assert tab.locator("#net .wire.firing").count() == 1


def test_an_exploration_leads_to_its_runs(tab, show):
    show(EXAMPLES / "hedged-request.json")
    for finding in tab.locator("#outcomes .finding").all():
        finding.locator("button").click()
        assert tab.inner_text("#why summary") == finding.locator("p").inner_text()
    tab.click("#graph summary")
    assert tab.evaluate("document.querySelector('#graph img').naturalWidth") > 0


def test_ten_thousand_steps_take_few_elements(tab, show, tmp_path):
    program, log = viewed.simulated(tmp_path, viewed.chain_of_calls(2_500))
    show(log, program=program)
    press(tab, "End", "p", "Shift+ArrowLeft")
    assert tab.inner_text("#counter").endswith("of 10,002")
    assert tab.locator("body *").count() < 1_000
    press(tab, *"+" * 10)
    assert "ask $1.00" in texts(tab, "#timeline text")


def test_a_wide_net_is_folded_around_the_step(tab, show):
    cells = [{"agent": "Era", "ports": [f"w{number // 2}"]} for number in range(2_000)]
    show({"version": 1, "net": {"cells": cells}})
    assert tab.inner_text("#net-note") == "2,000 cells"
    assert tab.locator("#net .box").count() < 50
    assert tab.locator("#net .box.cell.firing").count() == 2


@pytest.mark.parametrize(
    "program", ["tests/cases/pipeline-on-three-nodes.json", "examples/flows/research.flow"]
)
def test_the_net_at_each_step_is_the_oracles_forward_and_back(tab, tmp_path, program):
    loaded = ainet.load(ROOT / program)
    start = initial_net(simulated_world(loaded), Faults(duplicates=1, migrations=2, crashes=1))
    net, steps = start.copy(), []
    while offered := enabled(net):
        offered = (len(steps) % 5 == 4 and network_faults(net)) or offered
        step = offered[len(steps) % len(offered)]
        steps.append(step.identity)
        step.fire(net)
    net = start.copy()
    expected = [*(wires_of(net) for _ in follow(net, steps)), wires_of(net)]
    tables = Tables(loaded)
    runs = [trace_data(tables, "A run", plain_trace(start, steps), len(steps))]
    (tmp_path / "page.html").write_bytes(
        html.page({"name": "", "verdict": "done", "runs": runs, **tables.as_data()})
    )
    tab.goto((tmp_path / "page.html").as_uri())
    positions = [*range(len(expected)), *reversed(range(len(expected)))]
    assert tab.evaluate(WIRES_AT, positions) == [expected[position] for position in positions]


WIRES_AT = """(positions) => positions.map((position) => {
  player.go(position);
  const { cells, peers } = player.playback;
  const end = (id, port) => `${cells.get(id).kind.name}@${textAt(cells.get(id).node)}.${port}`;
  const wiresOf = (id) => peers[id].map((peer, port) => `${end(id, port)} ${end(...peer)}`);
  return [...cells.keys()].flatMap(wiresOf).sort();
})"""


def wires_of(net):
    def end(name, port):
        return f"{net.cells[name].agent.name}@{net.cells[name].node}.{port}"

    return sorted(f"{end(*one)} {end(*other)}" for one, other in net.wires.items())


@pytest.mark.parametrize("text", viewed.AWKWARD, ids=ascii)
def test_text_stays_text(tab, show, tmp_path, text):
    name = text.replace("/", "") + ".json"
    program, log = viewed.simulated(tmp_path, viewed.echo(text), name)
    show(log, program=program)
    shown = text.replace("\u2028", "\\u2028")
    assert tab.text_content("#name") == name.replace("\u2028", "\\u2028")
    assert f"echo by {shown} on {shown}" in tab.text_content("#call")
    for part in ("#net", "#steps", "#source", "#timeline", "#call", "#why"):
        assert shown in tab.text_content(part), part
    assert tab.evaluate("[window.ran, document.scripts.length, document.images.length]") == [None, 2, 0]


def test_the_policy_forbids_markup_and_requests(browser, tmp_path):
    ainet.view(viewed.echo("a"), tmp_path / "page.html")
    tab = browser.new_page()
    tab.goto((tmp_path / "page.html").as_uri())
    with pytest.raises(Exception, match="TrustedHTML"):
        tab.evaluate("document.body.innerHTML = '<b>'")
    with pytest.raises(Exception, match="Failed to fetch"):
        tab.evaluate("fetch('data:,allowed without a policy')")
    tab.close()


def test_the_page_follows_the_colour_scheme_until_it_is_told_otherwise(tab, show):
    def is_dark():
        return int(tab.evaluate("getComputedStyle(document.body).backgroundColor")[4:].split(",")[0]) < 128

    show(viewed.echo("a"))
    assert not is_dark()
    tab.emulate_media(color_scheme="dark")
    assert is_dark()
    press(tab, "t")
    assert not is_dark()
