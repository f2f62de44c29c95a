"""Starting a real run, and going on with one."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

import platformdirs
from msgspec import structs

from ainet_impl.runtime import journal as journals
from ainet_impl.runtime import store as stores
from ainet_impl.runtime.dispatch import Dispatcher
from ainet_impl.runtime.handlers import Handler
from ainet_impl.runtime.journal import Journal
from ainet_impl.runtime.live import LiveRun
from ainet_impl.runtime.performing import Binding
from ainet_impl.runtime.records import Entries, Header, History
from ainet_impl.runtime.tally import Activity
from ainet_semantics.files import disk, json_text
from ainet_semantics.files.diagnostics import file_error
from ainet_semantics.files.disk import FilePath
from ainet_semantics.files.writer import fingerprint
from ainet_semantics.ir.costs import FREE, Cost
from ainet_semantics.ir.program import Program
from ainet_semantics.ir.results import Run
from ainet_semantics.running import explained

from ..arguments import require_at_least, require_text, usage_error
from ..cluster.venue import HERE, NotStarted, Venue, venue_of, without_credentials
from ..cluster.venue import OPTIONS as VENUE_OPTIONS
from ..loading import ProgramLike, load
from . import changes
from .binding import Handlers, bind, bind_those_known, config_beside, input_values
from .people import Question, open_questions

_LEAST_BOUNDS = {"max_steps": 0, "max_cells": 0, "threads": 1}


class RealRun(Run, frozen=True):
    log: str = ""
    questions: tuple[Question, ...] = ()  # what it waits for a person to answer
    spent: Cost = FREE

    @property
    def cost(self) -> Cost:
        return self.spent


async def arun(
    program: ProgramLike,
    *,
    handlers: Handlers | None = None,
    inputs: Mapping[str, Any] = {},
    config: FilePath | None = None,
    log: FilePath | None = None,
    task: str | None = None,
    tenant: str = "",
    dispatcher: Dispatcher | None = None,
    watch: Callable[[Activity], None] | None = None,
    source: FilePath | None = None,
    store: FilePath | None = None,
    store_above: int | None = None,
    **options: Any,
) -> RealRun:
    """Make its calls, by `handlers` or else by those of `config`. `source` is where it was loaded from.

    With a `store`, values of more than `store_above` bytes are kept in that folder, and not in the log.
    The other options are bounds, and those of a `cluster`.
    """
    venue, bounds = _venue_and_bounds(options)
    if store_above is not None and not store:
        raise usage_error("there is a size to store above, but no store", "give --store (in Python, `store`)")
    require_at_least(0, store_above=store_above or 0)
    folder = os.path.abspath(store) if store else None
    source = program if isinstance(program, str | os.PathLike) else source
    origin = os.path.abspath(source) if source else None
    settings = os.path.abspath(config) if config else config_beside(origin)
    program = load(program)
    venue, bindings = _bound(program, venue, handlers or {}, config, settings)
    task = task or Path(origin or program.source.name.strip("<>")).stem
    require_text(task=task, tenant=tenant, source=origin or "", config=settings or "", store=folder or "")
    net = json_text.encode(program.document).decode()
    header = Header(
        os.urandom(16).hex(),
        fingerprint(program),
        net,
        input_values(program, inputs),
        task,
        tenant,
        origin,
        settings,
        folder,
        (stores.STORE_ABOVE if store_above is None else store_above) if folder else 0,
        venue and without_credentials(venue.cluster),
        venue and venue.place,
    )
    if folder:
        stores.make_folder(folder)
    with journals.create(os.fspath(log) if log else _new_log(header)) as journal:
        journal.hold()
        journal.begin(header)
        try:
            return await _go(program, venue, journal, History(header), bindings, dispatcher, watch, bounds)
        except NotStarted:
            shutil.rmtree(journal.path, ignore_errors=True)
            raise


async def aresume(
    log: FilePath,
    *,
    handlers: Handlers | None = None,
    config: FilePath | None = None,
    as_recorded: bool = False,
    dispatcher: Dispatcher | None = None,
    watch: Callable[[Activity], None] | None = None,
    **bounds: Any,
) -> RealRun:
    """Go on with a run. If its source has changed it is refused, unless `as_recorded`."""
    _require_bounds(bounds)
    with Journal(os.fspath(log)) as journal:
        history = journal.take_over()
        header = history.header
        program = changes.recorded(journal.path, header)
        if header.source and not as_recorded:
            if not os.path.exists(header.source):
                message = f"the program is no longer at {header.source}, so it may have changed"
                fix = (
                    "put it back; or finish the program that the log records, with --as-recorded "
                    "and perhaps --config"
                )
                raise file_error(journal.path, "E-LOG-04", message, fix)
            program = changes.unchanged(journal.path, program, load(header.source))
        return await go_on(program, journal, history, handlers or {}, config, dispatcher, watch, **bounds)


async def go_on(
    program: Program,
    journal: Journal,
    history: History,
    handlers: Handlers,
    config: FilePath | None = None,
    dispatcher: Dispatcher | None = None,
    watch: Callable[[Activity], None] | None = None,
    **options: Any,
) -> RealRun:
    """With a journal that has been taken over, and the program that it records."""
    header = history.header
    options["cluster"] = options.get("cluster") or header.cluster
    if options["cluster"] != HERE:
        options["place"] = options.get("place") or header.place
    venue, bounds = _venue_and_bounds(options)
    settings = os.path.abspath(config) if config else header.config
    venue, bindings = _bound(program, venue, handlers, config, settings)
    return await _go(program, venue, journal, history, bindings, dispatcher, watch, bounds)


def _venue_and_bounds(options: Mapping[str, Any]) -> tuple[Venue | None, dict[str, Any]]:
    venue = venue_of(**{name: value for name, value in options.items() if name in VENUE_OPTIONS})
    bounds = {name: value for name, value in options.items() if name not in VENUE_OPTIONS}
    _require_bounds(bounds)
    return venue, bounds


def _require_bounds(options: Mapping[str, Any]) -> None:
    for name, least in _LEAST_BOUNDS.items():
        if options.get(name) is not None:
            require_at_least(least, **{name: options[name]})


def _bound(
    program: Program, venue: Venue | None, handlers: Handlers, config: FilePath | None, settings: str | None
) -> tuple[Venue | None, dict[str, Binding]]:
    """The handlers of this process. On a cluster those are the ones given in Python."""
    if not venue:
        return None, bind(program, handlers, settings)
    venue.check_trace(program)
    if venue.is_local:
        bind(program, handlers, settings)  # for its errors, which say more than a node's
    elif config:
        raise usage_error("nodes have handlers of their own", "give --config to `ain node`")
    return venue._replace(config=settings), bind_those_known(program, handlers)


async def _go(
    program: Program,
    venue: Venue | None,
    journal: Journal,
    history: History,
    bindings: Mapping[str, Binding],
    dispatcher: Dispatcher | None,
    watch: Callable[[Activity], None] | None,
    bounds: Mapping[str, Any],
) -> RealRun:
    arguments = program, journal, history, bindings, dispatcher or Dispatcher(), watch
    async with AsyncExitStack() as stack:
        for handler in {id(each.handler): each.handler for each in bindings.values()}.values():
            _users[id(handler)] = _users.get(id(handler), 0) + 1
            stack.push_async_callback(_let_go, handler)
        if venue:
            from ..cluster.driving.runs import live_run

            live = await stack.enter_async_context(live_run(venue, *arguments, **bounds))
        else:
            live = LiveRun(*arguments, **bounds)
        result = await live.run()
    result = explained(program, structs.replace(result, entries=Entries(live.history, result.entries)))
    questions = open_questions(journal) if result.status == "incomplete" else ()
    return RealRun(**structs.asdict(result), log=journal.path, questions=questions, spent=live.cost)


_users: dict[int, int] = {}  # how many runs each handler is serving


async def _let_go(handler: Handler) -> None:
    _users[id(handler)] -= 1
    if not _users[id(handler)]:
        del _users[id(handler)]
        await handler.close()


def runs_folder() -> Path:
    return Path(
        os.environ.get("AINET_RUNS_DIR") or platformdirs.user_state_path("ainet", appauthor=False) / "runs"
    )


def _new_log(header: Header) -> str:
    disk.make_folder(runs_folder())
    return str(runs_folder() / f"{time.strftime('%Y%m%d-%H%M%S')}-{header.run[:8]}.ainlog")
