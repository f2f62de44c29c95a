"""The group of all commands: its help, and what it does when nobody reads its output."""

from __future__ import annotations

from typing import Any

import click

from .streams import stopping_at_a_broken_pipe

_SECTIONS = {
    "Everyday commands": ("init", "check", "explore", "run", "fmt", "explain"),
    "Study a program": ("cost", "render", "step", "confluence", "refine", "dual"),
    "Work with a run": ("resume", "answer", "replay", "trace", "why", "ledger"),
    "Run on several machines": ("node", "cluster"),
    "Formats and dialects": ("compile", "schema", "flow"),
    "Test an implementation": ("conform", "validate", "fuzz"),
}


class Commands(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        left = dict(self.commands)
        width = max(map(len, left))
        for title, names in [*_SECTIONS.items(), ("Other commands", tuple(left))]:
            rows = [
                (name.ljust(width), left.pop(name).get_short_help_str(formatter.width - 4 - width))
                for name in names
                if name in left
            ]
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)

    # click would answer a broken pipe with status 1, which here means a fault.
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with stopping_at_a_broken_pipe():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with stopping_at_a_broken_pipe():
            return super().invoke(ctx)
