"""`ain step`: a person plays the scheduler."""

from __future__ import annotations

import io
import sys
from collections.abc import Iterator
from typing import Any

import click

from ainet_semantics.explaining.faults import explain
from ainet_semantics.explaining.steps import step_text
from ainet_semantics.explorer.reductions.persistent import is_confluent
from ainet_semantics.files import disk
from ainet_semantics.files.diagnostics import InputError, quote
from ainet_semantics.ir.limits import Cutoff
from ainet_semantics.ir.terms import read_back
from ainet_semantics.oracle.net import Faults, Net, Safeguards, initial_net
from ainet_semantics.oracle.relation import enabled, network_faults
from ainet_semantics.oracle.schedule import schedule
from ainet_semantics.oracle.simulation import simulated_world
from ainet_semantics.oracle.snapshot import snapshot
from ainet_semantics.oracle.status import judge
from ainet_semantics.oracle.transition import Transition

from ..loading import load
from .exploring import network_options
from .reports import count
from .terminal import file_argument, print_lines

_HELP = (
    "NUMBER fires it; auto fires all that is no choice; undo; draw FILE; trace; quit. A first letter will do."
)
_LONGEST_AUTO = 10_000


class _Session:
    def __init__(self, start: Net) -> None:
        self.moves: list[tuple[Net, list[str]]] = [(start, [])]  # each net, and the steps into it

    @property
    def net(self) -> Net:
        return self.moves[-1][0]

    def options(self) -> list[Transition]:
        return enabled(self.net) + network_faults(self.net)

    def obey(self, line: str) -> Iterator[str]:
        word, _, argument = line.strip().partition(" ")
        options = {str(number): option for number, option in enumerate(self.options(), 1)}
        if word in options:
            net = self.net.copy()
            options[word].fire(net)
            self.moves.append((net, [self._text(options[word])]))
        elif word in ("a", "auto"):
            self._fire_confluent()
        elif word in ("u", "undo") and len(self.moves) > 1:
            self.moves.pop()
        else:
            yield from self._answer(word, argument.strip())
            return
        yield from self.show()

    def show(self) -> Iterator[str]:
        yield f"After {count(len(self._trace()), 'step')}:"
        yield from (f"  {port} = {term}" for port, term in read_back(snapshot(self.net), 200).items())
        if finding := judge(self.net, enabled(self.net)):
            yield from (f"{finding.status}", *explain(self.net, finding))
        for number, option in enumerate(self.options(), 1):
            yield f"  [{number}] {self._text(option)}"

    def _answer(self, word: str, argument: str) -> Iterator[str]:
        if word in ("d", "draw") and argument:
            from ainet_semantics.pictures.nets import draw_net

            disk.check_not_source(argument, self.net.world.program.source)
            draw_net(self.net).save(argument)
            yield f"Wrote {argument}"
        elif word in ("t", "trace"):
            yield from (f"  {number:>3}. {step}" for number, step in enumerate(self._trace(), 1))
        elif word in ("u", "undo"):
            yield "There is nothing to undo."
        else:
            yield from [f"{quote(word)} is not a command that can be obeyed here."] if word else ()
            yield _HELP

    def _fire_confluent(self) -> None:
        net = self.net.copy()
        net.touched += net.cells | net.packets
        steps: list[str] = []
        for transition in schedule(net, 0, lambda each: is_confluent(net, each)):
            if len(steps) == _LONGEST_AUTO:
                break
            steps.append(self._text(transition))
        if steps:
            self.moves.append((net, steps))

    def _trace(self) -> list[str]:
        return [step for _, steps in self.moves for step in steps]

    def _text(self, transition: Transition) -> str:
        return f"{transition.label:<10} {step_text(self.net.world.program, transition)}"


@click.command()
@file_argument
@network_options
def step(file: str, **options: Any) -> None:
    """Choose each transition by hand; undo and draw."""
    world = simulated_world(load(file), Safeguards(*map(options.pop, Safeguards._fields)))
    session = _Session(initial_net(world, Faults(**options)))
    if isinstance(sys.stdin, io.TextIOWrapper):  # the commands may come from a saved file
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace", newline=None)
    print_lines([_HELP, *session.show()])
    while True:
        click.echo("> ", nl=False)
        line = sys.stdin.readline()
        if not line or line.strip() in ("q", "quit"):
            return
        try:
            print_lines(session.obey(line))
        except (InputError, Cutoff) as error:
            click.echo(str(error))
