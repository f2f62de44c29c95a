"""Bugs to plant in the engine, to show that the differential tests can fail.

`python tests/support/seeded_bugs.py` prints how many generated programs it takes to catch each.
"""

import importlib.machinery
import importlib.util
import re
import subprocess
import sys
import tempfile
from pathlib import Path

MOST_CASES = 10_000

# The module, some of its source, and what takes the place of that. Layout does not matter.
BUGS = {
    "crossed wires in annihilation": (
        "rules.plans",
        "((LEFT, 1), (RIGHT, 1)), ((LEFT, 2), (RIGHT, 2))",
        "((LEFT, 1), (RIGHT, 2)), ((LEFT, 2), (RIGHT, 1))",
    ),
    "Dups cancel whatever their labels": ("rules.plans", "_annihilate(same_label)", "_annihilate(ALWAYS)"),
    "a fork gets the wrong label": ("rules.plans", "NewCell(dup, (Field(0),)", "NewCell(dup, (Constant(0),)"),
    "both copies get one name": ("rules.plans", "data, RIGHT, place)", "data, RIGHT, 0)"),
    "cases are tried last first": ("rules.plans", "for case in rule.cases:", "for case in rule.cases[::-1]:"),
    "names stop one rule short": ("rules.kinds", "to_follow += makers - named", "pass"),
    "job ids come from a counter": (
        "rules.names",
        'f"{name:016x}"',
        "str(job.__dict__.setdefault(name, len(job.__dict__)))",
    ),
    "equal calls share a job id": ("rules.names", 'f"{name:016x}"', '""'),
    "1 equals true": ("rules.formulas", '"==": equal', '"==": lambda left, right: left == right'),
    "decimals round towards zero": (
        "rules.formulas",
        "if remainder and (remainder < 0) != (right < 0):",
        "if False:",
    ),
    "any value passes as a condition": (
        "rules.formulas",
        "if value is True or value is False: return value",
        "if True: return bool(value)",
    ),
    "a product wraps": ("native.arithmetic", "self._code.escape(overflowed, self._give_up)", "pass"),
    "a stored integer wraps": (
        "native.arithmetic",
        'code.escape(code.compare("ne", kept, value.operand), self._give_up)',
        "pass",
    ),
    "a zero divisor is not tested": (
        "native.arithmetic",
        'code.escape(code.compare("eq", divisor, 0), self._give_up)',
        "pass",
    ),
    "div rounds towards zero": ("native.arithmetic", "code.select(rounded_up, 1, 0)", "0"),
    "mod takes the dividend's sign": ("native.arithmetic", "code.select(rounded_up, divisor, 0)", "0"),
    "a shift loses the sign": (
        "native.arithmetic",
        'code.compute("ashr", left.operand, shift)',
        'code.compute("lshr", left.operand, shift)',
    ),
    "comparison is unsigned": ("native.arithmetic", '"<": "slt"', '"<": "ult"'),
    "a handle passes as an integer": ("native.arithmetic", 'code.compute("and", word, 2)', "0"),
    "a slot is overwritten before it is read": ("native.layout", "after[wire].append(reader)", "pass"),
    "a moved wire is not written back": (
        "native.rule_code",
        "self._write_back(term, other) return",
        "pass\n            return",
    ),
    "a changed field is not stored": (
        "native.rule_code",
        "if cell.data[index : index + 1] != (self._field_at(layout.reused.get(owner), offset),):",
        "if owner not in layout.reused:",
    ),
    "compiled names ignore the place": ("native.rule_code", "names.GAMMA * (cell.place + 1)", "names.GAMMA"),
    "twins are not ordered by name": ("native.rule_code", "if self._plan.lesser_name_is_left:", "if False:"),
    "compiled steps are miscounted": (
        "native.worker",
        "steps = fuel - 1 - fuel_left",
        "steps = fuel - fuel_left",
    ),
    "a bridge is left standing": ("native.threads.partition", "while self._across:", "while False:"),
    "a copy forgets its fields": (
        "native.threads.trees",
        "words[new + kind.slots : new + kind.size] = words[old + kind.slots : old + kind.size]",
        "pass",
    ),
    "a helper's hand-backs are lost": ("native.threads.crew", "deferred += pairs_of(terms)", "pass"),
    "a helper's steps are not counted": ("native.threads.crew", "return sum(steps),", "return max(steps),"),
    "a stuck pair is counted": (
        "machine.interpreter",
        "except Undefined: return False",
        "except Undefined:\n            self._count_step()\n            return False",
    ),
    "a Select's winner is not logged": (
        "engine",
        "self.entries.append(entry)",
        'self.entries += [entry] * (waiter.agent.name != "Select")',
    ),
    "replay forgets the order of arrival": (
        "machine.decisions",
        "return choice if choice and choice.winner in waiter.arrived else None",
        "return choice and Choice(choice.cell, waiter.arrived[0])",
    ),
    "replay hands out answers in order": (
        "machine.decisions",
        "call = self._calls.get(pending.job)",
        "call = self._calls.pop(next(iter(self._calls), None), None)",
    ),
    "Era can win a Select": ("machine.waiting", 'if name == "Select" and agent is ERA:', "if False:"),
    "losers are not cancelled": ("machine.waiting", "ERA if index == winner else CANCEL", "ERA"),
    "a Join reverses its inputs": ("machine.waiting", "[*parts, principal]", "[*parts[::-1], principal]"),
    "anything cancels a call": ("machine.waiting", 'elif name != "Pending" or agent is CANCEL:', "else:"),
    "a failure arrives as a Result": ("machine.waiting", 'RESULT if call.end == "ok" else ERROR', "RESULT"),
    "a cancelled call keeps its reservation": (
        "machine.waiting",
        "self._accounts.end(pending, call.cost)",
        'self._accounts.end(pending, pending.price if call.end == "cancelled" else call.cost)',
    ),
    "a call is not reserved for": (
        "machine.accounts",
        "after = self.committed[scope].plus(price)",
        "after = self.committed[scope]",
    ),
    "a call starts in a cancelled scope": ("machine.accounts", "if self.is_cancelled(scopes):", "if False:"),
    "a shield is ignored": ("machine.accounts", "if self.policies[scope].shield:", "if False:"),
    "a used capability loses its scopes": (
        "machine.waiting",
        "[pending.data[0], pending.scopes]",
        "[pending.data[0], ListValue([])]",
    ),
    "a vicious circle goes unnoticed": ("machine.readback", "self._read_circles()", "pass"),
    "an idle cell is a deadlock": ("machine.status", "agents[cell.agent].idle", "False"),
}


