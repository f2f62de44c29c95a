"""A flow's inputs on the command line: `--who Ada`, `--who=Ada`, `--input who=Ada` or a file."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import click

from ainet_semantics.files import disk, json_text
from ainet_semantics.files.diagnostics import did_you_mean, file_error, listing, quote
from ainet_semantics.ir.program import Program

from ..arguments import usage_error

_OTHERS = "ainet.other_options"


class TakesInputs(click.Command):
    """Options that are not its own are set aside, since only the program can say whether they are inputs."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        own, kept, rest = _own_options(ctx), [], args[::-1]
        others: list[tuple[str, str | None]] = []
        while rest and rest[-1] != "--":
            name, equals, value = (argument := rest.pop()).partition("=")
            if name in own or not name.startswith("--"):
                kept.append(argument)
                if rest and name in own and not (equals or own[name].is_flag):
                    kept.append(rest.pop())
            elif equals:
                others.append((name, value))
            else:
                others.append((name, rest.pop() if rest and not rest[-1].startswith("--") else None))
        ctx.meta[_OTHERS] = others
        try:
            return super().parse_args(ctx, [*kept, *rest[::-1]])
        except click.MissingParameter:  # a misspelt flag may have taken the file for its value
            for name, _ in others:
                if fix := did_you_mean(name, own, ""):
                    raise usage_error(f"there is no option {quote(name)}", fix) from None
            raise


def inputs_for(program: Program, assignments: Sequence[str], file: str | None) -> dict[str, Any]:
    """From the file of `--inputs`; and, over those, from `--input` and the options that were set aside."""
    context = click.get_current_context()
    if file is None and not assignments and not context.meta[_OTHERS]:
        return {}
    from ..durable.binding import Typed, input_ops

    own, names = _own_options(context), input_ops(program)
    options = {f"--{spelt}": name for name in names for spelt in (name, name.replace("_", "-"))}
    given = [
        (name, value if equals else None)
        for name, equals, value in (each.partition("=") for each in assignments)
    ]
    for option, value in context.meta[_OTHERS]:
        if option not in options:
            otherwise = f"the inputs are {listing(names)}" if names else "see `ain run --help`"
            fix = did_you_mean(option, [*options, *own], otherwise)
            raise usage_error(f"there is no option or input {quote(option)}", fix)
        given.append((options[option], value))
    inputs: dict[str, Any] = {}
    for name, text in given:
        if text is None or name in inputs:
            message = f"the input {quote(name)} is given twice, or with no value"
            raise usage_error(message, "write `--NAME=VALUE` or `--input NAME=VALUE`, once")
        inputs[name] = Typed(text)
    inputs = (_inputs_in(file) if file is not None else {}) | inputs
    for name in names.keys() - inputs.keys():
        # Or the flow would run on its default, as if the value had been taken.
        if (clash := own.get(f"--{name.replace('_', '-')}")) and _was_given(context, clash):
            message = f"{quote(clash.opts[0])} is an option of this command, and sets no input"
            raise usage_error(message, f"give the input as `--input {name}=VALUE`")
    return inputs


def _inputs_in(file: str) -> dict[str, Any]:
    inputs = json_text.parse(disk.read(file))
    if not isinstance(inputs, dict):
        raise file_error(
            file, "E-USAGE-01", "this is not an object of inputs", 'write `{"NAME": VALUE, ...}`'
        )
    return inputs


def _own_options(context: click.Context) -> dict[str, click.Option]:
    options = [each for each in context.command.get_params(context) if isinstance(each, click.Option)]
    return {name: option for option in options for name in option.opts}


def _was_given(context: click.Context, option: click.Option) -> bool:
    return context.get_parameter_source(option.name or "") is click.core.ParameterSource.COMMANDLINE
