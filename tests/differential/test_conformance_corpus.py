"""The corpus says what the oracle does, and leaves nothing out. As a script, this fills in its answers."""

import hashlib
import json
import re
from pathlib import Path
from threading import Event
from types import SimpleNamespace
from typing import get_args

import msgspec
import pytest
from msgspec import Raw, structs

import ainet
import ainet_semantics
from ainet.conformance import answers, corpus
from ainet.conformance.answers import allowed_answers, read_answer
from ainet.conformance.trials import Trial
from ainet_semantics.files import json_text
from ainet_semantics.files.writer import layout
from ainet_semantics.ir.source import Source
from ainet_semantics.oracle.transition import RuleId

DIGESTS = {1: "7eb8bff57cf6038a"}


def each_of(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.name)


def program_of(case):
    return ainet.loads(bytes(case.program).decode())


def stored_keys(case, program):
    sources = [Source(case.name, bytes(each).decode()) for each in case.allowed]
    return {read_answer(program, json_text.parse(each), each).key for each in sources}


@each_of(corpus.runs())
def test_a_run_allows_what_the_oracle_does(case, monkeypatch):
    program = program_of(case)
    allowed = allowed_answers(program)
    assert stored_keys(case, program) == {each.key for each in allowed.answers}
    assert set(case.rules) == allowed.rules
    if len(program.net.cells) < 14 and allowed.answers[0].interactions < 10:
        monkeypatch.setattr(answers, "is_confluent", lambda net, transition: False)
        assert stored_keys(case, program) == {each.key for each in allowed_answers(program).answers}


@each_of(corpus.refusals())
def test_a_refusal_has_its_code(case):
    trial = Trial(case.name, case.text, encoding=case.encoding, size=case.size)
    with pytest.raises(ainet.InputError) as refusal:
        trial.put_to(SimpleNamespace(run=lambda path, _: ainet.run(path, simulate=True)), Event())
    assert {each.code for each in refusal.value.diagnostics} == {case.code}


@each_of(corpus.traces())
def test_a_trace_fails_where_it_says(case):
    result = ainet.validate(program_of(case), json.loads(bytes(case.trace)))
    if case.fails_at is None:
        assert result.verdict == "valid"
    else:
        assert (result.verdict, result.matched + 1) == ("invalid", case.fails_at)


def test_every_rule_has_a_case():
    valid = [json.loads(bytes(case.trace)) for case in corpus.traces() if case.fails_at is None]
    traced = {step.get("rule") for trace in valid for step in trace["steps"]}
    of_the_network = {rule for rule in traced - {None} if not rule.startswith(("STEP", "EFF"))}
    assert of_the_network | {rule for case in corpus.runs() for rule in case.rules} == set(get_args(RuleId))


def test_every_code_of_the_loader_has_a_case():
    package = Path(ainet_semantics.__file__).parent
    sources = [*(package / "files").glob("*.py"), package / "oracle/simulation.py"]
    texts = [path.read_text("utf-8") for path in sources if path.name != "log_file.py"]
    codes = {code for text in texts for code in re.findall(r"E-[A-Z]+-\d\d", text)}
    assert codes == {case.code for case in corpus.refusals()}


def test_the_kernel_level_needs_no_extension():
    for case in corpus.runs():
        is_extended = re.search(rb'"(ain\.|budget"|hang"|cost"|performed")', bytes(case.program))
        assert case.level == ("extensions" if is_extended else "kernel"), case.name


def test_the_exported_corpus_changes_only_with_its_version(ain, tmp_path):
    assert ain("conform", "--export", tmp_path / "kit")[0] == 0
    texts = [path.read_text("utf-8") for path in sorted((tmp_path / "kit").iterdir())]
    assert [json.loads(text)["version"] for text in texts] == [corpus.VERSION] * 3
    assert hashlib.sha256("".join(texts).encode()).hexdigest()[:16] == DIGESTS[corpus.VERSION]


def derived(case):
    allowed = allowed_answers(program_of(case))
    return structs.replace(
        case,
        program=Raw(msgspec.json.format(case.program, indent=-1)),
        rules=sorted(allowed.rules),
        allowed=[each.as_json() for each in allowed.answers],
    )


if __name__ == "__main__":
    filled = {"format": "ainet-corpus", "version": corpus.VERSION, "cases": list(map(derived, corpus.runs()))}
    Path(corpus.__file__).with_name("runs.json").write_text(layout(filled), "utf-8")
