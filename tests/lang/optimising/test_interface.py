"""The function, the command, and the source map."""

import core
import pytest
from nets import EXAMPLES

import ainet
from ainet.optimising import optimise

CHURCH = EXAMPLES / "core" / "church.ain"


def test_the_command_prints_a_program_with_the_same_results(ain):
    status, text, _ = ain("compile", CHURCH, "--optimise")
    before, after = (ainet.run(each, engine="oracle") for each in (CHURCH, ainet.loads(text)))
    assert (status, after.terms()) == (0, before.terms())
    assert after.interactions < before.interactions * 2 // 3


def test_only_picks_the_passes(ain):
    assert ain("compile", CHURCH, "--optimise", "--only", "dead") == ain("compile", CHURCH)
    chosen = ainet.dumps(optimise(CHURCH, passes=["inline", "fuse"]))
    assert ain("compile", CHURCH, "--only", "fuse", "--only", "inline")[1] == chosen
    assert chosen != ain("compile", CHURCH, "--optimise")[1]


def test_an_unknown_pass_is_refused(ain):
    assert ain("compile", CHURCH, "--only", "unroll")[0] == 2
    with pytest.raises(ainet.InputError, match="unroll"):
        optimise(CHURCH, passes=["unroll"])


def cells_of(program):
    bodies = [program.net, *(case.body for rule in program.rules.values() for case in rule.cases)]
    return [cell for body in bodies for cell in body.cells]


def test_each_cell_of_core_stands_at_the_line_in_its_meta():
    result = optimise(CHURCH)
    written = [
        *result.document.net.cells,
        *(cell for rule in result.document.rules for case in rule.cases for cell in case.cells),
    ]
    lines = [result.source.place(cell.path).line for cell in cells_of(result)]
    assert lines == [int(cell.meta["source"].split(":")[1]) for cell in written]
    assert len(set(lines)) > 3


def test_each_part_of_a_json_file_stands_where_it_did():
    result = optimise(ainet.loads(ainet.dumps(CHURCH)))

    def text(*path):
        source, span = result.source.place(path)
        return source.text[span.start : span.end]

    for cell in cells_of(result):
        assert cell.agent.name == "Era" or text(*cell.path, "agent") == f'"{cell.agent.name}"'
        assert all(text(*cell.path, "data", field, "+", 9) for field in cell.data)
    for rule in result.rules.values():
        assert text(*rule.path, "left", "agent") == f'"{rule.left.name}"'
        assert all(text(*case.path, "when") for case in rule.cases)


def test_a_fault_in_an_inlined_rule_is_told_at_its_line():
    original = core.load(
        """effect Ask { input Int  output Int  outcomes { ok: 0 } }
        agent Outer(number: ?Int, out: !Int)
        rule Outer(number) <> n =>
          (fn(x) =>
             100 div x)(n)
        net (out: !Int) budget unbounded { out = Outer(Ask.call(1)) }"""
    )
    result = optimise(original)
    assert "Apply" not in [cell.agent.name for cell in cells_of(result)]
    explanation = " ".join(ainet.explore(result).counterexample.explanation)
    assert "the divisor is zero" in explanation
    assert "Outer" in explanation
    [division] = [cell for cell in cells_of(result) if "div" in str(cell.data)]
    assert result.source.place(division.path).line == 5
