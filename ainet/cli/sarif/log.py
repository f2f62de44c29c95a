"""A SARIF log of one run, with all that GitHub's code scanning requires."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Sequence
from importlib import metadata

from ainet_semantics.explorer.results import Exploration, PropertyResult
from ainet_semantics.explorer.traces import Trace
from ainet_semantics.files.diagnostics import Diagnostic, quote
from ainet_semantics.ir.program import Program
from ainet_types.report import Report

from ...codes import VERDICTS
from ...loading import read
from .flows import Story, story_of
from .locations import ROOT_ID, Spot, location, source_root, spot_of, spot_of_diagnostic, top_of
from .messages import Json, message, rules

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"


class Log:
    def __init__(self, file: str) -> None:
        self._file = file
        self._root = source_root()
        self._results: list[Json] = []
        self._rules: list[str] = []
        self._failures: list[str] = []
        self._fingerprints: Counter[str] = Counter()

    def add_diagnostics(self, diagnostics: Sequence[Diagnostic]) -> None:
        for each in diagnostics:
            lines = [each.message, *(f"note: {note}" for note in each.notes), f"help: {each.help}"]
            self._add(each.code, lines, spot_of_diagnostic(each, self._file), level=each.severity)

    def add_report(self, report: Report) -> None:
        self.add_diagnostics(report.diagnostics)
        if report.counterexample and self._results:
            loaded = read(self._file)
            story = self._story(
                loaded if isinstance(loaded, Program) else loaded.program, report.counterexample
            )
            deadlocks = (each for each in self._results if each["ruleId"].startswith("E-DEADLOCK"))
            shown = next(deadlocks, self._results[0]) if report.deadlock == "found" else self._results[0]
            shown["codeFlows"] = story.code_flows

    def add_exploration(self, program: Program, found: Exploration) -> None:
        self._file = program.source.name
        failed = [each for each in found.properties if each.holds is False]
        trace = found.counterexample
        if trace and not (found.verdict == "violation" and any(each.trace == trace for each in failed)):
            story = self._story(program, trace)
            lines = [f"{found.verdict}: {VERDICTS[found.verdict].title}", *trace.explanation]
            self._add(found.verdict, lines, story.fault)["codeFlows"] = story.code_flows
        for each in failed:
            self._add_property(program, each)
        for each in found.properties:
            for premise in each.vacuous:
                text = f"the property {quote(each.name)} holds only because {quote(premise)} never occurs"
                self._add("W-VACUOUS", [text], top_of(self._file), level="warning")
        for rule in dict.fromkeys(found.unfired_rules):
            self._add("W-UNFIRED", [f"never fired: {rule}"], top_of(self._file), level="note")
        if found.verdict == "incomplete":
            self.add_incomplete(found.cutoff or "not every run was tried")

    def add_incomplete(self, cause: str) -> None:
        text = f"incomplete: {VERDICTS['incomplete'].title}: {cause}"
        self._add("incomplete", [text], top_of(self._file), level="warning")
        self.fail(text)

    def fail(self, cause: str) -> None:
        """The work was not finished, so a finding that is missing may yet exist."""
        self._failures.append(cause)

    def document(self) -> Json:
        invocation = {
            "executionSuccessful": not self._failures,
            "toolExecutionNotifications": [
                {"level": "error", "message": message(each)} for each in self._failures
            ],
        }
        driver = {"name": "Ainet", "version": metadata.version("ainet"), "rules": rules(self._rules)}
        run = {
            "tool": {"driver": driver},
            "invocations": [invocation],
            "originalUriBaseIds": {ROOT_ID: {"uri": self._root.as_uri().removesuffix("/") + "/"}},
            "columnKind": "unicodeCodePoints",
            "results": self._results,
        }
        return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}

    def _add_property(self, program: Program, failed: PropertyResult) -> None:
        story = failed.trace and self._story(program, failed.trace)
        if failed.name in program.document.properties:
            spot = spot_of(program.source.place(("properties", failed.name)))
        else:
            spot = story.fault if story else top_of(self._file)
        why = failed.trace.explanation if failed.trace else ["It holds in no run."]
        result = self._add("violation", [f"violation: the property {quote(failed.name)} fails", *why], spot)
        if story:
            result["codeFlows"] = story.code_flows

    def _story(self, program: Program, trace: Trace) -> Story:
        return story_of(program, trace, top_of(program.source.name), self._root)

    def _add(self, rule: str, lines: Sequence[str], spot: Spot, *, level: str = "error") -> Json:
        if rule not in self._rules:
            self._rules.append(rule)
        # Of the line's text and not its number, so that an alert outlives edits above it.
        digest = hashlib.sha256(ascii([rule, "".join(spot.line_text.split())]).encode()).hexdigest()[:16]
        self._fingerprints[digest] += 1
        result = {
            "ruleId": rule,
            "ruleIndex": self._rules.index(rule),
            "level": level,
            "message": message(*lines),
            "locations": [location(spot, self._root)],
            "partialFingerprints": {"primaryLocationLineHash": f"{digest}:{self._fingerprints[digest]}"},
        }
        self._results.append(result)
        return result