def plant(bug):
    """Make the module load with the bug in it. The engine must not have been imported yet."""
    module, old, new = BUGS[bug]
    package = Path(importlib.util.find_spec("ainet_impl").origin).parent
    path = package.joinpath(*module.split(".")).with_suffix(".py")
    pattern = r"\s*".join(map(re.escape, re.findall(r"\w+|\S", old)))
    source, found = re.subn(pattern, lambda _: new, path.read_text(), count=1)
    assert found, f"the source no longer has {old!r}"
    code, usual = compile(source, str(path), "exec"), importlib.machinery.SourceFileLoader.get_code
    importlib.machinery.SourceFileLoader.get_code = lambda loader, name: (
        code if name == f"ainet_impl.{module}" else usual(loader, name)
    )


def hunt(bug, tally):
    plant(bug)
    from ainet.testing import fuzzing

    campaign = fuzzing.fuzz(MOST_CASES, shrink=False, progress=lambda done: tally.write_text(str(done + 1)))
    print("caught" if campaign.program else "missed")


def cases_to_catch(bug):
    """None if it goes unnoticed. In a process of its own, since a bug in machine code may well crash."""
    with tempfile.TemporaryDirectory() as folder:
        tally = Path(folder) / "tally"
        done = subprocess.run(
            [sys.executable, __file__, bug, tally], capture_output=True, text=True, timeout=600
        )
        crashed = done.returncode < 0
        assert crashed or done.returncode == 0, done.stderr
        return int(tally.read_text()) if crashed or "caught" in done.stdout else None


if __name__ == "__main__":
    if sys.argv[1:]:
        hunt(sys.argv[1], Path(sys.argv[2]))
    else:
        print("| Seeded bug | Programs to catch it |\n|---|---|")
        for name in BUGS:
            print(f"| {name} | {cases_to_catch(name) or 'missed'} |", flush=True)
