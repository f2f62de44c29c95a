"""The `ain` command."""

from __future__ import annotations

import sys
import traceback
from collections.abc import Sequence
from typing import NoReturn

import click

from ainet_semantics.files.diagnostics import CheckError, InputError
from ainet_semantics.ir.limits import Cutoff

from ..arguments import usage_error
from . import (
    checking,
    clustering,
    comparing,
    conforming,
    costing,
    drawing,
    durable,
    exploring,
    flows,
    formats,
    fuzzing,
    provenance,
    running,
    stepping,
    viewing,
)
from .terminal import Exit, print_diagnostics, print_json
from .tooling.completing import completion
from .tooling.formatting import fmt
from .tooling.grouping import Commands
from .tooling.starting import init
from .tooling.streams import with_safe_streams


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="ainet")
def ain() -> None:
    """Check, explore, run and replay Agent Interaction Nets.

    Exit status: 0 it holds or finished, 1 a fault, 2 the input cannot be read, 3 inconclusive.
    """


for command in (
    init,
    fmt,
    completion,
    checking.check,
    exploring.explore,
    exploring.confluence,
    comparing.refine,
    running.run,
    running.resume,
    running.replay,
    provenance.why,
    durable.answer,
    durable.ledger,
    clustering.node,
    clustering.cluster,
    flows.flow,
    stepping.step,
    drawing.render,
    viewing.trace,
    fuzzing.fuzz,
    conforming.conform,
    conforming.validate,
    costing.cost,
    formats.compile,
    formats.schema,
    checking.dual,
    checking.explain,
):
    ain.add_command(command)


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    sys.exit(with_safe_streams(lambda: _status(sys.argv[1:] if arguments is None else arguments)))


def _status(arguments: Sequence[str]) -> int | None:
    try:
        status: int | None = ain.main(arguments, standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        status = Exit.BAD_INPUT
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "ain"
        status = _refuse(usage_error(error.format_message(), f"see `{command} --help`"), arguments)
    except InputError as error:
        status = _refuse(error, arguments)
    except click.Abort:
        status = Exit.INCONCLUSIVE
    except Cutoff as cutoff:
        click.echo(f"incomplete: {cutoff}", err=True)
        status = Exit.INCONCLUSIVE
    except OSError:
        raise  # a standard stream has failed, which is no bug
    except Exception:
        # Python's own status for this is 1, which would read as a fault in the user's net.
        traceback.print_exc()
        status = Exit.CRASH
    return status


def _refuse(error: InputError, arguments: Sequence[str]) -> Exit:
    print_diagnostics(error.diagnostics, err=True)
    if "--json" in arguments:
        print_json({"diagnostics": error.diagnostics})
    return Exit.FAULT if isinstance(error, CheckError) else Exit.BAD_INPUT
