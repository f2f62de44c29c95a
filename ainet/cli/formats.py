"""`ain schema`."""

from __future__ import annotations

import click

from ainet_semantics.files.schema import json_schema
from ainet_semantics.files.writer import layout


@click.command()
def schema() -> None:
    """Print the JSON Schema of net.json."""
    click.echo(layout(json_schema()), nl=False)
