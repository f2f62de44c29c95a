"""`ain compile` and `ain schema`."""

from __future__ import annotations

import click

from ainet_semantics.files import disk
from ainet_semantics.files.schema import json_schema
from ainet_semantics.files.writer import layout

from .. import optimising
from ..loading import dumps, load_with_or_without_net
from .terminal import PATH


@click.command()
@click.argument("file", type=PATH, default=".")
@click.option("-o", "--output", type=PATH, help="Write it to this file instead.")
@click.option("--optimise", is_flag=True, help="Do now what every run would do. Job ids change.")
@click.option(
    "--only",
    type=click.Choice(optimising.PASSES),
    multiple=True,
    help="Optimise with just this pass. May be repeated.",
)
@click.option("--json", is_flag=True, expose_value=False, help="Print errors as JSON too.")
def compile(file: str, output: str | None, optimise: bool, only: tuple[str, ...]) -> None:
    """Print a program as net.json, with its types and a source map."""
    program = load_with_or_without_net(file)
    if optimise or only:
        program = optimising.optimise(program, passes=only or optimising.PASSES)
    if output is None:
        click.echo(dumps(program).encode(), nl=False)
    else:
        disk.check_not_source(output, program.source)
        disk.write(output, dumps(program).encode())


@click.command()
def schema() -> None:
    """Print the JSON Schema of net.json."""
    click.echo(layout(json_schema()), nl=False)
